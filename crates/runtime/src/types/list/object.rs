//! A list's storage: CPython's. Items may be tags until C sees the list; from then on each is exposed as it goes in.
//!
//! No method here runs Python code while the storage is inconsistent: whatever is removed is handed to the caller.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use crate::types::SliceRange;
use crate::types::items::{clone_items, release_items};
use crate::{exposure, heap};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::slice::from_raw_parts_mut;

/// A mutable sequence.
#[builtin(name = "list", export = "PyList_Type", resident, manual_trace, subclassable, sequence, match_self, unhashable,
    with(GENERIC), flags = flags::LIST_SUBCLASS)]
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
        Tuple::from_slices(vm, unsafe { self.as_slice() }, &[])
    }

    /// The form in which `item` may be stored here.
    #[inline(always)]
    fn admit(&self, vm: &Vm, item: Value) -> Value {
        if self.object().header().is_private() { item } else { Self::exposed(vm, item) }
    }

    #[cold]
    fn exposed(vm: &Vm, item: Value) -> Value {
        exposure::expose(vm, item)
    }

    /// An exposed list whose items are null, for C to fill.
    ///
    /// # Safety
    /// Only C and the collector see it until it is filled.
    pub unsafe fn unfilled(vm: &Vm, length: usize) -> PyResult<Ref<Self>> {
        let list = Self::with_capacity(vm, length)?;
        // SAFETY: there is room, and the list has no items to convert.
        unsafe {
            (0..length).for_each(|index| list.items.get().cast::<RawValue>().add(index).write(RawValue::NULL));
            list.header().mark_exposed();
        }
        list.length.set(length);
        Ok(list)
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

    /// # Safety
    /// The list is private, and has room.
    #[inline(always)]
    pub unsafe fn push_into_room(&self, item: Value) {
        // SAFETY: the caller's promise.
        unsafe { self.items.get().add(self.length.replace(self.len() + 1)).write(item) };
    }

    /// A list of the items from `start` on.
    pub(crate) fn tail(&self, vm: &Vm, start: usize) -> PyResult<Ref<Self>> {
        let tail = Self::new(vm);
        // SAFETY: copying runs no Python code.
        tail.append_slice(vm, unsafe { self.as_slice() }.get(start..).unwrap_or_default()).map(|()| tail)
    }

    /// The first position in `range` whose item is not plainly unequal to `wanted`.
    #[inline]
    pub(super) fn skip_others(&self, vm: &Vm, range: std::ops::Range<usize>, wanted: &Value) -> usize {
        // SAFETY: a plain comparison runs no Python code.
        let items = unsafe { self.as_slice() }.get(range.start..range.end.min(self.len()));
        range.start + vm.leading_others(items.unwrap_or_default(), wanted)
    }

    /// The first position whose items are not plainly equal.
    #[inline]
    pub(super) fn skip_equals(&self, vm: &Vm, other: &Self) -> usize {
        // SAFETY: as above.
        unsafe { vm.leading_equals(self.as_slice(), other.as_slice()) }
    }

    /// See [`Vm::contains_plainly`].
    #[inline]
    pub fn contains_plainly(&self, vm: &Vm, wanted: &Value) -> Option<bool> {
        // SAFETY: a plain search runs no Python code.
        vm.find_item_plainly(unsafe { self.as_slice() }, wanted)
    }

    /// Overwrites items from `start` on with those of another list, unless they would need converting.
    #[inline]
    pub fn try_overwrite(&self, start: usize, source: &Self) -> bool {
        if std::ptr::eq(self, source) || !self.object().header().is_private() || start + source.len() > self.len() {
            return false;
        }
        // SAFETY: comparing words runs no Python code.
        let (old, new) = unsafe { (&self.as_slice()[start..][..source.len()], source.as_slice()) };
        if new.first().is_some_and(|first| first.raw().is_int())
            && RawValue(old.iter().zip(new).fold(1, |all, (old, new)| all & old.raw().0 & new.raw().0)).is_int()
        {
            // SAFETY: integers own nothing, and the lists have separate blocks.
            unsafe { self.items.get().add(start).copy_from_nonoverlapping(new.as_ptr(), new.len()) };
            return true;
        }
        let mut dying = Vec::new();
        // SAFETY: nothing is destroyed before the end, so no Python code runs; and the lists have separate blocks.
        unsafe {
            for (offset, item) in source.as_slice().iter().enumerate() {
                let old = self.items.get().add(start + offset).replace(item.clone());
                if old.header().is_some_and(|object| !object.release_unless_last()) {
                    dying.push(old)
                } else {
                    std::mem::forget(old)
                }
            }
        }
        dying.into_iter().rev().for_each(drop);
        true
    }

    #[inline(never)]
    fn grow(&self, vm: &Vm) -> PyResult<()> {
        const FIRST_CAPACITY: usize = 4;
        let length = self.len();
        if self.items.get().is_null() {
            self.items.set(vm.heap().allocate_fixed(FIRST_CAPACITY * size_of::<Value>(), false).as_ptr().cast());
            self.capacity.set(FIRST_CAPACITY);
            return Ok(());
        }
        self.set_capacity(vm, if length < 64 { (2 * length).max(FIRST_CAPACITY) } else { length + length / 4 })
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
            let block = vm.heap().allocate(items.len().saturating_mul(size_of::<Value>()), false);
            list.items.set(block.ok_or_else(|| vm.memory_error())?.as_ptr().cast());
            list.capacity.set(items.len());
            // SAFETY: there is room for as many as are taken, and the list is private.
            let written = items
                .take(list.capacity.get())
                .enumerate()
                .map(|(at, item)| unsafe { list.items.get().add(at).write(item) });
            list.length.set(written.count());
        }
        Ok(list)
    }

    pub fn with_capacity(vm: &Vm, capacity: usize) -> PyResult<Ref<Self>> {
        let list = Self::new(vm);
        list.reserve(vm, capacity).map(|()| list)
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity.get()
    }

    /// The items. It is safe, though it may skip or repeat some, if the list changes meanwhile.
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|position| self.get(position))
    }

    /// Makes room for `additional` more items, and for later growth unless the list is empty.
    #[inline]
    pub fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        let (length, needed) = (self.len(), self.len().saturating_add(additional));
        if needed <= self.capacity() { Ok(()) } else { self.set_capacity(vm, needed.max(length + length / 4)) }
    }

    /// Shrinks a block that is mostly unused. A list that has had a block keeps one, by which a sort detects changes.
    #[inline]
    pub(super) fn release_spare_room(&self, vm: &Vm) {
        if self.capacity() / 4 > self.len() + 8 {
            let _ = self.set_capacity(vm, 2 * self.len() + 4);
        }
    }

    /// Appends items whose iterator must not poll or run Python code.
    #[inline]
    pub fn append_items(
        &self,
        vm: &Vm,
        items: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    ) -> PyResult<()> {
        let items = items.into_iter();
        let (count, mut length) = (items.len(), self.len());
        self.reserve(vm, count)?;
        items.take(count).for_each(|item| {
            // SAFETY: there is room for as many as are taken.
            unsafe { self.items.get().add(length).write(self.admit(vm, item)) };
            length += 1;
        });
        self.length.set(length);
        Ok(())
    }

    /// Appends the items of `source`, which may be this list, `count` times.
    pub fn append_copies(&self, vm: &Vm, source: &Self, count: usize) -> PyResult<()> {
        let length = source.len();
        self.reserve(vm, length.saturating_mul(count))?;
        // SAFETY: the block does not move now that it has room, and only items beyond these are written.
        match &unsafe { source.as_slice() }[..length] {
            items if items.is_empty() || count == 0 => Ok(()),
            [only] if only.header().is_none_or(|it| it.is_immortal()) && self.object().header().is_private() => {
                // SAFETY: there is room, and the copies own nothing.
                unsafe { from_raw_parts_mut(self.items.get().add(self.len()).cast::<MaybeUninit<RawValue>>(), count) }
                    .fill(MaybeUninit::new(only.raw()));
                self.length.set(self.len() + count);
                Ok(())
            }
            [only] => self.append_items(vm, std::iter::repeat_n(only, count).cloned()),
            items if self.object().header().is_private() => {
                items.iter().filter_map(Value::header).for_each(|header| header.retain_many(count));
                for _ in 0..count {
                    // SAFETY: there is room, and the copies have been counted.
                    unsafe { self.items.get().add(self.len()).copy_from_nonoverlapping(items.as_ptr(), length) };
                    self.length.set(self.len() + length);
                }
                Ok(())
            }
            items => (0..count).try_for_each(|_| self.append_slice(vm, items)),
        }
    }

    /// Appends items that stay where they are if the list has to grow.
    #[inline]
    pub fn append_slice(&self, vm: &Vm, items: &[Value]) -> PyResult<()> {
        if items.is_empty() || !self.object().header().is_private() {
            return self.append_items(vm, items.iter().cloned());
        }
        self.reserve(vm, items.len())?;
        // SAFETY: there is room beyond the list's own items.
        unsafe { clone_items(items, self.items.get().add(self.len())) };
        self.length.set(self.len() + items.len());
        Ok(())
    }

    /// A new list of the items at the given positions, which must exist.
    #[inline]
    pub fn slice(&self, vm: &Vm, range: SliceRange) -> PyResult<Ref<Self>> {
        // SAFETY: cloning and allocating run no Python code.
        let items = unsafe { self.as_slice() };
        match range.as_range() {
            Some(range) if range.len() >= 16 => {
                let list = Self::new(vm);
                list.append_slice(vm, &items[range]).map(|()| list)
            }
            Some(range) => Self::from_items(vm, items[range].iter().cloned()),
            None => Self::from_items(vm, range.indices().map(|position| items[position].clone())),
        }
    }

    /// A position beyond the end means the end.
    pub fn insert_at(&self, vm: &Vm, position: usize, item: Value) -> PyResult<()> {
        self.push(vm, item)?;
        let (last, items) = (self.len() - 1, self.items.get());
        if position < last {
            // SAFETY: this rotates items that exist.
            unsafe {
                let item = items.add(last).read();
                items.add(position).copy_to(items.add(position + 1), last - position);
                items.add(position).write(item);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn pop_last(&self) -> Option<Value> {
        self.length.set(self.len().checked_sub(1)?);
        // SAFETY: the item is no longer the list's.
        Some(unsafe { self.items.get().add(self.len()).read() })
    }

    #[inline]
    pub fn remove_at(&self, vm: &Vm, position: usize) -> Option<Value> {
        let following = self.len().checked_sub(1)?.checked_sub(position)?;
        // SAFETY: the position is in range, and the later items close the gap.
        let item = unsafe {
            let place = self.items.get().add(position);
            let item = place.read();
            if following > 0 {
                place.copy_from(place.add(1), following);
            }
            item
        };
        self.length.set(self.len() - 1);
        self.release_spare_room(vm);
        Some(item)
    }

    /// Puts `items` in place of those in `range`, and returns the old ones.
    pub fn splice(&self, vm: &Vm, range: std::ops::Range<usize>, mut items: Vec<Value>) -> PyResult<Vec<Value>> {
        assert!(range.start <= range.end && range.end <= self.len());
        let (added, following) = (items.len(), self.len() - range.end);
        if added + range.len() == 0 {
            return Ok(items);
        }
        self.reserve(vm, added.saturating_sub(range.len()))?;
        let mut removed = Vec::with_capacity(range.len());
        // SAFETY: there is room; the old items move out, the later ones move along, and the new ones fill the gap.
        unsafe {
            let gap = self.items.get().add(range.start);
            gap.copy_to_nonoverlapping(removed.as_mut_ptr(), range.len());
            removed.set_len(range.len());
            gap.add(range.len()).copy_to(gap.add(added), following);
            items.drain(..).enumerate().for_each(|(offset, item)| gap.add(offset).write(self.admit(vm, item)));
        }
        self.length.set(range.start + added + following);
        self.release_spare_room(vm);
        Ok(removed)
    }

    /// Removes and returns the items at the given positions, which must exist.
    pub fn remove_slice(&self, vm: &Vm, range: SliceRange) -> Vec<Value> {
        let range = range.ascending();
        let Some(last) = range.indices().next_back() else { return Vec::new() };
        assert!(range.start >= 0 && range.step > 0 && last < self.len());
        let take = |(count, position): (usize, usize)| {
            let kept = if position == last { self.len() - last - 1 } else { range.step as usize - 1 };
            // SAFETY: each item moves out, and those up to the next removed one close the gap so far.
            unsafe {
                let place = self.items.get().add(position);
                let item = place.read();
                place.add(1).copy_to(place.sub(count), kept);
                item
            }
        };
        let removed = range.indices().enumerate().map(take).collect();
        self.length.set(self.len() - range.len);
        self.release_spare_room(vm);
        removed
    }

    /// Lends the items to `work`, which may run Python code, since the list looks empty meanwhile. Also returns whether
    /// that code put anything in the list, which is then discarded.
    pub(super) fn lend_items<R>(&self, vm: &Vm, work: impl FnOnce(&mut [Value]) -> R) -> (R, bool) {
        let (aside, was_private) = (Self::empty(), self.object().header().is_private());
        self.swap_storage(&aside);
        let items: &mut [Value] = match aside.len() {
            0 => &mut [],
            // SAFETY: the first `length` items are values, and only this function knows their block.
            length => unsafe { from_raw_parts_mut(aside.items.get(), length) },
        };
        let outcome = work(items);
        if was_private && !self.object().header().is_private() {
            items.iter_mut().for_each(|item| *item = Self::exposed(vm, std::mem::take(item)));
        }
        self.swap_storage(&aside);
        (outcome, aside.capacity() != 0)
    }

    fn swap_storage(&self, other: &Self) {
        self.length.swap(&other.length);
        self.items.swap(&other.items);
        self.capacity.swap(&other.capacity);
    }

    /// Exchanges two items, unless either position is out of range.
    #[inline(always)]
    pub fn swap(&self, first: usize, second: usize) {
        if first.max(second) < self.len() {
            // SAFETY: both are in range.
            unsafe { ptr::swap(self.items.get().add(first), self.items.get().add(second)) }
        }
    }

    pub fn reverse(&self) {
        if !self.is_empty() {
            // SAFETY: the first `length` items are values, and nothing else refers to them meanwhile.
            unsafe { from_raw_parts_mut(self.items.get(), self.len()) }.reverse();
        }
    }

    #[inline]
    pub fn clear(&self) {
        let (length, items) = (self.length.replace(0), self.items.replace(ptr::null_mut()));
        self.capacity.set(0);
        if !items.is_null() {
            // SAFETY: the block and its items are no longer the list's. CPython releases the last first.
            unsafe {
                release_items(items.cast(), length);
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
        let items = items.into_iter();
        heap::insist_on_items(self, items.len(), || List::from_items(self, items))
    }
}
