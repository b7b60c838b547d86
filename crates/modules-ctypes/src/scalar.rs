//! The C types that are not made of others, and their conversions from and to Python values.

use crate::memory::{Address, POINTER_SIZE};
use krait_runtime::exposure::expose;
use krait_runtime::prelude::*;

pub const WIDE_SIZE: usize = size_of::<libc::wchar_t>();
const LONG_DOUBLE_SIZE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Signed,
    Unsigned,
    Bool,
    /// Windows's two-byte truth, in which true is -1.
    VariantBool,
    Char,
    WideChar,
    Real,
    Complex,
    Pointer,
    String,
    WideString,
    Object,
}

#[derive(Clone, Copy)]
pub struct Scalar {
    /// A class's `_type_`.
    pub code: u8,
    pub form: Form,
    pub size: usize,
    /// Whether its bytes are in the other order than the machine's.
    pub is_swapped: bool,
}

impl Scalar {
    pub const CODES: &str = "cbBhHiIlLdDFGfuzZqQPOv?g";
    pub const INT: Self = Self::new(b'i', Form::Signed, 4);
    pub const POINTER: Self = Self::new(b'P', Form::Pointer, POINTER_SIZE);
    pub const STRING: Self = Self::new(b'z', Form::String, POINTER_SIZE);
    pub const WIDE_STRING: Self = Self::new(b'Z', Form::WideString, POINTER_SIZE);

    const fn new(code: u8, form: Form, size: usize) -> Self {
        Self { code, form, size, is_swapped: false }
    }

    pub fn from_code(code: u8) -> Option<Self> {
        let integer = if code.is_ascii_lowercase() { Form::Signed } else { Form::Unsigned };
        let (form, size) = match code {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, 4),
            b'l' | b'L' | b'q' | b'Q' => (integer, 8),
            b'?' => (Form::Bool, 1),
            b'v' => (Form::VariantBool, 2),
            b'c' => (Form::Char, 1),
            b'u' => (Form::WideChar, WIDE_SIZE),
            b'f' => (Form::Real, 4),
            b'd' => (Form::Real, 8),
            b'g' => (Form::Real, LONG_DOUBLE_SIZE),
            b'F' => (Form::Complex, 8),
            b'D' => (Form::Complex, 16),
            b'G' => (Form::Complex, 2 * LONG_DOUBLE_SIZE),
            b'P' => (Form::Pointer, POINTER_SIZE),
            b'z' => (Form::String, POINTER_SIZE),
            b'Z' => (Form::WideString, POINTER_SIZE),
            b'O' => (Form::Object, POINTER_SIZE),
            _ => return None,
        };
        Some(Self::new(code, form, size))
    }

    pub fn alignment(self) -> usize {
        if self.form == Form::Complex { self.size / 2 } else { self.size }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.form, Form::Signed | Form::Unsigned)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.form, Form::Pointer | Form::String | Form::WideString | Form::Object)
    }

    pub fn has_swapped_twin(self) -> bool {
        self.is_integer() || matches!(self.form, Form::Real | Form::Complex) && self.alignment() <= 8
    }

    /// In the syntax of `struct`, with standard sizes.
    pub fn format(self) -> String {
        let order = if self.is_swapped == cfg!(target_endian = "little") { '>' } else { '<' };
        match self.code {
            b'l' => format!("{order}q"),
            b'L' => format!("{order}Q"),
            code => format!("{order}{}", char::from(code)),
        }
    }

    fn is_big_endian(self) -> bool {
        self.is_swapped != cfg!(target_endian = "big")
    }

    /// Reads at most eight bytes.
    pub fn read_bits(self, at: Address) -> u64 {
        let (bytes, push) = (at.bytes(self.size).iter(), |bits: u64, &byte: &u8| bits << 8 | u64::from(byte));
        if self.is_big_endian() { bytes.fold(0, push) } else { bytes.rev().fold(0, push) }
    }

    pub fn write_bits(self, at: Address, bits: u64) {
        match self.is_big_endian() {
            true => at.write(&bits.to_be_bytes()[8 - self.size..]),
            false => at.write(&bits.to_le_bytes()[..self.size]),
        }
    }

    /// The value of an integer or a truth that is `width` bits wide.
    pub fn value_of_bits(self, vm: &Vm, bits: u64, width: u32) -> Value {
        let (unused, bits) = (64 - width, bits << (64 - width));
        match self.form {
            Form::Signed => (bits.cast_signed() >> unused).into_value(vm),
            Form::Unsigned => (bits >> unused).into_value(vm),
            _ => Value::bool(bits != 0),
        }
    }

    pub fn to_bits(self, vm: &Vm, value: &Value) -> PyResult<u64> {
        Ok(match self.form {
            Form::Bool => vm.is_true(value)?.into(),
            Form::VariantBool => u64::from(vm.is_true(value)?).wrapping_neg(),
            _ => vm.index(value)?.as_int().map_or(0, |int| int.get().wrapping_u64()),
        })
    }

    fn read_real(self, at: Address, nth: isize) -> f64 {
        let part = Self { size: self.alignment(), ..self };
        match (part.size, at.offset(nth, part.size)) {
            (4, at) => f32::from_bits(part.read_bits(at) as u32).into(),
            (8, at) => f64::from_bits(part.read_bits(at)),
            (_, at) => crate::long_double::narrow(u128::from_ne_bytes(at.read())),
        }
    }

    fn write_real(self, at: Address, nth: isize, number: f64) {
        let part = Self { size: self.alignment(), ..self };
        match (part.size, at.offset(nth, part.size)) {
            (4, at) => part.write_bits(at, (number as f32).to_bits().into()),
            (8, at) => part.write_bits(at, number.to_bits()),
            (_, at) => at.write(&crate::long_double::widen(number).to_ne_bytes()),
        }
    }

    pub fn load(self, vm: &Vm, at: Address) -> PyResult {
        let target = if self.is_pointer() { at.follow().non_null() } else { None };
        Ok(match self.form {
            Form::Signed | Form::Unsigned | Form::Bool | Form::VariantBool => {
                self.value_of_bits(vm, self.read_bits(at), 8 * self.size as u32)
            }
            Form::Char => vm.new_bytes(at.bytes(1))?.into(),
            Form::WideChar => wide_text(vm, wide_units(at).take(1))?.into(),
            Form::Real => Value::float(vm, self.read_real(at, 0)),
            Form::Complex => Complex::new(self.read_real(at, 0), self.read_real(at, 1)).into_value(vm),
            Form::Pointer => target.into_value(vm),
            Form::String => target.map(|text| vm.new_bytes(text.c_string())).transpose()?.into_value(vm),
            Form::WideString => {
                target.map(|text| terminated_wide_text(vm, text, usize::MAX)).transpose()?.into_value(vm)
            }
            Form::Object => target.ok_or_else(|| error!(vm, ValueError, "PyObject is NULL"))?.object(),
        })
    }

    /// Returns what must stay alive for as long as the stored value is in use, or `None`.
    pub fn store(self, vm: &Vm, at: Address, value: &Value) -> PyResult {
        match self.form {
            Form::Signed | Form::Unsigned | Form::Bool | Form::VariantBool => {
                self.write_bits(at, self.to_bits(vm, value)?)
            }
            Form::Char => at.write(&[to_char(vm, value)?]),
            Form::WideChar => at.write(&to_wide_char(vm, value)?.to_ne_bytes()),
            Form::Real => self.write_real(at, 0, vm.to_f64(value)?),
            Form::Complex => {
                let number = vm.to_complex(value)?;
                self.write_real(at, 0, number.real);
                self.write_real(at, 1, number.imag);
            }
            _ => {
                let (target, keeper) = self.to_pointer(vm, value)?;
                at.point_to(target);
                return Ok(keeper);
            }
        }
        Ok(Value::none())
    }

    fn to_pointer(self, vm: &Vm, value: &Value) -> PyResult<(Address, Value)> {
        let start_of = |bytes: Ref<Bytes>| Ok((Address::of(bytes.as_ptr()), bytes.into()));
        let class = value.type_name();
        match self.form {
            Form::Object => {
                let object = expose(vm, value.clone());
                Ok((Address::of(object.raw().pointer()), object))
            }
            _ if value.is_none() => Ok(Default::default()),
            _ if let Some(address) = Address::from_int(value) => Ok((address, Value::none())),
            Form::String if let Some(bytes) = value.downcast::<Bytes>() => start_of(bytes.to_ref()),
            Form::WideString if let Some(text) = value.downcast::<Str>() => start_of(wide_bytes(vm, text)?),
            Form::String => raise!(vm, TypeError, "bytes or integer address expected instead of {class} instance"),
            Form::WideString => {
                raise!(vm, TypeError, "unicode string or integer address expected instead of {class} instance")
            }
            _ => raise!(vm, TypeError, "cannot be converted to pointer"),
        }
    }
}

