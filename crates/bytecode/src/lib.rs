//! CPython 3.14's bytecode format, which is Krait's portable form of compiled code.
//!
//! Offsets count two-byte code units throughout, as the format's own tables do. Decoders accept any bytes, because
//! programs can build code objects by hand.

mod code;
mod decode;
pub mod exception_table;
pub mod line_table;
pub mod marshal;
mod opcode;
mod operand;

pub use code::{CodeUnit, Constant, Text, code_flags, local_kind};
pub use decode::{DecodeError, Instruction, Instructions};
pub use exception_table::ExceptionEntry;
pub use line_table::{LineEntry, Location};
pub use opcode::{Jump, Opcode, Operand};
pub use operand::*;

/// The version of the format.
pub const MAGIC_NUMBER: u16 = 3627;

/// The first four bytes of a `.pyc` file.
pub const MAGIC_BYTES: [u8; 4] = [MAGIC_NUMBER as u8, (MAGIC_NUMBER >> 8) as u8, b'\r', b'\n'];
