//! The native futures and tasks of asyncio.

mod awaiting;
mod future;
mod library;
mod registry;
mod running;
mod stepping;
mod task;

use future::Future;
use krait_runtime::prelude::*;
use task::Task;

pub static MODULES: &[&ModuleDef] = &[&_asyncio::MODULE];

/// Futures and tasks. Programs use them through asyncio.
#[builtin(module = "_asyncio", classes(Future, Task), with(registry::functions, running::functions))]
pub mod _asyncio {
    /// Record that one future is waiting for another.
    pub fn future_add_to_awaited_by(vm: &Vm, fut: &Value, waiter: &Value) -> PyResult<()> {
        fut.downcast::<Future>().filter(|_| waiter.is_a::<Future>()).map_or(Ok(()), |fut| fut.add_waiter(vm, waiter))
    }

    /// Record that one future has stopped waiting for another.
    pub fn future_discard_from_awaited_by(vm: &Vm, fut: &Value, waiter: &Value) -> PyResult<()> {
        let fut = fut.downcast::<Future>().filter(|_| waiter.is_a::<Future>());
        fut.map_or(Ok(()), |fut| fut.discard_waiter(vm, waiter))
    }
}
