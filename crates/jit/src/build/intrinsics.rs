//! Built-ins whose commonest cases take a few machine instructions. Every other case exits or calls the built-in.

use super::checks::{Condition, cases_for};
use super::*;
use crate::helpers::{self, leaves};
use crate::kinds::{FLOAT, INT};
use crate::layout::*;
use krait_interp::instruction::seen;
use krait_runtime::types::Range;

fn interned_constant(source: Source) -> Option<*const Str> {
    let Source::Constant(value) = source else { return None };
    // SAFETY: the code object keeps it alive.
    unsafe { value.borrow() }
        .exact::<Str>()
        .filter(|text| text.is_interned())
        .map(|text| std::ptr::from_ref::<Str>(text))
}

impl Builder<'_> {
    /// Ends the instruction, unless it returns false. The site records the kinds of all its arguments together.
    pub(super) fn call_intrinsic(&mut self, callee: &Value, arguments: &[Source]) -> bool {
        let Some(identity) = krait_interp::call::identify_builtin(self.vm, callee) else { return false };
        let number = arguments.first().map_or(0, |&source| self.expected_number(source, self.seen(1)));
        let are_ints = arguments.iter().all(|&source| self.expected_number(source, self.seen(1)) == INT);
        match (identity, arguments) {
            (("list", "append"), &[list, item]) if let Some(list) = self.known_to_be(list, Type::is, List::class()) => {
                self.append(list, item)
            }
            (("dict", "get"), &[dict, key] | &[dict, key, _])
                if self.is_regular()
                    && let Some(dict) = self.known_to_be(dict, Type::is_subtype, Dict::class()) =>
            {
                let default = arguments.get(2).copied().unwrap_or(Source::Constant(Value::none().raw()));
                let inputs = [dict, self.word_operand(key), self.word_operand(default)];
                let value = self.call_leaf(leaves::entry_or_default, &inputs, Ty::VALUE, Reason::Type);
                self.finish(value);
            }
            (("builtins", "type"), &[value]) => self.type_of(value),
            (("builtins", "str"), &[value]) if self.known_to_be(value, Type::is, Str::class()).is_some() => {
                self.finish_with_text(value)
            }
            (("builtins", "str"), &[value]) => {
                let inputs = [self.word_operand(value)];
                let text = self.call_helper_with(helpers::to_text, 0, &inputs, Ty::of(kinds::OBJECT));
                self.finish_with(Slot::owned(text));
            }
            (("builtins", name @ ("getattr" | "hasattr")), &[object, attribute, ref default @ ..])
                if default.len() <= usize::from(name == "getattr")
                    && let Some(attribute) = interned_constant(attribute) =>
            {
                let (helper, ty): (helpers::Helper, _) = match default {
                    _ if name == "hasattr" => (helpers::has_attribute, Ty::of(kinds::BOOL)),
                    [] => (helpers::load_any_attribute, Ty::VALUE),
                    _ => (helpers::load_attribute_or, Ty::VALUE),
                };
                let inputs = self.word_operands(&[&[object], default].concat());
                let result = self.call_helper_with(helper, attribute.expose_provenance(), &inputs, ty);
                self.finish_with(Slot::owned(result));
            }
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

    /// The operand, if its class is known and stands in this relation to `class`.
    pub(super) fn known_to_be(
        &mut self,
        source: Source,
        relation: fn(&Type, &Type) -> bool,
        class: &Type,
    ) -> Option<Id> {
        let id = self.operand(source);
        self.known_class(id).is_some_and(|known| relation(known, class)).then_some(id)
    }

    /// For an object, or any value whose class is known.
    pub(super) fn class_of(&mut self, id: Id) -> Slot {
        let Some(class) = self.known_class(id) else {
            return Slot::borrowed(self.emit(Op::Load(Element::Word, CLASS), &[id], Ty::of(kinds::OBJECT)));
        };
        // The instance may have been all that kept the class from the collector.
        let class = self.constant(&class.as_value());
        self.retain(class);
        Slot::owned(class)
    }

    fn type_of(&mut self, source: Source) {
        let id = self.operand(source);
        let finish = |builder: &mut Self| {
            let class = builder.class_of(id);
            builder.discard_operands();
            builder.finish_with(class);
        };
        if self.known_class(id).is_some() {
            return finish(self);
        }
        self.either(Condition::unary(Check::IsPointer, id), false, |builder, is_object| match is_object {
            true => finish(builder),
            false => builder.either(Condition::unary(Check::IsInt, id), true, |builder, _| finish(builder)),
        });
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
        let (id, mut cases) =
            (self.operand(container), cases_for(self.seen(1) & (seen::LIST | seen::TUPLE | seen::STR | seen::DICT)));
        let class =
            self.expected_class(id).filter(|class| self.seen(1) & seen::OTHER != 0 && length_offset(class).is_some());
        cases.extend(class.map(Ty::instance));
        let has_others = self.seen(1) & seen::OTHER != 0 && class.is_none();
        if cases.is_empty() {
            return false;
        }
        self.dispatch(container, &cases, has_others, &mut |builder, _| match builder.length_of(container) {
            Some(length) => {
                let length = builder.emit(Op::TagInt, &[length], Ty::of(INT));
                builder.finish(length);
            }
            None => {
                let inputs = [builder.word_operand(container)];
                let length = builder.call_helper_with(helpers::length, 0, &inputs, Ty::VALUE);
                builder.finish_with(Slot::owned(length));
            }
        });
        true
    }

    fn is_instance(&mut self, value: Source, class: Source) -> bool {
        let (id, class) = (self.operand(value), self.operand(class));
        let is_display = matches!(self.graph[class].op, Op::Virtual(Shape::Tuple));
        let classes = if is_display { self.graph[class].inputs.clone() } else { [class][..].into() };
        let answer = match self.foresee_instance(id, &classes) {
            Some(answer) => self.constant(&Value::bool(answer)),
            None if self.is_regular() => {
                let inputs = Vec::from_iter([id].into_iter().chain(classes).map(|id| self.as_word(id)));
                let helper: helpers::Helper = if is_display { leaves::is_instance_of_any } else { leaves::is_instance };
                self.call_leaf(helper, &inputs, Ty::of(kinds::BOOL), Reason::Type)
            }
            None => return false,
        };
        self.finish(answer);
        true
    }

    /// For constant classes that only look at inheritance, and a value whose class is known or has always been the same.
    fn foresee_instance(&mut self, id: Id, classes: &[Id]) -> Option<bool> {
        let (actual, mut wanted) = (self.expected_class(id)?, Vec::new());
        for &class in classes {
            let class = self.known(class)?;
            wanted.extend_from_slice(class.exact::<Tuple>().map_or(std::slice::from_ref(&*class), |classes| classes));
        }
        for class in &wanted {
            class.downcast::<Type>().filter(|class| class.has_plain_instance_check(self.vm))?;
            // This makes the code depend on the metaclass.
            let constant = self.constant(class);
            self.known_class(constant)?;
        }
        let answer = actual.is_plainly_among(self.vm, &wanted)?;
        if self.known_class(id).is_none() {
            self.guard_type(id, Ty::usual_instance(actual));
        }
        Some(answer)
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
