//! What every module that makes system calls needs: errors, retries, paths, descriptors and time-outs.
#![allow(unsafe_code)]

use crate::prelude::*;
use std::ffi::{CString, c_char, c_int};
use std::time::Duration;

/// Makes a system call that returns -1 and sets `errno` on failure, and gives a `Result` of its value or that number.
///
/// The arguments must be what the C function requires: each pointer valid, for the whole call, for the stated length.
#[macro_export]
macro_rules! syscall {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: the macro's contract.
        let result = unsafe { libc::$function($($argument),*) };
        if result as i64 == -1 { Err($crate::os::Errno::last()) } else { Ok(result) }
    }};
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

pub type OsResult<T> = Result<T, Errno>;

/// For the functions that return an error number.
pub fn numbered(status: OsResult<c_int>) -> OsResult<()> {
    status.and_then(|status| if status == 0 { Ok(()) } else { Err(Errno(status)) })
}

pub fn set_errno(number: c_int) {
    // SAFETY: the location is this thread's.
    unsafe { *libc::__errno_location() = number }
}

impl Errno {
    pub fn last() -> Self {
        std::io::Error::last_os_error().into()
    }

    pub fn description(self) -> String {
        OSError::describe_errno(self.0)
    }

    /// The `OSError`, or subclass of it, for this number.
    pub fn raise(self, vm: &Vm) -> Error {
        self.about(vm, &[])
    }

    /// Like [`Errno::raise`], naming one or two files.
    #[cold]
    pub fn about(self, vm: &Vm, files: &[&Value]) -> Error {
        vm.os_error(self.0, files.first().copied(), files.get(1).copied())
    }
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl Vm {
    /// Runs a blocking system call, again after each signal whose handler does not raise.
    pub fn retry<T>(&self, mut call: impl FnMut() -> OsResult<T>) -> PyResult<OsResult<T>> {
        loop {
            match self.blocking(&mut call) {
                Err(Errno(libc::EINTR)) => self.poll()?,
                outcome => return Ok(outcome),
            }
        }
    }

    /// [`Vm::retry`], raising `OSError` on failure.
    pub fn system_call<T>(&self, call: impl FnMut() -> OsResult<T>) -> PyResult<T> {
        // A signal that is already pending would not interrupt the wait.
        self.poll()?;
        self.retry(call)?.map_err(|errno| errno.raise(self))
    }

    pub fn file_system_encoding(&self) -> &str {
        self.interpreter().file_system_encoding.get().map_or("utf-8", String::as_str)
    }

    /// `os.fsdecode`.
    pub fn decode_os(&self, bytes: &[u8]) -> PyResult<Ref<Str>> {
        match str::from_utf8(bytes) {
            Ok(text) if self.interpreter().file_system_encoding.get().is_none() || text.is_ascii() => {
                Str::from_utf8(self, text)
            }
            _ => self.decode(bytes, self.file_system_encoding(), "surrogateescape"),
        }
    }

    /// `os.fsencode`.
    pub fn encode_os(&self, text: &Str) -> PyResult<Vec<u8>> {
        text.as_ascii().map_or_else(
            || Ok(self.encode(text, self.file_system_encoding(), "surrogateescape")?.to_vec()),
            |text| Ok(text.into()),
        )
    }

    /// Decodes UTF-8 in which surrogates are encoded like other code points.
    pub fn decode_generalised_utf8(&self, bytes: &[u8]) -> PyResult<Ref<Str>> {
        str::from_utf8(bytes)
            .map_or_else(|_| self.decode(bytes, "utf-8", "surrogatepass"), |text| Str::from_utf8(self, text))
    }

    /// `os.fspath`, with `None` for an object that is not a path.
    pub fn try_fspath(&self, path: &Value) -> PyResult<Option<Value>> {
        let is_plain = |path: &Value| path.is_a::<Str>() || path.is_a::<Bytes>();
        if is_plain(path) {
            return Ok(Some(path.clone()));
        }
        let Some(method) = self.lookup_special(path, name!(self, "__fspath__"))?.and_then(Value::unless_none) else {
            return Ok(None);
        };
        match self.call(&method, &[])? {
            plain if is_plain(&plain) => Ok(Some(plain)),
            other => raise!(
                self,
                TypeError,
                "expected {}.__fspath__() to return str or bytes, not {}",
                path.class().short_name(),
                other.class().short_name()
            ),
        }
    }

    pub fn fspath(&self, path: &Value) -> PyResult {
        let plain = self.try_fspath(path)?;
        plain.ok_or_else(|| {
            error!(self, TypeError, "expected str, bytes or os.PathLike object, not {}", path.class().short_name())
        })
    }
}

/// An argument that is a `str`, `bytes` or path-like object.
pub struct OsPath {
    /// The `str` or `bytes`.
    pub object: Value,
    pub text: CString,
}

impl OsPath {
    pub fn new(vm: &Vm, path: &Value) -> PyResult<Self> {
        let object = vm.fspath(path)?;
        // From a slice, the string is allocated once, with room for its terminator.
        let text = match object.downcast::<Str>() {
            Some(text) if text.is_ascii() => CString::new(text.storage()),
            Some(text) => CString::new(vm.encode_os(text)?),
            None => CString::new(object.downcast::<Bytes>().map_or(&[][..], |bytes| bytes)),
        };
        Ok(Self { text: text.map_err(|_| error!(vm, ValueError, "embedded null byte"))?, object })
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.text.as_ptr()
    }

