//! The translator's stack and temporaries, and emitting instructions.

use super::{Malformed, Outcome, Translator};
use crate::execute;
use crate::instruction::{Instruction, Op, Register, Source, flag};
use crate::observe::Event;
use crate::sites::{HasOperands, Operands};
use crate::tier::EntryPoint;
use crate::unit::{NO_NODE, Point, StackNode};
use krait_runtime::Value;
use std::cell::Cell;

/// An operand that is in a register, and whether it is consumed.
pub type Operand = (Register, bool);

impl Instruction {
    pub(super) fn with_a(&mut self, (register, is_owned): Operand) -> &mut Self {
        (self.a, self.flags) = (register, self.flags | if is_owned { flag::A_OWNED } else { 0 });
        self
    }

    pub(super) fn with_b(&mut self, source: Source) -> &mut Self {
        match source {
            Source::Borrowed(register) => self.b = register,
            Source::Owned(register) => (self.b, self.flags) = (register, self.flags | flag::B_OWNED),
            Source::Constant(value) => (self.data, self.flags) = (value.0, self.flags | flag::B_CONSTANT),
        }
        self
    }

    pub(super) fn with_c(&mut self, (register, is_owned): Operand) -> &mut Self {
        (self.c, self.flags) = (register, self.flags | if is_owned { flag::C_OWNED } else { 0 });
        self
    }

    pub(super) fn with_data(&mut self, data: u64) -> &mut Self {
        self.data = data;
        self
    }
}

pub fn as_source((register, is_owned): Operand) -> Source {
    if is_owned { Source::Owned(register) } else { Source::Borrowed(register) }
}

