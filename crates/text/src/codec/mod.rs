//! Conversions between bytes and text.
//!
//! A codec runs from a position until it finishes or meets a [`Fault`]. The caller decides what the fault means,
//! perhaps by running Python code, and calls the codec again from wherever it should resume. Encoders write bytes
//! into a [`TextBuf`] as Latin-1, for its fallible growth.

pub mod escape;
mod handler;
mod utf;
pub mod utf7;

pub use handler::Handler;
pub use utf::{is_surrogate, join_surrogates, measure_utf8, push_utf8, read_utf8, utf8_len, valid_utf8, write_utf8};

use crate::scan::position;
use crate::{Text, TextBuf, Unit, with_units};

/// A stretch of input that a codec cannot convert.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Fault {
    pub start: usize,
    pub end: usize,
    pub reason: &'static str,
}

impl Fault {
    pub fn new(start: usize, len: usize, reason: &'static str) -> Self {
        Self { start, end: start + len, reason }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Endian {
    Little,
    Big,
}

impl Endian {
    pub const NATIVE: Endian = if cfg!(target_endian = "little") { Endian::Little } else { Endian::Big };
}

/// An encoding that keeps no state between characters.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Encoding {
    Ascii,
    Latin1,
    Utf8,
    Utf16(Endian),
    Utf32(Endian),
}

impl Encoding {
    /// The name that exceptions report.
    pub fn name(self) -> &'static str {
        match self {
            Encoding::Ascii => "ascii",
            Encoding::Latin1 => "latin-1",
            Encoding::Utf8 => "utf-8",
            Encoding::Utf16(Endian::Little) => "utf-16-le",
            Encoding::Utf16(Endian::Big) => "utf-16-be",
            Encoding::Utf32(Endian::Little) => "utf-32-le",
            Encoding::Utf32(Endian::Big) => "utf-32-be",
        }
    }

    /// Recognises the common spellings. The flag is set when the name leaves the byte order to a mark.
    pub fn from_name(name: &[u8]) -> Option<(Encoding, bool)> {
        let mut letters = arrayvec::ArrayVec::<u8, 12>::new();
        for byte in name {
            letters.try_push(if matches!(byte, b'-' | b' ') { b'_' } else { byte.to_ascii_lowercase() }).ok()?;
        }
        let encoding = match letters.as_slice() {
            b"utf_8" | b"utf8" => Encoding::Utf8,
            b"ascii" | b"us_ascii" => Encoding::Ascii,
            b"latin_1" | b"latin1" | b"iso_8859_1" | b"iso8859_1" => Encoding::Latin1,
            b"utf_16" | b"utf16" => return Some((Encoding::Utf16(Endian::NATIVE), true)),
            b"utf_32" | b"utf32" => return Some((Encoding::Utf32(Endian::NATIVE), true)),
            b"utf_16_le" | b"utf_16le" | b"utf16le" => Encoding::Utf16(Endian::Little),
            b"utf_16_be" | b"utf_16be" | b"utf16be" => Encoding::Utf16(Endian::Big),
            b"utf_32_le" | b"utf_32le" | b"utf32le" => Encoding::Utf32(Endian::Little),
            b"utf_32_be" | b"utf_32be" | b"utf32be" => Encoding::Utf32(Endian::Big),
            _ => return None,
        };
        Some((encoding, false))
    }

    /// The bytes in one code unit.
    pub fn unit_size(self) -> usize {
        match self {
            Encoding::Utf16(_) => 2,
            Encoding::Utf32(_) => 4,
            _ => 1,
        }
    }

    /// The variant of this encoding that a byte order mark at the start of `input` selects.
    pub fn detect_order(self, input: &[u8]) -> Option<Encoding> {
        match (self, input) {
            (Encoding::Utf16(_), [0xff, 0xfe, ..]) => Some(Encoding::Utf16(Endian::Little)),
            (Encoding::Utf16(_), [0xfe, 0xff, ..]) => Some(Encoding::Utf16(Endian::Big)),
            (Encoding::Utf32(_), [0xff, 0xfe, 0, 0, ..]) => Some(Encoding::Utf32(Endian::Little)),
            (Encoding::Utf32(_), [0, 0, 0xfe, 0xff, ..]) => Some(Encoding::Utf32(Endian::Big)),
            _ => None,
        }
    }

