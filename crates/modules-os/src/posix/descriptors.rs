//! Opening, closing and adjusting file descriptors.

use super::{Folder, Path, base};
use crate::OrRaise;
use krait_runtime::os::{Fileno, OsPath, numbered};
use krait_runtime::{prelude::*, syscall};
use libc::{O_CLOEXEC, c_int};

/// Closes whatever is open from `first` up to but not including `end`. It does not allocate.
pub fn close_range(first: c_int, end: c_int) {
    if syscall!(syscall(libc::SYS_close_range, first, end - 1, 0)).is_err() {
        let limit = syscall!(sysconf(libc::_SC_OPEN_MAX)).unwrap_or(1024) as c_int;
        (first..end.min(limit)).for_each(|descriptor| _ = syscall!(close(descriptor)));
    }
}

#[builtin]
pub mod functions {
    /// Open a file, and return its descriptor.
    #[signature(path, flags, mode = 0o777, *, dir_fd = None)]
    fn open(vm: &Vm, path: Path, flags: c_int, mode: c_int, dir_fd: Option<Folder>) -> PyResult<c_int> {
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

    /// Move a descriptor's position, and return the new one.
    fn lseek(vm: &Vm, fd: c_int, position: i64, whence: c_int) -> PyResult<i64> {
        syscall!(lseek(fd, position, whence)).or_raise(vm)
    }

    /// Cut or extend an open file to a length.
    fn ftruncate(vm: &Vm, fd: c_int, length: i64) -> PyResult<()> {
        vm.audit("os.truncate", || (fd, length))?;
        vm.system_call(|| syscall!(ftruncate(fd, length))).map(drop)
    }

    /// Make sure that the disk has room for a range of a file.
    fn posix_fallocate(vm: &Vm, fd: c_int, offset: i64, length: i64) -> PyResult<()> {
        vm.system_call(|| numbered(syscall!(posix_fallocate(fd, offset, length))))
    }

    /// Tell the system how a range of a file will be used.
    fn posix_fadvise(vm: &Vm, fd: c_int, offset: i64, length: i64, advice: c_int) -> PyResult<()> {
        vm.system_call(|| numbered(syscall!(posix_fadvise(fd, offset, length, advice))))
    }

    /// Lock, unlock or test the bytes of a file that follow its position.
    fn lockf(vm: &Vm, fd: c_int, command: c_int, length: i64) -> PyResult<()> {
        vm.audit("os.lockf", || (fd, command, length))?;
        vm.system_call(|| syscall!(lockf(fd, command, length))).map(drop)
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
}
