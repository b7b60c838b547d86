//! `send`, `throw` and `close`.

use super::{AsyncGenerator, Body, Coroutine, State};
use krait_runtime::prelude::*;

pub enum Outcome {
    Yielded(Value),
    Returned(Value),
}

impl Outcome {
    /// As a method reports it: a return becomes `StopIteration`.
    pub(super) fn or_stop(self, vm: &Vm) -> PyResult {
        match self {
            Self::Yielded(value) => Ok(value),
            Self::Returned(value) => Err(stop_with(vm, value)),
        }
    }
}

pub fn stop_with(vm: &Vm, value: Value) -> Error {
    vm.new_error(StopIteration::class(), value.unless_none().as_slice())
}

/// The value that a `StopIteration` carries. Any other error goes on.
pub fn stop_value(error: Error) -> PyResult {
    let value = error.exception().as_value().downcast::<StopIteration>().map(|stop| stop.value.get());
    value.ok_or(error)
}

/// Sends a value by way of the receiver's methods. If it raises `StopIteration`, so does this.
#[inline]
pub fn advance(vm: &Vm, receiver: &Value, sent: Value) -> PyResult<Option<Value>> {
    match sent.is_none() && vm.is_iterator(receiver) {
        true => vm.next_or_stop(receiver),
        false => vm.call_method(receiver, name!(vm, "send"), &[sent]).map(Some),
    }
}

/// Sends a value to any iterator, as `yield from` does.
pub fn send(vm: &Vm, receiver: &Value, sent: Value) -> PyResult<Outcome> {
    if let Some(body) = Body::of_delegate(receiver) {
        return body.resume(vm, Ok(sent));
    }
    match advance(vm, receiver, sent) {
        Ok(item) => Ok(item.map_or(Outcome::Returned(Value::none()), Outcome::Yielded)),
        Err(error) => stop_value(error).map(Outcome::Returned),
    }
}

/// Checks the arguments of a `throw` or `athrow` method.
pub fn check_throw_arguments(vm: &Vm, method: &str, arguments: &[Value]) -> PyResult<()> {
    match arguments.len() {
        0 => raise!(vm, TypeError, "{method} expected at least 1 argument, got 0"),
        1 => Ok(()),
        2 | 3 => {
            let message = format!(
                "the (type, exc, tb) signature of {method}() is deprecated, use the single-arg signature instead."
            );
            vm.warn(DeprecationWarning::class(), &message, 1)
        }
        count => raise!(vm, TypeError, "{method} expected at most 3 arguments, got {count}"),
    }
}

/// The exception that `throw(*arguments)` stands for. The inner error is thrown; the outer one is the caller's.
pub fn exception_to_throw(vm: &Vm, arguments: &[Value]) -> PyResult<Error> {
    let [subject, value, traceback] =
        [0, 1, 2].map(|index| arguments.get(index).and_then(|value| value.clone().unless_none()));
    if traceback.as_ref().is_some_and(|traceback| !traceback.is_a::<crate::Traceback>()) {
        raise!(vm, TypeError, "throw() third argument must be a traceback object");
    }
    let subject = subject.unwrap_or_default();
    let exception = match (subject.downcast::<Type>().filter(|class| class.derives_from::<BaseException>()), value) {
        (Some(class), Some(value)) if value.class().is_subtype(class) => {
            value.into_ref().map_err(|_| vm.memory_error())
        }
        (Some(class), Some(value)) => match value.downcast::<Tuple>() {
            Some(values) => BaseException::instantiate(vm, class, values),
            None => BaseException::instantiate(vm, class, std::slice::from_ref(&value)),
        },
        (Some(class), None) => BaseException::instantiate(vm, class, &[]),
        (None, value) => match subject.downcast::<BaseException>() {
            Some(_) if value.is_some() => raise!(vm, TypeError, "instance exception may not have a separate value"),
            Some(exception) => Ok(exception.to_ref()),
            None => {
                let class = subject.type_name();
                raise!(
                    vm,
                    TypeError,
                    "exceptions must be classes or instances deriving from BaseException, not {class}"
                )
            }
        },
    };
    let exception = exception.unwrap_or_else(Error::into_exception);
    traceback.inspect(|traceback| exception.traceback.set(Some(traceback.clone())));
    Ok(Error::resume(exception))
}

fn close_delegate(vm: &Vm, delegate: &Value) -> PyResult<()> {
    if let Some(body) = Body::of_delegate(delegate) {
        return body.close(vm).map(drop);
    }
    match vm.getattr_opt(delegate, name!(vm, "close")) {
        Ok(method) => method.map_or(Ok(()), |method| vm.call(&method, &[]).map(drop)),
        Err(error) => {
            vm.write_unraisable_about(error, "closing generator", delegate);
            Ok(())
        }
    }
}

impl Body {
    fn is<T: Class>(&self) -> bool {
        self.object().class().is(T::class())
    }

