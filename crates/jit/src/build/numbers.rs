//! Arithmetic, and the two forms of a float.
//!
//! A float that an operation makes stays unboxed, and is tagged where a word is needed. One that has no tag leaves
//! compiled code there, so that it gets one box, and one identity. A function that does that often is compiled again to
//! box each result at once.

use super::checks::Condition;
use super::*;
use crate::helpers;
use crate::kinds::{FLOAT, INT, NUMBER};
use krait_interp::instruction::{Destination, Unary, seen};

impl Builder<'_> {
    fn boxes_floats(&self) -> bool {
        self.frame.unit().points[0].failures.get() & failure::FLOAT_RANGE != 0
    }

    fn other_form(&self, id: Id) -> Option<Id> {
        let other = |&(word, float): &(Id, Id)| (word == id).then_some(float).or((float == id).then_some(word));
        self.state.forms.iter().find_map(other)
    }

    /// The value as a word. It must be in a slot if it is virtual.
    pub(super) fn as_word(&mut self, id: Id) -> Id {
        match self.graph[id].op {
            Op::Virtual(shape) => return self.materialise(id, shape),
            Op::Float(UNBOUND_FLOAT) => return self.raw(0),
            Op::Float(bits) if let Some(tagged) = Value::tagged_float(f64::from_bits(bits)) => {
                return self.constant(&tagged);
            }
            _ if !self.graph[id].is_float => return id,
            _ => {}
        }
        self.other_form(id).unwrap_or_else(|| {
            let word = self.emit_checked(Op::TagFloat, &[id], self.ty(id), Reason::FloatRange);
            state::remember(&mut self.state.forms, (word, id));
            word
        })
    }

    /// For a value that is known to be a float or null.
    pub(super) fn unboxed_or_unbound(&mut self, id: Id) -> Id {
        match self.ty(id) {
            _ if self.graph[id].is_float => id,
            ty if ty.is(kinds::NULL) => self.unplaced(Op::Float(UNBOUND_FLOAT), &[], ty),
            _ => self.convert_to_float(id, FLOAT | kinds::NULL),
        }
    }

    /// The number as a float, if it is of one of the `accepted` kinds. Otherwise exits.
    pub(super) fn convert_to_float(&mut self, id: Id, accepted: u8) -> Id {
        if let Some(float) = Some(id).filter(|&id| self.graph[id].is_float).or_else(|| self.other_form(id)) {
            return float;
        }
        if let Some(number) =
            self.known(id).and_then(|value| value.as_tagged_float().or(value.as_tagged_int().map(|int| int as f64)))
        {
            return self.float(number);
        }
        let id = self.as_word(id);
        let boxed =
            if accepted & FLOAT != 0 && self.boxes_floats() { Ty::instance(Float::class()) } else { Ty::NOTHING };
        let (ty, accepted) = (self.ty(id), Ty::of(accepted).or(boxed));
        let float = self.emit_float(Op::Unbox(accepted.and(ty).kinds), &[id]);
        self.graph.nodes[float.index()].ty = Ty::of(FLOAT | accepted.and(ty).kinds & kinds::NULL);
        if !ty.is_within(accepted) {
            self.exits(float, if accepted.may_be(FLOAT) { Reason::FloatRange } else { Reason::Type });
        }
        self.narrow(id, accepted);
        if self.ty(id).is(FLOAT) {
            state::remember(&mut self.state.forms, (id, float));
        }
        float
    }

    /// Ends an instruction whose result is an unboxed float.
    pub(super) fn finish_float(&mut self, result: Id) {
        if !self.boxes_floats() {
            return self.finish(result);
        }
        let boxed = self.emit(Op::BoxFloat, &[result], Ty::of(FLOAT).or(Ty::instance(Float::class())));
        self.finish_owned(boxed);
    }

    /// The kinds of number that an operand is expected to be, given what has been `seen`; zero if it may be no number.
    pub(super) fn expected_number(&mut self, source: Source, seen: u8) -> u8 {
        let id = self.operand(source);
        let ty = self.ty(id);
        match seen {
            _ if ty.kinds == INT || ty.kinds == FLOAT => ty.kinds,
            _ if seen & !(seen::INT | seen::FLOAT) != 0 => 0,
            _ => {
                ty.kinds
                    & (if seen & seen::INT != 0 { INT } else { 0 } | if seen & seen::FLOAT != 0 { FLOAT } else { 0 })
            }
        }
    }

    /// Builds an instruction on two numbers for integers and for floats, as far as each is expected. `arm` gets tagged
    /// integers or floats, and gets `None` if something else is expected. With `is_exact`, converting loses nothing.
    pub(super) fn with_numbers(
        &mut self,
        sources: [Source; 2],
        seen: [u8; 2],
        is_exact: bool,
        arm: &mut dyn FnMut(&mut Self, Option<[Id; 2]>),
    ) {
        let expected = [0, 1].map(|index| self.expected_number(sources[index], seen[index]));
        let operands = sources.map(|source| self.operand(source));
        let undecided = (0..2).find(|&index| expected[index] == NUMBER && (is_exact || !expected.contains(&FLOAT)));
        if expected.contains(&0) || !self.may_speculate() {
            arm(self, None);
        } else if let Some(index) = undecided {
            let is_int = Condition::unary(Check::IsInt, operands[index]);
            self.either(is_int, false, |builder, _| builder.with_numbers(sources, seen, is_exact, arm));
        } else if expected == [INT; 2] {
            let ints = operands.map(|id| self.guard_type(id, Ty::of(INT)));
            arm(self, Some(ints));
        } else {
            for index in (0..2).filter(|&index| is_exact && expected[index] == INT) {
                self.guard_exact_as_float(operands[index]);
            }
            let floats = [0, 1].map(|index| self.convert_to_float(operands[index], expected[index]));
            arm(self, Some(floats));
        }
    }

    fn guard_exact_as_float(&mut self, int: Id) {
        const LIMIT: i64 = 1 << f64::MANTISSA_DIGITS;
        let int = self.guard_type(int, Ty::of(INT));
        for (op, limit) in [(CompareOp::Le, LIMIT), (CompareOp::Ge, -LIMIT)] {
            let limit = self.constant(&Value::int(self.vm, limit));
            self.guard(Condition::words(op, int, limit), true, Reason::Overflow);
        }
    }

    pub(super) fn binary(&mut self) {
        let instruction = self.instruction();
        let (op, sources) =
            (BinaryOp::ALL[usize::from(instruction.c)], [instruction.source_a(), instruction.source_b()]);
        let is_overwritten =
            matches!(sources[0], Source::Owned(_)) || instruction.destination() == Destination::Variable(instruction.a);
        match (op.plain(), [self.seen(0), self.seen(1)]) {
            _ if !self.may_speculate() => {}
            (BinaryOp::Add, [seen::STR, seen::STR]) => {
                // A constant has another owner, so it cannot be extended in place.
                let left = self.peek(sources[0]);
                let may_extend = is_overwritten && self.known(left).is_none();
                return if may_extend { self.append_text(sources) } else { self.concatenate(sources) };
            }
            (op @ (BinaryOp::And | BinaryOp::Or), [seen::BOOL, seen::BOOL]) => return self.logical(op, sources),
            _ => {}
        }
        let has_overflowed = self.seen(0) & seen::OTHER != 0;
        self.with_numbers(sources, [self.seen(0), self.seen(1)], false, &mut |builder, operands| {
            let result = operands.and_then(|[left, right]| match builder.graph[left].is_float {
                true => builder.float_operation(op.plain(), left, right),
                false if has_overflowed => None,
                false => builder.int_operation(op.plain(), left, right),
            });
            match result {
                Some(result) if builder.graph[result].is_float => builder.finish_float(result),
                Some(result) => builder.finish(result),
                None => builder.delegate(helpers::binary, op as usize, Ty::VALUE),
            }
        });
    }

    fn guard_both(&mut self, sources: [Source; 2], ty: Ty) -> [Id; 2] {
        sources.map(|source| {
            let id = self.operand(source);
            self.guard_type(id, ty)
        })
    }

    /// `&` or `|` of two booleans.
    fn logical(&mut self, op: BinaryOp, sources: [Source; 2]) {
        let [left, right] = self.guard_both(sources, Ty::of(kinds::BOOL));
        let left_decides = self.is_value(left, &Value::bool(op == BinaryOp::Or));
        self.either(left_decides, false, |builder, left_decides| {
            builder.finish(if left_decides { left } else { right })
        });
    }

    fn concatenate(&mut self, sources: [Source; 2]) {
        let text = Ty::instance(Str::class());
        let words = self.guard_both(sources, text);
        let result = self.call_leaf(helpers::leaves::concatenate, &words, text, Reason::Exception);
        self.finish_owned(result);
    }

    fn append_text(&mut self, mut sources: [Source; 2]) {
        let text = Ty::instance(Str::class());
        let words = self.guard_both(sources, text);
        self.discard(sources[1]);
        // A copy of the variable that is about to be overwritten stands for the variable.
        if let (Source::Owned(copy), Destination::Variable(variable)) = (sources[0], self.instruction().destination())
            && self.peek(Source::Borrowed(variable)) == words[0]
            && self.state.slots[self.current_scope().base + usize::from(copy)] == Some(Slot::borrowed(words[0]))
        {
            self.replace(copy, None);
            sources[0] = Source::Borrowed(variable);
        }
        let (Source::Owned(register) | Source::Borrowed(register)) = sources[0] else {
            return self.exit(Reason::Transfer);
        };
        let null = Some(self.null()).filter(|_| !matches!(sources[0], Source::Owned(_)));
        if !self.replace(register, null).is_some_and(|slot| slot.is_owned) {
            self.retain(words[0]);
        }
        let result = self.call_out(Op::Call(helpers::append_text, 0), &words, text);
        self.finish_with(Slot::owned(result));
    }

    pub(super) fn int_operation(&mut self, op: BinaryOp, left: Id, right: Id) -> Option<Id> {
        use BinaryOp::*;
        let known_right = self.known(right).and_then(|value| value.as_tagged_int());
        Some(match op {
            And | Or | Xor => self.emit(Op::Int(op), &[left, right], Ty::of(INT)),
            Add | Subtract | Multiply | FloorDivide | Remainder | Lshift | Rshift => {
                self.emit_checked(Op::Int(op), &[left, right], Ty::of(INT), Reason::Overflow)
            }
            Power if known_right == Some(2) => return self.int_operation(Multiply, left, left),
            TrueDivide => {
                [left, right].into_iter().for_each(|int| self.guard_exact_as_float(int));
                let [left, right] = [left, right].map(|int| self.convert_to_float(int, INT));
                return self.float_operation(op, left, right);
            }
            _ => return None,
        })
    }

    fn float_operation(&mut self, op: BinaryOp, left: Id, right: Id) -> Option<Id> {
        use BinaryOp::*;
        if matches!(op, TrueDivide | FloorDivide | Remainder) {
            let zero = self.float(0.0);
            self.guard(Condition::floats(CompareOp::Eq, right, zero), false, Reason::Overflow);
        }
        Some(match op {
            Add | Subtract | Multiply | TrueDivide => self.emit_float(Op::Arithmetic(op), &[left, right]),
            FloorDivide => self.emit_float(Op::CallFloat(helpers::floor_divide), &[left, right]),
            Remainder => self.emit_float(Op::CallFloat(helpers::modulo), &[left, right]),
            Power => self.finite(Op::CallFloat(helpers::power), &[left, right]),
            _ => return None,
        })
    }

    /// An operation that Python defines differently wherever its result is not finite.
    pub(super) fn finite(&mut self, op: Op, inputs: &[Id]) -> Id {
        let result = self.emit_float(op, inputs);
        self.guard(Condition::unary(Check::IsFinite, result), true, Reason::Overflow);
        result
    }

    pub(super) fn unary(&mut self) {
        let (op, source) = (Unary::ALL[usize::from(self.instruction().c)], self.instruction().source_a());
        if matches!(op, Unary::Not | Unary::Truth) {
            return self.truth();
        }
        let cases = checks::cases_for(self.seen(0) & (seen::INT | seen::FLOAT));
        self.dispatch(source, &cases, self.seen(0) & !(seen::INT | seen::FLOAT) != 0, &mut |builder, case| {
            let (id, zero, ones) = (builder.operand(source), builder.int(0), builder.int(-1));
            let result = match (case.map(|index| cases[index].kinds), op) {
                (Some(INT), Unary::Negative) => builder.int_operation(BinaryOp::Subtract, zero, id),
                (Some(INT), Unary::Invert) => builder.int_operation(BinaryOp::Xor, id, ones),
                (Some(_), Unary::Positive) => Some(id),
                (Some(FLOAT), Unary::Negative) => {
                    let float = builder.convert_to_float(id, FLOAT);
                    let negated = builder.emit_float(Op::Negate, &[float]);
                    return builder.finish_float(negated);
                }
                _ => None,
            };
            match result {
                Some(result) => builder.finish(result),
                None => builder.delegate(helpers::unary, op as usize, Ty::VALUE),
            }
        });
    }
}
