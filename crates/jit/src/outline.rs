//! What a tool needs to tell which Python calls a piece of compiled code is in, by reading memory alone.

use crate::compiled::{Compiled, Site};
use crate::ir::Scope;
use std::mem::offset_of;

/// A function in compiled code: the one that it was entered for, which comes first, or an inlined call.
#[repr(C)]
pub struct Call {
    /// The address of its code object.
    pub code: usize,
    /// The index of the call that it is inlined in, and the offset in that one's bytecode.
    pub caller: u32,
    pub caller_offset: u32,
}

impl Call {
    pub(crate) fn of_scopes(scopes: &[Scope]) -> Box<[Self]> {
        let call = |scope: &Scope| {
            let (caller, caller_offset) = scope.call.map_or((0, 0), |(caller, pc, _)| {
                (caller.0, scopes[caller.index()].unit().instructions[pc as usize].offset)
            });
            Self { code: scope.code.addr(), caller, caller_offset }
        };
        scopes.iter().map(call).collect()
    }
}

/// These are offsets in the record that an entry point owns. The first two are of slices: an address and a length.
pub const CALLS: usize = offset_of!(Compiled, calls);
/// The addresses of its sites, in the order of their machine code.
pub const SITES: usize = offset_of!(Compiled, sites);
pub const ADDRESS: usize = offset_of!(Compiled, block.address);
/// The length of the code before its rare paths.
pub const COMMON_LENGTH: usize = offset_of!(Compiled, rare_start);

/// These are offsets in a site, which starts as an instruction does.
pub const SITE_OWNER: usize = offset_of!(Site, compiled);
/// Two 32-bit numbers: the offset of its machine code, and the index of its [`Call`].
pub const SITE_PLACE: usize = offset_of!(Site, position.data);

/// The word at [`SITE_PLACE`].
pub(crate) fn site_place(code_offset: usize, call: u32) -> u64 {
    u64::from(call) << 32 | code_offset as u64
}
