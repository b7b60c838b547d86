//! Compiled statements.

use super::database::Orphan;
use super::datum::bytes_of;
use super::{Database, Datum, Turn, ffi, optional_text};
use crate::errors::DataError;
use krait_runtime::prelude::*;
use std::ffi::{CStr, c_int};
use std::ptr;
use std::rc::Rc;

/// Whatever moves it on takes it exclusively, so what it lends out stays valid and no callback can re-enter it.
pub struct Prepared {
    /// Null for SQL that is only spaces and comments. SQLite's functions allow for that, apart from stepping.
    raw: *mut ffi::sqlite3_stmt,
    database: Rc<Database>,
}

impl Turn<'_> {
    /// Compiles the first statement of `sql`, and returns it with the rest.
    pub fn prepare<'a>(&self, sql: &'a CStr) -> PyResult<(Prepared, &'a CStr)> {
        if self.limit(ffi::SQLITE_LIMIT_SQL_LENGTH, -1).is_some_and(|limit| sql.count_bytes() > limit as usize) {
            raise!(self.vm, DataError, "query string is too large");
        }
        let (database, mut raw, mut rest) = (self.raw(), ptr::null_mut(), ptr::null());
        // SAFETY: the SQL is terminated.
        let compile = || unsafe { ffi::sqlite3_prepare_v2(database, sql.as_ptr(), -1, &mut raw, &mut rest) };
        self.check(self.vm.blocking(compile))?;
        Ok((Prepared { raw, database: self.database.clone() }, &sql[rest.addr() - sql.as_ptr().addr()..]))
    }

    fn own(&self, statement: &Prepared) -> *mut ffi::sqlite3_stmt {
        assert!(Rc::ptr_eq(self.database, &statement.database));
        statement.raw
    }

    /// The first parameter is 0.
    #[inline]
    pub fn bind(&self, statement: &mut Prepared, index: usize, datum: Datum) -> PyResult<()> {
        // SAFETY: it is a turn at the statement's database. That goes for the rest of these methods too.
        self.check(unsafe { datum.bind(self.own(statement), index as c_int + 1) })
    }

    /// Whether there is another row. If not, or on failure, the statement is ready to run again.
    #[inline]
    pub fn step(&self, statement: &mut Prepared) -> PyResult<bool> {
        let raw = self.own(statement);
        if raw.is_null() {
            return Ok(false);
        } else if self.database.callbacks.has_collations() {
            // A sort's worker threads could not call Python.
            self.limit(ffi::SQLITE_LIMIT_WORKER_THREADS, 0);
        }
        // SAFETY: as above.
        let outcome = match self.vm.blocking(|| unsafe { ffi::sqlite3_step(raw) }) {
            ffi::SQLITE_ROW => return Ok(true),
            ffi::SQLITE_DONE => Ok(false),
            status => Err(self.failure(status)),
        };
        // SAFETY: as above.
        unsafe { ffi::sqlite3_reset(raw) };
        outcome
    }

    /// Abandons the remaining rows. That can commit the changes of a statement with RETURNING, and so can fail.
    pub fn reset(&self, statement: &mut Prepared) -> PyResult<()> {
        let raw = self.own(statement);
        // SAFETY: as above.
        unsafe {
            if ffi::sqlite3_stmt_busy(raw) == 0 {
                Ok(())
            } else {
                self.check(self.vm.blocking(|| ffi::sqlite3_reset(raw)))
            }
        }
    }

    pub fn is_read_only(&self, statement: &Prepared) -> bool {
        // SAFETY: as above.
        unsafe { ffi::sqlite3_stmt_readonly(self.own(statement)) != 0 }
    }

    /// Each one's name with its prefix, or `None` for a plain `?`.
    pub fn parameter_names<'a>(&'a self, statement: &'a Prepared) -> impl Iterator<Item = Option<&'a [u8]>> {
        let raw = self.own(statement);
        // SAFETY: as above.
        unsafe {
            (1..=ffi::sqlite3_bind_parameter_count(raw))
                .map(move |number| optional_text(ffi::sqlite3_bind_parameter_name(raw, number)))
        }
    }

    /// How often a change of schema has made SQLite compile the statement again, which can change its columns.
    pub fn revision(&self, statement: &Prepared) -> c_int {
        let raw = self.own(statement);
        // SAFETY: as above.
        if raw.is_null() { 0 } else { unsafe { ffi::sqlite3_stmt_status(raw, ffi::SQLITE_STMTSTATUS_REPREPARE, 0) } }
    }

    pub fn column_count(&self, statement: &Prepared) -> usize {
        // SAFETY: as above.
        unsafe { ffi::sqlite3_column_count(self.own(statement)) as usize }
    }

    pub fn column_name<'a>(&self, statement: &'a mut Prepared, index: usize) -> PyResult<&'a [u8]> {
        // SAFETY: as above.
        unsafe { optional_text(ffi::sqlite3_column_name(self.own(statement), index as c_int)) }
            .ok_or_else(|| self.vm.memory_error())
    }

    /// Only a table's own column has one.
    pub fn declared_type<'a>(&self, statement: &'a mut Prepared, index: usize) -> Option<&'a [u8]> {
        // SAFETY: as above.
        unsafe { optional_text(ffi::sqlite3_column_decltype(self.own(statement), index as c_int)) }
    }

    #[inline]
    pub fn column<'a>(&'a self, statement: &'a mut Prepared, index: usize) -> PyResult<Datum<'a>> {
        // SAFETY: as above. Without SQLite's mutex, a column's value may be read like an argument's.
        unsafe { Datum::read(ffi::sqlite3_column_value(self.own(statement), index as c_int)) }
            .ok_or_else(|| self.vm.memory_error())
    }

    /// A column of any kind as bytes, or `None` for null.
    pub fn column_bytes<'a>(&'a self, statement: &'a mut Prepared, index: usize) -> PyResult<Option<&'a [u8]>> {
        // SAFETY: as above.
        unsafe {
            let value = ffi::sqlite3_column_value(self.own(statement), index as c_int);
            match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_NULL => Ok(None),
                kind => bytes_of(value, kind != ffi::SQLITE_BLOB).map(Some).ok_or_else(|| self.vm.memory_error()),
            }
        }
    }
}

impl Prepared {
    pub fn database(&self) -> &Rc<Database> {
        &self.database
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        self.database.dispose_of(Orphan::Statement(self.raw));
    }
}
