//! `ZstdDict`, and the arguments that name one.

use super::ERROR;
use super::library::{Dictionary, DictionaryFault, Use};
use krait_runtime::prelude::*;
use std::rc::Rc;

/// What compressor and decompressor both know in advance. It is trained from samples, or with is_raw, any bytes.
#[builtin(name = "compression.zstd.ZstdDict")]
pub struct ZstdDict(Rc<Dictionary>);

#[builtin]
impl ZstdDict {
    #[signature(dict_content, /, *, is_raw = False)]
    fn __new__(vm: &Vm, content: Buffer, is_raw: bool) -> PyResult<Self> {
        if content.len() < 8 {
            raise!(vm, ValueError, "Zstandard dictionary content too short (must have at least eight bytes)");
        }
        let dictionary = Dictionary::new(content[..].into());
        if !is_raw && dictionary.id() == 0 {
            raise!(vm, ValueError, "invalid Zstandard dictionary");
        }
        Ok(Self(dictionary.into()))
    }

    fn __repr__(&self) -> String {
        format!("<ZstdDict dict_id={} dict_size={}>", self.0.id(), self.0.content.len())
    }

    fn __len__(&self) -> usize {
        self.0.content.len()
    }

    /// The number by which frames name it, or 0 if it is raw.
    #[getter]
    fn dict_id(&self) -> u32 {
        self.0.id()
    }

    /// Its bytes.
    #[getter]
    fn dict_content(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(&self.0.content)
    }

    /// A zstd_dict argument whose tables are computed once for each level. They override some parameters.
    #[getter]
    fn as_digested_dict(this: Value) -> (Value, i32) {
        (this, Use::Digested as i32)
    }

    /// A zstd_dict argument that each compressor loads for itself.
    #[getter]
    fn as_undigested_dict(this: Value) -> (Value, i32) {
        (this, Use::Undigested as i32)
    }

    /// A zstd_dict argument that is taken to come before the first frame.
    #[getter]
    fn as_prefix(this: Value) -> (Value, i32) {
        (this, Use::Prefix as i32)
    }
}

/// Reads a `zstd_dict` argument. A plain dictionary is used in the `default` way.
pub fn parse(vm: &Vm, argument: &Value, default: Use) -> PyResult<(Rc<Dictionary>, Use)> {
    let (dictionary, how) = match argument.exact::<Tuple>().map(|pair| &pair[..]) {
        Some([dictionary, how]) if how.is_a::<Int>() => {
            let number = vm.convert::<i32>(how)?;
            (dictionary, [Use::Digested, Use::Undigested, Use::Prefix].into_iter().find(|&how| how as i32 == number))
        }
        _ => (argument, Some(default)),
    };
    let parsed = dictionary.downcast::<ZstdDict>().map(|dictionary| dictionary.0.clone()).zip(how);
    parsed.ok_or_else(|| error!(vm, TypeError, "zstd_dict argument should be a ZstdDict object."))
}

/// `tables` is the library's name for a digested dictionary.
pub fn failure(vm: &Vm, fault: DictionaryFault, tables: &str, activity: &str) -> Error {
    let message = match fault {
        DictionaryFault::Indigestible => {
            format!("Failed to create a {tables} instance from Zstandard dictionary content.")
        }
        DictionaryFault::Refused(fault) => {
            format!("Unable to load Zstandard dictionary or prefix for {activity}: {fault}")
        }
    };
    ERROR.error(vm, message)
}
