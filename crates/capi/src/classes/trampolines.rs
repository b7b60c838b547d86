//! The value slots of classes that C implements. Each exposes its operands and calls the C slot at a given place.

use super::inherit::original;
use super::place::{CALL, ITEM, Place};
use super::table::is_dynamic;
use crate::boundary::*;
use crate::calls::{vectorcall_of, with_tuple, with_vector};
use krait_runtime::buffer::Export;
use krait_runtime::class::{flags, slot};
use krait_runtime::exposure::take_named_owner;

macro_rules! c_function {
    (($($parameter:ty),*) -> $result:ty) => { unsafe extern "C" fn($($parameter),*) -> $result };
}

/// The function that C gave for `place` in the class that the caller named, or else in `class`. `F` is its type.
///
/// A mutable class's live slot will not do: overriding `__add__` puts an adapter there, which `__radd__` must not call.
#[inline(always)]
unsafe fn find<F: Copy>(vm: &Vm, place: Place, class: &Type) -> PyResult<F> {
    #[inline(never)]
    fn search(vm: &Vm, place: Place, class: &Type, owner: Option<Ref<Type>>) -> PyResult<*const c_void> {
        class.describe_to_c(vm);
        let owner = owner.filter(|owner| class.is_subtype(owner));
        original(vm, owner.as_ref().map_or(class, |owner| owner), place).ok_or_else(|| bad_call(vm))
    }
    let function = match (take_named_owner(), place.read(class)) {
        (None, live) if !live.is_null() && !is_dynamic(live) => live,
        (owner, _) => search(vm, place, class, owner)?,
    };
    Ok(std::mem::transmute_copy(&function))
}

pub unsafe fn unary(vm: &Vm, place: Place, this: &Value) -> PyResult {
    receive(vm, find::<c_function!((Ptr) -> Ptr)>(vm, place, this.class())?(loan(vm, this).ptr()))
}

/// `nb_power` has a third operand, which the other functions never look at.
#[inline]
unsafe fn operate(vm: &Vm, place: Place, class: &Type, left: &Value, right: &Value) -> PyResult {
    let apply = find::<c_function!((Ptr, Ptr, Ptr) -> Ptr)>(vm, place, class)?;
    receive(vm, apply(loan(vm, left).ptr(), loan(vm, right).ptr(), pointer(Value::none_ref())))
}

pub unsafe fn binary(vm: &Vm, place: Place, this: &Value, other: &Value) -> PyResult {
    operate(vm, place, this.class(), this, other)
}

pub unsafe fn reflected(vm: &Vm, place: Place, this: &Value, other: &Value) -> PyResult {
    operate(vm, place, this.class(), other, this)
}

pub unsafe fn repeat(vm: &Vm, place: Place, this: &Value, count: isize) -> PyResult {
    receive(vm, find::<c_function!((Ptr, isize) -> Ptr)>(vm, place, this.class())?(loan(vm, this).ptr(), count))
}

pub unsafe fn next(vm: &Vm, place: Place, this: &Value) -> PyResult<Option<Value>> {
    let item = find::<c_function!((Ptr) -> Ptr)>(vm, place, this.class())?(loan(vm, this).ptr());
    (!item.is_null() || vm.pending_exception.is_some()).then(|| receive(vm, item)).transpose()
}

pub unsafe fn hash(vm: &Vm, place: Place, this: &Value) -> PyResult<i64> {
    match find::<c_function!((Ptr) -> i64)>(vm, place, this.class())?(loan(vm, this).ptr()) {
        -1 => Err(take_pending(vm)),
        hash => Ok(hash),
    }
}

pub unsafe fn len(vm: &Vm, place: Place, this: &Value) -> PyResult<usize> {
    check(vm, find::<c_function!((Ptr) -> isize)>(vm, place, this.class())?(loan(vm, this).ptr()))
        .map(isize::cast_unsigned)
}

pub unsafe fn truth(vm: &Vm, place: Place, this: &Value) -> PyResult<bool> {
    Ok(check(vm, find::<c_function!((Ptr) -> c_int)>(vm, place, this.class())?(loan(vm, this).ptr()))? != 0)
}

