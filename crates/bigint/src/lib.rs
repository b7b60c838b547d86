//! Python's integer operations over borrowed limbs.
//!
//! An operation reads [`IntRef`]s and writes its result through a [`Builder`], so the runtime computes straight into
//! the object that it returns. The linear and small operations are written here. The rest go to `dashu-int`, which can
//! neither fail nor be cancelled, so their sizes are checked first.

mod arithmetic;
mod bits;
mod convert;
mod heavy;
mod limbs;
pub mod paced;
pub mod radix;

use std::cmp::Ordering;

pub use arithmetic::{add, div_floor, div_mod, modulo, mul, product, sub};
pub use bits::{and, or, shift_left, shift_right, xor};
pub use convert::{HASH_MODULUS, from_bytes, from_digits30, from_f64, true_divide};
pub use heavy::{gcd, isqrt, pow, pow_mod};
use smallvec::SmallVec;

/// A sign and a magnitude in little-endian limbs. The last limb is not zero, and zero is not negative.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IntRef<'a> {
    negative: bool,
    limbs: &'a [u64],
}

impl<'a> IntRef<'a> {
    pub const ZERO: Self = Self { negative: false, limbs: &[] };
    pub const ONE: Self = Self { negative: false, limbs: &[1] };

    /// Ignores leading zero limbs, and the sign of zero.
    #[inline]
    pub fn new(negative: bool, mut limbs: &'a [u64]) -> Self {
        while let [rest @ .., 0] = limbs {
            limbs = rest;
        }
        Self { negative: negative && !limbs.is_empty(), limbs }
    }

    #[inline]
    pub fn limbs(self) -> &'a [u64] {
        self.limbs
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.negative
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.limbs.is_empty()
    }

    pub fn is_odd(self) -> bool {
        self.limb(0) & 1 == 1
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self { negative: !self.negative && !self.is_zero(), ..self }
    }

    #[inline]
    pub fn abs(self) -> Self {
        Self { negative: false, ..self }
    }

    /// A limb of the magnitude, which continues with zeros.
    #[inline]
    fn limb(self, index: usize) -> u64 {
        self.limbs.get(index).copied().unwrap_or(0)
    }

    /// Copies the value.
    #[inline]
    pub fn build<B: Builder>(self, builder: B) -> B::Output {
        builder.build(self.limbs.len(), |out| {
            out.copy_from_slice(self.limbs);
            self.negative
        })
    }
}

impl Ord for IntRef<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => limbs::compare(self.limbs, other.limbs),
            (true, true) => limbs::compare(other.limbs, self.limbs),
            (left, right) => right.cmp(&left),
        }
    }
}

impl PartialOrd for IntRef<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Where a result goes.
pub trait Builder: Copy {
    type Output;

    /// Has `fill` write a magnitude into `len` zeroed limbs and say whether it is negative. It may leave leading zeros.
    fn build(self, len: usize, fill: impl FnOnce(&mut [u64]) -> bool) -> Self::Output;
}

/// An owned integer, for intermediate results.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct BigInt {
    negative: bool,
    limbs: SmallVec<[u64; 6]>,
}

impl BigInt {
    #[inline]
    pub fn view(&self) -> IntRef<'_> {
        IntRef { negative: self.negative, limbs: &self.limbs }
    }
}

impl From<i128> for BigInt {
    fn from(value: i128) -> Self {
        IntRef::new(value < 0, &[value.unsigned_abs() as u64, (value.unsigned_abs() >> 64) as u64]).build(Owned)
    }
}

/// Builds a [`BigInt`]. It cannot report a failed allocation, so it suits results no larger than their operands.
#[derive(Clone, Copy)]
pub struct Owned;

impl Builder for Owned {
    type Output = BigInt;

    #[inline]
    fn build(self, len: usize, fill: impl FnOnce(&mut [u64]) -> bool) -> BigInt {
        let mut limbs = limbs::zeros(len);
        let value = IntRef::new(fill(&mut limbs), &limbs);
        let negative = value.negative;
        limbs.truncate(value.limbs.len());
        BigInt { negative, limbs }
    }
}

/// The most bits that a product or a power may have.
pub const MAX_PRODUCT_BITS: u64 = 1 << 32;

/// A product or a power would pass [`MAX_PRODUCT_BITS`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TooBig;
