//! `sys.settrace` and `sys.setprofile`, which cost nothing while they are off.
//!
//! A thread with a hook keeps a bit set in its poll word, so every frame that starts or resumes reports here and stays
//! out of compiled code. Its instructions then get a handler that reports each before it runs. The register code is not
//! changed: line events come from the stretch of bytecode between one instruction and the next.

use crate::execute;
use crate::frame::Activation;
use crate::inspect::{FrameObject, existing_object, frame_object};
use crate::instruction::{Instruction, Op};
use crate::unit::Unit;
use krait_bytecode::{Instructions, Opcode, exception_table};
use krait_runtime::poll;
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
struct Hooks {
    trace: Field<Option<Value>>,
    profile: Field<Option<Value>>,
    is_running: Cell<bool>,
}

/// Where a traced frame last was.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    instruction: usize,
    line: Option<i32>,
    has_raised: bool,
}

#[inline(always)]
pub fn is_on(vm: &Vm) -> bool {
    vm.poll_word.load(Relaxed) & poll::TRACING != 0
}

fn active_hooks(vm: &Vm) -> Option<&Hooks> {
    is_on(vm).then(|| vm.thread_state::<Hooks>()).filter(|hooks| !hooks.is_running.get())
}

fn install(vm: &Vm, hook: &Field<Option<Value>>, function: Option<Value>) {
    let (_old, hooks) = (hook.replace(function), vm.thread_state::<Hooks>());
    if hooks.trace.is_none() && hooks.profile.is_none() {
        vm.poll_word.fetch_and(!poll::TRACING, Relaxed);
        return;
    }
    vm.request(poll::TRACING);
    for frame in std::iter::successors(vm.current_frame(), |frame| frame.caller()).map(Activation::from) {
        frame.synchronize(vm);
        execute::set_traced(frame.unit(), true);
        if !hooks.is_running.get() {
            note_position(&frame_object(vm, frame), frame, frame.as_ref().line());
        }
    }
}

fn install_everywhere(vm: &Vm, hook: fn(&Hooks) -> &Field<Option<Value>>, function: Option<Value>) {
    // Releasing an old hook could let a thread end while the threads are being visited.
    let mut replaced = Vec::new();
    vm.for_each_thread(|_, thread| {
        replaced.push(hook(thread.thread_state()).get());
        install(thread, hook(thread.thread_state()), function.clone());
    });
}

/// Gives a unit its own handlers back, unless some thread is still tracing.
pub fn retire_if_unused(vm: &Vm, unit: &Unit) {
    let mut is_needed = false;
    vm.for_each_thread(|_, thread| is_needed |= is_on(thread));
    if !is_needed {
        execute::set_traced(unit, false);
    }
}

fn note_position(object: &FrameObject, frame: Activation, line: Option<i32>) {
    object.progress.set(Progress { instruction: frame.unit().index_of(frame.position()), line, has_raised: false });
}

impl Hooks {
    /// A hook that raises is removed.
    fn call(&self, vm: &Vm, hook: &Field<Option<Value>>, function: &Value, arguments: [Value; 3]) -> PyResult {
        self.is_running.set(true);
        let result = vm.call(function, &arguments);
        self.is_running.set(false);
        result.inspect_err(|_| install(vm, hook, None))
    }

    fn report(&self, vm: &Vm, frame: &Obj<FrameObject>, event: &str, argument: &Value) -> PyResult<()> {
        let arguments = || [frame.to_value(), vm.intern(event).into(), argument.clone()];
        let tracer = if event == "call" { self.trace.get() } else { self.trace.get().and(frame.trace.get()) };
        if let Some(tracer) = tracer {
            let next = self.call(vm, &self.trace, &tracer, arguments()).inspect_err(|_| frame.trace.set(None))?;
            next.unless_none().into_iter().for_each(|next| frame.trace.set(Some(next)));
        }
        match self.profile.get().filter(|_| matches!(event, "call" | "return")) {
            Some(profiler) => self.call(vm, &self.profile, &profiler, arguments()).map(drop),
            None => Ok(()),
        }
    }
}

/// Reports that a frame has started or resumed. `is_first` if none of its lines has run.
pub fn report_call(vm: &Vm, frame: Activation, is_first: bool) -> PyResult<()> {
    let Some(hooks) = active_hooks(vm) else { return Ok(()) };
    let object = frame_object(vm, frame);
    execute::set_traced(frame.unit(), true);
    note_position(&object, frame, if is_first { None } else { frame.as_ref().line() });
    object.line_override.set(if is_first { frame.code().first_line } else { 0 });
    let outcome = hooks.report(vm, &object, "call", Value::none_ref());
    object.line_override.set(0);
    outcome
}

/// Reports the lines that lead up to the frame's position, and then its return if it has a `result`.
pub fn report_step(vm: &Vm, frame: Activation, result: Option<Value>) -> PyResult<()> {
    let Some(hooks) = active_hooks(vm) else { return Ok(()) };
    if let Some(object) = existing_object(frame) {
        let lines = new_lines(frame, object);
        for line in lines.into_iter().filter(|_| object.traces_lines.get()) {
            object.line_override.set(line);
            let outcome = hooks.report(vm, object, "line", Value::none_ref());
            object.line_override.set(0);
            outcome?;
        }
    }
    result.map_or(Ok(()), |result| hooks.report(vm, &frame_object(vm, frame), "return", &result))
}

