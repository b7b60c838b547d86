//! How a pickler or an unpickler lets Python code take part.

use krait_runtime::prelude::*;
use std::cell::Cell;

/// Keeps the Python code that a pickler or an unpickler calls from entering it again.
pub struct InUse<'a>(&'a Cell<bool>);

impl<'a> InUse<'a> {
    pub fn claim(vm: &Vm, flag: &'a Cell<bool>, class: &str) -> PyResult<Self> {
        if flag.replace(true) {
            raise!(vm, RuntimeError, "{class} object is already used");
        }
        Ok(Self(flag))
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

/// A method that can be replaced on one instance, though instances have no dict.
pub struct Assignable<'a> {
    pub object: &'a Value,
    pub name: &'static str,
    pub assigned: &'a Field<Option<Value>>,
}

impl Assignable<'_> {
    pub fn getattr(self, vm: &Vm, name: &Str) -> PyResult {
        match self.assigned.get().filter(|_| name.as_ascii() == Some(self.name)) {
            Some(assigned) => Ok(assigned),
            None => vm.generic_getattr(self.object, name)?.ok_or_else(|| vm.no_attribute(self.object, name)),
        }
    }

    pub fn setattr(self, vm: &Vm, name: &Str, value: Option<&Value>) -> PyResult<()> {
        if name.as_ascii() != Some(self.name) {
            return vm.generic_setattr(self.object, name, value);
        }
        self.assigned.set(value.cloned());
        Ok(())
    }
}
