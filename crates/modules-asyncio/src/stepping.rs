//! Running a task's coroutine from one suspension to the next.
//!
//! A pending task is always in one of three places: running, scheduled as a [`Step`], or registered as a [`Wakeup`]
//! with the future that it awaits.

use crate::future::Future;
use crate::running::Running;
use crate::task::{Task, pass_on_cancellation};
use crate::{_asyncio, library, registry};
use krait_interp::generator::{self, Generator, Outcome};
use krait_modules_objects::contextvars::Context;
use krait_runtime::prelude::*;

type Thrown = Option<Ref<BaseException>>;

/// The callback with which an event loop resumes a task.
#[builtin(name = "_asyncio.TaskStepMethWrapper")]
struct Step {
    #[get("__self__")]
    task: Ref<Task>,
    thrown: Thrown,
}

#[builtin]
impl Step {
    fn __call__(&self, vm: &Vm) -> PyResult<()> {
        step(vm, &self.task, self.thrown.clone())
    }
}

/// The callback with which a future resumes the task that awaits it.
#[builtin(name = "_asyncio.TaskWakeup")]
struct Wakeup {
    #[get("__self__")]
    task: Ref<Task>,
}

#[builtin]
impl Wakeup {
    fn __call__(&self, vm: &Vm, future: &Value) -> PyResult<()> {
        _asyncio::future_discard_from_awaited_by(vm, future, self.task.as_value())?;
        let thrown = match Future::native(future) {
            Some(future) => future.retrieve(vm)?.err(),
            None => vm.call_method(future, name!(vm, "result"), &[]).err().map(Error::into_exception),
        };
        step(vm, &self.task, thrown)
    }

    /// What a future's `repr` shows.
    #[getter]
    fn __qualname__(&self) -> &'static str {
        "Task.task_wakeup"
    }
}

pub fn start_soon(vm: &Vm, task: &Obj<Task>, event_loop: &Value) -> PyResult<()> {
    schedule(vm, task, event_loop, None)?;
    registry::add(vm, task);
    Ok(())
}

/// Runs the first step inside whichever task is creating this one.
pub fn start_now(vm: &Vm, task: &Obj<Task>, event_loop: &Value) -> PyResult<()> {
    let context = task.context.get();
    let Some(context) = context.exact::<Context>() else {
        raise!(vm, TypeError, "an instance of Context was expected")
    };
    let running = Running::with_loop(vm, event_loop)?;
    let outer = running.task.replace(Some(task.to_value()));
    registry::add(vm, task);
    let outcome = Context::enter(context, vm, || advance(vm, task, event_loop, None));
    running.task.set(outer);
    if task.done() {
        task.coroutine.set(None);
    }
    outcome
}

fn schedule(vm: &Vm, task: &Obj<Task>, event_loop: &Value, thrown: Thrown) -> PyResult<()> {
    library::call_soon(vm, event_loop, &[Step { task: task.to_ref(), thrown }.into_value(vm), task.context.get()])
}

fn step(vm: &Vm, task: &Obj<Task>, mut thrown: Thrown) -> PyResult<()> {
    if task.done() {
        let (task, thrown) = (vm.repr(&task.as_value())?, vm.repr(&thrown.into_value(vm))?);
        return Err(library::invalid_state(vm, &format!("__step(): already done: {task} {thrown}")));
    }
    let event_loop = task.event_loop(vm)?;
    let running = Running::with_loop(vm, &event_loop)?;
    if task.must_cancel.replace(false) {
        let cancelled = library::cancelled_error(vm)?;
        if !thrown.as_ref().is_some_and(|thrown| thrown.class().is_subtype(cancelled)) {
            thrown = Some(task._make_cancelled_error(vm)?);
        }
    }
    task.awaited.set(None);
    running.enter(vm, &task.as_value())?;
    let outcome = advance(vm, task, &event_loop, thrown);
    running.leave(vm, &task.as_value()).and(outcome)
}

