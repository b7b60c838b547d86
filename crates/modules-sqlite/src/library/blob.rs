//! Reading and writing part of a stored value.

use super::database::Orphan;
use super::{Database, Turn, ffi};
use crate::errors::ProgrammingError;
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr;
use std::rc::Rc;

pub struct BlobHandle {
    /// Null once it is closed.
    raw: Cell<*mut ffi::sqlite3_blob>,
    database: Field<Option<Rc<Database>>>,
    last_status: Cell<c_int>,
    pub length: usize,
}

impl Turn<'_> {
    pub fn open_blob(&self, [schema, table, column]: [&CStr; 3], row: i64, is_writable: bool) -> PyResult<BlobHandle> {
        let (database, mut raw) = (self.raw(), ptr::null_mut());
        // SAFETY: the names are terminated.
        self.check(self.vm.blocking(|| unsafe {
            ffi::sqlite3_blob_open(
                database,
                schema.as_ptr(),
                table.as_ptr(),
                column.as_ptr(),
                row,
                is_writable.into(),
                &mut raw,
            )
        }))?;
        // SAFETY: the blob is open.
        let length = unsafe { ffi::sqlite3_blob_bytes(raw) } as usize;
        Ok(BlobHandle {
            raw: raw.into(),
            database: Some(self.database.clone()).into(),
            last_status: Cell::new(ffi::SQLITE_OK),
            length,
        })
    }
}

impl BlobHandle {
    pub fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.raw.get().is_null() { raise!(vm, ProgrammingError, "Cannot operate on a closed blob.") } else { Ok(()) }
    }

    /// Makes a call during a turn. The blob can have been closed during the wait for that.
    fn call(&self, vm: &Vm, call: impl FnOnce(*mut ffi::sqlite3_blob) -> c_int) -> PyResult<()> {
        let Some(database) = self.database.get() else { return self.check_open(vm) };
        let turn = database.enter(vm)?;
        self.check_open(vm)?;
        // No callback can reach the handle while SQLite has it.
        let raw = self.raw.replace(ptr::null_mut());
        let status = call(raw);
        self.raw.set(raw);
        self.last_status.set(status);
        turn.check(status)
    }

    pub fn read(&self, vm: &Vm, offset: usize, space: &mut [u8]) -> PyResult<()> {
        assert!(offset + space.len() <= self.length);
        // SAFETY: the blob is open, and the pointer and the length are a slice's.
        self.call(vm, |raw| unsafe {
            ffi::sqlite3_blob_read(raw, space.as_mut_ptr().cast(), space.len() as _, offset as _)
        })
    }

    pub fn write(&self, vm: &Vm, offset: usize, data: &[u8]) -> PyResult<()> {
        assert!(offset + data.len() <= self.length);
        // SAFETY: as above.
        self.call(vm, |raw| unsafe { ffi::sqlite3_blob_write(raw, data.as_ptr().cast(), data.len() as _, offset as _) })
    }

    /// Outside a transaction this commits what has been written, and so can fail.
    pub fn close(&self, vm: &Vm) -> PyResult<()> {
        let Some(database) = self.database.get() else { return Ok(()) };
        let (turn, raw) = (database.enter(vm)?, self.raw.replace(ptr::null_mut()));
        if !raw.is_null() {
            self.database.set(None);
        }
        // SAFETY: the handle is null or open, and is not used again.
        match vm.blocking(|| unsafe { ffi::sqlite3_blob_close(raw) }) {
            // SQLite repeats the latest failure, which has been reported.
            status if status == self.last_status.get() => Ok(()),
            status => turn.check(status),
        }
    }
}

impl Drop for BlobHandle {
    fn drop(&mut self) {
        if let Some(database) = self.database.take() {
            database.dispose_of(Orphan::Blob(self.raw.get()));
        }
    }
}
