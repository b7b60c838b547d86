//! The built-in exception classes.

mod base;
mod hierarchy;

pub use base::*;
pub use hierarchy::*;
