//! Conversions to and from machine numbers, bytes and the C API's 30-bit digits.

use std::cmp::Ordering;

use krait_text::float::{decompose, scale};

use crate::{Builder, IntRef, Owned, div_mod, limbs, shift_left};

/// Numbers hash to their value modulo this prime, so that equal numbers of different types hash alike.
pub const HASH_MODULUS: u64 = (1 << 61) - 1;

impl<'a> IntRef<'a> {
    #[inline]
    pub fn to_i128(self) -> Option<i128> {
        let magnitude = (self.limbs.len() <= 2).then(|| limbs::join(self.limb(1), self.limb(0)))?;
        if self.negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        (!self.negative && self.limbs.len() <= 1).then(|| self.limb(0))
    }

    /// The value modulo `2**64`.
    pub fn wrapping_u64(self) -> u64 {
        if self.negative { self.limb(0).wrapping_neg() } else { self.limb(0) }
    }

    /// The float nearest to `self * 2**exponent`, which may be infinite. `inexact` stands for further low bits.
    fn scaled(self, exponent: i64, inexact: bool) -> f64 {
        let dropped = self.bit_length().saturating_sub(64);
        let magnitude =
            scale(self.bits_at(dropped), exponent + dropped as i64, inexact || self.has_bits_below(dropped));
        if self.negative { -magnitude } else { magnitude }
    }

    /// The nearest float, unless that is infinite.
    pub fn to_f64(self) -> Option<f64> {
        Some(self.scaled(0, false)).filter(|value| value.is_finite())
    }

    /// A fraction of magnitude 0.5 to 1, and the power of two that scales it to the value.
    pub fn frexp(self) -> (f64, u64) {
        (self.scaled(-(self.bit_length() as i64), false), self.bit_length())
    }

    /// Compares exactly.
    pub fn compare_f64(self, other: f64) -> Option<Ordering> {
        match self.scaled(0, false).partial_cmp(&other)? {
            Ordering::Equal if other.is_infinite() => 0.0.partial_cmp(&other),
            Ordering::Equal => Some(self.cmp(&from_f64(other, Owned).view())),
            order => Some(order),
        }
    }

    pub fn hash(self) -> i64 {
        // 2**64 is 8 modulo the prime.
        let fold = |sum: u64, limb: &u64| ((sum << 3) % HASH_MODULUS + limb % HASH_MODULUS) % HASH_MODULUS;
        let magnitude = self.limbs.iter().rfold(0, fold) as i64;
        if self.negative { -(magnitude + i64::from(magnitude == 1)) } else { magnitude }
    }

    /// Writes the low bytes of the two's complement form, and says whether they hold the whole value.
    pub fn write_bytes(self, out: &mut [u8], little_endian: bool, signed: bool) -> bool {
        for (chunk, limb) in out.chunks_mut(8).zip(self.complement_limbs()) {
            chunk.copy_from_slice(&limb.to_le_bytes()[..chunk.len()]);
        }
        if !little_endian {
            out.reverse();
        }
        let is_minimum = self.negative && self.bit_count() == 1;
        let needed = self.bit_length() + u64::from(signed && !is_minimum && !self.is_zero());
        needed <= 8 * out.len() as u64 && (signed || !self.negative)
    }

    /// The magnitude in little-endian 30-bit digits.
    pub fn digits30(self) -> impl ExactSizeIterator<Item = u32> + 'a {
        (0..self.bit_length().div_ceil(30) as usize)
            .map(move |place| self.bits_at(30 * place as u64) as u32 & 0x3fff_ffff)
    }
}

/// Packs little-endian digits of `width` bits into zeroed limbs.
pub(crate) fn pack(out: &mut [u64], width: usize, digits: impl Iterator<Item = u32>) {
    for (place, digit) in digits.enumerate() {
        let (index, bits) = (place * width / 64, u128::from(digit) << (place * width % 64));
        out[index] |= bits as u64;
        if bits >> 64 != 0 {
            out[index + 1] = (bits >> 64) as u64;
        }
    }
}

pub fn from_digits30<B: Builder>(negative: bool, digits: &[u32], builder: B) -> B::Output {
    builder.build((digits.len() * 30).div_ceil(64), |out| {
        pack(out, 30, digits.iter().map(|digit| digit & 0x3fff_ffff));
        negative
    })
}

pub fn from_bytes<B: Builder>(bytes: &[u8], little_endian: bool, signed: bool, builder: B) -> B::Output {
    let negative = signed && if little_endian { bytes.last() } else { bytes.first() }.is_some_and(|&top| top >= 0x80);
    let (sign, append) = (u64::from(negative).wrapping_neg(), |limb: u64, &byte: &u8| limb << 8 | u64::from(byte));
    builder.build(bytes.len().div_ceil(8), |out| {
        if little_endian {
            out.iter_mut().zip(bytes.chunks(8)).for_each(|(limb, chunk)| *limb = chunk.iter().rfold(sign, append));
        } else {
            out.iter_mut().zip(bytes.rchunks(8)).for_each(|(limb, chunk)| *limb = chunk.iter().fold(sign, append));
        }
        if negative {
            limbs::negate(out);
        }
        negative
    })
}

/// Truncates a finite float.
pub fn from_f64<B: Builder>(value: f64, builder: B) -> B::Output {
    let (mantissa, exponent) = decompose(value);
    let whole = [mantissa.unbounded_shr(exponent.min(0).unsigned_abs())];
    shift_left(IntRef::new(value < 0.0, &whole), exponent.max(0) as u64, builder)
}

/// The float nearest to the quotient by a non-zero `divisor`, unless that is infinite.
pub fn true_divide(dividend: IntRef<'_>, divisor: IntRef<'_>) -> Option<f64> {
    // Scaled by this, the quotient has at least 64 bits, and a remainder only breaks ties.
    let shift = divisor.bit_length() as i64 - dividend.bit_length() as i64 + 64;
    let top = shift_left(dividend.abs(), shift.max(0) as u64, Owned);
    let bottom = shift_left(divisor.abs(), (-shift).max(0) as u64, Owned);
    let (quotient, remainder) = div_mod(top.view(), bottom.view());
    let magnitude = quotient.view().scaled(-shift, !remainder.view().is_zero());
    magnitude.is_finite().then_some(if dividend.negative == divisor.negative { magnitude } else { -magnitude })
}
