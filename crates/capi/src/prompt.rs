//! What extensions do while the interactive prompt waits.

use crate::boundary::*;
use crate::threads::{PyEval_RestoreThread, PyEval_SaveThread};
use libc::FILE;

/// A GUI toolkit puts its event loop here, to be run while a prompt waits.
#[unsafe(no_mangle)]
static mut PyOS_InputHook: Option<unsafe extern "C" fn() -> c_int> = None;

#[unsafe(no_mangle)]
static mut PyOS_ReadlineFunctionPointer: Option<
    unsafe extern "C" fn(*mut FILE, *mut FILE, *const c_char) -> *mut c_char,
> = None;

fn input_hook() -> Option<unsafe extern "C" fn() -> c_int> {
    // SAFETY: extensions set it while they hold the interpreter's lock.
    unsafe { PyOS_InputHook }
}

#[builtin(module = "posix")]
pub mod posix {
    /// Return whether an extension has an event loop to run while the prompt waits.
    fn _is_inputhook_installed() -> bool {
        input_hook().is_some()
    }

    /// Run that event loop, until there is input.
    fn _inputhook() -> c_int {
        // SAFETY: a hook expects to be called without the interpreter's lock.
        input_hook().map_or(0, |hook| unsafe {
            let thread = PyEval_SaveThread();
            let status = hook();
            PyEval_RestoreThread(thread);
            status
        })
    }
}
