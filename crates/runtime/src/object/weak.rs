//! Weak references. Objects have no field for them: a table maps a referent's address to its references, and a
//! count in each heap page says whether a dying object need consult it.
#![allow(unsafe_code)]

use super::{Class, Field, Header, Obj, Ref, Resident, lifecycle};
use crate::types::{CallableWeakProxy, WeakProxy, WeakRef};
use crate::{PyResult, TypeError, Value, Vm, heap, raise};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::ptr;

/// The part of a weak reference or proxy that the table maintains.
#[repr(C)]
pub struct WeakLink {
    /// `None` once the referent has died, which is what C's macros look for. Nothing else is in the table.
    referent: Cell<*const Header>,
    pub callback: Field<Option<Value>>,
    previous: Cell<*const Obj<WeakRef>>,
    next: Cell<*const Obj<WeakRef>>,
}

#[derive(Default)]
pub struct WeakTable {
    /// The first reference to each referent. References without callbacks come first, then the newest.
    heads: RefCell<FxHashMap<usize, *const Obj<WeakRef>>>,
    /// References whose referent's destruction was put off.
    deferred: RefCell<Vec<Ref<WeakRef>>>,
}

impl WeakTable {
    /// Frees the table's own memory, for an interpreter whose objects go with its heap.
    pub(crate) fn discard(self) {
        self.deferred.take().into_iter().for_each(std::mem::forget);
    }
}

impl WeakLink {
    pub fn new(callback: Option<Value>) -> Self {
        let null = || Cell::new(ptr::null());
        Self { referent: Cell::new(Self::dead()), callback: callback.into(), previous: null(), next: null() }
    }

    #[inline]
    fn dead() -> *const Header {
        Value::none_ref().raw().pointer()
    }

    /// The referent, while it lives.
    #[inline]
    pub fn upgrade(&self) -> Option<Value> {
        // SAFETY: a referent clears its references before its memory is freed.
        let object = unsafe { &*self.referent.get() };
        (!ptr::eq(object, Self::dead()) && object.reference_count() > 0).then(|| object.to_value())
    }

    /// Leaves the table, so that the reference is dead.
    fn unlink(&self, vm: &Vm) {
        let referent = self.referent.replace(Self::dead());
        if referent == Self::dead() {
            return;
        }
        let (previous, next) = (self.previous.replace(ptr::null()), self.next.replace(ptr::null()));
        // SAFETY: linked references and their referent are allocated.
        unsafe {
            if let Some(next) = next.as_ref() {
                next.link.previous.set(previous);
            }
            match previous.as_ref() {
                Some(previous) => previous.link.next.set(next),
                None if next.is_null() => {
                    vm.interpreter().weak.heads.borrow_mut().remove(&referent.addr());
                    heap::count_weak_referent(referent.cast(), -1);
                }
                None => drop(vm.interpreter().weak.heads.borrow_mut().insert(referent.addr(), next)),
            }
        }
    }
}

impl Drop for WeakLink {
    fn drop(&mut self) {
        self.unlink(Vm::current());
    }
}

impl super::Trace for WeakLink {
    fn trace(&self, visitor: &mut super::Visitor) {
        self.callback.trace(visitor);
    }

    fn clear_references(&self) {
        self.unlink(Vm::current());
        self.callback.set(None);
    }
}

/// Whether instances of `class` are weak references or proxies.
#[inline]
pub fn is_reference_class(class: &crate::Type) -> bool {
    [WeakRef::TYPE, WeakProxy::TYPE, CallableWeakProxy::TYPE].contains(&class.info().layout.owner)
}

/// A weak reference or proxy, as the table sees it.
#[inline]
pub fn as_reference(value: &Value) -> Option<&Obj<WeakRef>> {
    // SAFETY: a proxy has the layout of a reference.
    is_reference_class(value.class()).then(|| unsafe { value.cast() })
}

