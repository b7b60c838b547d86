//! `sys.monitoring`, `sys.settrace` and `sys.setprofile`, which cost nothing while they are off.
//!
//! All three are *tools* that ask for events. A thread that any of them concerns keeps a bit set in its poll word, which
//! keeps it out of compiled code, and makes each frame that starts or resumes cross over to a second translation of its
//! code, the [`Observed`] one. Frames that are under way cross at their next instruction, because their units are *armed*
//! with a handler that does so. A frame that is no longer watched crosses back at its next loop.

mod code;
mod delivery;
mod event;
pub mod foreign;
pub mod hooks;
pub mod jump;
pub mod monitoring;

pub use code::{Crossing, Observed, ProbeSite};
pub use delivery::{missing, report_exception, report_probe, report_throw, wants_unwinding};
pub use event::Event;

use crate::execute;
use crate::frame::Activation;
use event::{Requests, TOOL_COUNT};
use hooks::Hooks;
use krait_runtime::poll;
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

/// One of `sys.monitoring`'s.
#[derive(Default)]
struct Tool {
    name: Field<Option<Ref<Str>>>,
    callbacks: [Field<Option<Value>>; Event::ALL.len()],
}

/// What an interpreter's tools have asked for.
#[derive(Default)]
struct Tools {
    named: [Tool; TOOL_COUNT],
    /// The events that they want from all code.
    requests: Cell<Requests>,
    /// The code that has events of its own, by id.
    singled_out: RefCell<BTreeMap<u64, Ref<Code>>>,
    /// Whether allocations are being traced, which needs every call to have a frame and every step a position.
    excludes_compiled_code: Cell<bool>,
    /// Whether that is so, or any of the named tools wants any event.
    are_monitoring: Cell<bool>,
    /// Changes whenever probes need setting again.
    version: Cell<u64>,
    restarts: Cell<u64>,
    disable: Field<Value>,
    missing: Field<Value>,
}

/// Whether the thread reports events. It does not while it is running a tool's callback.
#[inline(always)]
pub fn is_on(vm: &Vm) -> bool {
    vm.poll_word.load(Relaxed) & poll::TRACING != 0
}

fn set_on(thread: &Vm, is_on: bool) {
    if is_on { thread.request(poll::TRACING) } else { _ = thread.poll_word.fetch_and(!poll::TRACING, Relaxed) }
}

/// Lets the tools that are at work see a thread that is about to run its first frame.
pub fn admit_thread(vm: &Vm) {
    if vm.state::<Tools>().are_monitoring.get() {
        set_on(vm, true);
    }
}

/// The translation that the frame should be running if its thread is observed; `None` for the ordinary one.
pub fn wanted<'a>(vm: &Vm, frame: Activation) -> Option<&'a Observed> {
    let tools = vm.state::<Tools>();
    if frame.unit().observed.get().is_none() && !tools.requests.get().need_probes() {
        return None;
    }
    Observed::of(vm, frame.code()).ok().filter(|observed| observed.refresh(tools))
}

impl Tools {
    fn concern(&self, hooks: &Hooks) -> bool {
        hooks.pauses.get() <= 0 && (self.are_monitoring.get() || hooks.trace.is_some() || hooks.profile.is_some())
    }

    /// Makes a frame that is under way in the interpreter report what is wanted of it from its next instruction on.
    fn arm(&self, frame: Activation) {
        let unit = frame.unit();
        let must_cross = match unit.observed.get() {
            Some(observed) => observed.refresh(self) && unit.contains(frame.position()),
            None => self.requests.get().need_probes(),
        };
        if must_cross {
            execute::set_armed(unit, true);
        }
    }

    fn request(&self, tool: usize, events: u32) {
        let mut requests = self.requests.get();
        if std::mem::replace(&mut requests.0[tool], events) != events {
            self.requests.set(requests);
            self.version.update(|version| version + 1);
        }
    }

    /// Brings every thread and frame up to date with what the tools want. It runs no other code.
    fn apply(&self, vm: &Vm) {
        let (mut is_tracing, mut is_profiling) = (false, false);
        vm.for_each_thread(|_, thread| {
            let hooks = thread.thread_state::<Hooks>();
            is_tracing |= hooks.trace.is_some();
            is_profiling |= hooks.profile.is_some();
        });
        self.request(hooks::TRACER, if is_tracing { hooks::TRACED_EVENTS } else { 0 });
        self.request(hooks::PROFILER, if is_profiling { hooks::PROFILED_EVENTS } else { 0 });
        let has_requests = self.requests.get().has_named_tool() || !self.singled_out.borrow().is_empty();
        self.are_monitoring.set(has_requests || self.excludes_compiled_code.get());
        vm.for_each_thread(|_, thread| {
            let hooks = thread.thread_state::<Hooks>();
            set_on(thread, self.concern(hooks) && hooks.reporting.get().is_none());
            if self.concern(hooks) {
                for frame in std::iter::successors(thread.current_frame(), |frame| frame.caller()) {
                    self.arm(Activation::from(frame).synchronize(vm));
                }
            }
        });
    }

    /// Sets the events that a tool wants from one code object.
    fn request_locally(&self, vm: &Vm, code: &Obj<Code>, tool: usize, events: u32) -> PyResult<()> {
        let requests = Observed::of(vm, code)?.request(self, tool, events);
        let (mut codes, id) = (self.singled_out.borrow_mut(), code.as_value().id());
        // The caller keeps the code alive.
        drop(if requests.has_named_tool() { codes.insert(id, code.to_ref()) } else { codes.remove(&id) });
        Ok(())
    }
}
