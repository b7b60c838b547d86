//! The allocation and release of objects, and the collector.

use crate::boundary::*;
use krait_runtime::class::flags;
use krait_runtime::heap;
use krait_runtime::object::{Header, lifecycle, weak};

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
        crate::allocators::stop_guarding(object);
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
