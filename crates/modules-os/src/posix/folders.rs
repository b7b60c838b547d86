//! Folders and their entries.
#![allow(unsafe_code)]

use super::{Folder, Path, Target, audited, base, status};
use krait_runtime::os::{self, Errno, Fileno, OsPath};
use krait_runtime::types::GenericAlias;
use krait_runtime::{prelude::*, syscall};
use libc::c_int;
use std::cell::{OnceCell, RefCell};
use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;
use std::rc::Rc;

/// An open folder.
struct Listing {
    stream: NonNull<libc::DIR>,
    source: Rc<Target>,
}

impl Listing {
    fn open(vm: &Vm, event: &str, source: Option<Target>) -> PyResult<Self> {
        vm.audit(event, || (source.as_ref().map(Target::object),))?;
        let source = Target::or_working_folder(vm, source)?;
        let adopt = |descriptor: c_int| {
            // SAFETY: the descriptor is ours to give away.
            let stream = NonNull::new(unsafe { libc::fdopendir(descriptor) }).ok_or_else(Errno::last);
            stream.inspect_err(|_| _ = syscall!(close(descriptor)))
        };
        let by_path = |path| adopt(syscall!(open(path, libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC))?);
        let stream =
            source.call(vm, by_path, |descriptor| adopt(syscall!(fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0))?))?;
        Ok(Self { stream, source: source.into() })
    }

    /// The name, kind and inode of the next entry.
    fn next(&mut self, vm: &Vm) -> PyResult<Option<(Value, u8, u64)>> {
        loop {
            os::set_errno(0);
            // SAFETY: the stream is open. An entry is null or has a terminated name, and lasts until the next call.
            unsafe {
                let entry = libc::readdir(self.stream.as_ptr());
                if entry.is_null() {
                    return Some(Errno::last())
                        .filter(|errno| errno.0 != 0)
                        .map_or(Ok(None), |errno| Err(errno.raise(vm)));
                }
                let name = CStr::from_ptr((&raw const (*entry).d_name).cast()).to_bytes();
                if name != b"." && name != b".." {
                    return Ok(Some((self.show(vm, name)?, (*entry).d_type, (*entry).d_ino)));
                }
            }
        }
    }

    /// A name as `str` or `bytes`, to match the folder's.
    fn show(&self, vm: &Vm, name: &[u8]) -> PyResult {
        match &*self.source {
            Target::Path(path) => path.like(vm, name),
            Target::Descriptor(_) => vm.decode_os(name).map(Value::from),
        }
    }

    fn next_entry(&mut self, vm: &Vm) -> PyResult<Option<Entry>> {
        let next = self.next(vm)?;
        let entry = |(name, kind, inode)| Entry {
            name,
            kind,
            inode,
            source: self.source.clone(),
            path: OnceCell::new(),
            statuses: Default::default(),
        };
        Ok(next.map(entry))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and is not used again.
        unsafe {
            // A duplicate shares its position with the caller's descriptor.
            if matches!(*self.source, Target::Descriptor(_)) {
                libc::rewinddir(self.stream.as_ptr());
            }
            libc::closedir(self.stream.as_ptr());
        }
    }
}

/// An entry of a folder, which remembers what has been learnt about it.
#[builtin(name = "posix.DirEntry")]
pub struct Entry {
    #[get]
    name: Value,
    kind: u8,
    inode: u64,
    /// The folder that it is in.
    source: Rc<Target>,
    path: OnceCell<Value>,
    /// Without and with following a link.
    statuses: [OnceCell<(u32, Value)>; 2],
}

impl Entry {
    /// The mode, and the whole `stat_result`.
    fn status(&self, vm: &Vm, follows: bool) -> PyResult<&(u32, Value)> {
        let known = &self.statuses[usize::from(follows && matches!(self.kind, libc::DT_LNK | libc::DT_UNKNOWN))];
        if let Some(status) = known.get() {
            return Ok(status);
        }
        let path = OsPath::new(vm, self.path(vm)?)?;
        let folder = if let Target::Descriptor(descriptor) = *self.source { descriptor } else { libc::AT_FDCWD };
        let found = path.call(vm, || status::status_at(folder, path.as_ptr(), follows))?;
        Ok(known.get_or_init(|| (found.st_mode, status::to_object(vm, found))))
    }

    fn has_kind(&self, vm: &Vm, kind: u8, follows: bool) -> PyResult<bool> {
        if self.kind != libc::DT_UNKNOWN && !(follows && self.kind == libc::DT_LNK) {
            return Ok(self.kind == kind);
        }
        let status = self.status(vm, follows).map(Some).or_else(Error::catch::<FileNotFoundError, _>)?;
        Ok(status.is_some_and(|(mode, _)| (mode & libc::S_IFMT) >> 12 == kind.into()))
    }
}

#[builtin]
impl Entry {
    /// Return whether the entry is a folder.
    #[signature(*, follow_symlinks = True)]
    fn is_dir(&self, vm: &Vm, follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(vm, libc::DT_DIR, follow_symlinks)
    }

    /// Return whether the entry is a regular file.
    #[signature(*, follow_symlinks = True)]
    fn is_file(&self, vm: &Vm, follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(vm, libc::DT_REG, follow_symlinks)
    }

    /// Return whether the entry is a symbolic link.
    fn is_symlink(&self, vm: &Vm) -> PyResult<bool> {
        self.has_kind(vm, libc::DT_LNK, false)
    }

