//! The operators of `int`.

use super::costly::needs_steps;
use super::{IntView, NewInt};
use crate::ops::{hash_int, ordering};
use crate::prelude::*;
use crate::types::float_power;
use krait_bigint::{self as big, IntRef};

/// `left // right`, where `right` is not zero and the quotient fits.
#[inline(always)]
pub fn floor_divide(left: i64, right: i64) -> i64 {
    left / right - i64::from(left % right != 0 && (left ^ right) < 0)
}

/// `left % right`, where `right` is not zero and the quotient fits.
#[inline(always)]
pub fn floor_modulo(left: i64, right: i64) -> i64 {
    let remainder = left % right;
    if remainder != 0 && (left ^ right) < 0 { remainder + right } else { remainder }
}

#[inline(always)]
fn small_pair(left: &IntView, right: &IntView) -> Option<(i64, i64)> {
    left.small().zip(right.small())
}

#[inline(always)]
fn wide_pair(left: &IntView, right: &IntView) -> Option<(i128, i128)> {
    left.wide().zip(right.wide())
}

#[inline(always)]
fn check_divisor(vm: &Vm, divisor: &IntView) -> PyResult<()> {
    if divisor.get().is_zero() { Err(vm.division_by_zero()) } else { Ok(()) }
}

/// A count too large for a word shifts as far as any could.
#[inline]
fn shift_count(vm: &Vm, count: &IntView) -> PyResult<u64> {
    if count.get().is_negative() {
        raise!(vm, ValueError, "negative shift count");
    }
    Ok(count.get().to_u64().unwrap_or(u64::MAX))
}

impl Vm {
    #[cold]
    pub fn division_by_zero(&self) -> Error {
        error!(self, ZeroDivisionError, "division by zero")
    }
}

impl Int {
    fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
        let (Some(base), Some(exponent)) = (base.as_int(), exponent.as_int()) else {
            return Ok(Value::not_implemented());
        };
        if let Some(modulus) = modulus {
            return modulus
                .as_int()
                .map_or(Ok(Value::not_implemented()), |modulus| Self::modular_power(vm, &base, &exponent, &modulus));
        }
        let small =
            small_pair(&base, &exponent).and_then(|(base, exponent)| base.checked_pow(exponent.try_into().ok()?));
        match small {
            Some(power) => Ok(Value::int(vm, power)),
            None if exponent.get().is_negative() => {
                float_power(vm, Self::to_f64(vm, base.get())?, Self::to_f64(vm, exponent.get())?)
            }
            None if exponent.small() == Some(2) => Self::multiply(vm, base.get(), base.get()),
            None => Self::raise_to(vm, base.get(), exponent.get()),
        }
    }

    fn modular_power(vm: &Vm, base: &IntView, exponent: &IntView, modulus: &IntView) -> PyResult {
        if modulus.get().is_zero() {
            raise!(vm, ValueError, "pow() 3rd argument cannot be 0");
        }
        if let (Some(base), Some(mut exponent @ 0..), Some(modulus @ 2..=0xffff_ffff)) =
            (base.small(), exponent.small(), modulus.small())
        {
            let (mut result, mut square, modulus) = (1, floor_modulo(base, modulus) as u64, modulus as u64);
            while exponent != 0 {
                if exponent & 1 != 0 {
                    result = result * square % modulus;
                }
                (square, exponent) = (square * square % modulus, exponent >> 1);
            }
            return Ok(result.into_value(vm));
        }
        Self::raise_modulo(vm, base.get(), exponent.get(), modulus.get())
    }
}

