//! The box of a float that is not a tag.

use crate::prelude::*;

/// A double-precision floating-point number.
#[builtin(name = "float", export = "PyFloat_Type", subclassable, match_self, bare)]
pub struct Float {
    pub(super) number: f64,
}

impl Float {
    #[inline]
    pub fn boxed(vm: &Vm, number: f64) -> Value {
        Ref::new(vm, Self { number }).into()
    }

    #[inline(always)]
    pub fn get(&self) -> f64 {
        self.number
    }
}
