//! The event loop and the task that each thread is running.

use crate::library;
use krait_runtime::prelude::*;

#[derive(Default)]
pub struct Running {
    event_loop: Field<Option<Value>>,
    pub task: Field<Option<Value>>,
}

impl Running {
    /// This thread's record, provided that it is running `event_loop`.
    #[inline]
    pub fn with_loop<'a>(vm: &'a Vm, event_loop: &Value) -> PyResult<&'a Self> {
        let running: &Self = vm.thread_state();
        if !running.event_loop.get().is_some_and(|own| own.is(event_loop)) {
            raise!(vm, RuntimeError, "loop {} is not the running loop", vm.repr(event_loop)?);
        }
        Ok(running)
    }

    fn task_of(&self, event_loop: &Value) -> Option<Value> {
        self.task.get().filter(|_| self.event_loop.get().is_some_and(|own| own.is(event_loop)))
    }

    #[inline]
    pub fn enter(&self, vm: &Vm, task: &Value) -> PyResult<()> {
        if let Some(current) = self.task.get() {
            let (task, current) = (vm.repr(task)?, vm.repr(&current)?);
            raise!(vm, RuntimeError, "Cannot enter into task {task} while another task {current} is being executed.");
        }
        self.task.set(Some(task.clone()));
        Ok(())
    }

    #[inline]
    pub fn leave(&self, vm: &Vm, task: &Value) -> PyResult<()> {
        let current = self.task.get().unwrap_or_default();
        if !current.is(task) {
            let (task, current) = (vm.repr(task)?, vm.repr(&current)?);
            raise!(vm, RuntimeError, "Invalid attempt to leave task {task} while task {current} is entered.");
        }
        self.task.set(None);
        Ok(())
    }
}

#[builtin]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let keywords = Dict::new(vm);
        keywords.define(vm, "after_in_child", vm.getattr(&module.as_value(), name!(vm, "_forget_current_task"))?);
        vm.call_with_dict(&vm.import_from("posix", "register_at_fork")?, &[], Some(&keywords)).map(drop)
    }

    /// Leave the thread without a task, as a forked child must be.
    fn _forget_current_task(vm: &Vm) {
        vm.thread_state::<Running>().task.set(None);
    }

    /// Return the event loop that this thread is running, or None.
    fn _get_running_loop(vm: &Vm) -> Option<Value> {
        vm.thread_state::<Running>().event_loop.get()
    }

    /// Record which event loop this thread is running.
    #[signature(r#loop, /)]
    fn _set_running_loop(vm: &Vm, event_loop: Value) {
        vm.thread_state::<Running>().event_loop.set(event_loop.unless_none());
    }

    /// Return the event loop that this thread is running, or raise RuntimeError.
    pub fn get_running_loop(vm: &Vm) -> PyResult {
        _get_running_loop(vm).ok_or_else(|| error!(vm, RuntimeError, "no running event loop"))
    }

    /// Return the event loop that this thread is running, or else the one that was set for it.
    pub fn get_event_loop(vm: &Vm) -> PyResult {
        if let Some(event_loop) = _get_running_loop(vm) {
            return Ok(event_loop);
        }
        let policy = library::call(vm, "asyncio.events", "_get_event_loop_policy", &[])?;
        vm.call_method(&policy, name!(vm, "get_event_loop"), &[])
    }

    /// Return the task that an event loop is running, or None.
    #[signature(r#loop = None)]
    fn current_task(vm: &Vm, event_loop: Option<&Value>) -> PyResult<Option<Value>> {
        let Some(event_loop) = event_loop else {
            return Ok(vm.thread_state::<Running>().task_of(&get_running_loop(vm)?));
        };
        let mut found = vm.thread_state::<Running>().task_of(event_loop);
        if found.is_none() {
            vm.for_each_thread(|_, thread| {
                found = found.take().or(thread.thread_state::<Running>().task_of(event_loop))
            });
        }
        Ok(found)
    }

    /// Make a task the current one of the running loop, which must have none.
    #[signature(r#loop, task)]
    fn _enter_task(vm: &Vm, event_loop: &Value, task: &Value) -> PyResult<()> {
        Running::with_loop(vm, event_loop)?.enter(vm, task)
    }

    /// Undo _enter_task().
    #[signature(r#loop, task)]
    fn _leave_task(vm: &Vm, event_loop: &Value, task: &Value) -> PyResult<()> {
        Running::with_loop(vm, event_loop)?.leave(vm, task)
    }

    /// Replace the current task of the running loop, and return the old one or None.
    #[signature(r#loop, task)]
    fn _swap_current_task(vm: &Vm, event_loop: &Value, task: Value) -> PyResult<Option<Value>> {
        Ok(Running::with_loop(vm, event_loop)?.task.replace(task.unless_none()))
    }
}
