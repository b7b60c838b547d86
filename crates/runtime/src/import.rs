//! The native half of importing.

use crate::prelude::*;

impl Vm {
    /// Imports a module by its absolute dotted name, and returns that module.
    pub fn import(&self, name: &str) -> PyResult {
        self.modules()
            .get_str(&self.intern(name))
            .ok_or_else(|| error!(self, ModuleNotFoundError, "No module named '{name}'"))
    }

    /// `from module import name`.
    pub fn import_from(&self, module: &str, name: &str) -> PyResult {
        self.getattr(&self.import(module)?, &self.intern(name))
    }
}
