//! The registries of codecs and error handlers.

use crate::boundary::*;
use crate::c_data::bad_argument;
use krait_runtime::codecs::{self, lookup, lookup_error};

fn convert(vm: &Vm, conversion: Conversion, input: &Value, encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    let encoding = encoding.ok_or_else(|| bad_argument(vm))?;
    codecs::apply(vm, &*lookup(vm, encoding)?, conversion, input, encoding, errors)
}

fn info(vm: &Vm, encoding: Option<Utf8>) -> PyResult<Ref<Tuple>> {
    lookup(vm, encoding.ok_or_else(|| bad_argument(vm))?)
}

/// One of the four items of an encoding's `CodecInfo`.
fn part(vm: &Vm, encoding: Option<Utf8>, index: usize) -> PyResult {
    Ok(info(vm, encoding)?[index].clone())
}

fn instantiate(vm: &Vm, class: &Value, stream: Option<Arg>, errors: Option<Utf8>) -> PyResult {
    let arguments = stream.as_deref().cloned().into_iter().chain(errors.map(|errors| errors.into_value(vm)));
    vm.call(class, &arguments.collect::<Vec<_>>())
}

fn handle(vm: &Vm, handler: &str, exception: &Value) -> PyResult {
    vm.call_with(&lookup_error(vm, handler)?, &[exception])
}

c_api! { vm =>
    fn PyCodec_Register(searcher: Arg) -> () { codecs::register(vm, &searcher) }

    fn PyCodec_Unregister(searcher: Arg) -> () {
        codecs::unregister(vm, &searcher);
        Ok(())
    }

    fn PyCodec_KnownEncoding(encoding: Option<Utf8>) -> bool {
        Ok(encoding.is_some_and(|encoding| lookup(vm, encoding).is_ok()))
    }

    fn PyCodec_Encode(input: Arg, encoding: Option<Utf8>, errors: Option<Utf8>) -> Value {
        convert(vm, Conversion::Encode, &input, encoding, errors)
    }

    fn PyCodec_Decode(input: Arg, encoding: Option<Utf8>, errors: Option<Utf8>) -> Value {
        convert(vm, Conversion::Decode, &input, encoding, errors)
    }

    fn PyCodec_Encoder(encoding: Option<Utf8>) -> Value { part(vm, encoding, 0) }
    fn PyCodec_Decoder(encoding: Option<Utf8>) -> Value { part(vm, encoding, 1) }

    fn PyCodec_IncrementalEncoder(encoding: Option<Utf8>, errors: Option<Utf8>) -> Value {
        instantiate(vm, &vm.getattr(info(vm, encoding)?.as_value(), name!(vm, "incrementalencoder"))?, None, errors)
    }

    fn PyCodec_IncrementalDecoder(encoding: Option<Utf8>, errors: Option<Utf8>) -> Value {
        instantiate(vm, &vm.getattr(info(vm, encoding)?.as_value(), name!(vm, "incrementaldecoder"))?, None, errors)
    }

    fn PyCodec_StreamReader(encoding: Option<Utf8>, stream: Arg, errors: Option<Utf8>) -> Value {
        instantiate(vm, &part(vm, encoding, 2)?, Some(stream), errors)
    }

    fn PyCodec_StreamWriter(encoding: Option<Utf8>, stream: Arg, errors: Option<Utf8>) -> Value {
        instantiate(vm, &part(vm, encoding, 3)?, Some(stream), errors)
    }

    fn PyCodec_RegisterError(name: Utf8, handler: Arg) -> () { codecs::register_error(vm, name, &handler) }
    fn PyCodec_LookupError(name: Option<Utf8>) -> Value { lookup_error(vm, name.unwrap_or("strict")) }
    fn PyCodec_StrictErrors(exception: Arg) -> Value { handle(vm, "strict", &exception) }
    fn PyCodec_IgnoreErrors(exception: Arg) -> Value { handle(vm, "ignore", &exception) }
    fn PyCodec_ReplaceErrors(exception: Arg) -> Value { handle(vm, "replace", &exception) }
    fn PyCodec_XMLCharRefReplaceErrors(exception: Arg) -> Value { handle(vm, "xmlcharrefreplace", &exception) }
    fn PyCodec_BackslashReplaceErrors(exception: Arg) -> Value { handle(vm, "backslashreplace", &exception) }
    fn PyCodec_NameReplaceErrors(exception: Arg) -> Value { handle(vm, "namereplace", &exception) }
}
