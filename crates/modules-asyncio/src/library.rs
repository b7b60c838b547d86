//! Calls into the half of asyncio that is written in Python. It imports this module, so nothing is looked up early.

use krait_runtime::prelude::*;
use std::cell::OnceCell;

#[derive(Default)]
struct Cache {
    cancelled_error: OnceCell<Ref<Type>>,
    /// The keyword names of a call that ends in `context=...`.
    context_keyword: OnceCell<Ref<Tuple>>,
}

fn exception_class(vm: &Vm, name: &str) -> PyResult<Ref<Type>> {
    vm.convert(&vm.import_from("asyncio.exceptions", name)?)
}

pub fn cancelled_error(vm: &Vm) -> PyResult<&Type> {
    let cached = &vm.state::<Cache>().cancelled_error;
    if let Some(class) = cached.get() {
        return Ok(class);
    }
    let class = exception_class(vm, "CancelledError")?;
    Ok(cached.get_or_init(|| class))
}

#[cold]
pub fn invalid_state(vm: &Vm, message: &str) -> Error {
    exception_class(vm, "InvalidStateError")
        .map_or_else(|error| error, |class| vm.error_with_message(&class, format_args!("{message}")))
}

/// `module.function(*arguments)`.
pub fn call(vm: &Vm, module: &str, function: &str, arguments: &[&Value]) -> PyResult {
    vm.call_with(&vm.import_from(module, function)?, arguments)
}

/// `receiver.method(*arguments[:-1], context=arguments[-1])`.
pub fn call_with_context(vm: &Vm, receiver: &Value, method: &Str, arguments: &[Value]) -> PyResult<()> {
    let names = vm.state::<Cache>().context_keyword.get_or_init(|| vm.new_tuple([name!(vm, "context").to_value()]));
    let args = Args::with_names(arguments, Some(names));
    match vm.load_method(receiver, method)? {
        (function, true) => vm.call_with_first(&function, receiver, args),
        (attribute, false) => vm.call_args(&attribute, args),
    }
    .map(drop)
}

/// `event_loop.call_soon(*arguments[:-1], context=arguments[-1])`.
pub fn call_soon(vm: &Vm, event_loop: &Value, arguments: &[Value]) -> PyResult<()> {
    call_with_context(vm, event_loop, name!(vm, "call_soon"), arguments)
}

/// The event loop of anything that behaves as a future.
pub fn loop_of(vm: &Vm, future: &Value) -> PyResult {
    match vm.getattr_opt(future, name!(vm, "get_loop"))? {
        Some(get_loop) => vm.call(&get_loop, &[]),
        None => vm.getattr(future, name!(vm, "_loop")),
    }
}
