//! C's numbers to and from C's strings, whatever the locale.

use crate::boundary::*;
use crate::c_data::{allocated_copy, store};
use krait_runtime::os::set_errno;
use krait_text::float::{self, Notation, Style};

const ALWAYS_SIGNED: c_int = 1;
const POINT_ZERO: c_int = 2;
const ALTERNATE: c_int = 4;
const UNSIGNED_ZERO: c_int = 8;

fn without_space(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, 9..=13 | 32)).count()..]
}

/// The number that `text` starts with, unless it overflows, and the rest. A base of zero is taken from a prefix.
fn unsigned_prefix(text: &[u8], base: u32) -> (Option<u64>, &[u8]) {
    let is_digit = |byte: u8, base: u32| (2..=36).contains(&base) && char::from(byte).is_digit(base);
    let announced = |letter: u8| [(b'x', 16), (b'o', 8), (b'b', 2)].into_iter().find(|it| it.0 == letter | 0x20);
    let (base, digits) = match *text {
        [b'0', letter, first, ..]
            if let Some((_, named)) = announced(letter)
                && [0, named].contains(&base)
                && is_digit(first, named) =>
        {
            (named, &text[2..])
        }
        // Without a prefix, only zero may start with a zero.
        [b'0', ..] if base == 0 => return (Some(0), &text[text.iter().take_while(|&&byte| byte == b'0').count()..]),
        _ => (if base == 0 { 10 } else { base }, text),
    };
    let (digits, rest) = digits.split_at(digits.iter().take_while(|&&byte| is_digit(byte, base)).count());
    let append =
        |number: u64, &byte: &u8| number.checked_mul(base.into())?.checked_add(char::from(byte).to_digit(base)?.into());
    (digits.iter().try_fold(0, append), rest)
}

fn out_of_range<T>(limit: T) -> T {
    set_errno(libc::ERANGE);
    limit
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyOS_strtoul(text: *const c_char, end: *mut *const c_char, base: c_int) -> u64 {
    let (number, rest) = unsigned_prefix(without_space(CStr::from_ptr(text).to_bytes()), base as u32);
    store(end, rest.as_ptr().cast());
    number.unwrap_or_else(|| out_of_range(u64::MAX))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyOS_strtol(text: *const c_char, end: *mut *const c_char, base: c_int) -> i64 {
    let text = without_space(CStr::from_ptr(text).to_bytes());
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let magnitude = i128::from(PyOS_strtoul(digits.as_ptr().cast(), end, base));
    i64::try_from(if text.starts_with(b"-") { -magnitude } else { magnitude })
        .unwrap_or_else(|_| out_of_range(i64::MAX))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyOS_mystrnicmp(left: *const c_char, right: *const c_char, limit: isize) -> c_int {
    let at = |text: *const c_char, index| c_int::from((*text.offset(index) as u8).to_ascii_lowercase());
    let last = (0..limit).find(|&index| at(left, index) != at(right, index) || at(left, index) == 0);
    last.map_or(0, |index| at(left, index) - at(right, index))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyOS_mystricmp(left: *const c_char, right: *const c_char) -> c_int {
    PyOS_mystrnicmp(left, right, isize::MAX)
}

c_api! { vm =>
    fn PyOS_string_to_double(text: *const c_char, end: *mut *const c_char, overflow: Option<Of<Type>>) -> f64 {
        // Callers point into large documents, so no more is looked at than could be part of a number.
        let is_foreign = |&byte: &u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte);
        let numeral = array(text.cast::<u8>(), entries(text.cast(), is_foreign).count());
        let shown = || String::from_utf8_lossy(array(text.cast(), libc::strnlen(text, 200)));
        let (number, length) = float::parse_prefix(numeral).map_or((-1.0, 0), |it| (it.0, numeral.len() - it.1.len()));
        store(end, text.add(length));
        if length == 0 || end.is_null() && *text.add(length) != 0 {
            raise!(vm, ValueError, "could not convert string to float: '{}'", shown());
        }
        match overflow.filter(|_| number.is_infinite() && numeral[..length].iter().any(u8::is_ascii_digit)) {
            Some(class) => {
                Err(vm.error_with_message(class, format_args!("value too large to convert to float: '{}'", shown())))
            }
            None => Ok(number),
        }
    }

    fn PyOS_double_to_string(number: f64, code: c_int, precision: c_int, flags: c_int, kind: *mut c_int) -> *mut u8 {
        let (code, precision) = (code as u8, size(vm, precision as isize)?);
        let notation = match code {
            b'e' | b'E' => Notation::Exponent(precision),
            b'f' | b'F' => Notation::Fixed(precision),
            b'g' | b'G' => Notation::General(precision.max(1)),
            b'r' if precision == 0 => Notation::Shortest,
            _ => return Err(bad_call(vm)),
        };
        let [alternate, point_zero, unsigned_zero] =
            [ALTERNATE, POINT_ZERO, UNSIGNED_ZERO].map(|flag| flags & flag != 0);
        let (mut out, upper) = (TextBuf::new(), code.is_ascii_uppercase());
        float::write(&mut out, number, Style { notation, alternate, point_zero, unsigned_zero, upper });
        let mut text = out.into_bytes().ok_or_else(|| vm.memory_error())?;
        if flags & ALWAYS_SIGNED != 0 && !text.starts_with(b"-") {
            text.insert(0, b'+');
        }
        store(kind, c_int::from(number.is_infinite()) + 2 * c_int::from(number.is_nan()));
        allocated_copy(vm, &text)
    }
}
