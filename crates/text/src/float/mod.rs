//! Floats as text, correctly rounded in both directions.

mod digits;
mod format;
mod parse;

pub use digits::{decompose, round, scale};
pub use format::{Notation, Style, hex, repr, write};
pub use parse::{HexError, parse, parse_complex, parse_hex, parse_prefix, without_underscores};
