//! The standard streams, redirected to the host's readers and writers.

use crate::{Function, IntoPython};
use krait_runtime::prelude::{Class, Dict, IntoValue, PyResult, Resident, Type, Value, Vm, name};
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most that one read asks the host for.
const READ_SIZE: usize = 64 << 10;

/// A writer that keeps what is written. Clones share it, so give one to the interpreter and read from another.
#[derive(Clone, Debug, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    pub fn new() -> Self {
        Self::default()
    }

    /// What has been written since the last call.
    pub fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *lock(&self.0))).into_owned()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets other threads run during the host's operation, which is tried again after a signal.
fn wait_for<T>(vm: &Vm, mut operation: impl FnMut() -> io::Result<T>) -> PyResult<T> {
    loop {
        let outcome = {
            let _absence = Vm::leave_current();
            operation()
        };
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => vm.poll()?,
            outcome => return outcome.map_err(|error| crate::error::raise(vm, error.into())),
        }
    }
}

pub fn redirect_output(vm: &Vm, name: &'static str, writer: Box<dyn Write + Send>) -> PyResult<()> {
    let writer = Arc::new(Mutex::new(writer));
    crate::interpreters::here_and_in_children(vm, move |vm| {
        let [for_writes, for_flushes] = [writer.clone(), writer.clone()];
        let write = Function::raw("write", Some(&[false]), move |vm, arguments| {
            let bytes = vm.buffer(&arguments[0])?.to_vec();
            wait_for(vm, || lock(&for_writes).write_all(&bytes)).map(|()| bytes.len().into_value(vm))
        });
        let flush = Function::raw("flush", Some(&[]), move |vm, _| {
            wait_for(vm, || lock(&for_flushes).flush())?.into_python(vm)
        });
        let raw = raw_stream(
            vm,
            name,
            [("write", write), ("flush", flush), ("writable", Function::new("writable", || true))],
        )?;
        install(vm, name, raw)
    })
}

pub fn redirect_input(vm: &Vm, reader: Box<dyn Read + Send>) -> PyResult<()> {
    let reader = Arc::new(Mutex::new(reader));
    crate::interpreters::here_and_in_children(vm, move |vm| {
        let reader = reader.clone();
        let read = Function::raw("readinto", Some(&[false]), move |vm, arguments| {
            let mut bytes = vec![0; vm.writable_buffer(&arguments[0])?.len().min(READ_SIZE)];
            let count = wait_for(vm, || lock(&reader).read(&mut bytes))?;
            let mut target = vm.writable_buffer(&arguments[0])?;
            let count = count.min(target.len());
            target[..count].copy_from_slice(&bytes[..count]);
            count.into_python(vm)
        });
        let raw = raw_stream(vm, "stdin", [("readinto", read), ("readable", Function::new("readable", || true))])?;
        install(vm, "stdin", vm.call(&io_class(vm, "BufferedReader")?, &[raw])?)
    })
}

fn io_class(vm: &Vm, name: &str) -> PyResult {
    vm.getattr(&crate::startup::core_module(vm, "_io")?, &vm.intern(name))
}

fn raw_stream<const N: usize>(vm: &Vm, name: &str, methods: [(&str, Function); N]) -> PyResult {
    let namespace = Dict::new(vm);
    namespace.define(vm, "__module__", "builtins");
    namespace.define(vm, "name", format!("<{name}>"));
    for (name, method) in methods {
        namespace.define(vm, name, method.into_python(vm)?);
    }
    let arguments = ["HostStream".into_value(vm), (io_class(vm, "_RawIOBase")?,).into_value(vm), namespace.into()];
    vm.call(&vm.call(&Type::class().as_value(), &arguments)?, &[])
}

fn install(vm: &Vm, name: &str, binary: Value) -> PyResult<()> {
    let errors = if name == "stderr" { "backslashreplace" } else { "strict" };
    let arguments = (binary, "utf-8", errors, "\n", false, true).into_value(vm);
    let stream = vm.call(&io_class(vm, "TextIOWrapper")?, vm.convert::<&krait_runtime::Tuple>(&arguments)?)?;
    vm.setattr(&stream, name!(vm, "mode"), &if name == "stdin" { "r" } else { "w" }.into_value(vm))?;
    vm.sys().define(vm, &format!("__{name}__"), &stream);
    vm.sys().define(vm, name, stream);
    Ok(())
}
