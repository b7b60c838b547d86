//! Comparisons, and the operations that choose or step between numbers.

use super::condition::*;
use super::{Calculation, Natural, Number, Rounding, Rules};
use std::cmp::Ordering;

impl Number {
    /// Neither is a NaN.
    #[inline(always)]
    pub fn compare_magnitudes(&self, other: &Self) -> Ordering {
        self.aligned_words(other).map_or_else(|| self.compare_any_magnitudes(other), |(left, right)| left.cmp(&right))
    }

    fn compare_any_magnitudes(&self, other: &Self) -> Ordering {
        if self.exponent == other.exponent || self.coefficient.is_zero() || other.coefficient.is_zero() {
            return self.kind.cmp(&other.kind).then_with(|| self.coefficient.cmp(&other.coefficient));
        }
        self.adjusted().cmp(&other.adjusted()).then_with(|| {
            let against_longer = |short: &Self, long: &Self| {
                let (leading, has_more) = long.rounded_to(short.exponent, Rounding::Down);
                short.coefficient.cmp(&leading.coefficient).then(false.cmp(&has_more))
            };
            if self.exponent > other.exponent {
                against_longer(self, other)
            } else {
                against_longer(other, self).reverse()
            }
        })
    }

    /// Neither is a NaN.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        if self.is_zero() && other.is_zero() {
            Ordering::Equal
        } else {
            self.with_signs(other, self.compare_magnitudes(other))
        }
    }

    #[inline]
    fn with_signs(&self, other: &Self, magnitudes: Ordering) -> Ordering {
        other.is_negative.cmp(&self.is_negative).then(if self.is_negative { magnitudes.reverse() } else { magnitudes })
    }

    /// Orders representations, and not only values.
    pub fn compare_total(&self, other: &Self) -> Ordering {
        self.with_signs(other, self.compare_total_magnitudes(other))
    }

    pub fn compare_total_magnitudes(&self, other: &Self) -> Ordering {
        self.kind.cmp(&other.kind).then_with(|| self.compare_magnitudes(other)).then(self.exponent.cmp(&other.exponent))
    }
}

impl From<Ordering> for Number {
    fn from(order: Ordering) -> Self {
        (order as i64).into()
    }
}

impl Calculation {
    pub fn compare(&mut self, left: &Number, right: &Number) -> Number {
        self.propagate(&[left, right]).unwrap_or_else(|| left.compare(right).into())
    }

    pub fn compare_signal(&mut self, left: &Number, right: &Number) -> Number {
        self.conditions |= if left.is_nan() || right.is_nan() { INVALID_OPERATION } else { 0 };
        self.compare(left, right)
    }

    /// The operand that compares as `wanted` with the other. A number is preferred to a quiet NaN.
    fn choose(
        &mut self,
        left: &Number,
        right: &Number,
        compare: fn(&Number, &Number) -> Ordering,
        wanted: Ordering,
    ) -> Number {
        let chosen = match (left.is_nan(), right.is_nan()) {
            (false, false) if compare(left, right).then_with(|| left.compare_total(right)) == wanted => left,
            (false, false) => right,
            (false, true) if !right.is_signalling() => left,
            (true, false) if !left.is_signalling() => right,
            _ => return self.compare(left, right),
        };
        self.finish(chosen.clone())
    }

    pub fn max(&mut self, left: &Number, right: &Number) -> Number {
        self.choose(left, right, Number::compare, Ordering::Greater)
    }

    pub fn min(&mut self, left: &Number, right: &Number) -> Number {
        self.choose(left, right, Number::compare, Ordering::Less)
    }

    pub fn max_magnitude(&mut self, left: &Number, right: &Number) -> Number {
        self.choose(left, right, Number::compare_magnitudes, Ordering::Greater)
    }

    pub fn min_magnitude(&mut self, left: &Number, right: &Number) -> Number {
        self.choose(left, right, Number::compare_magnitudes, Ordering::Less)
    }

    pub fn next_plus(&mut self, operand: &Number) -> Number {
        self.propagate(&[operand]).unwrap_or_else(|| self.neighbour(operand, false))
    }

    pub fn next_minus(&mut self, operand: &Number) -> Number {
        self.propagate(&[operand]).unwrap_or_else(|| self.neighbour(operand, true))
    }

    fn neighbour(&mut self, operand: &Number, is_below: bool) -> Number {
        if operand.is_infinite() {
            return if operand.is_negative == is_below { operand.clone() } else { self.largest(operand.is_negative) };
        }
        let rounding = if is_below { Rounding::Floor } else { Rounding::Ceiling };
        let mut directed = Self::new(Rules { rounding, ..self.rules });
        let mut next = directed.finish(operand.clone());
        if directed.conditions & INEXACT == 0 {
            next = directed.add(operand, &Number::new(is_below, Natural::ONE, self.rules.tiny_exponent() - 1));
        }
        self.conditions |= directed.conditions & INSUFFICIENT_STORAGE;
        next
    }

    pub fn next_toward(&mut self, operand: &Number, goal: &Number) -> Number {
        if let Some(nan) = self.propagate(&[operand, goal]) {
            return nan;
        }
        let next = match operand.compare(goal) {
            Ordering::Equal => return operand.with_sign(goal.is_negative),
            order => self.neighbour(operand, order.is_gt()),
        };
        if next.is_infinite() {
            self.conditions |= OVERFLOW | INEXACT | ROUNDED;
        } else if next.adjusted() < self.rules.min_exponent {
            self.conditions |= UNDERFLOW | SUBNORMAL | INEXACT | ROUNDED | if next.is_zero() { CLAMPED } else { 0 };
        }
        next
    }
}
