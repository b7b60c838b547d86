//! The coefficient of a number.

use super::limbs::{self, BASE, DIGITS, Divisor, Limbs};
use super::text::Ascii;
use super::wide::multiply_and_divide;
use dashu_int::UBig;
use smallvec::smallvec;
use std::cmp::Ordering;

/// The most digits that fit two machine words whatever they are.
const SMALL_DIGITS: u64 = 2 * DIGITS;

static POWERS: [u128; SMALL_DIGITS as usize + 1] = {
    let (mut powers, mut exponent) = ([1; SMALL_DIGITS as usize + 1], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// A natural number. One of up to 38 digits is always in binary, in the value itself.
#[derive(Clone, PartialEq, Eq)]
pub enum Natural {
    Small { low: u64, high: u64 },
    Large(Box<[u64]>),
}

/// How digits that are dropped compare with half a unit of the last that is kept.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Dropped {
    Zero,
    BelowHalf,
    Half,
    AboveHalf,
}

impl Dropped {
    /// `leading` is the first `count` of the digits.
    #[inline(always)]
    fn new(leading: u128, count: u64, has_more: bool) -> Self {
        match leading.cmp(&(POWERS[count as usize] / 2)) {
            _ if leading == 0 && !has_more => Self::Zero,
            Ordering::Less => Self::BelowHalf,
            Ordering::Equal if !has_more => Self::Half,
            _ => Self::AboveHalf,
        }
    }
}

#[inline(always)]
fn digits_of(number: u128) -> u64 {
    // 1233 / 4096 is just below the logarithm of two.
    let estimate = (u128::BITS - (number | 1).leading_zeros()) as usize * 1233 / 4096;
    estimate as u64 + u64::from((number | 1) >= POWERS[estimate])
}

#[inline(always)]
fn split_small(number: u128, count: u64) -> (u128, u128) {
    if count <= DIGITS {
        let (high, low) = Divisor::power_of_ten(count).divide_wide(number);
        return (high, low.into());
    }
    POWERS.get(count as usize).map_or((0, number), |power| (number / power, number % power))
}

impl From<u64> for Natural {
    #[inline(always)]
    fn from(low: u64) -> Self {
        Self::Small { low, high: 0 }
    }
}

impl Natural {
    pub const ZERO: Self = Self::Small { low: 0, high: 0 };
    pub const ONE: Self = Self::Small { low: 1, high: 0 };
    /// A result that would be longer is refused before any memory is taken.
    pub const MAX_DIGITS: u64 = 1 << 32;

    #[inline(always)]
    pub fn from_wide(number: u128) -> Self {
        if number < POWERS[SMALL_DIGITS as usize] {
            return Self::Small { low: number as u64, high: (number >> 64) as u64 };
        }
        Self::from_full_words(number)
    }

    #[cold]
    fn from_full_words(number: u128) -> Self {
        Self::from_limbs(limbs::from_binary(&number.into()))
    }

    fn from_limbs(mut limbs: Limbs) -> Self {
        match *limbs::trimmed(&limbs) {
            [] => Self::ZERO,
            [only] => only.into(),
            [low, high] => Self::from_wide(limbs::join(high, low)),
            ref long => {
                limbs.truncate(long.len());
                Self::Large(limbs.into_boxed_slice())
            }
        }
    }

    pub fn from_binary(number: &UBig) -> Self {
        u128::try_from(number).map_or_else(|_| Self::from_limbs(limbs::from_binary(number)), Self::from_wide)
    }

    /// Takes ASCII digits.
    pub fn from_digits(digits: &[u8]) -> Self {
        let limb = |digits: &[u8]| digits.iter().fold(0, |high, digit| 10 * high + u64::from(digit - b'0'));
        match digits.len() as u64 {
            ..=DIGITS => limb(digits).into(),
            _ => Self::from_limbs(digits.rchunks(DIGITS as usize).map(limb).collect()),
        }
    }

    /// The largest number with `count` digits.
    pub fn nines(count: u64) -> Option<Self> {
        Some(Self::ONE.scaled(count)?.minus(&Self::ONE))
    }

    #[inline(always)]
    pub fn small(&self) -> Option<u128> {
        if let Self::Small { low, high } = *self { Some(u128::from(high) << 64 | u128::from(low)) } else { None }
    }

    #[inline(always)]
    pub fn word(&self) -> Option<u64> {
        if let Self::Small { low, high: 0 } = *self { Some(low) } else { None }
    }

    /// The limbs, without leading zeros. Those of a small number are put in `room`.
    #[inline]
    fn limbs<'a>(&'a self, room: &'a mut [u64; 2]) -> &'a [u64] {
        if let Self::Large(limbs) = self {
            return limbs;
        }
        (room[1], room[0]) = Divisor::BASE.divide(self.small().unwrap_or_default());
        limbs::trimmed(room)
    }

    pub fn to_binary(&self) -> UBig {
        self.small().map_or_else(|| limbs::to_binary(self.limbs(&mut [0; 2])), UBig::from)
    }

    pub fn heap_size(&self) -> usize {
        if let Self::Large(limbs) = self { size_of_val(&**limbs) } else { 0 }
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.word() == Some(0)
    }

    #[inline(always)]
    pub fn is_odd(&self) -> bool {
        match self {
            Self::Small { low, .. } => low % 2 == 1,
            Self::Large(limbs) => limbs[0] % 2 == 1,
        }
    }

    #[inline]
    pub fn is_multiple_of_five(&self) -> bool {
        match self {
            // Two to the power of 64 leaves one.
            Self::Small { low, high } => (low % 5 + high % 5).is_multiple_of(5),
            Self::Large(limbs) => limbs[0].is_multiple_of(5),
        }
    }

    /// Zero has one digit.
    #[inline(always)]
    pub fn digits(&self) -> u64 {
        match self {
            Self::Large(limbs) => (limbs.len() as u64 - 1) * DIGITS + digits_of(limbs[limbs.len() - 1].into()),
            _ => digits_of(self.small().unwrap_or_default()),
        }
    }

    /// Zero has none.
    pub fn trailing_zeros(&self) -> u64 {
        let room = &mut [0; 2];
        let Some((index, &(mut limb))) = self.limbs(room).iter().enumerate().find(|(_, limb)| **limb != 0) else {
            return 0;
        };
        let mut zeros = index as u64 * DIGITS;
        for count in [16, 8, 4, 2, 1] {
            if limb.is_multiple_of(10u64.pow(count)) {
                (limb, zeros) = (limb / 10u64.pow(count), zeros + u64::from(count));
            }
        }
        zeros
    }

    pub fn push_digits(&self, out: &mut Ascii) {
        let (room, mut buffer) = (&mut [0; 2], itoa::Buffer::new());
        let (first, rest) = self.limbs(room).split_last().unwrap_or((&0, &[]));
        out.extend_from_slice(buffer.format(*first).as_bytes());
        out.reserve(rest.len() * DIGITS as usize);
        for &limb in rest.iter().rev() {
            // All but the first digit, behind a one that keeps the leading zeros.
            const TENTH: u64 = BASE / 10;
            out.push(b'0' + (limb / TENTH) as u8);
            out.extend_from_slice(&buffer.format(TENTH + limb % TENTH).as_bytes()[1..]);
        }
    }

    pub fn to_digits(&self) -> Ascii {
        let mut digits = Ascii::new();
        self.push_digits(&mut digits);
        digits
    }

    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        match (self.small(), other.small()) {
            (Some(left), Some(right)) => Self::from_wide(left + right),
            _ if self.digits() < other.digits() => other.plus_shorter(self),
            _ => self.plus_shorter(other),
        }
    }

    fn plus_shorter(&self, other: &Self) -> Self {
        let mut sum = Limbs::from_slice(self.limbs(&mut [0; 2]));
        if limbs::add(&mut sum, other.limbs(&mut [0; 2])) {
            sum.push(1);
        }
        Self::from_limbs(sum)
    }

    /// The other is no larger.
    #[inline(always)]
    pub fn minus(&self, other: &Self) -> Self {
        match (self.small(), other.small()) {
            (Some(left), Some(right)) => Self::from_wide(left - right),
            _ => self.long_minus(other),
        }
    }

    fn long_minus(&self, other: &Self) -> Self {
        let mut difference = Limbs::from_slice(self.limbs(&mut [0; 2]));
        limbs::subtract(&mut difference, other.limbs(&mut [0; 2]));
        Self::from_limbs(difference)
    }

    #[inline(always)]
    pub fn times(&self, other: &Self) -> Self {
        match (self.word(), other.word()) {
            (Some(left), Some(right)) => Self::from_wide(u128::from(left) * u128::from(right)),
            _ => self.long_times(other),
        }
    }

    fn long_times(&self, other: &Self) -> Self {
        match self.small().zip(other.small()).and_then(|(left, right)| left.checked_mul(right)) {
            Some(product) if product < POWERS[SMALL_DIGITS as usize] => Self::from_wide(product),
            _ if self.is_zero() || other.is_zero() => Self::ZERO,
            _ => Self::from_limbs(limbs::multiply(self.limbs(&mut [0; 2]), other.limbs(&mut [0; 2]))),
        }
    }

    /// The product of two that are not zero, cut to `digits` digits or one more. Also returns how many were dropped, and
    /// whether those were all zeros.
    #[inline]
    pub fn shortened_product(&self, other: &Self, digits: u64) -> (Self, u64, bool) {
        let excess = (self.digits() + other.digits() - 1).saturating_sub(digits);
        if let (Some(left), Some(right), Some(&divisor)) = (self.small(), other.small(), POWERS.get(excess as usize))
            && digits < SMALL_DIGITS
        {
            let (kept, is_exact) = multiply_and_divide(left, right, divisor);
            return (Self::from_wide(kept), excess, is_exact);
        }
        let product = self.times(other);
        let (kept, dropped) = if excess == 0 { (product, Dropped::Zero) } else { product.truncated(excess) };
        (kept, excess, dropped == Dropped::Zero)
    }

    /// The quotient after appending zeros, and whether it is exact. `None` if that makes too many digits.
    #[inline]
    pub fn scaled_quotient(&self, zeros: u64, divisor: &Self) -> Option<(Self, bool)> {
        if let Some(small_divisor) = divisor.small()
            && self.digits() + zeros < SMALL_DIGITS + divisor.digits()
            && let Some(dividend) = self.scaled(zeros.saturating_sub(SMALL_DIGITS))?.small()
        {
            let (quotient, is_exact) =
                multiply_and_divide(dividend, POWERS[zeros.min(SMALL_DIGITS) as usize], small_divisor);
            return Some((Self::from_wide(quotient), is_exact));
        }
        let (quotient, remainder) = self.scaled(zeros)?.divided_by(divisor);
        Some((quotient, remainder.is_zero()))
    }

    /// Two one-word numbers, with zeros appended to the first, or to the second for a negative count.
    #[inline(always)]
    pub fn aligned_words(&self, other: &Self, zeros: i64) -> Option<(u128, u128)> {
        let (left, right) = (u128::from(self.word()?), u128::from(other.word()?));
        let power = u128::from(*POWERS[..DIGITS as usize].get(zeros.unsigned_abs() as usize)? as u64);
        Some(if zeros < 0 { (left, right * power) } else { (left * power, right) })
    }

    /// The quotient and the remainder. The divisor is not zero.
    pub fn divided_by(&self, divisor: &Self) -> (Self, Self) {
        if let (Some(dividend), Some(divisor)) = (self.small(), divisor.small()) {
            return (Self::from_wide(dividend / divisor), Self::from_wide(dividend % divisor));
        } else if self < divisor {
            return (Self::ZERO, self.clone());
        }
        let (quotient, remainder) = limbs::divide(self.limbs(&mut [0; 2]), divisor.limbs(&mut [0; 2]));
        (Self::from_limbs(quotient), Self::from_limbs(remainder))
    }

    pub fn modulo_word(&self, modulus: u64) -> u64 {
        let room = &mut [0; 2];
        self.limbs(room).iter().rfold(0, |high, &limb| (limbs::join(high, limb) % u128::from(modulus)) as u64)
    }

    /// Appends zeros. `None` if that makes too many digits.
    #[inline(always)]
    pub fn scaled(&self, count: u64) -> Option<Self> {
        match self.small() {
            Some(number) if count <= SMALL_DIGITS && number < POWERS[(SMALL_DIGITS - count) as usize] => {
                Some(Self::from_wide(number * POWERS[count as usize]))
            }
            _ => self.long_scaled(count),
        }
    }

    fn long_scaled(&self, count: u64) -> Option<Self> {
        if self.is_zero() || count == 0 {
            return Some(self.clone());
        } else if count > Self::MAX_DIGITS.saturating_sub(self.digits()) {
            return None;
        }
        let (room, zeros, mut scaled) = (&mut [0; 2], (count / DIGITS) as usize, Limbs::new());
        let limbs = self.limbs(room);
        scaled.try_reserve_exact(zeros + limbs.len() + 1).ok()?;
        scaled.resize(zeros, 0);
        scaled.extend_from_slice(limbs);
        let carried = limbs::shift_left(&mut scaled[zeros..], count % DIGITS);
        scaled.push(carried);
        Some(Self::from_limbs(scaled))
    }

    /// Drops the last `count` digits.
    #[inline(always)]
    pub fn truncated(&self, count: u64) -> (Self, Dropped) {
        match self.small() {
            Some(number) if (1..=SMALL_DIGITS).contains(&count) => {
                let (kept, dropped) = split_small(number, count);
                (Self::from_wide(kept), Dropped::new(dropped, count, false))
            }
            _ => self.long_truncated(count),
        }
    }

    fn long_truncated(&self, count: u64) -> (Self, Dropped) {
        if count == 0 || self.is_zero() {
            return (self.clone(), Dropped::Zero);
        } else if count > self.digits() {
            return (Self::ZERO, Dropped::BelowHalf);
        }
        let room = &mut [0; 2];
        let (below, above) = self.limbs(room).split_at((count / DIGITS) as usize);
        let mut kept = Limbs::from_slice(above);
        let (leading, leading_count, more) = match (count % DIGITS, below) {
            (0, [more @ .., leading]) => (*leading, DIGITS, more),
            (partial, _) => (limbs::shift_right(&mut kept, partial), partial, below),
        };
        (Self::from_limbs(kept), Dropped::new(leading.into(), leading_count, more.iter().any(|&limb| limb != 0)))
    }

    /// Keeps the last `count` digits.
    pub fn last_digits(&self, count: u64) -> Self {
        if count >= self.digits() || self.is_zero() {
            return self.clone();
        }
        let mut kept: Limbs = smallvec![0; (count / DIGITS) as usize + 1];
        let last = kept.len() - 1;
        kept.copy_from_slice(&self.limbs(&mut [0; 2])[..=last]);
        kept[last] %= BASE / POWERS[(DIGITS - count % DIGITS) as usize] as u64;
        Self::from_limbs(kept)
    }

    /// Makes the last digit stand for a remainder too, so that no rounding takes it for zero or for a half.
    #[inline(always)]
    pub fn sticky(self) -> Self {
        if self.is_multiple_of_five() { self.plus(&Self::ONE) } else { self }
    }
}

impl Ord for Natural {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Large(left), Self::Large(right)) => limbs::compare(left, right),
            _ => self.small().unwrap_or(u128::MAX).cmp(&other.small().unwrap_or(u128::MAX)),
        }
    }
}

impl PartialOrd for Natural {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
