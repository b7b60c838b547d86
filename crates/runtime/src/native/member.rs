//! How C is told where an attribute lies in an instance.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int};
use std::ptr;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct PyMemberDef {
    pub name: *const c_char,
    pub kind: c_int,
    pub offset: isize,
    pub flags: c_int,
    pub doc: *const c_char,
}

impl PyMemberDef {
    /// The kind of an entry of `__slots__`: an object, or null for a missing attribute.
    pub const OBJECT: c_int = 16;
    pub const ALWAYS_NONE: c_int = 20;
    pub const READ_ONLY: c_int = 1;

    /// What C sees of a field of a class written in Rust.
    pub(super) fn opaque() -> *const Self {
        struct Writable(UnsafeCell<PyMemberDef>);
        // SAFETY: only C uses it, and may add a docstring.
        unsafe impl Sync for Writable {}
        static OPAQUE: Writable = Writable(UnsafeCell::new(PyMemberDef {
            name: c"".as_ptr(),
            kind: PyMemberDef::ALWAYS_NONE,
            offset: 0,
            flags: PyMemberDef::READ_ONLY,
            doc: ptr::null(),
        }));
        OPAQUE.0.get()
    }
}

/// The signature that the docstring of a C function or class may start with, and the rest of it.
pub fn split_doc<'a>(name: &str, doc: &'a str) -> (Option<String>, Option<&'a str>) {
    let rest = doc.strip_prefix(name.rsplit('.').next().unwrap_or(name)).filter(|rest| rest.starts_with('('));
    let parts = rest.and_then(|rest| rest.split_once(")\n--\n\n")).filter(|(signature, _)| !signature.contains("\n\n"));
    let text = parts.map_or(doc, |(_, text)| text);
    (parts.map(|(signature, _)| format!("{signature})")), Some(text).filter(|text| !text.is_empty()))
}
