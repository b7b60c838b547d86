//! The members of `type`.

use super::{MappingProxy, Union};
use crate::class::{flags, slot};
use crate::exposure::FOREIGN;
use crate::native::split_doc;
use crate::prelude::*;
use crate::watchers::Change;

impl Type {
    /// `module.qualname`, without the module if it is `builtins`.
    pub fn qualified_name(&self, vm: &Vm) -> PyResult<String> {
        let module = self.__module__(vm).ok().and_then(|module| module.into_ref::<Str>().ok());
        Ok(match module.filter(|module| self.is_heap_type() && module.text() != "builtins") {
            Some(module) => format!("{module}.{}", self.__qualname__(vm)),
            None => self.name().to_owned(),
        })
    }

    /// The name that `%T` gives in CPython's messages: qualified, unless the module is `builtins` or `__main__`.
    pub fn full_name(&self, vm: &Vm) -> String {
        let module = self.__module__(vm).ok().and_then(|module| module.into_ref::<Str>().ok());
        match module.filter(|module| module.text() != "builtins" && module.text() != "__main__") {
            Some(module) => format!("{module}.{}", self.__qualname__(vm)),
            None => self.__qualname__(vm).to_string(),
        }
    }

    /// `type.__getattribute__`, with `None` for an attribute that is nowhere.
    pub fn attribute(&self, vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
        let this = self.as_value();
        let of_metaclass = this.class().lookup(vm, name);
        let overrides =
            |found: &Value| found.class().is_data_descriptor() && found.class().slot(slot::__get__).is_some();
        if !of_metaclass.as_ref().is_some_and(overrides)
            && let Some(own) = self.lookup(vm, name)
        {
            return self.bind_to_class(vm, own).map(Some);
        }
        of_metaclass.map(|found| vm.bind(found, &this)).transpose()
    }

    /// What an attribute gives when read through the class itself.
    #[inline]
    pub fn bind_to_class(&self, vm: &Vm, attribute: Value) -> PyResult {
        match attribute.class().slot(slot::__get__) {
            Some(get) => get(vm, &attribute, None, Some(&self.as_value())),
            None => Ok(attribute),
        }
    }

    #[cold]
    fn lacks(&self, vm: &Vm, name: &Str) -> Error {
        error!(vm, AttributeError, "type object '{}' has no attribute '{name}'", self.name())
    }

    /// `type.__setattr__`, or with no value `type.__delattr__`.
    pub fn assign(&self, vm: &Vm, name: &Str, value: Option<&Value>) -> PyResult<()> {
        let name = match name.is_interned() {
            true => name.to_ref(),
            false => vm.intern_str(&*Str::with_class(vm, Str::class(), name.text())?),
        };
        if self.has_flag(flags::IMMUTABLE) {
            let name = vm.repr(name.as_value())?;
            raise!(vm, TypeError, "cannot set {name} attribute of immutable type '{}'", self.name());
        }
        if let Some(value) = value.filter(|_| self.raw().info.is_null()) {
            // C is filling this class in, and has yet to make it ready.
            let dict = self.raw().dict.get().unwrap_or_else(|| Dict::new(vm));
            self.raw().dict.set(Some(dict.clone()));
            return dict.set(vm, name.into(), value.clone());
        }
        let this = self.as_value();
        if let Some(descriptor) = this.class().lookup(vm, &name).filter(|found| found.class().is_data_descriptor()) {
            return vm.assign_through(&descriptor, &this, value).inspect(|()| vm.tell_watchers(|| Change::Class(self)));
        }
        // The old value must outlive the update of the slots, as its destructor could use them.
        let old = self.store(vm, &name, value)?;
        if old.is_none() && value.is_none() {
            return Err(AttributeError::describe(self.lacks(vm, &name), &this, &name));
        }
        self.refresh_slots(vm, &name);
        vm.tell_watchers(|| Change::Class(self));
        Ok(())
    }

    /// Sets or removes an entry of the class's dict, and returns what it was.
    fn store(&self, vm: &Vm, name: &Str, value: Option<&Value>) -> PyResult<Option<Value>> {
        let dict = self.dict(vm);
        let Some(value) = value else { return dict.remove(vm, &name.as_value()) };
        let old = dict.get_str(name);
        dict.set(vm, name.to_value(), value.clone())?;
        Ok(old)
    }

    fn check_mutable(&self, vm: &Vm, name: &str) -> PyResult<()> {
        if self.has_flag(flags::IMMUTABLE) {
            raise!(vm, TypeError, "cannot set '{name}' attribute of immutable type '{}'", self.name());
        }
        Ok(())
    }

