//! Integers as arrays of bytes or digits.

use super::integers::sign;
use crate::boundary::*;
use krait_bigint::IntRef;
use krait_runtime::types::NewInt;

/// All flags at once stand for the defaults.
const DEFAULTS: c_int = -1;
const LITTLE_OR_NATIVE_ENDIAN: c_int = 3;
const UNSIGNED_BUFFER: c_int = 4;
const REJECT_NEGATIVE: c_int = 8;
const ALLOW_INDEX: c_int = 16;
const DIGIT_BITS: u8 = 30;

#[repr(C)]
pub struct PyLongLayout {
    bits_per_digit: u8,
    digit_size: u8,
    digits_order: i8,
    digit_endianness: i8,
}

#[repr(C)]
pub struct PyLongExport {
    value: i64,
    negative: u8,
    ndigits: isize,
    digits: *const c_void,
    /// The integer that the digits are in.
    _reserved: usize,
}

pub struct PyLongWriter {
    is_negative: bool,
    digits: Vec<u32>,
}

fn is_compact(number: IntRef) -> bool {
    number.bit_length() <= DIGIT_BITS.into()
}

/// Writes as much of the two's complement as there is room for.
fn write_truncated(number: IntRef, out: &mut [u8], is_little: bool) {
    let extension = std::iter::repeat(if number.is_negative() { 0xff } else { 0 });
    let bytes = number.complement_limbs().flat_map(u64::to_le_bytes).chain(extension);
    out.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
    if !is_little {
        out.reverse();
    }
}

unsafe fn read(vm: &Vm, start: *const u8, length: usize, is_little: bool, is_signed: bool) -> PyResult {
    if start.is_null() {
        return Err(bad_call(vm));
    }
    krait_bigint::from_bytes(array(start, length), is_little, is_signed, NewInt(vm))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyLong_GetNativeLayout() -> *const PyLongLayout {
    &PyLongLayout { bits_per_digit: DIGIT_BITS, digit_size: 4, digits_order: -1, digit_endianness: -1 }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyLong_FreeExport(export: *mut PyLongExport) {
    drop(owned(std::ptr::with_exposed_provenance_mut(std::mem::take(&mut (*export)._reserved))));
}

#[unsafe(no_mangle)]
pub extern "C" fn PyLongWriter_Discard(_writer: Option<Box<PyLongWriter>>) {}

c_api! { vm =>
    /// Gives the room that the number needs, which is at most `length` if it was written whole.
    fn PyLong_AsNativeBytes(number: Arg, out: *mut u8, length: isize, flags: c_int) -> usize {
        let (length, asks) = (size(vm, length)?, |flag| flags != DEFAULTS && flags & flag != 0);
        let number = if asks(ALLOW_INDEX) { vm.index(&number)? } else { number.clone() };
        let Some(view) = number.as_int() else { raise!(vm, TypeError, "expect int, got {}", number.type_name()) };
        let number = view.get();
        if asks(REJECT_NEGATIVE) && number.is_negative() {
            raise!(vm, ValueError, "Cannot convert negative int");
        }
        let ample = if is_compact(number) { size_of::<isize>() } else { number.bit_length() as usize / 8 + 1 };
        if length == 0 {
            return Ok(ample);
        }
        write_truncated(number, std::slice::from_raw_parts_mut(out, length), flags & LITTLE_OR_NATIVE_ENDIAN != 0);
        let may_use_top_bit = if number.is_negative() { number.bit_count() == 1 } else { flags & UNSIGNED_BUFFER != 0 };
        Ok(match (number.bit_length() as usize).cmp(&length.saturating_mul(8)) {
            std::cmp::Ordering::Less => ample.min(length),
            std::cmp::Ordering::Equal => length + usize::from(!may_use_top_bit),
            std::cmp::Ordering::Greater => ample,
        })
    }

    fn PyLong_FromNativeBytes(start: *const u8, length: usize, flags: c_int) -> Value {
        read(vm, start, length, flags & LITTLE_OR_NATIVE_ENDIAN != 0, flags == DEFAULTS || flags & UNSIGNED_BUFFER == 0)
    }

    fn PyLong_FromUnsignedNativeBytes(start: *const u8, length: usize, flags: c_int) -> Value {
        read(vm, start, length, flags & LITTLE_OR_NATIVE_ENDIAN != 0, false)
    }

    fn _PyLong_FromByteArray(start: *const u8, length: usize, is_little: bool, is_signed: bool) -> Value {
        krait_bigint::from_bytes(array(start, length), is_little, is_signed, NewInt(vm))
    }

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

    fn PyLong_Export(number: Arg, export: *mut PyLongExport) -> () {
        export.write_bytes(0, 1);
        let Some(view) = number.as_int() else { raise!(vm, TypeError, "expect int, got {}", number.type_name()) };
        match number.as_i64() {
            Some(value) => (*export).value = value,
            None => {
                (*export).negative = (sign(vm, &number)? < 0).into();
                (*export).ndigits = view.get().digits30().len() as isize;
                (*export).digits = pointer(&number).byte_add(Int::DIGITS_OFFSET).cast();
                (*export)._reserved = number.clone().to_c(vm).expose_provenance();
            }
        }
        Ok(())
    }

    fn PyLongWriter_Create(is_negative: bool, count: isize, out: *mut *mut c_void) -> *mut PyLongWriter {
        *out = null_mut();
        if count <= 0 {
            raise!(vm, ValueError, "ndigits must be positive");
        }
        let mut digits = Vec::new();
        digits.try_reserve_exact(count as usize).map_err(|_| vm.memory_error())?;
        digits.resize(count as usize, 0);
        *out = digits.as_mut_ptr().cast();
        Ok(Box::into_raw(Box::new(PyLongWriter { is_negative, digits })))
    }

    fn PyLongWriter_Finish(writer: *mut PyLongWriter) -> Value {
        let writer = Box::from_raw(writer);
        krait_bigint::from_digits30(writer.is_negative, &writer.digits, NewInt(vm))
    }

    fn PyUnstable_Long_IsCompact(number: Of<Int>) -> bool { Ok(is_compact(number.view().get())) }
    fn PyUnstable_Long_CompactValue(number: Arg) -> isize { vm.to_isize(&number) }
}
