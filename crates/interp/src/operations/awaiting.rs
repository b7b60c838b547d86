//! The operands of `yield from`, `await` and `async for`.

use super::exceptions::resumed;
use crate::frame::Activation;
use crate::generator::{Coroutine, Generator, awaitable_iterator, is_coroutine};
use krait_bytecode::{AwaitSite, code_flags};
use krait_runtime::class::slot;
use krait_runtime::prelude::*;

pub fn delegate_for(vm: &Vm, frame: Activation, _: u32, operands: &[Value]) -> PyResult {
    let iterable = &operands[0];
    if iterable.is_exactly::<Coroutine>()
        && !frame.code().has_flag(code_flags::COROUTINE | code_flags::ITERABLE_COROUTINE)
    {
        raise!(vm, TypeError, "cannot 'yield from' a coroutine object in a non-coroutine generator");
    }
    if iterable.is_exactly::<Generator>() || iterable.is_exactly::<Coroutine>() {
        Ok(iterable.clone())
    } else {
        vm.iter(iterable)
    }
}

pub fn awaitable(vm: &Vm, _: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let value = &operands[0];
    if let Some(site) = AwaitSite::from_arg(arg).filter(|&site| site != AwaitSite::Plain)
        && !is_coroutine(value)
        && value.class().slot(slot::__await__).is_none()
    {
        let (method, class) = (site.name(), value.type_name());
        raise!(
            vm,
            TypeError,
            "'async with' received an object from {method} that does not implement __await__: {class}"
        );
    }
    if value.exact::<Coroutine>().is_some_and(|coroutine| coroutine.is_awaiting()) {
        raise!(vm, RuntimeError, "coroutine is being awaited already");
    }
    awaitable_iterator(vm, value)
}

pub fn async_iterator(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let Some(begin) = operands[0].class().slot(slot::__aiter__) else {
        raise!(vm, TypeError, "'async for' requires an object with __aiter__ method, got {}", operands[0].type_name());
    };
    let iterator = begin(vm, &operands[0])?;
    if iterator.class().slot(slot::__anext__).is_none() {
        let class = iterator.type_name();
        raise!(
            vm,
            TypeError,
            "'async for' received an object from __aiter__ that does not implement __anext__: {class}"
        );
    }
    Ok(iterator)
}

pub fn next_awaitable(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    let Some(advance) = operands[0].class().slot(slot::__anext__) else {
        raise!(
            vm,
            TypeError,
            "'async for' requires an iterator with __anext__ method, got {}",
            operands[0].type_name()
        );
    };
    let next = advance(vm, &operands[0])?;
    awaitable_iterator(vm, &next).map_err(|cause| {
        error!(vm, TypeError, "'async for' received an invalid object from __anext__: {}", next.type_name())
            .caused_by(cause)
    })
}

pub fn end_async_for(vm: &Vm, _: Activation, _: u32, operands: &[Value]) -> PyResult {
    if operands[1].is_a::<StopAsyncIteration>() { Ok(Value::none()) } else { Err(resumed(vm, &operands[1])) }
}
