//! A dict's storage operations.
//!
//! Comparing keys can run Python code that changes the dict. A lookup whose entry has gone or moved meanwhile
//! starts again. Removed keys and values are released only when the dict is consistent.
#![allow(unsafe_code)]

use super::Watch;
use super::table::{Entry, Table};
use crate::class::flags;
use crate::class::slot::Slot;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use std::cell::{Cell, OnceCell};

/// A mutable mapping that remembers the order of insertion.
#[builtin(name = "dict", export = "PyDict_Type", resident, manual_trace, subclassable, mapping, match_self, unhashable,
    with(GENERIC), flags = flags::DICT_SUBCLASS)]
pub struct Dict {
    length: Cell<usize>,
    /// Set once the dict is used as a namespace that something has cached.
    pub(super) watch: OnceCell<Box<Watch>>,
    table: Cell<Table>,
    stamp: Cell<u64>,
}

const _: () = assert!(size_of::<Obj<Dict>>() == 48);

impl Dict {
    /// The payload of an empty dict, for a native subclass to start with.
    ///
    /// # Safety
    /// It is moved straight into an object, as the start of its payload.
    pub const unsafe fn payload() -> Self {
        Self { length: Cell::new(0), watch: OnceCell::new(), table: Cell::new(Table::empty()), stamp: Cell::new(0) }
    }

    #[inline]
    pub fn new(vm: &Vm) -> Ref<Self> {
        // SAFETY: it goes straight into the object.
        Ref::new(vm, unsafe { Self::payload() })
    }

