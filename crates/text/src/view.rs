//! Borrowed sequences of code points, stored one, two or four bytes apiece.
//!
//! Code points may be lone surrogates, so they are `u32`, not `char`. A view need not have the narrowest width
//! that fits it: a slice of a wide string stays wide.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::ops::{BitOr, RangeBounds};

pub use crate::buffer::TextBuf;
use crate::scan;

/// The storage type of one code point.
pub trait Unit: bytemuck::NoUninit + Ord + Default + fmt::Debug + Into<u32> + From<u8> + BitOr<Output = Self> {
    /// The largest code point that fits.
    const MAX_CHAR: u32;

    /// Keeps the low bits of a code point.
    fn truncate(code: u32) -> Self;

    /// Views units as text.
    fn text(units: &[Self]) -> Text<'_>;

    /// The units of `text`, if it has this width.
    fn units(text: Text<'_>) -> Option<&[Self]>;

    /// The code point.
    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }

    /// The unit for a code point, if it fits.
    #[inline]
    fn from_code(code: u32) -> Option<Self> {
        (code <= Self::MAX_CHAR).then(|| Self::truncate(code))
    }
}

macro_rules! unit {
    ($type:ty, $variant:ident, $max:expr) => {
        impl Unit for $type {
            const MAX_CHAR: u32 = $max;

            #[inline(always)]
            fn truncate(code: u32) -> Self {
                code as $type
            }

            #[inline(always)]
            fn text(units: &[Self]) -> Text<'_> {
                Text::$variant(units)
            }

            #[inline(always)]
            fn units(text: Text<'_>) -> Option<&[Self]> {
                if let Text::$variant(units) = text { Some(units) } else { None }
            }
        }
    };
}
unit!(u8, Latin1, 0xff);
unit!(u16, Ucs2, 0xffff);
unit!(u32, Ucs4, 0x10_ffff);

/// A borrowed sequence of code points.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

/// Evaluates an expression once per width, with the units bound: `with_units!(text, units => units.len())`.
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::Text::Latin1($units) => $body,
            $crate::Text::Ucs2($units) => $body,
            $crate::Text::Ucs4($units) => $body,
        }
    };
}

impl<'a> Text<'a> {
    pub const EMPTY: Self = Text::Latin1(&[]);

    /// Views a string that is known to be ASCII.
    #[inline]
    pub const fn ascii(text: &'a str) -> Self {
        debug_assert!(text.is_ascii());
        Text::Latin1(text.as_bytes())
    }

    /// The number of code points.
    #[inline]
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The bytes that each code point occupies.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Text::Latin1(_) => 1,
            Text::Ucs2(_) => 2,
            Text::Ucs4(_) => 4,
        }
    }

    /// The code point at `index`, if there is one.
    #[inline]
    pub fn get(self, index: usize) -> Option<u32> {
        with_units!(self, units => units.get(index).map(|unit| unit.code()))
    }

    /// The code point at `index`, which must be in bounds.
    #[inline]
    pub fn at(self, index: usize) -> u32 {
        with_units!(self, units => units[index].code())
    }

    /// The code points in `range`, which must be in bounds.
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        // Indexing by a pair of bounds would not be inlined.
        use std::ops::Bound::{Excluded, Included, Unbounded};
        let start = match range.start_bound() {
            Included(&start) => start,
            Excluded(&before) => before + 1,
            Unbounded => 0,
        };
        let end = match range.end_bound() {
            Included(&last) => last + 1,
            Excluded(&end) => end,
            Unbounded => self.len(),
        };
        with_units!(self, units => Unit::text(&units[start..end]))
    }

    #[inline]
    pub fn chars(self) -> Chars<'a> {
        Chars { text: self, front: 0, back: self.len() }
    }

    /// The least of 0x7f, 0xff, 0xffff and 0x10ffff that no code point exceeds.
    #[inline]
    pub fn max_char(self) -> u32 {
        with_units!(self, units => max_char(units))
    }

    #[inline]
    pub fn is_ascii(self) -> bool {
        self.max_char() == 0x7f
    }

    /// The text as a Rust string, if it is stored as ASCII bytes.
    #[inline]
    pub fn as_ascii(self) -> Option<&'a str> {
        match self {
            Text::Latin1(bytes) if bytes.is_ascii() => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Copies into `target`, which has the same length and is wide enough for every code point.
    #[inline]
    pub fn copy_to<U: Unit>(self, target: &mut [U]) {
        match U::units(self) {
            Some(units) => target.copy_from_slice(units),
            None => with_units!(self, units => {
                for (to, from) in target.iter_mut().zip(units) {
                    *to = U::truncate(from.code());
                }
            }),
        }
    }

    #[inline(always)]
    pub fn starts_with(self, prefix: Text<'_>) -> bool {
        prefix.len() <= self.len() && self.slice(..prefix.len()) == prefix
    }

    #[inline(always)]
    pub fn ends_with(self, suffix: Text<'_>) -> bool {
        suffix.len() <= self.len() && self.slice(self.len() - suffix.len()..) == suffix
    }
}

