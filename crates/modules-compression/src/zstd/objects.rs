//! `ZstdCompressor` and `ZstdDecompressor`.

use super::library::{CompressionContext, DecompressionContext, Fault, Flush, SIZE_LIMIT, Use};
use super::{DEFAULT_LEVEL, dictionary, failure, parameters};
use crate::stream::{Decoder, Reporting, Shared, progress_attributes};
use krait_runtime::prelude::*;
use std::cell::Cell;

const CONTINUE: i32 = Flush::ZSTD_e_continue as i32;
const FLUSH_BLOCK: i32 = Flush::ZSTD_e_flush as i32;
const FLUSH_FRAME: i32 = Flush::ZSTD_e_end as i32;

impl Reporting for CompressionContext {
    fn report(&mut self, vm: &Vm, fault: Fault) -> Error {
        failure(vm, "compress Zstandard data", fault)
    }
}

impl Reporting for DecompressionContext {
    const STARTS_AFRESH: bool = true;

    fn report(&mut self, vm: &Vm, fault: Fault) -> Error {
        self.abandon_frame();
        failure(vm, "decompress Zstandard data", fault)
    }
}

/// Compresses data piece by piece, into any number of frames.
#[builtin(name = "compression.zstd.ZstdCompressor")]
pub struct Compressor {
    context: Shared<CompressionContext>,
    /// The mode of the latest call. It is FLUSH_FRAME at first, and after an error.
    #[get]
    last_mode: Cell<i32>,
}

impl Compressor {
    fn run(&self, vm: &Vm, input: &[u8], flush: Flush) -> PyResult<Ref<Bytes>> {
        self.context.with(vm, |context| {
            let output = context.convert(vm, input, flush).inspect_err(|_| context.abandon_frame());
            self.last_mode.set(if output.is_ok() { flush as i32 } else { FLUSH_FRAME });
            output
        })
    }
}

#[builtin]
impl Compressor {
    #[signature(level = None, options = None, zstd_dict = None)]
    fn __new__(vm: &Vm, level: Option<&Value>, options: Option<&Value>, zstd_dict: Option<&Value>) -> PyResult<Self> {
        let (mut context, mut chosen_level) =
            (CompressionContext::new().ok_or_else(|| vm.memory_error())?, DEFAULT_LEVEL);
        let mut set = |parameter, value| {
            if parameter == parameters::LEVEL {
                chosen_level = value;
            }
            context.set(parameter, value)
        };
        match (level, options) {
            (Some(_), Some(_)) => raise!(vm, TypeError, "Only one of level or options should be used."),
            (Some(level), _) if !level.is_a::<Int>() => raise!(vm, TypeError, "invalid type for level, expected int"),
            (Some(level), _) => {
                let level = parameters::checked_level(vm, level)?;
                set(parameters::LEVEL, level).map_err(|fault| failure(vm, "set zstd compression level", fault))?;
            }
            (_, Some(options)) => parameters::apply(vm, options, true, set)?,
            (None, None) => {}
        }
        if let Some(argument) = zstd_dict {
            let (dictionary, how) = dictionary::parse(vm, argument, Use::Undigested)?;
            let loaded = context.load(dictionary, how, chosen_level);
            loaded.map_err(|fault| dictionary::failure(vm, fault, "ZSTD_CDict", "compression"))?;
        }
        Ok(Self { context: Shared::new(context), last_mode: FLUSH_FRAME.into() })
    }

    #[constant]
    fn CONTINUE() -> i32 {
        CONTINUE
    }

    #[constant]
    fn FLUSH_BLOCK() -> i32 {
        FLUSH_BLOCK
    }

    #[constant]
    fn FLUSH_FRAME() -> i32 {
        FLUSH_FRAME
    }

    /// Add data, and return whatever output is ready. The mode can also end the block or the frame.
    #[signature(data, mode = 0)]
    fn compress(&self, vm: &Vm, data: Buffer, mode: i32) -> PyResult<Ref<Bytes>> {
        match mode {
            CONTINUE => self.run(vm, &data, Flush::ZSTD_e_continue),
            FLUSH_BLOCK => self.run(vm, &data, Flush::ZSTD_e_flush),
            FLUSH_FRAME => self.run(vm, &data, Flush::ZSTD_e_end),
            _ => raise!(
                vm,
                ValueError,
                "mode argument wrong value, it should be one of ZstdCompressor.CONTINUE, ZstdCompressor.FLUSH_BLOCK, \
                ZstdCompressor.FLUSH_FRAME."
            ),
        }
    }

    /// End the frame, or only the block, and return the output that has been held back.
    #[signature(mode = 2)]
    fn flush(&self, vm: &Vm, mode: i32) -> PyResult<Ref<Bytes>> {
        match mode {
            FLUSH_BLOCK => self.run(vm, &[], Flush::ZSTD_e_flush),
            FLUSH_FRAME => self.run(vm, &[], Flush::ZSTD_e_end),
            _ => raise!(
                vm,
                ValueError,
                "mode argument wrong value, it should be ZstdCompressor.FLUSH_FRAME or ZstdCompressor.FLUSH_BLOCK."
            ),
        }
    }

    /// Promise the size of the next frame's data, for its header. None is an unknown size.
    fn set_pledged_input_size(&self, vm: &Vm, size: Value) -> PyResult<()> {
        let checked = |size: Value| {
            let size = vm.convert::<u64>(&vm.index(&size)?).ok().filter(|&size| size < SIZE_LIMIT);
            size.ok_or_else(|| error!(vm, ValueError, "size argument should be a positive int less than {SIZE_LIMIT}"))
        };
        let size = size.unless_none().map(checked).transpose()?;
        self.context.with(vm, |context| {
            if self.last_mode.get() != FLUSH_FRAME {
                raise!(vm, ValueError, "set_pledged_input_size() method must be called when last_mode == FLUSH_FRAME");
            }
            context.pledge(size).map(drop).map_err(|fault| failure(vm, "set pledged uncompressed content size", fault))
        })
    }
}

/// Decompresses one frame piece by piece.
#[builtin(name = "compression.zstd.ZstdDecompressor", with(PROGRESS))]
pub struct Decompressor {
    decoder: Decoder<DecompressionContext>,
}

progress_attributes!(Decompressor);

#[builtin]
impl Decompressor {
    #[signature(zstd_dict = None, options = None)]
    fn __new__(vm: &Vm, zstd_dict: Option<&Value>, options: Option<&Value>) -> PyResult<Self> {
        let mut context = DecompressionContext::new().ok_or_else(|| vm.memory_error())?;
        if let Some(argument) = zstd_dict {
            let (dictionary, how) = dictionary::parse(vm, argument, Use::Digested)?;
            context
                .load(dictionary, how)
                .map_err(|fault| dictionary::failure(vm, fault, "ZSTD_DDict", "decompression"))?;
        }
        if let Some(options) = options {
            parameters::apply(vm, options, false, |parameter, value| context.set(parameter, value))?;
        }
        Ok(Self { decoder: Decoder::new(context) })
    }

    /// Add data to the frame, and return the output: at most max_length bytes, unless that is negative.
    #[signature(data, max_length = -1)]
    fn decompress(&self, vm: &Vm, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        self.decoder.decompress(vm, &data, max_length, (), "Already at the end of a Zstandard frame.")
    }
}
