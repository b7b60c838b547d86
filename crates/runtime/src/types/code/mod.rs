mod build;
mod members;
mod object;

pub use build::{CodeParts, interned_if_name_like};
pub use object::*;