fn to_char(vm: &Vm, value: &Value) -> PyResult<u8> {
    const EXPECTED: &str = "one character bytes, bytearray, or an integer in range(256) expected";
    if value.is_a::<Int>() {
        let byte = value.as_i64().and_then(|number| number.try_into().ok());
        return byte.ok_or_else(|| error!(vm, TypeError, "integer not in range(256)"));
    } else if !value.is_a::<Bytes>() && !value.is_a::<ByteArray>() {
        raise!(vm, TypeError, "{EXPECTED}, not {}", value.class().full_name(vm));
    }
    match &*vm.buffer(value)? {
        &[byte] => Ok(byte),
        bytes => raise!(vm, TypeError, "{EXPECTED}, not {} of length {}", value.type_name(), bytes.len()),
    }
}

fn to_wide_char(vm: &Vm, value: &Value) -> PyResult<u32> {
    match value.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.text().at(0)),
        Some(text) => raise!(vm, TypeError, "a unicode character expected, not a string of length {}", text.len()),
        None => raise!(vm, TypeError, "a unicode character expected, not instance of {}", value.class().full_name(vm)),
    }
}

pub fn wide_units(start: Address) -> impl Iterator<Item = u32> {
    (0..).map(move |index| u32::from_ne_bytes(start.offset(index, WIDE_SIZE).read()))
}

pub fn wide_text(vm: &Vm, units: impl Iterator<Item = u32>) -> PyResult<Ref<Str>> {
    let mut text = TextBuf::new();
    for unit in units {
        if unit > char::MAX.into() {
            raise!(vm, ValueError, "character U+{unit:x} is not in range [U+0000; U+10ffff]");
        }
        text.extend([unit]);
    }
    Str::from_buf(vm, text)
}

pub fn terminated_wide_text(vm: &Vm, start: Address, limit: usize) -> PyResult<Ref<Str>> {
    wide_text(vm, wide_units(start).take(limit).take_while(|&unit| unit != 0))
}

/// The text as `wchar_t`s, with a terminator.
pub fn wide_bytes(vm: &Vm, text: &Str) -> PyResult<Ref<Bytes>> {
    Bytes::build(vm, (text.len() + 1) * WIDE_SIZE, |out| {
        let codes = text.text().chars().chain([0]);
        out.chunks_mut(WIDE_SIZE).zip(codes).for_each(|(unit, code)| unit.copy_from_slice(&code.to_ne_bytes()));
        Ok(out.len())
    })
}
