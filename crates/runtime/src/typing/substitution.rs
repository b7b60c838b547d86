//! Finding, replacing and showing the type variables in the arguments of a generic type.

use crate::class::slot;
use crate::prelude::*;
use crate::types::singletons::NoneType;

/// How a type is shown as an argument of another.
pub fn type_repr(vm: &Vm, value: &Value) -> PyResult<String> {
    if value.same_word(&Value::ellipsis()) {
        return Ok("...".to_owned());
    }
    if value.same_word(&NoneType::class().as_value()) {
        return Ok("None".to_owned());
    }
    let attribute = |name| vm.getattr_opt(value, name);
    let is_alias = attribute(name!(vm, "__origin__"))?.is_some() && attribute(name!(vm, "__args__"))?.is_some();
    if !is_alias
        && let Some(name) = attribute(name!(vm, "__qualname__"))?
        && let Some(module) = attribute(name!(vm, "__module__"))?.and_then(Value::unless_none)
    {
        let (module, name) = (vm.str(&module)?, vm.str(&name)?);
        return Ok(if module.text() == "builtins" { name.to_string() } else { format!("{module}.{name}") });
    }
    Ok(vm.repr(value)?.to_string())
}

fn is_nested(argument: &Value) -> bool {
    argument.is_a::<Tuple>() || argument.is_a::<List>()
}

fn items_of(value: &Value) -> &[Value] {
    value.downcast::<Tuple>().map_or(std::slice::from_ref(value), |items| items)
}

/// The distinct type variables in `arguments`, in order.
pub fn parameters_in(vm: &Vm, arguments: &[Value]) -> PyResult<Ref<Tuple>> {
    vm.check_stack("")?;
    let mut parameters = Vec::<Value>::new();
    for argument in arguments.iter().filter(|argument| !argument.is_a::<Type>()) {
        let found = match vm.getattr_opt(argument, name!(vm, "__typing_subst__"))? {
            Some(_) => Some(vm.new_tuple([argument.clone()])),
            None => match vm.getattr_opt(argument, name!(vm, "__parameters__"))? {
                None if is_nested(argument) => Some(parameters_in(vm, &vm.collect(argument)?)?),
                declared => declared.and_then(|declared| declared.into_ref().ok()),
            },
        };
        for parameter in found.iter().flat_map(|found| found.iter()) {
            if !parameters.iter().any(|other| other.is(parameter)) {
                parameters.push(parameter.clone());
            }
        }
    }
    Ok(vm.new_tuple(parameters))
}

/// The items of a subscript, with each `*tuple[...]` of fixed length spelt out.
fn spread(vm: &Vm, subscript: &Value) -> PyResult<Vec<Value>> {
    let mut items = Vec::new();
    for item in items_of(subscript) {
        let name = name!(vm, "__typing_unpacked_tuple_args__");
        let inner = if item.is_a::<Type>() { None } else { vm.getattr_opt(item, name)? };
        match inner.as_ref().and_then(Value::downcast::<Tuple>) {
            Some(inner) if !inner.last().is_some_and(|last| last.same_word(&Value::ellipsis())) => {
                items.extend_from_slice(inner)
            }
            _ => items.push(item.clone()),
        }
    }
    Ok(items)
}

/// The `arguments` of `alias[subscript]`.
pub fn substitute(
    vm: &Vm,
    alias: &Value,
    arguments: &[Value],
    parameters: &[Value],
    subscript: &Value,
) -> PyResult<Vec<Value>> {
    if parameters.is_empty() {
        raise!(vm, TypeError, "{} is not a generic class", vm.repr(alias)?);
    }
    let mut given = Value::from(vm.new_tuple(spread(vm, subscript)?));
    for parameter in parameters {
        if let Some(prepare) =
            vm.getattr_opt(parameter, name!(vm, "__typing_prepare_subst__"))?.and_then(Value::unless_none)
        {
            given = vm.call_with(&prepare, &[alias, vm.new_tuple(items_of(&given).iter().cloned()).as_value()])?;
        }
    }
    let replacements = items_of(&given);
    if replacements.len() != parameters.len() {
        let (actual, expected) = (replacements.len(), parameters.len());
        let amount = if actual > expected { "many" } else { "few" };
        raise!(vm, TypeError, "Too {amount} arguments for {}; actual {actual}, expected {expected}", vm.repr(alias)?);
    }
    replace_all(vm, arguments, &|parameter| {
        Some(&replacements[parameters.iter().position(|other| other.is(parameter))?])
    })
}

type Replacements<'a> = &'a dyn Fn(&Value) -> Option<&'a Value>;

fn replace_all(vm: &Vm, arguments: &[Value], replacement_of: Replacements) -> PyResult<Vec<Value>> {
    vm.check_stack("")?;
    let mut replaced = Vec::new();
    for argument in arguments {
        if argument.is_a::<Type>() {
            replaced.push(argument.clone());
        } else if is_nested(argument) {
            let items = replace_all(vm, &vm.collect(argument)?, replacement_of)?;
            replaced.push(if argument.is_a::<Tuple>() { vm.new_tuple(items).into() } else { items.into_value(vm) });
        } else {
            let mark = vm.getattr_opt(argument, name!(vm, "__typing_is_unpacked_typevartuple__"))?;
            let (is_unpacked, result) =
                (vm.is_true(&mark.unwrap_or_default())?, replace_one(vm, argument, replacement_of)?);
            if is_unpacked && !result.is_a::<Tuple>() {
                let (class, given) = (argument.class().full_name(vm), result.class().full_name(vm));
                raise!(vm, TypeError, "expected __typing_subst__ of {class} objects to return a tuple, not {given}");
            }
            replaced.extend_from_slice(if is_unpacked { items_of(&result) } else { std::slice::from_ref(&result) });
        }
    }
    Ok(replaced)
}

fn replace_one(vm: &Vm, argument: &Value, replacement_of: Replacements) -> PyResult {
    if let Some(method) = vm.getattr_opt(argument, name!(vm, "__typing_subst__"))? {
        let Some(given) = replacement_of(argument) else {
            raise!(
                vm,
                TypeError,
                "argument {} with __typing_subst__ was not found in __parameters__",
                vm.repr(argument)?
            );
        };
        return vm.call_with(&method, &[given]);
    }
    let inner = vm.getattr_opt(argument, name!(vm, "__parameters__"))?;
    let Some(inner) = inner.as_ref().and_then(Value::downcast::<Tuple>).filter(|inner| !inner.is_empty()) else {
        return Ok(argument.clone());
    };
    let mut subscript = Vec::new();
    for parameter in inner.iter() {
        match replacement_of(parameter) {
            // Only a `TypeVarTuple` is iterable.
            Some(given) if parameter.class().slot(slot::__iter__).is_some() => {
                subscript.extend_from_slice(items_of(given))
            }
            given => subscript.push(given.unwrap_or(parameter).clone()),
        }
    }
    vm.getitem(argument, vm.new_tuple(subscript).as_value())
}
