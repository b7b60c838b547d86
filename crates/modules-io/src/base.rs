//! The abstract classes, and what the streams that wrap another have in common.

use crate::{DEFAULT_BUFFER_SIZE, Limit, call, line_length, uninterrupted};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::{Cell, OnceCell};

#[derive(Default)]
struct Unsupported(OnceCell<Ref<Type>>);

pub fn unsupported_class(vm: &Vm) -> PyResult<&Ref<Type>> {
    let known = &vm.state::<Unsupported>().0;
    if let Some(class) = known.get() {
        return Ok(class);
    }
    let bases = [OSError::class(), ValueError::class()];
    let class = Type::new_exception(vm, "io.UnsupportedOperation", &bases, "The stream cannot do this.")?;
    Ok(known.get_or_init(|| class))
}

#[cold]
pub fn unsupported<T>(vm: &Vm, message: &str) -> PyResult<T> {
    Err(vm.new_error(unsupported_class(vm)?, &[message.into_value(vm)]))
}

pub fn is_closed(vm: &Vm, stream: &Value) -> PyResult<bool> {
    vm.getattr_opt(stream, name!(vm, "closed"))?.map_or(Ok(false), |closed| vm.is_true(&closed))
}

#[cold]
pub fn closed_error(vm: &Vm) -> Error {
    error!(vm, ValueError, "I/O operation on closed file.")
}

/// Raises unless a method such as `readable` returns True.
pub fn require(vm: &Vm, stream: &Value, ability: &Str) -> PyResult<bool> {
    match vm.call_method(stream, ability, &[])?.as_bool() {
        Some(true) => Ok(true),
        _ => unsupported(vm, &format!("File or stream is not {ability}.")),
    }
}

pub fn refuse_pickling(vm: &Vm, stream: &Value) -> PyResult<()> {
    raise!(vm, TypeError, "cannot pickle '{}' instances", stream.class().short_name())
}

/// ` label=repr`, or nothing if the stream lacks the attribute or is detached.
pub fn shown_attribute(vm: &Vm, stream: &Value, label: &Str) -> PyResult<String> {
    let Some(value) = vm.getattr_opt(stream, label).or_else(Error::catch::<ValueError, _>)? else {
        return Ok(String::new());
    };
    let Some(_guard) = vm.enter_repr(stream) else {
        raise!(vm, RuntimeError, "reentrant call inside {}.__repr__", stream.type_name())
    };
    Ok(format!(" {label}={}", vm.repr(&value)?))
}

/// The stream that another wraps.
#[derive(Default)]
pub struct Inner {
    stream: Field<Option<Value>>,
    is_detached: Cell<bool>,
}

impl Inner {
    pub fn set(&self, stream: Option<Value>) {
        let count = |stream: &Option<Value>, change: i32| {
            stream
                .as_ref()
                .and_then(Value::downcast::<IOBase>)
                .inspect(|base| base.wrappers.update(|count| count + change));
        };
        count(&stream, 1);
        self.is_detached.set(false);
        count(&self.stream.replace(stream), -1);
    }

    pub fn current(&self) -> Option<Value> {
        self.stream.get()
    }

    /// `role` names the stream in the error for one that has been detached.
    pub fn get(&self, vm: &Vm, role: &str) -> PyResult {
        self.stream.get().ok_or_else(|| match self.is_detached.get() {
            true => error!(vm, ValueError, "{role} has been detached"),
            false => error!(vm, ValueError, "I/O operation on uninitialized object"),
        })
    }

    pub fn detach(&self) {
        self.set(None);
        self.is_detached.set(true);
    }
}

impl Trace for Inner {
    fn trace(&self, visitor: &mut Visitor) {
        self.stream.trace(visitor);
    }

    fn clear_references(&self) {
        self.set(None);
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.set(None);
    }
}

/// The base of all streams.
#[builtin(name = "_io._IOBase", subclassable, weakref, with(DICT))]
#[derive(Default)]
pub struct IOBase {
    #[dict]
    pub dict: Field<Option<Ref<Dict>>>,
    #[get("closed")]
    pub is_closed: Cell<bool>,
    /// It is being closed because nothing refers to it.
    pub is_finalizing: Cell<bool>,
    /// How many native streams wrap this one.
    wrappers: Cell<i32>,
}

