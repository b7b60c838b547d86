//! `tuple`.

mod methods;
mod object;
mod record;

pub use methods::*;
pub use object::*;
pub use record::*;
