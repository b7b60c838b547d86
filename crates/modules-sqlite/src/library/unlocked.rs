//! Letting go of the interpreter lock while SQLite works, and taking it back when SQLite calls back.

use krait_runtime::prelude::*;
use krait_runtime::threads::Released;
use std::cell::Cell;

thread_local! {
    /// Present while this thread is in SQLite without the interpreter lock.
    static RELEASED: Cell<Option<Released>> = const { Cell::new(None) };
}

/// Like [`Vm::blocking`], for a call that can lead to [`relocked`].
#[inline]
pub fn unlocked<R>(vm: &Vm, call: impl FnOnce() -> R) -> R {
    if vm.threads().other_count() == 0 {
        return call();
    }
    RELEASED.set(Some(vm.release_lock()));
    let result = call();
    RELEASED.take().into_iter().for_each(|released| vm.retake_lock(released));
    result
}

/// Runs a callback with the interpreter lock. It gives `None` on a thread of SQLite's own.
#[inline]
pub fn relocked<R>(callback: impl FnOnce(&Vm) -> R) -> Option<R> {
    let vm = Vm::try_current()?;
    let was_released = RELEASED.take().map(|released| vm.retake_lock(released)).is_some();
    let result = callback(vm);
    if was_released {
        RELEASED.set(Some(vm.release_lock()));
    }
    Some(result)
}
