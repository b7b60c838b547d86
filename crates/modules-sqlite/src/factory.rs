//! The attributes `row_factory` and `text_factory`.

use krait_runtime::native::support::{ReadableField, WritableField};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

/// An attribute that holds any object, and cannot be deleted.
pub struct Factory(Field<Value>);

impl Factory {
    pub fn new(factory: Value) -> Self {
        Self(factory.into())
    }
}

impl std::ops::Deref for Factory {
    type Target = Field<Value>;

    fn deref(&self) -> &Field<Value> {
        &self.0
    }
}

impl ReadableField for Factory {
    fn read(&self, _: &Vm) -> Value {
        self.get()
    }
}

impl WritableField for Factory {
    fn write(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()> {
        self.set(value.ok_or_else(|| error!(vm, AttributeError, "cannot delete {name} attribute"))?.clone());
        Ok(())
    }
}

impl Trace for Factory {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.trace(visitor);
    }

    fn clear_references(&self) {
        self.0.clear_references();
    }
}
