//! The standard error handlers, as the functions that `codecs.lookup_error` returns.

use crate::native::NativeDef;
use crate::prelude::*;
use krait_text::codec::escape::push_escaped;
use krait_text::codec::{Encoding, Fault, Handler};

/// Each handler's name, and its function.
pub(super) fn built_in() -> impl Iterator<Item = (&'static str, &'static NativeDef)> {
    functions::MODULE.functions.iter().map(|function| (function.name.trim_end_matches("_errors"), function))
}

/// The part of an exception's input that it complains of.
struct Refusal {
    conversion: Conversion,
    input: Value,
    start: usize,
    end: usize,
}

impl Refusal {
    fn new(vm: &Vm, exception: &Value, accepted: &[Conversion]) -> PyResult<Self> {
        let Some(fault) = UnicodeFault::of(exception).filter(|fault| accepted.contains(&fault.conversion)) else {
            raise!(vm, TypeError, "don't know how to handle {} in error callback", exception.type_name());
        };
        let input = fault.input(vm)?;
        let (start, end) = fault.bounds(input.as_text().unwrap_or_default().len());
        Ok(Self { conversion: fault.conversion, input, start, end })
    }

    fn text(&self) -> Text<'_> {
        self.input.as_text().unwrap_or_default().slice(self.start..self.end.max(self.start))
    }

    fn replaced(&self, vm: &Vm, mut replace: impl FnMut(&mut TextBuf, u32)) -> PyResult<(Ref<Str>, usize)> {
        let mut out = TextBuf::new();
        self.text().chars().for_each(|code| replace(&mut out, code));
        Ok((Str::from_buf(vm, out)?, self.end))
    }
}

const ANY: &[Conversion] = &[Conversion::Encode, Conversion::Decode, Conversion::Translate];

fn raise_again(vm: &Vm, exception: &Value) -> Error {
    match exception.downcast::<BaseException>() {
        Some(exception) => vm.raise(exception.to_ref()),
        None => error!(vm, TypeError, "codec must pass exception instance"),
    }
}

/// Applies a handler that turns surrogates into bytes and back.
fn convert_surrogates(vm: &Vm, exception: &Value, handler: Handler) -> PyResult<(Value, usize)> {
    let refusal = Refusal::new(vm, exception, &[Conversion::Encode, Conversion::Decode])?;
    let name = UnicodeFault::of(exception).and_then(|fault| fault.encoding.get()?.into_ref::<Str>().ok());
    let encoding = name.and_then(|name| match name.as_ascii()? {
        "cp65001" => Some(Encoding::Utf8),
        name => Some(Encoding::from_name(name.as_bytes())?.0),
    });
    let mut out = TextBuf::new();
    if let Some(input) = refusal.input.downcast::<Bytes>() {
        let fault = Fault { start: refusal.start, end: refusal.end, reason: "" };
        if let Some(resume) = handler.decode(encoding, input, fault, &mut out) {
            return Ok((Str::from_buf(vm, out)?.into(), resume));
        }
    } else if handler.encode(encoding, refusal.text(), &mut out) == refusal.text().len() {
        return Ok((Bytes::from_buf(vm, out)?.into(), refusal.end));
    }
    Err(raise_again(vm, exception))
}

#[builtin]
mod functions {
    /// Raise the exception.
    fn strict_errors(vm: &Vm, exception: &Value) -> PyResult {
        Err(raise_again(vm, exception))
    }

    /// Drop what cannot be converted.
    fn ignore_errors(vm: &Vm, exception: &Value) -> PyResult<(Ref<Str>, usize)> {
        Refusal::new(vm, exception, ANY)?.replaced(vm, |_, _| ())
    }

    /// Put a replacement mark for what cannot be converted.
    fn replace_errors(vm: &Vm, exception: &Value) -> PyResult<(Ref<Str>, usize)> {
        let refusal = Refusal::new(vm, exception, ANY)?;
        match refusal.conversion {
            Conversion::Encode => refusal.replaced(vm, |out, _| out.push_char('?')),
            Conversion::Translate => refusal.replaced(vm, |out, _| out.push(0xfffd)),
            Conversion::Decode => Ok((Str::from_char(vm, 0xfffd), refusal.end)),
        }
    }

    /// Put an XML character reference for what cannot be encoded.
    fn xmlcharrefreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(Ref<Str>, usize)> {
        Refusal::new(vm, exception, &[Conversion::Encode])?
            .replaced(vm, |out, code| out.push_str(&format!("&#{code};")))
    }

    /// Put a backslash escape for what cannot be converted.
    fn backslashreplace_errors(vm: &Vm, exception: &Value) -> PyResult<(Ref<Str>, usize)> {
        Refusal::new(vm, exception, ANY)?.replaced(vm, push_escaped)
    }

    /// Put an escape with the character's name for what cannot be encoded.
    fn namereplace_errors(vm: &Vm, exception: &Value) -> PyResult<(Ref<Str>, usize)> {
        Refusal::new(vm, exception, &[Conversion::Encode])?.replaced(vm, |out, code| match krait_unicode::name(code) {
            Some(name) => out.push_str(&format!("\\N{{{name}}}")),
            None => push_escaped(out, code),
        })
    }

    /// Convert surrogates like other code points.
    fn surrogatepass(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        convert_surrogates(vm, exception, Handler::SurrogatePass)
    }

    /// Carry undecodable bytes through text as lone surrogates.
    fn surrogateescape(vm: &Vm, exception: &Value) -> PyResult<(Value, usize)> {
        convert_surrogates(vm, exception, Handler::SurrogateEscape)
    }
}
