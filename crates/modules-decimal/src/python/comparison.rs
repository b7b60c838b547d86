//! Comparing and hashing a `Decimal` consistently with the other numbers.

use super::cached;
use super::context::Context;
use super::conversion::Operand;
use crate::arithmetic::Number;
use crate::arithmetic::condition::{FLOAT_OPERATION, INVALID_OPERATION};
use krait_bigint::HASH_MODULUS;
use krait_runtime::ops::ordering;
use krait_runtime::prelude::*;
use krait_runtime::types::hash_float;

#[derive(Default)]
struct RationalClass(Field<Option<Value>>);

fn is_equality(op: CompareOp) -> bool {
    matches!(op, CompareOp::Eq | CompareOp::Ne)
}

#[inline]
fn compare_numbers(vm: &Vm, left: &Number, right: &Number, op: CompareOp) -> PyResult {
    if !left.is_nan() && !right.is_nan() {
        return Ok(ordering(op, left.compare(right)).into());
    } else if !is_equality(op) || left.is_signalling() || right.is_signalling() {
        Context::current(vm)?.signal(vm, INVALID_OPERATION)?;
    }
    Ok((op == CompareOp::Ne).into())
}

#[inline]
pub fn compare(vm: &Vm, number: &Number, other: &Value, op: CompareOp) -> PyResult {
    match Operand::of(other) {
        Some(other) => compare_numbers(vm, number, &other, op),
        None => compare_mixed(vm, number, other, op),
    }
}

fn compare_mixed(vm: &Vm, number: &Number, other: &Value, op: CompareOp) -> PyResult {
    let real = other
        .downcast::<Complex>()
        .filter(|complex| is_equality(op) && complex.imag == 0.0)
        .map(|complex| complex.real);
    if let Some(float) = other.as_f64().or(real) {
        let context = Context::current(vm)?;
        if is_equality(op) {
            context.record(FLOAT_OPERATION);
        } else {
            context.signal(vm, FLOAT_OPERATION)?;
        }
        return compare_numbers(vm, number, &float.into(), op);
    } else if !vm
        .is_instance(other, &cached(&vm.state::<RationalClass>().0, || vm.import_from("numbers", "Rational"))?)?
    {
        return Ok(Value::not_implemented());
    }
    let (numerator, denominator) =
        (vm.getattr(other, name!(vm, "numerator"))?, vm.getattr(other, name!(vm, "denominator"))?);
    let (numerator, denominator): (Operand, Operand) = (vm.convert(&numerator)?, vm.convert(&denominator)?);
    compare_numbers(
        vm,
        &Number { coefficient: number.coefficient.times(&denominator.coefficient), ..*number },
        &numerator,
        op,
    )
}

/// The hash of an equal `int`, `float` or `Fraction`. The number is not a NaN.
pub fn hash(number: &Number) -> i64 {
    /// Ten times this leaves one.
    const TENTH: u64 = 2_075_258_708_292_324_556;
    if number.is_infinite() {
        return hash_float(if number.is_negative { f64::NEG_INFINITY } else { f64::INFINITY });
    }
    let multiply = |left: u64, right: u64| {
        let product = u128::from(left) * u128::from(right);
        ((product as u64 & HASH_MODULUS) + (product >> HASH_MODULUS.count_ones()) as u64) % HASH_MODULUS
    };
    let mut residue = number.coefficient.modulo_word(HASH_MODULUS);
    let (mut factor, mut count) = (if number.exponent < 0 { TENTH } else { 10 }, number.exponent.unsigned_abs());
    while count > 0 {
        residue = if count % 2 == 1 { multiply(residue, factor) } else { residue };
        (factor, count) = (multiply(factor, factor), count / 2);
    }
    krait_runtime::ops::hash_int(if number.is_negative { -(residue as i64) } else { residue as i64 })
}
