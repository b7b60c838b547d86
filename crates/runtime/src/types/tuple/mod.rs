//! `tuple`.

mod getter;
mod methods;
mod object;
mod record;

pub use getter::*;
pub use methods::*;
pub use object::*;
pub use record::*;
