//! Where compiled code finds things in the runtime's structures.

use krait_interp::tier::EntryPoint;
use krait_interp::unit::Unit;
use krait_runtime::frame::Frame;
use krait_runtime::heap::{FreeBlock, Page};
use krait_runtime::object::Header;
use krait_runtime::prelude::*;
use krait_runtime::types::{Enumerate, GlobalCell, ListIterator, RangeIterator, TupleIterator};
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

offsets! { offset_of!(Unit, start);
    UNIT_ADDRESS: EntryPoint, address;
}

offsets! { size_of::<Header>();
    FUNCTION_GLOBALS: Function, globals;
    FUNCTION_CODE: Function, code;
    FUNCTION_CLOSURE: Function, closure;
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

// These are CPython's.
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
