//! Making functions, and calls with `*` and `**`.

use super::{done, expect, malformed};
use crate::frame::Activation;
use krait_bytecode::function_attribute;
use krait_runtime::prelude::*;
use krait_runtime::types::Overwrite;

pub fn make_function(vm: &Vm, frame: Activation, _: u32, operands: &[Value]) -> PyResult {
    Ok(Function::new(vm, expect::<Code>(vm, &operands[0])?.to_ref(), frame.as_ref().globals().clone()).into())
}

pub fn set_function_attribute(vm: &Vm, _: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let (value, function) = (&operands[0], expect::<Function>(vm, &operands[1])?);
    function.will_change(vm);
    match arg {
        function_attribute::DEFAULTS => function.defaults.set(Some(expect::<Tuple>(vm, value)?.to_ref())),
        function_attribute::KWDEFAULTS => function.keyword_defaults.set(Some(expect::<Dict>(vm, value)?.to_ref())),
        function_attribute::ANNOTATIONS => function.annotations.set(Some(value.clone())),
        function_attribute::ANNOTATE => {
            if let Some(annotate) = value.exact::<Function>() {
                annotate.qualname.set(Str::concat(vm, &function.qualname.get(), name!(vm, ".__annotate__"))?);
            }
            function.annotate.set(Some(value.clone()));
        }
        function_attribute::CLOSURE => {
            let cells = expect::<Tuple>(vm, value)?;
            if !cells.iter().all(Value::is_exactly::<CellObject>) {
                return Err(malformed(vm));
            }
            function.closure.set(Some(cells.to_ref()));
        }
        _ => return Err(malformed(vm)),
    }
    Ok(operands[1].clone())
}

/// How messages name a callee.
fn describe(vm: &Vm, callee: &Value) -> PyResult<String> {
    let Some(qualname) = vm.getattr_opt(callee, name!(vm, "__qualname__"))? else {
        return Ok(vm.str(callee)?.to_string());
    };
    match vm.getattr_opt(callee, name!(vm, "__module__"))?.and_then(Value::unless_none) {
        Some(module) if !vm.equal(&module, &name!(vm, "builtins").as_value())? => {
            Ok(format!("{}.{}()", vm.str(&module)?, vm.str(&qualname)?))
        }
        _ => Ok(format!("{}()", vm.str(&qualname)?)),
    }
}

pub fn call_with_stars(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [callee, _, positional, keywords] = operands else { return Err(malformed(vm)) };
    if !vm.is_iterable(positional) {
        let (callee, class) = (describe(vm, callee)?, positional.type_name());
        raise!(vm, TypeError, "{callee} argument after * must be an iterable, not {class}");
    }
    let keywords = keywords.downcast::<Dict>().map(|keywords| &**keywords);
    vm.call_with_dict(callee, &Tuple::from_iterable(vm, positional)?, keywords)
}

pub fn merge_keywords(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [callee, keywords, mapping] = operands else { return Err(malformed(vm)) };
    let error = match expect::<Dict>(vm, keywords)?.merge(vm, mapping, Overwrite::Refuse) {
        Err(error) => error,
        merged => return done(merged),
    };
    if error.is::<AttributeError>() {
        let (callee, class) = (describe(vm, callee)?, mapping.type_name());
        raise!(vm, TypeError, "{callee} argument after ** must be a mapping, not {class}");
    }
    match &error.exception().arguments(vm)[..] {
        [key] if error.is::<KeyError>() => {
            raise!(
                vm,
                TypeError,
                "{} got multiple values for keyword argument '{}'",
                describe(vm, callee)?,
                vm.str(key)?
            )
        }
        _ => Err(error),
    }
}
