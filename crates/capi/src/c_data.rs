//! The plain data that C passes and is given: out-parameters, strings of bytes, and blocks that it must free.

use crate::allocators::PyMem_Malloc;
use crate::boundary::*;

/// No array is this long, and no copy of one could be made.
pub const ADDRESS_SPACE: isize = 1 << 56;

/// Writes through an out-parameter, unless it is null.
#[inline]
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        place.write(value);
    }
}

/// A C string that may be null.
pub unsafe fn optional_bytes(text: *const c_char) -> Option<&'static [u8]> {
    text.as_ref().map(|text| CStr::from_ptr(text).to_bytes())
}

/// A file name that may be null.
pub unsafe fn optional_path(vm: &Vm, path: *const c_char) -> PyResult<Option<Ref<Str>>> {
    optional_bytes(path).map(|path| vm.decode_os(path)).transpose()
}

/// An array with its length. It may be null only if it is empty.
#[inline]
pub unsafe fn sized<T>(vm: &Vm, start: *const T, length: isize) -> PyResult<&'static [T]> {
    match length {
        0 => Ok(&[]),
        _ if start.is_null() || length < 0 => Err(bad_call(vm)),
        ADDRESS_SPACE.. => Err(vm.memory_error()),
        _ => Ok(array(start, length as usize)),
    }
}

/// An array with its length, or with a negative length if a zero ends it.
pub unsafe fn sized_or_terminated<T: Default + PartialEq>(
    vm: &Vm,
    start: *const T,
    length: isize,
) -> PyResult<&'static [T]> {
    let is_terminated = length < 0 && !start.is_null();
    sized(vm, start, if is_terminated { entries(start, |unit| *unit == T::default()).count() as isize } else { length })
}

/// A copy of `units` and a final zero, which C releases with `PyMem_Free`.
pub unsafe fn allocated_copy<T: Default + Copy>(vm: &Vm, units: &[T]) -> PyResult<*mut T> {
    let block = PyMem_Malloc(size_of_val(units) + size_of::<T>()).cast::<T>();
    if block.is_null() {
        return Err(vm.memory_error());
    }
    block.copy_from_nonoverlapping(units.as_ptr(), units.len());
    block.add(units.len()).write(T::default());
    Ok(block)
}

/// An argument for which null means `None`.
#[inline]
pub fn or_none(object: &Option<Arg>) -> &Value {
    object.as_deref().unwrap_or(Value::none_ref())
}

/// Runs `body` with no exception pending, and then restores the one that was.
pub fn keeping_pending<R>(vm: &Vm, body: impl FnOnce() -> R) -> R {
    let pending = vm.pending_exception.take();
    let result = body();
    vm.pending_exception.set(pending);
    result
}

/// For the old functions that cannot fail. An error is reported as unraisable, with the advice to use a newer function.
pub fn ignoring_errors<R>(vm: &Vm, function: &str, advice: &str, body: impl FnOnce() -> PyResult<R>) -> Option<R> {
    let report = |error| {
        let advice = if advice.is_empty() { String::new() } else { format!("; consider using {advice}") };
        vm.write_unraisable(error, Some(&format!("Exception ignored in {function}(){advice}")), None);
    };
    keeping_pending(vm, || body().map_err(report).ok())
}

/// What the older functions raise for a null argument.
pub fn bad_argument(vm: &Vm) -> Error {
    error!(vm, TypeError, "bad argument type for built-in operation")
}

/// Calls a function of a module.
pub fn call_in(vm: &Vm, module: &str, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from(module, function)?, arguments)
}
