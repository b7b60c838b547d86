//! Heap objects: their layout, the handles to them, and their life from allocation to release.

mod field;
mod handle;
mod header;
pub mod lifecycle;
mod trace;
pub mod weak;

pub use field::Field;
pub use handle::{Class, Obj, Ref, Resident};
pub use header::Header;
pub use trace::{Probe, Trace, Untraced, Visitor};

/// An immortal static that all interpreters share.
#[repr(transparent)]
pub struct Shared<T>(pub(crate) T);

#[allow(unsafe_code)]
// SAFETY: only this crate builds one, around objects that are never written: immortal counts stay as they are.
unsafe impl<T> Sync for Shared<T> {}