fn advance(vm: &Vm, task: &Obj<Task>, event_loop: &Value, thrown: Thrown) -> PyResult<()> {
    let coroutine = task.coroutine.get().ok_or_else(|| error!(vm, RuntimeError, "uninitialized Task object"))?;
    let outcome = match thrown {
        None => generator::send(vm, &coroutine, Value::none()),
        Some(thrown) => vm
            .call_method(&coroutine, name!(vm, "throw"), &[thrown.into()])
            .map(Outcome::Yielded)
            .or_else(|error| generator::stop_value(error).map(Outcome::Returned)),
    };
    match outcome {
        Ok(Outcome::Yielded(yielded)) => suspend(vm, task, event_loop, yielded),
        Ok(Outcome::Returned(result)) => finish(vm, task, Ok(result)),
        Err(error) => finish(vm, task, Err(error)),
    }
}

fn finish(vm: &Vm, task: &Obj<Task>, outcome: PyResult) -> PyResult<()> {
    task.link.unlink();
    let this = task.as_value();
    let future: &Obj<Future> = vm.convert(&this)?;
    match outcome {
        Ok(_) if task.must_cancel.replace(false) => {
            Future::cancel_with(future, vm, task.cancel_message(), None).map(drop)
        }
        Ok(result) => Future::set_result(future, vm, result),
        Err(error) if error.exception().class().is_subtype(library::cancelled_error(vm)?) => {
            Future::cancel_with(future, vm, None, Some(error.into_value(vm))).map(drop)
        }
        Err(error) => {
            Future::set_exception(future, vm, error.exception().to_value())?;
            if error.is::<KeyboardInterrupt>() || error.is::<SystemExit>() { Err(error) } else { Ok(()) }
        }
    }
}

/// Arranges for the task to go on after its coroutine has yielded.
fn suspend(vm: &Vm, task: &Obj<Task>, event_loop: &Value, yielded: Value) -> PyResult<()> {
    if yielded.is_none() {
        return schedule(vm, task, event_loop, None);
    }
    if let Some(objection) = objection_to(vm, task, event_loop, &yielded)? {
        let thrown = BaseException::instantiate(vm, RuntimeError::class(), &[objection.into_value(vm)])?;
        return schedule(vm, task, event_loop, Some(thrown));
    }
    _asyncio::future_add_to_awaited_by(vm, &yielded, &task.as_value())?;
    let (wakeup, context) = (Wakeup { task: task.to_ref() }.into_value(vm), task.context.get());
    if let Some(future) = Future::native(&yielded) {
        future.is_blocking.set(false);
        Future::add_done_callback(future, vm, wakeup, Some(context))?;
    } else {
        vm.setattr(&yielded, name!(vm, "_asyncio_future_blocking"), &Value::bool(false))?;
        library::call_with_context(vm, &yielded, name!(vm, "add_done_callback"), &[wakeup, context])?;
    }
    task.awaited.set(Some(yielded.clone()));
    if task.must_cancel.get() && pass_on_cancellation(vm, &yielded, task.cancel_message())? {
        task.must_cancel.set(false);
    }
    Ok(())
}

/// Why the task cannot wait for what its coroutine has yielded.
fn objection_to(vm: &Vm, task: &Obj<Task>, event_loop: &Value, yielded: &Value) -> PyResult<Option<String>> {
    let shown = || Ok::<_, Error>((vm.repr(&task.as_value())?, vm.repr(yielded)?));
    let (is_blocking, shares_loop) = match Future::native(yielded) {
        Some(future) => (future.is_blocking.get(), future.belongs_to(event_loop)),
        None => match vm.getattr_opt(yielded, name!(vm, "_asyncio_future_blocking"))?.and_then(Value::unless_none) {
            Some(flag) => (vm.is_true(&flag)?, library::loop_of(vm, yielded)?.is(event_loop)),
            None if yielded.is_a::<Generator>() => {
                let (task, yielded) = shown()?;
                return Ok(Some(format!(
                    "yield was used instead of yield from for generator in task {task} with {yielded}"
                )));
            }
            None => return Ok(Some(format!("Task got bad yield: {}", vm.repr(yielded)?))),
        },
    };
    if shares_loop && is_blocking && !yielded.is(&task.as_value()) {
        return Ok(None);
    }
    let (task, yielded) = shown()?;
    Ok(Some(match () {
        () if !shares_loop => format!("Task {task} got Future {yielded} attached to a different loop"),
        () if !is_blocking => format!("yield was used instead of yield from in task {task} with {yielded}"),
        () => format!("Task cannot await on itself: {task}"),
    }))
}
