//! Allocating instances of subclasses, and destroying objects when their last reference goes.
#![allow(unsafe_code)]

use super::{Class, Header, Obj, Resident, Visitor, weak};
use crate::class::{Layout, flags, instance, slot};
use crate::{PyResult, RawValue, Type, TypeError, Vm, heap, raise};
use std::cell::Cell;
use std::ptr::{self, NonNull};

/// How deep destructors nest, once the native stack is low, before the rest of a chain is put off.
const MAX_NESTING: u32 = 64;

thread_local! {
    /// Above this address of the native stack, destructors nest uncounted.
    pub(crate) static UNCOUNTED_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static NESTING: Cell<u32> = const { Cell::new(0) };
    /// Objects whose destruction is put off, linked through their count words.
    static POSTPONED: Cell<*mut Header> = const { Cell::new(ptr::null_mut()) };
}

/// Destroys an object whose count has just reached zero.
///
/// # Safety
/// No reference to the object remains.
#[inline(never)]
pub unsafe extern "C" fn destroy(object: *mut Header) {
    let has_room = crate::vm::stack_position() > UNCOUNTED_LIMIT.get();
    // SAFETY: the object is ours alone.
    unsafe { if has_room { ((*object).class().raw().dealloc)(object) } else { destroy_counted(object) } }
}

#[cold]
#[inline(never)]
unsafe extern "C" fn destroy_counted(object: *mut Header) {
    let nesting = NESTING.get();
    // SAFETY: the object is ours alone.
    unsafe {
        if nesting >= MAX_NESTING && postpone(object) {
            return;
        }
        NESTING.set(nesting + 1);
        ((*object).class().raw().dealloc)(object);
        if nesting == 0 && !POSTPONED.get().is_null() {
            destroy_postponed();
        }
    }
    NESTING.set(nesting);
}

/// The link is stored rotated, with the top bit of the count set, so that the collector takes the object for an
/// immortal and leaves it alone. Objects that a table can still find by address or content cannot wait.
#[cold]
unsafe fn postpone(object: *mut Header) -> bool {
    // SAFETY: the object is ours alone, and its first word is free for the link.
    unsafe {
        let class = (*object).class();
        if !class.has_flag(flags::HAVE_GC) || weak::is_reference_class(class) {
            return false;
        }
        if class.has_flag(flags::WEAKREF) {
            weak::detach_for_later(object);
        }
        let private = u64::from((*object).is_private()) << 62;
        let link = POSTPONED.replace(object).expose_provenance() as u64;
        object.cast::<u64>().write((link | private | 1 << 63).rotate_left(32));
    }
    true
}

#[cold]
unsafe fn destroy_postponed() {
    while let Some(object) = NonNull::new(POSTPONED.get()) {
        let object = object.as_ptr();
        // SAFETY: `postpone` put the object here, and wrote its first word.
        unsafe {
            let word = object.cast::<u64>().read().rotate_left(32);
            POSTPONED.set(ptr::with_exposed_provenance_mut((word << 2 >> 2) as usize));
            (*object).count.set(0);
            (*object).flags.set((word >> 62) as u32 & Header::PRIVATE);
            ((*object).class().raw().dealloc)(object);
        }
    }
    weak::run_deferred_callbacks();
}

/// The destructors that a thread has in progress in one interpreter.
pub(crate) struct Destructors(u32, *mut Header);

/// Sets them aside while the thread is in another.
pub(crate) fn suspend_destructors() -> Destructors {
    Destructors(NESTING.replace(0), POSTPONED.replace(ptr::null_mut()))
}

pub(crate) fn resume_destructors(Destructors(nesting, postponed): Destructors) {
    NESTING.set(nesting);
    POSTPONED.set(postponed);
}

/// Runs Python code that a destructor calls for. Objects that the code releases die at once, as anywhere else.
pub(crate) fn run_from_destructor(vm: &Vm, code: impl FnOnce()) {
    let restarts = NESTING.get() < MAX_NESTING / 2 && vm.has_stack_to_spare();
    let saved = restarts.then(suspend_destructors);
    let pending = vm.pending_exception.take();
    code();
    vm.pending_exception.set(pending);
    if let Some(saved) = saved {
        resume_destructors(saved);
    }
}

/// Calls the object's `__del__`, reporting any error as unraisable.
pub fn call_finalizer(vm: &Vm, object: &Header) {
    let Some(finalizer) = object.class().slot(slot::__del__) else { return };
    // SAFETY: the caller's reference keeps the object alive.
    let value = unsafe { RawValue::from_pointer(object).borrow() };
    run_from_destructor(vm, || {
        if let Err(error) = finalizer(vm, &value) {
            vm.write_unraisable(error, Some("Exception ignored while finalizing"), Some(&value));
        }
    });
}

