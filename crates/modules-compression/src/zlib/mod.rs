//! `zlib`.

mod library;
mod objects;

use crate::pump::pump;
use crate::stream::Reporting;
use krait_runtime::prelude::*;
use library::{Fault, Stream};
use libz_rs_sys as z;
use objects::{Compressor, Decompressor, FileDecompressor};
use std::num::Wrapping;

static ERROR: ErrorClass = ErrorClass { name: "zlib.error", base: Exception::class, doc: "" };

fn failure(vm: &Vm, stream: Option<&Stream>, status: i32, activity: &str) -> Error {
    let detail = match status {
        z::Z_MEM_ERROR => return vm.memory_error(),
        z::Z_BUF_ERROR => ": incomplete or truncated stream".into(),
        _ if let Some(message) = stream.and_then(Stream::message) => format!(": {message}"),
        z::Z_STREAM_ERROR => ": inconsistent stream state".into(),
        z::Z_DATA_ERROR => ": invalid input data".into(),
        _ => String::new(),
    };
    ERROR.error(vm, format_args!("Error {status} while {activity}{detail}"))
}

impl Reporting for Stream {
    fn report(&mut self, vm: &Vm, fault: Fault) -> Error {
        let (status, activity) = match fault {
            Fault::Status(status) => {
                (status, if self.is_deflating { "compressing data" } else { "decompressing data" })
            }
            Fault::WrongDictionary(status) => (status, "setting zdict"),
        };
        failure(vm, Some(self), status, activity)
    }
}

/// Converts input that must be a whole stream.
fn convert_whole(vm: &Vm, mut stream: Stream, input: &[u8]) -> PyResult<Ref<Bytes>> {
    let pumped = pump(vm, &mut stream, input, usize::MAX, z::Z_FINISH)?;
    match pumped.is_complete {
        Ok(true) => Ok(pumped.output),
        Ok(false) => Err(stream.report(vm, Fault::Status(z::Z_BUF_ERROR))),
        Err(fault) => Err(stream.report(vm, fault)),
    }
}

fn bad_options(vm: &Vm, status: i32) -> Error {
    if status == z::Z_MEM_ERROR { vm.memory_error() } else { error!(vm, ValueError, "Invalid initialization option") }
}

/// Compression in the zlib, gzip and raw deflate formats.
#[builtin(module = "zlib", classes(FileDecompressor))]
pub mod module {
    const MAX_WBITS: i32 = 15;
    const DEFLATED: i32 = z::Z_DEFLATED;
    const DEF_MEM_LEVEL: i32 = 8;
    const DEF_BUF_SIZE: i32 = 16 << 10;
    const Z_NO_COMPRESSION: i32 = z::Z_NO_COMPRESSION;
    const Z_BEST_SPEED: i32 = z::Z_BEST_SPEED;
    const Z_BEST_COMPRESSION: i32 = z::Z_BEST_COMPRESSION;
    const Z_DEFAULT_COMPRESSION: i32 = z::Z_DEFAULT_COMPRESSION;
    const Z_FILTERED: i32 = z::Z_FILTERED;
    const Z_HUFFMAN_ONLY: i32 = z::Z_HUFFMAN_ONLY;
    const Z_RLE: i32 = z::Z_RLE;
    const Z_FIXED: i32 = z::Z_FIXED;
    const Z_DEFAULT_STRATEGY: i32 = z::Z_DEFAULT_STRATEGY;
    const Z_NO_FLUSH: i32 = z::Z_NO_FLUSH;
    const Z_PARTIAL_FLUSH: i32 = z::Z_PARTIAL_FLUSH;
    const Z_SYNC_FLUSH: i32 = z::Z_SYNC_FLUSH;
    const Z_FULL_FLUSH: i32 = z::Z_FULL_FLUSH;
    const Z_FINISH: i32 = z::Z_FINISH;
    const Z_BLOCK: i32 = z::Z_BLOCK;
    const Z_TREES: i32 = z::Z_TREES;
    const __version__: &str = "1.0";

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "error", ERROR.get(vm)?);
        ["ZLIB_VERSION", "ZLIB_RUNTIME_VERSION"].into_iter().for_each(|name| module.add(vm, name, library::version()));
        Ok(())
    }

    /// Start or continue an Adler-32 checksum.
    #[signature(data, value = 1, /)]
    fn adler32(data: Buffer, value: Option<Wrapping<u32>>) -> u32 {
        zlib_rs::adler32::adler32(value.map_or(1, |value| value.0), &data)
    }

    /// Start or continue a CRC-32.
    #[signature(data, value = 0, /)]
    fn crc32(data: Buffer, value: Option<Wrapping<u32>>) -> u32 {
        zlib_rs::crc32::crc32(value.map_or(0, |value| value.0), &data)
    }

    /// Compress bytes at a level from 0 to 9. wbits is the size of the window: negated for raw data, plus 16 for gzip.
    #[signature(data, /, level = -1, wbits = 15)]
    fn compress(vm: &Vm, data: Buffer, level: i32, wbits: i32) -> PyResult<Ref<Bytes>> {
        let stream = Stream::deflating(level, DEFLATED, wbits, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY);
        convert_whole(vm, stream.map_err(|_| ERROR.error(vm, "Bad compression level"))?, &data)
    }

    /// Decompress a whole stream. wbits is as for compress; adding 32 accepts both zlib and gzip.
    #[signature(data, /, wbits = 15, bufsize = 16384)]
    fn decompress(vm: &Vm, data: Buffer, wbits: i32, bufsize: isize) -> PyResult<Ref<Bytes>> {
        if bufsize < 0 {
            raise!(vm, ValueError, "bufsize must be non-negative");
        }
        let stream =
            Stream::inflating(wbits).map_err(|status| failure(vm, None, status, "preparing to decompress data"))?;
        convert_whole(vm, stream, &data)
    }

    /// Return an object that compresses a stream piece by piece.
    #[signature(level = -1, method = 8, wbits = 15, memLevel = 8, strategy = 0, zdict = None)]
    fn compressobj(
        vm: &Vm,
        level: i32,
        method: i32,
        wbits: i32,
        memory: i32,
        strategy: i32,
        zdict: Option<Buffer>,
    ) -> PyResult<Compressor> {
        let mut stream =
            Stream::deflating(level, method, wbits, memory, strategy).map_err(|status| bad_options(vm, status))?;
        if zdict.is_some_and(|zdict| stream.set_dictionary(&zdict) != z::Z_OK) {
            raise!(vm, ValueError, "Invalid dictionary");
        }
        Ok(Compressor::new(stream))
    }

    /// Return an object that decompresses a stream piece by piece.
    #[signature(wbits = 15, zdict = b"")]
    fn decompressobj(vm: &Vm, wbits: i32, zdict: Option<&Value>) -> PyResult<Decompressor> {
        Decompressor::new(vm, wbits, zdict)
    }
}
