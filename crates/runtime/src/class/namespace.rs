//! The dict of a built-in type, made from its members when an interpreter first needs it.

use super::{ClassSpec, SlotCall, flags};
use crate::native::{
    AttributeDescriptor, ClassMethodDescriptor, Member, MethodDescriptor, NativeFunction, WrapperDescriptor,
};
use crate::prelude::*;

pub(super) fn build(vm: &Vm, class: &Type, spec: &'static ClassSpec) -> Ref<Dict> {
    let dict = Dict::new(vm);
    let add = |name: &str, value: Value| dict.define(vm, name, value);
    for call in spec.members.iter().flat_map(|group| group.slots).copied().flat_map(SlotCall::all_for) {
        match call.name {
            "__new__" => add("__new__", NativeFunction::constructor(vm, class).into()),
            name => add(name, WrapperDescriptor::new(vm, class, call).into()),
        }
    }
    for member in spec.members.iter().flat_map(|group| group.members) {
        match member {
            Member::Method(method) => add(method.name, MethodDescriptor::new(vm, class, method).into()),
            Member::ClassMethod(method) => add(method.name, ClassMethodDescriptor::new(vm, class, method).into()),
            Member::StaticMethod(method) => {
                let function = NativeFunction::new(vm, method, class.to_value(), None).into();
                add(method.name, crate::types::StaticMethod::wrap(vm, function))
            }
            Member::Constant(name, value) => add(name, value(vm)),
            Member::Attribute(attribute) => add(attribute.name, AttributeDescriptor::create(vm, class, attribute)),
        }
    }
    if spec.flags & flags::UNHASHABLE != 0 {
        add("__hash__", Value::none());
    }
    if dict.get_str(name!(vm, "__doc__")).is_none() {
        add("__doc__", Some(spec.doc).filter(|doc| !doc.is_empty()).into_value(vm));
    }
    dict
}
