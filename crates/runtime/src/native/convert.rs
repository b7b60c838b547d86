//! Conversions between Python values and the Rust types in built-ins' signatures.
#![allow(unsafe_code)]

use crate::object::Header;
use crate::prelude::*;
use std::cell::Cell;

pub enum ArgError {
    /// The argument's type is wrong. This names the right one.
    Expected(&'static str),
    Raised(Error),
}

impl From<Error> for ArgError {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

impl ArgError {
    /// What an operator returns for such an operand.
    #[inline]
    pub fn declined(self) -> PyResult {
        match self {
            Self::Expected(_) => Ok(Value::not_implemented()),
            Self::Raised(error) => Err(error),
        }
    }
}

pub trait FromArg<'a>: Sized {
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, ArgError>;
}

/// A type that `self`, `this` or `cls` can have.
pub trait Receiver<'a> {
    /// # Safety
    /// `value` is an instance of the class that the method belongs to, or for `&Type` a class.
    unsafe fn from_receiver(value: &'a Value) -> Self;
}

pub trait IntoValue {
    fn into_value(self, vm: &Vm) -> Value;
}

macro_rules! conversions {
    (FromArg: $([$($generics:tt)*] $target:ty, |$vm:pat_param, $value:ident| $body:expr;)*) => {$(
        impl<'a, $($generics)*> FromArg<'a> for $target {
            #[inline(always)]
            fn from_arg($vm: &Vm, $value: &'a Value) -> Result<Self, ArgError> { $body }
        }
    )*};
    (Receiver: $([$($generics:tt)*] $target:ty, |$value:ident| $body:expr;)*) => {$(
        impl<'a, $($generics)*> Receiver<'a> for $target {
            #[inline(always)]
            #[allow(unused_unsafe)]
            // SAFETY: the trait's contract.
            unsafe fn from_receiver($value: &'a Value) -> Self { unsafe { $body } }
        }
    )*};
    (IntoValue: $([$($generics:tt)*] $source:ty, |$vm:pat_param, $value:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> IntoValue for $source {
            #[inline]
            fn into_value(self, $vm: &Vm) -> Value { let $value = self; $body }
        }
    )*};
}

conversions! { FromArg:
    [] &'a Value, |_, value| Ok(value);
    [] Value, |_, value| Ok(value.clone());
    [T: Class] &'a Obj<T>, |_, value| value.downcast().ok_or(ArgError::Expected(T::NAME));
    [T: Class] &'a T, |vm, value| <&Obj<T>>::from_arg(vm, value).map(|object| &**object);
    [T: Class] Ref<T>, |vm, value| <&Obj<T>>::from_arg(vm, value).map(Obj::to_ref);
    [] bool, |vm, value| Ok(vm.is_true(value)?);
    [] f64, |vm, value| Ok(vm.to_f64(value)?);
    [] &'a str, |vm, value| Ok(<&Str>::from_arg(vm, value)?.utf8(vm)?);
    [] String, |vm, value| <&str>::from_arg(vm, value).map(str::to_owned);
    [] Text<'a>, |vm, value| <&Str>::from_arg(vm, value).map(Str::text);
}

conversions! { Receiver:
    [] &'a Value, |value| value;
    [] Value, |value| value.clone();
    [T: Class] &'a Obj<T>, |value| value.cast();
    [T: Class] &'a T, |value| &**value.cast::<T>();
    [T: Class] Ref<T>, |value| value.cast::<T>().to_ref();
    [] f64, |value| value.as_f64().unwrap_or_default();
}

conversions! { IntoValue:
    [] Value, |_, value| value;
    [] &Value, |_, value| value.clone();
    [T] Ref<T>, |_, object| object.into();
    [T] &Ref<T>, |_, object| object.to_value();
    [T] &Obj<T>, |_, object| object.to_value();
    [T: Resident] &T, |_, object| object.to_value();
    [] Error, |_, error| error.into_exception().into();
    [] (), |_, ()| Value::none();
    [] bool, |_, truth| Value::bool(truth);
    [] f64, |vm, number| Value::float(vm, number);
    [] &str, |vm, text| vm.new_str(text).into();
    [] String, |vm, text| vm.new_str(&text).into();
    [] Vec<Value>, |vm, items| vm.new_list(items).into();
    [T: IntoValue] Option<T>, |vm, option| option.map_or(Value::none(), |value| value.into_value(vm));
}

macro_rules! tuples {
    ($(($($item:ident)+))*) => {$(
        impl<$($item: IntoValue),+> IntoValue for ($($item,)+) {
            #[allow(non_snake_case)]
            fn into_value(self, vm: &Vm) -> Value {
                let ($($item,)+) = self;
                vm.new_tuple([$($item.into_value(vm)),+]).into()
            }
        }
    )*};
}

tuples!((A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));

macro_rules! integers {
    ($($integer:ty: $c_name:literal,)*) => {$(
        impl IntoValue for $integer {
            #[inline]
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn into_value(self, vm: &Vm) -> Value {
                i64::try_from(self).map_or_else(|_| Int::boxed_i128(vm, self as i128), |number| Value::int(vm, number))
            }
        }

        impl FromArg<'_> for $integer {
            #[inline(always)]
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
                match value.as_tagged_int().and_then(|number| number.try_into().ok()) {
                    Some(number) => Ok(number),
                    None => Ok(in_range(vm, value, Self::MIN as i128, Self::MAX as i128, $c_name)? as Self),
                }
            }
        }
    )*};
}

integers! {
    i8: "char", i16: "short", i32: "int", i64: "long", i128: "long long", isize: "ssize_t",
    u8: "unsigned char", u16: "unsigned short", u32: "unsigned int", u64: "unsigned long", usize: "size_t",
}

/// The low bits of any integer, as the running value of a checksum is.
impl FromArg<'_> for std::num::Wrapping<u32> {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self(vm.index(value)?.as_int().map_or(0, |number| number.get().wrapping_u64() as u32)))
    }
}

