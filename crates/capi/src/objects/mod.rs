//! The functions on objects in general, and on each built-in kind.

mod containers;
mod dicts;
mod generic;
mod numbers;
mod protocols;
mod text;
mod text_building;

pub use dicts::lend_entry;
pub use generic::{PyObject_GenericGetAttr, PyObject_GenericSetAttr, PyObject_HashNotImplemented, comparison};
pub use numbers::{integer, low_bits};
pub use text::character;
