//! The rules that results obey, the conditions that operations raise, and the rounding that ends each of them.

use super::natural::Dropped;
use super::{Kind, Natural, Number};

/// What can happen in an operation, as bits.
pub mod condition {
    pub const CLAMPED: u32 = 1;
    pub const CONVERSION_SYNTAX: u32 = 1 << 1;
    pub const DIVISION_BY_ZERO: u32 = 1 << 2;
    pub const DIVISION_IMPOSSIBLE: u32 = 1 << 3;
    pub const DIVISION_UNDEFINED: u32 = 1 << 4;
    pub const INEXACT: u32 = 1 << 5;
    pub const INVALID_CONTEXT: u32 = 1 << 6;
    pub const INVALID_OPERATION: u32 = 1 << 7;
    pub const INSUFFICIENT_STORAGE: u32 = 1 << 8;
    pub const FLOAT_OPERATION: u32 = 1 << 9;
    pub const OVERFLOW: u32 = 1 << 10;
    pub const ROUNDED: u32 = 1 << 11;
    pub const SUBNORMAL: u32 = 1 << 12;
    pub const UNDERFLOW: u32 = 1 << 13;
}

use condition::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
    ZeroFiveUp,
}

impl Rounding {
    /// Whether an inexact result is the neighbour that is further from zero.
    #[inline(always)]
    fn goes_up(self, is_negative: bool, kept: &Natural, dropped: Dropped) -> bool {
        match self {
            Self::Up => true,
            Self::Down => false,
            Self::Ceiling => !is_negative,
            Self::Floor => is_negative,
            Self::HalfUp => dropped >= Dropped::Half,
            Self::HalfDown => dropped > Dropped::Half,
            Self::HalfEven => dropped > Dropped::Half || (dropped == Dropped::Half && kept.is_odd()),
            Self::ZeroFiveUp => kept.is_multiple_of_five(),
        }
    }
}

impl Number {
    /// Rounds a finite number to an exponent that is no lower than its own, and says whether that changed its value.
    #[inline(always)]
    pub fn rounded_to(&self, exponent: i64, rounding: Rounding) -> (Self, bool) {
        let (mut kept, dropped) = self.coefficient.truncated(exponent.abs_diff(self.exponent));
        if dropped != Dropped::Zero && rounding.goes_up(self.is_negative, &kept, dropped) {
            kept = kept.plus(&Natural::ONE);
        }
        (Self::new(self.is_negative, kept, exponent), dropped != Dropped::Zero)
    }

    /// Appends zeros to reach an exponent that is no higher than its own.
    #[inline(always)]
    pub fn padded_to(&self, exponent: i64) -> Option<Self> {
        Some(Self::new(self.is_negative, self.coefficient.scaled(self.exponent.abs_diff(exponent))?, exponent))
    }
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub precision: i64,
    /// The bounds on the exponent of a normal number's first digit.
    pub min_exponent: i64,
    pub max_exponent: i64,
    pub rounding: Rounding,
    /// No exponent is above [`Self::top_exponent`], as in the formats of IEEE 754.
    pub clamps: bool,
}

impl Rules {
    pub const MAX_PRECISION: i64 = 999_999_999_999_999_999;
    pub const MAX_EXPONENT: i64 = 999_999_999_999_999_999;
    pub const WIDEST: Self = Self {
        precision: Self::MAX_PRECISION,
        min_exponent: -Self::MAX_EXPONENT,
        max_exponent: Self::MAX_EXPONENT,
        rounding: Rounding::HalfEven,
        clamps: false,
    };

    /// The exponent of the smallest subnormal number.
    pub const fn tiny_exponent(self) -> i64 {
        self.min_exponent - self.precision + 1
    }

    /// The exponent of the largest number.
    pub const fn top_exponent(self) -> i64 {
        self.max_exponent - self.precision + 1
    }

    pub fn payload_digits(self) -> i64 {
        self.precision - i64::from(self.clamps)
    }
}

/// One operation under way.
pub struct Calculation {
    pub rules: Rules,
    pub conditions: u32,
}

impl Calculation {
    #[inline(always)]
    pub fn new(rules: Rules) -> Self {
        Self { rules, conditions: 0 }
    }