    pub fn with_class(vm: &Vm, class: &Type) -> PyResult<Ref<Self>> {
        // SAFETY: as above.
        Ref::with_class(vm, class, unsafe { Self::payload() })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Changes whenever a key is added or removed, or entries move.
    #[inline(always)]
    pub fn stamp(&self) -> u64 {
        self.stamp.get()
    }

    #[inline(always)]
    fn touch(&self) {
        self.stamp.set(self.stamp.get() + 1);
    }

    /// The hash of a key, with the error message that dicts give.
    #[inline(always)]
    pub fn hash_key(vm: &Vm, key: &Value) -> PyResult<i64> {
        vm.hash(key).map_err(|error| unusable_key(vm, key, "dict key", error))
    }

    /// The dict, if its class has not overridden the slot.
    #[inline(always)]
    pub fn with_own<F: Copy>(value: &Value, slot: Slot<F>) -> Option<&Obj<Self>> {
        value.exact().or_else(|| value.downcast::<Self>().filter(|dict| dict.class().shares_slot(slot, Self::class())))
    }

    /// The position of the entry for `key`.
    #[inline]
    pub fn find(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<usize>> {
        self.find_plainly(vm, key, hash).map_or_else(|| self.find_by_equality(vm, key, hash), Ok)
    }

    /// [`Self::find`], unless that takes a comparison that is not [plain](Vm::equal_plainly).
    #[inline(always)]
    fn find_plainly(&self, vm: &Vm, key: &Value, hash: i64) -> Option<Option<usize>> {
        #[inline(never)]
        fn are_equal(vm: &Vm, left: &Value, right: &Value) -> Option<bool> {
            vm.compare_equal_plainly(left, right)
        }
        let table = self.table.get();
        let mut probe = table.probe(hash);
        while let Some(position) = probe.next_position() {
            // SAFETY: the index leads to live entries.
            let (entry_hash, other) = unsafe { ((*table.entry(position)).hash, (*table.entry(position)).key.borrow()) };
            if other.same_word(key) || entry_hash == hash && are_equal(vm, &other, key)? {
                return Some(Some(position));
            }
        }
        Some(None)
    }

    /// The value for `key`, if any, unless looking for it is not [plain](Vm::hash_plainly). It has no reference of its own.
    #[inline(always)]
    pub fn get_plainly(&self, vm: &Vm, key: &Value) -> Option<Option<RawValue>> {
        let position = self.find_plainly(vm, key, vm.hash_plainly(key)?)?;
        // SAFETY: the entry is live.
        Some(position.map(|position| unsafe { (*self.table.get().entry(position)).value }))
    }

    #[inline(never)]
    fn find_by_equality(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<usize>> {
        'restart: loop {
            let (table, stamp) = (self.table.get(), self.stamp());
            let mut probe = table.probe(hash);
            while let Some(position) = probe.next_position() {
                // SAFETY: the index leads to live entries.
                let entry = unsafe { *table.entry(position) };
                if entry.hash == hash {
                    // SAFETY: as above.
                    let is_equal = vm.equal(&unsafe { entry.key.borrow() }.clone(), key)?;
                    let has_moved =
                        || self.table.get() != table || table.get(position).is_none_or(|now| now.key != entry.key);
                    if self.stamp() != stamp && has_moved() {
                        continue 'restart;
                    }
                    if is_equal {
                        return Ok(Some(position));
                    }
                }
            }
            return Ok(None);
        }
    }

    /// The position of the entry whose key is a string with the same text. It runs no Python code.
    #[inline]
    pub fn find_str(&self, key: &Str) -> Option<usize> {
        let (table, hash) = (self.table.get(), key.hash());
        let mut probe = table.probe(hash);
        std::iter::from_fn(|| probe.next_position()).find(|&position| {
            // SAFETY: the index leads to live entries.
            let (entry_hash, other) = unsafe { ((*table.entry(position)).hash, (*table.entry(position)).key.borrow()) };
            other.same_word(&key.as_value())
                || entry_hash == hash && other.downcast::<Str>().is_some_and(|other| other.equals(key))
        })
    }

    /// The value at a position that [`Self::find`] has just returned.
    #[inline(always)]
    pub fn value_at(&self, position: usize) -> Option<Value> {
        let value = self.table.get().get(position)?.value;
        // SAFETY: the dict owns it.
        (!value.is_null()).then(|| unsafe { value.borrow() }.clone())
    }

    /// The value at `position`, if the key there is the very object `key`.
    #[inline(always)]
    pub fn value_at_hint(&self, position: usize, key: RawValue) -> Option<RawValue> {
        self.table.get().get(position).filter(|entry| entry.key == key).map(|entry| entry.value)
    }

    /// Valid until the stamp changes.
    pub(super) fn value_address(&self, position: usize) -> *mut RawValue {
        self.table.get().entry(position).cast::<RawValue>().wrapping_add(2)
    }

    /// The places of the values, unless caches are watching them.
    pub(crate) fn value_addresses(&self) -> impl Iterator<Item = *mut RawValue> {
        (0..self.end_position()).filter(|_| self.watch.get().is_none()).map(|position| self.value_address(position))
    }

    /// The value at `position`, exposed. The dict keeps it in that form, so that C can borrow it.
    #[inline]
    pub fn lend_value_at(&self, vm: &Vm, position: usize) -> Option<RawValue> {
        self.table.get().get(position).filter(|entry| !entry.key.is_null())?;
        // SAFETY: the entry is live, and a box stands for the same number as its tag.
        Some(unsafe { crate::exposure::expose_in_place(vm, self.value_address(position)) })
    }

    /// Like [`Self::lend_value_at`], for the key.
    #[inline]
    pub fn lend_key_at(&self, vm: &Vm, position: usize) -> Option<RawValue> {
        self.table.get().get(position).filter(|entry| !entry.key.is_null())?;
        // SAFETY: as above.
        Some(unsafe { crate::exposure::expose_in_place(vm, &raw mut (*self.table.get().entry(position)).key) })
    }

    #[inline]
    pub fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        self.get_hashed(vm, key, Self::hash_key(vm, key)?)
    }

    #[inline(always)]
    pub fn get_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<Value>> {
        // SAFETY: the entry is live.
        Ok(self
            .find(vm, key, hash)?
            .map(|position| unsafe { (*self.table.get().entry(position)).value.borrow() }.clone()))
    }

    #[inline]
    pub fn get_str(&self, key: &Str) -> Option<Value> {
        self.value_at(self.find_str(key)?)
    }

    #[inline]
    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.find(vm, key, Self::hash_key(vm, key)?)?.is_some())
    }

    #[inline]
    pub fn set(&self, vm: &Vm, key: Value, value: Value) -> PyResult<()> {
        let hash = Self::hash_key(vm, &key)?;
        self.set_hashed(vm, key, hash, value)
    }

    #[inline]
    pub fn set_hashed(&self, vm: &Vm, key: Value, hash: i64, value: Value) -> PyResult<()> {
        match self.find(vm, &key, hash)? {
            Some(position) => {
                self.replace_at(vm, position, value);
                Ok(())
            }
            None => self.insert_absent(vm, key, hash, value),
        }
    }

    /// Sets a name in a namespace that Rust code is filling.
    pub fn define(&self, vm: &Vm, name: &str, value: impl IntoValue) {
        let (name, value) = (vm.intern(name), value.into_value(vm));
        match self.find_str(&name) {
            Some(position) => drop(self.replace_at(vm, position, value)),
            None => crate::heap::insist(vm, || self.insert_absent(vm, name.to_value(), name.hash(), value)),
        }
    }

    /// Returns the old value of the live entry at `position`.
    #[inline]
    pub fn replace_at(&self, vm: &Vm, position: usize, value: Value) -> Option<Value> {
        let entry = self.table.get().get(position).filter(|entry| !entry.key.is_null())?;
        // SAFETY: the entry is live, and a watch changes no dict.
        unsafe {
            if let Some(watch) = self.watch.get() {
                watch.will_change(vm, self, &entry.key.borrow(), Some(&entry.value.borrow()), Some(&value));
            }
            Value::from_nullable(self.value_address(position).replace(value.into_raw()))
        }
    }

    /// Adds a key that [`Self::find`] has just failed to find.
    #[inline]
    pub fn insert_absent(&self, vm: &Vm, key: Value, hash: i64, value: Value) -> PyResult<()> {
        if self.table.get().room() == 0 {
            self.grow(vm, 2 * self.len())?;
        }
        if let Some(watch) = self.watch.get() {
            watch.will_change(vm, self, &key, None, Some(&value));
        }
        // SAFETY: there is room; a duplicate key would be wrong but harmless.
        unsafe { self.table.get().append(Entry { hash, key: key.into_raw(), value: value.into_raw() }) };
        self.length.set(self.len() + 1);
        self.touch();
        Ok(())
    }

    #[inline]
    pub fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        if self.table.get().room() >= additional {
            Ok(())
        } else {
            self.grow(vm, self.len().saturating_add(additional))
        }
    }

    #[inline(always)]
    fn grow(&self, vm: &Vm, entries: usize) -> PyResult<()> {
        if self.table.get() != Table::empty() {
            return self.rebuild(vm, entries, 0);
        }
        Table::with_room(vm, entries).map(|table| self.table.set(table))
    }

    /// Moves the entries to a table with room for `entries`, after `gap` unused positions.
    #[inline(never)]
    fn rebuild(&self, vm: &Vm, entries: usize, gap: usize) -> PyResult<()> {
        let table = Table::with_room(vm, entries.saturating_add(gap))?;
        let old = self.table.replace(table);
        // SAFETY: the entries move to a table with room for them all.
        unsafe {
            (0..gap).for_each(|_| table.append_gap());
            old.live_entries().for_each(|entry| table.append(entry));
            old.free();
        }
        self.touch();
        self.watch.get().inspect(|watch| watch.entries_moved());
        Ok(())
    }

    /// Returns the value that `key` had.
    pub fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        let position = self.find(vm, key, Self::hash_key(vm, key)?)?;
        Ok(position.and_then(|position| self.remove_at(vm, position)).map(|(_, value)| value))
    }

    /// Returns the key and value of the live entry at `position`.
    pub fn remove_at(&self, vm: &Vm, position: usize) -> Option<(Value, Value)> {
        let entry = self.table.get().get(position).filter(|entry| !entry.key.is_null())?;
        // SAFETY: the entry is live, a watch changes no dict, and the references pass to the caller.
        unsafe {
            if let Some(watch) = self.watch.get() {
                watch.will_change(vm, self, &entry.key.borrow(), Some(&entry.value.borrow()), None);
            }
            self.table.get().remove(position);
            self.length.set(self.len() - 1);
            self.touch();
            Some((Value::from_raw(entry.key), Value::from_raw(entry.value)))
        }
    }

    pub fn pop_last(&self, vm: &Vm) -> Option<(Value, Value)> {
        self.remove_at(vm, self.trimmed_end_position().checked_sub(1)?)
    }

    /// One past the position of the newest entry, in amortised constant time.
    #[inline]
    pub fn trimmed_end_position(&self) -> usize {
        self.table.get().trim();
        self.end_position()
    }

    /// The position of the oldest entry, in amortised constant time however many before it have been removed.
    #[inline]
    pub fn first_position(&self) -> usize {
        self.table.get().first()
    }

    /// Makes the live entry at `position` the newest, or the oldest, in amortised constant time.
    #[inline]
    pub fn move_to_end(&self, vm: &Vm, mut position: usize, newest: bool) -> PyResult<()> {
        let table = self.table.get();
        let is_there = if newest { position + 1 == self.trimmed_end_position() } else { position == table.first() };
        if is_there || table.get(position).is_none_or(|entry| entry.key.is_null()) {
            return Ok(());
        }
        if if newest { table.room() == 0 } else { table.first() == 0 } {
            // There is a gap in front after either kind of move, so that alternating them does not rebuild each time.
            let gap = self.len() / 4 + 1;
            position =
                gap + (0..position).filter(|&at| table.get(at).is_some_and(|entry| !entry.key.is_null())).count();
            self.rebuild(vm, 2 * self.len(), gap)?;
        }
        let table = self.table.get();
        // SAFETY: the entry is live, and there is room at the end, or a removed entry before the first.
        unsafe {
            if newest {
                table.append_gap();
            }
            table.relocate(position, if newest { table.len() } else { table.first() } - 1);
        }
        self.touch();
        self.watch.get().inspect(|watch| watch.entries_moved());
        Ok(())
    }

    #[inline]
    pub fn clear(&self) {
        self.watch.get().inspect(|watch| watch.will_clear(Vm::current(), self));
        let table = self.table.replace(Table::empty());
        self.length.set(0);
        self.touch();
        // SAFETY: the table and its references are no longer the dict's.
        unsafe {
            table.live_entries().for_each(|entry| drop((Value::from_raw(entry.key), Value::from_raw(entry.value))));
            table.free();
        }
    }

    /// An exact dict with the same entries. It runs no Python code.
    pub fn copy(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        let copy = Self::new(vm);
        copy.fill_from(vm, self).map(|()| copy)
    }

    /// Whether it is empty, and nothing needs to hear of additions.
    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.table.get() == Table::empty() && self.watch.get().is_none()
    }

    /// Gives a [blank](Self::is_blank) dict the entries of another.
    pub(super) fn fill_from(&self, vm: &Vm, source: &Self) -> PyResult<()> {
        debug_assert!(self.is_blank());
        if source.is_empty() {
            return Ok(());
        }
        let table = source.table.get().compacted_copy(vm, source.len())?;
        // SAFETY: the entries are live, and the copy gets references of its own.
        table
            .live_entries()
            .for_each(|entry| unsafe { std::mem::forget((entry.key.borrow().clone(), entry.value.borrow().clone())) });
        self.table.set(table);
        self.length.set(source.len());
        self.touch();
        Ok(())
    }

    /// Gives a [blank](Self::is_blank) dict the keys of another, each with `value`.
    pub(super) fn fill_with_keys(&self, vm: &Vm, source: &Self, value: &Value) -> PyResult<()> {
        self.fill_from(vm, source)?;
        // The source keeps the old values alive, so releasing them runs no code.
        (0..self.end_position()).for_each(|position| drop(self.replace_at(vm, position, value.clone())));
        Ok(())
    }

    /// One past the last position that may hold an entry.
    #[inline]
    pub fn end_position(&self) -> usize {
        self.table.get().len()
    }

    /// The hash, key and value at `position`, unless that entry has been removed.
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(i64, Value, Value)> {
        let entry = self.table.get().get(position).filter(|entry| !entry.key.is_null())?;
        // SAFETY: the entry is live.
        Some(unsafe { (entry.hash, entry.key.borrow().clone(), entry.value.borrow().clone()) })
    }

    /// The key and value of [`Self::entry_from`], without references of their own.
    #[inline(always)]
    pub(super) fn lend_entry_from(&self, position: &mut usize) -> Option<[RawValue; 2]> {
        let table = self.table.get();
        let mut entries = std::iter::from_fn(|| table.get(*position).inspect(|_| *position += 1));
        entries.find(|entry| !entry.key.is_null()).map(|entry| [entry.key, entry.value])
    }

    /// The first entry at or after `position`, which moves past it.
    #[inline]
    pub fn entry_from(&self, position: &mut usize) -> Option<(i64, Value, Value)> {
        while *position < self.end_position() {
            *position += 1;
            if let Some(entry) = self.entry_at(*position - 1) {
                return Some(entry);
            }
        }
        None
    }

    /// The keys and values. It is safe, though it may skip or repeat entries, if the dict changes meanwhile.
    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> {
        let mut position = 0;
        std::iter::from_fn(move || self.entry_from(&mut position)).map(|(_, key, value)| (key, value))
    }

    /// What `select`, which runs no Python code, makes of each key and value.
    #[inline(always)]
    pub(crate) fn map_entries(&self, select: impl Fn(&Value, &Value) -> Value) -> impl ExactSizeIterator<Item = Value> {
        let mut position = 0;
        (0..self.len()).map(move |_| {
            // SAFETY: the entry is live until Python code runs.
            self.lend_entry_from(&mut position)
                .map(|[key, value]| unsafe { select(&key.borrow(), &value.borrow()) })
                .unwrap_or_default()
        })
    }

    pub fn hashed_keys(&self) -> impl Iterator<Item = (i64, Value)> {
        let mut position = 0;
        std::iter::from_fn(move || self.entry_from(&mut position)).map(|(hash, key, _)| (hash, key))
    }

    /// The keys, as the names of keyword arguments.
    pub fn keyword_names(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        let names = vm.new_tuple(self.map_entries(|key, _| key.clone()));
        if !names.iter().all(Value::is_a::<Str>) {
            raise!(vm, TypeError, "keywords must be strings");
        }
        Ok(names)
    }

    /// The bytes that the table's block takes.
    pub(super) fn table_size(&self) -> usize {
        self.table.get().size()
    }

    pub fn keys(&self) -> Vec<Value> {
        self.map_entries(|key, _| key.clone()).collect()
    }
}

/// Rewords the `TypeError` from hashing `key`, which was to be used in the given role.
#[cold]
pub fn unusable_key(vm: &Vm, key: &Value, role: &str, error: Error) -> Error {
    if !error.exception().class().is(TypeError::class()) {
        return error;
    }
    match (key.class().qualified_name(vm), vm.str(error.exception().as_value())) {
        (Ok(class), Ok(reason)) => error!(vm, TypeError, "cannot use '{class}' as a {role} ({reason})"),
        (Err(error), _) | (_, Err(error)) => error,
    }
}

impl Trace for Dict {
    fn trace(&self, visitor: &mut Visitor) {
        for entry in self.table.get().live_entries() {
            // SAFETY: the entry is live.
            let (key, value) = unsafe { (entry.key.borrow(), entry.value.borrow()) };
            if !key.is_exactly::<Str>() {
                visitor.visit(&key);
            }
            visitor.visit(&value);
        }
    }

    fn clear_references(&self) {
        self.clear();
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        self.clear();
    }
}
