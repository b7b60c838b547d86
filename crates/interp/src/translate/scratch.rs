//! Vectors that one translation leaves to the next. Most functions are so short that allocating, growing and shrinking a
//! dozen of them would be much of the work.

use super::flow::Step;
use crate::instruction::{Instruction, Source};
use crate::unit::{Point, StackNode};
use std::cell::Cell;
use std::ops::{Deref, DerefMut};

/// A vector that has needed more bytes than this is not kept.
const MAX_KEPT: usize = 16 << 10;

pub struct Spare<T>(Cell<Vec<T>>);

impl<T> Default for Spare<T> {
    fn default() -> Self {
        Self(Cell::default())
    }
}

/// An interpreter's idle vectors, which are all empty.
#[derive(Default)]
pub struct Spares {
    pub steps: Spare<Step>,
    pub paths: Spare<(usize, usize)>,
    pub stack: Spare<Source>,
    pub last_used: Spare<usize>,
    pub instructions: Spare<Instruction>,
    pub points: Spare<Point>,
    pub stack_nodes: Spare<StackNode>,
    pub recorded: Spare<u32>,
    pub starts: Spare<u32>,
    pub jumps: Spare<(usize, usize)>,
}

impl<T> Spare<T> {
    pub fn with_capacity(&self, capacity: usize) -> Scratch<'_, T> {
        let mut items = self.0.take();
        items.reserve_exact(capacity);
        Scratch { items, home: self }
    }

    pub fn filled(&self, item: T, count: usize) -> Scratch<'_, T>
    where
        T: Clone,
    {
        let mut scratch = self.with_capacity(count);
        scratch.resize(count, item);
        scratch
    }
}

/// A vector on loan.
pub struct Scratch<'a, T> {
    items: Vec<T>,
    home: &'a Spare<T>,
}

impl<T> Scratch<'_, T> {
    fn is_worth_keeping(&self) -> bool {
        self.items.capacity() * size_of::<T>() <= MAX_KEPT
    }

    /// The items, in a block of just their size.
    pub fn into_boxed_slice(mut self) -> Box<[T]> {
        if !self.is_worth_keeping() {
            return std::mem::take(&mut self.items).into();
        }
        let mut exact = Vec::with_capacity(self.items.len());
        exact.append(&mut self.items);
        exact.into()
    }
}

impl<T> Drop for Scratch<'_, T> {
    fn drop(&mut self) {
        if self.is_worth_keeping() {
            self.items.clear();
            self.home.0.set(std::mem::take(&mut self.items));
        }
    }
}

impl<T> Deref for Scratch<'_, T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<T> DerefMut for Scratch<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}
