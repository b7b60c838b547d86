//! `marshal`.

mod read;
mod write;

use krait_bytecode::marshal::VERSION;
use krait_runtime::prelude::*;
use krait_runtime::types::CodeBody;
use read::{Embedded, Stream};
pub use read::{Reader, Source};
pub use write::dump as dump_as_version;

/// Values nested more deeply than this are refused.
const MAX_DEPTH: usize = 2000;

pub fn load_code(vm: &Vm, data: &[u8]) -> PyResult {
    let code = Reader::new(vm, data, true, None).object("object")?;
    if code.is_a::<Code>() { Ok(code) } else { raise!(vm, RuntimeError, "Bad code object in .pyc file") }
}

/// Reads a module of the library, giving it and the code inside it `filename` if there is one.
pub fn load_embedded(vm: &Vm, data: &'static [u8], filename: Option<Ref<Str>>) -> PyResult {
    Reader::new(vm, Embedded(data), true, filename).object("object")
}

/// The runtime's [`Hooks::decode_body`](krait_runtime::Hooks::decode_body).
pub fn decode_body(vm: &Vm, code: &Code, data: &'static [u8]) -> PyResult<CodeBody> {
    let (mut body, ()) = Reader::new(vm, Embedded(data), true, Some(code.filename.get())).body(|_| Ok(()))?;
    if let Some(docstring) = &code.docstring {
        body.constants = vm.new_tuple([std::slice::from_ref(docstring), &body.constants].concat());
    }
    Ok(body)
}

/// A value in the standard format.
pub fn dump(vm: &Vm, value: &Value) -> PyResult<Ref<Bytes>> {
    vm.new_bytes(&write::dump(vm, value, VERSION as i32, true)?)
}

/// Reading and writing the simple values that compiled code contains.
#[builtin(module = "marshal")]
#[allow(clippy::module_inception)]
pub mod marshal {
    const version: u32 = VERSION;

    /// Return the bytes that represent a value.
    #[signature(value, version = 5, /, *, allow_code = True)]
    fn dumps(vm: &Vm, value: &Value, format: i32, allow_code: bool) -> PyResult<Ref<Bytes>> {
        vm.audit("marshal.dumps", || (value, format))?;
        vm.new_bytes(&write::dump(vm, value, format, allow_code)?)
    }

    /// Write a value to a binary file.
    #[signature(value, file, version = 5, /, *, allow_code = True)]
    fn dump(vm: &Vm, value: &Value, file: &Value, format: i32, allow_code: bool) -> PyResult {
        vm.call_method(file, name!(vm, "write"), &[dumps(vm, value, format, allow_code)?.into()])
    }

    /// Return the value at the start of some bytes.
    #[signature(bytes, /, *, allow_code = True)]
    fn loads(vm: &Vm, bytes: Buffer, allow_code: bool) -> PyResult {
        vm.audit("marshal.loads", || vm.new_tuple(vm.new_bytes(&bytes).ok().map(Value::from)))?;
        Reader::new(vm, &bytes[..], allow_code, None).object("object")
    }

    /// Read one value from a binary file.
    #[signature(file, /, *, allow_code = True)]
    fn load(vm: &Vm, file: &Value, allow_code: bool) -> PyResult {
        let probe = vm.call_method(file, name!(vm, "read"), &[Value::small_int(0)])?;
        if !probe.is_a::<Bytes>() {
            raise!(vm, TypeError, "file.read() returned not bytes but {}", probe.type_name());
        }
        vm.audit("marshal.load", || vm.new_tuple([]))?;
        Reader::new(vm, Stream { file, chunk: Vec::new() }, allow_code, None).object("object")
    }
}
