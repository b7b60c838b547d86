//! A set's storage: an open-addressed table. Programs see the order of its slots, so it probes and grows exactly as
//! CPython's does.
//!
//! Which slots hold keys is random, so a walk that tested each would mostly be mispredicted. It reads a bitmap instead: a
//! field for a small table, and the end of the block for a larger one.
//!
//! Comparing keys can run Python code that changes the set; a search that sees this starts again. Removed keys are
//! released only when the table is consistent.
#![allow(unsafe_code)]

use crate::heap;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use std::cell::Cell;

const MIN_SLOTS: usize = 8;
/// How many neighbouring slots are tried before each jump.
const NEIGHBOURS: usize = 9;
/// How many slots one word of the bitmap covers.
const GROUP: usize = u64::BITS as usize;
/// The hash of a slot whose key has been removed. Searches go on past it.
const VACATED: i64 = -1;

#[derive(Clone, Copy)]
struct Slot {
    key: RawValue,
    hash: i64,
}

const UNUSED: Slot = Slot { key: RawValue::NULL, hash: 0 };

/// Shared by all sets that have never held a key, and never written.
static NO_SLOTS: [Slot; MIN_SLOTS] = [UNUSED; _];

#[repr(C)]
pub struct SetTable {
    /// Slots that hold a key or have held one.
    filled: Cell<usize>,
    /// C reads this, as the second field.
    length: Cell<usize>,
    mask: Cell<usize>,
    slots: Cell<*mut Slot>,
    /// Where `pop` starts looking.
    finger: Cell<usize>,
    /// The bitmap, if one word is enough.
    small_bitmap: Cell<u64>,
}

impl Default for SetTable {
    #[inline]
    fn default() -> Self {
        let slots = Cell::new(NO_SLOTS.as_ptr().cast_mut());
        let (filled, length, finger, small_bitmap) = Default::default();
        Self { filled, length, mask: (MIN_SLOTS - 1).into(), slots, finger, small_bitmap }
    }
}

/// Calls `visit` with each slot's index in the order of probing, until it gives a result.
#[inline(always)]
fn probe<R>(hash: i64, mask: usize, mut visit: impl FnMut(usize) -> Option<R>) -> R {
    let (mut home, mut perturbation) = (hash as usize & mask, hash as usize);
    let mut index = home;
    loop {
        if let Some(result) = visit(index) {
            return result;
        } else if index < home + NEIGHBOURS && home + NEIGHBOURS <= mask {
            index += 1;
        } else {
            perturbation >>= 5;
            home = (home * 5 + 1).wrapping_add(perturbation) & mask;
            index = home;
        }
    }
}

/// The size of the smallest table with more than `least` slots.
fn slots_for(least: usize) -> usize {
    (least + 1).next_power_of_two().max(MIN_SLOTS)
}

fn block_size_for(slots: usize) -> usize {
    slots * size_of::<Slot>() + if slots > GROUP { slots / 8 } else { 0 }
}

/// How far an iteration has come.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    position: Cell<usize>,
    /// The first slot of the current group, its word of the bitmap, and those bits that are still to be visited.
    start: Cell<usize>,
    word: Cell<u64>,
    pending: Cell<u64>,
}

/// Where a search ends.
#[derive(Clone, Copy)]
enum Place {
    Occupied(usize),
    Free(usize),
}

impl SetTable {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn has_block(&self) -> bool {
        self.slots.get().cast_const() != NO_SLOTS.as_ptr()
    }

