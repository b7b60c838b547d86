//! The operators of `complex`. Infinities and real operands are treated as in Annex G of the C standard.

use crate::ops::{equality, hash_address};
use crate::prelude::*;
use crate::types::{Real, hash_float};

/// A real operand has no imaginary part, not a zero one, which matters for signs and infinities.
#[derive(Clone, Copy)]
enum Operand {
    Real(f64),
    Pair(Complex),
}

impl FromArg<'_> for Operand {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        match value.downcast::<Complex>() {
            Some(number) => Ok(Self::Pair(**number)),
            None => Real::from_arg(vm, value).map(|real| Self::Real(real.0)),
        }
    }
}

impl Operand {
    fn widened(self) -> Complex {
        match self {
            Self::Real(real) => real.into(),
            Self::Pair(number) => number,
        }
    }
}

impl Complex {
    fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self::new(convert(self.real), convert(self.imag))
    }

    fn is_all_nan(self) -> bool {
        self.real.is_nan() && self.imag.is_nan()
    }

    /// Which way an infinite number lies.
    fn direction(self) -> Self {
        self.map(|part| f64::from(u8::from(part.is_infinite())).copysign(part))
    }

    #[inline(always)]
    fn plain_product(self, other: Self) -> Self {
        Self::new(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)
    }

    #[inline]
    pub fn product(self, other: Self) -> Self {
        let product = self.plain_product(other);
        if product.is_all_nan() { self.infinite_product(other).unwrap_or(product) } else { product }
    }

    #[cold]
    fn infinite_product(self, other: Self) -> Option<Self> {
        let overflows = [self.real, self.imag].iter().any(|part| other.map(|factor| factor * part).is_infinite());
        let reduced = |number: Self| match number.is_infinite() {
            true => number.direction(),
            false => number.map(|part| if part.is_nan() { 0f64.copysign(part) } else { part }),
        };
        (self.is_infinite() || other.is_infinite() || overflows)
            .then(|| reduced(self).plain_product(reduced(other)).map(|part| part * f64::INFINITY))
    }

    /// Smith's method, which scales by the divisor's larger part. `None` if the divisor is zero.
    pub fn quotient(self, divisor: Self) -> Option<Self> {
        let (Self { real: a, imag: b }, Self { real: c, imag: d }) = (self, divisor);
        let quotient = if c == 0.0 && d == 0.0 {
            return None;
        } else if c.abs() >= d.abs() {
            let ratio = d / c;
            Self::new(a + b * ratio, b - a * ratio).map(|part| part / (c + d * ratio))
        } else {
            let ratio = c / d;
            Self::new(a * ratio + b, b * ratio - a).map(|part| part / (c * ratio + d))
        };
        let conjugate = Self::new(c, -d);
        Some(match quotient.is_all_nan() {
            true if self.is_infinite() && divisor.is_finite() => {
                self.direction().plain_product(conjugate).map(|part| part * f64::INFINITY)
            }
            true if divisor.is_infinite() && self.is_finite() => {
                self.plain_product(conjugate.direction()).map(|part| part * 0.0)
            }
            _ => quotient,
        })
    }

    /// `dividend / self`.
    fn dividing_real(self, dividend: f64) -> Option<Self> {
        let Self { real: c, imag: d } = self;
        let quotient = if c == 0.0 && d == 0.0 {
            return None;
        } else if c.abs() >= d.abs() {
            Self::new(dividend, -dividend * (d / c)).map(|part| part / (c + d * (d / c)))
        } else {
            Self::new(dividend * (c / d), -dividend).map(|part| part / (c * (c / d) + d))
        };
        let vanishes = quotient.is_all_nan() && dividend.is_finite() && self.is_infinite();
        Some(if vanishes { Self::new(c, -d).direction().map(|part| 0.0 * (dividend * part)) } else { quotient })
    }

    fn whole_power(self, exponent: i32) -> Option<Self> {
        let (mut power, mut square, mut bits) = (Self::from(1.0), self, exponent.unsigned_abs());
        while bits != 0 {
            if bits & 1 != 0 {
                power = power.product(square);
            }
            (square, bits) = (square.product(square), bits >> 1);
        }
        if exponent > 0 { Some(power) } else { Self::from(1.0).quotient(power) }
    }

    fn polar_power(self, exponent: Self) -> Option<Self> {
        if self == Self::from(0.0) {
            return (exponent.imag == 0.0 && exponent.real.partial_cmp(&0.0) != Some(std::cmp::Ordering::Less))
                .then_some(0.0.into());
        }
        let (radius, angle) = (self.real.hypot(self.imag), self.imag.atan2(self.real));
        let (mut length, mut phase) = (radius.powf(exponent.real), angle * exponent.real);
        if exponent.imag != 0.0 {
            length *= (-angle * exponent.imag).exp();
            phase += exponent.imag * radius.ln();
        }
        (!phase.is_infinite()).then(|| Self::new(length * phase.cos(), length * phase.sin()))
    }

    pub fn power(self, vm: &Vm, exponent: Self) -> PyResult<Self> {
        let is_small_and_whole = exponent.imag == 0.0 && exponent.real.abs() <= 100.0 && exponent.real.fract() == 0.0;
        match if is_small_and_whole { self.whole_power(exponent.real as i32) } else { self.polar_power(exponent) } {
            None => raise!(vm, ZeroDivisionError, "zero to a negative or complex power"),
            Some(power) if power.is_infinite() => raise!(vm, OverflowError, "complex exponentiation"),
            Some(power) => Ok(power),
        }
    }
}

