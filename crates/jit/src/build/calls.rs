//! Calls: inlined, straight to compiled code, or through the interpreter's own way of calling.

use super::parameters::Parameter;
use super::*;
use crate::helpers::{self, leaves};
use crate::layout::*;
use krait_interp::call::plain_initialiser;
use krait_interp::instruction::seen;
use krait_interp::sites::CallSite;
use krait_runtime::class::instance::DictPlace;
use krait_runtime::class::slot;
use krait_runtime::heap::{GRANULE, MAX_EXACT_SIZE};
use krait_runtime::native::{MethodDescriptor, NativeDef, NativeFunction};
use krait_runtime::types::{Enumerate, Range, Set};

impl<'a> Builder<'a> {
    pub(super) fn call(&mut self) {
        let site: &CallSite = self.site();
        let receiver = self.peek(site.receiver);
        let has_none = self.equals(receiver, 0);
        self.either(has_none, false, |builder, has_none| {
            let arguments: Vec<_> =
                (!has_none).then_some(site.receiver).into_iter().chain(site.arguments.iter().copied()).collect();
            let callee = builder.word_operand(builder.instruction().source_a());
            let names = site.names.as_ref().map(|names| &***names);
            let quick = |builder: &mut Self| {
                let is_built = builder.may_speculate()
                    && match builder.known(callee) {
                        Some(callee) => builder.call_constant(&callee, &arguments, names),
                        None if names.is_some() => false,
                        None => {
                            builder.call_made_function(callee, &arguments)
                                || builder.call_some_function(callee, &arguments, has_none)
                                || builder.call_bound_append(callee, &arguments)
                        }
                    };
                if !is_built {
                    builder.fall_back();
                }
            };
            builder.with_fallback(quick, |builder| {
                let inputs = builder.word_operands(&[&[builder.instruction().source_a()], &arguments[..]].concat());
                let helper: helpers::Helper = if has_none { helpers::call } else { helpers::call_method };
                let result = builder.call_helper_with(helper, builder.instruction().data as usize, &inputs, Ty::VALUE);
                builder.finish_with(Slot::owned(result));
            });
        });
    }

    /// This and the other ways of calling end the instruction, unless they return false.
    fn call_constant(&mut self, callee: &Value, arguments: &[Source], names: Option<&Tuple>) -> bool {
        if let Some(function) = callee.exact::<Function>() {
            return self.call_known(function, arguments, names);
        }
        if let Some(method) = callee.exact::<BoundMethod>() {
            return self.call_constant(
                &method.function,
                &[&[Source::Constant(method.receiver.raw())], arguments].concat(),
                names,
            );
        }
        if names.is_none() && self.call_intrinsic(callee, arguments) {
            return true;
        }
        if let Some(class) = callee.exact::<Type>().filter(|class| class.is_builtin() && !class.is(Type::class())) {
            return names.is_none() && self.instantiate(class, arguments);
        }
        if let Some(class) = callee.downcast::<Type>() {
            // SAFETY: the code depends on whatever holds the class.
            return self.construct(unsafe { &*std::ptr::from_ref(class) }, arguments, names);
        }
        match (callee.exact::<NativeFunction>(), callee.exact::<MethodDescriptor>(), arguments.first()) {
            _ if names.is_some() => false,
            (Some(function), ..) => self.call_native(
                function.definition(),
                &[&[Source::Constant(function.receiver().raw())], arguments].concat(),
            ),
            (_, Some(method), Some(&receiver)) => {
                let receiver = self.operand(receiver);
                self.known_class(receiver).is_some_and(|class| class.is_subtype(method.owner()))
                    && self.call_native(method.definition(), arguments)
            }
            _ => false,
        }
    }

