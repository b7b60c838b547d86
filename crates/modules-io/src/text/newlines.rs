//! Line endings: finding, translating and recording them.

use crate::call;
use krait_runtime::prelude::*;
use krait_text::edit::replace;
use krait_text::scan::position;
use krait_text::search::{count, find, find_char};
use krait_text::{Unit, with_units};
use std::cell::Cell;

const LF: Text = Text::ascii("\n");
const CR: Text = Text::ascii("\r");
const CRLF: Text = Text::ascii("\r\n");

/// The `newline` argument of a text stream.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Newline {
    /// Any ending is read as `\n`.
    #[default]
    Translated,
    /// Any ending ends a line, and is kept.
    Universal,
    Only(&'static str),
}

impl Newline {
    pub fn parse(vm: &Vm, argument: &Value) -> PyResult<Self> {
        match argument.downcast::<Str>().map(|text| text.as_ascii()) {
            None if argument.is_none() => Ok(Self::Translated),
            None => raise!(vm, TypeError, "newline must be str or None, not {}", argument.type_name()),
            Some(Some("")) => Ok(Self::Universal),
            Some(text) => (["\n", "\r", "\r\n"].into_iter().find(|&ending| text == Some(ending)).map(Self::Only))
                .ok_or_else(|| {
                    vm.repr(argument)
                        .map_or_else(|error| error, |shown| error!(vm, ValueError, "illegal newline value: {shown}"))
                }),
        }
    }

    pub fn argument(self) -> Option<&'static str> {
        match self {
            Self::Translated => None,
            Self::Universal => Some(""),
            Self::Only(ending) => Some(ending),
        }
    }

    pub fn accepts_any(self) -> bool {
        !matches!(self, Self::Only(_))
    }

    /// The length of the first line of decoded text, if it ends there.
    #[inline(always)]
    pub fn line_length(self, text: Text) -> Option<usize> {
        match self {
            Self::Translated | Self::Only("\n") => find_char(text, b'\n'.into()).map(|end| end + 1),
            Self::Only(ending) => find(text, Text::ascii(ending)).map(|end| end + ending.len()),
            Self::Universal => {
                let end = with_units!(text, units => position(units, |unit| matches!(unit.code(), 0x0a | 0x0d)))?;
                Some(end + if text.slice(end..).starts_with(CRLF) { 2 } else { 1 })
            }
        }
    }

    /// Text as it is written, if that differs.
    #[inline]
    pub fn on_output(self, text: Text) -> Option<TextBuf> {
        match self {
            Self::Only(ending) if ending != "\n" => replace(text, LF, Text::ascii(ending), usize::MAX),
            _ => None,
        }
    }
}

/// Keeps `\r\n` whole across pieces of text, and notes which endings occur.
#[derive(Default)]
pub struct Endings {
    /// The last piece ended in `\r`, which has been held back.
    pub holds_return: Cell<bool>,
    /// Of `\r`, `\n` and `\r\n`.
    seen: Cell<[bool; 3]>,
}

impl Endings {
    pub fn pass(&self, vm: &Vm, mut piece: Ref<Str>, translates: bool, is_final: bool) -> PyResult<Ref<Str>> {
        if self.holds_return.get() && (is_final || !piece.is_empty()) {
            piece = Str::concat(vm, &vm.new_str("\r"), &piece)?;
            self.holds_return.set(false);
        }
        if !is_final && piece.text().ends_with(CR) {
            piece = Str::from_text(vm, piece.text().slice(..piece.len() - 1))?;
            self.holds_return.set(true);
        }
        let (text, [cr, lf, crlf]) = (piece.text(), self.seen.get());
        if find_char(text, b'\r'.into()).is_none() {
            self.seen.set([cr, lf || find_char(text, b'\n'.into()).is_some(), crlf]);
            return Ok(piece);
        }
        let pairs = count(text, CRLF);
        self.seen.set([cr || count(text, CR) > pairs, lf || count(text, LF) > pairs, crlf || pairs > 0]);
        for ending in [CRLF, CR].into_iter().filter(|_| translates) {
            piece = replace(piece.text(), ending, LF, usize::MAX)
                .map_or(Ok(piece), |changed| Str::from_buf(vm, changed))?;
        }
        Ok(piece)
    }

    pub fn reset(&self) {
        self.holds_return.set(false);
        self.seen.take();
    }

    /// The `newlines` attribute.
    pub fn seen(&self, vm: &Vm) -> Value {
        let seen = ["\r", "\n", "\r\n"].into_iter().zip(self.seen.get()).filter(|&(_, is_seen)| is_seen);
        let mut endings: Vec<_> = seen.map(|(ending, _)| ending.into_value(vm)).collect();
        if endings.len() > 1 { vm.new_tuple(endings).into() } else { endings.pop().unwrap_or_default() }
    }
}

/// A decoder that keeps \r\n whole, and can turn every line ending into \n.
#[builtin(name = "_io.IncrementalNewlineDecoder", subclassable)]
#[derive(Default)]
pub struct IncrementalNewlineDecoder {
    decoder: Field<Option<Value>>,
    translates: Cell<bool>,
    endings: Endings,
}

impl IncrementalNewlineDecoder {
    fn decoder(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let decoder = self.decoder.get().map(Value::unless_none);
        decoder.ok_or_else(|| error!(vm, ValueError, "IncrementalNewlineDecoder.__init__() not called"))
    }
}

#[builtin]
impl IncrementalNewlineDecoder {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(decoder, translate, errors = None)]
    fn __init__(&self, decoder: Value, translate: bool, _errors: &Value) {
        self.decoder.set(Some(decoder));
        self.translates.set(translate);
        self.endings.reset();
    }

    /// Return the text for some more input.
    #[signature(input, r#final = False)]
    fn decode(&self, vm: &Vm, input: Value, is_final: bool) -> PyResult<Ref<Str>> {
        let text =
            self.decoder(vm)?.map_or(Ok(input.clone()), |decoder| call!(vm, &decoder, "decode", input, is_final))?;
        self.endings.pass(vm, super::codec::decoded_text(vm, text)?, self.translates.get(), is_final)
    }

    /// Return (undecoded bytes, flags).
    fn getstate(&self, vm: &Vm) -> PyResult<(Ref<Bytes>, u64)> {
        let state = self.decoder(vm)?.map(|decoder| super::codec::state_of(vm, &decoder)).transpose()?;
        let (bytes, flags) = state.unwrap_or_default();
        Ok((vm.new_bytes(&bytes)?, flags << 1 | u64::from(self.endings.holds_return.get())))
    }

    /// Restore what getstate() returned.
    fn setstate(&self, vm: &Vm, state: &Value) -> PyResult {
        let decoder = self.decoder(vm)?;
        let Some([bytes, flags]) = state.downcast::<Tuple>().map(|state| &state[..]) else {
            raise!(vm, TypeError, "setstate(): illegal state argument");
        };
        let flags: u64 = vm.convert(flags)?;
        self.endings.holds_return.set(flags & 1 != 0);
        decoder.map_or(Ok(Value::none()), |decoder| call!(vm, &decoder, "setstate", (bytes, flags >> 1)))
    }

    /// Forget all input.
    fn reset(&self, vm: &Vm) -> PyResult {
        self.endings.reset();
        self.decoder(vm)?.map_or(Ok(Value::none()), |decoder| call!(vm, &decoder, "reset"))
    }

    #[getter]
    fn newlines(&self, vm: &Vm) -> PyResult {
        self.decoder(vm).map(|_| self.endings.seen(vm))
    }
}
