//! Watched dicts: globals, builtins and the dicts of classes, whose own write path keeps caches of them right.
//!
//! A cache of a global holds a [`GlobalCell`], which points at the value in the dict. Overwriting the value leaves the
//! pointer good. Adding or removing the name, or moving the entries, makes it null, and the next reader resolves it
//! again. A name is a constant until it is first rewritten: compiled code may then embed its value.
#![allow(unsafe_code)]

use crate::class::Dependents;
use crate::prelude::*;
use crate::watchers::{Change, DictEvent};
use hashbrown::HashTable;
use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::{Rc, Weak};

#[repr(C)]
pub struct GlobalCell {
    /// The globals that the cell is for; null once they have been cleared, or have had their `__builtins__` changed.
    pub globals: Cell<*const Obj<Dict>>,
    /// The value in the globals or the builtins; null if it has to be looked up.
    pub place: Cell<*mut RawValue>,
    /// The same as `place` if a store may go straight there; otherwise null.
    pub writable_place: Cell<*mut RawValue>,
    is_builtin: Cell<bool>,
    is_rewritten: Cell<bool>,
    name: Ref<Str>,
    /// Code that embeds the value.
    pub dependents: Dependents,
}

#[derive(Default)]
pub struct Watch {
    cells: RefCell<HashTable<Rc<GlobalCell>>>,
    /// The cells of other dicts that point into this one, their builtins.
    borrowers: RefCell<Vec<Weak<GlobalCell>>>,
    class: Cell<*const Type>,
    /// The C API's watchers of the dict, as bits.
    watchers: Cell<u8>,
}

impl GlobalCell {
    fn unresolve(&self) {
        self.place.set(ptr::null_mut());
        self.writable_place.set(ptr::null_mut());
    }

    fn rewrite(&self, vm: &Vm) {
        self.is_rewritten.set(true);
        self.dependents.invalidate(vm);
    }

    /// Whether the value was last found in the builtins.
    pub fn is_builtin(&self) -> bool {
        self.is_builtin.get()
    }

    /// The value, if it is resolved and has never been rewritten.
    pub fn constant(&self) -> Option<Value> {
        self.value().filter(|_| !self.is_rewritten.get())
    }

    #[inline]
    pub fn value(&self) -> Option<Value> {
        // SAFETY: a place that is not null is the value of a live entry.
        unsafe { self.place.get().as_ref().map(|value| value.borrow().clone()) }
    }
}

impl Watch {
    fn borrowers(&self) -> Vec<Rc<GlobalCell>> {
        self.borrowers.borrow().iter().filter_map(Weak::upgrade).collect()
    }

    #[inline(never)]
    pub(super) fn will_change(&self, vm: &Vm, dict: &Dict, key: &Value, old: Option<&Value>, new: Option<&Value>) {
        if self.watchers.get() != 0 {
            let event = old.map_or(DictEvent::Added, |_| new.map_or(DictEvent::Deleted, |_| DictEvent::Modified));
            vm.tell_watchers(|| Change::Dict(dict, event, Some(key), new));
        }
        if old.zip(new).is_some_and(|(old, new)| old.same_word(new)) {
            return;
        }
        // SAFETY: a class stops owning its dict before it is freed.
        if let Some(class) = unsafe { self.class.get().as_ref() } {
            class.attribute_will_change(vm, key, old, new);
        }
        let Some(name) = key.downcast::<Str>() else { return };
        let own = self.cells.borrow().find(name.hash().cast_unsigned(), |cell| cell.name.equals(name)).cloned();
        let borrowers =
            if old.is_some() && !self.borrowers.borrow().is_empty() { self.borrowers() } else { Vec::new() };
        for cell in own.iter().chain(borrowers.iter().filter(|cell| cell.name.equals(name))) {
            if old.is_some() || cell.is_builtin.get() {
                cell.rewrite(vm);
            }
            if old.is_none() || new.is_none() {
                cell.unresolve();
            }
        }
        if name.text() == "__builtins__" {
            self.detach_cells(vm);
        }
    }

    pub(super) fn entries_moved(&self) {
        self.cells.borrow().iter().chain(&self.borrowers()).for_each(|cell| cell.unresolve());
    }

