//! The register code for each of CPython's opcodes.

use super::emit::{as_source, in_register};
use super::{BAD_ARGUMENT, Malformed, Outcome, Translator};
use crate::instruction::{Destination, Instruction, Op, Register, Source, Test, Unary, flag};
use crate::observe::Event;
use crate::operations::{self, Operation};
use crate::sites::{AttributeSite, CallSite, GlobalSite, OperationSite, UnpackSite};
use krait_bytecode::{Instruction as Bytecode, Opcode, local_kind};
use krait_runtime::prelude::*;

fn is_subscript(instruction: Bytecode) -> bool {
    instruction.opcode == Opcode::BinaryOp && instruction.arg == BinaryOp::Subscript.into()
}

fn operation_for(opcode: Opcode) -> Outcome<Operation> {
    operations::for_opcode(opcode).ok_or(Malformed("unknown opcode"))
}

impl Translator<'_> {
    fn variable(&self, index: u32) -> Outcome<Register> {
        if (index as usize) < self.code.local_names().len() { Ok(index as Register) } else { Err(BAD_ARGUMENT) }
    }

    fn cell_variable(&self, index: u32) -> Outcome<Register> {
        let is_cell = |kind: &u8| kind & (local_kind::CELL | local_kind::FREE) != 0;
        self.variable(index)
            .ok()
            .filter(|_| self.code.local_kinds().get(index as usize).is_some_and(is_cell))
            .ok_or(BAD_ARGUMENT)
    }

    fn name(&self, index: u32) -> Outcome<Ref<Str>> {
        let name = self.code.names().get(index as usize).and_then(Value::downcast::<Str>).ok_or(BAD_ARGUMENT)?;
        Ok(self.vm.intern_str(name))
    }

    /// The next instruction that does anything, and its index, if only this path reaches it and steps may be fused.
    fn upcoming(&self) -> Option<(usize, Bytecode)> {
        if self.is_observing() {
            return None;
        }
        let handler = self.flow.steps[self.cursor].handler;
        let following = self.flow.steps.iter().enumerate().skip(self.cursor + 1);
        let mut following = following.take_while(|(_, step)| !step.is_target && step.handler == handler);
        following
            .find(|(_, step)| step.instruction.opcode != Opcode::Nop)
            .map(|(index, step)| (index, step.instruction))
    }

    /// Moves on to the next instruction if it is one of `opcodes`, so that the two become one.
    fn fuse(&mut self, opcodes: &[Opcode]) -> Option<Bytecode> {
        let (index, instruction) = self.upcoming().filter(|(_, next)| opcodes.contains(&next.opcode))?;
        self.cursor = index;
        Some(instruction)
    }

    pub(super) fn lower(&mut self, instruction: Bytecode) -> Outcome {
        use Opcode::*;
        let Bytecode { opcode, arg, offset, .. } = instruction;
        match opcode {
            Nop | NotTaken => {}
            Resume if self.instructions.len() == 1 => self.instructions[0].offset = offset,
            Resume => {}
            LoadConst => {
                self.push(Source::Constant(self.code.constants().get(arg as usize).ok_or(BAD_ARGUMENT)?.raw()))
            }
            LoadSmallInt => self.push(Source::Constant(Value::small_int(i32::from(arg as u8)).raw())),
            PushNull => self.push(Source::NULL),
            LoadFast | LoadFastBorrow => self.load_variable(arg)?,
            LoadFastLoadFast | LoadFastBorrowLoadFastBorrow => {
                self.load_variable(arg >> 4)?;
                self.load_variable(arg & 15)?;
            }
            LoadFastCheck => {
                self.check_bound(arg)?;
                self.load_variable(arg)?;
            }
            LoadFastAndClear => {
                let variable = self.variable(arg)?;
                self.detach(variable);
                self.produce(Op::Take).a = variable;
            }
            StoreFast => self.pop_into(Some(self.variable(arg)?))?,
            StoreFastLoadFast => {
                self.pop_into(Some(self.variable(arg >> 4)?))?;
                self.load_variable(arg & 15)?;
            }
            StoreFastStoreFast => {
                self.pop_into(Some(self.variable(arg >> 4)?))?;
                self.pop_into(Some(self.variable(arg & 15)?))?;
            }
            DeleteFast => {
                self.check_bound(arg)?;
                self.push(Source::NULL);
                self.pop_into(Some(self.variable(arg)?))?;
            }
            PopTop | PopIter | EndFor => self.pop_into(None)?,
            EndSend => {
                self.swap(2)?;
                self.pop_into(None)?;
            }
            Swap => self.swap(arg as usize)?,
            Copy => match *self.stack.get(self.index_at(arg as usize)?).ok_or(BAD_ARGUMENT)? {
                Source::Owned(register) => _ = self.produce(Op::Move).with_a((register, false)),
                source => self.push(source),
            },

            MakeCell => {
                let variable = self.cell_variable(arg)?;
                self.detach(variable);
                let is_parameter = arg < self.code.parameter_count();
                self.operation(opcode, is_parameter.into(), &[Source::Borrowed(variable)], 0)?;
                self.pop_into(Some(variable))?;
            }
            CopyFreeVars => {
                let first = self.code.local_names().len().checked_sub(arg as usize).ok_or(BAD_ARGUMENT)?;
                self.emit(Op::CopyFreeVariables).with_a((first as Register, false)).c = arg as Register;
            }
            LoadDeref => self.produce(Op::LoadCell).a = self.cell_variable(arg)?,
            StoreDeref => {
                let (value, variable) = (self.pop()?, self.cell_variable(arg)?);
                self.emit(Op::StoreCell).with_b(value).a = variable;
            }
            LoadGlobal | LoadName => {
                let site = self.site(GlobalSite::new(self.name(if opcode == LoadGlobal { arg >> 1 } else { arg })?));
                self.produce(Op::LoadGlobal).with_data(site).c = u16::from(opcode == LoadName);
                if opcode == LoadGlobal && arg & 1 != 0 {
                    self.push(Source::NULL);
                }
            }
            StoreGlobal | StoreName => {
                let (value, site) = (self.pop_register()?, self.site(GlobalSite::new(self.name(arg)?)));
                self.emit(Op::StoreGlobal).with_a(value).with_data(site).c = u16::from(opcode == StoreName);
            }
            LoadAttr => self.load_attribute(arg)?,
            StoreAttr => {
                let ([value, owner], site) =
                    (self.pop_operands([false; 2])?, self.site(AttributeSite::new(self.name(arg)?)));
                self.emit(Op::StoreAttribute).with_a(in_register(owner)).with_b(value).with_data(site);
            }

            BinaryOp => {
                let op = krait_bytecode::BinaryOp::from_arg(arg).ok_or(BAD_ARGUMENT)?;
                let [left, right] = self.pop_operands([false, true])?;
                let kind = if op == krait_bytecode::BinaryOp::Subscript { Op::GetItem } else { Op::Binary };
                self.produce(kind).with_a(in_register(left)).with_b(right).c = op as u16;
            }
            StoreSubscr => {
                let [value, container, key] = self.pop_operands([false, false, true])?;
                self.emit(Op::SetItem).with_a(in_register(container)).with_b(key).with_c(in_register(value));
            }
            UnaryNegative => self.unary(Unary::Negative)?,
            UnaryInvert => self.unary(Unary::Invert)?,
            UnaryNot => self.unary(Unary::Not)?,
            CallIntrinsic1 if arg == krait_bytecode::Intrinsic1::UnaryPositive.into() => self.unary(Unary::Positive)?,
            ToBool => match self.fuse(&[PopJumpIfFalse, PopJumpIfTrue]) {
                Some(branch) => self.branch(branch.opcode == PopJumpIfTrue)?,
                None => self.unary(Unary::Truth)?,
            },
            CompareOp => {
                let (op, to_bool) = krait_bytecode::CompareOp::decode(arg).ok_or(BAD_ARGUMENT)?;
                if self.test(Test::ALL[op as usize])? && to_bool {
                    self.unary(Unary::Truth)?;
                }
            }
            IsOp => _ = self.test(if arg == 0 { Test::Is } else { Test::IsNot })?,
            ContainsOp => _ = self.test(if arg == 0 { Test::In } else { Test::NotIn })?,
            PopJumpIfFalse | PopJumpIfTrue => self.branch(opcode == PopJumpIfTrue)?,
            PopJumpIfNone | PopJumpIfNotNone => {
                self.push(Source::Constant(Value::none().raw()));
                self.branch_on_test(Test::Is, opcode == PopJumpIfNone, offset)?;
            }
            JumpForward | JumpBackward | JumpBackwardNoInterrupt => {
                self.settle();
                self.emit(Op::Jump);
                self.aim();
            }
            ForIter => {
                self.settle();
                let iterator = self.peek_register(1)?;
                self.produce(Op::ForIter).with_a(iterator);
                self.jumps.push((self.instructions.len() - 1, self.flow.steps[self.cursor].target));
            }
            Send => {
                self.settle_below(self.index_at(1)?);
                let (sent, receiver) = (as_source(self.pop_register()?), self.peek_register(1)?);
                self.produce(Op::Send).with_a(receiver).with_b(sent);
                self.aim();
            }

            Call | CallKw => self.call(arg as usize, opcode == CallKw)?,
            ReturnValue => {
                let value = self.pop()?;
                self.stack.push(value);
                while self.stack.len() > 1 {
                    self.swap(2)?;
                    self.pop_into(None)?;
                }
                let value = self.pop()?;
                self.emit(Op::Return).with_b(value);
            }
            ReturnGenerator | YieldValue => self.suspend(opcode == YieldValue, arg)?,
            BuildTuple => {
                let site = self.operation_site(opcode, arg, &[], arg as usize)?;
                self.produce(Op::BuildTuple).with_data(site);
            }
            BuildSlice if arg == 3 && self.upcoming().is_some_and(|(_, next)| is_subscript(next)) => {
                self.fuse(&[BinaryOp]);
                self.operation(BinarySlice, 0, &[], 4)?;
            }
            // The receiver stays on the stack, as the first argument.
            LoadSuperAttr if arg & 1 != 0 => {
                self.name(arg >> 2)?;
                let (lent, receiver) = (self.peek(1)?, self.pop()?);
                self.push(lent);
                let site = self.operation_site(opcode, arg, &[], 3)?;
                self.push(receiver);
                self.produce(Op::Operation).with_data(site);
                self.swap(2)?;
            }
            ListAppend => {
                let list = self.peek_register(arg as usize + 1)?;
                let item = self.pop()?;
                self.emit(Op::Append).with_a(list).with_b(item);
            }
            UnpackSequence => self.unpack(arg as usize, None)?,
            UnpackEx => self.unpack(1 + (arg as usize & 0xff) + (arg as usize >> 8), Some(arg as usize & 0xff))?,
            _ => self.lower_to_operation(opcode, arg)?,
        }
        Ok(())
    }

    /// The opcodes that are just a call of a function.
    fn lower_to_operation(&mut self, opcode: Opcode, arg: u32) -> Outcome {
        use Opcode::*;
        match opcode.operand() {
            krait_bytecode::Operand::Name => _ = self.name(if opcode == LoadSuperAttr { arg >> 2 } else { arg })?,
            krait_bytecode::Operand::Free => self.cell_variable(arg).and_then(|_| self.check_if_unsure(arg))?,
            _ => {}
        }
        let depth = arg as usize;
        // The entries that it reads and leaves, by depth; how many it consumes; and how many it produces.
        let (peeked, consumed, produced): (&[usize], _, _) = match opcode {
            GetAnext | GetLen | MatchMapping | MatchSequence | ImportFrom => (&[1], 0, 1),
            MatchKeys => (&[2, 1], 0, 1),
            CheckExcMatch => (&[2], 1, 1),
            WithExceptStart => (&[5, 4, 1], 0, 1),
            ListExtend | SetAdd | SetUpdate | DictUpdate => (&[depth + 1], 1, 0),
            DictMerge => (&[depth + 4, depth + 1], 1, 0),
            MapAdd => (&[depth + 2], 2, 0),
            Reraise => (&[], 1, 0),
            PushExcInfo => (&[1], 0, 1),
            LoadSpecial => (&[], 1, 1),
            LoadSuperAttr | CleanupThrow => (&[], 3, 1),
            CheckEgMatch => (&[], 2, 1),
            _ => (&[], opcode.pops(arg) as usize, opcode.pushes(arg)),
        };
        let (mut lent, mut count) = ([Source::NULL; 3], peeked.len());
        for (source, &depth) in lent.iter_mut().zip(peeked) {
            *source = self.peek(depth)?;
        }
        if opcode.operand() == krait_bytecode::Operand::Free {
            (lent[0], count) = (Source::Borrowed(arg as Register), 1);
        }
        let instruction = self.operation(opcode, arg, &lent[..count], consumed)?;
        if matches!(opcode, Reraise | EndAsyncFor | CleanupThrow) || opcode == RaiseVarargs && arg == 0 {
            instruction.flags |= flag::RERAISES;
            instruction.c = if opcode == Reraise { arg as u16 } else { 0 };
        }
        match opcode {
            _ if produced == 0 => self.pop_into(None)?,
            PushExcInfo => self.swap(2)?,
            LoadSpecial => self.push(Source::NULL),
            CleanupThrow => {
                self.push(Source::Constant(Value::none().raw()));
                self.swap(2)?;
            }
            CheckEgMatch => self.unpack(2, None)?,
            _ => {}
        }
        Ok(())
    }

    fn operation_site(&mut self, opcode: Opcode, arg: u32, lent: &[Source], consumed: usize) -> Outcome<u64> {
        let operation = operation_for(opcode)?;
        self.site_with_operands(lent, consumed, |sources| OperationSite { opcode, operation, arg, sources })
    }

    fn operation(&mut self, opcode: Opcode, arg: u32, lent: &[Source], consumed: usize) -> Outcome<&mut Instruction> {
        let site = self.operation_site(opcode, arg, lent, consumed)?;
        Ok(self.produce(Op::Operation).with_data(site))
    }

    #[inline(never)]
    fn check_bound(&mut self, index: u32) -> Outcome {
        self.emit(Op::CheckBound).a = self.variable(index)?;
        Ok(())
    }

    fn check_if_unsure(&mut self, index: u32) -> Outcome {
        if self.flow.steps[self.cursor].may_be_unbound { self.check_bound(index) } else { Ok(()) }
    }

    fn load_variable(&mut self, index: u32) -> Outcome {
        self.check_if_unsure(index)?;
        self.push(Source::Borrowed(self.variable(index)?));
        Ok(())
    }

    fn swap(&mut self, depth: usize) -> Outcome {
        let (other, top) = (self.index_at(depth.max(1))?, self.stack.len() - 1);
        if self.is_observing() {
            self.settle();
            let [(first, _), (second, _)] = [other, top].map(|index| in_register(self.stack[index]));
            self.emit(Op::Swap).with_a((first, false)).b = second;
        } else {
            self.stack.swap(other, top);
        }
        self.redirectable = None;
        Ok(())
    }

    fn unary(&mut self, op: Unary) -> Outcome {
        let operand = self.pop_register()?;
        self.produce(Op::Unary).with_a(operand).c = op as u16;
        Ok(())
    }

    /// Returns whether the result is on the stack, rather than used up by a jump.
    fn test(&mut self, test: Test) -> Outcome<bool> {
        let offset = self.flow.steps[self.cursor].instruction.offset;
        if let Some(branch) = self.fuse(&[Opcode::PopJumpIfFalse, Opcode::PopJumpIfTrue]) {
            return self.branch_on_test(test, branch.opcode == Opcode::PopJumpIfTrue, offset).map(|()| false);
        }
        let [left, right] = self.pop_operands([false, true])?;
        self.produce(Op::Test).with_a(in_register(left)).with_b(right).c = test as u16;
        Ok(true)
    }

    fn branch_on_test(&mut self, test: Test, when: bool, offset: u32) -> Outcome {
        self.settle_below(self.index_at(2)?);
        let [left, right] = self.pop_operands([false, true])?;
        let branch = self.emit(Op::BranchTest).with_a(in_register(left)).with_b(right);
        (branch.c, branch.offset) = (test as u16, offset);
        self.aim_branch(when);
        Ok(())
    }

    fn branch(&mut self, when: bool) -> Outcome {
        self.settle_below(self.index_at(1)?);
        let condition = self.pop_register()?;
        self.emit(Op::Branch).with_a(condition);
        self.aim_branch(when);
        Ok(())
    }

    fn load_attribute(&mut self, arg: u32) -> Outcome {
        let (owner, site) = (self.pop_register()?, self.site(AttributeSite::new(self.name(arg >> 1)?)));
        let is_method = arg & 1 != 0;
        self.produce(if is_method { Op::LoadMethod } else { Op::LoadAttribute }).with_a(owner).with_data(site);
        if is_method {
            let (receiver, index) = (self.push_temporary(), self.instructions.len() - 1);
            self.instructions[index].c = receiver;
            self.redirectable = None;
        }
        Ok(())
    }

    fn call(&mut self, count: usize, has_names: bool) -> Outcome {
        if has_names && self.is_observing() {
            self.recall_names()?;
        }
        let names = match has_names.then(|| self.pop()).transpose()? {
            None => None,
            Some(Source::Constant(names)) => {
                let names = self
                    .code
                    .constants()
                    .iter()
                    .find(|constant| constant.raw() == names)
                    .and_then(Value::exact::<Tuple>);
                let is_valid = |names: &&Obj<Tuple>| names.len() <= count && names.iter().all(Value::is_a::<Str>);
                Some(names.filter(is_valid).ok_or(Malformed("keyword names are not strings"))?.to_ref())
            }
            Some(_) => return Err(Malformed("keyword names are not constant")),
        };
        // The callee could rewrite, through `f_locals`, a variable that is waiting below it on the stack.
        for index in 0..self.index_at(count + 2)? {
            if matches!(self.stack[index], Source::Borrowed(_)) {
                self.materialise(index);
            }
        }
        self.peek_register(count + 2)?;
        if self.is_observing() {
            self.probe(Event::Call);
        }
        let receiver = self.stack[self.index_at(count + 1)?];
        let site = self.site_with_operands(&[], count, |arguments| CallSite::new(receiver, arguments, names))?;
        self.pop()?;
        let callee = in_register(self.pop()?);
        self.produce(Op::Call).with_a(callee).with_data(site);
        Ok(())
    }

    fn suspend(&mut self, is_yield: bool, arg: u32) -> Outcome {
        if !crate::generator::is_made_by(self.code) {
            return Err(Malformed("it yields but is no generator"));
        }
        // A suspended frame's variables can be changed, or cleared, from outside.
        (0..self.stack.len().saturating_sub(1)).for_each(|index| self.materialise(index));
        if is_yield {
            let value = self.pop()?;
            self.produce(Op::Yield).with_b(value).c = arg as u16;
        } else {
            self.produce(Op::MakeGenerator);
        }
        if self.is_observing() {
            return Ok(());
        }
        self.note_crossing(self.cursor + 1, false);
        if is_yield {
            self.fuse(&[Opcode::Resume]);
        }
        if self.fuse(&[Opcode::PopTop]).is_some() {
            self.pop_into(None)?;
        }
        self.emit_entry_point();
        Ok(())
    }

    /// Items go straight to the variables that the next instructions would store them in.
    fn unpack(&mut self, count: usize, star: Option<usize>) -> Outcome {
        let source = self.pop_register()?;
        let index = self.instructions.len();
        self.emit(Op::Unpack).with_a(source);
        let mut destinations = Vec::new();
        while let Some((next, store)) = self.upcoming() {
            let variables: &[Register] = match store.opcode {
                Opcode::StoreFast => &[self.variable(store.arg)?],
                Opcode::StoreFastStoreFast => &[self.variable(store.arg >> 4)?, self.variable(store.arg & 15)?],
                _ => break,
            };
            let is_aliased = variables.iter().any(|&variable| self.stack.contains(&Source::Borrowed(variable)));
            if is_aliased || destinations.len() + variables.len() > count {
                break;
            }
            destinations.extend(variables.iter().copied().map(Destination::Variable));
            self.cursor = next;
        }
        self.free_operands();
        let temporaries: Vec<_> =
            (destinations.len()..count).map(|_| Destination::Temporary(self.push_temporary())).collect();
        destinations.extend(temporaries.into_iter().rev());
        self.instructions[index].data = self.site(UnpackSite { destinations: destinations.into(), star });
        Ok(())
    }
}
