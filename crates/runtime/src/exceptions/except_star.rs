//! Matching exceptions, for `except` and `except*`.

use super::group::split;
use crate::prelude::*;
use rustc_hash::FxHashSet;

pub fn is_exception_class(value: &Value) -> bool {
    value.downcast::<Type>().is_some_and(|class| class.derives_from::<BaseException>())
}

/// Whether `class` derives from `pattern`, or from a class in it if it is a tuple.
pub fn class_matches(class: &Type, pattern: &Value) -> bool {
    let alternatives = pattern.downcast::<Tuple>().map_or(std::slice::from_ref(pattern), |classes| classes);
    alternatives.iter().filter_map(Value::downcast::<Type>).any(|base| class.is_subtype(base))
}

/// The classes that an `except` clause names.
pub fn check_catchable<'a>(vm: &Vm, pattern: &'a Value) -> PyResult<&'a [Value]> {
    let alternatives = pattern.downcast::<Tuple>().map_or(std::slice::from_ref(pattern), |classes| classes);
    if !alternatives.iter().all(is_exception_class) {
        raise!(vm, TypeError, "catching classes that do not inherit from BaseException is not allowed");
    }
    Ok(alternatives)
}

/// `except* pattern`: what is left of `exception`, and the group that the clause handles. Either may be `None`.
pub fn match_group(vm: &Vm, exception: &Value, pattern: &Value) -> PyResult<(Value, Value)> {
    let alternatives = check_catchable(vm, pattern)?;
    if alternatives.iter().filter_map(Value::downcast::<Type>).any(|class| class.derives_from::<BaseExceptionGroup>()) {
        raise!(vm, TypeError, "catching ExceptionGroups with except* is not allowed. Use except instead.");
    }
    match (class_matches(exception.class(), pattern), exception.is_a::<BaseExceptionGroup>()) {
        (true, true) => return Ok((Value::none(), exception.clone())),
        (true, false) => return Ok((Value::none(), BaseExceptionGroup::unnamed(vm, (exception,).into_value(vm))?)),
        (false, false) => return Ok((exception.clone(), Value::none())),
        (false, true) => {}
    }
    let parts = vm.call_method(exception, name!(vm, "split"), std::slice::from_ref(pattern))?;
    let class = exception.type_name();
    match parts.exact::<Tuple>().map(|parts| &parts[..]) {
        Some([matched, rest, ..]) => Ok((rest.clone(), matched.clone())),
        Some(parts) => raise!(vm, TypeError, "{class}.split must return a 2-tuple, got tuple of size {}", parts.len()),
        None => raise!(vm, TypeError, "{class}.split must return a tuple, not {}", parts.type_name()),
    }
}

/// What a `try` with `except*` clauses raises at its end, or `None`.
///
/// `raised` lists what each clause raised, and then what none handled. Whatever still has the history of `original` was
/// merely raised again, and goes back into the shape that it had there.
pub fn prepare_reraise_star(vm: &Vm, original: &Value, raised: &Value) -> PyResult {
    let raised = vm.collect(raised)?;
    if !original.is_a::<BaseExceptionGroup>() {
        return Ok(raised.into_iter().next().unwrap_or_default());
    }
    let (mut pending, mut fresh): (Vec<_>, Vec<_>) = raised
        .into_iter()
        .filter_map(Value::unless_none)
        .partition(|exception| history(exception) == history(original));
    let (mut leaves, kept_alive) = (FxHashSet::default(), pending.clone());
    while let Some(exception) = pending.pop() {
        match exception.downcast::<BaseExceptionGroup>() {
            Some(group) => pending.extend_from_slice(&group.members(vm)),
            None => drop(leaves.insert(exception.raw())),
        }
    }
    let [reraised, _] = split(vm, original, &|exception| Ok(leaves.contains(&exception.raw())), false)?;
    drop(kept_alive);
    fresh.extend(reraised);
    match fresh.len() {
        ..2 => Ok(fresh.pop().unwrap_or_default()),
        _ => BaseExceptionGroup::unnamed(vm, fresh.into_value(vm)),
    }
}

/// The identities of an exception's traceback, cause and context.
fn history(exception: &Value) -> Option<[Option<RawValue>; 3]> {
    let exception = exception.downcast::<BaseException>()?;
    let parts =
        [exception.traceback.get(), exception.cause.get().map(Into::into), exception.context.get().map(Into::into)];
    Some(parts.map(|part| part.as_ref().map(Value::raw)))
}
