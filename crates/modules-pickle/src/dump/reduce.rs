//! Objects that describe how to rebuild themselves: the `__reduce__` protocol.

use super::Saver;
use crate::{opcode::*, pickling_error, registry::Registry};
use krait_runtime::prelude::*;

impl Saver<'_> {
    /// An object that has no instructions of its own.
    pub(super) fn save_other(&mut self, object: &Value) -> PyResult<()> {
        let vm = self.vm;
        let overridden = self.hooks.reducer_override.as_ref().map(|reducer| vm.call_with(reducer, &[object]));
        let reduction = match overridden.transpose()?.filter(|reduction| !reduction.is_not_implemented()) {
            Some(reduction) => reduction,
            None if object.is_exactly::<Type>() => return self.save_class(object),
            None if object.is_exactly::<Function>() => return self.save_global(object, None),
            None => match self.registered_reducer(object.class())? {
                Some(reducer) => vm.call_with(&reducer, &[object])?,
                None if object.is_a::<Type>() => return self.save_global(object, None),
                None => self.ask_for_reduction(object)?,
            },
        };
        if let Some(name) = reduction.downcast::<Str>() {
            return self.save_global(object, Some(name));
        }
        let saved = match reduction.downcast::<Tuple>() {
            Some(parts) => self.save_reduction(object, parts),
            None => Err(self.misfit("__reduce__ must return a string or tuple", &reduction)),
        };
        saved.map_err(|error| error.while_serializing(vm, object, &"object"))
    }

    fn registered_reducer(&self, class: &Type) -> PyResult<Option<Value>> {
        match &self.hooks.dispatch_table {
            Some(table) => self.vm.getitem_opt(table, &class.as_value()),
            None => Registry::of(self.vm)?.reducers.get(self.vm, &class.as_value()),
        }
    }

    fn ask_for_reduction(&self, object: &Value) -> PyResult {
        let vm = self.vm;
        let found = vm.load_method(object, name!(vm, "__reduce_ex__")).map(Some);
        if let Some((method, is_unbound)) = found.or_else(Error::catch::<AttributeError, _>)? {
            let protocol = self.protocol.into_value(vm);
            if is_unbound { vm.call_with(&method, &[object, &protocol]) } else { vm.call(&method, &[protocol]) }
        } else if let Some(method) = vm.getattr_opt(object, name!(vm, "__reduce__"))? {
            vm.call(&method, &[])
        } else {
            Err(pickling_error(vm, format_args!("Can't pickle {} object", object.class().full_name(vm))))
        }
    }

    /// The classes of the singletons have no names to import.
    fn save_class(&mut self, class: &Value) -> PyResult<()> {
        let singletons = [Value::none(), Value::ellipsis(), Value::not_implemented()];
        match singletons.into_iter().find(|singleton| singleton.class().as_value().same_word(class)) {
            Some(singleton) => {
                self.save_reduction(class, &[Type::class().to_value(), (singleton,).into_value(self.vm)])
            }
            None => self.save_global(class, None),
        }
    }

    #[cold]
    fn misfit(&self, rule: impl std::fmt::Display, given: &Value) -> Error {
        pickling_error(self.vm, format_args!("{rule}, not {}", given.class().full_name(self.vm)))
    }

    #[cold]
    fn wrong_part(&self, ordinal: &str, expected: &str, given: &Value) -> Error {
        self.misfit(format_args!("{ordinal} item of the tuple returned by __reduce__ must be {expected}"), given)
    }

    /// `parts` is what `__reduce__` returns.
    pub(super) fn save_reduction(&mut self, object: &Value, parts: &[Value]) -> PyResult<()> {
        let vm = self.vm;
        let ([function, arguments, rest @ ..], ..=6) = (parts, parts.len()) else {
            return Err(pickling_error(vm, "tuple returned by __reduce__ must contain 2 through 6 elements"));
        };
        let [state, items, entries, set_state] = [0, 1, 2, 3].map(|nth| rest.get(nth).filter(|part| !part.is_none()));
        if !vm.is_callable(function) {
            return Err(self.wrong_part("first", "callable", function));
        }
        let arguments = arguments.downcast::<Tuple>().ok_or_else(|| self.wrong_part("second", "a tuple", arguments))?;
        for (ordinal, iterator) in [("fourth", items), ("fifth", entries)] {
            if let Some(other) = iterator.filter(|iterator| !vm.is_iterator(iterator)) {
                return Err(self.wrong_part(ordinal, "an iterator", other));
            }
        }
        if let Some(other) = set_state.filter(|function| !vm.is_callable(function)) {
            return Err(self.wrong_part("sixth", "callable", other));
        }

        self.save_construction(object, function, arguments)?;
        if self.is_remembered(object) {
            // The arguments led back to the object, so this is a second copy.
            self.out.opcode(POP)?;
            self.save_reference(object)?;
        } else {
            self.remember(object)?;
        }
        items.map_or(Ok(()), |items| self.save_appended(items, object))?;
        entries.map_or(Ok(()), |entries| self.save_stored(entries, object))?;
        match (state, set_state) {
            (None, _) => Ok(()),
            (Some(state), None) => {
                self.save_part(state, object, "state")?;
                self.out.opcode(BUILD)
            }
            (Some(state), Some(set_state)) => {
                self.save_part(set_state, object, "state setter")?;
                self.save(object)?;
                self.save_part(state, object, "state")?;
                self.out.put(&[TUPLE2, REDUCE, POP])
            }
        }
    }

    /// The call that makes the object. Two of `copyreg`'s functions, known by their names, have instructions.
    fn save_construction(&mut self, object: &Value, function: &Value, arguments: &Obj<Tuple>) -> PyResult<()> {
        let vm = self.vm;
        let name = if self.protocol >= 2 { vm.getattr_opt(function, name!(vm, "__name__"))? } else { None };
        match name.as_ref().and_then(Value::downcast::<Str>).and_then(|name| name.as_ascii()) {
            Some("__newobj__") => self.save_new(object, arguments),
            Some("__newobj_ex__") => self.save_new_with_keywords(object, arguments),
            _ => self.save_call(object, function, &arguments.as_value()),
        }
    }

    fn save_call(&mut self, object: &Value, function: &Value, arguments: &Value) -> PyResult<()> {
        self.save_part(function, object, "reconstructor")?;
        self.save_part(arguments, object, "reconstructor arguments")?;
        self.out.opcode(REDUCE)
    }

    fn save_new(&mut self, object: &Value, arguments: &Tuple) -> PyResult<()> {
        let vm = self.vm;
        let Some((class, rest)) = arguments.split_first() else {
            return Err(pickling_error(vm, "__newobj__ expected at least 1 argument, got 0"));
        };
        if !class.is_a::<Type>() {
            return Err(self.misfit("first argument to __newobj__() must be a class", class));
        }
        let actual = vm.getattr_opt(object, name!(vm, "__class__"))?.unwrap_or_else(|| object.class().to_value());
        if !actual.same_word(class) {
            let (actual, class) = (vm.repr(&actual)?, vm.repr(class)?);
            return Err(pickling_error(
                vm,
                format_args!("first argument to __newobj__() must be {actual}, not {class}"),
            ));
        }
        self.save_part(class, object, "class")?;
        self.save_part(vm.new_tuple(rest.iter().cloned()).as_value(), object, "__new__ arguments")?;
        self.out.opcode(NEWOBJ)
    }

    fn save_new_with_keywords(&mut self, object: &Value, arguments: &Tuple) -> PyResult<()> {
        let vm = self.vm;
        let [class, positional, keywords] = &arguments[..] else {
            return Err(pickling_error(
                vm,
                format_args!("__newobj_ex__ expected 3 arguments, got {}", arguments.len()),
            ));
        };
        let (items, named) = match (class.is_a::<Type>(), positional.downcast::<Tuple>(), keywords.downcast::<Dict>()) {
            (true, Some(items), Some(named)) => (items, named),
            (false, ..) => return Err(self.misfit("first argument to __newobj_ex__() must be a class", class)),
            (_, None, _) => return Err(self.misfit("second argument to __newobj_ex__() must be a tuple", positional)),
            (.., None) => return Err(self.misfit("third argument to __newobj_ex__() must be a dict", keywords)),
        };
        if self.protocol < 4 {
            let bound = [&[vm.getattr(class, name!(vm, "__new__"))?, class.clone()], &items[..]].concat();
            let partial = vm.call_with_dict(&vm.import_from("functools", "partial")?, &bound, Some(named))?;
            return self.save_call(object, &partial, vm.new_tuple([]).as_value());
        }
        self.save_part(class, object, "class")?;
        self.save_part(positional, object, "__new__ arguments")?;
        self.save_part(keywords, object, "__new__ arguments")?;
        self.out.opcode(NEWOBJ_EX)
    }
}
