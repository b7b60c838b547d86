//! Between decimal numbers and Python's other types.

use super::cached;
use super::context::Context;
use super::decimal::Decimal;
use crate::arithmetic::condition::{CONVERSION_SYNTAX, FLOAT_OPERATION};
use crate::arithmetic::{Ascii, Calculation, Kind, Natural, Notation, Number, Rounding};
use dashu_int::UBig;
use dashu_int::ops::Gcd;
use krait_bigint::IntRef;
use krait_runtime::prelude::*;
use krait_text::split::Flavor;
use std::borrow::Cow;

/// An argument of arithmetic: a `Decimal` or an `int`.
pub struct Operand<'a>(Cow<'a, Number>);

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn of(value: &'a Value) -> Option<Self> {
        if let Some(integer) = value.as_tagged_int() {
            return Some(Self(Cow::Owned(integer.into())));
        }
        match value.downcast::<Decimal>() {
            Some(decimal) => Some(Self(Cow::Borrowed(&decimal.number))),
            None => from_integer(value).map(|number| Self(Cow::Owned(number))),
        }
    }
}

impl<'a> From<&'a Number> for Operand<'a> {
    #[inline(always)]
    fn from(number: &'a Number) -> Self {
        Self(Cow::Borrowed(number))
    }
}

impl<'a> FromArg<'a> for Operand<'a> {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, ArgError> {
        Ok(Self::of(value).ok_or_else(|| unsupported(vm, value))?)
    }
}

impl std::ops::Deref for Operand<'_> {
    type Target = Number;

    #[inline(always)]
    fn deref(&self) -> &Number {
        &self.0
    }
}

#[cold]
fn unsupported(vm: &Vm, value: &Value) -> Error {
    error!(vm, TypeError, "conversion from {} to Decimal is not supported", value.type_name())
}

fn from_integer(value: &Value) -> Option<Number> {
    let view = value.as_int()?;
    let integer = view.get();
    Some(Number::new(integer.is_negative(), Natural::from_binary(&UBig::from_words(integer.limbs())), 0))
}

pub fn from_real(vm: &Vm, value: &Value) -> PyResult<Number> {
    let number = from_integer(value).or_else(|| value.as_f64().map(Number::from));
    number.ok_or_else(|| error!(vm, TypeError, "argument must be int or float"))
}

/// What the argument of a constructor turns out to be.
pub enum Source {
    Number(Number),
    Float(f64),
    Malformed,
}

/// If it `is_lenient`, a string can have spaces around it and underscores in it.
#[inline]
pub fn read(vm: &Vm, value: &Value, is_lenient: bool) -> PyResult<Source> {
    Ok(if let Some(text) = value.downcast::<Str>() {
        let plain = text.as_ascii().and_then(|text| Number::parse(text.as_bytes()));
        plain.or_else(|| Number::parse(&cleaned(text.text(), is_lenient)?)).map_or(Source::Malformed, Source::Number)
    } else if let Some(operand) = Operand::of(value) {
        Source::Number(operand.0.into_owned())
    } else if value.is_a::<Tuple>() || value.is_a::<List>() {
        Source::Number(from_parts(vm, &vm.collect(value)?)?)
    } else {
        Source::Float(value.as_f64().ok_or_else(|| unsupported(vm, value))?)
    })
}

/// With ASCII digits for those of any script.
fn cleaned(mut text: Text, is_lenient: bool) -> Option<Ascii> {
    if is_lenient {
        let is_space = |&code: &u32| Flavor::Str.is_space(code);
        text = text.slice(text.chars().take_while(is_space).count()..);
        text = text.slice(..text.len() - text.chars().rev().take_while(is_space).count());
    }
    let ascii =
        |code| u8::try_from(code).ok().filter(u8::is_ascii).or_else(|| Some(b'0' + krait_unicode::decimal(code)?));
    text.chars().filter(|&code| !is_lenient || code != b'_'.into()).map(ascii).collect()
}

fn from_parts(vm: &Vm, parts: &[Value]) -> PyResult<Number> {
    let [sign, digits, exponent] = parts else { raise!(vm, ValueError, "argument must be a sequence of length 3") };
    let integer = |value: &Value| value.is_a::<Int>().then(|| vm.convert::<i64>(value)).transpose();
    let Some(sign @ (0 | 1)) = integer(sign)? else {
        raise!(vm, ValueError, "sign must be an integer with the value 0 or 1");
    };
    let (kind, exponent) = match exponent.downcast::<Str>().map(|letter| letter.as_ascii()) {
        Some(Some("F")) => (Kind::Infinite, 0),
        Some(Some("n")) => (Kind::QuietNan, 0),
        Some(Some("N")) => (Kind::SignallingNan, 0),
        Some(_) => raise!(vm, ValueError, "string argument in the third position must be 'F', 'n' or 'N'"),
        None => {
            (Kind::Finite, integer(exponent)?.ok_or_else(|| error!(vm, ValueError, "exponent must be an integer"))?)
        }
    };
    let not_digits = || error!(vm, ValueError, "coefficient must be a tuple of digits");
    if !digits.is_a::<Tuple>() && !digits.is_a::<List>() {
        return Err(not_digits());
    }
    let ascii = |digit| {
        integer(digit)?.filter(|digit| (0..10).contains(digit)).map(|digit| b'0' + digit as u8).ok_or_else(not_digits)
    };
    let digits = vm.collect(digits)?;
    let digits = digits.iter().map(ascii).collect::<PyResult<Ascii>>()?;
    let coefficient = if kind == Kind::Infinite { Natural::ZERO } else { Natural::from_digits(&digits) };
    Ok(Number { coefficient, exponent: Number::limited_exponent(exponent.into()), kind, is_negative: sign == 1 })
}

