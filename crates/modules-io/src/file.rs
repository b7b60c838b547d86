//! `FileIO`: a descriptor as a stream.

use crate::base::{IOBase, RawIOBase, refuse_pickling, shown_attribute, unsupported};
use crate::{DEFAULT_BUFFER_SIZE, Limit, finally};
use krait_runtime::os::{self, Errno, Fileno, OsPath, OsResult};
use krait_runtime::types::BytesWriter;
use krait_runtime::{prelude::*, syscall};
use libc::c_int;
use std::cell::Cell;

#[derive(Clone, Copy, Default)]
struct Access {
    /// Which of `r`, `w`, `x` and `a` the mode has.
    kind: u8,
    reads: bool,
    writes: bool,
}

impl Access {
    fn parse(vm: &Vm, mode: &str) -> PyResult<Self> {
        if mode.bytes().any(|letter| !b"rwxab+".contains(&letter)) {
            raise!(vm, ValueError, "invalid mode: {mode}");
        }
        let (mut kinds, updates) = (mode.bytes().filter(|letter| b"rwxa".contains(letter)), mode.matches('+').count());
        match (kinds.next(), kinds.next(), updates) {
            (Some(kind), None, 0 | 1) => {
                Ok(Self { kind, reads: kind == b'r' || updates > 0, writes: kind != b'r' || updates > 0 })
            }
            _ => raise!(vm, ValueError, "Must have exactly one of create/read/write/append mode and at most one plus"),
        }
    }

    fn flags(self) -> c_int {
        let direction = match (self.reads, self.writes) {
            (true, true) => libc::O_RDWR,
            (true, false) => libc::O_RDONLY,
            (false, _) => libc::O_WRONLY,
        };
        let creation = match self.kind {
            b'w' => libc::O_CREAT | libc::O_TRUNC,
            b'x' => libc::O_CREAT | libc::O_EXCL,
            b'a' => libc::O_CREAT | libc::O_APPEND,
            _ => 0,
        };
        direction | creation | libc::O_CLOEXEC
    }
}

/// A file, read and written without a buffer.
#[builtin(name = "_io.FileIO", base = RawIOBase, subclassable)]
#[derive(Default)]
pub struct FileIO {
    base: RawIOBase,
    descriptor: Cell<Option<c_int>>,
    access: Cell<Access>,
    #[get("closefd")]
    owns_descriptor: Cell<bool>,
    is_seekable: Cell<Option<bool>>,
    #[get("_blksize")]
    pub block_size: Cell<usize>,
    /// Only a character device can be a terminal.
    pub is_device: Cell<bool>,
    /// The size when it was opened, which saves asking again in order to read it all.
    first_size: Cell<Option<i64>>,
}

/// The count that a call has transferred, or `None` if it would have had to wait.
fn transferred(vm: &Vm, call: impl FnMut() -> OsResult<isize>) -> PyResult<Option<usize>> {
    match vm.retry(call)? {
        Err(Errno(libc::EAGAIN)) => Ok(None),
        outcome => outcome.map(|count| Some(count as usize)).map_err(|errno| errno.raise(vm)),
    }
}

impl FileIO {
    fn descriptor_for(&self, vm: &Vm, is_allowed: bool, purpose: &str) -> PyResult<c_int> {
        let descriptor = self.fileno(vm)?;
        if is_allowed { Ok(descriptor) } else { unsupported(vm, &format!("File not open for {purpose}")) }
    }

    pub fn read_slice(&self, vm: &Vm, space: &mut [u8]) -> PyResult<Option<usize>> {
        let descriptor = self.descriptor_for(vm, self.access.get().reads, "reading")?;
        transferred(vm, || syscall!(read(descriptor, space.as_mut_ptr().cast(), space.len())))
    }

    /// Reads into the spare room, which needs no zeroing first.
    #[allow(unsafe_code)]
    pub fn read_onto(&self, vm: &Vm, writer: &mut BytesWriter) -> PyResult<Option<usize>> {
        let (descriptor, space) = (self.descriptor_for(vm, self.access.get().reads, "reading")?, writer.spare());
        let count = transferred(vm, || syscall!(read(descriptor, space.as_mut_ptr().cast(), space.len())))?;
        // SAFETY: the system has written that many.
        Ok(count.inspect(|&count| unsafe { writer.advance(count) }))
    }

    pub fn write_slice(&self, vm: &Vm, data: &[u8]) -> PyResult<Option<usize>> {
        let descriptor = self.descriptor_for(vm, self.access.get().writes, "writing")?;
        transferred(vm, || syscall!(write(descriptor, data.as_ptr().cast(), data.len())))
    }

    fn release(&self) -> OsResult<c_int> {
        self.descriptor
            .take()
            .filter(|_| self.owns_descriptor.get())
            .map_or(Ok(0), |descriptor| syscall!(close(descriptor)))
    }