    /// The bytes that the table's block takes.
    pub(super) fn block_size(&self) -> usize {
        if self.has_block() { block_size_for(self.mask.get() + 1) } else { 0 }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> Slot {
        // SAFETY: the index is masked.
        unsafe { *self.slots.get().add(index & self.mask.get()) }
    }

    /// # Safety
    /// The table has its own block, and the index is within it. Either the old slot or the new one has a key, not both.
    #[inline(always)]
    unsafe fn write(&self, index: usize, slot: Slot) {
        // SAFETY: the caller's promise.
        unsafe { self.slots.get().add(index).write(slot) };
        self.bitmap_word(index).update(|bits| bits ^ 1 << (index % GROUP));
    }

    #[inline(always)]
    fn bitmap(&self) -> *mut u64 {
        let mask = self.mask.get();
        if mask < GROUP { self.small_bitmap.as_ptr() } else { self.slots.get().wrapping_add(mask + 1).cast() }
    }

    /// The word of the bitmap that covers a slot. It is not kept across a change of block.
    #[inline(always)]
    fn bitmap_word(&self, index: usize) -> &Cell<u64> {
        // SAFETY: the index is masked.
        unsafe { &*self.bitmap().add((index & self.mask.get()) / GROUP).cast() }
    }

    /// The indices of the slots that hold keys. If the table changes meanwhile, some may not.
    #[inline(always)]
    fn live_indices(&self) -> impl Iterator<Item = usize> {
        let (mut start, mut bits) = (0, self.bitmap_word(0).get());
        std::iter::from_fn(move || {
            while bits == 0 {
                start += GROUP;
                bits = (start <= self.mask.get()).then(|| self.bitmap_word(start).get())?;
            }
            let index = start + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(index)
        })
    }

    #[inline(always)]
    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.live_indices().map(|index| self.slot(index))
    }

