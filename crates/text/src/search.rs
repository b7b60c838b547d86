//! Substring search, linear in the worst case at every combination of widths.

use memchr::memmem;

use crate::scan::{self, BLOCK, hits, position};
use crate::{Text, Unit, with_units};

/// Below this many units, a scan in place beats setting up a wider one.
const SHORT: usize = 256;

#[inline(always)]
pub fn find_char(haystack: Text<'_>, code: u32) -> Option<usize> {
    match haystack {
        Text::Latin1(bytes) => scan::find_byte(bytes, u8::from_code(code)?),
        Text::Ucs2(units) => find_wide(units, u16::from_code(code)?),
        Text::Ucs4(units) => find_wide(units, code),
    }
}

/// Beyond the first few units it skips to one of the wanted bytes, because the search for a byte has wider vectors.
fn find_wide<U: Unit>(units: &[U], wanted: U) -> Option<usize> {
    let (near, far) = units.split_at(units.len().min(SHORT));
    position(near, |unit| unit == wanted).or_else(|| {
        let telling = wanted.code().to_le_bytes().into_iter().find(|&byte| byte != 0).unwrap_or(0);
        let skipped = memchr::memchr(telling, bytemuck::cast_slice(far))? / size_of::<U>();
        Some(near.len() + skipped + position(&far[skipped..], |unit| unit == wanted)?)
    })
}

#[inline]
pub fn rfind_char(haystack: Text<'_>, code: u32) -> Option<usize> {
    match haystack {
        Text::Latin1(bytes) if bytes.len() >= 16 => memchr::memrchr(u8::from_code(code)?, bytes),
        _ => with_units!(haystack, units => units.iter().rposition(|unit| unit.code() == code)),
    }
}

/// The index of the first occurrence of `needle`.
#[inline(always)]
pub fn find(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    if needle.len() == 1 { find_char(haystack, needle.at(0)) } else { find_several(haystack, needle, &mut None) }
}

/// Setting up a `finder` pays only if the needle is far away, so that waits until it is known not to be near.
fn find_several<'a>(
    haystack: Text<'_>,
    needle: Text<'a>,
    finder: &mut Option<Box<memmem::Finder<'a>>>,
) -> Option<usize> {
    match (haystack, needle) {
        (Text::Latin1(haystack), Text::Latin1(needle)) => {
            let near = haystack.len().min(SHORT + needle.len());
            first_in::<_, _, false>(&haystack[..near], needle).or_else(|| {
                let far = haystack.get(SHORT..).filter(|_| near < haystack.len())?;
                Some(SHORT + finder.get_or_insert_with(|| memmem::Finder::new(needle).into()).find(far)?)
            })
        }
        _ => scan::<false>(haystack, needle),
    }
}

/// The index of the last occurrence of `needle`.
pub fn rfind(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    if needle.len() == 1 { rfind_char(haystack, needle.at(0)) } else { scan::<true>(haystack, needle) }
}

fn scan<const BACKWARD: bool>(haystack: Text<'_>, needle: Text<'_>) -> Option<usize> {
    with_units!(haystack, haystack => with_units!(needle, needle => first_in::<_, _, BACKWARD>(haystack, needle)))
}

/// The occurrence that is nearest to the start, or to the end.
#[inline(always)]
fn first_in<H: Unit, N: Unit, const BACKWARD: bool>(haystack: &[H], needle: &[N]) -> Option<usize> {
    if needle.is_empty() {
        return Some(if BACKWARD { haystack.len() } else { 0 });
    }
    sift::<_, _, BACKWARD>(haystack, needle, |_| true)?
        .ok()
        .or_else(|| scan_with_borders(H::text(haystack), N::text(needle), BACKWARD))
}

/// False candidates have cost so much that another method should take over.
struct TooCostly;

/// Offers occurrences in order until one is accepted; some may be offered again. It tests both ends of each window
/// before its middle.
#[inline(always)]
fn sift<H: Unit, N: Unit, const BACKWARD: bool>(
    haystack: &[H],
    needle: &[N],
    mut accept: impl FnMut(usize) -> bool,
) -> Option<Result<usize, TooCostly>> {
    let (last_start, first, last) = (haystack.len().checked_sub(needle.len())?, needle.first()?, needle.last()?);
    let (first, last) = (H::from_code(first.code())?, H::from_code(last.code())?);
    let (firsts, lasts) = (&haystack[..=last_start], &haystack[needle.len() - 1..]);
    let mut wasted = 0;
    for step in (0..firsts.len()).step_by(BLOCK) {
        // The final block overlaps the one before it.
        let last_block = firsts.len().saturating_sub(BLOCK);
        let at = if BACKWARD { last_block.saturating_sub(step) } else { last_block.min(step) };
        let passes = |start: H, end: H| (start == first) & (end == last);
        let mut candidates = match firsts[at..].first_chunk::<BLOCK>().zip(lasts[at..].first_chunk::<BLOCK>()) {
            Some((starts, ends)) => hits(|index| passes(starts[index], ends[index])),
            None => firsts.iter().zip(lasts).rfold(0, |bits, (&start, &end)| bits << 1 | u32::from(passes(start, end))),
        };
        while candidates != 0 {
            let offset = if BACKWARD { candidates.ilog2() } else { candidates.trailing_zeros() };
            candidates ^= 1 << offset;
            let start = at + offset as usize;
            let middle = needle.get(1..needle.len() - 1).unwrap_or_default();
            let matched = middle.iter().zip(&haystack[start + 1..]).take_while(|(n, h)| n.code() == h.code()).count();
            if matched == middle.len() && accept(start) {
                return Some(Ok(start));
            }
            wasted += matched;
            if wasted > 4 * (step + needle.len()) + 256 {
                return Some(Err(TooCostly));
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
    Matches { haystack, needle, position: 0, finder: None }
}

/// The rest of [`matches`], after the one that starts at `start`.
#[inline]
pub fn matches_after<'a>(haystack: Text<'a>, needle: Text<'a>, start: usize) -> Matches<'a> {
    Matches { haystack, needle, position: start + needle.len().max(1), finder: None }
}

impl Iterator for Matches<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.position > self.haystack.len() {
            return None;
        }
        let rest = self.haystack.slice(self.position..);
        let offset = match self.needle.len() {
            1 => find_char(rest, self.needle.at(0)),
            _ => find_several(rest, self.needle, &mut self.finder),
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
        _ => {
            let (mut total, mut end) = (0, 0);
            let tally = |start: usize| {
                if start >= end {
                    (total, end) = (total + 1, start + needle.len());
                }
                false
            };
            match with_units!(haystack, haystack => with_units!(needle, needle => sift::<_, _, false>(haystack, needle, tally)))
            {
                Some(_) => total + matches(haystack.slice(end..), needle).count(),
                None => total,
            }
        }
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
