//! `object`. Its special methods fill no slot: an empty slot means them.
#![allow(unsafe_code)]

use crate::class::{flags, slot};
use crate::object::lifecycle;
use crate::ops::hash_address;
use crate::prelude::*;

/// The base of all classes.
#[builtin(name = "object", export = "PyBaseObject_Type", root, subclassable, with(PICKLING))]
pub struct Object {}

impl Object {
    /// `object.__new__`.
    pub fn construct(vm: &Vm, class: &Type, args: Args) -> PyResult {
        if class.has_flag(flags::DISALLOW_INSTANTIATION) {
            raise!(vm, TypeError, "cannot create '{}' instances", class.name());
        }
        if !args.is_empty() && class.slot(slot::__new__).is_some() {
            raise!(vm, TypeError, "object.__new__() takes exactly one argument (the type to instantiate)");
        }
        if !args.is_empty() && class.slot(slot::__init__).is_none() {
            raise!(vm, TypeError, "{}() takes no arguments", class.name());
        }
        if class.has_flag(flags::ABSTRACT) {
            return Err(abstract_class_error(vm, class).unwrap_or_else(|error| error));
        }
        let object = lifecycle::allocate_subclass_instance(vm, class, &Self::SPEC.layout, size_of::<Obj<Self>>())?;
        // SAFETY: `object` has no payload, so the instance is complete.
        Ok(unsafe { Value::from_raw(RawValue::from_pointer(object.as_ptr())) })
    }

    pub fn default_repr(vm: &Vm, value: &Value) -> PyResult<Ref<Str>> {
        Ok(vm.new_str(&format!("<{} object at {:#x}>", value.class().qualified_name(vm)?, value.id())))
    }
}

#[cold]
fn abstract_class_error(vm: &Vm, class: &Type) -> PyResult<Error> {
    let names = vm.collect(&vm.getattr(&class.as_value(), name!(vm, "__abstractmethods__"))?)?;
    let mut names = names.iter().map(|name| Ok(vm.str(name)?.to_string())).collect::<PyResult<Vec<_>>>()?;
    names.sort();
    let (class, plural, names) = (class.name(), if names.len() > 1 { "s" } else { "" }, names.join("', '"));
    Ok(error!(
        vm,
        TypeError,
        "Can't instantiate abstract class {class} without an implementation for abstract method{plural} '{names}'"
    ))
}

#[builtin]
impl Object {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        Self::construct(vm, cls, args)
    }

    fn __init__(this: &Value, vm: &Vm, args: Args) -> PyResult<()> {
        let class = this.class();
        let blamed = match (class.slot(slot::__init__), class.slot(slot::__new__)) {
            _ if args.is_empty() => return Ok(()),
            (Some(_), _) => "object",
            (None, None) => class.name(),
            (None, Some(_)) => return Ok(()),
        };
        raise!(vm, TypeError, "{blamed}.__init__() takes exactly one argument (the instance to initialize)")
    }

    fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        Self::default_repr(vm, this)
    }

    fn __str__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.repr(this)
    }

    fn __hash__(this: &Value) -> i64 {
        hash_address(this.id())
    }

    fn __compare__(this: &Value, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        let equal = match (op, this.class().slot(slot::__compare__)) {
            (CompareOp::Ne, Some(compare)) => compare(vm, this, other, CompareOp::Eq)?,
            (CompareOp::Eq | CompareOp::Ne, _) if this.is(other) => Value::bool(true),
            _ => Value::not_implemented(),
        };
        if op == CompareOp::Eq || equal.is_not_implemented() {
            Ok(equal)
        } else {
            Ok(Value::bool(!vm.is_true(&equal)?))
        }
    }

    fn __getattribute__(this: &Value, vm: &Vm, name: &Str) -> PyResult {
        let own = || this.downcast::<Type>()?.dict(vm).get_str(name);
        vm.generic_getattr(this, name)?.or_else(own).ok_or_else(|| vm.no_attribute(this, name))
    }

    fn __setattr__(this: &Value, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        vm.generic_setattr(this, name, Some(value))
    }

    fn __delattr__(this: &Value, vm: &Vm, name: &Str) -> PyResult<()> {
        vm.generic_setattr(this, name, None)
    }

    /// The same as str(self). The specification must be empty.
    fn __format__(this: &Value, vm: &Vm, format_spec: &Str) -> PyResult<Ref<Str>> {
        if !format_spec.is_empty() {
            raise!(vm, TypeError, "unsupported format string passed to {}.__format__", this.type_name());
        }
        vm.str(this)
    }

    /// The names of the object's attributes and of its class's.
    fn __dir__(this: &Value, vm: &Vm) -> PyResult<Vec<Value>> {
        let own = vm.getattr_opt(this, name!(vm, "__dict__"))?;
        let names =
            own.as_ref().and_then(Value::downcast::<Dict>).map_or_else(|| Ok(Dict::new(vm)), |own| own.copy(vm))?;
        if let Some(class) = vm.getattr_opt(this, name!(vm, "__class__"))? {
            super::type_members::gather_class_names(vm, &class, &names)?;
        }
        Ok(names.keys())
    }

    /// The size of the object in bytes, without what it refers to.
    fn __sizeof__(this: &Value) -> isize {
        let items =
            this.downcast::<Tuple>().map(|tuple| tuple.len()).or(this.downcast::<Bytes>().map(|bytes| bytes.len()));
        this.class().raw().basic_size + this.class().raw().item_size * items.unwrap_or(0) as isize
    }

    /// Called when the class is subclassed. This one does nothing.
    #[classmethod]
    #[text_signature("($type, /)")]
    fn __init_subclass__(cls: &Type, vm: &Vm, args: Args) -> PyResult<()> {
        match args.positional().len() {
            _ if args.has_keywords() => {
                raise!(vm, TypeError, "{}.__init_subclass__() takes no keyword arguments", cls.__qualname__(vm))
            }
            0 => Ok(()),
            given => {
                raise!(vm, TypeError, "{}.__init_subclass__() takes no arguments ({given} given)", cls.__qualname__(vm))
            }
        }
    }

    /// Lets an abstract class decide issubclass(). NotImplemented leaves it to the usual rules.
    #[classmethod]
    fn __subclasshook__(_object: &Value) -> Value {
        Value::not_implemented()
    }

    #[getter]
    fn __class__(this: &Value) -> Value {
        this.class().to_value()
    }

    #[setter]
    fn set___class__(this: &Value, vm: &Vm, class: Option<&Value>) -> PyResult<()> {
        let Some(class) = class else { raise!(vm, TypeError, "can't delete __class__ attribute") };
        match class.downcast::<Type>() {
            Some(class) => {
                vm.audit("object.__setattr__", || (this, "__class__", class.to_value()))?;
                class.adopt(vm, this)
            }
            None => raise!(vm, TypeError, "__class__ must be set to a class, not '{}' object", class.type_name()),
        }
    }
}
