//! The quoted-printable encoding of mail.

use super::hex_digit;
use krait_text::TextBuf;

const LINE_LIMIT: usize = 76;

/// Returns how much of `out`, which is as long as `text`, is used.
pub fn decode(mut text: &[u8], is_header: bool, out: &mut [u8]) -> usize {
    let mut used = 0;
    loop {
        (out[used], text) = match text {
            [] | [b'='] => return used,
            [b'=', b'\n' | b'\r', ..] => {
                text = text.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
                continue;
            }
            [b'=', b'=', rest @ ..] => (b'=', rest),
            [b'=', high, low, rest @ ..] if let Some((high, low)) = hex_digit(*high).zip(hex_digit(*low)) => {
                (high << 4 | low, rest)
            }
            [b'_', rest @ ..] if is_header => (b' ', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        used += 1;
    }
}

fn push_quoted(out: &mut TextBuf, byte: u8) {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
    out.push_latin1(&[b'=', digit(byte >> 4), digit(byte & 15)]);
}

/// Every line ends as the first one of `data` does.
pub fn encode(mut data: &[u8], quotes_blanks: bool, is_text: bool, is_header: bool) -> TextBuf {
    let first_break = data.iter().position(|&byte| byte == b'\n');
    let line_end = if first_break.is_some_and(|end| data[..end].ends_with(b"\r")) { "\r\n" } else { "\n" };
    let (mut out, mut column) = (TextBuf::with_capacity(data.len()), 0);
    while let Some(&byte) = data.split_off_first() {
        let next = data.first().copied();
        if is_text && (byte == b'\n' || byte == b'\r' && next == Some(b'\n')) {
            if let Some(blank @ (9 | 32)) = out.as_text().chars().next_back() {
                out.truncate(out.len() - 1);
                push_quoted(&mut out, blank as u8);
            }
            out.push_str(line_end);
            (data, column) = (&data[usize::from(byte == b'\r')..], 0);
            continue;
        }
        let needs_quoting = match byte {
            b'=' | 127.. => true,
            b'_' => is_header,
            b'.' => column == 0 && matches!(next, None | Some(b'\n' | b'\r' | 0)),
            b'\r' | b'\n' => !is_text,
            b'\t' | b' ' => quotes_blanks || next.is_none(),
            _ => byte < b' ',
        };
        let width = if needs_quoting { 3 } else { 1 };
        if column + width >= LINE_LIMIT && (needs_quoting || next.is_some_and(|next| next != b'\n')) {
            out.push_char('=');
            out.push_str(line_end);
            column = 0;
        }
        column += width;
        match byte {
            _ if needs_quoting => push_quoted(&mut out, byte),
            b' ' if is_header => out.push_char('_'),
            _ => out.push(byte.into()),
        }
    }
    out
}
