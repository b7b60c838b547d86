//! Conversions between Python's values and SQLite's.

use crate::library::Datum;
use krait_runtime::prelude::*;

#[inline]
pub fn text(vm: &Vm, utf8: &[u8]) -> PyResult<Ref<Str>> {
    str::from_utf8(utf8).map_or_else(|_| vm.decode(utf8, "utf-8", "strict"), |text| Str::from_utf8(vm, text))
}

#[inline]
pub fn to_python(vm: &Vm, datum: Datum) -> PyResult {
    Ok(match datum {
        Datum::Null => Value::none(),
        Datum::Integer(integer) => Value::int(vm, integer),
        Datum::Real(real) => Value::float(vm, real),
        Datum::Text(utf8) => text(vm, utf8)?.into(),
        Datum::Blob(bytes) => vm.new_bytes(bytes)?.into(),
    })
}

/// Shows `receive` a value as SQLite would store it. It gives `None` for a type that SQLite does not have.
#[inline]
pub fn with_datum<R>(vm: &Vm, value: &Value, receive: impl FnOnce(Datum) -> R) -> PyResult<Option<R>> {
    let loan;
    let datum = if let Some(integer) = value.as_tagged_int() {
        Datum::Integer(integer)
    } else if let Some(text) = value.downcast::<Str>() {
        Datum::Text(text.utf8(vm)?.as_bytes())
    } else if value.is_none() {
        Datum::Null
    } else if let Some(real) = value.as_f64().filter(|_| value.is_a::<Float>()) {
        Datum::Real(real)
    } else if let Some(integer) = value.as_int() {
        let too_large = || error!(vm, OverflowError, "Python int too large to convert to SQLite INTEGER");
        Datum::Integer(integer.wide().and_then(|integer| integer.try_into().ok()).ok_or_else(too_large)?)
    } else if vm.has_buffer(value) {
        loan = vm.buffer(value)?;
        Datum::Blob(&loan)
    } else {
        return Ok(None);
    };
    Ok(Some(receive(datum)))
}
