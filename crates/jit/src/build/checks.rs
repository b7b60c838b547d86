//! Guards and forks, and what each outcome tells about a value.

use super::*;
use krait_interp::instruction::seen;

/// A check of some values.
#[derive(Clone, Copy)]
pub struct Condition {
    pub check: Check,
    pub inputs: [Id; 2],
}

/// One way to specialise an instruction: for an operand of this type.
pub type Case = Ty;

impl Condition {
    pub fn unary(check: Check, input: Id) -> Self {
        Self { check, inputs: [input; 2] }
    }

    pub fn words(op: CompareOp, left: Id, right: Id) -> Self {
        Self { check: Check::Words(op), inputs: [left, right] }
    }

    pub fn floats(op: CompareOp, left: Id, right: Id) -> Self {
        Self { check: Check::Floats(op), inputs: [left, right] }
    }
}

/// The cases for the kinds in a set of [`seen`] bits.
pub fn cases_for(kinds: u8) -> Vec<Case> {
    let all = [
        (seen::INT, Ty::of(kinds::INT)),
        (seen::FLOAT, Ty::of(kinds::FLOAT)),
        (seen::BOOL, Ty::of(kinds::BOOL)),
        (seen::LIST, Ty::instance(List::class())),
        (seen::TUPLE, Ty::instance(Tuple::class())),
        (seen::STR, Ty::instance(Str::class())),
        (seen::DICT, Ty::instance(Dict::class())),
    ];
    all.into_iter().filter(|(bit, _)| kinds & bit != 0).map(|(_, case)| case).collect()
}

pub fn is_case<T: Class>(case: Case) -> bool {
    case == Ty::instance(T::class())
}

