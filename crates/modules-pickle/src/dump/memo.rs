//! The objects that a pickler has written, by identity.

use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

/// It holds the objects so that their addresses are not reused.
#[derive(Clone, Default)]
pub struct Memo {
    entries: Vec<(Value, usize)>,
    /// An open-addressed table, at most a quarter full, of positions in `entries` counted from one.
    places: Vec<u32>,
}

impl Memo {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The position of the object in `entries`, or else the place where it belongs, in a table that is not empty.
    #[inline(always)]
    fn find(&self, object: &Value) -> Result<usize, usize> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mask = self.places.len() - 1;
        let mut place = (object.raw().0.wrapping_mul(GOLDEN_RATIO) >> 32) as usize & mask;
        while let Some(position) = (self.places[place] as usize).checked_sub(1) {
            if self.entries[position].0.same_word(object) {
                return Ok(position);
            }
            place = (place + 1) & mask;
        }
        Err(place)
    }

    #[inline(always)]
    pub fn get(&self, object: &Value) -> Option<usize> {
        if self.entries.is_empty() { None } else { self.find(object).ok().map(|position| self.entries[position].1) }
    }

    #[inline(always)]
    pub fn insert(&mut self, vm: &Vm, object: &Value, index: usize) -> PyResult<()> {
        if self.len() * 4 >= self.places.len() {
            self.grow(vm)?;
        }
        match self.find(object) {
            Ok(position) => self.entries[position].1 = index,
            Err(place) => {
                self.entries.push((object.clone(), index));
                self.places[place] = self.len() as u32;
            }
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self, vm: &Vm) -> PyResult<()> {
        let size = match self.places.len() {
            0 => 256,
            small @ ..65536 => small * 4,
            large => large * 2,
        };
        let mut places = Vec::new();
        if u32::try_from(size / 4).is_err()
            || places.try_reserve_exact(size).is_err()
            || self.entries.try_reserve_exact(size / 4 - self.len()).is_err()
        {
            return Err(vm.memory_error());
        }
        places.resize(size, 0);
        self.places = places;
        for position in 0..self.len() {
            if let Err(place) = self.find(&self.entries[position].0) {
                self.places[place] = position as u32 + 1;
            }
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Value, usize)> {
        self.entries.iter()
    }
}

impl Trace for Memo {
    fn trace(&self, visitor: &mut Visitor) {
        self.iter().for_each(|(object, _)| visitor.visit(object));
    }
}
