//! `str`.

mod assemble;
mod intern;
mod methods;
mod object;
mod translate;

pub(crate) use assemble::copy_bytes;
pub use intern::*;
pub use methods::{AsciiIterator, StrIterator};
pub use object::*;
