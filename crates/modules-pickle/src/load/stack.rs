//! The pickle machine's stack.

use crate::unpickling_error;
use krait_runtime::prelude::*;
use std::vec::Drain;

pub struct Stack<'a> {
    vm: &'a Vm,
    values: Vec<Value>,
    /// The height of the newest mark. What lies below is out of reach until the mark is removed.
    floor: usize,
    older_floors: Vec<usize>,
}

impl<'a> Stack<'a> {
    pub fn new(vm: &'a Vm) -> Self {
        Self { vm, values: Vec::with_capacity(128), floor: 0, older_floors: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        self.values.push(value);
    }

    pub fn mark(&mut self) {
        self.older_floors.push(std::mem::replace(&mut self.floor, self.values.len()));
    }

    #[cold]
    fn underflow(&self) -> Error {
        let message = if self.older_floors.is_empty() { "unpickling stack underflow" } else { "unexpected MARK found" };
        unpickling_error(self.vm, message)
    }

    /// The height at which the top `count` values start.
    #[inline(always)]
    pub fn below(&self, count: usize) -> PyResult<usize> {
        if self.values.len() - self.floor < count { Err(self.underflow()) } else { Ok(self.values.len() - count) }
    }

    /// Removes the newest mark, and returns its height.
    #[inline]
    pub fn unmark(&mut self) -> PyResult<usize> {
        let older = self.older_floors.pop().ok_or_else(|| unpickling_error(self.vm, "could not find MARK"))?;
        Ok(std::mem::replace(&mut self.floor, older))
    }

    #[inline(always)]
    pub fn top(&self) -> PyResult<&Value> {
        Ok(&self.values[self.below(1)?])
    }

    #[inline(always)]
    pub fn pop(&mut self) -> PyResult {
        self.below(1).map(|top| self.values.swap_remove(top))
    }

    /// Removes the top value, or a mark that has nothing above it.
    pub fn discard(&mut self) -> PyResult<()> {
        let is_at_mark = self.floor == self.values.len() && !self.older_floors.is_empty();
        if is_at_mark { self.unmark().map(drop) } else { self.pop().map(drop) }
    }

    #[inline(always)]
    pub fn take_from(&mut self, height: usize) -> Drain<'_, Value> {
        self.values.drain(height..)
    }

    pub fn take_marked(&mut self) -> PyResult<Drain<'_, Value>> {
        self.unmark().map(|height| self.take_from(height))
    }

    /// The container just below a height, and what is to be put in it.
    #[inline]
    pub fn container_and_members(&mut self, height: usize) -> PyResult<(Value, Drain<'_, Value>)> {
        if height <= self.floor {
            return Err(self.underflow());
        }
        Ok((self.values[height - 1].clone(), self.take_from(height)))
    }
}