impl IOBase {
    /// Adds the attributes from a pickled state.
    pub fn restore_attributes(this: &Value, vm: &Vm, attributes: &Value, position: &str) -> PyResult<()> {
        if attributes.is_none() {
            return Ok(());
        } else if !attributes.is_a::<Dict>() {
            raise!(vm, TypeError, "{position} item of state should be a dict, got a {}", attributes.type_name());
        }
        call!(vm, &vm.getattr(this, name!(vm, "__dict__"))?, "update", attributes).map(drop)
    }
}

#[builtin]
impl IOBase {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    /// Move to a position, and return it.
    #[signature(offset, whence = 0, /)]
    fn seek(&self, vm: &Vm, _offset: &Value, _whence: i32) -> PyResult {
        unsupported(vm, "seek")
    }

    /// Return the position.
    fn tell(this: &Value, vm: &Vm) -> PyResult {
        call!(vm, this, "seek", 0, 1)
    }

    /// Change the size, by default to the position, and return it.
    #[signature(size = None, /)]
    fn truncate(&self, vm: &Vm, _size: &Value) -> PyResult {
        unsupported(vm, "truncate")
    }

    /// Pass on whatever has been written.
    fn flush(&self, vm: &Vm) -> PyResult<()> {
        if self.is_closed.get() { Err(closed_error(vm)) } else { Ok(()) }
    }

    /// Flush and close the stream, unless it is closed.
    pub fn close(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let flushed = if this.is_closed.get() { Ok(Value::none()) } else { call!(vm, &this.as_value(), "flush") };
        this.is_closed.set(true);
        flushed.map(|_| Value::none())
    }

    /// Return whether the stream has positions.
    fn seekable(&self) -> bool {
        false
    }

    /// Return whether the stream can be read.
    fn readable(&self) -> bool {
        false
    }

    /// Return whether the stream can be written.
    fn writable(&self) -> bool {
        false
    }

    pub fn _checkClosed(this: &Value, vm: &Vm) -> PyResult<()> {
        if is_closed(vm, this)? { Err(closed_error(vm)) } else { Ok(()) }
    }

    fn _checkSeekable(this: &Value, vm: &Vm) -> PyResult<bool> {
        require(vm, this, name!(vm, "seekable"))
    }

    fn _checkReadable(this: &Value, vm: &Vm) -> PyResult<bool> {
        require(vm, this, name!(vm, "readable"))
    }

    fn _checkWritable(this: &Value, vm: &Vm) -> PyResult<bool> {
        require(vm, this, name!(vm, "writable"))
    }

    /// Return the file's descriptor.
    fn fileno(&self, vm: &Vm) -> PyResult {
        unsupported(vm, "fileno")
    }

    /// Return whether the stream is a terminal.
    fn isatty(this: &Value, vm: &Vm) -> PyResult<bool> {
        Self::_checkClosed(this, vm).map(|()| false)
    }

