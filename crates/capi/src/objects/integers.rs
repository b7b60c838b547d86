//! Integers, to and from C's.

use crate::boundary::*;
use crate::c_data::store;

/// An index as a C integer.
#[inline(always)]
pub fn integer<T: TryFrom<i128>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    // SAFETY: the value is an object.
    let compact = value.header().and_then(|_| unsafe { crate::boxes::compact_int(pointer(value)) });
    let small = compact.and_then(|number| i128::from(number).try_into().ok());
    small.map_or_else(|| any_integer(vm, value, c_name), Ok)
}

#[inline(never)]
fn any_integer<T: TryFrom<i128>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    if let Some(small) = value.as_int().and_then(|number| i128::from(number.small()?).try_into().ok()) {
        return Ok(small);
    }
    let index = if value.is_a::<Int>() { None } else { Some(vm.index(value)?) };
    let number = index.as_ref().unwrap_or(value).as_int().ok_or_else(|| bad_call(vm))?;
    match number.get().to_i128().and_then(|number| number.try_into().ok()) {
        Some(number) => Ok(number),
        None if T::try_from(-1).is_err() && number.get().is_negative() => {
            raise!(vm, OverflowError, "can't convert negative value to {c_name}")
        }
        None => raise!(vm, OverflowError, "Python int too large to convert to C {c_name}"),
    }
}

/// Like [`integer`], for the functions that do not call `__index__`.
fn strict_integer<T: TryFrom<i128>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    if value.is_a::<Int>() { integer(vm, value, c_name) } else { raise!(vm, TypeError, "an integer is required") }
}

/// The low 64 bits of an index, in two's complement.
pub fn low_bits(vm: &Vm, value: &Value) -> PyResult<u64> {
    if let Some(number) = value.as_int() {
        return Ok(number.get().wrapping_u64());
    }
    Ok(vm.index(value)?.as_int().map_or(0, |number| number.get().wrapping_u64()))
}

unsafe fn with_overflow(vm: &Vm, value: Ptr, overflow: *mut c_int) -> PyResult<i64> {
    *overflow = 0;
    if let Some(small) = crate::boxes::compact_int(value) {
        return Ok(small.into());
    }
    let index = vm.index(&*Arg::from_c(vm, value)?)?;
    if index.as_i64().is_none() {
        *overflow = vm.to_clamped_isize(&index)?.signum() as c_int;
    }
    Ok(index.as_i64().unwrap_or(-1))
}

/// For the functions that name their width in bits, which take a negative number for a bad value.
unsafe fn deliver_fixed<T: TryFrom<i128>>(vm: &Vm, number: &Value, out: *mut T, c_name: &str) -> PyResult<()> {
    let number = vm.index(number)?;
    if T::try_from(-1).is_err() && sign(vm, &number)? < 0 {
        raise!(vm, ValueError, "Cannot convert negative int");
    }
    integer(vm, &number, c_name).map(|number| out.write(number))
}

fn checked_base(vm: &Vm, base: u32) -> PyResult<u32> {
    if base == 1 || base > 36 { raise!(vm, ValueError, "int() arg 2 must be >= 2 and <= 36") } else { Ok(base) }
}

pub fn sign(vm: &Vm, number: &Value) -> PyResult<c_int> {
    let Some(number) = number.as_int() else { raise!(vm, TypeError, "expected int, got {}", number.type_name()) };
    Ok(if number.get().is_negative() { -1 } else { c_int::from(!number.get().is_zero()) })
}

