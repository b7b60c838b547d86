//! `Row`.

use crate::cursor::Cursor;
use krait_runtime::prelude::*;

/// A row whose columns can also be found by name, in any case.
#[builtin(name = "sqlite3.Row", subclassable)]
pub struct Row {
    values: Ref<Tuple>,
    description: Option<Ref<Tuple>>,
}

impl Row {
    pub fn new(cursor: &Cursor, values: Ref<Tuple>) -> Self {
        Self { values, description: cursor.description.get() }
    }

    fn names(&self) -> impl Iterator<Item = &Obj<Str>> {
        self.description
            .iter()
            .flat_map(|columns| columns.iter())
            .filter_map(|column| column.downcast::<Tuple>()?.first()?.downcast())
    }

    fn contents(&self, vm: &Vm) -> Value {
        (self.description.clone(), &self.values).into_value(vm)
    }
}

fn is_same_name(left: &Str, right: &Str) -> bool {
    left.as_ascii()
        .zip(right.as_ascii())
        .map_or_else(|| left.equals(right), |(left, right)| left.eq_ignore_ascii_case(right))
}

#[builtin]
impl Row {
    fn __new__(cursor: &Cursor, data: Ref<Tuple>) -> Self {
        Self::new(cursor, data)
    }

    fn __len__(&self) -> usize {
        self.values.len()
    }

    fn __iter__(&self, vm: &Vm) -> PyResult {
        vm.iter(self.values.as_value())
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        if let Some(wanted) = key.downcast::<Str>() {
            return match self.names().zip(self.values.iter()).find(|(name, _)| is_same_name(name, wanted)) {
                Some((_, value)) => Ok(value.clone()),
                None if self.description.is_none() => raise!(vm, IndexError, "No item with key {}", vm.repr(key)?),
                None => raise!(vm, IndexError, "No item with that key"),
            };
        } else if !vm.is_index(key) && !key.is_a::<Slice>() {
            raise!(vm, IndexError, "Index must be int or string");
        }
        vm.getitem(self.values.as_value(), key)
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        vm.hash(&self.contents(vm))
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match op {
            CompareOp::Eq | CompareOp::Ne => vm.compare(&self.contents(vm), &other.contents(vm), op),
            _ => Ok(Value::not_implemented()),
        }
    }

    /// Return a list of the columns' names.
    fn keys(&self) -> Vec<Value> {
        self.names().map(Obj::to_value).collect()
    }
}
