//! What the headers do inline, for callers that cannot use them; immortality; hashes of addresses; recursive `repr`.

use crate::boundary::*;
use krait_runtime::ops::{ReprGuard, hash_address};
use std::cell::RefCell;

#[repr(C)]
#[allow(non_camel_case_types)]
pub struct PyHash_FuncDef {
    hash: unsafe extern "C" fn(*const c_void, isize) -> i64,
    name: *const c_char,
    hash_bits: c_int,
    seed_bits: c_int,
}

/// The objects that C has entered the `repr` of, and not yet left.
#[derive(Default)]
struct Entered(RefCell<Vec<ReprGuard<'static>>>);

#[unsafe(no_mangle)]
pub extern "C" fn PyHash_GetFuncDef() -> *const PyHash_FuncDef {
    const { &PyHash_FuncDef { hash: Py_HashBuffer, name: c"siphash13".as_ptr(), hash_bits: 64, seed_bits: 128 } }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_HashBuffer(start: *const c_void, length: isize) -> i64 {
    krait_runtime::types::hash_bytes(array(start.cast(), length as usize))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_HashPointer(address: *const c_void) -> i64 {
    hash_address(address.addr() as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_PACK_FULL_VERSION(major: c_int, minor: c_int, micro: c_int, level: c_int, serial: c_int) -> u32 {
    u32::from_be_bytes([major, minor, micro, level << 4 | serial & 0xf].map(|part| part as u8))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_PACK_VERSION(major: c_int, minor: c_int) -> u32 {
    Py_PACK_FULL_VERSION(major, minor, 0, 0, 0)
}

/// Every count can be raised from a weak position, because one thread runs at a time.
#[unsafe(no_mangle)]
pub extern "C" fn PyUnstable_EnableTryIncRef(_object: Ptr) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_SetImmortal(object: Ptr) {
    (*object).make_immortal();
}

/// Starts another life of an object that C has kept on a free list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_NewReference(object: Ptr) {
    object.cast::<u64>().write(1);
}

/// Nothing lists the live objects, so there is nothing to put this one back into.
#[unsafe(no_mangle)]
pub extern "C" fn _Py_ResurrectReference(_object: Ptr) {}

c_api! { vm =>
    fn Py_XNewRef(object: Option<Arg>) -> Option<Value> { Ok(object.as_deref().cloned()) }
    fn Py_TYPE(object: Arg) -> Ptr { Ok(pointer(&object.class().as_value())) }
    fn Py_REFCNT(object: Arg) -> isize { Ok(object.reference_count() as isize) }
    fn Py_Is(left: Ptr, right: Ptr) -> bool { Ok(left == right) }
    fn Py_IsNone(object: Arg) -> bool { Ok(object.is_none()) }
    fn Py_IsTrue(object: Arg) -> bool { Ok(object.as_bool() == Some(true)) }
    fn Py_IsFalse(object: Arg) -> bool { Ok(object.as_bool() == Some(false)) }
    fn PyUnstable_IsImmortal(object: Ptr) -> bool { Ok((*object).is_immortal()) }
    fn PyObject_GenericHash(object: Arg) -> i64 { Ok(hash_address(object.id())) }

    fn PyUnstable_TryIncRef(object: Ptr) -> bool {
        Ok(object.as_ref().filter(|object| object.reference_count() > 0).inspect(|object| object.retain()).is_some())
    }

    /// Gives whether the object is already being shown.
    fn Py_ReprEnter(object: Arg) -> bool {
        Ok(vm.enter_repr(&object).map(|guard| vm.thread_state::<Entered>().0.borrow_mut().push(guard)).is_none())
    }

    fn Py_ReprLeave(_object: Ptr) -> () {
        vm.thread_state::<Entered>().0.borrow_mut().pop();
        Ok(())
    }
}