    /// The value for a special attribute, which cannot be deleted.
    fn required<'a>(&self, vm: &Vm, name: &str, value: Option<&'a Value>) -> PyResult<&'a Value> {
        self.check_mutable(vm, name)?;
        let Some(value) = value else {
            raise!(vm, TypeError, "cannot delete '{name}' attribute of immutable type '{}'", self.name())
        };
        vm.audit("object.__setattr__", || (self.to_value(), name, value)).map(|()| value)
    }

    fn required_text<'a>(&self, vm: &Vm, name: &str, value: Option<&'a Value>) -> PyResult<&'a Obj<Str>> {
        let value = self.required(vm, name, value)?;
        value.downcast().ok_or_else(|| {
            error!(vm, TypeError, "can only assign string to {}.{name}, not '{}'", self.name(), value.type_name())
        })
    }

    /// The first of `names` that is in a heap type's own dict, bound to the class.
    fn own_of(&self, vm: &Vm, names: [&Str; 2]) -> PyResult<Option<Value>> {
        if !self.is_heap_type() {
            return Err(self.lacks(vm, names[0]));
        }
        let dict = self.dict(vm);
        names.into_iter().find_map(|name| dict.get_str(name)).map(|found| self.bind_to_class(vm, found)).transpose()
    }
}

/// Adds to `names` the attributes of a class and, through `__bases__`, of its ancestors.
pub(super) fn gather_class_names(vm: &Vm, class: &Value, names: &Dict) -> PyResult<()> {
    let (mut pending, mut seen) = (vec![class.clone()], rustc_hash::FxHashMap::default());
    while let Some(class) = pending.pop() {
        if seen.insert(class.raw(), class.clone()).is_some() {
            continue;
        }
        vm.poll()?;
        if let Some(namespace) = vm.getattr_opt(&class, name!(vm, "__dict__"))? {
            let keys = vm.call_method(&namespace, name!(vm, "keys"), &[])?;
            vm.iterate(&keys)?.try_for_each(|name| names.set(vm, name?, Value::none()))?;
        }
        if let Some(bases) = vm.getattr_opt(&class, name!(vm, "__bases__"))? {
            pending.extend(vm.collect(&bases)?.into_iter().rev());
        }
    }
    Ok(())
}

/// Calls an `__annotate__` function for the values of the annotations.
pub fn evaluate_annotations(vm: &Vm, annotate: Option<Value>) -> PyResult {
    let Some(annotate) = annotate.filter(|annotate| vm.is_callable(annotate)) else { return Ok(Dict::new(vm).into()) };
    let annotations = vm.call(&annotate, &[Value::small_int(1)])?;
    if !annotations.is_a::<Dict>() {
        raise!(vm, TypeError, "__annotate__ returned non-dict of type '{}'", annotations.type_name());
    }
    Ok(annotations)
}

/// Checks a new `__annotate__`, and returns it unless it is `None`.
pub fn checked_annotate(vm: &Vm, annotate: &Value) -> PyResult<Option<Value>> {
    if !annotate.is_none() && !vm.is_callable(annotate) {
        raise!(vm, TypeError, "__annotate__ must be callable or None");
    }
    Ok(annotate.clone().unless_none())
}