pub unsafe fn contains(vm: &Vm, place: Place, this: &Value, item: &Value) -> PyResult<bool> {
    let contains = find::<c_function!((Ptr, Ptr) -> c_int)>(vm, place, this.class())?;
    Ok(check(vm, contains(loan(vm, this).ptr(), loan(vm, item).ptr()))? != 0)
}

pub unsafe fn compare(vm: &Vm, place: Place, this: &Value, other: &Value, op: CompareOp) -> PyResult {
    let compare = find::<c_function!((Ptr, Ptr, c_int) -> Ptr)>(vm, place, this.class())?;
    receive(vm, compare(loan(vm, this).ptr(), loan(vm, other).ptr(), op as c_int))
}

pub unsafe fn call(vm: &Vm, place: Place, this: &Value, args: Args) -> PyResult {
    let (call, callable) = (find::<c_function!((Ptr, Ptr, Ptr) -> Ptr)>(vm, place, this.class())?, loan(vm, this));
    let is_own = this.class().has_flag(flags::HAVE_VECTORCALL) && CALL.read(this.class()) == call as _;
    let result = match is_own.then(|| vectorcall_of(this)).flatten() {
        Some(call) => with_vector(vm, args, |values, count, names| call(callable.ptr(), values, count, names)),
        None => with_tuple(vm, args, |positional, keywords| call(callable.ptr(), positional, keywords))?,
    };
    receive(vm, result)
}

/// Calls a class that has a `tp_vectorcall`.
pub fn call_class(vm: &Vm, class: &Type, args: Args) -> PyResult {
    // SAFETY: the slot holds such a function.
    unsafe {
        let call: crate::calls::Vectorcall = super::place::VECTORCALL.function(class).ok_or_else(|| bad_call(vm))?;
        receive(vm, with_vector(vm, args, |values, count, names| call(lend(vm, class.object()), values, count, names)))
    }
}

pub unsafe fn init(vm: &Vm, place: Place, this: &Value, args: Args) -> PyResult<()> {
    let init = find::<c_function!((Ptr, Ptr, Ptr) -> c_int)>(vm, place, this.class())?;
    check(vm, with_tuple(vm, args, |positional, keywords| init(loan(vm, this).ptr(), positional, keywords))?)?;
    this.downcast::<Type>().inspect(|class| super::describe::adopt_changes(vm, class));
    Ok(())
}

pub unsafe fn new(vm: &Vm, place: Place, class: &Type, args: Args) -> PyResult {
    let new = find::<c_function!((Ptr, Ptr, Ptr) -> Ptr)>(vm, place, class)?;
    let made =
        receive(vm, with_tuple(vm, args, |positional, keywords| new(lend(vm, class.object()), positional, keywords))?)?;
    made.downcast::<Type>().inspect(|class| super::describe::adopt_changes(vm, class));
    Ok(made)
}

pub unsafe fn finalize(vm: &Vm, place: Place, this: &Value) -> PyResult<()> {
    find::<c_function!((Ptr) -> ())>(vm, place, this.class())?(loan(vm, this).ptr());
    vm.pending_exception.take().map_or(Ok(()), Err)
}

pub unsafe fn get(vm: &Vm, place: Place, this: &Value, instance: Option<&Value>, owner: Option<&Value>) -> PyResult {
    let get = find::<c_function!((Ptr, Ptr, Ptr) -> Ptr)>(vm, place, this.class())?;
    receive(vm, get(loan(vm, this).ptr(), loan(vm, instance).ptr(), loan(vm, owner).ptr()))
}

pub unsafe fn store<'a>(
    vm: &Vm,
    place: Place,
    this: &Value,
    key: &Value,
    value: impl Into<Option<&'a Value>>,
) -> PyResult<()> {
    let store = find::<c_function!((Ptr, Ptr, Ptr) -> c_int)>(vm, place, this.class())?;
    check(vm, store(loan(vm, this).ptr(), loan(vm, key).ptr(), loan(vm, value).ptr())).map(drop)
}

