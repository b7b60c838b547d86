//! The types of an array's items.

use krait_runtime::buffer::item::{Kind, Misfit, Scalar, read_bits};
use krait_runtime::prelude::*;
use krait_text::codec::Endian;

pub const TYPE_CODES: &str = "bBuwhHiIlLqQfd";

/// The type code is the first byte, where compiled code reads it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Element {
    pub code: u8,
    pub scalar: Scalar,
}

impl Element {
    pub fn from_code(code: u32) -> Option<Self> {
        let code = TYPE_CODES.bytes().find(|&known| code == known.into())?;
        Some(Self { code, scalar: Scalar::native(if matches!(code, b'u' | b'w') { b'I' } else { code })? })
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.scalar.size()
    }

    #[inline(always)]
    pub fn is_character(self) -> bool {
        matches!(self.code, b'u' | b'w')
    }

    pub fn code_point(vm: &Vm, bytes: &[u8]) -> PyResult<u32> {
        match read_bits(bytes, Endian::NATIVE) {
            code @ ..0x11_0000 => Ok(code as u32),
            code => raise!(vm, ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]"),
        }
    }

    #[inline(always)]
    pub fn decode(self, vm: &Vm, bytes: &[u8]) -> PyResult {
        if self.is_character() {
            return Ok(Str::from_char(vm, Self::code_point(vm, bytes)?).into());
        }
        self.scalar.decode(vm, read_bits(bytes, Endian::NATIVE))
    }

    /// The bits of an item.
    #[inline(always)]
    pub fn encode(self, vm: &Vm, value: &Value) -> PyResult<u64> {
        if self.is_character() {
            return character(vm, value);
        }
        self.scalar.encode(vm, value).or_else(|misfit| self.out_of_range(vm, value, misfit))
    }

    /// A float that is too large becomes infinite.
    #[cold]
    fn out_of_range(self, vm: &Vm, value: &Value, misfit: Misfit) -> PyResult<u64> {
        if let Misfit::Raised(error) = misfit {
            return Err(error);
        } else if self.scalar.kind == Kind::Float {
            return Ok((vm.to_f64(value)? as f32).to_bits().into());
        }
        let c_type = match self.code {
            b'b' => "signed char",
            b'B' => "unsigned byte integer",
            b'h' => "signed short integer",
            b'H' => "unsigned short",
            b'i' => "signed integer",
            b'I' => "unsigned int",
            b'l' | b'q' => raise!(vm, OverflowError, "Python int too large to convert to C long"),
            _ => "unsigned long",
        };
        let side = if vm.to_clamped_isize(value)? < 0 { "less than minimum" } else { "greater than maximum" };
        raise!(vm, OverflowError, "{c_type} is {side}")
    }

    /// The number by which pickles name the representation on a little-endian machine.
    pub fn machine_format(self) -> u32 {
        let is_signed = u32::from(self.scalar.kind == Kind::Signed);
        let little = match (self.scalar.kind, self.size()) {
            _ if self.is_character() => 20,
            (Kind::Float, size) => 12 + size as u32 / 2,
            (_, 1) => return is_signed,
            (_, size) => 4 * size.ilog2() - 2 + 2 * is_signed,
        };
        little + u32::from(Endian::NATIVE == Endian::Big)
    }
}

fn character(vm: &Vm, value: &Value) -> PyResult<u64> {
    match value.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.text().at(0).into()),
        Some(text) => {
            raise!(vm, TypeError, "array item must be a unicode character, not a string of length {}", text.len())
        }
        None => raise!(vm, TypeError, "array item must be a unicode character, not {}", value.class().full_name(vm)),
    }
}
