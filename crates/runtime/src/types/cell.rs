//! Cells, which hold the variables that closures share.

use crate::prelude::*;

/// A variable that several scopes share.
#[builtin(name = "cell", export = "PyCell_Type", unhashable)]
pub struct CellObject {
    pub contents: Field<Option<Value>>,
}

#[builtin]
impl CellObject {
    fn __new__(contents: Option<Value>) -> Self {
        Self { contents: contents.into() }
    }

    /// An empty cell is less than any other.
    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match (self.contents.get(), other.contents.get()) {
            (Some(left), Some(right)) => vm.compare(&left, &right, op),
            (left, right) => Ok(crate::ops::ordering(op, left.is_some().cmp(&right.is_some())).into()),
        }
    }

    fn __repr__(this: &Obj<Self>) -> String {
        let contents = this.contents.get().map(|value| format!("{} object at {:#x}", value.type_name(), value.id()));
        format!("<cell at {:#x}: {}>", this.as_value().id(), contents.as_deref().unwrap_or("empty"))
    }

    #[getter]
    fn cell_contents(&self, vm: &Vm) -> PyResult {
        self.contents.get().ok_or_else(|| error!(vm, ValueError, "Cell is empty"))
    }

    #[setter]
    fn set_cell_contents(&self, contents: Option<Value>) {
        self.contents.set(contents);
    }
}
