//! `Blob`.

use crate::connection::Connection;
use crate::library::BlobHandle;
use krait_runtime::class::flags;
use krait_runtime::prelude::*;
use krait_runtime::types::{SliceRange, Subscript, resolve_index};
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// A stored value, used like a file or a bytearray whose length is fixed.
#[builtin(name = "sqlite3.Blob", weakref, flags = flags::KEYED)]
pub struct Blob {
    handle: Rc<BlobHandle>,
    connection: Ref<Connection>,
    position: Cell<usize>,
}

/// The bytes from the lowest index of a slice to its highest.
fn span(range: SliceRange) -> Range<usize> {
    let mut indices = range.ascending().indices();
    indices.next().map_or(0..0, |first| first..indices.next_back().unwrap_or(first) + 1)
}

impl Blob {
    pub fn new(connection: Ref<Connection>, handle: Rc<BlobHandle>) -> Self {
        Self { handle, connection, position: Cell::new(0) }
    }

    fn open(&self, vm: &Vm) -> PyResult<&BlobHandle> {
        self.connection.session(vm)?;
        self.handle.check_open(vm).map(|()| &*self.handle)
    }

    fn bytes(&self, vm: &Vm, range: Range<usize>) -> PyResult<Ref<Bytes>> {
        Bytes::build(vm, range.len(), |space| self.handle.read(vm, range.start, space).map(|()| range.len()))
    }

    fn subscript(&self, vm: &Vm, key: &Value) -> PyResult<Subscript> {
        self.open(vm)?;
        vm.subscript(key)?.ok_or_else(|| error!(vm, TypeError, "Blob indices must be integers"))
    }

    fn index(&self, vm: &Vm, index: isize) -> PyResult<usize> {
        resolve_index(index, self.handle.length).ok_or_else(|| error!(vm, IndexError, "Blob index out of range"))
    }
}

#[builtin]
impl Blob {
    /// Read at most length bytes, or all the rest.
    #[signature(length = -1, /)]
    fn read(&self, vm: &Vm, length: i32) -> PyResult<Ref<Bytes>> {
        let start = self.position.get();
        let end = self.open(vm)?.length.min(start.saturating_add(length.try_into().unwrap_or(usize::MAX)));
        self.bytes(vm, start..end).inspect(|_| self.position.set(end))
    }

    /// Write bytes, which must fit.
    fn write(&self, vm: &Vm, data: Buffer) -> PyResult<()> {
        let (handle, start) = (self.open(vm)?, self.position.get());
        if data.len() > handle.length - start {
            raise!(vm, ValueError, "data longer than blob length");
        }
        handle.write(vm, start, &data).map(|()| self.position.set(start + data.len()))
    }

    /// Move the position, from the start (0), from where it is (1) or from the end (2).
    #[signature(offset, origin = 0, /)]
    fn seek(&self, vm: &Vm, offset: i32, origin: i32) -> PyResult<()> {
        let length = self.open(vm)?.length;
        let base = match origin {
            0 => 0,
            1 => self.position.get(),
            2 => length,
            _ => raise!(vm, ValueError, "'origin' should be os.SEEK_SET, os.SEEK_CUR, or os.SEEK_END"),
        };
        match offset.checked_add(base as i32).map(usize::try_from) {
            Some(Ok(position)) if position <= length => self.position.set(position),
            Some(_) => raise!(vm, ValueError, "offset out of blob range"),
            None => raise!(vm, OverflowError, "seek offset results in overflow"),
        }
        Ok(())
    }

    /// Return the position.
    fn tell(&self, vm: &Vm) -> PyResult<usize> {
        self.open(vm).map(|_| self.position.get())
    }

    /// Close the blob.
    fn close(&self, vm: &Vm) -> PyResult<()> {
        self.connection.session(vm).and_then(|_| self.handle.close(vm))
    }

    fn __enter__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        this.open(vm).map(|_| this.to_value())
    }

    fn __exit__(&self, vm: &Vm, _type: &Value, _value: &Value, _traceback: &Value) -> PyResult<bool> {
        self.open(vm)?.close(vm).map(|()| false)
    }

    fn __len__(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.open(vm)?.length)
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        let range = match self.subscript(vm, key)? {
            Subscript::Slice(bounds) => bounds.within(self.handle.length),
            Subscript::Index(index) => {
                let mut byte = [0];
                return self.handle.read(vm, self.index(vm, index)?, &mut byte).map(|()| byte[0].into_value(vm));
            }
        };
        let (first, bytes) = (span(range).start, self.bytes(vm, span(range))?);
        if range.as_range().is_some() {
            return Ok(bytes.into());
        }
        Ok(vm.new_bytes(&range.indices().map(|index| bytes[index - first]).collect::<Vec<_>>())?.into())
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        let range = match self.subscript(vm, key)? {
            Subscript::Slice(bounds) => bounds.within(self.handle.length),
            Subscript::Index(index) => {
                let (index, byte) = (self.index(vm, index)?, vm.to_clamped_isize(value)?.try_into());
                return self.handle.write(
                    vm,
                    index,
                    &[byte.map_err(|_| error!(vm, ValueError, "byte must be in range(0, 256)"))?],
                );
            }
        };
        let (first, data) = (span(range).start, vm.buffer(value)?);
        if data.len() != range.len {
            raise!(vm, IndexError, "Blob slice assignment is wrong size");
        } else if range.as_range().is_some() {
            return self.handle.write(vm, first, &data);
        }
        let mut bytes = self.bytes(vm, span(range))?.to_vec();
        range.indices().zip(data.iter()).for_each(|(index, &byte)| bytes[index - first] = byte);
        self.handle.write(vm, first, &bytes)
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        let kind = if matches!(self.subscript(vm, key)?, Subscript::Index(_)) { "item" } else { "slice" };
        raise!(vm, TypeError, "Blob doesn't support {kind} deletion")
    }
}
