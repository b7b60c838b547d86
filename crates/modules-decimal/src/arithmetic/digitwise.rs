//! The operations that take a coefficient for a row of as many digits as the precision.

use super::{Ascii, Calculation, Natural, Number};

/// The digits of a number that has only zeros and ones, and neither a sign nor an exponent.
fn bits(operand: &Number) -> Option<Ascii> {
    let is_plain = operand.is_finite() && !operand.is_negative && operand.exponent == 0;
    is_plain.then(|| operand.coefficient.to_digits()).filter(|digits| digits.iter().all(|&digit| digit <= b'1'))
}

impl Calculation {
    fn logical(&mut self, left: &Number, right: &Number, combine: fn(bool, bool) -> bool) -> Number {
        let (Some(left), Some(right)) = (bits(left), bits(right)) else { return self.invalid() };
        let bit = |digits: &[u8], place: usize| digits.iter().nth_back(place) == Some(&b'1');
        let places = (0..left.len().max(right.len()).min(self.rules.precision as usize)).rev();
        let digits =
            Ascii::from_iter(places.map(|place| b'0' + u8::from(combine(bit(&left, place), bit(&right, place)))));
        Number::new(false, Natural::from_digits(&digits), 0)
    }

    pub fn and(&mut self, left: &Number, right: &Number) -> Number {
        self.logical(left, right, |left, right| left & right)
    }

    pub fn or(&mut self, left: &Number, right: &Number) -> Number {
        self.logical(left, right, |left, right| left | right)
    }

    pub fn xor(&mut self, left: &Number, right: &Number) -> Number {
        self.logical(left, right, |left, right| left ^ right)
    }

    pub fn invert(&mut self, operand: &Number) -> Number {
        let Some(nines) = Natural::nines(self.rules.precision as u64) else { return self.exhausted() };
        self.xor(operand, &Number::new(false, nines.divided_by(&9.into()).0, 0))
    }

    /// Moves the digits by `count` places. `rearrange` gets them, the count and the precision.
    fn moved(
        &mut self,
        operand: &Number,
        count: &Number,
        rearrange: fn(Natural, i64, u64) -> Option<Natural>,
    ) -> Number {
        let precision = self.rules.precision;
        self.by_count(operand, count, precision, |calculation, steps| {
            match rearrange(operand.coefficient.last_digits(precision as u64), steps, precision as u64) {
                Some(coefficient) => Number { coefficient, ..*operand },
                None => calculation.exhausted(),
            }
        })
    }

    pub fn shift(&mut self, operand: &Number, count: &Number) -> Number {
        self.moved(operand, count, |digits, steps, precision| match u64::try_from(steps) {
            Ok(left) => digits.last_digits(precision - left).scaled(left),
            Err(_) => Some(digits.truncated(steps.unsigned_abs()).0),
        })
    }

    pub fn rotate(&mut self, operand: &Number, count: &Number) -> Number {
        self.moved(operand, count, |digits, steps, precision| {
            let left = steps.rem_euclid(precision as i64) as u64;
            Some(digits.last_digits(precision - left).scaled(left)?.plus(&digits.truncated(precision - left).0))
        })
    }
}
