//! The parts of type parameters and aliases that are computed when first read.

use super::type_repr;
use crate::object::{Trace, Visitor};
use crate::prelude::*;

/// `annotationlib.Format.STRING`.
const STRING_FORMAT: i32 = 4;

/// A value, a function that computes it, or nothing.
#[derive(Default)]
pub(super) struct Lazy {
    value: Field<Option<Value>>,
    function: Field<Option<Value>>,
}

impl Lazy {
    pub fn known(value: Option<Value>) -> Self {
        Self { value: value.into(), function: Field::default() }
    }

    pub fn computed_by(function: Value) -> Self {
        Self { value: Field::default(), function: Some(function).into() }
    }

    pub fn compute_by(&self, function: Value) {
        self.function.set(Some(function));
        self.value.set(None);
    }

    pub fn get(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if let (None, Some(function)) = (self.value.get(), self.function.get()) {
            self.value.set(Some(vm.call(&function, &[])?));
        }
        Ok(self.value.get())
    }

    /// Whether this is a default other than `NoDefault`, without computing it.
    pub fn is_real_default(&self) -> bool {
        self.function.is_some() || self.value.get().is_some_and(|value| !value.is_a::<NoDefault>())
    }

    /// A function from an annotation format to the value.
    pub fn evaluator(&self, vm: &Vm) -> Option<Value> {
        self.function.get().or_else(|| Some(ConstantEvaluator { value: self.value.get()? }.into_value(vm)))
    }
}

impl Trace for Lazy {
    fn trace(&self, visitor: &mut Visitor) {
        self.value.trace(visitor);
        self.function.trace(visitor);
    }

    fn clear_references(&self) {
        self.value.set(None);
        self.function.set(None);
    }
}

/// Stands in for the function that would compute a value that is already known.
#[builtin(name = "_typing._ConstEvaluator")]
struct ConstantEvaluator {
    value: Value,
}

#[builtin]
impl ConstantEvaluator {
    fn __call__(&self, vm: &Vm, format: i32) -> PyResult {
        let text = match self.value.downcast::<Tuple>() {
            _ if format != STRING_FORMAT => return Ok(self.value.clone()),
            Some(items) => {
                format!("({})", items.iter().map(|item| type_repr(vm, item)).collect::<PyResult<Vec<_>>>()?.join(", "))
            }
            None => type_repr(vm, &self.value)?,
        };
        Ok(text.into_value(vm))
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(format!("<constevaluator {}>", vm.repr(&self.value)?))
    }
}

/// The class of NoDefault, which is the default of a type parameter that has none.
#[builtin(name = "NoDefaultType")]
pub struct NoDefault {}

pub fn no_default(vm: &Vm) -> Value {
    #[derive(Default)]
    struct Only(std::cell::OnceCell<Value>);

    vm.state::<Only>().0.get_or_init(|| NoDefault {}.into_value(vm)).clone()
}

#[builtin]
impl NoDefault {
    fn __new__(vm: &Vm, args: Args) -> PyResult {
        if !args.is_empty() {
            raise!(vm, TypeError, "NoDefaultType takes no arguments");
        }
        Ok(no_default(vm))
    }

    fn __repr__() -> &'static str {
        "typing.NoDefault"
    }

    fn __reduce__() -> &'static str {
        "NoDefault"
    }
}
