//! Bytes as hexadecimal digits.

use crate::prelude::*;
use krait_text::codec::escape::HEX_DIGITS;
use krait_text::split::Flavor;
use smallvec::SmallVec;

fn separator_of(vm: &Vm, separator: &Value) -> PyResult<u8> {
    if vm.len(separator)? != 1 {
        raise!(vm, ValueError, "sep must be length 1.");
    }
    match separator.as_text().map(|text| text.get(0)) {
        Some(Some(code @ ..0x80)) => Ok(code as u8),
        Some(_) => raise!(vm, ValueError, "sep must be ASCII."),
        None => raise!(vm, TypeError, "sep must be str or bytes."),
    }
}

/// Groups of `group` bytes are counted from the right, or from the left if that is negative.
pub fn hex_string(vm: &Vm, bytes: &[u8], separator: Option<&Value>, group: i32) -> PyResult<Ref<Str>> {
    let separator = separator.map(|separator| separator_of(vm, separator)).transpose()?.filter(|_| group != 0);
    let size = if separator.is_some() { group.unsigned_abs() as usize } else { usize::MAX };
    let (length, mut out) = (2 * bytes.len() + bytes.len().saturating_sub(1) / size, SmallVec::<[u8; 128]>::new());
    out.try_reserve_exact(length).map_err(|_| vm.memory_error())?;
    out.resize(length, separator.unwrap_or(0));
    let (first, rest) = bytes.split_at(if group > 0 && separator.is_some() { bytes.len() % size } else { 0 });
    let mut used = 0;
    for group in Some(first).filter(|first| !first.is_empty()).into_iter().chain(rest.chunks(size)) {
        for (digits, &byte) in out[used..].as_chunks_mut().0.iter_mut().zip(group) {
            *digits = [byte >> 4, byte & 15].map(|digit| HEX_DIGITS[usize::from(digit)]);
        }
        used += 2 * group.len() + 1;
    }
    Str::from_text(vm, Text::Latin1(&out))
}

/// Reads pairs of digits, without branches so that it is done a vector at a time. Returns whether all were digits.
#[inline]
pub fn read_hex_pairs(pairs: &[[u8; 2]], out: &mut [u8]) -> bool {
    let mut is_bad = false;
    let mut value = |byte: u8| {
        let (digit, letter) = (byte.wrapping_sub(b'0'), (byte | 0x20).wrapping_sub(b'a'));
        is_bad |= (digit > 9) & (letter > 5);
        if digit > 9 { letter.wrapping_add(10) } else { digit }
    };
    out.iter_mut().zip(pairs).for_each(|(byte, &[high, low])| *byte = value(high) << 4 | value(low));
    !is_bad
}

pub fn from_hex(vm: &Vm, source: &Value) -> PyResult<Ref<Bytes>> {
    let buffer;
    let text = match source.downcast::<Str>() {
        Some(text) => text.text(),
        None if vm.has_buffer(source) => {
            buffer = vm.buffer(source)?;
            buffer.text()
        }
        None => {
            raise!(vm, TypeError, "fromhex() argument must be str or bytes-like, not {}", source.class().full_name(vm))
        }
    };
    let digit = |position: usize| match text
        .get(position)
        .map(|code| char::from_u32(code).and_then(|digit| digit.to_digit(16)))
    {
        Some(Some(digit)) => Ok(digit as u8),
        Some(None) => raise!(vm, ValueError, "non-hexadecimal number found in fromhex() arg at position {position}"),
        None => raise!(vm, ValueError, "fromhex() arg must contain an even number of hexadecimal digits"),
    };
    if source.downcast::<Str>().is_some_and(|text| !text.is_ascii()) {
        digit(text.chars().take_while(|&code| code < 0x80).count())?;
    }
    Bytes::build(vm, text.len() / 2, |out| {
        if let Text::Latin1(digits) = text
            && let (pairs, []) = digits.as_chunks()
            && read_hex_pairs(pairs, out)
        {
            return Ok(pairs.len());
        }
        let (mut position, mut used) = (0, 0);
        while let Some(code) = text.get(position) {
            if Flavor::Bytes.is_space(code) {
                position += 1;
            } else {
                out[used] = digit(position)? << 4 | digit(position + 1)?;
                (position, used) = (position + 2, used + 1);
            }
        }
        Ok(used)
    })
}
