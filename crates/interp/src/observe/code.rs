//! The translation of a code object that observed frames run.
#![allow(unsafe_code)]

use super::event::Requests;
use super::{Event, Tools, hooks};
use crate::instruction::{Instruction, Op, Source};
use crate::translate;
use crate::unit::Unit;
use krait_bytecode::Opcode;
use krait_runtime::prelude::*;
use std::cell::Cell;

/// Register code in which each bytecode instruction, or *step*, stands alone and has a probe for each of its events.
/// Between steps, every stack entry is owned in the temporary of its own depth.
pub struct Observed {
    pub unit: Box<Unit>,
    /// The first instruction of each step that can run.
    pub starts: Box<[u32]>,
    /// In order.
    pub crossings: Box<[Crossing]>,
    /// The line of each code unit; negative for none.
    pub lines: Box<[i32]>,
    pub settings: Settings,
}

/// An instruction of the ordinary translation before which a frame is as it would be before a step.
pub struct Crossing {
    pub instruction: u32,
    pub step: u32,
    pub stack: Box<[Source]>,
}

/// What a probe reports. The tools that it reports to are the bits of its instruction's `seen[0]`.
pub struct ProbeSite {
    /// `None` for a checkpoint, where the frame polls and notices what tools now want.
    pub event: Option<Event>,
    /// The step before which the stack is as it is here.
    pub step: u32,
    /// The offsets that the event names.
    pub source: u32,
    pub destination: u32,
}

#[derive(Default)]
pub struct Settings {
    /// What has been asked of this code in particular.
    local: Cell<Requests>,
    /// What the probes were last set for, and the tools' counts at that time.
    applied: Cell<Requests>,
    version: Cell<u64>,
    restarts: Cell<u64>,
    /// How many probes have a tool to report to.
    live_probes: Cell<usize>,
}

impl Instruction {
    pub fn probe_site(&self) -> Option<&ProbeSite> {
        // SAFETY: the site is of the kind that the operation names.
        (self.op == Op::Probe).then(|| unsafe { self.site() })
    }
}

impl Observed {
    pub fn of<'a>(vm: &Vm, code: &'a Obj<Code>) -> PyResult<&'a Self> {
        let unit = Unit::of(vm, code)?;
        if let Some(observed) = unit.observed.get() {
            return Ok(observed);
        }
        let observed = translate::translate_observed(vm, code)?;
        Ok(unit.observed.get_or_init(|| observed))
    }

    pub fn start_of(&self, step: u32) -> &Instruction {
        &self.unit.instructions[self.starts[step as usize] as usize]
    }

    /// Steps that emit nothing give one instruction several crossings: first that for coming from the instruction before
    /// it, and last that for jumping there.
    pub fn crossing_at(&self, instruction: usize, has_jumped: bool) -> Option<&Crossing> {
        let later = &self.crossings[self.crossings.partition_point(|it| (it.instruction as usize) < instruction)..];
        let mut here = later.iter().take_while(|it| it.instruction as usize == instruction);
        if has_jumped { here.last() } else { here.next() }
    }

    /// The ordinary instruction that a jump to the step goes to.
    pub fn ordinary_target(&self, step: u32) -> usize {
        self.crossings[self.crossings.partition_point(|it| it.step <= step) - 1].instruction as usize
    }

    /// Whether going from one offset to another, which has a probe for its line, begins that line.
    pub fn begins_line(&self, code: &Code, from: u32, to: u32) -> bool {
        let opcode = code.bytecode().get(2 * from as usize).copied().and_then(Opcode::from_byte);
        self.lines[from as usize] != self.lines[to as usize]
            || matches!(opcode, Some(Opcode::Resume | Opcode::YieldValue))
    }

    fn probes(&self) -> impl Iterator<Item = (&Instruction, &ProbeSite, Event)> {
        let sites = self.unit.instructions.iter().filter_map(|probe| Some((probe, probe.probe_site()?)));
        sites.filter_map(|(probe, site)| Some((probe, site, site.event?)))
    }

    /// Brings the probes up to date, and tells whether any has a tool to report to.
    pub(super) fn refresh(&self, tools: &Tools) -> bool {
        if self.settings.version.get() != tools.version.get() {
            self.set_probes(tools);
        }
        self.settings.live_probes.get() > 0
    }

    /// A probe that a tool has disabled stays so until events are restarted, or the tool asks for its event anew.
    fn set_probes(&self, tools: &Tools) {
        let (settings, mut wanted) = (&self.settings, tools.requests.get());
        for (tool, (events, local)) in wanted.0.iter_mut().zip(settings.local.get().0).enumerate() {
            *events |= if tool == hooks::TRACER && *events == 0 { 0 } else { local };
        }
        let is_restart = settings.restarts.replace(tools.restarts.get()) != tools.restarts.get();
        let before = Some(settings.applied.replace(wanted)).filter(|_| !is_restart).unwrap_or_default();
        let changes =
            Vec::from_iter(Event::ALL.iter().map(|&event| (before.tools_for(event), wanted.tools_for(event))));
        let mut live_probes = 0;
        for (probe, _, event) in self.probes() {
            let (before, now) = changes[event as usize];
            probe.seen[0].update(|tools| (tools | !before) & now);
            live_probes += usize::from(probe.seen[0].get() != 0);
        }
        settings.live_probes.set(live_probes);
        settings.version.set(tools.version.get());
    }

    pub(super) fn local_requests(&self) -> Requests {
        self.settings.local.get()
    }

    /// Gives all that is now asked of this code in particular.
    pub(super) fn request(&self, tools: &Tools, tool: usize, events: u32) -> Requests {
        let mut local = self.local_requests();
        if std::mem::replace(&mut local.0[tool], events) != events {
            self.settings.local.set(local);
            self.set_probes(tools);
        }
        local
    }

    pub(super) fn disable(&self, probe: &Instruction, tool: usize) {
        if probe.seen[0].replace(probe.seen[0].get() & !(1 << tool)) == 1 << tool {
            self.settings.live_probes.update(|count| count - 1);
        }
    }

    /// Disables both ways out of the branch at an offset.
    pub(super) fn disable_branch(&self, source: u32, tool: usize) {
        for (probe, site, event) in self.probes() {
            if site.source == source && matches!(event, Event::BranchLeft | Event::BranchRight) {
                self.disable(probe, tool);
            }
        }
    }
}
