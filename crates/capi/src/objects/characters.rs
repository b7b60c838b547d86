//! The tables and functions behind the macros that classify characters.

use crate::boundary::*;
use krait_text::split::Flavor;
use krait_unicode::case::{self, Case};
use krait_unicode::{self as unicode, Version};

macro_rules! table {
    (|$byte:ident| $entry:expr) => {{
        let (mut table, mut index) = ([0; _], 0);
        while index < table.len() {
            let $byte = index as u8;
            table[index] = $entry;
            index += 1;
        }
        table
    }};
}

#[unsafe(no_mangle)]
static _Py_ctype_tolower: [u8; 256] = table!(|byte| byte.to_ascii_lowercase());

#[unsafe(no_mangle)]
static _Py_ctype_toupper: [u8; 256] = table!(|byte| byte.to_ascii_uppercase());

#[unsafe(no_mangle)]
static _Py_ascii_whitespace: [u8; 128] = table!(|byte| matches!(byte, 9..=13 | 28..=32) as u8);

#[unsafe(no_mangle)]
static _Py_ctype_table: [u32; 256] = table!(|byte| byte.is_ascii_lowercase() as u32
    | (byte.is_ascii_uppercase() as u32) << 1
    | (byte.is_ascii_digit() as u32) << 2
    | (matches!(byte, 9..=13 | 32) as u32) << 3
    | (byte.is_ascii_hexdigit() as u32) << 4);

#[unsafe(no_mangle)]
static Py_hexdigits: Constant<*const c_char> = Constant(c"0123456789abcdef".as_ptr());

/// These need no interpreter, and are called without its lock.
macro_rules! of_characters {
    ($(fn $name:ident($code:ident: u32) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($code: u32) -> $result {
            // Numbers past the last character are like that one, which is unassigned.
            let $code = $code.min(char::MAX.into());
            $body
        }
    )*};
}

of_characters! {
    fn _PyUnicode_IsAlpha(code: u32) -> c_int { unicode::has(code, unicode::ALPHA).into() }
    fn _PyUnicode_IsDecimalDigit(code: u32) -> c_int { unicode::has(code, unicode::DECIMAL).into() }
    fn _PyUnicode_IsDigit(code: u32) -> c_int { unicode::has(code, unicode::DIGIT).into() }
    fn _PyUnicode_IsNumeric(code: u32) -> c_int { unicode::has(code, unicode::NUMERIC).into() }
    fn _PyUnicode_IsLowercase(code: u32) -> c_int { unicode::has(code, unicode::LOWER).into() }
    fn _PyUnicode_IsUppercase(code: u32) -> c_int { unicode::has(code, unicode::UPPER).into() }
    fn _PyUnicode_IsTitlecase(code: u32) -> c_int { unicode::has(code, unicode::TITLE).into() }
    fn _PyUnicode_IsPrintable(code: u32) -> c_int { unicode::is_printable(code).into() }
    fn _PyUnicode_IsWhitespace(code: u32) -> c_int { Flavor::Str.is_space(code).into() }
    fn _PyUnicode_IsLinebreak(code: u32) -> c_int { Flavor::Str.is_line_break(code).into() }
    fn _PyUnicode_ToLowercase(code: u32) -> u32 { case::simple(code, Case::Lower) }
    fn _PyUnicode_ToUppercase(code: u32) -> u32 { case::simple(code, Case::Upper) }
    fn _PyUnicode_ToTitlecase(code: u32) -> u32 { case::simple(code, Case::Title) }
    fn _PyUnicode_ToDecimalDigit(code: u32) -> c_int { unicode::decimal(code).map_or(-1, Into::into) }
    fn _PyUnicode_ToDigit(code: u32) -> c_int { unicode::digit(code).map_or(-1, Into::into) }
    fn _PyUnicode_ToNumeric(code: u32) -> f64 { Version::Current.numeric(code).unwrap_or(-1.0) }
}