pub unsafe fn delete(vm: &Vm, place: Place, this: &Value, key: &Value) -> PyResult<()> {
    store(vm, place, this, key, None)
}

pub unsafe fn get_attribute(vm: &Vm, place: Place, this: &Value, name: &Str) -> PyResult {
    binary(vm, place, this, &name.as_value())
}

pub unsafe fn set_attribute(vm: &Vm, place: Place, this: &Value, name: &Str, value: &Value) -> PyResult<()> {
    store(vm, place, this, &name.as_value(), value)
}

pub unsafe fn delete_attribute(vm: &Vm, place: Place, this: &Value, name: &Str) -> PyResult<()> {
    store(vm, place, this, &name.as_value(), None)
}

pub unsafe fn get_by_c_name(vm: &Vm, place: Place, this: &Value, name: &Str) -> PyResult {
    let get = find::<c_function!((Ptr, *const u8) -> Ptr)>(vm, place, this.class())?;
    receive(vm, get(loan(vm, this).ptr(), name.utf8(vm)?.as_ptr()))
}

pub unsafe fn set_by_c_name<'a>(
    vm: &Vm,
    place: Place,
    this: &Value,
    name: &Str,
    value: impl Into<Option<&'a Value>>,
) -> PyResult<()> {
    let set = find::<c_function!((Ptr, *const u8, Ptr) -> c_int)>(vm, place, this.class())?;
    check(vm, set(loan(vm, this).ptr(), name.utf8(vm)?.as_ptr(), loan(vm, value).ptr())).map(drop)
}

pub unsafe fn delete_by_c_name(vm: &Vm, place: Place, this: &Value, name: &Str) -> PyResult<()> {
    set_by_c_name(vm, place, this, name, None)
}

/// The index that a sequence's slots expect, which has had the length added if it was negative.
fn position(vm: &Vm, this: &Value, index: &Value) -> PyResult<isize> {
    if !vm.is_index(index) {
        raise!(vm, TypeError, "sequence index must be integer, not '{}'", index.type_name());
    }
    match (vm.to_index_sized(index, IndexError::class())?, this.class().slot(slot::__len__)) {
        (index @ ..0, Some(len)) => Ok(index + len(vm, this)? as isize),
        (index, _) => Ok(index),
    }
}

pub unsafe fn item(vm: &Vm, place: Place, this: &Value, index: &Value) -> PyResult {
    let item = find::<c_function!((Ptr, isize) -> Ptr)>(vm, place, this.class())?;
    receive(vm, item(loan(vm, this).ptr(), position(vm, this, index)?))
}

pub fn sequence_item(vm: &Vm, this: &Value, position: isize) -> Option<PyResult> {
    let sequence = loan(vm, this);
    // SAFETY: the slot holds such a function.
    unsafe {
        let item =
            ITEM.function::<c_function!((Ptr, isize) -> Ptr)>(this.class()).filter(|&item| !is_dynamic(item as _))?;
        Some(receive(vm, item(sequence.ptr(), position)))
    }
}

pub unsafe fn store_item<'a>(
    vm: &Vm,
    place: Place,
    this: &Value,
    index: &Value,
    value: impl Into<Option<&'a Value>>,
) -> PyResult<()> {
    let store = find::<c_function!((Ptr, isize, Ptr) -> c_int)>(vm, place, this.class())?;
    check(vm, store(loan(vm, this).ptr(), position(vm, this, index)?, loan(vm, value).ptr())).map(drop)
}

pub unsafe fn delete_item(vm: &Vm, place: Place, this: &Value, index: &Value) -> PyResult<()> {
    store_item(vm, place, this, index, None)
}

pub unsafe fn get_buffer(vm: &Vm, place: Place, this: &Value, request: c_int) -> PyResult<Export> {
    crate::buffers::borrow_from(vm, find(vm, place, this.class())?, &expose(vm, this.clone()), request)
}
