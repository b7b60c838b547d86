//! String algorithms, number formatting and codecs that need no Python objects.
//!
//! `bytes` and `bytearray` share the algorithms of `str` by viewing themselves as [`Text::Latin1`].

mod buffer;
pub mod codec;
pub mod edit;
pub mod float;
pub mod hash;
pub mod room;
pub mod scan;
pub mod search;
pub mod spec;
pub mod split;
pub mod view;

pub use view::{Text, TextBuf, Unit};
