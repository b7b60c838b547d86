//! Bytes and byte arrays.

use crate::boundary::*;
use crate::c_data::{ADDRESS_SPACE, call_in, sized};
use krait_text::{edit, search};

#[unsafe(no_mangle)]
static _PyByteArray_empty_string: [u8; 1] = [0];

fn joined(vm: &Vm, left: &Value, right: &Value) -> PyResult<Vec<u8>> {
    match (vm.buffer(left), vm.buffer(right)) {
        (Ok(left), Ok(right)) => Ok([&*left, &*right].concat()),
        _ => raise!(vm, TypeError, "can't concat {} to {}", right.type_name(), left.type_name()),
    }
}

/// Bytes of another length that start as these do. They are the same object, perhaps moved, if nothing else has it.
unsafe fn resized(vm: &Vm, old: Ref<Bytes>, length: usize) -> PyResult<Ref<Bytes>> {
    if old.len() == length {
        return Ok(old);
    } else if length > 0 && old.header().reference_count() == 1 && old.as_value().is_exactly::<Bytes>() {
        return Bytes::resize_in_place(vm, &old, length, length / 8).inspect(|_| std::mem::forget(old));
    }
    let new = Value::from_c(vm, PyBytes_FromStringAndSize(null(), length as isize))?.cast::<Bytes>().to_ref();
    new.data().copy_from_nonoverlapping(old.data(), old.len().min(length));
    Ok(new)
}

/// Replaces the object in `place`, which is left null by any failure, an earlier one too.
unsafe fn concatenate(vm: &Vm, place: *mut Ptr, tail: Option<&Value>) -> PyResult<()> {
    let Some((head, tail)) = owned(place.replace(null_mut())).zip(tail) else { return Ok(()) };
    // The loan of the tail is a reference, so a head that is also the tail does not move.
    *place = match (head.exact::<Bytes>().map(Obj::to_ref), vm.buffer(tail)) {
        (Some(start), Ok(tail)) => {
            drop(head);
            let length = start.len();
            let whole = resized(vm, start, length + tail.len())?;
            whole.data().add(length).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
            whole.to_c(vm)
        }
        _ => vm.new_bytes(&joined(vm, &head, tail)?)?.to_c(vm),
    };
    Ok(())
}

c_api! { vm =>
    /// Without contents, C fills the new object, so that must not be a shared one.
    fn PyBytes_FromStringAndSize(start: *const u8, length: isize) -> Ref<Bytes> {
        match size(vm, length)? {
            length if length > isize::MAX as usize - Bytes::DATA_OFFSET => {
                raise!(vm, OverflowError, "byte string is too large")
            }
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
        *place = resized(vm, old, size(vm, length)?)?.to_c(vm);
        Ok(())
    }

    fn PyBytes_FromObject(object: Arg) -> Ref<Bytes> { Bytes::from_object(vm, &object) }
    fn PyBytes_Concat(place: *mut Ptr, tail: Option<Arg>) -> () { concatenate(vm, place, tail.as_deref()) }
    fn PyBytes_ConcatAndDel(place: *mut Ptr, tail: Option<Value>) -> () { concatenate(vm, place, tail.as_ref()) }

    fn PyObject_Bytes(object: Option<Arg>) -> Ref<Bytes> {
        object.map_or_else(|| vm.new_bytes(b"<NULL>"), |object| Bytes::convert(vm, &object))
    }

    fn PyBytes_Join(separator: Of<Bytes>, items: Arg) -> Value {
        let join = Bytes::class().lookup(vm, name!(vm, "join")).unwrap_or_default();
        vm.call_unbound(&join, &separator.as_value(), &[&items])
    }

    fn PyBytes_Repr(bytes: Of<Bytes>, may_choose_quote: bool) -> Ref<Str> {
        let (quote, mut out) = (if may_choose_quote { edit::quote_for(bytes.text()) } else { b'\'' }, TextBuf::new());
        out.push_latin1(&[b'b', quote]);
        edit::push_literal_body(&mut out, bytes.text(), quote, |_| false);
        out.push(quote.into());
        Str::from_buf(vm, out)
    }

    fn PyBytes_DecodeEscape(
        start: *const u8,
        length: isize,
        errors: Option<Utf8>,
        _unused: isize,
        _also_unused: *const c_char,
    ) -> Value {
        if !(0..ADDRESS_SPACE).contains(&length) {
            raise!(vm, OverflowError, "byte string is too large");
        }
        let arguments = [vm.new_bytes(sized(vm, start, length)?)?.into(), errors.into_value(vm)];
        vm.getitem(&call_in(vm, "_codecs", "escape_decode", &arguments)?, &Value::small_int(0))
    }

    fn _PyBytes_Find(haystack: *const u8, length: usize, needle: *const u8, needed: usize, offset: isize) -> isize {
        let found = search::find(Text::Latin1(array(haystack, length)), Text::Latin1(array(needle, needed)));
        Ok(found.map_or(-1, |position| position as isize + offset))
    }

    fn PyByteArray_FromStringAndSize(start: *const u8, length: isize) -> Ref<ByteArray> {
        let length = size(vm, length)?;
        let bytes = ByteArray::new(vm, array(start, if start.is_null() { 0 } else { length }))?;
        bytes.resize(vm, length).map(|()| bytes)
    }

    fn PyByteArray_Size(bytes: Of<ByteArray>) -> usize { Ok(bytes.len()) }
    fn PyByteArray_Concat(left: Arg, right: Arg) -> Ref<ByteArray> { ByteArray::new(vm, &joined(vm, &left, &right)?) }
    fn PyByteArray_FromObject(object: Arg) -> Value { vm.call_with(&ByteArray::class().as_value(), &[&object]) }

    fn PyByteArray_Resize(bytes: Of<ByteArray>, length: isize) -> () {
        let negative = |_| error!(vm, ValueError, "Can only resize to positive sizes, got {length}");
        bytes.resize(vm, length.try_into().map_err(negative)?)
    }

    fn PyByteArray_AsString(bytes: Of<ByteArray>) -> *const u8 {
        Ok(if bytes.is_empty() { _PyByteArray_empty_string.as_ptr() } else { bytes.pin().as_ptr() })
    }
}
