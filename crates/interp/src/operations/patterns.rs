//! Mapping and class patterns. Each gives a tuple of the values for its sub-patterns, or `None` if it does not match.

use super::{expect, malformed};
use crate::frame::Activation;
use krait_runtime::class::flags;
use krait_runtime::prelude::*;
use krait_runtime::types::SetTable;

pub fn match_keys(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let (subject, keys) = (&operands[0], expect::<Tuple>(vm, &operands[1])?);
    let (seen, mut values) = (SetTable::default(), Vec::with_capacity(keys.len()));
    for key in keys.iter() {
        if keys.len() > 1 {
            seen.add(vm, key.clone())?;
            if seen.len() == values.len() {
                raise!(vm, ValueError, "mapping pattern checks duplicate key ({})", vm.repr(key)?);
            }
        }
        let found = match subject.exact::<Dict>() {
            Some(dict) => dict.get(vm, key)?,
            None => {
                let absent = vm.call(&Object::class().as_value(), &[])?;
                Some(vm.call_method(subject, name!(vm, "get"), &[key.clone(), absent.clone()])?)
                    .filter(|found| !found.is(&absent))
            }
        };
        let Some(value) = found else { return Ok(Value::none()) };
        values.push(value);
    }
    Ok(vm.new_tuple(values).into())
}

/// The attributes that `count` positional sub-patterns stand for; `None` if the one there is matches the subject.
fn positional_names(vm: &Vm, class: &Type, count: usize) -> PyResult<Option<Ref<Tuple>>> {
    let names = match vm.getattr_opt(&class.as_value(), name!(vm, "__match_args__"))? {
        Some(names) if names.is_exactly::<Tuple>() => names.into_ref::<Tuple>().ok(),
        Some(other) => {
            raise!(vm, TypeError, "{}.__match_args__ must be a tuple (got {})", class.name(), other.type_name())
        }
        None => None,
    };
    let allowed = names.as_ref().map_or(class.has_flag(flags::MATCH_SELF).into(), |names| names.len());
    if allowed < count {
        let plural = if allowed == 1 { "" } else { "s" };
        raise!(vm, TypeError, "{}() accepts {allowed} positional sub-pattern{plural} ({count} given)", class.name());
    }
    Ok(names)
}

pub fn match_class(vm: &Vm, _: Activation, count: u32, operands: &[Value]) -> PyResult {
    let [subject, pattern, keywords] = operands else { return Err(malformed(vm)) };
    let Some(class) = pattern.downcast::<Type>() else { raise!(vm, TypeError, "called match pattern must be a class") };
    if !vm.is_instance(subject, pattern)? {
        return Ok(Value::none());
    }
    let (count, keywords) = (count as usize, expect::<Tuple>(vm, keywords)?);
    let names = if count == 0 { None } else { positional_names(vm, class, count)? };
    let mut values = Vec::from_iter((count > 0 && names.is_none()).then(|| subject.clone()));
    let names = || names.iter().flat_map(|names| &names[..count]).chain(keywords.iter());
    for (position, name) in names().enumerate() {
        let Some(text) = name.exact::<Str>() else {
            raise!(vm, TypeError, "__match_args__ elements must be strings (got {})", name.type_name());
        };
        if names().take(position).filter_map(Value::exact::<Str>).any(|earlier| earlier.equals(text)) {
            raise!(vm, TypeError, "{}() got multiple sub-patterns for attribute {}", class.name(), vm.repr(name)?);
        }
        let Some(value) = vm.getattr_opt(subject, &vm.intern_str(text))? else { return Ok(Value::none()) };
        values.push(value);
    }
    Ok(vm.new_tuple(values).into())
}
