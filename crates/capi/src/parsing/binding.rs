//! Matching a call's arguments to parameters, by position and by name.

use super::format::{Format, plural};
use crate::boundary::*;
use smallvec::SmallVec;

pub fn check_count(vm: &Vm, function: Option<&str>, count: usize, fewest: usize, most: usize) -> PyResult<Succeeded> {
    let (bound, limit) = if count < fewest { ("at least ", fewest) } else { ("at most ", most) };
    match function {
        _ if (fewest..=most).contains(&count) => Ok(Succeeded),
        Some(function) => Err(vm.wrong_argument_count(function, fewest..=most, count)),
        None => {
            let bound = if fewest == most { "" } else { bound };
            raise!(vm, TypeError, "unpacked tuple should have {bound}{limit} element{}, but has {count}", plural(limit))
        }
    }
}

/// Whether a dict would find an instance of a subclass of `str` by its text.
fn stands_for_its_text(vm: &Vm, key: &Obj<Str>) -> PyResult<bool> {
    Ok(vm.hash(&key.as_value())? == key.hash()
        && vm.equal(&key.as_value(), Str::from_text(vm, key.text())?.as_value())?)
}

/// Matches the arguments to the parameters called `names`, of which the positional-only ones are nameless.
pub unsafe fn bind(
    vm: &Vm,
    format: &Format,
    names: &[&[u8]],
    given: &[Value],
    keywords: &[(Value, Arg)],
) -> PyResult<SmallVec<[Option<Arg>; 16]>> {
    let (function, total) = (|| format.name("function"), given.len() + keywords.len());
    let (most, required) = (names.len(), format.required.unwrap_or(format.units.len()).min(names.len()));
    if total > most {
        let kind = if given.is_empty() { "keyword " } else { "" };
        raise!(vm, TypeError, "{} takes at most {most} {kind}argument{} ({total} given)", function(), plural(most));
    }
    let (positional, nameless) =
        (format.positional.unwrap_or(most), names.iter().take_while(|name| name.is_empty()).count());
    let miscounted = |bound: &str, limit: usize| {
        error!(
            vm,
            TypeError,
            "{} takes {bound} {limit} positional argument{} ({} given)",
            function(),
            plural(limit),
            given.len()
        )
    };
    match given.len() {
        1.. if positional == 0 => raise!(vm, TypeError, "{} takes no positional arguments", function()),
        count if count > positional => {
            return Err(miscounted(if required < positional { "at most" } else { "exactly" }, positional));
        }
        count if count < nameless.min(required) => {
            return Err(miscounted(
                if nameless.min(required) < positional { "at least" } else { "exactly" },
                nameless.min(required),
            ));
        }
        _ => {}
    }
    let mut bound: SmallVec<[_; 16]> = given.iter().map(|value| borrowed(pointer(value))).collect();
    let mut stray = None;
    for name in names[given.len()..].iter().filter(|name| !keywords.is_empty() && !name.is_ascii()) {
        vm.decode(name, "utf-8", "strict")?;
    }
    for (key, value) in keywords {
        let key = key.downcast::<Str>().ok_or_else(|| error!(vm, TypeError, "keywords must be strings"))?;
        match names.iter().position(|name| !name.is_empty() && key.utf8(vm).is_ok_and(|key| key.as_bytes() == *name)) {
            Some(_) if !key.as_value().is_exactly::<Str>() && !stands_for_its_text(vm, key)? => {
                raise!(vm, TypeError, "invalid keyword argument for {}", format.name("this function"))
            }
            Some(index) if index >= given.len() => {
                bound.resize_with(bound.len().max(index + 1), || None);
                bound[index] = borrowed(pointer(value));
            }
            index => stray = stray.or(Some((key, index))),
        }
    }
    if let Some(index) = (0..required).find(|&index| bound.get(index).is_none_or(Option::is_none)) {
        return Err(format.missing(vm, names[index], index));
    }
    match stray {
        None => Ok(bound),
        Some((key, Some(index))) => {
            raise!(vm, TypeError, "argument for {} given by name ('{key}') and position ({})", function(), index + 1)
        }
        Some((key, None)) => {
            let names = names.iter().filter_map(|name| str::from_utf8(name).ok());
            let hint = krait_runtime::ops::suggestion_suffix(&key.to_string(), names);
            let opening = format!("{} got an unexpected keyword argument '", format.name("this function"));
            let parts = [opening.into_value(vm), key.to_value(), format!("'{hint}").into_value(vm)];
            Err(vm.new_error(TypeError::class(), &[Str::concat_all(vm, &parts)?.into()]))
        }
    }
}

type KeywordArguments = SmallVec<[(Value, Arg); 8]>;

pub unsafe fn keywords_in(vm: &Vm, dict: Option<Of<Dict>>) -> KeywordArguments {
    let Some(dict) = dict else { return SmallVec::new() };
    let entry = |at| Some((dict.lend_key_at(vm, at)?.borrow().clone(), dict.lend_value_at(vm, at)?.borrow()));
    (0..dict.end_position()).filter_map(entry).collect()
}

pub unsafe fn parameter_names(names: *const *const c_char) -> SmallVec<[&'static [u8]; 16]> {
    entries(names, |name| name.is_null()).map(|&name| CStr::from_ptr(name).to_bytes()).collect()
}
