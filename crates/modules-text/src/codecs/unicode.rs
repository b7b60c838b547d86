//! The UTF encodings, ASCII and Latin-1.

use super::{Decoded, Encoded, handler};
use krait_runtime::codecs::{self, Codec, CodecName};
use krait_runtime::prelude::*;
use krait_text::codec::{Encoding, Endian, utf7};

fn encode(vm: &Vm, encoding: Encoding, text: &Str, errors: Option<CodecName>) -> PyResult<Encoded> {
    Ok((codecs::encode_with(vm, encoding, text, handler(errors))?, text.len()))
}

type Family = fn(Endian) -> Encoding;

fn encode_in_order(
    vm: &Vm,
    family: Family,
    text: &Str,
    errors: Option<CodecName>,
    byteorder: i32,
) -> PyResult<Encoded> {
    match byteorder {
        0 => Ok((codecs::encode_marked(vm, family(Endian::NATIVE), text, handler(errors))?, text.len())),
        _ => encode(vm, family(codecs::endian(byteorder)), text, errors),
    }
}

macro_rules! codecs {
    (
        fixed: $($encode:ident $decode:ident $encoding:expr,)*;
        marked: $($encode_marked:ident $decode_marked:ident $decode_reporting:ident $family:expr,)*
    ) => {
        #[builtin]
        pub mod ordered {
            $(
                #[signature(str, errors = None, /)]
                fn $encode(vm: &Vm, text: &Str, errors: Option<CodecName>) -> PyResult<Encoded> {
                    encode(vm, $encoding, text, errors)
                }

                #[signature(data, errors = None, r#final = False, /)]
                fn $decode(vm: &Vm, data: Buffer, errors: Option<CodecName>, is_final: bool) -> PyResult<Decoded> {
                    codecs::decode_with(vm, $encoding, &data, handler(errors), is_final)
                }
            )*
            $(
                #[signature(str, errors = None, byteorder = 0, /)]
                fn $encode_marked(vm: &Vm, text: &Str, errors: Option<CodecName>, byteorder: i32) -> PyResult<Encoded> {
                    encode_in_order(vm, $family, text, errors, byteorder)
                }

                #[signature(data, errors = None, r#final = False, /)]
                fn $decode_marked(vm: &Vm, data: Buffer, errors: Option<CodecName>, is_final: bool) -> PyResult<Decoded> {
                    codecs::decode_in_order(vm, $family, &data, handler(errors), 0, is_final).map(|(text, consumed, _)| (text, consumed))
                }

                #[signature(data, errors = None, byteorder = 0, r#final = False, /)]
                fn $decode_reporting(
                    vm: &Vm,
                    data: Buffer,
                    errors: Option<CodecName>,
                    byteorder: i32,
                    is_final: bool,
                ) -> PyResult<(Ref<Str>, usize, i32)> {
                    codecs::decode_in_order(vm, $family, &data, handler(errors), byteorder, is_final)
                }
            )*
        }
    };
}

codecs! {
    fixed:
        utf_8_encode utf_8_decode Encoding::Utf8,
        utf_16_le_encode utf_16_le_decode Encoding::Utf16(Endian::Little),
        utf_16_be_encode utf_16_be_decode Encoding::Utf16(Endian::Big),
        utf_32_le_encode utf_32_le_decode Encoding::Utf32(Endian::Little),
        utf_32_be_encode utf_32_be_decode Encoding::Utf32(Endian::Big),;
    marked:
        utf_16_encode utf_16_decode utf_16_ex_decode Encoding::Utf16,
        utf_32_encode utf_32_decode utf_32_ex_decode Encoding::Utf32,
}

#[builtin]
pub mod functions {
    #[signature(str, errors = None, /)]
    fn ascii_encode(vm: &Vm, text: &Str, errors: Option<CodecName>) -> PyResult<Encoded> {
        encode(vm, Encoding::Ascii, text, errors)
    }

    #[signature(data, errors = None, /)]
    fn ascii_decode(vm: &Vm, data: Buffer, errors: Option<CodecName>) -> PyResult<Decoded> {
        codecs::decode_with(vm, Encoding::Ascii, &data, handler(errors), true)
    }

    #[signature(str, errors = None, /)]
    pub fn latin_1_encode(vm: &Vm, text: &Str, errors: Option<CodecName>) -> PyResult<Encoded> {
        encode(vm, Encoding::Latin1, text, errors)
    }

    #[signature(data, errors = None, /)]
    pub fn latin_1_decode(vm: &Vm, data: Buffer, errors: Option<CodecName>) -> PyResult<Decoded> {
        codecs::decode_with(vm, Encoding::Latin1, &data, handler(errors), true)
    }

    #[signature(str, errors = None, /)]
    fn utf_7_encode(vm: &Vm, text: &Str, _errors: Option<CodecName>) -> PyResult<Encoded> {
        let mut out = TextBuf::new();
        utf7::encode(text.text(), &mut out);
        Ok((Bytes::from_buf(vm, out)?, text.len()))
    }

    #[signature(data, errors = None, r#final = False, /)]
    fn utf_7_decode(vm: &Vm, data: Buffer, errors: Option<CodecName>, is_final: bool) -> PyResult<Decoded> {
        let codec = Codec { name: "utf7", encoding: None, errors: handler(errors) };
        codec.decode(vm, &data, 0, &mut |input, start, out| Ok(utf7::decode(input, start, is_final, out)))
    }
}
