//! The functions of one real argument.

use super::libm;
use krait_runtime::prelude::*;

const POSITIVE: &str = "a positive input";
const FINITE: &str = "a finite input";
const UNIT_RANGE: &str = "a number in range from -1 up to 1";
const NO_POLE: &str = "a noninteger or positive integer";

#[cold]
fn outside_domain(vm: &Vm, wanted: &str, x: f64) -> Error {
    krait_text::float::repr(x, |shown| error!(vm, ValueError, "expected {wanted}, got {}", Text::Latin1(shown)))
}

#[cold]
pub fn overflow(vm: &Vm) -> Error {
    error!(vm, OverflowError, "math range error")
}

/// A NaN from a number is an error. So is an infinity from a finite one: a pole if there is a domain, else an overflow.
#[inline(always)]
fn checked(vm: &Vm, x: f64, result: f64, domain: Option<&str>) -> PyResult<f64> {
    match domain {
        _ if result.is_finite() || x.is_nan() || x.is_infinite() && result.is_infinite() => Ok(result),
        Some(wanted) => Err(outside_domain(vm, wanted, x)),
        None => Err(overflow(vm)),
    }
}

fn gamma_like(vm: &Vm, x: f64, result: f64) -> PyResult<f64> {
    checked(vm, x, result, (x <= 0.0 && x == x.floor()).then_some(NO_POLE))
}

/// An integer may be too large for a float.
#[inline]
fn logarithm(vm: &Vm, x: &Value, function: impl Fn(f64) -> f64) -> PyResult<f64> {
    match x.as_int() {
        Some(int) if let Some(number @ 1..) = int.small() => Ok(function(number as f64)),
        Some(int) if int.get().is_negative() || int.get().is_zero() => raise!(vm, ValueError, "expected {POSITIVE}"),
        Some(int) => Ok(int.get().to_f64().map_or_else(
            || {
                let (fraction, exponent) = int.get().frexp();
                function(fraction) + function(2.0) * exponent as f64
            },
            &function,
        )),
        None => vm.to_f64(x).and_then(|x| checked(vm, x, function(x), Some(POSITIVE))),
    }
}

macro_rules! functions {
    ($($name:ident $doc:literal $function:expr, $domain:expr;)*) => {
        #[builtin]
        pub mod simple {$(
            #[doc = $doc]
            fn $name(vm: &Vm, x: f64) -> PyResult<f64> {
                checked(vm, x, $function(x), $domain)
            }
        )*}
    };
}

functions! {
    acos "Return the angle from 0 to pi whose cosine is x." f64::acos, Some(UNIT_RANGE);
    acosh "Return the number whose hyperbolic cosine is x." libm::acosh, Some("argument value not less than 1");
    asin "Return the angle from -pi/2 to pi/2 whose sine is x." f64::asin, Some(UNIT_RANGE);
    asinh "Return the number whose hyperbolic sine is x." libm::asinh, None;
    atan "Return the angle from -pi/2 to pi/2 whose tangent is x." f64::atan, None;
    atanh "Return the number whose hyperbolic tangent is x." libm::atanh, Some("a number between -1 and 1");
    cbrt "Return the cube root." libm::cbrt, None;
    cos "Return the cosine of x radians." f64::cos, Some(FINITE);
    cosh "Return the hyperbolic cosine." f64::cosh, None;
    erf "Return the error function." libm::erf, None;
    erfc "Return 1 - erf(x), accurately for large x." libm::erfc, None;
    exp "Return e to the power of x." f64::exp, None;
    exp2 "Return 2 to the power of x." f64::exp2, None;
    expm1 "Return exp(x) - 1, accurately for small x." f64::exp_m1, None;
    fabs "Return the magnitude, as a float." f64::abs, None;
    log1p "Return log(1 + x), accurately for small x." f64::ln_1p, Some("argument value > -1");
    sin "Return the sine of x radians." f64::sin, Some(FINITE);
    sinh "Return the hyperbolic sine." f64::sinh, None;
    sqrt "Return the square root." f64::sqrt, Some("a nonnegative input");
    tan "Return the tangent of x radians." f64::tan, Some(FINITE);
    tanh "Return the hyperbolic tangent." f64::tanh, None;
}

#[builtin]
pub mod functions {
    /// Return the gamma function, which is (x - 1)! for a whole number.
    fn gamma(vm: &Vm, x: f64) -> PyResult<f64> {
        gamma_like(vm, x, libm::tgamma(x))
    }

    /// Return the natural logarithm of the magnitude of the gamma function.
    fn lgamma(vm: &Vm, x: f64) -> PyResult<f64> {
        gamma_like(vm, x, libm::lgamma_r(x, &mut 0))
    }

    /// Return the logarithm to a base, by default e.
    fn log(vm: &Vm, x: &Value, base: Option<&Value>) -> PyResult<f64> {
        let natural = logarithm(vm, x, f64::ln)?;
        match base.map(|base| logarithm(vm, base, f64::ln)).transpose()? {
            Some(0.0) => Err(vm.division_by_zero()),
            Some(unit) => Ok(natural / unit),
            None => Ok(natural),
        }
    }

    /// Return the logarithm to base 2.
    fn log2(vm: &Vm, x: &Value) -> PyResult<f64> {
        logarithm(vm, x, f64::log2)
    }

    /// Return the logarithm to base 10.
    fn log10(vm: &Vm, x: &Value) -> PyResult<f64> {
        logarithm(vm, x, f64::log10)
    }
}
