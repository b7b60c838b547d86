//! `BufferedRWPair`.

use super::{BufferedReader, BufferedWriter};
use crate::base::BufferedIOBase;
use crate::{call, finally};
use krait_runtime::prelude::*;

/// Buffers for reading one raw stream and writing another.
#[builtin(name = "_io.BufferedRWPair", base = BufferedIOBase, subclassable)]
#[derive(Default)]
pub struct BufferedRWPair {
    base: BufferedIOBase,
    reader: crate::base::Inner,
    writer: crate::base::Inner,
}

macro_rules! members {
    ($($side:ident $method:ident $doc:tt)*) => {
        #[builtin]
        impl BufferedRWPair {
            fn __getstate__(this: &Value, vm: &Vm) -> PyResult<()> {
                crate::base::refuse_pickling(vm, this)
            }

            fn __new__(_args: Args) -> Self {
                Self::default()
            }

            #[signature(reader, writer, buffer_size = 131072, /)]
            fn __init__(&self, vm: &Vm, reader: Value, writer: Value, buffer_size: isize) -> PyResult<()> {
                let wrap = |class: &Type, raw: Value| vm.call(&class.as_value(), &[raw, buffer_size.into_value(vm)]);
                let (reader, writer) = (wrap(BufferedReader::class(), reader)?, wrap(BufferedWriter::class(), writer)?);
                self.reader.set(Some(reader));
                self.writer.set(Some(writer));
                Ok(())
            }

            $(#[doc = $doc]
            fn $method(&self, vm: &Vm, args: &[Value]) -> PyResult {
                vm.call_method(&self.$side.get(vm, "raw stream")?, name!(vm, stringify!($method)), args)
            })*

            /// Close both streams.
            fn close(&self, vm: &Vm) -> PyResult<()> {
                finally(call!(vm, &self.writer.get(vm, "raw stream")?, "close"), || call!(vm, &self.reader.get(vm, "raw stream")?, "close"))
            }

            /// Return whether either stream is a terminal.
            fn isatty(&self, vm: &Vm) -> PyResult<bool> {
                let is_terminal = |side: &crate::base::Inner| vm.is_true(&call!(vm, &side.get(vm, "raw stream")?, "isatty")?);
                Ok(is_terminal(&self.writer)? || is_terminal(&self.reader)?)
            }

            #[getter]
            fn closed(&self, vm: &Vm) -> PyResult {
                vm.getattr(&self.writer.get(vm, "raw stream")?, name!(vm, "closed"))
            }
        }
    };
}

members! {
    reader read "Read size bytes, or as many as there are."
    reader read1 "Read with at most one read of the raw stream."
    reader readinto "Like read(), into a buffer."
    reader readinto1 "Like read1(), into a buffer."
    reader peek "Return some of the next bytes, without taking them."
    reader readable "Return whether the reader can be read."
    writer write "Write all the bytes, and return their number."
    writer flush "Pass on whatever has been written."
    writer writable "Return whether the writer can be written."
}
