//! `_codecs`: the registries, and the codecs that the `encodings` package is built on.

mod charmap;
mod escapes;
pub mod multibyte;
mod unicode;

use krait_runtime::codecs::{self, CodecName};
use krait_runtime::prelude::*;

/// The output, and how much of the input it stands for.
type Encoded = (Ref<Bytes>, usize);
type Decoded = (Ref<Str>, usize);

fn handler(errors: Option<CodecName<'_>>) -> &str {
    errors.map_or("strict", |name| name.0)
}

/// Bytes, or a string that stands for its UTF-8.
struct TextOrBytes(Buffer);

impl FromArg<'_> for TextOrBytes {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self(Buffer::of_text_or_bytes(vm, value)?))
    }
}

fn convert(
    vm: &Vm,
    conversion: Conversion,
    input: &Value,
    encoding: Option<CodecName>,
    errors: Option<CodecName>,
) -> PyResult {
    let encoding = encoding.map_or("utf-8", |name| name.0);
    codecs::apply(vm, &*codecs::lookup(vm, encoding)?, conversion, input, encoding, errors.map(|name| name.0))
}

/// The registry of codecs, and the built-in ones.
#[builtin(module = "_codecs", with(charmap::functions, escapes::functions, unicode::functions, unicode::ordered))]
pub mod module {
    /// Add a function that takes an encoding's name and returns its CodecInfo, or None.
    fn register(vm: &Vm, search_function: &Value) -> PyResult<()> {
        codecs::register(vm, search_function)
    }

    /// Remove a search function, if it is registered, and forget the codecs that have been found.
    fn unregister(vm: &Vm, search_function: &Value) {
        codecs::unregister(vm, search_function);
    }

    /// Return the CodecInfo of an encoding, or raise LookupError.
    fn lookup(vm: &Vm, encoding: CodecName) -> PyResult<Ref<Tuple>> {
        codecs::lookup(vm, encoding.0)
    }

    /// Encode obj with any codec.
    #[signature(obj, encoding = "utf-8", errors = "strict")]
    fn encode(vm: &Vm, obj: &Value, encoding: Option<CodecName>, errors: Option<CodecName>) -> PyResult {
        convert(vm, Conversion::Encode, obj, encoding, errors)
    }

    /// Decode obj with any codec.
    #[signature(obj, encoding = "utf-8", errors = "strict")]
    fn decode(vm: &Vm, obj: &Value, encoding: Option<CodecName>, errors: Option<CodecName>) -> PyResult {
        convert(vm, Conversion::Decode, obj, encoding, errors)
    }

    /// Name a function that takes a UnicodeError and returns a replacement and the position to go on from.
    fn register_error(vm: &Vm, errors: CodecName, handler: &Value) -> PyResult<()> {
        codecs::register_error(vm, errors.0, handler)
    }

    /// Remove an error handler, and return whether there was one.
    fn _unregister_error(vm: &Vm, errors: CodecName) -> PyResult<bool> {
        codecs::unregister_error(vm, errors.0)
    }

    /// Return the error handler of that name, or raise LookupError.
    fn lookup_error(vm: &Vm, name: CodecName) -> PyResult {
        codecs::lookup_error(vm, name.0)
    }

    #[signature(data, errors = None, /)]
    fn readbuffer_encode(vm: &Vm, data: TextOrBytes, _errors: Option<CodecName>) -> PyResult<Encoded> {
        Ok((vm.new_bytes(&data.0)?, data.0.len()))
    }
}
