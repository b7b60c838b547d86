//! `builtin_function_or_method`: a native function together with its receiver.

use super::{Effects, NativeDef};
use crate::class::slot;
use crate::prelude::*;

/// A function written in Rust, or a method of one bound to its object.
#[builtin(name = "builtin_function_or_method", weakref)]
pub struct NativeFunction {
    definition: &'static NativeDef,
    /// The module, instance or class that the definition expects as its receiver.
    receiver: Value,
    #[get_set("__module__")]
    module: Field<Option<Value>>,
}

impl NativeFunction {
    /// Where compiled code finds these in the payload.
    pub const DEFINITION_OFFSET: usize = std::mem::offset_of!(Self, definition);
    pub const RECEIVER_OFFSET: usize = std::mem::offset_of!(Self, receiver);
}

static CONSTRUCTOR: NativeDef = NativeDef {
    name: "__new__",
    doc: "Create an instance of the given subclass.",
    text_signature: "($type, *args, **kwargs)",
    effects: Effects::any(),
    call: construct,
};

fn construct(vm: &Vm, owner: &Value, args: Args) -> PyResult {
    let Some(owner) = owner.downcast::<Type>() else {
        raise!(vm, SystemError, "__new__() called with non-type 'self'")
    };
    let name = || owner.name();
    let Some((class, args)) = args.split_first() else {
        raise!(vm, TypeError, "{}.__new__(): not enough arguments", name())
    };
    let Some(class) = class.downcast::<Type>() else {
        raise!(vm, TypeError, "{}.__new__(X): X is not a type object ({})", name(), class.type_name());
    };
    if !class.is_subtype(owner) {
        raise!(vm, TypeError, "{0}.__new__({1}): {1} is not a subtype of {0}", name(), class.name());
    }
    let mut ancestors = std::iter::successors(Some(&**class), |class| class.base());
    if let Some(foreign) = ancestors.find(|class| !class.dispatches(slot::__new__))
        && foreign.info().layout.foreign_dealloc.is_some()
        && !foreign.shares_slot(slot::__new__, owner)
        && !owner.is_subtype(foreign)
    {
        raise!(vm, TypeError, "{}.__new__({}) is not safe, use {}.__new__()", name(), class.name(), foreign.name());
    }
    match owner.defined_slot(slot::__new__) {
        Some(new) => crate::exposure::as_slot_of(owner, || new(vm, class, args)),
        None => Object::construct(vm, class, args),
    }
}

impl NativeFunction {
    #[inline]
    pub fn new(vm: &Vm, definition: &'static NativeDef, receiver: Value, module: Option<Value>) -> Ref<Self> {
        Ref::new(vm, Self { definition, receiver, module: module.into() })
    }

    /// The `__new__` of a native class.
    pub fn constructor(vm: &Vm, class: &Type) -> Ref<Self> {
        Self::new(vm, &CONSTRUCTOR, class.to_value(), None)
    }

    /// The class whose `__new__` this is.
    pub fn constructed_class(&self) -> Option<&Type> {
        self.receiver.downcast::<Type>().filter(|_| std::ptr::eq(self.definition, &CONSTRUCTOR)).map(|class| &**class)
    }

    #[inline(always)]
    pub fn definition(&self) -> &'static NativeDef {
        self.definition
    }

    #[inline(always)]
    pub fn receiver(&self) -> &Value {
        &self.receiver
    }

    fn is_method(&self) -> bool {
        !self.receiver.is_a::<Module>() && !self.receiver.is_none()
    }
}

#[builtin]
impl NativeFunction {
    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        (self.definition.call)(vm, &self.receiver, args)
    }

    fn __repr__(&self) -> String {
        let (name, receiver) = (self.definition.name, &self.receiver);
        if self.is_method() {
            format!("<built-in method {name} of {} object at {:#x}>", receiver.type_name(), receiver.id())
        } else {
            format!("<built-in function {name}>")
        }
    }

    fn __compare__(&self, other: &Self, op: CompareOp) -> Value {
        crate::ops::equality(op, std::ptr::eq(self.definition, other.definition) && self.receiver.is(&other.receiver))
    }

    fn __hash__(&self) -> i64 {
        crate::ops::hash_address(self.receiver.id() ^ std::ptr::from_ref(self.definition).addr() as u64)
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let name = self.definition.name;
        Ok(if self.is_method() {
            (vm.builtin("getattr")?, (&self.receiver, name)).into_value(vm)
        } else {
            name.into_value(vm)
        })
    }

    #[getter]
    fn __name__(&self) -> &str {
        self.definition.name
    }

    #[getter]
    fn __qualname__(&self, vm: &Vm) -> PyResult<String> {
        if !self.is_method() {
            return Ok(self.definition.name.to_owned());
        }
        let class = self.receiver.downcast::<Type>().map_or(self.receiver.class(), |class| class);
        super::descriptor::qualified_name(vm, class, self.definition.name)
    }

    #[getter]
    fn __self__(&self) -> Option<&Value> {
        let is_static = self.receiver.is_a::<Type>() && !self.definition.text_signature.starts_with("($");
        (!is_static).then_some(&self.receiver)
    }

    #[getter]
    fn __doc__(&self) -> Option<&str> {
        super::descriptor::unless_empty(self.definition.doc)
    }

    #[getter]
    fn __text_signature__(&self) -> Option<&str> {
        super::descriptor::unless_empty(self.definition.text_signature)
    }
}
