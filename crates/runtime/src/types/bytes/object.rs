//! The storage of a `bytes` object: CPython's, with the bytes and a NUL after the header.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::prelude::*;
use std::cell::Cell;

/// An immutable sequence of bytes.
#[builtin(name = "bytes", export = "PyBytes_Type", resident, subclassable, match_self, bare,
    flags = flags::BYTES_SUBCLASS, size = 33, item_size = 1)]
pub struct Bytes {
    length: usize,
    /// -1 until it is computed.
    pub(super) hash: Cell<i64>,
}

impl Bytes {
    pub const DATA_OFFSET: usize = 32;

    pub fn with_class(vm: &Vm, class: &Type, contents: &[u8]) -> PyResult<Ref<Self>> {
        let length = contents.len();
        // SAFETY: the block has room for the contents and the NUL.
        unsafe {
            let bytes =
                Ref::with_items(vm, class, Self { length, hash: Cell::new(-1) }, Self::DATA_OFFSET + length + 1)?;
            bytes.data().copy_from_nonoverlapping(contents.as_ptr(), length);
            bytes.data().add(length).write(0);
            Ok(bytes)
        }
    }

    #[inline(always)]
    pub fn data(&self) -> *mut u8 {
        std::ptr::from_ref(self).cast_mut().wrapping_add(1).cast()
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: that many bytes were written when the object was made.
        unsafe { std::slice::from_raw_parts(self.data(), self.length) }
    }
}

impl Vm {
    pub fn new_bytes(&self, contents: &[u8]) -> PyResult<Ref<Bytes>> {
        Bytes::with_class(self, Bytes::class(), contents)
    }
}
