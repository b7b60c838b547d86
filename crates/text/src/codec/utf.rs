//! UTF-8, UTF-16 and UTF-32.

use super::{Endian, Fault, push_in_batches};
use crate::scan::{BLOCK, hits};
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

/// The text, if the bytes are valid UTF-8.
#[inline]
pub fn valid_utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

/// The number of code points in `text`, and the greatest in the class of its widest.
pub fn measure_utf8(text: &str) -> (usize, u32) {
    let (mut length, mut highest) = (0, 0);
    // Counters of one byte let the compiler put more of them in a vector.
    for block in text.as_bytes().chunks(240) {
        let is_first = |byte: u8| u8::from(byte.cast_signed() >= -0x40);
        let (count, top) = block.iter().fold((0u8, 0), |(count, top), &byte| (count + is_first(byte), byte.max(top)));
        (length, highest) = (length + usize::from(count), top.max(highest));
    }
    let max_char = match highest {
        ..0x80 => 0x7f,
        0x80..0xc4 => u8::MAX_CHAR,
        0xc4..0xf0 => u16::MAX_CHAR,
        0xf0.. => u32::MAX_CHAR,
    };
    (length, max_char)
}

/// `out` has the length and the width that [`measure_utf8`] gives.
pub fn read_utf8<U: Unit>(text: &str, out: &mut [U]) {
    let (bytes, mut from, mut to) = (text.as_bytes(), 0, 0);
    while let Some(&first) = bytes.get(from) {
        // Copying a whole block and keeping its ASCII prefix is quicker than finding that prefix first.
        if first < 0x80
            && let (Some(block), Some(units)) = (bytes[from..].first_chunk::<BLOCK>(), out[to..].first_chunk_mut())
        {
            *units = block.map(U::from);
            let run = (hits(|index| block[index] >= 0x80) | 1 << BLOCK).trailing_zeros() as usize;
            (from, to) = (from + run, to + run);
            continue;
        }
        let (head, tail) = (u32::from(first), |nth: usize| u32::from(bytes[from + nth] & 0x3f));
        let (code, size) = match first {
            ..0x80 => (head, 1),
            0x80..0xe0 => ((head & 0x1f) << 6 | tail(1), 2),
            0xe0..0xf0 => ((head & 0xf) << 12 | tail(1) << 6 | tail(2), 3),
            0xf0.. => ((head & 7) << 18 | tail(1) << 12 | tail(2) << 6 | tail(3), 4),
        };
        out[to] = U::truncate(code);
        (from, to) = (from + size, to + 1);
    }
}

/// The bytes that `text` takes in UTF-8, and whether it has a surrogate.
pub fn utf8_len(text: Text<'_>) -> (usize, bool) {
    fn count<U: Unit>(units: &[U]) -> (usize, bool) {
        // Narrow counters let the compiler put more of them in a vector.
        units.chunks(1 << 14).fold((units.len(), false), |(len, any), block| {
            let (extra, surrogates) =
                block.iter().map(|unit| unit.code()).fold((0u16, 0u16), |(extra, surrogates), code| {
                    let more = u16::from(code >= 0x80) + u16::from(code >= 0x800) + u16::from(code >= 0x1_0000);
                    (extra.wrapping_add(more), surrogates | u16::from(is_surrogate(code)))
                });
            (len + usize::from(extra), any || surrogates != 0)
        })
    }
    with_units!(text, units => count(units))
}

/// A code point in UTF-8, and how many of the bytes that takes.
#[inline(always)]
fn sequence(code: u32) -> ([u8; 4], usize) {
    let tail = |shift: u32| code >> shift & 0x3f;
    let (word, length) = match code {
        ..0x80 => (code, 1),
        0x80..0x800 => (0x80c0 | code >> 6 | tail(0) << 8, 2),
        0x800..0x1_0000 => (0x80_80e0 | code >> 12 | tail(6) << 8 | tail(0) << 16, 3),
        _ => (0x8080_80f0 | code >> 18 | tail(12) << 8 | tail(6) << 16 | tail(0) << 24, 4),
    };
    (word.to_le_bytes(), length)
}

