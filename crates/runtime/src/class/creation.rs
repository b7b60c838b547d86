//! `type(name, bases, namespace)`.

use super::heap_type::Additions;
use super::{flags, slot};
use crate::native::{AttributeDescriptor, FieldDescriptor};
use crate::prelude::*;
use crate::types::{ClassMethod, INSTANCE_DICT, StaticMethod, Super, WEAK_REFERENCE_LIST};

/// The name that `__name` has in the body of `class`.
fn mangle(vm: &Vm, class: &Str, name: &str) -> Ref<Str> {
    let class = class.to_string();
    match class.trim_start_matches('_') {
        class if !class.is_empty() && name.starts_with("__") && !name.ends_with("__") => {
            vm.intern(&format!("_{class}{name}"))
        }
        _ => vm.intern(name),
    }
}

/// What `__slots__`, or its absence, adds to the instances of `base`.
fn additions(vm: &Vm, class: &Str, base: &Type, bases: &[Value], namespace: &Dict) -> PyResult<Additions> {
    let may_add_dict = !base.instances_have_dict();
    let may_add_weak = !base.supports_weak_references() && base.raw().item_size == 0;
    let Some(declared) = namespace.get_str(name!(vm, "__slots__")) else {
        return Ok(Additions { dict: may_add_dict, weak_references: may_add_weak, ..Additions::default() });
    };
    let declared = if declared.is_a::<Str>() { vec![declared] } else { vm.collect(&declared)? };
    if !declared.is_empty() && (base.raw().item_size != 0 || base.derives_from::<Type>()) {
        raise!(vm, TypeError, "nonempty __slots__ not supported for subtype of '{}'", base.name());
    }
    let mut additions = Additions::default();
    for entry in &declared {
        let Some(name) = entry.downcast::<Str>() else {
            raise!(vm, TypeError, "__slots__ items must be strings, not '{}'", entry.type_name());
        };
        if !vm.is_true(&vm.call_method(
            Str::from_text(vm, name.text())?.as_value(),
            name!(vm, "isidentifier"),
            &[],
        )?)? {
            raise!(vm, TypeError, "__slots__ must be identifiers");
        }
        match name.utf8(vm)? {
            "__dict__" if may_add_dict && !additions.dict => additions.dict = true,
            "__dict__" => raise!(vm, TypeError, "__dict__ slot disallowed: we already got one"),
            "__weakref__" if may_add_weak && !additions.weak_references => additions.weak_references = true,
            "__weakref__" => raise!(vm, TypeError, "__weakref__ slot disallowed: we already got one"),
            text => {
                let name = mangle(vm, class, text);
                let is_removed_later = matches!(text, "__qualname__" | "__classcell__" | "__classdictcell__");
                if !is_removed_later && namespace.get_str(&name).is_some() {
                    raise!(vm, ValueError, "'{name}' in __slots__ conflicts with class variable");
                }
                additions.slots.push(name);
            }
        }
    }
    additions.slots.sort_by(|left, right| left.text().cmp(&right.text()));
    for other in bases.iter().filter_map(Value::downcast::<Type>) {
        additions.dict |= may_add_dict && other.instances_have_dict();
        additions.weak_references |= may_add_weak && other.supports_weak_references();
    }
    Ok(additions)
}

/// Fills the cell that the compiler has left in the namespace under `name`, and removes it.
fn fill_cell(vm: &Vm, namespace: &Dict, name: &Str, contents: Value) -> PyResult<()> {
    let Some(cell) = namespace.remove(vm, &name.as_value())? else { return Ok(()) };
    match cell.exact::<CellObject>() {
        Some(cell) => cell.contents.set(Some(contents)),
        None => raise!(vm, TypeError, "{name} must be a nonlocal cell, not {}", vm.repr(&cell.class().as_value())?),
    }
    Ok(())
}

