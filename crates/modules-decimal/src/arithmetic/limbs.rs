//! Natural numbers as slices of 19-digit limbs, least significant first.
//!
//! A decimal base keeps rounding, aligning and printing linear. Only where that would be quadratic, in long products
//! and quotients, does the work go to a binary library.

use dashu_int::UBig;
use dashu_int::ops::DivRem;
use smallvec::{SmallVec, smallvec};
use std::cmp::Ordering;

pub const DIGITS: u64 = 19;
pub const BASE: u64 = 10u64.pow(DIGITS as u32);

/// Below these lengths the schoolbook methods win.
const LONG_PRODUCT: usize = 600;
const LONG_QUOTIENT: usize = 600;
const LONG_CONVERSION: usize = 32;

/// Has room for the intermediate results of the default precision.
pub type Limbs = SmallVec<[u64; 6]>;

/// Divides by multiplying, as in Möller and Granlund's "Improved division by invariant integers".
#[derive(Clone, Copy)]
pub struct Divisor {
    normalised: u64,
    reciprocal: u64,
    word_reciprocal: u64,
    shift: u32,
}

impl Divisor {
    pub const BASE: Self = Self::new(BASE);

    pub const fn new(divisor: u64) -> Self {
        let shift = divisor.leading_zeros();
        let normalised = divisor << shift;
        Self {
            normalised,
            reciprocal: (u128::MAX / normalised as u128) as u64,
            word_reciprocal: u64::MAX / divisor,
            shift,
        }
    }

    /// Ten to a power of at most [`DIGITS`].
    #[inline(always)]
    pub fn power_of_ten(exponent: u64) -> Self {
        static POWERS: [Divisor; DIGITS as usize + 1] = {
            let (mut powers, mut exponent) = ([Divisor::BASE; DIGITS as usize + 1], 0);
            while exponent < powers.len() {
                powers[exponent] = Divisor::new(10u64.pow(exponent as u32));
                exponent += 1;
            }
            powers
        };
        POWERS[exponent as usize]
    }

    /// The quotient must fit a word.
    #[inline(always)]
    pub fn divide(self, dividend: u128) -> (u64, u64) {
        let dividend = dividend << (self.shift % u64::BITS);
        let estimate = (u128::from(self.reciprocal) * (dividend >> 64)).wrapping_add(dividend);
        let mut quotient = ((estimate >> 64) as u64).wrapping_add(1);
        let mut remainder = (dividend as u64).wrapping_sub(quotient.wrapping_mul(self.normalised));
        if remainder > estimate as u64 {
            (quotient, remainder) = (quotient.wrapping_sub(1), remainder.wrapping_add(self.normalised));
        }
        if remainder >= self.normalised {
            (quotient, remainder) = (quotient + 1, remainder - self.normalised);
        }
        (quotient, remainder >> self.shift)
    }

    /// It is quicker than [`Self::divide`]: the reciprocal alone is at most one short.
    #[inline(always)]
    pub fn divide_word(self, dividend: u64) -> (u64, u64) {
        let divisor = self.normalised >> self.shift;
        let quotient = dividend.carrying_mul(self.word_reciprocal, 0).1;
        let remainder = dividend - quotient * divisor;
        if remainder >= divisor { (quotient + 1, remainder - divisor) } else { (quotient, remainder) }
    }

    #[inline(always)]
    pub fn divide_wide(self, dividend: u128) -> (u128, u64) {
        if let Ok(word) = dividend.try_into() {
            let (quotient, remainder) = self.divide_word(word);
            return (quotient.into(), remainder);
        }
        let (high, carried) = self.divide_word((dividend >> 64) as u64);
        let (low, remainder) = self.divide(u128::from(carried) << 64 | u128::from(dividend as u64));
        (u128::from(high) << 64 | u128::from(low), remainder)
    }
}

#[inline(always)]
pub fn join(high: u64, low: u64) -> u128 {
    u128::from(high) * u128::from(BASE) + u128::from(low)
}

pub fn trimmed(limbs: &[u64]) -> &[u64] {
    &limbs[..limbs.iter().rposition(|&limb| limb != 0).map_or(0, |last| last + 1)]
}

/// Neither has leading zeros.
pub fn compare(left: &[u64], right: &[u64]) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.iter().rev().cmp(right.iter().rev()))
}

