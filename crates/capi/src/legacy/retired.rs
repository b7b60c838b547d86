//! Functions that remain in the stable ABI, for wheels that were built for an earlier Python.

use crate::boundary::*;
use crate::calls::{_PyObject_VaCallFunction, _PyObject_VaCallMethod};
use crate::codecs::{PyCodec_Decode, PyCodec_Encode};
use crate::variadic::variadic;

/// The memory is lent for no time, so it is good only while its owner leaves it alone.
unsafe fn describe(bytes: &[u8], start: *mut *const c_void, length: *mut usize) {
    (*start, *length) = (bytes.as_ptr().cast(), bytes.len());
}

type Conversion = unsafe extern "C" fn(Ptr, *const c_char, *const c_char) -> Ptr;

unsafe fn convert(
    vm: &Vm,
    apply: Conversion,
    text: Of<Str>,
    encoding: *const c_char,
    errors: *const c_char,
) -> PyResult {
    let advice = "PyUnicode_AsEncodedObject() and its kin are deprecated; use PyCodec_Encode() or PyCodec_Decode()";
    vm.warn(DeprecationWarning::class(), advice, 1)?;
    let encoding = if encoding.is_null() { c"utf-8".as_ptr() } else { encoding };
    Value::from_c(vm, apply(pointer(&text.as_value()), encoding, errors))
}

fn as_text(vm: &Vm, result: Value) -> PyResult<Ref<Str>> {
    result
        .into_ref()
        .map_err(|other| error!(vm, TypeError, "the codec returned '{}' instead of 'str'", other.type_name()))
}

c_api! { vm =>
    fn PyObject_CheckReadBuffer(object: Arg) -> bool { Ok(vm.buffer(&object).is_ok()) }

    fn PyObject_AsReadBuffer(object: Arg, start: *mut *const c_void, length: *mut usize) -> () {
        vm.buffer(&object).map(|bytes| describe(&bytes, start, length))
    }

    fn PyObject_AsCharBuffer(object: Ptr, start: *mut *const c_char, length: *mut usize) -> c_int {
        Ok(PyObject_AsReadBuffer(object, start.cast(), length))
    }

    fn PyObject_AsWriteBuffer(object: Arg, start: *mut *mut c_void, length: *mut usize) -> () {
        let bytes =
            vm.writable_buffer(&object).map_err(|_| error!(vm, TypeError, "expected a writable bytes-like object"));
        bytes.map(|bytes| describe(&bytes, start.cast(), length))
    }

    fn PyEval_CallObjectWithKeywords(
        callable: Arg,
        positional: Option<Of<Tuple>>,
        keywords: Option<Of<Dict>>,
    ) -> Value {
        vm.call_with_dict(&callable, positional.map_or(&[], |items| &items[..]), keywords.map(|keywords| &**keywords))
    }

    fn PyUnicode_GetSize(_text: Ptr) -> isize { raise!(vm, RuntimeError, "PyUnicode_GetSize has been removed.") }

    fn PyUnicode_InternImmortal(place: *mut Ptr) -> () {
        let text = crate::statics::lasting(vm, Of::<Str>::from_c(vm, *place)?);
        drop(owned(place.replace(text.to_c(vm))));
        Ok(())
    }

    fn PyUnicode_AsEncodedObject(text: Of<Str>, encoding: *const c_char, errors: *const c_char) -> Value {
        convert(vm, PyCodec_Encode, text, encoding, errors)
    }

    fn PyUnicode_AsDecodedObject(text: Of<Str>, encoding: *const c_char, errors: *const c_char) -> Value {
        convert(vm, PyCodec_Decode, text, encoding, errors)
    }

    fn PyUnicode_AsEncodedUnicode(text: Of<Str>, encoding: *const c_char, errors: *const c_char) -> Ref<Str> {
        as_text(vm, convert(vm, PyCodec_Encode, text, encoding, errors)?)
    }

    fn PyUnicode_AsDecodedUnicode(text: Of<Str>, encoding: *const c_char, errors: *const c_char) -> Ref<Str> {
        as_text(vm, convert(vm, PyCodec_Decode, text, encoding, errors)?)
    }

    fn _Py_VaBuildValue_SizeT(format: *const c_char, values: *const crate::variadic::VaList) -> Ptr {
        Ok(crate::building::Py_VaBuildValue(format, values))
    }
}

variadic! {
    PyEval_CallFunction(2) => _PyObject_VaCallFunction;
    PyEval_CallMethod(3) => _PyObject_VaCallMethod;
}
