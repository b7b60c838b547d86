//! Conditional jumps.

use super::*;
use crate::kinds;
use krait_runtime::object::Header;
use krait_runtime::ops::swapped;

/// The first input's register, and where the second is.
pub type Operands = (u8, Location);

impl Emitter<'_> {
    /// Puts the inputs in registers, so that [`Self::jump_if`] allocates none.
    pub(super) fn prepare_check(&mut self, id: Id, check: Check) -> Operands {
        let inputs = &self.graph[id].inputs;
        let first = self.read(inputs[0]);
        let second = match check {
            Check::Words(_) if let Some(word) = self.graph.word(inputs[1]) => Location::Constant(word),
            Check::Words(_) | Check::Floats(_) => Location::Register(self.read(inputs[1])),
            _ => Location::Constant(0),
        };
        (first, second)
    }

    fn jump_on_flags(&mut self, op: CompareOp, when: bool, label: DynamicLabel) {
        match if when { op } else { op.negated() } {
            CompareOp::Lt => asm!(self; jl =>label),
            CompareOp::Le => asm!(self; jle =>label),
            CompareOp::Eq => asm!(self; je =>label),
            CompareOp::Ne => asm!(self; jne =>label),
            CompareOp::Gt => asm!(self; jg =>label),
            CompareOp::Ge => asm!(self; jge =>label),
        }
    }

    /// Sets the zero flag if the word is a tagged float.
    pub(super) fn test_float_tag(&mut self, word: u8) {
        asm!(self; lea ecx, [BYTE Rq(word) - RawValue::FLOAT_TAG as i8]; test cl, RawValue::TAG_MASK as i8);
    }

    /// Jumps if the node's check comes out as `when`. Of the scratch registers, it changes only `rcx`.
    pub(super) fn jump_if(&mut self, id: Id, check: Check, (first, second): Operands, when: bool, label: DynamicLabel) {
        let onward = self.label();
        let (if_true, if_false) = if when { (label, onward) } else { (onward, label) };
        let mut relation = CompareOp::Eq;
        match (check, second) {
            (Check::Floats(op), Location::Register(second)) => {
                return self.compare_floats(op, [first, second], when, label);
            }
            (Check::Words(op), _) => {
                relation = op;
                match second {
                    Location::Constant(0) => asm!(self; test Rq(first), Rq(first)),
                    Location::Constant(word) if let Ok(small) = i32::try_from(word.cast_signed()) => {
                        asm!(self; cmp Rq(first), small)
                    }
                    Location::Register(second) => asm!(self; cmp Rq(first), Rq(second)),
                    _ => {
                        self.transfer(Location::RCX, second);
                        asm!(self; cmp Rq(first), rcx);
                    }
                }
            }
            (Check::IsInt | Check::IsIntOrNull, _) => {
                if check == Check::IsIntOrNull {
                    asm!(self; test Rq(first), Rq(first); jz =>if_true);
                }
                relation = CompareOp::Ne;
                asm!(self; test Rb(first), 1);
            }
            (Check::IsFloat, _) => self.test_float_tag(first),
            (Check::IsFloatOrNull, _) => {
                asm!(self; test Rq(first), Rq(first); jz =>if_true);
                self.test_float_tag(first);
            }
            (Check::IsPointer, _) => asm!(self; test Rb(first), RawValue::TAG_MASK as i8),
            (Check::HasClass(class), _) => {
                if self.graph[id].ty.may_be(kinds::NUMBER) {
                    asm!(self; test Rb(first), RawValue::TAG_MASK as i8; jnz =>if_false);
                }
                match i32::try_from(class.addr()) {
                    Ok(low) => asm!(self; cmp QWORD [BYTE Rq(first) + CLASS as i8], low),
                    Err(_) => asm!(self; mov rcx, QWORD class.addr() as i64; cmp [BYTE Rq(first) + CLASS as i8], rcx),
                }
            }
            (Check::IsPrivate, _) => {
                relation = CompareOp::Ne;
                asm!(self; test BYTE [BYTE Rq(first) + FLAGS as i8], Header::PRIVATE as i8);
            }
            (Check::IsFinite | Check::Floats(_), _) => {
                relation = CompareOp::Ne;
                asm!(self; movq rcx, Rx(first); add rcx, rcx; shr rcx, 53; cmp ecx, 0x7ff);
            }
        }
        self.jump_on_flags(relation, when, label);
        self.bind(onward);
    }

    /// Only `!=` holds of a NaN, which sets the zero, parity and carry flags.
    fn compare_floats(&mut self, op: CompareOp, [left, right]: [u8; 2], when: bool, label: DynamicLabel) {
        match (op, when) {
            (CompareOp::Lt | CompareOp::Le, _) => self.compare_floats(swapped(op), [right, left], when, label),
            (CompareOp::Gt, true) => asm!(self; ucomisd Rx(left), Rx(right); ja =>label),
            (CompareOp::Gt, false) => asm!(self; ucomisd Rx(left), Rx(right); jbe =>label),
            (CompareOp::Ge, true) => asm!(self; ucomisd Rx(left), Rx(right); jae =>label),
            (CompareOp::Ge, false) => asm!(self; ucomisd Rx(left), Rx(right); jb =>label),
            (CompareOp::Eq, true) | (CompareOp::Ne, false) => {
                asm!(self; ucomisd Rx(left), Rx(right); jp >unordered; je =>label; unordered:)
            }
            (CompareOp::Eq, false) | (CompareOp::Ne, true) => {
                asm!(self; ucomisd Rx(left), Rx(right); jp =>label; jne =>label)
            }
        }
    }

    pub(super) fn decide(&mut self, id: Id, check: Check, expected: bool) {
        let (operands, done) = (self.prepare_check(id, check), self.label());
        self.transfer(Location::RAX, Location::Constant(Value::bool(true).raw().0));
        self.jump_if(id, check, operands, expected, done);
        self.transfer(Location::RAX, Location::Constant(Value::bool(false).raw().0));
        self.bind(done);
        self.define_from_rax(id);
    }
}
