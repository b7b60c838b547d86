//! The exceptions of the DB-API, and which one each of SQLite's result codes becomes.

use crate::constants;
use krait_runtime::prelude::*;
use libsqlite3_sys as ffi;

macro_rules! exception_classes {
    ($($(#[doc = $doc:tt])* $class:ident($name:tt): $base:ident;)*) => {$(
        $(#[doc = $doc])*
        #[builtin(name = $name, base = $base, subclassable, bare)]
        pub struct $class;
    )*};
}

exception_classes! {
    /// For the use of callbacks. The module does not raise it.
    SqliteWarning("sqlite3.Warning"): Exception;
    /// The base of the module's errors.
    SqliteError("sqlite3.Error"): Exception;
    /// SQLite's interface has been misused.
    InterfaceError("sqlite3.InterfaceError"): SqliteError;
    /// The base of the errors that concern a database.
    DatabaseError("sqlite3.DatabaseError"): SqliteError;
    /// A value is too large.
    DataError("sqlite3.DataError"): DatabaseError;
    /// The database could not do what was asked.
    OperationalError("sqlite3.OperationalError"): DatabaseError;
    /// A constraint has failed.
    IntegrityError("sqlite3.IntegrityError"): DatabaseError;
    /// SQLite has found a fault in itself.
    InternalError("sqlite3.InternalError"): DatabaseError;
    /// The module has been misused.
    ProgrammingError("sqlite3.ProgrammingError"): DatabaseError;
    /// SQLite lacks a feature.
    NotSupportedError("sqlite3.NotSupportedError"): DatabaseError;
}

/// `code` is an extended result code.
#[cold]
pub fn failure(vm: &Vm, code: i32, message: &str) -> Error {
    let class = match code & 0xff {
        ffi::SQLITE_NOMEM => return vm.memory_error(),
        ffi::SQLITE_INTERNAL | ffi::SQLITE_NOTFOUND => InternalError::class(),
        ffi::SQLITE_ERROR
        | ffi::SQLITE_PERM
        | ffi::SQLITE_ABORT
        | ffi::SQLITE_BUSY
        | ffi::SQLITE_LOCKED
        | ffi::SQLITE_READONLY
        | ffi::SQLITE_INTERRUPT
        | ffi::SQLITE_IOERR
        | ffi::SQLITE_FULL
        | ffi::SQLITE_CANTOPEN
        | ffi::SQLITE_PROTOCOL
        | ffi::SQLITE_EMPTY
        | ffi::SQLITE_SCHEMA => OperationalError::class(),
        ffi::SQLITE_TOOBIG => DataError::class(),
        ffi::SQLITE_CONSTRAINT | ffi::SQLITE_MISMATCH => IntegrityError::class(),
        ffi::SQLITE_MISUSE | ffi::SQLITE_RANGE => InterfaceError::class(),
        _ => DatabaseError::class(),
    };
    let error = vm.new_error(class, &[message.into_value(vm)]);
    let set = |name, value: Value| vm.setattr(error.exception().as_value(), name, &value);
    let described = set(name!(vm, "sqlite_errorcode"), code.into_value(vm)).and_then(|()| {
        set(name!(vm, "sqlite_errorname"), constants::result_name(code).unwrap_or("unknown").into_value(vm))
    });
    described.err().unwrap_or(error)
}
