//! A safe interface to a bzip2 stream.
#![allow(unsafe_code)]

use crate::pump::{Codec, Step, narrowed};
use bzip2_sys as bz;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// It is boxed, because the library's state points back to it.
pub struct Stream {
    raw: Box<bz::bz_stream>,
    is_compressing: bool,
    /// The library cannot go on from an error.
    has_failed: bool,
}

impl Stream {
    /// A compressor if there is a level, or else a decompressor.
    pub fn new(level: Option<c_int>) -> Result<Self, c_int> {
        // SAFETY: the struct has only numbers and optional pointers, and all zeros is how the library wants it.
        let (raw, status) = unsafe {
            let mut raw = Box::<bz::bz_stream>::new_zeroed().assume_init();
            let status = match level {
                Some(level) => bz::BZ2_bzCompressInit(&mut *raw, level, 0, 0),
                None => bz::BZ2_bzDecompressInit(&mut *raw, 0, 0),
            };
            (raw, status)
        };
        if status == bz::BZ_OK {
            Ok(Self { raw, is_compressing: level.is_some(), has_failed: false })
        } else {
            Err(status)
        }
    }
}

pub enum Fault {
    Status(c_int),
    AlreadyFailed,
}

// SAFETY: the library has written the room that it no longer offers.
unsafe impl Codec for Stream {
    /// Whether to end the stream.
    type Mode = bool;
    type Fault = Fault;

    fn step(&mut self, input: &[u8], output: &mut [MaybeUninit<u8>], is_last: bool) -> Step<Fault> {
        if self.has_failed {
            return Step { consumed: 0, produced: 0, is_complete: Err(Fault::AlreadyFailed) };
        } else if self.is_compressing && !is_last && input.is_empty() {
            // The library takes a call that can make no progress for a mistake.
            return Step { consumed: 0, produced: 0, is_complete: Ok(false) };
        }
        let (raw, offered, room) = (&mut *self.raw, narrowed(input.len()), narrowed(output.len()));
        (raw.next_in, raw.avail_in) = (input.as_ptr().cast_mut().cast(), offered);
        (raw.next_out, raw.avail_out) = (output.as_mut_ptr().cast(), room);
        let action = if is_last { bz::BZ_FINISH } else { bz::BZ_RUN };
        // SAFETY: the stream is initialised, and stays within the two buffers.
        let status =
            unsafe { if self.is_compressing { bz::BZ2_bzCompress(raw, action) } else { bz::BZ2_bzDecompress(raw) } };
        self.has_failed = status < 0;
        Step {
            consumed: (offered - raw.avail_in) as usize,
            produced: (room - raw.avail_out) as usize,
            is_complete: if self.has_failed { Err(Fault::Status(status)) } else { Ok(status == bz::BZ_STREAM_END) },
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let raw = &mut *self.raw;
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { if self.is_compressing { bz::BZ2_bzCompressEnd(raw) } else { bz::BZ2_bzDecompressEnd(raw) } };
    }
}
