//! The five kinds of value that SQLite has.

use super::ffi;
use std::ffi::c_int;

#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// UTF-8, unless the database is corrupt or a blob has been cast.
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

/// A value as SQLite writes it out, or `None` if memory ran out.
///
/// # Safety
/// As for [`Datum::read`].
#[inline]
pub(super) unsafe fn bytes_of<'a>(value: *mut ffi::sqlite3_value, is_text: bool) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise. The length is asked for after the conversion, as SQLite requires.
    unsafe {
        let start = if is_text { ffi::sqlite3_value_text(value) } else { ffi::sqlite3_value_blob(value).cast() };
        match ffi::sqlite3_value_bytes(value) as usize {
            0 if !is_text => Some(&[]),
            length => (!start.is_null()).then(|| std::slice::from_raw_parts(start, length)),
        }
    }
}

impl Datum<'_> {
    /// `None` if memory ran out.
    ///
    /// # Safety
    /// It is a turn at the value's database, and the value is left alone for the lifetime.
    #[inline]
    pub(super) unsafe fn read(value: *mut ffi::sqlite3_value) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            Some(match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => Self::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Self::Real(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_TEXT => Self::Text(bytes_of(value, true)?),
                ffi::SQLITE_BLOB => Self::Blob(bytes_of(value, false)?),
                _ => Self::Null,
            })
        }
    }

    /// # Safety
    /// It is a turn at the statement's database.
    #[inline]
    pub(super) unsafe fn bind(self, statement: *mut ffi::sqlite3_stmt, number: c_int) -> c_int {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as _);
        // SAFETY: the caller's promise. SQLite copies the bytes.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_bind_null(statement, number),
                Self::Integer(integer) => ffi::sqlite3_bind_int64(statement, number, integer),
                Self::Real(real) => ffi::sqlite3_bind_double(statement, number, real),
                Self::Text(text) => {
                    ffi::sqlite3_bind_text64(statement, number, text.as_ptr().cast(), text.len() as _, copy, utf8)
                }
                Self::Blob(blob) => {
                    ffi::sqlite3_bind_blob64(statement, number, blob.as_ptr().cast(), blob.len() as _, copy)
                }
            }
        }
    }

    /// # Safety
    /// The context is that of a function that SQLite is calling.
    pub(super) unsafe fn give(self, context: *mut ffi::sqlite3_context) {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as _);
        // SAFETY: the caller's promise. SQLite copies the bytes.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_result_null(context),
                Self::Integer(integer) => ffi::sqlite3_result_int64(context, integer),
                Self::Real(real) => ffi::sqlite3_result_double(context, real),
                Self::Text(text) => {
                    ffi::sqlite3_result_text64(context, text.as_ptr().cast(), text.len() as _, copy, utf8)
                }
                Self::Blob(blob) => ffi::sqlite3_result_blob64(context, blob.as_ptr().cast(), blob.len() as _, copy),
            }
        }
    }
}
