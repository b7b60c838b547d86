//! The table that tells a reader where things are in this process's memory.
//!
//! A reader finds it by its first bytes, in the writable data of the file that Krait was linked into. Offsets may differ
//! between builds. [`VERSION`] changes whenever a field is added, or the way to use one changes.
#![allow(unsafe_code)]

use krait_interp::instruction::{Instruction, Op};
use krait_interp::observe::Observed;
use krait_interp::tier::EntryPoint;
use krait_interp::unit::Unit;
use krait_jit::outline;
use krait_runtime::frame::Frame;
use krait_runtime::object::Header;
use krait_runtime::prelude::*;
use krait_runtime::threads::current_ident;
use std::mem::offset_of;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const MAGIC: [u8; 16] = *b"\x89Krait offsets\r\n";
pub const VERSION: usize = 1;

#[repr(C, align(16))]
pub struct Table {
    magic: [u8; 16],
    pub version: usize,
    /// From a thread's pointer, which is `fs_base`, to the address of its state. Zero until an interpreter starts.
    pub thread_state: AtomicUsize,
    /// The address of the class `code`, by which a reader knows that a frame is whole.
    pub code_class: AtomicUsize,
    pub layout: Layout,
}

/// Each field is the offset of its second word in its first, unless it says otherwise. A slice is an address and then a
/// length. Objects' headers, strings and bytes are as in CPython.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Layout {
    pub thread_frame: usize,
    pub frame_previous: usize,
    pub frame_code: usize,
    /// An instruction, or a site of compiled code. In the innermost frame it can be out of date, or unset.
    pub frame_position: usize,
    /// The stack pointer of compiled code that is running the frame.
    pub frame_native: usize,
    pub code_qualname: usize,
    pub code_filename: usize,
    /// 32 bits.
    pub code_first_line: usize,
    pub code_line_table: usize,
    pub code_unit: usize,
    /// A slice.
    pub unit_instructions: usize,
    /// Null unless the code has a second translation, for tracing.
    pub unit_observed: usize,
    pub observed_unit: usize,
    pub instruction_size: usize,
    /// 32 bits: where it is in the bytecode.
    pub instruction_offset: usize,
    /// A byte.
    pub instruction_op: usize,
    /// Only if its op is `enter_op`.
    pub instruction_entry: usize,
    pub enter_op: usize,
    /// The ops that sites have.
    pub site_ops: [usize; 2],
    /// Null unless the entry point has compiled code.
    pub entry_owner: usize,
    pub owner_compiled: usize,
    /// For the rest, see [`outline`].
    pub compiled_address: usize,
    pub compiled_common_length: usize,
    pub compiled_sites: usize,
    pub compiled_calls: usize,
    pub site_compiled: usize,
    pub site_place: usize,
    pub call_size: usize,
    pub call_code: usize,
    pub call_caller: usize,
    pub call_caller_offset: usize,
}

const PAYLOAD: usize = size_of::<Header>();

pub static TABLE: Table = Table {
    magic: MAGIC,
    version: VERSION,
    thread_state: AtomicUsize::new(0),
    code_class: AtomicUsize::new(0),
    layout: Layout {
        thread_frame: offset_of!(Vm, frame),
        frame_previous: offset_of!(Frame, previous),
        frame_code: offset_of!(Frame, code),
        frame_position: offset_of!(Frame, position),
        frame_native: offset_of!(Frame, native),
        code_qualname: PAYLOAD + offset_of!(Code, qualname),
        code_filename: PAYLOAD + offset_of!(Code, filename),
        code_first_line: PAYLOAD + offset_of!(Code, first_line),
        code_line_table: PAYLOAD + offset_of!(Code, line_table),
        code_unit: PAYLOAD + offset_of!(Code, entry),
        unit_instructions: offset_of!(Unit, instructions),
        unit_observed: offset_of!(Unit, observed),
        observed_unit: offset_of!(Observed, unit),
        instruction_size: size_of::<Instruction>(),
        instruction_offset: offset_of!(Instruction, offset),
        instruction_op: offset_of!(Instruction, op),
        instruction_entry: offset_of!(Instruction, data),
        enter_op: Op::Enter as usize,
        site_ops: [Op::Leave as usize, Op::LeaveInlined as usize],
        entry_owner: offset_of!(EntryPoint, owner),
        // An `Rc` points to its two counts.
        owner_compiled: 2 * size_of::<usize>(),
        compiled_address: outline::ADDRESS,
        compiled_common_length: outline::COMMON_LENGTH,
        compiled_sites: outline::SITES,
        compiled_calls: outline::CALLS,
        site_compiled: outline::SITE_OWNER,
        site_place: outline::SITE_PLACE,
        call_size: size_of::<outline::Call>(),
        call_code: offset_of!(outline::Call, code),
        call_caller: offset_of!(outline::Call, caller),
        call_caller_offset: offset_of!(outline::Call, caller_offset),
    },
};

// SAFETY: a slice's pointer is two words, and this one has no provenance.
const _: () = assert!(matches!(
    unsafe { std::mem::transmute::<*const [u8], [usize; 2]>(std::ptr::slice_from_raw_parts(std::ptr::null(), 1)) },
    [0, 1]
));

/// Completes the table.
pub fn publish() {
    TABLE.thread_state.store(Vm::address_of_current().wrapping_sub(current_ident() as usize), Relaxed);
    TABLE.code_class.store(std::ptr::from_ref(Code::class().object()).addr(), Relaxed);
    // Nothing in the process need read the table, which must not be optimised away.
    std::hint::black_box(&TABLE);
}

impl Table {
    pub fn from_bytes(bytes: [u8; size_of::<Self>()]) -> Self {
        // SAFETY: it holds only integers.
        unsafe { std::mem::transmute(bytes) }
    }
}
