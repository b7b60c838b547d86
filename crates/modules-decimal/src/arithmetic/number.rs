//! A decimal number, and what can be told of it without rounding.

use super::{Natural, Rules};
use dashu_int::UBig;

/// In the specification's total order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Finite,
    Infinite,
    SignallingNan,
    QuietNan,
}

/// Only a finite number has an exponent. The coefficient of a NaN is its payload, and that of an infinity is zero.
#[derive(Clone)]
pub struct Number {
    pub coefficient: Natural,
    pub exponent: i64,
    pub kind: Kind,
    pub is_negative: bool,
}

impl From<i64> for Number {
    #[inline(always)]
    fn from(integer: i64) -> Self {
        Self::new(integer < 0, integer.unsigned_abs().into(), 0)
    }
}

impl From<f64> for Number {
    /// Exact, since each halving is a multiplication by five and a shift of the point.
    fn from(float: f64) -> Self {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        let is_negative = float.is_sign_negative();
        if float.is_nan() {
            return Self::NAN;
        } else if float.is_infinite() {
            return Self::infinity(is_negative);
        } else if float == 0.0 {
            return Self::new(is_negative, Natural::ZERO, 0);
        }
        let (biased, fraction) = (float.abs().to_bits() >> FRACTION_BITS, float.to_bits() % (1 << FRACTION_BITS));
        let mantissa = fraction | u64::from(biased > 0) << FRACTION_BITS;
        let twos = biased.max(1) as i64 - 1075 + i64::from(mantissa.trailing_zeros());
        let odd = UBig::from(mantissa >> mantissa.trailing_zeros());
        let coefficient = if twos < 0 { odd * UBig::from(5u8).pow(-twos as usize) } else { odd << twos as usize };
        Self::new(is_negative, Natural::from_binary(&coefficient), twos.min(0))
    }
}

impl Number {
    pub const NAN: Self = Self { coefficient: Natural::ZERO, exponent: 0, kind: Kind::QuietNan, is_negative: false };
    /// An exponent that is far outside any context's range, yet can be added to without overflow.
    pub const BEYOND_RANGE: i64 = 4 * Rules::MAX_EXPONENT;

    #[inline(always)]
    pub const fn new(is_negative: bool, coefficient: Natural, exponent: i64) -> Self {
        Self { coefficient, exponent, kind: Kind::Finite, is_negative }
    }

    pub const fn infinity(is_negative: bool) -> Self {
        Self { coefficient: Natural::ZERO, exponent: 0, kind: Kind::Infinite, is_negative }
    }

    pub fn limited_exponent(exponent: i128) -> i64 {
        exponent.clamp((-Self::BEYOND_RANGE).into(), Self::BEYOND_RANGE.into()) as i64
    }

    pub fn with_sign(&self, is_negative: bool) -> Self {
        Self { is_negative, ..self.clone() }
    }

    #[inline(always)]
    pub fn is_finite(&self) -> bool {
        self.kind == Kind::Finite
    }

    pub fn is_infinite(&self) -> bool {
        self.kind == Kind::Infinite
    }

    #[inline(always)]
    pub fn is_nan(&self) -> bool {
        self.kind > Kind::Infinite
    }

    pub fn is_signalling(&self) -> bool {
        self.kind == Kind::SignallingNan
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.coefficient.is_zero()
    }

    #[inline(always)]
    pub fn digits(&self) -> i64 {
        self.coefficient.digits() as i64
    }

    /// The exponent of the first digit.
    #[inline(always)]
    pub fn adjusted(&self) -> i64 {
        self.exponent + self.digits() - 1
    }

    /// Both coefficients at the lower of the exponents, if the numbers are finite, short and not far apart.
    #[inline(always)]
    pub fn aligned_words(&self, other: &Self) -> Option<(u128, u128)> {
        let words = self.coefficient.aligned_words(&other.coefficient, self.exponent - other.exponent);
        words.filter(|_| self.is_finite() && other.is_finite())
    }

    /// Drops up to `most` trailing zeros.
    pub fn stripped(&self, most: i64) -> Self {
        let zeros = (self.coefficient.trailing_zeros() as i64).min(most).max(0);
        Self { coefficient: self.coefficient.truncated(zeros as u64).0, exponent: self.exponent + zeros, ..*self }
    }

    pub fn is_integer(&self) -> bool {
        self.is_zero() || (self.is_finite() && self.exponent + self.coefficient.trailing_zeros() as i64 >= 0)
    }

    pub fn is_odd_integer(&self) -> bool {
        self.is_integer() && self.exponent <= 0 && self.coefficient.truncated(self.exponent.unsigned_abs()).0.is_odd()
    }

    /// The magnitude without its fraction. `None` if that has too many digits.
    pub fn whole_part(&self) -> Option<Natural> {
        match self.exponent {
            ..0 => Some(self.coefficient.truncated(self.exponent.unsigned_abs()).0),
            zeros => self.coefficient.scaled(zeros as u64),
        }
    }

    pub fn to_i64(&self) -> Option<i64> {
        let fits = self.is_zero() || (self.is_integer() && self.adjusted() < 19);
        let magnitude = i64::try_from(fits.then(|| self.whole_part())??.word()?).ok()?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// Whether any context could hold it.
    #[inline]
    pub fn is_representable(&self) -> bool {
        self.exponent >= Rules::WIDEST.tiny_exponent() && self.adjusted() <= Rules::MAX_EXPONENT
    }

    pub fn is_subnormal(&self, rules: Rules) -> bool {
        self.is_finite() && !self.is_zero() && self.adjusted() < rules.min_exponent
    }

    pub fn is_normal(&self, rules: Rules) -> bool {
        self.is_finite() && !self.is_zero() && !self.is_subnormal(rules)
    }

    pub fn class(&self, rules: Rules) -> String {
        let class = match self.kind {
            Kind::QuietNan => return "NaN".into(),
            Kind::SignallingNan => return "sNaN".into(),
            Kind::Infinite => "Infinity",
            Kind::Finite if self.is_zero() => "Zero",
            Kind::Finite if self.is_subnormal(rules) => "Subnormal",
            Kind::Finite => "Normal",
        };
        format!("{}{class}", if self.is_negative { '-' } else { '+' })
    }

    pub fn has_same_quantum(&self, other: &Self) -> bool {
        (self.is_nan() && other.is_nan()) || (self.kind == other.kind && self.exponent == other.exponent)
    }
}
