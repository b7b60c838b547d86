//! The three families of allocation functions, and the allocators that a host can put behind them.

use crate::boundary::*;
use crate::domains::Domain;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PyMemAllocatorEx {
    context: usize,
    allocate: unsafe extern "C" fn(usize, usize) -> *mut u8,
    allocate_zeroed: unsafe extern "C" fn(usize, usize, usize) -> *mut u8,
    resize: unsafe extern "C" fn(usize, *mut u8, usize) -> *mut u8,
    free: unsafe extern "C" fn(usize, *mut u8),
}

struct Replacements {
    by_domain: [Option<PyMemAllocatorEx>; 3],
    /// What they have allocated outside the raw domain. C also frees blocks that the runtime has allocated for it.
    blocks: BTreeSet<usize>,
}

static HAS_REPLACEMENTS: AtomicBool = AtomicBool::new(false);

fn replacements() -> MutexGuard<'static, Replacements> {
    static REPLACEMENTS: Mutex<Replacements> =
        Mutex::new(Replacements { by_domain: [None; _], blocks: BTreeSet::new() });
    REPLACEMENTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The host's allocator for a block, or for a new one if that is null.
#[inline(always)]
fn replacement(domain: Domain, block: *mut u8) -> Option<PyMemAllocatorEx> {
    #[cold]
    fn look_up(domain: Domain, block: *mut u8) -> Option<PyMemAllocatorEx> {
        let mut replacements = replacements();
        let is_theirs = block.is_null() || domain == Domain::Raw || replacements.blocks.remove(&block.addr());
        replacements.by_domain[domain as usize].filter(|_| is_theirs)
    }
    HAS_REPLACEMENTS.load(Relaxed).then(|| look_up(domain, block)).flatten()
}

/// Records what a host's allocator has given in place of `old`, which stays if it has failed.
#[cold]
fn recorded(domain: Domain, old: *mut u8, new: *mut u8) -> *mut u8 {
    let kept = if new.is_null() { old } else { new };
    if domain != Domain::Raw && !kept.is_null() {
        replacements().blocks.insert(kept.addr());
    }
    new
}

fn is_too_large(size: usize) -> bool {
    isize::try_from(size).is_err()
}

macro_rules! allocators {
    ($($domain:ident: $malloc:ident $calloc:ident $realloc:ident $free:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $malloc(size: usize) -> *mut c_void {
            match replacement(Domain::$domain, null_mut()).filter(|_| !is_too_large(size)) {
                None => Domain::$domain.resize(null_mut(), size).cast(),
                Some(host) => recorded(Domain::$domain, null_mut(), (host.allocate)(host.context, size)).cast(),
            }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $calloc(count: usize, size: usize) -> *mut c_void {
            match replacement(Domain::$domain, null_mut()).filter(|_| !is_too_large(count.saturating_mul(size))) {
                None => Domain::$domain.allocate_zeroed(count.saturating_mul(size)).cast(),
                Some(host) => {
                    recorded(Domain::$domain, null_mut(), (host.allocate_zeroed)(host.context, count, size)).cast()
                }
            }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $realloc(block: *mut c_void, size: usize) -> *mut c_void {
            let block = block.cast();
            if is_too_large(size) {
                return null_mut();
            }
            match replacement(Domain::$domain, block) {
                None => Domain::$domain.resize(block, size).cast(),
                Some(host) => recorded(Domain::$domain, block, (host.resize)(host.context, block, size)).cast(),
            }
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $free(block: *mut c_void) {
            match replacement(Domain::$domain, block.cast()) {
                None => Domain::$domain.free(block.cast()),
                Some(host) => (host.free)(host.context, block.cast()),
            }
        }
    )*};
}

allocators! {
    Raw: PyMem_RawMalloc PyMem_RawCalloc PyMem_RawRealloc PyMem_RawFree;
    Mem: PyMem_Malloc PyMem_Calloc PyMem_Realloc PyMem_Free;
    Object: PyObject_Malloc PyObject_Calloc PyObject_Realloc PyObject_Free;
}

/// Our own allocator, for a host's to pass requests on to. Its context is the domain.
fn own(domain: Domain) -> PyMemAllocatorEx {
    const DOMAINS: [Domain; 3] = [Domain::Raw, Domain::Mem, Domain::Object];

    unsafe extern "C" fn allocate(domain: usize, size: usize) -> *mut u8 {
        DOMAINS[domain].resize(null_mut(), size)
    }
    unsafe extern "C" fn allocate_zeroed(domain: usize, count: usize, size: usize) -> *mut u8 {
        DOMAINS[domain].allocate_zeroed(count.saturating_mul(size))
    }
    unsafe extern "C" fn resize(domain: usize, block: *mut u8, size: usize) -> *mut u8 {
        DOMAINS[domain].resize(block, size)
    }
    unsafe extern "C" fn free(domain: usize, block: *mut u8) {
        DOMAINS[domain].free(block);
    }
    PyMemAllocatorEx { context: domain as usize, allocate, allocate_zeroed, resize, free }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_GetAllocator(domain: Domain, place: *mut PyMemAllocatorEx) {
    place.write(replacements().by_domain[domain as usize].unwrap_or_else(|| own(domain)));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMem_SetAllocator(domain: Domain, allocator: *mut PyMemAllocatorEx) {
    replacements().by_domain[domain as usize] = Some(*allocator);
    HAS_REPLACEMENTS.store(true, Relaxed);
}
