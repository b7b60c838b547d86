//! Growable bytes that can be lent: the storage of `bytearray`, in CPython's layout, and of `array`.
//!
//! A NUL follows the contents. Bytes removed from the front are only skipped, so that a queue costs linear time.
#![allow(unsafe_code)]

use super::Export;
use crate::heap;
use crate::prelude::*;
use std::cell::Cell;
use std::ops::Range;
use std::ptr::{self, NonNull};

#[repr(C)]
pub struct ByteStore {
    length: Cell<usize>,
    capacity: Cell<usize>,
    /// Null until something is stored.
    block: Cell<*mut u8>,
    start: Cell<*mut u8>,
    /// The length cannot change while this is not zero.
    loans: Cell<usize>,
}

/// A store's bytes, kept in place. They must not be written while another loan of them is being read.
pub struct Pinned<'a>(&'a ByteStore);

impl Default for ByteStore {
    fn default() -> Self {
        static EMPTY: u64 = 0;
        let (block, start) = (Cell::new(ptr::null_mut()), Cell::new((&raw const EMPTY).cast_mut().cast()));
        Self { length: Cell::new(0), capacity: Cell::new(0), block, start, loans: Cell::new(0) }
    }
}

impl ByteStore {
    /// Where the length and the pointer to the first byte are, in an object whose payload starts with a store.
    pub const LENGTH_OFFSET: usize = 16;
    pub const DATA_OFFSET: usize = 40;

    pub fn copy_of(vm: &Vm, bytes: &[u8]) -> PyResult<Self> {
        let store = Self::default();
        store.extend(vm, bytes).map(|()| store)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of the block.
    pub fn capacity(&self) -> usize {
        self.capacity.get()
    }

    #[inline(always)]
    pub fn is_exported(&self) -> bool {
        self.loans.get() != 0
    }

    #[inline(always)]
    pub(super) fn loans(&self) -> &Cell<usize> {
        &self.loans
    }

    #[inline(always)]
    pub fn contents(&self) -> NonNull<[u8]> {
        // SAFETY: the start is never null.
        NonNull::slice_from_raw_parts(unsafe { NonNull::new_unchecked(self.start.get()) }, self.len())
    }

    #[inline(always)]
    pub fn pin(&self) -> Pinned<'_> {
        self.loans.update(|count| count + 1);
        Pinned(self)
    }

    /// Lends the store that `select` finds inside `owner`.
    pub fn export<T>(owner: &Obj<T>, select: fn(&T) -> &Self) -> Export {
        let store = select(owner);
        // SAFETY: the store lives as long as its owner, and does not move its bytes while it has loans.
        unsafe { Export::of_bytes(owner.to_value(), store.start.get(), store.len(), false).counted(&store.loans) }
    }

    #[inline]
    pub fn check_resizable(&self, vm: &Vm) -> PyResult<()> {
        if self.is_exported() {
            raise!(vm, BufferError, "Existing exports of data: object cannot be re-sized");
        }
        Ok(())
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.capacity().saturating_sub(self.start.get().addr().wrapping_sub(self.block.get().addr()))
    }

    /// Changes the length, leaving any new bytes unwritten.
    #[inline]
    fn set_len(&self, vm: &Vm, length: usize) -> PyResult<()> {
        if length == self.len() {
            return Ok(());
        }
        self.check_resizable(vm)?;
        if length >= self.room() || length < self.len() && length < self.capacity() / 4 && self.capacity() > 256 {
            self.reallocate(vm, length)?;
        }
        self.length.set(length);
        // SAFETY: there is room for the NUL.
        unsafe { self.start.get().add(length).write(0) };
        Ok(())
    }

