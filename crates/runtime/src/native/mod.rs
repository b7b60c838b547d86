//! Functions, methods and attributes written in Rust: their static definitions, and the objects that wrap them.

mod args;
mod convert;
mod definition;
mod descriptor;
mod function;
mod member;
mod signature;

pub use args::{Args, Keywords, OwnedArgs};
pub use convert::{ArgError, FromArg, IntoValue, Receiver};
pub use definition::{AttributeDef, Effects, Member, Members, ModuleDef, NativeDef, NativeFn};
pub use descriptor::{
    AttributeDescriptor, ClassMethodDescriptor, FieldDescriptor, MethodDescriptor, MethodWrapper, WrapperDescriptor,
};
pub use function::NativeFunction;
pub use member::{PyMemberDef, split_doc};
pub use signature::Signature;

/// What the code that `#[builtin]` generates refers to.
#[doc(hidden)]
pub mod support {
    pub use super::convert::{ReadableField, WritableField, convert_attribute, dict_offset, undeletable};
    pub use super::*;
    pub use crate::class::{ClassSpec, Layout, StaticType, TypeInfo, flags, slot};
    pub use crate::object::{Class, Probe, Ref, Resident, Trace, Untraced, Visitor};
    pub use crate::{CompareOp, Object, PyResult, Str, Type, Value, Vm, buffer::Export};
}
