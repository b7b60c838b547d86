//! The operations on integers that take more than linear time. Under a limit, long ones go in steps.

use super::NewInt;
use crate::prelude::*;
use krait_bigint::{self as big, BigInt, IntRef, TooBig, paced};

/// The working memory of a product or a power, as a multiple of its size.
const WORKING_COPIES: u64 = 3;

#[inline(always)]
pub(super) fn needs_steps(vm: &Vm, left: IntRef, right: IntRef) -> bool {
    vm.is_limited() && paced::is_long(left.limbs().len(), right.limbs().len())
}

#[cold]
fn in_steps(vm: &Vm, operation: impl FnOnce(paced::Pace<Error>) -> PyResult<BigInt>) -> PyResult {
    Int::from_view(vm, operation(&|| vm.check_stop())?.view())
}

impl Int {
    /// Refuses a product or a power that there is no room for, since the arithmetic cannot fail an allocation.
    pub fn check_result_size(vm: &Vm, bits: u64) -> PyResult<()> {
        let bytes = (bits / 8 * WORKING_COPIES) as usize;
        let is_refused = || bytes > 4 << 20 && std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(bytes).is_err();
        if bits > big::MAX_PRODUCT_BITS || is_refused() {
            return Err(vm.memory_error());
        }
        vm.check_room(bytes)
    }

    pub fn multiply(vm: &Vm, left: IntRef, right: IntRef) -> PyResult {
        if paced::is_long(left.limbs().len(), right.limbs().len()) {
            Self::check_result_size(vm, left.bit_length() + right.bit_length())?;
            if vm.is_limited() {
                return in_steps(vm, |pace| paced::mul(left, right, pace));
            }
        }
        big::mul(left, right, NewInt(vm)).unwrap_or_else(|TooBig| Err(vm.memory_error()))
    }

    /// The quotient rounded down, and the remainder, for a divisor that is not zero.
    pub fn divide(vm: &Vm, dividend: IntRef, divisor: IntRef) -> PyResult<(BigInt, BigInt)> {
        if needs_steps(vm, dividend, divisor) {
            return paced::div_mod(dividend, divisor, &|| vm.check_stop());
        }
        Ok(big::div_mod(dividend, divisor))
    }

    /// For an exponent that is not negative.
    pub(super) fn raise_to(vm: &Vm, base: IntRef, exponent: IntRef) -> PyResult {
        let bits = exponent.to_u64().unwrap_or(u64::MAX).saturating_mul(base.bit_length());
        if paced::is_long((bits / 128) as usize, (bits / 128) as usize) && base.bit_count() > 1 {
            Self::check_result_size(vm, bits)?;
            if vm.is_limited() {
                return in_steps(vm, |pace| paced::pow(base, exponent, pace));
            }
        }
        big::pow(base, exponent, NewInt(vm)).unwrap_or_else(|TooBig| Err(vm.memory_error()))
    }

    /// For a modulus that is not zero.
    pub(super) fn raise_modulo(vm: &Vm, base: IntRef, exponent: IntRef, modulus: IntRef) -> PyResult {
        let limbs = modulus.limbs().len();
        let passes = (exponent.bit_length() as usize).saturating_mul(limbs + 4) + base.limbs().len();
        let power = match vm.is_limited() && paced::is_long(passes, limbs) {
            true => paced::pow_mod(base, exponent, modulus, &|| vm.check_stop())?
                .map(|power| Self::from_view(vm, power.view())),
            false => big::pow_mod(base, exponent, modulus, NewInt(vm)),
        };
        power.unwrap_or_else(|| raise!(vm, ValueError, "base is not invertible for the given modulus"))
    }

    pub fn gcd(vm: &Vm, left: IntRef, right: IntRef) -> PyResult {
        match needs_steps(vm, left, right) {
            true => in_steps(vm, |pace| paced::gcd(left, right, pace)),
            false => big::gcd(left, right, NewInt(vm)),
        }
    }

    /// The square root of the magnitude, rounded down.
    pub fn square_root(vm: &Vm, number: IntRef) -> PyResult {
        match needs_steps(vm, number, number) {
            true => in_steps(vm, |pace| paced::isqrt(number, pace)),
            false => big::isqrt(number, NewInt(vm)),
        }
    }
}
