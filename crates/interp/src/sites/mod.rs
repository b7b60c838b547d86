//! What an instruction keeps beside itself: its longer operand lists, and its caches.
#![allow(unsafe_code)]

mod attribute;
mod global;
mod store;

pub use attribute::{Access, AttributeSite, CacheEntry, word_at};
pub use global::{GlobalSite, load_uncached, undefined};
pub use store::{HasOperands, Operands, SiteStore};

use crate::instruction::{Destination, Source};
use crate::operations::Operation;
use krait_runtime::prelude::*;
use std::cell::Cell;

#[repr(C)]
pub struct CallSite {
    /// The first argument, unless it is null.
    pub receiver: Source,
    /// The names of the last arguments.
    pub names: Option<Ref<Tuple>>,
    /// The built-in that the instruction's handler does the work of, if any.
    pub expected: Field<Option<Value>>,
    /// For `isinstance`: the versions of the instance's class and of the other, and the answer for those. For `len`,
    /// the first is that of the class expected.
    pub last_answer: Cell<([u32; 2], bool)>,
    pub forgotten_answers: Cell<u8>,
    pub arguments: Operands,
}

// SAFETY: it is that field's offset.
unsafe impl HasOperands for CallSite {
    const OPERANDS: usize = std::mem::offset_of!(Self, arguments);
}

impl CallSite {
    pub fn new(receiver: Source, arguments: Operands, names: Option<Ref<Tuple>>) -> Self {
        let last_answer = Cell::new(([u32::MAX; 2], false));
        Self { receiver, arguments, names, expected: Field::default(), last_answer, forgotten_answers: Cell::new(0) }
    }
}

#[repr(C)]
pub struct OperationSite {
    pub operation: Operation,
    /// The bytecode instruction's argument.
    pub arg: u32,
    pub opcode: krait_bytecode::Opcode,
    pub sources: Operands,
}

// SAFETY: it is that field's offset.
unsafe impl HasOperands for OperationSite {
    const OPERANDS: usize = std::mem::offset_of!(Self, sources);
}

pub struct UnpackSite {
    /// For each item in turn.
    pub destinations: Box<[Destination]>,
    /// The position of the starred target.
    pub star: Option<usize>,
}
