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

/// Drops the executable's first segment, which has the relocations that the loader has been through.
pub fn unmap_relocations() {
    unsafe extern "C" fn first_object(info: *mut libc::dl_phdr_info, _: usize, _: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the loader describes segments that stay mapped.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            if let Some(first) =
                headers.iter().find(|header| header.p_type == libc::PT_LOAD).filter(|first| first.p_flags == libc::PF_R)
            {
                let start = std::ptr::with_exposed_provenance(((*info).dlpi_addr + first.p_vaddr) as usize);
                unmap(std::slice::from_raw_parts(start, first.p_filesz as usize));
            }
        }
        1
    }
    // SAFETY: the callback keeps nothing.
    unsafe { libc::dl_iterate_phdr(Some(first_object), std::ptr::null_mut()) };
}
