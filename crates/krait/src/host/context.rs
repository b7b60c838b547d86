//! An interpreter together with the limits that calls into it run under. Each handle has the context of the call that made it.

use super::link::Link;
use crate::{Error, Limit, Limits};
use krait_runtime::heap::Generation;
use krait_runtime::limits::Terms;
use krait_runtime::{Field, PyResult, Vm};
use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// What a call may allocate although earlier ones have used up the limit, so that it can look at what they left, or free it.
const MARGIN: usize = 256 << 10;

pub struct Context {
    pub link: Arc<Link>,
    is_limited: bool,
    /// Its `memory` is a scope's.
    limits: Limits,
    /// The interpreter's limit on memory.
    heap_limit: Option<usize>,
    /// What the scope's calls have added to the heap.
    growth: AtomicUsize,
}

#[derive(Default)]
struct Outermost(OnceCell<Arc<Context>>);

/// The context of the thread's innermost call that has limits.
#[derive(Default)]
struct Running(Field<Option<Arc<Context>>>);

struct Restore<'a>(&'a Running, Option<Arc<Context>>);

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        self.0.0.set(self.1.take());
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.link.abandoned_bytes.fetch_add(*self.growth.get_mut(), Relaxed);
    }
}

impl Context {
    pub fn for_interpreter(vm: &Vm, limits: Limits) -> Arc<Self> {
        let (is_limited, heap_limit, limits) = (!limits.is_none(), limits.memory, Limits { memory: None, ..limits });
        let context = Arc::new(Self { link: Link::new(vm), is_limited, limits, heap_limit, growth: 0.into() });
        vm.state::<Outermost>().0.get_or_init(|| context).clone()
    }

    /// A context with `limits`, and with this one's where those say nothing.
    pub fn within(self: &Arc<Self>, limits: Limits) -> Arc<Self> {
        if limits.is_none() {
            return self.clone();
        }
        let limits = Limits {
            time: limits.time.or(self.limits.time),
            memory: limits.memory.or(self.limits.memory),
            recursion: limits.recursion.or(self.limits.recursion),
            cancellation: limits.cancellation.or_else(|| self.limits.cancellation.clone()),
        };
        Arc::new(Self {
            link: self.link.clone(),
            is_limited: true,
            limits,
            heap_limit: self.heap_limit,
            growth: 0.into(),
        })
    }

    /// `None` once the interpreter has let go of the host's objects.
    pub fn current(vm: &Vm) -> Option<Arc<Self>> {
        let running = vm.is_limited().then(|| vm.thread_state::<Running>().0.get()).flatten();
        running.or_else(|| vm.state::<Outermost>().0.get().cloned()).filter(|context| context.link.leads_to(vm))
    }

    /// Runs `body` in the interpreter, under the limits.
    #[inline(always)]
    pub fn run<T>(self: &Arc<Self>, body: impl FnOnce(&Vm) -> PyResult<T>) -> Result<T, Error> {
        self.link.enter(
            #[inline(always)]
            |vm| match self.is_limited {
                false => body(vm).map_err(|error| Error::from_exception(vm, &error)),
                true => self.run_limited(vm, body),
            },
        )
    }

    #[inline(never)]
    fn run_limited<T>(self: &Arc<Self>, vm: &Vm, body: impl FnOnce(&Vm) -> PyResult<T>) -> Result<T, Error> {
        let (mut body, mut result) = (Some(body), None);
        self.enforce(vm, &mut || body.take().map_or(Ok(()), |body| body(vm).map(|value| result = Some(value))))?;
        Ok(result.expect("the body has succeeded"))
    }

    fn enforce(self: &Arc<Self>, vm: &Vm, body: &mut dyn FnMut() -> PyResult<()>) -> Result<(), Error> {
        let running = vm.thread_state::<Running>();
        let outer = Restore(running, running.0.replace(Some(self.clone())));
        if outer.1.as_ref().is_some_and(|outer| Arc::ptr_eq(outer, self)) {
            return body().map_err(|error| Error::from_exception(vm, &error));
        }
        // Garbage would count as others' memory, and this scope would get its room as well when it was collected.
        if self.limits.memory.is_some()
            && self.link.abandoned_bytes.load(Relaxed) > (4 * MARGIN).max(vm.heap().bytes_in_use() / 8)
        {
            self.link.abandoned_bytes.store(0, Relaxed);
            let _call = vm.limit(self.time_terms());
            vm.collector().collect(vm, Generation::All);
        }
        // Whatever the scope has added and others have since freed is no longer the scope's.
        let others = vm.heap().bytes_in_use().saturating_sub(self.growth.load(Relaxed));
        let call = vm.limit(self.terms(vm, others));
        let outcome = vm.check_stop().and_then(|()| body()).map_err(|error| Error::from_exception(vm, &error));
        let stop = call.settle();
        let outcome = match (outcome, stop) {
            (Err(error), Some(stop)) if error.limit == Some(stop.into()) => Err(error),
            (_, Some(stop)) => Err(Error::stopped(stop)),
            (Err(error), None) if self.limits.recursion.is_some() && error.class == "RecursionError" => {
                Err(Error { limit: Some(Limit::Recursion), ..error })
            }
            (outcome, None) => outcome,
        };
        // The exception's frames go under the limits too, since finalisers may run.
        vm.raised_stop().inspect(|raised| raised.exception().traceback.set(None));
        drop(call);
        self.growth.store(vm.heap().bytes_in_use().saturating_sub(others), Relaxed);
        outcome
    }

    /// `others` is the part of the heap that is not the scope's.
    fn terms(&self, vm: &Vm, others: usize) -> Terms {
        let scope_limit = self.limits.memory.map(|memory| others.saturating_add(memory));
        let with_margin =
            |limit: usize| (vm.heap().bytes_in_use() + MARGIN).clamp(limit, limit.saturating_add(2 * MARGIN));
        let depth = vm.recursion_limit.get() - vm.recursion_remaining.get();
        Terms {
            ceiling: scope_limit.into_iter().chain(self.heap_limit).min().map(with_margin),
            depth: self.limits.recursion.map(|more| depth.saturating_add_unsigned(more)),
            ..self.time_terms()
        }
    }

    pub fn time_terms(&self) -> Terms {
        let deadline = self.limits.time.and_then(|time| Instant::now().checked_add(time));
        Terms { deadline, cancellation: self.limits.cancellation.clone(), ..Terms::default() }
    }
}
