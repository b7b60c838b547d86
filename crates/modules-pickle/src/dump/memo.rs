//! The objects that a pickler has written, by identity.

use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

/// An open-addressed table, at most half full. It holds the objects so that their addresses are not reused.
#[derive(Clone, Default)]
pub struct Memo {
    entries: Vec<Option<(Value, usize)>>,
    len: usize,
}

impl Memo {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Where the object is or belongs, in a table that is not empty.
    #[inline]
    fn place_of(&self, object: &Value) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mask = self.entries.len() - 1;
        let mut place = (object.raw().0.wrapping_mul(GOLDEN_RATIO) >> 32) as usize & mask;
        while self.entries[place].as_ref().is_some_and(|(other, _)| !other.same_word(object)) {
            place = (place + 1) & mask;
        }
        place
    }

    #[inline]
    pub fn get(&self, object: &Value) -> Option<usize> {
        if self.len == 0 { None } else { self.entries[self.place_of(object)].as_ref().map(|&(_, index)| index) }
    }

    #[inline]
    pub fn insert(&mut self, vm: &Vm, object: &Value, index: usize) -> PyResult<()> {
        if self.len * 2 >= self.entries.len() {
            self.grow(vm)?;
        }
        let place = self.place_of(object);
        self.len += usize::from(self.entries[place].replace((object.clone(), index)).is_none());
        Ok(())
    }

    #[cold]
    fn grow(&mut self, vm: &Vm) -> PyResult<()> {
        let size = match self.entries.len() {
            0 => 32,
            small @ ..65536 => small * 4,
            large => large * 2,
        };
        let mut entries = Vec::new();
        entries.try_reserve_exact(size).map_err(|_| vm.memory_error())?;
        entries.resize_with(size, || None);
        for entry in std::mem::replace(&mut self.entries, entries).into_iter().flatten() {
            let place = self.place_of(&entry.0);
            self.entries[place] = Some(entry);
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Value, usize)> {
        self.entries.iter().flatten()
    }
}

impl Trace for Memo {
    fn trace(&self, visitor: &mut Visitor) {
        self.iter().for_each(|(object, _)| visitor.visit(object));
    }
}
