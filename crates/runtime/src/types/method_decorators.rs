//! `classmethod` and `staticmethod`.

use super::{GenericAlias, is_abstract};
use crate::class::instance::Attributes;
use crate::prelude::*;

fn own_attributes(vm: &Vm, decorator: &Value) -> PyResult<Ref<Dict>> {
    Attributes::of(decorator).map_or_else(|| Ok(Dict::new(vm)), |attributes| attributes.dict(vm))
}

/// Copies the attributes that describe a function to its decorator.
fn copy_description(vm: &Vm, function: &Value, decorator: &Value) -> PyResult<()> {
    for name in [name!(vm, "__module__"), name!(vm, "__name__"), name!(vm, "__qualname__"), name!(vm, "__doc__")] {
        vm.getattr_opt(function, name)?.map(|value| vm.setattr(decorator, name, &value)).transpose()?;
    }
    Ok(())
}

/// An attribute that is copied from the function when it is first read.
fn lazy_attribute(vm: &Vm, decorator: &Value, function: &Value, name: &Str) -> PyResult {
    let attributes = own_attributes(vm, decorator)?;
    if let Some(value) = attributes.get_str(name) {
        return Ok(value);
    }
    let value = vm.getattr(function, name)?;
    attributes.set(vm, name.to_value(), value.clone())?;
    Ok(value)
}

fn set_lazy_attribute(vm: &Vm, decorator: &Value, name: &Str, value: Option<Value>) -> PyResult<()> {
    let attributes = own_attributes(vm, decorator)?;
    match value {
        Some(value) => attributes.set(vm, name.to_value(), value),
        None => attributes.remove(vm, &name.as_value())?.map(drop).ok_or_else(|| vm.no_attribute(decorator, name)),
    }
}

macro_rules! decorator {
    ($class:ident, $name:literal, $symbol:literal, $doc:literal) => {
        #[doc = $doc]
        #[builtin(name = $name, export = $symbol, subclassable, with(COMMON, DICT))]
        #[derive(Default)]
        pub struct $class {
            #[get("__func__")]
            #[get("__wrapped__")]
            pub function: Field<Value>,
            #[dict]
            dict: Field<Option<Ref<Dict>>>,
        }

        impl $class {
            /// The decorated function, without a copy of its description.
            pub fn wrap(vm: &Vm, function: Value) -> Value {
                Self { function: function.into(), dict: Field::default() }.into_value(vm)
            }
        }

        #[builtin(COMMON)]
        impl $class {
            fn __new__(_args: Args) -> Self {
                Self::default()
            }

            fn __init__(this: &Obj<Self>, vm: &Vm, function: &Value) -> PyResult<()> {
                if !this.function.get().is_none() {
                    Type::invalidate_holders(vm, &this.as_value());
                }
                this.function.set(function.clone());
                copy_description(vm, function, &this.as_value())
            }

            fn __repr__(&self, vm: &Vm) -> PyResult<String> {
                Ok(format!("<{}({})>", $name, vm.repr(&self.function.get())?))
            }

            #[classmethod]
            fn __class_getitem__(this: &Value, vm: &Vm, arguments: &Value) -> PyResult {
                GenericAlias::create(vm, this, arguments)
            }

            #[getter]
            fn __isabstractmethod__(&self, vm: &Vm) -> PyResult<bool> {
                is_abstract(vm, &self.function.get())
            }

            #[getter]
            fn __annotations__(this: &Obj<Self>, vm: &Vm) -> PyResult {
                lazy_attribute(vm, &this.as_value(), &this.function.get(), name!(vm, "__annotations__"))
            }

            #[setter]
            fn set___annotations__(this: &Value, vm: &Vm, value: Option<Value>) -> PyResult<()> {
                set_lazy_attribute(vm, this, name!(vm, "__annotations__"), value)
            }

            #[getter]
            fn __annotate__(this: &Obj<Self>, vm: &Vm) -> PyResult {
                lazy_attribute(vm, &this.as_value(), &this.function.get(), name!(vm, "__annotate__"))
            }

            #[setter]
            fn set___annotate__(this: &Value, vm: &Vm, value: Option<Value>) -> PyResult<()> {
                set_lazy_attribute(vm, this, name!(vm, "__annotate__"), value)
            }
        }
    };
}

decorator!(
    ClassMethod,
    "classmethod",
    "PyClassMethod_Type",
    "A method that receives the class instead of an instance."
);
decorator!(
    StaticMethod,
    "staticmethod",
    "PyStaticMethod_Type",
    "A method that receives neither an instance nor a class."
);

#[builtin]
impl ClassMethod {
    fn __get__(&self, vm: &Vm, instance: Option<&Value>, owner: Option<&Value>) -> Value {
        let class = owner.cloned().or_else(|| Some(instance?.class().to_value())).unwrap_or_default();
        BoundMethod::new(vm, self.function.get(), class)
    }
}

#[builtin]
impl StaticMethod {
    fn __get__(&self, _instance: Option<&Value>, _owner: Option<&Value>) -> Value {
        self.function.get()
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        vm.call_args(&self.function.get(), args)
    }
}
