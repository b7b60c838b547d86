//! Sums, products and quotients.

use super::condition::*;
use super::{Calculation, Natural, Number, Rounding};
use std::cmp::Ordering;

/// `dividend / divisor` for finite numbers that are not zero, and whether that is exact.
///
/// If it is, its exponent is as near to the difference of theirs as can be. If not, it has more than `digits` digits.
pub fn quotient(dividend: &Number, divisor: &Number, digits: i64) -> Option<(Number, bool)> {
    let attempt = |zeros: i64| {
        let (whole, is_exact) = dividend.coefficient.scaled_quotient(zeros as u64, &divisor.coefficient)?;
        let is_negative = dividend.is_negative != divisor.is_negative;
        let result = Number::new(is_negative, whole, dividend.exponent - divisor.exponent - zeros);
        Some((if is_exact { result.stripped(zeros) } else { result }, is_exact))
    };
    let zeros = (digits + 1 + divisor.digits() - dividend.digits()).max(0);
    // A quotient that ends at all ends within this many more digits, which may be far fewer than the precision.
    let enough = 4 * divisor.digits();
    if zeros > 100 + 8 * enough
        && let exact @ (_, true) = attempt(enough)?
    {
        return Some(exact);
    }
    attempt(zeros)
}

/// A division that stops at the units.
struct Division {
    quotient: Natural,
    remainder: Number,
    /// With the remainder's exponent. `None` if it is more than ten times the dividend.
    divisor: Option<Natural>,
}

impl Calculation {
    #[inline(always)]
    pub fn add(&mut self, left: &Number, right: &Number) -> Number {
        self.sum(left, right, right.is_negative)
    }

    #[inline(always)]
    pub fn subtract(&mut self, left: &Number, right: &Number) -> Number {
        self.sum(left, right, !right.is_negative)
    }

    #[inline(always)]
    fn sum(&mut self, left: &Number, right: &Number, is_right_negative: bool) -> Number {
        let Some((first, second)) = left.aligned_words(right) else {
            return self.general_sum(left, right, is_right_negative);
        };
        let signed =
            |magnitude: u128, is_negative: bool| if is_negative { -(magnitude as i128) } else { magnitude as i128 };
        match signed(first, left.is_negative) + signed(second, is_right_negative) {
            // The sign of a zero has rules of its own.
            0 => self.general_sum(left, right, is_right_negative),
            sum => self.finish(Number::new(
                sum < 0,
                Natural::from_wide(sum.unsigned_abs()),
                left.exponent.min(right.exponent),
            )),
        }
    }

    fn general_sum(&mut self, left: &Number, right: &Number, is_right_negative: bool) -> Number {
        if !(left.is_finite() && right.is_finite()) {
            return self.propagate(&[left, right]).unwrap_or_else(|| match (left.is_infinite(), right.is_infinite()) {
                (true, true) if left.is_negative != is_right_negative => self.invalid(),
                (true, _) => left.clone(),
                _ => Number::infinity(is_right_negative),
            });
        }
        let sum = match left.exponent.cmp(&right.exponent) {
            Ordering::Equal => Some(self.aligned_sum(
                (left.is_negative, &left.coefficient),
                (is_right_negative, &right.coefficient),
                left.exponent,
            )),
            Ordering::Greater => self.unaligned_sum((left.is_negative, left), (is_right_negative, right)),
            Ordering::Less => self.unaligned_sum((is_right_negative, right), (left.is_negative, left)),
        };
        self.finish_some(sum)
    }

    #[inline(always)]
    fn aligned_sum(&self, left: (bool, &Natural), right: (bool, &Natural), exponent: i64) -> Number {
        let (is_negative, magnitude) = match left.0 == right.0 {
            true => (left.0, left.1.plus(right.1)),
            false => match left.1.cmp(right.1) {
                Ordering::Greater => (left.0, left.1.minus(right.1)),
                Ordering::Less => (right.0, right.1.minus(left.1)),
                Ordering::Equal => (self.rules.rounding == Rounding::Floor, Natural::ZERO),
            },
        };
        Number::new(is_negative, magnitude, exponent)
    }

