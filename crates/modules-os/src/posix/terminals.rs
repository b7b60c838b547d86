//! Terminals and pseudo-terminals.

use crate::{OrRaise, terminated, values};
use krait_runtime::os::{self, Fileno, OsResult};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::{c_char, c_int};
use std::ptr;

struct_sequence! {
    /// The size of a terminal, in characters.
    pub struct TerminalSize("os.terminal_size") { columns, lines }
}

/// `look_up` writes a path, and returns an error number.
fn device_name(vm: &Vm, look_up: impl FnOnce(&mut [c_char]) -> OsResult<c_int>) -> PyResult<Ref<Str>> {
    let mut name = [0; libc::PATH_MAX as usize];
    os::numbered(look_up(&mut name)).check(vm)?;
    vm.decode_os(&terminated(&name))
}

#[builtin(classes(TerminalSize))]
pub mod functions {
    /// Return whether a descriptor is a terminal.
    fn isatty(fd: c_int) -> bool {
        syscall!(isatty(fd)) == Ok(1)
    }

    /// Return the process group that has a terminal.
    fn tcgetpgrp(vm: &Vm, fd: c_int) -> PyResult<c_int> {
        syscall!(tcgetpgrp(fd)).or_raise(vm)
    }

    /// Give a terminal to a process group.
    fn tcsetpgrp(vm: &Vm, fd: c_int, pgid: c_int) -> PyResult<()> {
        syscall!(tcsetpgrp(fd, pgid)).check(vm)
    }

    /// Return the path of a terminal.
    fn ttyname(vm: &Vm, fd: c_int) -> PyResult<Ref<Str>> {
        device_name(vm, |name| syscall!(ttyname_r(fd, name.as_mut_ptr(), name.len())))
    }

    /// Return a terminal's encoding, or None for any other file.
    #[signature(fd)]
    fn device_encoding(vm: &Vm, fd: c_int) -> PyResult<Option<String>> {
        if !isatty(fd) {
            return Ok(None);
        }
        let is_utf8_mode = vm.is_true(&vm.getattr(&vm.import_from("sys", "flags")?, name!(vm, "utf8_mode"))?)?;
        Ok(Some(if is_utf8_mode { "utf-8".into() } else { os::locale_encoding() }))
    }

    /// Return the (columns, lines) of a terminal.
    #[signature(fd = 1, /)]
    fn get_terminal_size(vm: &Vm, fd: c_int) -> PyResult {
        let mut size: libc::winsize = os::zeroed();
        syscall!(ioctl(fd, libc::TIOCGWINSZ, &raw mut size)).check(vm)?;
        Ok(TerminalSize::create(vm, values![vm; size.ws_col, size.ws_row]))
    }

    /// Return the two ends of a new pseudo-terminal.
    fn openpty(vm: &Vm) -> PyResult<(c_int, c_int)> {
        let (mut master, mut terminal) = (0, 0);
        syscall!(openpty(&mut master, &mut terminal, ptr::null_mut(), ptr::null(), ptr::null())).check(vm)?;
        [master, terminal]
            .into_iter()
            .try_for_each(|end| syscall!(fcntl(end, libc::F_SETFD, libc::FD_CLOEXEC)).check(vm))
            .map(|()| (master, terminal))
    }

    /// Return the path of the process's terminal.
    fn ctermid(vm: &Vm) -> PyResult<Ref<Str>> {
        device_name(vm, |name| syscall!(ctermid(name.as_mut_ptr())).map(|_| 0))
    }

    /// Return the master end of a new pseudo-terminal.
    fn posix_openpt(vm: &Vm, oflag: c_int) -> PyResult<c_int> {
        syscall!(posix_openpt(oflag | libc::O_CLOEXEC)).or_raise(vm)
    }

    /// Give the user the terminal that belongs to a master end.
    fn grantpt(vm: &Vm, fd: Fileno) -> PyResult<()> {
        syscall!(grantpt(fd.0)).check(vm)
    }

    /// Let the terminal that belongs to a master end be opened.
    fn unlockpt(vm: &Vm, fd: Fileno) -> PyResult<()> {
        syscall!(unlockpt(fd.0)).check(vm)
    }

    /// Return the path of the terminal that belongs to a master end.
    fn ptsname(vm: &Vm, fd: Fileno) -> PyResult<Ref<Str>> {
        device_name(vm, |name| syscall!(ptsname_r(fd.0, name.as_mut_ptr(), name.len())))
    }

    /// Start a session that has a terminal as its own and as its standard streams, and close the descriptor.
    fn login_tty(vm: &Vm, fd: Fileno) -> PyResult<()> {
        syscall!(login_tty(fd.0)).check(vm)
    }
}
