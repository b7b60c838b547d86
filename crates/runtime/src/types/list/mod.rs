//! `list`.

mod object;

pub use object::*;
