//! `property`.

use crate::prelude::*;
use std::cell::Cell;

/// An attribute that functions compute, set and delete.
///
/// As a decorator it makes the getter; the methods setter and deleter add the others.
#[builtin(name = "property", export = "PyProperty_Type", subclassable)]
#[derive(Default)]
pub struct Property {
    #[get("fget")]
    pub getter: Field<Option<Value>>,
    #[get("fset")]
    pub setter: Field<Option<Value>>,
    #[get("fdel")]
    pub deleter: Field<Option<Value>>,
    #[get_set("__doc__")]
    doc: Field<Option<Value>>,
    name: Field<Option<Value>>,
    has_doc_of_getter: Cell<bool>,
}

/// Whether a function is marked by `abc.abstractmethod`.
pub fn is_abstract(vm: &Vm, function: &Value) -> PyResult<bool> {
    vm.getattr_opt(function, name!(vm, "__isabstractmethod__"))?.map_or(Ok(false), |mark| vm.is_true(&mark))
}

impl Property {
    fn name(&self, vm: &Vm) -> PyResult<Option<Value>> {
        match (self.name.get(), self.getter.get()) {
            (None, Some(getter)) => vm.getattr_opt(&getter, name!(vm, "__name__")),
            (name, _) => Ok(name),
        }
    }

    fn function(&self, vm: &Vm, function: &Field<Option<Value>>, role: &str, instance: &Value) -> PyResult {
        if let Some(function) = function.get() {
            return Ok(function);
        }
        let name = self.name(vm)?.map(|name| vm.repr(&name)).transpose()?.map(|name| format!(" {name}"));
        let class = vm.repr(instance.class().__qualname__(vm).as_value())?;
        raise!(vm, AttributeError, "property{} of {class} object has no {role}", name.unwrap_or_default())
    }

    /// A copy in which `function` is the getter, setter or deleter, by `position`.
    fn copy_with(this: &Obj<Self>, vm: &Vm, position: usize, function: Value) -> PyResult {
        let mut parts =
            [&this.getter, &this.setter, &this.deleter, &this.doc].map(|part| part.get().unwrap_or_default());
        if !function.is_none() {
            parts[position] = function;
        }
        if this.has_doc_of_getter.get() && !parts[0].is_none() {
            parts[3] = Value::none();
        }
        let copy = vm.call(&this.class().to_value(), &parts)?;
        copy.downcast::<Self>().inspect(|copy| copy.name.set(this.name.get()));
        Ok(copy)
    }
}

#[builtin]
impl Property {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(fget = None, fset = None, fdel = None, doc = None)]
    fn __init__(
        this: &Obj<Self>,
        vm: &Vm,
        fget: Option<Value>,
        fset: Option<Value>,
        fdel: Option<Value>,
        doc: Option<Value>,
    ) -> PyResult<()> {
        if this.getter.is_some() {
            Type::invalidate_holders(vm, &this.as_value());
        }
        this.getter.set(fget.clone());
        this.setter.set(fset);
        this.deleter.set(fdel);
        this.name.set(None);
        this.doc.set(None);
        let of_getter = fget.filter(|_| doc.is_none()).map(|getter| vm.getattr_opt(&getter, name!(vm, "__doc__")));
        let of_getter = of_getter.transpose()?.flatten().and_then(Value::unless_none);
        this.has_doc_of_getter.set(of_getter.is_some());
        let doc = doc.or(of_getter);
        if this.class().is(Self::class()) {
            this.doc.set(doc);
            return Ok(());
        }
        // The `__doc__` of a subclass hides the field.
        match vm.setattr(&this.as_value(), name!(vm, "__doc__"), &doc.unwrap_or_default()) {
            Err(error) if error.is::<AttributeError>() && !this.has_doc_of_getter.get() => Ok(()),
            outcome => outcome,
        }
    }

    fn __get__(this: &Obj<Self>, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        let Some(instance) = instance else { return Ok(this.to_value()) };
        vm.call(&this.function(vm, &this.getter, "getter", instance)?, std::slice::from_ref(instance))
    }

    fn __set__(&self, vm: &Vm, instance: &Value, value: &Value) -> PyResult<()> {
        vm.call_with(&self.function(vm, &self.setter, "setter", instance)?, &[instance, value]).map(drop)
    }

    fn __delete__(&self, vm: &Vm, instance: &Value) -> PyResult<()> {
        vm.call_with(&self.function(vm, &self.deleter, "deleter", instance)?, &[instance]).map(drop)
    }

    /// A copy of the property with another getter.
    #[name("getter")]
    fn with_getter(this: &Obj<Self>, vm: &Vm, function: Value) -> PyResult {
        Self::copy_with(this, vm, 0, function)
    }

    /// A copy of the property with another setter.
    #[name("setter")]
    fn with_setter(this: &Obj<Self>, vm: &Vm, function: Value) -> PyResult {
        Self::copy_with(this, vm, 1, function)
    }

    /// A copy of the property with another deleter.
    #[name("deleter")]
    fn with_deleter(this: &Obj<Self>, vm: &Vm, function: Value) -> PyResult {
        Self::copy_with(this, vm, 2, function)
    }

    /// Record the name that the property has in its class.
    fn __set_name__(&self, vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let [_, name] = arguments else {
            raise!(vm, TypeError, "__set_name__() takes 2 positional arguments but {} were given", arguments.len());
        };
        self.name.set(Some(name.clone()));
        Ok(())
    }

    #[getter]
    fn __name__(&self, vm: &Vm) -> PyResult {
        self.name(vm)?.ok_or_else(|| error!(vm, AttributeError, "'property' object has no attribute '__name__'"))
    }

    #[setter]
    fn set___name__(&self, name: Option<Value>) {
        self.name.set(name);
    }

    #[getter]
    fn __isabstractmethod__(&self, vm: &Vm) -> PyResult<bool> {
        let mut functions = [&self.getter, &self.setter, &self.deleter].into_iter().filter_map(Field::get);
        functions.try_fold(false, |found, function| Ok(found || is_abstract(vm, &function)?))
    }
}
