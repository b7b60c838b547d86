//! Input and output through file descriptors.

use super::base;
use crate::{OrRaise, terminated, values};
use krait_runtime::os::{self, Errno, Fileno, OsPath};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::{O_CLOEXEC, c_int};
use std::ptr;

struct_sequence! {
    /// The size of a terminal, in characters.
    pub struct TerminalSize("os.terminal_size") { columns, lines }
}

/// Closes whatever is open from `first` up to but not including `end`. It does not allocate.
pub fn close_range(first: c_int, end: c_int) {
    if syscall!(syscall(libc::SYS_close_range, first, end - 1, 0)).is_err() {
        let limit = syscall!(sysconf(libc::_SC_OPEN_MAX)).unwrap_or(1024) as c_int;
        (first..end.min(limit)).for_each(|descriptor| _ = syscall!(close(descriptor)));
    }
}

pub fn read_with(vm: &Vm, length: isize, read: impl Fn(&mut [u8]) -> os::OsResult<isize>) -> PyResult<Ref<Bytes>> {
    let length = usize::try_from(length).map_err(|_| Errno(libc::EINVAL).raise(vm))?;
    Bytes::build(vm, length, |space| vm.system_call(|| read(space)).map(|count| count as usize))
}

#[builtin(classes(TerminalSize))]
pub mod functions {
    /// Open a file, and return its descriptor.
    #[signature(path, flags, mode = 0o777, *, dir_fd = None)]
    fn open(vm: &Vm, path: OsPath, flags: c_int, mode: c_int, dir_fd: Option<c_int>) -> PyResult<c_int> {
        vm.audit("open", || (&path.object, (), flags | O_CLOEXEC))?;
        path.call(vm, || syscall!(openat(base(dir_fd), path.as_ptr(), flags | O_CLOEXEC, mode)))
    }

    /// Close a descriptor.
    #[signature(fd)]
    fn close(vm: &Vm, fd: c_int) -> PyResult<()> {
        vm.blocking(|| syscall!(close(fd))).check(vm)
    }

    /// Close the descriptors in range(fd_low, fd_high), ignoring errors.
    fn closerange(fd_low: c_int, fd_high: c_int) {
        if fd_low.max(0) < fd_high {
            close_range(fd_low.max(0), fd_high);
        }
    }

    /// Return a second descriptor for an open file.
    fn dup(vm: &Vm, fd: c_int) -> PyResult<c_int> {
        syscall!(fcntl(fd, libc::F_DUPFD_CLOEXEC, 0)).or_raise(vm)
    }

    /// Make fd2 a descriptor for the file that fd has open.
    #[signature(fd, fd2, inheritable = True)]
    fn dup2(vm: &Vm, fd: c_int, fd2: c_int, inheritable: bool) -> PyResult<c_int> {
        if inheritable { syscall!(dup2(fd, fd2)) } else { syscall!(dup3(fd, fd2, O_CLOEXEC)) }.or_raise(vm)
    }

    /// Read at most length bytes.
    fn read(vm: &Vm, fd: c_int, length: isize) -> PyResult<Ref<Bytes>> {
        read_with(vm, length, |space| syscall!(read(fd, space.as_mut_ptr().cast(), space.len())))
    }

    /// Read at most length bytes from an offset, leaving the position as it is.
    fn pread(vm: &Vm, fd: c_int, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_with(vm, length, |space| syscall!(pread(fd, space.as_mut_ptr().cast(), space.len(), offset)))
    }

    /// Read into a buffer, and return the number of bytes.
    fn readinto(vm: &Vm, fd: c_int, mut buffer: WritableBuffer) -> PyResult<isize> {
        let space = &mut *buffer;
        vm.system_call(|| syscall!(read(fd, space.as_mut_ptr().cast(), space.len())))
    }

    /// Write bytes, and return how many were taken.
    fn write(vm: &Vm, fd: c_int, data: Buffer) -> PyResult<isize> {
        let data = &*data;
        vm.system_call(|| syscall!(write(fd, data.as_ptr().cast(), data.len())))
    }

    /// Write several buffers at once, and return how many bytes were taken.
    fn writev(vm: &Vm, fd: c_int, buffers: &Value) -> PyResult<isize> {
        let buffers = vm.iterate(buffers)?.map(|buffer| vm.buffer(&buffer?)).collect::<PyResult<Vec<_>>>()?;
        let parts: Vec<_> = buffers.iter().map(|buffer| std::io::IoSlice::new(buffer)).collect();
        vm.system_call(|| syscall!(writev(fd, parts.as_ptr().cast(), parts.len() as c_int)))
    }

