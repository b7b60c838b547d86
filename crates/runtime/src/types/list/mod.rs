//! `list`.

mod methods;
mod object;
mod sort;

pub use methods::*;
pub use object::*;