    /// What messages call it.
    pub(super) fn noun(&self) -> &'static str {
        match () {
            () if self.is::<Coroutine>() => "coroutine",
            () if self.is::<AsyncGenerator>() => "async generator",
            () => "generator",
        }
    }

    /// Goes on with a value, or with an exception raised at the suspension.
    #[inline(always)]
    pub fn resume(&self, vm: &Vm, sent: PyResult) -> PyResult<Outcome> {
        match sent {
            Ok(value) if self.accepts(&value) => match self.inner_generator() {
                Some(_) if !crate::observe::is_on(vm) => self.resume_chain(vm, value),
                _ => self.run(vm, Ok(value)).map(|value| self.outcome(value)),
            },
            sent => self.resume_otherwise(vm, sent),
        }
    }

    #[inline(never)]
    fn resume_otherwise(&self, vm: &Vm, sent: PyResult) -> PyResult<Outcome> {
        if sent.is_ok() || !self.is_suspended() {
            self.refuse(vm, sent)
        } else {
            self.run(vm, sent).map(|value| self.outcome(value))
        }
    }

    /// What the value that the frame has just given is.
    #[inline(always)]
    pub(super) fn outcome(&self, value: Value) -> Outcome {
        if self.state.get() == State::Finished { Outcome::Returned(value) } else { Outcome::Yielded(value) }
    }

    #[cold]
    pub(super) fn refuse(&self, vm: &Vm, sent: PyResult) -> PyResult<Outcome> {
        match self.state.get() {
            State::Finished if self.is::<Coroutine>() => {
                raise!(vm, RuntimeError, "cannot reuse already awaited coroutine")
            }
            State::Finished => sent.map(|_| Outcome::Returned(Value::none())),
            State::Running => raise!(vm, ValueError, "{} already executing", self.noun()),
            _ => raise!(vm, TypeError, "can't send non-None value to a just-started {}", self.noun()),
        }
    }

    /// With `closes_delegate`, `GeneratorExit` closes what is being awaited instead of being thrown into it.
    pub(super) fn throw(&self, vm: &Vm, arguments: &[Value], closes_delegate: bool) -> PyResult<Outcome> {
        vm.check_stack("")?;
        if let Some(delegate) = self.delegate() {
            let class = arguments[0].downcast::<Type>().map_or(arguments[0].class(), |class| class);
            let result = match Body::of_delegate(&delegate) {
                _ if closes_delegate && class.derives_from::<GeneratorExit>() => {
                    self.while_delegating(vm, || close_delegate(vm, &delegate)).err().map(Err)
                }
                Some(inner) => {
                    Some(self.while_delegating(vm, || inner.throw(vm, arguments, closes_delegate)?.or_stop(vm)))
                }
                None => {
                    let method = vm.getattr_opt(&delegate, name!(vm, "throw"))?;
                    method.map(|method| self.while_delegating(vm, || vm.call(&method, arguments)))
                }
            };
            drop(delegate);
            if let Some(result) = result {
                return result.map(Outcome::Yielded).or_else(|error| self.resume(vm, Err(error)));
            }
        }
        self.resume(vm, Err(exception_to_throw(vm, arguments)?))
    }

    /// Returns what the frame returned.
    pub(super) fn close(&self, vm: &Vm) -> PyResult {
        vm.check_stack("")?;
        let failure =
            self.delegate().and_then(|delegate| self.while_delegating(vm, || close_delegate(vm, &delegate)).err());
        if self.state.get() == State::Finished
            || failure.is_none() && self.is_suspended() && self.has_nothing_to_run(vm)
        {
            self.discard(vm);
            return Ok(Value::none());
        }
        match self.resume(vm, Err(failure.unwrap_or_else(|| vm.new_error(GeneratorExit::class(), &[])))) {
            Ok(Outcome::Yielded(_)) => raise!(vm, RuntimeError, "{} ignored GeneratorExit", self.noun()),
            Ok(Outcome::Returned(value)) => Ok(value),
            Err(error) if error.is::<GeneratorExit>() => Ok(Value::none()),
            Err(error) => Err(error),
        }
    }

    /// Whether [`Self::finalize`] would only release the frame.
    pub fn is_idle(&self, vm: &Vm) -> bool {
        self.state.get() == State::Finished
            || self.is::<super::Generator>()
                && self.is_suspended()
                && self.delegate().is_none()
                && self.has_nothing_to_run(vm)
    }

    /// What happens to an unfinished one when it is about to be destroyed.
    pub(crate) fn finalize(&self, vm: &Vm) {
        if self.state.get() == State::Finished {
            return;
        }
        let this = self.object().to_value();
        let (outcome, activity) =
            match self.extra.get().filter(|_| self.is::<AsyncGenerator>() && !self.is_closed.get()) {
                Some(finalizer) => (vm.call_with(&finalizer, &[&this]), "finalizing generator"),
                None if self.is::<Coroutine>() && self.state.get() == State::Created => {
                    (super::objects::warn_never_awaited(vm, self, &this), "finalizing coroutine")
                }
                None => (self.close(vm), "closing generator"),
            };
        if let Err(error) = outcome {
            vm.write_unraisable_about(error, activity, &this);
        }
    }
}
