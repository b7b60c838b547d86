//! Runs the parser for Python code: its input, its codecs and its exceptions.

use crate::parser::{Encoding, Event, Fault, Handler, Parser};
use foldhash::HashMap;
use krait_runtime::prelude::*;
use std::cell::RefCell;

/// The release of Expat whose behaviour the parser has.
pub const EXPAT_VERSION: (u8, u8, u8) = (2, 8, 5);

/// Why a listener ends the parse.
pub enum Refusal {
    Raised(Error),
    Fault(Fault),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

/// An object that owns a parser and turns its events into Python's terms.
pub trait Listener {
    fn listen(&self, vm: &Vm, event: Event) -> Result<(), Refusal>;

    /// The exception for a document that is not well-formed.
    fn error(&self, vm: &Vm, fault: Fault) -> Error;
}

struct Driver<'a, L> {
    vm: &'a Vm,
    listener: &'a L,
    raised: Option<Error>,
}

impl<L> Driver<'_, L> {
    #[cold]
    fn stop(&mut self, refusal: Refusal) -> Fault {
        match refusal {
            Refusal::Fault(fault) => fault,
            Refusal::Raised(error) => {
                self.raised = Some(error);
                Fault::Aborted
            }
        }
    }
}

impl<L: Listener> Handler for Driver<'_, L> {
    fn handle(&mut self, event: Event) -> Result<(), Fault> {
        let outcome = self.vm.poll().map_err(Refusal::from).and_then(|()| self.listener.listen(self.vm, event));
        outcome.map_err(|refusal| self.stop(refusal))
    }

    fn encoding(&mut self, name: &str) -> Result<Encoding, Fault> {
        Encoding::from_table(codec_table(self.vm, name).map_err(|error| self.stop(error.into()))?)
    }
}

/// What a codec makes of each byte.
fn codec_table(vm: &Vm, name: &str) -> PyResult<[Option<char>; 256]> {
    let decoded = vm.decode(&Vec::from_iter(0..=u8::MAX), name, "replace")?;
    if decoded.len() != 256 {
        raise!(vm, ValueError, "multi-byte encodings are not supported");
    }
    Ok(std::array::from_fn(|byte| {
        char::from_u32(decoded.text().at(byte)).filter(|&own| own != char::REPLACEMENT_CHARACTER)
    }))
}

pub fn feed_bytes(vm: &Vm, parser: &Parser, listener: &impl Listener, bytes: &[u8], is_final: bool) -> PyResult<()> {
    if parser.is_running() {
        raise!(vm, RuntimeError, "cannot call Parse() from within a handler");
    }
    vm.check_stack(" while parsing XML")?;
    let mut driver = Driver { vm, listener, raised: None };
    parser
        .feed(bytes, is_final, &mut driver)
        .map_err(|fault| driver.raised.unwrap_or_else(|| listener.error(vm, fault)))
}

/// Takes bytes, or a string: what that declares about its encoding is ignored.
pub fn feed(vm: &Vm, parser: &Parser, listener: &impl Listener, data: &Value, is_final: bool) -> PyResult<()> {
    if let Some(text) = data.downcast::<Str>() {
        parser.impose_encoding("utf-8");
        feed_bytes(vm, parser, listener, text.utf8(vm)?.as_bytes(), is_final)
    } else if let Some(bytes) = data.downcast::<Bytes>() {
        feed_bytes(vm, parser, listener, bytes, is_final)
    } else {
        // A handler could write to the buffer.
        feed_bytes(vm, parser, listener, &vm.new_bytes(&vm.buffer(data)?)?, is_final)
    }
}

/// The parser's line and column.
pub fn line_and_column(parser: &Parser) -> (usize, usize) {
    parser.position().map_or((1, 0), |position| (position.line, position.column))
}

/// An exception that says where the parser is, and has these attributes.
#[cold]
pub fn located_error(
    vm: &Vm,
    class: &ErrorClass,
    parser: &Parser,
    message: &str,
    attributes: &[(&str, Value)],
) -> Error {
    let (line, column) = line_and_column(parser);
    let error = class.error(vm, format_args!("{message}: line {line}, column {column}"));
    let set = |(name, value): &(&str, Value)| vm.setattr(error.exception().as_value(), &vm.intern(name), value);
    attributes.iter().try_for_each(set).err().unwrap_or(error)
}

pub fn new_text(vm: &Vm, text: &str) -> PyResult {
    Str::from_utf8(vm, text).map(Value::from)
}

/// An argument that is a string without NUL, or `None`.
pub struct OptionalName<'a>(pub Option<&'a str>);

impl<'a> FromArg<'a> for OptionalName<'a> {
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, ArgError> {
        match value.downcast::<Str>().map(|text| text.utf8(vm)).transpose()? {
            None if !value.is_none() => Err(ArgError::Expected("str or None")),
            Some(name) if name.contains('\0') => Err(error!(vm, ValueError, "embedded null character").into()),
            name => Ok(Self(name)),
        }
    }
}

/// One string for each name that a document uses.
#[derive(Default)]
pub struct Names(RefCell<HashMap<Box<str>, Value>>);

impl Names {
    pub fn clear(&self) {
        self.0.take();
    }

    #[inline]
    pub fn get(&self, name: &str, make: impl FnOnce() -> PyResult) -> PyResult {
        if let Some(known) = self.0.borrow().get(name) {
            return Ok(known.clone());
        }
        let made = make()?;
        self.0.borrow_mut().insert(name.into(), made.clone());
        Ok(made)
    }
}
