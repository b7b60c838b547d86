//! Holds a thread of another process still, as a debugger does.
#![allow(unsafe_code)]

use libc::{c_int, c_uint, pid_t};
use std::io;
use std::time::{Duration, Instant};

/// A thread that is in an uninterruptible wait does not stop until that ends.
const PATIENCE: Duration = Duration::from_secs(1);

/// The thread goes on when this is dropped, or when this process ends.
pub struct Stopped {
    thread: pid_t,
    /// A signal that was about to be delivered, and must not be lost.
    signal: c_int,
}

/// # Safety
/// `data` is what the request needs.
unsafe fn trace(request: c_uint, thread: pid_t, data: usize) -> io::Result<()> {
    // SAFETY: the caller's promise.
    if unsafe { libc::ptrace(request as _, thread, 0usize, data) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

impl Stopped {
    pub fn new(thread: pid_t) -> io::Result<Self> {
        // SAFETY: neither request takes data.
        unsafe { trace(libc::PTRACE_SEIZE, thread, 0).and_then(|()| trace(libc::PTRACE_INTERRUPT, thread, 0)) }?;
        let (started, mut status) = (Instant::now(), 0);
        loop {
            // SAFETY: the status is ours to write.
            match unsafe { libc::waitpid(thread, &mut status, libc::__WALL | libc::WNOHANG) } {
                ..0 => return Err(io::Error::last_os_error()),
                0 if started.elapsed() > PATIENCE => return Err(io::ErrorKind::TimedOut.into()),
                0 => std::thread::sleep(Duration::from_micros(50)),
                _ if !libc::WIFSTOPPED(status) => return Err(io::Error::from_raw_os_error(libc::ESRCH)),
                _ => return Ok(Self { thread, signal: if status >> 16 == 0 { libc::WSTOPSIG(status) } else { 0 } }),
            }
        }
    }

    pub fn registers(&self) -> io::Result<libc::user_regs_struct> {
        let mut registers = std::mem::MaybeUninit::uninit();
        // SAFETY: the request fills the struct.
        unsafe {
            trace(libc::PTRACE_GETREGS, self.thread, (&raw mut registers).expose_provenance())?;
            Ok(registers.assume_init())
        }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // SAFETY: the request takes a signal's number.
        _ = unsafe { trace(libc::PTRACE_DETACH, self.thread, self.signal as usize) };
    }
}
