//! Codecs that are a table from bytes to characters.

use super::unicode::functions::{latin_1_decode, latin_1_encode};
use super::{Decoded, Encoded, handler};
use krait_runtime::codecs::{Codec, CodecName};
use krait_runtime::prelude::*;
use krait_text::codec::Fault;

/// The mark in a decoding table for a byte that means nothing.
const UNDEFINED: u32 = 0xfffe;
const REASON: &str = "character maps to <undefined>";

/// The inverse of a decoding table.
#[builtin]
struct EncodingMap {
    /// In order of code point.
    entries: Vec<(u32, u8)>,
    /// Whether ASCII stands for itself.
    keeps_ascii: bool,
}

#[builtin]
impl EncodingMap {
    /// Return the size in memory, in bytes.
    fn size(&self) -> usize {
        size_of::<Obj<Self>>() + size_of_val(&self.entries[..])
    }
}

fn look_up(vm: &Vm, mapping: &Value, code: u32) -> PyResult<Option<Value>> {
    vm.getitem(mapping, &code.into_value(vm)).map(Value::unless_none).or_else(Error::catch::<LookupError, _>)
}

/// Says whether the byte is defined.
#[inline]
fn decode_byte(vm: &Vm, mapping: &Value, byte: u8, out: &mut TextBuf) -> PyResult<bool> {
    let code = match mapping.exact::<Str>() {
        Some(table) => table.text().get(byte.into()),
        None => match look_up(vm, mapping, byte.into())? {
            None => None,
            Some(ref found) if let Some(text) = found.downcast::<Str>() => {
                if text.len() != 1 {
                    out.push_text(text.text());
                    return Ok(true);
                }
                text.text().get(0)
            }
            Some(found) if let Some(code @ 0..0x11_0000) = found.as_i64() => Some(code as u32),
            Some(found) if found.is_a::<Int>() => raise!(vm, TypeError, "character mapping must be in range(0x110000)"),
            Some(_) => raise!(vm, TypeError, "character mapping must return integer, None or str"),
        },
    };
    Ok(code.filter(|&code| code != UNDEFINED).map(|code| out.push(code)).is_some())
}

/// Says whether the code point is defined.
#[inline]
fn encode_code(vm: &Vm, mapping: &Value, code: u32, out: &mut TextBuf) -> PyResult<bool> {
    match mapping.exact::<EncodingMap>() {
        Some(map) if code < 0x80 && map.keeps_ascii => out.push(code),
        Some(map) => match map.entries.binary_search_by_key(&code, |entry| entry.0) {
            Ok(position) => out.push(map.entries[position].1.into()),
            Err(_) => return Ok(false),
        },
        None => match look_up(vm, mapping, code)? {
            None => return Ok(false),
            Some(ref found) if let Some(bytes) = found.downcast::<Bytes>() => out.push_latin1(bytes),
            Some(found) if let Some(byte @ 0..256) = found.as_i64() => out.push(byte as u32),
            Some(found) if found.is_a::<Int>() => raise!(vm, TypeError, "character mapping must be in range(256)"),
            Some(found) => {
                raise!(vm, TypeError, "character mapping must return integer, bytes or None, not {}", found.type_name())
            }
        },
    }
    Ok(true)
}

#[builtin]
pub mod functions {
    #[signature(data, errors = None, mapping = None, /)]
    fn charmap_decode(vm: &Vm, data: Buffer, errors: Option<CodecName>, mapping: Option<&Value>) -> PyResult<Decoded> {
        let Some(mapping) = mapping else { return latin_1_decode(vm, data, errors) };
        Codec { name: "charmap", encoding: None, errors: handler(errors) }.decode(
            vm,
            &data,
            0,
            &mut |input, start, out| {
                for (position, &byte) in input.iter().enumerate().skip(start) {
                    if !decode_byte(vm, mapping, byte, out)? {
                        return Ok(Err(Fault::new(position, 1, REASON)));
                    }
                }
                Ok(Ok(input.len()))
            },
        )
    }

    #[signature(str, errors = None, mapping = None, /)]
    fn charmap_encode(vm: &Vm, text: &Str, errors: Option<CodecName>, mapping: Option<&Value>) -> PyResult<Encoded> {
        let Some(mapping) = mapping else { return latin_1_encode(vm, text, errors) };
        let codec = Codec { name: "charmap", encoding: None, errors: handler(errors) };
        let bytes = codec.encode(vm, text, TextBuf::new(), &mut |text, start, out| {
            for start in start..text.len() {
                if !encode_code(vm, mapping, text.at(start), out)? {
                    let mut end = start + 1;
                    while end < text.len() && !encode_code(vm, mapping, text.at(end), &mut TextBuf::new())? {
                        end += 1;
                    }
                    return Ok(Err(Fault { start, end, reason: REASON }));
                }
            }
            Ok(Ok(()))
        })?;
        Ok((bytes, text.len()))
    }

    fn charmap_build(vm: &Vm, map: Text) -> PyResult<EncodingMap> {
        if map.is_empty() {
            raise!(vm, TypeError, "bad argument type for built-in operation");
        }
        // Of two bytes for one character, the later is used.
        let mut entries: Vec<_> = map.chars().zip(0..=255).filter(|&(code, _)| code != UNDEFINED).collect();
        entries.sort_by_key(|&(code, byte)| (code, std::cmp::Reverse(byte)));
        entries.dedup_by_key(|entry| entry.0);
        let keeps_ascii = entries.iter().copied().take(128).eq((0..128).zip(0..128));
        Ok(EncodingMap { entries, keeps_ascii })
    }
}
