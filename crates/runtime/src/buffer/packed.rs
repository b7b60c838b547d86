//! The layout of built-in sequences of machine numbers, whose items compiled code reads and writes in place.
#![allow(unsafe_code)]

use super::ByteStore;
use crate::class::flags;
use crate::prelude::*;

/// How the payload of a class with [`flags::PACKED_ITEMS`] starts.
#[repr(C)]
pub struct PackedItems {
    store: ByteStore,
    /// The `struct` code of the items, in native size. It never changes.
    format: u8,
}

impl PackedItems {
    pub const FORMAT_OFFSET: usize = size_of::<Obj<()>>() + std::mem::offset_of!(Self, format);

    /// False for subclasses, which may subscript in their own way.
    #[inline]
    pub fn is_used_by(class: &Type) -> bool {
        class.has_flag(flags::PACKED_ITEMS)
    }

    /// The items, if the value is such a sequence of doubles. They stay in place until other code runs.
    #[inline(always)]
    pub fn doubles(value: &Value) -> Option<*mut [f64]> {
        let object = value.header().filter(|object| Self::is_used_by(object.class()))?;
        // SAFETY: the flag promises the layout, and these are the store's fields.
        unsafe {
            let field = |offset: usize| std::ptr::from_ref(object).byte_add(offset);
            let (start, size) =
                (*field(ByteStore::DATA_OFFSET).cast::<*mut f64>(), *field(ByteStore::LENGTH_OFFSET).cast::<usize>());
            (value.cast::<Self>().format == b'd')
                .then(|| std::ptr::slice_from_raw_parts_mut(start, size / size_of::<f64>()))
        }
    }

    #[inline]
    pub fn format_of(value: &Value) -> Option<u8> {
        // SAFETY: the flag promises the layout.
        Self::is_used_by(value.class()).then(|| unsafe { value.cast::<Self>() }.format)
    }
}
