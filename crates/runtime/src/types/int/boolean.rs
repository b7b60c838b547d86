//! What `bool` does differently from `int`.

use crate::prelude::*;
use crate::types::IntView;

#[inline(always)]
fn logical(
    vm: &Vm,
    [left, right]: [&Value; 2],
    on_truths: fn(bool, bool) -> bool,
    on_integers: fn(&Vm, IntView, IntView) -> PyResult,
) -> PyResult {
    if let (Some(left), Some(right)) = (left.as_bool(), right.as_bool()) {
        return Ok(on_truths(left, right).into());
    }
    left.as_int().zip(right.as_int()).map_or(Ok(Value::not_implemented()), |(left, right)| on_integers(vm, left, right))
}

#[builtin]
impl Bool {
    #[signature(object = False, /)]
    fn __new__(object: bool) -> bool {
        object
    }

    fn __repr__(this: &Value, vm: &Vm) -> Value {
        if this.as_bool() == Some(true) { name!(vm, "True") } else { name!(vm, "False") }.to_value()
    }

    #[symmetric]
    fn __and__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        logical(vm, [left, right], |left, right| left & right, Int::__and__)
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        logical(vm, [left, right], |left, right| left | right, Int::__or__)
    }

    #[symmetric]
    fn __xor__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        logical(vm, [left, right], |left, right| left ^ right, Int::__xor__)
    }

    fn __invert__(this: IntView, vm: &Vm) -> PyResult {
        let message = "Bitwise inversion '~' on bool is deprecated and will be removed in Python 3.16. This returns the \
            bitwise inversion of the underlying int object and is usually not what you expect from negating a bool. \
            Use the 'not' operator for boolean negation or ~int(x) if you really want the bitwise inversion of the \
            underlying int.";
        vm.warn(DeprecationWarning::class(), message, 1)?;
        Int::__invert__(this, vm)
    }
}
