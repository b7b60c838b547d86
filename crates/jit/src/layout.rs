//! Where compiled code finds things in the runtime's structures.

use krait_interp::generator::{self, Body};
use krait_interp::instruction::Instruction;
use krait_interp::tier::EntryPoint;
use krait_interp::unit::Unit;
use krait_runtime::class::slot;
use krait_runtime::frame::Frame;
use krait_runtime::heap::{FreeBlock, Page};
use krait_runtime::native::NativeFunction;
use krait_runtime::object::Header;
use krait_runtime::prelude::*;
use krait_runtime::types::{Enumerate, FrozenSet, GlobalCell, ListIterator, RangeIterator, Set, TupleIterator};
use std::mem::offset_of;

macro_rules! offsets {
    ($base:expr; $($name:ident: $type:ty, $($field:ident).+;)*) => {
        $(pub const $name: i32 = ($base + offset_of!($type, $($field).+)) as i32;)*
    };
}

offsets! { 0;
    VM_FRAME: Vm, frame;
    VM_POLL: Vm, poll_word;
    VM_DEPTH_LEFT: Vm, recursion_remaining;
    VM_TOP: Vm, frames.top;
    VM_END: Vm, frames.end;
    VM_STACK_LIMIT: Vm, compiled_stack_limit;
    VM_HANDLED: Vm, handled;
    VM_ORIGIN_DEPTH: Vm, coroutine_origin_depth;
    INSTRUCTION_FLAGS: Instruction, flags;
    INSTRUCTION_SITE: Instruction, data;
    ENTRY_ADDRESS: EntryPoint, address;
    FRAME_POSITION: Frame, position;
    FRAME_PREVIOUS: Frame, previous;
    FRAME_FUNCTION: Frame, function;
    FRAME_CODE: Frame, code;
    FRAME_EXTRA: Frame, extra;
    FRAME_NATIVE: Frame, native;
    UNIT_FRAME_SIZE: Unit, frame_size;
    UNIT_ARGUMENTS: Unit, plain_arguments;
    CELL_PLACE: GlobalCell, place;
    CELL_WRITABLE_PLACE: GlobalCell, writable_place;
    PAGE_FREE: Page, free;
    PAGE_USED: Page, used;
    PAGE_BLOCK_SIZE: Page, block_size;
    BLOCK_NEXT: FreeBlock, next;
}

// A unit starts with the entry point of its first instruction.
const _: () = assert!(offset_of!(Unit, start) == 0);

offsets! { size_of::<Header>();
    FUNCTION_GLOBALS: Function, globals;
    FUNCTION_NAME: Function, name;
    FUNCTION_QUALNAME: Function, qualname;
    GENERATOR_STATE: Body, state;
    GENERATOR_HANDLED: Body, handled;
    GENERATOR_OUTER_HANDLED: Body, handled.outer;
    GENERATOR_CODE: Body, code;
    GENERATOR_NAME: Body, name;
    GENERATOR_QUALNAME: Body, qualname;
    FUNCTION_CODE: Function, code;
    FUNCTION_CLOSURE: Function, closure;
    METHOD_FUNCTION: BoundMethod, function;
    METHOD_RECEIVER: BoundMethod, receiver;
    CODE_UNIT: Code, entry;
    CELL_CONTENTS: CellObject, contents;
    MODULE_DICT: Module, dict;
    RANGE_NEXT: RangeIterator, next;
    RANGE_STEP: RangeIterator, step;
    RANGE_REMAINING: RangeIterator, remaining;
    ITERATOR_INDEX: ListIterator, index;
    ITERATOR_SEQUENCE: ListIterator, list;
    ENUMERATE_COUNT: Enumerate, count;
    ENUMERATE_SOURCE: Enumerate, source;
}

const _: () = assert!(
    offset_of!(ListIterator, index) == offset_of!(TupleIterator, index)
        && offset_of!(ListIterator, list) == offset_of!(TupleIterator, tuple)
);

pub const GENERATOR_FRAME: i32 = (size_of::<Header>() + generator::FRAME_OFFSET) as i32;
pub const NATIVE_DEFINITION: i32 = (size_of::<Header>() + NativeFunction::DEFINITION_OFFSET) as i32;
pub const NATIVE_RECEIVER: i32 = (size_of::<Header>() + NativeFunction::RECEIVER_OFFSET) as i32;

// These are CPython's.
pub const SET_LENGTH: i32 = 24;
pub const STR_STATE: i32 = 32;
pub const STR_INTERNED: u64 = 1;
pub const FLAGS: i32 = 4;
pub const CLASS: i32 = 8;
pub const LENGTH: i32 = 16;
pub const FLOAT_NUMBER: i32 = 16;
pub const TUPLE_HASH: i32 = 24;
pub const TUPLE_ITEMS: i32 = Tuple::ITEMS_OFFSET as i32;
pub const LIST_ITEMS: i32 = List::ITEMS_OFFSET as i32;
pub const LIST_CAPACITY: i32 = List::CAPACITY_OFFSET as i32;

/// The first word of a new object.
pub const FRESH_HEADER: u64 = 1 | (Header::FRESH as u64) << 32;

pub const fn register(index: usize) -> i32 {
    (size_of::<Frame>() + index * size_of::<Value>()) as i32
}

/// Where the instances of the class keep what `len` gives, if they do.
pub fn length_offset(class: &Type) -> Option<i32> {
    let sequences =
        [List::class(), Tuple::class(), Str::class(), Dict::class(), Bytes::class()].map(|base| (base, LENGTH));
    let mut bases = sequences.into_iter().chain([Set::class(), FrozenSet::class()].map(|base| (base, SET_LENGTH)));
    bases.find(|(base, _)| class.shares_slot(slot::__len__, base) && class.is_subtype(base)).map(|(_, offset)| offset)
}
