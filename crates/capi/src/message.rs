//! `PyUnicode_FromFormat` and its `printf`-like notation.

use crate::boundary::*;
use crate::variadic::{VaList, variadic};

#[derive(Default)]
struct Conversion {
    is_left_aligned: bool,
    is_zero_padded: bool,
    is_alternate: bool,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
}

fn take_if(format: &mut &[u8], wanted: &[u8]) -> Option<u8> {
    format.first().filter(|byte| wanted.contains(byte))?;
    format.split_off_first().copied()
}

unsafe fn take_number(format: &mut &[u8], values: &mut VaList) -> i32 {
    if take_if(format, b"*").is_some() {
        return values.word() as i32;
    }
    let digits = std::iter::from_fn(|| take_if(format, b"0123456789"));
    digits.fold(0, |number: i32, digit| number.saturating_mul(10).saturating_add((digit - b'0').into()))
}

impl Conversion {
    unsafe fn parse(format: &mut &[u8], values: &mut VaList) -> Self {
        let mut conversion = Self::default();
        while let Some(flag) = take_if(format, b"-0#") {
            conversion.is_left_aligned |= flag == b'-';
            conversion.is_zero_padded |= flag == b'0';
            conversion.is_alternate |= flag == b'#';
        }
        let width = take_number(format, values);
        conversion.is_left_aligned |= width < 0;
        conversion.width = width.unsigned_abs() as usize;
        conversion.precision = take_if(format, b".").and_then(|_| take_number(format, values).try_into().ok());
        while take_if(format, b"lztj").is_some() {
            conversion.is_long = true;
        }
        conversion
    }

    fn integer(&self, code: u8, word: u64) -> String {
        let signed = if self.is_long { word.cast_signed() } else { (word as i32).into() };
        let unsigned = if self.is_long { word } else { (word as u32).into() };
        let (sign, digits) = match code {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => ("", format!("{unsigned:x}")),
            b'X' => ("", format!("{unsigned:X}")),
            _ => (if signed < 0 { "-" } else { "" }, signed.unsigned_abs().to_string()),
        };
        let padded =
            if self.is_zero_padded && !self.is_left_aligned { self.width.saturating_sub(sign.len()) } else { 0 };
        format!("{sign}{}{digits}", "0".repeat(padded.max(self.precision.unwrap_or(0)).saturating_sub(digits.len())))
    }

    unsafe fn c_string(&self, vm: &Vm, text: *const c_char) -> PyResult<Ref<Str>> {
        let length = self.precision.map_or_else(|| libc::strlen(text), |precision| libc::strnlen(text, precision));
        vm.decode(array(text.cast(), length), "utf-8", "replace")
    }

    fn class_name(&self, vm: &Vm, class: &Type) -> String {
        let (name, qualname) = (class.full_name(vm), class.__qualname__(vm).to_string());
        match name.strip_suffix(&format!(".{qualname}")) {
            Some(module) if self.is_alternate => format!("{module}:{qualname}"),
            _ => name,
        }
    }

    unsafe fn convert(&self, vm: &Vm, code: u8, values: &mut VaList) -> PyResult<Ref<Str>> {
        let text = match code {
            b'%' => return Ok(vm.new_str("%")),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => return Str::from_utf8(vm, &self.integer(code, values.word())),
            b'p' => return Ok(vm.new_str(&format!("{:#x}", values.word()))),
            b'c' => match values.word() as u32 {
                code @ ..=0x10_ffff => return Ok(Str::from_char(vm, code)),
                _ => raise!(vm, OverflowError, "character argument not in range(0x110000)"),
            },
            b's' => return self.c_string(vm, values.pointer()),
            b'V' => match (Option::<Of<Str>>::from_c(vm, values.pointer())?, values.pointer()) {
                (Some(text), _) => text.to_ref(),
                (None, fallback) => return self.c_string(vm, fallback),
            },
            b'U' => Of::<Str>::from_c(vm, values.pointer())?.to_ref(),
            b'S' => vm.str(&*Arg::from_c(vm, values.pointer())?)?,
            b'R' => vm.repr(&*Arg::from_c(vm, values.pointer())?)?,
            b'A' => vm.ascii(&*Arg::from_c(vm, values.pointer())?)?,
            b'T' => vm.new_str(&self.class_name(vm, Arg::from_c(vm, values.pointer())?.class())),
            b'N' => vm.new_str(&self.class_name(vm, Of::<Type>::from_c(vm, values.pointer())?)),
            _ => raise!(vm, SystemError, "invalid format string: %{}", char::from(code)),
        };
        text.substring(vm, 0..text.len().min(self.precision.unwrap_or(usize::MAX)))
    }
}

pub unsafe fn format_message(vm: &Vm, format: &CStr, mut values: VaList) -> PyResult<Ref<Str>> {
    let (mut format, mut message) = (format.to_bytes(), TextBuf::new());
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            message.push(byte.into());
            continue;
        }
        let conversion = Conversion::parse(&mut format, &mut values);
        let text = conversion.convert(vm, format.split_off_first().copied().unwrap_or(0), &mut values)?;
        let padding = " ".repeat(conversion.width.saturating_sub(text.len()));
        let (before, after) = if conversion.is_left_aligned { ("", &*padding) } else { (&*padding, "") };
        message.push_str(before);
        message.push_text(text.text());
        message.push_str(after);
    }
    Str::from_buf(vm, message)
}

c_api! { vm =>
    fn PyUnicode_FromFormatV(format: &'static CStr, values: VaList) -> Ref<Str> { format_message(vm, format, values) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyOS_vsnprintf(
    out: *mut c_char,
    size: usize,
    format: *const c_char,
    values: *mut VaList,
) -> c_int {
    unsafe extern "C" {
        fn vsnprintf(out: *mut c_char, size: usize, format: *const c_char, values: *mut VaList) -> c_int;
    }
    vsnprintf(out, size, format, values)
}

variadic! {
    PyUnicode_FromFormat(1) => PyUnicode_FromFormatV;
    PyOS_snprintf(3) => PyOS_vsnprintf;
}
