//! String algorithms, number formatting and codecs that need no Python objects.

mod buffer;
pub mod view;

pub use view::{Text, TextBuf, Unit};
