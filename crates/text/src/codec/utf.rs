//! UTF-8, UTF-16 and UTF-32.

use super::{Endian, Fault};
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
    for block in text.as_bytes().chunks(224) {
        let is_first = |byte: u8| u8::from(starts_sequence(byte));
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

#[inline(always)]
fn starts_sequence(byte: u8) -> bool {
    byte.cast_signed() >= -0x40
}

/// The code point of the sequence that starts with these bytes, if it fits a `U`.
#[inline(always)]
fn decoded<U: Unit>([first, second, third, fourth]: [u8; 4]) -> U {
    let tail = |byte: u8| u32::from(byte & 0x3f);
    let two = u32::from(first & 0x1f) << 6 | tail(second);
    let three = two << 6 | tail(third);
    let mut unit = U::from(first);
    // Choosing among units, without branches, lets the compiler do a block of them at once.
    unit = if first >= 0x80 { U::truncate(two) } else { unit };
    unit = if first >= 0xe0 { U::truncate(three) } else { unit };
    if size_of::<U>() > 2 && first >= 0xf0 { U::truncate((three << 6 | tail(fourth)) & 0x1f_ffff) } else { unit }
}

/// `out` has the length and the width that [`measure_utf8`] gives.
pub fn read_utf8<U: Unit>(text: &str, mut out: &mut [U]) {
    let mut bytes = text.as_bytes();
    while let (Some(window), Some(room)) = (bytes.first_chunk(), out.first_chunk_mut()) {
        let (read, count) =
            if size_of::<U>() == 1 { read_latin1_block(window, room) } else { read_wide_block(window, room) };
        (bytes, out) = (&bytes[read..], &mut out[count..]);
    }
    let rest = &text[text.ceil_char_boundary(text.len() - bytes.len())..];
    out.iter_mut().zip(rest.chars()).for_each(|(unit, character)| *unit = U::truncate(character.into()));
}

/// Decodes the sequences that start in the first block of `window`, and counts the bytes and the code points. The rest is
/// copied again after each letter that shrinks.
#[inline(always)]
fn read_latin1_block<U: Unit>(window: &[u8; 3 * BLOCK], room: &mut [U; 2 * BLOCK]) -> (usize, usize) {
    let copy = |to: &mut [U], from: &[u8]| {
        to[..BLOCK].iter_mut().zip(&from[..BLOCK]).for_each(|(to, &from)| *to = from.into())
    };
    let (mut letters, mut saved) = (hits(|index| window[index] >= 0xc0), 0);
    copy(room, window);
    if letters == 0 {
        return (BLOCK, BLOCK);
    }
    let read = BLOCK + usize::from(window[BLOCK - 1] >= 0xc0);
    while letters != 0 {
        let from = letters.trailing_zeros() as usize % BLOCK;
        let to = (from - saved) % BLOCK;
        room[to] = (window[from] << 6 | window[from + 1] & 0x3f).into();
        copy(&mut room[to + 1..], &window[from + 2..]);
        (letters, saved) = (letters & (letters - 1), saved + 1);
    }
    (read, read - saved)
}

/// Like [`read_latin1_block`], except that it may start and end inside a sequence.
#[inline(always)]
fn read_wide_block<U: Unit>(window: &[u8; 3 * BLOCK], room: &mut [U; 2 * BLOCK]) -> (usize, usize) {
    if hits(|index| window[index] >= 0x80) == 0 {
        room.iter_mut().zip(&window[..BLOCK]).for_each(|(unit, &byte)| *unit = byte.into());
        return (BLOCK, BLOCK);
    }
    // Every byte is decoded as if it started a sequence, and those that do are picked out.
    let mut units = [U::default(); BLOCK];
    for (at, unit) in units.iter_mut().enumerate() {
        *unit = decoded([window[at], window[at + 1], window[at + 2], window[at + 3]]);
    }
    let (mut starts, mut count) = (hits(|index| starts_sequence(window[index])), 0);
    while starts != 0 {
        room[count % BLOCK] = units[starts.trailing_zeros() as usize % BLOCK];
        (starts, count) = (starts & (starts - 1), count + 1);
    }
    (BLOCK, count)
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

/// The most that writing a block touches.
const BLOCK_ROOM: usize = 4 * BLOCK;

/// A code point in UTF-8, and how many of the bytes that takes.
#[inline(always)]
fn sequence(code: u32) -> ([u8; 4], usize) {
    let (last, middle, early) = (code & 0x3f, code >> 6 & 0x3f, code >> 12 & 0x3f);
    let (word, length) = match code {
        ..0x80 => (code, 1),
        0x80..0x800 => (0x80c0 | code >> 6 | last << 8, 2),
        0x800..0x1_0000 => (0x80_80e0 | code >> 12 | middle << 8 | last << 16, 3),
        _ => (0x8080_80f0 | code >> 18 | early << 8 | middle << 16 | last << 24, 4),
    };
    (word.to_le_bytes(), length)
}

/// Writes the first block of `window`, and returns its length. The rest is copied again after each letter that grows.
#[inline(always)]
fn write_latin1_block(window: &[u8; 2 * BLOCK], room: &mut [u8; BLOCK_ROOM]) -> usize {
    let (mut letters, mut extra) = (hits(|index| window[index] >= 0x80), 0);
    room[..BLOCK].copy_from_slice(&window[..BLOCK]);
    while letters != 0 {
        let from = letters.trailing_zeros() as usize % BLOCK;
        let to = (from + extra) % (2 * BLOCK);
        room[to..to + 2].copy_from_slice(&[0xc0 | window[from] >> 6, window[from] & 0xbf]);
        room[to + 2..][..BLOCK].copy_from_slice(&window[from + 1..][..BLOCK]);
        (letters, extra) = (letters & (letters - 1), extra + 1);
    }
    BLOCK + extra
}

/// Each sequence is written as four bytes, and the next goes over those that it does not need.
#[inline(always)]
fn write_wide_block<U: Unit>(window: &[U; 2 * BLOCK], room: &mut [u8; BLOCK_ROOM]) -> usize {
    if hits(|index| window[index] > 0x7f.into()) == 0 {
        room.iter_mut().zip(&window[..BLOCK]).for_each(|(byte, unit)| *byte = unit.code() as u8);
        return BLOCK;
    }
    window[..BLOCK].iter().fold(0, |at, unit| {
        let (bytes, length) = sequence(unit.code());
        room[at..at + 4].copy_from_slice(&bytes);
        at + length
    })
}

/// Writes UTF-8, surrogates included, and returns its length. `out` has room for it.
pub fn write_utf8(text: Text<'_>, out: &mut [u8]) -> usize {
    #[inline(always)]
    fn write<U: Unit>(
        units: &[U],
        out: &mut [u8],
        write_block: impl Fn(&[U; 2 * BLOCK], &mut [u8; BLOCK_ROOM]) -> usize,
    ) -> usize {
        let (mut read, mut used) = (0, 0);
        while let (Some(window), Some(room)) = (units[read..].first_chunk(), out[used..].first_chunk_mut()) {
            (read, used) = (read + BLOCK, used + write_block(window, room));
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
    match text {
        Text::Latin1(units) => write(units, out, write_latin1_block),
        Text::Ucs2(units) => write(units, out, write_wide_block),
        Text::Ucs4(units) => write(units, out, write_wide_block),
    }
}

#[inline(always)]
fn put<const N: usize>(out: &mut [u8], used: &mut usize, bytes: [u8; N]) {
    out[*used..*used + N].copy_from_slice(&bytes);
    *used += N;
}

/// Appends what `encode` writes for each stretch of `text`: at most four bytes for a code point.
#[inline(always)]
pub(super) fn push_in_batches(out: &mut TextBuf, text: Text<'_>, encode: impl Fn(Text<'_>, &mut [u8]) -> usize) {
    const BATCH: usize = 256;
    let mut bytes = [0; 4 * BATCH];
    for start in (0..text.len()).step_by(BATCH) {
        let len = encode(text.slice(start..text.len().min(start + BATCH)), &mut bytes);
        out.push_latin1(&bytes[..len]);
    }
}

/// Appends the UTF-8 bytes of `text`, surrogates included.
pub fn push_utf8(out: &mut TextBuf, text: Text<'_>) {
    push_in_batches(out, text, write_utf8);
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
