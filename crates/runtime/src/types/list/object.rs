//! A list's storage: CPython's. Items may be tags until C sees the list; from then on each is exposed as it goes in.
//!
//! No method here runs Python code while the storage is inconsistent: whatever is removed is handed to the caller.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use crate::{exposure, heap};
use std::cell::Cell;
use std::ptr;

/// A mutable sequence.
#[builtin(name = "list", export = "PyList_Type", resident, manual_trace, subclassable, sequence, match_self, unhashable,
    bare, flags = flags::LIST_SUBCLASS)]
pub struct List {
    length: Cell<usize>,
    /// Null, or a block of the heap. An item is null only while C is filling a new list.
    items: Cell<*mut Value>,
    capacity: Cell<usize>,
}

impl List {
    pub const LENGTH_OFFSET: usize = 16;
    pub const ITEMS_OFFSET: usize = 24;
    pub const CAPACITY_OFFSET: usize = 32;

    const fn empty() -> Self {
        Self { length: Cell::new(0), items: Cell::new(ptr::null_mut()), capacity: Cell::new(0) }
    }

    #[inline]
    pub fn new(vm: &Vm) -> Ref<Self> {
        Ref::new(vm, Self::empty())
    }

    pub fn with_class(vm: &Vm, class: &Type) -> PyResult<Ref<Self>> {
        Ref::with_class(vm, class, Self::empty())
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn items_pointer(&self) -> *mut Value {
        self.items.get()
    }

    /// # Safety
    /// The list does not change while the slice lives, so no Python code may run.
    #[inline(always)]
    pub unsafe fn as_slice(&self) -> &[Value] {
        // SAFETY: the first `length` items are values.
        if self.is_empty() { &[] } else { unsafe { std::slice::from_raw_parts(self.items.get(), self.len()) } }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value> {
        // SAFETY: the index is in range.
        (index < self.len()).then(|| unsafe { &*self.items.get().add(index) }.clone())
    }

    pub fn to_vec(&self) -> Vec<Value> {
        // SAFETY: cloning runs no Python code.
        unsafe { self.as_slice() }.to_vec()
    }

    pub fn to_tuple(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        // SAFETY: cloning and allocating run no Python code.
        Tuple::with_class(vm, Tuple::class(), unsafe { self.as_slice() }.iter().cloned())
    }

    /// The form in which `item` may be stored here.
    #[inline(always)]
    fn admit(&self, vm: &Vm, item: Value) -> Value {
        if self.object().header().is_private() { item } else { exposure::expose(vm, item) }
    }

    /// Returns the old item, or `None` if the index is out of range.
    #[inline]
    pub fn replace(&self, vm: &Vm, index: usize, item: Value) -> Option<Value> {
        // SAFETY: the index is in range, and admitting changes no list's length.
        (index < self.len()).then(|| unsafe { self.items.get().add(index).replace(self.admit(vm, item)) })
    }

    #[inline(always)]
    pub fn push(&self, vm: &Vm, item: Value) -> PyResult<()> {
        let length = self.len();
        if length == self.capacity.get() {
            self.grow(vm)?;
        }
        // SAFETY: there is room.
        unsafe { self.items.get().add(length).write(self.admit(vm, item)) };
        self.length.set(length + 1);
        Ok(())
    }

    #[cold]
    fn grow(&self, vm: &Vm) -> PyResult<()> {
        let length = self.len();
        self.set_capacity(vm, if length < 64 { (2 * length).max(4) } else { length + length / 4 })
    }

    /// Makes room for exactly `capacity` items, which is at least the length.
    fn set_capacity(&self, vm: &Vm, capacity: usize) -> PyResult<()> {
        // SAFETY: the block is the list's own.
        let block =
            unsafe { heap::resize(vm.heap(), self.items.get().cast(), capacity.saturating_mul(size_of::<Value>())) };
        self.items.set(block.ok_or_else(|| vm.memory_error())?.as_ptr().cast());
        self.capacity.set(capacity);
        Ok(())
    }

    /// A list of the items, whose iterator must not poll or run Python code.
    #[inline]
    pub fn from_items(
        vm: &Vm,
        items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> PyResult<Ref<Self>> {
        let (list, items) = (Self::new(vm), items.into_iter());
        if items.len() > 0 {
            list.set_capacity(vm, items.len())?;
            // SAFETY: there is room for as many as are taken, and the list is private.
            let written = items
                .take(list.capacity.get())
                .enumerate()
                .map(|(at, item)| unsafe { list.items.get().add(at).write(item) });
            list.length.set(written.count());
        }
        Ok(list)
    }

    #[inline]
    pub fn clear(&self) {
        let (length, items) = (self.length.replace(0), self.items.replace(ptr::null_mut()));
        self.capacity.set(0);
        if !items.is_null() {
            // SAFETY: the block and its items are no longer the list's. CPython releases the last first.
            unsafe {
                (0..length).rev().for_each(|index| items.cast::<Option<Value>>().add(index).drop_in_place());
                heap::free(items.cast());
            }
        }
    }
}

impl Trace for List {
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: each item is a value or null.
        (0..self.len())
            .for_each(|index| unsafe { &*self.items.get().cast::<Option<Value>>().add(index) }.trace(visitor));
    }

    fn clear_references(&self) {
        self.clear();
    }
}

impl Drop for List {
    #[inline]
    fn drop(&mut self) {
        self.clear();
    }
}

impl Vm {
    /// For items that are already in memory; otherwise see [`List::from_items`].
    #[inline]
    pub fn new_list(&self, items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>) -> Ref<List> {
        heap::expect_memory(List::from_items(self, items))
    }
}
