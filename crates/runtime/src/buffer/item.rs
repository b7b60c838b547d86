//! Single C values as bytes, for `memoryview`, `array` and `struct`.

use crate::prelude::*;
use krait_text::codec::Endian;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Bool,
    Char,
}

/// A C type of at most eight bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Scalar {
    pub kind: Kind,
    pub size: u8,
}

/// Why a value is not one of a C type's.
pub enum Misfit {
    Range,
    Raised(Error),
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

/// Reads an unsigned integer of 1, 2, 4 or 8 bytes.
#[inline(always)]
pub fn read_bits(bytes: &[u8], endian: Endian) -> u64 {
    let bits = match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)),
    };
    if endian == Endian::Little { bits } else { bits.swap_bytes() >> (64 - 8 * bytes.len()) }
}

/// Writes the low 1, 2, 4 or 8 bytes of `bits`.
#[inline(always)]
pub fn write_bits(out: &mut [u8], bits: u64, endian: Endian) {
    let bytes = if endian == Endian::Little { bits } else { bits.swap_bytes() >> (64 - 8 * out.len()) }.to_le_bytes();
    match out.len() {
        1 => out[0] = bytes[0],
        2 => out.copy_from_slice(&bytes[..2]),
        4 => out.copy_from_slice(&bytes[..4]),
        _ => out.copy_from_slice(&bytes),
    }
}

impl Scalar {
    /// The type that a `struct` code names on this platform.
    #[inline]
    pub fn native(code: u8) -> Option<Self> {
        let integer = if code.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        let (kind, size) = match code {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, 4),
            b'l' | b'L' | b'q' | b'Q' | b'n' | b'N' | b'P' => (integer, 8),
            b'e' => (Kind::Float, 2),
            b'f' => (Kind::Float, 4),
            b'd' => (Kind::Float, 8),
            b'?' => (Kind::Bool, 1),
            b'c' => (Kind::Char, 1),
            _ => return None,
        };
        Some(Self { kind, size })
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.size.into()
    }

    /// The least and the greatest integer.
    #[inline(always)]
    pub fn limits(self) -> (i64, u64) {
        let spare = 64 - 8 * self.size;
        if self.kind == Kind::Signed { (i64::MIN >> spare, i64::MAX as u64 >> spare) } else { (0, u64::MAX >> spare) }
    }

    /// The value whose representation is `bits`.
    #[inline(always)]
    pub fn decode(self, vm: &Vm, bits: u64) -> PyResult {
        let spare = 64 - 8 * self.size;
        Ok(match self.kind {
            Kind::Signed => Value::int(vm, (bits << spare).cast_signed() >> spare),
            Kind::Unsigned => bits.into_value(vm),
            Kind::Float => Value::float(vm, self.decode_float(bits)),
            Kind::Bool => Value::bool(bits != 0),
            Kind::Char => vm.new_bytes(&[bits as u8])?.into(),
        })
    }

    /// A list of the values that lie side by side in `bytes`, in the machine's order.
    pub fn decode_all(self, vm: &Vm, bytes: &[u8]) -> PyResult<Ref<List>> {
        if self == (Self { kind: Kind::Unsigned, size: 1 }) {
            return List::from_items(vm, bytes.iter().map(|&byte| Value::small_int(byte.into())));
        }
        let list = List::with_capacity(vm, bytes.len() / self.size())?;
        let mut items = bytes.chunks_exact(self.size());
        items.try_for_each(|item| list.push(vm, self.decode(vm, read_bits(item, Endian::NATIVE))?)).map(|()| list)
    }

    /// The representation of a number or truth value. A `Char` takes `bytes` of length one.
    #[inline(always)]
    pub fn encode(self, vm: &Vm, value: &Value) -> Result<u64, Misfit> {
        match (self.kind, value.as_tagged_int()) {
            (Kind::Signed | Kind::Unsigned, Some(number)) => {
                let (least, greatest) = self.limits();
                let fits = if number < 0 { number >= least } else { number as u64 <= greatest };
                if fits { Ok(number as u64) } else { Err(Misfit::Range) }
            }
            (Kind::Float, _) => self.encode_float(vm.to_f64(value)?).ok_or(Misfit::Range),
            _ => self.encode_object(vm, value),
        }
    }

    fn encode_object(self, vm: &Vm, value: &Value) -> Result<u64, Misfit> {
        match (self.kind, value.downcast::<Bytes>().map(|bytes| &bytes[..])) {
            (Kind::Bool, _) => Ok(vm.is_true(value)?.into()),
            (Kind::Char, Some(&[byte])) => Ok(byte.into()),
            (Kind::Char, Some(_)) => Err(Misfit::Range),
            (Kind::Char, None) => Err(error!(vm, TypeError, "a bytes object of length 1 is required").into()),
            _ => {
                let (least, greatest) = self.limits();
                let number = vm.index(value)?.as_int().and_then(|number| number.get().to_i128());
                let number = number.filter(|number| (least.into()..=greatest.into()).contains(number));
                number.map(|number| number as u64).ok_or(Misfit::Range)
            }
        }
    }

    #[inline(always)]
    pub fn decode_float(self, bits: u64) -> f64 {
        match self.size {
            8 => f64::from_bits(bits),
            4 if !f32::from_bits(bits as u32).is_nan() => f32::from_bits(bits as u32).into(),
            4 => widen_nan(bits >> 31, bits << 41),
            _ => from_half(bits),
        }
    }

    /// `None` if a finite number rounds to infinity.
    #[inline(always)]
    pub fn encode_float(self, number: f64) -> Option<u64> {
        match self.size {
            8 => Some(number.to_bits()),
            4 if number.is_nan() => Some(narrow_nan(number, 32, 23)),
            4 => ((number as f32).is_finite() || number.is_infinite()).then(|| (number as f32).to_bits().into()),
            _ => to_half(number),
        }
    }
}

/// NaNs are converted by hand, because the processor would make a signalling one quiet. `payload` is left-aligned.
fn widen_nan(sign: u64, payload: u64) -> f64 {
    f64::from_bits(sign << 63 | 0x7ff << 52 | payload >> 12)
}

fn narrow_nan(number: f64, width: u32, fraction_width: u32) -> u64 {
    let payload = number.to_bits() << 12 >> (64 - fraction_width);
    let exponent = (1 << (width - 1)) - (1 << fraction_width);
    number.to_bits() >> 63 << (width - 1) | exponent | if payload == 0 { 1 << (fraction_width - 1) } else { payload }
}

fn from_half(bits: u64) -> f64 {
    let (sign, exponent, fraction) = (bits >> 15, (bits >> 10 & 0x1f) as i32, bits & 0x3ff);
    let magnitude = match exponent {
        0x1f => return widen_nan(sign, fraction << 54),
        0 => fraction as f64 * 2f64.powi(-24),
        _ => (fraction | 0x400) as f64 * 2f64.powi(exponent - 25),
    };
    if sign == 0 { magnitude } else { -magnitude }
}

fn to_half(number: f64) -> Option<u64> {
    const INFINITY: u64 = 0x7c00;
    let sign = number.to_bits() >> 63 << 15;
    if !number.is_finite() {
        return Some(if number.is_nan() { narrow_nan(number, 16, 10) } else { sign | INFINITY });
    }
    let exponent = ((number.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(-14);
    // The leading bit of the significand, and any carry from rounding, add to the exponent field.
    let bits = (((exponent + 14) as u64) << 10) + (number.abs() * 2f64.powi(10 - exponent)).round_ties_even() as u64;
    (bits < INFINITY).then_some(sign | bits)
}
