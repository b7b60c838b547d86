//! `dict`.

mod object;
mod table;
mod watch;

pub use object::*;
pub use watch::*;
