//! Telling tools of events.

use super::hooks::{self, Hooks};
use super::{Event, Observed, Tools, is_on, set_on};
use crate::frame::Activation;
use crate::instruction::Instruction;
use krait_runtime::prelude::*;

/// An event that has happened in the current frame.
#[derive(Clone, Copy)]
pub(super) struct Report<'a> {
    pub frame: Activation,
    pub event: Event,
    /// In code units.
    pub offset: u32,
    /// What a callback is given after the code and the offset.
    pub details: &'a [Value],
    /// Where it can be disabled.
    pub probe: Option<(&'a Observed, &'a Instruction)>,
}

impl Report<'_> {
    /// Calls the tools whose bits are set, the highest first, with the thread unobserved meanwhile.
    fn deliver(self, vm: &Vm, mut recipients: u8) -> PyResult<()> {
        if recipients == 0 || !is_on(vm) {
            return Ok(());
        }
        let (tools, hooks, mut outcome) = (vm.state::<Tools>(), vm.thread_state::<Hooks>(), Ok(()));
        hooks.reporting.set(Some((self.frame, self.event)));
        set_on(vm, false);
        while let Some(tool) = recipients.checked_ilog2().filter(|_| outcome.is_ok()) {
            recipients ^= 1 << tool;
            outcome = match tool as usize {
                hooks::TRACER => hooks.tell_tracer(vm, self),
                hooks::PROFILER => hooks.tell_profiler(vm, self),
                tool => self.call_back(vm, tools, tool),
            };
        }
        hooks.reporting.set(None);
        set_on(vm, tools.concern(hooks));
        outcome
    }

    fn call_back(self, vm: &Vm, tools: &Tools, tool: usize) -> PyResult<()> {
        let callbacks = &tools.named[tool].callbacks;
        let Some(callback) = callbacks[self.event as usize].get() else { return Ok(()) };
        let place = match self.probe {
            Some((observed, _)) if self.event == Event::Line => observed.lines[self.offset as usize].into_value(vm),
            _ => (2 * self.offset).into_value(vm),
        };
        let mut arguments = [self.frame.code().to_value(), place, Value::none(), Value::none()];
        let arguments = &mut arguments[..2 + self.details.len()];
        arguments[2..].clone_from_slice(self.details);
        if !vm.call(&callback, arguments)?.same_word(&tools.disable.get()) {
            return Ok(());
        }
        let Some((observed, probe)) = self.probe.filter(|_| self.event.bit() & Event::LOCAL != 0) else {
            return Err(refuse_disabling(vm, &tools.named[tool], self.event));
        };
        let is_for_both_ways = callbacks[Event::Branch as usize].get().is_some_and(|both| both.same_word(&callback));
        match self.event {
            Event::BranchLeft | Event::BranchRight if is_for_both_ways => observed.disable_branch(self.offset, tool),
            _ => observed.disable(probe, tool),
        }
        Ok(())
    }
}

/// A tool has tried to disable an event that belongs to no place in the code.
pub(super) fn refuse_disabling(vm: &Vm, tool: &super::Tool, event: Event) -> Error {
    tool.callbacks[event as usize].set(None);
    error!(vm, ValueError, "Cannot disable {} events. Callback removed.", event.name())
}

/// What stands for the first argument of a call that has none.
pub fn missing(vm: &Vm) -> Value {
    vm.state::<Tools>().missing.get()
}

/// Reports an event to the tools of one of the frame's probes.
pub fn report_probe(vm: &Vm, frame: Activation, probe: &Instruction, event: Event, details: &[Value]) -> PyResult<()> {
    let Some((observed, site)) = frame.unit().observed.get().zip(probe.probe_site()) else { return Ok(()) };
    Report { frame, event, offset: site.source, details, probe: Some((observed, probe)) }
        .deliver(vm, probe.seen[0].get())
}

/// Reports an exception, and gives it back, or what a tool has raised instead.
#[cold]
pub fn report_exception(vm: &Vm, frame: Activation, event: Event, offset: u32, error: Error) -> Error {
    let report = Report { frame, event, offset, details: &[error.exception().to_value()], probe: None };
    report.deliver(vm, vm.state::<Tools>().requests.get().tools_for(event)).err().unwrap_or(error)
}

/// The same for one that is being thrown into a generator, whose frame has just been made current.
#[cold]
pub fn report_throw(vm: &Vm, frame: Activation, error: Error) -> Error {
    vm.state::<Tools>().arm(frame);
    // The event names the instruction after the suspension.
    report_exception(vm, frame, Event::Throw, frame.position().offset + 1, error)
}

/// Whether a tool would see a generator being closed, even if that runs none of its code.
pub fn wants_unwinding(vm: &Vm) -> bool {
    is_on(vm) && vm.state::<Tools>().requests.get().tools_for(Event::Unwind) != 0
}
