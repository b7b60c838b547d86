//! The interpreter and the calling thread.

use crate::boundary::*;
use krait_runtime::{Interpreter, poll};

#[unsafe(no_mangle)]
static Py_Version: u64 = 0x030e_08f0;

#[unsafe(no_mangle)]
pub extern "C" fn Py_IsInitialized() -> c_int {
    (crate::lifecycle::is_finalizing() == Some(false)).into()
}

/// The native stack's limit is an address, so there is no count to restore.
#[unsafe(no_mangle)]
pub extern "C" fn Py_LeaveRecursiveCall() {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_FatalErrorFunc(function: *const c_char, message: *const c_char) -> ! {
    let [function, message] = [function, message].map(|text| CStr::from_ptr(text).to_string_lossy());
    krait_runtime::complain!("Fatal Python error: {function}: {message}");
    std::process::abort()
}

c_api! { vm =>

    fn PyInterpreterState_Get() -> *const Interpreter { Ok(vm.interpreter()) }
    fn PyInterpreterState_GetID(interpreter: *const Interpreter) -> i64 {
        let interpreter = interpreter.as_ref().ok_or_else(|| error!(vm, RuntimeError, "no interpreter provided"))?;
        Ok(interpreter.isolation.get().id)
    }
    fn PyErr_CheckSignals() -> () { vm.poll() }

    fn PyEval_GetGlobals() -> Ptr { Ok(vm.current_frame().map_or(null_mut(), |frame| lend(vm, frame.globals()))) }

    fn PyEval_GetBuiltins() -> Ptr {
        Ok(loan(vm, vm.current_frame().map_or(vm.builtins().as_value(), |frame| &frame.function().builtins)).ptr())
    }

    fn Py_EnterRecursiveCall(context: Utf8) -> () {
        if vm.has_stack_to_spare() { Ok(()) } else { Err(vm.recursion_error(context)) }
    }
}

/// Makes a thread raise an exception of `class` at its next poll. A null class takes that back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_SetAsyncExc(ident: u64, class: Ptr) -> c_int {
    let mut replaced = Vec::new();
    Vm::current().for_each_thread(|candidate, thread| {
        if candidate == ident {
            let class = class.as_ref().map(|class| class.to_value());
            replaced.push(thread.thread_state::<poll::AsyncException>().0.replace(class));
            thread.request(poll::ASYNC_EXCEPTION);
        }
    });
    replaced.len() as c_int
}
