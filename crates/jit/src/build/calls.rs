//! Calls: inlined, straight to compiled code, or through the interpreter's own way of calling.

use super::*;
use crate::helpers;
use crate::layout::*;
use krait_bytecode::code_flags;
use krait_interp::call::plain_initialiser;
use krait_interp::instruction::seen;
use krait_interp::sites::CallSite;
use krait_runtime::class::instance::DictPlace;
use krait_runtime::class::slot;
use krait_runtime::heap::{GRANULE, MAX_EXACT_SIZE};
use krait_runtime::native::{MethodDescriptor, NativeDef, NativeFunction};

impl<'a> Builder<'a> {
    pub(super) fn call(&mut self) {
        let site: &CallSite = self.site();
        let receiver = self.peek(site.receiver);
        let has_none = self.equals(receiver, 0);
        self.either(has_none, false, |builder, has_none| {
            let arguments: Vec<_> =
                (!has_none).then_some(site.receiver).into_iter().chain(site.arguments.iter().copied()).collect();
            let callee = builder.word_operand(builder.instruction().source_a());
            let is_built = builder.may_speculate()
                && match builder.known(callee) {
                    Some(callee) => {
                        builder.call_constant(&callee, &arguments, site.names.as_ref().map(|names| &***names))
                    }
                    None => builder.call_some_function(callee, &arguments),
                };
            if !is_built {
                let mut inputs = vec![callee];
                inputs.extend(arguments.iter().map(|&source| builder.word_operand(source)));
                let helper: helpers::Helper = if has_none { helpers::call } else { helpers::call_method };
                let result = builder.call_helper_with(helper, builder.instruction().data as usize, &inputs, Ty::VALUE);
                builder.finish_with(Slot::owned(result));
            }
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
        let inputs: Vec<_> = operands.iter().map(|&source| self.word_operand(source)).collect();
        let result = self.call_helper_with(
            helpers::call_native,
            std::ptr::from_ref(definition).expose_provenance(),
            &inputs,
            Ty::VALUE,
        );
        self.finish_with(Slot::owned(result));
        true
    }

    /// The value of each of the function's parameters, if they can be told now.
    fn bind(
        &self,
        function: &Function,
        arguments: &[Source],
        names: Option<&Tuple>,
    ) -> Option<(&'a Unit, Vec<Source>)> {
        // SAFETY: the function keeps its code alive, and the compiled code depends on the function.
        let code: &'a Obj<Code> = unsafe { &*function.code.get().as_value().raw().pointer().cast() };
        let (positional, names) = (code.arg_count as usize, names.map_or(&[][..], |names| names));
        let (given, keywords) = arguments.split_at(arguments.len() - names.len());
        if code.has_flag(code_flags::VARARGS | code_flags::VARKEYWORDS)
            || !code.has_flag(code_flags::OPTIMIZED)
            || given.len() > positional
        {
            return None;
        }
        let mut parameters: Vec<_> =
            (0..positional + code.kwonly_arg_count as usize).map(|index| given.get(index).copied()).collect();
        for (name, &source) in names.iter().zip(keywords) {
            let index = (code.posonly_arg_count as usize..parameters.len())
                .find(|&index| code.local_names()[index].same_word(name))?;
            parameters[index].replace(source).is_none().then_some(())?;
        }
        let defaults = function.defaults.get();
        for (parameter, default) in
            parameters[..positional].iter_mut().rev().zip(defaults.iter().flat_map(|tuple| tuple.iter().rev()))
        {
            parameter.get_or_insert(Source::Constant(default.raw()));
        }
        Some((Unit::existing(code)?, parameters.into_iter().collect::<Option<_>>()?))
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
        parameters: &[Source],
        instance: Option<(&Type, usize)>,
    ) {
        self.assumptions.functions.push(function);
        let (is_inlined, unit_address) = (self.should_inline(function, unit), self.address(unit));
        if !is_inlined {
            parameters.iter().skip(instance.is_some().into()).for_each(|&source| _ = self.word_operand(source));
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
        let (callee, code) = (self.constant(&function.as_value()), self.address::<Obj<Code>>(&*function.code.get()));
        self.retain(callee);
        self.push_and_call([callee, code, unit_address], parameters, instance.is_some());
    }

    fn push_and_call(&mut self, callee: [Id; 3], parameters: &[Source], must_return_none: bool) {
        let inputs = [&callee[..], &self.give_away_all(parameters)].concat();
        self.discard_operands();
        let result = self.call_out(Op::CallFunction { must_return_none }, &inputs, Ty::VALUE);
        let instance = self.replace(self.instance_register(), None);
        self.finish_with(instance.unwrap_or(Slot::owned(result)));
    }

    /// For a site that has only called functions which take just its arguments.
    fn call_some_function(&mut self, callee: Id, arguments: &[Source]) -> bool {
        if self.seen(0) != seen::FUNCTION {
            return false;
        }
        arguments.iter().for_each(|&source| _ = self.word_operand(source));
        let function = self.guard_type(callee, Ty::instance(Function::class()));
        let code = self.load(function, FUNCTION_CODE, Ty::RAW);
        let unit = self.load(code, CODE_UNIT, Ty::RAW);
        self.guard_not_null(unit, Reason::Transfer);
        let count = self.load_as(Element::I32, unit, UNIT_ARGUMENTS, Ty::RAW);
        let fits = self.equals(count, arguments.len() as u64);
        self.guard(fits, true, Reason::Type);
        self.emit_checked(Op::GuardRoom, &[unit], Ty::NOTHING, Reason::StackSpace);
        self.give_away(self.instruction().source_a(), function);
        self.push_and_call([function, code, unit], arguments, false);
        true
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
            .filter(|(_, parameters)| parameters.first() == arguments.first());
        bound.map(|(unit, parameters)| self.enter(&initialiser, unit, &parameters, Some((class, size)))).is_some()
    }
}
