//! Exponentials and logarithms in binary fixed point, where dropping digits is only a shift.

use super::{Natural, Number};
use dashu_int::ops::{BitTest, DivRemEuclid, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

/// Covers the errors of all the steps, and their growth in a product with a 64-bit exponent.
const GUARD_BITS: usize = 96;
/// How many bits of a logarithm the hardware is trusted with.
const HARDWARE_BITS: usize = 48;

fn ten_to(exponent: u64) -> UBig {
    UBig::from(10u8).pow(exponent as usize)
}

/// A scale: an integer stands for itself divided by two to the power of `bits`.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    bits: usize,
}

impl FixedPoint {
    /// A scale at which results are right to this many decimal places.
    pub fn with_places(places: i64) -> Option<Self> {
        (places as u64 <= Natural::MAX_DIGITS / 8).then(|| Self { bits: places as usize * 10 / 3 + GUARD_BITS })
    }

    pub fn one(self) -> IBig {
        IBig::ONE << self.bits
    }

    /// The product with a finite decimal, whose magnitude the caller has bounded.
    pub fn times(fixed: IBig, factor: &Number) -> IBig {
        let product = fixed * IBig::from_parts(Sign::from(factor.is_negative), factor.coefficient.to_binary());
        let power = ten_to(factor.exponent.unsigned_abs());
        if factor.exponent < 0 { product / power } else { product * power }
    }

    /// Truncates to `places` decimal places, and multiplies by ten to the power of `exponent`.
    pub fn to_decimal(self, fixed: IBig, places: i64, exponent: i64) -> Number {
        let (sign, magnitude) = fixed.into_parts();
        let coefficient = Natural::from_binary(&((magnitude * ten_to(places as u64)) >> self.bits));
        Number::new(sign == Sign::Negative, coefficient, exponent - places)
    }

    /// For an argument below four. It is halved until the series is short, and the sum is squared as many times.
    fn small_exp(self, argument: &IBig) -> IBig {
        let halvings = self.bits.isqrt() * 2 / 3;
        let bits = self.bits + halvings;
        let (mut term, mut sum) = (argument.clone(), (IBig::ONE << bits) + argument);
        for index in 2u64.. {
            term = ((term * argument) >> bits) / index;
            if term.is_zero() {
                break;
            }
            sum += &term;
        }
        IBig::from((0..halvings).fold(sum.unsigned_abs(), |power, _| power.sqr() >> bits) >> halvings)
    }

    /// For an argument between a quarter and ten. A rougher logarithm leaves only a ratio very near one to a series.
    fn small_ln(self, argument: &IBig) -> IBig {
        let rough = Self { bits: if self.bits > 16 * HARDWARE_BITS { self.bits / 8 } else { HARDWARE_BITS } };
        let leading = argument >> (self.bits - rough.bits);
        let unit = (1u64 << HARDWARE_BITS) as f64;
        let guess = match rough.bits {
            HARDWARE_BITS => IBig::from(((leading.to_f64().value() / unit).ln() * unit) as i64),
            _ => rough.small_ln(&leading),
        } << (self.bits - rough.bits);
        let power = self.small_exp(&guess);
        // ln(a / b) = 2 artanh((a - b) / (a + b))
        let mut term = ((argument - &power) << self.bits) / (argument + power);
        let (square, mut sum) = (term.sqr() >> self.bits, term.clone());
        for odd in (3u64..).step_by(2) {
            term = (term * &square) >> self.bits;
            if term.bit_len() <= 1 {
                break;
            }
            sum += &term / odd;
        }
        guess + (sum << 1)
    }

    fn ln_ten(self) -> IBig {
        /// The first 320 bits after the point serve the usual precisions.
        static KNOWN: std::sync::LazyLock<IBig> = std::sync::LazyLock::new(|| compute(FixedPoint { bits: KNOWN_BITS }));
        const KNOWN_BITS: usize = 320;
        fn compute(scale: FixedPoint) -> IBig {
            scale.small_ln(&(scale.one() * 10))
        }
        if self.bits < KNOWN_BITS - 16 { &*KNOWN >> (KNOWN_BITS - self.bits) } else { compute(self) }
    }

    /// A positive number as a power of ten, and the logarithm of the factor near one that is left.
    fn split_ln(self, operand: &Number) -> (i64, IBig) {
        let factor = |tens: i64| {
            Self::times(self.one(), &Number { exponent: operand.exponent - tens, ..operand.with_sign(false) })
        };
        let leading = operand.coefficient.truncated(operand.digits() as u64 - 1).0;
        let tens = operand.adjusted() + i64::from(leading > 2.into());
        (tens, self.small_ln(&factor(tens)))
    }

    /// Of the magnitude.
    pub fn ln(self, operand: &Number) -> IBig {
        match self.split_ln(operand) {
            (0, logarithm) => logarithm,
            (tens, logarithm) => logarithm + self.ln_ten() * tens,
        }
    }

    pub fn log10(self, operand: &Number) -> IBig {
        let (tens, logarithm) = self.split_ln(operand);
        (logarithm << self.bits) / self.ln_ten() + self.one() * tens
    }

    /// With at least `digits` digits.
    pub fn exp(self, argument: IBig, digits: i64) -> Number {
        if argument.bit_len() <= self.bits + 1 {
            return self.to_decimal(self.small_exp(&argument), digits, 0);
        }
        let (tens, rest) = argument.div_rem_euclid(self.ln_ten());
        let beyond = if tens.sign() == Sign::Negative { i128::MIN } else { i128::MAX };
        self.to_decimal(
            self.small_exp(&rest.into()),
            digits,
            Number::limited_exponent(tens.try_into().unwrap_or(beyond)),
        )
    }
}
