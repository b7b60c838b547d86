//! `set` and `frozenset`.

mod algebra;
mod methods;
mod table;

pub use methods::*;
pub use table::SetTable;
