//! Cutting text into pieces: splitting and stripping.

use std::ops::Range;

use crate::scan::position;
use crate::search;
use crate::{Text, Unit, with_units};

/// Whose idea of white space and line breaks applies.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Flavor {
    Str,
    Bytes,
}

impl Flavor {
    #[inline(always)]
    pub fn is_space(self, code: u32) -> bool {
        const ASCII: u64 = 0x1f << 9 | 1 << 32;
        const SEPARATORS: u64 = 0xf << 28;
        match (self, code) {
            (Flavor::Str, ..=32) => (ASCII | SEPARATORS) >> code & 1 != 0,
            (Flavor::Bytes, ..=32) => ASCII >> code & 1 != 0,
            (Flavor::Bytes, _) | (_, ..0x85) => false,
            _ => matches!(code, 0x85 | 0xa0 | 0x1680 | 0x2000..=0x200a | 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000),
        }
    }

    #[inline(always)]
    pub fn is_line_break(self, code: u32) -> bool {
        match self {
            Flavor::Str => {
                (code.wrapping_sub(10) < 4) | (code.wrapping_sub(28) < 3) | (code == 0x85) | (code | 1 == 0x2029)
            }
            Flavor::Bytes => code == 10 || code == 13,
        }
    }
}

/// Which ends to strip.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Side {
    Left,
    Right,
    Both,
}

#[inline]
fn strip_by(text: Text<'_>, side: Side, drop: impl Fn(u32) -> bool) -> Text<'_> {
    with_units!(text, units => {
        let mut rest = units;
        while side != Side::Right && let [first, tail @ ..] = rest && drop(first.code()) {
            rest = tail;
        }
        while side != Side::Left && let [head @ .., last] = rest && drop(last.code()) {
            rest = head;
        }
        Unit::text(rest)
    })
}

/// Removes white space.
pub fn strip_space(text: Text<'_>, side: Side, flavor: Flavor) -> Text<'_> {
    strip_by(text, side, |code| flavor.is_space(code))
}

/// Removes the code points in `set`.
pub fn strip_chars<'a>(text: Text<'a>, side: Side, set: Text<'_>) -> Text<'a> {
    if set.len() > 256 && text.len() > 256 {
        let set: std::collections::HashSet<u32> = set.chars().collect();
        return strip_by(text, side, |code| set.contains(&code));
    }
    strip_by(text, side, |code| search::find_char(set, code).is_some())
}

/// The pieces between at most `limit` occurrences of a separator, which must not be empty.
pub fn split<'a>(text: Text<'a>, separator: Text<'a>, limit: usize) -> impl Iterator<Item = Text<'a>> {
    let mut cuts = search::matches(text, separator).take(limit);
    let mut next = Some(0);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (start, cut) = (next?, cuts.next());
            next = cut.map(|cut| cut + separator.len());
            Some(text.slice(start..cut.unwrap_or(text.len())))
        },
    )
}

/// Like [`split`], from the right: the last piece comes first.
pub fn rsplit<'a>(text: Text<'a>, separator: Text<'a>, mut limit: usize) -> impl Iterator<Item = Text<'a>> {
    let mut next = Some(text);
    std::iter::from_fn(move || {
        let rest = next?;
        let cut = if limit > 0 { search::rfind(rest, separator) } else { None };
        limit = limit.saturating_sub(1);
        next = cut.map(|cut| rest.slice(..cut));
        Some(rest.slice(cut.map_or(0, |cut| cut + separator.len())..))
    })
}

/// The runs that are not white space. After `limit` of them, the rest is one piece.
pub fn words(mut rest: Text<'_>, flavor: Flavor, mut limit: usize) -> impl Iterator<Item = Text<'_>> {
    #[inline(always)]
    fn next_word<U: Unit>(units: &[U], flavor: Flavor, whole: bool) -> Option<Range<usize>> {
        let start = units.iter().position(|unit| !flavor.is_space(unit.code()))?;
        let len = if whole { None } else { units[start..].iter().position(|unit| flavor.is_space(unit.code())) };
        Some(start..len.map_or(units.len(), |len| start + len))
    }
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let range = with_units!(rest, units => next_word(units, flavor, limit == 0))?;
            limit = limit.saturating_sub(1);
            let word = rest.slice(range.clone());
            rest = rest.slice(range.end..);
            Some(word)
        },
    )
}

/// Like [`words`], from the right: the last piece comes first.
pub fn rwords(mut rest: Text<'_>, flavor: Flavor, mut limit: usize) -> impl Iterator<Item = Text<'_>> {
    std::iter::from_fn(move || {
        let piece = strip_space(rest, Side::Right, flavor);
        let space = if limit > 0 { piece.chars().rposition(|code| flavor.is_space(code)) } else { None };
        let start = space.map_or(0, |space| space + 1);
        limit = limit.saturating_sub(1);
        rest = piece.slice(..start);
        (!piece.is_empty()).then(|| piece.slice(start..))
    })
}

/// The lines of `rest`, where CR LF is one break.
pub fn lines(mut rest: Text<'_>, flavor: Flavor, keep_ends: bool) -> impl Iterator<Item = Text<'_>> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let found = match (flavor, rest) {
            (Flavor::Bytes, Text::Latin1(bytes)) => memchr::memchr2(b'\n', b'\r', bytes),
            _ => with_units!(rest, units => position(units, |unit| Flavor::Str.is_line_break(unit.code()))),
        };
        let (end, next) = match found {
            Some(end) if rest.at(end) == 13 && rest.get(end + 1) == Some(10) => (end, end + 2),
            Some(end) => (end, end + 1),
            None => (rest.len(), rest.len()),
        };
        let line = rest.slice(..if keep_ends { next } else { end });
        rest = rest.slice(next..);
        Some(line)
    })
}
