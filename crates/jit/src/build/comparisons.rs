//! Comparisons and truth, as values and as branches.

use super::checks::{Condition, cases_for, is_case};
use super::*;
use crate::helpers;
use crate::layout::LENGTH;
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
        let (id, mut cases) = (self.operand(source), cases_for(self.seen(0) & !seen::DICT));
        let has_others = self.seen(0) & (seen::OTHER | seen::DICT) != 0;
        let is_always_true =
            |class: &&Type| class.slot(slot::__bool__).is_none() && class.slot(slot::__len__).is_none();
        if self.ty(id).is(kinds::BOOL) {
            cases = cases_for(seen::BOOL);
        } else if has_others {
            cases.push(Ty::of(kinds::NONE));
            cases.extend(self.known_class(id).or_else(|| self.seen_class()).filter(is_always_true).map(Ty::instance));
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
                Some(case) if is_case::<List>(case) || is_case::<Tuple>(case) || is_case::<Str>(case) => {
                    let word = builder.as_word(id);
                    let length = builder.load(word, LENGTH, Ty::RAW);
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
                    let result = builder.call_leaf(helpers::are_identical, &words, Ty::of(kinds::BOOL));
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
        self.dispatch(sources[0], &cases, has_others, &mut |builder, case| {
            let Some(case) = case.map(|index| cases[index]) else { return builder.test_generally(test) };
            builder.dispatch(sources[1], &[case], has_others, &mut |builder, matched| {
                if matched.is_none() {
                    return builder.test_generally(test);
                }
                let words = sources.map(|source| builder.word_operand(source));
                let are_same = Condition::words(CompareOp::Eq, words[0], words[1]);
                if !is_case::<Str>(case) {
                    return builder.conclude(are_same, test == Test::Eq);
                }
                builder.either(are_same, true, |builder, are_same| match are_same {
                    true => builder.conclude_with(test == Test::Eq),
                    false => {
                        let result = builder.call_leaf(helpers::texts_are_equal, &words, Ty::of(kinds::BOOL));
                        builder.conclude_from_bool(result, test == Test::Eq);
                    }
                });
            });
        });
    }
}
