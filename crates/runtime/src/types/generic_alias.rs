//! `types.GenericAlias`.

use crate::prelude::*;

#[builtin(name = "types.GenericAlias", export = "Py_GenericAliasType", bare)]
pub struct GenericAlias {
    origin: Value,
    arguments: Value,
}

impl GenericAlias {
    /// `origin[arguments]`: what `__class_getitem__` of a built-in container returns.
    pub fn create(vm: &Vm, origin: &Value, arguments: &Value) -> PyResult {
        Ok(Self { origin: origin.clone(), arguments: arguments.clone() }.into_value(vm))
    }
}
