//! Letting go of the interpreter's lock, and plain locks.

use crate::boundary::*;
use krait_runtime::os::{sleep_on, wake};
use std::sync::atomic::{AtomicU32, Ordering};

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_SaveThread() -> *const Vm {
    Vm::current().release_lock();
    Vm::current()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_RestoreThread(vm: &Vm) {
    vm.retake_lock();
}

const FREE: u32 = 0;
const HELD: u32 = 1;
/// Held, and another thread may be asleep on it.
const WANTED: u32 = 2;

/// Any thread may use the lock, with or without the interpreter's.
#[unsafe(no_mangle)]
pub extern "C" fn PyThread_allocate_lock() -> Box<AtomicU32> {
    Box::new(AtomicU32::new(FREE))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_free_lock(_lock: Option<Box<AtomicU32>>) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_acquire_lock(lock: &AtomicU32, wait: c_int) -> c_int {
    let was_free = lock.compare_exchange(FREE, HELD, Ordering::Acquire, Ordering::Relaxed).is_ok();
    while !was_free && wait != 0 && lock.swap(WANTED, Ordering::Acquire) != FREE {
        sleep_on(lock, WANTED, None);
    }
    (was_free || wait != 0).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_release_lock(lock: &AtomicU32) {
    if lock.swap(FREE, Ordering::Release) == WANTED {
        wake(lock, 1);
    }
}
