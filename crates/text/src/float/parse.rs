//! Reading floats and complex numbers from ASCII.

use std::borrow::Cow;

use super::scale;

fn trim(text: &[u8]) -> &[u8] {
    let is_text = |byte: &u8| !matches!(byte, 9..=13 | 32);
    let start = text.iter().position(is_text).unwrap_or(0);
    &text[start..text.iter().rposition(is_text).map_or(0, |last| last + 1)]
}

/// Splits off a sign, as 1 or -1.
fn sign(text: &[u8]) -> (f64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] | rest => (1.0, rest),
    }
}

/// Removes underscores, or gives `None` if one is not between two digits.
pub fn without_underscores(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(text.into());
    }
    let digit = |index: usize| text.get(index).is_some_and(u8::is_ascii_digit);
    let valid = (0..text.len()).all(|index| text[index] != b'_' || digit(index.wrapping_sub(1)) && digit(index + 1));
    valid.then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}

/// Reads the longest float at the start of `text`, and returns what follows it.
pub fn parse_prefix(text: &[u8]) -> Option<(f64, &[u8])> {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (unit, body) = sign(text);
    let mut end = digits(body);
    if body.get(end) == Some(&b'.') {
        end += 1 + digits(&body[end + 1..]);
    }
    if end == 0 {
        let starts =
            |name: &&str| body.get(..name.len()).is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes()));
        end = ["infinity", "inf", "nan"].into_iter().find(starts)?.len();
    } else if let [b'e' | b'E', rest @ ..] = &body[end..]
        && let exponent = sign(rest).1
        && let count @ 1.. = digits(exponent)
    {
        end = body.len() - exponent.len() + count;
    }
    let magnitude: f64 = str::from_utf8(&body[..end]).ok()?.parse().ok()?;
    Some((magnitude.copysign(unit), &body[end..]))
}

/// Reads what `float()` accepts.
pub fn parse(text: &[u8]) -> Option<f64> {
    str::from_utf8(&without_underscores(trim(text))?).ok()?.parse().ok()
}

/// Reads what `complex()` accepts, apart from underscores.
pub fn parse_complex(text: &[u8]) -> Option<(f64, f64)> {
    let imaginary = |text| match parse_prefix(text).unwrap_or_else(|| sign(text)) {
        (value, [b'j' | b'J']) => Some(value),
        _ => None,
    };
    let text = match trim(text) {
        [b'(', inner @ .., b')'] => trim(inner),
        text => text,
    };
    match parse_prefix(text) {
        Some((real, [])) => Some((real, 0.0)),
        Some((real, rest @ [b'+' | b'-', ..])) => Some((real, imaginary(rest)?)),
        _ => Some((0.0, imaginary(text)?)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum HexError {
    Invalid,
    Overflow,
}

/// Reads what `float.fromhex` accepts.
pub fn parse_hex(text: &[u8]) -> Result<f64, HexError> {
    let text = trim(text);
    let (unit, body) = sign(text);
    if let [b'i' | b'I' | b'n' | b'N', ..] = body {
        return parse(text).ok_or(HexError::Invalid);
    }
    let body = if let [b'0', b'x' | b'X', rest @ ..] = body { rest } else { body };
    let mut parts = body.splitn(2, |byte| matches!(byte, b'p' | b'P'));
    let (coefficient, power) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(b"0"));
    let (power_unit, power) = sign(power);
    if matches!(coefficient, b"" | b".") || power.is_empty() || !power.iter().all(u8::is_ascii_digit) {
        return Err(HexError::Invalid);
    }
    let magnitude = power.iter().fold(0i64, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(1 << 58));
    let mut exponent = magnitude * power_unit as i64;
    let (mut mantissa, mut inexact, mut fractional) = (0u64, false, false);
    for &byte in coefficient {
        if byte == b'.' && !std::mem::replace(&mut fractional, true) {
            continue;
        }
        let digit = char::from(byte).to_digit(16).ok_or(HexError::Invalid)?;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            inexact |= digit != 0;
            exponent += 4;
        }
        exponent -= 4 * i64::from(fractional);
    }
    let value = scale(mantissa, exponent, inexact);
    if value.is_finite() { Ok(value.copysign(unit)) } else { Err(HexError::Overflow) }
}
