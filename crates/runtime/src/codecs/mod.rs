//! Encoding and decoding: the registries of codecs and error handlers, and the loops that apply the handlers.
//!
//! The Unicode encodings, ASCII and Latin-1 are recognised by name and never reach the registry.

mod handlers;
mod recovery;
mod registry;

pub use recovery::{Codec, Outcome};
pub use registry::{
    apply, checks_names_early, lookup, lookup_error, lookup_text_encoding, register, register_error, unregister,
    unregister_error,
};

use crate::prelude::*;
use krait_text::codec::{Encoding, Endian, valid_utf8};

/// Decodes as much as possible, and says how many bytes that was.
#[inline]
pub fn decode_with(
    vm: &Vm,
    encoding: Encoding,
    input: &[u8],
    errors: &str,
    is_final: bool,
) -> PyResult<(Ref<Str>, usize)> {
    if encoding == Encoding::Latin1 {
        return Ok((Str::from_text(vm, Text::Latin1(input))?, input.len()));
    } else if encoding.unit_size() == 1
        && let Some(text) = Str::from_ascii(vm, input)?
    {
        return Ok((text, input.len()));
    } else if encoding == Encoding::Utf8
        && let Some(text) = valid_utf8(input)
    {
        return Ok((Str::from_utf8(vm, text)?, input.len()));
    }
    decode_from(vm, encoding, input, 0, errors, is_final)
}

/// A byte order is negative for little-endian, positive for big-endian, and zero for one that a mark gives.
pub fn endian(byteorder: i32) -> Endian {
    match byteorder {
        ..0 => Endian::Little,
        0 => Endian::NATIVE,
        1.. => Endian::Big,
    }
}

/// Also gives the byte order, which for zero is taken from a mark at the start if there is one.
pub fn decode_in_order(
    vm: &Vm,
    family: fn(Endian) -> Encoding,
    data: &[u8],
    errors: &str,
    byteorder: i32,
    is_final: bool,
) -> PyResult<(Ref<Str>, usize, i32)> {
    let assumed = family(endian(byteorder));
    let (encoding, start, byteorder) = match assumed.detect_order(data).filter(|_| byteorder == 0) {
        Some(marked) => (marked, marked.unit_size(), if marked == family(Endian::Little) { -1 } else { 1 }),
        None => (assumed, 0, byteorder),
    };
    let (text, consumed) = decode_from(vm, encoding, data, start, errors, is_final)?;
    Ok((text, consumed, byteorder))
}

/// Like [`decode_with`], passing over the first `start` bytes.
pub fn decode_from(
    vm: &Vm,
    encoding: Encoding,
    input: &[u8],
    start: usize,
    errors: &str,
    is_final: bool,
) -> PyResult<(Ref<Str>, usize)> {
    let codec = Codec { name: encoding.name(), encoding: Some(encoding), errors };
    codec.decode(vm, input, start, &mut |input, start, out| Ok(encoding.decode(input, start, is_final, out)))
}

#[inline]
pub fn encode_with(vm: &Vm, encoding: Encoding, text: &Str, errors: &str) -> PyResult<Ref<Bytes>> {
    if text.is_ascii() && encoding.unit_size() == 1 || text.width() == 1 && encoding == Encoding::Latin1 {
        return vm.new_bytes(text.storage());
    } else if let Some(size) = encoding.size_of(text.text()) {
        return Bytes::encoded(vm, encoding, &[text.text()], size);
    }
    encode_after(vm, encoding, encoding.name(), TextBuf::new(), text, errors)
}

/// Encodes UTF-16 or UTF-32 with a byte order mark.
pub fn encode_marked(vm: &Vm, encoding: Encoding, text: &Str, errors: &str) -> PyResult<Ref<Bytes>> {
    const MARK: Text = Text::Ucs2(&[0xfeff]);
    if let Some(size) = encoding.size_of(text.text()) {
        return Bytes::encoded(vm, encoding, &[MARK, text.text()], encoding.unit_size() + size);
    }
    let mut mark = TextBuf::new();
    encoding.encode_unchecked(MARK, &mut mark);
    let name = if encoding == Encoding::Utf16(Endian::NATIVE) { "utf-16" } else { "utf-32" };
    encode_after(vm, encoding, name, mark, text, errors)
}