    fn call_native(&mut self, definition: &'static NativeDef, operands: &[Source]) -> bool {
        let (inputs, data) = (self.word_operands(operands), std::ptr::from_ref(definition).expose_provenance());
        if definition.effects.may_write {
            let result = self.call_helper_with(helpers::call_native, data, &inputs, Ty::VALUE);
            self.finish_with(Slot::owned(result));
        } else {
            let result = self.emit_checked(Op::Call(leaves::call_reader, data), &inputs, Ty::VALUE, Reason::Exception);
            self.finish_owned(result);
        }
        true
    }

    /// For a built-in class.
    fn instantiate(&mut self, class: &Type, arguments: &[Source]) -> bool {
        let exact = [List::class(), Tuple::class(), Dict::class(), Set::class(), Range::class(), Enumerate::class()];
        let ty = if exact.into_iter().any(|other| other.is(class)) { Ty::instance(class) } else { Ty::VALUE };
        let inputs = self.word_operands(arguments);
        let result =
            self.call_helper_with(helpers::instantiate, std::ptr::from_ref(class).expose_provenance(), &inputs, ty);
        self.finish_with(Slot::owned(result));
        true
    }

    /// For a site that calls what `items.append` gave earlier.
    fn call_bound_append(&mut self, callee: Id, arguments: &[Source]) -> bool {
        let site: &CallSite = self.site();
        let append = List::class().lookup(self.vm, name!(self.vm, "append"));
        let append = append.and_then(|method| Some(method.exact::<MethodDescriptor>()?.definition()));
        let expected = site.expected.get().zip(append).filter(|&(expected, append)| std::ptr::eq(expected, append));
        let (Some((append, _)), &[item], true) = (expected, arguments, self.is_regular()) else { return false };
        let callee = self.guard_type(callee, Ty::instance(NativeFunction::class()));
        let definition = self.load(callee, NATIVE_DEFINITION, Ty::RAW);
        let is_append = self.equals(definition, std::ptr::from_ref(append).addr() as u64);
        self.guard(is_append, true, Reason::Type);
        let list = self.load(callee, NATIVE_RECEIVER, Ty::of(kinds::OBJECT));
        self.append(list, item);
        true
    }

    pub(super) fn call_known(&mut self, function: &Obj<Function>, arguments: &[Source], names: Option<&Tuple>) -> bool {
        self.bind(function, arguments, names)
            .map(|(unit, parameters)| self.enter(function, unit, &parameters, None))
            .is_some()
    }

    /// Calls a function with bound parameters. For a constructor of this class and size, the first is the new instance.
    fn enter(
        &mut self,
        function: &Obj<Function>,
        unit: &'a Unit,
        parameters: &[Parameter],
        instance: Option<(&Type, usize)>,
    ) {
        self.assumptions.functions.push(function);
        let (callee, code) = (self.constant(&function.as_value()), function.code.get());
        if instance.is_none() && self.create_generator(callee, &code, parameters) {
            return;
        }
        let (is_inlined, unit_address) = (self.should_inline(function, unit), self.address(unit));
        let needs_words = |parameter: &&Parameter| !is_inlined || !matches!(parameter, Parameter::Given(_));
        self.prepare_words(parameters.iter().skip(instance.is_some().into()).filter(needs_words));
        if !is_inlined {
            self.emit_checked(Op::GuardRoom, &[unit_address], Ty::NOTHING, Reason::StackSpace);
        }
        if let Some((class, size)) = instance {
            let (instance, null, class) = (self.allocate(class, size), self.raw(0), self.constant(&class.as_value()));
            self.retain(class);
            (LENGTH..size as i32).step_by(8).for_each(|offset| self.initialise(instance, offset, null));
            self.replace(self.instance_register(), Some(Slot::owned(instance)));
        }
        if is_inlined {
            return self.inline(function, unit, parameters);
        }
        let code = self.address::<Obj<Code>>(&*code);
        self.retain(callee);
        self.push_and_call([callee, code, unit_address], parameters, instance.is_some());
    }

