//! Counting references only where it matters, and the ways in which an instruction ends.
//!
//! A slot need not own its value. A constant is kept alive by what the code depends on, a copy by the slot that it was
//! copied from, and a value loaded from an object by that object, until other code runs. So a reference is counted only
//! when other code is about to run and no slot owns the value. Objects still die exactly when the interpreter's would.

use super::*;
use crate::helpers::Helper;
use krait_interp::instruction::Destination;
use krait_runtime::types::RangeIterator;
use smallvec::SmallVec;

impl Builder<'_> {
    pub(super) fn is_counted(&self, id: Id) -> bool {
        let is_immortal = |value: Borrowed| value.header().is_none_or(|header| header.is_immortal());
        self.ty(id).may_be(kinds::OBJECT) && !self.is_virtual(id) && !self.known(id).is_some_and(is_immortal)
    }

    pub(super) fn is_virtual(&self, id: Id) -> bool {
        matches!(self.graph[id].op, Op::Virtual(_))
    }

    pub(super) fn retain(&mut self, id: Id) {
        if self.is_counted(id) {
            self.emit(Op::Retain, &[id], self.ty(id));
        }
    }

    /// Whether the value outlives any code that may run while it is in a slot.
    fn is_secure(&mut self, id: Id) -> bool {
        self.graph.word(id).is_some()
            || self.state.every_slot().any(|slot| *slot == Slot::owned(id))
            || self.free_variables.contains(&id)
            || !self.is_counted(id)
    }

    /// Whether destroying the value runs no other code, and releases nothing else.
    pub(super) fn is_inert(&self, id: Id) -> bool {
        let classes = [Str::class(), Bytes::class(), Float::class(), RangeIterator::class()];
        classes.into_iter().any(|class| std::ptr::eq(self.ty(id).class, class.object()))
    }

    /// Prepares for other code to run.
    pub(super) fn protect(&mut self) {
        self.secure_where(|_, _| true);
        self.state.loads.clear();
    }

    /// Prepares for an inert value to be released. A phi, or the result of a leaf, may be that object by another name,
    /// whereas a value that was loaded has an owner in memory.
    fn protect_aliases(&mut self, value: Id) {
        let ty = self.ty(value);
        self.secure_where(|builder, id| {
            !matches!(builder.graph[id].op, Op::Load(..) | Op::LoadItem(..)) && builder.ty(id).and(ty).kinds != 0
        });
    }

    fn secure_where(&mut self, is_at_risk: impl Fn(&Self, Id) -> bool) {
        let borrowed = self.state.slots.iter().flatten().chain(&self.state.garbage).filter(|slot| !slot.is_owned);
        let is_exposed =
            |&id: &Id| self.graph[id].ty.may_be(kinds::OBJECT) && self.graph.word(id).is_none() && is_at_risk(self, id);
        for id in borrowed.map(|slot| slot.value).filter(is_exposed).collect::<SmallVec<[Id; 8]>>() {
            if !self.is_secure(id) {
                self.retain(id);
                self.state.every_slot().filter(|slot| slot.value == id).take(1).for_each(|slot| slot.is_owned = true);
            }
        }
    }

    /// Consumes an operand, whose `word` is about to be stored somewhere that owns it.
    pub(super) fn give_away(&mut self, source: Source, word: Id) {
        if !self.take(source).is_owned {
            self.retain(word);
        }
    }

    pub(super) fn discard(&mut self, source: Source) {
        let slot = self.take(source);
        self.state.garbage.push(slot);
    }

    /// Releases the garbage, last first. The state must be one that the interpreter could start its instruction from.
    pub(super) fn flush(&mut self) {
        while let Some(Slot { value, is_owned }) = self.state.garbage.pop() {
            if !is_owned || !self.is_counted(value) {
                continue;
            }
            if let Some(heir) = self.state.every_slot().find(|slot| **slot == Slot::borrowed(value)) {
                heir.is_owned = true;
                continue;
            }
            let mut garbage = std::mem::take(&mut self.state.garbage);
            garbage.retain(|slot| slot.is_owned && self.ty(slot.value).may_be(kinds::OBJECT));
            self.state.garbage = garbage;
            if self.is_inert(value) {
                self.protect_aliases(value);
                self.emit(Op::Release, &[value], self.ty(value));
                continue;
            }
            self.protect();
            self.emit_checked(Op::Release, &[value], self.ty(value), Reason::Inspection);
        }
    }

    pub(super) fn assign(&mut self, destination: Destination, slot: Slot) {
        let old = match destination {
            Destination::Temporary(register) | Destination::Variable(register) => self.replace(register, Some(slot)),
            Destination::Discard => Some(slot),
        };
        old.filter(|old| old.is_owned).inspect(|&old| self.state.garbage.insert(0, old));
    }

    /// Consumes the instruction's operands.
    pub(super) fn discard_operands(&mut self) {
        self.instruction().operands().into_iter().for_each(|source| self.discard(source));
    }

    pub(super) fn go_on(&mut self) {
        self.go_to(self.pc + 1);
    }

    /// Ends an instruction whose operands have been consumed.
    pub(super) fn finish_with(&mut self, result: Slot) {
        self.assign(self.instruction().destination(), result);
        self.go_on();
    }

    /// Ends an instruction whose result is a number, a constant, or something that it has loaded.
    pub(super) fn finish(&mut self, result: Id) {
        self.discard_operands();
        self.finish_with(Slot::borrowed(result));
    }

    /// Calls a helper that runs no other code. If it gives null, the interpreter does the instruction instead.
    pub(super) fn call_leaf(&mut self, helper: Helper, inputs: &[Id], ty: Ty, reason: Reason) -> Id {
        self.emit_checked(Op::Call(helper, 0), inputs, ty, reason)
    }

    /// Ends an instruction whose result has a reference of its own.
    pub(super) fn finish_owned(&mut self, result: Id) {
        self.discard_operands();
        self.finish_with(Slot::owned(result));
    }

    pub(super) fn word_operands(&mut self, sources: &[Source]) -> SmallVec<[Id; 6]> {
        sources.iter().map(|&source| self.word_operand(source)).collect()
    }

    /// Emits a call that may run any code, and whose result is that of the instruction.
    pub(super) fn call_out(&mut self, op: Op, inputs: &[Id], ty: Ty) -> Id {
        self.protect();
        let id = self.emit(op, inputs, ty);
        self.graph.nodes[id.index()].exit = Some((self.snapshot(true), Reason::Exception));
        id
    }

    /// Consumes the operands, and has a helper do the instruction with `inputs`.
    pub(super) fn call_helper_with(&mut self, helper: Helper, data: usize, inputs: &[Id], ty: Ty) -> Id {
        self.discard_operands();
        self.call_out(Op::Call(helper, data), inputs, ty)
    }

    /// The same, with the operands as the inputs.
    pub(super) fn call_helper(&mut self, helper: Helper, data: usize, ty: Ty) -> Id {
        let inputs = self.word_operands(&self.instruction().operands());
        self.call_helper_with(helper, data, &inputs, ty)
    }

    /// Leaves the whole instruction to a helper.
    pub(super) fn delegate(&mut self, helper: Helper, data: usize, ty: Ty) {
        let result = self.call_helper(helper, data, ty);
        self.finish_with(Slot::owned(result));
    }

    /// A new object, with nothing but its header.
    pub(super) fn allocate(&mut self, class: &Type, size: usize) -> Id {
        let is_collected = class.has_flag(krait_runtime::class::flags::HAVE_GC);
        let object = self.emit(Op::Allocate(size as u32, is_collected), &[], Ty::instance(class));
        let (header, class) = (self.raw(crate::layout::FRESH_HEADER), self.address(class.object()));
        self.emit(Op::Store(0), &[object, header], Ty::NOTHING);
        self.emit(Op::Store(crate::layout::CLASS), &[object, class], Ty::NOTHING);
        object
    }
}
