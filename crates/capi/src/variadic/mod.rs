//! C's variadic functions, which Rust cannot define. Each processor has its own `VaList` and `variadic!`.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod convention;

use crate::boundary::*;
pub use convention::VaList;
pub(crate) use convention::variadic;

impl VaList {
    pub unsafe fn pointer<T>(&mut self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.word() as usize)
    }

    /// The objects before a null.
    pub unsafe fn objects(&mut self) -> smallvec::SmallVec<[Value; 8]> {
        std::iter::from_fn(|| Some(borrowed(self.pointer())?.clone())).collect()
    }
}

/// A function that takes a `va_list` gets its address, and works on a copy of it.
impl FromC for VaList {
    type Raw = *const Self;

    unsafe fn from_c(_: &Vm, list: *const Self) -> PyResult<Self> {
        Ok((*list).clone())
    }
}
