//! Bound methods.

use crate::prelude::*;

/// A callable bound to the object that it takes as its first argument.
#[builtin(name = "method", export = "PyMethod_Type", weakref)]
pub struct BoundMethod {
    #[get("__func__")]
    pub function: Value,
    #[get("__self__")]
    pub receiver: Value,
}

impl BoundMethod {
    #[inline]
    #[allow(clippy::new_ret_no_self)]
    pub fn new(vm: &Vm, function: Value, receiver: Value) -> Value {
        Ref::new(vm, Self { function, receiver }).into()
    }
}

#[builtin]
impl BoundMethod {
    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        vm.call_with_first(&self.function, &self.receiver, args)
    }
}
