//! The arithmetic itself, which knows nothing of Python.
//!
//! An operation is a method of [`Calculation`]. It works out its result exactly, or with enough digits and a last one
//! that stands for all the rest, and then rounds once.

mod basic;
mod digitwise;
mod fixed_point;
mod limbs;
mod natural;
mod number;
mod ordering;
mod powers;
mod quantum;
mod rounding;
mod text;
mod wide;

pub use natural::Natural;
pub use number::{Kind, Number};
pub use rounding::{Calculation, Rounding, Rules, condition};
pub use text::{Ascii, Notation};
