//! The objects that convert a stream piece by piece.

use super::library::{Fault, Stream};
use super::{bad_options, failure};
use crate::pump::pump;
use crate::stream::{Decoder, Reporting, Shared, progress_attributes};
use krait_runtime::prelude::*;
use libz_rs_sys as z;
use std::cell::Cell;

/// It is `None` once finished.
type SharedStream = Shared<Option<Stream>>;

fn duplicate(vm: &Vm, stream: &SharedStream) -> PyResult<SharedStream> {
    stream.with(vm, |stream| match stream.as_mut().map(Stream::copy) {
        Some(Ok(copy)) => Ok(Shared::new(Some(copy))),
        Some(Err(z::Z_MEM_ERROR)) => Err(vm.memory_error()),
        _ => raise!(vm, ValueError, "Inconsistent stream state"),
    })
}

fn inflater(vm: &Vm, window_bits: i32, dictionary: Option<&Value>) -> PyResult<Stream> {
    if dictionary.is_some_and(|dictionary| !vm.has_buffer(dictionary)) {
        raise!(vm, TypeError, "zdict argument must support the buffer protocol");
    }
    let mut stream = Stream::inflating(window_bits).map_err(|status| bad_options(vm, status))?;
    match dictionary.map(|dictionary| vm.buffer(dictionary)).transpose()? {
        // Raw data has no header with which to ask for its dictionary.
        Some(dictionary) if window_bits < 0 => match stream.set_dictionary(&dictionary) {
            z::Z_OK => {}
            status => return Err(stream.report(vm, Fault::WrongDictionary(status))),
        },
        dictionary => stream.dictionary = dictionary.map(|dictionary| dictionary[..].into()),
    }
    Ok(stream)
}

fn unfinished<'a>(vm: &Vm, stream: &'a mut Option<Stream>, activity: &str) -> PyResult<&'a mut Stream> {
    stream.as_mut().ok_or_else(|| failure(vm, None, z::Z_STREAM_ERROR, activity))
}

#[builtin(name = "zlib.Compress")]
pub struct Compressor(SharedStream);

impl Compressor {
    pub fn new(stream: Stream) -> Self {
        Self(Shared::new(Some(stream)))
    }

    fn run(&self, vm: &Vm, input: &[u8], flush: i32, activity: &str) -> PyResult<Ref<Bytes>> {
        self.0.with(vm, |stream| {
            let open = unfinished(vm, stream, activity)?;
            let pumped = pump(vm, open, input, usize::MAX, flush)?;
            let has_ended = pumped.is_complete.map_err(|fault| open.report(vm, fault))?;
            stream.take_if(|_| has_ended);
            Ok(pumped.output)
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
        duplicate(vm, &self.0).map(Self)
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
        let (stream, empty) = (Shared::new(Some(inflater(vm, window_bits, dictionary)?)), vm.new_bytes(&[])?);
        Ok(Self { stream, unused_data: empty.clone().into(), unconsumed_tail: empty.into(), eof: Cell::new(false) })
    }

    /// Runs the stream, and keeps the input that it leaves.
    fn run(&self, vm: &Vm, stream: &mut Stream, input: &[u8], limit: usize) -> PyResult<Ref<Bytes>> {
        let pumped = pump(vm, stream, input, limit, z::Z_SYNC_FLUSH)?;
        let mut rest = &input[pumped.consumed..];
        if matches!(pumped.is_complete, Ok(true)) {
            self.eof.set(true);
            self.unused_data.set(vm.new_bytes(&[&self.unused_data.get()[..], std::mem::take(&mut rest)].concat())?);
        }
        self.unconsumed_tail.set(vm.new_bytes(rest)?);
        pumped.is_complete.map(|_| pumped.output).map_err(|fault| stream.report(vm, fault))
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
        self.stream.with(vm, |stream| self.run(vm, unfinished(vm, stream, "decompressing data")?, &data, limit))
    }

    /// Return the rest of the output.
    #[signature(length = 16384, /)]
    fn flush(&self, vm: &Vm, length: isize) -> PyResult<Ref<Bytes>> {
        if length <= 0 {
            raise!(vm, ValueError, "length must be greater than zero");
        }
        self.stream.with(vm, |stream| {
            let Some(open) = stream else { return vm.new_bytes(&[]) };
            let out = self.run(vm, open, &self.unconsumed_tail.get(), usize::MAX)?;
            stream.take_if(|_| self.eof.get());
            Ok(out)
        })
    }

    /// Return another object in the same state.
    fn copy(&self, vm: &Vm) -> PyResult<Decompressor> {
        let stream = duplicate(vm, &self.stream)?;
        let (unused_data, unconsumed_tail) = (self.unused_data.get().into(), self.unconsumed_tail.get().into());
        Ok(Self { stream, unused_data, unconsumed_tail, eof: self.eof.clone() })
    }

    fn __copy__(&self, vm: &Vm) -> PyResult<Decompressor> {
        self.copy(vm)
    }

    fn __deepcopy__(&self, vm: &Vm, _memo: &Value) -> PyResult<Decompressor> {
        self.copy(vm)
    }
}

/// A decompressor that keeps unused input itself, as those of bz2 and lzma do.
#[builtin(name = "zlib._ZlibDecompressor", with(PROGRESS))]
pub struct FileDecompressor {
    decoder: Decoder<Stream>,
}

progress_attributes!(FileDecompressor);

#[builtin]
impl FileDecompressor {
    #[signature(wbits = 15, zdict = b"")]
    fn __new__(vm: &Vm, wbits: i32, zdict: Option<&Value>) -> PyResult<Self> {
        Ok(Self { decoder: Decoder::new(inflater(vm, wbits, zdict)?) })
    }

    /// Add data to the stream, and return the output: at most max_length bytes, unless that is negative.
    #[signature(data, max_length = -1)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        self.decoder.decompress(vm, &data, max_length, z::Z_SYNC_FLUSH, "End of stream already reached")
    }
}
