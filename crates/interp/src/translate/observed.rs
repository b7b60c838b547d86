//! The translation for observed frames: each step by itself, with probes for its events.

use super::flow::Flow;
use super::{Malformed, Outcome, Purpose, Translation, Translator, explain, translate_for};
use crate::instruction::{Instruction, Op, Source};
use crate::observe::{Crossing, Event, Observed, ProbeSite};
use krait_bytecode::{Opcode, line_table};
use krait_runtime::prelude::*;

pub fn translate_observed(vm: &Vm, code: &Code) -> PyResult<Box<Observed>> {
    let flow = Flow::of(vm, code)?;
    build(vm, code, &flow).map_err(|reason| explain(vm, code, reason))
}

fn build(vm: &Vm, code: &Code, flow: &Flow) -> Outcome<Box<Observed>> {
    let mut lines = vec![-1; code.bytecode().len() / 2];
    for entry in line_table::decode(code.line_table(), code.first_line) {
        lines
            .iter_mut()
            .take(entry.end as usize)
            .skip(entry.start as usize)
            .for_each(|line| *line = entry.location.line);
    }
    let ordinary = translate_for(vm, code, flow, Purpose::Crossings)?;
    let Translation { unit, starts, .. } = translate_for(vm, code, flow, Purpose::Observing(&lines))?;
    if unit.frame_size > ordinary.unit.frame_size {
        return Err(Malformed("its stack cannot be observed"));
    }
    let (starts, crossings) = (starts.into_boxed_slice(), ordinary.crossings.into());
    Ok(Box::new(Observed { unit, starts, crossings, lines: lines.into(), settings: Default::default() }))
}

/// The ordinary translation's part.
impl Translator<'_> {
    /// Records that a frame at the next instruction is as it would be before `step`.
    #[inline]
    pub(super) fn note_crossing(&mut self, step: usize, is_target: bool) {
        let instruction = self.instructions.len() as u32;
        if matches!(self.purpose, Purpose::Crossings)
            && (is_target || self.crossings.last().is_none_or(|last| last.instruction != instruction))
        {
            self.crossings.push(Crossing { instruction, step: step as u32, stack: self.stack[..].into() });
        }
    }

    /// The last instruction now also does the step that pops its result. A frame that crosses repeats that step with
    /// `stand_in`, which changes nothing.
    #[inline]
    pub(super) fn note_redirection(&mut self, stand_in: Source) {
        let crossing = self.crossings.last_mut().filter(|last| last.instruction as usize == self.instructions.len());
        if let Some(top) = crossing.and_then(|crossing| crossing.stack.last_mut()) {
            *top = stand_in;
        }
    }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn is_observing(&self) -> bool {
        matches!(self.purpose, Purpose::Observing(_))
    }

    fn emit_probe(&mut self, event: Option<Event>, step: usize, source: u32, destination: u32) -> &mut Instruction {
        let site = self.site(ProbeSite { event, step: step as u32, source, destination });
        let top = self.first_temporary.wrapping_add(self.stack.len() as u16).wrapping_sub(1);
        self.emit(Op::Probe).with_a((top, false)).with_data(site)
    }

    /// For an event of the current step.
    pub(super) fn probe(&mut self, event: Event) {
        self.emit_probe(Some(event), self.cursor, self.flow.steps[self.cursor].instruction.offset, 0);
    }

    /// For going from the current step to another, which the stack is ready for.
    pub(super) fn probe_edge(&mut self, event: Event, step: usize) {
        let [from, to] = [self.cursor, step].map(|index| self.flow.steps[index].instruction);
        self.emit_probe(Some(event), step, from.offset, to.start);
    }

    /// Replaces a call's keyword names with the constant that has just been loaded.
    pub(super) fn recall_names(&mut self) -> Outcome {
        self.pop_into(None)?;
        let mut earlier = self.flow.steps[..self.cursor].iter().rev().map(|step| step.instruction);
        let load = earlier.find(|load| load.opcode != Opcode::Nop).filter(|load| load.opcode == Opcode::LoadConst);
        self.lower(load.ok_or(Malformed("keyword names are not constant"))?)
    }

    pub(super) fn run_observed(&mut self, lines: &[i32]) -> Outcome {
        use Opcode::*;
        let (flow, mut last_line) = (self.flow, -1);
        let prologue_length = flow.prologue_length();
        // The offset of each `for` loop's head, by the step that ends the loop.
        let heads = flow.steps.iter().filter(|step| step.instruction.opcode == ForIter);
        let heads = std::collections::BTreeMap::from_iter(heads.map(|head| (head.target, head.instruction.offset)));
        for (index, step) in flow.steps.iter().enumerate() {
            let Some(depth) = step.depth else { continue };
            let (instruction, line) = (step.instruction, lines[step.instruction.start as usize]);
            self.cursor = index;
            self.start_block(depth);
            self.starts[index] = self.instructions.len() as u32;
            if index >= prologue_length {
                // These finish what an earlier line has begun.
                if !matches!(instruction.opcode, Resume | EndFor | PopIter | EndSend | EndAsyncFor) {
                    if line >= 0 && (line != last_line || step.is_target) {
                        self.emit_probe(Some(Event::Line), index, instruction.start, 0).offset = instruction.start;
                    }
                    last_line = line;
                }
                for offset in (instruction.start..=instruction.offset).filter(|_| instruction.opcode != Resume) {
                    self.emit_probe(Some(Event::Instruction), index, offset, 0).offset = offset;
                }
                self.probe_step(heads.get(&index).copied());
            }
            self.lower(instruction)?;
            self.free_operands();
            if instruction.opcode.falls_through() {
                self.settle();
            }
            if instruction.opcode == ForIter {
                self.probe_edge(Event::BranchLeft, index + 1);
            }
        }
        Ok(())
    }

    /// Emits the probes that are particular to the current step's opcode. `head` is that of the loop that it ends.
    fn probe_step(&mut self, head: Option<u32>) {
        use Opcode::*;
        let (index, step) = (self.cursor, &self.flow.steps[self.cursor]);
        let krait_bytecode::Instruction { opcode, arg, offset, next, .. } = step.instruction;
        match opcode {
            Resume => {
                if crate::generator::is_made_by(self.code) {
                    self.emit_probe(None, index, offset, 0);
                }
                self.probe(if arg & 3 == 0 { Event::Start } else { Event::Resume });
            }
            ReturnValue if !self.stack.is_empty() => self.probe(Event::Return),
            YieldValue => self.probe(Event::Yield),
            CallFunctionEx | LoadSuperAttr => self.probe(Event::Call),
            ForIter | Send => self.probe(Event::Raise),
            EndSend => self.probe(Event::StopIteration),
            JumpForward => self.probe_edge(Event::Jump, step.target),
            JumpBackward => {
                self.probe_edge(Event::Jump, step.target);
                self.emit_probe(None, step.target, offset, 0).c = 1;
            }
            NotTaken => {
                _ = self.emit_probe(Some(Event::BranchLeft), index, self.flow.steps[index - 1].instruction.offset, next)
            }
            PopIter if let Some(head) = head => _ = self.emit_probe(Some(Event::BranchRight), index, head, next),
            EndAsyncFor => _ = self.emit_probe(Some(Event::BranchRight), index, next.saturating_sub(arg), next),
            _ => {}
        }
    }
}
