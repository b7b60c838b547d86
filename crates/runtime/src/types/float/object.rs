//! The box of a float that is not a tag.

use crate::prelude::*;

/// A double-precision floating-point number. float(x) converts a number or parses text.
#[builtin(name = "float", export = "PyFloat_Type", subclassable, match_self, with(ARITHMETIC))]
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
