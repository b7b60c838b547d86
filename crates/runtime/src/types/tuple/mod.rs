//! `tuple`.

mod object;

pub use object::*;