/// Returns the carry.
pub fn add(target: &mut [u64], addend: &[u64]) -> bool {
    let (low, high) = target.split_at_mut(addend.len());
    let mut carry = false;
    let step = |limb: &mut u64, other: u64, carry: bool| {
        // With the bias, a sum that reaches the base carries out of the word.
        let (sum, carry) = other.wrapping_sub(BASE).carrying_add(*limb, carry);
        *limb = if carry { sum } else { sum.wrapping_add(BASE) };
        carry
    };
    for (limb, &other) in low.iter_mut().zip(addend) {
        carry = step(limb, other, carry);
    }
    carry && high.iter_mut().all(|limb| step(limb, 0, true))
}

#[inline(always)]
fn take_from(limb: &mut u64, amount: u64) -> bool {
    let (difference, borrows) = limb.overflowing_sub(amount);
    *limb = difference.wrapping_add(if borrows { BASE } else { 0 });
    borrows
}

/// The target is at least as large.
pub fn subtract(target: &mut [u64], subtrahend: &[u64]) {
    let (low, high) = target.split_at_mut(subtrahend.len());
    if low.iter_mut().zip(subtrahend).fold(false, |borrow, (limb, other)| take_from(limb, other + u64::from(borrow))) {
        _ = high.iter_mut().all(|limb| take_from(limb, 1));
    }
}

/// Multiplies by less than the base, and returns the limb that is carried out.
pub fn scale(limbs: &mut [u64], factor: u64) -> u64 {
    let mut carry = 0;
    for limb in limbs {
        let (high, low) = Divisor::BASE.divide(u128::from(*limb) * u128::from(factor));
        // The carry joins after the division, so that the divisions of successive limbs overlap.
        *limb = low;
        carry = high + u64::from(!take_from(limb, BASE - carry));
    }
    carry
}

/// Appends `count` zeros, fewer than a limb has, and returns the digits that no longer fit.
pub fn shift_left(limbs: &mut [u64], count: u64) -> u64 {
    let (divisor, factor) = (Divisor::power_of_ten(DIGITS - count), 10u64.pow(count as u32));
    limbs.iter_mut().fold(0, |carried, limb| {
        let (high, low) = divisor.divide_word(*limb);
        *limb = low * factor + carried;
        high
    })
}

/// Returns the remainder.
pub fn divide_by_limb(limbs: &mut [u64], divisor: Divisor) -> u64 {
    limbs.iter_mut().rfold(0, |carried, limb| {
        let remainder;
        (*limb, remainder) = divisor.divide(join(carried, *limb));
        remainder
    })
}

/// Drops the last `count` digits, fewer than a limb has, and returns them.
pub fn shift_right(limbs: &mut [u64], count: u64) -> u64 {
    let (divisor, factor) = (Divisor::power_of_ten(count), 10u64.pow((DIGITS - count) as u32));
    limbs.iter_mut().rfold(0, |carried, limb| {
        let (high, low) = divisor.divide_word(*limb);
        *limb = carried * factor + high;
        low
    })
}

/// Neither is empty. Each limb of the product is first a sum of products in three words.
pub fn multiply(left: &[u64], right: &[u64]) -> Limbs {
    if left.len().min(right.len()) >= LONG_PRODUCT {
        // With the limbs spread three words apart, one binary product holds all the sums side by side.
        let spread = |limbs: &[u64]| UBig::from_words(&Vec::from_iter(limbs.iter().flat_map(|&limb| [limb, 0, 0])));
        let product = if left == right { spread(left).sqr() } else { spread(left) * spread(right) };
        let word = |index| product.as_words().get(index).copied().unwrap_or(0);
        let sum = |index| (word(3 * index + 2), u128::from(word(3 * index + 1)) << 64 | u128::from(word(3 * index)));
        return carry_sums(left.len() + right.len(), sum);
    }
    carry_sums(left.len() + right.len(), |index| {
        let (first, end) = ((index + 1).saturating_sub(right.len()), left.len().min(index + 1));
        let pairs = left[first..end].iter().zip(right[..=index - first].iter().rev());
        pairs.fold((0, 0u128), |(top, sum), (&a, &b)| {
            let (sum, overflows) = sum.overflowing_add(u128::from(a) * u128::from(b));
            (top + u64::from(overflows), sum)
        })
    })
}

