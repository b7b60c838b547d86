//! Trace and profile functions that are written in C.

use crate::boundary::*;
use krait_interp::observe::hooks::{self, Hook, NativeHook, Role};
use std::rc::Rc;

/// In the order of the `PyTrace_` constants.
const EVENTS: [&str; 8] = ["call", "exception", "line", "return", "c_call", "c_exception", "c_return", "opcode"];

/// `function` is null or a `Py_tracefunc`.
unsafe fn install(vm: &Vm, role: Role, function: *mut c_void, object: Option<Arg>, is_for_all: bool) -> PyResult<()> {
    let function: Option<unsafe extern "C" fn(Ptr, Ptr, c_int, Ptr) -> c_int> = std::mem::transmute(function);
    let has_object = object.is_some();
    let hook = function.map(|function| {
        let native: Rc<NativeHook> = Rc::new(move |vm, object, frame, event, argument| {
            let what = EVENTS.iter().take_while(|&&name| event.text() != name).count() as c_int;
            let (object, argument) = (loan(vm, has_object.then_some(object)), loan(vm, argument));
            check(vm, function(object.ptr(), lend(vm, frame), what, argument.ptr())).map(drop)
        });
        Hook { object: object.map_or(Value::none(), |object| Value::clone(&object)), native: Some(native) }
    });
    if let Err(error) = hooks::install(vm, role, hook, is_for_all) {
        vm.write_unraisable(error, Some("Exception ignored while setting a trace or profile function"), None);
    }
    Ok(())
}

c_api! { vm =>
    fn PyEval_SetTrace(function: *mut c_void, object: Option<Arg>) -> () {
        install(vm, Role::Trace, function, object, false)
    }

    fn PyEval_SetTraceAllThreads(function: *mut c_void, object: Option<Arg>) -> () {
        install(vm, Role::Trace, function, object, true)
    }

    fn PyEval_SetProfile(function: *mut c_void, object: Option<Arg>) -> () {
        install(vm, Role::Profile, function, object, false)
    }

    fn PyEval_SetProfileAllThreads(function: *mut c_void, object: Option<Arg>) -> () {
        install(vm, Role::Profile, function, object, true)
    }
}
