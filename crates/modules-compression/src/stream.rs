//! The state behind the objects that convert a stream piece by piece.

use crate::pump::{Codec, pump};
use krait_runtime::buffer::ByteStore;
use krait_runtime::prelude::*;
use krait_runtime::threads::WaitLock;
use std::cell::{Cell, RefCell};

/// Something that threads take turns at, because they use it without the interpreter lock.
pub struct Shared<T> {
    contents: RefCell<T>,
    lock: WaitLock,
}

impl<T> Shared<T> {
    pub fn new(contents: T) -> Self {
        Self { contents: contents.into(), lock: WaitLock::default() }
    }

    pub fn with<R>(&self, vm: &Vm, action: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        self.lock.acquire(vm, None)?;
        let result = action(&mut self.contents.borrow_mut());
        self.lock.release();
        result
    }
}

/// A codec whose failures are Python's exceptions.
pub trait Reporting: Codec {
    /// Whether it takes a new stream after a failure.
    const STARTS_AFRESH: bool = false;

    fn report(&mut self, vm: &Vm, fault: Self::Fault) -> Error;

    /// Converts all of `input`.
    fn convert(&mut self, vm: &Vm, input: &[u8], mode: Self::Mode) -> PyResult<Ref<Bytes>>
    where
        Self: Sized,
    {
        let pumped = pump(vm, self, input, usize::MAX, mode)?;
        pumped.is_complete.map(|_| pumped.output).map_err(|fault| self.report(vm, fault))
    }
}

/// A compressor that is flushed once, at its end. The codec's mode says whether that has come.
pub struct Encoder<C>(Shared<Option<C>>);

impl<C: Reporting<Mode = bool>> Encoder<C> {
    pub fn new(codec: C) -> Self {
        Self(Shared::new(Some(codec)))
    }

    pub fn compress(&self, vm: &Vm, input: &[u8]) -> PyResult<Ref<Bytes>> {
        self.0.with(vm, |codec| match codec {
            None => raise!(vm, ValueError, "Compressor has been flushed"),
            Some(_) if input.is_empty() => vm.new_bytes(&[]),
            Some(codec) => codec.convert(vm, input, false),
        })
    }

    pub fn finish(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        self.0.with(vm, |codec| match codec.take() {
            None => raise!(vm, ValueError, "Repeated call to flush()"),
            Some(mut codec) => codec.convert(vm, &[], true),
        })
    }
}

/// A decompressor that keeps the input that a limit on its output leaves over.
pub struct Decoder<C> {
    pub codec: Shared<C>,
    pending: ByteStore,
    pub is_at_end: Cell<bool>,
    pub needs_input: Cell<bool>,
    after_end: Field<Option<Ref<Bytes>>>,
}

impl<C: Reporting> Decoder<C> {
    pub fn new(codec: C) -> Self {
        let (is_at_end, needs_input) = (Cell::new(false), Cell::new(true));
        Self {
            codec: Shared::new(codec),
            pending: ByteStore::default(),
            is_at_end,
            needs_input,
            after_end: None.into(),
        }
    }

    /// A negative `max_length` is no limit. `too_late` is the message for a call after the end.
    pub fn decompress(
        &self,
        vm: &Vm,
        data: &[u8],
        max_length: isize,
        mode: C::Mode,
        too_late: &str,
    ) -> PyResult<Ref<Bytes>> {
        let limit = max_length.try_into().unwrap_or(usize::MAX);
        self.codec.with(vm, |codec| {
            if self.is_at_end.get() {
                raise!(vm, EOFError, "{too_late}");
            }
            let pumped = if self.pending.is_empty() {
                let pumped = pump(vm, codec, data, limit, mode)?;
                if matches!(pumped.is_complete, Ok(true)) {
                    return self.end(vm, &data[pumped.consumed..]).map(|()| pumped.output);
                }
                self.pending.extend(vm, &data[pumped.consumed..])?;
                pumped
            } else {
                self.pending.extend(vm, data)?;
                let pumped = pump(vm, codec, &self.pending.pin(), limit, mode)?;
                self.pending.splice(vm, 0..pumped.consumed, &[])?;
                pumped
            };
            match pumped.is_complete {
                Ok(false) => {
                    self.needs_input.set(self.pending.is_empty() && pumped.output.len() < limit);
                    return Ok(pumped.output);
                }
                Ok(true) => self.end(vm, &self.pending.pin())?,
                Err(_) => self.needs_input.set(C::STARTS_AFRESH),
            }
            self.pending.resize(vm, 0)?;
            pumped.is_complete.map(|_| pumped.output).map_err(|fault| codec.report(vm, fault))
        })
    }

    fn end(&self, vm: &Vm, rest: &[u8]) -> PyResult<()> {
        self.is_at_end.set(true);
        self.needs_input.set(false);
        vm.new_bytes(rest).map(|rest| self.after_end.set(Some(rest)))
    }

    pub fn unused_data(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        self.after_end.get().map_or_else(|| vm.new_bytes(&[]), Ok)
    }
}

/// Declares the group `PROGRESS`: the attributes of a class whose field `decoder` is a [`Decoder`].
macro_rules! progress_attributes {
    ($class:ident) => {
        #[builtin(PROGRESS)]
        impl $class {
            /// Whether the stream has ended.
            #[getter]
            fn eof(&self) -> bool {
                self.decoder.is_at_end.get()
            }

            /// Whether there can be no more output without more input.
            #[getter]
            fn needs_input(&self) -> bool {
                self.decoder.needs_input.get()
            }

            /// What came after the end of the stream.
            #[getter]
            fn unused_data(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
                self.decoder.unused_data(vm)
            }
        }
    };
}
pub(crate) use progress_attributes;
