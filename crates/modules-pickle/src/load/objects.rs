//! The instructions that find, make and fill objects.

use super::Machine;
use crate::registry::{GlobalName, Registry, as_global_name, follow_path, import, split_path};
use crate::unpickling_error;
use krait_runtime::class::instance::Attributes;
use krait_runtime::class::{flags, slot};
use krait_runtime::native::OwnedArgs;
use krait_runtime::prelude::*;
use krait_runtime::types::Set;
use std::vec::Drain;

impl Machine<'_> {
    pub(super) fn append(&mut self, height: usize) -> PyResult<()> {
        let (vm, (target, mut items)) = (self.vm, self.stack.container_and_members(height)?);
        if let Some(list) = target.exact::<List>() {
            list.append_items(vm, items)
        } else if items.len() == 0 {
            Ok(())
        } else if let Some(extend) = vm.getattr_opt(&target, name!(vm, "extend"))? {
            vm.call(&extend, &[vm.new_list(items).into()]).map(drop)
        } else {
            let append = vm.getattr(&target, name!(vm, "append"))?;
            items.try_for_each(|item| vm.call(&append, &[item]).map(drop))
        }
    }

    pub(super) fn store(&mut self, height: usize) -> PyResult<()> {
        let (target, pairs) = self.stack.container_and_members(height)?;
        store_pairs(self.vm, &target, pairs, "SETITEMS")
    }

    pub(super) fn add(&mut self, height: usize) -> PyResult<()> {
        let (vm, (target, mut members)) = (self.vm, self.stack.container_and_members(height)?);
        members.try_for_each(|member| match target.downcast::<Set>() {
            Some(set) => set.add(vm, member),
            None => vm.call_method(&target, name!(vm, "add"), &[member]).map(drop),
        })
    }

    fn global(&self, (module, name): GlobalName) -> PyResult {
        match &self.hooks.find_class {
            Some(find) => self.vm.call(find, &[module.into(), name.into()]),
            None => find_global(self.vm, (module, name), self.progress.protocol.get(), self.settings.fix_imports),
        }
    }

    pub(super) fn global_in_lines(&mut self, encoding: &str) -> PyResult {
        let mut name = || match self.input.line()? {
            [] => Err(unpickling_error(self.vm, "pickle data was truncated")),
            line => self.vm.decode(line, encoding, "strict"),
        };
        let names = (name()?, name()?);
        self.global(names)
    }

    pub(super) fn global_on_stack(&mut self) -> PyResult {
        let (name, module) = (self.stack.pop()?, self.stack.pop()?);
        match (module.exact::<Str>(), name.exact::<Str>()) {
            (Some(module), Some(name)) => self.global((module.to_ref(), name.to_ref())),
            _ => Err(unpickling_error(self.vm, "STACK_GLOBAL requires str")),
        }
    }

    pub(super) fn extension(&self, code: i32) -> PyResult {
        let (vm, registry, key) = (self.vm, Registry::of(self.vm)?, Value::small_int(code));
        if code <= 0 {
            return Err(unpickling_error(vm, "EXT specifies code <= 0"));
        } else if let Some(object) = registry.extension_cache.get(vm, &key)? {
            return Ok(object);
        }
        let Some(names) = registry.extension_names.get(vm, &key)? else {
            raise!(vm, ValueError, "unregistered extension code {code}");
        };
        let Some(names) = as_global_name(&names) else {
            raise!(vm, ValueError, "_inverted_registry[{code}] isn't a 2-tuple of strings");
        };
        let object = self.global(names)?;
        registry.extension_cache.set(vm, key, object.clone()).map(|()| object)
    }

    pub(super) fn reduce(&mut self) -> PyResult {
        let (arguments, function) = (self.stack.pop()?, self.stack.pop()?);
        match arguments.downcast::<Tuple>() {
            Some(arguments) => self.vm.call(&function, arguments),
            None => raise!(self.vm, TypeError, "argument list must be a tuple"),
        }
    }

    pub(super) fn new_object(&mut self, has_keywords: bool) -> PyResult {
        let (vm, instruction) = (self.vm, if has_keywords { "NEWOBJ_EX" } else { "NEWOBJ" });
        let keywords = has_keywords.then(|| self.stack.pop()).transpose()?;
        let (positional, class) = (self.stack.pop()?, self.stack.pop()?);
        let misfit = |role: &str, kind: &str, given: &Value| {
            unpickling_error(
                vm,
                format_args!("{instruction} {role} argument must be a {kind}, not {}", given.type_name()),
            )
        };
        let class = class.downcast::<Type>().ok_or_else(|| misfit("class", "type", &class))?;
        if class.has_flag(flags::DISALLOW_INSTANTIATION) {
            let message = format!("{instruction} class argument '{}' doesn't have __new__", class.name());
            return Err(unpickling_error(vm, message));
        }
        let new = class.slot(slot::__new__).unwrap_or(Object::construct);
        let positional = positional.downcast::<Tuple>().ok_or_else(|| misfit("args", "tuple", &positional))?;
        let Some(keywords) = keywords else { return new(vm, class, Args::with_names(positional, None)) };
        let keywords = keywords.downcast::<Dict>().ok_or_else(|| misfit("kwargs", "dict", &keywords))?;
        new(vm, class, OwnedArgs::new(vm, positional.to_vec(), Some(keywords))?.args())
    }

    /// An instance of one of Python 2's classic classes. The class is named in the pickle, or precedes its arguments.
    pub(super) fn old_instance(&mut self, height: usize, is_named: bool) -> PyResult {
        let vm = self.vm;
        let named = is_named.then(|| self.global_in_lines("ascii")).transpose()?;
        let mut values = self.stack.take_from(height);
        let class =
            named.or_else(|| values.next()).ok_or_else(|| unpickling_error(vm, "unpickling stack underflow"))?;
        if values.len() == 0 && class.is_a::<Type>() && vm.getattr_opt(&class, name!(vm, "__getinitargs__"))?.is_none()
        {
            return vm.call_method(&class, name!(vm, "__new__"), std::slice::from_ref(&class));
        }
        vm.call(&class, values.as_slice())
    }

    pub(super) fn build(&mut self) -> PyResult<()> {
        let (vm, state) = (self.vm, self.stack.pop()?);
        let object = self.stack.top()?;
        if let Some(set_state) = vm.getattr_opt(object, name!(vm, "__setstate__"))? {
            return vm.call(&set_state, &[state]).map(drop);
        }
        let (attributes, slots) = match state.downcast::<Tuple>().map(|pair| &pair[..]) {
            Some([attributes, slots]) => (attributes, Some(slots)),
            _ => (&state, None),
        };
        if !attributes.is_none() {
            let attributes = attributes.downcast().ok_or_else(|| unpickling_error(vm, "state is not a dictionary"))?;
            update_instance_dict(vm, object, attributes)?;
        }
        let Some(slots) = slots else { return Ok(()) };
        let slots = slots.downcast::<Dict>().ok_or_else(|| unpickling_error(vm, "slot state is not a dictionary"))?;
        slots.iter().try_for_each(|(name, value)| vm.setattr(object, &*vm.attribute_name(&name)?, &value))
    }
}