    #[inline(never)]
    fn reallocate(&self, vm: &Vm, length: usize) -> PyResult<()> {
        let is_growing_slowly = !self.is_empty() && length > self.len() && length / 2 <= self.len();
        let capacity = length.saturating_add(if is_growing_slowly { length / 4 + 16 } else { 1 });
        let (old, kept) = (self.block.get(), self.len().min(length));
        // SAFETY: the block is this store's own, and nothing has borrowed it.
        let block = unsafe {
            if old == self.start.get() || old.is_null() {
                heap::resize(vm.heap(), old, capacity)
            } else {
                vm.heap().allocate(capacity, false).inspect(|block| {
                    block.as_ptr().copy_from_nonoverlapping(self.start.get(), kept);
                    heap::free(old);
                })
            }
        };
        let block = block.ok_or_else(|| vm.memory_error())?.as_ptr();
        self.block.set(block);
        self.start.set(block);
        self.capacity.set(capacity);
        Ok(())
    }

    /// Changes the length. Any new bytes are zero.
    pub fn resize(&self, vm: &Vm, length: usize) -> PyResult<()> {
        let old_length = self.len();
        self.set_len(vm, length)?;
        // SAFETY: the range is within the new length.
        unsafe { self.start.get().add(old_length.min(length)).write_bytes(0, length.saturating_sub(old_length)) };
        Ok(())
    }

    #[inline]
    pub fn extend(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        let old_length = self.len();
        self.set_len(vm, old_length + bytes.len())?;
        // SAFETY: the range is within the new length. Had `bytes` been this store's, it could not have grown.
        unsafe { crate::types::copy_bytes(bytes, self.start.get().add(old_length)) };
        Ok(())
    }

    /// Makes the contents `count` copies of what they are.
    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<()> {
        let unit = self.len();
        self.resize(vm, unit.saturating_mul(count))?;
        krait_text::edit::repeat_prefix(&mut self.pin(), unit);
        Ok(())
    }

    /// Replaces a range, which is within the contents.
    pub fn splice(&self, vm: &Vm, range: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let old_length = self.len();
        assert!(range.start <= range.end && range.end <= old_length);
        let (length, end) = (old_length - range.len() + bytes.len(), range.start + bytes.len());
        if length > old_length {
            self.resize(vm, length)?;
            self.pin().copy_within(range.end..old_length, end);
        } else if length < old_length {
            self.check_resizable(vm)?;
            if range.start == 0 {
                self.start.set(self.start.get().wrapping_add(old_length - length));
            } else {
                self.pin().copy_within(range.end..old_length, end);
            }
            self.set_len(vm, length)?;
        }
        // SAFETY: the range is within the new length. The copy allows `bytes` to be this store's.
        unsafe { self.start.get().add(range.start).copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Removes the items, each of `item_size` bytes, that a slice selects.
    pub fn remove_items(&self, vm: &Vm, range: crate::types::SliceRange, item_size: usize) -> PyResult<()> {
        let range = range.ascending();
        if let Some(range) = range.as_range() {
            return self.splice(vm, range.start * item_size..range.end * item_size, &[]);
        } else if range.len == 0 {
            return Ok(());
        }
        self.check_resizable(vm)?;
        let mut bytes = self.pin();
        let ends = range.indices().skip(1).map(|index| index * item_size).chain([bytes.len()]);
        for (removed, (index, end)) in range.indices().zip(ends).enumerate() {
            bytes.copy_within((index + 1) * item_size..end, (index - removed) * item_size);
        }
        drop(bytes);
        self.set_len(vm, self.len() - range.len * item_size)
    }
}

impl Drop for ByteStore {
    fn drop(&mut self) {
        if !self.block.get().is_null() {
            // SAFETY: the block is this store's own.
            unsafe { heap::free(self.block.get()) }
        }
    }
}

impl Pinned<'_> {
    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        Text::Latin1(self)
    }
}

impl std::ops::Deref for Pinned<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the loan keeps the bytes in place.
        unsafe { self.0.contents().as_ref() }
    }
}

impl std::ops::DerefMut for Pinned<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { self.0.contents().as_mut() }
    }
}

impl Drop for Pinned<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.loans.update(|count| count - 1);
    }
}
