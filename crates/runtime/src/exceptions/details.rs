//! The exceptions that keep a detail or two beside their arguments.

use crate::prelude::*;

/// Assigns keyword arguments to the fields that they name.
fn assign_keywords(vm: &Vm, class: &str, args: Args, fields: &[(&str, &Field<Option<Value>>)]) -> PyResult<()> {
    fields.iter().for_each(|(_, field)| field.set(None));
    for (keyword, value) in args.keywords() {
        let Some((_, field)) = fields.iter().find(|(name, _)| keyword.text() == *name) else {
            let hint = crate::ops::suggestion_suffix(&keyword.to_string(), fields.iter().map(|(name, _)| name));
            raise!(vm, TypeError, "{class}() got an unexpected keyword argument '{keyword}'{hint}");
        };
        field.set(Some(value.clone()));
    }
    Ok(())
}

/// An iterator has no more items.
#[builtin(base = Exception, subclassable)]
pub struct StopIteration {
    base: Exception,
    /// What the generator returned.
    #[get_set]
    pub value: Field<Value>,
}

#[builtin]
impl StopIteration {
    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        this.initialise(vm, this.class(), args)?;
        this.value.set(args.values().first().cloned().unwrap_or_default());
        Ok(())
    }
}

/// The program has asked to end.
#[builtin(base = BaseException, subclassable)]
pub struct SystemExit {
    base: BaseException,
    /// The exit status, or something to print.
    #[get_set]
    pub code: Field<Option<Value>>,
}

#[builtin]
impl SystemExit {
    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        this.initialise(vm, this.class(), args)?;
        match args.values() {
            [] => {}
            [code] => this.code.set(Some(code.clone())),
            _ => this.code.set(Some(this.arguments(vm).into())),
        }
        Ok(())
    }
}

/// A mapping has no such key.
#[builtin(base = LookupError, subclassable)]
pub struct KeyError;

#[builtin]
impl KeyError {
    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        match &self.arguments(vm)[..] {
            [key] => vm.repr(key),
            _ => BaseException::__str__(self, vm),
        }
    }
}

/// A name is not defined.
#[builtin(base = Exception, subclassable)]
pub struct NameError {
    base: Exception,
    #[get_set]
    pub name: Field<Option<Value>>,
}

#[builtin]
impl NameError {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.set_arguments(vm, args.positional());
        assign_keywords(vm, "NameError", args, &[("name", &self.name)])
    }
}

/// An attribute is missing or cannot be changed.
#[builtin(base = Exception, subclassable)]
pub struct AttributeError {
    base: Exception,
    #[get_set("obj")]
    pub object: Field<Option<Value>>,
    #[get_set]
    pub name: Field<Option<Value>>,
}

impl AttributeError {
    /// Records which object and name an `AttributeError` is about, unless it already says. Other errors pass through.
    pub fn describe(error: Error, object: &Value, name: &Str) -> Error {
        let exception = error.exception().as_value().downcast::<Self>();
        if let Some(exception) = exception.filter(|exception| exception.name.is_none() && exception.object.is_none()) {
            exception.name.set(Some(name.to_value()));
            exception.object.set(Some(object.clone()));
        }
        error
    }
}

#[builtin]
impl AttributeError {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.set_arguments(vm, args.positional());
        assign_keywords(vm, "AttributeError", args, &[("name", &self.name), ("obj", &self.object)])
    }

    /// The state for pickling. It leaves out obj, which often cannot be pickled.
    fn __getstate__(&self, vm: &Vm) -> PyResult<Option<Ref<Dict>>> {
        self.state_with(vm, &[("name", self.name.get()), ("args", Some(self.arguments(vm).into()))])
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let state = this.__getstate__(vm)?;
        Ok(BaseException::reduction(vm, this.class(), this.arguments(vm), state))
    }
}

/// A module, or a name in one, cannot be imported.
#[builtin(base = Exception, subclassable)]
pub struct ImportError {
    base: Exception,
    #[get_set("msg")]
    pub message: Field<Option<Value>>,
    /// The module's name.
    #[get_set]
    pub name: Field<Option<Value>>,
    /// The module's file.
    #[get_set]
    pub path: Field<Option<Value>>,
    /// The name that was to be imported from the module.
    #[get_set]
    pub name_from: Field<Option<Value>>,
}

impl ImportError {
    /// Raises `class`, which is `ImportError` or a subclass.
    pub fn create(vm: &Vm, class: &Type, message: Value, name: Option<Value>, path: Option<Value>) -> Error {
        let error = vm.new_error(class, &[message]);
        if let Some(exception) = error.exception().as_value().downcast::<Self>() {
            exception.name.set(name);
            exception.path.set(path);
        }
        error
    }
}

#[builtin]
impl ImportError {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.set_arguments(vm, args.positional());
        self.message.set(args.positional().first().filter(|_| args.positional().len() == 1).cloned());
        let fields = [("name", &self.name), ("path", &self.path), ("name_from", &self.name_from)];
        assign_keywords(vm, "ImportError", args, &fields)
    }

    fn __str__(&self, vm: &Vm) -> PyResult {
        match self.message.get().filter(Value::is_exactly::<Str>) {
            Some(message) => Ok(message),
            None => Ok(BaseException::__str__(self, vm)?.into()),
        }
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let fields = [("name", this.name.get()), ("path", this.path.get()), ("name_from", this.name_from.get())];
        let state = this.state_with(vm, &fields)?;
        Ok(BaseException::reduction(vm, this.class(), this.arguments(vm), state))
    }
}

const _: () = {
    assert!(size_of::<Obj<BaseException>>() == 72 && size_of::<Obj<StopIteration>>() == 80);
    assert!(size_of::<Obj<AttributeError>>() == 88 && size_of::<Obj<ImportError>>() == 104);
    assert!(size_of::<Obj<OSError>>() == 112 && size_of::<Obj<SyntaxError>>() == 144);
    assert!(size_of::<Obj<BaseExceptionGroup>>() == 96);
};
