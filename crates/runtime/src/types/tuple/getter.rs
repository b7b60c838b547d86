//! The fields of named tuples.

use crate::prelude::*;

/// A read-only attribute that is an item of a tuple.
#[builtin(name = "collections._tuplegetter")]
pub struct TupleGetter {
    pub index: isize,
    #[get_set("__doc__")]
    doc: Field<Value>,
}

#[builtin]
impl TupleGetter {
    fn __new__(index: isize, doc: Value) -> Self {
        Self { index, doc: doc.into() }
    }

    fn __get__(this: &Obj<Self>, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        let Some(instance) = instance.filter(|instance| !instance.is_none()) else { return Ok(this.to_value()) };
        let Some(tuple) = instance.downcast::<Tuple>() else {
            let (index, class) = (this.index, instance.type_name());
            raise!(
                vm,
                TypeError,
                "descriptor for index '{index}' for tuple subclasses doesn't apply to '{class}' object"
            );
        };
        tuple.get(this.index as usize).cloned().ok_or_else(|| error!(vm, IndexError, "tuple index out of range"))
    }

    fn __set__(vm: &Vm, _instance: &Value, _value: &Value) -> PyResult<()> {
        raise!(vm, AttributeError, "can't set attribute")
    }

    fn __delete__(vm: &Vm, _instance: &Value) -> PyResult<()> {
        raise!(vm, AttributeError, "can't delete attribute")
    }

    fn __reduce__(&self, vm: &Vm) -> Value {
        (Self::class(), (self.index, self.doc.get())).into_value(vm)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(format!("_tuplegetter({}, {})", self.index, vm.repr(&self.doc.get())?))
    }
}