#[cold]
fn in_range(vm: &Vm, value: &Value, least: i128, greatest: i128, c_name: &str) -> PyResult<i128> {
    let index = vm.index(value)?;
    let number = index.as_tagged_int().map(i128::from).or_else(|| index.downcast::<Int>()?.to_i128());
    match number.filter(|number| (least..=greatest).contains(number)) {
        Some(number) => Ok(number),
        None if least == 0 && vm.to_clamped_isize(&index)? < 0 => raise!(vm, ValueError, "Cannot convert negative int"),
        None => raise!(vm, OverflowError, "Python int too large to convert to C {c_name}"),
    }
}

/// A field that can be marked `#[get]`.
pub trait ReadableField {
    fn read(&self, vm: &Vm) -> Value;
}

/// A field that can be marked `#[get_set]`. `value` is `None` for `del`.
pub trait WritableField {
    fn write(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()>;
}

macro_rules! readable {
    ($([$($generics:tt)*] $field:ty, $method:ident;)*) => {$(
        impl<$($generics)*> ReadableField for $field {
            fn read(&self, vm: &Vm) -> Value { self.$method().into_value(vm) }
        }
    )*};
}

readable! {
    [T: IntoValue + Clone] Field<T>, get; [T: IntoValue + Copy] Cell<T>, get; [T: IntoValue + Clone] Option<T>, clone;
    [T] Ref<T>, clone; [] Value, clone; [] String, as_str; [] &'static str, to_owned; [] bool, clone; [] f64, clone;
    [] i32, clone; [] u32, clone; [] i64, clone; [] u64, clone; [] isize, clone; [] usize, clone;
}

impl WritableField for Field<Value> {
    fn write(&self, _: &Vm, _: &str, value: Option<&Value>) -> PyResult<()> {
        self.set(value.cloned().unwrap_or_default());
        Ok(())
    }
}

impl WritableField for Field<Option<Value>> {
    fn write(&self, _: &Vm, _: &str, value: Option<&Value>) -> PyResult<()> {
        self.set(value.cloned());
        Ok(())
    }
}

impl<T: for<'a> FromArg<'a>> WritableField for Cell<T> {
    fn write(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| error!(vm, TypeError, "can't delete numeric/char attribute"))?;
        self.set(convert_attribute(vm, name, value)?);
        Ok(())
    }
}

pub fn convert_attribute<'a, T: FromArg<'a>>(vm: &Vm, name: &str, value: &'a Value) -> PyResult<T> {
    T::from_arg(vm, value).map_err(|error| match error {
        ArgError::Raised(error) => error,
        ArgError::Expected("str") => error!(vm, TypeError, "{name} must be set to a string object"),
        ArgError::Expected(class) => error!(vm, TypeError, "{name} must be set to a {class} object"),
    })
}

pub fn undeletable(vm: &Vm, name: &str) -> Error {
    error!(vm, TypeError, "cannot delete {name} attribute")
}

/// The offset of a `#[dict]` field from the start of its object. The second argument proves the field's type.
pub const fn dict_offset<T>(in_payload: usize, _: fn(&T) -> &Field<Option<Ref<Dict>>>) -> usize {
    size_of::<Header>() + in_payload
}

impl Vm {
    /// Converts a value as an argument would be.
    pub fn convert<'a, T: FromArg<'a>>(&self, value: &'a Value) -> PyResult<T> {
        T::from_arg(self, value).map_err(|error| match error {
            ArgError::Raised(error) => error,
            ArgError::Expected(class) => error!(self, TypeError, "expected {class}, not {}", value.type_name()),
        })
    }
}
