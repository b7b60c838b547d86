//! `bytes`, and what `bytearray` shares with it.

pub(super) mod common;
mod hex;
mod methods;
mod object;
mod writer;

pub use hex::{hex_string, read_hex_pairs};
pub use methods::BytesIterator;
pub use object::*;
pub use writer::BytesWriter;
