//! `MemoryBIO`: the queue of bytes between a TLS connection and whoever moves them.

use crate::constants::*;
use crate::errors::{self, SslError};
use crate::native::Transfer;
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::Read;

/// A queue of bytes that stands in for a socket.
#[builtin(name = "_ssl.MemoryBIO")]
#[derive(Default)]
pub struct MemoryBio {
    bytes: RefCell<VecDeque<u8>>,
    is_ended: Cell<bool>,
}

impl MemoryBio {
    pub fn receive(&self, space: &mut [u8]) -> Transfer {
        match self.take_into(space) {
            0 if !self.is_ended.get() => Transfer::WouldBlock,
            count => Transfer::Done(count),
        }
    }

    pub fn send(&self, bytes: &[u8]) -> Transfer {
        let mut queue = self.bytes.borrow_mut();
        if queue.try_reserve(bytes.len()).is_err() {
            return Transfer::Failed(libc::ENOMEM);
        }
        queue.extend(bytes);
        Transfer::Done(bytes.len())
    }

    fn take_into(&self, space: &mut [u8]) -> usize {
        let mut queue = self.bytes.borrow_mut();
        let count = space.len().min(queue.len());
        queue.read_exact(&mut space[..count]).map_or(0, |()| count)
    }
}

#[builtin]
impl MemoryBio {
    fn __new__() -> Self {
        Self::default()
    }

    /// Remove and return at most size bytes, or all of them if size is negative.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, size: i32) -> PyResult<Ref<Bytes>> {
        let count = usize::try_from(size).unwrap_or(usize::MAX).min(self.pending());
        Bytes::build(vm, count, |space| Ok(self.take_into(space)))
    }

    /// Append bytes, and return their number.
    fn write(&self, vm: &Vm, b: Buffer) -> PyResult<usize> {
        if self.is_ended.get() {
            return Err(errors::plain(vm, SslError::class(), SSL_ERROR_SSL, "cannot write() after write_eof()"));
        }
        if let Transfer::Done(count) = self.send(&b) { Ok(count) } else { Err(vm.memory_error()) }
    }

    /// Mark the end of the bytes.
    fn write_eof(&self) {
        self.is_ended.set(true);
    }

    /// The number of bytes that are waiting to be read.
    #[getter]
    fn pending(&self) -> usize {
        self.bytes.borrow().len()
    }

    /// Whether the end has been marked, and everything before it read.
    #[getter]
    fn eof(&self) -> bool {
        self.is_ended.get() && self.pending() == 0
    }
}
