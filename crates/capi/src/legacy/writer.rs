//! The writer that came before `PyUnicodeWriter`. C owns its struct, and may fill its buffer directly.

use crate::allocators::{PyMem_Free, PyMem_Realloc};
use crate::boundary::*;
use crate::c_data::sized_or_terminated;

/// The buffer is always of the widest characters, so that it never has to be converted while C is filling it.
#[repr(C)]
pub struct _PyUnicodeWriter {
    buffer: Ptr,
    data: *mut u32,
    kind: c_int,
    maxchar: u32,
    size: usize,
    pos: usize,
    min_length: usize,
    min_char: u32,
    overallocate: u8,
    readonly: u8,
}

unsafe fn reserve(vm: &Vm, writer: &mut _PyUnicodeWriter, count: usize) -> PyResult<()> {
    if count > writer.size - writer.pos {
        let size = writer.pos.saturating_add(count).max(2 * writer.size).max(writer.min_length);
        let data = PyMem_Realloc(writer.data.cast(), size.saturating_mul(size_of::<u32>()));
        if data.is_null() {
            return Err(vm.memory_error());
        }
        (writer.data, writer.size) = (data.cast(), size);
    }
    Ok(())
}

unsafe fn write(vm: &Vm, writer: &mut _PyUnicodeWriter, text: Text) -> PyResult<()> {
    if !text.is_empty() {
        reserve(vm, writer, text.len())?;
        text.copy_to(std::slice::from_raw_parts_mut(writer.data.add(writer.pos), text.len()));
        writer.pos += text.len();
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _PyUnicodeWriter_Init(writer: *mut _PyUnicodeWriter) {
    writer.write(_PyUnicodeWriter { kind: 4, maxchar: char::MAX.into(), ..std::mem::zeroed() });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _PyUnicodeWriter_Dealloc(writer: *mut _PyUnicodeWriter) {
    PyMem_Free((*writer).data.cast());
    _PyUnicodeWriter_Init(writer);
}

c_api! { vm =>
    fn _PyUnicodeWriter_PrepareInternal(writer: *mut _PyUnicodeWriter, count: usize, _max_char: u32) -> () {
        reserve(vm, &mut *writer, count)
    }

    fn _PyUnicodeWriter_PrepareKindInternal(_writer: *mut _PyUnicodeWriter, _kind: c_int) -> () { Ok(()) }

    fn _PyUnicodeWriter_WriteChar(writer: *mut _PyUnicodeWriter, code: u32) -> () {
        write(vm, &mut *writer, Text::Ucs4(&[code]))
    }

    fn _PyUnicodeWriter_WriteStr(writer: *mut _PyUnicodeWriter, text: Of<Str>) -> () {
        write(vm, &mut *writer, text.text())
    }

    fn _PyUnicodeWriter_WriteSubstring(writer: *mut _PyUnicodeWriter, text: Of<Str>, start: usize, stop: usize) -> () {
        write(vm, &mut *writer, text.text().slice(start..stop))
    }

    fn _PyUnicodeWriter_WriteASCIIString(writer: *mut _PyUnicodeWriter, start: *const u8, length: isize) -> () {
        write(vm, &mut *writer, Text::Latin1(sized_or_terminated(vm, start, length)?))
    }

    fn _PyUnicodeWriter_WriteLatin1String(writer: *mut _PyUnicodeWriter, start: *const u8, length: isize) -> c_int {
        Ok(_PyUnicodeWriter_WriteASCIIString(writer, start, length))
    }

    fn _PyUnicodeWriter_Finish(writer: *mut _PyUnicodeWriter) -> Ref<Str> {
        let text = crate::objects::wide_text(vm, (*writer).data, (*writer).pos as isize);
        let text = text.and_then(|text| Str::from_text(vm, text));
        _PyUnicodeWriter_Dealloc(writer);
        text
    }
}
