//! Strings to and from bytes.

use crate::boundary::*;
use crate::c_data::{bad_argument, call_in, or_none, sized, store};
use crate::parsing::CLEANUP_SUPPORTED;
use krait_runtime::codecs::{self, decode_with, encode_marked, encode_with};
use krait_runtime::os::{OsPath, locale_encoding};
use krait_text::codec::{Encoding, Endian};

#[unsafe(no_mangle)]
static Py_FileSystemDefaultEncoding: Constant<*const c_char> = Constant(c"utf-8".as_ptr());

#[unsafe(no_mangle)]
static Py_FileSystemDefaultEncodeErrors: Constant<*const c_char> = Constant(c"surrogateescape".as_ptr());

#[unsafe(no_mangle)]
pub extern "C" fn PyUnicode_GetDefaultEncoding() -> *const c_char {
    c"utf-8".as_ptr()
}

/// The input may end in the middle of a character only if there is somewhere to say how much was consumed.
#[inline]
unsafe fn decode(
    vm: &Vm,
    encoding: Encoding,
    input: &[u8],
    errors: Option<Utf8>,
    consumed: *mut usize,
) -> PyResult<Ref<Str>> {
    let (text, count) = decode_with(vm, encoding, input, errors.unwrap_or("strict"), consumed.is_null())?;
    store(consumed, count);
    Ok(text)
}

/// Calls a function of `_codecs`, whose result starts with the output and the amount of input that it stands for.
unsafe fn apply(
    vm: &Vm,
    function: &str,
    input: Value,
    errors: Option<Utf8>,
    options: &[Value],
    consumed: *mut isize,
) -> PyResult<Ref<Tuple>> {
    let result = call_in(vm, "_codecs", function, &[&[input, errors.into_value(vm)], options].concat())?;
    let result = result.into_ref::<Tuple>().ok().filter(|result| result.len() >= 2).ok_or_else(|| bad_call(vm))?;
    store(consumed, vm.to_isize(&result[1])?);
    Ok(result)
}

unsafe fn encode_by(vm: &Vm, function: &str, text: Of<Str>, options: &[Value]) -> PyResult {
    Ok(apply(vm, function, text.to_value(), None, options, null_mut())?[0].clone())
}

unsafe fn decode_by(vm: &Vm, function: &str, input: &[u8], errors: Option<Utf8>, consumed: *mut isize) -> PyResult {
    let is_final = Value::bool(consumed.is_null());
    Ok(apply(vm, function, vm.new_bytes(input)?.into(), errors, &[is_final], consumed)?[0].clone())
}

/// An order of zero is taken from a mark at the start, if there is one. Otherwise a negative one is little-endian.
unsafe fn decode_in_order(
    vm: &Vm,
    family: fn(Endian) -> Encoding,
    input: &[u8],
    errors: Option<Utf8>,
    order: *mut c_int,
    consumed: *mut isize,
) -> PyResult {
    let given = order.as_ref().copied().unwrap_or(0);
    let (text, count, found) =
        codecs::decode_in_order(vm, family, input, errors.unwrap_or("strict"), given, consumed.is_null())?;
    store(order, found);
    store(consumed, count as isize);
    Ok(text.into())
}

fn locale_handler(vm: &Vm, errors: Option<Utf8>) -> PyResult<&'static str> {
    match errors.unwrap_or("strict") {
        errors @ ("strict" | "surrogateescape") => Ok(errors),
        _ => raise!(vm, ValueError, "unsupported error handler"),
    }
}

fn decode_locale(vm: &Vm, input: &[u8], errors: Option<Utf8>) -> PyResult<Ref<Str>> {
    if input.contains(&0) {
        raise!(vm, ValueError, "embedded null byte");
    }
    vm.decode(input, &locale_encoding(), locale_handler(vm, errors)?)
}

/// A converter for `O&`, which releases its result when it is called again without an object.
unsafe fn convert_path(
    vm: &Vm,
    path: Option<Arg>,
    result: *mut Ptr,
    convert: impl FnOnce(OsPath) -> PyResult,
) -> PyResult<Converted> {
    let Some(path) = path else {
        drop(owned(result.replace(null_mut())));
        return Ok(Converted(1));
    };
    *result = convert(OsPath::new(vm, &path)?)?.to_c(vm);
    Ok(Converted(CLEANUP_SUPPORTED))
}

pub struct Converted(c_int);

impl ToC for Converted {
    type Raw = c_int;
    const FAILURE: c_int = 0;

    fn to_c(self, _: &Vm) -> c_int {
        self.0
    }
}