impl Translator<'_> {
    /// Emits an instruction whose operands have been popped.
    pub(super) fn emit(&mut self, op: Op) -> &mut Instruction {
        let step = self.flow.steps.get(self.cursor);
        let point = Point {
            stack: self.record_stack(),
            handler: step.map_or(NO_NODE, |step| step.handler),
            ..Point::default()
        };
        let has_no_result = matches!(op, Op::SetItem | Op::StoreAttribute | Op::StoreGlobal | Op::Append);
        self.points.push(point);
        self.redirectable = None;
        self.instructions.push_mut(Instruction {
            handler: Cell::new(execute::leave),
            offset: step.map_or(0, |step| step.instruction.offset),
            op,
            flags: if has_no_result { flag::DISCARD } else { 0 },
            seen: Default::default(),
            dst: 0,
            a: 0,
            b: 0,
            c: 0,
            data: 0,
        })
    }

    /// Emits an instruction and pushes its result, which may reuse an operand's temporary.
    pub(super) fn produce(&mut self, op: Op) -> &mut Instruction {
        let index = self.instructions.len();
        self.emit(op);
        self.free_operands();
        let dst = self.push_temporary();
        self.redirectable = Some(index);
        self.instructions[index].dst = dst;
        &mut self.instructions[index]
    }

    pub(super) fn emit_entry_point(&mut self) {
        let site = self.site(EntryPoint::new(self.loop_threshold));
        self.emit(Op::Enter).with_data(site);
    }

    pub(super) fn site(&mut self, site: impl Sized + 'static) -> u64 {
        self.sites.add(site)
    }

    /// Pops `consumed` entries, which follow `lent` as the operands of a new site.
    #[inline]
    pub(super) fn site_with_operands<T: HasOperands + 'static>(
        &mut self,
        lent: &[Source],
        consumed: usize,
        site: impl FnOnce(Operands) -> T,
    ) -> Outcome<u64> {
        let first = self.index_at(consumed)?;
        let site = self.sites.add_with_operands([lent, &self.stack[first..]], site);
        self.stack.truncate(first);
        Ok(site)
    }

    #[inline]
    fn record_stack(&mut self) -> u32 {
        if self.stack.is_empty() { NO_NODE } else { self.record_entries() }
    }

    #[inline(never)]
    fn record_entries(&mut self) -> u32 {
        let shared = self.recorded.iter().zip(self.stack.iter());
        let shared = shared.take_while(|&(&node, &source)| self.stack_nodes[node as usize].source == source).count();
        self.recorded.truncate(shared);
        for &source in &self.stack[shared..] {
            self.stack_nodes.push(StackNode { source, below: self.recorded.last().copied().unwrap_or(NO_NODE) });
            self.recorded.push(self.stack_nodes.len() as u32 - 1);
        }
        self.recorded.last().copied().unwrap_or(NO_NODE)
    }

    fn temporary(&self, index: usize) -> Register {
        self.first_temporary.wrapping_add(index as Register)
    }

    /// A free temporary: that of `depth` if possible, so that no move is needed where paths meet.
    pub(super) fn allocate(&mut self, depth: usize) -> Register {
        let count = self.last_used.len();
        let index = (depth..count).find(|&index| self.last_used[index] != self.epoch).unwrap_or(count);
        match self.last_used.get_mut(index) {
            Some(last_used) => *last_used = self.epoch,
            None => self.last_used.push(self.epoch),
        }
        self.temporary(index)
    }

    pub(super) fn push_temporary(&mut self) -> Register {
        let register = self.allocate(self.stack.len());
        self.stack.push(Source::Owned(register));
        register
    }

    pub(super) fn push(&mut self, source: Source) {
        self.redirectable = None;
        self.stack.push(source);
    }

    /// Frees the temporaries that are no longer on the stack.
    pub(super) fn free_operands(&mut self) {
        self.epoch += 1;
        for source in self.stack.iter() {
            if let Source::Owned(register) = source {
                self.last_used[usize::from(register.wrapping_sub(self.first_temporary))] = self.epoch;
            }
        }
    }

    pub(super) fn pop(&mut self) -> Outcome<Source> {
        self.stack.pop().ok_or(Malformed("the stack underflows"))
    }

    /// The index of the entry `depth` from the top, which is at 1.
    pub(super) fn index_at(&self, depth: usize) -> Outcome<usize> {
        self.stack.len().checked_sub(depth).ok_or(Malformed("the stack underflows"))
    }

    /// An entry as the operand of an instruction that leaves it on the stack.
    pub(super) fn peek(&self, depth: usize) -> Outcome<Source> {
        Ok(match *self.stack.get(self.index_at(depth)?).ok_or(Malformed("the stack underflows"))? {
            Source::Owned(register) => Source::Borrowed(register),
            source => source,
        })
    }

    /// Like [`Self::peek`], in a register.
    pub(super) fn peek_register(&mut self, depth: usize) -> Outcome<Operand> {
        if let Source::Borrowed(register) = self.peek(depth)? {
            return Ok((register, false));
        }
        self.materialise(self.index_at(depth)?);
        self.peek_register(depth)
    }

    /// Pops operands, the deepest first. Constants are put in registers, except as `keep_constant` says.
    pub(super) fn pop_operands<const N: usize>(&mut self, keep_constant: [bool; N]) -> Outcome<[Source; N]> {
        let first = self.index_at(N)?;
        for (index, keep) in (first..).zip(keep_constant) {
            if matches!(self.stack[index], Source::Constant(_)) && !keep {
                self.materialise(index);
            }
        }
        let operands = std::array::from_fn(|index| self.stack[first + index]);
        self.stack.truncate(first);
        Ok(operands)
    }

    pub(super) fn pop_register(&mut self) -> Outcome<Operand> {
        self.pop_operands([false]).map(|[source]| in_register(source))
    }

    pub(super) fn emit_move(&mut self, source: Source, dst: Register) -> &mut Instruction {
        let instruction = match source {
            Source::Constant(_) => self.emit(Op::Constant).with_b(source),
            _ => self.emit(Op::Move).with_a(in_register(source)),
        };
        instruction.dst = dst;
        instruction
    }

    /// Gives a stack entry a temporary of its own.
    pub(super) fn materialise(&mut self, index: usize) {
        if !matches!(self.stack[index], Source::Owned(_)) {
            let register = self.allocate(index);
            self.emit_move(self.stack[index], register);
            self.stack[index] = Source::Owned(register);
        }
    }

    /// Makes the stack independent of a variable that is about to change.
    pub(super) fn detach(&mut self, variable: Register) {
        while let Some(index) = self.stack.iter().position(|source| *source == Source::Borrowed(variable)) {
            self.materialise(index);
        }
    }

    /// Brings the bottom `depth` entries into the form that paths have where they meet. The entries above are operands
    /// of the jump, and are only moved out of the way.
    pub(super) fn settle_below(&mut self, depth: usize) {
        for index in 0..depth {
            let home = self.temporary(index);
            if self.stack[index] == Source::Owned(home) {
                continue;
            }
            if let Some(occupant) = self.stack.iter().position(|source| *source == Source::Owned(home)) {
                let refuge = self.allocate(depth);
                self.emit_move(Source::Owned(home), refuge);
                self.stack[occupant] = Source::Owned(refuge);
            }
            self.emit_move(self.stack[index], home);
            self.stack[index] = Source::Owned(home);
            self.free_operands();
        }
    }

    pub(super) fn settle(&mut self) {
        self.settle_below(self.stack.len());
    }

    pub(super) fn start_block(&mut self, depth: usize) {
        let first = self.first_temporary;
        self.stack.clear();
        self.stack.extend((0..depth).map(|index| Source::Owned(first.wrapping_add(index as Register))));
        self.redirectable = None;
        self.free_operands();
    }

    /// Aims the last instruction at the target of the current step.
    pub(super) fn aim(&mut self) {
        self.redirectable = None;
        self.jumps.push((self.instructions.len() - 1, self.flow.steps[self.cursor].target));
    }

    /// Like [`Self::aim`], for a conditional jump that is taken if its condition is `when`.
    pub(super) fn aim_branch(&mut self, when: bool) {
        let (branch, is_far) = (self.instructions.len() - 1, self.far_branches);
        self.instructions[branch].flags |= if when == is_far { 0 } else { flag::WHEN_TRUE };
        if is_far {
            if self.is_observing() {
                self.probe_edge(Event::BranchRight, self.flow.steps[self.cursor].target);
            }
            self.instructions[branch].dst = (self.instructions.len() + 1 - branch) as Register;
            self.emit(Op::Jump);
        }
        self.aim();
    }

    /// Pops the top entry into a variable, or discards it.
    pub(super) fn pop_into(&mut self, variable: Option<Register>) -> Outcome {
        let source = self.pop()?;
        if let Some(variable) = variable.filter(|&variable| self.stack.contains(&Source::Borrowed(variable))) {
            self.stack.push(source);
            self.detach(variable);
            return self.pop_into(Some(variable));
        }
        let flags = if variable.is_some() { flag::TO_VARIABLE } else { flag::DISCARD };
        let producer = self.redirectable.take().filter(|&index| source == Source::Owned(self.instructions[index].dst));
        let instruction = match (producer, source) {
            (Some(index), _) => {
                self.note_redirection(variable.map_or(Source::Constant(Value::none().raw()), Source::Borrowed));
                &mut self.instructions[index]
            }
            (None, Source::Borrowed(_) | Source::Constant(_)) if variable.is_none() => return Ok(()),
            (None, _) => self.emit_move(source, 0),
        };
        (instruction.dst, instruction.flags) = (variable.unwrap_or(0), instruction.flags | flags);
        self.free_operands();
        Ok(())
    }
}

/// The operand for a source that is known not to be a constant.
pub fn in_register(source: Source) -> Operand {
    match source {
        Source::Borrowed(register) => (register, false),
        Source::Owned(register) => (register, true),
        Source::Constant(_) => unreachable!("constants are put in registers first"),
    }
}
