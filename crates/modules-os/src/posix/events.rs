//! Descriptors that count events, or the ticks of a timer.

use crate::{OrRaise, timespec_of};
use krait_runtime::os::{self, Fileno};
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::{c_int, itimerspec, timespec};

fn nanoseconds(timer: itimerspec) -> (i64, i64) {
    let total = |time: timespec| time.tv_sec.saturating_mul(1_000_000_000).saturating_add(time.tv_nsec);
    (total(timer.it_value), total(timer.it_interval))
}

fn seconds((next, interval): (i64, i64)) -> (f64, f64) {
    (next as f64 / 1e9, interval as f64 / 1e9)
}

#[builtin]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE TFD_CLOEXEC TFD_NONBLOCK TFD_TIMER_ABSTIME TFD_TIMER_CANCEL_ON_SET
        );
        Ok(())
    }

    /// Return the descriptor of a new counter. The default for flags is EFD_CLOEXEC.
    #[signature(initval, flags = 0o2000000)]
    fn eventfd(vm: &Vm, initval: u32, flags: c_int) -> PyResult<c_int> {
        syscall!(eventfd(initval, flags)).or_raise(vm)
    }

    /// Wait until a counter is above zero, and take its value.
    #[signature(fd)]
    fn eventfd_read(vm: &Vm, fd: Fileno) -> PyResult<u64> {
        let mut value = 0;
        vm.system_call(|| syscall!(eventfd_read(fd.0, &mut value))).map(|_| value)
    }

    /// Add to a counter.
    #[signature(fd, value)]
    fn eventfd_write(vm: &Vm, fd: Fileno, value: u64) -> PyResult<()> {
        vm.system_call(|| syscall!(eventfd_write(fd.0, value))).map(drop)
    }

    /// Return the descriptor of a new timer.
    #[signature(clockid, /, *, flags = 0)]
    fn timerfd_create(vm: &Vm, clockid: c_int, flags: c_int) -> PyResult<c_int> {
        syscall!(timerfd_create(clockid, flags | libc::TFD_CLOEXEC)).or_raise(vm)
    }

    /// Return the seconds until a timer's next tick, and between its ticks.
    fn timerfd_gettime(vm: &Vm, fd: Fileno) -> PyResult<(f64, f64)> {
        timerfd_gettime_ns(vm, fd).map(seconds)
    }

    /// Like timerfd_gettime(), in nanoseconds.
    fn timerfd_gettime_ns(vm: &Vm, fd: Fileno) -> PyResult<(i64, i64)> {
        let mut timer = os::zeroed();
        syscall!(timerfd_gettime(fd.0, &mut timer)).or_raise(vm).map(|_| nanoseconds(timer))
    }

    /// Start a timer, or stop it if initial is 0. Return its old setting.
    #[signature(fd, /, *, flags = 0, initial = 0.0, interval = 0.0)]
    fn timerfd_settime(vm: &Vm, fd: Fileno, flags: c_int, initial: f64, interval: f64) -> PyResult<(f64, f64)> {
        let convert = |seconds: f64| match (seconds * 1e9).floor() {
            _ if seconds.is_nan() => raise!(vm, ValueError, "Invalid value NaN (not a number)"),
            count if count.abs() < i64::MAX as f64 => Ok(count as i64),
            _ => raise!(vm, OverflowError, "timestamp out of range for C PyTime_t"),
        };
        timerfd_settime_ns(vm, fd, flags, convert(initial)?, convert(interval)?).map(seconds)
    }

    /// Like timerfd_settime(), in nanoseconds.
    #[signature(fd, /, *, flags = 0, initial = 0, interval = 0)]
    fn timerfd_settime_ns(vm: &Vm, fd: Fileno, flags: c_int, initial: i64, interval: i64) -> PyResult<(i64, i64)> {
        let (new, mut old) =
            (itimerspec { it_value: timespec_of(initial), it_interval: timespec_of(interval) }, os::zeroed());
        syscall!(timerfd_settime(fd.0, flags, &new, &mut old)).or_raise(vm).map(|_| nanoseconds(old))
    }
}
