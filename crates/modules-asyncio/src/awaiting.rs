//! What `await future` runs: it yields the future to the task once, then returns the result.

use crate::future::Future;
use krait_interp::generator::{check_throw_arguments, exception_to_throw, stop_with};
use krait_runtime::prelude::*;

/// The iterator behind awaiting a future.
#[builtin(name = "_asyncio.FutureIter")]
pub struct FutureIter {
    /// Empty once the iterator has been closed.
    future: Field<Option<Ref<Future>>>,
}

impl FutureIter {
    pub fn new(future: Ref<Future>) -> Self {
        Self { future: Some(future).into() }
    }
}

#[builtin]
impl FutureIter {
    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(future) = self.future.get() else { return Ok(None) };
        if future.done() {
            return future.result(vm)?.unless_none().map_or(Ok(None), |result| Err(stop_with(vm, result)));
        }
        if future.is_blocking.replace(true) {
            raise!(vm, RuntimeError, "await wasn't used with future");
        }
        Ok(Some(future.into()))
    }

    /// Resume. The value is ignored.
    fn send(&self, vm: &Vm, _value: &Value) -> PyResult {
        self.__next__(vm)?.ok_or_else(|| stop_with(vm, Value::none()))
    }

    /// Stop waiting, and raise an exception.
    fn throw(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
        check_throw_arguments(vm, "throw", arguments)?;
        let error = exception_to_throw(vm, arguments)?;
        self.close();
        Err(error)
    }

    /// Stop waiting.
    fn close(&self) {
        self.future.set(None);
    }
}
