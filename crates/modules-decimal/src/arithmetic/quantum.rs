//! The operations on a number's exponent.

use super::condition::DIVISION_BY_ZERO;
use super::{Calculation, Number};

impl Calculation {
    #[inline]
    pub fn quantize(&mut self, operand: &Number, pattern: &Number) -> Number {
        if !(operand.is_finite() && pattern.is_finite()) {
            let are_infinite = operand.kind == pattern.kind;
            return self
                .propagate(&[operand, pattern])
                .unwrap_or_else(|| if are_infinite { operand.clone() } else { self.invalid() });
        }
        let (rules, exponent) = (self.rules, pattern.exponent);
        if !(rules.tiny_exponent()..=rules.max_exponent).contains(&exponent) {
            return self.invalid();
        } else if operand.is_zero() {
            return self.finish(Number { exponent, ..operand.clone() });
        } else if operand.adjusted() - exponent >= rules.precision {
            return self.invalid();
        }
        let (result, is_inexact) = match exponent > operand.exponent {
            true => operand.rounded_to(exponent, rules.rounding),
            false => (operand.padded_to(exponent).unwrap_or_else(|| self.exhausted()), false),
        };
        if result.digits() > rules.precision || result.adjusted() > rules.max_exponent {
            return self.invalid();
        } else if exponent > operand.exponent {
            self.note_rounding(is_inexact);
        }
        self.finish(result)
    }

    pub fn round_to_integral_exact(&mut self, operand: &Number) -> Number {
        if operand.exponent >= 0 {
            return self.propagate(&[operand]).unwrap_or_else(|| operand.clone());
        }
        let (result, is_inexact) = operand.rounded_to(0, self.rules.rounding);
        if !operand.is_zero() {
            self.note_rounding(is_inexact);
        }
        result
    }

    pub fn round_to_integral_value(&mut self, operand: &Number) -> Number {
        self.propagate(&[operand]).unwrap_or_else(|| Self::new(self.rules).round_to_integral_exact(operand))
    }

    /// Rounds, and then drops trailing zeros.
    pub fn reduce(&mut self, operand: &Number) -> Number {
        let rounded = self.propagate(&[operand]).unwrap_or_else(|| self.finish(operand.clone()));
        if !rounded.is_finite() || rounded.is_zero() {
            return Number { exponent: 0, ..rounded };
        }
        rounded.stripped(
            if self.rules.clamps { self.rules.top_exponent() } else { self.rules.max_exponent } - rounded.exponent,
        )
    }

    pub fn logb(&mut self, operand: &Number) -> Number {
        self.propagate(&[operand]).unwrap_or_else(|| {
            self.conditions |= if operand.is_zero() { DIVISION_BY_ZERO } else { 0 };
            match operand.coefficient.is_zero() {
                true => Number::infinity(operand.is_finite()),
                false => self.finish(operand.adjusted().into()),
            }
        })
    }

    /// Applies `change` to a finite operand and a count, which is to be an integer no further than `limit` from zero.
    pub fn by_count(
        &mut self,
        operand: &Number,
        count: &Number,
        limit: i64,
        change: impl FnOnce(&mut Self, i64) -> Number,
    ) -> Number {
        self.propagate(&[operand, count]).unwrap_or_else(|| match count.to_i64() {
            Some(steps) if count.exponent == 0 && steps.abs() <= limit => {
                if operand.is_infinite() {
                    operand.clone()
                } else {
                    change(self, steps)
                }
            }
            _ => self.invalid(),
        })
    }

    pub fn scaleb(&mut self, operand: &Number, count: &Number) -> Number {
        self.by_count(operand, count, 2 * (self.rules.max_exponent + self.rules.precision), |calculation, steps| {
            calculation.finish(Number { exponent: operand.exponent + steps, ..operand.clone() })
        })
    }
}