impl Type {
    /// `type.__new__`. `args` are the name, the bases and the namespace, and keywords for `__init_subclass__`.
    pub fn construct(vm: &Vm, metaclass: &Self, args: Args) -> PyResult {
        let [name, bases, namespace] = args.positional() else {
            raise!(vm, TypeError, "type.__new__() takes exactly 3 arguments ({} given)", args.positional().len());
        };
        let mistyped = |position: u8, expected: &str, given: &Value| {
            let given = if given.is_none() { "None" } else { given.type_name() };
            error!(vm, TypeError, "type.__new__() argument {position} must be {expected}, not {given}")
        };
        let name = name.downcast::<Str>().ok_or_else(|| mistyped(1, "str", name))?;
        let bases = bases.downcast::<Tuple>().ok_or_else(|| mistyped(2, "tuple", bases))?;
        let namespace = namespace.downcast::<Dict>().ok_or_else(|| mistyped(3, "dict", namespace))?;
        for base in bases.iter().filter(|base| !base.is_a::<Self>()) {
            if vm.getattr_opt(base, name!(vm, "__mro_entries__"))?.is_some() {
                raise!(vm, TypeError, "type() doesn't support MRO entry resolution; use types.new_class()");
            }
        }
        let winner = Self::most_derived_metaclass(vm, metaclass, bases)?;
        if let Some(new) = winner
            .slot(slot::__new__)
            .filter(|_| !winner.is(metaclass) && !winner.shares_slot(slot::__new__, Self::class()))
        {
            return new(vm, &winner, args);
        }
        let namespace = match namespace.class().dispatches(slot::__iter__) {
            true => vm
                .call_with(&Dict::class().as_value(), &[&namespace.as_value()])?
                .into_ref()
                .unwrap_or_else(|_| Dict::new(vm)),
            false => namespace.copy(vm)?,
        };
        let class = Self::create(vm, &winner, name, bases, namespace)?;
        class.announce(vm, Args::with_names(&args.values()[3..], args.names()))?;
        Ok(class.into())
    }

    /// Makes a class that owns `namespace`, without calling `__set_name__` or `__init_subclass__`.
    pub fn create(
        vm: &Vm,
        metaclass: &Self,
        name: &Str,
        bases: &Obj<Tuple>,
        namespace: Ref<Dict>,
    ) -> PyResult<Ref<Self>> {
        let bases = if bases.is_empty() { vm.new_tuple([Object::class().to_value()]) } else { bases.to_ref() };
        let base = Self::best_base(vm, &bases)?;
        let additions = additions(vm, name, base, &bases, &namespace)?;
        let class = Self::allocate(vm, metaclass, base, &additions)?;
        class.rename(vm, name)?;
        class.complete_namespace(vm, name, &namespace, &additions)?;
        class.make_ready(vm, bases.clone(), namespace.clone())?;
        if base.has_flag(flags::DISALLOW_INSTANTIATION) && class.slot(slot::__new__).is_none() {
            class.set_flag(flags::DISALLOW_INSTANTIATION, true);
        }
        if !namespace.iter().all(|(key, _)| key.is_a::<Str>()) {
            vm.warn(RuntimeWarning::class(), &format!("non-string key in the __dict__ of class {name}"), 1)?;
        }
        Ok(class)
    }

    /// Gives a new class its bases and attributes, and works out what it inherits.
    pub fn make_ready(&self, vm: &Vm, bases: Ref<Tuple>, namespace: Ref<Dict>) -> PyResult<()> {
        if namespace.get_str(name!(vm, "__eq__")).is_some() && namespace.get_str(name!(vm, "__hash__")).is_none() {
            namespace.define(vm, "__hash__", ());
        }
        namespace.set_owning_class(Some(self));
        self.raw().dict.set(Some(namespace));
        self.raw().bases.set(Some(bases));
        self.update_mro(vm)?;
        self.unlink_from_bases(vm);
        self.link_to_bases(vm);
        let (mro, kinds) = (self.mro(vm), flags::SEQUENCE | flags::MAPPING);
        if let Some(model) = mro.iter().skip(1).filter_map(Value::downcast::<Self>).find(|class| class.has_flag(kinds))
        {
            self.set_flag(kinds, false);
            self.set_flag(model.raw().flags.get() & kinds, true);
        }
        self.set_flag(flags::READYING, false);
        self.set_flag(flags::READY, true);
        Ok(())
    }

