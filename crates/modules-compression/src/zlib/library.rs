//! A safe interface to a zlib stream.
#![allow(unsafe_code)]

use crate::pump::{Codec, Step, narrowed};
use libz_rs_sys as z;
use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::rc::Rc;

/// It is boxed, because the library's state points back to it.
pub struct Stream {
    raw: Box<z::z_stream>,
    pub is_deflating: bool,
    /// For when the stream's header asks for it.
    pub dictionary: Option<Rc<[u8]>>,
}

const SIZE: c_int = size_of::<z::z_stream>() as c_int;

pub fn version() -> String {
    // SAFETY: the version is a static string.
    unsafe { CStr::from_ptr(z::zlibVersion()) }.to_string_lossy().into_owned()
}

impl Stream {
    fn create(is_deflating: bool, initialise: impl FnOnce(&mut z::z_stream) -> c_int) -> Result<Self, c_int> {
        let mut raw = Box::default();
        match initialise(&mut raw) {
            z::Z_OK => Ok(Self { raw, is_deflating, dictionary: None }),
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
        let mut copy = Self::create(self.is_deflating, |raw| unsafe {
            if self.is_deflating { z::deflateCopy(raw, &mut *self.raw) } else { z::inflateCopy(raw, &*self.raw) }
        })?;
        copy.dictionary = self.dictionary.clone();
        Ok(copy)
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
}

pub enum Fault {
    Status(c_int),
    WrongDictionary(c_int),
}

// SAFETY: the library has written the room that it no longer offers.
unsafe impl Codec for Stream {
    type Mode = c_int;
    type Fault = Fault;

    fn step(&mut self, input: &[u8], output: &mut [MaybeUninit<u8>], flush: c_int) -> Step<Fault> {
        let (raw, offered, room) = (&mut *self.raw, narrowed(input.len()), narrowed(output.len()));
        let flush = if offered as usize == input.len() { flush } else { z::Z_NO_FLUSH };
        (raw.next_in, raw.avail_in) = (input.as_ptr(), offered);
        (raw.next_out, raw.avail_out) = (output.as_mut_ptr().cast(), room);
        let is_complete = loop {
            // SAFETY: the stream is initialised, and stays within the two buffers.
            let status = unsafe { if self.is_deflating { z::deflate(raw, flush) } else { z::inflate(raw, flush) } };
            match (status, self.dictionary.as_deref()) {
                (z::Z_NEED_DICT, Some(dictionary)) => {
                    // SAFETY: the stream is initialised, and the pointer and the length are within a slice.
                    match unsafe { z::inflateSetDictionary(raw, dictionary.as_ptr(), narrowed(dictionary.len())) } {
                        z::Z_OK => {}
                        status => break Err(Fault::WrongDictionary(status)),
                    }
                }
                (z::Z_OK | z::Z_BUF_ERROR | z::Z_STREAM_END, _) => break Ok(status == z::Z_STREAM_END),
                _ => break Err(Fault::Status(status)),
            }
        };
        let (unread, unwritten) = (std::mem::take(&mut raw.avail_in), std::mem::take(&mut raw.avail_out));
        Step { consumed: (offered - unread) as usize, produced: (room - unwritten) as usize, is_complete }
    }

    /// Each time that inflating runs out of room, it has to copy its window.
    fn expected_output(&self, input: &[u8], _: c_int) -> usize {
        if self.is_deflating || input.len() < 4 << 10 { 0 } else { input.len().saturating_mul(4) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { if self.is_deflating { z::deflateEnd(&mut *self.raw) } else { z::inflateEnd(&mut *self.raw) } };
    }
}
