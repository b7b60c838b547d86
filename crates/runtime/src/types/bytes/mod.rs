//! `bytes`.

mod object;

pub use object::*;
