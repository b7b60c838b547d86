//! The C library's idea of letters, for patterns with the `LOCALE` flag.
#![allow(unsafe_code)]

use std::ffi::c_int;

// SAFETY: each takes any value of an unsigned char, and is given no other.
unsafe extern "C" {
    safe fn tolower(byte: c_int) -> c_int;
    safe fn toupper(byte: c_int) -> c_int;
    safe fn isalnum(byte: c_int) -> c_int;
}

pub const CURRENT: krait_regex::Locale = krait_regex::Locale {
    lower: |byte| tolower(byte.into()) as u8,
    upper: |byte| toupper(byte.into()) as u8,
    is_alphanumeric: |byte| isalnum(byte.into()) != 0,
};
