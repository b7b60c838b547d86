//! The arguments of a call, borrowed from the caller.

use crate::object::{Trace, Visitor};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Args<'a> {
    /// The positional arguments, then the values of the keyword ones.
    values: &'a [Value],
    /// Strings, without duplicates. Never empty.
    names: Option<&'a Tuple>,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub const fn new(positional: &'a [Value]) -> Self {
        Self { values: positional, names: None }
    }

    /// The last of `values` are passed by keyword, under `names`.
    #[inline(always)]
    pub fn with_names(values: &'a [Value], names: Option<&'a Tuple>) -> Self {
        Self { values, names: names.filter(|names| !names.is_empty()) }
    }

    #[inline(always)]
    pub fn values(self) -> &'a [Value] {
        self.values
    }

    #[inline(always)]
    pub fn names(self) -> Option<&'a Tuple> {
        self.names
    }

    #[inline(always)]
    pub fn has_keywords(self) -> bool {
        self.names.is_some()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [Value] {
        self.names.map_or(self.values, |names| &self.values[..self.values.len() - names.len()])
    }

    pub fn keywords(self) -> Keywords<'a> {
        let names = self.names.map_or(&[][..], |names| &names[..]);
        Keywords { names, values: &self.values[self.values.len() - names.len()..], bound: &[] }
    }

    /// The first positional argument, and all the others.
    #[inline]
    pub fn split_first(self) -> Option<(&'a Value, Self)> {
        Some((self.positional().first()?, Self { values: &self.values[1..], ..self }))
    }

    /// The positional arguments, if there are no others.
    pub fn without_keywords(self, vm: &Vm, function: &str) -> PyResult<&'a [Value]> {
        if self.has_keywords() {
            raise!(vm, TypeError, "{function}() takes no keyword arguments");
        }
        Ok(self.values)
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
        let names = keywords.keys();
        if !names.iter().all(Value::is_a::<Str>) {
            raise!(vm, TypeError, "keywords must be strings");
        }
        values.extend(keywords.iter().map(|(_, value)| value));
        Ok(Self { values, names: Some(vm.new_tuple(names)) })
    }

    pub fn args(&self) -> Args<'_> {
        Args { values: &self.values, names: self.names.as_ref().map(|names| &***names) }
    }
}

impl From<Args<'_>> for OwnedArgs {
    fn from(args: Args) -> Self {
        Self { values: args.values.to_vec(), names: args.names.map(Resident::to_ref) }
    }
}

impl Trace for OwnedArgs {
    fn trace(&self, visitor: &mut Visitor) {
        self.values.trace(visitor);
        self.names.trace(visitor);
    }
}
