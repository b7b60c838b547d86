//! Built-ins whose commonest cases take a few machine instructions. Every other case exits or calls the built-in.

use super::checks::{Condition, cases_for};
use super::*;
use crate::helpers;
use crate::kinds::{FLOAT, INT};
use crate::layout::*;
use krait_interp::instruction::seen;
use krait_runtime::types::Range;

impl Builder<'_> {
    /// Ends the instruction, unless it returns false. The site records the kinds of all its arguments together.
    pub(super) fn call_intrinsic(&mut self, callee: &Value, arguments: &[Source]) -> bool {
        let Some(identity) = krait_interp::call::identify_builtin(self.vm, callee) else { return false };
        let number = arguments.first().map_or(0, |&source| self.expected_number(source, self.seen(1)));
        let are_ints = arguments.iter().all(|&source| self.expected_number(source, self.seen(1)) == INT);
        match (identity, arguments) {
            (("list", "append"), &[list, item]) if self.is_known_list(list) => self.append(list, item),
            (("builtins", "len"), &[container]) => return self.length(container),
            (("builtins", "isinstance"), &[value, class]) => return self.is_instance(value, class),
            (("builtins", "range"), [_] | [_, _] | [_, _, _]) if are_ints => self.range(arguments),
            (("builtins", name @ ("min" | "max")), &[first, second])
                if [seen::INT, seen::FLOAT].contains(&self.seen(1)) =>
            {
                return self.extreme(if name == "min" { CompareOp::Lt } else { CompareOp::Gt }, [first, second]);
            }
            (("builtins", name @ ("abs" | "int")), &[source]) if number == INT => {
                let (int, zero) = (self.operand(source), self.int(0));
                let int = self.guard_type(int, Ty::of(INT));
                let is_negated = Condition::words(CompareOp::Lt, if name == "abs" { int } else { zero }, zero);
                self.either(is_negated, true, |builder, is_negated| {
                    let negated = is_negated.then(|| builder.int_operation(BinaryOp::Subtract, zero, int)).flatten();
                    builder.finish(negated.unwrap_or(int));
                });
            }
            ((module, name), &[source]) if number != 0 => {
                let op = match (module, name) {
                    ("builtins", "float") => None,
                    ("builtins", "int") if number == FLOAT => Some(Op::Truncate),
                    ("builtins", "abs") if number == FLOAT => Some(Op::Absolute),
                    ("math", "fabs") => Some(Op::Absolute),
                    ("math", "sqrt") => Some(Op::SquareRoot),
                    ("math", _) if let Some(function) = helpers::math_function(name) => Some(Op::CallFloat(function)),
                    _ => return false,
                };
                self.float_function(op, source, number);
            }
            _ => return false,
        }
        true
    }

    fn is_known_list(&mut self, source: Source) -> bool {
        let id = self.operand(source);
        checks::is_case::<List>(self.ty(id))
    }

    fn float_function(&mut self, op: Option<Op>, source: Source, number: u8) {
        let id = self.operand(source);
        let float = self.convert_to_float(id, number);
        let result = match op {
            // A float that is in a box is its own `float()`.
            None if number == FLOAT => return self.finish(id),
            None => float,
            Some(Op::Truncate) => {
                let int = self.emit_checked(Op::Truncate, &[float], Ty::of(INT), Reason::Overflow);
                return self.finish(int);
            }
            Some(Op::Absolute) => self.emit_float(Op::Absolute, &[float]),
            Some(op) => self.finite(op, &[float, float]),
        };
        self.finish_float(result);
    }

    fn length(&mut self, container: Source) -> bool {
        let cases = cases_for(self.seen(1));
        if cases.is_empty() || self.seen(1) & !(seen::LIST | seen::TUPLE | seen::STR) != 0 {
            return false;
        }
        self.dispatch(container, &cases, false, &mut |builder, case| {
            let Some(_) = case else { return builder.exit(Reason::Type) };
            let sequence = builder.word_operand(container);
            let length = builder.load(sequence, LENGTH, Ty::RAW);
            let length = builder.emit(Op::TagInt, &[length], Ty::of(INT));
            builder.finish(length);
        });
        true
    }

    /// For a class whose metaclass is `type`, and a value whose class is known or has always been the same.
    fn is_instance(&mut self, value: Source, class: Source) -> bool {
        let (id, class) = (self.operand(value), self.operand(class));
        let Some(wanted) = self.known(class).filter(|class| class.is_exactly::<Type>()) else { return false };
        let Some(actual) = self.known_class(id).or_else(|| self.seen_class()) else { return false };
        let answer = wanted.exact::<Type>().is_some_and(|wanted| actual.is_subtype(wanted));
        if !answer && !actual.reports_itself(self.vm) {
            return false;
        }
        if self.known_class(id).is_none() {
            self.guard_type(
                id,
                if actual.is(Int::class()) {
                    Ty::of(INT)
                } else if actual.is(Float::class()) {
                    Ty::of(FLOAT)
                } else {
                    Ty::instance(actual)
                },
            );
        }
        let answer = self.constant(&Value::bool(answer));
        self.finish(answer);
        true
    }

    fn range(&mut self, arguments: &[Source]) {
        let mut bounds = Vec::from_iter((arguments.len() == 1).then(|| self.int(0)));
        for &source in arguments {
            let id = self.operand(source);
            bounds.push(self.guard_type(id, Ty::of(INT)));
        }
        bounds.resize(3, self.int(1));
        let has_no_step = self.is_value(bounds[2], &Value::small_int(0));
        self.guard(has_no_step, false, Reason::Transfer);
        let range = self.unplaced(Op::Virtual(Shape::Range), &bounds, Ty::instance(Range::class()));
        self.finish(range);
    }

    /// The second if it is `op` the first, and otherwise the first.
    fn extreme(&mut self, op: CompareOp, sources: [Source; 2]) -> bool {
        self.with_numbers(sources, [self.seen(1); 2], true, &mut |builder, numbers| {
            let Some([first, second]) = numbers else { return builder.exit(Reason::Type) };
            let condition = if builder.graph[first].is_float {
                Condition::floats(op, second, first)
            } else {
                Condition::words(op, second, first)
            };
            builder.either(condition, true, |builder, is_second| {
                let chosen = builder.operand(sources[usize::from(is_second)]);
                builder.finish(chosen);
            });
        });
        true
    }
}
