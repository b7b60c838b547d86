//! The `class` statement, `super()`, and the special methods of `with`.

use super::{malformed, name_at};
use crate::frame::Activation;
use krait_bytecode::SpecialMethod;
use krait_runtime::prelude::*;
use krait_runtime::types::Super;

pub fn load_build_class(vm: &Vm, frame: Activation, _: u32, _: &[Value]) -> PyResult {
    let found = vm.getitem_opt(&frame.as_ref().function().builtins, &name!(vm, "__build_class__").as_value())?;
    found.ok_or_else(|| error!(vm, NameError, "__build_class__ not found"))
}

/// What is called, with a receiver, in place of an attribute that takes none.
#[builtin(name = "receiverless")]
pub struct Receiverless {
    pub callee: Value,
}

#[builtin]
impl Receiverless {
    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        vm.call_args(&self.callee, args.split_first().map_or(args, |(_, others)| others))
    }
}

pub fn load_super_attribute(vm: &Vm, frame: Activation, arg: u32, operands: &[Value]) -> PyResult {
    super_attribute(vm, name_at(frame, arg >> 2), arg, operands)
}

/// If the attribute is about to be called, gives something to call with the receiver first.
#[inline]
pub fn super_attribute(vm: &Vm, name: &Str, arg: u32, operands: &[Value]) -> PyResult {
    let [callee, class, receiver] = operands else { return Err(malformed(vm)) };
    let (for_call, has_arguments) = (arg & 1 != 0, arg & 2 != 0);
    let (attribute, is_method) = match callee.same_word(&Super::class().as_value()) {
        true => Super::attribute(vm, class, receiver, name)?,
        false => (vm.getattr(&vm.call(callee, if has_arguments { &operands[1..] } else { &[] })?, name)?, false),
    };
    Ok(match (for_call, is_method) {
        (false, true) => BoundMethod::new(vm, attribute, receiver.clone()),
        (true, false) => Ref::new(vm, Receiverless { callee: attribute }).into(),
        _ => attribute,
    })
}

pub fn load_special(vm: &Vm, _: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let (manager, method) = (&operands[0], SpecialMethod::from_arg(arg).ok_or_else(|| malformed(vm))?);
    let name = match method {
        SpecialMethod::Enter => name!(vm, "__enter__"),
        SpecialMethod::Exit => name!(vm, "__exit__"),
        SpecialMethod::AsyncEnter => name!(vm, "__aenter__"),
        SpecialMethod::AsyncExit => name!(vm, "__aexit__"),
    };
    vm.lookup_special(manager, name)?.ok_or_else(|| not_a_context_manager(vm, manager.class(), method))
}

#[cold]
fn not_a_context_manager(vm: &Vm, class: &Type, missed: SpecialMethod) -> Error {
    let is_async = matches!(missed, SpecialMethod::AsyncEnter | SpecialMethod::AsyncExit);
    let (protocol, other, statement, methods) = match is_async {
        true => ("asynchronous ", "", "with", ["__enter__", "__exit__"]),
        false => ("", "asynchronous ", "async with", ["__aenter__", "__aexit__"]),
    };
    let is_method = |found: Value| found.class().slot(krait_runtime::class::slot::__get__).is_some();
    let hint = match methods.iter().all(|name| class.lookup(vm, &vm.intern(name)).is_some_and(is_method)) {
        true => format!(" but it supports the {other}context manager protocol. Did you mean to use '{statement}'?"),
        false => String::new(),
    };
    let (class, missed) = (class.full_name(vm), missed.name());
    error!(
        vm,
        TypeError,
        "'{class}' object does not support the {protocol}context manager protocol (missed {missed} method){hint}"
    )
}

/// The bases, with each that is no class replaced by what its `__mro_entries__` gives; `None` if none has one.
fn resolve_bases(vm: &Vm, written: &Obj<Tuple>) -> PyResult<Option<Ref<Tuple>>> {
    let (mut bases, mut has_changed) = (Vec::new(), false);
    for base in written.iter() {
        let method = if base.is_a::<Type>() { None } else { vm.getattr_opt(base, name!(vm, "__mro_entries__"))? };
        match method
            .map(|method| vm.call_with(&method, &[&written.as_value()]))
            .transpose()?
            .map(Value::into_ref::<Tuple>)
        {
            None => bases.push(base.clone()),
            Some(Ok(entries)) => (has_changed, ()) = (true, bases.extend_from_slice(&entries)),
            Some(Err(_)) => raise!(vm, TypeError, "__mro_entries__ must return a tuple"),
        }
    }
    Ok(has_changed.then(|| vm.new_tuple(bases)))
}

/// Checks that the metaclass has passed `__classcell__` on to `type.__new__`.
fn check_class_cell(vm: &Vm, cell: &CellObject, name: &Value, class: &Value) -> PyResult<()> {
    match cell.contents.get() {
        Some(contents) if contents.is(class) => Ok(()),
        Some(other) => {
            raise!(
                vm,
                TypeError,
                "__class__ set to {} defining {} as {}",
                vm.repr(&other)?,
                vm.repr(name)?,
                vm.repr(class)?
            )
        }
        None => {
            let (name, class) = (vm.repr(name)?, vm.repr(class)?);
            raise!(
                vm,
                RuntimeError,
                "__class__ not set defining {name} as {class}. Was __classcell__ propagated to type.__new__?"
            )
        }
    }
}

#[builtin(module = "builtins")]
pub mod builtins {
    /// Run the body of a class statement, and make the class.
    fn __build_class__(vm: &Vm, args: Args) -> PyResult {
        let [body, name, written @ ..] = args.positional() else {
            raise!(vm, TypeError, "__build_class__: not enough arguments");
        };
        let Some(body) = body.exact::<Function>() else {
            raise!(vm, TypeError, "__build_class__: func must be a function")
        };
        if !name.is_a::<Str>() {
            raise!(vm, TypeError, "__build_class__: name is not a string");
        }
        let (written, keywords) = (vm.new_tuple(written.iter().cloned()), args.keywords().to_dict(vm)?);
        let resolved = resolve_bases(vm, &written)?;
        let bases = resolved.as_ref().unwrap_or(&written);
        let named = keywords.remove(vm, &name!(vm, "metaclass").as_value())?;
        let mut metaclass = named.unwrap_or_else(|| bases.first().map_or(Type::class(), Value::class).to_value());
        if let Some(class) = metaclass.downcast::<Type>() {
            metaclass = Type::most_derived_metaclass(vm, class, bases)?.into();
        }
        let namespace = match vm.getattr_opt(&metaclass, name!(vm, "__prepare__"))? {
            Some(prepare) => vm.call_with_dict(&prepare, &[name.clone(), bases.to_value()], Some(&keywords))?,
            None => Dict::new(vm).into(),
        };
        if !vm.is_mapping(&namespace) {
            let metaclass = metaclass.downcast::<Type>().map_or("<metaclass>", |class| class.name());
            raise!(vm, TypeError, "{metaclass}.__prepare__() must return a mapping, not {}", namespace.type_name());
        }
        let cell = crate::call::run_with_namespace(vm, body, &namespace)?;
        if resolved.is_some() {
            vm.setitem(&namespace, &name!(vm, "__orig_bases__").as_value(), written.as_value())?;
        }
        let class = vm.call_with_dict(&metaclass, &[name.clone(), bases.to_value(), namespace], Some(&keywords))?;
        if let Some(cell) = cell.exact::<CellObject>().filter(|_| class.is_a::<Type>()) {
            check_class_cell(vm, cell, name, &class)?;
        }
        Ok(class)
    }
}
