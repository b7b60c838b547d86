//! Asynchronous generators, and the awaitables that drive them.
//!
//! The frame suspends both to await and to yield. What it yields is wrapped, so that the awaitable can tell the two
//! apart: it passes an await on, and ends with a yielded value as its result.

use super::objects::suspendable;
use super::protocol::{check_throw_arguments, stop_with};
use super::{Body, Outcome, State};
use crate::inspect;
use krait_runtime::prelude::*;
use krait_runtime::types::GenericAlias;
use std::cell::Cell;

/// A thread's settings for asynchronous code.
#[derive(Default)]
pub struct AsyncHooks {
    pub first_iteration: Field<Option<Value>>,
    pub finalizer: Field<Option<Value>>,
}

#[builtin(name = "async_generator_wrapped_value", bare)]
pub struct WrappedValue {
    pub value: Value,
}

#[builtin(name = "async_generator", export = "PyAsyncGen_Type", weakref, manual_trace, with(SHARED), item_size = 8)]
pub struct AsyncGenerator {
    pub body: Body,
}

suspendable!(AsyncGenerator, "ag_frame", "ag_code", "ag_suspended", "ag_await");

#[builtin]
impl AsyncGenerator {
    fn __aiter__(this: Value) -> Value {
        this
    }

    fn __anext__(this: Ref<Self>, vm: &Vm) -> PyResult<Sending> {
        Self::asend(this, vm, Value::none())
    }

    /// Return an awaitable that resumes the generator with a value.
    fn asend(this: Ref<Self>, vm: &Vm, value: Value) -> PyResult<Sending> {
        Ok(Sending { step: Step::new(vm, this)?, value })
    }

    /// Return an awaitable that raises an exception in the generator.
    fn athrow(this: Ref<Self>, vm: &Vm, arguments: &[Value]) -> PyResult<Throwing> {
        check_throw_arguments(vm, "athrow", arguments)?;
        Ok(Throwing { step: Step::new(vm, this)?, arguments: Some(arguments.to_vec()) })
    }

    /// Return an awaitable that raises GeneratorExit in the generator.
    fn aclose(this: Ref<Self>, vm: &Vm) -> PyResult<Throwing> {
        Ok(Throwing { step: Step::new(vm, this)?, arguments: None })
    }

    #[getter]
    fn ag_running(&self) -> bool {
        self.body.is_awaited.get()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unstarted,
    Started,
    Over,
}

/// What both awaitables are: one step of a generator.
struct Step {
    generator: Ref<AsyncGenerator>,
    progress: Cell<Progress>,
}

impl krait_runtime::object::Trace for Step {
    fn trace(&self, visitor: &mut krait_runtime::object::Visitor) {
        self.generator.trace(visitor);
    }
}

impl Step {
    fn new(vm: &Vm, generator: Ref<AsyncGenerator>) -> PyResult<Self> {
        if !generator.body.has_hooks.replace(true) {
            let hooks = vm.thread_state::<AsyncHooks>();
            generator.body.extra.set(hooks.finalizer.get());
            hooks.first_iteration.get().map(|hook| vm.call(&hook, &[generator.to_value()])).transpose()?;
        }
        Ok(Self { generator, progress: Cell::new(Progress::Unstarted) })
    }

    /// Claims the generator. Returns whether this is the awaitable's first resumption.
    fn begin(&self, vm: &Vm, methods: &str, prefix: &str) -> PyResult<bool> {
        match self.progress.replace(Progress::Over) {
            Progress::Over => raise!(vm, RuntimeError, "cannot reuse already awaited {methods}"),
            Progress::Unstarted if self.generator.body.is_awaited.get() => {
                raise!(vm, RuntimeError, "{prefix}asynchronous generator is already running")
            }
            progress => {
                self.progress.set(Progress::Started);
                self.generator.body.is_awaited.set(true);
                Ok(progress == Progress::Unstarted)
            }
        }
    }

    /// Passes on an await. Anything else ends the step, with the exception that tells the awaiting code how.
    fn end(&self, vm: &Vm, outcome: PyResult<Outcome>, is_closing: bool) -> PyResult {
        let body = &self.generator.body;
        let error = match outcome {
            Ok(Outcome::Yielded(value)) => match value.exact::<WrappedValue>() {
                None => return Ok(value),
                Some(_) if is_closing => error!(vm, RuntimeError, "async generator ignored GeneratorExit"),
                Some(wrapped) => stop_with(vm, wrapped.value.clone()),
            },
            Ok(Outcome::Returned(_)) => vm.new_error(StopAsyncIteration::class(), &[]),
            Err(error) => error,
        };
        self.progress.set(Progress::Over);
        body.is_awaited.set(false);
        if error.is::<StopAsyncIteration>() || error.is::<GeneratorExit>() {
            body.is_closed.set(true);
            if is_closing {
                return Err(stop_with(vm, Value::none()));
            }
        }
        Err(error)
    }