    /// Each operand comes with the sign that it is to have. `coarse` has the higher exponent.
    fn unaligned_sum(
        &self,
        (coarse_sign, coarse): (bool, &Number),
        (fine_sign, fine): (bool, &Number),
    ) -> Option<Number> {
        // All that lies wholly below this place rounds alike, so the gap need never be filled with more zeros.
        let negligible = coarse.exponent.min(coarse.adjusted() - self.rules.precision) - 2;
        let (addend, exponent) = match fine.adjusted() < negligible && !coarse.is_zero() {
            true if fine.is_zero() => (&Natural::ZERO, negligible),
            true => (&Natural::ONE, negligible),
            false => (&fine.coefficient, fine.exponent),
        };
        Some(self.aligned_sum((coarse_sign, &coarse.padded_to(exponent)?.coefficient), (fine_sign, addend), exponent))
    }

    pub fn plus(&mut self, operand: &Number) -> Number {
        self.signed(operand, operand.is_negative)
    }

    pub fn minus(&mut self, operand: &Number) -> Number {
        self.signed(operand, !operand.is_negative)
    }

    pub fn abs(&mut self, operand: &Number) -> Number {
        self.signed(operand, false)
    }

    /// Like adding to zero, which loses the sign of a zero.
    fn signed(&mut self, operand: &Number, is_negative: bool) -> Number {
        let is_negative = is_negative && (!operand.is_zero() || self.rules.rounding == Rounding::Floor);
        self.propagate(&[operand]).unwrap_or_else(|| self.finish(operand.with_sign(is_negative)))
    }

    /// Neither is a NaN.
    #[inline(always)]
    fn exact_product(&mut self, left: &Number, right: &Number) -> Number {
        let is_negative = left.is_negative != right.is_negative;
        if left.is_finite() && right.is_finite() {
            Number::new(is_negative, left.coefficient.times(&right.coefficient), left.exponent + right.exponent)
        } else if left.is_zero() || right.is_zero() {
            self.invalid()
        } else {
            Number::infinity(is_negative)
        }
    }

    #[inline(always)]
    pub fn multiply(&mut self, left: &Number, right: &Number) -> Number {
        let is_short = |operand: &Number| operand.is_finite() && operand.coefficient.word().is_some();
        if !(is_short(left) && is_short(right)) {
            return self.general_product(left, right);
        }
        let product = self.exact_product(left, right);
        self.finish(product)
    }

    fn general_product(&mut self, left: &Number, right: &Number) -> Number {
        if left.is_nan() || right.is_nan() {
            return self.propagate(&[left, right]).unwrap_or(Number::NAN);
        }
        let product = match left.coefficient.is_zero() || right.coefficient.is_zero() {
            true => self.exact_product(left, right),
            false => {
                let (kept, dropped, is_exact) =
                    left.coefficient.shortened_product(&right.coefficient, self.rules.precision as u64 + 1);
                let exponent = left.exponent + right.exponent + dropped as i64;
                Number::new(
                    left.is_negative != right.is_negative,
                    if is_exact { kept } else { kept.sticky() },
                    exponent,
                )
            }
        };
        self.finish(product)
    }

    pub fn fused_multiply_add(&mut self, left: &Number, right: &Number, addend: &Number) -> Number {
        let product = self.propagate(&[left, right]).unwrap_or_else(|| self.exact_product(left, right));
        if self.conditions & INVALID_OPERATION == 0 { self.add(&product, addend) } else { product }
    }

    /// The result of a division whose dividend is not finite, or whose divisor is a NaN or zero.
    #[inline]
    fn special_quotient(&mut self, dividend: &Number, divisor: &Number) -> Option<Number> {
        if dividend.is_finite() && !divisor.is_nan() && !divisor.is_zero() {
            return None;
        }
        Some(self.propagate(&[dividend, divisor]).unwrap_or_else(|| {
            if divisor.is_infinite() {
                return self.invalid();
            } else if dividend.is_zero() {
                return self.fail(DIVISION_UNDEFINED);
            }
            self.conditions |= if dividend.is_finite() { DIVISION_BY_ZERO } else { 0 };
            Number::infinity(dividend.is_negative != divisor.is_negative)
        }))
    }

    pub fn divide(&mut self, dividend: &Number, divisor: &Number) -> Number {
        let zero = |exponent| Number::new(dividend.is_negative != divisor.is_negative, Natural::ZERO, exponent);
        if let Some(special) = self.special_quotient(dividend, divisor) {
            return special;
        } else if divisor.is_infinite() {
            self.conditions |= CLAMPED;
            return zero(self.rules.tiny_exponent());
        } else if dividend.is_zero() {
            return self.finish(zero(dividend.exponent - divisor.exponent));
        }
        match quotient(dividend, divisor, self.rules.precision) {
            Some((exact, true)) => self.finish(exact),
            Some((cut, false)) => self.finish(Number { coefficient: cut.coefficient.sticky(), ..cut }),
            None => self.exhausted(),
        }
    }

