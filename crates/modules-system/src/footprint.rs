//! Letting go of parts of the executable that are read once.
//!
//! The kernel maps far more of a file than a fault asks for, and all of it counts as the process's memory. Pages that
//! are dropped here stay in the page cache, and come back if they are touched again.
#![allow(unsafe_code)]

const PAGE_SIZE: usize = 4096;

/// `bytes` must be a constant of the executable that holds no addresses, so that the loader has not written to it.
pub(crate) fn unmap(bytes: &'static [u8]) {
    let start = bytes.as_ptr().wrapping_add(bytes.as_ptr().align_offset(PAGE_SIZE));
    let length = bytes.as_ptr_range().end.addr().saturating_sub(start.addr()) / PAGE_SIZE * PAGE_SIZE;
    // SAFETY: the pages are a clean, private mapping of a file, so they read the same afterwards.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}
