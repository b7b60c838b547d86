//! `str`.

mod intern;
mod object;

pub use intern::*;
pub use object::*;
