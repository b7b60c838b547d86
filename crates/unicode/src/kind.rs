//! What kind of character a code point is, as the methods of `str` see it.

use krait_text::Text;
use krait_text::split::Flavor;

use crate::runs::Runs;
use crate::tables::kinds::{KIND_RECORDS, KIND_RUNS};

pub const ALPHA: u16 = 1;
pub const DECIMAL: u16 = 1 << 1;
pub const DIGIT: u16 = 1 << 2;
pub const NUMERIC: u16 = 1 << 3;
pub const LOWER: u16 = 1 << 4;
pub const UPPER: u16 = 1 << 5;
pub const TITLE: u16 = 1 << 6;
pub const PRINTABLE: u16 = 1 << 7;
pub const IDENTIFIER_START: u16 = 1 << 8;
pub const IDENTIFIER_CONTINUE: u16 = 1 << 9;
pub const CASE_IGNORABLE: u16 = 1 << 10;
/// Some case mapping gives several code points.
pub(crate) const EXPANDS: u16 = 1 << 11;
pub const CASED: u16 = LOWER | UPPER | TITLE;
pub const ALPHANUMERIC: u16 = ALPHA | NUMERIC;

static RUNS: Runs = Runs::new(KIND_RUNS);
/// The alphabets, where runs are shortest.
static COMMON: [u16; 0x800] = RUNS.expand();

/// The flags, the digit value, and the distance to each [`Case`](crate::case::Case).
#[inline]
pub(crate) fn record(code: u32) -> &'static (u16, u8, [i32; 4]) {
    &KIND_RECORDS[COMMON.get(code as usize).map_or_else(|| RUNS.record(code), |&index| index.into())]
}

/// Whether a code point has any of `flags`.
#[inline]
pub fn has(code: u32, flags: u16) -> bool {
    record(code).0 & flags != 0
}

#[inline]
pub fn is_printable(code: u32) -> bool {
    has(code, PRINTABLE)
}

#[inline]
pub fn decimal(code: u32) -> Option<u8> {
    has(code, DECIMAL).then(|| record(code).1)
}

pub fn digit(code: u32) -> Option<u8> {
    has(code, DIGIT).then(|| record(code).1)
}

pub fn is_identifier(text: Text<'_>) -> bool {
    let mut codes = text.chars();
    let is_letter = |code: u32| u8::try_from(code).is_ok_and(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    codes.next().is_some_and(|first| is_letter(first) || has(first, IDENTIFIER_START))
        && codes.all(|code| is_letter(code) || has(code, IDENTIFIER_CONTINUE))
}

/// Spells a number in ASCII: any script's digits and spaces become ASCII's, and other letters become `?`.
pub fn ascii_number(text: Text<'_>) -> Vec<u8> {
    let convert = |code| match code {
        ..0x80 => code as u8,
        _ if Flavor::Str.is_space(code) => b' ',
        _ => decimal(code).map_or(b'?', |digit| b'0' + digit),
    };
    text.chars().map(convert).collect()
}