    /// Read into several buffers at once, and return the number of bytes.
    fn readv(vm: &Vm, fd: c_int, buffers: &Value) -> PyResult<isize> {
        let mut buffers =
            vm.iterate(buffers)?.map(|buffer| vm.writable_buffer(&buffer?)).collect::<PyResult<Vec<_>>>()?;
        let parts: Vec<_> = buffers.iter_mut().map(|buffer| std::io::IoSliceMut::new(buffer)).collect();
        vm.system_call(|| syscall!(readv(fd, parts.as_ptr().cast(), parts.len() as c_int)))
    }

    /// Write bytes at an offset, leaving the position as it is.
    fn pwrite(vm: &Vm, fd: c_int, data: Buffer, offset: i64) -> PyResult<isize> {
        let data = &*data;
        vm.system_call(|| syscall!(pwrite(fd, data.as_ptr().cast(), data.len(), offset)))
    }

    /// Copy bytes between descriptors, and return how many.
    #[signature(out_fd, in_fd, offset, count)]
    fn sendfile(vm: &Vm, out_fd: c_int, in_fd: c_int, offset: Value, count: usize) -> PyResult<isize> {
        let mut offset = offset.unless_none().map(|offset| vm.convert::<i64>(&offset)).transpose()?;
        vm.system_call(|| {
            syscall!(sendfile(out_fd, in_fd, offset.as_mut().map_or(ptr::null_mut(), ptr::from_mut), count))
        })
    }

    /// Move a descriptor's position, and return the new one.
    fn lseek(vm: &Vm, fd: c_int, position: i64, whence: c_int) -> PyResult<i64> {
        syscall!(lseek(fd, position, whence)).or_raise(vm)
    }

    /// Cut or extend an open file to a length.
    fn ftruncate(vm: &Vm, fd: c_int, length: i64) -> PyResult<()> {
        vm.system_call(|| syscall!(ftruncate(fd, length))).map(drop)
    }

    /// Wait until a file is on its disk.
    #[signature(fd)]
    fn fsync(vm: &Vm, fd: Fileno) -> PyResult<()> {
        vm.system_call(|| syscall!(fsync(fd.0))).map(drop)
    }

    /// Wait until a file's contents are on its disk.
    #[signature(fd)]
    fn fdatasync(vm: &Vm, fd: Fileno) -> PyResult<()> {
        vm.system_call(|| syscall!(fdatasync(fd.0))).map(drop)
    }

    /// Return the reading and writing ends of a new pipe.
    fn pipe(vm: &Vm) -> PyResult<(c_int, c_int)> {
        pipe2(vm, O_CLOEXEC)
    }

    /// Like pipe(), with O_* flags.
    fn pipe2(vm: &Vm, flags: c_int) -> PyResult<(c_int, c_int)> {
        let mut ends = [0; 2];
        syscall!(pipe2(ends.as_mut_ptr(), flags)).or_raise(vm).map(|_| ends.into())
    }

    /// Return the descriptor of a new file that exists only in memory.
    #[signature(name, flags = 1)]
    fn memfd_create(vm: &Vm, name: OsPath, flags: u32) -> PyResult<c_int> {
        syscall!(memfd_create(name.as_ptr(), flags)).or_raise(vm)
    }

    /// Return whether programs that are started from here get a descriptor.
    fn get_inheritable(vm: &Vm, fd: c_int) -> PyResult<bool> {
        Ok(syscall!(fcntl(fd, libc::F_GETFD)).or_raise(vm)? & libc::FD_CLOEXEC == 0)
    }

    /// Choose whether programs that are started from here get a descriptor.
    fn set_inheritable(vm: &Vm, fd: c_int, inheritable: bool) -> PyResult<()> {
        syscall!(fcntl(fd, libc::F_SETFD, if inheritable { 0 } else { libc::FD_CLOEXEC })).check(vm)
    }

    /// Return whether a descriptor waits until it is ready.
    fn get_blocking(vm: &Vm, fd: c_int) -> PyResult<bool> {
        Ok(syscall!(fcntl(fd, libc::F_GETFL)).or_raise(vm)? & libc::O_NONBLOCK == 0)
    }

    /// Choose whether a descriptor waits until it is ready.
    fn set_blocking(vm: &Vm, fd: c_int, blocking: bool) -> PyResult<()> {
        syscall!(ioctl(fd, libc::FIONBIO, &c_int::from(!blocking))).check(vm)
    }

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
        let mut name = [0; libc::PATH_MAX as usize];
        match syscall!(ttyname_r(fd, name.as_mut_ptr(), name.len())).or_raise(vm)? {
            0 => vm.decode_os(&terminated(&name)),
            errno => Err(Errno(errno).raise(vm)),
        }
    }

    /// Return a terminal's encoding, or None for any other file.
    #[signature(fd)]
    fn device_encoding(fd: c_int) -> Option<String> {
        isatty(fd).then(os::locale_encoding)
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
        [master, terminal].into_iter().try_for_each(|end| set_inheritable(vm, end, false)).map(|()| (master, terminal))
    }
}
