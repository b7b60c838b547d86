//! `bytes`, and what `bytearray` shares with it.

pub(super) mod common;
mod hex;
mod methods;
mod object;

pub use hex::hex_string;
pub use methods::BytesIterator;
pub use object::*;