impl Context {
    pub fn apply_to_source(
        &self,
        vm: &Vm,
        source: Source,
        admit: fn(&mut Calculation, Number) -> Number,
    ) -> PyResult<Number> {
        if let Source::Float(_) = source {
            self.signal(vm, FLOAT_OPERATION)?;
        }
        self.calculate(vm, |calculation| match source {
            Source::Number(number) => admit(calculation, number),
            Source::Float(float) => admit(calculation, float.into()),
            Source::Malformed => calculation.fail(CONVERSION_SYNTAX),
        })
    }
}

fn integer_value(vm: &Vm, is_negative: bool, magnitude: &UBig) -> PyResult {
    Int::from_view(vm, IntRef::new(is_negative, magnitude.as_words()))
}

fn check_finite(vm: &Vm, number: &Number, target: &str) -> PyResult<()> {
    match number.kind {
        Kind::Finite => Ok(()),
        Kind::Infinite => raise!(vm, OverflowError, "cannot convert Infinity to {target}"),
        _ => raise!(vm, ValueError, "cannot convert NaN to {target}"),
    }
}

/// The coefficient times ten to a power, in binary.
fn binary_times_ten_to(vm: &Vm, coefficient: &Natural, exponent: u64) -> PyResult<UBig> {
    if exponent == 0 || coefficient.is_zero() {
        return Ok(coefficient.to_binary());
    }
    Int::check_result_size(vm, exponent.saturating_mul(4))?;
    Ok(coefficient.to_binary() * UBig::from(10u8).pow(exponent as usize))
}

pub fn to_integer(vm: &Vm, number: &Number, rounding: Rounding) -> PyResult {
    check_finite(vm, number, "integer")?;
    let (whole, _) = number.rounded_to(number.exponent.max(0), rounding);
    integer_value(vm, whole.is_negative, &binary_times_ten_to(vm, &whole.coefficient, whole.exponent as u64)?)
}

pub fn to_ratio(vm: &Vm, number: &Number) -> PyResult<(Value, Value)> {
    check_finite(vm, number, "integer ratio")?;
    let exponent = if number.is_zero() { 0 } else { number.exponent };
    let numerator = binary_times_ten_to(vm, &number.coefficient, exponent.max(0) as u64)?;
    let denominator = binary_times_ten_to(vm, &Natural::ONE, exponent.min(0).unsigned_abs())?;
    let common = (&numerator).gcd(&denominator);
    Ok((
        integer_value(vm, number.is_negative, &(numerator / &common))?,
        integer_value(vm, false, &(denominator / common))?,
    ))
}

pub fn to_float(vm: &Vm, number: &Number) -> PyResult<f64> {
    let magnitude = match (number.kind, number.coefficient.word(), number.exponent) {
        (Kind::SignallingNan, ..) => raise!(vm, ValueError, "cannot convert signaling NaN to float"),
        (Kind::QuietNan, ..) => f64::NAN,
        // Both are exact as floats, so their quotient is rounded only once.
        (Kind::Finite, Some(word @ ..=0x20_0000_0000_0000), -19..=0) => {
            word as f64 / 10u64.pow(-number.exponent as u32) as f64
        }
        _ => String::from_utf8_lossy(&number.to_ascii(Notation::General, false)).parse().unwrap_or(f64::NAN),
    };
    Ok(magnitude.copysign(if number.is_negative { -1.0 } else { 1.0 }))
}

pub fn to_text(vm: &Vm, number: &Number, notation: Notation, has_capitals: bool) -> PyResult<Ref<Str>> {
    match number.to_short_ascii(&mut [0; _]) {
        Some(ascii) => Str::from_text(vm, Text::Latin1(ascii)),
        None => Str::from_text(vm, Text::Latin1(&number.to_ascii(notation, has_capitals))),
    }
}

#[derive(Default)]
struct TupleClass(Field<Option<Value>>);

pub fn tuple_class(vm: &Vm) -> PyResult {
    cached(&vm.state::<TupleClass>().0, || {
        let arguments = ["DecimalTuple", "sign digits exponent"].map(|text| text.into_value(vm));
        let class = vm.call(&vm.import_from("collections", "namedtuple")?, &arguments)?;
        vm.setattr(&class, name!(vm, "__module__"), &"decimal".into_value(vm)).map(|()| class)
    })
}

pub fn to_tuple(vm: &Vm, number: &Number) -> PyResult<Ref<Tuple>> {
    let digits =
        if number.is_nan() && number.coefficient.is_zero() { Ascii::new() } else { number.coefficient.to_digits() };
    let digits = vm.new_tuple(digits.iter().map(|digit| Value::small_int((digit - b'0').into())));
    let exponent = match number.kind {
        Kind::Finite => number.exponent.into_value(vm),
        Kind::Infinite => "F".into_value(vm),
        Kind::QuietNan => "n".into_value(vm),
        Kind::SignallingNan => "N".into_value(vm),
    };
    Tuple::with_class(
        vm,
        vm.convert(&tuple_class(vm)?)?,
        [Value::small_int(number.is_negative.into()), digits.into(), exponent],
    )
}
