//! Roots, powers and logarithms.
//!
//! An irrational result is approximated with more and more digits, until it is clear which way it rounds.

use super::basic::quotient;
use super::condition::*;
use super::fixed_point::FixedPoint;
use super::{Calculation, Natural, Number, Rounding, Rules};
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::SquareRootRem;
use std::cmp::Ordering;

const ONE: Number = Number::new(false, Natural::ONE, 0);
const ZERO: Number = Number::new(false, Natural::ZERO, 0);
/// The exponential of a number whose first digit is in a higher place is beyond the range of every context.
const HIGHEST_USEFUL_PLACE: i64 = 21;
/// By how many units in its last place an approximation may be off.
const ERROR: u64 = 3;

enum Estimate {
    Exact(Number),
    Near(Number),
}

impl Calculation {
    /// Asks `estimate` for more and more digits. Beyond `patience` of them, a result that still cannot be told from a
    /// boundary of rounding is taken to be on it. Returns a number that is safe to round.
    fn refine(&self, patience: i64, estimate: impl Fn(i64) -> Option<Estimate>) -> Option<Number> {
        let (precision, mut spare) = (self.rules.precision, 4);
        loop {
            let near = match estimate(precision + spare)? {
                Estimate::Exact(exact) => return Some(exact),
                Estimate::Near(near) => near,
            };
            if let excess @ 3.. = near.digits() - precision {
                // The boundaries are the multiples of half a unit in the last place.
                let halves = |bound: Natural| bound.plus(&bound).truncated(excess as u64).0;
                let above = halves(near.coefficient.plus(&ERROR.into()));
                if halves(near.coefficient.minus(&ERROR.into())) == above {
                    return Some(near);
                } else if precision + spare > patience {
                    return Some(Number::new(near.is_negative, above.times(&5.into()), near.exponent + excess - 1));
                }
            }
            spare *= 3;
        }
    }

    /// For the functions that the specification rounds to the nearest, whatever the rules say.
    fn finish_to_nearest(&mut self, number: Option<Number>) -> Number {
        let mut nearest = Self::new(Rules { rounding: Rounding::HalfEven, ..self.rules });
        let result = nearest.finish_some(number);
        self.conditions |= nearest.conditions;
        result
    }

    pub fn square_root(&mut self, operand: &Number) -> Number {
        if let Some(nan) = self.propagate(&[operand]) {
            return nan;
        } else if operand.is_negative && !operand.is_zero() {
            return self.invalid();
        } else if operand.is_infinite() {
            return operand.clone();
        }
        let root = |places: i64| {
            let exponent = (operand.exponent >> 1) - places;
            let (root, remainder) = operand.padded_to(2 * exponent)?.coefficient.to_binary().sqrt_rem();
            Some((Number::new(operand.is_negative, Natural::from_binary(&root), exponent), remainder.is_zero()))
        };
        // Pairs of zeros make no square of what is none, so the digits as they are show whether the root is exact.
        let result = root(0).and_then(|(rough, is_exact)| match is_exact {
            true => Some(rough),
            false => {
                let (cut, _) = root((self.rules.precision + 1 - rough.digits()).max(0))?;
                Some(Number { coefficient: cut.coefficient.sticky(), ..cut })
            }
        });
        self.finish_to_nearest(result)
    }

    /// The exponential of an argument whose first digit is in about this place, if that is all it takes to round it.
    fn extreme_exp(&self, place: i64, is_negative: bool) -> Option<Option<Number>> {
        let places = self.rules.precision + 2;
        if place > HIGHEST_USEFUL_PLACE {
            Some(Some(Number::new(
                false,
                Natural::ONE,
                if is_negative { -Number::BEYOND_RANGE } else { Number::BEYOND_RANGE },
            )))
        } else if place < -places - 3 {
            let nudge = |one: Natural| if is_negative { one.minus(&Natural::ONE) } else { one.plus(&Natural::ONE) };
            Some(Natural::ONE.scaled(places as u64).map(|one| Number::new(false, nudge(one), -places)))
        } else {
            None
        }
    }

