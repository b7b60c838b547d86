//! The punctuation of numbers in the C library's current locale.
#![allow(unsafe_code)]

use crate::prelude::*;
use krait_text::spec::Punctuation;
use std::ffi::CStr;

pub struct Numeric {
    point: Ref<Str>,
    separator: Ref<Str>,
    groups: Vec<u8>,
}

impl Numeric {
    pub fn current(vm: &Vm) -> PyResult<Self> {
        // SAFETY: the record and its strings are valid until the locale changes, and they are copied at once.
        let [point, separator, groups] = unsafe {
            let record = &*libc::localeconv();
            [record.decimal_point, record.thousands_sep, record.grouping]
                .map(|text| CStr::from_ptr(text).to_bytes().to_vec())
        };
        let decode = |bytes: &[u8]| vm.decode(bytes, "utf-8", "surrogateescape");
        Ok(Self { point: decode(&point)?, separator: decode(&separator)?, groups })
    }

    pub fn punctuation(&self) -> Punctuation<'_> {
        Punctuation { point: self.point.text(), separator: self.separator.text(), groups: &self.groups }
    }
}
