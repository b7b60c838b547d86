//! `Decimal`: making one, and converting it.

use super::context::Context;
use super::conversion::{self, Source};
use super::{comparison, formatting};
use crate::arithmetic::{Calculation, Natural, Notation, Number, Rounding};
use krait_runtime::ops::hash_address;
use krait_runtime::prelude::*;
use std::cell::Cell;

/// A decimal floating-point number, made exactly from a string, an int, a float, a tuple or another Decimal.
///
/// The context only decides whether a malformed string raises an exception.
#[builtin(name = "decimal.Decimal", subclassable, with(DECIMAL_OPERATIONS, IRREGULAR_DECIMAL_OPERATIONS))]
pub struct Decimal {
    pub(super) number: Number,
    /// -1 until it is known.
    hash: Cell<i64>,
}

impl From<Number> for Decimal {
    #[inline(always)]
    fn from(number: Number) -> Self {
        Self { number, hash: Cell::new(-1) }
    }
}

impl Decimal {
    #[inline(always)]
    pub fn value(vm: &Vm, number: Number) -> Value {
        Ref::new(vm, Self::from(number)).into()
    }

    /// A subclass is called with the `Decimal`.
    fn of_class(vm: &Vm, class: &Type, number: Number) -> PyResult {
        let decimal = Self::value(vm, number);
        if class.is(Self::class()) { Ok(decimal) } else { vm.call(&class.as_value(), &[decimal]) }
    }
}

#[builtin]
impl Decimal {
    #[signature(value, context = None)]
    #[text_signature("(value='0', context=None)")]
    fn __new__(cls: &Type, vm: &Vm, value: Option<&Value>, context: &Value) -> PyResult {
        if !context.is_none() {
            Context::given(vm, context)?;
        }
        let number = match value {
            None => 0.into(),
            Some(value) if value.is_exactly::<Self>() && cls.is(Self::class()) => return Ok(value.clone()),
            Some(value) => match conversion::read(vm, value, true)? {
                Source::Number(number) if number.is_representable() => number,
                source => Context::given(vm, context)?.apply_to_source(vm, source, Calculation::admit_exactly)?,
            },
        };
        Ok(Ref::with_class(vm, cls, Self::from(number))?.into())
    }

    /// The exact value of a float or an int. FloatOperation is not signalled.
    #[classmethod]
    fn from_float(cls: &Type, vm: &Vm, f: &Value) -> PyResult {
        Self::of_class(vm, cls, conversion::from_real(vm, f)?)
    }

    /// The exact value of a float, an int or a Decimal. FloatOperation is not signalled.
    #[classmethod]
    fn from_number(cls: &Type, vm: &Vm, number: &Value) -> PyResult {
        if number.is_exactly::<Self>() && cls.is(Self::class()) {
            return Ok(number.clone());
        }
        let exact = number
            .as_f64()
            .map_or_else(|| vm.convert::<conversion::Operand>(number).map(|own| own.clone()), |float| Ok(float.into()));
        Self::of_class(vm, cls, exact?)
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let has_capitals = !self.number.is_plain() && Context::current(vm)?.has_capitals.get();
        conversion::to_text(vm, &self.number, Notation::General, has_capitals)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(format!("Decimal('{}')", self.__str__(vm)?))
    }

    fn __format__(&self, vm: &Vm, format_spec: &Value, conventions: Option<&Value>) -> PyResult<Ref<Str>> {
        match format_spec.downcast::<Str>() {
            Some(spec) if spec.is_empty() && conventions.is_none() => self.__str__(vm),
            Some(spec) => formatting::format(vm, &self.number, spec.text(), conventions),
            None => raise!(vm, TypeError, "format arg must be str"),
        }
    }

    fn __hash__(this: &Obj<Self>, vm: &Vm) -> PyResult<i64> {
        if this.number.is_signalling() {
            raise!(vm, TypeError, "Cannot hash a signaling NaN value");
        } else if this.hash.get() == -1 {
            this.hash.set(if this.number.is_nan() {
                hash_address(this.as_value().id())
            } else {
                comparison::hash(&this.number)
            });
        }
        Ok(this.hash.get())
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        comparison::compare(vm, &self.number, other, op)
    }

    fn __bool__(&self) -> bool {
        !self.number.is_zero()
    }

    fn __float__(&self, vm: &Vm) -> PyResult<f64> {
        conversion::to_float(vm, &self.number)
    }

    fn __complex__(&self, vm: &Vm) -> PyResult<Complex> {
        self.__float__(vm).map(Complex::from)
    }

    fn __int__(&self, vm: &Vm) -> PyResult {
        conversion::to_integer(vm, &self.number, Rounding::Down)
    }

    fn __trunc__(&self, vm: &Vm) -> PyResult {
        self.__int__(vm)
    }

    fn __floor__(&self, vm: &Vm) -> PyResult {
        conversion::to_integer(vm, &self.number, Rounding::Floor)
    }

    fn __ceil__(&self, vm: &Vm) -> PyResult {
        conversion::to_integer(vm, &self.number, Rounding::Ceiling)
    }

    fn __round__(&self, vm: &Vm, ndigits: Option<&Value>) -> PyResult {
        let places = match ndigits {
            None => return conversion::to_integer(vm, &self.number, Rounding::HalfEven),
            Some(places) if places.is_a::<Int>() => vm.convert::<isize>(places)?,
            Some(_) => raise!(vm, TypeError, "optional arg must be an integer"),
        };
        let pattern = Number::new(false, Natural::ONE, Number::limited_exponent(-(places as i128)));
        Context::current(vm)?.apply(vm, |calculation| calculation.quantize(&self.number, &pattern))
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Ok((this.class(), (this.__str__(vm)?,)).into_value(vm))
    }

    fn __copy__(this: Value) -> Value {
        this
    }

    fn __deepcopy__(this: Value, _memo: &Value) -> Value {
        this
    }

    fn __sizeof__(&self) -> usize {
        size_of::<Obj<Self>>() + self.number.coefficient.heap_size()
    }

    #[getter]
    fn real(this: Value) -> Value {
        this
    }

    #[getter]
    fn imag(&self) -> Self {
        Number::from(0).into()
    }

    /// The number itself.
    fn conjugate(this: Value) -> Value {
        this
    }

    /// The number itself: there is only one encoding of each.
    fn canonical(this: Value) -> Value {
        this
    }

    /// True: there is only one encoding of each number.
    fn is_canonical(&self) -> bool {
        true
    }

    /// The base of the arithmetic, which is ten.
    fn radix(&self) -> Self {
        Number::from(10).into()
    }

    /// The exponent of the first digit.
    fn adjusted(&self) -> i64 {
        if self.number.is_finite() { self.number.adjusted() } else { 0 }
    }

    /// The sign, the digits and the exponent, as a DecimalTuple.
    fn as_tuple(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        conversion::to_tuple(vm, &self.number)
    }

    /// The number as a fraction in lowest terms, with a positive denominator.
    fn as_integer_ratio(&self, vm: &Vm) -> PyResult<(Value, Value)> {
        conversion::to_ratio(vm, &self.number)
    }

    /// A string in which any exponent is a multiple of three.
    #[signature(context = None)]
    fn to_eng_string(&self, vm: &Vm, context: &Value) -> PyResult<Ref<Str>> {
        conversion::to_text(vm, &self.number, Notation::Engineering, Context::given(vm, context)?.has_capitals.get())
    }
}