#[inline(always)]
fn carry_sums(length: usize, sum_at: impl Fn(usize) -> (u64, u128)) -> Limbs {
    let (mut limbs, mut carry): (Limbs, _) = (smallvec![0; length], 0u128);
    for (index, limb) in limbs.iter_mut().enumerate() {
        let (top, sum) = sum_at(index);
        let (sum, overflows) = sum.overflowing_add(carry);
        let (high, rest) = Divisor::BASE.divide(u128::from(top + u64::from(overflows)) << 64 | sum >> 64);
        let (low, remainder) = Divisor::BASE.divide(u128::from(rest) << 64 | u128::from(sum as u64));
        (*limb, carry) = (remainder, u128::from(high) << 64 | u128::from(low));
    }
    limbs
}

/// The quotient and the remainder. The divisor has no leading zero, and is no longer than the dividend.
pub fn divide(dividend: &[u64], divisor: &[u64]) -> (Limbs, Limbs) {
    let (length, mut rest) = (divisor.len(), Limbs::from_slice(dividend));
    if let &[divisor] = divisor {
        let remainder = divide_by_limb(&mut rest, Divisor::new(divisor));
        return (rest, smallvec![remainder]);
    } else if length.min(dividend.len() - length) >= LONG_QUOTIENT {
        let (quotient, remainder) = to_binary(dividend).div_rem(to_binary(divisor));
        return (from_binary(&quotient), from_binary(&remainder));
    }
    // Knuth's algorithm D.
    let (factor, mut divisor) = (BASE / (divisor[length - 1] + 1), Limbs::from_slice(divisor));
    scale(&mut divisor, factor);
    let carried = scale(&mut rest, factor);
    rest.push(carried);
    let (first, second, by_first) = (divisor[length - 1], divisor[length - 2], Divisor::new(divisor[length - 1]));
    let mut quotient: Limbs = smallvec![0; rest.len() - length];
    for (position, digit) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[position..=position + length];
        let (mut guess, excess) = by_first.divide(join(window[length], window[length - 1]));
        let mut excess = u128::from(excess);
        while guess >= BASE
            || (excess < BASE.into()
                && u128::from(guess) * u128::from(second) > join(excess as u64, window[length - 2]))
        {
            (guess, excess) = (guess - 1, excess + u128::from(first));
        }
        let mut borrow = 0;
        for (limb, &other) in window.iter_mut().zip(&divisor) {
            let (high, low) = Divisor::BASE.divide(u128::from(other) * u128::from(guess));
            borrow = high + u64::from(take_from(limb, low)) + u64::from(take_from(limb, borrow));
        }
        if take_from(&mut window[length], borrow) {
            guess -= 1;
            add(window, &divisor);
        }
        *digit = guess;
    }
    divide_by_limb(&mut rest[..length], Divisor::new(factor));
    (quotient, rest)
}

/// The base to the powers `LONG_CONVERSION << level`, for each level at which `length` limbs are split in two.
fn splitting_powers(length: usize) -> Vec<UBig> {
    let mut powers = Vec::new();
    while LONG_CONVERSION << powers.len() < length {
        powers.push(powers.last().map_or_else(|| UBig::from(BASE).pow(LONG_CONVERSION), UBig::sqr));
    }
    powers
}

pub fn to_binary(limbs: &[u64]) -> UBig {
    fn convert(limbs: &[u64], powers: &[UBig]) -> UBig {
        let [lower @ .., power] = powers else {
            return limbs.iter().rfold(UBig::ZERO, |high, &limb| high * BASE + limb);
        };
        let (low, high) = limbs.split_at(limbs.len().min(LONG_CONVERSION << lower.len()));
        convert(high, lower) * power + convert(low, lower)
    }
    convert(limbs, &splitting_powers(limbs.len()))
}

pub fn from_binary(number: &UBig) -> Limbs {
    fn convert(number: &UBig, powers: &[UBig], out: &mut [u64]) {
        if let [lower @ .., power] = powers {
            let (high, low) = number.div_rem(power);
            let (low_out, high_out) = out.split_at_mut(out.len().min(LONG_CONVERSION << lower.len()));
            convert(&low, lower, low_out);
            return convert(&high, lower, high_out);
        }
        let mut words = Limbs::from_slice(number.as_words());
        for limb in out {
            for word in words.iter_mut().rev() {
                (*word, *limb) = Divisor::BASE.divide(u128::from(*limb) << 64 | u128::from(*word));
            }
            words.truncate(trimmed(&words).len());
        }
    }
    // A limb holds more than 63 bits.
    let mut limbs: Limbs = smallvec![0; (64 * number.as_words().len()).div_ceil(63)];
    convert(number, &splitting_powers(limbs.len()), &mut limbs);
    limbs
}
