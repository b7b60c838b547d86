//! Values that C keeps in its statics, and sets up at their first use.

use crate::boundary::*;
use std::sync::atomic::{AtomicU8, Ordering};

const IDLE: u8 = 0;
const RUNNING: u8 = 1;
const DONE: u8 = 4;

#[repr(C)]
#[allow(non_camel_case_types)]
pub struct _Py_Identifier {
    pub string: *const c_char,
}

/// `function` is tried again by the next caller if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _PyOnceFlag_CallOnceSlow(
    flag: *mut u8,
    function: unsafe extern "C" fn(*mut c_void) -> c_int,
    context: *mut c_void,
) -> c_int {
    let flag = AtomicU8::from_ptr(flag);
    while let Err(state) = flag.compare_exchange(IDLE, RUNNING, Ordering::Acquire, Ordering::Acquire) {
        if state == DONE {
            return 0;
        }
        // The thread that is running it may need the interpreter's lock to finish.
        Vm::current().release_lock();
        std::thread::yield_now();
        Vm::current().retake_lock();
    }
    let status = function(context);
    flag.store(if status == 0 { DONE } else { IDLE }, Ordering::Release);
    status
}

/// A string that lasts as long as the interpreter, so that C can keep a pointer to it or into it.
pub fn lasting(vm: &Vm, text: &Str) -> Ref<Str> {
    let text = vm.intern_str(text);
    text.header().make_immortal();
    text
}

c_api! { vm =>
    fn _PyUnicode_FromId(name: *mut _Py_Identifier) -> Ptr {
        Ok(lend(vm, &lasting(vm, &vm.intern(Utf8::from_c(vm, (*name).string)?))))
    }

    fn _PyObject_GetAttrId(object: Arg, name: *mut _Py_Identifier) -> Value {
        vm.getattr(&object, &vm.intern(Utf8::from_c(vm, (*name).string)?))
    }
}
