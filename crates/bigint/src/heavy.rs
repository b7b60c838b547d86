//! The operations that `dashu-int` performs.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{DivRem, Gcd, SquareRoot};

use crate::{Builder, IntRef, MAX_PRODUCT_BITS, TooBig, shift_left, sub};

fn store(out: &mut [u64], value: &UBig) {
    out[..value.as_words().len()].copy_from_slice(value.as_words());
}

pub(crate) fn mul(out: &mut [u64], left: &[u64], right: &[u64]) {
    let factor = UBig::from_words(left);
    store(out, &if left == right { factor.sqr() } else { factor * UBig::from_words(right) });
}

pub(crate) fn divide(quotient: &mut [u64], remainder: &mut [u64], dividend: &[u64], divisor: &[u64]) {
    let (whole, rest) = UBig::from_words(dividend).div_rem(UBig::from_words(divisor));
    store(quotient, &whole);
    store(remainder, &rest);
}

pub fn pow<B: Builder>(base: IntRef<'_>, exponent: IntRef<'_>, builder: B) -> Result<B::Output, TooBig> {
    let negative = base.negative && exponent.is_odd();
    if exponent.is_zero() || base.bit_length() <= 1 {
        return Ok(IntRef::new(negative, if exponent.is_zero() { &[1] } else { base.limbs }).build(builder));
    }
    let exponent = exponent.to_u64().ok_or(TooBig)?;
    if base.bit_count() == 1 {
        let count = exponent.checked_mul(base.bit_length() - 1).ok_or(TooBig)?;
        return Ok(shift_left(IntRef::new(negative, &[1]), count, builder));
    } else if exponent.saturating_mul(base.bit_length()) > MAX_PRODUCT_BITS {
        return Err(TooBig);
    }
    Ok(IntRef::new(negative, UBig::from_words(base.limbs).pow(exponent as usize).as_words()).build(builder))
}

/// Three-argument `pow` with a non-zero modulus. Gives `None` if a negative exponent needs an inverse that is missing.
pub fn pow_mod<B: Builder>(
    base: IntRef<'_>,
    exponent: IntRef<'_>,
    modulus: IntRef<'_>,
    builder: B,
) -> Option<B::Output> {
    if modulus.limbs == [1] {
        return Some(IntRef::ZERO.build(builder));
    }
    let ring = ConstDivisor::new(UBig::from_words(modulus.limbs));
    let magnitude = ring.reduce(UBig::from_words(base.limbs));
    let signed = if base.negative { -magnitude } else { magnitude };
    let base = if exponent.negative { signed.inv()? } else { signed };
    let residue = base.pow(&UBig::from_words(exponent.limbs)).residue();
    let residue = IntRef::new(false, residue.as_words());
    Some(sub(residue, if modulus.negative && !residue.is_zero() { modulus.abs() } else { IntRef::ZERO }, builder))
}

pub fn gcd<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    if left.is_zero() {
        return right.abs().build(builder);
    }
    IntRef::new(false, UBig::from_words(left.limbs).gcd(UBig::from_words(right.limbs)).as_words()).build(builder)
}

/// The square root of the magnitude, rounded down.
pub fn isqrt<B: Builder>(value: IntRef<'_>, builder: B) -> B::Output {
    IntRef::new(false, UBig::from_words(value.limbs).sqrt().as_words()).build(builder)
}
