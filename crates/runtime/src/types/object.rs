//! `object`. Its special methods fill no slot: an empty slot means them.
#![allow(unsafe_code)]

use crate::class::{flags, slot};
use crate::object::lifecycle;
use crate::prelude::*;

/// The base of all classes.
#[builtin(name = "object", export = "PyBaseObject_Type", root, subclassable, bare)]
pub struct Object {}

impl Object {
    /// `object.__new__`.
    pub fn construct(vm: &Vm, class: &Type, args: Args) -> PyResult {
        if !args.is_empty() && class.slot(slot::__new__).is_some() {
            raise!(vm, TypeError, "object.__new__() takes exactly one argument (the type to instantiate)");
        }
        if !args.is_empty() && class.slot(slot::__init__).is_none() {
            raise!(vm, TypeError, "{}() takes no arguments", class.name());
        }
        if class.has_flag(flags::ABSTRACT) {
            raise!(vm, TypeError, "Can't instantiate abstract class {}", class.name());
        }
        let object = lifecycle::allocate_subclass_instance(vm, class, &Self::SPEC.layout, size_of::<Obj<Self>>())?;
        // SAFETY: `object` has no payload, so the instance is complete.
        Ok(unsafe { Value::from_raw(RawValue::from_pointer(object.as_ptr())) })
    }

    pub fn default_repr(vm: &Vm, value: &Value) -> PyResult<Ref<Str>> {
        Ok(vm.new_str(&format!("<{} object at {:#x}>", value.class().qualified_name(vm)?, value.id())))
    }
}
