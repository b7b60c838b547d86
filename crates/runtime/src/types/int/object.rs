//! The storage of an integer that is not a tag.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::heap;
use crate::prelude::*;
use std::cell::Cell;

/// An integer of any size.
#[builtin(name = "int", export = "PyLong_Type", resident, subclassable, match_self, bare, flags = flags::INT_SUBCLASS,
    size = 24, item_size = 4)]
pub struct Int {
    /// CPython's `lv_tag`: the number of limbs or digits above three bits; 0, 1 or 2 for positive, zero or negative.
    tag: Cell<usize>,
    /// The first word of the magnitude: 64-bit limbs while the object is private, and C's 30-bit digits after.
    first: Cell<u64>,
}

/// True or False.
#[builtin(name = "bool", export = "PyBool_Type", base = Int, bare)]
pub struct Bool;

impl Bool {
    pub(crate) const fn new(truth: bool) -> Self {
        Self(Int { tag: Cell::new(if truth { 1 << 3 } else { 1 }), first: Cell::new(truth as u64) })
    }
}

impl Int {
    pub fn boxed_i128(vm: &Vm, number: i128) -> Value {
        let magnitude = number.unsigned_abs();
        let limbs = (u128::BITS - magnitude.leading_zeros()).div_ceil(64) as usize;
        let payload =
            Self { tag: Cell::new(limbs << 3 | (1 - number.signum()) as usize), first: Cell::new(magnitude as u64) };
        // SAFETY: the block has room for the second limb, and for five digits.
        unsafe {
            let int = heap::expect_memory(Ref::with_items(vm, Self::class(), payload, 48));
            int.first.as_ptr().add(1).write((magnitude >> 64) as u64);
            int.into()
        }
    }

    pub fn is_negative(&self) -> bool {
        self.tag.get() & 3 == 2
    }

    pub fn to_i64(&self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    pub fn to_i128(&self) -> Option<i128> {
        let (is_private, data) = (self.object().header().is_private(), self.first.as_ptr());
        let magnitude = (0..self.tag.get() >> 3).rev().try_fold(0i128, |high, index| {
            // SAFETY: the tag counts the limbs or digits.
            let (base, low) = unsafe {
                if is_private {
                    (1 << 64, (*data.add(index)).into())
                } else {
                    (1 << 30, (*data.cast::<u32>().add(index)).into())
                }
            };
            high.checked_mul(base)?.checked_add(low)
        })?;
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