    /// Raises a condition whose result is a NaN.
    #[cold]
    pub fn fail(&mut self, condition: u32) -> Number {
        self.conditions |= condition;
        Number::NAN
    }

    pub fn invalid(&mut self) -> Number {
        self.fail(INVALID_OPERATION)
    }

    pub fn exhausted(&mut self) -> Number {
        self.fail(INSUFFICIENT_STORAGE)
    }

    /// Rounds a result, unless there was no room for it.
    #[inline(always)]
    pub fn finish_some(&mut self, number: Option<Number>) -> Number {
        match number {
            Some(number) => self.finish(number),
            None => self.exhausted(),
        }
    }

    /// The result if any operand is a NaN: the first that signals, or else the first.
    pub fn propagate(&mut self, operands: &[&Number]) -> Option<Number> {
        let signalling = operands.iter().find(|operand| operand.is_signalling());
        let nan = signalling.or_else(|| operands.iter().find(|operand| operand.is_nan()))?;
        self.conditions |= if nan.is_signalling() { INVALID_OPERATION } else { 0 };
        Some(self.finish(Number { kind: Kind::QuietNan, ..(*nan).clone() }))
    }

    /// Makes a number obey the rules.
    #[inline(always)]
    pub fn finish(&mut self, number: Number) -> Number {
        let usual_exponents = self.rules.min_exponent..=self.rules.top_exponent();
        let fits =
            number.is_finite() && number.digits() <= self.rules.precision && usual_exponents.contains(&number.exponent);
        if fits { number } else { self.fit(number) }
    }

    fn fit(&mut self, mut number: Number) -> Number {
        let rules = self.rules;
        let highest = if rules.clamps { rules.top_exponent() } else { rules.max_exponent };
        if !number.is_finite() {
            return Number { coefficient: number.coefficient.last_digits(rules.payload_digits() as u64), ..number };
        } else if number.is_zero() {
            let exponent = number.exponent.min(highest).max(rules.tiny_exponent());
            self.conditions |= if exponent == number.exponent { 0 } else { CLAMPED };
            return Number { exponent, ..number };
        }
        let adjusted = number.adjusted();
        let is_subnormal = adjusted < rules.min_exponent;
        let lowest = (adjusted - rules.precision + 1).max(rules.tiny_exponent());
        self.conditions |= if is_subnormal { SUBNORMAL } else { 0 };
        if number.exponent < lowest {
            let is_inexact;
            (number, is_inexact) = number.rounded_to(lowest, rules.rounding);
            self.note_rounding(is_inexact);
            if is_subnormal && is_inexact {
                self.conditions |= UNDERFLOW | if number.is_zero() { CLAMPED } else { 0 };
            } else if number.digits() > rules.precision {
                number = number.stripped(1);
            }
        }
        if number.adjusted() > rules.max_exponent {
            self.conditions |= OVERFLOW | INEXACT | ROUNDED;
            let is_infinite = rules.rounding.goes_up(number.is_negative, &Natural::ONE, Dropped::AboveHalf);
            return if is_infinite { Number::infinity(number.is_negative) } else { self.largest(number.is_negative) };
        } else if number.exponent > highest {
            self.conditions |= CLAMPED;
            return number.padded_to(highest).unwrap_or_else(|| self.exhausted());
        }
        number
    }

    #[inline(always)]
    pub fn note_rounding(&mut self, is_inexact: bool) {
        self.conditions |= ROUNDED | if is_inexact { INEXACT } else { 0 };
    }

    /// The finite number that is furthest from zero.
    pub fn largest(&mut self, is_negative: bool) -> Number {
        match Natural::nines(self.rules.precision as u64) {
            Some(nines) => Number::new(is_negative, nines, self.rules.top_exponent()),
            None => self.exhausted(),
        }
    }

    /// Rounds a number that was given from outside. A payload that is too long is an error, and is not cut.
    pub fn admit(&mut self, number: Number) -> Number {
        let is_overlong =
            number.is_nan() && !number.coefficient.is_zero() && number.digits() > self.rules.payload_digits();
        if is_overlong { self.fail(CONVERSION_SYNTAX) } else { self.finish(number) }
    }

    /// Takes a number that was given from outside as it is, if any context could hold it.
    #[inline]
    pub fn admit_exactly(&mut self, number: Number) -> Number {
        if number.is_representable() { number } else { self.invalid() }
    }
}
