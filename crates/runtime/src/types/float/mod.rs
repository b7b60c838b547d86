//! `float`.

mod arithmetic;
mod methods;
mod object;

pub use arithmetic::{Real, float_floor_divide, float_modulo, float_power, hash_float};
pub use object::*;
