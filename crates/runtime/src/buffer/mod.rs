//! The buffer protocol: lending an object's memory to other code.
//!
//! An exporter neither frees nor moves its memory while a loan exists. The contents may change whenever Python code
//! runs, so a borrower reads nothing twice that must stay the same.

mod contiguous;
mod export;
pub mod item;
mod packed;
mod python;
mod store;

pub use contiguous::{Buffer, WritableBuffer};
pub use export::{Export, Extents, Order, RawBuffer, check_request};
pub use packed::PackedItems;
pub(crate) use python::export_from_method;
pub use python::release_view_of;
pub use store::{ByteStore, Pinned};

/// What a borrower needs, and what it can cope with.
pub mod flags {
    /// This and [`WRITE_ACCESS`] are for making memory views, and are not requests.
    pub const READ_ACCESS: i32 = 0x100;
    pub const WRITE_ACCESS: i32 = 0x200;
    pub const SIMPLE: i32 = 0;
    pub const WRITABLE: i32 = 0x1;
    pub const FORMAT: i32 = 0x4;
    pub const SHAPE: i32 = 0x8;
    pub const STRIDES: i32 = 0x10 | SHAPE;
    pub const C_CONTIGUOUS: i32 = 0x20 | STRIDES;
    pub const F_CONTIGUOUS: i32 = 0x40 | STRIDES;
    pub const ANY_CONTIGUOUS: i32 = 0x80 | STRIDES;
    pub const INDIRECT: i32 = 0x100 | STRIDES;
    pub const FULL_READ_ONLY: i32 = INDIRECT | FORMAT;
}