    fn complete_namespace(&self, vm: &Vm, name: &Str, namespace: &Obj<Dict>, additions: &Additions) -> PyResult<()> {
        let supply = |name: &Str, value: Value| match namespace.get_str(name) {
            Some(_) => Ok(()),
            None => namespace.set(vm, name.to_value(), value),
        };
        if let Some(module) = vm.current_frame().and_then(|frame| frame.globals().get_str(name!(vm, "__name__"))) {
            supply(name!(vm, "__module__"), module)?;
        }
        let qualname = namespace.remove(vm, &name!(vm, "__qualname__").as_value())?.unwrap_or_else(|| name.to_value());
        let Some(qualname) = qualname.downcast::<Str>() else {
            raise!(vm, TypeError, "type __qualname__ must be a str, not {}", qualname.type_name());
        };
        self.heap_fields().inspect(|fields| fields.qualname.set(Some(qualname.to_ref())));
        if let Some(doc) = namespace.get_str(name!(vm, "__doc__")).and_then(|doc| doc.into_ref::<Str>().ok()) {
            doc.utf8(vm)?;
        }
        let function = |name: &Str| namespace.get_str(name).filter(Value::is_exactly::<Function>);
        if let Some(new) = function(name!(vm, "__new__")) {
            namespace.define(vm, "__new__", StaticMethod::wrap(vm, new));
        }
        for name in [name!(vm, "__init_subclass__"), name!(vm, "__class_getitem__")] {
            if let Some(method) = function(name) {
                namespace.set(vm, name.to_value(), ClassMethod::wrap(vm, method))?;
            }
        }
        fill_cell(vm, namespace, name!(vm, "__classcell__"), self.to_value())?;
        fill_cell(vm, namespace, name!(vm, "__classdictcell__"), namespace.to_value())?;
        for (position, name) in additions.slots.iter().enumerate() {
            supply(name, FieldDescriptor::for_slot(vm, self, name.clone(), position).into())?;
        }
        if additions.dict {
            supply(name!(vm, "__dict__"), AttributeDescriptor::create(vm, self, &INSTANCE_DICT))?;
        }
        if additions.weak_references {
            supply(name!(vm, "__weakref__"), AttributeDescriptor::create(vm, self, &WEAK_REFERENCE_LIST))?;
        }
        supply(name!(vm, "__doc__"), Value::none())
    }

    /// Tells a new class's attributes their names, and its parent about it.
    fn announce(&self, vm: &Vm, keywords: Args) -> PyResult<()> {
        let attributes = Vec::from_iter(self.dict(vm).iter());
        for (key, value) in attributes {
            if let Err(error) = vm.call_special(&value, name!(vm, "__set_name__"), &[self.to_value(), key.clone()]) {
                let (kind, key, class) = (value.type_name(), vm.repr(&key)?, self.name());
                return Err(
                    error.with_note(vm, &format!("Error calling __set_name__ on '{kind}' instance {key} in '{class}'"))
                );
            }
        }
        let (hook, _) = Super::attribute(vm, &self.as_value(), &self.as_value(), name!(vm, "__init_subclass__"))?;
        vm.call_args(&hook, keywords).map(drop)
    }

    /// A class for a native module. `name` is `module.Name`, and `namespace` holds its other attributes.
    pub fn new_class(vm: &Vm, name: &str, bases: &[&Self], namespace: Ref<Dict>) -> PyResult<Ref<Self>> {
        let (module, name) = name.rsplit_once('.').unwrap_or(("builtins", name));
        namespace.define(vm, "__module__", module);
        let bases = vm.new_tuple(bases.iter().map(|base| base.to_value()));
        let metaclass = Self::most_derived_metaclass(vm, Self::class(), &bases)?;
        Self::create(vm, &metaclass, &vm.new_str(name), &bases, namespace)
    }

    /// An exception class for a native module. `name` is `module.Name`.
    pub fn new_exception(vm: &Vm, name: &str, bases: &[&Self], doc: &str) -> PyResult<Ref<Self>> {
        let namespace = Dict::new(vm);
        namespace.define(vm, "__doc__", Some(doc).filter(|doc| !doc.is_empty()));
        Self::new_class(vm, name, bases, namespace)
    }
}
