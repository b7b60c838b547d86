//! `float`.

mod object;

pub use object::*;
