//! `int`.

mod object;

pub use object::*;
