//! The module, and the functions that stack its streams.

use crate::base::{BufferedIOBase, IOBase, RawIOBase, TextIOBase, unsupported_class};
use crate::buffered::{BufferedRWPair, BufferedRandom, BufferedReader, BufferedWriter, engine_of};
use crate::bytes_io::BytesIO;
use crate::file::FileIO;
use crate::text::{IncrementalNewlineDecoder, StringIO, TextIOWrapper};
use crate::{call, finally};
use krait_runtime::prelude::*;

/// What a host has put in the place of `open_code`.
#[derive(Default)]
pub struct OpenCodeHook(pub Field<Option<Value>>);

const MAX_BUFFER_SIZE: usize = 8 << 20;

fn has_flag(vm: &Vm, flag: &Str) -> PyResult<bool> {
    let flags = vm.sys().get_str(name!(vm, "flags")).unwrap_or_default();
    vm.getattr_opt(&flags, flag)?.map_or(Ok(false), |flag| vm.is_true(&flag))
}

/// `"utf-8"` or `"locale"`, for a caller `level` frames up that has named no encoding.
pub fn default_encoding(vm: &Vm, level: isize) -> PyResult<Ref<Str>> {
    if has_flag(vm, name!(vm, "warn_default_encoding"))? {
        vm.warn(EncodingWarning::class(), "'encoding' argument not specified", level)?;
    }
    Ok(vm.intern(if has_flag(vm, name!(vm, "utf8_mode"))? { "utf-8" } else { "locale" }))
}

fn open_raw(vm: &Vm, file: &Value, mode: &str, closefd: bool, opener: Option<&Value>) -> PyResult<Ref<FileIO>> {
    let raw = Ref::new(vm, FileIO::default());
    FileIO::__init__(&raw, vm, file, mode, closefd, opener).map(|()| raw)
}

