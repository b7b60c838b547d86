//! `_bz2`.

mod library;

use crate::stream::{Decoder, Encoder, Reporting, progress_attributes};
use bzip2_sys as bz;
use krait_runtime::prelude::*;
use library::{Fault, Stream};

fn failure(vm: &Vm, status: i32) -> Error {
    match status {
        bz::BZ_MEM_ERROR => vm.memory_error(),
        bz::BZ_DATA_ERROR | bz::BZ_DATA_ERROR_MAGIC => error!(vm, OSError, "Invalid data stream"),
        _ => error!(vm, OSError, "Unrecognized error from libbzip2: {status}"),
    }
}

impl Reporting for Stream {
    fn report(&mut self, vm: &Vm, fault: Fault) -> Error {
        match fault {
            Fault::Status(status) => failure(vm, status),
            Fault::AlreadyFailed => error!(vm, ValueError, "Decompressor is unusable after a previous error"),
        }
    }
}

/// Compresses a stream piece by piece, at a level from 1 to 9.
#[builtin(name = "_bz2.BZ2Compressor")]
pub struct Compressor(Encoder<Stream>);

#[builtin]
impl Compressor {
    #[signature(compresslevel = 9, /)]
    fn __new__(vm: &Vm, level: i32) -> PyResult<Self> {
        if !(1..=9).contains(&level) {
            raise!(vm, ValueError, "compresslevel must be between 1 and 9");
        }
        Ok(Self(Encoder::new(Stream::new(Some(level)).map_err(|status| failure(vm, status))?)))
    }

    /// Add data to the stream, and return whatever output is ready.
    fn compress(&self, vm: &Vm, data: Buffer) -> PyResult<Ref<Bytes>> {
        self.0.compress(vm, &data)
    }

    /// End the stream, and return the rest of the output.
    fn flush(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        self.0.finish(vm)
    }
}

/// Decompresses one stream piece by piece.
#[builtin(name = "_bz2.BZ2Decompressor", with(PROGRESS))]
pub struct Decompressor {
    decoder: Decoder<Stream>,
}

progress_attributes!(Decompressor);

#[builtin]
impl Decompressor {
    fn __new__(vm: &Vm) -> PyResult<Self> {
        Ok(Self { decoder: Decoder::new(Stream::new(None).map_err(|status| failure(vm, status))?) })
    }

    /// Add data to the stream, and return the output: at most max_length bytes, unless that is negative.
    #[signature(data, max_length = -1)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        self.decoder.decompress(vm, &data, max_length, false, "End of stream already reached")
    }
}

/// The native half of bz2.
#[builtin(module = "_bz2", classes(Compressor, Decompressor))]
pub mod _bz2 {}
