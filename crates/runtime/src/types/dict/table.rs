//! A dict's hash table: one block with a header, an open-addressed index, and the entries in insertion order.
//!
//! Nothing here compares keys or runs Python code.
#![allow(unsafe_code)]

use crate::heap;
use crate::prelude::*;
use std::ptr::NonNull;

const REMOVED: Entry = Entry { hash: 0, key: RawValue::NULL, value: RawValue::NULL };
const EMPTY: u32 = u32::MAX;
/// An index slot whose entry has been removed. Probing goes on past it.
const VACATED: u32 = u32::MAX - 1;
const MIN_SLOTS: usize = 8;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Entry {
    pub hash: i64,
    /// Null once the entry has been removed.
    pub key: RawValue,
    pub value: RawValue,
}

#[repr(C, align(8))]
struct Header {
    mask: u32,
    /// How many more entries can be appended.
    room: u32,
    /// Entries appended so far, removed ones included.
    length: u32,
    /// No live entry comes before this position, which is at most the length.
    first: u32,
}

#[repr(C)]
struct EmptyTable(Header, [u32; 2]);

static EMPTY_TABLE: EmptyTable = EmptyTable(Header { mask: 1, room: 0, length: 0, first: 0 }, [EMPTY; 2]);

/// A pointer to a table. Its dict owns the block, and the references in it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Table(NonNull<Header>);

/// The index slots that a hash leads to, in order. All of the hash's bits come into play.
pub struct Probe {
    table: Table,
    slot: usize,
    perturbation: u64,
}

impl Probe {
    #[inline(always)]
    fn advance(&mut self) -> *mut u32 {
        let slot = self.slot & self.table.header().mask as usize;
        self.perturbation >>= 5;
        self.slot = (slot * 5 + 1).wrapping_add(self.perturbation as usize);
        self.table.index().wrapping_add(slot)
    }

    /// The position of the next entry that may hold the key.
    #[inline(always)]
    pub fn next_position(&mut self) -> Option<usize> {
        loop {
            // SAFETY: the slot is masked, and the caller has checked that the table is still the dict's.
            match unsafe { *self.advance() } {
                EMPTY => return None,
                VACATED => {}
                position => return Some(position as usize),
            }
        }
    }
}

fn slots_for(entries: usize) -> Option<usize> {
    entries.saturating_mul(3).div_ceil(2).checked_next_power_of_two().filter(|&slots| slots <= 1 << 31)
}

impl Table {
    pub const fn empty() -> Self {
        Self(NonNull::from_ref(&EMPTY_TABLE).cast())
    }

    /// A table with room for at least `entries`.
    #[inline(always)]
    pub fn with_room(vm: &Vm, entries: usize) -> PyResult<Self> {
        #[inline(never)]
        fn larger(vm: &Vm, entries: usize) -> PyResult<Table> {
            Table::with_slots(vm, slots_for(entries).ok_or_else(|| vm.memory_error())?)
        }
        if entries <= MIN_SLOTS * 2 / 3 { Self::with_slots(vm, MIN_SLOTS) } else { larger(vm, entries) }
    }

    /// A table with this one's `count` live entries, whose references it does not yet own.
    pub fn compacted_copy(self, vm: &Vm, count: usize) -> PyResult<Self> {
        let copy = Self::with_room(vm, count)?;
        // SAFETY: the copy has room for the entries, and with the same mask it has the same layout.
        unsafe {
            if self.len() == count && self.header().mask == copy.header().mask {
                let start = self.0.as_ptr().cast::<u8>();
                start.copy_to_nonoverlapping(copy.0.as_ptr().cast(), self.entry(count).addr() - start.addr());
            } else {
                self.live_entries().for_each(|entry| copy.append(entry));
            }
        }
        Ok(copy)
    }

    #[inline(always)]
    fn with_slots(vm: &Vm, slots: usize) -> PyResult<Self> {
        let room = slots * 2 / 3;
        let size = size_of::<Header>() + slots * size_of::<u32>() + room * size_of::<Entry>();
        let table = Self(vm.heap().allocate(size, false).ok_or_else(|| vm.memory_error())?.cast());
        // SAFETY: the block has room for the header and the index.
        unsafe {
            table.0.write(Header { mask: slots as u32 - 1, room: room as u32, length: 0, first: 0 });
            if slots == MIN_SLOTS {
                table.index().cast::<[u32; MIN_SLOTS]>().write([EMPTY; _]);
            } else {
                table.index().write_bytes(0xff, slots);
            }
        }
        Ok(table)
    }

