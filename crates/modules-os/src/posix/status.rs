//! The status of files and file systems.

use super::{Folder, Path, Target, base, link_flag};
use crate::values;
use krait_runtime::os::{self, OsResult};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::{c_char, c_int};

struct_sequence! {
    /// The status of a file.
    pub struct Status("os.stat_result") {
        st_mode, st_ino, st_dev, st_nlink, st_uid, st_gid, st_size;
        unnamed 3;
        hidden st_atime, st_mtime, st_ctime, st_atime_ns, st_mtime_ns, st_ctime_ns, st_blksize, st_blocks, st_rdev
    }
    /// The status of a file system.
    pub struct VolumeStatus("os.statvfs_result") {
        f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail, f_flag, f_namemax; hidden f_fsid
    }
}

/// An argument that is a device's number, or -1 for none.
#[derive(Clone, Copy)]
pub struct Device(pub u64);

impl FromArg<'_> for Device {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        match i128::from_arg(vm, value)? {
            -1 => Ok(Self(u64::MAX)),
            number => {
                Ok(Self(number.try_into().map_err(|_| error!(vm, OverflowError, "device number is out of range"))?))
            }
        }
    }
}

/// The part of the number that stands for no device is -1 too.
fn device_part(part: u32) -> i64 {
    if part == u32::MAX { -1 } else { part.into() }
}

pub fn status_at(folder: c_int, path: *const c_char, follow_symlinks: bool) -> OsResult<libc::stat> {
    let mut status = os::zeroed();
    syscall!(fstatat(folder, path, &mut status, link_flag(follow_symlinks))).map(|_| status)
}

pub fn to_object(vm: &Vm, status: libc::stat) -> Value {
    let times = [
        (status.st_atime, status.st_atime_nsec),
        (status.st_mtime, status.st_mtime_nsec),
        (status.st_ctime, status.st_ctime_nsec),
    ];
    let fields = values![vm; status.st_mode, status.st_ino, status.st_dev, status.st_nlink, status.st_uid, status.st_gid, status.st_size];
    let fields = (fields.into_iter())
        .chain(times.map(|(seconds, _)| seconds.into_value(vm)))
        .chain(times.map(|(seconds, rest)| (seconds as f64 + rest as f64 * 1e-9).into_value(vm)))
        .chain(times.map(|(seconds, rest)| (i128::from(seconds) * 1_000_000_000 + i128::from(rest)).into_value(vm)));
    Status::create(vm, fields.chain(values![vm; status.st_blksize, status.st_blocks, status.st_rdev]))
}

#[builtin(classes(Status, VolumeStatus))]
pub mod functions {
    /// Return the status of a file, given by path or descriptor.
    #[signature(path, *, dir_fd = None, follow_symlinks = True)]
    fn stat(vm: &Vm, path: Target, dir_fd: Option<Folder>, follow_symlinks: bool) -> PyResult {
        path.check_options(vm, "stat", dir_fd, follow_symlinks)?;
        let by_path = |path| status_at(base(dir_fd), path, follow_symlinks);
        path.call(vm, by_path, os::status_of).map(|status| to_object(vm, status))
    }

    /// Like stat(), but describe a symbolic link itself.
    #[signature(path, *, dir_fd = None)]
    fn lstat(vm: &Vm, path: Path, dir_fd: Option<Folder>) -> PyResult {
        stat(vm, Target::Path(path.0), dir_fd, false)
    }

    /// Return the status of an open file.
    #[signature(fd)]
    fn fstat(vm: &Vm, fd: c_int) -> PyResult {
        vm.system_call(|| os::status_of(fd)).map(|status| to_object(vm, status))
    }

    /// Return the status of the file system that holds a file.
    #[signature(path)]
    fn statvfs(vm: &Vm, path: Target) -> PyResult {
        let mut status: libc::statvfs = os::zeroed();
        let output = &raw mut status;
        path.call(vm, |path| syscall!(statvfs(path, output)), |descriptor| syscall!(fstatvfs(descriptor, output)))?;
        let fields = values![vm;
            status.f_bsize, status.f_frsize, status.f_blocks, status.f_bfree, status.f_bavail, status.f_files,
            status.f_ffree, status.f_favail, status.f_flag, status.f_namemax, status.f_fsid,
        ];
        Ok(VolumeStatus::create(vm, fields))
    }

    /// Like statvfs(), for an open file.
    fn fstatvfs(vm: &Vm, fd: c_int) -> PyResult {
        statvfs(vm, Target::Descriptor(fd))
    }

    /// Return whether the user may use a file in the given way.
    #[signature(path, mode, *, dir_fd = None, effective_ids = False, follow_symlinks = True)]
    fn access(
        vm: &Vm,
        path: Path,
        mode: c_int,
        dir_fd: Option<Folder>,
        effective_ids: bool,
        follow_symlinks: bool,
    ) -> bool {
        let flags = link_flag(follow_symlinks) | if effective_ids { libc::AT_EACCESS } else { 0 };
        vm.blocking(|| syscall!(faccessat(base(dir_fd), path.as_ptr(), mode, flags))).is_ok()
    }

    /// Return the major part of a device's number.
    fn major(device: Device) -> i64 {
        device_part(libc::major(device.0))
    }

    /// Return the minor part of a device's number.
    fn minor(device: Device) -> i64 {
        device_part(libc::minor(device.0))
    }

    /// Return the device number that has these parts.
    fn makedev(vm: &Vm, major: Device, minor: Device) -> PyResult<i128> {
        let part = |Device(part)| match part {
            u64::MAX => Ok(u32::MAX),
            _ => part
                .try_into()
                .map_err(|_| error!(vm, OverflowError, "Python int too large to convert to C unsigned int")),
        };
        Ok(match libc::makedev(part(major)?, part(minor)?) {
            u64::MAX => -1,
            device => device.into(),
        })
    }
}