    /// Return False: only Windows has junctions.
    fn is_junction(&self) -> bool {
        false
    }

    /// Return the entry's status.
    #[signature(*, follow_symlinks = True)]
    fn stat(&self, vm: &Vm, follow_symlinks: bool) -> PyResult {
        self.status(vm, follow_symlinks).map(|(_, status)| status.clone())
    }

    /// Return the entry's number in its file system.
    fn inode(&self) -> u64 {
        self.inode
    }

    /// The name, after the path that was given to scandir().
    #[getter]
    fn path(&self, vm: &Vm) -> PyResult<&Value> {
        let Target::Path(folder) = &*self.source else { return Ok(&self.name) };
        if let Some(path) = self.path.get() {
            return Ok(path);
        }
        let (start, name) = (folder.text.as_bytes(), OsPath::new(vm, &self.name)?);
        let separator = if start.ends_with(b"/") { "" } else { "/" };
        let path = folder.like(vm, &[start, separator.as_bytes(), name.text.as_bytes()].concat())?;
        Ok(self.path.get_or_init(|| path))
    }

    fn __fspath__(&self, vm: &Vm) -> PyResult<&Value> {
        self.path(vm)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(format!("<DirEntry {}>", vm.repr(&self.name)?))
    }

    #[classmethod]
    fn __class_getitem__(cls: &Type, vm: &Vm, item: &Value) -> PyResult {
        vm.call_with(&GenericAlias::class().as_value(), &[&cls.as_value(), item])
    }
}

/// The entries of a folder.
#[builtin(name = "posix.ScandirIterator")]
pub struct Entries {
    listing: RefCell<Option<Listing>>,
}

#[builtin]
impl Entries {
    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Entry>> {
        let Some(mut listing) = self.listing.take() else { return Ok(None) };
        let entry = listing.next_entry(vm)?;
        self.listing.replace(entry.is_some().then_some(listing));
        Ok(entry)
    }

    /// Close the folder.
    fn close(&self) {
        self.listing.take();
    }

    fn __enter__(this: Value) -> Value {
        this
    }

    fn __exit__(&self, _exception: &[Value]) {
        self.close();
    }

    fn __del__(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        let this_value = this.as_value();
        this.listing.take().map_or(Ok(()), |_| {
            vm.warn_unclosed(&this_value, &format!("unclosed scandir iterator {}", vm.repr(&this_value)?))
        })
    }
}

fn current_folder(vm: &Vm) -> PyResult<std::ffi::OsString> {
    std::env::current_dir().map(Into::into).map_err(|error| vm.io_error(&error))
}

#[builtin(classes(Entry))]
pub mod functions {
    /// Return the names in a folder.
    #[signature(path = None)]
    fn listdir(vm: &Vm, path: Option<Target>) -> PyResult<Vec<Value>> {
        let (mut listing, mut names) = (Listing::open(vm, "os.listdir", path)?, Vec::new());
        while let Some((name, ..)) = listing.next(vm)? {
            names.push(name);
        }
        Ok(names)
    }

    /// Return an iterator over the entries of a folder.
    #[signature(path = None)]
    fn scandir(vm: &Vm, path: Option<Target>) -> PyResult<Entries> {
        Ok(Entries { listing: Some(Listing::open(vm, "os.scandir", path)?).into() })
    }

    /// Make a folder.
    #[signature(path, mode = 0o777, *, dir_fd = None)]
    fn mkdir(vm: &Vm, path: Path, mode: c_int, dir_fd: Option<Folder>) -> PyResult<()> {
        vm.audit("os.mkdir", || (&path.object, mode, audited(dir_fd)))?;
        path.call(vm, || syscall!(mkdirat(base(dir_fd), path.as_ptr(), mode as _))).map(drop)
    }

    /// Remove an empty folder.
    #[signature(path, *, dir_fd = None)]
    fn rmdir(vm: &Vm, path: Path, dir_fd: Option<Folder>) -> PyResult<()> {
        vm.audit("os.rmdir", || (&path.object, audited(dir_fd)))?;
        path.call(vm, || syscall!(unlinkat(base(dir_fd), path.as_ptr(), libc::AT_REMOVEDIR))).map(drop)
    }

    /// Change the working folder.
    #[signature(path)]
    fn chdir(vm: &Vm, path: Target) -> PyResult<()> {
        vm.audit("os.chdir", || (path.object(),))?;
        path.call(vm, |path| syscall!(chdir(path)), |descriptor| syscall!(fchdir(descriptor))).map(drop)
    }

    /// Make a folder the root of the process's paths.
    #[signature(path)]
    fn chroot(vm: &Vm, path: Path) -> PyResult<()> {
        path.call(vm, || syscall!(chroot(path.as_ptr()))).map(drop)
    }

    /// Make an open folder the working one.
    #[signature(fd)]
    fn fchdir(vm: &Vm, fd: Fileno) -> PyResult<()> {
        chdir(vm, Target::Descriptor(fd.0))
    }

    /// Return the working folder.
    fn getcwd(vm: &Vm) -> PyResult<Ref<Str>> {
        vm.decode_os(current_folder(vm)?.as_bytes())
    }

    /// Return the working folder, as bytes.
    fn getcwdb(vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(current_folder(vm)?.as_bytes())
    }
}