c_api! { vm =>
    fn PyUnicode_Decode(start: *const u8, length: isize, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Str> {
        vm.decode(sized(vm, start, length)?, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_FromEncodedObject(object: Arg, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Str> {
        let bytes = vm.buffer(&object).map_err(|_| match object.is_a::<Str>() {
            true => error!(vm, TypeError, "decoding str is not supported"),
            false => error!(vm, TypeError, "decoding to str: need a bytes-like object, {} found", object.type_name()),
        })?;
        vm.decode(&bytes, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_AsEncodedString(text: Of<Str>, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Bytes> {
        vm.encode(text, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_FromStringAndSize(start: *const u8, length: isize) -> Ref<Str> {
        decode(vm, Encoding::Utf8, sized(vm, start, length)?, None, null_mut())
    }

    fn PyUnicode_DecodeUTF8(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Utf8, sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeUTF8Stateful(
        start: *const u8,
        length: isize,
        errors: Option<Utf8>,
        used: *mut usize,
    ) -> Ref<Str> {
        decode(vm, Encoding::Utf8, sized(vm, start, length)?, errors, used)
    }

    fn PyUnicode_DecodeASCII(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Ascii, sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeLatin1(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Latin1, sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeUTF7(start: *const u8, length: isize, errors: Option<Utf8>) -> Value {
        decode_by(vm, "utf_7_decode", sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeUTF7Stateful(start: *const u8, length: isize, errors: Option<Utf8>, used: *mut isize) -> Value {
        decode_by(vm, "utf_7_decode", sized(vm, start, length)?, errors, used)
    }

    fn PyUnicode_DecodeUTF16(start: *const u8, length: isize, errors: Option<Utf8>, order: *mut c_int) -> Value {
        decode_in_order(vm, Encoding::Utf16, sized(vm, start, length)?, errors, order, null_mut())
    }

    fn PyUnicode_DecodeUTF32(start: *const u8, length: isize, errors: Option<Utf8>, order: *mut c_int) -> Value {
        decode_in_order(vm, Encoding::Utf32, sized(vm, start, length)?, errors, order, null_mut())
    }

    fn PyUnicode_DecodeUTF16Stateful(
        start: *const u8,
        length: isize,
        errors: Option<Utf8>,
        order: *mut c_int,
        used: *mut isize,
    ) -> Value {
        decode_in_order(vm, Encoding::Utf16, sized(vm, start, length)?, errors, order, used)
    }

    fn PyUnicode_DecodeUTF32Stateful(
        start: *const u8,
        length: isize,
        errors: Option<Utf8>,
        order: *mut c_int,
        used: *mut isize,
    ) -> Value {
        decode_in_order(vm, Encoding::Utf32, sized(vm, start, length)?, errors, order, used)
    }

    fn PyUnicode_DecodeUnicodeEscape(start: *const u8, length: isize, errors: Option<Utf8>) -> Value {
        decode_by(vm, "unicode_escape_decode", sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeRawUnicodeEscape(start: *const u8, length: isize, errors: Option<Utf8>) -> Value {
        decode_by(vm, "raw_unicode_escape_decode", sized(vm, start, length)?, errors, null_mut())
    }

    fn PyUnicode_DecodeCharmap(start: *const u8, length: isize, map: Option<Arg>, errors: Option<Utf8>) -> Value {
        let input = vm.new_bytes(sized(vm, start, length)?)?.into();
        Ok(apply(vm, "charmap_decode", input, errors, &[or_none(&map).clone()], null_mut())?[0].clone())
    }

    fn PyUnicode_AsUTF8String(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Utf8, text, "strict") }
    fn PyUnicode_AsASCIIString(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Ascii, text, "strict") }
    fn PyUnicode_AsLatin1String(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Latin1, text, "strict") }
    fn PyUnicode_AsUnicodeEscapeString(text: Of<Str>) -> Value { encode_by(vm, "unicode_escape_encode", text, &[]) }

    fn PyUnicode_BuildEncodingMap(text: Of<Str>) -> Value {
        call_in(vm, "_codecs", "charmap_build", &[text.to_value()])
    }

    fn PyUnicode_AsRawUnicodeEscapeString(text: Of<Str>) -> Value {
        encode_by(vm, "raw_unicode_escape_encode", text, &[])
    }

    fn PyUnicode_AsUTF16String(text: Of<Str>) -> Ref<Bytes> {
        encode_marked(vm, Encoding::Utf16(Endian::NATIVE), text, "strict")
    }

    fn PyUnicode_AsUTF32String(text: Of<Str>) -> Ref<Bytes> {
        encode_marked(vm, Encoding::Utf32(Endian::NATIVE), text, "strict")
    }

    fn PyUnicode_AsCharmapString(text: Of<Str>, map: Option<Arg>) -> Value {
        let map = map.ok_or_else(|| bad_argument(vm))?;
        encode_by(vm, "charmap_encode", text, std::slice::from_ref(&map))
    }

    fn PyUnicode_DecodeFSDefault(text: &'static CStr) -> Ref<Str> { vm.decode_os(text.to_bytes()) }
    fn PyUnicode_EncodeFSDefault(text: Of<Str>) -> Ref<Bytes> { vm.new_bytes(&vm.encode_os(text)?) }

    fn PyUnicode_DecodeFSDefaultAndSize(start: *const u8, length: isize) -> Ref<Str> {
        vm.decode_os(sized(vm, start, length)?)
    }

    fn PyUnicode_DecodeLocale(text: &'static CStr, errors: Option<Utf8>) -> Ref<Str> {
        decode_locale(vm, text.to_bytes(), errors)
    }

    fn PyUnicode_DecodeLocaleAndSize(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode_locale(vm, sized(vm, start, length)?, errors)
    }

    fn PyUnicode_EncodeLocale(text: Of<Str>, errors: Option<Utf8>) -> Ref<Bytes> {
        if text.text().chars().any(|code| code == 0) {
            raise!(vm, ValueError, "embedded null character");
        }
        vm.encode(text, &locale_encoding(), locale_handler(vm, errors)?)
    }

    fn PyUnicode_FSConverter(path: Option<Arg>, result: *mut Ptr) -> Converted {
        convert_path(vm, path, result, |path| vm.new_bytes(path.text.as_bytes()).map(Value::from))
    }

    fn PyUnicode_FSDecoder(path: Option<Arg>, result: *mut Ptr) -> Converted {
        convert_path(vm, path, result, |path| vm.decode_os(path.text.as_bytes()).map(Value::from))
    }
}