fn add_buffer(vm: &Vm, raw: &Obj<FileIO>, mode: &str, size: Option<usize>) -> PyResult {
    let class = match mode {
        _ if size == Some(0) => return Ok(raw.to_value()),
        _ if mode.contains('+') => BufferedRandom::class(),
        _ if mode.contains('r') => BufferedReader::class(),
        _ => BufferedWriter::class(),
    };
    let size = size.unwrap_or(raw.block_size.get().clamp(crate::DEFAULT_BUFFER_SIZE, MAX_BUFFER_SIZE));
    vm.call(&class.as_value(), &[raw.to_value(), size.into_value(vm)])
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`; `None` if the descriptor is not open.
pub fn standard_stream(
    vm: &Vm,
    descriptor: i32,
    name: &str,
    encoding: &str,
    errors: &str,
    is_unbuffered: bool,
) -> PyResult {
    let mode = if descriptor == 0 { "r" } else { "w" };
    let raw =
        open_raw(vm, &descriptor.into_value(vm), mode, false, None).map(Some).or_else(Error::catch::<OSError, _>)?;
    let Some(raw) = raw else { return Ok(Value::none()) };
    vm.setattr(raw.as_value(), name!(vm, "name"), &format!("<{name}>").into_value(vm))?;
    let buffer = add_buffer(vm, &raw, mode, (is_unbuffered && descriptor > 0).then_some(0))?;
    let by_line = !is_unbuffered && (descriptor == 2 || raw.is_device.get() && raw.isatty(vm)?);
    let (stream, newline) = (Ref::new(vm, TextIOWrapper::default()), "\n".into_value(vm));
    TextIOWrapper::__init__(
        &stream,
        vm,
        &buffer,
        Some(vm.intern(encoding)),
        Some(vm.intern(errors)),
        &newline,
        by_line,
        is_unbuffered,
    )?;
    vm.setattr(stream.as_value(), name!(vm, "mode"), &mode.into_value(vm)).map(|()| stream.into())
}

/// The stream under a native one that wraps it.
pub fn wrapped_stream(stream: &Value) -> Option<Value> {
    stream.exact::<TextIOWrapper>().map_or_else(|| engine_of(stream)?.inner.current(), |text| text.buffer())
}

fn check_mode(vm: &Vm, mode: &str) -> PyResult<()> {
    if mode.char_indices().any(|(position, letter)| !"rwxa+tb".contains(letter) || mode[..position].contains(letter)) {
        raise!(vm, ValueError, "invalid mode: '{mode}'");
    } else if mode.contains('t') && mode.contains('b') {
        raise!(vm, ValueError, "can't have text and binary mode at once");
    } else if mode.matches(['r', 'w', 'x', 'a']).count() > 1 {
        raise!(vm, ValueError, "must have exactly one of create/read/write/append mode");
    }
    Ok(())
}

/// Files, buffers and text streams. Programs use them through io.
#[builtin(
    module = "_io",
    classes(
        IOBase,
        RawIOBase,
        BufferedIOBase,
        TextIOBase,
        FileIO,
        BytesIO,
        StringIO,
        BufferedReader,
        BufferedWriter,
        BufferedRandom,
        BufferedRWPair,
        TextIOWrapper,
        IncrementalNewlineDecoder,
        BlockingIOError
    )
)]
pub mod _io {
    const DEFAULT_BUFFER_SIZE: usize = crate::DEFAULT_BUFFER_SIZE;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        unsupported_class(vm).map(|class| module.add(vm, "UnsupportedOperation", class))
    }

    /// Open a file, given by path or descriptor, and return a stream.
    ///
    /// The mode has one of r (read), w (replace), x (create) and a (append), then + to both read and write, and b for
    /// bytes instead of text. A buffering of 0 means none, 1 means by line, and more is a size in bytes.
    #[signature(file, mode = "r", buffering = -1, encoding = None, errors = None, newline = None, closefd = True, opener = None)]
    fn open(
        vm: &Vm,
        file: &Value,
        mode: &str,
        buffering: i32,
        encoding: Option<Ref<Str>>,
        errors: Option<Ref<Str>>,
        newline: Option<Ref<Str>>,
        closefd: bool,
        opener: Option<&Value>,
    ) -> PyResult {
        let file = if vm.is_index(file) { file.clone() } else { vm.fspath(file)? };
        check_mode(vm, mode)?;
        let (is_binary, text_options) =
            (mode.contains('b'), [("an encoding", &encoding), ("an errors", &errors), ("a newline", &newline)]);
        if let Some((option, _)) = text_options.iter().find(|(_, value)| is_binary && value.is_some()) {
            raise!(vm, ValueError, "binary mode doesn't take {option} argument");
        } else if is_binary && buffering == 1 {
            let message =
                "line buffering (buffering=1) isn't supported in binary mode, the default buffer size will be used";
            vm.warn(RuntimeWarning::class(), message, 1)?;
        } else if !is_binary && buffering == 0 {
            raise!(vm, ValueError, "can't have unbuffered text I/O");
        }
        let raw = open_raw(vm, &file, &mode.replace(['t', 'b'], ""), closefd, opener)?;
        let stack = || {
            let buffer = add_buffer(vm, &raw, mode, buffering.try_into().ok().filter(|&size| size != 1))?;
            if is_binary {
                return Ok(buffer);
            }
            let by_line = buffering == 1 || buffering < 0 && raw.is_device.get() && raw.isatty(vm)?;
            let stream = Ref::new(vm, TextIOWrapper::default());
            let outcome = TextIOWrapper::__init__(
                &stream,
                vm,
                &buffer,
                encoding,
                errors,
                &newline.into_value(vm),
                by_line,
                false,
            );
            // Closing it here forestalls the warning about a file that was left open.
            outcome.or_else(|error| finally(Err(error), || call!(vm, &buffer, "close")))?;
            vm.setattr(stream.as_value(), name!(vm, "mode"), &mode.into_value(vm)).map(|()| stream.into())
        };
        stack().inspect_err(|_| _ = call!(vm, raw.as_value(), "close"))
    }

    /// Open a file of code for reading as bytes.
    #[signature(path)]
    fn open_code(vm: &Vm, path: &Obj<Str>) -> PyResult {
        match vm.state::<OpenCodeHook>().0.get() {
            Some(hook) => vm.call(&hook, &[path.to_value()]),
            None => open(vm, &path.as_value(), "rb", -1, None, None, None, true, None),
        }
    }

    /// Return encoding, or if it is None the name of the default.
    #[signature(encoding, stacklevel = 2, /)]
    fn text_encoding(vm: &Vm, encoding: Value, stacklevel: isize) -> PyResult {
        encoding.unless_none().map_or_else(|| default_encoding(vm, stacklevel).map(Value::from), Ok)
    }
}