    fn close(&self, vm: &Vm, throw: impl FnOnce(&[Value]) -> PyResult) -> PyResult<()> {
        if self.progress.get() == Progress::Over {
            return Ok(());
        }
        match throw(&[GeneratorExit::class().to_value()]) {
            Ok(_) => raise!(vm, RuntimeError, "coroutine ignored GeneratorExit"),
            Err(error)
                if error.is::<StopIteration>() || error.is::<StopAsyncIteration>() || error.is::<GeneratorExit>() =>
            {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    fn warn_if_unstarted(&self, vm: &Vm, method: &str) -> PyResult<()> {
        if self.progress.get() != Progress::Unstarted {
            return Ok(());
        }
        let name = vm.repr(self.generator.body.qualname.get().as_value())?;
        vm.warn(RuntimeWarning::class(), &format!("coroutine method '{method}' of {name} was never awaited"), 1)
    }
}

/// The members of a class that has a `step`, `send` and `throw`.
macro_rules! awaitable {
    ($class:ident) => {
        #[builtin(AWAITABLE)]
        impl $class {
            fn __await__(this: Value) -> Value {
                this
            }

            fn __iter__(this: Value) -> Value {
                this
            }

            fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
                self.send(vm, Value::none()).map(Some)
            }

            fn close(&self, vm: &Vm) -> PyResult<()> {
                self.step.close(vm, |arguments| self.throw(vm, arguments))
            }
        }
    };
}

#[builtin(name = "async_generator_asend", with(AWAITABLE))]
pub struct Sending {
    step: Step,
    value: Value,
}

awaitable!(Sending);

#[builtin]
impl Sending {
    fn send(&self, vm: &Vm, value: Value) -> PyResult {
        let is_first = self.step.begin(vm, "__anext__()/asend()", "anext(): ")?;
        let value = if is_first && value.is_none() { self.value.clone() } else { value };
        self.step.end(vm, self.step.generator.body.resume(vm, Ok(value)), false)
    }

    fn throw(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
        self.step.begin(vm, "__anext__()/asend()", "anext(): ")?;
        let outcome = check_throw_arguments(vm, "throw", arguments)
            .and_then(|()| self.step.generator.body.throw(vm, arguments, true));
        self.step.end(vm, outcome, false)
    }

    fn __del__(&self, vm: &Vm) -> PyResult<()> {
        self.step.warn_if_unstarted(vm, "asend")
    }
}

#[builtin(name = "async_generator_athrow", with(AWAITABLE))]
pub struct Throwing {
    step: Step,
    /// `None` for `aclose`.
    arguments: Option<Vec<Value>>,
}

awaitable!(Throwing);

impl Throwing {
    fn begin(&self, vm: &Vm) -> PyResult<bool> {
        self.step.begin(vm, "aclose()/athrow()", if self.arguments.is_some() { "athrow(): " } else { "aclose(): " })
    }
}

#[builtin]
impl Throwing {
    fn send(&self, vm: &Vm, value: Value) -> PyResult {
        let (body, progress) = (&self.step.generator.body, self.step.progress.get());
        let is_due = progress == Progress::Unstarted && !body.is_awaited.get();
        if progress != Progress::Over && body.state.get() == State::Finished || is_due && body.is_closed.get() {
            self.step.progress.set(Progress::Over);
            let class =
                if body.state.get() == State::Finished { StopIteration::class() } else { StopAsyncIteration::class() };
            return Err(vm.new_error(class, &[]));
        }
        if is_due && !value.is_none() {
            raise!(vm, RuntimeError, "can't send non-None value to a just-started coroutine");
        }
        let outcome = match &self.arguments {
            _ if !self.begin(vm)? => body.resume(vm, Ok(value)),
            Some(arguments) => body.throw(vm, arguments, false),
            None => {
                body.is_closed.set(true);
                body.throw(vm, &[GeneratorExit::class().to_value()], false)
            }
        };
        self.step.end(vm, outcome, self.arguments.is_none())
    }

    fn throw(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
        self.begin(vm)?;
        let outcome = check_throw_arguments(vm, "throw", arguments)
            .and_then(|()| self.step.generator.body.throw(vm, arguments, true));
        self.step.end(vm, outcome, self.arguments.is_none())
    }

    fn __del__(&self, vm: &Vm) -> PyResult<()> {
        self.step.warn_if_unstarted(vm, if self.arguments.is_some() { "athrow" } else { "aclose" })
    }
}
