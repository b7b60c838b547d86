//! `fcntl`.

use krait_runtime::os::{self, Fileno, OsResult};
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::c_int;

/// A buffer is copied to one this long, since the system may write more than the caller has allowed for.
const SCRATCH_SIZE: usize = 1024;

/// Those that the `libc` crate lacks.
const KERNEL_CONSTANTS: &[(&str, u32)] = &[
    ("DN_ACCESS", 1),
    ("DN_MODIFY", 2),
    ("DN_CREATE", 4),
    ("DN_DELETE", 8),
    ("DN_RENAME", 16),
    ("DN_ATTRIB", 32),
    ("DN_MULTISHOT", 0x8000_0000),
    ("FASYNC", 0x2000),
    ("F_EXLCK", 4),
    ("F_SHLCK", 8),
    ("F_GETLK64", 5),
    ("F_SETLK64", 6),
    ("F_SETLKW64", 7),
    ("F_SETSIG", 10),
    ("F_GETSIG", 11),
    ("F_SETOWN_EX", 15),
    ("F_GETOWN_EX", 16),
    ("F_OWNER_TID", 0),
    ("F_OWNER_PID", 1),
    ("F_OWNER_PGRP", 2),
    ("LOCK_MAND", 32),
    ("LOCK_READ", 64),
    ("LOCK_WRITE", 128),
    ("LOCK_RW", 192),
];

/// Makes a request whose argument is a number, or a buffer that the system may change.
fn control(vm: &Vm, argument: Option<&Value>, mutates: bool, request: impl Fn(usize) -> OsResult<c_int>) -> PyResult {
    let Some(argument) = argument.filter(|argument| !vm.is_index(argument)) else {
        let number = argument.map_or(Ok(0), |number| vm.to_isize(number))?;
        return vm.system_call(|| request(number as usize)).map(Value::small_int);
    };
    let writable = mutates.then(|| vm.writable_buffer(argument).ok()).flatten();
    let mut scratch = match argument.downcast::<Str>() {
        Some(text) => text.utf8(vm)?.into(),
        None => vm.buffer(argument)?.to_vec(),
    };
    let length = scratch.len();
    if length > SCRATCH_SIZE && writable.is_none() {
        raise!(vm, ValueError, "argument 3 is too long");
    }
    scratch.resize(length + SCRATCH_SIZE, 0);
    let status = vm.system_call(|| request(scratch.as_mut_ptr().expose_provenance()))?;
    let Some(mut writable) = writable else { return vm.new_bytes(&scratch[..length]).map(Value::from) };
    writable.copy_from_slice(&scratch[..length]);
    Ok(Value::small_int(status))
}

/// Control of open files.
#[builtin(module = "fcntl")]
#[allow(clippy::module_inception)]
pub mod fcntl {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            FD_CLOEXEC F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW F_GETOWN F_SETOWN
            F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_RDLCK F_WRLCK F_UNLCK F_GETLEASE F_SETLEASE F_NOTIFY F_GETPIPE_SZ
            F_SETPIPE_SZ F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK F_SEAL_GROW F_SEAL_WRITE FICLONE FICLONERANGE
            LOCK_SH LOCK_EX LOCK_NB LOCK_UN F_SEAL_FUTURE_WRITE
        );
        KERNEL_CONSTANTS.iter().for_each(|&(name, value)| module.add(vm, name, value));
        Ok(())
    }

    /// Apply a command to a descriptor. A buffer argument is returned as the system leaves it.
    fn fcntl(vm: &Vm, fd: Fileno, cmd: c_int, arg: Option<&Value>) -> PyResult {
        vm.audit("fcntl.fcntl", || (fd.0, cmd, arg))?;
        control(vm, arg, false, |argument| syscall!(fcntl(fd.0, cmd, argument)))
    }

    /// Make a request of a device. A mutable buffer argument is changed in place.
    fn ioctl(vm: &Vm, fd: Fileno, request: i64, arg: Option<&Value>, mutate_flag: Option<bool>) -> PyResult {
        vm.audit("fcntl.ioctl", || (fd.0, request, arg))?;
        control(vm, arg, mutate_flag.unwrap_or(true), |argument| syscall!(ioctl(fd.0, request as _, argument)))
    }

    /// Lock or unlock a whole file.
    fn flock(vm: &Vm, fd: Fileno, operation: c_int) -> PyResult<()> {
        vm.audit("fcntl.flock", || (fd.0, operation))?;
        vm.system_call(|| syscall!(flock(fd.0, operation))).map(drop)
    }

    /// Lock or unlock part of a file.
    #[signature(fd, cmd, len = 0, start = 0, whence = 0, /)]
    fn lockf(vm: &Vm, fd: Fileno, cmd: c_int, l_len: i64, l_start: i64, l_whence: i16) -> PyResult<()> {
        vm.audit("fcntl.lockf", || (fd.0, cmd, l_len, l_start, l_whence))?;
        let kind = match cmd {
            libc::LOCK_UN => libc::F_UNLCK,
            _ if cmd & libc::LOCK_SH != 0 => libc::F_RDLCK,
            _ if cmd & libc::LOCK_EX != 0 => libc::F_WRLCK,
            _ => raise!(vm, ValueError, "unrecognized lockf argument"),
        };
        let lock = libc::flock { l_type: kind as i16, l_len, l_start, l_whence, ..os::zeroed() };
        let command = if cmd & libc::LOCK_NB != 0 { libc::F_SETLK } else { libc::F_SETLKW };
        vm.system_call(|| syscall!(fcntl(fd.0, command, &raw const lock))).map(drop)
    }
}
