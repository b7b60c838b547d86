//! The built-in exception classes.
//!
//! `BaseException.__new__` makes instances of all of them, so every field that a class adds must be valid when zeroed.

mod base;
mod details;
mod except_star;
mod group;
mod hierarchy;
mod os;
mod syntax;
mod unicode;

pub use base::*;
pub use details::*;
pub use except_star::*;
pub use group::*;
pub use hierarchy::*;
pub use os::*;
pub use syntax::*;
pub use unicode::*;
