//! The arguments of a call, borrowed from the caller.
#![allow(unsafe_code)]

use crate::object::{Trace, Visitor};
use crate::prelude::*;
use std::marker::PhantomData;
use std::ptr;

/// The positional arguments, then the values of the keyword ones, whose names are strings without duplicates.
///
/// It is two words, so that it travels in registers; with three, every native call waited on a copy through memory.
/// Without keywords they are a slice's. With them, `extent` is negative and holds the address of the names, and each
/// word keeps half of the length in the bits that its address leaves free.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    start: *const Value,
    extent: isize,
    borrowed: PhantomData<&'a [Value]>,
}

/// The bits of an address of 48 that remain once its alignment to eight bytes is shifted out.
const ADDRESS_BITS: u32 = 45;
const HALF_LENGTH_BITS: u32 = usize::BITS - 1 - ADDRESS_BITS;

#[inline(always)]
fn pack<T>(address: *const T, half_length: usize) -> usize {
    address.expose_provenance() >> 3 | (half_length % (1 << HALF_LENGTH_BITS)) << ADDRESS_BITS
}

#[inline(always)]
fn unpack<T>(word: usize) -> (*const T, usize) {
    (ptr::with_exposed_provenance((word % (1 << ADDRESS_BITS)) << 3), (word >> ADDRESS_BITS) % (1 << HALF_LENGTH_BITS))
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub const fn new(positional: &'a [Value]) -> Self {
        Self { start: positional.as_ptr(), extent: positional.len() as isize, borrowed: PhantomData }
    }

    /// The last of `values` are passed by keyword, under `names`.
    #[inline(always)]
    pub fn with_names(values: &'a [Value], names: Option<&'a Tuple>) -> Self {
        let Some(names) = names.filter(|names| !names.is_empty()) else { return Self::new(values) };
        let start = ptr::without_provenance(pack(values.as_ptr(), values.len() >> HALF_LENGTH_BITS));
        Self { start, extent: pack(names, values.len()).cast_signed() | isize::MIN, borrowed: PhantomData }
    }

    #[inline(always)]
    pub fn values(self) -> &'a [Value] {
        let (start, length) = if self.has_keywords() {
            let ((start, high), (_, low)) = (unpack(self.start.addr()), unpack::<Tuple>(self.extent.cast_unsigned()));
            (start, high << HALF_LENGTH_BITS | low)
        } else {
            (self.start, self.extent.cast_unsigned())
        };
        // SAFETY: this is the slice that the constructor was given.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    #[inline(always)]
    pub fn names(self) -> Option<&'a Tuple> {
        // SAFETY: this is the tuple that the constructor was given.
        self.has_keywords().then(|| unsafe { &*unpack(self.extent.cast_unsigned()).0 })
    }

    #[inline(always)]
    pub fn has_keywords(self) -> bool {
        self.extent < 0
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.extent == 0
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [Value] {
        let values = self.values();
        self.names().map_or(values, |names| &values[..values.len() - names.len()])
    }

    #[inline]
    pub fn keywords(self) -> Keywords<'a> {
        let (values, names) = (self.values(), self.names().map_or(&[][..], |names| &names[..]));
        Keywords { names, values: &values[values.len() - names.len()..], bound: &[] }
    }

    /// The first positional argument, and all the others.
    #[inline]
    pub fn split_first(self) -> Option<(&'a Value, Self)> {
        Some((self.positional().first()?, Self::with_names(&self.values()[1..], self.names())))
    }

    /// The positional arguments, if there are no others.
    pub fn without_keywords(self, vm: &Vm, function: &str) -> PyResult<&'a [Value]> {
        if self.has_keywords() {
            raise!(vm, TypeError, "{function}() takes no keyword arguments");
        }
        Ok(self.values())
    }
}

/// Keyword arguments that no parameter has taken. It iterates over names and values.
#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    names: &'a [Value],
    values: &'a [Value],
    pub(super) bound: &'static [&'static str],
}

impl Keywords<'_> {
    pub fn is_empty(mut self) -> bool {
        self.next().is_none()
    }

    pub fn to_dict(self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let dict = Dict::new(vm);
        for (name, value) in self {
            dict.set(vm, name.to_value(), value.clone())?;
        }
        Ok(dict)
    }
}

impl<'a> Iterator for Keywords<'a> {
    type Item = (&'a Str, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (name, value) = (self.names.split_off_first()?, self.values.split_off_first()?);
            let name = name.downcast::<Str>()?;
            if !self.bound.iter().any(|bound| name.text() == *bound) {
                return Some((name, value));
            }
        }
    }
}

/// Arguments gathered from `*positional` and `**keywords`.
pub struct OwnedArgs {
    values: Vec<Value>,
    names: Option<Ref<Tuple>>,
}

impl OwnedArgs {
    pub fn new(vm: &Vm, mut values: Vec<Value>, keywords: Option<&Dict>) -> PyResult<Self> {
        let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) else {
            return Ok(Self { values, names: None });
        };
        let names = keywords.keyword_names(vm)?;
        values.extend(keywords.iter().map(|(_, value)| value));
        Ok(Self { values, names: Some(names) })
    }

    pub fn args(&self) -> Args<'_> {
        Args::with_names(&self.values, self.names.as_ref().map(|names| &***names))
    }
}

impl From<Args<'_>> for OwnedArgs {
    fn from(args: Args) -> Self {
        Self { values: args.values().to_vec(), names: args.names().map(Resident::to_ref) }
    }
}

impl Trace for OwnedArgs {
    fn trace(&self, visitor: &mut Visitor) {
        self.values.trace(visitor);
        self.names.trace(visitor);
    }
}
