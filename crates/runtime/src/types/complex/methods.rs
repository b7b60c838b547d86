//! Making complex numbers, and their methods.

use crate::class::slot;
use crate::native::Signature;
use crate::prelude::*;
use krait_text::float;

fn is_real(vm: &Vm, value: &Value) -> bool {
    value.class().slot(slot::__float__).is_some() || vm.is_index(value)
}

/// What `__complex__` gives, if there is such a method.
fn by_method(vm: &Vm, value: &Value) -> PyResult<Option<Complex>> {
    if value.header().is_none() || value.is_exactly::<Complex>() {
        return Ok(value.exact::<Complex>().map(|number| **number));
    }
    let Some(result) = vm.call_special(value, name!(vm, "__complex__"), &[])? else { return Ok(None) };
    vm.check_conversion::<Complex>(format_args!("__complex__"), &result)?;
    Ok(result.downcast::<Complex>().map(|number| **number))
}

fn parse(vm: &Vm, text: &Obj<Str>) -> PyResult<Complex> {
    let ascii = text.ascii_number();
    let Some(plain) = float::without_underscores(&ascii) else {
        raise!(vm, ValueError, "could not convert string to complex: {}", vm.repr(&text.as_value())?);
    };
    let parts =
        float::parse_complex(&plain).ok_or_else(|| error!(vm, ValueError, "complex() arg is a malformed string"));
    parts.map(|(real, imag)| Complex::new(real, imag))
}

/// One of two arguments, as a real number and, what is deprecated, an imaginary one.
fn part(vm: &Vm, role: &str, value: &Value, complex: Option<Complex>) -> PyResult<(f64, Option<f64>)> {
    let complaint =
        || format!("complex() argument '{role}' must be a real number, not {}", value.class().full_name(vm));
    match complex {
        Some(number) if role == "real" && is_real(vm, value) => Ok((number.real, Some(number.imag))),
        Some(number) => {
            vm.warn(DeprecationWarning::class(), &complaint(), 1).map(|()| (number.real, Some(number.imag)))
        }
        None if is_real(vm, value) => Ok((Float::convert(vm, value)?.as_f64().unwrap_or_default(), None)),
        None => raise!(vm, TypeError, "{}", complaint()),
    }
}

impl Vm {
    /// A number, by `__complex__`, `__float__` or `__index__`.
    pub fn to_complex(&self, value: &Value) -> PyResult<Complex> {
        match value.downcast::<Complex>() {
            Some(number) => Ok(**number),
            None => by_method(self, value)?.map_or_else(|| self.to_f64(value).map(Complex::from), Ok),
        }
    }
}

impl FromArg<'_> for Complex {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(vm.to_complex(value)?)
    }
}

const PARTS: Signature = Signature::optional("complex", &["real", "imag"]);

impl Complex {
    fn from_parts(vm: &Vm, real: Option<&Value>, imag: Option<&Value>) -> PyResult<Complex> {
        let first = real.map_or(Ok((0.0, None)), |real| part(vm, "real", real, by_method(vm, real)?))?;
        let second =
            imag.map(|imag| part(vm, "imag", imag, imag.downcast::<Self>().map(|number| **number))).transpose()?;
        Ok(match (first, second) {
            ((real, imag), None) => Self::new(real, imag.unwrap_or(0.0)),
            ((real, extra_imag), Some((imag, rotated))) => {
                Self::new(rotated.map_or(real, |rotated| real - rotated), extra_imag.map_or(imag, |extra| imag + extra))
            }
        })
    }
}

#[builtin]
impl Complex {
    #[text_signature("(real=0, imag=0)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        let number = match (args.values(), args.has_keywords()) {
            ([only], false) if only.is_exactly::<Self>() && cls.is(Self::class()) => return Ok(only.clone()),
            ([only], false) if let Some(text) = only.downcast::<Str>() => parse(vm, text)?,
            ([only], false) => match by_method(vm, only)? {
                Some(number) => number,
                None if is_real(vm, only) => vm.to_f64(only)?.into(),
                None => {
                    raise!(
                        vm,
                        TypeError,
                        "complex() argument must be a string or a number, not {}",
                        only.class().full_name(vm)
                    )
                }
            },
            _ => {
                let [real, imag] = PARTS.bind(vm, args)?;
                Self::from_parts(vm, real, imag)?
            }
        };
        Ref::with_class(vm, cls, number).map(Value::from)
    }

    /// Convert a number, but not text.
    #[classmethod]
    fn from_number(cls: &Type, vm: &Vm, number: &Value) -> PyResult {
        let number = if number.is_exactly::<Self>() { number.clone() } else { vm.to_complex(number)?.into_value(vm) };
        if cls.is(Self::class()) { Ok(number) } else { vm.call(&cls.as_value(), &[number]) }
    }

    fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        let mut out = TextBuf::new();
        crate::format::push_complex(vm, &mut out, this, Text::EMPTY)?;
        Str::from_buf(vm, out)
    }

    /// Return the number as text, laid out by format_spec.
    fn __format__(this: &Value, vm: &Vm, format_spec: &Str) -> PyResult<Ref<Str>> {
        crate::format::apply(vm, this, format_spec, crate::format::push_complex)
    }

    /// Return the number as an instance of complex itself.
    pub(super) fn __complex__(this: &Obj<Self>, vm: &Vm) -> Value {
        if this.class().is(Self::class()) { this.to_value() } else { Self::new(this.real, this.imag).into_value(vm) }
    }

    fn __getnewargs__(&self) -> (f64, f64) {
        (self.real, self.imag)
    }

    /// Return the number with the sign of its imaginary part changed.
    fn conjugate(&self) -> Complex {
        Self::new(self.real, -self.imag)
    }
}