/// `object.__dict__.update(attributes)`, which leaves inline attributes inline where nothing could tell.
fn update_instance_dict(vm: &Vm, object: &Value, attributes: &Obj<Dict>) -> PyResult<()> {
    let (class, dict_name) = (object.class(), name!(vm, "__dict__"));
    let is_plain = class.shares_slot(slot::__getattribute__, Object::class())
        && class.lookup(vm, dict_name).is_some_and(|getter| getter.type_name() == "getset_descriptor");
    let own = Attributes::of(object).filter(|_| is_plain);
    let mut dict = None;
    for (key, value) in attributes.iter() {
        let name = key.exact::<Str>().map(|name| vm.intern_str(name));
        if let Some((own, name)) = own.zip(name.as_ref()) {
            own.set(vm, name, value)?;
            continue;
        }
        let dict = match &mut dict {
            Some(dict) => dict,
            unknown => unknown.insert(vm.getattr(object, dict_name)?),
        };
        vm.setitem(dict, &name.map_or(key, Value::from), &value)?;
    }
    Ok(())
}

pub fn store_pairs(vm: &Vm, target: &Value, mut flat: Drain<Value>, instruction: &str) -> PyResult<()> {
    if flat.len() % 2 == 1 {
        return Err(unpickling_error(vm, format_args!("odd number of items for {instruction}")));
    }
    let dict = target.exact::<Dict>();
    dict.filter(|dict| dict.is_empty()).map_or(Ok(()), |dict| dict.reserve(vm, flat.len() / 2))?;
    while let (Some(key), Some(value)) = (flat.next(), flat.next()) {
        match dict {
            Some(dict) => dict.set(vm, key, value)?,
            None => vm.setitem(target, &key, &value)?,
        }
    }
    Ok(())
}

pub fn find_global(vm: &Vm, mut names: GlobalName, protocol: u8, fix_imports: bool) -> PyResult {
    vm.audit("pickle.find_class", || (&names.0, &names.1))?;
    if protocol < 3 && fix_imports {
        names = Registry::of(vm)?.from_python_2.apply(vm, names)?;
    }
    let (module_name, name) = names;
    let module = import(vm, &module_name)?;
    if protocol < 4 || !name.text().chars().any(|code| code == u32::from('.')) {
        return vm.getattr(&module, &name);
    }
    follow_path(vm, &module, &split_path(vm, &name)?).or_else(|error| {
        if !error.is::<AttributeError>() {
            return Err(error);
        }
        let (path, module) = (vm.repr(name.as_value())?, vm.repr(module_name.as_value())?);
        Err(error!(vm, AttributeError, "Can't resolve path {path} on module {module}").during(error))
    })
}
