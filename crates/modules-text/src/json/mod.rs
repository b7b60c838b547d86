//! `_json`: the scanner and the encoder that the `json` package uses when they are there.

mod decode;
mod encode;
mod keys;

use decode::Scanner;
use encode::Encoder;
use krait_runtime::prelude::*;
use krait_text::with_units;

fn expect_text<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Obj<Str>> {
    value.downcast().ok_or_else(|| error!(vm, TypeError, "first argument must be a string, not {}", value.type_name()))
}

fn quoted(vm: &Vm, text: &Value, is_ascii: bool) -> PyResult<Ref<Str>> {
    let mut out = TextBuf::default();
    encode::push_quoted(&mut out, expect_text(vm, text)?, is_ascii);
    Str::from_buf(vm, out)
}

/// The native half of the json package.
#[builtin(module = "_json")]
pub mod module {
    /// Return the value of the JSON string whose text starts at an index, and the index after its closing quote.
    #[signature(string, end, strict = True, /)]
    fn scanstring(vm: &Vm, string: &Value, end: isize, strict: bool) -> PyResult<(Ref<Str>, usize)> {
        let document = expect_text(vm, string)?;
        let Some(start) = usize::try_from(end).ok().filter(|&start| start <= document.len()) else {
            raise!(vm, ValueError, "end is out of bounds");
        };
        with_units!(document.text(), units => decode::scan_string(vm, document, units, start, strict))
    }

    /// Return a string as a JSON literal.
    fn encode_basestring(vm: &Vm, text: &Value) -> PyResult<Ref<Str>> {
        quoted(vm, text, false)
    }

    /// Return a string as a JSON literal that has only ASCII characters.
    fn encode_basestring_ascii(vm: &Vm, text: &Value) -> PyResult<Ref<Str>> {
        quoted(vm, text, true)
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "make_scanner", Scanner::class().to_value());
        module.add(vm, "make_encoder", Encoder::class().to_value());
        Ok(())
    }
}