/// See [`Text::max_char`].
#[inline(always)]
pub fn max_char<U: Unit>(units: &[U]) -> u32 {
    let narrower = match size_of::<U>() {
        1 => 0x7f,
        2 => u8::MAX_CHAR,
        _ => u16::MAX_CHAR,
    };
    char_class(scan::union(units, narrower))
}

/// The least of 0x7f, 0xff, 0xffff and 0x10ffff that holds `code`.
#[inline]
pub fn char_class(code: u32) -> u32 {
    match code {
        0..=0x7f => 0x7f,
        0x80..=0xff => 0xff,
        0x100..=0xffff => 0xffff,
        _ => 0x10_ffff,
    }
}

impl<'a, U: Unit> From<&'a [U]> for Text<'a> {
    #[inline]
    fn from(units: &'a [U]) -> Self {
        U::text(units)
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Text::EMPTY
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Text::Latin1(left), Text::Latin1(right)) => scan::are_equal(left, right),
            _ => self.len() == other.len() && are_equal_wide(*self, *other),
        }
    }
}

fn are_equal_wide(left: Text<'_>, right: Text<'_>) -> bool {
    match (left, right) {
        (Text::Ucs2(left), Text::Ucs2(right)) => left == right,
        (Text::Ucs4(left), Text::Ucs4(right)) => left == right,
        _ => compare_wide(left, right).is_eq(),
    }
}

impl Eq for Text<'_> {}

impl PartialEq<&str> for Text<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        #[inline(never)]
        fn has_characters(text: Text, other: &str) -> bool {
            if other.is_ascii() { text == Text::ascii(other) } else { text.chars().eq(other.chars().map(u32::from)) }
        }
        // No character is shorter than a byte, and a first byte below 128 is a character.
        let first = other.bytes().next().filter(u8::is_ascii);
        self.len() <= other.len()
            && first.is_none_or(|first| self.get(0) == Some(first.into()))
            && has_characters(*self, other)
    }
}

impl Ord for Text<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Text::Latin1(left), Text::Latin1(right)) => scan::compare(left, right),
            _ => compare_wide(*self, *other),
        }
    }
}

fn compare_wide(left: Text<'_>, right: Text<'_>) -> Ordering {
    with_units!(left, left => with_units!(right, right => {
        left.iter().map(|unit| unit.code()).cmp(right.iter().map(|unit| unit.code()))
    }))
}

impl PartialOrd for Text<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Lone surrogates show as U+FFFD.
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_ascii() {
            Some(ascii) => f.write_str(ascii),
            None => self.chars().try_for_each(|code| f.write_char(char::from_u32(code).unwrap_or('\u{fffd}'))),
        }
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

/// The code points of a [`Text`].
#[derive(Clone)]
pub struct Chars<'a> {
    text: Text<'a>,
    front: usize,
    back: usize,
}

impl Iterator for Chars<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        (self.front < self.back).then(|| {
            self.front += 1;
            self.text.at(self.front - 1)
        })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.back - self.front, Some(self.back - self.front))
    }

    #[inline]
    fn fold<B, F: FnMut(B, u32) -> B>(self, init: B, f: F) -> B {
        with_units!(self.text, units => units[self.front..self.back].iter().map(|unit| unit.code()).fold(init, f))
    }
}

impl DoubleEndedIterator for Chars<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<u32> {
        (self.front < self.back).then(|| {
            self.back -= 1;
            self.text.at(self.back)
        })
    }
}

impl ExactSizeIterator for Chars<'_> {}
