//! `memoryview`.

mod items;
mod methods;
mod object;

pub use methods::MemoryIterator;
pub use object::*;
