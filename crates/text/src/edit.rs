//! Building edited copies of text: replacing, padding and quoting.

use crate::codec::escape::push_escaped;
use crate::search::{self, position};
use crate::{Text, TextBuf, Unit, with_units};

/// Replaces at most `limit` occurrences of `old`. Gives `None` if there is none.
pub fn replace(text: Text<'_>, old: Text<'_>, new: Text<'_>, limit: usize) -> Option<TextBuf> {
    if old.len() == 1 && new.len() == 1 && limit >= text.len() && new.width() <= text.width() {
        let (old, new) = (old.at(0), new.at(0));
        return search::find_char(text, old)
            .map(|_| TextBuf::mapped(text, |code| if code == old { new } else { code }));
    }
    let mut starts = search::matches(text, old).take(limit).peekable();
    starts.peek()?;
    let mut size = text.len() + new.len().saturating_sub(old.len()) * 4;
    if text.len().saturating_mul(new.len()) > 1 << 24 && new.len() > old.len() {
        // Refuse an impossible result before filling memory with a part of it.
        size = search::count(text, old).min(limit).saturating_mul(new.len() - old.len()).saturating_add(text.len());
    }
    let mut out = TextBuf::with_capacity(size);
    if out.overflowed() {
        return Some(out);
    }
    let mut copied = 0;
    for start in starts {
        out.push_text(text.slice(copied..start));
        out.push_text(new);
        copied = start + old.len();
    }
    out.push_text(text.slice(copied..));
    Some(out)
}

/// Appends `text` between `left` and `right` copies of `fill`.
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

/// Pads with zeros on the left, after any sign.
pub fn zero_fill(text: Text<'_>, width: usize) -> TextBuf {
    let sign = usize::from(matches!(text.get(0), Some(0x2b | 0x2d)));
    let mut out = TextBuf::from(text.slice(..sign));
    pad(&mut out, text.slice(sign..), width.saturating_sub(text.len()), 0, b'0'.into());
    out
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

/// The quotation mark that `repr` puts around `text`.
pub fn quote_for(text: Text<'_>) -> u8 {
    let has = |mark: u8| search::find_char(text, mark.into()).is_some();
    if has(b'\'') && !has(b'"') { b'"' } else { b'\'' }
}

/// Appends `text` with the escapes of a literal inside `quote` marks. `is_printable` judges what is not ASCII.
pub fn push_literal_body(out: &mut TextBuf, mut text: Text<'_>, quote: u8, is_printable: fn(u32) -> bool) {
    let special = |code: u32| (code.wrapping_sub(32) > 94) | (code == quote.into()) | (code == b'\\'.into());
    while let Some(index) = with_units!(text, units => position(units, |unit| special(unit.code()))) {
        out.push_text(text.slice(..index));
        match text.at(index) {
            9 => out.push_str("\\t"),
            10 => out.push_str("\\n"),
            13 => out.push_str("\\r"),
            code @ 32..=126 => out.push_latin1(&[b'\\', code as u8]),
            code @ 128.. if is_printable(code) => out.push(code),
            code => push_escaped(out, code),
        }
        text = text.slice(index + 1..);
    }
    out.push_text(text);
}

/// Appends `text` as a quoted literal.
pub fn push_literal(out: &mut TextBuf, text: Text<'_>, is_printable: fn(u32) -> bool) {
    let quote = quote_for(text);
    out.reserve(text.len() + 2);
    out.push(quote.into());
    push_literal_body(out, text, quote, is_printable);
    out.push(quote.into());
}