    pub fn exp(&mut self, operand: &Number) -> Number {
        if let Some(nan) = self.propagate(&[operand]) {
            return nan;
        } else if operand.is_infinite() {
            return if operand.is_negative { ZERO } else { operand.clone() };
        } else if operand.is_zero() {
            return ONE;
        }
        let result = self.extreme_exp(operand.adjusted(), operand.is_negative).unwrap_or_else(|| {
            self.refine(i64::MAX, |digits| {
                let scale = FixedPoint::with_places(digits)?;
                Some(Estimate::Near(scale.exp(FixedPoint::times(scale.one(), operand), digits)))
            })
        });
        self.finish_to_nearest(result)
    }

    /// `exact` gives the logarithm of ten to a power, if that is an integer.
    fn logarithm(
        &mut self,
        operand: &Number,
        exact: fn(i64) -> Option<i64>,
        near: fn(FixedPoint, &Number) -> dashu_int::IBig,
    ) -> Number {
        if let Some(nan) = self.propagate(&[operand]) {
            return nan;
        } else if operand.is_zero() {
            return Number::infinity(true);
        } else if operand.is_negative {
            return self.invalid();
        } else if operand.is_infinite() {
            return operand.clone();
        }
        let stripped = operand.stripped(i64::MAX);
        let result = match exact(stripped.exponent).filter(|_| stripped.coefficient == Natural::ONE) {
            Some(integer) => Some(integer.into()),
            None => self.refine(i64::MAX, |digits| {
                let places = digits - place_of_logarithm(operand).min(0);
                let scale = FixedPoint::with_places(places)?;
                Some(Estimate::Near(scale.to_decimal(near(scale, operand), places, 0)))
            }),
        };
        self.finish_to_nearest(result)
    }

    pub fn ln(&mut self, operand: &Number) -> Number {
        self.logarithm(operand, |tens| (tens == 0).then_some(0), FixedPoint::ln)
    }

    pub fn log10(&mut self, operand: &Number) -> Number {
        self.logarithm(operand, Some, FixedPoint::log10)
    }

    pub fn power(&mut self, base: &Number, exponent: &Number) -> Number {
        if let Some(nan) = self.propagate(&[base, exponent]) {
            return nan;
        }
        let is_integer = exponent.is_integer();
        if if base.is_zero() { exponent.is_zero() } else { base.is_negative && !is_integer } {
            return self.invalid();
        } else if exponent.is_zero() {
            return ONE;
        }
        let is_negative = base.is_negative && exponent.is_odd_integer();
        let against_one = base.compare_magnitudes(&ONE);
        let shrinks = against_one.is_lt() != exponent.is_negative;
        let magnitude = if against_one == Ordering::Equal && !is_integer {
            Some(ONE)
        } else if base.coefficient.is_zero() || exponent.is_infinite() {
            return if shrinks { ZERO.with_sign(is_negative) } else { Number::infinity(is_negative) };
        } else if let Some(count) = exponent.to_i64() {
            self.integer_power(base, count)
        } else if against_one == Ordering::Equal {
            self.integer_power(base, if exponent.is_negative { -1 } else { i64::MAX })
        } else {
            self.extreme_exp(exponent.adjusted() + place_of_logarithm(base), shrinks).unwrap_or_else(|| {
                self.refine(2 * (self.rules.precision + base.digits() + exponent.digits()), |digits| {
                    let scale = FixedPoint::with_places(digits + exponent.adjusted().max(0))?;
                    Some(Estimate::Near(scale.exp(FixedPoint::times(scale.ln(base), exponent), digits)))
                })
            })
        };
        if is_integer {
            return self.finish_some(magnitude.map(|magnitude| Number { is_negative, ..magnitude }));
        }
        // With any other exponent, even a result that happens to be exact has all its digits and counts as inexact.
        let full = |number: Number| number.padded_to(number.exponent.min(number.adjusted() - self.rules.precision + 1));
        let result = self.finish_some(magnitude.and_then(full));
        self.conditions |= INEXACT | ROUNDED | if self.conditions & SUBNORMAL == 0 { 0 } else { UNDERFLOW };
        result
    }

