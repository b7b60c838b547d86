//! `_lzma`.

mod filters;
mod library;

use crate::stream::{Decoder, Encoder, Reporting, progress_attributes};
use krait_runtime::prelude::*;
use liblzma_sys as xz;
use library::{Filter, Status, Stream, Task};

static ERROR: ErrorClass = ErrorClass { name: "_lzma.LZMAError", base: Exception::class, doc: "A failure in liblzma." };

const AUTO: i32 = 0;
const XZ: i32 = 1;
const ALONE: i32 = 2;
const RAW: i32 = 3;

const NO_CHECK: i32 = xz::LZMA_CHECK_NONE as i32;
const UNKNOWN_CHECK: i32 = 16;

fn failure(vm: &Vm, status: Status) -> Error {
    let message = match status {
        xz::LZMA_MEM_ERROR => return vm.memory_error(),
        xz::LZMA_UNSUPPORTED_CHECK => "Unsupported integrity check",
        xz::LZMA_MEMLIMIT_ERROR => "Memory usage limit exceeded",
        xz::LZMA_FORMAT_ERROR => "Input format not supported by decoder",
        xz::LZMA_OPTIONS_ERROR => "Invalid or unsupported options",
        xz::LZMA_DATA_ERROR => "Corrupt input data",
        _ => "Internal error",
    };
    ERROR.error(vm, message)
}

impl Reporting for Stream {
    fn report(&mut self, vm: &Vm, status: Status) -> Error {
        failure(vm, status)
    }
}

/// Compresses a stream piece by piece, with either a preset or a chain of filters.
#[builtin(name = "_lzma.LZMACompressor")]
pub struct Compressor(Encoder<Stream>);

