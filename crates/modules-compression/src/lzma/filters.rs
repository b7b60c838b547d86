//! Filters as Python describes them: dicts with an "id" and that filter's options.

use super::ERROR;
use super::library::{self, Filter, FilterKind, LzmaOptions, MOST_FILTERS};
use krait_runtime::prelude::*;
use liblzma_sys as xz;

pub fn preset_options(vm: &Vm, preset: u32) -> PyResult<LzmaOptions> {
    library::preset_options(preset).ok_or_else(|| ERROR.error(vm, format_args!("Invalid compression preset: {preset}")))
}

/// Gives `set` each option, with its name. It says whether it knows that name.
fn read_options(vm: &Vm, description: &Value, kind: &str, mut set: impl FnMut(&str, u32) -> bool) -> PyResult<()> {
    let mut read = |(name, value): (Value, Value)| match vm.convert(&name).ok()? {
        "id" => Some(()),
        name => set(name, vm.convert(&value).ok()?).then_some(()),
    };
    let is_valid =
        description.downcast::<Dict>().is_some_and(|options| options.iter().all(|item| read(item).is_some()));
    if is_valid { Ok(()) } else { raise!(vm, ValueError, "Invalid filter specifier for {kind} filter") }
}

fn lzma_filter(vm: &Vm, id: u64, description: &Value) -> PyResult<Filter> {
    let preset = vm.getitem_opt(description, &"preset".into_value(vm))?;
    let mut options = preset_options(vm, preset.map_or(Ok(xz::LZMA_PRESET_DEFAULT), |preset| vm.convert(&preset))?)?;
    read_options(vm, description, "LZMA", |name, value| {
        match name {
            "preset" => {}
            "dict_size" => options.dict_size = value,
            "lc" => options.lc = value,
            "lp" => options.lp = value,
            "pb" => options.pb = value,
            "mode" => options.mode = value as _,
            "nice_len" => options.nice_len = value,
            "mf" => options.mf = value as _,
            "depth" => options.depth = value,
            _ => return false,
        }
        true
    })?;
    Ok(Filter::lzma(id, options))
}

pub fn parse(vm: &Vm, description: &Value) -> PyResult<Filter> {
    if !vm.is_mapping(description) {
        raise!(vm, TypeError, "Filter specifier must be a dict or dict-like object");
    }
    let Some(id) = vm.getitem_opt(description, &"id".into_value(vm))? else {
        raise!(vm, ValueError, "Filter specifier must have an \"id\" entry")
    };
    let id = vm.convert(&id)?;
    let (kind, option, mut setting) = match FilterKind::of(id) {
        Some(FilterKind::Lzma) => return lzma_filter(vm, id, description),
        Some(FilterKind::Delta) => ("delta", "dist", 1),
        Some(FilterKind::Branch) => ("BCJ", "start_offset", 0),
        None => raise!(vm, ValueError, "Invalid filter ID: {id}"),
    };
    read_options(vm, description, kind, |name, value| {
        setting = value;
        name == option
    })?;
    Ok(Filter::simple(id, setting))
}

pub fn parse_chain(vm: &Vm, descriptions: &Value) -> PyResult<Vec<Filter>> {
    let count = vm.len(descriptions)?;
    if !vm.is_sequence(descriptions) {
        raise!(vm, TypeError, "{} is not a sequence", descriptions.type_name());
    } else if count > MOST_FILTERS {
        return Err(ERROR.error(vm, format_args!("Too many filters - liblzma supports a maximum of {MOST_FILTERS}")));
    }
    (0..count).map(|index| parse(vm, &vm.getitem(descriptions, &index.into_value(vm))?)).collect()
}

/// The options that a header holds.
pub fn describe(vm: &Vm, filter: &Filter) -> Ref<Dict> {
    let description = Dict::new(vm);
    description.define(vm, "id", filter.id());
    if let Some(options) = filter.lzma_options() {
        if filter.id() == xz::LZMA_FILTER_LZMA1 {
            for (name, value) in [("lc", options.lc), ("lp", options.lp), ("pb", options.pb)] {
                description.define(vm, name, value);
            }
        }
        description.define(vm, "dict_size", options.dict_size);
    } else if let Some(setting @ 1..) = filter.setting() {
        description.define(vm, if filter.id() == xz::LZMA_FILTER_DELTA { "dist" } else { "start_offset" }, setting);
    }
    description
}
