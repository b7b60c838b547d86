//! The control flow of bytecode: which instructions run, where paths meet, and how deep the stack is.

use super::scratch::{Scratch, Spares};
use super::{Malformed, Outcome};
use crate::unit::{ExceptionHandler, NO_NODE};
use krait_bytecode::{Instruction, Instructions, Opcode, exception_table};
use krait_runtime::{Code, PyResult, Vm};

pub struct Step {
    pub instruction: Instruction,
    /// The depth of the stack before it; `None` if it never runs.
    pub depth: Option<usize>,
    /// The step that it jumps to.
    pub target: usize,
    pub is_target: bool,
    pub is_loop: bool,
    /// Whether it loads a variable without the check that a compiler would have asked for.
    pub may_be_unbound: bool,
    /// The index of its exception handler.
    pub handler: u32,
}

pub struct Flow<'a> {
    pub(super) spares: &'a Spares,
    pub steps: Scratch<'a, Step>,
    /// Their targets are steps.
    pub handlers: Vec<ExceptionHandler>,
    pub max_depth: usize,
    /// How many of the steps that run are jumps.
    pub jumps: usize,
    /// Whether a handler, or a jump that does not poll, goes to an earlier step.
    pub(super) leads_back_unpolled: bool,
}

impl<'a> Flow<'a> {
    pub fn of(vm: &'a Vm, code: &Code) -> PyResult<Self> {
        Self::analyse(vm.state(), code).map_err(|reason| super::explain(vm, code, reason))
    }

    /// How many steps set the frame up, before any that a tool can see.
    pub fn prologue_length(&self) -> usize {
        self.steps.iter().take_while(|step| step.instruction.opcode != Opcode::Resume).count()
    }

    fn analyse(spares: &'a Spares, code: &Code) -> Outcome<Self> {
        let mut steps = spares.steps.with_capacity(code.bytecode().len() / 2);
        for instruction in Instructions::new(code.bytecode()) {
            let instruction = instruction.map_err(|_| Malformed("unknown opcode"))?;
            steps.push(Step {
                instruction,
                depth: None,
                target: 0,
                is_target: false,
                is_loop: false,
                may_be_unbound: false,
                handler: NO_NODE,
            });
        }
        let mut flow = Self { spares, steps, handlers: Vec::new(), max_depth: 0, jumps: 0, leads_back_unpolled: false };
        for entry in exception_table::decode(code.exception_table()) {
            let (first, target) = (flow.first_from(entry.start), flow.step_at(entry.target)? as u32);
            let handler = flow.handlers.len() as u32;
            let covered = flow.steps[first..].iter_mut().take_while(|step| step.instruction.offset < entry.end);
            covered.for_each(|step| step.handler = handler);
            flow.leads_back_unpolled |= entry.target < entry.end;
            flow.handlers.push(ExceptionHandler { target, depth: entry.depth, push_position: entry.push_lasti });
        }
        let mut pending = spares.paths.with_capacity(0);
        flow.follow(0, 0, &mut pending)?;
        while let Some((index, depth)) = pending.pop() {
            flow.follow(index, depth, &mut pending)?;
        }
        if !code.is_embedded() {
            super::verify::verify(&mut flow, code)?;
        }
        Ok(flow)
    }

    fn first_from(&self, offset: u32) -> usize {
        self.steps.partition_point(|step| step.instruction.offset < offset)
    }

    fn step_at(&self, offset: u32) -> Outcome<usize> {
        Some(self.first_from(offset))
            .filter(|&index| index < self.steps.len())
            .ok_or(Malformed("a jump leaves the code"))
    }

    /// Walks on from a step until the path ends or joins one already walked.
    fn follow(&mut self, mut index: usize, mut depth: usize, pending: &mut Vec<(usize, usize)>) -> Outcome {
        let (mut last_handler, mut max_depth) = (NO_NODE, self.max_depth.max(depth));
        loop {
            let step = self.steps.get_mut(index).ok_or(Malformed("execution runs off the end"))?;
            match step.depth {
                Some(known) if known == depth => break,
                Some(_) => return Err(Malformed("the stack's depth is inconsistent")),
                None => step.depth = Some(depth),
            }
            let (opcode, handler) = (step.instruction.opcode, step.handler);
            let (pops, pushes) = opcode.pops_and_pushes(step.instruction.arg);
            depth = depth.checked_sub(pops as usize).ok_or(Malformed("the stack underflows"))? + pushes as usize;
            max_depth = max_depth.max(depth);
            if handler != last_handler {
                self.follow_handler(handler, pending);
                last_handler = handler;
            }
            if opcode.jump().is_some() {
                self.follow_jump(index, depth, pending)?;
            }
            if !opcode.falls_through() {
                break;
            }
            index += 1;
        }
        self.max_depth = max_depth;
        if max_depth > usize::from(u16::MAX) { Err(Malformed("its stack is deeper than 65535")) } else { Ok(()) }
    }

    #[inline(never)]
    fn follow_handler(&mut self, handler: u32, pending: &mut Vec<(usize, usize)>) {
        if let Some(entry) = self.handlers.get(handler as usize) {
            self.steps[entry.target as usize].is_target = true;
            pending.push((entry.target as usize, entry.depth as usize + 1 + usize::from(entry.push_position)));
        }
    }

    #[inline(never)]
    fn follow_jump(&mut self, index: usize, mut depth: usize, pending: &mut Vec<(usize, usize)>) -> Outcome {
        let instruction = self.steps[index].instruction;
        let Some(offset) = instruction.jump_target() else { return Ok(()) };
        let mut target = self.step_at(offset)?;
        // An exhausted loop pushes nothing, and skips the instruction that would pop it.
        if instruction.opcode == Opcode::ForIter {
            (target, depth) = (target + 1, depth - 1);
        }
        let destination = self.steps.get_mut(target).ok_or(Malformed("a jump leaves the code"))?;
        destination.is_target = true;
        destination.is_loop |= instruction.opcode == Opcode::JumpBackward;
        self.steps[index].target = target;
        self.jumps += 1;
        self.leads_back_unpolled |= instruction.opcode == Opcode::JumpBackwardNoInterrupt;
        pending.push((target, depth));
        Ok(())
    }
}
