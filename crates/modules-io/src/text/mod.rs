//! Streams of text.

mod codec;
mod newlines;
mod position;
mod reading;
mod string_io;
mod wrapper;

pub use newlines::IncrementalNewlineDecoder;
pub use string_io::StringIO;
pub use wrapper::TextIOWrapper;
