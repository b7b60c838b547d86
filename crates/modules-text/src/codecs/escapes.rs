//! The codecs for the backslash escapes of literals.

use super::{Decoded, Encoded, TextOrBytes, handler};
use krait_runtime::codecs::{Codec, CodecName};
use krait_runtime::prelude::*;
use krait_text::codec::escape::{Decoder, Dialect, Suspect, push_escaped_above};
use krait_text::edit::push_literal_body;

fn warn_of_suspect(vm: &Vm, decoder: &Decoder, prefix: &str) -> PyResult<()> {
    let (escape, kind) = match decoder.first_suspect {
        Some(Suspect::Unknown(byte)) => (char::from(byte).to_string(), ""),
        Some(Suspect::LargeOctal(code)) => (format!("{code:o}"), "octal "),
        None => return Ok(()),
    };
    let message = format!(
        "{prefix}\"\\{escape}\" is an invalid {kind}escape sequence. Such sequences will not work in the future. "
    );
    vm.warn(DeprecationWarning::class(), &message, 1)
}

fn decode(
    vm: &Vm,
    name: &str,
    dialect: Dialect,
    data: &[u8],
    errors: Option<CodecName>,
    is_final: bool,
) -> PyResult<Decoded> {
    let (codec, mut decoder) = (Codec { name, encoding: None, errors: handler(errors) }, Decoder::new(dialect));
    let decoded =
        codec.decode(vm, data, 0, &mut |input, start, out| Ok(decoder.decode(input, start, is_final, out)))?;
    warn_of_suspect(vm, &decoder, "").map(|()| decoded)
}

#[builtin]
pub mod functions {
    #[signature(data, errors = None, /)]
    fn escape_encode(vm: &Vm, data: &Bytes, _errors: Option<CodecName>) -> PyResult<Encoded> {
        let mut out = TextBuf::new();
        push_literal_body(&mut out, data.text(), b'\'', |_| false);
        Ok((Bytes::from_buf(vm, out)?, data.len()))
    }

    #[signature(data, errors = None, /)]
    fn escape_decode(vm: &Vm, data: TextOrBytes, errors: Option<CodecName>) -> PyResult<Encoded> {
        let (mut decoder, mut out, mut position) = (Decoder::new(Dialect::Bytes), TextBuf::new(), 0);
        while let Err(fault) = decoder.decode(&data.0, position, true, &mut out) {
            match handler(errors) {
                _ if fault.start + 1 == data.0.len() => raise!(vm, ValueError, "Trailing \\ in string"),
                "strict" => raise!(vm, ValueError, "invalid \\x escape at position {}", fault.start),
                "replace" => out.push_char('?'),
                "ignore" => {}
                other => raise!(vm, ValueError, "decoding error; unknown error handling code: {other}"),
            }
            position = fault.end;
        }
        warn_of_suspect(vm, &decoder, "b")?;
        Ok((Bytes::from_buf(vm, out)?, data.0.len()))
    }

    #[signature(str, errors = None, /)]
    fn unicode_escape_encode(vm: &Vm, text: &Str, _errors: Option<CodecName>) -> PyResult<Encoded> {
        let mut out = TextBuf::new();
        push_literal_body(&mut out, text.text(), b'\\', |_| false);
        Ok((Bytes::from_buf(vm, out)?, text.len()))
    }

    #[signature(data, errors = None, r#final = True, /)]
    fn unicode_escape_decode(
        vm: &Vm,
        data: TextOrBytes,
        errors: Option<CodecName>,
        is_final: bool,
    ) -> PyResult<Decoded> {
        decode(vm, "unicodeescape", Dialect::Unicode(krait_unicode::lookup), &data.0, errors, is_final)
    }

    #[signature(str, errors = None, /)]
    fn raw_unicode_escape_encode(vm: &Vm, text: &Str, _errors: Option<CodecName>) -> PyResult<Encoded> {
        let mut out = TextBuf::new();
        push_escaped_above(&mut out, text.text(), 0xff);
        Ok((Bytes::from_buf(vm, out)?, text.len()))
    }

    #[signature(data, errors = None, r#final = True, /)]
    fn raw_unicode_escape_decode(
        vm: &Vm,
        data: TextOrBytes,
        errors: Option<CodecName>,
        is_final: bool,
    ) -> PyResult<Decoded> {
        decode(vm, "rawunicodeescape", Dialect::Raw, &data.0, errors, is_final)
    }
}