    /// The dividend is finite, and the divisor is neither a NaN nor zero. An error is a condition.
    fn division(&self, dividend: &Number, divisor: &Number) -> Result<Division, u32> {
        let exponent = if divisor.is_finite() { dividend.exponent.min(divisor.exponent) } else { dividend.exponent };
        let align = |operand: &Number| operand.padded_to(exponent).ok_or(INSUFFICIENT_STORAGE);
        let excess = dividend.adjusted() - divisor.adjusted();
        if dividend.is_zero() || divisor.is_infinite() || excess < -1 {
            return Ok(Division { quotient: Natural::ZERO, remainder: align(dividend)?, divisor: None });
        } else if excess > self.rules.precision {
            return Err(DIVISION_IMPOSSIBLE);
        }
        let divisor = align(divisor)?.coefficient;
        let (quotient, remainder) = align(dividend)?.coefficient.divided_by(&divisor);
        let remainder = Number::new(dividend.is_negative, remainder, exponent);
        self.check_quotient(&quotient).map(|()| Division { quotient, remainder, divisor: Some(divisor) })
    }

    fn check_quotient(&self, quotient: &Natural) -> Result<(), u32> {
        if quotient.digits() as i64 > self.rules.precision { Err(DIVISION_IMPOSSIBLE) } else { Ok(()) }
    }

    fn whole_quotient(&mut self, dividend: &Number, divisor: &Number, quotient: Natural) -> Number {
        let quotient = Number::new(dividend.is_negative != divisor.is_negative, quotient, 0);
        if divisor.is_infinite() { quotient } else { self.finish(quotient) }
    }

    pub fn divide_integer(&mut self, dividend: &Number, divisor: &Number) -> Number {
        self.special_quotient(dividend, divisor).unwrap_or_else(|| match self.division(dividend, divisor) {
            Ok(division) => self.whole_quotient(dividend, divisor, division.quotient),
            Err(condition) => self.fail(condition),
        })
    }

    pub fn divide_with_remainder(&mut self, dividend: &Number, divisor: &Number) -> (Number, Number) {
        if let Some(special) = self.special_quotient(dividend, divisor) {
            let remainder = if special.is_nan() { special.clone() } else { self.invalid() };
            return (special, remainder);
        }
        match self.division(dividend, divisor) {
            Ok(Division { quotient, remainder, .. }) => {
                (self.whole_quotient(dividend, divisor, quotient), self.finish(remainder))
            }
            Err(condition) => (self.fail(condition), Number::NAN),
        }
    }

    fn remainder_by(
        &mut self,
        dividend: &Number,
        divisor: &Number,
        choose: impl FnOnce(&Self, Division) -> Result<Number, u32>,
    ) -> Number {
        self.propagate(&[dividend, divisor]).unwrap_or_else(|| {
            let remainder = match (dividend.is_infinite(), divisor.is_zero()) {
                (false, false) => self.division(dividend, divisor).and_then(|division| choose(self, division)),
                _ if dividend.is_zero() => Err(DIVISION_UNDEFINED),
                _ => Err(INVALID_OPERATION),
            };
            match remainder {
                Ok(remainder) => self.finish(remainder),
                Err(condition) => self.fail(condition),
            }
        })
    }

    pub fn remainder(&mut self, dividend: &Number, divisor: &Number) -> Number {
        self.remainder_by(dividend, divisor, |_, division| Ok(division.remainder))
    }

    pub fn remainder_near(&mut self, dividend: &Number, divisor: &Number) -> Number {
        self.remainder_by(dividend, divisor, |calculation, Division { quotient, remainder, divisor }| {
            let Some(divisor) = divisor else { return Ok(remainder) };
            let shortfall = divisor.minus(&remainder.coefficient);
            if shortfall > remainder.coefficient || (shortfall == remainder.coefficient && !quotient.is_odd()) {
                return Ok(remainder);
            }
            calculation.check_quotient(&quotient.plus(&Natural::ONE))?;
            Ok(Number::new(!remainder.is_negative, shortfall, remainder.exponent))
        })
    }
}