/// Points a new reference at `referent`.
pub fn attach(vm: &Vm, reference: &Obj<WeakRef>, referent: &Value) -> PyResult<()> {
    let Some(header) = referent.header().filter(|header| header.class().supports_weak_references()) else {
        raise!(vm, TypeError, "cannot create weak reference to '{}' object", referent.type_name());
    };
    let link = &reference.link;
    link.unlink(vm);
    link.referent.set(header);
    let is_plain = |other: &Obj<WeakRef>| other.link.callback.is_none() && other.class().is_builtin();
    let previous = references(vm, header).take_while(|other| is_plain(other)).last();
    let next = match previous {
        Some(previous) => {
            link.previous.set(previous);
            previous.link.next.replace(reference)
        }
        None => {
            let head = vm.interpreter().weak.heads.borrow_mut().insert(ptr::from_ref(header).addr(), reference);
            head.unwrap_or_else(|| {
                heap::count_weak_referent(ptr::from_ref(header).cast(), 1);
                header.class().note_weak_referent(header);
                ptr::null()
            })
        }
    };
    link.next.set(next);
    // SAFETY: linked references are allocated.
    if let Some(next) = unsafe { next.as_ref() } {
        next.link.previous.set(reference);
    }
    Ok(())
}

/// The linked references, valid until one is created or destroyed.
fn references<'a>(vm: &Vm, referent: &'a Header) -> impl Iterator<Item = &'a Obj<WeakRef>> + use<'a> {
    let head = vm.interpreter().weak.heads.borrow().get(&ptr::from_ref(referent).addr()).copied();
    // SAFETY: linked references are allocated.
    unsafe { std::iter::successors(head.map(|head| &*head), |reference| reference.link.next.get().as_ref()) }
}

/// The live references and proxies to `referent`.
pub fn references_to(vm: &Vm, referent: &Value) -> Vec<Ref<WeakRef>> {
    let all = referent.header().into_iter().flat_map(|header| references(vm, header));
    all.filter(|reference| reference.header().reference_count() > 0).map(Obj::to_ref).collect()
}

/// The existing reference of exactly `class` without a callback, which everyone who asks for one shares.
pub fn shared_reference(vm: &Vm, referent: &Value, class: &crate::Type) -> Option<Ref<WeakRef>> {
    let mut plain = references(vm, referent.header()?).take_while(|reference| reference.link.callback.is_none());
    plain.find(|reference| reference.class().is(class) && reference.header().reference_count() > 0).map(Obj::to_ref)
}

/// Kills the references to `referent`, and adds those whose callbacks are due to `due`.
pub fn detach(vm: &Vm, referent: &Header, due: &mut Vec<Ref<WeakRef>>) {
    if !heap::may_have_weak_references(ptr::from_ref(referent).cast()) {
        return;
    }
    while let Some(reference) = references(vm, referent).next() {
        reference.link.unlink(vm);
        if reference.link.callback.is_some() && reference.header().reference_count() > 0 {
            due.push(reference.to_ref());
        }
    }
}

/// Kills a reference that is itself garbage, so that its callback never runs.
pub(crate) fn abandon(vm: &Vm, reference: &WeakRef) {
    reference.link.unlink(vm);
}

pub(crate) fn run_callbacks(vm: &Vm, due: Vec<Ref<WeakRef>>) {
    for reference in due {
        let Some(callback) = reference.link.callback.take() else { continue };
        lifecycle::run_from_destructor(vm, || {
            if let Err(error) = vm.call(&callback, &[reference.to_value()]) {
                vm.write_unraisable_about(error, "calling weakref callback", &callback);
            }
        });
    }
}

/// Kills the references to a dying object, and runs their callbacks.
///
/// # Safety
/// The object is still allocated.
#[inline]
pub unsafe fn clear_references_to(object: *mut Header) {
    #[inline(never)]
    fn clear(object: &Header) {
        let (vm, mut due) = (Vm::current(), Vec::new());
        detach(vm, object, &mut due);
        run_callbacks(vm, due);
    }
    if heap::may_have_weak_references(object.cast()) {
        // SAFETY: the caller's promise.
        clear(unsafe { &*object });
    }
}

/// # Safety
/// The object is still allocated.
pub(super) unsafe fn detach_for_later(object: *mut Header) {
    let vm = Vm::current();
    // SAFETY: the caller's promise.
    detach(vm, unsafe { &*object }, &mut vm.interpreter().weak.deferred.borrow_mut());
}

pub(super) fn run_deferred_callbacks() {
    let vm = Vm::current();
    run_callbacks(vm, vm.interpreter().weak.deferred.take());
}

impl crate::Type {
    /// C types test their own weak-list field before they ask for references to be cleared.
    fn note_weak_referent(&self, instance: &Header) {
        if let Ok(offset @ 1..) = usize::try_from(self.raw().weaklist_offset) {
            // SAFETY: the type declares a pointer-sized field at this offset, for our use.
            unsafe {
                ptr::from_ref(instance).byte_add(offset).cast::<*const Obj<Self>>().cast_mut().write(self.object())
            };
        }
    }
}
