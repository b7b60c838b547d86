//! Weak references.

use crate::object::weak::{self, WeakLink};
use crate::prelude::*;
use std::cell::Cell;

/// A reference that does not keep its object alive. Calling it gives the object, or None once that has died.
#[builtin(name = "weakref.ReferenceType", export = "_PyWeakref_RefType", subclassable, with(GENERIC))]
pub struct WeakRef {
    pub link: WeakLink,
    /// The referent's, which must outlast it; -1 until it is needed.
    hash: Cell<i64>,
}

crate::generic_class!(WeakRef);

impl WeakRef {
    pub(super) fn detached(callback: Option<Value>) -> Self {
        Self { link: WeakLink::new(callback), hash: Cell::new(-1) }
    }

    /// `class(referent, callback)`. Plain references to one object are shared.
    pub fn create(vm: &Vm, class: &Type, referent: &Value, callback: Option<Value>) -> PyResult<Ref<Self>> {
        let is_plain = callback.is_none() && class.is(Self::class());
        if let Some(shared) = is_plain.then(|| weak::shared_reference(vm, referent, class)).flatten() {
            return Ok(shared);
        }
        let reference = Ref::with_class(vm, class, Self::detached(callback))?;
        weak::attach(vm, &reference, referent)?;
        Ok(reference)
    }
}

#[builtin]
impl WeakRef {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Ref<Self>> {
        match args.positional() {
            [referent, rest @ ..] if rest.len() < 2 => {
                Self::create(vm, cls, referent, rest.first().cloned().and_then(Value::unless_none))
            }
            given => Err(vm.wrong_argument_count("__new__", 1..=2, given.len())),
        }
    }

    fn __init__(vm: &Vm, args: Args) -> PyResult<()> {
        match args.without_keywords(vm, "ref")?.len() {
            1 | 2 => Ok(()),
            given => Err(vm.wrong_argument_count("__init__", 1..=2, given)),
        }
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult<Option<Value>> {
        match args.without_keywords(vm, "weakref")?.len() {
            0 => Ok(self.link.upgrade()),
            given => Err(vm.wrong_argument_count("weakref", 0..=0, given)),
        }
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        if self.hash.get() == -1 {
            self.hash
                .set(vm.hash(&self.link.upgrade().ok_or_else(|| error!(vm, TypeError, "weak object has gone away"))?)?);
        }
        Ok(self.hash.get())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match (self.link.upgrade(), other.link.upgrade(), op) {
            (Some(left), Some(right), CompareOp::Eq | CompareOp::Ne) => vm.compare(&left, &right, op),
            _ => Ok(crate::ops::equality(op, std::ptr::eq(self, other))),
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> String {
        let address = this.as_value().id();
        let Some(referent) = this.link.upgrade() else { return format!("<weakref at {address:#x}; dead>") };
        let name = vm.lookup_special(&referent, name!(vm, "__name__")).ok().flatten();
        let name = name.and_then(|name| Some(format!(" ({})", name.downcast::<Str>()?))).unwrap_or_default();
        format!("<weakref at {address:#x}; to '{}' at {:#x}{name}>", referent.class().full_name(vm), referent.id())
    }

    #[getter]
    fn __callback__(&self) -> Option<Value> {
        self.link.callback.get()
    }
}