fn encode_after(
    vm: &Vm,
    encoding: Encoding,
    name: &str,
    out: TextBuf,
    text: &Str,
    errors: &str,
) -> PyResult<Ref<Bytes>> {
    let codec = Codec { name, encoding: Some(encoding), errors };
    codec.encode(vm, text, out, &mut |text, start, out| Ok(encoding.encode(text, start, out)))
}

#[inline]
fn built_in(name: &str) -> Option<(Encoding, bool)> {
    if name == "utf-8" { Some((Encoding::Utf8, false)) } else { Encoding::from_name(name.as_bytes()) }
}

/// The name of an encoding or an error handler, as an argument.
#[derive(Clone, Copy)]
pub struct CodecName<'a>(pub &'a str);

impl<'a> FromArg<'a> for CodecName<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, ArgError> {
        let name = <&str>::from_arg(vm, value)?;
        if name.bytes().any(|byte| byte == 0) {
            return Err(error!(vm, ValueError, "embedded null character").into());
        }
        Ok(Self(name))
    }
}

/// The `encoding` and `errors` arguments of a conversion, with their defaults. Development mode checks them at once.
#[inline]
pub fn arguments<'a>(
    vm: &Vm,
    encoding: Option<CodecName<'a>>,
    errors: Option<CodecName<'a>>,
) -> PyResult<(&'a str, &'a str)> {
    if encoding.is_none() && errors.is_none() {
        return Ok(("utf-8", "strict"));
    }
    let names = (encoding.map_or("utf-8", |name| name.0), errors.map_or("strict", |name| name.0));
    if (errors.is_some() || built_in(names.0).is_none()) && registry::checks_names_early(vm).get() {
        lookup(vm, names.0)?;
        lookup_error(vm, names.1)?;
    }
    Ok(names)
}

impl Vm {
    /// `text.encode(encoding, errors)`.
    pub fn encode(&self, text: &Str, encoding: &str, errors: &str) -> PyResult<Ref<Bytes>> {
        let result = match built_in(encoding) {
            Some((encoding, false)) => return encode_with(self, encoding, text, errors),
            Some((encoding, true)) => return encode_marked(self, encoding, text, errors),
            None => registry::convert_text(self, Conversion::Encode, &text.as_value(), encoding, errors)?,
        };
        if let Some(array) = result.downcast::<ByteArray>() {
            let advice = "use codecs.encode() to encode to arbitrary types";
            let message = format!("encoder {encoding} returned bytearray instead of bytes; {advice}");
            self.warn(RuntimeWarning::class(), &message, 1)?;
            return self.new_bytes(&array.pin());
        }
        result.into_ref().map_err(|other| self.wrong_codec_result("encode", encoding, &other, "bytes"))
    }

    /// `input.decode(encoding, errors)`.
    pub fn decode(&self, input: &[u8], encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
        let result = match built_in(encoding) {
            _ if input.is_empty() => return Ok(name!(self, "").to_ref()),
            Some((encoding, true)) if let Some(ordered) = encoding.detect_order(input) => {
                return Ok(decode_from(self, ordered, input, encoding.unit_size(), errors, true)?.0);
            }
            Some((encoding, _)) => return Ok(decode_with(self, encoding, input, errors, true)?.0),
            None => {
                let view = crate::types::MemoryView::of(self, self.new_bytes(input)?.as_value())?;
                registry::convert_text(self, Conversion::Decode, view.as_value(), encoding, errors)?
            }
        };
        result.into_ref().map_err(|other| self.wrong_codec_result("decode", encoding, &other, "str"))
    }

    #[cold]
    fn wrong_codec_result(&self, verb: &str, encoding: &str, result: &Value, wanted: &str) -> Error {
        let (actual, advice) = (result.type_name(), format!("use codecs.{verb}() to {verb} to arbitrary types"));
        error!(self, TypeError, "'{encoding}' {verb}r returned '{actual}' instead of '{wanted}'; {advice}")
    }
}
