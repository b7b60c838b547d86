//! The control flow of bytecode: which instructions run, where paths meet, and how deep the stack is.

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
    /// The index of its exception handler.
    pub handler: u32,
}

pub struct Flow {
    pub steps: Vec<Step>,
    /// Their targets are steps.
    pub handlers: Vec<ExceptionHandler>,
    pub max_depth: usize,
}

impl Flow {
    pub fn of(vm: &Vm, code: &Code) -> PyResult<Self> {
        Self::analyse(code).map_err(|reason| super::explain(vm, code, reason))
    }

    /// How many steps set the frame up, before any that a tool can see.
    pub fn prologue_length(&self) -> usize {
        self.steps.iter().take_while(|step| step.instruction.opcode != Opcode::Resume).count()
    }

    fn analyse(code: &Code) -> Outcome<Self> {
        let mut steps = Vec::with_capacity(code.bytecode().len() / 4);
        for instruction in Instructions::new(code.bytecode()) {
            let instruction = instruction.map_err(|_| Malformed("unknown opcode"))?;
            steps.push(Step {
                instruction,
                depth: None,
                target: 0,
                is_target: false,
                is_loop: false,
                handler: NO_NODE,
            });
        }
        let mut flow = Self { steps, handlers: Vec::new(), max_depth: 0 };
        for entry in exception_table::decode(code.exception_table()) {
            let (first, target) = (flow.first_from(entry.start), flow.step_at(entry.target)? as u32);
            let covered = flow.steps[first..].iter_mut().take_while(|step| step.instruction.offset < entry.end);
            covered.for_each(|step| step.handler = flow.handlers.len() as u32);
            flow.handlers.push(ExceptionHandler { target, depth: entry.depth, push_position: entry.push_lasti });
        }
        let mut pending = vec![(0, 0)];
        while let Some((index, depth)) = pending.pop() {
            flow.follow(index, depth, &mut pending)?;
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
        let mut last_handler = NO_NODE;
        loop {
            let step = self.steps.get_mut(index).ok_or(Malformed("execution runs off the end"))?;
            match step.depth.replace(depth) {
                Some(known) if known == depth => return Ok(()),
                Some(_) => return Err(Malformed("the stack's depth is inconsistent")),
                None => {}
            }
            let (instruction, handler) = (step.instruction, step.handler);
            let (pops, pushes) = (instruction.opcode.pops(instruction.arg), instruction.opcode.pushes(instruction.arg));
            let below = depth.checked_sub(pops as usize).ok_or(Malformed("the stack underflows"))?;
            depth = below + pushes as usize;
            if let Some(entry) = self.handlers.get(handler as usize).filter(|_| handler != last_handler) {
                self.steps[entry.target as usize].is_target = true;
                pending.push((entry.target as usize, entry.depth as usize + 1 + usize::from(entry.push_position)));
                last_handler = handler;
            }
            self.max_depth = self.max_depth.max(depth).max(below + pops as usize);
            if self.max_depth > usize::from(u16::MAX) {
                return Err(Malformed("its stack is deeper than 65535"));
            }
            if let Some(offset) = instruction.jump_target() {
                let (mut target, mut depth) = (self.step_at(offset)?, depth);
                // An exhausted loop pushes nothing, and skips the instruction that would pop it.
                if instruction.opcode == Opcode::ForIter {
                    (target, depth) = (target + 1, depth - 1);
                }
                let destination = self.steps.get_mut(target).ok_or(Malformed("a jump leaves the code"))?;
                destination.is_target = true;
                destination.is_loop |= instruction.opcode == Opcode::JumpBackward;
                self.steps[index].target = target;
                pending.push((target, depth));
            }
            if !instruction.opcode.falls_through() {
                return Ok(());
            }
            index += 1;
        }
    }
}
