//! The attributes `__dict__` and `__weakref__`.

use crate::class::instance::Attributes;
use crate::native::{AttributeDef, Member, Members};
use crate::object::weak;
use crate::prelude::*;

fn attributes<'a>(vm: &Vm, object: &'a Value) -> PyResult<Attributes<'a>> {
    Attributes::of(object).ok_or_else(|| error!(vm, AttributeError, "This object has no __dict__"))
}

fn get_dict(vm: &Vm, object: &Value) -> PyResult {
    match object.downcast::<Type>() {
        Some(class) => Ok(super::MappingProxy::new(class.dict(vm).into()).into_value(vm)),
        None => Ok(attributes(vm, object)?.dict(vm)?.into()),
    }
}

/// With `DELETABLE`, `del` leaves the object without attributes.
fn set_dict<const DELETABLE: bool>(vm: &Vm, object: &Value, dict: Option<&Value>) -> PyResult<()> {
    if object.is_a::<Module>() || object.is_a::<Type>() {
        raise!(vm, AttributeError, "attribute '__dict__' of '{}' objects is not writable", object.type_name());
    }
    let dict = match dict.map(|dict| dict.downcast::<Dict>().ok_or(dict)) {
        Some(Ok(dict)) => Some(dict.to_ref()),
        Some(Err(other)) => {
            raise!(vm, TypeError, "__dict__ must be set to a dictionary, not a '{}'", other.type_name())
        }
        None if DELETABLE && !object.is_a::<BaseException>() => None,
        None => raise!(vm, TypeError, "cannot delete __dict__"),
    };
    attributes(vm, object)?.set_dict(vm, dict);
    Ok(())
}

const fn dict_attribute<const DELETABLE: bool>() -> AttributeDef {
    let doc = "The object's own attributes.";
    AttributeDef { name: "__dict__", doc, is_field: false, get: get_dict, set: Some(set_dict::<DELETABLE>) }
}

pub(crate) static INSTANCE_DICT: AttributeDef = dict_attribute::<true>();

pub(crate) static WEAK_REFERENCE_LIST: AttributeDef = AttributeDef {
    name: "__weakref__",
    doc: "The first weak reference to the object, if there is one.",
    is_field: false,
    get: |vm, object| Ok(weak::references_to(vm, object).into_iter().next().into_value(vm)),
    set: None,
};

/// Lets a built-in class with a `#[dict]` field say `with(DICT)` to have `__dict__`.
pub trait HasDict {
    const DICT: Members =
        Members { members: &[Member::Attribute(dict_attribute::<false>())], slots: &[], text_signature: "" };
}

impl<T> HasDict for T {}
