//! UTF-8, UTF-16 and UTF-32.

use super::{Endian, Fault};
use crate::search::ascii_prefix;
use crate::{Text, TextBuf, Unit, with_units};

#[inline]
pub fn is_surrogate(code: u32) -> bool {
    code >> 11 == 0x1b
}

/// The code point of a surrogate pair, if that is what the two units are.
#[inline]
pub fn join_surrogates(high: u32, low: u32) -> Option<u32> {
    (high >> 10 == 0x36 && low >> 10 == 0x37).then(|| 0x1_0000 + ((high & 0x3ff) << 10 | low & 0x3ff))
}

/// Passes the UTF-16 units of a code point to `emit`.
#[inline]
pub(super) fn units16(code: u32, mut emit: impl FnMut(u16)) {
    if let Some(offset) = code.checked_sub(0x1_0000) {
        emit(0xd800 | (offset >> 10) as u16);
        emit(0xdc00 | (offset & 0x3ff) as u16);
    } else {
        emit(code as u16);
    }
}

/// The outcome when the input ends at or inside the sequence at `start`.
fn cut_short(input: &[u8], start: usize, is_final: bool, reason: &'static str) -> Result<usize, Fault> {
    if is_final && start < input.len() { Err(Fault { start, end: input.len(), reason }) } else { Ok(start) }
}

pub(super) fn decode8(input: &[u8], start: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
    let error = match simdutf8::compat::from_utf8(&input[start..]) {
        Ok(text) => {
            out.push_str(text);
            return Ok(input.len());
        }
        Err(error) => error,
    };
    let bad = start + error.valid_up_to();
    out.push_str(simdutf8::basic::from_utf8(&input[start..bad]).expect("the valid prefix"));
    match (error.error_len(), &input[bad..]) {
        (None, _) => cut_short(input, bad, is_final, "unexpected end of data"),
        // The error handler may accept this surrogate once it is whole.
        (_, [0xed, 0xa0..=0xbf]) if !is_final => Ok(bad),
        (Some(len), [0xc2..=0xf4, ..]) => Err(Fault::new(bad, len, "invalid continuation byte")),
        _ => Err(Fault::new(bad, 1, "invalid start byte")),
    }
}

/// Appends the UTF-8 bytes of `text`, surrogates included.
pub fn push_utf8(out: &mut TextBuf, text: Text<'_>) {
    with_units!(text, units => encode8(units, out));
}

fn encode8<U: Unit>(mut units: &[U], out: &mut TextBuf) {
    const BATCH: usize = 32;
    while !units.is_empty() {
        let (ascii, rest) = units.split_at(ascii_prefix(units));
        out.push_text(U::text(ascii));
        let (mixed, rest) = rest.split_at(rest.len().min(BATCH));
        let (mut bytes, mut len) = ([0; 4 * BATCH], 0);
        for unit in mixed {
            let code = unit.code();
            let tail = |shift: u32| 0x80 | (code >> shift & 0x3f) as u8;
            let (sequence, size) = match code {
                ..0x80 => ([code as u8, 0, 0, 0], 1),
                0x80..0x800 => ([0xc0 | (code >> 6) as u8, tail(0), 0, 0], 2),
                0x800..0x1_0000 => ([0xe0 | (code >> 12) as u8, tail(6), tail(0), 0], 3),
                _ => ([0xf0 | (code >> 18) as u8, tail(12), tail(6), tail(0)], 4),
            };
            bytes[len..len + 4].copy_from_slice(&sequence);
            len += size;
        }
        out.push_latin1(&bytes[..len]);
        units = rest;
    }
}

/// Reads the `N`-byte unit at `start`.
#[inline]
pub(super) fn read<const N: usize>(input: &[u8], start: usize, endian: Endian) -> Option<u32> {
    let bytes = input.get(start..)?.first_chunk::<N>()?.iter();
    let append = |unit: u32, &byte: &u8| unit << 8 | u32::from(byte);
    Some(if endian == Endian::Big { bytes.fold(0, append) } else { bytes.rfold(0, append) })
}

pub(super) fn decode16(
    input: &[u8],
    mut position: usize,
    endian: Endian,
    is_final: bool,
    out: &mut TextBuf,
) -> Result<usize, Fault> {
    out.reserve((input.len() - position) / 2);
    while let Some(unit) = read::<2>(input, position, endian) {
        let (code, size) = match unit {
            0xdc00..=0xdfff => return Err(Fault::new(position, 2, "illegal encoding")),
            0xd800..=0xdbff => match read::<2>(input, position + 2, endian) {
                Some(low) => {
                    (join_surrogates(unit, low).ok_or(Fault::new(position, 2, "illegal UTF-16 surrogate"))?, 4)
                }
                None => return cut_short(input, position, is_final, "unexpected end of data"),
            },
            _ => (unit, 2),
        };
        out.push(code);
        position += size;
    }
    cut_short(input, position, is_final, "truncated data")
}

pub(super) fn decode32(
    input: &[u8],
    mut position: usize,
    endian: Endian,
    is_final: bool,
    out: &mut TextBuf,
) -> Result<usize, Fault> {
    out.reserve((input.len() - position) / 4);
    while let Some(code) = read::<4>(input, position, endian) {
        if is_surrogate(code) {
            return Err(Fault::new(position, 4, "code point in surrogate code point range(0xd800, 0xe000)"));
        } else if code > u32::MAX_CHAR {
            return Err(Fault::new(position, 4, "code point not in range(0x110000)"));
        }
        out.push(code);
        position += 4;
    }
    cut_short(input, position, is_final, "truncated data")
}

pub(super) fn encode16(text: Text<'_>, endian: Endian, out: &mut TextBuf) {
    let bytes = |unit: u16| if endian == Endian::Big { unit.to_be_bytes() } else { unit.to_le_bytes() };
    text.chars().for_each(|code| units16(code, |unit| out.push_latin1(&bytes(unit))));
}

pub(super) fn encode32(text: Text<'_>, endian: Endian, out: &mut TextBuf) {
    let bytes = |code: u32| if endian == Endian::Big { code.to_be_bytes() } else { code.to_le_bytes() };
    text.chars().for_each(|code| out.push_latin1(&bytes(code)));
}
