//! The iterator over anything with integer subscripts.

use crate::prelude::*;

#[builtin(name = "iterator", export = "PySeqIter_Type", bare)]
pub struct SequenceIterator {
    sequence: Field<Option<Value>>,
}

impl SequenceIterator {
    pub fn new(sequence: Value) -> Self {
        Self { sequence: Some(sequence).into() }
    }
}
