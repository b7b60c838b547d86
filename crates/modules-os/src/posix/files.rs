//! Making, changing and removing files by name.

use super::status::Device;
use super::{Folder, Id, Path, Target, audited, base, link_flag};
use crate::OrRaise;
use krait_runtime::os::{OsPath, OsResult};
use krait_runtime::{prelude::*, syscall};
use libc::c_int;

fn call_on_both(vm: &Vm, first: &OsPath, second: &OsPath, call: impl FnMut() -> OsResult<c_int>) -> PyResult<()> {
    vm.retry(call)?.map(drop).map_err(|errno| errno.about(vm, &[&first.object, &second.object]))
}

/// A time in seconds or, with `is_nanoseconds`, in those.
fn file_time(vm: &Vm, time: &Value, is_nanoseconds: bool) -> PyResult<libc::timespec> {
    let (seconds, tv_nsec) = match time.as_f64().filter(|_| time.is_a::<Float>() && !is_nanoseconds) {
        Some(time) if time.is_nan() => raise!(vm, ValueError, "Invalid value NaN (not a number)"),
        Some(time) => (time.floor() as i128, (((time - time.floor()) * 1e9) as i64).min(999_999_999)),
        None if is_nanoseconds => vm
            .convert::<i128>(time)
            .map(|time| (time.div_euclid(1_000_000_000), time.rem_euclid(1_000_000_000) as i64))?,
        None => (vm.convert(time)?, 0),
    };
    let tv_sec =
        seconds.try_into().map_err(|_| error!(vm, OverflowError, "timestamp out of range for platform time_t"))?;
    Ok(libc::timespec { tv_sec, tv_nsec })
}

#[builtin]
pub mod functions {
    /// Remove a file.
    #[signature(path, *, dir_fd = None)]
    fn unlink(vm: &Vm, path: Path, dir_fd: Option<Folder>) -> PyResult<()> {
        vm.audit("os.remove", || (&path.object, audited(dir_fd)))?;
        path.call(vm, || syscall!(unlinkat(base(dir_fd), path.as_ptr(), 0))).map(drop)
    }

    /// Remove a file.
    #[signature(path, *, dir_fd = None)]
    fn remove(vm: &Vm, path: Path, dir_fd: Option<Folder>) -> PyResult<()> {
        unlink(vm, path, dir_fd)
    }

    /// Give a file or folder another path.
    #[signature(src, dst, *, src_dir_fd = None, dst_dir_fd = None)]
    fn rename(vm: &Vm, src: Path, dst: Path, from: Option<Folder>, to: Option<Folder>) -> PyResult<()> {
        vm.audit("os.rename", || (&src.object, &dst.object, audited(from), audited(to)))?;
        call_on_both(vm, &src, &dst, || syscall!(renameat(base(from), src.as_ptr(), base(to), dst.as_ptr())))
    }

    /// Give a file or folder another path, in place of whatever has it.
    #[signature(src, dst, *, src_dir_fd = None, dst_dir_fd = None)]
    fn replace(vm: &Vm, src: Path, dst: Path, from: Option<Folder>, to: Option<Folder>) -> PyResult<()> {
        rename(vm, src, dst, from, to)
    }

    /// Give a file a second name.
    #[signature(src, dst, *, src_dir_fd = None, dst_dir_fd = None, follow_symlinks = True)]
    fn link(vm: &Vm, src: Path, dst: Path, from: Option<Folder>, to: Option<Folder>, follows: bool) -> PyResult<()> {
        vm.audit("os.link", || (&src.object, &dst.object, audited(from), audited(to)))?;
        let flags = if follows { libc::AT_SYMLINK_FOLLOW } else { 0 };
        call_on_both(vm, &src, &dst, || syscall!(linkat(base(from), src.as_ptr(), base(to), dst.as_ptr(), flags)))
    }

    /// Make dst a symbolic link to src.
    #[signature(src, dst, target_is_directory = False, *, dir_fd = None)]
    fn symlink(vm: &Vm, src: Path, dst: Path, _is_folder: bool, dir_fd: Option<Folder>) -> PyResult<()> {
        vm.audit("os.symlink", || (&src.object, &dst.object, audited(dir_fd)))?;
        call_on_both(vm, &src, &dst, || syscall!(symlinkat(src.as_ptr(), base(dir_fd), dst.as_ptr())))
    }

    /// Return the path that a symbolic link holds.
    #[signature(path, *, dir_fd = None)]
    fn readlink(vm: &Vm, path: Path, dir_fd: Option<Folder>) -> PyResult {
        let mut target = [0; libc::PATH_MAX as usize];
        let length = path
            .call(vm, || syscall!(readlinkat(base(dir_fd), path.as_ptr(), target.as_mut_ptr().cast(), target.len())))?;
        path.like(vm, &target[..length as usize])
    }

    /// Make a named pipe.
    #[signature(path, mode = 0o666, *, dir_fd = None)]
    fn mkfifo(vm: &Vm, path: Path, mode: u32, dir_fd: Option<Folder>) -> PyResult<()> {
        mknod(vm, path, mode | libc::S_IFIFO, None, dir_fd)
    }

