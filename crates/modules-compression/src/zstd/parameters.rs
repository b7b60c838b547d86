//! The `options` of compressors and decompressors.

use super::library::{self, Fault};
use krait_runtime::prelude::*;

pub const LEVEL: i32 = 100;

/// Each parameter's number, its name in the library, and its name in `compression.zstd`.
type Names = &'static [(i32, &'static str, &'static str)];

const FOR_COMPRESSING: Names = &[
    (LEVEL, "compressionLevel", "compression_level"),
    (101, "windowLog", "window_log"),
    (102, "hashLog", "hash_log"),
    (103, "chainLog", "chain_log"),
    (104, "searchLog", "search_log"),
    (105, "minMatch", "min_match"),
    (106, "targetLength", "target_length"),
    (107, "strategy", "strategy"),
    (160, "enableLongDistanceMatching", "enable_long_distance_matching"),
    (161, "ldmHashLog", "ldm_hash_log"),
    (162, "ldmMinMatch", "ldm_min_match"),
    (163, "ldmBucketSizeLog", "ldm_bucket_size_log"),
    (164, "ldmHashRateLog", "ldm_hash_rate_log"),
    (200, "contentSizeFlag", "content_size_flag"),
    (201, "checksumFlag", "checksum_flag"),
    (202, "dictIDFlag", "dict_id_flag"),
    (400, "nbWorkers", "nb_workers"),
    (401, "jobSize", "job_size"),
    (402, "overlapLog", "overlap_log"),
];

const FOR_DECOMPRESSING: Names = &[(100, "windowLogMax", "window_log_max")];

/// The two enumerations of `compression.zstd`. Their numbers overlap, so one given for the other is refused.
#[derive(Default)]
pub struct Enumerations {
    pub compressing: Field<Option<Ref<Type>>>,
    pub decompressing: Field<Option<Ref<Type>>>,
}

pub fn add_constants(vm: &Vm, module: &Module) {
    for (letter, names) in [('c', FOR_COMPRESSING), ('d', FOR_DECOMPRESSING)] {
        names.iter().for_each(|&(number, name, _)| module.add(vm, &format!("ZSTD_{letter}_{name}"), number));
    }
    let strategies = ["fast", "dfast", "greedy", "lazy", "lazy2", "btlazy2", "btopt", "btultra", "btultra2"];
    strategies.into_iter().zip(1..).for_each(|(name, number)| module.add(vm, &format!("ZSTD_{name}"), number));
}

/// The library would clamp a level that is out of range.
pub fn checked_level(vm: &Vm, level: &Value) -> PyResult<i32> {
    let (least, greatest) = library::bounds(LEVEL, true).map_or((0, 0), |range| range.into_inner());
    let shown = match i32::try_from(vm.to_clamped_isize(level)?) {
        Ok(level) if (least..=greatest).contains(&level) => return Ok(level),
        Ok(level) => format!(" {level}"),
        Err(_) => String::new(),
    };
    raise!(vm, ValueError, "illegal compression level{shown}; the valid range is [{least}, {greatest}]")
}

/// Gives `set` each parameter and its value.
pub fn apply(
    vm: &Vm,
    options: &Value,
    is_compressing: bool,
    mut set: impl FnMut(i32, i32) -> Result<usize, Fault>,
) -> PyResult<()> {
    let enumerations = vm.state::<Enumerations>();
    let (class, activity, names, wrong) = match is_compressing {
        true => ("ZstdCompressor", "compression", FOR_COMPRESSING, enumerations.decompressing.get()),
        false => ("ZstdDecompressor", "decompression", FOR_DECOMPRESSING, enumerations.compressing.get()),
    };
    let Some(options) = options.downcast::<Dict>() else {
        raise!(vm, TypeError, "{class}() argument 'options' must be dict, not {}", options.type_name())
    };
    for (key, value) in options.iter() {
        if let Some(wrong) = wrong.as_ref().filter(|wrong| key.class().is(wrong)) {
            raise!(vm, TypeError, "{activity} options dictionary key must not be a {} attribute", wrong.short_name());
        }
        let (key, number) = (vm.convert(&key)?, vm.convert(&value)?);
        if is_compressing && key == LEVEL {
            checked_level(vm, &value)?;
        }
        if set(key, number).is_err() {
            let known = names.iter().find(|(other, ..)| *other == key);
            let name = known.map_or_else(|| format!("unknown parameter (key {key})"), |&(.., name)| name.into());
            let Ok((least, greatest)) = library::bounds(key, is_compressing).map(|range| range.into_inner()) else {
                raise!(vm, ValueError, "invalid {activity} parameter '{name}'")
            };
            let range = format!("the valid range is [{least}, {greatest}]");
            raise!(vm, ValueError, "{activity} parameter '{name}' received an illegal value {number}; {range}");
        }
    }
    Ok(())
}
