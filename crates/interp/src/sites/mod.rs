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
use krait_runtime::native::NativeDef;
use krait_runtime::prelude::*;
use std::cell::Cell;

#[repr(C)]
pub struct CallSite {
    /// The first argument, unless it is null.
    pub receiver: Source,
    /// The names of the last arguments.
    pub names: Option<Ref<Tuple>>,
    /// The built-in function or method that it called when it was last sampled, if any.
    pub expected: Cell<Option<&'static NativeDef>>,
    pub arguments: Operands,
}

// SAFETY: it is that field's offset.
unsafe impl HasOperands for CallSite {
    const OPERANDS: usize = std::mem::offset_of!(Self, arguments);
}

impl CallSite {
    pub fn new(receiver: Source, arguments: Operands, names: Option<Ref<Tuple>>) -> Self {
        Self { receiver, arguments, names, expected: Cell::new(None) }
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
