//! The objects that a pickle can refer to again, by index.

use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cmp::Ordering;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Memo {
    /// Picklers number objects from zero.
    consecutive: Vec<Value>,
    /// Higher indices, which must cost no more memory than low ones.
    scattered: BTreeMap<usize, Value>,
}

impl Memo {
    pub fn len(&self) -> usize {
        self.consecutive.len() + self.scattered.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        self.consecutive.get(index).or_else(|| self.scattered.get(&index)).cloned()
    }

    /// Gives an object the index that is the length.
    #[inline(always)]
    pub fn push(&mut self, object: Value) -> Option<Value> {
        if !self.scattered.is_empty() {
            return self.insert(self.len(), object);
        } else if self.consecutive.capacity() == 0 {
            self.consecutive = Vec::with_capacity(128);
        }
        self.consecutive.push(object);
        None
    }

    /// Returns what was there, for the caller to drop once the memo is no longer borrowed.
    #[inline]
    pub fn insert(&mut self, index: usize, object: Value) -> Option<Value> {
        match index.cmp(&self.consecutive.len()) {
            Ordering::Less => Some(std::mem::replace(&mut self.consecutive[index], object)),
            Ordering::Greater => self.scattered.insert(index, object),
            Ordering::Equal => {
                self.consecutive.push(object);
                if self.scattered.is_empty() { None } else { self.scattered.remove(&index) }
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.consecutive.iter().enumerate().chain(self.scattered.iter().map(|(&index, object)| (index, object)))
    }
}

impl Trace for Memo {
    fn trace(&self, visitor: &mut Visitor) {
        self.iter().for_each(|(_, object)| visitor.visit(object));
    }
}
