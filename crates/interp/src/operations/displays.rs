//! Building containers, slices and formatted strings.

use super::{done, expect, malformed};
use crate::frame::Activation;
use krait_bytecode::Conversion;
use krait_runtime::prelude::*;
use krait_runtime::types::{Overwrite, Set, SliceBounds};

/// `container[start:stop]`, or `container[start:stop:step]` if there is a fourth operand.
pub fn get_slice(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [container, start, stop, step @ ..] = operands else { return Err(malformed(vm)) };
    let step = step.first().unwrap_or(Value::none_ref());
    if let Some(list) = container.exact::<List>() {
        let bounds = SliceBounds::new(vm, start, stop, step)?;
        return Ok(list.slice(vm, bounds.within(list.len()))?.into());
    } else if let Some(text) = container.exact::<Str>() {
        return Ok(text.slice(vm, SliceBounds::new(vm, start, stop, step)?.within(text.len()))?.into());
    } else if let Some(tuple) = container.exact::<Tuple>() {
        return Ok(tuple.slice(vm, SliceBounds::new(vm, start, stop, step)?.within(tuple.len()))?.into());
    }
    vm.getitem(container, Slice::new(vm, start.clone(), stop.clone(), step.clone()).as_value())
}

pub fn store_slice(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [value, container, start, stop] = operands else { return Err(malformed(vm)) };
    done(match container.exact::<List>() {
        Some(list) => list.assign_slice(vm, SliceBounds::new(vm, start, stop, Value::none_ref())?, value),
        None => vm.setitem(container, Slice::new(vm, start.clone(), stop.clone(), Value::none()).as_value(), value),
    })
}

pub fn build_slice(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [start, stop, step] = [0, 1, 2].map(|index| operands.get(index).cloned().unwrap_or_default());
    Ok(Slice::new(vm, start, stop, step).into())
}

pub fn build_set(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    Ok(Set::from_values(vm, operands.iter().cloned())?.into())
}

pub fn build_map(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let (dict, (pairs, _)) = (Dict::new(vm), operands.as_chunks());
    if !pairs.is_empty() {
        dict.reserve(vm, pairs.len())?;
    }
    pairs.iter().try_for_each(|[key, value]| dict.set(vm, key.clone(), value.clone()))?;
    Ok(dict.into())
}

pub fn build_string(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    Ok(Str::concat_all(vm, operands)?.into())
}

pub fn extend_list(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let iterable = &operands[1];
    done(expect::<List>(vm, &operands[0])?.extend(vm, iterable)).map_err(|error| {
        match error.is::<TypeError>() && !vm.is_iterable(iterable) {
            true => error!(vm, TypeError, "Value after * must be an iterable, not {}", iterable.type_name()),
            false => error,
        }
    })
}

pub fn add_to_set(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    // A program can rebind `__conditional_annotations__`, the one such set that has a name.
    let Some(set) = operands[0].downcast::<Set>() else {
        raise!(vm, TypeError, "expected a set, not {}", operands[0].type_name())
    };
    done(set.add(vm, operands[1].clone()))
}

pub fn update_set(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let set: &krait_runtime::types::SetTable = expect::<Set>(vm, &operands[0])?;
    done(set.update(vm, &operands[1]))
}

pub fn add_to_dict(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    done(expect::<Dict>(vm, &operands[0])?.set(vm, operands[1].clone(), operands[2].clone()))
}

pub fn update_dict(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let mapping = &operands[1];
    done(expect::<Dict>(vm, &operands[0])?.merge(vm, mapping, Overwrite::Yes)).map_err(|error| {
        match error.is::<AttributeError>() {
            true => error!(vm, TypeError, "'{}' object is not a mapping", mapping.type_name()),
            false => error,
        }
    })
}

pub fn format(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    match operands {
        [text] if text.is_exactly::<Str>() => Ok(text.clone()),
        [value, spec] => Ok(vm.format(value, Some(expect::<Str>(vm, spec)?))?.into()),
        _ => Ok(vm.format(&operands[0], None)?.into()),
    }
}

pub fn convert(vm: &Vm, _: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let text = match Conversion::from_arg(arg).ok_or_else(|| malformed(vm))? {
        Conversion::Str => vm.str(&operands[0]),
        Conversion::Repr => vm.repr(&operands[0]),
        Conversion::Ascii => vm.ascii(&operands[0]),
    };
    text.map(Value::from)
}
