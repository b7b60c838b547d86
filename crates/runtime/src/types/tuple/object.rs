//! A tuple's storage: CPython's, with the items after the header. They may be tags until C sees the tuple.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::heap;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use crate::types::items::{clone_items, release_items};
use std::cell::Cell;

/// An immutable sequence.
#[builtin(name = "tuple", export = "PyTuple_Type", resident, manual_trace, subclassable, sequence, match_self, with(GENERIC),
    flags = flags::TUPLE_SUBCLASS, item_size = 8)]
pub struct Tuple {
    pub(super) length: usize,
    /// -1 until it is computed.
    pub(super) hash: Cell<i64>,
}

impl Tuple {
    pub const ITEMS_OFFSET: usize = 32;

    /// A tuple of `class` whose items are not yet written.
    ///
    /// # Safety
    /// The caller writes them all through [`Self::items_pointer`] before any other code runs. Only C may see a null one.
    #[inline(always)]
    pub unsafe fn allocate(vm: &Vm, class: &Type, length: usize) -> PyResult<Ref<Self>> {
        let size = length.saturating_mul(size_of::<Value>()).saturating_add(Self::ITEMS_OFFSET);
        // SAFETY: the caller's promise. The payload starts empty, because it is dropped if the allocation fails.
        unsafe {
            let tuple = Ref::with_items(vm, class, Self { length: 0, hash: Cell::new(-1) }, size)?;
            (*tuple.as_value().raw().pointer().cast::<Obj<Self>>()).payload.length = length;
            Ok(tuple)
        }
    }

    pub(crate) fn new_empty(vm: &Vm) -> Ref<Self> {
        // SAFETY: there are no items.
        let empty = heap::expect_memory(unsafe { Self::allocate(vm, Self::class(), 0) });
        empty.header().make_immortal();
        empty
    }

    #[inline(always)]
    pub fn items_pointer(&self) -> *mut Option<Value> {
        std::ptr::from_ref(self).cast_mut().wrapping_add(1).cast()
    }

    /// An instance of `class` with the items, whose iterator must not poll or run Python code.
    #[inline]
    pub fn with_class(
        vm: &Vm,
        class: &Type,
        items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> PyResult<Ref<Self>> {
        let mut items = items.into_iter();
        if items.len() == 0 && class.is(Self::class()) {
            return Ok(vm.roots().empty_tuple.clone());
        }
        // SAFETY: every item is written, even if the iterator falls short.
        unsafe {
            let tuple = Self::allocate(vm, class, items.len())?;
            (0..tuple.length)
                .for_each(|index| tuple.items_pointer().add(index).write(Some(items.next().unwrap_or_default())));
            Ok(tuple)
        }
    }

    /// An exact tuple of the items of `head` and then of `tail`.
    #[inline(always)]
    pub fn from_slices(vm: &Vm, head: &[Value], tail: &[Value]) -> PyResult<Ref<Self>> {
        if head.is_empty() && tail.is_empty() {
            return Ok(vm.roots().empty_tuple.clone());
        }
        // SAFETY: the two fill it.
        unsafe {
            let tuple = Self::allocate(vm, Self::class(), head.len() + tail.len())?;
            clone_items(head, tuple.items_pointer().cast());
            clone_items(tail, tuple.items_pointer().add(head.len()).cast());
            Ok(tuple)
        }
    }

    /// The hash, if it has been computed.
    #[inline(always)]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|&hash| hash != -1)
    }

    fn nullable_items(&self) -> *mut [Option<Value>] {
        std::ptr::slice_from_raw_parts_mut(self.items_pointer(), self.length)
    }
}

impl std::ops::Deref for Tuple {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        // SAFETY: a tuple that Python code can reach is filled.
        unsafe { std::slice::from_raw_parts(self.items_pointer().cast(), self.length) }
    }
}

impl Trace for Tuple {
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: each item is a value or null.
        unsafe { &*self.nullable_items() }.iter().flatten().for_each(|item| visitor.visit(item));
    }
}

impl Drop for Tuple {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the tuple owns its items.
        unsafe { release_items(self.items_pointer(), self.length) }
    }
}

/// Lets an iterator give the same tuple again, with new items, once its consumer has let go of it.
#[derive(Default)]
pub struct TupleRecycler(Field<Option<Ref<Tuple>>>);

impl TupleRecycler {
    /// A tuple of the items, whose iterator must not poll or run Python code.
    #[inline(always)]
    pub fn make(
        &self,
        vm: &Vm,
        items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> PyResult<Ref<Tuple>> {
        let items = items.into_iter();
        let is_spare = |tuple: &Ref<Tuple>| tuple.header().reference_count() == 2 && tuple.header().is_private();
        let Some(tuple) = self.0.get().filter(|tuple| is_spare(tuple) && tuple.length == items.len()) else {
            return Tuple::with_class(vm, Tuple::class(), items).inspect(|tuple| self.0.set(Some(tuple.clone())));
        };
        for (index, item) in (0..tuple.length).zip(items) {
            // SAFETY: the index is in range, and only the recycler and this function hold the tuple.
            drop(unsafe { tuple.items_pointer().add(index).replace(Some(item)) });
        }
        tuple.hash.set(-1);
        Ok(tuple)
    }
}

impl Trace for TupleRecycler {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.trace(visitor);
    }

    fn clear_references(&self) {
        self.0.set(None);
    }
}

impl Vm {
    /// For items that are already in memory; otherwise see [`Tuple::with_class`].
    #[inline]
    pub fn new_tuple(&self, items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>) -> Ref<Tuple> {
        let items = items.into_iter();
        heap::insist_on_items(self, items.len(), || Tuple::with_class(self, Tuple::class(), items))
    }
}
