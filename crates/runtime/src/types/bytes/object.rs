//! The storage of a `bytes` object: CPython's, with the bytes and a NUL after the header.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::prelude::*;
use krait_text::codec::Encoding;
use std::cell::Cell;

/// bytes(source): an immutable sequence of bytes.
///
/// Its source is a number of zeros, a bytes-like object, an iterable of integers, or a string with an encoding.
#[builtin(name = "bytes", export = "PyBytes_Type", resident, subclassable, match_self, with(STRINGLIKE, BYTESLIKE),
    flags = flags::BYTES_SUBCLASS, size = 33, item_size = 1)]
pub struct Bytes {
    pub(super) length: usize,
    /// -1 until it is computed.
    pub(super) hash: Cell<i64>,
}

impl Bytes {
    pub const DATA_OFFSET: usize = 32;

    pub(super) fn of_length(length: usize) -> Self {
        Self { length, hash: Cell::new(-1) }
    }

    /// # Safety
    /// The caller writes all the bytes.
    #[inline]
    pub unsafe fn allocate(vm: &Vm, class: &Type, length: usize) -> PyResult<Ref<Self>> {
        if length > isize::MAX as usize - Self::DATA_OFFSET - 1 {
            raise!(vm, OverflowError, "byte string is too large");
        }
        // SAFETY: the block has room for the contents and the NUL.
        unsafe {
            let bytes = Ref::with_items(vm, class, Self::of_length(length), Self::DATA_OFFSET + length + 1)?;
            bytes.data().add(length).write(0);
            Ok(bytes)
        }
    }

    #[inline]
    pub fn with_class(vm: &Vm, class: &Type, contents: &[u8]) -> PyResult<Ref<Self>> {
        // SAFETY: the bytes are written at once.
        unsafe {
            let bytes = Self::allocate(vm, class, contents.len())?;
            crate::types::copy_bytes(contents, bytes.data());
            Ok(bytes)
        }
    }

    pub(crate) fn new_empty(vm: &Vm) -> Ref<Self> {
        let empty = crate::heap::expect_memory(Self::with_class(vm, Self::class(), &[]));
        empty.header().make_immortal();
        empty
    }

    /// An exact `bytes` object. The empty one is shared.
    pub fn new(vm: &Vm, contents: &[u8]) -> PyResult<Ref<Self>> {
        if contents.is_empty() {
            return Ok(vm.roots().empty_bytes.clone());
        }
        Self::with_class(vm, Self::class(), contents)
    }

    /// Has `fill` write into `capacity` zeroed bytes, and say how many of them to keep.
    #[inline]
    pub fn build(vm: &Vm, capacity: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<usize>) -> PyResult<Ref<Self>> {
        let mut writer = super::BytesWriter::with_capacity(vm, capacity)?;
        writer.fill(capacity, fill)?;
        writer.finish(vm)
    }

    /// The pieces, one after another.
    #[inline]
    pub fn from_pieces<'a>(vm: &Vm, pieces: impl Iterator<Item = &'a [u8]> + Clone) -> PyResult<Ref<Self>> {
        let length = pieces.clone().fold(0, |length, piece| piece.len().saturating_add(length));
        let mut writer = super::BytesWriter::with_capacity(vm, length)?;
        pieces.for_each(|piece| writer.push(piece));
        writer.finish(vm)
    }

    /// The texts in one of Unicode's encodings, in which they take `size` bytes.
    pub(crate) fn encoded(vm: &Vm, encoding: Encoding, texts: &[Text], size: usize) -> PyResult<Ref<Self>> {
        let mut writer = super::BytesWriter::with_capacity(vm, size)?;
        for &text in texts {
            // SAFETY: an encoder reads none of its output, and has written as much of it as it says.
            unsafe {
                let count = encoding.write(text, writer.spare().assume_init_mut());
                writer.advance(count);
            }
        }
        writer.finish(vm)
    }

    pub(super) fn export(&self) -> crate::buffer::Export {
        // SAFETY: the bytes are part of the object.
        unsafe { crate::buffer::Export::of_bytes(self.to_value(), self.data(), self.length, true) }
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
        Bytes::new(self, contents)
    }
}