    /// Of the magnitude, by repeated squaring.
    fn integer_power(&self, base: &Number, count: i64) -> Option<Number> {
        let (stripped, times) = (base.with_sign(false).stripped(i64::MAX), count.unsigned_abs());
        self.refine(i64::MAX, |digits| {
            // Each truncation's relative error is multiplied by at most the count.
            let working = digits + i64::from(times.ilog10()) + 3;
            let (factor, mut is_exact) =
                if count < 0 { quotient(&ONE, &stripped, working)? } else { (stripped.clone(), true) };
            let growth = if factor.coefficient == Natural::ONE { 0 } else { factor.digits() as u64 };
            if growth.saturating_mul(times).min(working as u64) > Natural::MAX_DIGITS {
                return None;
            }
            let (mut power, mut exponent) = (factor.coefficient.clone(), i128::from(factor.exponent));
            let mut multiply = |left: &Natural, right: &Natural, exponent: i128, digits: i64| {
                let (kept, dropped, _) = left.shortened_product(right, digits as u64);
                is_exact &= dropped == 0;
                (kept, exponent + i128::from(dropped))
            };
            for bit in (0..times.ilog2()).rev() {
                (power, exponent) = multiply(&power, &power, 2 * exponent, working);
                if times >> bit & 1 == 1 {
                    (power, exponent) =
                        multiply(&power, &factor.coefficient, exponent + i128::from(factor.exponent), working);
                }
            }
            (power, exponent) = multiply(&power, &Natural::ONE, exponent, digits);
            let result = Number::new(false, power, Number::limited_exponent(exponent));
            if !is_exact {
                return Some(Estimate::Near(result));
            }
            // The zeros that were stripped come back, as far as they could show.
            let zeros = (stripped.exponent - base.exponent)
                .saturating_mul(count)
                .min(self.rules.precision + 1 - result.digits());
            result.padded_to(result.exponent - zeros.max(0)).map(Estimate::Exact)
        })
    }

    pub fn power_modulo(&mut self, base: &Number, exponent: &Number, modulus: &Number) -> Number {
        if let Some(nan) = self.propagate(&[base, exponent, modulus]) {
            return nan;
        }
        let is_defined = [base, exponent, modulus].iter().all(|operand| operand.is_integer())
            && !modulus.is_zero()
            && modulus.adjusted() < self.rules.precision
            && if exponent.is_zero() { !base.is_zero() } else { !exponent.is_negative };
        if !is_defined {
            return self.invalid();
        }
        let (Some(count), Some(modulus)) = (exponent.whole_part(), modulus.whole_part()) else {
            return self.exhausted();
        };
        let (ring, factor) = (ConstDivisor::new(modulus.to_binary()), base.stripped(i64::MAX));
        let tens = ring.reduce(10u8).pow(&UBig::from(factor.exponent.max(0) as u64));
        let residue = (ring.reduce(factor.coefficient.to_binary()) * tens).pow(&count.to_binary()).residue();
        let residue = if modulus == Natural::ONE { Natural::ZERO } else { Natural::from_binary(&residue) };
        Number::new(base.is_negative && count.is_odd(), residue, 0)
    }
}

/// The place of the first digit of the logarithm of a magnitude other than one, give or take one.
fn place_of_logarithm(operand: &Number) -> i64 {
    match operand.adjusted() {
        -1 | 0 => Calculation::new(Rules::WIDEST).subtract(&operand.with_sign(false), &ONE).adjusted(),
        tens => tens.unsigned_abs().ilog10().into(),
    }
}
