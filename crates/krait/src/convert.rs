//! Rust values as Python ones, and back.

use krait_runtime::prelude::*;
use krait_runtime::types::Set;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A Rust type that Python values can become. For a type of your own, see [`Serde`](crate::Serde) and
/// [`HostClass`](crate::HostClass).
pub trait FromPython: Sized + Send + 'static {
    /// Whether an argument of this type can be left out.
    #[doc(hidden)]
    const IS_OPTIONAL: bool = false;

    #[doc(hidden)]
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self>;
}

/// A Rust type that can become a Python value.
pub trait IntoPython {
    #[doc(hidden)]
    fn into_python(self, vm: &Vm) -> PyResult;
}

/// Bytes that are `bytes` in Python, where a `Vec<u8>` is a list. Any bytes-like object converts to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteString(pub Vec<u8>);

macro_rules! conversions {
    (FromPython: $([$($generics:tt)*] $target:ty, |$vm:pat_param, $value:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> FromPython for $target {
            #[inline(always)]
            fn from_python($vm: &Vm, $value: &Value) -> PyResult<Self> { $body }
        }
    )*};
    (IntoPython: $([$($generics:tt)*] $source:ty, |$vm:pat_param, $value:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> IntoPython for $source {
            #[inline(always)]
            fn into_python(self, $vm: &Vm) -> PyResult { let $value = self; $body }
        }
    )*};
}

macro_rules! scalars {
    ($($scalar:ty)*) => {
        conversions!(FromPython: $([] $scalar, |vm, value| vm.convert(value);)*);
        conversions!(IntoPython: $([] $scalar, |vm, value| Ok(value.into_value(vm));)*);
    };
}

scalars!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize f64);

conversions! { FromPython:
    [] (), |_, _| Ok(());
    [] u128, |vm, value| {
        let bytes = vm.call_method(&vm.index(value)?, name!(vm, "to_bytes"), &[Value::small_int(16)])?;
        Ok(vm.buffer(&bytes)?.iter().fold(0, |high, &low| high << 8 | u128::from(low)))
    };
    [] f32, |vm, value| vm.to_f64(value).map(|number| number as f32);
    [] String, |vm, value| match value.exact::<Str>().and_then(|text| text.to_ascii_string()) {
        Some(text) => Ok(text),
        None => vm.convert::<&str>(value).map(str::to_owned),
    };
    [] char, |vm, value| vm.convert::<&str>(value)?.parse().map_err(|_| error!(vm, ValueError, "expected one character"));
    [] ByteString, |vm, value| Ok(ByteString(vm.buffer(value)?.to_vec()));
    [] PathBuf, |vm, value| Ok(OsString::from_vec(krait_runtime::os::OsPath::new(vm, value)?.text.into_bytes()).into());
    [T: FromPython] Vec<T>, |vm, value| from_items(vm, value);
    [T: FromPython + Eq + Hash, S: BuildHasher + Default + Send + 'static] HashSet<T, S>, |vm, value| from_items(vm, value);
    [T: FromPython + Ord] BTreeSet<T>, |vm, value| from_items(vm, value);
    [K: FromPython + Eq + Hash, V: FromPython, S: BuildHasher + Default + Send + 'static] HashMap<K, V, S>, |vm, value| from_entries(vm, value);
    [K: FromPython + Ord, V: FromPython] BTreeMap<K, V>, |vm, value| from_entries(vm, value);
}

impl<T: FromPython> FromPython for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        (!value.is_none()).then(|| T::from_python(vm, value)).transpose()
    }
}

