//! Python values made ready to pass to a C function.

use crate::ctype::Kind;
use crate::data::CData;
use crate::ffi::{Passing, Word};
use crate::memory::Address;
use crate::scalar::{Form, Scalar};
use krait_runtime::prelude::*;

/// A value in the form that C takes.
#[builtin(name = "_ctypes.CArgObject")]
#[derive(Clone)]
pub struct Argument {
    /// The letter of its type.
    pub code: u8,
    pub passing: Passing,
    /// A scalar's bytes. Those of a structure are the keeper's.
    word: Word,
    #[get("_obj")]
    pub keeper: Value,
}

/// Tries `convert` on the object's `_as_parameter_`, if it has one.
pub fn through_as_parameter<T>(
    vm: &Vm,
    value: &Value,
    convert: impl FnOnce(&Value) -> PyResult<T>,
) -> PyResult<Option<T>> {
    vm.check_stack(" while processing _as_parameter_")?;
    vm.getattr_opt(value, name!(vm, "_as_parameter_"))?.map(|inner| convert(&inner)).transpose()
}

impl Argument {
    fn empty(scalar: Scalar, keeper: Value) -> Self {
        Self { code: scalar.code, passing: Passing::Scalar(scalar), word: Word::default(), keeper }
    }

    pub fn of_scalar(vm: &Vm, scalar: Scalar, value: &Value) -> PyResult<Self> {
        let mut argument = Self::empty(scalar, Value::none());
        argument.keeper = scalar.store(vm, argument.word.address(), value)?;
        Ok(argument)
    }

    fn of_address(address: Address, keeper: Value) -> Self {
        let argument = Self::empty(Scalar::POINTER, keeper);
        argument.word.address().point_to(address);
        argument
    }

    pub fn by_reference(data: &Obj<CData>, offset: isize) -> Self {
        Self::of_address(data.address().offset(offset, 1), data.to_value())
    }

    fn of_data(data: &Obj<CData>) -> Self {
        match data.ctype.kind {
            Kind::Array { .. } => Self::by_reference(data, 0),
            Kind::Pointer { .. } | Kind::Function(_) => Self::of_address(data.address().follow(), data.to_value()),
            Kind::Record { .. } => {
                Self { code: b'V', passing: Passing::of(&data.ctype), word: Word::default(), keeper: data.to_value() }
            }
            Kind::Simple { scalar, .. } => {
                let argument = Self::empty(scalar, data.to_value());
                argument.word.address().write(data.address().bytes(scalar.size));
                argument
            }
        }
    }

    /// What a value means where no type is declared, which includes whatever a `from_param` returns.
    pub fn new(vm: &Vm, value: &Value, position: usize) -> PyResult<Self> {
        if let Some(data) = value.downcast::<CData>() {
            Ok(Self::of_data(data))
        } else if let Some(argument) = value.downcast::<Self>() {
            Ok(Self::clone(argument))
        } else if let Some(int) = value.as_int() {
            if int.get().to_i64().is_none() && int.get().to_u64().is_none() {
                raise!(vm, OverflowError, "int too long to convert");
            }
            Self::of_scalar(vm, Scalar::INT, value)
        } else if value.is_none() || value.is_a::<Bytes>() {
            Self::of_scalar(vm, Scalar::STRING, value)
        } else if let Some(text) = value.downcast::<Str>() {
            if text.text().chars().any(|code| code == 0) {
                raise!(vm, ValueError, "embedded null character");
            }
            Self::of_scalar(vm, Scalar::WIDE_STRING, value)
        } else {
            through_as_parameter(vm, value, |inner| Self::new(vm, inner, position))?
                .ok_or_else(|| error!(vm, TypeError, "Don't know how to convert parameter {position}"))
        }
    }

    /// Where its bytes are, for as long as it does not move.
    pub fn address(&self) -> Address {
        match (&self.passing, self.keeper.downcast::<CData>()) {
            (Passing::Record(_), Some(record)) => record.address(),
            _ => self.word.address(),
        }
    }
}

#[builtin]
impl Argument {
    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let (code, at) = (char::from(this.code), this.address());
        let shown = match this.passing {
            Passing::Scalar(scalar) if scalar.is_integer() || "fd".contains(code) => {
                vm.repr(&scalar.load(vm, at)?)?.to_string()
            }
            Passing::Scalar(Scalar { form: Form::Char, .. }) => match at.read() {
                [byte @ b' '..=b'~'] if !b"'\\".contains(&byte) => format!("'{}'", char::from(byte)),
                [byte] => format!("'\\x{byte:02x}'"),
            },
            _ if "zZP".contains(code) => format!("{:#x}", at.follow().0),
            _ => return Ok(format!("<cparam '{code}' at {:#x}>", this.as_value().id())),
        };
        Ok(format!("<cparam '{code}' ({shown})>"))
    }
}
