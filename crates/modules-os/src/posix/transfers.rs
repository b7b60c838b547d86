//! Reading and writing through file descriptors.

use krait_runtime::os::{Errno, OsResult};
use krait_runtime::types::BytesWriter;
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::{c_int, c_void};
use std::io::{IoSlice, IoSliceMut};
use std::ptr;

/// `read` makes a system call that writes at most the given number of bytes, and returns how many.
#[allow(unsafe_code)]
pub fn read_with(vm: &Vm, length: isize, read: impl Fn(*mut c_void, usize) -> OsResult<isize>) -> PyResult<Ref<Bytes>> {
    let length = usize::try_from(length).map_err(|_| Errno(libc::EINVAL).raise(vm))?;
    let mut writer = BytesWriter::with_capacity(vm, length)?;
    let start = writer.spare().as_mut_ptr().cast();
    let count = vm.system_call(|| read(start, length))?;
    // SAFETY: the system has written that many.
    unsafe { writer.advance(count as usize) };
    writer.finish(vm)
}

fn loans<T>(vm: &Vm, function: &str, buffers: &Value, lend: fn(&Vm, &Value) -> PyResult<T>) -> PyResult<Vec<T>> {
    if !vm.is_sequence(buffers) {
        raise!(vm, TypeError, "{function}() arg 2 must be a sequence");
    }
    vm.iterate(buffers)?.map(|buffer| lend(vm, &buffer?)).collect()
}

fn gather(
    vm: &Vm,
    function: &str,
    buffers: &Value,
    write: impl Fn(*const libc::iovec, c_int) -> OsResult<isize>,
) -> PyResult<isize> {
    let buffers = loans(vm, function, buffers, Vm::buffer)?;
    let parts: Vec<_> = buffers.iter().map(|buffer| IoSlice::new(buffer)).collect();
    vm.system_call(|| write(parts.as_ptr().cast(), parts.len().try_into().unwrap_or(c_int::MAX)))
}

fn scatter(
    vm: &Vm,
    function: &str,
    buffers: &Value,
    read: impl Fn(*const libc::iovec, c_int) -> OsResult<isize>,
) -> PyResult<isize> {
    let mut buffers = loans(vm, function, buffers, Vm::writable_buffer)?;
    let parts: Vec<_> = buffers.iter_mut().map(|buffer| IoSliceMut::new(buffer)).collect();
    vm.system_call(|| read(parts.as_ptr().cast(), parts.len().try_into().unwrap_or(c_int::MAX)))
}

/// Null stands for the descriptor's own position.
fn position(offset: &mut Option<i64>) -> *mut i64 {
    offset.as_mut().map_or(ptr::null_mut(), ptr::from_mut)
}

fn checked_count(vm: &Vm, count: isize) -> PyResult<usize> {
    count.try_into().map_err(|_| error!(vm, ValueError, "negative value not allowed"))
}

#[builtin]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module; RWF_APPEND RWF_DSYNC RWF_HIPRI RWF_NOWAIT RWF_SYNC SPLICE_F_MORE SPLICE_F_MOVE SPLICE_F_NONBLOCK);
        Ok(())
    }

    /// Read at most length bytes.
    fn read(vm: &Vm, fd: c_int, length: isize) -> PyResult<Ref<Bytes>> {
        read_with(vm, length, |start, length| syscall!(read(fd, start, length)))
    }

    /// Read at most length bytes from an offset, leaving the position as it is.
    fn pread(vm: &Vm, fd: c_int, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_with(vm, length, |start, length| syscall!(pread(fd, start, length, offset)))
    }

    /// Read into a buffer, and return the number of bytes.
    fn readinto(vm: &Vm, fd: c_int, mut buffer: WritableBuffer) -> PyResult<isize> {
        let space = &mut *buffer;
        vm.system_call(|| syscall!(read(fd, space.as_mut_ptr().cast(), space.len())))
    }

    /// Read into several buffers at once, and return the number of bytes.
    fn readv(vm: &Vm, fd: c_int, buffers: &Value) -> PyResult<isize> {
        scatter(vm, "readv", buffers, |parts, count| syscall!(readv(fd, parts, count)))
    }

    /// Like readv(), from an offset and with RWF_* flags.
    #[signature(fd, buffers, offset, flags = 0, /)]
    fn preadv(vm: &Vm, fd: c_int, buffers: &Value, offset: i64, flags: c_int) -> PyResult<isize> {
        scatter(vm, "preadv", buffers, |parts, count| syscall!(preadv2(fd, parts, count, offset, flags)))
    }

    /// Write bytes, and return how many were taken.
    fn write(vm: &Vm, fd: c_int, data: Buffer) -> PyResult<isize> {
        let data = &*data;
        let count = vm.system_call(|| syscall!(write(fd, data.as_ptr().cast(), data.len())))?;
        // A signal can cut a write short without making it fail.
        if (count as usize) < data.len() { vm.poll().map(|()| count) } else { Ok(count) }
    }

    /// Write bytes at an offset, leaving the position as it is.
    fn pwrite(vm: &Vm, fd: c_int, data: Buffer, offset: i64) -> PyResult<isize> {
        let data = &*data;
        vm.system_call(|| syscall!(pwrite(fd, data.as_ptr().cast(), data.len(), offset)))
    }

    /// Write several buffers at once, and return how many bytes were taken.
    fn writev(vm: &Vm, fd: c_int, buffers: &Value) -> PyResult<isize> {
        gather(vm, "writev", buffers, |parts, count| syscall!(writev(fd, parts, count)))
    }

    /// Like writev(), at an offset and with RWF_* flags.
    #[signature(fd, buffers, offset, flags = 0, /)]
    fn pwritev(vm: &Vm, fd: c_int, buffers: &Value, offset: i64, flags: c_int) -> PyResult<isize> {
        gather(vm, "pwritev", buffers, |parts, count| syscall!(pwritev2(fd, parts, count, offset, flags)))
    }

    /// Copy bytes between descriptors, and return how many.
    #[signature(out_fd, in_fd, offset, count)]
    fn sendfile(vm: &Vm, out_fd: c_int, in_fd: c_int, offset: Value, count: isize) -> PyResult<isize> {
        let mut offset = offset.unless_none().map(|offset| vm.convert(&offset)).transpose()?;
        vm.system_call(|| syscall!(sendfile(out_fd, in_fd, position(&mut offset), count as usize)))
    }

    /// Copy bytes between two files, and return how many. An offset of None is the file's position.
    #[signature(src, dst, count, offset_src = None, offset_dst = None)]
    fn copy_file_range(
        vm: &Vm,
        src: c_int,
        dst: c_int,
        count: isize,
        mut from: Option<i64>,
        mut to: Option<i64>,
    ) -> PyResult<isize> {
        let count = checked_count(vm, count)?;
        vm.system_call(|| syscall!(copy_file_range(src, position(&mut from), dst, position(&mut to), count, 0)))
    }

    /// Like copy_file_range(), where one of the two is a pipe.
    #[signature(src, dst, count, offset_src = None, offset_dst = None, flags = 0)]
    fn splice(
        vm: &Vm,
        src: c_int,
        dst: c_int,
        count: isize,
        mut from: Option<i64>,
        mut to: Option<i64>,
        flags: u32,
    ) -> PyResult<isize> {
        let count = checked_count(vm, count)?;
        vm.system_call(|| syscall!(splice(src, position(&mut from), dst, position(&mut to), count, flags)))
    }
}
