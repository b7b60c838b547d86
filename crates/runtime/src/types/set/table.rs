//! A set's storage: an open-addressed table. Programs see the order of its slots, so it probes and grows exactly as
//! CPython's does.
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
}

impl Default for SetTable {
    #[inline]
    fn default() -> Self {
        let slots = Cell::new(NO_SLOTS.as_ptr().cast_mut());
        Self { filled: 0.into(), length: 0.into(), mask: (MIN_SLOTS - 1).into(), slots, finger: 0.into() }
    }
}

/// Calls `visit` with each slot's index in the order of probing, until it gives a result.
#[inline(always)]
fn probe<R>(hash: i64, mask: usize, mut visit: impl FnMut(usize) -> Option<R>) -> R {
    let (mut index, mut perturbation) = (hash as usize & mask, hash as usize);
    loop {
        let end = index + 1 + if index + NEIGHBOURS <= mask { NEIGHBOURS } else { 0 };
        if let Some(result) = (index..end).find_map(&mut visit) {
            return result;
        }
        perturbation >>= 5;
        index = (index * 5 + 1).wrapping_add(perturbation) & mask;
    }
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
        if self.has_block() { (self.mask.get() + 1) * size_of::<Slot>() } else { 0 }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> Slot {
        // SAFETY: the index is masked.
        unsafe { *self.slots.get().add(index & self.mask.get()) }
    }

    /// # Safety
    /// The table has its own block, and the index is within it.
    #[inline(always)]
    unsafe fn write(&self, index: usize, slot: Slot) {
        // SAFETY: the caller's promise.
        unsafe { self.slots.get().add(index).write(slot) }
    }

    /// One bit for each of the [`MIN_SLOTS`] slots from `start`, a multiple of that, whose key passes the test. Which slots
    /// are in use is random, so testing them with a branch each would mostly be mispredicted.
    #[inline(always)]
    fn slots_where(&self, start: usize, test: impl Fn(RawValue) -> bool) -> u32 {
        // SAFETY: the number of slots is a multiple of the group's size, and the start is masked.
        let group =
            unsafe { &*self.slots.get().add(start & self.mask.get() & !(MIN_SLOTS - 1)).cast::<[Slot; MIN_SLOTS]>() };
        group.iter().rev().fold(0, |bits, slot| bits << 1 | u32::from(test(slot.key)))
    }

    /// The slots whose key passes the test. If the table changes meanwhile, some may not.
    #[inline(always)]
    fn each_slot_where(&self, test: impl Fn(RawValue) -> bool + Copy) -> impl Iterator<Item = Slot> {
        let (mut end, mut bits) = (0, 0u32);
        std::iter::from_fn(move || {
            while bits == 0 {
                bits = self.slots_where(Some(end).filter(|&start| start <= self.mask.get())?, test);
                end += MIN_SLOTS;
            }
            let index = end - MIN_SLOTS + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(self.slot(index))
        })
    }

    #[inline(always)]
    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.each_slot_where(|key| !key.is_null())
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

    #[inline]
    pub fn contains_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(matches!(self.search(vm, key, hash)?, Place::Occupied(_)))
    }

    #[inline]
    pub fn add_hashed(&self, vm: &Vm, key: Value, hash: i64) -> PyResult<()> {
        let Place::Free(index) = self.search(vm, &key, hash)? else { return Ok(()) };
        // The second test keeps a slot unused, to end searches, even if the table failed to grow earlier.
        if !self.has_block() || self.filled.get() >= self.mask.get() {
            self.rebuild(vm, self.len() * 2)?;
            self.place_absent(Slot { key: key.into_raw(), hash });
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
        let start = self.finger.get() & self.mask.get();
        (start..=start + self.mask.get()).take_while(|_| !self.is_empty()).find_map(|index| {
            self.finger.set(index + 1);
            self.take_at(index)
        })
    }

    fn is_crowded_by(&self, additional: usize) -> bool {
        (self.filled.get() + additional) * 5 >= self.mask.get() * 3
    }

    /// Takes over a key that the table lacks. The table has a block with room, and no vacated slots.
    #[inline]
    fn place_absent(&self, slot: Slot) {
        let index = probe(slot.hash, self.mask.get(), |index| self.slot(index).key.is_null().then_some(index));
        // SAFETY: callers have just built the block, and probing stays within it.
        unsafe { self.write(index, slot) };
        self.filled.set(self.filled.get() + 1);
        self.length.set(self.len() + 1);
    }

    fn rebuild_roomily(&self, vm: &Vm) -> PyResult<()> {
        self.rebuild(vm, self.len() * if self.len() > 50_000 { 2 } else { 4 })
    }

    /// Moves the keys to the smallest table with more than `least` slots, which is at least the length.
    #[inline(never)]
    fn rebuild(&self, vm: &Vm, least: usize) -> PyResult<()> {
        let count = (least + 1).next_power_of_two().max(MIN_SLOTS);
        let block =
            vm.heap().allocate(count * size_of::<Slot>(), false).ok_or_else(|| vm.memory_error())?.cast::<Slot>();
        // SAFETY: the block has room for the slots, and zeroes make them unused.
        unsafe { block.write_bytes(0, count) };
        let old = std::mem::ManuallyDrop::new(Self::default());
        old.slots.set(block.as_ptr());
        old.mask.set(count - 1);
        self.swap(&old);
        old.live_slots().for_each(|slot| self.place_absent(slot));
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
        self.reserve(vm, other.len())?;
        if self.filled.get() != 0 {
            return other.hashed_keys().try_for_each(|(hash, key)| self.add_hashed(vm, key, hash));
        } else if !self.has_block() {
            self.rebuild(vm, 0)?;
        }
        // SAFETY: `other` owns the key.
        let shared = |slot: Slot| Slot { key: unsafe { slot.key.borrow() }.clone().into_raw(), ..slot };
        if self.mask.get() != other.mask.get() || other.filled.get() != other.len() {
            other.live_slots().for_each(|slot| self.place_absent(shared(slot)));
            return Ok(());
        }
        for index in (0..=other.mask.get()).filter(|&index| !other.slot(index).key.is_null()) {
            // SAFETY: this table has an empty block of the same size.
            unsafe { self.write(index, shared(other.slot(index))) };
        }
        self.filled.set(other.len());
        self.length.set(other.len());
        Ok(())
    }

    pub(super) fn swap(&self, other: &Self) {
        self.filled.swap(&other.filled);
        self.length.swap(&other.length);
        self.mask.swap(&other.mask);
        self.slots.swap(&other.slots);
    }

    pub fn clear(&self) {
        self.swap(&Self::default());
    }

    /// The hash and key of the first slot in use at or after `position`, which moves past it.
    #[inline]
    pub fn entry_from(&self, position: &mut usize) -> Option<(i64, Value)> {
        while *position <= self.mask.get() {
            let bits = self.slots_where(*position, |key| !key.is_null()) >> (*position % MIN_SLOTS);
            if bits != 0 {
                *position += bits.trailing_zeros() as usize + 1;
                let slot = self.slot(*position - 1);
                // SAFETY: the table owns the key.
                return Some((slot.hash, unsafe { slot.key.borrow() }.clone()));
            }
            *position = (*position + 1).next_multiple_of(MIN_SLOTS);
        }
        None
    }

    /// It is safe, though it may skip or repeat keys, if the set changes meanwhile.
    #[inline(always)]
    pub fn hashed_keys(&self) -> impl Iterator<Item = (i64, Value)> {
        // SAFETY: each slot is read afresh, and the table owns its key.
        self.live_slots()
            .filter(|slot| !slot.key.is_null())
            .map(|slot| (slot.hash, unsafe { slot.key.borrow() }.clone()))
    }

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
    fn drop(&mut self) {
        if self.has_block() {
            // SAFETY: the table owns the keys and the block, and nothing can reach it.
            unsafe {
                self.each_slot_where(|key| key.is_pointer() & !key.is_null())
                    .for_each(|slot| drop(Value::from_raw(slot.key)));
                heap::free(self.slots.get().cast());
            }
        }
    }
}
