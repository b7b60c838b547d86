//! `BytesIO`.

use crate::base::{BufferedIOBase, IOBase, closed_error};
use crate::{Limit, line_length};
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;
use std::cell::Cell;

/// A stream of bytes in memory.
#[builtin(name = "_io.BytesIO", base = BufferedIOBase, subclassable)]
pub struct BytesIO {
    base: BufferedIOBase,
    contents: Ref<ByteArray>,
    /// Stands in for `contents` until the first change, so that reading a `bytes` does not copy it.
    shared: Field<Option<Ref<Bytes>>>,
    position: Cell<usize>,
}

impl BytesIO {
    fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.is_closed.get() { Err(closed_error(vm)) } else { Ok(()) }
    }

    #[inline(always)]
    fn view<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        match self.shared.get() {
            Some(shared) => read(&shared),
            None => read(&self.contents.pin()),
        }
    }

    /// Gives `read` the bytes at the position, of which `measure` says how many to take.
    #[inline(always)]
    fn take<T>(
        &self,
        vm: &Vm,
        measure: impl FnOnce(&[u8]) -> usize,
        read: impl FnOnce(&[u8]) -> PyResult<T>,
    ) -> PyResult<T> {
        self.check_open(vm)?;
        self.view(|contents| {
            let rest = contents.get(self.position.get()..).unwrap_or_default();
            let part = &rest[..measure(rest).min(rest.len())];
            self.position.update(|position| position + part.len());
            read(part)
        })
    }

    fn check_unexported(&self, vm: &Vm) -> PyResult<()> {
        if self.contents.is_exported() {
            raise!(vm, BufferError, "Existing exports of data: object cannot be re-sized")
        } else {
            Ok(())
        }
    }

    fn unshare(&self, vm: &Vm) -> PyResult<()> {
        self.check_open(vm)?;
        if let Some(shared) = self.shared.get() {
            self.contents.extend(vm, &shared)?;
            self.shared.set(None);
        }
        Ok(())
    }

    fn empty(&self, vm: &Vm) -> PyResult<()> {
        self.check_unexported(vm)?;
        self.shared.set(None);
        self.position.set(0);
        self.contents.resize(vm, 0)
    }
}

#[builtin]
impl BytesIO {
    fn __new__(vm: &Vm, _args: Args) -> PyResult<Self> {
        Ok(Self {
            base: Default::default(),
            contents: ByteArray::new(vm, &[])?,
            shared: Field::default(),
            position: Cell::new(0),
        })
    }

    #[signature(initial_bytes = None)]
    fn __init__(&self, vm: &Vm, initial_bytes: Option<&Value>) -> PyResult<()> {
        self.empty(vm)?;
        match initial_bytes.map(|initial| initial.exact::<Bytes>().ok_or(initial)) {
            Some(Ok(bytes)) => self.shared.set(Some(bytes.to_ref())),
            Some(Err(other)) => self.contents.extend(vm, &vm.buffer(other)?)?,
            None => {}
        }
        Ok(())
    }

    /// Return all the contents.
    fn getvalue(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        self.check_open(vm)?;
        self.shared.get().map_or_else(|| vm.new_bytes(&self.contents.pin()), Ok)
    }

    /// Return a writable view of the contents.
    fn getbuffer(&self, vm: &Vm) -> PyResult {
        self.unshare(vm)?;
        Ok(MemoryView::of(vm, self.contents.as_value())?.into_value(vm))
    }

