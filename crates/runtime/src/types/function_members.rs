//! What Python code can read and change of a function.

use super::{checked_annotate, evaluate_annotations};
use crate::prelude::*;
use crate::watchers::{Change, FunctionEvent};
use krait_bytecode::{code_flags, local_kind};

fn free_variable_count(code: &Code) -> usize {
    code.local_kinds().iter().filter(|&&kind| kind & local_kind::FREE != 0).count()
}

/// A value that must be a `T`, unless it is `None` or absent.
fn optional<T: Class>(value: Option<Value>, complaint: impl FnOnce() -> Error) -> PyResult<Option<Ref<T>>> {
    value.and_then(Value::unless_none).map(Value::into_ref).transpose().map_err(|_| complaint())
}

fn required<T: Class>(vm: &Vm, value: Option<Value>, name: &str, kind: &str) -> PyResult<Ref<T>> {
    let value = value.and_then(|value| value.into_ref().ok());
    value.ok_or_else(|| error!(vm, TypeError, "{name} must be set to a {kind}"))
}

fn audit_defaults<T: Class>(vm: &Vm, function: &Obj<Function>, name: &str, defaults: &Option<Ref<T>>) -> PyResult<()> {
    match defaults {
        Some(defaults) => vm.audit("object.__setattr__", || (function.to_value(), name, defaults.to_value())),
        None => vm.audit("object.__delattr__", || (function.to_value(), name)),
    }
}

#[builtin(ATTRIBUTES)]
impl Function {
    #[signature(code, globals, name = None, argdefs = None, closure = None, kwdefaults = None)]
    fn __new__(
        vm: &Vm,
        code: Ref<Code>,
        globals: Ref<Dict>,
        name: Option<Value>,
        argdefs: Option<Value>,
        closure: Option<Value>,
        kwdefaults: Option<Value>,
    ) -> PyResult<Ref<Self>> {
        let name = optional::<Str>(name, || error!(vm, TypeError, "arg 3 (name) must be None or string"))?;
        let defaults = optional(argdefs, || error!(vm, TypeError, "arg 4 (defaults) must be None or tuple"))?;
        let closure = optional::<Tuple>(closure, || error!(vm, TypeError, "arg 5 (closure) must be None or tuple"))?;
        let keyword_defaults =
            optional(kwdefaults, || error!(vm, TypeError, "arg 6 (kwdefaults) must be None or dict"))?;
        vm.audit("function.__new__", || (&code,))?;
        let (needed, cells) = (free_variable_count(&code), closure.as_ref().map_or(&[][..], |cells| cells));
        if closure.is_none() && needed > 0 {
            raise!(vm, TypeError, "arg 5 (closure) must be tuple");
        }
        if cells.len() != needed {
            raise!(vm, ValueError, "{} requires closure of length {needed}, not {}", code.name, cells.len());
        }
        if let Some(other) = cells.iter().find(|cell| !cell.is_exactly::<CellObject>()) {
            raise!(vm, TypeError, "arg 5 (closure) expected cell, found {}", other.type_name());
        }
        let function = Self::new(vm, code, globals);
        name.into_iter().for_each(|name| function.name.set(name));
        function.defaults.set(defaults);
        function.keyword_defaults.set(keyword_defaults);
        function.closure.set(closure);
        Ok(function)
    }

    fn __repr__(this: &Obj<Self>) -> String {
        format!("<function {} at {:#x}>", this.qualname.get(), this.as_value().id())
    }

    #[getter]
    fn __name__(&self) -> Ref<Str> {
        self.name.get()
    }

    #[setter]
    fn set___name__(&self, vm: &Vm, name: Option<Value>) -> PyResult<()> {
        required(vm, name, "__name__", "string object").map(|name| self.name.set(name))
    }

    #[getter]
    fn __qualname__(&self) -> Ref<Str> {
        self.qualname.get()
    }

    #[setter]
    fn set___qualname__(&self, vm: &Vm, name: Option<Value>) -> PyResult<()> {
        required(vm, name, "__qualname__", "string object").map(|name| self.qualname.set(name))
    }

    #[getter]
    fn __code__(&self) -> Ref<Code> {
        self.code.get()
    }

