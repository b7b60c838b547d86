//! Laying out the digits of a float.

use std::fmt::Write;

use super::digits::{Digits, decompose};
use crate::TextBuf;

/// Where the digits stop, and when an exponent is used.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Notation {
    /// As few digits as read back exactly, as in `repr`.
    #[default]
    Shortest,
    /// `e`, with this many digits after the point.
    Exponent(usize),
    /// `f`, with this many digits after the point.
    Fixed(usize),
    /// `g`, with this many significant digits.
    General(usize),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub notation: Notation,
    /// Always write the point, and keep the trailing zeros of [`Notation::General`].
    pub alternate: bool,
    /// Make a whole number look like a float.
    pub point_zero: bool,
    /// Drop the sign of what rounds to zero.
    pub unsigned_zero: bool,
    pub upper: bool,
}

/// Calls `consume` with the `repr` of `value`.
#[inline]
pub fn repr<R>(value: f64, consume: impl FnOnce(&[u8]) -> R) -> R {
    // In this range the library's layout is Python's.
    if (1e-4..1e15).contains(&value.abs()) || value == 0.0 {
        return consume(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    let mut out = TextBuf::new();
    write(&mut out, value, Style { point_zero: true, ..Style::default() });
    consume(&out.into_bytes().unwrap_or_default())
}

/// Appends `value`, with a minus sign if it has one.
pub fn write(out: &mut TextBuf, value: f64, style: Style) {
    if !value.is_finite() {
        let name = if value.is_nan() { ["nan", "NAN"] } else { ["inf", "INF"] };
        out.push_repeated(b'-'.into(), usize::from(value < 0.0));
        return out.push_str(name[usize::from(style.upper)]);
    }
    let mut digits = Digits::new();
    // How many digits to write at least, from the first significant one.
    let (scientific, wanted) = match style.notation {
        Notation::Shortest => {
            digits.shortest(value);
            (!(-3..=16).contains(&digits.point), 0)
        }
        Notation::Exponent(places) => {
            digits.significant(value, places + 1);
            (true, places as isize + 1)
        }
        Notation::Fixed(places) => {
            digits.fixed(value, places);
            (false, digits.point + places as isize)
        }
        Notation::General(count) => {
            digits.significant(value, count.max(1));
            let count = count.max(1) as isize;
            let plain = -3..=count - isize::from(style.point_zero);
            (!plain.contains(&digits.point), if style.alternate { count } else { 0 })
        }
    };
    let (significant, point) = (digits.as_bytes(), if scientific { 1 } else { digits.point });
    let zeros = |out: &mut TextBuf, count: isize| out.push_repeated(b'0'.into(), count.max(0) as usize);
    if value.is_sign_negative() && !(style.unsigned_zero && significant.is_empty()) {
        out.push_char('-');
    }
    let (whole, fraction) = significant.split_at((point.max(0) as usize).min(significant.len()));
    out.push_latin1(whole);
    zeros(out, point.max(1) - whole.len() as isize);
    let places = (wanted.max(significant.len() as isize) - point).max(isize::from(style.point_zero && !scientific));
    if places > 0 || style.alternate {
        out.push_char('.');
        zeros(out, -point);
        out.push_latin1(fraction);
        zeros(out, places + point.min(0) - fraction.len() as isize);
    }
    if scientific {
        let _ = write!(out, "{}{:+03}", if style.upper { 'E' } else { 'e' }, digits.point - 1);
    }
}

/// The exact value in hexadecimal, as `float.hex` writes it.
pub fn hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match decompose(value) {
        _ if value.is_nan() => "nan".into(),
        _ if value.is_infinite() => format!("{sign}inf"),
        (0, _) => format!("{sign}0x0.0p+0"),
        (mantissa, exponent) => {
            format!("{sign}0x{}.{:013x}p{:+}", mantissa >> 52, mantissa & ((1 << 52) - 1), exponent + 52)
        }
    }
}
