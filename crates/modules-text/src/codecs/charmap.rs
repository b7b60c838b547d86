//! Codecs that are a table from bytes to characters.

use super::unicode::functions::{latin_1_decode, latin_1_encode};
use super::{Decoded, Encoded, handler};
use krait_runtime::codecs::{Codec, CodecName};
use krait_runtime::prelude::*;
use krait_text::codec::Fault;
use krait_text::scan::position;
use krait_text::{Unit, with_units};

/// The mark in a decoding table for a byte that means nothing.
const UNDEFINED: u32 = 0xfffe;
const REASON: &str = "character maps to <undefined>";

/// The inverse of a decoding table.
#[builtin]
struct EncodingMap {
    /// In order of code point.
    entries: Vec<(u32, u8)>,
    /// The same for the first code points, without a search.
    direct: [Option<u8>; 256],
}

/// How many characters the loops for whole tables convert at a time.
const BATCH: usize = 256;

impl EncodingMap {
    #[inline]
    fn byte_for(&self, code: u32) -> Option<u8> {
        let search = || Some(self.entries[self.entries.binary_search_by_key(&code, |entry| entry.0).ok()?].1);
        self.direct.get(code as usize).map_or_else(search, |&byte| byte)
    }

    /// Returns how many characters come before the first that is undefined.
    fn encode_run<U: Unit>(&self, units: &[U], out: &mut TextBuf) -> usize {
        let (mut bytes, mut done) = ([0; BATCH], 0);
        for batch in units.chunks(BATCH) {
            let defined = batch.iter().map_while(|unit| self.byte_for(unit.code()));
            let count = bytes.iter_mut().zip(defined).map(|(to, byte)| *to = byte).count();
            out.push_latin1(&bytes[..count]);
            done += count;
            if count < batch.len() {
                break;
            }
        }
        done
    }
}

/// Returns how many bytes come before the first that is undefined.
fn decode_run(table: &[u16; 256], input: &[u8], out: &mut TextBuf) -> usize {
    let (mut codes, mut done) = ([0; BATCH], 0);
    for batch in input.chunks(BATCH) {
        let codes = &mut codes[..batch.len()];
        codes.iter_mut().zip(batch).for_each(|(code, &byte)| *code = table[usize::from(byte)]);
        let undefined = position(codes, |code| u32::from(code) == UNDEFINED);
        out.push_text(Text::Ucs2(&codes[..undefined.unwrap_or(batch.len())]));
        match undefined {
            Some(offset) => return done + offset,
            None => done += batch.len(),
        }
    }
    done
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
        Some(map) => return Ok(map.byte_for(code).map(|byte| out.push(byte.into())).is_some()),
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
            &mut |input, mut start, out| {
                if let Some(Text::Ucs2(table)) = mapping.exact::<Str>().map(|table| table.text())
                    && let Some(table) = table.first_chunk()
                {
                    start += decode_run(table, &input[start..], out);
                }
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
        let bytes = codec.encode(vm, text, TextBuf::with_capacity(text.len()), &mut |text, mut start, out| {
            if let Some(map) = mapping.exact::<EncodingMap>() {
                start += with_units!(text.slice(start..), units => map.encode_run(units, out));
            }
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
        let mut direct = [None; 256];
        entries.iter().take_while(|entry| entry.0 < 256).for_each(|&(code, byte)| direct[code as usize] = Some(byte));
        Ok(EncodingMap { entries, direct })
    }
}
