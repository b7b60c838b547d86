//! Our own allocator for each of the three domains, and the checks that `PYTHONMALLOC=debug` puts around them.

use crate::boundary::*;
use krait_runtime::heap;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The bytes that CPython uses, so that they mean the same to someone with a debugger.
const FRESH: u8 = 0xCD;
const DEAD: u8 = 0xDD;
const GUARD: [u8; 8] = [0xFD; _];

static IS_GUARDING: AtomicBool = AtomicBool::new(false);
/// By address. Objects that the runtime has allocated are freed through here too, so a header would not do.
static GUARDED: Mutex<BTreeMap<usize, (Domain, usize)>> = Mutex::new(BTreeMap::new());

/// From now on, in the whole process, overrunning a block or freeing it by the wrong function is a fatal error.
pub fn guard_allocations() {
    IS_GUARDING.store(true, Relaxed);
}

fn guarded() -> MutexGuard<'static, BTreeMap<usize, (Domain, usize)>> {
    GUARDED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runtime may free an object that C has allocated, so the record of such a block is dropped.
pub(crate) fn stop_guarding(block: Ptr) {
    if IS_GUARDING.load(Relaxed) {
        guarded().remove(&block.addr());
    }
}

/// `Raw` is the process's memory, and the others are the interpreter's heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Domain {
    Raw,
    Mem,
    Object,
}

impl Domain {
    #[inline(always)]
    unsafe fn resize_plain(self, block: *mut u8, size: usize) -> *mut u8 {
        match self {
            Self::Raw => libc::realloc(block.cast(), size.max(1)).cast(),
            _ if block.is_null() => Vm::current().heap().allocate(size, false).map_or(null_mut(), NonNull::as_ptr),
            _ => heap::resize(Vm::current().heap(), block, size).map_or(null_mut(), NonNull::as_ptr),
        }
    }

    /// Returns the size of a block that is guarded.
    #[cold]
    unsafe fn check(self, block: *mut u8) -> Option<usize> {
        let (domain, size) = *guarded().get(&block.addr())?;
        let problem = match block.add(size).cast::<[u8; 8]>().read() {
            GUARD if domain == self => return Some(size),
            GUARD => format!("it was allocated in the {domain:?} domain, and released in the {self:?} domain"),
            _ => "bad trailing pad byte".into(),
        };
        krait_runtime::complain!("Fatal Python error: memory block at {block:p}, of {size} bytes: {problem}");
        std::process::abort()
    }

    #[cold]
    unsafe fn resize_guarded(self, old: *mut u8, size: usize) -> *mut u8 {
        let old_size = if old.is_null() { Some(0) } else { self.check(old) };
        let Some(old_size) = old_size else { return self.resize_plain(old, size) };
        let mut guarded = guarded();
        let block = self.resize_plain(old, size.saturating_add(GUARD.len()));
        if !block.is_null() {
            block.add(old_size.min(size)).write_bytes(FRESH, size.saturating_sub(old_size));
            block.add(size).cast::<[u8; 8]>().write(GUARD);
            guarded.remove(&old.addr());
            guarded.insert(block.addr(), (self, size));
        }
        block
    }

    #[inline(always)]
    pub(crate) unsafe fn resize(self, block: *mut u8, size: usize) -> *mut u8 {
        if IS_GUARDING.load(Relaxed) { self.resize_guarded(block, size) } else { self.resize_plain(block, size) }
    }

    #[inline(always)]
    pub(crate) unsafe fn allocate_zeroed(self, size: usize) -> *mut u8 {
        if self == Self::Raw && !IS_GUARDING.load(Relaxed) {
            return libc::calloc(size.max(1), 1).cast();
        }
        NonNull::new(self.resize(null_mut(), size))
            .inspect(|block| block.write_bytes(0, size))
            .map_or(null_mut(), NonNull::as_ptr)
    }

    #[inline(always)]
    pub(crate) unsafe fn free(self, block: *mut u8) {
        if IS_GUARDING.load(Relaxed)
            && let Some(size) = self.check(block)
        {
            guarded().remove(&block.addr());
            block.write_bytes(DEAD, size);
        }
        match self {
            Self::Raw => libc::free(block.cast()),
            _ if block.is_null() => {}
            _ => heap::free(block),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyMem_SetupDebugHooks() {
    guard_allocations();
}
