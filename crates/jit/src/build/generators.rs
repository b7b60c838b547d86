//! Making generators and coroutines without a call, and resuming them without a helper.

use super::checks::Condition;
use super::parameters::Parameter;
use super::*;
use crate::helpers::{self, Helper};
use crate::layout::{self, *};
use krait_bytecode::{Opcode, code_flags};
use krait_interp::frame::kind;
use krait_interp::generator::{self, Coroutine, Generator, State};
use krait_interp::instruction::{Destination, flag, seen};
use krait_runtime::heap::MAX_SMALL_SIZE;

/// The instructions that come before a generator is made, and the one that makes it, if they only set up its cells.
fn prologue(unit: &Unit) -> Option<(&[Instruction], &Instruction)> {
    let sets_up_cells = |instruction: &&Instruction| match instruction.destination() {
        _ if instruction.op == instruction::Op::CopyFreeVariables => true,
        Destination::Variable(_) => operations::opcode_of(instruction) == Some(Opcode::MakeCell),
        _ => false,
    };
    let (steps, rest) =
        unit.instructions[1..].split_at(unit.instructions[1..].iter().take_while(sets_up_cells).count());
    let is_in_order = steps.iter().skip(1).all(|step| step.op != instruction::Op::CopyFreeVariables);
    rest.first().filter(|start| start.op == instruction::Op::MakeGenerator && is_in_order).map(|start| (steps, start))
}

