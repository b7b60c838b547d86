//! The two words that start every object: CPython's `PyObject`.
#![allow(unsafe_code)]

use super::{Obj, lifecycle};
use crate::class::StaticType;
use crate::{RawValue, Type, Value};
use std::cell::Cell;

#[repr(C)]
pub struct Header {
    pub(crate) count: Cell<u32>,
    /// Our own bits. C tests the count as 64 bits, so they are all cleared before C sees the object.
    pub(crate) flags: Cell<u32>,
    pub(crate) class: Cell<*const Obj<Type>>,
}

const _: () = assert!(size_of::<Header>() == 16 && std::mem::offset_of!(Header, class) == 8);

impl Header {
    /// The count that immortals start with. Any count with its top bit set is immortal.
    pub const IMMORTAL: u32 = 3 << 30;
    /// C has not seen the object, so it may hold tags or another private representation.
    pub const PRIVATE: u32 = 1;
    /// The collector has not examined the object yet.
    pub const YOUNG: u32 = 2;
    /// The flags of a new object.
    pub const FRESH: u32 = Self::PRIVATE | Self::YOUNG;

    #[inline(always)]
    pub(crate) const fn new(class: *const Obj<Type>) -> Self {
        Self { count: Cell::new(1), flags: Cell::new(Self::FRESH), class: Cell::new(class) }
    }

    pub(crate) const fn immortal(class: *const StaticType) -> Self {
        Self { count: Cell::new(Self::IMMORTAL), flags: Cell::new(0), class: Cell::new(class.cast()) }
    }

    #[inline(always)]
    pub fn class(&self) -> &Type {
        // SAFETY: an object keeps its type alive.
        unsafe { &*self.class.get() }
    }

    #[inline(always)]
    pub fn reference_count(&self) -> u32 {
        self.count.get()
    }

    #[inline(always)]
    pub fn is_immortal(&self) -> bool {
        self.count.get().cast_signed() < 0
    }

    #[inline(always)]
    pub fn is_private(&self) -> bool {
        self.flags.get() & Self::PRIVATE != 0
    }

    /// Clears our flags.
    ///
    /// # Safety
    /// The object's contents are already in the form that C reads.
    pub unsafe fn mark_exposed(&self) {
        if self.flags.get() & Self::FRESH != 0 {
            self.flags.set(self.flags.get() & !Self::FRESH);
        }
    }

    /// Keeps the object until its heap goes, and spares it all counting.
    pub fn make_immortal(&self) {
        if !self.is_immortal() {
            self.count.set(Self::IMMORTAL);
        }
    }

    /// A count that passes its range makes the object immortal, as it would in single steps.
    #[inline(always)]
    pub fn retain_many(&self, references: usize) {
        if !self.is_immortal() {
            self.count.set((self.count.get() as usize).saturating_add(references).min(Self::IMMORTAL as usize) as u32);
        }
    }

    #[inline(always)]
    pub fn retain(&self) {
        if !self.is_immortal() {
            self.count.set(self.count.get() + 1);
        }
    }

    /// # Safety
    /// The caller gives up one reference to the object.
    #[inline(always)]
    pub unsafe fn release(object: *mut Self) {
        // SAFETY: the caller's reference keeps the object alive until the count falls.
        unsafe {
            let count = (*object).count.get();
            if count.cast_signed() >= 0 {
                (*object).count.set(count.wrapping_sub(1));
                if count == 1 {
                    lifecycle::destroy(object);
                }
            }
        }
    }

    /// Gives up a reference and returns true, unless it is the last one.
    ///
    /// # Safety
    /// The caller owns the reference.
    #[inline(always)]
    pub unsafe fn release_unless_last(&self) -> bool {
        let count = self.count.get();
        if count.cast_signed() > 1 {
            self.count.set(count - 1);
        }
        count != 1
    }

    /// A new handle to the object.
    #[inline(always)]
    pub fn to_value(&self) -> Value {
        self.retain();
        // SAFETY: headers exist only at the start of objects, and a reference was just added.
        unsafe { Value::from_raw(RawValue::from_pointer(self)) }
    }
}