    /// A name from the system, as `bytes` if this path was given as `bytes`.
    pub fn like(&self, vm: &Vm, name: &[u8]) -> PyResult {
        if self.object.is_a::<Bytes>() {
            vm.new_bytes(name).map(Value::from)
        } else {
            vm.decode_os(name).map(Value::from)
        }
    }

    /// [`Vm::retry`], raising an `OSError` about this path on failure.
    pub fn call<T>(&self, vm: &Vm, call: impl FnMut() -> OsResult<T>) -> PyResult<T> {
        vm.retry(call)?.map_err(|errno| errno.about(vm, &[&self.object]))
    }
}

impl FromArg<'_> for OsPath {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self::new(vm, value)?)
    }
}

/// An argument that is a file descriptor, or has a `fileno` method.
#[derive(Clone, Copy)]
pub struct Fileno(pub c_int);

impl FromArg<'_> for Fileno {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if value.is_a::<Bool>() {
            vm.warn(RuntimeWarning::class(), "bool is used as a file descriptor", 1)?;
        }
        let number = match vm.getattr_opt(value, name!(vm, "fileno"))? {
            _ if value.is_a::<Int>() => value.clone(),
            Some(method) => Some(vm.call(&method, &[])?)
                .filter(Value::is_a::<Int>)
                .ok_or_else(|| error!(vm, TypeError, "fileno() returned a non-integer"))?,
            None => Err(error!(vm, TypeError, "argument must be an int, or have a fileno() method."))?,
        };
        match c_int::from_arg(vm, &number)? {
            descriptor @ 0.. => Ok(Self(descriptor)),
            negative => Err(error!(vm, ValueError, "file descriptor cannot be a negative integer ({negative})"))?,
        }
    }
}

/// An argument that is a number of seconds, held as nanoseconds and rounded away from zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Seconds(pub i64);

impl Seconds {
    /// `None` if it is negative.
    pub fn duration(self) -> Option<Duration> {
        u64::try_from(self.0).ok().map(Duration::from_nanos)
    }
}

