//! Formatting: `format`, `str.format` and the `%` operator.

mod locale;
pub mod markup;
mod percent;
mod template;

pub use percent::{Target, percent};
pub use template::{Arguments, expand};

use crate::prelude::*;
use krait_text::spec::{Punctuation, Spec};

type Writer = fn(&Vm, &mut TextBuf, &Value, Text) -> PyResult<()>;

/// The `__format__` method of a built-in type.
#[inline]
pub fn apply(vm: &Vm, value: &Value, spec: &Str, write: Writer) -> PyResult<Ref<Str>> {
    if spec.is_empty() {
        return vm.str(value);
    }
    let mut out = TextBuf::with_capacity(spec.len());
    write(vm, &mut out, value, spec.text())?;
    Str::from_buf(vm, out)
}

/// The writer for a value whose `__format__` is known without looking it up.
#[inline]
pub(crate) fn writer_for(value: &Value) -> Option<Writer> {
    match value.header() {
        None if value.raw().is_int() => Some(push_int),
        None => Some(push_float),
        Some(_) => value.is_exactly::<Str>().then_some(push_str),
    }
}

impl Vm {
    /// Appends `str(value)`.
    #[inline]
    pub fn push_str(&self, out: &mut TextBuf, value: &Value) -> PyResult<()> {
        if let Some(text) = value.exact::<Str>() {
            out.push_text(text.text());
        } else if let Some(number) = value.as_tagged_int() {
            out.push_latin1(itoa::Buffer::new().format(number).as_bytes());
        } else if let Some(number) = value.as_tagged_float() {
            krait_text::float::repr(number, |digits| out.push_latin1(digits));
        } else {
            out.push_text(self.str(value)?.text());
        }
        Ok(())
    }

    /// Appends `format(value, spec)`.
    #[inline]
    pub fn push_formatted(&self, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
        match writer_for(value) {
            Some(_) if spec.is_empty() => self.push_str(out, value),
            Some(write) => write(self, out, value, spec),
            None => self.format(value, Some(&*Str::from_text(self, spec)?)).map(|text| out.push_text(text.text())),
        }
    }
}

#[cold]
fn invalid(vm: &Vm, message: String) -> Error {
    error!(vm, ValueError, "{message}")
}

#[inline(always)]
fn parse(vm: &Vm, value: &Value, spec: Text, kind: char) -> PyResult<Spec> {
    Spec::parse(spec, kind, krait_unicode::decimal, &|| value.type_name().to_owned())
        .map_err(|error| invalid(vm, error))
}

#[inline]
fn punctuated<R>(vm: &Vm, spec: &Spec, write: impl FnOnce(Punctuation) -> R) -> PyResult<R> {
    let locale = if spec.kind == 'n' { Some(locale::Numeric::current(vm)?) } else { None };
    Ok(write(locale.as_ref().map_or_else(|| spec.punctuation(), locale::Numeric::punctuation)))
}

pub(crate) fn push_str(vm: &Vm, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
    match parse(vm, value, spec, 's')? {
        spec if spec.kind == 's' => spec.write_str(out, value.as_text().unwrap_or_default()),
        spec => Err(spec.unknown_kind(value.type_name())),
    }
    .map_err(|error| invalid(vm, error))
}

pub(crate) fn push_int(vm: &Vm, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
    let spec = parse(vm, value, spec, 'd')?;
    let refusal = match spec.kind {
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' => return write_float(vm, out, value, &spec),
        kind if !matches!(kind, 'd' | 'b' | 'c' | 'n' | 'o' | 'x' | 'X') => {
            return Err(invalid(vm, spec.unknown_kind(value.type_name())));
        }
        _ if spec.precision.is_some() => "Precision not allowed in integer format specifier",
        _ if spec.unsigned_zero => "Negative zero coercion (z) not allowed in integer format specifier",
        'c' if spec.sign.is_some() => "Sign not allowed with integer format specifier 'c'",
        'c' if spec.alternate => "Alternate form (#) not allowed with integer format specifier 'c'",
        'c' => {
            spec.write_aligned(out, Text::Ucs4(&[code_point(vm, value)?]));
            return Ok(());
        }
        _ => return write_int(vm, out, value, &spec),
    };
    raise!(vm, ValueError, "{refusal}")
}

fn code_point(vm: &Vm, int: &Value) -> PyResult<u32> {
    match int.as_i64() {
        Some(code @ 0..0x11_0000) => Ok(code as u32),
        _ => raise!(vm, OverflowError, "%c arg not in range(0x110000)"),
    }
}

/// Calls `consume` with an `int`'s sign, the prefix of the presentation type, and the digits.
#[inline]
pub(crate) fn with_digits<R>(
    vm: &Vm,
    int: &Value,
    kind: char,
    consume: impl FnOnce(bool, &str, &[u8]) -> R,
) -> PyResult<R> {
    let (radix, prefix) = match kind {
        'b' => (2u32, "0b"),
        'o' => (8, "0o"),
        'x' => (16, "0x"),
        'X' => (16, "0X"),
        _ => (10, ""),
    };
    let Some(number) = int.as_int() else { raise!(vm, TypeError, "an integer is required") };
    let is_negative = number.get().is_negative();
    match number.get().abs().to_u64() {
        Some(magnitude) if radix == 10 => {
            Ok(consume(is_negative, prefix, itoa::Buffer::new().format(magnitude).as_bytes()))
        }
        Some(mut magnitude) => {
            let alphabet = if kind == 'X' { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
            let (mut digits, mut start) = ([0; 64], 64);
            while magnitude != 0 || start == 64 {
                start -= 1;
                digits[start] = alphabet[(magnitude as u32 & (radix - 1) & 15) as usize];
                magnitude >>= radix.trailing_zeros();
            }
            Ok(consume(is_negative, prefix, &digits[start..]))
        }
        None => {
            let mut digits = Int::digits(vm, number.get(), radix)?;
            if kind == 'X' {
                digits.make_ascii_uppercase();
            }
            Ok(consume(is_negative, prefix, &digits))
        }
    }
}

fn write_int(vm: &Vm, out: &mut TextBuf, int: &Value, spec: &Spec) -> PyResult<()> {
    punctuated(vm, spec, |punctuation| {
        with_digits(vm, int, spec.kind, |is_negative, prefix, digits| {
            spec.write_number(
                out,
                is_negative,
                if spec.alternate { prefix } else { "" },
                digits,
                Text::EMPTY,
                punctuation,
            );
        })
    })?
}

pub(crate) fn push_float(vm: &Vm, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
    write_float(vm, out, value, &parse(vm, value, spec, '\0')?)
}

fn write_float(vm: &Vm, out: &mut TextBuf, value: &Value, spec: &Spec) -> PyResult<()> {
    let style = spec.float_style().ok_or_else(|| invalid(vm, spec.unknown_kind(value.type_name())))?;
    let number = vm.to_f64(value)?;
    punctuated(vm, spec, |punctuation| spec.write_float(out, number, style, punctuation))?
        .map_err(|error| invalid(vm, error))
}

pub(crate) fn push_complex(vm: &Vm, out: &mut TextBuf, value: &Value, spec: Text) -> PyResult<()> {
    let (spec, Complex { real, imag }) = (parse(vm, value, spec, '\0')?, vm.to_complex(value)?);
    let style = spec.float_style().filter(|_| spec.kind != '%');
    let style = style.ok_or_else(|| invalid(vm, spec.unknown_kind(value.type_name())))?;
    punctuated(vm, &spec, |punctuation| spec.write_complex(out, (real, imag), style, punctuation))?
        .map_err(|error| invalid(vm, error))
}