    /// Decodes `input[start..]` and returns where it stopped: early, if a sequence is cut short and more may follow.
    pub fn decode(self, input: &[u8], start: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        match self {
            Encoding::Ascii => {
                let bad = position(&input[start..], |byte| byte > 0x7f).map(|offset| start + offset);
                out.push_latin1(&input[start..bad.unwrap_or(input.len())]);
                bad.map_or(Ok(input.len()), |bad| Err(Fault::new(bad, 1, "ordinal not in range(128)")))
            }
            Encoding::Latin1 => {
                out.push_latin1(&input[start..]);
                Ok(input.len())
            }
            Encoding::Utf8 => utf::decode8(input, start, is_final, out),
            Encoding::Utf16(endian) => utf::decode16(input, start, endian, is_final, out),
            Encoding::Utf32(endian) => utf::decode32(input, start, endian, is_final, out),
        }
    }

    /// Encodes `text[start..]`.
    pub fn encode(self, text: Text<'_>, start: usize, out: &mut TextBuf) -> Result<(), Fault> {
        let (first, last, reason) = match self {
            Encoding::Ascii => (0x80, u32::MAX_CHAR, "ordinal not in range(128)"),
            Encoding::Latin1 => (0x100, u32::MAX_CHAR, "ordinal not in range(256)"),
            _ => (0xd800, 0xdfff, "surrogates not allowed"),
        };
        let refused = |code: u32| code.wrapping_sub(first) <= last - first;
        let rest = text.slice(start..);
        let good = with_units!(rest, units => position(units, |unit| refused(unit.code()))).unwrap_or(rest.len());
        self.encode_unchecked(rest.slice(..good), out);
        let longest = if self.unit_size() == 1 { usize::MAX } else { 1 };
        match rest.slice(good..).chars().take(longest).take_while(|&code| refused(code)).count() {
            0 => Ok(()),
            len => Err(Fault::new(start + good, len, reason)),
        }
    }

    /// Encodes text that is in range, treating surrogates like other code points.
    pub fn encode_unchecked(self, text: Text<'_>, out: &mut TextBuf) {
        out.reserve(text.len() * self.unit_size());
        match self {
            Encoding::Ascii | Encoding::Latin1 => out.push_text(text),
            _ => utf::push_in_batches(out, text, |text, out| self.write(text, out)),
        }
    }

    /// The size of the encoded text, if the encoding is one of Unicode's and the text has no surrogates.
    #[inline]
    pub fn size_of(self, text: Text<'_>) -> Option<usize> {
        let (size, has_surrogates) = match (self, text) {
            (Encoding::Ascii | Encoding::Latin1, _) => return None,
            (Encoding::Utf8, _) => utf8_len(text),
            (_, Text::Latin1(_)) => (text.len() * self.unit_size(), false),
            _ => with_units!(text, units => {
                let pairs = units.iter().filter(|unit| self.unit_size() == 2 && unit.code() > 0xffff).count();
                let has_surrogates = units.iter().fold(false, |any, unit| any | is_surrogate(unit.code()));
                ((units.len() + pairs) * self.unit_size(), has_surrogates)
            }),
        };
        (!has_surrogates).then_some(size)
    }

    /// Writes text in one of Unicode's encodings, and returns the length. `out` has room for it.
    #[inline]
    pub fn write(self, text: Text<'_>, out: &mut [u8]) -> usize {
        match self {
            Encoding::Utf16(endian) => utf::write16(text, endian, out),
            Encoding::Utf32(endian) => utf::write32(text, endian, out),
            _ => write_utf8(text, out),
        }
    }
}
