//! Entering and leaving frames, real and inlined.

use super::checks::Condition;
use super::parameters::Parameter;
use super::*;
use crate::helpers;
use crate::layout::{self, *};
use krait_bytecode::code_flags;
use krait_interp::frame::kind;
use krait_interp::generator;
use krait_interp::instruction::{self, Register};
use krait_interp::tier::EntryPoint;

const MAX_INLINED_SIZE: usize = 120;
/// A function this small is inlined even if it has rarely been called.
const ALWAYS_INLINED_SIZE: usize = 12;
const MAX_INLINED_TOTAL: usize = 1000;
const MAX_INLINING_DEPTH: usize = 5;

impl<'a> Builder<'a> {
    /// The slot after the current scope's registers.
    pub(super) fn instance_register(&self) -> Register {
        self.unit().registers() as Register
    }

    fn open_scope(&mut self, scope: Scope) {
        self.graph.scopes.push(scope);
        self.scope = ScopeId(self.graph.scopes.len() as u32 - 1);
        let (unit, null) = (self.unit(), self.null());
        self.state
            .slots
            .extend((0..=unit.registers()).map(|register| Some(null).filter(|_| register < unit.variables as usize)));
    }

    pub(super) fn running_function(&mut self) -> Id {
        let frame = self.unplaced(Op::Frame, &[], Ty::RAW);
        self.emit(Op::Load(Element::Word, FRAME_FUNCTION), &[frame], Ty::RAW)
    }

    pub(super) fn enter_frame(&mut self) {
        let (code, unit, block) = (self.frame.code(), self.frame.unit(), self.new_block());
        self.place(block);
        self.open_scope(Scope { call: None, code, unit, base: 0 });
        let namespace = code.local_names().len() as Register;
        let temporaries = unit
            .stack_at(self.entry as usize)
            .filter_map(|source| if let Source::Owned(register) = source { Some(register) } else { None });
        for register in (0..unit.variables as Register).chain(temporaries) {
            let is_parameter = self.entry == 0 && u32::from(register) < code.parameter_count();
            if self.entry > 0 || is_parameter || register == namespace {
                let value =
                    self.unplaced(Op::Entry(register), &[], if is_parameter { Ty::VALUE } else { Ty::NULLABLE });
                self.replace(register, Some(Slot::owned(value)));
            }
        }
        self.emit_checked(Op::GuardRoom, &[], Ty::NOTHING, Reason::StackSpace);
        let uses_globals = |instruction: &Instruction| {
            matches!(instruction.op, instruction::Op::LoadGlobal | instruction::Op::StoreGlobal)
                || operations::opcode_of(instruction) == Some(krait_bytecode::Opcode::MakeFunction)
        };
        if self.has_constant_globals() && unit.instructions.iter().any(uses_globals) {
            let (function, globals) = (self.running_function(), self.function().globals.as_value().raw().0);
            let mut expected = vec![self.load(function, FUNCTION_GLOBALS, Ty::RAW)];
            expected.extend(self.is_at_module_level().then(|| self.peek(Source::Borrowed(namespace))));
            for id in expected {
                let is_same = self.equals(id, globals);
                self.guard(is_same, true, Reason::Globals);
            }
        }
        self.go_to(self.entry);
    }

    pub(super) fn should_inline(&self, function: &Obj<Function>, unit: &Unit) -> bool {
        let scopes = || {
            std::iter::successors(Some(self.current_scope()), |scope| Some(self.graph.scopes[scope.call?.0.index()]))
        };
        let (size, failures) =
            (unit.instructions.len(), self.frame.unit().points[0].failures.get() | unit.points[0].failures.get());
        let is_warm = unit.start.compilations.get() > 0 || unit.start.countdown.get() < self.warm_countdown;
        let can_be_inlined = |instruction: &Instruction| match instruction.op {
            instruction::Op::Enter => std::ptr::eq(instruction, unit.first),
            _ => operations::can_be_inlined(instruction) || feedback::has_never_run(instruction),
        };
        failures & failure::INLINING == 0
            && size <= if is_warm { MAX_INLINED_SIZE } else { ALWAYS_INLINED_SIZE }
            && self.inlined_instructions + size <= MAX_INLINED_TOTAL
            && scopes().count() <= MAX_INLINING_DEPTH
            && !scopes().any(|scope| std::ptr::eq(scope.unit, unit))
            && !generator::is_made_by(&function.code.get())
            && unit.instructions.iter().all(can_be_inlined)
    }

