//! The encodings that are a table, and the two that add a formula for what their tables lack.

use crate::table::{EUC_KR, GB18030, Source, Table};
use crate::{Stop, first, push_characters};
use krait_text::codec::is_surrogate;
use krait_text::{Text, TextBuf, Unit, with_units};
use std::ptr;

/// How many characters are converted on the stack before they are appended.
const BATCH: usize = 64;

/// Decodes the sequences of one or two bytes at the start that are each a character of the first plane, and returns
/// their length.
pub fn decode_plain(source: &Source, input: &[u8], out: &mut TextBuf) -> usize {
    let (table, mut units, mut rest) = (source.table(), [0; BATCH], input);
    loop {
        let mut count = 0;
        while count < BATCH {
            let (sequence, after) = match rest {
                [byte, after @ ..] if table.length(*byte) == 1 => (u32::from(*byte), after),
                [0xa4, FILLER, ..] => break,
                [high, low, after @ ..] if table.length(*high) == 2 => {
                    (u16::from_be_bytes([*high, *low]).into(), after)
                }
                _ => break,
            };
            let Some(unit) = table.decode_single(sequence).and_then(u16::from_code) else { break };
            (units[count], count, rest) = (unit, count + 1, after);
        }
        out.push_text(Text::Ucs2(&units[..count]));
        if count < BATCH {
            return input.len() - rest.len();
        }
    }
}

/// Encodes the code points at the start that are each a sequence of one or two bytes, and says how many there were.
pub fn encode_plain(source: &Source, text: Text<'_>, out: &mut TextBuf) -> usize {
    fn encode<U: Unit>(table: &Table, units: &[U], out: &mut TextBuf) -> usize {
        let (mut bytes, mut done) = ([0; 2 * BATCH], 0);
        for batch in units.chunks(BATCH) {
            let (mut used, mut count) = (0, 0);
            while let Some(sequence) = batch.get(count).and_then(|unit| u16::from_code(table.encode(unit.code())?)) {
                let is_short = sequence < 0x100;
                bytes[used..used + 2].copy_from_slice(&(sequence << (8 * u8::from(is_short))).to_be_bytes());
                (used, count) = (used + 2 - usize::from(is_short), count + 1);
            }
            out.push_latin1(&bytes[..used]);
            done += count;
            if count < BATCH {
                break;
            }
        }
        done
    }
    let table = source.table();
    if table.has_pairs() { 0 } else { with_units!(text, units => encode(table, units, out)) }
}

/// Decodes one sequence, and returns its length.
#[inline]
pub fn decode(source: &Source, input: &[u8], out: &mut TextBuf) -> Result<usize, Stop> {
    let table = source.table();
    let (characters, length) = match *input {
        [0x80..=0xff, b'0'..=b'9', ..] if ptr::eq(source, &GB18030) => {
            (decode_four_bytes(table, first(input)?).map(|code| (code, 0)), 4)
        }
        [0xa4, 0xd4, ..] if ptr::eq(source, &EUC_KR) => (compose_syllable(first(input)?).map(|code| (code, 0)), 8),
        _ => {
            let sequence = input.get(..table.length(input[0])).ok_or(Stop::Incomplete)?;
            (table.decode(sequence.iter().fold(0, |number, &byte| number << 8 | u32::from(byte))), sequence.len())
        }
    };
    push_characters(out, characters.ok_or(Stop::Illegal(1))?);
    Ok(length)
}

/// Encodes a code point, perhaps with the next, and says how many that was.
#[inline]
pub fn encode(source: &Source, code: u32, next: Option<u32>, out: &mut TextBuf) -> Option<usize> {
    let table = source.table();
    let pair = table.encode_pair(code, next);
    match pair.or_else(|| table.encode(code)) {
        Some(byte @ ..0x100) => out.push(byte),
        Some(sequence @ ..0x1_0000) => out.extend([sequence >> 8, sequence & 0xff]),
        Some(sequence) => out.push_latin1(&sequence.to_be_bytes()[sequence.leading_zeros() as usize / 8..]),
        None if ptr::eq(source, &GB18030) => out.push_latin1(&encode_four_bytes(table, code)?),
        None if ptr::eq(source, &EUC_KR) => out.push_latin1(&spell_syllable(code)?),
        None => return None,
    }
    Some(1 + usize::from(pair.is_some()))
}

