//! `types.MappingProxyType`.

use crate::generic_class;
use crate::prelude::*;

/// A read-only view of a mapping.
#[builtin(name = "mappingproxy", export = "PyDictProxy_Type", mapping, with(GENERIC))]
pub struct MappingProxy {
    pub mapping: Value,
}

generic_class!(MappingProxy);

impl MappingProxy {
    pub fn new(mapping: Value) -> Self {
        Self { mapping }
    }
}

#[builtin]
impl MappingProxy {
    #[signature(mapping)]
    fn __new__(vm: &Vm, mapping: Value) -> PyResult<Self> {
        if !vm.is_mapping(&mapping) || mapping.is_a::<List>() || mapping.is_a::<Tuple>() {
            raise!(vm, TypeError, "mappingproxy() argument must be a mapping, not {}", mapping.type_name());
        }
        Ok(Self { mapping })
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.join_reprs("mappingproxy(", [&self.mapping], ")")
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.str(&self.mapping)
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        vm.check_stack("").and_then(|()| vm.hash(&self.mapping))
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        vm.compare(&self.mapping, other, op)
    }

    fn __len__(&self, vm: &Vm) -> PyResult<usize> {
        vm.check_stack("").and_then(|()| vm.len(&self.mapping))
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        vm.check_stack("").and_then(|()| vm.getitem(&self.mapping, key))
    }

    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        vm.check_stack("").and_then(|()| vm.contains(&self.mapping, key))
    }

    fn __iter__(&self, vm: &Vm) -> PyResult {
        vm.check_stack("").and_then(|()| vm.iter(&self.mapping))
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        let [left, right] =
            [left, right].map(|operand| operand.exact::<Self>().map_or(operand, |proxy| &proxy.mapping));
        vm.check_stack("").and_then(|()| vm.binary(BinaryOp::Or, left, right))
    }

    fn __ior__(vm: &Vm, _other: &Value) -> PyResult {
        raise!(vm, TypeError, "'|=' is not supported by mappingproxy; use '|' instead")
    }

    /// Return an iterator over the keys, in reverse.
    fn __reversed__(&self, vm: &Vm) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "__reversed__"), &[])
    }

    /// Return the value for key, or default if there is none.
    #[signature(key, default = None, /)]
    fn get(&self, vm: &Vm, key: Value, default: Value) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "get"), &[key, default])
    }

    /// Return a view of the mapping's keys.
    fn keys(&self, vm: &Vm) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "keys"), &[])
    }

    /// Return a view of the mapping's values.
    fn values(&self, vm: &Vm) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "values"), &[])
    }

    /// Return a view of the mapping's (key, value) pairs.
    fn items(&self, vm: &Vm) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "items"), &[])
    }

    /// Return a shallow copy of the mapping.
    fn copy(&self, vm: &Vm) -> PyResult {
        vm.call_method(&self.mapping, name!(vm, "copy"), &[])
    }
}
