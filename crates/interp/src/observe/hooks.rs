//! A thread's trace and profile functions, as two tools.

use super::delivery::{Report, missing};
use super::event::TOOL_COUNT;
use super::{Event, Tools, set_on};
use crate::frame::Activation;
use crate::inspect::{FrameObject, existing_object, frame_object};
use krait_runtime::class::slot;
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::rc::Rc;

pub(super) const PROFILER: usize = TOOL_COUNT;
pub(super) const TRACER: usize = TOOL_COUNT + 1;

const CALLS_AND_RETURNS: u32 =
    Event::set(&[Event::Start, Event::Resume, Event::Throw, Event::Return, Event::Yield, Event::Unwind]);
pub(super) const PROFILED_EVENTS: u32 = CALLS_AND_RETURNS | Event::Call.bit();
pub(super) const TRACED_EVENTS: u32 =
    CALLS_AND_RETURNS | Event::set(&[Event::Line, Event::Jump, Event::Raise, Event::StopIteration]);

/// Takes the hook's object, the frame, the name of the event and its argument, which is absent when a frame unwinds.
pub type NativeHook = dyn Fn(&Vm, &Value, &Obj<FrameObject>, &Str, Option<&Value>) -> PyResult<()>;

#[derive(Clone)]
pub struct Hook {
    /// What Python code sees, and what is called unless there is a `native` function.
    pub object: Value,
    /// It is told of the events of every frame, whatever `f_trace` is, and stays if it raises.
    pub native: Option<Rc<NativeHook>>,
}

#[derive(Clone, Copy)]
pub enum Role {
    Trace,
    Profile,
}

#[derive(Default)]
pub(super) struct Hooks {
    pub trace: Field<Option<Hook>>,
    pub profile: Field<Option<Hook>>,
    /// The event that the thread is telling tools of.
    pub reporting: Cell<Option<(Activation, Event)>>,
    /// How many times C has asked for the thread to go unobserved, and not yet taken that back.
    pub pauses: Cell<i32>,
}

/// Adds one to the pauses of a thread's observation, or with -1 ends one.
pub fn pause(vm: &Vm, thread: &Vm, change: i32) {
    thread.thread_state::<Hooks>().pauses.update(|count| count + change);
    vm.state::<Tools>().apply(vm);
}

/// Sets or removes a hook of this thread, or of all that are running.
pub fn install(vm: &Vm, role: Role, hook: Option<Hook>, is_for_all: bool) -> PyResult<()> {
    vm.audit(if matches!(role, Role::Trace) { "sys.settrace" } else { "sys.setprofile" }, || vm.new_tuple([]))?;
    replace(vm, role, hook, is_for_all);
    Ok(())
}

fn replace(vm: &Vm, role: Role, hook: Option<Hook>, is_for_all: bool) {
    // Releasing an old hook could let a thread end while the threads are being visited.
    let mut replaced = Vec::new();
    let mut visit = |thread: &Vm| {
        let hooks = thread.thread_state::<Hooks>();
        replaced.push(if matches!(role, Role::Trace) { &hooks.trace } else { &hooks.profile }.replace(hook.clone()));
    };
    if is_for_all {
        vm.for_each_thread(|_, thread| visit(thread))
    } else {
        visit(vm)
    }
    vm.state::<Tools>().apply(vm);
}

fn python_hook(function: Value) -> Option<Hook> {
    function.unless_none().map(|object| Hook { object, native: None })
}

/// Lets trace functions hear of each instruction of the code, for its frames that ask.
pub fn trace_opcodes(vm: &Vm, code: &Obj<Code>) -> PyResult<()> {
    let tools = vm.state::<Tools>();
    tools.request_locally(vm, code, TRACER, Event::Instruction.bit()).map(|()| tools.apply(vm))
}

/// The name and argument of an event that both kinds of function hear of.
fn call_or_return<'a>(vm: &'a Vm, report: Report) -> Option<(&'a Str, Value)> {
    match report.event {
        Event::Start | Event::Resume | Event::Throw => Some((name!(vm, "call"), Value::none())),
        Event::Return | Event::Yield => Some((name!(vm, "return"), report.details[0].clone())),
        Event::Unwind => Some((name!(vm, "return"), Value::none())),
        _ => None,
    }
}

/// The same for any that a trace function hears of.
fn traced_event<'a>(vm: &'a Vm, report: Report, object: &FrameObject) -> Option<(&'a Str, Value)> {
    let line = || object.traces_lines.get().then(|| (name!(vm, "line"), Value::none()));
    match report.event {
        Event::Line => line(),
        // A loop within one line begins that line again.
        Event::Jump => {
            let (observed, probe) = report.probe?;
            let (from, to) = (report.offset as usize, probe.probe_site()?.destination as usize);
            line().filter(|_| to <= from && observed.lines[to] == observed.lines[from] && observed.lines[to] >= 0)
        }
        Event::Instruction => object.traces_opcodes.get().then(|| (name!(vm, "opcode"), Value::none())),
        Event::Raise | Event::StopIteration => {
            let exception = report.details[0].downcast::<BaseException>()?;
            Some((name!(vm, "exception"), (exception.class(), exception, exception.traceback.get()).into_value(vm)))
        }
        _ => call_or_return(vm, report),
    }
}

