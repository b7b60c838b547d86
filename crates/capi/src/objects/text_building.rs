//! Strings that C builds piece by piece.

use crate::boundary::*;

/// Copies code points into a string that C is filling, unless one is too wide for it.
unsafe fn fill(vm: &Vm, target: &Str, start: usize, text: Text) -> PyResult<()> {
    if start.saturating_add(text.len()) > target.len() || !text.is_empty() && text.max_char() > target.max_char() {
        raise!(vm, SystemError, "cannot write these characters into the string");
    }
    let first = target.data().add(start * target.width());
    match target.width() {
        1 => text.copy_to::<u8>(std::slice::from_raw_parts_mut(first, text.len())),
        2 => text.copy_to::<u16>(std::slice::from_raw_parts_mut(first.cast(), text.len())),
        _ => text.copy_to::<u32>(std::slice::from_raw_parts_mut(first.cast(), text.len())),
    }
    Ok(())
}

unsafe fn write(writer: *mut TextBuf, text: Ref<Str>) {
    (*writer).push_text(text.text());
}

#[unsafe(no_mangle)]
pub extern "C" fn PyUnicodeWriter_Discard(_writer: Option<Box<TextBuf>>) {}

c_api! { vm =>
    fn PyUnicode_CopyCharacters(target: Of<Str>, start: isize, source: Of<Str>, from: isize, count: isize) -> usize {
        let (start, from) = (size(vm, start)?, size(vm, from)?.min(source.len()));
        let text = source.text().slice(from..source.len().min(from.saturating_add(size(vm, count)?)));
        fill(vm, target, start, text).map(|()| text.len())
    }

    fn PyUnicode_Resize(place: *mut Ptr, length: isize) -> () {
        let old = Of::<Str>::from_c(vm, *place)?;
        let new = Of::<Str>::from_c(vm, super::text::PyUnicode_New(length, old.max_char()))?;
        fill(vm, new, 0, old.text().slice(..old.len().min(new.len())))?;
        drop(owned(place.replace(pointer(&new.as_value()))));
        Ok(())
    }

    fn PyUnicodeWriter_Create(length: isize) -> *mut TextBuf { size(vm, length).map(|_| Box::into_raw(Box::default())) }
    fn PyUnicodeWriter_Finish(writer: *mut TextBuf) -> Ref<Str> { Str::from_buf(vm, *Box::from_raw(writer)) }

    fn PyUnicodeWriter_WriteStr(writer: *mut TextBuf, object: Arg) -> () {
        vm.str(&object).map(|text| write(writer, text))
    }

    fn PyUnicodeWriter_WriteRepr(writer: *mut TextBuf, object: Arg) -> () {
        vm.repr(&object).map(|text| write(writer, text))
    }

    fn PyUnicodeWriter_WriteChar(writer: *mut TextBuf, code: c_int) -> () {
        super::character(vm, code).map(|text| write(writer, text))
    }

    fn PyUnicodeWriter_WriteUTF8(writer: *mut TextBuf, start: *const u8, length: isize) -> () {
        let bytes = array(start, usize::try_from(length).unwrap_or_else(|_| libc::strlen(start.cast())));
        vm.decode(bytes, "utf-8", "strict").map(|text| write(writer, text))
    }

    fn PyUnicodeWriter_WriteSubstring(writer: *mut TextBuf, text: Of<Str>, start: usize, stop: usize) -> () {
        if start > stop || stop > text.len() {
            raise!(vm, ValueError, "invalid {} argument", if start > stop { "start" } else { "end" });
        }
        (*writer).push_text(text.text().slice(start..stop));
        Ok(())
    }
}