impl Builder<'_> {
    /// The type that a check asks about, if it is about one.
    fn tested_type(&self, condition: Condition) -> Option<Ty> {
        Some(match condition.check {
            Check::IsInt => Ty::of(kinds::INT),
            Check::IsFloat => Ty::of(kinds::FLOAT),
            Check::IsIntOrNull => Ty::of(kinds::INT | kinds::NULL),
            Check::IsFloatOrNull => Ty::of(kinds::FLOAT | kinds::NULL),
            Check::IsPointer => Ty::NULLABLE.without(kinds::NUMBER),
            // SAFETY: the code depends on the class.
            Check::HasClass(class) => Ty::instance(unsafe { &*class }),
            Check::Words(CompareOp::Eq) => Some(self.graph[condition.inputs[1]].ty).filter(|ty| {
                self.graph.word(condition.inputs[1]).is_some() && matches!(ty.kinds, kinds::NULL | kinds::NONE)
            })?,
            _ => return None,
        })
    }

    /// The outcome, if it is known already.
    pub(super) fn foresee(&self, condition: Condition) -> Option<bool> {
        let ([left, right], ty) = (condition.inputs, self.ty(condition.inputs[0]));
        match (condition.check, self.graph.word(left), self.graph.word(right), self.tested_type(condition)) {
            (Check::Words(op), Some(left), Some(right), _) => {
                Some(krait_runtime::ops::ordering(op, left.cast_signed().cmp(&right.cast_signed())))
            }
            (Check::Words(op), ..) if left == right => {
                Some(krait_runtime::ops::ordering(op, std::cmp::Ordering::Equal))
            }
            (.., Some(tested)) if ty.is_within(tested) => Some(true),
            (.., Some(tested)) if ty.and(tested).kinds == 0 => Some(false),
            (Check::Floats(op), ..) => match (self.graph[left].op, self.graph[right].op) {
                (Op::Float(left), Op::Float(right)) => {
                    Some(krait_runtime::ops::ordering(op, f64::from_bits(left).partial_cmp(&f64::from_bits(right))))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn learn(&mut self, condition: Condition, outcome: bool) {
        let [subject, other] = condition.inputs;
        match self.tested_type(condition) {
            Some(tested) if outcome => self.narrow(subject, tested),
            Some(tested) if tested.class.is_null() => self.narrow(subject, Ty::NULLABLE.without(tested.kinds)),
            None if outcome && condition.check == Check::Words(CompareOp::Eq) && self.known(other).is_some() => {
                self.narrow(subject, self.ty(other));
            }
            _ => {}
        }
    }

    fn emit_check(&mut self, op: Op, condition: Condition) -> Id {
        let count = if matches!(condition.check, Check::Words(_) | Check::Floats(_)) { 2 } else { 1 };
        self.emit(op, &condition.inputs[..count], self.ty(condition.inputs[0]))
    }

    pub(super) fn guard(&mut self, condition: Condition, expected: bool, reason: Reason) {
        match self.foresee(condition) {
            Some(outcome) if outcome == expected => return,
            // What follows is never reached, and only has to be well formed.
            Some(_) => {
                let zero = self.raw(0);
                self.emit_checked(Op::Guard(Check::Words(CompareOp::Ne), true), &[zero, zero], Ty::RAW, reason);
            }
            None => {
                let guard = self.emit_check(Op::Guard(condition.check, expected), condition);
                self.exits(guard, reason);
            }
        }
        self.learn(condition, expected);
    }

    pub(super) fn equals(&mut self, id: Id, word: u64) -> Condition {
        Condition::words(CompareOp::Eq, id, self.raw(word))
    }

    pub(super) fn is_value(&mut self, id: Id, value: &Value) -> Condition {
        Condition::words(CompareOp::Eq, id, self.constant(value))
    }

    pub(super) fn guard_not_null(&mut self, id: Id, reason: Reason) {
        let is_null = self.equals(id, 0);
        self.guard(is_null, false, reason);
    }

    /// Whether a word that is not null has the type of a case.
    pub(super) fn has_type(&mut self, id: Id, case: Case) -> Condition {
        match case.kinds {
            kinds::INT => Condition::unary(Check::IsInt, id),
            kinds::FLOAT => Condition::unary(Check::IsFloat, id),
            kinds::NONE => self.is_value(id, Value::none_ref()),
            kinds::BOOL => Condition::unary(Check::HasClass(Bool::class().object()), id),
            _ => Condition::unary(Check::HasClass(case.class), id),
        }
    }

    /// Gives the value as a word of that type.
    pub(super) fn guard_type(&mut self, id: Id, case: Case) -> Id {
        let word = self.as_word(id);
        let condition = self.has_type(word, case);
        self.guard(condition, true, Reason::Type);
        word
    }

    /// `True` if the check comes out as `expected`, and otherwise `False`.
    pub(super) fn decide(&mut self, condition: Condition, expected: bool) -> Id {
        if let Some(outcome) = self.foresee(condition) {
            return self.constant(&Value::bool(outcome == expected));
        }
        let id = self.emit_check(Op::Decide(condition.check, expected), condition);
        self.graph.nodes[id.index()].ty = Ty::of(kinds::BOOL);
        id
    }

    /// Builds both outcomes. Each must end the instruction; the first is laid out first.
    pub(super) fn either(&mut self, condition: Condition, first: bool, mut arm: impl FnMut(&mut Self, bool)) {
        if let Some(outcome) = self.foresee(condition) {
            return arm(self, outcome);
        }
        let targets = [self.new_block(), self.new_block()];
        self.emit_check(Op::Branch(condition.check, targets), condition);
        let (scope, pc) = (self.scope, self.pc);
        for (outcome, state) in [(first, self.state.clone()), (!first, std::mem::take(&mut self.state))] {
            (self.state, self.scope, self.pc) = (state, scope, pc);
            self.place(targets[usize::from(!outcome)]);
            self.learn(condition, outcome);
            arm(self, outcome);
        }
    }

    /// Goes on if the condition comes out as `expected`, and otherwise falls back. Gives `None` if it never does.
    pub(super) fn require(&mut self, condition: Condition, expected: bool) -> Option<()> {
        match self.foresee(condition) {
            Some(outcome) if outcome == expected => return Some(()),
            Some(_) => {
                self.fall_back();
                return None;
            }
            None => {}
        }
        let targets = [self.new_block(), self.new_block()];
        self.emit_check(Op::Branch(condition.check, targets), condition);
        let state = self.state.clone();
        self.place(targets[usize::from(expected)]);
        self.fall_back();
        self.state = state;
        self.place(targets[usize::from(!expected)]);
        self.learn(condition, expected);
        Some(())
    }

    /// Builds the instruction for each case that an operand could be, by its index. Any other type gets `None` if
    /// `has_fallback`, and otherwise exits.
    pub(super) fn dispatch(
        &mut self,
        source: Source,
        cases: &[Case],
        has_fallback: bool,
        arm: &mut dyn FnMut(&mut Self, Option<usize>),
    ) {
        if !self.may_speculate() {
            return arm(self, None);
        }
        self.dispatch_from(source, cases, 0, has_fallback, arm);
    }

    fn dispatch_from(
        &mut self,
        source: Source,
        cases: &[Case],
        from: usize,
        has_fallback: bool,
        arm: &mut dyn FnMut(&mut Self, Option<usize>),
    ) {
        let id = self.operand(source);
        let ty = self.ty(id);
        let mut possible = (from..cases.len()).filter(|&index| ty.and(cases[index]).kinds != 0);
        let (Some(index), is_last) = (possible.next(), possible.next().is_none()) else { return arm(self, None) };
        if ty.is_within(cases[index]) {
            return arm(self, Some(index));
        }
        if is_last && !has_fallback {
            self.guard_type(id, cases[index]);
            return arm(self, Some(index));
        }
        let word = self.as_word(id);
        let condition = self.has_type(word, cases[index]);
        self.either(condition, true, |builder, matches| match matches {
            true => arm(builder, Some(index)),
            false => builder.dispatch_from(source, cases, index + 1, has_fallback, arm),
        });
    }
}