    fn open_path(vm: &Vm, file: &Value, flags: c_int, opener: Option<&Value>) -> PyResult<c_int> {
        let path = OsPath::new(vm, file)?;
        let Some(opener) = opener else {
            return vm.retry(|| syscall!(open(path.as_ptr(), flags, 0o666)))?.map_err(|errno| errno.about(vm, &[file]));
        };
        let result = Some(vm.call(opener, &[file.clone(), flags.into_value(vm)])?).filter(Value::is_a::<Int>);
        match vm.convert(&result.ok_or_else(|| error!(vm, TypeError, "expected integer from opener"))?)? {
            negative @ ..0 => raise!(vm, ValueError, "opener returned {negative}"),
            descriptor => syscall!(fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC))
                .map(|_| descriptor)
                .map_err(|errno| errno.raise(vm)),
        }
    }

    fn adopt(this: &Obj<Self>, vm: &Vm, descriptor: c_int, name: &Value) -> PyResult<()> {
        let status = os::status_of(descriptor).map_err(|errno| errno.raise(vm))?;
        if status.st_mode & libc::S_IFMT == libc::S_IFDIR {
            return Err(Errno(libc::EISDIR).about(vm, &[name]));
        }
        this.block_size.set(Some(status.st_blksize as usize).filter(|&size| size > 1).unwrap_or(DEFAULT_BUFFER_SIZE));
        this.first_size.set(Some(status.st_size));
        this.is_device.set(status.st_mode & libc::S_IFMT == libc::S_IFCHR);
        this.is_seekable.set((status.st_mode & libc::S_IFMT == libc::S_IFREG).then_some(true));
        vm.setattr(&this.as_value(), name!(vm, "name"), name)?;
        if this.access.get().kind == b'a' {
            _ = syscall!(lseek(descriptor, 0, libc::SEEK_END));
        }
        this.descriptor.set(Some(descriptor));
        this.is_closed.set(false);
        Ok(())
    }
}

impl Drop for FileIO {
    fn drop(&mut self) {
        _ = self.release();
    }
}

