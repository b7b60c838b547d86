//! SQLite's mathematical functions, which the bundled build leaves out. A result that is NaN becomes null.

use crate::library::{Datum, NumericFunction};
use std::f64::consts::PI;

// Rust computes these by formulas of its own, whose last digits differ.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

fn real(number: Datum) -> f64 {
    match number {
        Datum::Integer(integer) => integer as f64,
        Datum::Real(real) => real,
        _ => f64::NAN,
    }
}

/// The logarithm of zero is null too.
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

macro_rules! of_reals {
    ($name:literal, |$($parameter:ident),*| $result:expr) => {
        NumericFunction {
            name: $name,
            arity: <[&str]>::len(&[$(stringify!($parameter)),*]) as i32,
            compute: |numbers| match *numbers {
                [$($parameter),*] => {
                    $(let $parameter = real($parameter);)*
                    Datum::Real($result)
                }
                _ => Datum::Null,
            },
        }
    };
}

/// An integer stays one.
macro_rules! rounding {
    ($name:literal, $method:ident) => {
        NumericFunction {
            name: $name,
            arity: 1,
            compute: |numbers| match *numbers {
                [Datum::Integer(integer)] => Datum::Integer(integer),
                [Datum::Real(real)] => Datum::Real(real.$method()),
                _ => Datum::Null,
            },
        }
    };
}

pub static FUNCTIONS: &[NumericFunction] = &[
    rounding!(c"ceil", ceil),
    rounding!(c"ceiling", ceil),
    rounding!(c"floor", floor),
    rounding!(c"trunc", trunc),
    NumericFunction { name: c"pi", arity: 0, compute: |_| Datum::Real(PI) },
    of_reals!(c"acos", |x| x.acos()),
    of_reals!(c"acosh", |x| acosh(x)),
    of_reals!(c"asin", |x| x.asin()),
    of_reals!(c"asinh", |x| asinh(x)),
    of_reals!(c"atan", |x| x.atan()),
    of_reals!(c"atan2", |y, x| y.atan2(x)),
    of_reals!(c"atanh", |x| atanh(x)),
    of_reals!(c"cos", |x| x.cos()),
    of_reals!(c"cosh", |x| x.cosh()),
    of_reals!(c"degrees", |x| x * (180.0 / PI)),
    of_reals!(c"exp", |x| x.exp()),
    of_reals!(c"ln", |x| positive(x).ln()),
    of_reals!(c"log", |x| positive(x).log10()),
    of_reals!(c"log", |base, x| positive(x).ln() / positive(base.ln())),
    of_reals!(c"log10", |x| positive(x).log10()),
    of_reals!(c"log2", |x| positive(x).log2()),
    of_reals!(c"mod", |x, y| x % y),
    of_reals!(c"pow", |x, y| x.powf(y)),
    of_reals!(c"power", |x, y| x.powf(y)),
    of_reals!(c"radians", |x| x * (PI / 180.0)),
    of_reals!(c"sin", |x| x.sin()),
    of_reals!(c"sinh", |x| x.sinh()),
    of_reals!(c"sqrt", |x| x.sqrt()),
    of_reals!(c"tan", |x| x.tan()),
    of_reals!(c"tanh", |x| x.tanh()),
];
