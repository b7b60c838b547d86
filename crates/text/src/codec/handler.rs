//! The standard error handlers that need no tables.

use std::fmt::Write;

use super::escape::push_escaped;
use super::utf::{is_surrogate, read};
use super::{Encoding, Fault};
use crate::{Text, TextBuf};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Handler {
    Strict,
    Ignore,
    Replace,
    BackslashReplace,
    XmlCharRefReplace,
    SurrogateEscape,
    SurrogatePass,
}

impl Handler {
    pub fn from_name(name: &[u8]) -> Option<Handler> {
        Some(match name {
            b"strict" => Handler::Strict,
            b"ignore" => Handler::Ignore,
            b"replace" => Handler::Replace,
            b"backslashreplace" => Handler::BackslashReplace,
            b"xmlcharrefreplace" => Handler::XmlCharRefReplace,
            b"surrogateescape" => Handler::SurrogateEscape,
            b"surrogatepass" => Handler::SurrogatePass,
            _ => return None,
        })
    }

    /// Whether [`Handler::encode`] writes finished bytes, as opposed to ASCII that is still to be encoded.
    pub fn writes_bytes(self) -> bool {
        matches!(self, Handler::SurrogateEscape | Handler::SurrogatePass)
    }

    /// Appends the replacement for undecodable input and returns where to resume, unless the fault stands.
    pub fn decode(self, encoding: Option<Encoding>, input: &[u8], fault: Fault, out: &mut TextBuf) -> Option<usize> {
        let bad = input.get(fault.start..fault.end).unwrap_or_default();
        match self {
            Handler::Strict | Handler::XmlCharRefReplace => return None,
            Handler::Ignore => {}
            Handler::Replace => out.push_char(char::REPLACEMENT_CHARACTER),
            Handler::BackslashReplace => bad.iter().for_each(|&byte| push_escaped(out, byte.into())),
            Handler::SurrogateEscape => {
                let count = bad.iter().take(4).take_while(|byte| !byte.is_ascii()).count();
                out.extend(bad[..count].iter().map(|&byte| 0xdc00 + u32::from(byte)));
                return (count > 0).then_some(fault.start + count);
            }
            Handler::SurrogatePass => {
                let (code, len) = match (encoding?, input.get(fault.start..)?) {
                    (Encoding::Utf8, &[0xed, high @ 0x80..=0xbf, low @ 0x80..=0xbf, ..]) => {
                        (0xd000 | u32::from(high & 0x3f) << 6 | u32::from(low & 0x3f), 3)
                    }
                    (Encoding::Utf16(endian), rest) => (read::<2>(rest, 0, endian)?, 2),
                    (Encoding::Utf32(endian), rest) => (read::<4>(rest, 0, endian)?, 4),
                    _ => return None,
                };
                return is_surrogate(code).then(|| {
                    out.push(code);
                    fault.start + len
                });
            }
        }
        Some(fault.end)
    }

    /// Appends the replacement for the unencodable text `bad`, and returns how many code points it replaced.
    pub fn encode(self, encoding: Option<Encoding>, bad: Text<'_>, out: &mut TextBuf) -> usize {
        match self {
            Handler::Strict => return 0,
            Handler::Ignore => {}
            Handler::Replace => out.push_repeated(b'?'.into(), bad.len()),
            Handler::BackslashReplace => bad.chars().for_each(|code| push_escaped(out, code)),
            Handler::XmlCharRefReplace => bad.chars().for_each(|code| _ = write!(out, "&#{code};")),
            Handler::SurrogateEscape => {
                let count = bad.chars().take_while(|code| (0xdc80..=0xdcff).contains(code)).count();
                out.extend(bad.chars().take(count).map(|code| code & 0xff));
                return count;
            }
            Handler::SurrogatePass => match encoding {
                Some(Encoding::Ascii | Encoding::Latin1) | None => return 0,
                Some(_) if !bad.chars().all(is_surrogate) => return 0,
                Some(encoding) => encoding.encode_unchecked(bad, out),
            },
        }
        bad.len()
    }
}
