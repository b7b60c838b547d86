//! Strings of `wchar_t`, and their conversion to and from the system's bytes without an interpreter.

use super::status::{PyStatus, PyStatus_Ok};
use krait_capi::allocators::{PyMem_Malloc, PyMem_RawFree, PyMem_RawMalloc};
use krait_capi::boundary::*;
use libc::wchar_t;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Added to a byte that is no part of a character.
const ESCAPE: wchar_t = 0xDC00;
const LONGEST_CHARACTER: usize = 16;

unsafe extern "C" {
    fn mbrtowc(character: *mut wchar_t, bytes: *const u8, length: usize, state: *mut libc::mbstate_t) -> isize;
    fn wcrtomb(bytes: *mut u8, character: wchar_t, state: *mut libc::mbstate_t) -> isize;
}

fn uses_utf8() -> bool {
    super::pre_config::is_utf8_mode() || krait_modules_os::locale::is_plain()
}

pub fn decode(mut bytes: &[u8]) -> Vec<wchar_t> {
    let mut text = Vec::new();
    if uses_utf8() {
        for chunk in bytes.utf8_chunks() {
            text.extend(chunk.valid().chars().map(|character| character as wchar_t));
            text.extend(chunk.invalid().iter().map(|&byte| ESCAPE + wchar_t::from(byte)));
        }
        return text;
    }
    while let Some(&first) = bytes.first() {
        let mut character = 0;
        // SAFETY: the length is the slice's, and a state of zeros is the initial one.
        let length = unsafe { mbrtowc(&mut character, bytes.as_ptr(), bytes.len(), &mut std::mem::zeroed()) };
        text.push(if length < 0 { ESCAPE + wchar_t::from(first) } else { character });
        bytes = &bytes[length.max(1) as usize..];
    }
    text
}

/// Fails with the position of a character that the encoding lacks.
pub fn encode(text: &[wchar_t]) -> Result<Vec<u8>, usize> {
    let (mut bytes, uses_utf8) = (Vec::new(), uses_utf8());
    for (position, &character) in text.iter().enumerate() {
        let mut buffer = [0; LONGEST_CHARACTER];
        if let Ok(byte @ 0x80..) = u8::try_from(character.wrapping_sub(ESCAPE)) {
            bytes.push(byte);
        } else if uses_utf8 {
            bytes.extend(char::from_u32(character as u32).ok_or(position)?.encode_utf8(&mut buffer).as_bytes());
        } else {
            // SAFETY: the buffer holds any character, and a state of zeros is the initial one.
            let length = unsafe { wcrtomb(buffer.as_mut_ptr(), character, &mut std::mem::zeroed()) };
            bytes.extend(buffer.get(..length as usize).ok_or(position)?);
        }
    }
    Ok(bytes)
}

pub unsafe fn characters<'a>(text: *const wchar_t) -> Option<&'a [wchar_t]> {
    (!text.is_null()).then(|| array(text, libc::wcslen(text)))
}

/// A copy that ends in a zero. Without memory for one, the process ends, as it does for Rust's own strings.
unsafe fn terminated<T: Copy + Default>(items: &[T], allocate: unsafe extern "C" fn(usize) -> *mut c_void) -> *mut T {
    let copy = allocate(size_of_val(items) + size_of::<T>()).cast::<T>();
    if copy.is_null() {
        std::alloc::handle_alloc_error(std::alloc::Layout::for_value(items));
    }
    copy.copy_from_nonoverlapping(items.as_ptr(), items.len());
    copy.add(items.len()).write(T::default());
    copy
}

/// A string from `PyMem_RawMalloc`, or null.
#[repr(transparent)]
pub struct WideText(pub *mut wchar_t);

impl Default for WideText {
    fn default() -> Self {
        Self(null_mut())
    }
}

impl Drop for WideText {
    fn drop(&mut self) {
        // SAFETY: it owns the block.
        unsafe { PyMem_RawFree(self.0.cast()) };
    }
}

impl Clone for WideText {
    fn clone(&self) -> Self {
        Self::new(self.characters())
    }
}

impl<T: AsRef<OsStr>> From<Option<T>> for WideText {
    fn from(text: Option<T>) -> Self {
        Self::new(text.map(|text| decode(text.as_ref().as_bytes())).as_deref())
    }
}

impl WideText {
    pub fn new(text: Option<&[wchar_t]>) -> Self {
        // SAFETY: the raw allocator needs no interpreter.
        Self(text.map_or(null_mut(), |text| unsafe { terminated(text, PyMem_RawMalloc) }))
    }

