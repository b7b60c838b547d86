//! The buffered streams, which differ in the part of one [`Engine`] that they offer.

mod engine;
mod pair;

use crate::base::{BufferedIOBase, IOBase, refuse_pickling, require, shown_attribute, unsupported};
use crate::{Limit, call, finally};
use engine::Engine;
use krait_runtime::prelude::*;
pub use pair::BufferedRWPair;

/// The engine of a stream whose class is one of these, and not a subclass.
pub fn engine_of(stream: &Value) -> Option<&Engine> {
    (stream.exact::<BufferedWriter>().map(|stream| &stream.engine))
        .or_else(|| Some(&stream.exact::<BufferedReader>()?.engine))
        .or_else(|| Some(&stream.exact::<BufferedRandom>()?.engine))
}

fn close(vm: &Vm, stream: &Value, base: &IOBase, engine: &Engine) -> PyResult<()> {
    if engine.is_closed(vm)? {
        return Ok(());
    }
    let raw = engine.raw(vm)?;
    if base.is_finalizing.get() {
        _ = call!(vm, &raw, "_dealloc_warn", stream);
    }
    finally(call!(vm, stream, "flush"), || engine.locked(vm, || call!(vm, &raw, "close").inspect(|_| engine.discard())))
}

/// Defines methods and attributes that are those of the wrapped stream, which `$class::wrapped` gives.
macro_rules! delegate {
    ($class:ident; $($method:ident $doc:tt)*; $($attribute:ident)*) => {
        #[builtin(DELEGATED)]
        impl $class {
            $(#[doc = $doc]
            fn $method(&self, vm: &Vm) -> PyResult {
                vm.call_method(&self.wrapped(vm)?, name!(vm, stringify!($method)), &[])
            })*

            $(#[getter]
            fn $attribute(&self, vm: &Vm) -> PyResult {
                vm.getattr(&self.wrapped(vm)?, name!(vm, stringify!($attribute)))
            })*
        }
    };
}
pub(crate) use delegate;

macro_rules! buffered {
    ($doc:tt, $class:ident, $name:tt, [$($ability:ident $ability_doc:tt),*], $($group:ident),*) => {
        #[doc = $doc]
        #[builtin(name = $name, base = BufferedIOBase, subclassable, with(DELEGATED, $($group),*))]
        #[derive(Default)]
        pub struct $class {
            base: BufferedIOBase,
            engine: Engine,
        }

        impl $class {
            fn wrapped(&self, vm: &Vm) -> PyResult {
                self.engine.raw(vm)
            }
        }

        delegate! { $class;
            $($ability $ability_doc)*
            seekable "Return whether the stream has positions."
            fileno "Return the file's descriptor."
            isatty "Return whether the stream is a terminal.";
            closed name mode
        }

        #[builtin]
        impl $class {
            fn __new__(_args: Args) -> Self {
                Self::default()
            }

            #[signature(raw, buffer_size = 131072)]
            fn __init__(&self, vm: &Vm, raw: &Value, buffer_size: isize) -> PyResult<()> {
                self.engine.clear();
                let abilities = [$(name!(vm, stringify!($ability))),*];
                if abilities.len() > 1 {
                    require(vm, raw, name!(vm, "seekable"))?;
                }
                abilities.into_iter().try_for_each(|ability| require(vm, raw, ability).map(drop))?;
                self.engine.attach(vm, raw, buffer_size)
            }

            #[getter]
            fn raw(&self) -> Option<Value> {
                self.engine.inner.current()
            }

            /// Flush and close the stream.
            fn close(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
                close(vm, &this.as_value(), this, &this.engine)
            }

            /// Flush, give up the raw stream, and return it.
            fn detach(this: &Obj<Self>, vm: &Vm) -> PyResult {
                let raw = this.wrapped(vm)?;
                call!(vm, &this.as_value(), "flush")?;
                this.engine.clear();
                this.engine.inner.detach();
                Ok(raw)
            }

            /// Move to a position, and return it.
            #[signature(target, whence = 0, /)]
            fn seek(&self, vm: &Vm, target: &Value, whence: i32) -> PyResult<i64> {
                self.engine.seek(vm, vm.to_index_sized(target, ValueError::class())? as i64, whence)
            }

            /// Return the position.
            fn tell(&self, vm: &Vm) -> PyResult<i64> {
                self.engine.tell(vm)
            }

            fn _dealloc_warn(&self, vm: &Vm, source: &Value) {
                _ = self.wrapped(vm).and_then(|raw| call!(vm, &raw, "_dealloc_warn", source));
            }

            fn __repr__(this: &Value, vm: &Vm) -> PyResult<String> {
                Ok(format!("<{}{}>", this.type_name(), shown_attribute(vm, this, name!(vm, "name"))?))
            }

            fn __getstate__(this: &Value, vm: &Vm) -> PyResult<()> {
                refuse_pickling(vm, this)
            }
        }
    };
}