/// Reports an exception at the frame's position, and gives it back, or what a hook has raised instead.
#[cold]
pub fn report_exception(vm: &Vm, frame: Activation, error: Error, is_new: bool, leaves_frame: bool) -> Error {
    let Some(hooks) = active_hooks(vm) else { return error };
    let (object, exception) = (frame_object(vm, frame), error.exception());
    let instruction = frame.unit().index_of(frame.position());
    object.progress.set(Progress { instruction, has_raised: true, ..object.progress.get() });
    let details = (exception.class(), exception, exception.traceback.get()).into_value(vm);
    let raised = if is_new { hooks.report(vm, &object, "exception", &details) } else { Ok(()) };
    let left = if leaves_frame { hooks.report(vm, &object, "return", Value::none_ref()) } else { Ok(()) };
    left.and(raised).err().unwrap_or(error)
}

/// Where in the bytecode execution went on after `last`, given that `next` is the next instruction to run, and whether
/// it went backwards.
fn continuation(code: &Code, last: &Instruction, distance: isize, has_raised: bool) -> Option<(u32, bool)> {
    let mut following = Instructions::starting_at(code.bytecode(), last.offset).map_while(Result::ok);
    if has_raised {
        let mut entries = exception_table::decode(code.exception_table());
        return Some((entries.find(|entry| (entry.start..entry.end).contains(&last.offset))?.target, false));
    }
    if last.op != Op::Jump && (distance == 1 || last.distance().is_none()) {
        return Some((following.next()?.next, false));
    }
    // Decoding from the opcode itself would miss the prefixes of a long jump.
    let mut all = Instructions::new(code.bytecode()).map_while(Result::ok).skip_while(|step| step.offset < last.offset);
    let jump = all.find(|step| step.jump_target().is_some())?;
    Some((jump.jump_target()?, jump.opcode == Opcode::JumpBackward))
}

/// The lines that the frame has come to since it was last seen.
fn new_lines(frame: Activation, object: &FrameObject) -> Vec<i32> {
    let (unit, code, position) = (frame.unit(), frame.code(), frame.position());
    let Progress { instruction, mut line, has_raised } = object.progress.get();
    let distance = unit.index_of(position).wrapping_sub(instruction).cast_signed();
    let (start, is_backward) =
        continuation(code, &unit.instructions[instruction], distance, has_raised).unwrap_or((position.offset, false));
    let steps = Instructions::starting_at(code.bytecode(), start).map_while(Result::ok);
    let (mut lines, is_silent) = (Vec::new(), [Opcode::Resume, Opcode::EndFor, Opcode::EndSend, Opcode::EndAsyncFor]);
    line = line.filter(|_| !is_backward);
    for step in steps.take_while(|step| step.offset <= position.offset).filter(|step| !is_silent.contains(&step.opcode))
    {
        let current = code.line_at(step.offset);
        lines.extend(current.filter(|_| current != line));
        line = current.or(line);
    }
    note_position(object, frame, line);
    lines
}

#[builtin(module = "")]
pub mod functions {
    /// Set the function that is told of this thread's calls, and gives the one that is told of their lines.
    fn settrace(vm: &Vm, function: Value) -> PyResult<()> {
        vm.audit("sys.settrace", || vm.new_tuple([]))?;
        install(vm, &vm.thread_state::<Hooks>().trace, function.unless_none());
        Ok(())
    }

    /// Set the trace function of every running thread.
    fn _settraceallthreads(vm: &Vm, function: Value) -> PyResult<()> {
        vm.audit("sys.settrace", || vm.new_tuple([]))?;
        install_everywhere(vm, |hooks| &hooks.trace, function.unless_none());
        Ok(())
    }

    /// Set the profile function of every running thread.
    fn _setprofileallthreads(vm: &Vm, function: Value) -> PyResult<()> {
        vm.audit("sys.setprofile", || vm.new_tuple([]))?;
        install_everywhere(vm, |hooks| &hooks.profile, function.unless_none());
        Ok(())
    }

    /// Return this thread's trace function, or None.
    fn gettrace(vm: &Vm) -> Option<Value> {
        vm.thread_state::<Hooks>().trace.get()
    }

    /// Set the function that is told when this thread's Python functions start and return.
    fn setprofile(vm: &Vm, function: Value) -> PyResult<()> {
        vm.audit("sys.setprofile", || vm.new_tuple([]))?;
        install(vm, &vm.thread_state::<Hooks>().profile, function.unless_none());
        Ok(())
    }

    /// Return this thread's profile function, or None.
    fn getprofile(vm: &Vm) -> Option<Value> {
        vm.thread_state::<Hooks>().profile.get()
    }

    /// Call a function with tracing on, from inside a trace function.
    fn call_tracing(vm: &Vm, func: &Value, args: &Tuple) -> PyResult {
        let is_running = &vm.thread_state::<Hooks>().is_running;
        let was_running = is_running.replace(false);
        let result = vm.call(func, args);
        is_running.set(was_running);
        result
    }
}