/// Writes UTF-8, surrogates included, and returns its length. `out` has room for it.
pub fn write_utf8(text: Text<'_>, out: &mut [u8]) -> usize {
    fn write<U: Unit>(units: &[U], out: &mut [u8]) -> usize {
        let (mut read, mut used) = (0, 0);
        while let (Some(block), Some(room)) = (units[read..].first_chunk::<8>(), out[used..].first_chunk_mut::<36>()) {
            read += 8;
            if block.iter().fold(U::default(), |bits, &unit| bits | unit).code() < 0x80 {
                room[..8].copy_from_slice(&block.map(|unit| unit.code() as u8));
                used += 8;
                continue;
            }
            // Each sequence is written as four bytes, and the next goes over those that it does not need.
            used += block.iter().fold(0, |at, unit| {
                let (bytes, length) = sequence(unit.code());
                room[at..at + 4].copy_from_slice(&bytes);
                at + length
            });
        }
        for (bytes, length) in units[read..].iter().map(|unit| sequence(unit.code())) {
            match length {
                1 => put(out, &mut used, [bytes[0]]),
                2 => put(out, &mut used, [bytes[0], bytes[1]]),
                3 => put(out, &mut used, [bytes[0], bytes[1], bytes[2]]),
                _ => put(out, &mut used, bytes),
            }
        }
        used
    }
    with_units!(text, units => write(units, out))
}

#[inline(always)]
fn put<const N: usize>(out: &mut [u8], used: &mut usize, bytes: [u8; N]) {
    out[*used..*used + N].copy_from_slice(&bytes);
    *used += N;
}

/// Appends the UTF-8 bytes of `text`, surrogates included.
pub fn push_utf8(out: &mut TextBuf, text: Text<'_>) {
    push_in_batches::<4, 1024>(out, text, write_utf8);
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
    let unit_of =
        |&bytes: &[u8; 2]| if endian == Endian::Big { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) };
    let mut units = [0; 128];
    for block in input[position..].as_chunks().0.chunks(units.len()) {
        let units = &mut units[..block.len()];
        units.iter_mut().zip(block).for_each(|(unit, bytes)| *unit = unit_of(bytes));
        if units.iter().fold(false, |any, &unit| any | is_surrogate(unit.into())) {
            break;
        }
        out.push_text(Text::Ucs2(units));
        position += 2 * block.len();
    }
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

/// Writes each code point as one unit of `N` bytes.
#[inline(always)]
fn write_units<const N: usize>(text: Text<'_>, out: &mut [u8], bytes: impl Fn(u32) -> [u8; N]) -> usize {
    with_units!(text, units => out.as_chunks_mut().0.iter_mut().zip(units).for_each(|(to, from)| *to = bytes(from.code())));
    N * text.len()
}

/// Returns the length. `out` has room for it.
pub(super) fn write16(text: Text<'_>, endian: Endian, out: &mut [u8]) -> usize {
    match endian {
        _ if text.width() == 4 => {
            let (bytes, mut used) = (if endian == Endian::Big { u16::to_be_bytes } else { u16::to_le_bytes }, 0);
            text.chars().for_each(|code| units16(code, |unit| put(out, &mut used, bytes(unit))));
            used
        }
        Endian::Big => write_units(text, out, |code| (code as u16).to_be_bytes()),
        Endian::Little => write_units(text, out, |code| (code as u16).to_le_bytes()),
    }
}

pub(super) fn write32(text: Text<'_>, endian: Endian, out: &mut [u8]) -> usize {
    match endian {
        Endian::Big => write_units(text, out, u32::to_be_bytes),
        Endian::Little => write_units(text, out, u32::to_le_bytes),
    }
}
