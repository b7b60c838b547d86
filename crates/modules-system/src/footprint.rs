//! Keeps the parts of the executable that are read once from staying in the process's memory.
//!
//! For one fault the kernel maps up to half a megabyte of a file, and all of that counts as the process's. Pages that are
//! dropped here stay in the page cache, and come back if they are touched again.
#![allow(unsafe_code)]

const PAGE_SIZE: usize = 4096;

/// `bytes` must be a constant of the executable that holds no addresses, so that the loader has not written to it.
pub(crate) fn unmap(bytes: &'static [u8]) {
    let start = bytes.as_ptr().wrapping_add(bytes.as_ptr().align_offset(PAGE_SIZE));
    let length = bytes.as_ptr_range().end.addr().saturating_sub(start.addr()) / PAGE_SIZE * PAGE_SIZE;
    // SAFETY: the pages are a clean, private mapping of a file, so they read the same afterwards.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}

/// Makes a fault in `bytes`, a constant of the executable, map nothing outside them. A fault stays within one mapping, and
/// any advice of their own makes them one.
pub(crate) fn fence(bytes: &'static [u8]) {
    let skipped = bytes.as_ptr().addr() % PAGE_SIZE;
    let start = bytes.as_ptr().wrapping_sub(skipped);
    // SAFETY: the advice changes no contents, and a core dump leaves out a file's constants anyway.
    unsafe { libc::madvise(start.cast_mut().cast(), skipped + bytes.len(), libc::MADV_DONTDUMP) };
}