conversions! { IntoPython:
    [] (), |_, ()| Ok(Value::none());
    [] u128, |vm, number| {
        let high = vm.binary(BinaryOp::Lshift, &((number >> 64) as u64).into_value(vm), &Value::small_int(64))?;
        vm.binary(BinaryOp::Add, &high, &(number as u64).into_value(vm))
    };
    [] f32, |vm, number| f64::from(number).into_python(vm);
    [] &str, |vm, text| Str::from_utf8_inline(vm, text).map(Value::from);
    [] &String, |vm, text| text.as_str().into_python(vm);
    [] String, |vm, text| text.as_str().into_python(vm);
    [] char, |vm, character| Ok(Str::from_char(vm, character.into()).into());
    [] ByteString, |vm, bytes| vm.new_bytes(&bytes.0).map(Value::from);
    [] &Path, |vm, path| vm.decode_os(path.as_os_str().as_bytes()).map(Value::from);
    [] PathBuf, |vm, path| path.as_path().into_python(vm);
    [T: IntoPython] Option<T>, |vm, option| option.map_or(Ok(Value::none()), |value| value.into_python(vm));
    [T: IntoPython, E: Into<Box<dyn std::error::Error>>] Result<T, E>, |vm, result| {
        result.map_err(|error| crate::error::raise(vm, error.into()))?.into_python(vm)
    };
    [T: IntoPython] Vec<T>, |vm, items| to_list(vm, items);
    [T: IntoPython, const N: usize] [T; N], |vm, items| to_list(vm, items);
    [T: IntoPython + Clone] &[T], |vm, items| to_list(vm, items.iter().cloned());
    [T: IntoPython + Clone] &Vec<T>, |vm, items| items.as_slice().into_python(vm);
    [T: IntoPython, S] HashSet<T, S>, |vm, items| vm.call(&Set::class().as_value(), &[to_list(vm, items)?]);
    [T: IntoPython] BTreeSet<T>, |vm, items| vm.call(&Set::class().as_value(), &[to_list(vm, items)?]);
    [K: IntoPython, V: IntoPython, S] HashMap<K, V, S>, |vm, entries| to_dict(vm, entries);
    [K: IntoPython, V: IntoPython] BTreeMap<K, V>, |vm, entries| to_dict(vm, entries);
}

macro_rules! tuples {
    ($(($($item:ident)+))*) => {$(
        #[allow(non_snake_case)]
        impl<$($item: IntoPython),+> IntoPython for ($($item,)+) {
            fn into_python(self, vm: &Vm) -> PyResult {
                let ($($item,)+) = self;
                Ok(vm.new_tuple([$($item.into_python(vm)?),+]).into())
            }
        }

        #[allow(non_snake_case)]
        impl<$($item: FromPython),+> FromPython for ($($item,)+) {
            fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
                let items = vm.collect(value)?;
                let [$($item),+] = &items[..] else {
                    raise!(vm, ValueError, "expected {} items, not {}", [$(stringify!($item)),+].len(), items.len());
                };
                Ok(($($item::from_python(vm, $item)?,)+))
            }
        }
    )*};
}

tuples!((A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));

fn from_items<T: FromPython, C: FromIterator<T>>(vm: &Vm, iterable: &Value) -> PyResult<C> {
    let convert = |(count, item): (usize, PyResult)| {
        vm.check_stop().and_then(|()| vm.check_room(count * size_of::<T>()))?;
        T::from_python(vm, &item?)
    };
    vm.iterate(iterable)?.enumerate().map(convert).collect()
}

/// A mapping's keys and values.
pub(crate) fn entries(vm: &Vm, mapping: &Value) -> PyResult<Vec<(Value, Value)>> {
    if let Some(dict) = mapping.exact::<Dict>() {
        return Ok(dict.iter().collect());
    }
    let Some(keys) = vm.getattr_opt(mapping, name!(vm, "keys"))? else {
        raise!(vm, TypeError, "expected a mapping, not {}", mapping.type_name());
    };
    vm.collect(&vm.call(&keys, &[])?)?
        .into_iter()
        .map(|key| vm.getitem(mapping, &key).map(|value| (key, value)))
        .collect()
}

fn from_entries<K: FromPython, V: FromPython, C: FromIterator<(K, V)>>(vm: &Vm, mapping: &Value) -> PyResult<C> {
    entries(vm, mapping)?
        .iter()
        .map(|(key, value)| Ok((K::from_python(vm, key)?, V::from_python(vm, value)?)))
        .collect()
}

fn to_list(vm: &Vm, items: impl IntoIterator<Item: IntoPython>) -> PyResult {
    let list = List::new(vm);
    items.into_iter().try_for_each(|item| list.push(vm, item.into_python(vm)?))?;
    Ok(list.into())
}

fn to_dict(vm: &Vm, entries: impl IntoIterator<Item = (impl IntoPython, impl IntoPython)>) -> PyResult {
    let dict = Dict::new(vm);
    entries.into_iter().try_for_each(|(key, value)| dict.set(vm, key.into_python(vm)?, value.into_python(vm)?))?;
    Ok(dict.into())
}
