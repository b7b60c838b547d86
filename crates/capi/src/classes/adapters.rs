//! The C slots of classes that Rust or Python code implements.

use crate::boundary::*;
use krait_runtime::buffer::RawBuffer;
use krait_runtime::class::slot::{self, BinaryFn, DeleteFn, RepeatFn, Slot, StoreFn, UnaryFn};
use krait_runtime::native::OwnedArgs;

/// Whose value slot an adapter calls. A dynamic one calls that of the object's own class. The other kind calls that of
/// its nearest built-in class, since a subclass in C calls its base's C slot to get the behaviour that it overrides.
#[derive(Clone, Copy)]
pub struct Dispatch(pub bool);

impl Dispatch {
    pub fn class(self, class: &Type) -> &Type {
        let mut ancestors = std::iter::successors(Some(class), |class| class.base());
        ancestors.find(|class| self.0 || class.info().spec.is_some()).unwrap_or(class)
    }

    fn find<F: Copy>(self, slot: Slot<F>, this: &Value) -> Option<F> {
        self.class(this.class()).slot(slot)
    }

    fn require<F: Copy>(self, vm: &Vm, slot: Slot<F>, this: &Value) -> PyResult<F> {
        self.find(slot, this)
            .ok_or_else(|| error!(vm, TypeError, "'{}' object has no {}", this.type_name(), slot.name()))
    }
}

pub fn gather(vm: &Vm, positional: Option<Of<Tuple>>, keywords: Option<Of<Dict>>) -> PyResult<OwnedArgs> {
    OwnedArgs::new(
        vm,
        positional.map_or(Vec::new(), |positional| positional.to_vec()),
        keywords.map(|keywords| &**keywords),
    )
}

pub fn unary(vm: &Vm, by: Dispatch, slot: Slot<UnaryFn>, this: Arg) -> PyResult {
    by.require(vm, slot, &this)?(vm, &this)
}

pub fn binary(vm: &Vm, by: Dispatch, slot: Slot<BinaryFn>, this: Arg, other: Arg) -> PyResult {
    by.require(vm, slot, &this)?(vm, &this, &other)
}

pub fn operator(
    vm: &Vm,
    by: Dispatch,
    forward: Slot<BinaryFn>,
    reflected: Slot<BinaryFn>,
    left: Arg,
    right: Arg,
) -> PyResult {
    let attempt = |slot, this: &Value, other| {
        by.find(slot, this).map_or(Ok(Value::not_implemented()), |apply: BinaryFn| apply(vm, this, other))
    };
    match attempt(forward, &left, &right)? {
        result if result.is_not_implemented() && !left.class().is(right.class()) => attempt(reflected, &right, &left),
        result => Ok(result),
    }
}

pub fn power(vm: &Vm, by: Dispatch, base: Arg, exponent: Arg, modulus: Arg) -> PyResult {
    if modulus.is_none() {
        return operator(vm, by, slot::__pow__, slot::__rpow__, base, exponent);
    }
    let method = by.class(base.class()).lookup(vm, name!(vm, "__pow__"));
    method.map_or(Ok(Value::not_implemented()), |method| vm.call_unbound(&method, &base, &[&exponent, &modulus]))
}

pub fn repeat(vm: &Vm, by: Dispatch, slot: Slot<RepeatFn>, this: Arg, count: isize) -> PyResult {
    by.require(vm, slot, &this)?(vm, &this, count)
}

pub fn next(vm: &Vm, by: Dispatch, this: Arg) -> PyResult<Option<Value>> {
    by.require(vm, slot::__next__, &this)?(vm, &this)
}

pub fn hash(vm: &Vm, by: Dispatch, this: Arg) -> PyResult<i64> {
    by.require(vm, slot::__hash__, &this)?(vm, &this)
}

pub fn len(vm: &Vm, by: Dispatch, this: Arg) -> PyResult<usize> {
    by.require(vm, slot::__len__, &this)?(vm, &this)
}

pub fn truth(vm: &Vm, by: Dispatch, this: Arg) -> PyResult<bool> {
    by.require(vm, slot::__bool__, &this)?(vm, &this)
}

pub fn contains(vm: &Vm, by: Dispatch, this: Arg, item: Arg) -> PyResult<bool> {
    by.require(vm, slot::__contains__, &this)?(vm, &this, &item)
}

