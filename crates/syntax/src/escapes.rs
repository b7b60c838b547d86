//! Decodes the backslash escapes of string and bytes literals.

use crate::Text;

/// An escape that still works, with a warning.
#[derive(Clone, Copy)]
pub(crate) enum InvalidEscape {
    Character(char),
    Octal(u32),
}

impl InvalidEscape {
    /// The text of the warning, and of the error that replaces it when warnings are errors.
    pub fn messages(self) -> (String, String) {
        let (sequence, kind) = match self {
            Self::Character(c) => (c.to_string(), ""),
            Self::Octal(value) => (format!("{value:o}"), "octal "),
        };
        let problem = format!(r#""\{sequence}" is an invalid {kind}escape sequence."#);
        let advice = format!(r#"Did you mean "\\{sequence}"? A raw string is also an option."#);
        (format!("{problem} Such sequences will not work in the future. {advice}"), format!("{problem} {advice}"))
    }
}

pub(crate) struct Unescaped {
    /// The bytes, or the string in the encoding of [`Text`].
    pub value: Vec<u8>,
    /// The first invalid escape, with the offset of its backslash.
    pub invalid: Option<(usize, InvalidEscape)>,
}

/// Decodes what stands between a literal's quotes. An error is the message of a `SyntaxError`.
pub(crate) fn unescape(source: &str, is_bytes: bool) -> Result<Unescaped, String> {
    let mut value = Vec::with_capacity(source.len());
    let mut invalid = None;
    let mut rest = source;
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.extend_from_slice(plain.as_bytes());
        let backslash = source.len() - escape.len() - 1;
        let fail = |length: usize, reason: &str| match is_bytes {
            true => format!("(value error) invalid \\x escape at position {backslash}"),
            false => unicode_error(source, backslash, backslash + 1 + length, reason),
        };
        let hexadecimal = |count: usize, form: &str| match leading_digits(&escape[1..], 16, count) {
            (_, found) if found < count => Err(fail(1 + found, &format!("truncated \\{form} escape"))),
            (0x11_0000.., _) => Err(fail(1 + count, "illegal Unicode character")),
            (code, _) => Ok((code, 1 + count)),
        };
        let (code, length) = match escape.chars().next() {
            Some('\n') => {
                rest = &escape[1..];
                continue;
            }
            Some(c @ ('\\' | '\'' | '"')) => (c.into(), 1),
            Some('a') => (0x07, 1),
            Some('b') => (0x08, 1),
            Some('t') => (0x09, 1),
            Some('n') => (0x0A, 1),
            Some('v') => (0x0B, 1),
            Some('f') => (0x0C, 1),
            Some('r') => (0x0D, 1),
            Some('0'..='7') => {
                let (code, length) = leading_digits(escape, 8, 3);
                if code > 0xFF {
                    invalid.get_or_insert((backslash, InvalidEscape::Octal(code)));
                }
                (code, length)
            }
            Some('x') => hexadecimal(2, "xXX")?,
            Some('u') if !is_bytes => hexadecimal(4, "uXXXX")?,
            Some('U') if !is_bytes => hexadecimal(8, "UXXXXXXXX")?,
            Some('N') if !is_bytes => named_character(escape).map_err(|(length, reason)| fail(length, reason))?,
            other => {
                if let Some(c) = other.filter(char::is_ascii) {
                    invalid.get_or_insert((backslash, InvalidEscape::Character(c)));
                }
                ('\\'.into(), 0)
            }
        };
        if is_bytes {
            value.push(code as u8);
        } else {
            let mut text = Text::from_encoded(value);
            text.push(code);
            value = text.into_bytes();
        }
        rest = &escape[length..];
    }
    value.extend_from_slice(rest.as_bytes());
    Ok(Unescaped { value, invalid })
}

/// The value and the count of at most `limit` digits.
fn leading_digits(text: &str, radix: u32, limit: usize) -> (u32, usize) {
    let digits = text.chars().take(limit).map_while(|c| c.to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

/// Decodes `N{...}`. Both outcomes give the length consumed.
fn named_character(escape: &str) -> Result<(u32, usize), (usize, &'static str)> {
    const MALFORMED: &str = "malformed \\N character escape";
    let braced = escape.strip_prefix("N{").ok_or((1, MALFORMED))?;
    match braced.split_once('}').ok_or((escape.len(), MALFORMED))?.0 {
        "" => Err((2, MALFORMED)),
        name => krait_unicode::lookup(name.as_bytes())
            .map(|code| (code, name.len() + 3))
            .ok_or((name.len() + 3, "unknown Unicode character name")),
    }
}

fn unicode_error(source: &str, start: usize, end: usize, reason: &str) -> String {
    // CPython counts positions as if each non-ASCII character, and a backslash before one, were itself an escape.
    let position = |offset: usize| {
        let mut after_backslash = false;
        let widths = source[..offset].chars().map(|c| {
            let width = if c.is_ascii() { 1 } else { 10 + 5 * usize::from(after_backslash) };
            after_backslash = c == '\\' && !after_backslash;
            width
        });
        widths.sum::<usize>()
    };
    let (first, last) = (position(start), position(end) - 1);
    format!("(unicode error) 'unicodeescape' codec can't decode bytes in position {first}-{last}: {reason}")
}
