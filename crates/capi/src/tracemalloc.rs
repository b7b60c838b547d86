//! Telling `tracemalloc` of the blocks that extensions allocate for themselves.

use crate::boundary::*;
use crate::threads::{PyGILState_Ensure, PyGILState_Release};
use krait_modules_system::tracemalloc::{is_any_tracing, note_foreign_block};

const NOT_TRACING: c_int = -2;

/// The caller need not hold the interpreter's lock.
#[inline]
unsafe fn note(domain: u32, address: usize, size: Option<usize>) -> c_int {
    if !is_any_tracing() {
        return NOT_TRACING;
    }
    let state = PyGILState_Ensure();
    let is_tracing = note_foreign_block(Vm::current(), domain, address, size);
    PyGILState_Release(state);
    if is_tracing { 0 } else { NOT_TRACING }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyTraceMalloc_Track(domain: u32, address: usize, size: usize) -> c_int {
    note(domain, address, Some(size))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyTraceMalloc_Untrack(domain: u32, address: usize) -> c_int {
    note(domain, address, None)
}