#[builtin]
impl Compressor {
    #[signature(format = 1, check = -1, preset = None, filters = None)]
    fn __new__(vm: &Vm, format: i32, check: i32, preset: Option<&Value>, filters: Option<&Value>) -> PyResult<Self> {
        if format != XZ && check != -1 && check != NO_CHECK {
            return Err(ERROR.error(vm, "Integrity checks are only supported by FORMAT_XZ"));
        } else if preset.is_some() && filters.is_some() {
            raise!(vm, ValueError, "Cannot specify both preset and filter chain");
        }
        let check = if check == -1 { xz::LZMA_CHECK_CRC64 as i32 } else { check };
        let preset = preset.map_or(Ok(xz::LZMA_PRESET_DEFAULT), |preset| vm.convert(preset))?;
        let filters = filters.map(|filters| filters::parse_chain(vm, filters)).transpose()?;
        let stream = match (format, filters.as_deref()) {
            (XZ, None) => Stream::new(Task::EncodePreset { preset, check }),
            (XZ, Some(filters)) => Stream::new(Task::EncodeXz { filters, check }),
            (ALONE, None) => Stream::new(Task::EncodeAlone(&filters::preset_options(vm, preset)?)),
            (ALONE, Some([only])) if let (xz::LZMA_FILTER_LZMA1, Some(options)) = (only.id(), only.lzma_options()) => {
                Stream::new(Task::EncodeAlone(options))
            }
            (ALONE, _) => {
                raise!(vm, ValueError, "Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter")
            }
            (RAW, Some(filters)) => Stream::new(Task::EncodeRaw(filters)),
            (RAW, None) => raise!(vm, ValueError, "Must specify filters for FORMAT_RAW"),
            _ => raise!(vm, ValueError, "Invalid container format: {format}"),
        };
        Ok(Self(Encoder::new(stream.map_err(|status| failure(vm, status))?)))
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

/// Decompresses one stream piece by piece. FORMAT_RAW needs the filters that made it.
#[builtin(name = "_lzma.LZMADecompressor", with(PROGRESS))]
pub struct Decompressor {
    decoder: Decoder<Stream>,
}

progress_attributes!(Decompressor);

#[builtin]
impl Decompressor {
    #[signature(format = 0, memlimit = None, filters = None)]
    fn __new__(vm: &Vm, format: i32, memlimit: Option<&Value>, filters: Option<&Value>) -> PyResult<Self> {
        if memlimit.is_some() && format == RAW {
            raise!(vm, ValueError, "Cannot specify memory limit with FORMAT_RAW");
        }
        let memory_limit = memlimit.map_or(Ok(u64::MAX), |limit| vm.convert(limit))?;
        let stream = match (format, filters) {
            (RAW, Some(filters)) => Stream::new(Task::DecodeRaw(&filters::parse_chain(vm, filters)?)),
            (RAW, None) => raise!(vm, ValueError, "Must specify filters for FORMAT_RAW"),
            (_, Some(_)) => raise!(vm, ValueError, "Cannot specify filters except with FORMAT_RAW"),
            (AUTO, None) => Stream::new(Task::DecodeAny { memory_limit }),
            (XZ, None) => Stream::new(Task::DecodeXz { memory_limit }),
            (ALONE, None) => Stream::new(Task::DecodeAlone { memory_limit }),
            _ => raise!(vm, ValueError, "Invalid container format: {format}"),
        };
        let mut stream = stream.map_err(|status| failure(vm, status))?;
        stream.check = matches!(format, ALONE | RAW).then_some(NO_CHECK);
        Ok(Self { decoder: Decoder::new(stream) })
    }

    /// Add data to the stream, and return the output: at most max_length bytes, unless that is negative.
    #[signature(data, max_length = -1)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        self.decoder.decompress(vm, &data, max_length, false, "Already at end of stream")
    }

    /// The stream's kind of integrity check, or CHECK_UNKNOWN before its header has been read.
    #[getter]
    fn check(&self, vm: &Vm) -> PyResult<i32> {
        self.decoder.codec.with(vm, |stream| Ok(stream.check.unwrap_or(UNKNOWN_CHECK)))
    }
}

macro_rules! library_constants {
    ($($name:ident)*) => { [$((&stringify!($name)["LZMA_".len()..], xz::$name as u64)),*] };
}

/// The native half of lzma.
#[builtin(module = "_lzma", classes(Compressor, Decompressor))]
pub mod _lzma {
    const FORMAT_AUTO: i32 = AUTO;
    const FORMAT_XZ: i32 = XZ;
    const FORMAT_ALONE: i32 = ALONE;
    const FORMAT_RAW: i32 = RAW;
    const CHECK_ID_MAX: i32 = UNKNOWN_CHECK - 1;
    const CHECK_UNKNOWN: i32 = UNKNOWN_CHECK;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let constants = library_constants!(
            LZMA_CHECK_NONE LZMA_CHECK_CRC32 LZMA_CHECK_CRC64 LZMA_CHECK_SHA256 LZMA_FILTER_LZMA1 LZMA_FILTER_LZMA2
            LZMA_FILTER_DELTA LZMA_FILTER_X86 LZMA_FILTER_IA64 LZMA_FILTER_ARM LZMA_FILTER_ARMTHUMB LZMA_FILTER_SPARC
            LZMA_FILTER_POWERPC LZMA_MF_HC3 LZMA_MF_HC4 LZMA_MF_BT2 LZMA_MF_BT3 LZMA_MF_BT4 LZMA_MODE_FAST
            LZMA_MODE_NORMAL LZMA_PRESET_DEFAULT LZMA_PRESET_EXTREME
        );
        constants.into_iter().for_each(|(name, value)| module.add(vm, name, value));
        module.add(vm, "LZMAError", ERROR.get(vm)?);
        Ok(())
    }

    /// Return whether a kind of integrity check can be used.
    fn is_check_supported(check_id: i32) -> bool {
        library::is_check_supported(check_id)
    }

    /// Return a filter's options as a header holds them.
    fn _encode_filter_properties(vm: &Vm, filter: &Value) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(&filters::parse(vm, filter)?.encode().map_err(|status| failure(vm, status))?)
    }

    /// Return the filter that has these encoded options.
    fn _decode_filter_properties(vm: &Vm, filter_id: u64, encoded_props: Buffer) -> PyResult<Ref<Dict>> {
        let filter = Filter::decode(filter_id, &encoded_props).map_err(|status| failure(vm, status))?;
        Ok(filters::describe(vm, &filter))
    }
}
