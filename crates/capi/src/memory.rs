//! Memory, the allocation and release of objects, and the collector.

use crate::boundary::*;
use krait_runtime::class::flags;
use krait_runtime::heap;
use krait_runtime::object::{Header, lifecycle, weak};
use std::ptr::NonNull;

fn or_null(block: Option<NonNull<u8>>) -> *mut c_void {
    block.map_or(null_mut(), |block| block.as_ptr().cast())
}

/// `PyMem_*` and `PyObject_*` both use the interpreter's heap; `PyMem_Raw*` is the process's.
macro_rules! allocators {
    ($($malloc:ident $calloc:ident $realloc:ident $free:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $malloc(size: usize) -> *mut c_void {
            or_null(Vm::current().heap().allocate(size, false))
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $calloc(count: usize, size: usize) -> *mut c_void {
            let size = count.saturating_mul(size);
            or_null(Vm::current().heap().allocate(size, false).inspect(|block| block.write_bytes(0, size)))
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $realloc(block: *mut c_void, size: usize) -> *mut c_void {
            or_null(heap::resize(Vm::current().heap(), block.cast(), size))
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $free(block: *mut c_void) {
            if !block.is_null() {
                heap::free(block.cast());
            }
        }
    )*};
}

allocators! {
    PyMem_Malloc PyMem_Calloc PyMem_Realloc PyMem_Free;
    PyObject_Malloc PyObject_Calloc PyObject_Realloc PyObject_Free;
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_RawMalloc(size: usize) -> *mut c_void {
    libc::malloc(size.max(1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_RawCalloc(count: usize, size: usize) -> *mut c_void {
    libc::calloc(count.max(1), size.max(1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_RawRealloc(block: *mut c_void, size: usize) -> *mut c_void {
    libc::realloc(block, size.max(1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_RawFree(block: *mut c_void) {
    libc::free(block);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_Dealloc(object: Ptr) {
    lifecycle::destroy(object);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_IncRef(object: Ptr) {
    object.as_ref().inspect(|object| object.retain());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_DecRef(object: Ptr) {
    drop(owned(object));
}

/// A zeroed, exposed instance with room for `count` items and one more.
pub unsafe fn allocate(vm: &Vm, class: &Type, count: isize) -> PyResult<Ptr> {
    let items = size(vm, count)?.saturating_add(1).saturating_mul(class.raw().item_size as usize);
    let object = lifecycle::allocate_zeroed(vm, class, items.saturating_add(class.raw().basic_size as usize))?.as_ptr();
    class.describe_to_c(vm);
    (*object).mark_exposed();
    if class.raw().item_size != 0 {
        object.add(1).cast::<isize>().write(count);
    }
    Ok(object)
}

unsafe fn allocate_untracked(vm: &Vm, class: &Type, count: isize) -> PyResult<Ptr> {
    allocate(vm, class, count).inspect(|&object| _ = PyObject_GC_UnTrack(object))
}

fn track(vm: &Vm, object: Ptr) {
    let mut untracked = vm.collector().untracked.borrow_mut();
    if !untracked.is_empty() {
        untracked.remove(&object.addr());
    }
}

c_api! { vm =>
    fn _Py_IncRef(object: Arg) -> Ptr { Ok(object.clone().into_raw().pointer()) }
    fn _Py_DecRef(_object: Value) -> () { Ok(()) }
    fn PyType_GenericAlloc(class: Of<Type>, count: isize) -> Ptr { allocate(vm, class, count) }
    fn _PyObject_New(class: Of<Type>) -> Ptr { allocate(vm, class, 0) }
    fn _PyObject_NewVar(class: Of<Type>, count: isize) -> Ptr { allocate(vm, class, count) }
    fn _PyObject_GC_New(class: Of<Type>) -> Ptr { allocate_untracked(vm, class, 0) }
    fn _PyObject_GC_NewVar(class: Of<Type>, count: isize) -> Ptr { allocate_untracked(vm, class, count) }

    fn PyObject_Init(object: Ptr, class: Of<Type>) -> Ptr {
        if object.is_null() {
            return Err(vm.memory_error());
        }
        object.cast::<[u64; 2]>().write([1, class.to_value().into_raw().0]);
        Ok(object)
    }

    fn PyObject_GC_Track(object: Ptr) -> () {
        track(vm, object);
        Ok(())
    }

    /// The collector passes over a dying object anyway.
    fn PyObject_GC_UnTrack(object: Ptr) -> () {
        if (*object).reference_count() != 0 {
            vm.collector().untracked.borrow_mut().insert(object.addr());
        }
        Ok(())
    }

    fn PyObject_GC_Del(object: Ptr) -> () {
        track(vm, object);
        vm.collector().forget_finalized(&*object);
        heap::free(object.cast());
        Ok(())
    }

    fn PyObject_GC_IsTracked(object: Arg) -> bool {
        Ok(object.class().has_flag(flags::HAVE_GC)
            && !vm.collector().untracked.borrow().contains(&pointer(&object).addr()))
    }

    fn PyObject_GC_IsFinalized(object: *const Header) -> bool { Ok(vm.collector().is_finalized(&*object)) }

    fn PyObject_CallFinalizerFromDealloc(object: Ptr) -> c_int {
        Ok(-c_int::from(lifecycle::finalize_from_dealloc(object)))
    }

    fn PyObject_ClearWeakRefs(object: Ptr) -> () {
        weak::clear_references_to(object);
        Ok(())
    }

    fn PyGC_Enable() -> bool { Ok(!vm.collector().is_disabled.replace(false)) }
    fn PyGC_Disable() -> bool { Ok(!vm.collector().is_disabled.replace(true)) }
    fn PyGC_IsEnabled() -> bool { Ok(!vm.collector().is_disabled.get()) }
    fn PyUnstable_Object_IsUniquelyReferenced(object: Arg) -> bool { Ok(object.reference_count() == 1) }
    /// Counts are never deferred, which is what a result of false says.
    fn PyUnstable_Object_EnableDeferredRefcount(_object: Ptr) -> bool { Ok(false) }
}
