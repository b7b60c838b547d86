//! `bytearray`.

mod methods;

pub use methods::ByteArrayIterator;

use crate::buffer::ByteStore;
use crate::prelude::*;

/// bytearray(source): a mutable sequence of bytes.
///
/// Its source is a number of zeros, a bytes-like object, an iterable of integers, or a string with an encoding.
#[builtin(
    name = "bytearray",
    export = "PyByteArray_Type",
    subclassable,
    unhashable,
    match_self,
    with(STRINGLIKE, BYTESLIKE)
)]
#[derive(Default)]
pub struct ByteArray {
    store: ByteStore,
}

impl ByteArray {
    pub fn new(vm: &Vm, contents: &[u8]) -> PyResult<Ref<Self>> {
        Ok(Ref::new(vm, Self { store: ByteStore::copy_of(vm, contents)? }))
    }

    /// Like [`Bytes::build`].
    pub fn build(vm: &Vm, capacity: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<usize>) -> PyResult<Ref<Self>> {
        let store = ByteStore::default();
        store.resize(vm, capacity)?;
        let used = fill(&mut store.pin())?;
        store.resize(vm, used).map(|()| Ref::new(vm, Self { store }))
    }

    /// Like [`Bytes::from_pieces`].
    fn from_pieces<'a>(vm: &Vm, pieces: impl Iterator<Item = &'a [u8]> + Clone) -> PyResult<Ref<Self>> {
        Self::build(vm, pieces.clone().fold(0, |length, piece| piece.len().saturating_add(length)), |out| {
            Ok(pieces.fold(0, |used, piece| {
                out[used..used + piece.len()].copy_from_slice(piece);
                used + piece.len()
            }))
        })
    }
}

impl std::ops::Deref for ByteArray {
    type Target = ByteStore;

    #[inline(always)]
    fn deref(&self) -> &ByteStore {
        &self.store
    }
}