/// The built-in function, bound if it is a method, that a call is of. Those of extensions have classes of their own.
fn builtin_called(vm: &Vm, callee: &Value, first: &Value) -> Option<Value> {
    match Some(callee.class()).filter(|class| !class.is_heap_type())?.name() {
        "builtin_function_or_method" => Some(callee.clone()),
        "method_descriptor" if !first.same_word(&missing(vm)) => {
            callee.class().slot(slot::__get__)?(vm, callee, Some(first), None).ok()
        }
        _ => None,
    }
}

impl Hook {
    fn tell(&self, vm: &Vm, report: Report, frame: &Obj<FrameObject>, (name, argument): (&Str, Value)) -> PyResult {
        let Some(native) = &self.native else {
            return vm.call(&self.object, &[frame.to_value(), name.to_value(), argument]);
        };
        native(vm, &self.object, frame, name, Some(&argument).filter(|_| report.event != Event::Unwind))
            .map(|()| Value::none())
    }
}

/// A Python function that raises is removed.
impl Hooks {
    pub fn tell_tracer(&self, vm: &Vm, report: Report) -> PyResult<()> {
        let Some(mut tracer) = self.trace.get() else { return Ok(()) };
        if tracer.native.is_none() && !matches!(report.event, Event::Start | Event::Resume | Event::Throw) {
            let Some(local) = existing_object(report.frame).and_then(|object| object.trace.get()) else {
                return Ok(());
            };
            tracer.object = local;
        }
        let object = frame_object(vm, report.frame);
        let Some(event) = traced_event(vm, report, &object) else { return Ok(()) };
        let next = tracer.tell(vm, report, &object, event).inspect_err(|_| {
            if tracer.native.is_none() {
                replace(vm, Role::Trace, None, false);
                object.trace.set(None);
            }
        })?;
        if !next.is_none() {
            object.trace.set(Some(next));
        }
        Ok(())
    }

    pub fn tell_profiler(&self, vm: &Vm, report: Report) -> PyResult<()> {
        let Some(profiler) = self.profile.get() else { return Ok(()) };
        let native = |name| Some((name, builtin_called(vm, &report.details[0], &report.details[1])?));
        let event = match report.event {
            Event::Call => native(name!(vm, "c_call")),
            Event::NativeReturn => native(name!(vm, "c_return")),
            Event::NativeRaise => native(name!(vm, "c_exception")),
            _ => call_or_return(vm, report),
        };
        let Some(event) = event else { return Ok(()) };
        let outcome = profiler.tell(vm, report, &frame_object(vm, report.frame), event);
        if outcome.is_err() && profiler.native.is_none() {
            replace(vm, Role::Profile, None, false);
        }
        outcome.map(drop)
    }
}

#[builtin(module = "")]
pub mod functions {
    /// Set the function that is told of this thread's calls, and gives the one that is told of their lines.
    fn settrace(vm: &Vm, function: Value) -> PyResult<()> {
        install(vm, Role::Trace, python_hook(function), false)
    }

    /// Set the trace function of every running thread.
    fn _settraceallthreads(vm: &Vm, function: Value) -> PyResult<()> {
        install(vm, Role::Trace, python_hook(function), true)
    }

    /// Set the profile function of every running thread.
    fn _setprofileallthreads(vm: &Vm, function: Value) -> PyResult<()> {
        install(vm, Role::Profile, python_hook(function), true)
    }

    /// Return this thread's trace function, or None.
    fn gettrace(vm: &Vm) -> Option<Value> {
        vm.thread_state::<Hooks>().trace.get().map(|hook| hook.object)
    }

    /// Set the function that is told when this thread's functions start and return.
    fn setprofile(vm: &Vm, function: Value) -> PyResult<()> {
        install(vm, Role::Profile, python_hook(function), false)
    }

    /// Return this thread's profile function, or None.
    fn getprofile(vm: &Vm) -> Option<Value> {
        vm.thread_state::<Hooks>().profile.get().map(|hook| hook.object)
    }

    /// Keep every thread out of compiled code, or let them back.
    fn _exclude_compiled_code(vm: &Vm, excludes: bool) {
        let tools = vm.state::<Tools>();
        tools.excludes_compiled_code.set(excludes);
        tools.apply(vm);
    }

    /// Call a function with tracing on, from inside a trace function.
    fn call_tracing(vm: &Vm, func: &Value, args: &Tuple) -> PyResult {
        let (tools, hooks) = (vm.state::<Tools>(), vm.thread_state::<Hooks>());
        let interrupted = hooks.reporting.take();
        set_on(vm, tools.concern(hooks));
        let result = vm.call(func, args);
        hooks.reporting.set(interrupted);
        set_on(vm, tools.concern(hooks) && interrupted.is_none());
        result
    }
}