    /// Read a line, of at most size bytes.
    #[signature(size = -1, /)]
    fn readline(this: &Value, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Bytes>> {
        let (mut line, limit, peek) = (Vec::new(), Limit::of(size), vm.getattr_opt(this, name!(vm, "peek"))?);
        let bytes = |result: Value, method: &str| {
            let refuse = |other: Value| {
                error!(vm, OSError, "{method}() should have returned a bytes object, not '{}'", other.type_name())
            };
            result.into_ref::<Bytes>().map_err(refuse)
        };
        while line.len() < limit && line.last() != Some(&b'\n') {
            let ahead = peek
                .as_ref()
                .map(|peek| bytes(uninterrupted(|| vm.call(peek, &[Value::small_int(1)]))?, "peek"))
                .transpose()?;
            let count =
                ahead.map_or(1, |ahead| line_length(&ahead).unwrap_or(ahead.len())).clamp(1, limit - line.len());
            let part = bytes(uninterrupted(|| call!(vm, this, "read", count))?, "read")?;
            if part.is_empty() {
                break;
            }
            line.extend_from_slice(&part);
        }
        vm.new_bytes(&line)
    }

    /// Return a list of lines, stopping once their size exceeds hint.
    #[signature(hint = -1, /)]
    fn readlines(this: &Value, vm: &Vm, hint: Option<Limit>) -> PyResult<Vec<Value>> {
        let (mut lines, mut size, hint) = (Vec::new(), 0, Limit::of(hint));
        if hint == 0 || hint == Limit::NONE {
            return vm.collect(this);
        }
        for line in vm.iterate(this)? {
            let line = line?;
            size += vm.len(&line)?;
            lines.push(line);
            if size > hint {
                break;
            }
        }
        Ok(lines)
    }

    /// Write each of the lines, adding nothing between them.
    fn writelines(this: &Value, vm: &Vm, lines: &Value) -> PyResult<()> {
        Self::_checkClosed(this, vm)?;
        for line in vm.iterate(lines)? {
            let line = line?;
            uninterrupted(|| call!(vm, this, "write", &line))?;
        }
        Ok(())
    }

    fn __enter__(this: &Value, vm: &Vm) -> PyResult {
        Self::_checkClosed(this, vm).map(|()| this.clone())
    }

    fn __exit__(this: &Value, vm: &Vm, _exception: &[Value]) -> PyResult {
        call!(vm, this, "close")
    }

    fn __iter__(this: &Value, vm: &Vm) -> PyResult {
        Self::__enter__(this, vm)
    }

    pub fn __next__(this: &Value, vm: &Vm) -> PyResult<Option<Value>> {
        let line = call!(vm, this, "readline")?;
        Ok((vm.len(&line)? > 0).then_some(line))
    }

    #[getter]
    fn _finalizing(&self) -> bool {
        self.is_finalizing.get()
    }

    #[setter]
    fn set__finalizing(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| error!(vm, TypeError, "can't delete numeric/char attribute"))?;
        self.is_finalizing
            .set(value.as_bool().ok_or_else(|| error!(vm, TypeError, "attribute value type must be bool"))?);
        Ok(())
    }

    /// Return the attributes. They are all the state that a stream has, unless its class says otherwise.
    fn __getstate__(this: Value, vm: &Vm) -> PyResult {
        vm.call(&vm.getattr(&Object::class().as_value(), name!(vm, "__getstate__"))?, &[this])
    }

    /// Reduce as for protocol 2 at least: the older way would rebuild a subclass from a stream of the native class.
    fn __reduce_ex__(this: Value, vm: &Vm, protocol: i32) -> PyResult {
        let inherited = vm.getattr(&Object::class().as_value(), name!(vm, "__reduce_ex__"))?;
        vm.call(&inherited, &[this, Value::small_int(protocol.max(2))])
    }

    fn __del__(this: &Obj<Self>, vm: &Vm) {
        // The collector finalises garbage in any order. A wrapper must flush first, and then it closes this stream.
        let is_wrapped = this.wrappers.get() > 0 && vm.collector().is_running();
        if !is_wrapped && !is_closed(vm, &this.as_value()).unwrap_or(true) {
            this.is_finalizing.set(true);
            if let Err(error) = call!(vm, &this.as_value(), "close") {
                let shown = vm.repr(&this.as_value()).map(|shown| shown.to_string()).unwrap_or_default();
                vm.write_unraisable(error, Some(&format!("Exception ignored while finalizing file {shown}")), None);
            }
        }
    }
}

/// The base of unbuffered streams of bytes.
#[builtin(name = "_io._RawIOBase", base = IOBase, subclassable)]
#[derive(Default)]
pub struct RawIOBase;

#[builtin]
impl RawIOBase {
    /// Read at most size bytes, with one call of readinto().
    #[signature(size = -1, /)]
    fn read(this: &Value, vm: &Vm, size: isize) -> PyResult {
        let Ok(size) = usize::try_from(size) else { return call!(vm, this, "readall") };
        let space = ByteArray::new(vm, &[])?;
        space.resize(vm, size)?;
        let Some(count) = call!(vm, this, "readinto", &space)?.unless_none() else { return Ok(Value::none()) };
        let (count, contents) = (vm.to_index_sized(&count, ValueError::class())?, space.pin());
        match contents.get(..count as usize) {
            Some(part) => vm.new_bytes(part).map(Value::from),
            None => raise!(vm, ValueError, "readinto returned {count} outside buffer size {}", contents.len()),
        }
    }

