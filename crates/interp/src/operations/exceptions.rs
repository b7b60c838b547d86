//! Raising exceptions, and what handlers do with them.

use super::{expect, malformed};
use crate::frame::Activation;
use crate::inspect::Traceback;
use krait_bytecode::code_flags;
use krait_runtime::prelude::*;

/// An exception on the stack, on its way up again.
pub fn resumed(vm: &Vm, exception: &Value) -> Error {
    expect::<BaseException>(vm, exception).map_or_else(|error| error, |exception| Error::resume(exception.to_ref()))
}

/// The instance that an operand of `raise` stands for, if it is an exception or a class of them.
fn instance_of(vm: &Vm, operand: &Value) -> PyResult<Option<Ref<BaseException>>> {
    match operand.downcast::<Type>() {
        Some(class) if class.derives_from::<BaseException>() => BaseException::instantiate(vm, class, &[]).map(Some),
        _ => Ok(operand.downcast().map(Obj::to_ref)),
    }
}

pub fn raise(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let Some(subject) = operands.first() else {
        return Err(vm
            .handled_exception()
            .map_or_else(|| error!(vm, RuntimeError, "No active exception to reraise"), Error::resume));
    };
    let Some(exception) = instance_of(vm, subject)? else {
        raise!(vm, TypeError, "exceptions must derive from BaseException")
    };
    if let Some(written) = operands.get(1) {
        let cause = instance_of(vm, written)?;
        if cause.is_none() && !written.is_none() {
            raise!(vm, TypeError, "exception causes must derive from BaseException");
        }
        exception.cause.set(cause);
        exception.suppress_context.set(true);
    }
    Err(vm.raise(exception))
}

/// Gives the exception that was being handled before.
pub fn begin_handling(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    Ok(vm.innermost_handled().exception.replace(Some(operands[0].clone())).unwrap_or_default())
}

pub fn end_handling(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    vm.innermost_handled().exception.set(operands[0].clone().unless_none());
    vm.check_handler_end().map(|()| Value::none())
}

pub fn matches(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    check_catchable(vm, &operands[1])?;
    Ok(class_matches(operands[0].class(), &operands[1]).into())
}

/// Gives what an `except*` clause catches and what it leaves.
pub fn split_group(vm: &Vm, frame: Activation, _: u32, operands: &[Value]) -> PyResult {
    let [exception, pattern] = operands else { return Err(malformed(vm)) };
    let (rest, caught) = match_group(vm, exception, pattern)?;
    if let Some(group) = caught.downcast::<BaseException>() {
        if !exception.is_a::<BaseExceptionGroup>() {
            Traceback::extend(vm, group, frame);
        }
        vm.innermost_handled().exception.set(Some(caught.clone()));
    }
    Ok((caught, rest).into_value(vm))
}

/// Calls the `__exit__` of a `with` statement whose body has raised.
pub fn exit_with(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let exception = expect::<BaseException>(vm, &operands[2])?;
    vm.call(
        &operands[0],
        &[exception.class().to_value(), exception.to_value(), exception.traceback.get().unwrap_or_default()],
    )
}

/// What leaves a generator in place of `exception`, which must not look like its end.
pub fn disguise_stop(vm: &Vm, code: &Code, exception: &Value) -> Value {
    let is_async_generator = code.has_flag(code_flags::ASYNC_GENERATOR);
    let stop = match () {
        () if exception.is_a::<StopIteration>() => "StopIteration",
        () if exception.is_a::<StopAsyncIteration>() && is_async_generator => "StopAsyncIteration",
        () => return exception.clone(),
    };
    let noun = match () {
        () if is_async_generator => "async generator",
        () if code.has_flag(code_flags::COROUTINE) => "coroutine",
        () => "generator",
    };
    error!(vm, RuntimeError, "{noun} raised {stop}").caused_by(resumed(vm, exception)).into_exception().into()
}