    pub(super) fn will_clear(&self, vm: &Vm, dict: &Dict) {
        let header = dict.object().header();
        if self.watchers.get() != 0 && header.reference_count() == 0 {
            // It is too late to keep an instance of a subclass, which alone gets here while it is watched.
            header.count.set(1);
            vm.tell_watchers(|| Change::Dict(dict, DictEvent::Deallocated, None, None));
            header.count.set(0);
        } else if self.watchers.get() != 0 && !dict.is_empty() {
            vm.tell_watchers(|| Change::Dict(dict, DictEvent::Cleared, None, None));
        }
        // SAFETY: as above.
        unsafe { self.class.get().as_ref() }.inspect(|class| class.invalidate(vm));
        self.detach_cells(vm);
        for cell in self.borrowers.take().iter().filter_map(Weak::upgrade) {
            cell.unresolve();
            cell.rewrite(vm);
        }
    }

    fn detach_cells(&self, vm: &Vm) {
        for cell in self.cells.take() {
            cell.globals.set(ptr::null());
            cell.unresolve();
            cell.rewrite(vm);
        }
    }
}

impl Dict {
    fn watch(&self) -> &Watch {
        self.watch.get_or_init(Box::default)
    }

    /// Makes changes to this dict withdraw the version of `class`, which must undo this before it is freed.
    pub fn set_owning_class(&self, class: Option<&Type>) {
        self.watch().class.set(class.map_or(ptr::null(), ptr::from_ref));
    }

    pub fn watchers(&self) -> u8 {
        self.watch.get().map_or(0, |watch| watch.watchers.get())
    }

    pub fn set_watchers(&self, watchers: u8) {
        self.watch().watchers.set(watchers);
        self.watch().cells.borrow().iter().for_each(|cell| cell.writable_place.set(ptr::null_mut()));
    }

    /// Fills an empty dict that C watches, which is one event rather than one for each entry.
    #[cold]
    pub(super) fn clone_watched(&self, vm: &Vm, source: &Value) -> PyResult<()> {
        vm.tell_watchers(|| Change::Dict(self, DictEvent::Cloned, Some(source), None));
        let watchers = self.watch().watchers.take();
        let outcome = self.merge(vm, source, super::Overwrite::Yes);
        self.set_watchers(watchers);
        outcome
    }

    /// The cell for a global, resolved here or else in `builtins` if the name is in either.
    pub fn global_cell(&self, name: &Str, builtins: Option<&Dict>) -> Rc<GlobalCell> {
        let hash = |cell: &Rc<GlobalCell>| cell.name.hash().cast_unsigned();
        let mut cells = self.watch().cells.borrow_mut();
        let entry =
            cells.entry(name.hash().cast_unsigned(), |cell| cell.name.equals(name), hash).or_insert_with(|| {
                Rc::new(GlobalCell {
                    globals: Cell::new(self.object()),
                    place: Cell::default(),
                    writable_place: Cell::default(),
                    is_builtin: Cell::new(false),
                    is_rewritten: Cell::new(false),
                    name: name.to_ref(),
                    dependents: Dependents::default(),
                })
            });
        let cell = entry.get().clone();
        if let Some(position) = self.find_str(name) {
            cell.place.set(self.value_address(position));
            cell.is_builtin.set(false);
            let is_unobserved = self.watch().class.get().is_null() && self.watch().borrowers.borrow().is_empty();
            if cell.is_rewritten.get() && is_unobserved && self.watchers() == 0 && name.text() != "__builtins__" {
                cell.writable_place.set(cell.place.get());
            }
        } else if let Some((builtins, position)) =
            builtins.and_then(|builtins| Some((builtins, builtins.find_str(name)?)))
            && cell.place.replace(builtins.value_address(position)) != cell.place.get()
        {
            cell.is_builtin.set(true);
            let mut borrowers = builtins.watch().borrowers.borrow_mut();
            if borrowers.is_empty() {
                builtins.watch().cells.borrow().iter().for_each(|own| own.writable_place.set(ptr::null_mut()));
            }
            if borrowers.len() == borrowers.capacity() {
                borrowers.retain(|cell| cell.upgrade().is_some_and(|cell| !cell.globals.get().is_null()));
                let live = borrowers.len();
                borrowers.reserve(live);
            }
            borrowers.push(Rc::downgrade(&cell));
        }
        cell
    }
}
