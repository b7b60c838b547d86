//! The unfinished tasks, which `all_tasks` lists and nothing here keeps alive.
//!
//! Native tasks form a ring through their own memory, which costs far less than a weak reference each.
#![allow(unsafe_code)]

use crate::task::Task;
use crate::{library, running};
use krait_runtime::object::Header;
use krait_runtime::prelude::*;
use krait_runtime::types::Set;
use std::cell::{Cell, OnceCell};
use std::mem::offset_of;
use std::ptr::NonNull;

/// A place in the ring. A link that is in it does not move, and leaves before it is freed.
#[derive(Default)]
pub struct Link {
    previous: Cell<Option<NonNull<Link>>>,
    next: Cell<Option<NonNull<Link>>>,
}

impl Link {
    pub fn unlink(&self) {
        if let (Some(previous), Some(next)) = (self.previous.take(), self.next.take())
            && next != self.into()
        {
            // SAFETY: links in the ring are allocated.
            unsafe {
                previous.as_ref().next.set(Some(next));
                next.as_ref().previous.set(Some(previous));
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.unlink();
    }
}

#[derive(Default)]
struct Registry {
    /// The one link in the ring that is not a task's. The interpreter keeps its states in place.
    anchor: Link,
    /// A `WeakSet` of the scheduled tasks that are not native.
    foreign: OnceCell<Value>,
    /// Those that are in their eager first step.
    foreign_eager: OnceCell<Ref<Set>>,
}

pub fn add(vm: &Vm, task: &Obj<Task>) {
    let (anchor, link) = (&vm.state::<Registry>().anchor, &task.link);
    link.unlink();
    let last = anchor.previous.replace(Some(link.into())).unwrap_or(anchor.into());
    link.previous.set(Some(last));
    link.next.set(Some(anchor.into()));
    // SAFETY: links in the ring are allocated.
    unsafe { last.as_ref() }.next.set(Some(link.into()));
}

impl Registry {
    fn native_tasks(&self) -> Vec<Value> {
        // SAFETY: links in the ring are allocated, no code runs during the walk, and all but the anchor are in tasks.
        unsafe {
            std::iter::successors(self.anchor.next.get(), |link| link.as_ref().next.get())
                .take_while(|&link| link != (&self.anchor).into())
                .map(|link| link.byte_sub(size_of::<Header>() + offset_of!(Task, link)).cast::<Obj<Task>>().as_ref())
                // A task that is being destroyed has no references, and one that is waiting to be looks immortal.
                .filter(|task| task.header().reference_count().cast_signed() > 0)
                .map(Obj::to_value)
                .collect()
        }
    }

    fn foreign(&self, vm: &Vm) -> PyResult<&Value> {
        if let Some(tasks) = self.foreign.get() {
            return Ok(tasks);
        }
        let tasks = library::call(vm, "weakref", "WeakSet", &[])?;
        Ok(self.foreign.get_or_init(|| tasks))
    }

    fn foreign_eager(&self, vm: &Vm) -> &Ref<Set> {
        self.foreign_eager.get_or_init(|| Set::new(vm))
    }
}

fn is_pending_on(vm: &Vm, task: &Value, event_loop: &Value) -> PyResult<bool> {
    if let Some(task) = task.exact::<Task>() {
        return Ok(!task.done() && task.belongs_to(event_loop));
    }
    Ok(library::loop_of(vm, task)?.is(event_loop) && !vm.is_true(&vm.call_method(task, name!(vm, "done"), &[])?)?)
}

#[builtin]
pub mod functions {
    /// Return the set of an event loop's tasks that are not done.
    #[signature(r#loop = None)]
    fn all_tasks(vm: &Vm, event_loop: Option<Value>) -> PyResult<Ref<Set>> {
        let event_loop = event_loop.map_or_else(|| running::functions::get_running_loop(vm), Ok)?;
        let registry: &Registry = vm.state();
        // Eager tasks come first, because another thread may move one to the scheduled set meanwhile.
        let mut tasks = Vec::from_iter(registry.foreign_eager(vm).iter());
        if let Some(foreign) = registry.foreign.get() {
            tasks.extend(vm.collect(foreign)?);
        }
        tasks.extend(registry.native_tasks());
        let pending = Set::new(vm);
        for task in tasks {
            if is_pending_on(vm, &task, &event_loop)? {
                let hash = vm.hash(&task)?;
                pending.add_hashed(vm, task, hash)?;
            }
        }
        Ok(pending)
    }

    /// Make a scheduled task known to all_tasks().
    #[signature(task)]
    fn _register_task(vm: &Vm, task: Value) -> PyResult<()> {
        match task.downcast::<Task>() {
            Some(task) => add(vm, task),
            None => drop(vm.call_method(vm.state::<Registry>().foreign(vm)?, name!(vm, "add"), &[task])?),
        }
        Ok(())
    }

    /// Undo _register_task().
    #[signature(task)]
    fn _unregister_task(vm: &Vm, task: Value) -> PyResult<()> {
        match task.downcast::<Task>() {
            Some(task) => task.link.unlink(),
            None => drop(vm.call_method(vm.state::<Registry>().foreign(vm)?, name!(vm, "discard"), &[task])?),
        }
        Ok(())
    }

    /// Make a task known to all_tasks() during its eager first step.
    #[signature(task)]
    fn _register_eager_task(vm: &Vm, task: &Value) -> PyResult<()> {
        vm.state::<Registry>().foreign_eager(vm).add_hashed(vm, task.clone(), vm.hash(task)?)
    }

    /// Undo _register_eager_task().
    #[signature(task)]
    fn _unregister_eager_task(vm: &Vm, task: &Value) -> PyResult<()> {
        vm.state::<Registry>().foreign_eager(vm).discard_hashed(vm, task, vm.hash(task)?).map(drop)
    }
}