macro_rules! reading {
    ($($class:ident)*) => {$(
        #[builtin(READING)]
        impl $class {
            /// Read size bytes, or as many as there are.
            #[signature(size = -1, /)]
            fn read(&self, vm: &Vm, size: Option<Value>) -> PyResult {
                let size = size.and_then(Value::unless_none).map_or(Ok(-1), |size| vm.to_index_sized(&size, OverflowError::class()))?;
                self.engine.check_open(vm, "read of")?;
                match size {
                    0.. => self.engine.read(vm, size as usize),
                    -1 => self.engine.read_all(vm),
                    _ => raise!(vm, ValueError, "read length must be non-negative or -1"),
                }
            }

            /// Read at most size bytes, with at most one read of the raw stream.
            #[signature(size = -1, /)]
            fn read1(&self, vm: &Vm, size: isize) -> PyResult<Ref<Bytes>> {
                self.engine.check_open(vm, "read of")?;
                self.engine.read_once(vm, size.try_into().unwrap_or(self.engine.size.get()))
            }

            /// Like read(), into a buffer. Return the number of bytes.
            fn readinto(&self, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<Option<usize>> {
                self.engine.check_open(vm, "readinto of")?;
                self.engine.read_into(vm, &mut buffer, false)
            }

            /// Like read1(), into a buffer. Return the number of bytes.
            fn readinto1(&self, vm: &Vm, mut buffer: WritableBuffer) -> PyResult<Option<usize>> {
                self.engine.check_open(vm, "readinto of")?;
                self.engine.read_into(vm, &mut buffer, true)
            }

            /// Return some of the next bytes, without taking them.
            #[signature(size = 0, /)]
            fn peek(&self, vm: &Vm, _size: isize) -> PyResult<Ref<Bytes>> {
                self.engine.check_open(vm, "peek of")?;
                self.engine.peek(vm)
            }

            /// Read a line, of at most size bytes.
            #[signature(size = -1, /)]
            fn readline(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Bytes>> {
                self.engine.read_line(vm, Limit::of(size))
            }

            fn __next__(this: &Value, vm: &Vm) -> PyResult<Option<Value>> {
                let Some(this) = this.exact::<Self>() else { return IOBase::__next__(this, vm) };
                Ok(Some(this.engine.read_line(vm, Limit::NONE)?).filter(|line| !line.is_empty()).map(Value::from))
            }
        }
    )*};
}

macro_rules! writing {
    ($($class:ident)*) => {$(
        #[builtin(WRITING)]
        impl $class {
            /// Write all the bytes, and return their number.
            fn write(&self, vm: &Vm, buffer: Buffer) -> PyResult<usize> {
                self.engine.write(vm, &buffer)
            }

            /// Pass on whatever has been written.
            fn flush(&self, vm: &Vm) -> PyResult<()> {
                self.engine.flush(vm)
            }

            /// Change the size, by default to the position, and return it.
            #[signature(pos = None, /)]
            fn truncate(&self, vm: &Vm, pos: &Value) -> PyResult {
                self.engine.check_open(vm, "truncate of")?;
                self.engine.flush(vm)?;
                call!(vm, &self.wrapped(vm)?, "truncate", pos)
            }
        }
    )*};
}

buffered!("A buffer for reading a raw stream.", BufferedReader, "_io.BufferedReader", [readable "Return whether the stream can be read."], READING, READ_ONLY);
buffered!("A buffer for writing a raw stream.", BufferedWriter, "_io.BufferedWriter", [writable "Return whether the stream can be written."], WRITING);
buffered!(
    "A buffer for reading and writing a raw stream that has positions.", BufferedRandom, "_io.BufferedRandom",
    [readable "Return whether the stream can be read.", writable "Return whether the stream can be written."], READING, WRITING
);
reading!(BufferedReader BufferedRandom);
writing!(BufferedWriter BufferedRandom);

#[builtin(READ_ONLY)]
impl BufferedReader {
    /// Flush the raw stream.
    fn flush(&self, vm: &Vm) -> PyResult {
        call!(vm, &self.wrapped(vm)?, "flush")
    }

    /// Raise an error: the stream is for reading.
    #[signature(pos = None, /)]
    fn truncate(&self, vm: &Vm, _pos: &Value) -> PyResult {
        self.engine.check_open(vm, "truncate of").and_then(|()| unsupported(vm, "truncate"))
    }
}
