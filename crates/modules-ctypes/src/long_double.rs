//! C's `long double`, for which Rust has no type: x87's 80 bits, or elsewhere IEEE's 128.
//!
//! Both have a sign, 15 bits of exponent and then the significand, whose leading one only x87 stores.

const STORES_LEADING_ONE: bool = cfg!(target_arch = "x86_64");
const FRACTION_BITS: u32 = if STORES_LEADING_ONE { 63 } else { 112 };
const EXPONENT_SHIFT: u32 = FRACTION_BITS + STORES_LEADING_ONE as u32;
const BIAS: i32 = 16383;
const NOT_FINITE: u128 = 0x7fff;

pub fn widen(number: f64) -> u128 {
    let (exponent, fraction) = ((number.to_bits() >> 52 & 0x7ff) as i32, number.to_bits() & ((1 << 52) - 1));
    let (exponent, significand) = match (exponent, fraction) {
        (0, 0) => (0, 0),
        (0, _) => {
            let shift = fraction.leading_zeros() - 11;
            ((BIAS - 1022 - shift as i32) as u128, fraction << shift)
        }
        (0x7ff, _) => (NOT_FINITE, fraction | 1 << 52),
        _ => ((exponent - 1023 + BIAS) as u128, fraction | 1 << 52),
    };
    let stored = u128::from(significand) << (FRACTION_BITS - 52) & ((1 << EXPONENT_SHIFT) - 1);
    (u128::from(number.is_sign_negative()) << 15 | exponent) << EXPONENT_SHIFT | stored
}

pub fn narrow(bits: u128) -> f64 {
    let (exponent, fraction) = (bits >> EXPONENT_SHIFT & NOT_FINITE, bits & ((1 << FRACTION_BITS) - 1));
    let magnitude = match exponent {
        0 => 0.0,
        NOT_FINITE if fraction == 0 => f64::INFINITY,
        NOT_FINITE => f64::NAN,
        _ => {
            // Two steps, because the power alone may be out of range where the product is not.
            let power = (exponent as i32 - BIAS).clamp(-1100, 1100);
            let significand = (fraction | 1 << FRACTION_BITS) as f64 / (1u128 << FRACTION_BITS) as f64;
            significand * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    if bits >> (EXPONENT_SHIFT + 15) & 1 == 1 { -magnitude } else { magnitude }
}
