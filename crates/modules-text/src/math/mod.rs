//! `math` and `cmath`.

pub mod complex;
mod elementary;
mod integer;
mod libm;
pub mod statistics;
mod sums;

use elementary::overflow;
use krait_runtime::prelude::*;
use std::f64::consts;

#[cold]
fn domain_error(vm: &Vm) -> Error {
    error!(vm, ValueError, "math domain error")
}

fn unless_new_nan(vm: &Vm, x: f64, y: f64, result: f64) -> PyResult<f64> {
    if result.is_nan() && !x.is_nan() && !y.is_nan() { Err(domain_error(vm)) } else { Ok(result) }
}

/// `direction` is 1 for upwards and -1 for downwards.
#[inline(always)]
fn rounded(vm: &Vm, x: &Value, direction: i64) -> PyResult {
    // Truncating is one instruction, where rounding is a call on processors without SSE4.
    if let Some(x) = x.as_tagged_float().filter(|x| x.abs() < 1e18) {
        let whole = x as i64;
        return Ok(Value::int(vm, if (x - whole as f64) * direction as f64 > 0.0 { whole + direction } else { whole }));
    }
    let method = if direction > 0 { name!(vm, "__ceil__") } else { name!(vm, "__floor__") };
    let round = if direction > 0 { f64::ceil } else { f64::floor };
    vm.call_special(x, method, &[])?.map_or_else(|| Int::from_f64(vm, round(vm.to_f64(x)?)), Ok)
}

fn check_tolerances(vm: &Vm, relative: f64, absolute: f64) -> PyResult<()> {
    if relative < 0.0 || absolute < 0.0 {
        raise!(vm, ValueError, "tolerances must be non-negative");
    }
    Ok(())
}

/// Numbers the floats in order, with both zeros at zero.
fn rank(x: f64) -> i128 {
    i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 }
}

/// Mathematical functions of real numbers.
#[builtin(module = "math", with(elementary::simple, elementary::functions, integer::functions, sums::functions))]
pub mod module {
    const pi: f64 = consts::PI;
    const e: f64 = consts::E;
    const tau: f64 = consts::TAU;
    const inf: f64 = f64::INFINITY;
    const nan: f64 = f64::NAN;

    /// Return the least integer that is not below x.
    fn ceil(vm: &Vm, x: &Value) -> PyResult {
        rounded(vm, x, 1)
    }

    /// Return the greatest integer that is not above x.
    fn floor(vm: &Vm, x: &Value) -> PyResult {
        rounded(vm, x, -1)
    }

    /// Return the nearest integer towards zero.
    fn trunc(vm: &Vm, x: &Value) -> PyResult {
        vm.call_special(x, name!(vm, "__trunc__"), &[])?
            .ok_or_else(|| error!(vm, TypeError, "type {} doesn't define __trunc__ method", x.type_name()))
    }

    /// Return the angle of the point (x, y), from -pi to pi.
    fn atan2(y: f64, x: f64) -> f64 {
        y.atan2(x)
    }

    /// Return the magnitude of x with the sign of y.
    fn copysign(x: f64, y: f64) -> f64 {
        x.copysign(y)
    }

    /// Convert radians to degrees.
    fn degrees(x: f64) -> f64 {
        x * (180.0 / consts::PI)
    }

    /// Convert degrees to radians.
    fn radians(x: f64) -> f64 {
        x * (consts::PI / 180.0)
    }

    /// Return x * y + z, rounded only once.
    fn fma(vm: &Vm, x: f64, y: f64, z: f64) -> PyResult<f64> {
        match x.mul_add(y, z) {
            result if result.is_nan() && ![x, y, z].iter().any(|x| x.is_nan()) => {
                raise!(vm, ValueError, "invalid operation in fma")
            }
            result if result.is_infinite() && [x, y, z].iter().all(|x| x.is_finite()) => {
                raise!(vm, OverflowError, "overflow in fma")
            }
            result => Ok(result),
        }
    }

