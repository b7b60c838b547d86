//! The `generator` and `coroutine` classes, and the members that all three kinds share.

use super::protocol::{check_throw_arguments, stop_with};
use super::{Body, Outcome, State};
use crate::frame::Activation;
use crate::inspect;
use krait_runtime::prelude::*;
use krait_runtime::types::GenericAlias;

/// The members of a class whose payload is a `Body`, with its own names for the introspective ones.
macro_rules! suspendable {
    ($class:ident, $frame:literal, $code:literal, $suspended:literal, $delegate:literal) => {
        impl krait_runtime::object::Trace for $class {
            fn trace(&self, visitor: &mut krait_runtime::object::Visitor) {
                self.body.trace(visitor);
            }

            fn clear_references(&self) {
                self.body.clear_references();
            }

            #[inline(always)]
            fn is_spent(&self) -> bool {
                self.body.state.get() == State::Finished
            }
        }

        #[builtin(SHARED)]
        impl $class {
            fn __repr__(this: &Obj<Self>) -> String {
                format!("<{} object {} at {:#x}>", Self::NAME, this.body.qualname.get(), this.as_value().id())
            }

            fn __del__(&self, vm: &Vm) {
                self.body.finalize(vm);
            }

            #[classmethod]
            fn __class_getitem__(cls: &Type, vm: &Vm, item: &Value) -> PyResult {
                GenericAlias::create(vm, &cls.as_value(), item)
            }

            #[getter]
            fn __name__(&self) -> Ref<Str> {
                self.body.name.get()
            }

            #[setter]
            fn set___name__(&self, vm: &Vm, name: Option<&Value>) -> PyResult<()> {
                $crate::generator::objects::rename(vm, &self.body.name, "__name__", name)
            }

            #[getter]
            fn __qualname__(&self) -> Ref<Str> {
                self.body.qualname.get()
            }

            #[setter]
            fn set___qualname__(&self, vm: &Vm, name: Option<&Value>) -> PyResult<()> {
                $crate::generator::objects::rename(vm, &self.body.qualname, "__qualname__", name)
            }

            #[getter($frame)]
            fn frame(&self, vm: &Vm) -> Option<Ref<$crate::FrameObject>> {
                (self.body.state.get() != State::Finished).then(|| inspect::frame_object(vm, self.body.frame()))
            }

            #[getter($code)]
            fn code(&self) -> &Ref<Code> {
                &self.body.code
            }

            #[getter($suspended)]
            fn suspended(&self) -> bool {
                self.body.state.get() == State::Suspended
            }

            /// The object being waited for, or None.
            #[getter($delegate)]
            fn delegate(&self) -> Option<Value> {
                self.body.delegate()
            }
        }
    };
}

pub(super) use suspendable;

/// `send`, `throw` and `close`, for a class from which `$body` reaches a `Body`.
macro_rules! driven {
    ($class:ident, $($body:ident).+) => {
        #[builtin(DRIVEN)]
        impl $class {
            /// Resume with a value. Return the next value yielded, or raise StopIteration.
            fn send(&self, vm: &Vm, value: Value) -> PyResult {
                self.$($body).+.resume(vm, Ok(value))?.or_stop(vm)
            }

            /// Resume by raising an exception. Return the next value yielded, or raise StopIteration.
            fn throw(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
                check_throw_arguments(vm, "throw", arguments)?;
                self.$($body).+.throw(vm, arguments, true)?.or_stop(vm)
            }

            /// Raise GeneratorExit at the suspension.
            fn close(&self, vm: &Vm) -> PyResult {
                self.$($body).+.close(vm)
            }
        }
    };
}

pub(super) fn rename(vm: &Vm, field: &Field<Ref<Str>>, attribute: &str, name: Option<&Value>) -> PyResult<()> {
    let name = name.and_then(Value::downcast::<Str>);
    field.set(name.ok_or_else(|| error!(vm, TypeError, "{attribute} must be set to a string object"))?.to_ref());
    Ok(())
}

#[inline]
fn advance(vm: &Vm, body: &Body) -> PyResult<Option<Value>> {
    match body.resume(vm, Ok(Value::none()))? {
        Outcome::Yielded(value) => Ok(Some(value)),
        Outcome::Returned(value) if value.is_none() => Ok(None),
        Outcome::Returned(value) => Err(stop_with(vm, value)),
    }
}

#[builtin(name = "generator", export = "PyGen_Type", weakref, manual_trace, with(SHARED, DRIVEN), item_size = 8)]
pub struct Generator {
    pub body: Body,
}

suspendable!(Generator, "gi_frame", "gi_code", "gi_suspended", "gi_yieldfrom");
driven!(Generator, body);

#[builtin]
impl Generator {
    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        advance(vm, &self.body)
    }

    #[getter]
    fn gi_running(&self) -> bool {
        self.body.state.get() == State::Running
    }
}

#[builtin(name = "coroutine", export = "PyCoro_Type", weakref, manual_trace, with(SHARED, DRIVEN), item_size = 8)]
pub struct Coroutine {
    pub body: Body,
}

suspendable!(Coroutine, "cr_frame", "cr_code", "cr_suspended", "cr_await");
driven!(Coroutine, body);

#[builtin]
impl Coroutine {
    fn __await__(this: Ref<Self>) -> CoroutineWrapper {
        CoroutineWrapper { coroutine: this }
    }

    #[getter]
    fn cr_running(&self) -> bool {
        self.body.state.get() == State::Running
    }

    #[getter]
    fn cr_origin(&self) -> Option<Value> {
        self.body.extra.get()
    }
}

/// The iterator that drives a coroutine.
#[builtin(name = "coroutine_wrapper", with(DRIVEN))]
pub struct CoroutineWrapper {
    coroutine: Ref<Coroutine>,
}

driven!(CoroutineWrapper, coroutine.body);

#[builtin]
impl CoroutineWrapper {
    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        advance(vm, &self.coroutine.body)
    }
}

/// Where the coroutine whose frame this is was called from, if the thread records that.
#[inline]
pub(super) fn origin(vm: &Vm, frame: Activation) -> Option<Value> {
    let depth = Some(vm.coroutine_origin_depth.get()).filter(|&depth| depth > 0)?;
    let callers = std::iter::successors(frame.as_ref().caller(), |frame| frame.caller()).take(depth);
    let places = callers.map(|frame| (frame.code().filename.get(), frame.line(), &frame.code().name).into_value(vm));
    Some(vm.new_tuple(places.collect::<Vec<_>>()).into())
}

pub(super) fn warn_never_awaited(vm: &Vm, body: &Body, coroutine: &Value) -> PyResult {
    if let Ok(warn) = vm.import_from("warnings", "_warn_unawaited_coroutine") {
        match vm.call_with(&warn, &[coroutine]) {
            Err(error) if !error.is::<RuntimeWarning>() => {
                vm.write_unraisable_about(error, "finalizing coroutine", coroutine);
            }
            outcome => return outcome,
        }
    }
    vm.warn(RuntimeWarning::class(), &format!("coroutine '{}' was never awaited", body.qualname.get()), 1)
        .map(|()| Value::none())
}
