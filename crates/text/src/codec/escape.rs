//! The codecs that read and write backslash escapes.

use super::Fault;
use crate::{Text, TextBuf, Unit};

pub const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

fn push_hex(out: &mut TextBuf, letter: u8, code: u32, digits: u32) {
    out.push_latin1(&[b'\\', letter]);
    out.extend((0..digits).rev().map(|place| u32::from(HEX_DIGITS[(code >> (4 * place) & 15) as usize])));
}

/// Appends the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh`.
pub fn push_escaped(out: &mut TextBuf, code: u32) {
    match code {
        ..=0xff => push_hex(out, b'x', code, 2),
        0x100..=0xffff => push_hex(out, b'u', code, 4),
        _ => push_hex(out, b'U', code, 8),
    }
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
        while let Some(offset) = memchr::memchr(b'\\', &input[position..]) {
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
fn hex(escape: &[u8], count: usize, reason: &'static str) -> Result<(u32, usize), Stop> {
    let code = (1..=count).try_fold(0, |code, index| {
        let byte = *escape.get(index).ok_or(Stop::CutShort(reason))?;
        Ok(code << 4 | char::from(byte).to_digit(16).ok_or(Stop::Bad(index, reason))?)
    })?;
    Ok((code, count + 1))
}