    /// # Safety
    /// The table is not used again. Its references are not released.
    #[inline]
    pub unsafe fn free(self) {
        if self != Self::empty() {
            // SAFETY: the caller's promise.
            unsafe { heap::free(self.0.as_ptr().cast()) }
        }
    }

    #[inline(always)]
    fn header<'a>(self) -> &'a Header {
        // SAFETY: a table is used only while its dict holds it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn index(self) -> *mut u32 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.header().length as usize
    }

    #[inline(always)]
    pub fn room(self) -> usize {
        self.header().room as usize
    }

    #[inline(always)]
    pub fn entry(self, position: usize) -> *mut Entry {
        self.index().wrapping_add(self.header().mask as usize + 1).cast::<Entry>().wrapping_add(position)
    }

    /// The entry at `position`, which may have been removed; `None` past the end.
    #[inline(always)]
    pub fn get(self, position: usize) -> Option<Entry> {
        // SAFETY: entries up to the length have been written.
        (position < self.len()).then(|| unsafe { *self.entry(position) })
    }

    pub fn size(self) -> usize {
        // SAFETY: any other table is a block of the heap.
        if self == Self::empty() { 0 } else { unsafe { heap::usable_size(self.0.as_ptr().cast()) } }
    }

    /// The table must not change meanwhile.
    #[inline(always)]
    pub fn live_entries(self) -> impl Iterator<Item = Entry> {
        let first = self.entry(0);
        // SAFETY: entries up to the length have been written.
        (0..self.len()).map(move |position| unsafe { *first.add(position) }).filter(|entry| !entry.key.is_null())
    }

    #[inline(always)]
    pub fn probe(self, hash: i64) -> Probe {
        Probe { table: self, slot: hash as usize, perturbation: hash.cast_unsigned() }
    }

    /// # Safety
    /// There is room, and the key is absent.
    #[inline]
    pub unsafe fn append(self, entry: Entry) {
        let mut probe = self.probe(entry.hash);
        // SAFETY: the caller's promise; the index always has an empty slot.
        unsafe {
            let header = self.0.as_ptr();
            let slot = std::iter::repeat_with(|| probe.advance()).find(|&slot| *slot >= VACATED).unwrap_unchecked();
            *slot = (*header).length;
            self.entry(self.len()).write(entry);
            (*header).length += 1;
            (*header).room -= 1;
        }
    }

    /// # Safety
    /// There is a live entry at `position`. Its references pass to the caller.
    pub unsafe fn remove(self, position: usize) -> Entry {
        // SAFETY: the caller's promise; a live entry is in the index.
        unsafe { self.take(position, VACATED) }
    }

    /// Takes out the live entry at `position`, and writes `replacement` to its index slot.
    #[inline]
    unsafe fn take(self, position: usize, replacement: u32) -> Entry {
        // SAFETY: a live entry is in the index.
        unsafe {
            let entry = self.entry(position).replace(REMOVED);
            let mut probe = self.probe(entry.hash);
            *std::iter::repeat_with(|| probe.advance()).find(|&slot| *slot as usize == position).unwrap_unchecked() =
                replacement;
            entry
        }
    }

    /// The position of the oldest live entry, or the length if there is none.
    #[inline]
    pub fn first(self) -> usize {
        while self.get(self.header().first as usize).is_some_and(|entry| entry.key.is_null()) {
            // SAFETY: a table with entries is not the shared empty one.
            unsafe { (*self.0.as_ptr()).first += 1 };
        }
        self.header().first as usize
    }

    /// Appends a removed entry.
    ///
    /// # Safety
    /// There is room.
    #[inline]
    pub unsafe fn append_gap(self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.entry(self.len()).write(REMOVED);
            (*self.0.as_ptr()).length += 1;
            (*self.0.as_ptr()).room -= 1;
        }
    }

    /// # Safety
    /// There is a live entry at `from`, and a removed one at `to`.
    #[inline]
    pub unsafe fn relocate(self, from: usize, to: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            self.entry(to).write(self.take(from, to as u32));
            (*self.0.as_ptr()).first = self.header().first.min(to as u32);
        }
    }

    /// Forgets the removed entries at the end, so that the last entry is quick to find. Their room stays spent,
    /// because their index slots do.
    pub fn trim(self) {
        while self.get(self.len().wrapping_sub(1)).is_some_and(|entry| entry.key.is_null()) {
            // SAFETY: a table with entries is not the shared empty one.
            let header = unsafe { &mut *self.0.as_ptr() };
            header.length -= 1;
            header.first = header.first.min(header.length);
        }
    }
}
