//! UTF-7 (RFC 2152): ASCII, with runs of base-64 UTF-16 that start with `+`.

use super::Fault;
use super::utf::{join_surrogates, units16};
use crate::{Text, TextBuf};

const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn sextet(byte: u8) -> Option<u32> {
    memchr::memchr(byte, BASE64).map(|index| index as u32)
}

pub fn encode(text: Text<'_>, out: &mut TextBuf) {
    let is_direct = |code: u32| matches!(code, 9 | 10 | 13 | 32..=125) && code != b'+'.into() && code != b'\\'.into();
    let mut codes = text.chars().peekable();
    while let Some(&code) = codes.peek() {
        if is_direct(code) || code == b'+'.into() {
            out.push(code);
            out.push_repeated(b'-'.into(), usize::from(!is_direct(code)));
            codes.next();
            continue;
        }
        out.push_char('+');
        let (mut bits, mut count) = (0u32, 0);
        while let Some(code) = codes.next_if(|&code| !is_direct(code)) {
            units16(code, |unit| {
                (bits, count) = (bits << 16 | u32::from(unit), count + 16);
                while count >= 6 {
                    count -= 6;
                    out.push(BASE64[(bits >> count & 63) as usize].into());
                }
            });
        }
        if count > 0 {
            out.push(BASE64[(bits << (6 - count) & 63) as usize].into());
        }
        if codes.peek().is_none_or(|&next| next == b'-'.into() || sextet(next as u8).is_some()) {
            out.push_char('-');
        }
    }
}

/// Decodes `input[position..]` and returns where it stopped: before an unfinished run, if more may follow.
pub fn decode(input: &[u8], mut position: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
    loop {
        position += match input[position..] {
            [] => return Ok(position),
            [b'+', b'-', ..] => {
                out.push_char('+');
                2
            }
            [b'+', next, ..] if sextet(next).is_none() => return Err(Fault::new(position, 2, "ill-formed sequence")),
            [b'+', ref rest @ ..] => {
                let len = rest.iter().take_while(|&&byte| sextet(byte).is_some()).count();
                let next = rest.get(len).copied();
                if next.is_none() && !is_final {
                    return Ok(position);
                }
                let fault = |reason| Fault::new(position, 1 + len + usize::from(next.is_some()), reason);
                decode_run(&rest[..len], next, out).map_err(fault)?;
                1 + len + usize::from(next == Some(b'-'))
            }
            [byte @ ..0x80, ..] => {
                out.push(byte.into());
                1
            }
            _ => return Err(Fault::new(position, 1, "unexpected special character")),
        };
    }
}

/// Decodes base-64 digits that are followed by `next`.
fn decode_run(run: &[u8], next: Option<u8>, out: &mut TextBuf) -> Result<(), &'static str> {
    let (mut bits, mut count, mut high) = (0u32, 0, None);
    for digit in run.iter().filter_map(|&byte| sextet(byte)) {
        (bits, count) = (bits << 6 | digit, count + 6);
        if count >= 16 {
            count -= 16;
            let unit = bits >> count;
            bits &= (1 << count) - 1;
            if let Some(code) = high.and_then(|high| join_surrogates(high, unit)) {
                high = None;
                out.push(code);
                continue;
            }
            out.extend(high.take());
            if unit >> 10 == 0x36 { high = Some(unit) } else { out.push(unit) }
        }
    }
    match next {
        None if high.is_some() || count >= 6 || bits != 0 => Err("unterminated shift sequence"),
        _ if count >= 6 => Err("partial character in shift sequence"),
        _ if bits != 0 => Err("non-zero padding bits in shift sequence"),
        _ => {
            out.extend(high.filter(|_| next.is_some_and(|byte| byte.is_ascii())));
            Ok(())
        }
    }
}