    fn push_and_call(&mut self, callee: [Id; 3], parameters: &[Parameter], must_return_none: bool) {
        let inputs =
            Vec::from_iter(callee.into_iter().chain(parameters.iter().map(|parameter| self.give_parameter(parameter))));
        self.discard_operands();
        let result = self.call_out(Op::CallFunction { must_return_none }, &inputs, Ty::VALUE);
        let instance = self.replace(self.instance_register(), None);
        self.finish_with(instance.unwrap_or(Slot::owned(result)));
    }

    /// For a site that has called functions which take just its arguments, or else methods of such functions.
    fn call_some_function(&mut self, callee: Id, arguments: &[Source], may_be_method: bool) -> bool {
        let is_method = self.seen(0) & seen::FUNCTION == 0;
        let is_worthwhile = !is_method || may_be_method && self.seen(0) & seen::METHOD != 0;
        is_worthwhile.then(|| self.push_for_some_function(callee, arguments, is_method)).is_some()
    }

    fn push_for_some_function(&mut self, callee: Id, arguments: &[Source], is_method: bool) -> Option<()> {
        let (mut parameters, mut function) = (Vec::from_iter(arguments.iter().copied().map(Parameter::Given)), callee);
        self.prepare_words(&parameters);
        let is_mixed = self.seen(0) != seen::FUNCTION;
        let provided = |builder: &mut Self, condition, expected, reason| match is_mixed {
            true => builder.require(condition, expected),
            false => {
                builder.guard(condition, expected, reason);
                Some(())
            }
        };
        if is_method {
            let is_bound = self.has_type(callee, Ty::instance(BoundMethod::class()));
            self.require(is_bound, true)?;
            function = self.load(callee, METHOD_FUNCTION, Ty::VALUE);
            parameters.insert(0, Parameter::Loaded(self.load(callee, METHOD_RECEIVER, Ty::VALUE)));
        }
        let is_function = self.has_type(function, Ty::instance(Function::class()));
        provided(self, is_function, true, Reason::Type)?;
        let code = self.load(function, FUNCTION_CODE, Ty::RAW);
        let unit = self.load(code, CODE_UNIT, Ty::RAW);
        self.guard_not_null(unit, Reason::Transfer);
        let count = self.load_as(Element::I32, unit, UNIT_ARGUMENTS, Ty::RAW);
        let fits = self.equals(count, parameters.len() as u64);
        provided(self, fits, true, Reason::Type)?;
        self.emit_checked(Op::GuardRoom, &[unit], Ty::NOTHING, Reason::StackSpace);
        if is_method {
            self.retain(function)
        } else {
            self.give_away(self.instruction().source_a(), function)
        }
        self.push_and_call([function, code, unit], &parameters, false);
        Some(())
    }

    fn construct(&mut self, class: &'a Obj<Type>, arguments: &[Source], names: Option<&Tuple>) -> bool {
        let (layout, info) = (&class.info().instances, class.info());
        let is_plain = class.is_heap_type()
            && std::ptr::eq(info.layout.owner, Object::TYPE)
            && matches!(layout.dict, DictPlace::Nowhere | DictPlace::Inline(_))
            && class.has_flag(krait_runtime::class::flags::HAVE_GC)
            && class.slot(slot::__del__).is_none();
        let Some(initialiser) = plain_initialiser(self.vm, class).filter(|_| is_plain) else { return false };
        let size = layout.allocation_size(class, size_of::<Obj<Object>>()).next_multiple_of(GRANULE);
        if size > MAX_EXACT_SIZE || self.assume_class(class).and(self.assume_class(class.class())).is_none() {
            return false;
        }
        let arguments = [&[Source::Borrowed(self.instance_register())], arguments].concat();
        let bound = self
            .bind(&initialiser, &arguments, names)
            .filter(|(_, parameters)| parameters.first() == Some(&Parameter::Given(arguments[0])));
        bound.map(|(unit, parameters)| self.enter(&initialiser, unit, &parameters, Some((class, size)))).is_some()
    }
}
