//! The codecs that read and write backslash escapes.

use super::Fault;
use crate::scan::find_byte;
use crate::{Text, TextBuf, Unit};

pub const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

pub(crate) const LONGEST_ESCAPE: usize = 10;

/// The value of each byte as a hexadecimal digit, or 255.
pub static HEX_VALUES: [u8; 256] = {
    let (mut values, mut value) = ([u8::MAX; 256], 0);
    while value < 16 {
        let digit = HEX_DIGITS[value as usize];
        (values[digit as usize], values[digit.to_ascii_uppercase() as usize]) = (value, value);
        value += 1;
    }
    values
};

/// The digits of a number below 0x10000.
#[inline(always)]
pub fn four_hex_digits(number: u32) -> [u8; 4] {
    const PAIRS: [[u8; 2]; 256] = {
        let (mut pairs, mut byte) = ([[0; 2]; 256], 0);
        while byte < 256 {
            pairs[byte] = [HEX_DIGITS[byte >> 4], HEX_DIGITS[byte & 15]];
            byte += 1;
        }
        pairs
    };
    let ([a, b], [c, d]) = (PAIRS[number as usize >> 8 & 0xff], PAIRS[number as usize & 0xff]);
    [a, b, c, d]
}

/// Writes the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`, and returns its length.
#[inline(always)]
fn write_numeric_escape(code: u32, out: &mut [u8; LONGEST_ESCAPE]) -> usize {
    let (letter, first_digits, length) = match code {
        ..=0xff => (b'x', code << 8, 4),
        0x100..=0xffff => (b'u', code, 6),
        _ => {
            out[6..10].copy_from_slice(&four_hex_digits(code));
            (b'U', code >> 16, 10)
        }
    };
    out[2..6].copy_from_slice(&four_hex_digits(first_digits));
    out[..2].copy_from_slice(&[b'\\', letter]);
    length
}

/// Like [`write_numeric_escape`], with the shorter forms that a literal has for some characters.
#[inline(always)]
pub(crate) fn write_escape(code: u32, out: &mut [u8; LONGEST_ESCAPE]) -> usize {
    let letter = match code {
        127.. => return write_numeric_escape(code, out),
        32.. => code as u8,
        9 => b't',
        10 => b'n',
        13 => b'r',
        _ => return write_numeric_escape(code, out),
    };
    out[..2].copy_from_slice(&[b'\\', letter]);
    2
}

/// Appends the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`.
#[inline]
pub fn push_escaped(out: &mut TextBuf, code: u32) {
    let mut escape = [0; LONGEST_ESCAPE];
    let length = write_numeric_escape(code, &mut escape);
    out.push_latin1(&escape[..length]);
}

/// Appends `text`, escaping the code points above `max_char`.
pub fn push_escaped_above(out: &mut TextBuf, text: Text<'_>, max_char: u32) {
    text.chars().for_each(|code| if code > max_char { push_escaped(out, code) } else { out.push(code) });
}

/// Which escapes are understood.
#[derive(Clone, Copy)]
pub enum Dialect {
    /// Those of a bytes literal.
    Bytes,
    /// Those of a string literal, with this way to look up a character by name.
    Unicode(fn(&[u8]) -> Option<u32>),
    /// Only `\u` and `\U`.
    Raw,
}

/// An escape that is accepted with a warning.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Suspect {
    Unknown(u8),
    LargeOctal(u32),
}

pub struct Decoder {
    pub dialect: Dialect,
    pub first_suspect: Option<Suspect>,
}

