//! Locks that any thread may use, with or without the interpreter's.

use crate::boundary::*;
use crate::threads::detached;
use krait_runtime::os::{sleep_on, wake};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const FREE: u8 = 0;
const HELD: u8 = 1;
/// Held, and another thread may be asleep on it.
const WANTED: u8 = 3;

/// `PyLockStatus`.
const TIMED_OUT: c_int = 0;
const ACQUIRED: c_int = 1;
const INTERRUPTED: c_int = 2;

/// A negative number of units is no limit.
fn deadline(units: i64, duration: fn(u64) -> Duration) -> Option<Instant> {
    Instant::now().checked_add(duration(units.try_into().ok()?))
}

fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_allocate_lock() -> *mut c_void {
    Box::into_raw(Box::new(AtomicU32::new(FREE.into()))).cast()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_free_lock(lock: *mut c_void) {
    drop((!lock.is_null()).then(|| Box::from_raw(lock.cast::<AtomicU32>())));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_acquire_lock(lock: *mut c_void, wait: c_int) -> c_int {
    PyThread_acquire_lock_timed(lock, if wait == 0 { 0 } else { -1 }, 0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_acquire_lock_timed(
    lock: *mut c_void,
    microseconds: i64,
    heeds_signals: c_int,
) -> c_int {
    let lock = AtomicU32::from_ptr(lock.cast());
    if lock.compare_exchange(FREE.into(), HELD.into(), Acquire, Relaxed).is_ok() {
        return ACQUIRED;
    }
    let deadline = deadline(microseconds, Duration::from_micros);
    while lock.swap(WANTED.into(), Acquire) != FREE.into() {
        if time_left(deadline) == Some(Duration::ZERO) {
            return TIMED_OUT;
        }
        krait_runtime::os::set_errno(0);
        sleep_on(lock, WANTED.into(), time_left(deadline));
        if heeds_signals != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EINTR) {
            return INTERRUPTED;
        }
    }
    ACQUIRED
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_release_lock(lock: *mut c_void) {
    let lock = AtomicU32::from_ptr(lock.cast());
    if lock.swap(FREE.into(), Release) == WANTED.into() {
        wake(lock, 1);
    }
}

/// C takes and frees an uncontended one inline.
#[repr(C)]
pub struct PyMutex {
    _bits: AtomicU8,
}

/// A byte is too small to sleep on, so the threads that wait for any `PyMutex` wait here.
static PARKING: Mutex<()> = Mutex::new(());
static FREED: Condvar = Condvar::new();

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _PyMutex_LockTimed(mutex: *mut PyMutex, nanoseconds: i64, flags: c_int) -> c_int {
    const DETACH: c_int = 1;
    let bits = &(*mutex)._bits;
    if bits.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok() {
        return ACQUIRED;
    }
    let deadline = deadline(nanoseconds, Duration::from_nanos);
    let wait = || {
        let mut parking = PARKING.lock().unwrap_or_else(PoisonError::into_inner);
        while bits.swap(WANTED, Acquire) != FREE {
            parking = match time_left(deadline) {
                Some(Duration::ZERO) => return TIMED_OUT,
                Some(left) => FREED.wait_timeout(parking, left).unwrap_or_else(PoisonError::into_inner).0,
                None => FREED.wait(parking).unwrap_or_else(PoisonError::into_inner),
            };
        }
        ACQUIRED
    };
    if flags & DETACH != 0 && nanoseconds != 0 { detached(wait) } else { wait() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMutex_Lock(mutex: *mut PyMutex) {
    _PyMutex_LockTimed(mutex, -1, 1);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMutex_Unlock(mutex: *mut PyMutex) {
    if (*mutex)._bits.swap(FREE, Release) == WANTED {
        let _parking = PARKING.lock().unwrap_or_else(PoisonError::into_inner);
        FREED.notify_all();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMutex_IsLocked(mutex: *mut PyMutex) -> c_int {
    ((*mutex)._bits.load(Relaxed) != FREE).into()
}

// The interpreter's lock already does all that a critical section would.

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection_Begin(_section: *mut c_void, _object: Ptr) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection_BeginMutex(_section: *mut c_void, _mutex: *mut PyMutex) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection_End(_section: *mut c_void) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection2_Begin(_section: *mut c_void, _first: Ptr, _second: Ptr) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection2_BeginMutex(_section: *mut c_void, _first: *mut PyMutex, _second: *mut PyMutex) {}

#[unsafe(no_mangle)]
pub extern "C" fn PyCriticalSection2_End(_section: *mut c_void) {}