impl FromArg<'_> for Seconds {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        let nanoseconds = match value.as_f64().filter(|_| value.is_a::<Float>()) {
            Some(seconds) if seconds.is_nan() => Err(error!(vm, ValueError, "Invalid value NaN (not a number)"))?,
            Some(seconds) => (seconds.abs() * 1e9).ceil().copysign(seconds) as i128,
            None if vm.is_index(value) => vm.to_clamped_isize(value)? as i128 * 1_000_000_000,
            None => Err(error!(
                vm,
                TypeError,
                "'{}' object cannot be interpreted as an integer or float",
                value.type_name()
            ))?,
        };
        Ok(Self(
            nanoseconds.try_into().map_err(|_| error!(vm, OverflowError, "timestamp out of range for C PyTime_t"))?,
        ))
    }
}

/// From an iterable of signal numbers.
pub fn signal_set(vm: &Vm, signals: &Value) -> PyResult<libc::sigset_t> {
    let mut set = zeroed();
    for signal in vm.iterate(signals)? {
        let signal = vm.to_clamped_isize(&signal?)?;
        if !(1..=libc::SIGRTMAX() as isize).contains(&signal) {
            raise!(vm, ValueError, "signal number {signal} out of range [1; {}]", libc::SIGRTMAX());
        } else if syscall!(sigaddset(&mut set, signal as c_int)).is_err() {
            vm.warn(
                RuntimeWarning::class(),
                &format!("invalid signal number {signal}, please use valid_signals()"),
                1,
            )?;
        }
    }
    Ok(set)
}

pub fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec { tv_sec: duration.as_secs() as _, tv_nsec: duration.subsec_nanos().into() }
}

/// Sleeps while `word` holds `expected`, until [`wake`], a signal or the time-out. It may also return for no reason.
pub fn sleep_on(word: &std::sync::atomic::AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(timespec);
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    _ = syscall!(syscall(
        libc::SYS_futex,
        word.as_ptr(),
        libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG,
        expected,
        timeout
    ));
}

pub fn wake(word: &std::sync::atomic::AtomicU32, sleepers: c_int) {
    _ = syscall!(syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, sleepers));
}

/// A C struct of numbers and raw pointers, for which all zeros is a valid value.
///
/// # Safety
/// That must be true of the type.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($name:ident)*) => {$(
        // SAFETY: each has only numbers and raw pointers.
        unsafe impl Plain for libc::$name {}
    )*};
}

plain!(itimerspec posix_spawnattr_t posix_spawn_file_actions_t sigaction sigset_t siginfo_t itimerval timespec timeval stat statvfs tm tms utsname winsize rusage fd_set termios flock addrinfo sockaddr_storage sockaddr_in sockaddr_in6);

// SAFETY: bytes are numbers.
unsafe impl<const N: usize> Plain for [u8; N] {}

/// A struct for a system call to fill in.
pub fn zeroed<T: Plain>() -> T {
    // SAFETY: what `Plain` means.
    unsafe { std::mem::zeroed() }
}

/// Adds the C library's integer constants to a module, under their own names.
#[macro_export]
macro_rules! c_constants {
    ($vm:expr, $module:expr; $($name:ident)*) => {
        for (name, value) in [$((stringify!($name), libc::$name as i64)),*] {
            $module.add($vm, name, value);
        }
    };
}

pub fn status_of(descriptor: c_int) -> OsResult<libc::stat> {
    let mut status = zeroed();
    syscall!(fstat(descriptor, &mut status)).map(|_| status)
}

/// The name of the encoding of the C library's current locale.
pub fn locale_encoding() -> String {
    // SAFETY: the name is terminated, and is copied at once.
    unsafe { std::ffi::CStr::from_ptr(libc::nl_langinfo(libc::CODESET)) }.to_string_lossy().into()
}

/// `eprintln!`, except that a full or broken standard error is no panic.
#[macro_export]
macro_rules! complain {
    ($($message:tt)*) => {{
        _ = ::std::io::Write::write_fmt(&mut ::std::io::stderr(), format_args!("{}\n", format_args!($($message)*)));
    }};
}
