//! Signals, forking and paths.

use crate::boundary::*;
use krait_modules_system::{fork, signal};
use libc::sighandler_t;

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_getsig(number: c_int) -> sighandler_t {
    signal::disposition(number).map_or(libc::SIG_ERR, |action| action.sa_sigaction)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_setsig(number: c_int, handler: sighandler_t) -> sighandler_t {
    signal::set_disposition(number, handler).map_or(libc::SIG_ERR, |old| old.sa_sigaction)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyErr_SetInterrupt() {
    signal::trip(libc::SIGINT);
}

#[unsafe(no_mangle)]
pub extern "C" fn PyErr_SetInterruptEx(number: c_int) -> c_int {
    -c_int::from(!signal::trip(number))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_InterruptOccurred() -> c_int {
    signal::take_pending(libc::SIGINT).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn PySignal_SetWakeupFd(descriptor: c_int) -> c_int {
    signal::replace_wakeup_descriptor(descriptor.max(-1))
}

c_api! { vm =>
    fn PyOS_FSPath(path: Arg) -> Value { vm.fspath(&path) }
    fn PyOS_BeforeFork() -> () { fork::prepare(vm) }

    fn PyOS_AfterFork_Parent() -> () {
        fork::resume(vm, false);
        Ok(())
    }

    fn PyOS_AfterFork_Child() -> () {
        fork::resume(vm, true);
        Ok(())
    }

    fn PyOS_AfterFork() -> c_int { Ok(PyOS_AfterFork_Child()) }
}
