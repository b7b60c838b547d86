//! `complex`.

mod arithmetic;
mod methods;

use crate::prelude::*;

/// A complex number: a pair of floats.
///
/// complex(x) converts a number or parses text; complex(real, imag) joins two real numbers.
#[builtin(name = "complex", export = "PyComplex_Type", subclassable, with(ARITHMETIC))]
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Complex {
    /// The real part.
    #[get]
    pub real: f64,
    /// The imaginary part.
    #[get]
    pub imag: f64,
}

impl Complex {
    #[inline(always)]
    pub const fn new(real: f64, imag: f64) -> Self {
        Self { real, imag }
    }

    pub fn is_finite(self) -> bool {
        self.real.is_finite() && self.imag.is_finite()
    }

    pub fn is_infinite(self) -> bool {
        self.real.is_infinite() || self.imag.is_infinite()
    }
}

impl From<f64> for Complex {
    fn from(real: f64) -> Self {
        Self::new(real, 0.0)
    }
}
