//! The objects that convert a stream piece by piece.

use super::stream::{Progress, Stream};
use super::{bad_options, failure, pump, set_dictionary};
use krait_runtime::buffer::ByteStore;
use krait_runtime::prelude::*;
use krait_runtime::threads::WaitLock;
use libz_rs_sys as z;
use std::cell::{Cell, RefCell};

/// A stream that threads take turns at. It is `None` once finished.
struct SharedStream {
    stream: RefCell<Option<Stream>>,
    lock: WaitLock,
}

impl SharedStream {
    fn new(stream: Stream) -> Self {
        Self { stream: Some(stream).into(), lock: WaitLock::default() }
    }

    fn with<R>(&self, vm: &Vm, action: impl FnOnce(&mut Option<Stream>) -> PyResult<R>) -> PyResult<R> {
        self.lock.acquire(vm, None)?;
        let result = action(&mut self.stream.borrow_mut());
        self.lock.release();
        result
    }

    fn copy(&self, vm: &Vm) -> PyResult<Self> {
        self.with(vm, |stream| match stream.as_mut().map(Stream::copy) {
            Some(Ok(copy)) => Ok(Self::new(copy)),
            Some(Err(z::Z_MEM_ERROR)) => Err(vm.memory_error()),
            _ => raise!(vm, ValueError, "Inconsistent stream state"),
        })
    }
}

fn unfinished<'a>(vm: &Vm, stream: &'a mut Option<Stream>, activity: &str) -> PyResult<&'a mut Stream> {
    stream.as_mut().ok_or_else(|| failure(vm, None, z::Z_STREAM_ERROR, activity))
}

#[builtin(name = "zlib.Compress")]
pub struct Compressor(SharedStream);

impl Compressor {
    pub fn new(stream: Stream) -> Self {
        Self(SharedStream::new(stream))
    }

    fn run(&self, vm: &Vm, input: &[u8], flush: i32, activity: &str) -> PyResult<Ref<Bytes>> {
        self.0.with(vm, |stream| {
            let (out, progress) = pump(vm, unfinished(vm, stream, activity)?, input, usize::MAX, flush, None)?;
            match progress.status {
                z::Z_STREAM_END => *stream = None,
                z::Z_OK | z::Z_BUF_ERROR => {}
                status => return Err(failure(vm, stream.as_ref(), status, activity)),
            }
            Ok(out)
        })
    }
}

#[builtin]
impl Compressor {
    /// Add data to the stream, and return whatever output is ready.
    fn compress(&self, vm: &Vm, data: Buffer) -> PyResult<Ref<Bytes>> {
        self.run(vm, &data, z::Z_NO_FLUSH, "compressing data")
    }

    /// Return the output that has been held back. The default mode, Z_FINISH, ends the stream.
    #[signature(mode = 4, /)]
    fn flush(&self, vm: &Vm, mode: i32) -> PyResult<Ref<Bytes>> {
        if mode == z::Z_NO_FLUSH { vm.new_bytes(&[]) } else { self.run(vm, &[], mode, "flushing") }
    }

    /// Return another object in the same state.
    fn copy(&self, vm: &Vm) -> PyResult<Compressor> {
        self.0.copy(vm).map(Self)
    }

    fn __copy__(&self, vm: &Vm) -> PyResult<Compressor> {
        self.copy(vm)
    }

    fn __deepcopy__(&self, vm: &Vm, _memo: &Value) -> PyResult<Compressor> {
        self.copy(vm)
    }
}

#[builtin(name = "zlib.Decompress")]
pub struct Decompressor {
    stream: SharedStream,
    dictionary: Option<Value>,
    /// What came after the end of the stream.
    #[get]
    unused_data: Field<Ref<Bytes>>,
    /// The input that max_length left over. It must be passed in again.
    #[get]
    unconsumed_tail: Field<Ref<Bytes>>,
    /// Whether the stream has ended.
    #[get]
    eof: Cell<bool>,
}

impl Decompressor {
    pub fn new(vm: &Vm, window_bits: i32, dictionary: Option<&Value>) -> PyResult<Self> {
        if dictionary.is_some_and(|dictionary| !vm.has_buffer(dictionary)) {
            raise!(vm, TypeError, "zdict argument must support the buffer protocol");
        }
        let mut stream = Stream::inflating(window_bits).map_err(|status| bad_options(vm, status))?;
        // Raw data has no header with which to ask for its dictionary.
        if let Some(dictionary) = dictionary.filter(|_| window_bits < 0) {
            set_dictionary(vm, &mut stream, &vm.buffer(dictionary)?)?;
        }
        let (stream, empty) = (SharedStream::new(stream), vm.new_bytes(&[])?);
        let (unused_data, unconsumed_tail) = (empty.clone().into(), empty.into());
        Ok(Self { stream, dictionary: dictionary.cloned(), unused_data, unconsumed_tail, eof: Cell::new(false) })
    }

    fn dictionary(&self, vm: &Vm) -> PyResult<Option<Buffer>> {
        self.dictionary.as_ref().map(|dictionary| vm.buffer(dictionary)).transpose()
    }

