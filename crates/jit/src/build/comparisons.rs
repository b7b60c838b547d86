//! Comparisons and truth, as values and as branches.

use super::checks::{Condition, cases_for, is_case};
use super::*;
use crate::helpers;
use crate::helpers::leaves;
use crate::layout::{STR_INTERNED, STR_STATE, length_offset};
use krait_interp::instruction::{self, Test, Unary, flag, seen};
use krait_runtime::class::slot;

impl Builder<'_> {
    /// Ends an instruction whose outcome is true if the condition comes out as `expected`.
    fn conclude(&mut self, condition: Condition, expected: bool) {
        let instruction = self.instruction();
        if instruction.distance().is_none() {
            let is_negated = instruction.op == instruction::Op::Unary && instruction.c == Unary::Not as u16;
            let result = self.decide(condition, expected != is_negated);
            return self.finish(result);
        }
        let taken = expected == instruction.has(flag::WHEN_TRUE);
        self.either(condition, !taken, |builder, outcome| {
            builder.discard_operands();
            builder.go_to(if outcome == taken { builder.target() } else { builder.pc + 1 });
        });
    }

    fn conclude_with(&mut self, truth: bool) {
        let zero = self.raw(0);
        self.conclude(Condition::words(CompareOp::Eq, zero, zero), truth);
    }

    fn conclude_from_bool(&mut self, result: Id, expected: bool) {
        let is_true = self.is_value(result, &Value::bool(true));
        self.conclude(is_true, expected);
    }

    pub(super) fn truth(&mut self) {
        let (instruction, source) = (self.instruction(), self.instruction().source_a());
        let (id, mut cases) = (self.operand(source), cases_for(self.seen(0)));
        let has_others = self.seen(0) & seen::OTHER != 0;
        let is_simple = |class: &&Type| {
            class.slot(slot::__bool__).is_none()
                && (class.slot(slot::__len__).is_none() || length_offset(class).is_some())
        };
        if self.ty(id).is(kinds::BOOL) {
            cases = cases_for(seen::BOOL);
        } else if has_others {
            cases.push(Ty::of(kinds::NONE));
            cases.extend(self.expected_class(id).filter(is_simple).map(Ty::instance));
        }
        self.dispatch(source, &cases, has_others, &mut |builder, case| {
            let id = builder.operand(source);
            match case.map(|index| cases[index]) {
                Some(Ty { kinds: kinds::BOOL, .. }) => builder.conclude_from_bool(id, true),
                Some(Ty { kinds: kinds::NONE, .. }) => builder.conclude_with(false),
                Some(Ty { kinds: kinds::INT, .. }) => {
                    let is_zero = builder.is_value(id, &Value::small_int(0));
                    builder.conclude(is_zero, false);
                }
                Some(Ty { kinds: kinds::FLOAT, .. }) => {
                    let (float, zero) = (builder.convert_to_float(id, kinds::FLOAT), builder.float(0.0));
                    builder.conclude(Condition::floats(CompareOp::Eq, float, zero), false);
                }
                Some(_) if let Some(length) = builder.length_of(source) => {
                    let is_empty = builder.equals(length, 0);
                    builder.conclude(is_empty, false);
                }
                Some(_) => builder.conclude_with(true),
                None if instruction.distance().is_none() => {
                    builder.delegate(helpers::unary, instruction.c.into(), Ty::of(kinds::BOOL))
                }
                None => {
                    let result = builder.call_helper(helpers::unary, Unary::Truth as usize, Ty::of(kinds::BOOL));
                    builder.conclude_from_bool(result, true);
                }
            }
        });
    }

    pub(super) fn test(&mut self) {
        let instruction = self.instruction();
        let (test, sources) = (Test::ALL[usize::from(instruction.c)], [instruction.source_a(), instruction.source_b()]);
        match test.comparison() {
            Some(op) => {
                self.with_numbers(
                    sources,
                    [self.seen(0), self.seen(1)],
                    true,
                    &mut |builder, operands| match operands {
                        Some([left, right]) if builder.graph[left].is_float => {
                            builder.conclude(Condition::floats(op, left, right), true)
                        }
                        Some([left, right]) => builder.conclude(Condition::words(op, left, right), true),
                        None if matches!(op, CompareOp::Eq | CompareOp::Ne) => builder.test_equality(sources, test),
                        None => builder.test_generally(test),
                    },
                )
            }
            None if matches!(test, Test::Is | Test::IsNot) => self.test_identity(sources, test == Test::Is),
            None => self.test_generally(test),
        }
    }

    fn test_generally(&mut self, test: Test) {
        let leaf: Option<helpers::Helper> = match test {
            Test::Eq | Test::Ne => Some(leaves::are_equal),
            Test::In | Test::NotIn => Some(leaves::contains),
            _ => None,
        };
        if let Some(leaf) = leaf.filter(|_| self.is_regular()) {
            let operands = self.word_operands(&self.instruction().operands());
            let result = self.call_leaf(leaf, &operands, Ty::of(kinds::BOOL), Reason::Type);
            return self.conclude_from_bool(result, matches!(test, Test::Eq | Test::In));
        }
        if self.instruction().distance().is_none() {
            let ty = if test.comparison().is_some() { Ty::VALUE } else { Ty::of(kinds::BOOL) };
            return self.delegate(helpers::test, test as usize, ty);
        }
        let result = self.call_helper(helpers::test_truth, test as usize, Ty::of(kinds::BOOL));
        self.conclude_from_bool(result, true);
    }

    fn test_identity(&mut self, sources: [Source; 2], expected: bool) {
        let [left, right] = sources.map(|source| self.operand(source));
        let [first, second] = [left, right].map(|id| self.ty(id));
        // A number can be in a box as well as in a tag.
        let is_no_number = |id: Id| match self.known_class(id) {
            Some(class) => !class.is(Int::class()) && !class.is(Float::class()),
            None => self.ty(id).is(kinds::BOOL | kinds::NONE),
        };
        let words_decide = is_no_number(left) || is_no_number(right) || first.or(second).is(kinds::NUMBER);
        if left == right || words_decide && first.and(second).kinds == 0 {
            return self.conclude_with((left == right) == expected);
        }
        let words = sources.map(|source| self.word_operand(source));
        let are_same = Condition::words(CompareOp::Eq, words[0], words[1]);
        if words_decide {
            return self.conclude(are_same, expected);
        }
        let class = self.seen_class().filter(|class| !class.is(Int::class()));
        self.dispatch(sources[0], Vec::from_iter(class.map(Ty::instance)).as_slice(), true, &mut |builder, case| {
            match case {
                Some(_) => builder.conclude(are_same, expected),
                None => {
                    let result = builder.emit(Op::Call(leaves::are_identical, 0), &words, Ty::of(kinds::BOOL));
                    builder.conclude_from_bool(result, expected);
                }
            }
        });
    }

    /// For strings, booleans, and instances that are equal only to themselves.
    fn test_equality(&mut self, sources: [Source; 2], test: Test) {
        let mut cases = cases_for(self.seen(0) & self.seen(1) & (seen::STR | seen::BOOL));
        cases.extend(self.seen_class().filter(|class| class.slot(slot::__compare__).is_none()).map(Ty::instance));
        let has_others = ![seen::STR, seen::BOOL].map(|kind| [kind; 2]).contains(&[self.seen(0), self.seen(1)]);
        let quick = |builder: &mut Self| {
            builder.dispatch(sources[0], &cases, has_others, &mut |builder, case| {
                let Some(case) = case.map(|index| cases[index]) else { return builder.fall_back() };
                builder.dispatch(sources[1], &[case], has_others, &mut |builder, matched| {
                    if matched.is_none() {
                        return builder.fall_back();
                    }
                    let words = sources.map(|source| builder.word_operand(source));
                    match is_case::<Str>(case) {
                        true => builder.compare_texts(words, test == Test::Eq),
                        false => {
                            builder.conclude(Condition::words(CompareOp::Eq, words[0], words[1]), test == Test::Eq)
                        }
                    }
                });
            })
        };
        self.with_fallback(quick, |builder| builder.test_generally(test));
    }

    /// Two interned strings are equal only if they are one. Single characters and most constants are interned.
    fn compare_texts(&mut self, words: [Id; 2], expected: bool) {
        let is_interned =
            |id: Id| self.known(id).is_some_and(|text| text.exact::<Str>().is_some_and(|text| text.is_interned()));
        let other = (0..2).find(|&index| is_interned(words[1 - index])).map(|index| words[index]);
        let quick = |builder: &mut Self| {
            let are_same = Condition::words(CompareOp::Eq, words[0], words[1]);
            let Some(other) = other else {
                return builder.require(are_same, true).map_or((), |()| builder.conclude_with(expected));
            };
            let (state, bit) =
                (builder.emit(Op::Load(Element::U8, STR_STATE), &[other], Ty::RAW), builder.raw(STR_INTERNED));
            let bit = builder.emit(Op::Raw(Raw::And), &[state, bit], Ty::RAW);
            let is_loose = builder.equals(bit, 0);
            builder.require(is_loose, false).inspect(|()| builder.conclude(are_same, expected));
        };
        self.with_fallback(quick, |builder| {
            let result = builder.emit(Op::Call(leaves::texts_are_equal, 0), &words, Ty::of(kinds::BOOL));
            builder.conclude_from_bool(result, expected);
        });
    }
}
