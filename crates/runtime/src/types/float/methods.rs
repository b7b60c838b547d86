//! Making floats, and their methods.

use crate::class::slot;
use crate::prelude::*;
use crate::types::NewInt;
use krait_bigint::{IntRef, shift_left};
use krait_text::float::{self, HexError};

impl Float {
    /// An instance of `float` itself, for an instance of any subclass.
    #[inline]
    pub fn exact(vm: &Vm, float: &Value) -> Value {
        float
            .as_f64()
            .filter(|_| !float.is_exactly::<Self>())
            .map_or_else(|| float.clone(), |number| Value::float(vm, number))
    }

    /// `float(value)`.
    pub fn convert(vm: &Vm, value: &Value) -> PyResult {
        if value.is_exactly::<Self>() {
            return Ok(value.clone());
        } else if let Some(number) = value.as_tagged_int() {
            return Ok(Value::float(vm, number as f64));
        }
        match value.class().slot(slot::__float__) {
            Some(convert) => {
                let result = convert(vm, value)?;
                vm.check_conversion::<Self>(format_args!("{}.__float__", value.type_name()), &result)?;
                Ok(Self::exact(vm, &result))
            }
            None if vm.is_index(value) => Ok(Value::float(vm, vm.to_f64(value)?)),
            None => Ok(Value::float(vm, Self::parse(vm, value)?)),
        }
    }

    /// Reads a string or a bytes-like object.
    pub fn parse(vm: &Vm, text: &Value) -> PyResult<f64> {
        let number = match text.downcast::<Str>() {
            Some(text) => float::parse(&text.ascii_number()),
            None if let Ok(bytes) = vm.buffer(text) => float::parse(&bytes),
            None => {
                raise!(vm, TypeError, "float() argument must be a string or a real number, not '{}'", text.type_name())
            }
        };
        number.map_or_else(|| raise!(vm, ValueError, "could not convert string to float: {}", vm.repr(text)?), Ok)
    }

    /// `round(number, places)`.
    pub fn round_to(vm: &Vm, number: f64, places: isize) -> PyResult<f64> {
        match if number.is_finite() { float::round(number, places) } else { return Ok(number) } {
            rounded if rounded.is_infinite() => raise!(vm, OverflowError, "rounded value too large to represent"),
            rounded => Ok(rounded),
        }
    }

    fn as_instance_of(vm: &Vm, class: &Type, float: Value) -> PyResult {
        if class.is(Self::class()) { Ok(float) } else { vm.call(&class.as_value(), &[float]) }
    }
}

