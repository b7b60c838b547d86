//! The costly operations in steps of a few milliseconds, for callers that may have to give up.
//!
//! Each divides its work until `dashu-int` can do a piece in one step, and calls its `Pace` before each piece. Only
//! operands of tens of thousands of digits are divided at all.

use crate::{BigInt, IntRef, Owned, add, sub};
use dashu_int::ops::{BitTest, DivRem, DivRemEuclid, Gcd, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

/// Fails if the operation is to be abandoned.
pub type Pace<'a, E> = &'a dyn Fn() -> Result<(), E>;

/// The most work of one step, as the product of two lengths in limbs.
const STEP: usize = if cfg!(test) { 1 << 6 } else { 1 << 22 };
/// The most digits that one step converts.
const STEP_DIGITS: usize = if cfg!(test) { 50 } else { 30_000 };

/// Whether work that grows as the product of these numbers of limbs needs more than one step.
#[inline]
pub fn is_long(first: usize, second: usize) -> bool {
    first.saturating_mul(second) > STEP
}

fn magnitude(number: IntRef) -> UBig {
    UBig::from_words(number.limbs)
}

fn signed(is_negative: bool, magnitude: &UBig) -> BigInt {
    IntRef::new(is_negative, magnitude.as_words()).build(Owned)
}

fn length(number: &UBig) -> usize {
    number.as_words().len()
}

/// The lowest `limbs` limbs, and the rest.
fn split(number: &UBig, limbs: usize) -> (UBig, UBig) {
    let (low, high) = number.as_words().split_at(limbs.min(length(number)));
    (UBig::from_words(low), UBig::from_words(high))
}

fn product<E>(left: &UBig, right: &UBig, pace: Pace<E>) -> Result<UBig, E> {
    pace()?;
    if !is_long(length(left), length(right)) {
        return Ok(left * right);
    }
    let (long, short) = if length(left) < length(right) { (right, left) } else { (left, right) };
    let half = length(long).div_ceil(2);
    let (long_low, long_high) = split(long, half);
    if length(short) <= half {
        return Ok((product(&long_high, short, pace)? << (64 * half)) + product(&long_low, short, pace)?);
    }
    // Karatsuba's three products.
    let (short_low, short_high) = split(short, half);
    let (low, high) = (product(&long_low, &short_low, pace)?, product(&long_high, &short_high, pace)?);
    let middle = product(&(long_low + long_high), &(short_low + short_high), pace)? - &low - &high;
    Ok((((high << (64 * half)) + middle) << (64 * half)) + low)
}

fn quotient_and_rest<E>(dividend: &UBig, divisor: &UBig, pace: Pace<E>) -> Result<(UBig, UBig), E> {
    pace()?;
    let places = length(dividend).saturating_sub(length(divisor));
    if places < 4 || !is_long(places, length(divisor)) {
        return Ok(dividend.div_rem(divisor));
    }
    if let dropped @ 1.. = length(divisor).saturating_sub(places + 2) {
        // The leading limbs give a quotient that is right, or too large by very little.
        let (mut quotient, _) = quotient_and_rest(&(dividend >> (64 * dropped)), &(divisor >> (64 * dropped)), pace)?;
        let mut multiple = product(&quotient, divisor, pace)?;
        while multiple > *dividend {
            (quotient, multiple) = (quotient - 1u8, multiple - divisor);
        }
        return Ok((quotient, dividend - multiple));
    }
    let ((low, high), shift) = (split(dividend, places / 2), 64 * (places / 2));
    let (upper, rest) = quotient_and_rest(&high, divisor, pace)?;
    let (lower, rest) = quotient_and_rest(&((rest << shift) + low), divisor, pace)?;
    Ok(((upper << shift) + lower, rest))
}

/// Squares and multiplies, applying `reduce` to each product.
fn power<E>(base: &UBig, exponent: &UBig, reduce: impl Fn(UBig) -> Result<UBig, E>, pace: Pace<E>) -> Result<UBig, E> {
    (0..exponent.bit_len()).rev().try_fold(reduce(UBig::ONE)?, |result, place| {
        let square = reduce(product(&result, &result, pace)?)?;
        if exponent.bit(place) { reduce(product(&square, base, pace)?) } else { Ok(square) }
    })
}

/// The steps of Euclid's algorithm that the leading bits decide, as a matrix. This is Lehmer's method.
fn leading_steps(larger: &UBig, smaller: &UBig) -> Option<[i128; 4]> {
    let shift = larger.bit_len().saturating_sub(120);
    let [mut top, mut next] = [larger, smaller].map(|number| i128::try_from(number >> shift).unwrap_or_default());
    let [mut a, mut b, mut c, mut d] = [1, 0, 0, 1];
    while next + c > 0 && next + d > 0 && (top + a) / (next + c) == (top + b) / (next + d) {
        let quotient = (top + a) / (next + c);
        [a, b, c, d] = [c, d, a - quotient * c, b - quotient * d];
        (top, next) = (next, top - quotient * next);
    }
    (b != 0).then_some([a, b, c, d])
}

/// The greatest common divisor. Each step is applied to `cofactors` too, unless they are zero.
fn euclid<E>(mut pair: [UBig; 2], cofactors: &mut [IBig; 2], pace: Pace<E>) -> Result<UBig, E> {
    while !pair[1].is_zero() {
        pace()?;
        if cofactors.iter().all(IBig::is_zero) && !is_long(length(&pair[0]), length(&pair[1])) {
            return Ok((&pair[0]).gcd(&pair[1]));
        }
        if let Some([a, b, c, d]) = (pair[0] >= pair[1]).then(|| leading_steps(&pair[0], &pair[1])).flatten() {
            let apply = |[x, y]: &[IBig; 2]| [x * a + y * b, x * c + y * d];
            (pair, *cofactors) = (apply(&pair.map(IBig::from)).map(IBig::unsigned_abs), apply(cofactors));
        } else {
            let (quotient, rest) = quotient_and_rest(&pair[0], &pair[1], pace)?;
            let multiple = product(&quotient, &(&cofactors[1]).unsigned_abs(), pace)?;
            cofactors[0] -= IBig::from_parts(cofactors[1].sign(), multiple);
            cofactors.swap(0, 1);
            pair = [std::mem::take(&mut pair[1]), rest];
        }
    }
    Ok(std::mem::take(&mut pair[0]))
}

fn root<E>(number: &UBig, pace: Pace<E>) -> Result<UBig, E> {
    if !is_long(length(number), length(number)) {
        return Ok(number.sqrt());
    }
    // The root of the upper half is right to half its places, and one of Newton's steps from above doubles that.
    let shift = number.bit_len() / 4 - 1;
    let estimate = (root(&(number >> (2 * shift)), pace)? + 1u8) << shift;
    let mut root = (quotient_and_rest(number, &estimate, pace)?.0 + estimate) >> 1;
    while product(&root, &root, pace)? > *number {
        root -= 1u8;
    }
    Ok(root)
}

/// Appends exactly `count` digits.
fn write_decimal<E>(number: &UBig, count: usize, digits: &mut Vec<u8>, pace: Pace<E>) -> Result<(), E> {
    if count <= STEP_DIGITS {
        let text = number.to_string();
        digits.extend(std::iter::repeat_n(b'0', count.saturating_sub(text.len())).chain(text.bytes()));
        return Ok(());
    }
    let (high, low) = quotient_and_rest(number, &power(&10u8.into(), &(count / 2).into(), Ok, pace)?, pace)?;
    write_decimal(&high, count - count / 2, digits, pace)?;
    write_decimal(&low, count / 2, digits, pace)
}

fn read<E>(digits: &str, radix: u32, pace: Pace<E>) -> Result<UBig, E> {
    if digits.len() <= STEP_DIGITS {
        return Ok(UBig::from_str_radix(digits, radix).expect("checked digits"));
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    let unit = power(&radix.into(), &low.len().into(), Ok, pace)?;
    Ok(product(&read(high, radix, pace)?, &unit, pace)? + read(low, radix, pace)?)
}

pub fn mul<E>(left: IntRef, right: IntRef, pace: Pace<E>) -> Result<BigInt, E> {
    Ok(signed(left.negative != right.negative, &product(&magnitude(left), &magnitude(right), pace)?))
}

/// As [`crate::div_mod`].
pub fn div_mod<E>(dividend: IntRef, divisor: IntRef, pace: Pace<E>) -> Result<(BigInt, BigInt), E> {
    let (quotient, rest) = quotient_and_rest(&magnitude(dividend), &magnitude(divisor), pace)?;
    let differ = dividend.negative != divisor.negative;
    let (quotient, rest) = (signed(differ, &quotient), signed(dividend.negative, &rest));
    Ok(match differ && !rest.view().is_zero() {
        true => (sub(quotient.view(), IntRef::ONE, Owned), add(rest.view(), divisor, Owned)),
        false => (quotient, rest),
    })
}

/// The caller has checked the size of the result.
pub fn pow<E>(base: IntRef, exponent: IntRef, pace: Pace<E>) -> Result<BigInt, E> {
    Ok(signed(base.negative && exponent.is_odd(), &power(&magnitude(base), &magnitude(exponent), Ok, pace)?))
}

/// As [`crate::pow_mod`].
pub fn pow_mod<E>(base: IntRef, exponent: IntRef, modulus: IntRef, pace: Pace<E>) -> Result<Option<BigInt>, E> {
    let (mut base, divisor) = (magnitude(div_mod(base, modulus.abs(), pace)?.1.view()), magnitude(modulus));
    if exponent.negative {
        let mut cofactors = [IBig::ZERO, IBig::ONE];
        if !euclid([divisor.clone(), base], &mut cofactors, pace)?.is_one() {
            return Ok(None);
        }
        base = (&cofactors[0]).div_rem_euclid(IBig::from(divisor.clone())).1;
    }
    let reduce = |number| Ok(quotient_and_rest(&number, &divisor, pace)?.1);
    let residue = signed(false, &power(&base, &magnitude(exponent), reduce, pace)?);
    Ok(Some(div_mod(residue.view(), modulus, pace)?.1))
}

pub fn gcd<E>(left: IntRef, right: IntRef, pace: Pace<E>) -> Result<BigInt, E> {
    Ok(signed(false, &euclid([magnitude(left), magnitude(right)], &mut Default::default(), pace)?))
}

pub fn isqrt<E>(number: IntRef, pace: Pace<E>) -> Result<BigInt, E> {
    Ok(signed(false, &root(&magnitude(number), pace)?))
}

/// The decimal digits of the magnitude.
pub fn decimal_digits<E>(number: IntRef, pace: Pace<E>) -> Result<Vec<u8>, E> {
    let mut digits = Vec::new();
    write_decimal(&magnitude(number), (number.bit_length() * 30_103 / 100_000 + 1) as usize, &mut digits, pace)?;
    digits.drain(..digits.iter().position(|&digit| digit != b'0').unwrap_or(digits.len() - 1));
    Ok(digits)
}

pub(crate) fn parse<E>(is_negative: bool, digits: &str, radix: u32, pace: Pace<E>) -> Result<BigInt, E> {
    Ok(signed(is_negative, &read(digits, radix, pace)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_give_what_whole_operations_do() {
        let (mut state, pace): (u64, Pace<()>) = (11, &|| Ok(()));
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            state.rotate_left(29)
        };
        for _ in 0..400 {
            let [left, right, small] = [90, 50, 3].map(|most| {
                let limbs = (0..random() % most).map(|_| [0, u64::MAX, random(), random()][random() as usize % 4]);
                let limbs = Vec::from_iter(limbs);
                IntRef::new(random() % 2 == 0, &limbs).build(Owned)
            });
            let (a, b, exponent) = (left.view(), right.view(), BigInt::from(i128::from(random() % 9)));
            assert_eq!(mul(a, b, pace).ok(), crate::mul(a, b, Owned).ok());
            assert_eq!(pow(b, exponent.view(), pace).ok(), crate::pow(b, exponent.view(), Owned).ok());
            assert_eq!(isqrt(a, pace), Ok(crate::isqrt(a, Owned)));
            assert_eq!(decimal_digits(a, pace), Ok(a.digits(10)));
            assert_eq!(parse(a.negative, str::from_utf8(&a.digits(10)).unwrap(), 10, pace), Ok(left.clone()));
            if !b.is_zero() {
                assert_eq!(div_mod(a, b, pace), Ok(crate::div_mod(a, b)));
                assert_eq!(gcd(a, b, pace), Ok(crate::gcd(a, b, Owned)));
                assert_eq!(pow_mod(a, small.view(), b, pace), Ok(crate::pow_mod(a, small.view(), b, Owned)));
            }
        }
    }

    #[test]
    fn a_failing_pace_ends_the_operation() {
        assert_eq!(isqrt(IntRef::new(false, &[7; 100]), &|| Err("stop")), Err("stop"));
    }
}
