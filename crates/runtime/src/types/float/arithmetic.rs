//! The operators of `float`.

use crate::ops::{hash_address, ordering};
use crate::prelude::*;
use krait_bigint::HASH_MODULUS;

/// An operand that is a `float` or an `int`.
#[derive(Clone, Copy)]
pub struct Real(pub f64);

impl FromArg<'_> for Real {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if let Some(number) = value.as_f64().or(value.as_tagged_int().map(|number| number as f64)) {
            return Ok(Self(number));
        }
        Ok(Self(Int::to_f64(vm, value.as_int().ok_or(ArgError::Expected("float"))?.get())?))
    }
}

/// `left % right`, where `right` is not zero.
#[inline]
pub fn float_modulo(left: f64, right: f64) -> f64 {
    // A number that is being kept within a range is mostly in it already, or just beyond it, where subtraction is exact.
    if left > 0.0 && left < 2.0 * right {
        return if left < right { left } else { left - right };
    }
    match left % right {
        0.0 => 0f64.copysign(right),
        remainder if (remainder < 0.0) != (right < 0.0) => remainder + right,
        remainder => remainder,
    }
}

/// `left // right`, where `right` is not zero.
pub fn float_floor_divide(left: f64, right: f64) -> f64 {
    let remainder = left % right;
    let borrows = remainder != 0.0 && (remainder < 0.0) != (right < 0.0);
    // The quotient is whole but for the rounding of this division.
    match (left - remainder) / right - f64::from(u8::from(borrows)) {
        0.0 => 0f64.copysign(left / right),
        quotient if quotient - quotient.floor() > 0.5 => quotient.floor() + 1.0,
        quotient => quotient.floor(),
    }
}

/// `base ** exponent`, which is complex for a fractional power of a negative number.
#[inline]
pub fn float_power(vm: &Vm, base: f64, exponent: f64) -> PyResult {
    let power = if exponent == 2.0 { base * base } else { base.powf(exponent) };
    if power.is_finite() || !base.is_finite() || !exponent.is_finite() {
        Ok(Value::float(vm, power))
    } else {
        exceptional_power(vm, base, exponent, power)
    }
}

#[cold]
fn exceptional_power(vm: &Vm, base: f64, exponent: f64, power: f64) -> PyResult {
    if base == 0.0 {
        raise!(vm, ZeroDivisionError, "zero to a negative power")
    } else if power.is_nan() {
        Ok(Complex::from(base).power(vm, exponent.into())?.into_value(vm))
    } else {
        Err(vm.new_error(
            OverflowError::class(),
            &[libc::ERANGE.into_value(vm), "Numerical result out of range".into_value(vm)],
        ))
    }
}

/// The hash of a number that is not NaN: its exact value modulo a prime, as for an `int`.
pub fn hash_float(number: f64) -> i64 {
    let magnitude = if number.is_infinite() {
        314_159
    } else {
        // Two has order 61 in this field, so multiplying by a power of it rotates 61 bits.
        let (mantissa, exponent) = krait_text::float::decompose(number);
        let turn = exponent.rem_euclid(61);
        ((mantissa << turn & HASH_MODULUS) | mantissa >> (61 - turn)).cast_signed()
    };
    match if number < 0.0 { -magnitude } else { magnitude } {
        -1 => -2,
        hash => hash,
    }
}

#[inline(always)]
fn divisor(vm: &Vm, Real(number): Real) -> PyResult<f64> {
    if number == 0.0 { Err(vm.division_by_zero()) } else { Ok(number) }
}

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    if modulus.is_some() {
        raise!(vm, TypeError, "pow() 3rd argument not allowed unless all arguments are integers");
    }
    match Real::from_arg(vm, base).and_then(|base| Ok((base, Real::from_arg(vm, exponent)?))) {
        Ok((base, exponent)) => float_power(vm, base.0, exponent.0),
        Err(error) => error.declined(),
    }
}

#[builtin(ARITHMETIC)]
impl Float {
    #[symmetric]
    fn __add__(left: Real, right: Real) -> f64 {
        left.0 + right.0
    }

    #[symmetric]
    fn __sub__(left: Real, right: Real) -> f64 {
        left.0 - right.0
    }

    #[symmetric]
    fn __mul__(left: Real, right: Real) -> f64 {
        left.0 * right.0
    }

    #[symmetric]
    fn __truediv__(vm: &Vm, left: Real, right: Real) -> PyResult<f64> {
        Ok(left.0 / divisor(vm, right)?)
    }

    #[symmetric]
    fn __floordiv__(vm: &Vm, left: Real, right: Real) -> PyResult<f64> {
        Ok(float_floor_divide(left.0, divisor(vm, right)?))
    }

    #[symmetric]
    fn __mod__(vm: &Vm, left: Real, right: Real) -> PyResult<f64> {
        Ok(float_modulo(left.0, divisor(vm, right)?))
    }

    #[symmetric]
    fn __divmod__(vm: &Vm, left: Real, right: Real) -> PyResult<(f64, f64)> {
        Ok((float_floor_divide(left.0, divisor(vm, right)?), float_modulo(left.0, right.0)))
    }

    /// Return pow(self, value, mod).
    #[signature(value, r#mod = None, /)]
    fn __pow__(this: &Value, vm: &Vm, exponent: &Value, modulus: Option<&Value>) -> PyResult {
        power(vm, this, exponent, modulus)
    }

    /// Return pow(value, self, mod).
    #[signature(value, r#mod = None, /)]
    fn __rpow__(this: &Value, vm: &Vm, base: &Value, modulus: Option<&Value>) -> PyResult {
        power(vm, base, this, modulus)
    }

    fn __neg__(this: f64) -> f64 {
        -this
    }

    fn __pos__(this: &Value, vm: &Vm) -> Value {
        Self::exact(vm, this)
    }

    fn __abs__(this: f64) -> f64 {
        this.abs()
    }

    fn __bool__(this: f64) -> bool {
        this != 0.0
    }

    fn __compare__(this: f64, other: &Value, op: CompareOp) -> Value {
        match (other.as_f64(), other.as_int()) {
            (Some(other), _) => ordering(op, this.partial_cmp(&other)).into(),
            (_, Some(other)) => ordering(op, other.get().compare_f64(this).map(std::cmp::Ordering::reverse)).into(),
            _ => Value::not_implemented(),
        }
    }

    fn __hash__(this: &Value) -> i64 {
        this.as_f64().filter(|number| !number.is_nan()).map_or_else(|| hash_address(this.raw().0), hash_float)
    }
}