c_api! { vm =>
    fn PyBool_FromLong(truth: i64) -> Value { Ok(Value::bool(truth != 0)) }
    fn PyLong_FromLong(number: i64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromLongLong(number: i64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromInt32(number: i32) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromInt64(number: i64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromSsize_t(number: isize) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromUnsignedLong(number: u64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromUnsignedLongLong(number: u64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromUInt32(number: u32) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromUInt64(number: u64) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromSize_t(number: usize) -> Value { Ok(number.into_value(vm)) }
    fn PyLong_FromVoidPtr(address: usize) -> Value { Ok(address.into_value(vm)) }
    fn PyLong_FromDouble(number: f64) -> Value { Int::from_f64(vm, number) }
    fn PyLong_FromUnicodeObject(text: Arg, base: u32) -> Value { Int::parse(vm, &text, checked_base(vm, base)?) }

    fn PyLong_FromString(text: &'static CStr, end: *mut *const u8, base: u32) -> Value {
        let text = text.to_bytes();
        store(end, text.as_ptr());
        let Some(number) = Int::parse_ascii(vm, text, checked_base(vm, base)?)? else {
            let shown = vm.repr(vm.decode(&text[..text.len().min(200)], "utf-8", "strict")?.as_value())?;
            raise!(vm, ValueError, "invalid literal for int() with base {base}: {shown}");
        };
        store(end, text.as_ptr_range().end);
        Ok(number)
    }

    fn PyLong_AsInt(number: Arg) -> c_int { integer(vm, &number, "int") }
    fn PyLong_AsLong(number: Arg) -> i64 { integer(vm, &number, "long") }
    fn PyLong_AsLongLong(number: Arg) -> i64 { integer(vm, &number, "long long") }
    fn PyLong_AsSsize_t(number: Arg) -> isize { strict_integer(vm, &number, "ssize_t") }
    fn PyLong_AsSize_t(number: Arg) -> usize { strict_integer(vm, &number, "size_t") }
    fn PyLong_AsUnsignedLong(number: Arg) -> u64 { strict_integer(vm, &number, "unsigned long") }
    fn PyLong_AsUnsignedLongLong(number: Arg) -> u64 { strict_integer(vm, &number, "unsigned long long") }
    fn PyLong_AsUnsignedLongMask(number: Arg) -> u64 { low_bits(vm, &number) }
    fn PyLong_AsUnsignedLongLongMask(number: Arg) -> u64 { low_bits(vm, &number) }
    fn PyLong_AsLongAndOverflow(number: Ptr, overflow: *mut c_int) -> i64 { with_overflow(vm, number, overflow) }
    fn PyLong_AsLongLongAndOverflow(number: Ptr, overflow: *mut c_int) -> i64 { with_overflow(vm, number, overflow) }
    fn PyLong_AsInt32(number: Arg, out: *mut i32) -> () { deliver_fixed(vm, &number, out, "int32_t") }
    fn PyLong_AsInt64(number: Arg, out: *mut i64) -> () { deliver_fixed(vm, &number, out, "int64_t") }
    fn PyLong_AsUInt32(number: Arg, out: *mut u32) -> () { deliver_fixed(vm, &number, out, "uint32_t") }
    fn PyLong_AsUInt64(number: Arg, out: *mut u64) -> () { deliver_fixed(vm, &number, out, "uint64_t") }

    fn PyLong_AsVoidPtr(number: Arg) -> *mut c_void {
        let address = number
            .as_i64()
            .map_or_else(|| strict_integer(vm, &number, "unsigned long"), |address| Ok(address as usize));
        address.map(std::ptr::with_exposed_provenance_mut)
    }

    fn _PyLong_NumBits(number: Of<Int>) -> u64 { Ok(number.view().get().bit_length()) }

    fn PyLong_AsDouble(number: Arg) -> f64 {
        Int::to_f64(vm, number.as_int().ok_or_else(|| error!(vm, TypeError, "an integer is required"))?.get())
    }

    fn PyLong_GetSign(number: Arg, out: *mut c_int) -> () { sign(vm, &number).map(|sign| out.write(sign)) }
    fn _PyLong_Sign(number: Arg) -> c_int { sign(vm, &number) }
    fn PyLong_IsPositive(number: Arg) -> bool { Ok(sign(vm, &number)? > 0) }
    fn PyLong_IsNegative(number: Arg) -> bool { Ok(sign(vm, &number)? < 0) }
    fn PyLong_IsZero(number: Arg) -> bool { Ok(sign(vm, &number)? == 0) }
    fn _PyLong_Copy(number: Of<Int>) -> Value { Int::from_view(vm, number.view().get()) }
    fn PyLong_GetInfo() -> Value { vm.import_from("sys", "int_info") }
}
