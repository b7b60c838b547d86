//! A mutable field that holds references.
#![allow(unsafe_code)]

use super::{Ref, Trace, Visitor};
use crate::Value;
use std::cell::UnsafeCell;

/// Like `Cell`, for handles. Reading gives a new handle, so Python code that overwrites the field harms no reader.
#[derive(Default)]
#[repr(transparent)]
pub struct Field<T>(UnsafeCell<T>);

impl<T> Field<T> {
    pub const fn new(contents: T) -> Self {
        Self(UnsafeCell::new(contents))
    }

    #[inline(always)]
    pub fn replace(&self, contents: T) -> T {
        // SAFETY: no reference to the contents outlives a method of this type.
        unsafe { self.0.get().replace(contents) }
    }

    /// The old contents are released after the new ones are in place.
    #[inline(always)]
    pub fn set(&self, contents: T) {
        drop(self.replace(contents));
    }

    /// # Safety
    /// The field is not written while the reference lives, so no Python code may run.
    #[inline(always)]
    pub unsafe fn peek(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.0.get() }
    }
}

impl<T: Clone> Field<T> {
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: cloning a handle runs no Python code.
        unsafe { self.peek() }.clone()
    }
}

impl<T: Default> Field<T> {
    #[inline(always)]
    pub fn take(&self) -> T {
        self.replace(T::default())
    }
}

impl<T> Field<Option<T>> {
    #[inline(always)]
    pub fn is_some(&self) -> bool {
        // SAFETY: the reference ends at once.
        unsafe { self.peek() }.is_some()
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        !self.is_some()
    }
}

impl<T> From<T> for Field<T> {
    fn from(contents: T) -> Self {
        Self::new(contents)
    }
}

macro_rules! traced_field {
    ([$($generics:tt)*] $contents:ty, $field:ident => $clear:expr) => {
        impl<$($generics)*> Trace for Field<$contents> {
            const HOLDS_REFERENCES: bool = true;

            fn trace(&self, visitor: &mut Visitor) {
                // SAFETY: visitors run no Python code.
                unsafe { self.peek() }.trace(visitor);
            }

            fn clear_references(&self) {
                let $field = self;
                $clear
            }
        }
    };
}

traced_field!([] Value, field => field.set(Value::none()));
traced_field!([T: Trace] Option<T>, field => field.set(None));
traced_field!([T] Ref<T>, _field => ());
