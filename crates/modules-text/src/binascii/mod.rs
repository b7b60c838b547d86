//! `binascii`: bytes to and from printable text, and checksums.

mod base64;
mod quoted;
mod uu;

use krait_runtime::prelude::*;
use krait_runtime::types::hex_string;
use std::num::Wrapping;

static ERROR: ErrorClass = ErrorClass { name: "binascii.Error", base: ValueError::class, doc: "" };
static INCOMPLETE: ErrorClass = ErrorClass { name: "binascii.Incomplete", base: Exception::class, doc: "" };

/// Bytes, or a string of ASCII.
struct Printable(Buffer);

impl FromArg<'_> for Printable {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if value.downcast::<Str>().is_some_and(|text| !text.is_ascii()) {
            return Err(error!(vm, ValueError, "string argument should contain only ASCII characters").into());
        }
        let refuse =
            |_| error!(vm, TypeError, "argument should be bytes, buffer or ASCII string, not '{}'", value.type_name());
        Ok(Self(Buffer::of_text_or_bytes(vm, value).map_err(refuse)?))
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

/// Conversions between bytes and printable text.
#[builtin(module = "binascii")]
pub mod module {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "Error", ERROR.get(vm)?);
        module.add(vm, "Incomplete", INCOMPLETE.get(vm)?);
        Ok(())
    }

    /// Decode Base64. Other characters are skipped, unless strict_mode is set.
    #[signature(data, /, *, strict_mode = False)]
    fn a2b_base64(vm: &Vm, data: Printable, strict_mode: bool) -> PyResult<Ref<Bytes>> {
        let padding = data.0.iter().rev().take_while(|&&byte| byte == b'=').count();
        let capacity = (data.0.len() - padding) * 3 / 4;
        Bytes::build(vm, capacity, |out| {
            base64::decode(&data.0, strict_mode, out).map_err(|message| ERROR.error(vm, message))
        })
    }

    /// Encode as one line of Base64.
    #[signature(data, /, *, newline = True)]
    fn b2a_base64(vm: &Vm, data: Buffer, newline: bool) -> PyResult<Ref<Bytes>> {
        let length = data.len().div_ceil(3) * 4;
        Bytes::build(vm, length + usize::from(newline), |out| {
            base64::encode(&data, &mut out[..length]);
            out[length..].fill(b'\n');
            Ok(out.len())
        })
    }

    /// Decode one line of uuencoded data.
    fn a2b_uu(vm: &Vm, data: Printable) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(&uu::decode(&data.0).map_err(|message| ERROR.error(vm, message))?)
    }

    /// Encode at most 45 bytes as a uuencoded line, with backticks for zeros if asked.
    #[signature(data, /, *, backtick = False)]
    fn b2a_uu(vm: &Vm, data: Buffer, backtick: bool) -> PyResult<Ref<Bytes>> {
        if data.len() > 45 {
            return Err(ERROR.error(vm, "At most 45 bytes at once"));
        }
        vm.new_bytes(&uu::encode(&data, backtick))
    }

    /// Decode quoted-printable data. In a header, an underscore is a space.
    #[signature(data, header = False)]
    fn a2b_qp(vm: &Vm, data: Printable, header: bool) -> PyResult<Ref<Bytes>> {
        Bytes::build(vm, data.0.len(), |out| Ok(quoted::decode(&data.0, header, out)))
    }

    /// Encode as quoted-printable. Line breaks are kept if istext is set, and white space unless quotetabs is.
    #[signature(data, quotetabs = False, istext = True, header = False)]
    fn b2a_qp(vm: &Vm, data: Buffer, quotetabs: bool, istext: bool, header: bool) -> PyResult<Ref<Bytes>> {
        Bytes::from_buf(vm, quoted::encode(&data, quotetabs, istext, header))
    }

    /// Return two hexadecimal digits for each byte, with sep between groups of bytes_per_sep.
    #[signature(data, sep, bytes_per_sep = 1)]
    fn b2a_hex(vm: &Vm, data: Buffer, sep: Option<&Value>, bytes_per_sep: i32) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(hex_string(vm, &data, sep, bytes_per_sep)?.storage())
    }

    /// The same as b2a_hex.
    #[signature(data, sep, bytes_per_sep = 1)]
    fn hexlify(vm: &Vm, data: Buffer, sep: Option<&Value>, bytes_per_sep: i32) -> PyResult<Ref<Bytes>> {
        b2a_hex(vm, data, sep, bytes_per_sep)
    }

    /// Return the bytes that pairs of hexadecimal digits spell.
    fn a2b_hex(vm: &Vm, hexstr: Printable) -> PyResult<Ref<Bytes>> {
        let (pairs, []) = hexstr.0.as_chunks() else { return Err(ERROR.error(vm, "Odd-length string")) };
        Bytes::build(vm, pairs.len(), |out| match krait_runtime::types::read_hex_pairs(pairs, out) {
            true => Ok(pairs.len()),
            false => Err(ERROR.error(vm, "Non-hexadecimal digit found")),
        })
    }

    /// The same as a2b_hex.
    fn unhexlify(vm: &Vm, hexstr: Printable) -> PyResult<Ref<Bytes>> {
        a2b_hex(vm, hexstr)
    }

    /// Continue a 16-bit CRC with the polynomial 0x1021.
    fn crc_hqx(data: Buffer, crc: Wrapping<u32>) -> u16 {
        let shift = |crc: u16, _| crc << 1 ^ if crc >> 15 == 0 { 0 } else { 0x1021 };
        data.iter().fold(crc.0 as u16, |crc, &byte| (0..8).fold(crc ^ u16::from(byte) << 8, shift))
    }

    /// Start or continue a CRC-32.
    #[signature(data, crc = 0, /)]
    fn crc32(data: Buffer, crc: Option<Wrapping<u32>>) -> u32 {
        zlib_rs::crc32::crc32(crc.map_or(0, |crc| crc.0), &data)
    }
}