    #[setter]
    fn set___code__(this: &Obj<Self>, vm: &Vm, code: Option<Value>) -> PyResult<()> {
        let code: Ref<Code> = required(vm, code, "__code__", "code object")?;
        vm.audit("object.__setattr__", || (this.to_value(), "__code__", &code))?;
        let (cells, needed) = (this.closure.get().map_or(0, |cells| cells.len()), free_variable_count(&code));
        if cells != needed {
            raise!(vm, ValueError, "{}() requires a code object with {cells} free vars, not {needed}", this.name.get());
        }
        let kinds = code_flags::GENERATOR | code_flags::COROUTINE | code_flags::ASYNC_GENERATOR;
        if (code.flags.get() ^ this.code.get().flags.get()) & kinds != 0 {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from a generator to a plain function)";
            vm.warn(DeprecationWarning::class(), message, 1)?;
        }
        vm.tell_watchers(|| Change::Function(this, FunctionEvent::Code, Some(code.as_value())));
        this.replace_code(vm, code);
        Ok(())
    }

    #[getter]
    fn __defaults__(&self) -> Option<Ref<Tuple>> {
        self.defaults.get()
    }

    #[setter]
    fn set___defaults__(this: &Obj<Self>, vm: &Vm, defaults: Option<Value>) -> PyResult<()> {
        let defaults = optional(defaults, || error!(vm, TypeError, "__defaults__ must be set to a tuple object"))?;
        audit_defaults(vm, this, "__defaults__", &defaults)?;
        vm.tell_watchers(|| Change::Function(this, FunctionEvent::Defaults, defaults.as_ref().map(Ref::as_value)));
        this.will_change(vm);
        this.defaults.set(defaults);
        Ok(())
    }

    #[getter]
    fn __kwdefaults__(&self) -> Option<Ref<Dict>> {
        self.keyword_defaults.get()
    }

    #[setter]
    fn set___kwdefaults__(this: &Obj<Self>, vm: &Vm, defaults: Option<Value>) -> PyResult<()> {
        let defaults = optional(defaults, || error!(vm, TypeError, "__kwdefaults__ must be set to a dict object"))?;
        audit_defaults(vm, this, "__kwdefaults__", &defaults)?;
        vm.tell_watchers(|| {
            Change::Function(this, FunctionEvent::KeywordDefaults, defaults.as_ref().map(Ref::as_value))
        });
        this.will_change(vm);
        this.keyword_defaults.set(defaults);
        Ok(())
    }

    /// The function that computes the annotations.
    #[getter]
    fn __annotate__(&self) -> Option<Value> {
        self.annotate.get()
    }

    #[setter]
    fn set___annotate__(&self, vm: &Vm, annotate: Option<&Value>) -> PyResult<()> {
        let Some(annotate) = annotate else { raise!(vm, TypeError, "__annotate__ cannot be deleted") };
        self.annotate.set(checked_annotate(vm, annotate)?);
        if !annotate.is_none() {
            self.annotations.set(None);
        }
        Ok(())
    }

    /// The annotations of the parameters and the result.
    #[getter]
    fn __annotations__(&self, vm: &Vm) -> PyResult {
        let annotations = self.annotations.get().map_or_else(|| evaluate_annotations(vm, self.annotate.get()), Ok)?;
        self.annotations.set(Some(annotations.clone()));
        Ok(annotations)
    }

    #[setter]
    fn set___annotations__(&self, vm: &Vm, annotations: Option<Value>) -> PyResult<()> {
        let complaint = || error!(vm, TypeError, "__annotations__ must be set to a dict object");
        self.annotations.set(optional::<Dict>(annotations, complaint)?.map(Value::from));
        self.annotate.set(None);
        Ok(())
    }

    /// The type parameters of a generic function.
    #[getter]
    fn __type_params__(&self, vm: &Vm) -> Value {
        self.type_params.get().unwrap_or_else(|| vm.new_tuple([]).into())
    }

    #[setter]
    fn set___type_params__(&self, vm: &Vm, parameters: Option<Value>) -> PyResult<()> {
        required::<Tuple>(vm, parameters, "__type_params__", "tuple")
            .map(|tuple| self.type_params.set(Some(tuple.into())))
    }
}
