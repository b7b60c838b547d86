//! Python values as Rust ones.

use krait_runtime::prelude::*;

/// A Rust type that [`Python::eval`](crate::Python::eval) can give. None refers to the interpreter's memory.
pub trait FromPython: Sized + Send + 'static {
    #[doc(hidden)]
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self>;
}

macro_rules! as_arguments {
    ($($target:ty)*) => {$(
        impl FromPython for $target {
            fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
                vm.convert(value)
            }
        }
    )*};
}

as_arguments!(bool i32 i64 u8 u32 u64 usize f64 String);

/// Discards the value.
impl FromPython for () {
    fn from_python(_: &Vm, _: &Value) -> PyResult<Self> {
        Ok(())
    }
}

impl<T: FromPython> FromPython for Option<T> {
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        (!value.is_none()).then(|| T::from_python(vm, value)).transpose()
    }
}

/// From any iterable.
impl<T: FromPython> FromPython for Vec<T> {
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        vm.iterate(value)?.map(|item| T::from_python(vm, &item?)).collect()
    }
}