    #[inline(always)]
    fn search(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Place> {
        let mut vacated = None;
        let quick = probe(hash, self.mask.get(), |index| match self.slot(index) {
            slot if slot.key == key.raw() => Some(Some(Place::Occupied(index))),
            slot if !slot.key.is_null() => (slot.hash == hash).then_some(None),
            Slot { hash: VACATED, .. } => vacated.replace(index).and(None),
            _ => Some(Some(Place::Free(vacated.unwrap_or(index)))),
        });
        quick.map_or_else(|| self.search_by_equality(vm, key, hash), Ok)
    }

    #[inline(never)]
    fn search_by_equality(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Place> {
        loop {
            let (table, mut vacated) = ((self.slots.get(), self.mask.get()), None);
            let outcome = probe(hash, self.mask.get(), |index| match self.slot(index) {
                slot if !slot.key.is_null() && slot.hash == hash => {
                    // SAFETY: the table owns the key.
                    let is_equal = vm.equal(&unsafe { slot.key.borrow() }.clone(), key);
                    let is_intact = table == (self.slots.get(), self.mask.get()) && self.slot(index).key == slot.key;
                    match is_equal {
                        Ok(false) if is_intact => None,
                        is_equal => Some(is_equal.map(|_| is_intact.then_some(Place::Occupied(index)))),
                    }
                }
                slot if !slot.key.is_null() => None,
                Slot { hash: VACATED, .. } => vacated.replace(index).and(None),
                _ => Some(Ok(Some(Place::Free(
                    vacated.filter(|&index| self.slot(index).key.is_null()).unwrap_or(index),
                )))),
            });
            if let Some(place) = outcome? {
                return Ok(place);
            }
        }
    }

    /// See [`Vm::contains_plainly`].
    #[inline(always)]
    pub fn contains_plainly(&self, vm: &Vm, key: &Value) -> Option<bool> {
        let hash = vm.hash_plainly(key)?;
        probe(hash, self.mask.get(), |index| match self.slot(index) {
            slot if slot.key == key.raw() => Some(Some(true)),
            slot if slot.key.is_null() => (slot.hash != VACATED).then_some(Some(false)),
            slot if slot.hash != hash => None,
            // SAFETY: the table owns the key.
            slot => Some(vm.compare_equal_plainly(&*unsafe { slot.key.borrow() }, key)).filter(|&it| it != Some(false)),
        })
    }

    /// Whether it has a key of another table's. Mostly that is settled without touching the key.
    #[inline(always)]
    fn has_key_of(&self, vm: &Vm, wanted: Slot) -> PyResult<bool> {
        let quick = probe(wanted.hash, self.mask.get(), |index| match self.slot(index) {
            slot if slot.key == wanted.key => Some(Some(true)),
            slot if slot.hash == wanted.hash && !slot.key.is_null() => Some(None),
            slot => (slot.key.is_null() && slot.hash != VACATED).then_some(Some(false)),
        });
        quick.map_or_else(|| self.has_equal_key(vm, wanted), Ok)
    }

    #[inline(never)]
    fn has_equal_key(&self, vm: &Vm, wanted: Slot) -> PyResult<bool> {
        // SAFETY: the other table owns the key.
        let key = unsafe { wanted.key.borrow() }.clone();
        Ok(matches!(self.search_by_equality(vm, &key, wanted.hash)?, Place::Occupied(_)))
    }

    /// Whether the membership in `other` of each key is as `expected`.
    #[inline(always)]
    pub(super) fn all_in(&self, vm: &Vm, other: &Self, expected: bool) -> PyResult<bool> {
        for slot in self.live_slots() {
            if !slot.key.is_null() && other.has_key_of(vm, slot)? != expected {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The keys whose membership in `other` is as `wanted`.
    #[inline(always)]
    pub(super) fn sifted_by(&self, vm: &Vm, other: &Self, wanted: bool) -> PyResult<Self> {
        let kept = Self::default();
        for index in self.live_indices() {
            let slot = self.slot(index);
            // A comparison may have removed the key meanwhile.
            if !slot.key.is_null() && other.has_key_of(vm, slot)? == wanted && self.slot(index).key == slot.key {
                // SAFETY: the table owns the key.
                kept.add_hashed(vm, unsafe { slot.key.borrow() }.clone(), slot.hash)?;
            }
        }
        Ok(kept)
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = i64> {
        self.live_slots().map(|slot| slot.hash)
    }

    #[inline]
    pub fn contains_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(matches!(self.search(vm, key, hash)?, Place::Occupied(_)))
    }

    #[inline(always)]
    pub fn add_hashed(&self, vm: &Vm, key: Value, hash: i64) -> PyResult<()> {
        let index = hash as usize & self.mask.get();
        // Most keys find their first slot unused, in a table that they do not crowd.
        if self.slot(index).key.is_null()
            && self.slot(index).hash != VACATED
            && self.has_block()
            && !self.is_crowded_by(1)
        {
            // SAFETY: the table has a block, and the index is masked.
            unsafe { self.write(index, Slot { key: key.into_raw(), hash }) };
            self.length.set(self.len() + 1);
            self.filled.set(self.filled.get() + 1);
            return Ok(());
        }
        self.add_by_search(vm, key, hash)
    }

    #[inline(never)]
    fn add_by_search(&self, vm: &Vm, key: Value, hash: i64) -> PyResult<()> {
        let Place::Free(index) = self.search(vm, &key, hash)? else { return Ok(()) };
        // The second test keeps a slot unused, to end searches, even if the table failed to grow earlier.
        if !self.has_block() || self.filled.get() >= self.mask.get() {
            self.rebuild(vm, self.len() * 2)?;
            self.place_absent([Slot { key: key.into_raw(), hash }].into_iter());
            return Ok(());
        }
        let was_unused = self.slot(index).hash != VACATED;
        // SAFETY: the table has a block, and the search has just given the index.
        unsafe { self.write(index, Slot { key: key.into_raw(), hash }) };
        self.length.set(self.len() + 1);
        self.filled.set(self.filled.get() + usize::from(was_unused));
        if was_unused && self.is_crowded_by(0) { self.rebuild_roomily(vm) } else { Ok(()) }
    }

    /// Returns whether the key was there.
    #[inline]
    pub fn discard_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        let Place::Occupied(index) = self.search(vm, key, hash)? else { return Ok(false) };
        Ok(self.take_at(index).is_some())
    }

    #[inline(always)]
    fn take_at(&self, index: usize) -> Option<Value> {
        // SAFETY: a table with a key has a block, and the key passes to the caller.
        unsafe {
            let key = Value::from_nullable(self.slot(index).key)?;
            self.write(index & self.mask.get(), Slot { key: RawValue::NULL, hash: VACATED });
            self.length.set(self.len() - 1);
            Some(key)
        }
    }

    pub fn take_any(&self) -> Option<Value> {
        let index = self.live_index_from(self.finger.get() & self.mask.get()).or_else(|| self.live_index_from(0))?;
        self.finger.set(index + 1);
        self.take_at(index)
    }

    fn is_crowded_by(&self, additional: usize) -> bool {
        (self.filled.get() + additional) * 5 >= self.mask.get() * 3
    }

    /// Takes over keys that the table lacks. The table has a block with room, and no vacated slots.
    #[inline(always)]
    fn place_absent(&self, new: impl Iterator<Item = Slot>) {
        let (slots, mask, bitmap, mut count) = (self.slots.get(), self.mask.get(), self.bitmap(), 0);
        for slot in new {
            // SAFETY: callers have just built the block, and probing stays within it.
            unsafe {
                let index = probe(slot.hash, mask, |index| (*slots.add(index)).key.is_null().then_some(index));
                slots.add(index).write(slot);
                *bitmap.add(index / GROUP) |= 1 << (index % GROUP);
            }
            count += 1;
        }
        self.filled.set(self.filled.get() + count);
        self.length.set(self.len() + count);
    }

    fn rebuild_roomily(&self, vm: &Vm) -> PyResult<()> {
        self.rebuild(vm, self.len() * if self.len() > 50_000 { 2 } else { 4 })
    }

    /// Moves the keys to the smallest table with more than `least` slots, which is at least the length.
    #[inline(never)]
    fn rebuild(&self, vm: &Vm, least: usize) -> PyResult<()> {
        let count = slots_for(least);
        let block = vm.heap().allocate(block_size_for(count), false).ok_or_else(|| vm.memory_error())?;
        // SAFETY: the block has room for the slots and the bitmap, and zeroes make them unused.
        unsafe {
            match count {
                MIN_SLOTS => block.cast().write(NO_SLOTS),
                _ => block.write_bytes(0, block_size_for(count)),
            }
        }
        let old = std::mem::ManuallyDrop::new(Self::default());
        old.slots.set(block.as_ptr().cast());
        old.mask.set(count - 1);
        self.swap(&old);
        self.place_absent(old.live_slots());
        if old.has_block() {
            // SAFETY: the keys have moved, and the old table is not used again.
            unsafe { heap::free(old.slots.get().cast()) };
        }
        Ok(())
    }

    pub(super) fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        if self.is_crowded_by(additional) { self.rebuild(vm, (self.len() + additional) * 2) } else { Ok(()) }
    }

    /// Rebuilds the table if many of its slots are vacated.
    pub(super) fn compact(&self, vm: &Vm) -> PyResult<()> {
        if self.filled.get() - self.len() > self.mask.get() / 4 { self.rebuild_roomily(vm) } else { Ok(()) }
    }

    /// Adds the keys of another table.
    pub fn merge(&self, vm: &Vm, other: &Self) -> PyResult<()> {
        if std::ptr::eq(self, other) || other.is_empty() {
            return Ok(());
        }
        let slots = if self.is_crowded_by(other.len()) { slots_for(2 * other.len()) } else { MIN_SLOTS };
        if !self.has_block() && slots == other.mask.get() + 1 && other.filled.get() == other.len() {
            return self.copy_block(vm, other);
        }
        self.reserve(vm, other.len())?;
        if self.filled.get() != 0 {
            return other.hashed_keys().try_for_each(|(hash, key)| self.add_hashed(vm, key, hash));
        } else if self.mask.get() == other.mask.get() && other.filled.get() == other.len() {
            self.clear();
            return self.copy_block(vm, other);
        } else if !self.has_block() {
            self.rebuild(vm, 0)?;
        }
        // SAFETY: `other` owns the key.
        let shared = |slot: Slot| Slot { key: unsafe { slot.key.borrow() }.clone().into_raw(), ..slot };
        self.place_absent(other.live_slots().map(shared));
        Ok(())
    }

    /// Gives a table that has no block the same slots as another, which has one.
    fn copy_block(&self, vm: &Vm, other: &Self) -> PyResult<()> {
        let block = vm.heap().allocate(other.block_size(), false).ok_or_else(|| vm.memory_error())?;
        // SAFETY: the blocks have the same size, and each key gets a reference for the copy.
        unsafe {
            block.as_ptr().copy_from_nonoverlapping(other.slots.get().cast(), other.block_size());
            other.live_slots().for_each(|slot| std::mem::forget(slot.key.borrow().clone()));
        }
        self.slots.set(block.as_ptr().cast());
        self.mask.set(other.mask.get());
        self.small_bitmap.set(other.small_bitmap.get());
        self.filled.set(other.len());
        self.length.set(other.len());
        Ok(())
    }

    #[inline(always)]
    pub(super) fn swap(&self, other: &Self) {
        self.filled.swap(&other.filled);
        self.length.swap(&other.length);
        self.mask.swap(&other.mask);
        self.slots.swap(&other.slots);
        self.small_bitmap.swap(&other.small_bitmap);
    }

    pub fn clear(&self) {
        if self.has_block() {
            self.swap(&Self::default());
        }
    }

    #[inline(always)]
    fn live_index_from(&self, mut position: usize) -> Option<usize> {
        while position <= self.mask.get() {
            match self.bitmap_word(position).get() >> (position % GROUP) {
                0 => position = (position + 1).next_multiple_of(GROUP),
                bits => return Some(position + bits.trailing_zeros() as usize),
            }
        }
        None
    }

    /// The hash and key of the first slot in use at or after `position`, which moves past it.
    #[inline(always)]
    pub fn entry_from(&self, position: &mut usize) -> Option<(i64, Value)> {
        let index = self.live_index_from(*position)?;
        *position = index + 1;
        // SAFETY: the table owns the key.
        Some((self.slot(index).hash, unsafe { self.slot(index).key.borrow() }.clone()))
    }

    /// Like [`Self::entry_from`], but while the bitmap is as it was, one step need not wait for the last one's result.
    #[inline(always)]
    pub(super) fn advance(&self, cursor: &Cursor) -> Option<Value> {
        let (mut start, mut pending) = (cursor.start.get(), cursor.pending.get());
        if pending == 0 || start > self.mask.get() || self.bitmap_word(start).get() != cursor.word.get() {
            let index = self.live_index_from(cursor.position.get())?;
            cursor.word.set(self.bitmap_word(index).get());
            (start, pending) = (index - index % GROUP, cursor.word.get() & u64::MAX << (index % GROUP));
            cursor.start.set(start);
        }
        let index = start + pending.trailing_zeros() as usize;
        cursor.pending.set(pending & (pending - 1));
        cursor.position.set(index + 1);
        // SAFETY: the bitmap says that the slot has a key, which the table owns.
        Some(unsafe { self.slot(index).key.borrow() }.clone())
    }

    /// The keys, if no Python code runs before the last has been taken.
    #[inline(always)]
    pub(crate) fn snapshot(&self) -> impl ExactSizeIterator<Item = Value> {
        let mut keys = self.iter();
        (0..self.len()).map(move |_| keys.next().unwrap_or_default())
    }

    /// It is safe, though it may skip or repeat keys, if the set changes meanwhile.
    #[inline(always)]
    pub fn hashed_keys(&self) -> impl Iterator<Item = (i64, Value)> {
        // SAFETY: each slot is read afresh, and the table owns its key.
        self.live_slots()
            .filter(|slot| !slot.key.is_null())
            .map(|slot| (slot.hash, unsafe { slot.key.borrow() }.clone()))
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        self.hashed_keys().map(|(_, key)| key)
    }
}

impl Trace for SetTable {
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: the table owns the keys.
        self.live_slots().for_each(|slot| visitor.visit(&*unsafe { slot.key.borrow() }));
    }

    fn clear_references(&self) {
        self.clear();
    }
}

impl Drop for SetTable {
    #[inline]
    fn drop(&mut self) {
        if self.has_block() {
            // SAFETY: the table owns the keys and the block, and nothing can reach it.
            unsafe {
                self.live_slots().for_each(|slot| drop(Value::from_raw(slot.key)));
                heap::free(self.slots.get().cast());
            }
        }
    }
}