impl Builder<'_> {
    /// Ends a call of `function`, which has that code, unless it returns false.
    pub(super) fn create_generator(&mut self, function: Id, code: &Obj<Code>, parameters: &[Parameter]) -> bool {
        let Some(unit) = Unit::existing(code).filter(|_| code.has_flag(code_flags::OPTIMIZED) && self.may_speculate())
        else {
            return false;
        };
        let (class, size) = (generator::class_for(code), GENERATOR_FRAME as usize + unit.frame_size);
        let Some((steps, start)) = prologue(unit).filter(|_| size <= MAX_SMALL_SIZE) else { return false };
        self.prepare_words(parameters);
        if class.is(Coroutine::class()) {
            let depth = self.load_from_thread(Element::Word, VM_ORIGIN_DEPTH);
            let has_no_origin = self.equals(depth, 0);
            self.guard(has_no_origin, true, Reason::Type);
        }
        let variables = self.first_variables(function, unit, steps, parameters);
        let (generator, null) = (self.allocate(class, size), self.raw(0));
        let names = [FUNCTION_NAME, FUNCTION_QUALNAME]
            .map(|offset| self.emit(Op::Load(Element::Word, offset), &[function], Ty::instance(Str::class())));
        let (code, position, kind) =
            (self.constant(&code.as_value()), self.address(start), self.raw(kind::GENERATOR as u64));
        [code, names[0], names[1], function].into_iter().for_each(|id| self.retain(id));
        let body = [(GENERATOR_CODE, code), (GENERATOR_NAME, names[0]), (GENERATOR_QUALNAME, names[1])];
        let blanks = (GENERATOR_STATE..GENERATOR_FRAME)
            .step_by(8)
            .filter(|offset| body.iter().all(|(other, _)| other != offset));
        let header = [
            (FRAME_POSITION, position),
            (FRAME_PREVIOUS, null),
            (FRAME_FUNCTION, function),
            (FRAME_CODE, code),
            (FRAME_EXTRA, kind),
        ];
        let frame = header
            .into_iter()
            .chain((0..).map(layout::register).zip(variables))
            .map(|(offset, id)| (GENERATOR_FRAME + offset, id));
        for (offset, word) in blanks.map(|offset| (offset, null)).chain(body).chain(frame) {
            self.emit(Op::Store(offset), &[generator, word], Ty::NOTHING);
        }
        state::remember(&mut self.state.loads, (generator, GENERATOR_STATE, null));
        self.finish_owned(generator);
        true
    }

    /// What the variables own once the prologue has run. It consumes the parameters, after all that may exit.
    fn first_variables(
        &mut self,
        function: Id,
        unit: &Unit,
        steps: &[Instruction],
        parameters: &[Parameter],
    ) -> Vec<Id> {
        let mut variables = vec![self.raw(0); unit.variables as usize];
        let copy = steps.first().filter(|step| step.op == instruction::Op::CopyFreeVariables);
        let cells = copy.map(|copy| self.closure_cells(function, copy.c.into())).unwrap_or_default();
        cells.iter().for_each(|&cell| self.retain(cell));
        copy.inspect(|copy| variables[copy.a.into()..][..cells.len()].copy_from_slice(&cells));
        variables
            .iter_mut()
            .zip(parameters)
            .for_each(|(variable, parameter)| *variable = self.give_parameter(parameter));
        for step in &steps[copy.is_some().into()..] {
            variables[usize::from(step.dst)] = self.new_cell(variables[usize::from(step.dst)]);
        }
        variables
    }

    fn load_from_thread(&mut self, element: Element, offset: i32) -> Id {
        let thread = self.unplaced(Op::Thread, &[], Ty::RAW);
        self.emit(Op::Load(element, offset), &[thread], Ty::RAW)
    }

    fn require_state(&mut self, generator: Id, latest: State) -> Option<()> {
        let (state, latest) = (self.load_as(Element::U8, generator, GENERATOR_STATE, Ty::RAW), self.raw(latest as u64));
        self.require(Condition::words(CompareOp::Le, state, latest), true)
    }

    /// Falls back unless the operand is a coroutine that has not started, which is its own iterator.
    pub(super) fn await_new_coroutine(&mut self, source: Source) -> Option<()> {
        let awaited = self.word_operand(source);
        let is_coroutine = self.has_type(awaited, Ty::instance(Coroutine::class()));
        self.require(is_coroutine, true)?;
        self.require_state(awaited, State::Created)?;
        let slot = self.take(source);
        self.finish_with(slot);
        Some(())
    }

    pub(super) fn send(&mut self) {
        if self.seen(0) & seen::GENERATOR == 0 {
            return self.resume_through(helpers::send);
        }
        let quick = |builder: &mut Self| {
            let [receiver, sent] = [builder.instruction().source_a(), builder.instruction().source_b()]
                .map(|source| builder.word_operand(source));
            let usual =
                if builder.code().has_flag(code_flags::GENERATOR) { Generator::class() } else { Coroutine::class() };
            let (is_usual, is_none) =
                (builder.has_type(receiver, Ty::instance(usual)), builder.is_value(sent, Value::none_ref()));
            builder.require(is_usual, true)?;
            builder.require(is_none, true)?;
            builder.resume(receiver)
        };
        self.with_fallback(|builder| _ = quick(builder), |builder| builder.resume_through(helpers::send));
    }

    /// Falls back unless the generator or coroutine is suspended where it discards what it is sent.
    pub(super) fn resume(&mut self, generator: Id) -> Option<()> {
        self.require_state(generator, State::Suspended)?;
        let position = self.emit(Op::Load(Element::Word, GENERATOR_FRAME + FRAME_POSITION), &[generator], Ty::RAW);
        let (flags, bit) =
            (self.emit(Op::Load(Element::U8, INSTRUCTION_FLAGS), &[position], Ty::RAW), self.raw(flag::DISCARD.into()));
        let (discards, zero) = (self.emit(Op::Raw(Raw::And), &[flags, bit], Ty::RAW), self.raw(0));
        self.require(Condition::words(CompareOp::Ne, discards, zero), true)?;
        let room = self.load_from_thread(Element::I32, VM_DEPTH_LEFT);
        self.guard(Condition::words(CompareOp::Gt, room, zero), true, Reason::StackSpace);
        self.discard_operands();
        let value = self.call_out(Op::Resume, &[generator], Ty::VALUE);
        self.take_outcome(value);
        Some(())
    }

    pub(super) fn resume_through(&mut self, helper: Helper) {
        let value = self.call_helper(helper, 0, Ty::VALUE);
        self.take_outcome(value);
    }

    /// Ends a `ForIter` or a `Send` with what the preceding call has given.
    fn take_outcome(&mut self, value: Id) {
        let has_ended = self.emit(Op::Second, &[], Ty::RAW);
        let (goes_on, is_send) = (self.equals(has_ended, 0), self.instruction().op == instruction::Op::Send);
        self.either(goes_on, true, |builder, goes_on| {
            let destination =
                if goes_on || is_send { builder.instruction().destination() } else { Destination::Discard };
            builder.assign(destination, Slot::owned(value));
            builder.go_to(if goes_on { builder.pc + 1 } else { builder.target() });
        });
    }
}
