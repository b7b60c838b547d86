//! What `await` waits for.

use super::{Coroutine, Generator};
use krait_bytecode::code_flags;
use krait_runtime::class::slot;
use krait_runtime::prelude::*;

/// A coroutine, or a generator that `types.coroutine` has marked as one.
#[inline]
pub fn is_coroutine(value: &Value) -> bool {
    value.is_exactly::<Coroutine>()
        || value
            .exact::<Generator>()
            .is_some_and(|generator| generator.body.code.has_flag(code_flags::ITERABLE_COROUTINE))
}

/// The iterator that awaiting `value` delegates to.
pub fn awaitable_iterator(vm: &Vm, value: &Value) -> PyResult {
    if is_coroutine(value) {
        return Ok(value.clone());
    }
    let Some(begin) = value.class().slot(slot::__await__) else {
        raise!(vm, TypeError, "'{}' object can't be awaited", value.type_name());
    };
    match begin(vm, value)? {
        iterator if is_coroutine(&iterator) => raise!(vm, TypeError, "__await__() returned a coroutine"),
        iterator if vm.is_iterator(&iterator) => Ok(iterator),
        other => raise!(vm, TypeError, "__await__() returned non-iterator of type '{}'", other.type_name()),
    }
}

impl Coroutine {
    #[inline]
    pub fn is_awaiting(&self) -> bool {
        self.body.delegate().is_some()
    }
}