    pub unsafe fn from_bytes(text: *const c_char) -> Self {
        (!text.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(text).to_bytes())).into()
    }

    pub fn characters(&self) -> Option<&[wchar_t]> {
        // SAFETY: it is null, or ends in a zero.
        unsafe { characters(self.0) }
    }

    pub fn to_os(&self) -> Result<Option<OsString>, PyStatus> {
        let bytes = self.characters().map(encode).transpose();
        Ok(bytes
            .map_err(|_| PyStatus::error("cannot encode a setting in the locale's encoding"))?
            .map(OsString::from_vec))
    }
}

#[repr(C)]
pub struct PyWideStringList {
    pub length: isize,
    /// From `PyMem_RawMalloc`, or null.
    pub items: *mut WideText,
}

impl Default for PyWideStringList {
    fn default() -> Self {
        Self { length: 0, items: null_mut() }
    }
}

impl Drop for PyWideStringList {
    fn drop(&mut self) {
        // SAFETY: it owns the items and their array.
        unsafe {
            (0..self.length).for_each(|index| self.items.offset(index).drop_in_place());
            PyMem_RawFree(self.items.cast());
        }
    }
}

impl Clone for PyWideStringList {
    fn clone(&self) -> Self {
        self.items().iter().cloned().collect()
    }
}

impl FromIterator<WideText> for PyWideStringList {
    fn from_iter<I: IntoIterator<Item = WideText>>(items: I) -> Self {
        let addresses = Vec::from_iter(items.into_iter().map(|item| std::mem::ManuallyDrop::new(item).0));
        // SAFETY: the raw allocator needs no interpreter, and the list takes the strings over.
        Self { length: addresses.len() as isize, items: unsafe { terminated(&addresses, PyMem_RawMalloc) }.cast() }
    }
}

impl PyWideStringList {
    pub fn of(items: &[impl AsRef<OsStr>]) -> Self {
        items.iter().map(|item| Some(item).into()).collect()
    }

    pub unsafe fn copy_of(length: isize, items: *const *mut wchar_t) -> Self {
        array(items, length.max(0) as usize).iter().map(|&item| WideText::new(characters(item))).collect()
    }

    pub unsafe fn from_bytes(length: isize, items: *const *mut c_char) -> Self {
        array(items, length.max(0) as usize).iter().map(|&item| WideText::from_bytes(item)).collect()
    }

    pub fn items(&self) -> &[WideText] {
        // SAFETY: the array has that many.
        unsafe { array(self.items, self.length as usize) }
    }

    pub fn to_os(&self) -> Result<Vec<OsString>, PyStatus> {
        self.items().iter().map(|item| item.to_os().map(Option::unwrap_or_default)).collect()
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyWideStringList_Insert(
    list: &mut PyWideStringList,
    index: isize,
    item: *const wchar_t,
) -> PyStatus {
    let Ok(index) = usize::try_from(index) else {
        return PyStatus::error("PyWideStringList_Insert index must be >= 0");
    };
    let (index, length) = (index.min(list.length as usize), list.length as usize);
    let items = krait_capi::allocators::PyMem_RawRealloc(list.items.cast(), (length + 1) * size_of::<WideText>());
    if items.is_null() {
        return super::status::PyStatus_NoMemory();
    }
    (list.items, list.length) = (items.cast(), list.length + 1);
    list.items.add(index).copy_to(list.items.add(index + 1), length - index);
    list.items.add(index).write(WideText::new(characters(item)));
    PyStatus_Ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyWideStringList_Append(list: &mut PyWideStringList, item: *const wchar_t) -> PyStatus {
    PyWideStringList_Insert(list, list.length, item)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_DecodeLocale(bytes: *const c_char, length: *mut usize) -> *mut wchar_t {
    let text = decode(CStr::from_ptr(bytes).to_bytes());
    length.as_mut().into_iter().for_each(|length| *length = text.len());
    terminated(&text, PyMem_RawMalloc)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_EncodeLocale(text: *const wchar_t, error_position: *mut usize) -> *mut c_char {
    let bytes = encode(characters(text).unwrap_or_default());
    error_position.as_mut().into_iter().for_each(|position| *position = *bytes.as_ref().err().unwrap_or(&usize::MAX));
    bytes.map_or(null_mut(), |bytes| terminated(&bytes, PyMem_Malloc).cast())
}
