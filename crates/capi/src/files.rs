//! Python's file objects and C's streams.

use crate::boundary::*;
use crate::c_data::call_in;
use krait_runtime::os::{Errno, Fileno, OsPath, set_errno, status_of};
use krait_runtime::syscall;
use libc::FILE;

/// `Py_PRINT_RAW`, which asks for `str` rather than `repr`.
const RAW: c_int = 1;

/// Writes text straight to a descriptor.
#[builtin(name = "stderrprinter", export = "PyStdPrinter_Type")]
pub struct StdPrinter {
    descriptor: c_int,
}

#[builtin]
impl StdPrinter {
    /// Write the text as UTF-8, and return the number of bytes written.
    fn write(&self, vm: &Vm, text: &Str) -> PyResult<isize> {
        let bytes = vm.encode(text, "utf-8", "backslashreplace")?;
        let (descriptor, bytes) = (self.descriptor, &bytes[..]);
        vm.system_call(|| syscall!(write(descriptor, bytes.as_ptr().cast(), bytes.len())))
    }

    /// Return the descriptor.
    fn fileno(&self) -> c_int {
        self.descriptor
    }

    /// Return whether the descriptor is a terminal's.
    fn isatty(&self) -> bool {
        syscall!(isatty(self.descriptor)) == Ok(1)
    }

    /// Do nothing, because nothing is buffered.
    fn flush() {}

    /// Do nothing, because the descriptor belongs to the process.
    fn close() {}

    #[getter]
    fn closed() -> bool {
        false
    }

    #[getter]
    fn encoding() {}

    #[getter]
    fn mode() -> &'static str {
        "w"
    }
}

fn shown(vm: &Vm, object: &Value, flags: c_int) -> PyResult<Ref<Str>> {
    if flags & RAW == 0 { vm.repr(object) } else { vm.str(object) }
}

/// Raises the error that a stream has met, if any.
pub unsafe fn check_stream(vm: &Vm, stream: *mut FILE) -> PyResult<()> {
    if libc::ferror(stream) == 0 {
        return Ok(());
    }
    let errno = Errno::last();
    libc::clearerr(stream);
    Err(errno.raise(vm))
}

/// The bytes that are left in a stream.
pub unsafe fn remaining(stream: *mut FILE) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || u8::try_from(libc::fgetc(stream)).ok())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_UniversalNewlineFgets(
    out: *mut c_char,
    room: c_int,
    stream: *mut FILE,
    _unused: Ptr,
) -> *mut c_char {
    let mut length = 0;
    for byte in remaining(stream).take(room.max(1) as usize - 1) {
        if byte == b'\r' {
            remaining(stream)
                .next()
                .filter(|&next| next != b'\n')
                .inspect(|&next| _ = libc::ungetc(next.into(), stream));
        }
        let byte = if byte == b'\r' { b'\n' } else { byte };
        out.add(length).write(byte as c_char);
        length += 1;
        if byte == b'\n' {
            break;
        }
    }
    out.add(length).write(0);
    if length == 0 { null_mut() } else { out }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_fclose(stream: *mut FILE) -> c_int {
    libc::fclose(stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn _Py_IsValidFD(descriptor: c_int) -> c_int {
    status_of(descriptor).is_ok().into()
}

c_api! { vm =>
    fn PyFile_FromFd(
        descriptor: c_int,
        _name: *const c_char,
        mode: Utf8,
        buffering: c_int,
        encoding: Option<Utf8>,
        errors: Option<Utf8>,
        newline: Option<Utf8>,
        closes: bool,
    ) -> Value {
        let [descriptor, buffering] = [descriptor, buffering].map(Value::small_int);
        let [mode, encoding, errors, newline] = [Some(mode), encoding, errors, newline].map(|text| text.into_value(vm));
        call_in(vm, "_io", "open", &[descriptor, mode, buffering, encoding, errors, newline, Value::bool(closes)])
    }

    /// A negative limit asks for a whole line without its ending, as `input` reads one.
    fn PyFile_GetLine(file: Arg, limit: c_int) -> Value {
        let arguments = (limit > 0).then(|| Value::small_int(limit));
        let line = vm.call_method(&file, name!(vm, "readline"), arguments.as_slice())?;
        let is_text = line.is_a::<Str>() || line.is_a::<Bytes>();
        match line.as_text().filter(|_| is_text).map(|text| text.chars().next_back()) {
            None => raise!(vm, TypeError, "object.readline() returned non-string"),
            Some(None) if limit < 0 => raise!(vm, EOFError, "EOF when reading a line"),
            Some(Some(0x0a)) if limit < 0 => {
                vm.getitem(&line, Slice::new(vm, Value::none(), Value::small_int(-1), Value::none()).as_value())
            }
            Some(_) => Ok(line),
        }
    }

    fn PyFile_WriteObject(object: Option<Arg>, file: Option<Arg>, flags: c_int) -> () {
        let file = file.ok_or_else(|| error!(vm, TypeError, "writeobject with NULL file"))?;
        let write = vm.getattr(&file, name!(vm, "write"))?;
        let text = object.map_or_else(|| Ok(vm.new_str("<NULL>")), |object| shown(vm, &object, flags))?;
        vm.call(&write, &[text.into()]).map(drop)
    }

    fn PyFile_WriteString(text: Utf8, file: Arg) -> () {
        if let Some(earlier) = vm.pending_exception.take() {
            return Err(earlier);
        }
        vm.call_method(&file, name!(vm, "write"), &[text.into_value(vm)]).map(drop)
    }

    fn PyFile_NewStdPrinter(descriptor: c_int) -> Option<Value> {
        Ok(matches!(descriptor, 1 | 2).then(|| StdPrinter { descriptor }.into_value(vm)))
    }

    fn PyFile_OpenCodeObject(path: Arg) -> Value { call_in(vm, "_io", "open_code", std::slice::from_ref(&path)) }
    fn PyFile_OpenCode(path: Utf8) -> Value { call_in(vm, "_io", "open_code", &[path.into_value(vm)]) }
    fn PyObject_AsFileDescriptor(file: Arg) -> c_int { Ok(vm.convert::<Fileno>(&file)?.0) }

    fn PyObject_Print(object: Option<Arg>, stream: *mut FILE, flags: c_int) -> () {
        let text = match object {
            None => vm.new_str("<nil>"),
            Some(dead) if dead.reference_count() == 0 => vm.new_str(&format!("<refcnt 0 at {:p}>", pointer(&dead))),
            Some(object) => shown(vm, &object, flags)?,
        };
        let bytes = vm.encode(&text, "utf-8", "backslashreplace")?;
        libc::clearerr(stream);
        libc::fwrite(bytes.data().cast(), 1, bytes.len(), stream);
        check_stream(vm, stream)
    }

    fn Py_fopen(path: Arg, mode: &'static CStr) -> *mut FILE {
        vm.audit("open", || (&*path, mode.to_string_lossy().into_owned(), 0))?;
        let name = OsPath::new(vm, &path)?;
        set_errno(0);
        let stream = libc::fopen(name.as_ptr(), mode.as_ptr());
        if stream.is_null() {
            return Err(Errno::last().about(vm, &[&path]));
        }
        libc::fcntl(libc::fileno(stream), libc::F_SETFD, libc::FD_CLOEXEC);
        Ok(stream)
    }
}