/// The first value and the number of values of each byte of a long GB 18030 sequence, which together form an index.
const DIGITS: [(u8, u32); 4] = [(0x81, 126), (b'0', 10), (0x81, 126), (b'0', 10)];
const FIRST_PLANE_END: u32 = 39_420;
const OTHER_PLANES_START: u32 = 189_000;

fn decode_four_bytes(table: &Table, bytes: [u8; 4]) -> Option<u32> {
    let digit = |byte: u8, (lowest, count): (u8, u32)| {
        Some(u32::from(byte.checked_sub(lowest)?)).filter(|&digit| digit < count)
    };
    match bytes
        .into_iter()
        .zip(DIGITS)
        .try_fold(0, |index, (byte, place)| Some(index * place.1 + digit(byte, place)?))?
    {
        index @ ..FIRST_PLANE_END => {
            let (start, code) = table.ranges[table.ranges.partition_point(|range| range.0 <= index) - 1];
            Some(code + index - start)
        }
        index => Some(index.checked_sub(OTHER_PLANES_START)? + 0x1_0000).filter(|&code| code < 0x11_0000),
    }
}

fn encode_four_bytes(table: &Table, code: u32) -> Option<[u8; 4]> {
    let ends = table.ranges.iter().skip(1).map(|range| range.0).chain([FIRST_PLANE_END]);
    let index_in = |(&(start, first), end): (&(u32, u32), u32)| {
        Some(start + code.checked_sub(first)?).filter(|&index| index < end)
    };
    let mut index = match code.checked_sub(0x1_0000) {
        Some(offset) => OTHER_PLANES_START + offset,
        None if is_surrogate(code) => return None,
        None => table.ranges.iter().zip(ends).find_map(index_in)?,
    };
    let mut bytes = [0; 4];
    for (byte, (lowest, count)) in bytes.iter_mut().zip(DIGITS).rev() {
        (*byte, index) = (lowest + (index % count) as u8, index / count);
    }
    Some(bytes)
}

/// KS X 1001 spells a Hangul syllable that it lacks as a filler and three letters, all in row 0xa4.
const FILLER: u8 = 0xd4;
const INITIALS: &[u8; 19] = b"\xa1\xa2\xa4\xa7\xa8\xa9\xb1\xb2\xb3\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xbe";
const FIRST_VOWEL: u8 = 0xbf;
const FINALS: &[u8; 28] =
    b"\xd4\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb4\xb5\xb6\xb7\xb8\xba\xbb\xbc\xbd\xbe";
const FIRST_SYLLABLE: u32 = 0xac00;

fn compose_syllable(bytes: [u8; 8]) -> Option<u32> {
    let [_, _, 0xa4, initial, 0xa4, vowel @ FIRST_VOWEL..FILLER, 0xa4, last] = bytes else { return None };
    let position = |letters: &[u8], letter| letters.iter().position(|&other| other == letter);
    let index = (position(INITIALS, initial)? * 21 + usize::from(vowel - FIRST_VOWEL)) * 28 + position(FINALS, last)?;
    Some(FIRST_SYLLABLE + index as u32)
}

fn spell_syllable(code: u32) -> Option<[u8; 8]> {
    let index = code.checked_sub(FIRST_SYLLABLE)? as usize;
    let initial = *INITIALS.get(index / (21 * 28))?;
    Some([0xa4, FILLER, 0xa4, initial, 0xa4, FIRST_VOWEL + (index / 28 % 21) as u8, 0xa4, FINALS[index % 28]])
}
