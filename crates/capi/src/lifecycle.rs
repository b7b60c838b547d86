//! The functions that C registers for the end of an interpreter, and for the end of Python as a whole.

use crate::boundary::*;
use krait_runtime::Interpreter;
use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

type Callback = unsafe extern "C" fn(*mut c_void);

#[derive(Default)]
struct InterpreterCallbacks(RefCell<Vec<(Callback, *mut c_void)>>);

static EXIT_FUNCTIONS: Mutex<Vec<unsafe extern "C" fn()>> = Mutex::new(Vec::new());

unsafe extern "C" {
    /// The crate that can shut an interpreter down defines it.
    pub(crate) fn Py_Exit(status: c_int) -> !;
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_AtExit(function: unsafe extern "C" fn()) -> c_int {
    EXIT_FUNCTIONS.lock().unwrap_or_else(PoisonError::into_inner).push(function);
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_IsFinalizing() -> c_int {
    (is_finalizing() == Some(true)).into()
}

/// Of the calling thread's interpreter, or else of the one that a thread without any would enter.
pub(crate) fn is_finalizing() -> Option<bool> {
    let is_finalizing = |vm: &Vm| vm.threads().is_finalizing();
    Vm::try_current().map(is_finalizing).or_else(|| crate::host::host().map(|host| is_finalizing(host.0)))
}

/// The caller holds the lock of the interpreter that it names.
#[unsafe(no_mangle)]
pub extern "C" fn PyUnstable_AtExit(_interpreter: *mut Interpreter, callback: Callback, data: *mut c_void) -> c_int {
    Vm::current().state::<InterpreterCallbacks>().0.borrow_mut().push((callback, data));
    0
}

/// Calls what `PyUnstable_AtExit` has registered, the newest first.
pub fn run_interpreter_callbacks(vm: &Vm) {
    for (callback, data) in std::iter::from_fn(|| vm.state::<InterpreterCallbacks>().0.borrow_mut().pop()) {
        // SAFETY: C has registered the two together.
        unsafe { callback(data) };
    }
}

/// Calls what `Py_AtExit` has registered, the newest first.
pub fn run_exit_functions() {
    for function in std::iter::from_fn(|| EXIT_FUNCTIONS.lock().unwrap_or_else(PoisonError::into_inner).pop()) {
        // SAFETY: C has registered it to be called now.
        unsafe { function() };
    }
}