/// Runs the finaliser of an object whose count is zero, unless it has run before. Returns whether the object lives on.
///
/// # Safety
/// The object is intact, and no reference to it remains.
pub unsafe fn finalize_from_dealloc(object: *mut Header) -> bool {
    let vm = Vm::current();
    // SAFETY: the caller's promise.
    let header = unsafe { &*object };
    if !vm.collector().forget_finalized(header) {
        header.count.set(1);
        call_finalizer(vm, header);
        header.count.set(header.count.get() - 1);
    }
    let resurrected = header.count.get() != 0;
    if resurrected && header.class().has_flag(flags::HAVE_GC) {
        vm.collector().mark_finalized(header);
    }
    resurrected
}

/// `tp_dealloc` of a built-in type.
pub(crate) unsafe extern "C" fn dealloc_native<T: Class>(object: *mut Header) {
    // SAFETY: the type's instances have `T`'s layout, and this one is unreachable.
    unsafe {
        if const { T::SPEC.has_slot(slot::__del__.index()) } {
            if (*object.cast::<Obj<T>>()).payload.is_spent() {
                Vm::current().collector().forget_finalized(&*object);
            } else if finalize_from_dealloc(object) {
                return;
            }
        }
        if const { T::SPEC.flags & flags::WEAKREF != 0 } {
            weak::clear_references_to(object);
        }
        drop_payload::<T>(object);
        heap::free(object.cast());
    }
}

/// `tp_dealloc` of a class made by a `class` statement.
///
/// # Safety
/// `object` is an instance of such a class, and no reference to it remains.
pub unsafe extern "C" fn dealloc_instance(object: *mut Header) {
    // SAFETY: the caller's promise; the class describes the layout.
    unsafe {
        if (*object).class().slot(slot::__del__).is_some() && finalize_from_dealloc(object) {
            return;
        }
        let class = (*object).class();
        if class.has_flag(flags::WEAKREF) {
            weak::clear_references_to(object);
        }
        instance::clear(&*object);
        let layout = &class.info().layout;
        if let Some(dealloc_base) = layout.foreign_dealloc {
            return dealloc_base(object);
        }
        if let Some(drop_payload) = layout.drop {
            drop_payload(object);
        }
        let class = (*object).class.get();
        heap::free(object.cast());
        Header::release(class.cast_mut().cast());
    }
}

#[inline(always)]
pub(crate) unsafe fn drop_payload<T: Class>(object: *mut Header) {
    // SAFETY: the caller passes an unreachable instance of `T`.
    unsafe { ptr::drop_in_place(&raw mut (*object.cast::<Obj<T>>()).payload) }
}

/// Allocates a zeroed instance of `class`, whose native part must have `layout` and takes `size` bytes.
#[inline]
pub fn allocate_subclass_instance(vm: &Vm, class: &Type, layout: &Layout, size: usize) -> PyResult<NonNull<Header>> {
    if !ptr::eq(class.info().layout.owner, layout.owner) {
        // SAFETY: a layout's owner is a live type.
        let owner = unsafe { (*layout.owner).get() }.name();
        raise!(vm, TypeError, "{owner}.__new__({0}) is not safe, use {0}.__new__()", class.name());
    }
    allocate_zeroed(vm, class, size)
}

/// Allocates a zeroed instance of `class` whose native part takes `size` bytes.
pub fn allocate_zeroed(vm: &Vm, class: &Type, size: usize) -> PyResult<NonNull<Header>> {
    let size = class.info().instances.allocation_size(class, size);
    let block = vm.heap().allocate(size, class.has_flag(flags::HAVE_GC)).ok_or_else(|| vm.memory_error())?;
    class.object().header().retain();
    // SAFETY: the block is new; whatever part of it the allocator counts as usable may serve as attribute slots.
    unsafe {
        block.write_bytes(0, heap::usable_size(block.as_ptr()));
        block.cast().write(Header::new(class.object()));
    }
    Ok(block.cast())
}

/// Visits everything that `object` refers to.
#[inline]
pub fn trace_object(object: &Header, visitor: &mut Visitor) {
    let class = object.class();
    if class.is_heap_type() {
        instance::trace(object, visitor);
    }
    if let Some(trace) = class.info().layout.trace {
        // SAFETY: the layout is that of the object's own type.
        unsafe { trace(object, visitor) };
    }
}

/// Drops the references of `object` that could form a cycle.
pub fn clear_object(object: &Header) {
    if object.class().is_heap_type() {
        instance::clear(object);
    }
    if let Some(clear) = object.class().info().layout.clear {
        // SAFETY: the layout is that of the object's own type.
        unsafe { clear(object) };
    }
}
