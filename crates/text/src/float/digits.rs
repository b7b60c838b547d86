//! The decimal digits of a finite float, ignoring its sign.

use std::fmt::Write;

use arrayvec::ArrayString;

/// No float has a non-zero digit past this many places.
const MAX_PLACES: usize = 1074;

/// The number `0.DIGITS * 10**point`. There are no leading or trailing zeros; zero has no digits and a point of 1.
pub(super) struct Digits {
    text: ArrayString<{ MAX_PLACES + 320 }>,
    pub point: isize,
}

impl Digits {
    pub fn new() -> Self {
        Self { text: ArrayString::new(), point: 1 }
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// Takes the digits of a decimal literal, with an optional point and exponent.
    fn set(&mut self, literal: &str, mut point: isize) {
        self.text.clear();
        let mut fractional = false;
        for (index, byte) in literal.bytes().enumerate() {
            match byte {
                b'.' => fractional = true,
                b'e' => {
                    point += literal[index + 1..].parse::<isize>().expect("an exponent");
                    break;
                }
                b'0' if self.text.is_empty() => point -= isize::from(fractional),
                _ => {
                    point += isize::from(!fractional);
                    self.text.push(byte.into());
                }
            }
        }
        self.text.truncate(self.text.trim_end_matches('0').len());
        self.point = if self.text.is_empty() { 1 } else { point };
    }

    fn set_formatted(&mut self, arguments: std::fmt::Arguments<'_>) {
        let mut literal = ArrayString::<{ MAX_PLACES + 320 }>::new();
        literal.write_fmt(arguments).expect("room for any float");
        self.set(&literal, 0);
    }

    /// The fewest digits that read back as `value`.
    pub fn shortest(&mut self, value: f64) {
        self.set(zmij::Buffer::new().format_finite(value.abs()), 0);
    }

    /// Rounds to `count` significant digits, which is at least one.
    pub fn significant(&mut self, value: f64, count: usize) {
        self.set_formatted(format_args!("{:.*e}", (count - 1).min(MAX_PLACES), value.abs()));
    }

    /// Rounds to `places` digits after the point.
    pub fn fixed(&mut self, value: f64, places: usize) {
        match scaled_integer(value, places) {
            Some(scaled) => self.set(itoa::Buffer::new().format(scaled), -(places as isize)),
            None => self.set_formatted(format_args!("{:.*}", places.min(MAX_PLACES), value.abs())),
        }
    }
}

/// The integers for which a finite `|value|` is `mantissa * 2**exponent`.
#[inline]
pub fn decompose(value: f64) -> (u64, i32) {
    let (biased, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

/// The float nearest to `mantissa * 2**exponent`. `inexact` says that non-zero bits follow a wide mantissa.
pub fn scale(mantissa: u64, exponent: i64, inexact: bool) -> f64 {
    let zeros = mantissa.leading_zeros();
    let top = exponent.saturating_add(63 - i64::from(zeros));
    if mantissa == 0 || top < -1075 {
        return 0.0;
    } else if top > 1023 {
        return f64::INFINITY;
    }
    let dropped = 11 + (-1022 - top).max(0) as u32;
    let kept = shift_rounding(u128::from(mantissa << zeros | u64::from(inexact)), dropped) as u64;
    // The leading bit, and any carry out of the rounding, add themselves to the exponent field.
    f64::from_bits(((top.max(-1022) + 1022) as u64) * (1 << 52) + kept)
}

/// Divides by `2**shift`, rounding half to even.
#[inline]
fn shift_rounding(value: u128, shift: u32) -> u128 {
    (value + (1 << (shift - 1)) - 1 + (value >> shift & 1)) >> shift
}

/// `|value| * 10**places` rounded half to even, in the common case that machine integers can compute it.
#[inline]
fn scaled_integer(value: f64, places: usize) -> Option<u64> {
    let (mantissa, exponent) = decompose(value);
    if places > 19 || !(-120..0).contains(&exponent) {
        return None;
    }
    shift_rounding(u128::from(mantissa) * u128::from(10u64.pow(places as u32)), -exponent as u32).try_into().ok()
}

/// The float nearest to `value` rounded half to even at `places` decimal places. Infinite on overflow.
pub fn round(value: f64, places: isize) -> f64 {
    if !value.is_finite() || places > 323 {
        return value;
    } else if places < -308 {
        return 0.0f64.copysign(value);
    }
    let mut digits = Digits::new();
    if let Ok(places) = usize::try_from(places) {
        if let Some(scaled @ ..0x20_0000_0000_0000) = scaled_integer(value, places) {
            // Both operands are exact, so the quotient is rounded once.
            return (scaled as f64 / 10u64.pow(places as u32) as f64).copysign(value);
        }
        digits.fixed(value, places);
    } else {
        digits.fixed(value, MAX_PLACES);
        match digits.point + places {
            count @ 1.. => digits.significant(value, count as usize),
            0 if digits.as_bytes() > b"5".as_slice() => digits.set("1", -places),
            _ => digits.set("0", 0),
        }
    }
    format!("0.{}e{}", digits.text, digits.point).parse::<f64>().expect("a literal").copysign(value)
}
