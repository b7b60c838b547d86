//! `int` and `bool`.

mod arithmetic;
mod boolean;
mod costly;
mod methods;
mod object;
mod text;

pub use arithmetic::{floor_divide, floor_modulo};
pub use object::*;