    /// Return the remainder of x / y that has the sign of x.
    fn fmod(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        unless_new_nan(vm, x, y, x % y)
    }

    /// Return the difference between x and the nearest multiple of y. A tie goes to the even multiple.
    fn remainder(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        unless_new_nan(vm, x, y, libm::remainder(x, y))
    }

    /// Return x to the power of y, as a float.
    fn pow(vm: &Vm, x: f64, y: f64) -> PyResult<f64> {
        match x.powf(y) {
            power if power.is_finite() || !x.is_finite() || !y.is_finite() => Ok(power),
            power if power.is_nan() || x == 0.0 => Err(domain_error(vm)),
            _ => Err(overflow(vm)),
        }
    }

    /// Return m and e such that x is m * 2**e, where m is 0 or has a magnitude from 0.5 up to 1.
    fn frexp(x: f64) -> (f64, i32) {
        let mut exponent = 0;
        if x.is_finite() { (libm::frexp(x, &mut exponent), exponent) } else { (x, 0) }
    }

    /// Return x * 2**i.
    fn ldexp(vm: &Vm, x: f64, i: &Value) -> PyResult<f64> {
        if !i.is_a::<Int>() {
            raise!(vm, TypeError, "Expected an int as second argument to ldexp.");
        }
        let scaled = libm::ldexp(x, vm.to_clamped_isize(i)?.clamp(-100_000, 100_000) as i32);
        if scaled.is_infinite() && x.is_finite() { Err(overflow(vm)) } else { Ok(scaled) }
    }

    /// Return the fractional and the whole part, both with the sign of x.
    fn modf(x: f64) -> (f64, f64) {
        (if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), x.trunc())
    }

    /// Return whether x is neither infinite nor NaN.
    fn isfinite(x: f64) -> bool {
        x.is_finite()
    }

    /// Return whether x is an infinity.
    fn isinf(x: f64) -> bool {
        x.is_infinite()
    }

    /// Return whether x is not a number.
    fn isnan(x: f64) -> bool {
        x.is_nan()
    }

    /// Return whether a and b differ by at most abs_tol, or by at most rel_tol times the larger.
    #[signature(a, b, *, rel_tol = 1e-09, abs_tol = 0.0)]
    fn isclose(vm: &Vm, a: f64, b: f64, rel_tol: f64, abs_tol: f64) -> PyResult<bool> {
        check_tolerances(vm, rel_tol, abs_tol)?;
        Ok(a == b || a.is_finite() && b.is_finite() && (a - b).abs() <= abs_tol.max(rel_tol * a.abs().max(b.abs())))
    }

    /// Return the float that is the given number of steps, by default one, from x towards y.
    #[signature(x, y, /, *, steps = None)]
    fn nextafter(vm: &Vm, x: f64, y: f64, steps: Option<&Value>) -> PyResult<f64> {
        let steps = steps.map_or(Ok(Value::small_int(1)), |steps| vm.index(steps))?;
        if vm.to_clamped_isize(&steps)? < 0 {
            raise!(vm, ValueError, "steps must be a non-negative integer");
        }
        let steps = steps.as_int().and_then(|steps| steps.get().to_i128()).unwrap_or(i128::MAX);
        let (from, distance) = (rank(x), rank(y) - rank(x));
        Ok(match from + steps.min(distance.abs()) * distance.signum() {
            _ if steps == 0 || x.is_nan() => x,
            _ if y.is_nan() || steps > distance.abs() => y,
            0 => 0f64.copysign(x),
            to => f64::from_bits(to.unsigned_abs() as u64).copysign(to as f64),
        })
    }

    /// Return the value of the last bit of x.
    fn ulp(x: f64) -> f64 {
        match x.abs() {
            f64::MAX => f64::MAX - f64::MAX.next_down(),
            f64::INFINITY => f64::INFINITY,
            x => x.next_up() - x,
        }
    }
}
