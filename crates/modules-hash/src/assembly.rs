//! The functions for which OpenSSL's assembly is about a fifth faster than any crate.
//!
//! These entry points work on a plain struct. Unlike the general interface they need no start-up and allocate nothing.
#![allow(unsafe_code)]

use super::Hasher;
use std::ffi::c_int;

/// OpenSSL's `MD5_CTX`.
#[derive(Clone)]
#[repr(C)]
pub struct Md5([u32; 23]);

unsafe extern "C" {
    safe fn MD5_Init(state: &mut Md5) -> c_int;
    fn MD5_Update(state: &mut Md5, bytes: *const u8, length: usize) -> c_int;
    fn MD5_Final(digest: &mut [u8; 16], state: &mut Md5) -> c_int;
}

impl Default for Md5 {
    fn default() -> Self {
        let mut state = Self([0; _]);
        MD5_Init(&mut state);
        state
    }
}

impl Hasher for Md5 {
    fn absorb(&mut self, bytes: &[u8]) {
        // SAFETY: the state has been initialised, and the length is the slice's.
        unsafe { MD5_Update(self, bytes.as_ptr(), bytes.len()) };
    }

    fn finish(&self, out: &mut [u8]) {
        let mut digest = [0; _];
        // SAFETY: the state has been initialised.
        unsafe { MD5_Final(&mut digest, &mut self.clone()) };
        out.copy_from_slice(&digest);
    }
}

macro_rules! wide_sha {
    ($($name:ident)*) => {$(
        #[derive(Clone, Default)]
        pub struct $name(openssl::sha::$name);

        impl Hasher for $name {
            fn absorb(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }

            fn finish(&self, out: &mut [u8]) {
                out.copy_from_slice(&self.0.clone().finish());
            }
        }
    )*};
}

wide_sha!(Sha384 Sha512);