#[builtin]
impl Type {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        Self::construct(vm, cls, args)
    }

    fn __init__(vm: &Vm, args: Args) -> PyResult<()> {
        match args.positional().len() {
            1 if args.has_keywords() => raise!(vm, TypeError, "type.__init__() takes no keyword arguments"),
            1 | 3 => Ok(()),
            _ => raise!(vm, TypeError, "type.__init__() takes 1 or 3 arguments"),
        }
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        match args.positional() {
            _ if !self.raw().c_late_slots[1].is_null()
                && let Some(foreign) = FOREIGN.get()
                && self.object().class().is(Self::class()) =>
            {
                (foreign.call_class)(vm, self, args)
            }
            _ if !self.is(Self::class()) => vm.instantiate(self, args),
            [_] if args.has_keywords() => raise!(vm, TypeError, "type() takes no keyword arguments"),
            [value] => Ok(value.class().to_value()),
            [_, _, _] => vm.instantiate(self, args),
            _ => raise!(vm, TypeError, "type() takes 1 or 3 arguments"),
        }
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(format!("<class '{}'>", self.qualified_name(vm)?))
    }

    fn __getattribute__(&self, vm: &Vm, name: &Str) -> PyResult {
        self.attribute(vm, name)?.ok_or_else(|| self.lacks(vm, name))
    }

    fn __setattr__(&self, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        self.assign(vm, name, Some(value))
    }

    fn __delattr__(&self, vm: &Vm, name: &Str) -> PyResult<()> {
        self.assign(vm, name, None)
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        Union::of_operands(vm, left, right)
    }

    /// The classes to search for an attribute, in order.
    #[name("mro")]
    fn default_mro(&self, vm: &Vm) -> PyResult<Vec<Value>> {
        self.linearise(vm)
    }

    /// The live classes that have this one among their bases.
    fn __subclasses__(&self, vm: &Vm) -> Ref<List> {
        if self.is(Object::class()) || self.derives_from::<BaseException>() {
            // A built-in class joins its base's list when it is first used.
            exception_classes().for_each(|class| drop(class.mro(vm)));
        }
        vm.new_list(self.subclasses(vm).into_iter().map(Value::from))
    }

    /// The namespace in which a class body runs.
    #[classmethod]
    fn __prepare__(vm: &Vm, _args: Args) -> Ref<Dict> {
        Dict::new(vm)
    }

    /// Whether an object is an instance of the class.
    fn __instancecheck__(this: &Value, vm: &Vm, instance: &Value) -> PyResult<bool> {
        vm.default_is_instance(instance, this)
    }

    /// Whether a class derives from this one.
    fn __subclasscheck__(this: &Value, vm: &Vm, subclass: &Value) -> PyResult<bool> {
        vm.default_is_subclass(subclass, this)
    }

    /// The names of the class's attributes, inherited ones included.
    fn __dir__(this: &Value, vm: &Vm) -> PyResult<Vec<Value>> {
        let names = Dict::new(vm);
        gather_class_names(vm, this, &names)?;
        Ok(names.keys())
    }

    /// The size of the class object in bytes.
    fn __sizeof__(&self) -> usize {
        if self.is_heap_type() { Self::SPEC.layout.size } else { size_of::<Obj<Self>>() }
    }

    #[getter]
    pub fn __name__(&self, vm: &Vm) -> Ref<Str> {
        self.heap_fields().and_then(|fields| fields.name.get()).unwrap_or_else(|| vm.intern(self.short_name()))
    }

    #[setter]
    fn set___name__(&self, vm: &Vm, name: Option<&Value>) -> PyResult<()> {
        self.rename(vm, self.required_text(vm, "__name__", name)?)
    }

    #[getter]
    pub fn __qualname__(&self, vm: &Vm) -> Ref<Str> {
        self.heap_fields().and_then(|fields| fields.qualname.get()).unwrap_or_else(|| self.__name__(vm))
    }

    #[setter]
    fn set___qualname__(&self, vm: &Vm, name: Option<&Value>) -> PyResult<()> {
        let name = self.required_text(vm, "__qualname__", name)?;
        self.heap_fields().inspect(|fields| fields.qualname.set(Some(name.to_ref())));
        Ok(())
    }

    #[getter]
    pub fn __module__(&self, vm: &Vm) -> PyResult {
        if self.is_heap_type() {
            return self
                .dict(vm)
                .get_str(name!(vm, "__module__"))
                .ok_or_else(|| error!(vm, AttributeError, "__module__"));
        }
        Ok(vm.intern(self.name().rsplit_once('.').map_or("builtins", |(module, _)| module)).into())
    }

    #[setter]
    fn set___module__(&self, vm: &Vm, module: Option<&Value>) -> PyResult<()> {
        let module = self.required(vm, "__module__", module)?;
        self.store(vm, name!(vm, "__firstlineno__"), None)?;
        self.store(vm, name!(vm, "__module__"), Some(module)).map(drop)
    }

    #[getter]
    fn __doc__(&self, vm: &Vm) -> PyResult {
        match self.info().spec {
            Some(spec) => Ok(Some(spec.doc).filter(|doc| !doc.is_empty()).into_value(vm)),
            None if let Some(doc) = self.c_doc().filter(|_| !self.is_heap_type()) => {
                Ok(split_doc(self.name(), &doc).1.into_value(vm))
            }
            None => self.bind_to_class(vm, self.dict(vm).get_str(name!(vm, "__doc__")).unwrap_or_default()),
        }
    }

    #[setter]
    fn set___doc__(&self, vm: &Vm, doc: Option<&Value>) -> PyResult<()> {
        self.store(vm, name!(vm, "__doc__"), Some(self.required(vm, "__doc__", doc)?)).map(drop)
    }

    #[getter]
    fn __text_signature__(&self, vm: &Vm) -> Option<String> {
        let Some(spec) = self.info().spec else {
            let own = || Some(self.dict(vm).get_str(name!(vm, "__doc__"))?.downcast::<Str>()?.to_string().into());
            return split_doc(self.name(), &self.c_doc().or_else(own)?).0;
        };
        let mut signatures = spec.members.iter().map(|group| group.text_signature);
        signatures.find(|text| !text.is_empty()).or(self.is(Object::class()).then_some("()")).map(str::to_owned)
    }

    #[getter]
    fn __dict__(&self, vm: &Vm) -> Value {
        MappingProxy::new(self.dict(vm).into()).into_value(vm)
    }

    #[getter]
    fn __bases__(&self, vm: &Vm) -> Ref<Tuple> {
        self.bases(vm)
    }

    #[setter]
    fn set___bases__(&self, vm: &Vm, bases: Option<&Value>) -> PyResult<()> {
        self.assign_bases(vm, self.required(vm, "__bases__", bases)?)
    }

    #[getter]
    fn __base__(&self) -> Option<&Type> {
        self.base()
    }

    #[getter]
    fn __mro__(&self, vm: &Vm) -> Option<Ref<Tuple>> {
        Some(self.mro(vm)).filter(|mro| !mro.is_empty())
    }

    #[getter]
    fn __basicsize__(&self) -> isize {
        self.raw().basic_size
    }

    #[getter]
    fn __itemsize__(&self) -> isize {
        self.raw().item_size
    }

    #[getter]
    fn __flags__(&self) -> u64 {
        self.raw().flags.get()
    }

    #[getter]
    fn __dictoffset__(&self) -> isize {
        let own_dict = size_of::<crate::object::Header>() + std::mem::offset_of!(crate::class::RawType, dict);
        if self.derives_from::<Self>() { own_dict as isize } else { self.raw().dict_offset }
    }

    /// Negative if weak references are kept outside the instances.
    #[getter]
    fn __weakrefoffset__(&self) -> isize {
        match self.raw().weaklist_offset {
            0 if self.has_flag(flags::WEAKREF) => -32,
            offset => offset,
        }
    }

    #[getter]
    fn __abstractmethods__(&self, vm: &Vm) -> PyResult {
        let own = self.dict(vm).get_str(name!(vm, "__abstractmethods__")).filter(|_| !self.is(Self::class()));
        own.ok_or_else(|| error!(vm, AttributeError, "__abstractmethods__"))
    }

    #[setter]
    fn set___abstractmethods__(&self, vm: &Vm, names: Option<&Value>) -> PyResult<()> {
        self.check_mutable(vm, "__abstractmethods__")?;
        let is_abstract = names.map_or(Ok(false), |names| vm.is_true(names))?;
        if self.store(vm, name!(vm, "__abstractmethods__"), names)?.is_none() && names.is_none() {
            raise!(vm, AttributeError, "__abstractmethods__");
        }
        self.invalidate(vm);
        self.set_flag(flags::ABSTRACT, is_abstract);
        Ok(())
    }

    #[getter]
    fn __type_params__(&self, vm: &Vm) -> Value {
        let own = self.dict(vm).get_str(name!(vm, "__type_params__")).filter(|_| !self.is(Self::class()));
        own.unwrap_or_else(|| vm.new_tuple([]).into())
    }

    #[setter]
    fn set___type_params__(&self, vm: &Vm, parameters: Option<&Value>) -> PyResult<()> {
        self.store(vm, name!(vm, "__type_params__"), Some(self.required(vm, "__type_params__", parameters)?)).map(drop)
    }

    #[getter]
    fn __annotate__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        self.own_of(vm, [name!(vm, "__annotate__"), name!(vm, "__annotate_func__")])
    }

    #[setter]
    fn set___annotate__(&self, vm: &Vm, annotate: &Value) -> PyResult<()> {
        self.check_mutable(vm, "__annotate__")?;
        if checked_annotate(vm, annotate)?.is_some() {
            self.store(vm, name!(vm, "__annotations_cache__"), None)?;
        }
        self.store(vm, name!(vm, "__annotate_func__"), Some(annotate)).map(drop)
    }

    #[getter]
    fn __annotations__(&self, vm: &Vm) -> PyResult {
        let cache = name!(vm, "__annotations_cache__");
        if let Some(annotations) = self.own_of(vm, [name!(vm, "__annotations__"), cache])? {
            return Ok(annotations);
        }
        let annotations = evaluate_annotations(vm, Some(vm.getattr(&self.as_value(), name!(vm, "__annotate__"))?))?;
        self.store(vm, cache, Some(&annotations))?;
        Ok(annotations)
    }

    #[setter]
    fn set___annotations__(&self, vm: &Vm, annotations: Option<&Value>) -> PyResult<()> {
        self.check_mutable(vm, "__annotations__")?;
        let (explicit, mut place) = (name!(vm, "__annotations__"), name!(vm, "__annotations_cache__"));
        if self.dict(vm).get_str(explicit).is_some() {
            self.store(vm, std::mem::replace(&mut place, explicit), None)?;
        }
        if self.store(vm, place, annotations)?.is_none() && annotations.is_none() {
            raise!(vm, AttributeError, "__annotations__");
        }
        self.store(vm, name!(vm, "__annotate_func__"), None)?;
        self.store(vm, name!(vm, "__annotate__"), None).map(drop)
    }
}