fn power(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    match Operand::from_arg(vm, base).and_then(|base| Ok((base, Operand::from_arg(vm, exponent)?))) {
        Ok(_) if modulus.is_some() => raise!(vm, ValueError, "complex modulo"),
        Ok((base, exponent)) => Ok(base.widened().power(vm, exponent.widened())?.into_value(vm)),
        Err(error) => error.declined(),
    }
}

#[builtin(ARITHMETIC)]
impl Complex {
    #[symmetric]
    fn __add__(left: Operand, right: Operand) -> Complex {
        match (left, right) {
            (Operand::Pair(left), Operand::Pair(right)) => Self::new(left.real + right.real, left.imag + right.imag),
            (Operand::Real(real), other) | (other, Operand::Real(real)) => {
                Self::new(other.widened().real + real, other.widened().imag)
            }
        }
    }

    #[symmetric]
    fn __sub__(left: Operand, right: Operand) -> Complex {
        match (left, right) {
            (Operand::Pair(left), Operand::Pair(right)) => Self::new(left.real - right.real, left.imag - right.imag),
            (left, Operand::Real(right)) => Self::new(left.widened().real - right, left.widened().imag),
            (Operand::Real(left), Operand::Pair(right)) => Self::new(left - right.real, -right.imag),
        }
    }

    #[symmetric]
    fn __mul__(left: Operand, right: Operand) -> Complex {
        match (left, right) {
            (Operand::Pair(left), Operand::Pair(right)) => left.product(right),
            (Operand::Real(real), other) | (other, Operand::Real(real)) => other.widened().map(|part| part * real),
        }
    }

    #[symmetric]
    fn __truediv__(vm: &Vm, left: Operand, right: Operand) -> PyResult<Complex> {
        let quotient = match (left, right) {
            (Operand::Pair(left), Operand::Pair(right)) => left.quotient(right),
            (left, Operand::Real(right)) => (right != 0.0).then(|| left.widened().map(|part| part / right)),
            (Operand::Real(left), Operand::Pair(right)) => right.dividing_real(left),
        };
        quotient.ok_or_else(|| vm.division_by_zero())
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

    fn __neg__(&self) -> Complex {
        self.map(|part| -part)
    }

    fn __pos__(this: &Obj<Self>, vm: &Vm) -> Value {
        Self::__complex__(this, vm)
    }

    pub fn __abs__(&self, vm: &Vm) -> PyResult<f64> {
        match self.real.hypot(self.imag) {
            f64::INFINITY if self.is_finite() => raise!(vm, OverflowError, "absolute value too large"),
            radius => Ok(radius),
        }
    }

    fn __bool__(&self) -> bool {
        *self != Self::from(0.0)
    }

    fn __compare__(&self, other: &Value, op: CompareOp) -> Value {
        let are_equal = match (other.downcast::<Self>(), other.as_f64(), other.as_int()) {
            (Some(other), ..) => *self == **other,
            (_, Some(other), _) => *self == other.into(),
            (.., Some(other)) => {
                self.imag == 0.0 && other.get().compare_f64(self.real).is_some_and(|order| order.is_eq())
            }
            _ => return Value::not_implemented(),
        };
        equality(op, are_equal)
    }

    fn __hash__(this: &Obj<Self>) -> i64 {
        let hash = |part: f64| if part.is_nan() { hash_address(this.as_value().id()) } else { hash_float(part) };
        match hash(this.imag).wrapping_mul(1_000_003).wrapping_add(hash(this.real)) {
            -1 => -2,
            hash => hash,
        }
    }
}