#[builtin]
impl Float {
    #[text_signature("(x=0, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        let given = args.for_new::<Self>(vm, cls, 0..=1)?.first();
        let float = given.map_or_else(|| Ok(Value::float(vm, 0.0)), |value| Self::convert(vm, value))?;
        match float.as_f64().filter(|_| !cls.is(Self::class())) {
            Some(number) => Ref::with_class(vm, cls, Self { number }).map(Value::from),
            None => Ok(float),
        }
    }

    /// Convert a real number, but not text.
    #[classmethod]
    fn from_number(cls: &Type, vm: &Vm, number: &Value) -> PyResult {
        let float = if number.is_exactly::<Self>() { number.clone() } else { Value::float(vm, vm.to_f64(number)?) };
        Self::as_instance_of(vm, cls, float)
    }

    /// Read the hexadecimal notation that hex() writes.
    ///
    ///     >>> float.fromhex('0x1.8p3')
    ///     12.0
    #[classmethod]
    fn fromhex(cls: &Type, vm: &Vm, string: &str) -> PyResult {
        match float::parse_hex(string.as_bytes()) {
            Ok(number) => Self::as_instance_of(vm, cls, Value::float(vm, number)),
            Err(HexError::Invalid) => raise!(vm, ValueError, "invalid hexadecimal floating-point string"),
            Err(HexError::Overflow) => raise!(vm, OverflowError, "hexadecimal value too large to represent as a float"),
        }
    }

    /// Describe how C's 'float' or 'double' is stored.
    #[classmethod]
    fn __getformat__(vm: &Vm, typestr: &str) -> PyResult<&'static str> {
        if !matches!(typestr, "double" | "float") {
            raise!(vm, ValueError, "__getformat__() argument 1 must be 'double' or 'float'");
        }
        Ok(if cfg!(target_endian = "little") { "IEEE, little-endian" } else { "IEEE, big-endian" })
    }

    fn __repr__(this: f64, vm: &Vm) -> PyResult<Ref<Str>> {
        float::repr(this, |digits| Str::from_text(vm, Text::Latin1(digits)))
    }

    /// Return the number as text, laid out by format_spec.
    fn __format__(this: &Value, vm: &Vm, format_spec: &Str) -> PyResult<Ref<Str>> {
        crate::format::apply(vm, this, format_spec, crate::format::push_float)
    }

    fn __float__(this: &Value, vm: &Vm) -> Value {
        Self::exact(vm, this)
    }

    fn __int__(this: f64, vm: &Vm) -> PyResult {
        Int::from_f64(vm, this)
    }

    /// Return the nearest integer towards zero.
    fn __trunc__(this: f64, vm: &Vm) -> PyResult {
        Int::from_f64(vm, this)
    }

    /// Return the greatest integer that is not above the number.
    fn __floor__(this: f64, vm: &Vm) -> PyResult {
        Int::from_f64(vm, this.floor())
    }

    /// Return the least integer that is not below the number.
    fn __ceil__(this: f64, vm: &Vm) -> PyResult {
        Int::from_f64(vm, this.ceil())
    }

    /// Round to an int, or to a float with ndigits decimal places. A tie goes to the even digit.
    #[signature(ndigits = None, /)]
    fn __round__(this: f64, vm: &Vm, ndigits: Option<&Value>) -> PyResult {
        match ndigits {
            Some(ndigits) => Ok(Value::float(vm, Self::round_to(vm, this, vm.to_clamped_isize(ndigits)?)?)),
            None => Int::from_f64(vm, this.round_ties_even()),
        }
    }

    fn __getnewargs__(this: f64) -> (f64,) {
        (this,)
    }

    /// Return the number itself, which is its own complex conjugate.
    fn conjugate(this: &Value, vm: &Vm) -> Value {
        Self::exact(vm, this)
    }

    /// Return whether the number is finite and whole.
    #[effects(read_only)]
    fn is_integer(this: f64) -> bool {
        this.is_finite() && this == this.trunc()
    }

    /// Return the numerator and the positive denominator of the exact value, in lowest terms.
    ///
    ///     >>> (-0.375).as_integer_ratio()
    ///     (-3, 8)
    fn as_integer_ratio(this: f64, vm: &Vm) -> PyResult<(Value, Value)> {
        if this.is_nan() {
            raise!(vm, ValueError, "cannot convert NaN to integer ratio");
        } else if this.is_infinite() {
            raise!(vm, OverflowError, "cannot convert Infinity to integer ratio");
        } else if this == this.trunc() {
            return Ok((Int::from_f64(vm, this)?, Value::small_int(1)));
        }
        let (mantissa, exponent) = float::decompose(this);
        let zeros = mantissa.trailing_zeros();
        let denominator = shift_left(IntRef::ONE, (exponent.unsigned_abs() - zeros).into(), NewInt(vm))?;
        Ok((Int::from_view(vm, IntRef::new(this < 0.0, &[mantissa >> zeros]))?, denominator))
    }

    /// Return the exact value in hexadecimal notation.
    ///
    ///     >>> (3.0).hex()
    ///     '0x1.8000000000000p+1'
    fn hex(this: f64) -> String {
        float::hex(this)
    }

    /// The number itself.
    #[getter]
    fn real(this: &Value, vm: &Vm) -> Value {
        Self::exact(vm, this)
    }

    /// Zero.
    #[getter]
    fn imag() -> f64 {
        0.0
    }
}
