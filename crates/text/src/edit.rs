//! Building edited copies of text: replacing, padding and quoting.

use crate::codec::escape::{LONGEST_ESCAPE, write_escape};
use crate::scan::position;
use crate::search;
use crate::{Text, TextBuf, Unit, with_units};

/// Replaces at most `limit` occurrences of `old`. Gives `None` if there is none.
#[inline(always)]
pub fn replace(text: Text<'_>, old: Text<'_>, new: Text<'_>, limit: usize) -> Option<TextBuf> {
    let first = search::find(text, old).filter(|_| limit > 0)?;
    Some(replace_from(text, first, old, new, limit))
}

#[inline]
fn replace_from(text: Text<'_>, first: usize, old: Text<'_>, new: Text<'_>, limit: usize) -> TextBuf {
    if old.len() == 1 && new.len() == 1 && limit >= text.len() && new.width() <= text.width() {
        let (old, new) = (old.at(0), new.at(0));
        return TextBuf::mapped(text, |code| if code == old { new } else { code });
    }
    let mut size = text.len() + new.len().saturating_sub(old.len()) * 4;
    if text.len().saturating_mul(new.len()) > 1 << 24 && new.len() > old.len() {
        // Refuse an impossible result before filling memory with a part of it.
        size = search::count(text, old).min(limit).saturating_mul(new.len() - old.len()).saturating_add(text.len());
    }
    let mut out = TextBuf::with_capacity(size);
    if out.overflowed() {
        return out;
    }
    let (mut later, mut start, mut copied) = (search::matches_after(text, old, first), Some(first), 0);
    for _ in 0..limit {
        let Some(found) = start.take().or_else(|| later.next()) else { break };
        out.push_text(text.slice(copied..found));
        out.push_text(new);
        copied = found + old.len();
    }
    out.push_text(text.slice(copied..));
    out
}

/// Appends `text` between `left` and `right` copies of `fill`.
#[inline(always)]
pub fn pad(out: &mut TextBuf, text: Text<'_>, left: usize, right: usize, fill: u32) {
    out.reserve(text.len().saturating_add(left).saturating_add(right));
    out.push_repeated(fill, left);
    out.push_text(text);
    out.push_repeated(fill, right);
}

/// Fills `units` with copies of its first `len`.
pub fn repeat_prefix<U: Copy>(units: &mut [U], len: usize) {
    let mut filled = len;
    while (1..units.len()).contains(&filled) {
        let count = filled.min(units.len() - filled);
        units.copy_within(..count, filled);
        filled += count;
    }
}

/// Text with copies of one code point around it.
#[derive(Clone, Copy)]
pub struct Padded<'a> {
    pub text: Text<'a>,
    /// The length of the whole.
    pub width: usize,
    /// How many copies come before the text.
    pub left: usize,
    pub fill: u32,
    /// Whether a sign at the start of the text goes before them.
    pub keeps_sign: bool,
}

impl Padded<'_> {
    /// `out` has the whole width.
    #[inline(always)]
    pub fn write<U: Unit>(self, out: &mut [U]) {
        let end = self.left + self.text.len();
        // One or none is common, and needs no call.
        let fill = |margin: &mut [U]| match margin {
            [] => {}
            [only] => *only = U::truncate(self.fill),
            _ => margin.fill(U::truncate(self.fill)),
        };
        fill(&mut out[..self.left]);
        self.text.copy_to(&mut out[self.left..end]);
        fill(&mut out[end..]);
        if self.keeps_sign && matches!(self.text.get(0), Some(0x2b | 0x2d)) {
            out.swap(0, self.left);
        }
    }
}

/// Replaces each tab with the spaces that reach the next multiple of `size` columns.
pub fn expand_tabs(text: Text<'_>, size: usize) -> TextBuf {
    let width = |column: &mut usize, code| {
        let width = if code == 9 { column.checked_rem(size).map_or(0, |used| size - used) } else { 1 };
        *column = if matches!(code, 10 | 13) { 0 } else { column.saturating_add(width) };
        Some((if code == 9 { 32 } else { code }, width))
    };
    let mut out = TextBuf::with_capacity(text.chars().scan(0, width).fold(0, |sum, (_, n)| n.saturating_add(sum)));
    text.chars().scan(0, width).for_each(|(code, count)| out.push_repeated(code, count));
    out
}

/// Whether a character is anything but printable ASCII that stands for itself between `quote` marks.
#[inline(always)]
fn is_unusual<U: Unit>(unit: U, quote: u8) -> bool {
    (unit < 32.into()) | (unit > 126.into()) | (unit == quote.into()) | (unit == b'\\'.into())
}

/// Whether a literal of the bytes is just they, between single quotes.
#[inline]
pub fn is_own_literal(bytes: &[u8]) -> bool {
    position(bytes, |byte| is_unusual(byte, b'\'')).is_none()
}

/// The quotation mark that `repr` puts around `text`.
pub fn quote_for(text: Text<'_>) -> u8 {
    let has = |mark: u8| search::find_char(text, mark.into()).is_some();
    if has(b'\'') && !has(b'"') { b'"' } else { b'\'' }
}

/// Appends `text` with the escapes of a literal inside `quote` marks. `is_printable` judges what is not ASCII.
pub fn push_literal_body(out: &mut TextBuf, text: Text<'_>, quote: u8, is_printable: impl Fn(u32) -> bool) {
    fn push<U: Unit>(out: &mut TextBuf, mut rest: &[U], quote: u8, is_printable: impl Fn(u32) -> bool) {
        const BATCH: usize = 32;
        let is_unusual = |unit: U| is_unusual(unit, quote);
        let is_kept = |unit: U| if unit.code() < 0x80 { !is_unusual(unit) } else { is_printable(unit.code()) };
        let mut bytes = [0; BATCH * LONGEST_ESCAPE];
        while let Some(unusual) = position(rest, is_unusual)
            && let Some(offset) = rest[unusual..].iter().position(|&unit| !is_kept(unit))
        {
            let (plain, tail) = rest.split_at(unusual + offset);
            out.push_text(plain.into());
            // Escapes come close together, so a little ASCII between them goes into the same batch.
            let (mut count, mut used, mut gap) = (0, 0, 0);
            for &unit in tail.iter().take(BATCH) {
                let Some(room) = bytes[used..].first_chunk_mut() else { break };
                room[0] = unit.code() as u8;
                (used, gap) = match is_kept(unit) {
                    true if unit.code() >= 0x80 || gap == 6 => break,
                    true => (used + 1, gap + 1),
                    false => (used + write_escape(unit.code(), room), 0),
                };
                count += 1;
            }
            out.push_latin1(&bytes[..used]);
            rest = &tail[count..];
        }
        out.push_text(rest.into());
    }
    with_units!(text, units => push(out, units, quote, is_printable));
}

/// Appends `text` as a quoted literal.
pub fn push_literal(out: &mut TextBuf, text: Text<'_>, is_printable: impl Fn(u32) -> bool) {
    let is_plain = matches!(text, Text::Latin1(bytes) if is_own_literal(bytes));
    let quote = if is_plain { b'\'' } else { quote_for(text) };
    out.reserve(text.len() + 2);
    out.push(quote.into());
    if is_plain {
        out.push_text(text)
    } else {
        push_literal_body(out, text, quote, is_printable)
    }
    out.push(quote.into());
}
