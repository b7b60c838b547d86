//! A safe interface to a zlib stream.
#![allow(unsafe_code)]

use libz_rs_sys as z;
use std::ffi::{CStr, c_int};

/// It is boxed, because the library's state points back to it.
pub struct Stream {
    raw: Box<z::z_stream>,
    is_deflating: bool,
}

/// What a call has done.
#[derive(Clone, Copy)]
pub struct Progress {
    pub status: c_int,
    pub consumed: usize,
    /// Whether the output reached its limit.
    pub is_full: bool,
}

const SIZE: c_int = size_of::<z::z_stream>() as c_int;

pub fn crc32(running: u32, bytes: &[u8]) -> u32 {
    // SAFETY: the pointer and the length are a slice's.
    unsafe { z::crc32_z(running.into(), bytes.as_ptr(), bytes.len()) as u32 }
}

pub fn adler32(running: u32, bytes: &[u8]) -> u32 {
    // SAFETY: as above.
    unsafe { z::adler32_z(running.into(), bytes.as_ptr(), bytes.len()) as u32 }
}

pub fn version() -> String {
    // SAFETY: the version is a static string.
    unsafe { CStr::from_ptr(z::zlibVersion()) }.to_string_lossy().into_owned()
}

impl Stream {
    fn create(is_deflating: bool, initialise: impl FnOnce(&mut z::z_stream) -> c_int) -> Result<Self, c_int> {
        let mut raw = Box::default();
        match initialise(&mut raw) {
            z::Z_OK => Ok(Self { raw, is_deflating }),
            status => Err(status),
        }
    }

    pub fn deflating(
        level: c_int,
        method: c_int,
        window_bits: c_int,
        memory: c_int,
        strategy: c_int,
    ) -> Result<Self, c_int> {
        // SAFETY: the stream is fresh.
        Self::create(true, |raw| unsafe {
            z::deflateInit2_(raw, level, method, window_bits, memory, strategy, z::zlibVersion(), SIZE)
        })
    }

    pub fn inflating(window_bits: c_int) -> Result<Self, c_int> {
        // SAFETY: the stream is fresh.
        Self::create(false, |raw| unsafe { z::inflateInit2_(raw, window_bits, z::zlibVersion(), SIZE) })
    }

    pub fn copy(&mut self) -> Result<Self, c_int> {
        // Copying insists on an output pointer, which it does not use.
        self.raw.next_out = std::ptr::NonNull::dangling().as_ptr();
        // SAFETY: the source is initialised, and the target fresh.
        Self::create(self.is_deflating, |raw| unsafe {
            if self.is_deflating { z::deflateCopy(raw, &mut *self.raw) } else { z::inflateCopy(raw, &*self.raw) }
        })
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> c_int {
        let Ok(length) = dictionary.len().try_into() else { return z::Z_STREAM_ERROR };
        let set = if self.is_deflating { z::deflateSetDictionary } else { z::inflateSetDictionary };
        // SAFETY: the stream is initialised, and the pointer and the length are a slice's.
        unsafe { set(&mut *self.raw, dictionary.as_ptr(), length) }
    }

    /// The library's account of its last error.
    pub fn message(&self) -> Option<String> {
        // SAFETY: a message is a static string.
        (!self.raw.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.raw.msg) }.to_string_lossy().into_owned())
    }

    /// Converts part of `input`, appending at most `room` bytes within the capacity of `out`.
    pub fn run(&mut self, input: &[u8], out: &mut Vec<u8>, room: usize, flush: c_int) -> Progress {
        let clamp = |length: usize| length.min(u32::MAX as usize) as u32;
        let (offered, room) = (clamp(input.len()), clamp(room.min(out.capacity() - out.len())));
        let flush = if offered as usize == input.len() { flush } else { z::Z_NO_FLUSH };
        (self.raw.next_in, self.raw.avail_in) = (input.as_ptr(), offered);
        (self.raw.next_out, self.raw.avail_out) = (out.spare_capacity_mut().as_mut_ptr().cast(), room);
        // SAFETY: the stream is initialised, and stays within the two buffers. It has written what it no longer offers.
        let status = unsafe {
            let status =
                if self.is_deflating { z::deflate(&mut *self.raw, flush) } else { z::inflate(&mut *self.raw, flush) };
            out.set_len(out.len() + (room - self.raw.avail_out) as usize);
            status
        };
        let consumed = (offered - std::mem::take(&mut self.raw.avail_in)) as usize;
        Progress { status, consumed, is_full: std::mem::take(&mut self.raw.avail_out) == 0 }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { if self.is_deflating { z::deflateEnd(&mut *self.raw) } else { z::inflateEnd(&mut *self.raw) } };
    }
}
