//! Making integers, and their methods.

use super::{IntView, NewInt};
use crate::class::slot;
use crate::prelude::*;
use krait_bigint::{self as big, IntRef, Owned};

impl Int {
    /// An instance of `int` itself, for an instance of any subclass.
    #[inline]
    pub fn exact(vm: &Vm, int: &Value) -> PyResult {
        match int.as_int() {
            Some(number) if !int.is_exactly::<Self>() => Self::from_view(vm, number.get()),
            _ => Ok(int.clone()),
        }
    }

    /// `int(value)`.
    pub fn convert(vm: &Vm, value: &Value) -> PyResult {
        if let Some(number) = value.as_tagged_float() {
            return Self::from_f64(vm, number);
        } else if value.is_exactly::<Self>() {
            return Ok(value.clone());
        }
        if let Some(convert) = value.class().slot(slot::__int__) {
            let result = convert(vm, value)?;
            vm.check_conversion::<Self>(format_args!("__int__"), &result)?;
            Self::exact(vm, &result)
        } else if vm.is_index(value) {
            Self::exact(vm, &vm.index(value)?)
        } else if value.is_a::<Str>() || vm.buffer(value).is_ok() {
            Self::parse(vm, value, 10)
        } else {
            let accepted = "a string, a bytes-like object or a real number";
            raise!(vm, TypeError, "int() argument must be {accepted}, not '{}'", value.type_name())
        }
    }

    /// Truncates.
    #[inline]
    pub fn from_f64(vm: &Vm, number: f64) -> PyResult {
        if number.abs() < 9e18 {
            Ok(Value::int(vm, number as i64))
        } else if number.is_nan() {
            raise!(vm, ValueError, "cannot convert float NaN to integer")
        } else if number.is_infinite() {
            raise!(vm, OverflowError, "cannot convert float infinity to integer")
        } else {
            big::from_f64(number, NewInt(vm))
        }
    }

    pub fn to_f64(vm: &Vm, number: IntRef) -> PyResult<f64> {
        number.to_f64().ok_or_else(|| error!(vm, OverflowError, "int too large to convert to float"))
    }
}

fn is_little_endian(vm: &Vm, byteorder: &str) -> PyResult<bool> {
    match byteorder {
        "little" => Ok(true),
        "big" => Ok(false),
        _ => raise!(vm, ValueError, "byteorder must be either 'little' or 'big'"),
    }
}

/// The nearest multiple of `10**places`, or the even one of two.
fn round_to_power_of_ten(vm: &Vm, number: IntRef, places: IntRef) -> PyResult {
    if places.to_u64().is_none_or(|places| places > number.bit_length()) {
        return Ok(Value::small_int(0));
    }
    let unit = Int::raise_to(vm, IntRef::new(false, &[10]), places)?;
    let unit = unit.as_int().expect("a power of ten is an integer");
    let (quotient, remainder) = Int::divide(vm, number, unit.get())?;
    let rest = big::sub(unit.get(), remainder.view(), Owned);
    if rest.view() < remainder.view() || rest == remainder && quotient.view().is_odd() {
        big::add(number, rest.view(), NewInt(vm))
    } else {
        big::sub(number, remainder.view(), NewInt(vm))
    }
}

#[builtin]
impl Int {
    #[signature(x = 0, /, base = 10)]
    fn __new__(cls: &Type, vm: &Vm, x: Option<&Value>, base: Option<&Value>) -> PyResult {
        let number = match (x, base) {
            (None, None) => Value::small_int(0),
            (None, Some(_)) => raise!(vm, TypeError, "int() missing string argument"),
            (Some(x), None) => Self::convert(vm, x)?,
            (Some(x), Some(base)) => match vm.to_clamped_isize(base)? {
                ..=-1 | 1 | 37.. => raise!(vm, ValueError, "int() base must be >= 2 and <= 36, or 0"),
                base if x.is_a::<Str>() || x.is_a::<Bytes>() || x.is_a::<ByteArray>() => {
                    Self::parse(vm, x, base as u32)?
                }
                _ => raise!(vm, TypeError, "int() can't convert non-string with explicit base"),
            },
        };
        match number.as_int().filter(|_| !cls.is(Self::class())) {
            Some(_) if cls.is(Bool::class()) => {
                raise!(vm, TypeError, "int.__new__(bool) is not safe, use bool.__new__()")
            }
            Some(view) => Self::with_class(vm, cls, view.get()).map(Value::from),
            None => Ok(number.clone()),
        }
    }

    fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        this.as_i64().map_or_else(|| Self::to_radix(vm, this, 10), |number| Ok(Str::from_int(vm, number)))
    }

    /// Return the integer as text, laid out by format_spec.
    fn __format__(this: &Value, vm: &Vm, format_spec: &Str) -> PyResult<Ref<Str>> {
        crate::format::apply(vm, this, format_spec, crate::format::push_int)
    }

    fn __int__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    fn __index__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    fn __float__(this: IntView, vm: &Vm) -> PyResult<f64> {
        Self::to_f64(vm, this.get())
    }

    /// Return the integer itself.
    fn __trunc__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// Return the integer itself.
    fn __floor__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// Return the integer itself.
    fn __ceil__(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// Round to a multiple of 10**-ndigits. A tie goes to the even multiple.
    #[signature(ndigits = None, /)]
    fn __round__(this: &Value, vm: &Vm, ndigits: Option<&Value>) -> PyResult {
        let ndigits = ndigits.map(|ndigits| vm.index(ndigits)).transpose()?;
        match this.as_int().zip(ndigits.as_ref().and_then(Value::as_int)) {
            Some((number, ndigits)) if ndigits.get().is_negative() => {
                round_to_power_of_ten(vm, number.get(), ndigits.get().abs())
            }
            _ => Self::exact(vm, this),
        }
    }

    fn __getnewargs__(this: &Value, vm: &Vm) -> PyResult<(Value,)> {
        Ok((Self::exact(vm, this)?,))
    }

    /// Return the size in memory, in bytes.
    fn __sizeof__(this: &Value) -> usize {
        let digits = this.as_int().map_or(0, |number| number.get().bit_length().div_ceil(30) as usize);
        this.class().raw().basic_size as usize + 4 * digits.max(1)
    }

    /// Return the integer itself, which is its own complex conjugate.
    fn conjugate(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// Return the number of binary digits in the magnitude.
    ///
    ///     >>> (255).bit_length(), (256).bit_length()
    ///     (8, 9)
    #[effects(read_only)]
    fn bit_length(this: IntView) -> u64 {
        this.get().bit_length()
    }

    /// Return the number of ones among the binary digits of the magnitude.
    ///
    ///     >>> (-0b10110).bit_count()
    ///     3
    #[effects(read_only)]
    fn bit_count(this: IntView) -> u64 {
        this.get().bit_count()
    }

    /// Return the integer and 1: its numerator and denominator.
    ///
    ///     >>> (-7).as_integer_ratio()
    ///     (-7, 1)
    fn as_integer_ratio(this: &Value, vm: &Vm) -> PyResult<(Value, i32)> {
        Ok((Self::exact(vm, this)?, 1))
    }

    /// Return True, as float.is_integer does for a whole number.
    fn is_integer() -> bool {
        true
    }

    /// Return the integer as length bytes, in two's complement if signed. Raise OverflowError if it does not fit.
    #[signature(length = 1, byteorder = "big", *, signed = False)]
    fn to_bytes(this: &Value, vm: &Vm, length: isize, byteorder: &str, signed: bool) -> PyResult<Ref<Bytes>> {
        let little_endian = is_little_endian(vm, byteorder)?;
        let length =
            usize::try_from(length).map_err(|_| error!(vm, ValueError, "length argument must be non-negative"))?;
        Bytes::build(vm, length, |out| match this.as_int() {
            Some(number) if number.get().is_negative() && !signed => {
                raise!(vm, OverflowError, "can't convert negative int to unsigned")
            }
            Some(number) if number.get().write_bytes(out, little_endian, signed) => Ok(length),
            _ => raise!(vm, OverflowError, "int too big to convert"),
        })
    }

    /// Return the integer that the bytes spell, in two's complement if signed.
    #[classmethod]
    #[signature(bytes, byteorder = "big", *, signed = False)]
    fn from_bytes(cls: &Type, vm: &Vm, bytes: &Value, byteorder: &str, signed: bool) -> PyResult {
        let little_endian = is_little_endian(vm, byteorder)?;
        let number = big::from_bytes(&Bytes::convert(vm, bytes)?, little_endian, signed, NewInt(vm))?;
        if cls.is(Self::class()) { Ok(number) } else { vm.call(&cls.as_value(), &[number]) }
    }

    /// The integer itself.
    #[getter]
    fn real(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// Zero.
    #[getter]
    fn imag() -> i32 {
        0
    }

    /// The integer itself.
    #[getter]
    fn numerator(this: &Value, vm: &Vm) -> PyResult {
        Self::exact(vm, this)
    }

    /// One.
    #[getter]
    fn denominator() -> i32 {
        1
    }
}