    /// Read until the end.
    fn readall(this: &Value, vm: &Vm) -> PyResult {
        gather(vm, Vec::new(), || call!(vm, this, "read", DEFAULT_BUFFER_SIZE))
    }

    fn readinto(&self, vm: &Vm, _args: &[Value]) -> PyResult {
        Err(vm.new_error(NotImplementedError::class(), &[]))
    }

    fn write(&self, vm: &Vm, args: &[Value]) -> PyResult {
        self.readinto(vm, args)
    }
}

/// `start` and all that `read` gives; `None` if that is nothing yet.
pub fn gather(vm: &Vm, mut start: Vec<u8>, mut read: impl FnMut() -> PyResult) -> PyResult {
    loop {
        match uninterrupted(&mut read)?.into_ref::<Bytes>() {
            Ok(part) if !part.is_empty() => {
                krait_text::room::reserve(&mut start, part.len()).then_some(()).ok_or_else(|| vm.memory_error())?;
                start.extend_from_slice(&part);
            }
            Err(other) if !other.is_none() => raise!(vm, TypeError, "read() should return bytes"),
            Err(none) if start.is_empty() => return Ok(none),
            _ => return vm.new_bytes(&start).map(Value::from),
        }
    }
}

/// The base of buffered streams of bytes.
#[builtin(name = "_io._BufferedIOBase", base = IOBase, subclassable)]
#[derive(Default)]
pub struct BufferedIOBase;

fn read_into(vm: &Vm, stream: &Value, method: &Str, space: &mut [u8]) -> PyResult<usize> {
    let data = vm.call_method(stream, method, &[space.len().into_value(vm)])?;
    let Some(data) = data.downcast::<Bytes>() else { raise!(vm, TypeError, "read() should return bytes") };
    if data.len() > space.len() {
        raise!(
            vm,
            ValueError,
            "read() returned too much data: {} bytes requested, {} returned",
            space.len(),
            data.len()
        );
    }
    space[..data.len()].copy_from_slice(data);
    Ok(data.len())
}

#[builtin]
impl BufferedIOBase {
    /// Give up the raw stream, and return it.
    fn detach(&self, vm: &Vm) -> PyResult {
        unsupported(vm, "detach")
    }

    /// Read size bytes, or as many as there are.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, _size: Option<Limit>) -> PyResult {
        unsupported(vm, "read")
    }

    /// Read at most size bytes, with at most one read of the raw stream.
    #[signature(size = -1, /)]
    fn read1(&self, vm: &Vm, _size: isize) -> PyResult {
        unsupported(vm, "read1")
    }

    /// Like read(), into a buffer. Return the number of bytes.
    fn readinto(this: &Value, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<usize> {
        read_into(vm, this, name!(vm, "read"), &mut buffer)
    }

    /// Like read1(), into a buffer. Return the number of bytes.
    fn readinto1(this: &Value, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<usize> {
        read_into(vm, this, name!(vm, "read1"), &mut buffer)
    }

    /// Write all the bytes, and return their number.
    fn write(&self, vm: &Vm, _b: &Value) -> PyResult {
        unsupported(vm, "write")
    }
}

/// The base of streams of text.
#[builtin(name = "_io._TextIOBase", base = IOBase, subclassable)]
#[derive(Default)]
pub struct TextIOBase;

#[builtin]
impl TextIOBase {
    /// Give up the stream of bytes, and return it.
    fn detach(&self, vm: &Vm) -> PyResult {
        unsupported(vm, "detach")
    }

    /// Read size characters, or as many as there are.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, _size: isize) -> PyResult {
        unsupported(vm, "read")
    }

    /// Read a line, of at most size characters.
    #[signature(size = -1, /)]
    fn readline(&self, vm: &Vm, _size: isize) -> PyResult {
        unsupported(vm, "readline")
    }

    /// Write text, and return its length.
    fn write(&self, vm: &Vm, _s: &Str) -> PyResult {
        unsupported(vm, "write")
    }

    #[getter]
    fn encoding(&self) {}

    #[getter]
    fn errors(&self) {}

    #[getter]
    fn newlines(&self) {}
}
