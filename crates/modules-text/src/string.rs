//! `_string`: the parser of `str.format`, for `string.Formatter`.

use krait_runtime::format::markup::{self, Accessor};
use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use std::cell::Cell;

/// What is left of a string.
struct Cursor {
    text: Ref<Str>,
    position: Cell<usize>,
}

impl Cursor {
    fn new(vm: &Vm, text: &Value) -> PyResult<Self> {
        let text =
            text.downcast::<Str>().ok_or_else(|| error!(vm, TypeError, "expected str, got {}", text.type_name()))?;
        // A copy of an instance of a subclass cannot be part of a cycle.
        Ok(Self { text: text.substring(vm, 0..text.len())?, position: Cell::new(0) })
    }

    fn take<'a, T>(&'a self, vm: &Vm, parse: fn(&mut Text<'a>) -> Result<T, &'static str>) -> PyResult<Option<T>> {
        let mut rest = self.text.text().slice(self.position.get()..);
        let piece = (!rest.is_empty()).then(|| parse(&mut rest)).transpose();
        self.position.set(self.text.len() - rest.len());
        piece.map_err(|message| error!(vm, ValueError, "{message}"))
    }
}

fn key(vm: &Vm, name: Text) -> PyResult {
    match markup::as_number(name).map_err(|message| error!(vm, ValueError, "{message}"))? {
        Some(index) => Ok(index.into_value(vm)),
        None => Str::from_text(vm, name).map(Value::from),
    }
}

iterator_class!(Pieces, Accessors);

#[builtin(name = "formatteriterator", with(ITERATOR))]
struct Pieces(Cursor);

#[builtin]
impl Pieces {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some((literal, field)) = self.0.take(vm, markup::next_piece)? else { return Ok(None) };
        let text = |text: Option<Text>| text.map(|text| Str::from_text(vm, text)).transpose();
        let conversion = field.and_then(|field| field.conversion).map(|code| Str::from_char(vm, code));
        let (name, spec) = (text(field.map(|field| field.name))?, text(field.map(|field| field.spec))?);
        Ok(Some((text(Some(literal))?, name, spec, conversion).into_value(vm)))
    }
}

#[builtin(name = "fieldnameiterator", with(ITERATOR))]
struct Accessors(Cursor);

#[builtin]
impl Accessors {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<(bool, Value)>> {
        Ok(match self.0.take(vm, markup::next_accessor)? {
            Some(Accessor::Attribute(name)) => Some((true, Str::from_text(vm, name)?.into())),
            Some(Accessor::Item(name)) => Some((false, key(vm, name)?)),
            None => None,
        })
    }
}

/// The parser behind str.format.
#[builtin(module = "_string")]
pub mod module {
    /// Iterate over the (literal, field name, spec, conversion) pieces of a format string.
    fn formatter_parser(vm: &Vm, string: &Value) -> PyResult<Pieces> {
        Cursor::new(vm, string).map(Pieces)
    }

    /// Return the argument that a field names, and an iterator over the (is attribute, key) steps that follow.
    fn formatter_field_name_split(vm: &Vm, name: &Value) -> PyResult<(Value, Accessors)> {
        let cursor = Cursor::new(vm, name)?;
        let (first, _) = markup::split_name(cursor.text.text());
        cursor.position.set(first.len());
        Ok((key(vm, first)?, Accessors(cursor)))
    }
}