    /// Runs the stream, and keeps anything after its end.
    fn run(
        &self,
        vm: &Vm,
        stream: &mut Stream,
        input: &[u8],
        limit: usize,
        dictionary: Option<&[u8]>,
    ) -> PyResult<(Ref<Bytes>, Progress)> {
        let (out, mut progress) = pump(vm, stream, input, limit, z::Z_SYNC_FLUSH, dictionary)?;
        if progress.status == z::Z_STREAM_END {
            self.eof.set(true);
            self.unused_data.set(vm.new_bytes(&[&self.unused_data.get(), &input[progress.consumed..]].concat())?);
            progress.consumed = input.len();
        }
        Ok((out, progress))
    }
}

fn check(vm: &Vm, stream: &Stream, progress: Progress) -> PyResult<()> {
    match progress.status {
        z::Z_OK | z::Z_BUF_ERROR | z::Z_STREAM_END => Ok(()),
        status => Err(failure(vm, Some(stream), status, "decompressing data")),
    }
}

#[builtin]
impl Decompressor {
    /// Add data to the stream, and return the output: at most max_length bytes, unless that is 0.
    #[signature(data, /, max_length = 0)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        let limit = match max_length {
            ..0 => raise!(vm, ValueError, "max_length must be non-negative"),
            0 => usize::MAX,
            _ => max_length as usize,
        };
        let dictionary = self.dictionary(vm)?;
        self.stream.with(vm, |stream| {
            let stream = unfinished(vm, stream, "decompressing data")?;
            let (out, progress) = self.run(vm, stream, &data, limit, dictionary.as_deref())?;
            self.unconsumed_tail.set(vm.new_bytes(&data[progress.consumed..])?);
            check(vm, stream, progress).map(|()| out)
        })
    }

    /// Return the rest of the output.
    #[signature(length = 16384, /)]
    fn flush(&self, vm: &Vm, length: isize) -> PyResult<Ref<Bytes>> {
        if length <= 0 {
            raise!(vm, ValueError, "length must be greater than zero");
        }
        let dictionary = self.dictionary(vm)?;
        self.stream.with(vm, |stream| {
            let (Some(open), input) = (stream.as_mut(), self.unconsumed_tail.get()) else { return vm.new_bytes(&[]) };
            let (out, progress) = self.run(vm, open, &input, usize::MAX, dictionary.as_deref())?;
            self.unconsumed_tail.set(vm.new_bytes(&input[progress.consumed..])?);
            check(vm, open, progress)?;
            stream.take_if(|_| self.eof.get());
            Ok(out)
        })
    }

    /// Return another object in the same state.
    fn copy(&self, vm: &Vm) -> PyResult<Decompressor> {
        let (stream, dictionary) = (self.stream.copy(vm)?, self.dictionary.clone());
        let (unused_data, unconsumed_tail) = (self.unused_data.get().into(), self.unconsumed_tail.get().into());
        Ok(Self { stream, dictionary, unused_data, unconsumed_tail, eof: self.eof.clone() })
    }

    fn __copy__(&self, vm: &Vm) -> PyResult<Decompressor> {
        self.copy(vm)
    }

    fn __deepcopy__(&self, vm: &Vm, _memo: &Value) -> PyResult<Decompressor> {
        self.copy(vm)
    }
}

/// A decompressor that keeps unused input itself, as those of bz2 and lzma do.
#[builtin(name = "zlib._ZlibDecompressor")]
pub struct FileDecompressor {
    inner: Decompressor,
    pending: ByteStore,
    /// Whether there can be no more output without more input.
    #[get]
    needs_input: Cell<bool>,
}

#[builtin]
impl FileDecompressor {
    #[signature(wbits = 15, zdict = b"")]
    fn __new__(vm: &Vm, wbits: i32, zdict: Option<&Value>) -> PyResult<Self> {
        Ok(Self {
            inner: Decompressor::new(vm, wbits, zdict)?,
            pending: ByteStore::default(),
            needs_input: Cell::new(true),
        })
    }

    /// Add data to the stream, and return the output: at most max_length bytes, unless that is negative.
    #[signature(data, max_length = -1)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        let (limit, dictionary) = (max_length.try_into().unwrap_or(usize::MAX), self.inner.dictionary(vm)?);
        self.inner.stream.with(vm, |stream| {
            let Some(stream) = stream.as_mut().filter(|_| !self.eof()) else {
                raise!(vm, EOFError, "End of stream already reached")
            };
            self.pending.extend(vm, &data)?;
            let (out, progress) = self.inner.run(vm, stream, &self.pending.pin(), limit, dictionary.as_deref())?;
            self.pending.splice(vm, 0..progress.consumed, &[])?;
            self.needs_input.set(!self.eof() && self.pending.is_empty() && out.len() < limit);
            check(vm, stream, progress).map(|()| out)
        })
    }

    /// Whether the stream has ended.
    #[getter]
    fn eof(&self) -> bool {
        self.inner.eof.get()
    }

    /// What came after the end of the stream.
    #[getter]
    fn unused_data(&self) -> Ref<Bytes> {
        self.inner.unused_data.get()
    }
}
