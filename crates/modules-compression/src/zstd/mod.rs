//! `_zstd`.

mod dictionary;
mod library;
mod objects;
mod parameters;

use dictionary::ZstdDict;
use krait_runtime::prelude::*;
use library::{Fault, Samples};
use objects::{Compressor, Decompressor};

static ERROR: ErrorClass = ErrorClass {
    name: "compression.zstd.ZstdError",
    base: Exception::class,
    doc: "A failure in the Zstandard library.",
};

const DEFAULT_LEVEL: i32 = zstd_sys::ZSTD_CLEVEL_DEFAULT as i32;

fn failure(vm: &Vm, activity: &str, fault: Fault) -> Error {
    ERROR.error(vm, format_args!("Unable to {activity}: {fault}"))
}

/// Has `write` make a dictionary of at most `size` bytes from some samples.
fn make_dictionary(
    vm: &Vm,
    (samples, sizes): (&[u8], &Tuple),
    size: isize,
    activity: &str,
    write: impl FnOnce(&Samples, &mut [u8]) -> Result<usize, Fault>,
) -> PyResult<Ref<Bytes>> {
    if size <= 0 {
        raise!(vm, ValueError, "dict_size argument should be positive number.");
    }
    let sizes = sizes.iter().map(|size| vm.convert::<usize>(size)).collect::<PyResult<_>>();
    let Some(samples) =
        sizes.map(Some).or_else(Error::catch::<OverflowError, _>)?.and_then(|sizes| Samples::new(samples, sizes))
    else {
        raise!(vm, ValueError, "The samples size tuple doesn't match the concatenation's size.")
    };
    Bytes::build(vm, size as usize, |space| {
        vm.blocking(|| write(&samples, space)).map_err(|fault| failure(vm, activity, fault))
    })
}

/// The native half of compression.zstd.
#[builtin(module = "_zstd", classes(Compressor, Decompressor, ZstdDict))]
pub mod _zstd {
    const ZSTD_CLEVEL_DEFAULT: i32 = DEFAULT_LEVEL;
    const ZSTD_DStreamOutSize: u32 = zstd_sys::ZSTD_BLOCKSIZE_MAX;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let version = library::version();
        module.add(vm, "zstd_version_number", version);
        module.add(vm, "zstd_version", format!("{}.{}.{}", version / 10_000, version / 100 % 100, version % 100));
        module.add(vm, "ZstdError", ERROR.get(vm)?);
        parameters::add_constants(vm, module);
        Ok(())
    }

    /// Return the content of a dictionary that suits the samples.
    fn train_dict(vm: &Vm, samples_bytes: &Bytes, samples_sizes: &Tuple, dict_size: isize) -> PyResult<Ref<Bytes>> {
        let train = |samples: &Samples, space: &mut [u8]| samples.train(space);
        make_dictionary(vm, (samples_bytes, samples_sizes), dict_size, "train the Zstandard dictionary", train)
    }

    /// Return the content of a dictionary that has the given content, and the samples' statistics.
    fn finalize_dict(
        vm: &Vm,
        custom_dict_bytes: &Bytes,
        samples_bytes: &Bytes,
        samples_sizes: &Tuple,
        dict_size: isize,
        compression_level: i32,
    ) -> PyResult<Ref<Bytes>> {
        let content = &custom_dict_bytes[..];
        let finalize = |samples: &Samples, space: &mut [u8]| samples.finalize(content, compression_level, space);
        make_dictionary(vm, (samples_bytes, samples_sizes), dict_size, "finalize the Zstandard dictionary", finalize)
    }

    /// Return the least and the greatest value of a parameter.
    #[signature(parameter, is_compress)]
    fn get_param_bounds(vm: &Vm, parameter: i32, is_compress: bool) -> PyResult<(i32, i32)> {
        let activity = if is_compress {
            "get zstd compression parameter bounds"
        } else {
            "get zstd decompression parameter bounds"
        };
        library::bounds(parameter, is_compress)
            .map(|range| range.into_inner())
            .map_err(|fault| failure(vm, activity, fault))
    }

    /// Return the length of the frame that some bytes start with.
    #[signature(frame_buffer)]
    fn get_frame_size(vm: &Vm, frame_buffer: Buffer) -> PyResult<usize> {
        library::frame_length(&frame_buffer).map_err(|fault| {
            let message = format!(
                "Error when finding the compressed size of a Zstandard frame. Ensure the frame_buffer argument starts \
                from the beginning of a frame, and its length is not less than this complete frame. Zstd error \
                message: {fault}."
            );
            ERROR.error(vm, message)
        })
    }

    /// Return what a frame's header says: the size of its data, or None, and its dictionary's id.
    #[signature(frame_buffer)]
    fn get_frame_info(vm: &Vm, frame_buffer: Buffer) -> PyResult<(Option<u64>, u32)> {
        let message = "Error when getting information from the header of a Zstandard frame. Ensure the frame_buffer \
            argument starts from the beginning of a frame, and its length is not less than the frame header (6~18 bytes).";
        library::frame_header(&frame_buffer).ok_or_else(|| ERROR.error(vm, message))
    }

    /// Name the enumerations of parameters, so that one is not taken for the other.
    #[signature(c_parameter_type, d_parameter_type)]
    fn set_parameter_types(vm: &Vm, compressing: Ref<Type>, decompressing: Ref<Type>) {
        let enumerations = vm.state::<parameters::Enumerations>();
        enumerations.compressing.set(Some(compressing));
        enumerations.decompressing.set(Some(decompressing));
    }
}
