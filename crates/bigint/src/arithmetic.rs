//! Signed addition, multiplication and floor division.

use crate::{BigInt, Builder, IntRef, MAX_PRODUCT_BITS, Owned, TooBig, heavy, limbs};

/// From this many limbs in both dimensions, divide-and-conquer methods repay the copies that they need.
const SCHOOLBOOK_LIMIT: usize = 32;
const SHORT_DIVIDEND: usize = 12;

#[inline(always)]
pub fn add<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    let is_left_smaller = match left.negative == right.negative {
        true => left.limbs.len() < right.limbs.len(),
        false => limbs::compare(left.limbs, right.limbs).is_lt(),
    };
    let (large, small) = if is_left_smaller { (right, left) } else { (left, right) };
    builder.build(large.limbs.len() + 1, |out| {
        if large.negative == small.negative {
            limbs::add(out, large.limbs, small.limbs);
        } else {
            limbs::sub(out, large.limbs, small.limbs);
        }
        large.negative
    })
}

#[inline(always)]
pub fn sub<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    add(left, right.negated(), builder)
}

#[inline]
pub fn mul<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> Result<B::Output, TooBig> {
    let (long, short) = if left.limbs.len() < right.limbs.len() { (right, left) } else { (left, right) };
    if short.limbs.len() >= SCHOOLBOOK_LIMIT && left.bit_length() + right.bit_length() > MAX_PRODUCT_BITS {
        return Err(TooBig);
    }
    Ok(builder.build(long.limbs.len() + short.limbs.len(), |out| {
        if short.limbs.len() < SCHOOLBOOK_LIMIT {
            limbs::mul(out, long.limbs, short.limbs);
        } else {
            heavy::mul(out, long.limbs, short.limbs);
        }
        left.negative != right.negative
    }))
}

/// The product of a few factors that have at most `bits` bits in all.
pub fn product<B: Builder>(factors: impl Iterator<Item = u64>, bits: u64, builder: B) -> B::Output {
    builder.build(bits as usize / 64 + 2, |out| {
        let (mut len, mut pending) = (1, 1u64);
        out[0] = 1;
        let mut scale = |factor| {
            out[len] = limbs::scale(&mut out[..len], factor, 0);
            len += usize::from(out[len] != 0);
        };
        for factor in factors {
            pending = pending.checked_mul(factor).unwrap_or_else(|| {
                scale(pending);
                factor
            });
        }
        scale(pending);
        false
    })
}

/// The quotient rounded down, and the remainder, which has the sign of the non-zero `divisor`.
pub fn div_mod(dividend: IntRef<'_>, divisor: IntRef<'_>) -> (BigInt, BigInt) {
    let (top, bottom) = (dividend.limbs, divisor.limbs);
    let differ = dividend.negative != divisor.negative;
    let mut remainder = BigInt::default();
    let quotient = Owned.build(top.len().saturating_sub(bottom.len()) + 2, |quotient| {
        remainder = Owned.build(bottom.len(), |remainder| {
            if top.len() < bottom.len() {
                remainder[..top.len()].copy_from_slice(top);
            } else if let [limb] = *bottom {
                quotient[..top.len()].copy_from_slice(top);
                remainder[0] = limbs::divide_by_limb(&mut quotient[..top.len()], limb);
            } else if bottom.len().min(top.len() - bottom.len()) < SCHOOLBOOK_LIMIT {
                limbs::divide(quotient, remainder, top, bottom);
            } else {
                heavy::divide(quotient, remainder, top, bottom);
            }
            dividend.negative
        });
        if differ && !remainder.view().is_zero() {
            limbs::increment(quotient);
            remainder = add(remainder.view(), divisor, Owned);
        }
        differ
    });
    (quotient, remainder)
}

/// Whether [`limbs::divide`] gives the answer as it is, and the half that is not wanted fits on the stack.
#[inline(always)]
fn is_short_long_division(dividend: IntRef<'_>, divisor: IntRef<'_>) -> bool {
    let (top, bottom) = (dividend.limbs.len(), divisor.limbs.len());
    dividend.negative == divisor.negative && 1 < bottom && bottom <= top && top <= SHORT_DIVIDEND
}

/// The quotient of [`div_mod`].
#[inline]
pub fn div_floor<B: Builder>(dividend: IntRef<'_>, divisor: IntRef<'_>, builder: B) -> B::Output {
    match *divisor.limbs {
        [limb] if dividend.negative == divisor.negative => builder.build(dividend.limbs.len(), |quotient| {
            quotient.copy_from_slice(dividend.limbs);
            limbs::divide_by_limb(quotient, limb);
            false
        }),
        _ if is_short_long_division(dividend, divisor) => {
            builder.build(dividend.limbs.len() - divisor.limbs.len() + 1, |quotient| {
                limbs::divide(quotient, &mut [0; SHORT_DIVIDEND], dividend.limbs, divisor.limbs);
                false
            })
        }
        _ => short_quotient(dividend, divisor).unwrap_or_else(|| div_mod(dividend, divisor).0).view().build(builder),
    }
}

/// A quotient much shorter than the divisor nearly always follows from the leading limbs alone.
fn short_quotient(dividend: IntRef<'_>, divisor: IntRef<'_>) -> Option<BigInt> {
    let needed = dividend.limbs.len().checked_sub(divisor.limbs.len())? + 3;
    let dropped = divisor.limbs.len().checked_sub(needed).filter(|&dropped| dropped > needed)?;
    let (top, bottom) = (IntRef::new(false, &dividend.limbs[dropped..]), IntRef::new(false, &divisor.limbs[dropped..]));
    let (quotient, remainder) = div_mod(top, bottom);
    // The dropped limbs add less than one to `top` and to `bottom`, so they take less than `quotient` from the remainder.
    (dividend.negative == divisor.negative && remainder.view() >= quotient.view()).then_some(quotient)
}

/// The remainder of [`div_mod`].
#[inline]
pub fn modulo<B: Builder>(dividend: IntRef<'_>, divisor: IntRef<'_>, builder: B) -> B::Output {
    if is_short_long_division(dividend, divisor) {
        return builder.build(divisor.limbs.len(), |remainder| {
            limbs::divide(&mut [0; SHORT_DIVIDEND], remainder, dividend.limbs, divisor.limbs);
            dividend.negative
        });
    }
    let [limb] = *divisor.limbs else { return div_mod(dividend, divisor).1.view().build(builder) };
    let rest = dividend.limbs.iter().rfold(0, |high, &low| limbs::divide_wide(high, low, limb).1);
    let wraps = rest != 0 && dividend.negative != divisor.negative;
    IntRef::new(divisor.negative, &[if wraps { limb - rest } else { rest }]).build(builder)
}