    pub(super) fn inline(&mut self, function: &Obj<Function>, unit: &'a Unit, parameters: &[Parameter]) {
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Given(source) => (self.operand(source), self.take(source)).1,
            _ => Slot::owned(self.give_parameter(parameter)),
        };
        let arguments: Vec<_> = parameters.iter().map(argument).collect();
        self.discard_operands();
        self.inlined_instructions += unit.instructions.len();
        let (code, base) = (std::ptr::from_ref::<Obj<Code>>(&function.code.get()), self.state.slots.len());
        self.open_scope(Scope { call: Some((self.scope, self.pc, function)), code, unit, base });
        (0..).zip(arguments).for_each(|(register, argument)| _ = self.replace(register, Some(argument)));
        let inlined_slots = self.state.slots.len() - self.frame.unit().registers();
        let headers = (self.pending.len()) * layout::register(0) as usize;
        self.graph.reserved_bytes = self.graph.reserved_bytes.max(headers + inlined_slots * size_of::<Value>());
        self.pending.push(Waiting::default());
        self.go_to(0);
        self.walk();
        self.pending.pop();
    }

    pub(super) fn return_value(&mut self) {
        match self.current_scope().call {
            Some((caller, pc, _)) => self.return_to(caller, pc),
            None if generator::is_made_by(self.code()) => self.leave(Ending::Helper(helpers::finish_generator)),
            None if self.code().has_flag(code_flags::OPTIMIZED) => self.pop_frame(),
            None => self.exit(Reason::Transfer),
        }
    }

    fn return_to(&mut self, caller: ScopeId, pc: u32) {
        let (source, base) = (self.instruction().source_b(), self.current_scope().base);
        self.operand(source);
        if self.state.slots[base - 1].is_some() {
            let result = self.word_operand(source);
            let is_none = self.is_value(result, Value::none_ref());
            self.guard(is_none, true, Reason::Transfer);
        }
        let result = self.take(source);
        let variables = self.state.slots.split_off(base);
        self.state.garbage.extend(variables.into_iter().flatten());
        (self.scope, self.pc) = (caller, pc);
        let instance = self.replace(self.instance_register(), None);
        self.finish_with(instance.unwrap_or(result));
    }

    fn pop_frame(&mut self) {
        // A frame that has been interpreted may have a frame object, which takes its variables.
        if self.entry > 0 {
            let (frame, flags) = (self.unplaced(Op::Frame, &[], Ty::RAW), self.raw(kind::MASK as u64));
            let extra = self.load(frame, FRAME_EXTRA, Ty::RAW);
            self.guard(Condition::words(CompareOp::Le, extra, flags), true, Reason::Transfer);
        }
        let (source, null) = (self.instruction().source_b(), self.null());
        let (result, variables) = (self.word_operand(source), self.unit().variables as Register);
        for register in (0..variables).filter(|&register| source != Source::Borrowed(register)) {
            let old = self.replace(register, Some(null));
            self.state.garbage.extend(old);
        }
        self.flush();
        self.give_away(if let Source::Borrowed(register) = source { Source::Owned(register) } else { source }, result);
        self.emit(Op::Return, &[result], Ty::NOTHING);
    }

    pub(super) fn suspend(&mut self) {
        let is_yield = self.instruction().op == instruction::Op::Yield;
        self.leave(if is_yield { Ending::Yield } else { Ending::Helper(helpers::make_generator) });
    }

    /// Leaves the current instruction, which a jump has come back to, to other code.
    pub(super) fn continue_elsewhere(&mut self) {
        match self.instruction().op {
            instruction::Op::Enter => self.leave(Ending::Continue(self.site::<EntryPoint>())),
            _ => self.exit(Reason::Transfer),
        }
    }

    /// Writes the slots that have changed back to the frame, for whatever takes it over.
    fn leave(&mut self, ending: Ending) {
        let source = self.instruction().operands().pop().unwrap_or(Source::NULL);
        let result = self.word_operand(source);
        let slots = 0..self.state.slots.len();
        let mut words: Vec<_> =
            slots.map(|index| self.state.slots[index].map(|slot| self.as_word(slot.value))).collect();
        self.give_away(source, result);
        words.push(Some(result));
        for (register, word) in words.iter_mut().enumerate() {
            let slot = self.state.slots.get(register).copied().unwrap_or(Some(Slot::owned(result)));
            let (Some(slot), Some(id)) = (slot, word.take()) else { continue };
            if !slot.is_owned {
                self.retain(id);
            }
            // The stores below may overwrite the register that a value came in.
            *word = match self.graph[id].op {
                Op::Entry(home) if usize::from(home) == register => None,
                Op::Entry(_) => Some(self.emit(Op::Copy, &[id], self.ty(id))),
                _ => Some(id),
            };
        }
        let (result, frame) = (words.pop().flatten().unwrap_or(result), self.unplaced(Op::Frame, &[], Ty::RAW));
        for (register, word) in words.into_iter().enumerate() {
            word.inspect(|&word| _ = self.emit(Op::Store(layout::register(register)), &[frame, word], Ty::NOTHING));
        }
        self.emit(Op::Leave(ending, self.instruction()), &[result], Ty::NOTHING);
    }
}