#[builtin]
impl FileIO {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(file, mode = "r", closefd = True, opener = None)]
    pub fn __init__(
        this: &Obj<Self>,
        vm: &Vm,
        file: &Value,
        mode: &str,
        closefd: bool,
        opener: Option<&Value>,
    ) -> PyResult<()> {
        this.release().map_err(|errno| errno.raise(vm))?;
        let given = match vm.is_index(file).then(|| vm.convert::<c_int>(file).ok()).flatten() {
            Some(..0) => raise!(vm, ValueError, "negative file descriptor"),
            Some(_) if file.is_a::<Bool>() => Some(vm.convert::<Fileno>(file)?.0),
            given => given,
        };
        let access = Access::parse(vm, mode)?;
        vm.audit("open", || (file, mode, access.flags()))?;
        if given.is_none() && !closefd {
            raise!(vm, ValueError, "Cannot use closefd=False with file name");
        }
        let descriptor = given.map_or_else(|| Self::open_path(vm, file, access.flags(), opener), Ok)?;
        this.access.set(access);
        this.owns_descriptor.set(closefd);
        Self::adopt(this, vm, descriptor, file)
            .inspect_err(|_| _ = given.is_none().then(|| syscall!(close(descriptor))))
    }

    /// Read at most size bytes, with one system call; None if there are none yet.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, size: Option<Limit>) -> PyResult {
        match Limit::of(size) {
            Limit::NONE => self.readall(vm),
            size => {
                let mut writer = BytesWriter::with_capacity(vm, size)?;
                Ok(self.read_onto(vm, &mut writer)?.map(|_| writer.finish(vm)).transpose()?.into_value(vm))
            }
        }
    }

    /// Read until the end.
    pub fn readall(&self, vm: &Vm) -> PyResult {
        let descriptor = self.descriptor_for(vm, self.access.get().reads, "reading")?;
        let mut expected =
            self.first_size.take().unwrap_or_else(|| os::status_of(descriptor).map_or(0, |status| status.st_size));
        if expected > DEFAULT_BUFFER_SIZE as i64 {
            expected -= syscall!(lseek(descriptor, 0, libc::SEEK_CUR)).unwrap_or(0).min(expected);
        }
        // The extra byte is room for the read that finds the end.
        let mut writer = BytesWriter::with_capacity(vm, if expected > 0 { expected as usize + 1 } else { 8192 })?;
        loop {
            match self.read_onto(vm, &mut writer)? {
                None if writer.written() == 0 => return Ok(Value::none()),
                None | Some(0) => return writer.finish(vm).map(Value::from),
                Some(_) if writer.spare().is_empty() => writer.set_room(vm, writer.written().clamp(8192, 64 << 20))?,
                Some(_) => {}
            }
        }
    }

    /// Like read(), into a buffer. Return the number of bytes.
    fn readinto(&self, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<Option<usize>> {
        self.read_slice(vm, &mut buffer)
    }

    /// Write with one system call, and return how many bytes were taken; None if it would have had to wait.
    fn write(&self, vm: &Vm, b: Buffer) -> PyResult<Option<usize>> {
        let count = self.write_slice(vm, &b)?;
        // A signal can cut a write short without making it fail.
        if count.is_some_and(|count| count < b.len()) { vm.poll().map(|()| count) } else { Ok(count) }
    }

    /// Move to a position, and return it.
    #[signature(pos, whence = 0, /)]
    pub fn seek(&self, vm: &Vm, pos: i64, whence: c_int) -> PyResult<i64> {
        let descriptor = self.fileno(vm)?;
        syscall!(lseek(descriptor, pos, whence)).map_err(|errno| errno.raise(vm))
    }

    /// Return the position.
    fn tell(&self, vm: &Vm) -> PyResult<i64> {
        self.seek(vm, 0, libc::SEEK_CUR)
    }

    /// Change the size, by default to the position, and return it.
    #[signature(size = None, /)]
    fn truncate(&self, vm: &Vm, size: Option<i64>) -> PyResult<i64> {
        let descriptor = self.descriptor_for(vm, self.access.get().writes, "writing")?;
        let size = size.map_or_else(|| self.tell(vm), Ok)?;
        vm.system_call(|| syscall!(ftruncate(descriptor, size))).map(|_| size)
    }

    /// Close the file.
    fn close(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        let value = this.as_value();
        finally(IOBase::close(vm.convert(&value)?, vm), || {
            if this.is_finalizing.get() {
                this._dealloc_warn(vm, &value);
            }
            this.release().map_err(|errno| errno.raise(vm))
        })
    }

    fn _dealloc_warn(&self, vm: &Vm, source: &Value) {
        if !self.closed() && self.owns_descriptor.get() {
            let shown = vm.repr(source).map(|shown| shown.to_string()).unwrap_or_default();
            if let Some(error) =
                vm.warn_unclosed(source, &format!("unclosed file {shown}")).err().filter(Error::is::<Warning>)
            {
                vm.write_unraisable(error, Some(&format!("Exception ignored while finalizing file {shown}")), None);
            }
        }
    }

    /// Return the file's descriptor.
    fn fileno(&self, vm: &Vm) -> PyResult<c_int> {
        self.descriptor.get().ok_or_else(|| error!(vm, ValueError, "I/O operation on closed file"))
    }

    /// Return whether the file is open for reading.
    fn readable(&self, vm: &Vm) -> PyResult<bool> {
        self.fileno(vm).map(|_| self.access.get().reads)
    }

    /// Return whether the file is open for writing.
    fn writable(&self, vm: &Vm) -> PyResult<bool> {
        self.fileno(vm).map(|_| self.access.get().writes)
    }

    /// Return whether the file has positions.
    fn seekable(&self, vm: &Vm) -> PyResult<bool> {
        let descriptor = self.fileno(vm)?;
        let is_seekable =
            self.is_seekable.get().unwrap_or_else(|| syscall!(lseek(descriptor, 0, libc::SEEK_CUR)).is_ok());
        self.is_seekable.set(Some(is_seekable));
        Ok(is_seekable)
    }

    /// Return whether the file is a terminal.
    pub fn isatty(&self, vm: &Vm) -> PyResult<bool> {
        self.fileno(vm).map(|descriptor| syscall!(isatty(descriptor)) == Ok(1))
    }

    #[getter]
    pub fn closed(&self) -> bool {
        self.descriptor.get().is_none()
    }

    #[getter]
    fn mode(&self) -> String {
        let Access { kind, reads, writes } = self.access.get();
        let kind = if kind == b'w' && reads { 'r' } else { kind.max(b'a').into() };
        format!("{kind}b{}", if reads && writes { "+" } else { "" })
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let Some(descriptor) = this.descriptor.get() else { return Ok(format!("<{} [closed]>", this.class().name())) };
        let name = Some(shown_attribute(vm, &this.as_value(), name!(vm, "name"))?).filter(|name| !name.is_empty());
        let (name, owns) = (
            name.unwrap_or_else(|| format!(" fd={descriptor}")),
            if this.owns_descriptor.get() { "True" } else { "False" },
        );
        Ok(format!("<{}{name} mode='{}' closefd={owns}>", this.class().name(), this.mode()))
    }

    fn __getstate__(this: &Value, vm: &Vm) -> PyResult<()> {
        refuse_pickling(vm, this)
    }
}