#[builtin(ARITHMETIC)]
impl Int {
    #[symmetric]
    pub fn __add__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match wide_pair(&left, &right) {
            Some((left, right)) => Ok((left + right).into_value(vm)),
            None => big::add(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __sub__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match wide_pair(&left, &right) {
            Some((left, right)) => Ok((left - right).into_value(vm)),
            None => big::sub(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __mul__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        let (left, right) = (left.get(), right.get());
        let (&[first], &[second]) = (left.limbs(), right.limbs()) else { return Self::multiply(vm, left, right) };
        let product: [u64; 2] = first.carrying_mul(second, 0).into();
        Self::from_view(vm, IntRef::new(left.is_negative() != right.is_negative(), &product))
    }

    #[symmetric]
    pub fn __floordiv__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        check_divisor(vm, &right)?;
        match small_pair(&left, &right) {
            Some((left, right)) => Ok(Value::int(vm, floor_divide(left, right))),
            None if needs_steps(vm, left.get(), right.get()) => {
                Self::from_view(vm, Self::divide(vm, left.get(), right.get())?.0.view())
            }
            None => big::div_floor(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __mod__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        check_divisor(vm, &right)?;
        match small_pair(&left, &right) {
            Some((left, right)) => Ok(Value::int(vm, floor_modulo(left, right))),
            None if needs_steps(vm, left.get(), right.get()) => {
                Self::from_view(vm, Self::divide(vm, left.get(), right.get())?.1.view())
            }
            None => big::modulo(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __divmod__(vm: &Vm, left: IntView, right: IntView) -> PyResult<(Value, Value)> {
        check_divisor(vm, &right)?;
        if let Some((left, right)) = small_pair(&left, &right) {
            return Ok((Value::int(vm, floor_divide(left, right)), Value::int(vm, floor_modulo(left, right))));
        }
        let (quotient, remainder) = Self::divide(vm, left.get(), right.get())?;
        Ok((Self::from_view(vm, quotient.view())?, Self::from_view(vm, remainder.view())?))
    }

    #[symmetric]
    pub fn __truediv__(vm: &Vm, left: IntView, right: IntView) -> PyResult<f64> {
        check_divisor(vm, &right)?;
        match small_pair(&left, &right) {
            Some((left, right)) if (left.abs() | right.abs()) >> f64::MANTISSA_DIGITS == 0 => {
                Ok(left as f64 / right as f64)
            }
            _ => big::true_divide(left.get(), right.get())
                .ok_or_else(|| error!(vm, OverflowError, "integer division result too large for a float")),
        }
    }

    /// Return pow(self, value, mod).
    #[signature(value, r#mod = None, /)]
    fn __pow__(this: &Value, vm: &Vm, exponent: &Value, modulus: Option<&Value>) -> PyResult {
        Self::power(vm, this, exponent, modulus)
    }

    /// Return pow(value, self, mod).
    #[signature(value, r#mod = None, /)]
    fn __rpow__(this: &Value, vm: &Vm, base: &Value, modulus: Option<&Value>) -> PyResult {
        Self::power(vm, base, this, modulus)
    }

    #[symmetric]
    pub fn __lshift__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match (left.wide(), shift_count(vm, &right)?) {
            (Some(number), count @ ..64) if number.unsigned_abs() >> 64 == 0 => Ok((number << count).into_value(vm)),
            _ if left.get().is_zero() => Ok(Value::small_int(0)),
            (_, count) => big::shift_left(left.get(), count, NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __rshift__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match (left.wide(), shift_count(vm, &right)?) {
            (Some(number), count) => Ok((number >> count.min(127)).into_value(vm)),
            (None, count) => big::shift_right(left.get(), count, NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __and__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match (left.wide(), right.wide()) {
            (Some(left), Some(right)) => Ok((left & right).into_value(vm)),
            (_, Some(mask @ 0..=0xffff_ffff_ffff_ffff)) => Ok((left.get().wrapping_u64() & mask as u64).into_value(vm)),
            _ => big::and(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __or__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match wide_pair(&left, &right) {
            Some((left, right)) => Ok((left | right).into_value(vm)),
            None => big::or(left.get(), right.get(), NewInt(vm)),
        }
    }

    #[symmetric]
    pub fn __xor__(vm: &Vm, left: IntView, right: IntView) -> PyResult {
        match wide_pair(&left, &right) {
            Some((left, right)) => Ok((left ^ right).into_value(vm)),
            None => big::xor(left.get(), right.get(), NewInt(vm)),
        }
    }

    fn __neg__(this: IntView, vm: &Vm) -> PyResult {
        Self::from_view(vm, this.get().negated())
    }

    fn __pos__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    fn __abs__(this: IntView, vm: &Vm) -> PyResult {
        Self::from_view(vm, this.get().abs())
    }

    pub fn __invert__(this: IntView, vm: &Vm) -> PyResult {
        big::sub(this.get().negated(), IntRef::ONE, NewInt(vm))
    }

    fn __bool__(this: IntView) -> bool {
        !this.get().is_zero()
    }

    fn __compare__(this: IntView, other: IntView, op: CompareOp) -> bool {
        ordering(op, this.get().cmp(&other.get()))
    }

    fn __hash__(this: IntView) -> i64 {
        this.small().map_or_else(|| this.get().hash(), hash_int)
    }
}
