//! Substring search, linear in the worst case at every combination of widths.

use memchr::memmem;

use crate::{Text, Unit, with_units};

/// Below this many bytes, a plain scan beats setting up a vector search.
const SHORT: usize = 160;
/// How many units are tested together.
const BLOCK: usize = 16;

/// The index of the first unit that satisfies a cheap, branch-free test.
#[inline]
pub fn position<U: Unit>(units: &[U], test: impl Fn(U) -> bool) -> Option<usize> {
    // Testing whole blocks without an early exit lets the compiler vectorise them.
    let (blocks, _) = units.as_chunks::<16>();
    let clear = blocks.iter().take_while(|block| !block.iter().fold(false, |hit, &unit| hit | test(unit))).count() * 16;
    units[clear..].iter().position(|&unit| test(unit)).map(|index| clear + index)
}

/// How many units at the start are ASCII.
#[inline]
pub fn ascii_prefix<U: Unit>(units: &[U]) -> usize {
    position(units, |unit| unit > U::from(0x7f)).unwrap_or(units.len())
}

#[inline]
pub fn find_char(haystack: Text<'_>, code: u32) -> Option<usize> {
    match haystack {
        Text::Latin1(bytes) if bytes.len() >= 16 => memchr::memchr(u8::from_code(code)?, bytes),
        _ => with_units!(haystack, units => {
            let wanted = Unit::from_code(code)?;
            position(units, |unit| unit == wanted)
        }),
    }
}

#[inline]
pub fn rfind_char(haystack: Text<'_>, code: u32) -> Option<usize> {
    match haystack {
        Text::Latin1(bytes) if bytes.len() >= 16 => memchr::memrchr(u8::from_code(code)?, bytes),
        _ => with_units!(haystack, units => units.iter().rposition(|unit| unit.code() == code)),
    }
}

/// The index of the first occurrence of `needle`.
#[inline]
pub fn find(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    match (haystack, needle) {
        _ if needle.len() == 1 => find_char(haystack, needle.at(0)),
        (Text::Latin1(haystack), Text::Latin1(needle)) if haystack.len() > SHORT => memmem::find(haystack, needle),
        _ => scan::<false>(haystack, needle),
    }
}

/// The index of the last occurrence of `needle`.
pub fn rfind(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    if needle.len() == 1 { rfind_char(haystack, needle.at(0)) } else { scan::<true>(haystack, needle) }
}

fn scan<const BACKWARD: bool>(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    with_units!(haystack, haystack => with_units!(needle, needle => scan_units::<_, _, BACKWARD>(haystack, needle)))
}

/// Tests both ends of each window before its middle, and changes method when false candidates cost too much.
fn scan_units<H: Unit, N: Unit, const BACKWARD: bool>(haystack: &[H], needle: &[N]) -> Option<usize> {
    let last_start = haystack.len().checked_sub(needle.len())?;
    let (Some(first), Some(last)) = (needle.first(), needle.last()) else {
        return Some(if BACKWARD { last_start } else { 0 });
    };
    let (first, last) = (H::from_code(first.code())?, H::from_code(last.code())?);
    let (firsts, lasts) = (&haystack[..=last_start], &haystack[needle.len() - 1..]);
    let mut wasted = 0;
    for block_step in (0..firsts.len()).step_by(BLOCK) {
        // The final block overlaps the one before it.
        if let Some(last_block) = firsts.len().checked_sub(BLOCK) {
            let at = if BACKWARD { last_block.saturating_sub(block_step) } else { last_block.min(block_step) };
            let ends = firsts[at..at + BLOCK].iter().zip(&lasts[at..at + BLOCK]);
            if !ends.fold(false, |hit, (&start, &end)| hit | (start == first) & (end == last)) {
                continue;
            }
        }
        for step in block_step..firsts.len().min(block_step + BLOCK) {
            let start = if BACKWARD { last_start - step } else { step };
            if firsts[start] != first || lasts[start] != last {
                continue;
            }
            let matched = needle.iter().zip(&haystack[start..]).take_while(|(n, h)| n.code() == h.code()).count();
            if matched == needle.len() {
                return Some(start);
            }
            wasted += matched;
            if wasted > 4 * (step + needle.len()) + 256 {
                return scan_with_borders(H::text(haystack), N::text(needle), BACKWARD);
            }
        }
    }
    None
}

/// Knuth, Morris and Pratt's search, which never reads a unit of the haystack twice.
#[cold]
fn scan_with_borders(haystack: Text<'_>, needle: Text<'_>, backward: bool) -> Option<usize> {
    let nth = |text: Text<'_>, index: usize| text.at(if backward { text.len() - 1 - index } else { index });
    let advance = |borders: &[usize], mut matched: usize, code: u32| {
        while matched > 0 && nth(needle, matched) != code {
            matched = borders[matched - 1];
        }
        matched + usize::from(nth(needle, matched) == code)
    };
    let mut borders = vec![0];
    for index in 1..needle.len() {
        borders.push(advance(&borders, borders[index - 1], nth(needle, index)));
    }
    let mut matched = 0;
    let end = 1
        + (0..haystack.len()).find(|&index| {
            matched = advance(&borders, matched, nth(haystack, index));
            matched == needle.len()
        })?;
    Some(if backward { haystack.len() - end } else { end - needle.len() })
}

/// The starts of the occurrences of a needle that do not overlap, from the left.
pub struct Matches<'a> {
    haystack: Text<'a>,
    needle: Text<'a>,
    position: usize,
    finder: Option<Box<memmem::Finder<'a>>>,
}

#[inline]
pub fn matches<'a>(haystack: Text<'a>, needle: Text<'a>) -> Matches<'a> {
    let finder = match (haystack, needle) {
        (Text::Latin1(haystack), Text::Latin1(needle)) if needle.len() > 1 && haystack.len() > 2 * SHORT => {
            Some(Box::new(memmem::Finder::new(needle)))
        }
        _ => None,
    };
    Matches { haystack, needle, position: 0, finder }
}

impl Iterator for Matches<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.position > self.haystack.len() {
            return None;
        }
        let offset = match (&self.finder, self.haystack.slice(self.position..)) {
            (Some(finder), Text::Latin1(rest)) => finder.find(rest),
            (_, rest) if self.needle.len() == 1 => find_char(rest, self.needle.at(0)),
            (_, rest) => scan::<false>(rest, self.needle),
        };
        let start = self.position + offset?;
        self.position = start + self.needle.len().max(1);
        Some(start)
    }
}

/// How many occurrences of `needle` do not overlap.
pub fn count(haystack: Text<'_>, needle: Text<'_>) -> usize {
    match (haystack, needle.len()) {
        (_, 0) => haystack.len() + 1,
        (Text::Latin1(bytes), 1) => u8::from_code(needle.at(0)).map_or(0, |b| memchr::memchr_iter(b, bytes).count()),
        (_, 1) => {
            let wanted = needle.at(0);
            haystack.chars().filter(|&code| code == wanted).count()
        }
        _ => matches(haystack, needle).count(),
    }
}

/// The part of `text` that the `start` and `end` arguments of a search method select, and its offset.
///
/// Unlike a slice, a window that starts after its end is absent, not empty: it does not contain the empty string.
#[inline]
pub fn window(text: Text<'_>, start: isize, end: isize) -> Option<(Text<'_>, usize)> {
    let resolve = |index: isize| if index < 0 { text.len().saturating_add_signed(index) } else { index as usize };
    let (start, end) = (resolve(start), resolve(end).min(text.len()));
    (start <= end).then(|| (text.slice(start..end), start))
}