impl Decoder {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, first_suspect: None }
    }

    /// Decodes `input[position..]` and returns where it stopped.
    pub fn decode(
        &mut self,
        input: &[u8],
        mut position: usize,
        is_final: bool,
        out: &mut TextBuf,
    ) -> Result<usize, Fault> {
        out.reserve((input.len() - position) / 4);
        // Escapes often come in runs.
        let next_escape = |rest: &[u8]| if rest.first() == Some(&b'\\') { Some(0) } else { find_byte(rest, b'\\') };
        while let Some(offset) = next_escape(&input[position..]) {
            out.push_latin1(&input[position..position + offset]);
            position += offset;
            match self.escape(&input[position + 1..], is_final, out) {
                Ok(len) => position += 1 + len,
                Err(Stop::CutShort(_)) if !is_final => return Ok(position),
                Err(Stop::CutShort(reason)) => return Err(Fault { start: position, end: input.len(), reason }),
                Err(Stop::Bad(len, reason)) => return Err(Fault::new(position, 1 + len, reason)),
            }
        }
        out.push_latin1(&input[position..]);
        Ok(input.len())
    }

    /// Decodes what follows one backslash, and returns its length.
    #[inline(always)]
    fn escape(&mut self, rest: &[u8], is_final: bool, out: &mut TextBuf) -> Result<usize, Stop> {
        const MALFORMED: &str = "malformed \\N character escape";
        let (code, len) = match (self.dialect, rest) {
            (Dialect::Raw, []) if is_final => (b'\\'.into(), 0),
            (_, []) => return Err(Stop::CutShort("\\ at end of string")),
            (Dialect::Raw | Dialect::Unicode(_), [b'u', ..]) => hex(rest, 4, "truncated \\uXXXX escape")?,
            (Dialect::Raw | Dialect::Unicode(_), [b'U', ..]) => match hex(rest, 8, "truncated \\UXXXXXXXX escape")? {
                (code, len) if code <= u32::MAX_CHAR => (code, len),
                (_, len) if matches!(self.dialect, Dialect::Raw) => {
                    return Err(Stop::Bad(len, "\\Uxxxxxxxx out of range"));
                }
                (_, len) => return Err(Stop::Bad(len, "illegal Unicode character")),
            },
            (Dialect::Raw, &[byte, ..]) => {
                out.push_char('\\');
                (byte.into(), 1)
            }
            (_, [b'\n', ..]) => return Ok(1),
            (_, [b'x', ..]) => hex(rest, 2, "truncated \\xXX escape")?,
            (_, [b'0'..=b'7', ..]) => {
                let len = rest.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                let code = rest[..len].iter().fold(0, |code, digit| code * 8 + u32::from(digit - b'0'));
                if code > 0xff {
                    self.first_suspect.get_or_insert(Suspect::LargeOctal(code));
                }
                (if matches!(self.dialect, Dialect::Bytes) { code & 0xff } else { code }, len)
            }
            (Dialect::Unicode(_), [b'N']) => return Err(Stop::CutShort(MALFORMED)),
            (Dialect::Unicode(lookup), [b'N', b'{', name @ ..]) => match memchr::memchr(b'}', name) {
                None => return Err(Stop::CutShort(MALFORMED)),
                Some(0) => return Err(Stop::Bad(2, MALFORMED)),
                Some(len) => {
                    (lookup(&name[..len]).ok_or(Stop::Bad(len + 3, "unknown Unicode character name"))?, len + 3)
                }
            },
            (Dialect::Unicode(_), [b'N', ..]) => return Err(Stop::Bad(1, MALFORMED)),
            (_, &[byte, ..]) => match memchr::memchr(byte, b"\\'\"abfnrtv") {
                Some(index) => (b"\\'\"\x07\x08\x0c\n\r\t\x0b"[index].into(), 1),
                None => {
                    self.first_suspect.get_or_insert(Suspect::Unknown(byte));
                    out.push_char('\\');
                    (byte.into(), 1)
                }
            },
        };
        out.push(code);
        Ok(len)
    }
}

enum Stop {
    CutShort(&'static str),
    /// This many bytes after the backslash are wrong.
    Bad(usize, &'static str),
}

/// Reads a letter and `count` hexadecimal digits, giving their value and length.
#[inline(always)]
fn hex(escape: &[u8], count: usize, reason: &'static str) -> Result<(u32, usize), Stop> {
    let code = (1..=count).try_fold(0, |code, index| {
        let byte = *escape.get(index).ok_or(Stop::CutShort(reason))?;
        let digit @ ..16 = HEX_VALUES[usize::from(byte)] else { return Err(Stop::Bad(index, reason)) };
        Ok(code << 4 | u32::from(digit))
    })?;
    Ok((code, count + 1))
}