pub fn compare(vm: &Vm, by: Dispatch, this: Arg, other: Arg, op: c_int) -> PyResult {
    by.require(vm, slot::__compare__, &this)?(vm, &this, &other, crate::objects::comparison(vm, op)?)
}

pub fn call(vm: &Vm, by: Dispatch, this: Arg, positional: Option<Of<Tuple>>, keywords: Option<Of<Dict>>) -> PyResult {
    by.require(vm, slot::__call__, &this)?(vm, &this, gather(vm, positional, keywords)?.args())
}

pub fn init(
    vm: &Vm,
    by: Dispatch,
    this: Arg,
    positional: Option<Of<Tuple>>,
    keywords: Option<Of<Dict>>,
) -> PyResult<()> {
    by.require(vm, slot::__init__, &this)?(vm, &this, gather(vm, positional, keywords)?.args())
}

pub fn new(
    vm: &Vm,
    by: Dispatch,
    class: Of<Type>,
    positional: Option<Of<Tuple>>,
    keywords: Option<Of<Dict>>,
) -> PyResult {
    by.class(class).slot(slot::__new__).ok_or_else(|| bad_call(vm))?(
        vm,
        class,
        gather(vm, positional, keywords)?.args(),
    )
}

pub fn finalize(vm: &Vm, by: Dispatch, this: Arg) -> PyResult<()> {
    let pending = vm.pending_exception.take();
    if let Some(Err(error)) = by.find(slot::__del__, &this).map(|finalize| finalize(vm, &this)) {
        vm.write_unraisable(error, Some("Exception ignored while finalizing"), Some(&this));
    }
    vm.pending_exception.set(pending);
    Ok(())
}

pub fn get_attribute(vm: &Vm, by: Dispatch, this: Arg, name: Arg) -> PyResult {
    let name = vm.attribute_name(&name)?;
    if by.0 { vm.getattr(&this, &name) } else { by.require(vm, slot::__getattribute__, &this)?(vm, &this, &name) }
}

pub fn set_attribute(vm: &Vm, by: Dispatch, this: Arg, name: Arg, value: Option<Arg>) -> PyResult<()> {
    let name = vm.attribute_name(&name)?;
    match (value.as_deref(), by.find(slot::__setattr__, &this), by.find(slot::__delattr__, &this)) {
        (Some(value), Some(set), _) => set(vm, &this, &name, value),
        (None, _, Some(delete)) => delete(vm, &this, &name),
        (value, ..) => vm.generic_setattr(&this, &name, value),
    }
}

pub unsafe fn get_by_c_name(vm: &Vm, by: Dispatch, this: Arg, name: Utf8) -> PyResult {
    get_attribute(vm, by, this, vm.intern(name).as_value().raw().borrow())
}

pub unsafe fn set_by_c_name(vm: &Vm, by: Dispatch, this: Arg, name: Utf8, value: Option<Arg>) -> PyResult<()> {
    set_attribute(vm, by, this, vm.intern(name).as_value().raw().borrow(), value)
}

pub fn get(vm: &Vm, by: Dispatch, this: Arg, instance: Option<Arg>, owner: Option<Arg>) -> PyResult {
    by.require(vm, slot::__get__, &this)?(vm, &this, instance.as_deref(), owner.as_deref())
}

pub fn assign(
    vm: &Vm,
    by: Dispatch,
    store: Slot<StoreFn>,
    delete: Slot<DeleteFn>,
    this: Arg,
    key: Arg,
    value: Option<Arg>,
) -> PyResult<()> {
    match value {
        Some(value) => by.require(vm, store, &this)?(vm, &this, &key, &value),
        None => by.require(vm, delete, &this)?(vm, &this, &key),
    }
}

pub fn item(vm: &Vm, by: Dispatch, this: Arg, index: isize) -> PyResult {
    by.require(vm, slot::__getitem__, &this)?(vm, &this, &index.into_value(vm))
}

pub unsafe fn assign_item(vm: &Vm, by: Dispatch, this: Arg, index: isize, value: Option<Arg>) -> PyResult<()> {
    let index = index.into_value(vm);
    assign(vm, by, slot::__setitem__, slot::__delitem__, this, index.raw().borrow(), value)
}

pub unsafe fn get_buffer(vm: &Vm, by: Dispatch, this: Arg, view: *mut RawBuffer, request: c_int) -> PyResult<()> {
    crate::buffers::hand_over(vm, &this, by.require(vm, slot::__buffer__, &this)?(vm, &this, request)?, view, request)
}
