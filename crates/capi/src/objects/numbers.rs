//! Integers, floats and complex numbers.

use crate::boundary::*;
use krait_runtime::buffer::item::{self, Kind, Scalar};
use krait_text::codec::Endian;

/// An index as a C integer.
#[inline(always)]
pub fn integer<T: TryFrom<i128>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
    let small = value.as_int().and_then(|number| i128::from(number.small()?).try_into().ok());
    small.map_or_else(|| any_integer(vm, value, c_name), Ok)
}

#[inline(never)]
fn any_integer<T: TryFrom<i128>>(vm: &Vm, value: &Value, c_name: &str) -> PyResult<T> {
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
    Ok(vm.index(value)?.as_int().map_or(0, |number| number.get().wrapping_u64()))
}

unsafe fn with_overflow(vm: &Vm, value: &Value, overflow: *mut c_int) -> PyResult<i64> {
    *overflow = 0;
    let index = vm.index(value)?;
    if index.as_i64().is_none() {
        *overflow = vm.to_clamped_isize(&index)?.signum() as c_int;
    }
    Ok(index.as_i64().unwrap_or(-1))
}

fn endian(is_little: bool) -> Endian {
    if is_little { Endian::Little } else { Endian::Big }
}

macro_rules! packed_floats {
    ($($pack:ident $unpack:ident $size:literal $code:literal,)*) => {
        c_api! { vm => $(
            fn $pack(number: f64, out: *mut [u8; $size], is_little: bool) -> () {
                let bits = Scalar { kind: Kind::Float, size: $size }.encode_float(number);
                let too_large = || error!(vm, OverflowError, "float too large to pack with {} format", $code);
                let bits = bits.ok_or_else(too_large)?;
                item::write_bits(&mut *out, bits, endian(is_little));
                Ok(())
            }

            fn $unpack(bytes: *const [u8; $size], is_little: bool) -> f64 {
                Ok(Scalar { kind: Kind::Float, size: $size }.decode_float(item::read_bits(&*bytes, endian(is_little))))
            }
        )* }
    };
}

packed_floats! {
    PyFloat_Pack2 PyFloat_Unpack2 2 'e',
    PyFloat_Pack4 PyFloat_Unpack4 4 'f',
    PyFloat_Pack8 PyFloat_Unpack8 8 'd',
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
    fn PyLong_FromUnicodeObject(text: Arg, base: u32) -> Value { Int::parse(vm, &text, base) }

    fn PyLong_FromString(text: Utf8, end: *mut *const u8, base: u32) -> Value {
        end.as_mut().into_iter().for_each(|end| *end = text.as_bytes().as_ptr_range().end);
        if base == 1 || base > 36 {
            raise!(vm, ValueError, "int() arg 2 must be >= 2 and <= 36");
        }
        Int::parse(vm, Str::from_utf8(vm, text)?.as_value(), base)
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
    fn PyLong_AsLongAndOverflow(number: Arg, overflow: *mut c_int) -> i64 { with_overflow(vm, &number, overflow) }
    fn PyLong_AsLongLongAndOverflow(number: Arg, overflow: *mut c_int) -> i64 { with_overflow(vm, &number, overflow) }

    fn PyLong_AsVoidPtr(number: Arg) -> *mut c_void {
        let address = number
            .as_i64()
            .map_or_else(|| strict_integer(vm, &number, "unsigned long"), |address| Ok(address as usize));
        address.map(std::ptr::with_exposed_provenance_mut)
    }

    fn _PyLong_NumBits(number: Of<Int>) -> u64 { Ok(number.view().get().bit_length()) }

    fn _PyLong_AsByteArray(
        number: Of<Int>,
        out: *mut u8,
        length: usize,
        is_little: bool,
        is_signed: bool,
        may_raise: bool,
    ) -> c_int {
        match number.view().get().write_bytes(std::slice::from_raw_parts_mut(out, length), is_little, is_signed) {
            true => Ok(0),
            false if may_raise => raise!(vm, OverflowError, "int too big to convert"),
            false => Ok(-1),
        }
    }

    fn PyLong_AsDouble(number: Arg) -> f64 {
        Int::to_f64(vm, number.as_int().ok_or_else(|| error!(vm, TypeError, "an integer is required"))?.get())
    }

    fn PyFloat_FromDouble(number: f64) -> Value { Ok(Value::float(vm, number)) }
    fn PyFloat_FromString(text: Arg) -> Value { Ok(Value::float(vm, Float::parse(vm, &text)?)) }
    fn PyFloat_AsDouble(number: Arg) -> f64 { vm.to_f64(&number) }
    fn PyComplex_FromDoubles(real: f64, imag: f64) -> Value { Ok(Complex { real, imag }.into_value(vm)) }
    fn PyComplex_RealAsDouble(number: Arg) -> f64 { Ok(vm.to_complex(&number)?.real) }
    fn PyComplex_ImagAsDouble(number: Arg) -> f64 { Ok(vm.to_complex(&number)?.imag) }
}
