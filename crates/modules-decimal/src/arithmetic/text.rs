//! Reading and writing numbers.

use super::{Kind, Natural, Number, Rounding};
use smallvec::SmallVec;

/// Has room for any number of the default precision.
pub type Ascii = SmallVec<[u8; 64]>;

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

fn parse_special(is_negative: bool, text: &[u8]) -> Option<Number> {
    let (word, payload) = text.split_at(text.iter().position(u8::is_ascii_digit).unwrap_or(text.len()));
    let kind = match (&word.to_ascii_lowercase()[..], split_digits(payload)) {
        (b"inf" | b"infinity", ([], [])) => Kind::Infinite,
        (b"nan", (_, [])) => Kind::QuietNan,
        (b"snan", (_, [])) => Kind::SignallingNan,
        _ => return None,
    };
    Some(Number { coefficient: Natural::from_digits(payload), exponent: 0, kind, is_negative })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    /// With an exponent only if the number's own is positive, or many zeros would follow the point.
    General,
    /// Likewise, and the exponent is a multiple of three.
    Engineering,
    Exponential,
    Fixed,
}

/// Where the digits of a finite number go.
pub struct Layout {
    /// At least one digit is before the point.
    pub digits: Ascii,
    pub point: usize,
    pub exponent: Option<i64>,
}

impl Layout {
    pub fn push_exponent(&self, out: &mut Ascii, has_capitals: bool) {
        if let Some(exponent) = self.exponent {
            out.extend([if has_capitals { b'E' } else { b'e' }, if exponent < 0 { b'-' } else { b'+' }]);
            Natural::from(exponent.unsigned_abs()).push_digits(out);
        }
    }
}

impl Number {
    /// The exact value of a numeric string.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (is_negative, unsigned) = split_sign(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return parse_special(is_negative, unsigned);
        }
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', signed @ ..] => {
                let (is_negative, digits) = split_sign(signed);
                let ([_, ..], []) = split_digits(digits) else { return None };
                let append = |high: i64, digit: &u8| high.saturating_mul(10).saturating_add((digit - b'0').into());
                i128::from(digits.iter().fold(0, append)) * if is_negative { -1 } else { 1 }
            }
            _ => return None,
        };
        let mut digits = Ascii::from_slice(whole);
        digits.extend_from_slice(fraction);
        Some(Self::new(
            is_negative,
            Natural::from_digits(&digits),
            Self::limited_exponent(exponent - fraction.len() as i128),
        ))
    }

    /// Whether the general notation has no exponent for it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.exponent <= 0 && self.adjusted() >= -6
    }

    /// How many digits go before the point, which can be more than there are or fewer than none.
    #[inline]
    fn point(&self, notation: Notation) -> i64 {
        let plain = self.adjusted() + 1;
        match notation {
            Notation::Fixed => plain,
            Notation::General | Notation::Engineering if self.is_plain() => plain,
            Notation::Engineering if self.is_zero() => (plain + 1).rem_euclid(3) - 1,
            Notation::Engineering => (plain - 1).rem_euclid(3) + 1,
            Notation::General | Notation::Exponential => 1,
        }
    }

    #[inline]
    fn layout(&self, point: i64, always_has_exponent: bool) -> Layout {
        let mut digits = Ascii::from_elem(b'0', (1 - point).max(0) as usize);
        self.coefficient.push_digits(&mut digits);
        let exponent = Some(self.adjusted() + 1 - point).filter(|&exponent| exponent != 0 || always_has_exponent);
        let point = point.max(1) as usize;
        digits.resize(digits.len().max(point), b'0');
        Layout { digits, point, exponent }
    }

    /// Lays out a finite number. The precision counts the digits after the point, or all of them in the general
    /// notation. `None` if there would be too many.
    pub fn formatted(&self, notation: Notation, precision: Option<i64>, rounding: Rounding) -> Option<Layout> {
        let rescaled = |exponent| match exponent > self.exponent {
            true => Some(self.rounded_to(exponent, rounding).0),
            false => self.padded_to(exponent),
        };
        let significant =
            |count: i64| rescaled(self.adjusted() + 1 - count).map(|number| number.stripped(number.digits() - count));
        let mut number = match (notation, precision) {
            (Notation::Fixed, Some(places)) => rescaled(-places)?,
            (Notation::Exponential, Some(places)) if !self.is_zero() => significant(places + 1)?,
            (Notation::General, Some(count)) if self.digits() > count.max(1) => significant(count.max(1))?,
            _ => self.clone(),
        };
        if notation == Notation::Fixed && number.is_zero() {
            number.exponent = number.exponent.min(0);
        }
        let point = match (notation, precision) {
            (Notation::Exponential, Some(places)) if number.is_zero() => 1 - places,
            _ => number.point(notation),
        };
        (point.unsigned_abs() <= Natural::MAX_DIGITS).then(|| number.layout(point, notation == Notation::Exponential))
    }

    /// The word for a number that is not finite, and its payload.
    pub fn push_special(&self, out: &mut Ascii) {
        out.extend_from_slice(match self.kind {
            Kind::SignallingNan => b"sNaN",
            Kind::QuietNan => b"NaN",
            _ => b"Infinity",
        });
        if !self.coefficient.is_zero() {
            self.coefficient.push_digits(out);
        }
    }

    /// What [`Self::to_ascii`] gives for an everyday number, written backwards from the end of `room`.
    #[inline]
    pub fn to_short_ascii<'a>(&self, room: &'a mut [u8; 32]) -> Option<&'a [u8]> {
        let mut rest = self.coefficient.word().filter(|_| self.is_finite() && self.is_plain())?;
        let (mut start, mut place) = (room.len(), self.exponent);
        let mut prepend = |byte| {
            start -= 1;
            room[start] = byte;
        };
        while rest > 0 || place <= 0 {
            prepend(b'0' + (rest % 10) as u8);
            (rest, place) = (rest / 10, place + 1);
            if place == 0 {
                prepend(b'.');
            }
        }
        if self.is_negative {
            prepend(b'-');
        }
        Some(&room[start..])
    }

    /// In the general or the engineering notation.
    pub fn to_ascii(&self, notation: Notation, has_capitals: bool) -> Ascii {
        let mut out = Ascii::from_elem(b'-', self.is_negative.into());
        if !self.is_finite() {
            self.push_special(&mut out);
            return out;
        }
        let layout = self.layout(self.point(notation), false);
        let (whole, fraction) = layout.digits.split_at(layout.point);
        out.extend_from_slice(whole);
        if !fraction.is_empty() {
            out.push(b'.');
            out.extend_from_slice(fraction);
        }
        layout.push_exponent(&mut out, has_capitals);
        out
    }
}
