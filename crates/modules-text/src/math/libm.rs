//! The functions of the C library that Rust lacks, or computes otherwise.
#![allow(unsafe_code)]

use krait_runtime::Complex;
use std::ffi::c_int;

// SAFETY: they take any numbers. A `Complex` is passed as C's `double complex` is, on x86-64 and on arm64.
#[link(name = "m")]
unsafe extern "C" {
    pub safe fn acosh(x: f64) -> f64;
    pub safe fn asinh(x: f64) -> f64;
    pub safe fn atanh(x: f64) -> f64;
    /// By its usual name, the linker would take Rust's, whose last digit can differ from that of other programs.
    #[link_name = "cbrtf64"]
    pub safe fn cbrt(x: f64) -> f64;
    pub safe fn erf(x: f64) -> f64;
    pub safe fn erfc(x: f64) -> f64;
    pub safe fn tgamma(x: f64) -> f64;
    pub safe fn lgamma_r(x: f64, sign: &mut c_int) -> f64;
    pub safe fn frexp(x: f64, exponent: &mut c_int) -> f64;
    pub safe fn ldexp(x: f64, exponent: c_int) -> f64;
    pub safe fn remainder(x: f64, y: f64) -> f64;

    pub safe fn cacos(z: Complex) -> Complex;
    pub safe fn cacosh(z: Complex) -> Complex;
    pub safe fn casin(z: Complex) -> Complex;
    pub safe fn casinh(z: Complex) -> Complex;
    pub safe fn catan(z: Complex) -> Complex;
    pub safe fn catanh(z: Complex) -> Complex;
    pub safe fn ccos(z: Complex) -> Complex;
    pub safe fn ccosh(z: Complex) -> Complex;
    pub safe fn cexp(z: Complex) -> Complex;
    pub safe fn clog(z: Complex) -> Complex;
    pub safe fn csin(z: Complex) -> Complex;
    pub safe fn csinh(z: Complex) -> Complex;
    pub safe fn csqrt(z: Complex) -> Complex;
    pub safe fn ctan(z: Complex) -> Complex;
    pub safe fn ctanh(z: Complex) -> Complex;
}
