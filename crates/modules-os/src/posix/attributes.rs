//! The extended attributes of files.

use super::Target;
use krait_runtime::os::{Errno, OsPath, OsResult};
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::c_int;

/// The kernel's limit on a value, and on a list of names.
const LONGEST: usize = 64 << 10;

/// Makes the variant of a call that is for a path, for a link itself, or for a descriptor.
macro_rules! variant {
    ($target:expr, $follows:expr, [$by_path:ident $by_link:ident $by_descriptor:ident]($($argument:expr),*)) => {
        match $target {
            Target::Path(path) if $follows => syscall!($by_path(path.as_ptr(), $($argument),*)),
            Target::Path(path) => syscall!($by_link(path.as_ptr(), $($argument),*)),
            Target::Descriptor(descriptor) => syscall!($by_descriptor(*descriptor, $($argument),*)),
        }
    };
}

/// Has `read` fill a buffer, which is small at first.
fn fetch(vm: &Vm, target: &Target, read: impl Fn(&mut [u8]) -> OsResult<isize>) -> PyResult<Vec<u8>> {
    let attempt = |size| {
        let mut space = vec![0; size];
        read(&mut space).map(|length| space.truncate(length as usize)).map(|()| space)
    };
    target.run(vm, || {
        attempt(256).or_else(|errno| if errno == Errno(libc::ERANGE) { attempt(LONGEST) } else { Err(errno) })
    })
}

#[builtin]
pub mod functions {
    const XATTR_SIZE_MAX: usize = LONGEST;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module; XATTR_CREATE XATTR_REPLACE);
        Ok(())
    }

    /// Return the value of a file's extended attribute.
    #[signature(path, attribute, *, follow_symlinks = True)]
    fn getxattr(vm: &Vm, path: Target, name: OsPath, follows: bool) -> PyResult<Ref<Bytes>> {
        path.check_options(vm, "getxattr", None, follows)?;
        vm.audit("os.getxattr", || (path.object(), &name.object))?;
        vm.new_bytes(&fetch(vm, &path, |space| {
            variant!(&path, follows, [getxattr lgetxattr fgetxattr](name.as_ptr(), space.as_mut_ptr().cast(), space.len()))
        })?)
    }

    /// Set a file's extended attribute.
    #[signature(path, attribute, value, flags = 0, *, follow_symlinks = True)]
    fn setxattr(vm: &Vm, path: Target, name: OsPath, value: Buffer, flags: c_int, follows: bool) -> PyResult<()> {
        path.check_options(vm, "setxattr", None, follows)?;
        vm.audit("os.setxattr", || (path.object(), &name.object, vm.new_bytes(&value).ok(), flags))?;
        let (start, length) = (value.as_ptr().cast(), value.len());
        path.run(vm, || variant!(&path, follows, [setxattr lsetxattr fsetxattr](name.as_ptr(), start, length, flags)))
            .map(drop)
    }

    /// Remove a file's extended attribute.
    #[signature(path, attribute, *, follow_symlinks = True)]
    fn removexattr(vm: &Vm, path: Target, name: OsPath, follows: bool) -> PyResult<()> {
        path.check_options(vm, "removexattr", None, follows)?;
        vm.audit("os.removexattr", || (path.object(), &name.object))?;
        path.run(vm, || variant!(&path, follows, [removexattr lremovexattr fremovexattr](name.as_ptr()))).map(drop)
    }

    /// Return the names of a file's extended attributes.
    #[signature(path = None, *, follow_symlinks = True)]
    fn listxattr(vm: &Vm, path: Option<Target>, follows: bool) -> PyResult<Vec<Value>> {
        vm.audit("os.listxattr", || (path.as_ref().map(Target::object),))?;
        let path = Target::or_working_folder(vm, path)?;
        path.check_options(vm, "listxattr", None, follows)?;
        let names = fetch(
            vm,
            &path,
            |space| variant!(&path, follows, [listxattr llistxattr flistxattr](space.as_mut_ptr().cast(), space.len())),
        )?;
        names
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| vm.decode_os(name).map(Value::from))
            .collect()
    }
}
