//! Classes of characters.

use super::name_ranges::{FOLLOWERS, LETTERS};

/// Stands for bytes that are not text in the document's encoding. XML allows it nowhere, so the scanner stops there.
pub const UNDECODABLE: char = '\u{ffff}';

/// An ASCII letter or an underscore.
pub const LETTER: u8 = 1;
/// An ASCII character that can continue a name, other than the colon.
pub const NAME: u8 = 2;
pub const SPACE: u8 = 4;
/// A control character that XML forbids, or the first byte of a character that may be U+FFFE or U+FFFF.
pub const SUSPECT: u8 = 8;
pub const LINE_FEED: u8 = 16;
/// Ends a run of character data.
pub const ENDS_TEXT: u8 = 32;
/// Needs a closer look in an attribute's value.
pub const SPECIAL_IN_VALUE: u8 = 64;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < classes.len() {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => LETTER | NAME,
            b'0'..=b'9' | b'-' | b'.' => NAME,
            b' ' => SPACE,
            b'\t' => SPACE | SPECIAL_IN_VALUE,
            b'\n' => SPACE | SPECIAL_IN_VALUE | LINE_FEED,
            b'\r' => SPACE | SPECIAL_IN_VALUE | ENDS_TEXT,
            b'<' | b'&' => SPECIAL_IN_VALUE | ENDS_TEXT,
            b']' => ENDS_TEXT,
            b'"' | b'\'' => SPECIAL_IN_VALUE,
            0..0x20 | 0xef => SUSPECT,
            _ => 0,
        };
        index += 1;
    }
    classes
};

/// Whether a byte is in any of the classes.
#[inline(always)]
pub fn is(byte: u8, classes: u8) -> bool {
    CLASSES[usize::from(byte)] & classes != 0
}

pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

pub fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

fn is_within(ranges: &[(u16, u16)], character: char) -> bool {
    let code = u32::from(character);
    let index = ranges.partition_point(|&(_, last)| u32::from(last) < code);
    ranges.get(index).is_some_and(|&(first, _)| u32::from(first) <= code)
}

pub fn is_wide_letter(character: char) -> bool {
    is_within(LETTERS, character)
}

pub fn is_wide_name_character(character: char) -> bool {
    is_wide_letter(character) || is_within(FOLLOWERS, character)
}

pub fn is_public_id_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(character)
}

/// Whether RFC 3986 lets a URI have it.
pub fn is_uri_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-._~%!$&'()*+,;=:/?#[]@".contains(character)
}