    /// Read size bytes, or as many as there are.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Bytes>> {
        let whole = |part: &[u8]| self.shared.get().filter(|shared| shared.len() == part.len());
        self.take(vm, |_| Limit::of(size), |part| whole(part).map_or_else(|| vm.new_bytes(part), Ok))
    }

    /// The same as read().
    #[signature(size = -1, /)]
    fn read1(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Bytes>> {
        self.read(vm, size)
    }

    /// Read a line, of at most size bytes.
    #[signature(size = -1, /)]
    fn readline(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Bytes>> {
        let limit = Limit::of(size);
        self.take(vm, |rest| line_length(&rest[..limit.min(rest.len())]).unwrap_or(limit), |line| vm.new_bytes(line))
    }

    /// Return a list of lines, stopping once their size reaches size.
    #[signature(size = None, /)]
    fn readlines(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Vec<Value>> {
        let (mut lines, start, limit) = (Vec::new(), self.position.get(), Limit::of(size.filter(|size| size.0 > 0)));
        while self.position.get() - start < limit
            && let Some(line) = self.__next__(vm)?
        {
            lines.push(line.into());
        }
        Ok(lines)
    }

    /// Like read(), into a buffer. Return the number of bytes.
    fn readinto(&self, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<usize> {
        // The buffer may be a view of the contents, so they are copied out first.
        let part = self.take(vm, |_| buffer.len(), |part| Ok(part.to_vec()))?;
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }

    /// Write all the bytes, and return their number.
    fn write(&self, vm: &Vm, b: Buffer) -> PyResult<usize> {
        self.unshare(vm)?;
        self.check_unexported(vm)?;
        let (start, length) = (self.position.get(), self.contents.len());
        if start == length {
            self.contents.extend(vm, &b)?;
        } else if !b.is_empty() {
            self.contents.resize(vm, length.max(start + b.len()))?;
            self.contents.pin()[start..][..b.len()].copy_from_slice(&b);
        }
        self.position.set(start + b.len());
        Ok(b.len())
    }

    /// Move to a position, and return it.
    #[signature(pos, whence = 0, /)]
    fn seek(&self, vm: &Vm, pos: isize, whence: i32) -> PyResult<usize> {
        self.check_open(vm)?;
        let origin = match whence {
            0 if pos < 0 => raise!(vm, ValueError, "negative seek value {pos}"),
            0 => 0,
            1 => self.position.get(),
            2 => self.view(<[u8]>::len),
            _ => raise!(vm, ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        };
        let position =
            pos.checked_add(origin as isize).ok_or_else(|| error!(vm, OverflowError, "new position too large"))?;
        self.position.set(position.max(0) as usize);
        Ok(self.position.get())
    }

    /// Return the position.
    fn tell(&self, vm: &Vm) -> PyResult<usize> {
        self.check_open(vm).map(|()| self.position.get())
    }

    /// Cut the contents to a size, by default to the position, and return it.
    #[signature(size = None, /)]
    fn truncate(&self, vm: &Vm, size: Option<isize>) -> PyResult<usize> {
        self.unshare(vm)?;
        self.check_unexported(vm)?;
        let size = size.unwrap_or(self.position.get() as isize);
        let size = usize::try_from(size).map_err(|_| error!(vm, ValueError, "negative size value {size}"))?;
        self.contents.resize(vm, size.min(self.contents.len())).map(|()| size)
    }

    /// Close the stream, and discard its contents.
    fn close(&self, vm: &Vm) -> PyResult<()> {
        // A view keeps the contents alive without the stream.
        if !self.is_finalizing.get() {
            self.empty(vm)?;
        }
        self.is_closed.set(true);
        Ok(())
    }

    /// Return True.
    fn readable(&self, vm: &Vm) -> PyResult<bool> {
        self.check_open(vm).map(|()| true)
    }

    /// Return True.
    fn writable(&self, vm: &Vm) -> PyResult<bool> {
        self.readable(vm)
    }

    /// Return True.
    fn seekable(&self, vm: &Vm) -> PyResult<bool> {
        self.readable(vm)
    }

    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Bytes>>> {
        Ok(Some(self.readline(vm, None)?).filter(|line| !line.is_empty()))
    }

    fn __getstate__(&self, vm: &Vm) -> PyResult {
        Ok((self.getvalue(vm)?, self.position.get(), self.dict.get().map(|dict| dict.copy(vm)).transpose()?)
            .into_value(vm))
    }

    fn __setstate__(this: &Obj<Self>, vm: &Vm, state: &Value) -> PyResult<()> {
        let Some([contents, position, attributes, ..]) = state.downcast::<Tuple>().map(|state| &state[..]) else {
            raise!(
                vm,
                TypeError,
                "{}.__setstate__ argument should be 3-tuple, got {}",
                this.class().name(),
                state.type_name()
            );
        };
        this.empty(vm)?;
        this.write(vm, vm.buffer(contents)?)?;
        this.seek(vm, vm.convert(position)?, 0)?;
        IOBase::restore_attributes(&this.as_value(), vm, attributes, "third")
    }
}
