//! Strings, bytes and byte arrays.

use crate::boundary::*;
use krait_runtime::codecs::{decode_with, encode_with};
use krait_runtime::types::clamp_index;
use krait_text::codec::Encoding;

#[unsafe(no_mangle)]
static _PyByteArray_empty_string: [u8; 1] = [0];

pub fn character(vm: &Vm, code: c_int) -> PyResult<Ref<Str>> {
    match code {
        0..=0x10_ffff => Ok(Str::from_char(vm, code as u32)),
        _ => raise!(vm, ValueError, "chr() arg not in range(0x110000)"),
    }
}

#[inline]
unsafe fn decode(
    vm: &Vm,
    encoding: Encoding,
    start: *const u8,
    length: isize,
    errors: Option<Utf8>,
) -> PyResult<Ref<Str>> {
    Ok(decode_with(vm, encoding, array(start, size(vm, length)?), errors.unwrap_or("strict"), true)?.0)
}

fn method(vm: &Vm, text: &Obj<Str>, name: &Str, arguments: &[&Value]) -> PyResult {
    vm.call_unbound(&Str::class().lookup(vm, name).unwrap_or_default(), &text.as_value(), arguments)
}

c_api! { vm =>
    fn PyUnicode_New(length: isize, max_char: u32) -> Ref<Str> {
        match size(vm, length)? {
            0 => Ok(name!(vm, "").to_ref()),
            _ if max_char > 0x10_ffff => raise!(vm, SystemError, "invalid maximum character passed to PyUnicode_New"),
            length => Str::allocate(vm, Str::class(), length, max_char),
        }
    }

    fn PyUnicode_FromKindAndData(width: c_int, start: *const u8, length: isize) -> Ref<Str> {
        let length = size(vm, length)?;
        Str::from_text(vm, match width {
            1 => Text::Latin1(array(start, length)),
            2 => Text::Ucs2(array(start.cast(), length)),
            4 => Text::Ucs4(array(start.cast(), length)),
            _ => raise!(vm, SystemError, "invalid kind"),
        })
    }

    fn PyUnicode_FromString(text: Utf8) -> Ref<Str> { Str::from_utf8(vm, text) }

    fn PyUnicode_FromStringAndSize(start: *const u8, length: isize) -> Ref<Str> {
        decode(vm, Encoding::Utf8, start, length, None)
    }

    fn PyUnicode_FromOrdinal(code: c_int) -> Ref<Str> { character(vm, code) }
    fn PyUnicode_InternFromString(text: Utf8) -> Ref<Str> { Ok(vm.intern(text)) }

    fn PyUnicode_InternInPlace(place: *mut Ptr) -> () {
        *place = owned(*place)
            .map(|text| text.exact::<Str>().map(|text| vm.intern_str(text).into()).unwrap_or(text))
            .to_c(vm);
        Ok(())
    }

    fn PyUnicode_DecodeUTF8(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Utf8, start, length, errors)
    }

    fn PyUnicode_DecodeASCII(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Ascii, start, length, errors)
    }

    fn PyUnicode_DecodeLatin1(start: *const u8, length: isize, errors: Option<Utf8>) -> Ref<Str> {
        decode(vm, Encoding::Latin1, start, length, errors)
    }

    fn PyUnicode_DecodeFSDefault(text: &'static CStr) -> Ref<Str> { vm.decode_os(text.to_bytes()) }

    fn PyUnicode_Decode(start: *const u8, length: isize, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Str> {
        vm.decode(array(start, size(vm, length)?), encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_FromEncodedObject(object: Arg, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Str> {
        vm.decode(&vm.buffer(&object)?, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_AsEncodedString(text: Of<Str>, encoding: Option<Utf8>, errors: Option<Utf8>) -> Ref<Bytes> {
        vm.encode(text, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))
    }

    fn PyUnicode_AsUTF8String(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Utf8, text, "strict") }
    fn PyUnicode_AsASCIIString(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Ascii, text, "strict") }
    fn PyUnicode_AsLatin1String(text: Of<Str>) -> Ref<Bytes> { encode_with(vm, Encoding::Latin1, text, "strict") }
    fn PyUnicode_EncodeFSDefault(text: Of<Str>) -> Ref<Bytes> { vm.new_bytes(&vm.encode_os(text)?) }
    fn PyUnicode_AsUTF8(text: Of<Str>) -> *const u8 { Ok(text.utf8(vm)?.as_ptr()) }

    fn PyUnicode_AsUTF8AndSize(text: Of<Str>, length: *mut usize) -> *const u8 {
        let encoded = text.utf8(vm);
        length.as_mut().into_iter().for_each(|length| *length = encoded.as_ref().map_or(usize::MAX, |text| text.len()));
        Ok(encoded?.as_ptr())
    }

    fn PyUnicode_GetLength(text: Of<Str>) -> usize { Ok(text.len()) }
    fn PyUnicode_Concat(left: Of<Str>, right: Of<Str>) -> Ref<Str> { Str::concat(vm, left, right) }
    fn PyUnicode_Format(format: Of<Str>, arguments: Arg) -> Ref<Str> { Str::format_percent(vm, format, &arguments) }
    fn PyUnicode_Equal(left: Of<Str>, right: Of<Str>) -> bool { Ok(left.equals(right)) }
    fn PyUnicode_Compare(left: Of<Str>, right: Of<Str>) -> c_int { Ok(left.text().cmp(&right.text()) as c_int) }

    fn PyUnicode_Contains(text: Of<Str>, part: Arg) -> bool {
        vm.is_true(&method(vm, text, name!(vm, "__contains__"), &[&part])?)
    }

    fn PyUnicode_CompareWithASCIIString(left: Of<Str>, right: &'static CStr) -> c_int {
        Ok(left.text().cmp(&Text::Latin1(right.to_bytes())) as c_int)
    }

    fn PyUnicode_ReadChar(text: Of<Str>, index: usize) -> u32 {
        text.text().get(index).ok_or_else(|| error!(vm, IndexError, "string index out of range"))
    }

    fn PyUnicode_Substring(text: Of<Str>, start: isize, stop: isize) -> Ref<Str> {
        if start < 0 || stop < 0 {
            raise!(vm, IndexError, "string index out of range");
        }
        let stop = text.len().min(stop as usize);
        text.substring(vm, stop.min(start as usize)..stop)
    }

    fn PyUnicode_FindChar(text: Of<Str>, code: u32, start: isize, stop: isize, direction: c_int) -> isize {
        let mut found =
            (clamp_index(start, text.len())..clamp_index(stop, text.len())).filter(|&at| text.text().at(at) == code);
        Ok(if direction > 0 { found.next() } else { found.next_back() }.map_or(-1, usize::cast_signed))
    }

    fn PyUnicode_Tailmatch(text: Of<Str>, part: Of<Str>, start: isize, stop: isize, direction: c_int) -> isize {
        let name = if direction > 0 { name!(vm, "endswith") } else { name!(vm, "startswith") };
        Ok(vm
            .is_true(&method(vm, text, name, &[&part.as_value(), &start.into_value(vm), &stop.into_value(vm)])?)?
            .into())
    }

    fn PyUnicode_FromObject(text: Of<Str>) -> Ref<Str> { Str::from_text(vm, text.text()) }

    fn Py_HashBuffer(start: *const u8, length: usize) -> i64 {
        Ok(krait_runtime::types::hash_bytes(array(start, length)))
    }

    fn PyBytes_FromObject(object: Arg) -> Value {
        if object.is_a::<Str>() || !vm.has_buffer(&object) && !vm.is_iterable(&object) {
            raise!(vm, TypeError, "cannot convert '{}' object to bytes", object.type_name());
        }
        vm.call_with(&Bytes::class().as_value(), &[&object])
    }

    fn PyUnicode_Join(separator: Option<Of<Str>>, items: Arg) -> Value {
        method(vm, separator.unwrap_or(vm.latin1_char(b' ')), name!(vm, "join"), &[&items])
    }

    fn PyUnicode_Split(text: Of<Str>, separator: Option<Arg>, limit: isize) -> Value {
        method(
            vm,
            text,
            name!(vm, "split"),
            &[separator.as_deref().unwrap_or(Value::none_ref()), &limit.into_value(vm)],
        )
    }

    fn PyUnicode_Replace(text: Of<Str>, old: Arg, new: Arg, limit: isize) -> Value {
        method(vm, text, name!(vm, "replace"), &[&old, &new, &limit.into_value(vm)])
    }

    /// Without contents, C fills the new object, so that must not be a shared one.
    fn PyBytes_FromStringAndSize(start: *const u8, length: isize) -> Ref<Bytes> {
        match size(vm, length)? {
            length @ 1.. if start.is_null() => Bytes::allocate(vm, Bytes::class(), length),
            length => vm.new_bytes(array(start, length)),
        }
    }

    fn PyBytes_FromString(text: &'static CStr) -> Ref<Bytes> { vm.new_bytes(text.to_bytes()) }
    fn PyBytes_Size(bytes: Of<Bytes>) -> usize { Ok(bytes.len()) }
    fn PyBytes_AsString(bytes: Of<Bytes>) -> *mut u8 { Ok(bytes.data()) }

    fn PyBytes_AsStringAndSize(bytes: Of<Bytes>, start: *mut *mut u8, length: *mut usize) -> () {
        *start = bytes.data();
        match length.as_mut() {
            Some(length) => *length = bytes.len(),
            None if bytes.contains(&0) => raise!(vm, ValueError, "embedded null byte"),
            None => {}
        }
        Ok(())
    }

    fn _PyBytes_Resize(place: *mut Ptr, length: isize) -> () {
        let old = Value::from_c(vm, place.replace(null_mut()))?.into_ref::<Bytes>().map_err(|_| bad_call(vm))?;
        let new = Bytes::allocate(vm, Bytes::class(), size(vm, length)?)?;
        new.data().copy_from_nonoverlapping(old.data(), old.len().min(new.len()));
        *place = new.to_c(vm);
        Ok(())
    }

    fn PyByteArray_FromStringAndSize(start: *const u8, length: isize) -> Ref<ByteArray> {
        let length = size(vm, length)?;
        let bytes = ByteArray::new(vm, array(start, if start.is_null() { 0 } else { length }))?;
        bytes.resize(vm, length).map(|()| bytes)
    }

    fn PyByteArray_Size(bytes: Of<ByteArray>) -> usize { Ok(bytes.len()) }
    fn PyByteArray_Resize(bytes: Of<ByteArray>, length: isize) -> () { bytes.resize(vm, size(vm, length)?) }

    fn PyByteArray_AsString(bytes: Of<ByteArray>) -> *const u8 {
        Ok(if bytes.is_empty() { _PyByteArray_empty_string.as_ptr() } else { bytes.pin().as_ptr() })
    }
}
