//! The members of `type`.

use crate::prelude::*;

impl Type {
    /// `module.qualname`, without the module if it is `builtins`.
    pub fn qualified_name(&self, _vm: &Vm) -> PyResult<String> {
        Ok(self.name().to_owned())
    }
}

#[builtin]
impl Type {
    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        match args.values() {
            [value] if self.is(Self::class()) && !args.has_keywords() => Ok(value.class().to_value()),
            _ => vm.instantiate(self, args),
        }
    }
}