    /// Make a file of any kind.
    #[signature(path, mode = 0o600, device = 0, *, dir_fd = None)]
    fn mknod(vm: &Vm, path: Path, mode: u32, device: Option<Device>, dir_fd: Option<Folder>) -> PyResult<()> {
        vm.system_call(|| syscall!(mknodat(base(dir_fd), path.as_ptr(), mode, device.map_or(0, |device| device.0))))
            .map(drop)
    }

    /// Change a file's permissions.
    #[signature(path, mode, *, dir_fd = None, follow_symlinks = True)]
    fn chmod(vm: &Vm, path: Target, mode: c_int, dir_fd: Option<Folder>, follow_symlinks: bool) -> PyResult<()> {
        vm.audit("os.chmod", || (path.object(), mode, audited(dir_fd)))?;
        let by_path = |path| syscall!(fchmodat(base(dir_fd), path, mode as _, link_flag(follow_symlinks)));
        path.call(vm, by_path, |descriptor| syscall!(fchmod(descriptor, mode as _))).map(drop).map_err(|error| {
            let errno =
                error.exception().as_value().downcast::<OSError>().and_then(|error| error.errno.get()?.as_i64());
            match errno == Some(libc::ENOTSUP.into()) && !follow_symlinks {
                true => error!(vm, NotImplementedError, "chmod: follow_symlinks unavailable on this platform"),
                false => error,
            }
        })
    }

    /// Change an open file's permissions.
    #[signature(fd, mode)]
    fn fchmod(vm: &Vm, fd: c_int, mode: c_int) -> PyResult<()> {
        chmod(vm, Target::Descriptor(fd), mode, None, true)
    }

    /// Change a file's owner and group; -1 leaves one as it is.
    #[signature(path, uid, gid, *, dir_fd = None, follow_symlinks = True)]
    fn chown(vm: &Vm, path: Target, uid: Id, gid: Id, dir_fd: Option<Folder>, follow_symlinks: bool) -> PyResult<()> {
        path.check_options(vm, "chown", dir_fd, follow_symlinks)?;
        vm.audit("os.chown", || (path.object(), uid.0 as i32, gid.0 as i32, audited(dir_fd)))?;
        let by_path = |path| syscall!(fchownat(base(dir_fd), path, uid.0, gid.0, link_flag(follow_symlinks)));
        path.call(vm, by_path, |descriptor| syscall!(fchown(descriptor, uid.0, gid.0))).map(drop)
    }

    /// Like chown(), for an open file.
    #[signature(fd, uid, gid)]
    fn fchown(vm: &Vm, fd: c_int, uid: Id, gid: Id) -> PyResult<()> {
        chown(vm, Target::Descriptor(fd), uid, gid, None, true)
    }

    /// Like chown(), for a symbolic link itself.
    #[signature(path, uid, gid)]
    fn lchown(vm: &Vm, path: Path, uid: Id, gid: Id) -> PyResult<()> {
        chown(vm, Target::Path(path.0), uid, gid, None, false)
    }

    /// Set a file's times of access and modification, by default to the present.
    #[signature(path, times = None, *, ns, dir_fd = None, follow_symlinks = True)]
    fn utime(
        vm: &Vm,
        path: Target,
        times: Option<&Value>,
        ns: Option<&Value>,
        dir_fd: Option<Folder>,
        follows: bool,
    ) -> PyResult<()> {
        let pair = match times.xor(ns).map(|pair| pair.downcast::<Tuple>().map(|pair| &pair[..])) {
            None if ns.is_some() => {
                raise!(vm, ValueError, "utime: you may specify either 'times' or 'ns' but not both")
            }
            None => [libc::timespec { tv_sec: 0, tv_nsec: libc::UTIME_NOW }; 2],
            Some(Some([accessed, modified])) => {
                [file_time(vm, accessed, ns.is_some())?, file_time(vm, modified, ns.is_some())?]
            }
            Some(_) if ns.is_some() => raise!(vm, TypeError, "utime: 'ns' must be a tuple of two ints"),
            Some(_) => raise!(vm, TypeError, "utime: 'times' must be either a tuple of two ints or None"),
        };
        path.check_options(vm, "utime", dir_fd, follows)?;
        vm.audit("os.utime", || (path.object(), times, ns, audited(dir_fd)))?;
        let by_path = |path| syscall!(utimensat(base(dir_fd), path, pair.as_ptr(), link_flag(follows)));
        path.call(vm, by_path, |descriptor| syscall!(futimens(descriptor, pair.as_ptr()))).map(drop)
    }

    /// Cut or extend a file to a length.
    #[signature(path, length)]
    fn truncate(vm: &Vm, path: Target, length: i64) -> PyResult<()> {
        vm.audit("os.truncate", || (path.object(), length))?;
        path.call(vm, |path| syscall!(truncate(path, length)), |descriptor| syscall!(ftruncate(descriptor, length)))
            .map(drop)
    }

    /// Set the permissions that new files lack, and return the old setting.
    fn umask(vm: &Vm, mask: c_int) -> PyResult<u32> {
        syscall!(umask(mask as _)).or_raise(vm)
    }
}
