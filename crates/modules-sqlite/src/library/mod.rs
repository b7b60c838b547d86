//! A safe interface to SQLite.
//!
//! SQLite's own mutex is switched off, because a thread that waited for it would keep the interpreter lock from the
//! callback that holds it. Instead every call on a database is made during a [`Turn`], which is a lock that lets go of
//! the interpreter's while it waits, and costs next to nothing when there is one thread.
//!
//! Statements and blobs keep their [`Database`] open, so closing a connection never pulls it from under a call.
#![allow(unsafe_code)]

mod blob;
mod copying;
mod database;
mod datum;
mod functions;
mod hooks;
mod prepared;

pub use blob::BlobHandle;
pub use database::{Database, Turn};
pub use datum::Datum;
pub use functions::{Call, FunctionKind, NumericFunction};
pub use hooks::Callback;
pub use prepared::Prepared;

use krait_runtime::prelude::*;
use libsqlite3_sys as ffi;
use std::ffi::{CStr, c_char};

/// Runs a callback with the interpreter lock. It gives `None` on a thread of SQLite's own.
#[inline]
fn relocked<R>(callback: impl FnOnce(&Vm) -> R) -> Option<R> {
    Vm::try_current().map(|vm| vm.reenter(|| callback(vm)))
}

/// # Safety
/// `text` is null, or terminated and unchanged for the lifetime.
unsafe fn optional_text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// # Safety
/// As for [`optional_text`].
unsafe fn lossy_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { optional_text(text) }.unwrap_or_default()).into()
}

pub fn version() -> String {
    // SAFETY: the version is a static string.
    unsafe { lossy_text(ffi::sqlite3_libversion()) }
}

pub fn is_complete(sql: &CStr) -> bool {
    // SAFETY: the string is terminated.
    unsafe { ffi::sqlite3_complete(sql.as_ptr()) != 0 }
}
