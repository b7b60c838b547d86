//! `aiter` and `anext`.

use krait_bytecode::code_flags;
use krait_runtime::class::slot;
use krait_runtime::iterator_class;
use krait_runtime::prelude::*;

/// Awaits the next item of an asynchronous iterator, and gives a default at its end.
#[builtin(name = "anext_awaitable", with(ITERATOR))]
pub struct NextOrDefault {
    awaitable: Value,
    default: Value,
    /// What drives the awaitable, once it has started.
    driver: Field<Option<Value>>,
}

iterator_class!(NextOrDefault);

/// Whether the value is a generator from a function that `types.coroutine` has marked.
fn is_generator_coroutine(vm: &Vm, value: &Value) -> PyResult<bool> {
    let code = vm.getattr_opt(value, name!(vm, "gi_code"))?.filter(|_| vm.is_iterator(value));
    let code = code.as_ref().and_then(Value::downcast::<Code>);
    Ok(code.is_some_and(|code| code.flags.get() & code_flags::ITERABLE_COROUTINE != 0))
}

impl NextOrDefault {
    fn driver(&self, vm: &Vm) -> PyResult {
        if let Some(driver) = self.driver.get() {
            return Ok(driver);
        }
        let driver = match self.awaitable.class().slot(slot::__await__) {
            Some(start) => start(vm, &self.awaitable)?,
            None if is_generator_coroutine(vm, &self.awaitable)? => self.awaitable.clone(),
            None => raise!(vm, TypeError, "'{}' object can't be awaited", self.awaitable.type_name()),
        };
        if !vm.is_iterator(&driver) {
            raise!(vm, TypeError, "__await__() returned non-iterator of type '{}'", driver.type_name());
        }
        self.driver.set(Some(driver.clone()));
        Ok(driver)
    }

    fn with_default(&self, vm: &Vm, error: Error) -> Error {
        if !error.is::<StopAsyncIteration>() {
            return error;
        }
        vm.new_error(StopIteration::class(), std::slice::from_ref(&self.default))
    }

    fn forward(&self, vm: &Vm, method: &Str, arguments: &[Value]) -> PyResult {
        vm.call_method(&self.driver(vm)?, method, arguments).map_err(|error| self.with_default(vm, error))
    }
}

#[builtin]
impl NextOrDefault {
    fn __await__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        vm.next_or_stop(&self.driver(vm)?).map_err(|error| self.with_default(vm, error))
    }

    /// Resume the awaitable with a value.
    fn send(&self, vm: &Vm, arg: Value) -> PyResult {
        self.forward(vm, name!(vm, "send"), &[arg])
    }

    /// Raise an exception in the awaitable.
    fn throw(&self, vm: &Vm, args: &[Value]) -> PyResult {
        self.forward(vm, name!(vm, "throw"), args)
    }

    /// Raise GeneratorExit in the awaitable.
    fn close(&self, vm: &Vm) -> PyResult {
        self.forward(vm, name!(vm, "close"), &[])
    }
}

#[builtin]
pub mod functions {
    /// An asynchronous iterator over the object.
    fn aiter(vm: &Vm, async_iterable: &Value) -> PyResult {
        let Some(start) = async_iterable.class().slot(slot::__aiter__) else {
            raise!(vm, TypeError, "'{}' object is not an async iterable", async_iterable.type_name());
        };
        let iterator = start(vm, async_iterable)?;
        if iterator.class().slot(slot::__anext__).is_none() {
            raise!(vm, TypeError, "aiter() returned not an async iterator of type '{}'", iterator.type_name());
        }
        Ok(iterator)
    }

    /// An awaitable for the iterator's next item. At the end it gives default, or raises StopAsyncIteration.
    fn anext(vm: &Vm, async_iterator: &Value, default: Option<Value>) -> PyResult {
        let Some(advance) = async_iterator.class().slot(slot::__anext__) else {
            raise!(vm, TypeError, "'{}' object is not an async iterator", async_iterator.type_name());
        };
        let awaitable = advance(vm, async_iterator)?;
        Ok(match default {
            Some(default) => NextOrDefault { awaitable, default, driver: Field::default() }.into_value(vm),
            None => awaitable,
        })
    }
}
