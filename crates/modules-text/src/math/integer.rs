//! The functions of integers.

use krait_bigint::{self as big, IntRef};
use krait_runtime::prelude::*;
use krait_runtime::types::{IntView, Integers, NewInt};

/// An argument, by `__index__`.
struct Integer(Value);

impl FromArg<'_> for Integer {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self(Integers(vm).exact(value)?))
    }
}

fn view(int: &Value) -> IntView<'_> {
    int.as_int().expect("an index is an int")
}

/// Stein's method.
fn small_gcd(mut first: u64, mut second: u64) -> u64 {
    if first == 0 || second == 0 {
        return first | second;
    }
    let shared_twos = (first | second).trailing_zeros();
    first >>= first.trailing_zeros();
    while second != 0 {
        second >>= second.trailing_zeros();
        (first, second) = (first.min(second), first.abs_diff(second));
    }
    first << shared_twos
}

#[inline]
fn pair_gcd(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    match left.as_tagged_int().zip(right.as_tagged_int()) {
        Some((1, _)) => Ok(left.clone()),
        Some((left, right)) => Ok(small_gcd(left.unsigned_abs(), right.unsigned_abs()).into_value(vm)),
        None => Int::gcd(vm, view(left).get(), view(right).get()),
    }
}

/// The product of `count` integers from `top` downwards, by halves so that the factors are alike in size.
fn falling_product(vm: &Vm, top: &Value, count: u64) -> PyResult {
    if let Some(top) = top.as_tagged_int().map(i64::cast_unsigned).filter(|_| count <= 128) {
        let bits = count * u64::from(u64::BITS - top.leading_zeros());
        return big::product((0..count).map(|step| top - step), bits, NewInt(vm));
    } else if count < 2 {
        return Ok(if count == 0 { Value::small_int(1) } else { top.clone() });
    }
    vm.poll()?;
    let middle = vm.binary(BinaryOp::Subtract, top, &(count / 2).into_value(vm))?;
    let (high, low) = (falling_product(vm, top, count / 2)?, falling_product(vm, &middle, count - count / 2)?);
    Int::multiply(vm, view(&high).get(), view(&low).get())
}

/// Refuses at once a product that could never be held.
fn checked_product(vm: &Vm, top: &Value, count: u64) -> PyResult {
    if count.saturating_mul(view(top).get().bit_length().saturating_sub(3)) > big::MAX_PRODUCT_BITS {
        return Err(vm.memory_error());
    }
    falling_product(vm, top, count)
}

/// The ways to choose `count` of `n`, if they surely have at most 127 bits. Odd numbers have inverses modulo 2**128, so
/// the numerator may wrap, once the twos are counted apart.
fn small_combinations(n: u64, count: u64) -> Option<i128> {
    if n > 127 && count.saturating_mul((u64::BITS - n.leading_zeros()).into()) > 127 {
        return None;
    }
    let odd_part_and_twos = |top: u64| {
        (0..count).map(|step| top - step).fold((1u128, 0), |(odd, twos), factor| {
            (odd.wrapping_mul((factor >> factor.trailing_zeros()).into()), twos + factor.trailing_zeros())
        })
    };
    let ((above, twos_above), (below, twos_below)) = (odd_part_and_twos(n), odd_part_and_twos(count));
    // An odd number is its own inverse to three bits, and each step of Newton's method doubles that.
    let inverse = (0..6).fold(below, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(below.wrapping_mul(guess))));
    Some((above.wrapping_mul(inverse) << (twos_above - twos_below)).cast_signed())
}

fn count_of(vm: &Vm, number: IntRef, what: &str) -> PyResult<u64> {
    number.to_i64().map(i64::unsigned_abs).ok_or_else(|| error!(vm, OverflowError, "{what} exceed {}", i64::MAX))
}

/// Says whether there is any way to choose `k` of `n`.
fn check_choice(vm: &Vm, n: IntRef, k: IntRef) -> PyResult<bool> {
    match [("n", n), ("k", k)].iter().find(|(_, number)| number.is_negative()) {
        Some((name, _)) => raise!(vm, ValueError, "{name} must be a non-negative integer"),
        None => Ok(k <= n),
    }
}

#[builtin]
pub mod functions {
    /// Return the greatest integer that divides all the arguments.
    fn gcd(vm: &Vm, integers: &[Value]) -> PyResult {
        integers.iter().try_fold(Value::small_int(0), |divisor, next| pair_gcd(vm, &divisor, &vm.index(next)?))
    }

    /// Return the least positive integer that all the arguments divide, or 0 if one is 0.
    fn lcm(vm: &Vm, integers: &[Value]) -> PyResult {
        integers.iter().try_fold(Value::small_int(1), |multiple, next| {
            let next = vm.index(next)?;
            if view(&multiple).get().is_zero() {
                return Ok(multiple);
            }
            let factor = vm.binary(BinaryOp::FloorDivide, &multiple, &pair_gcd(vm, &multiple, &next)?)?;
            Int::multiply(vm, view(&factor).get(), view(&next).get().abs())
        })
    }

    /// Return the square root, rounded down.
    fn isqrt(vm: &Vm, n: Integer) -> PyResult {
        match (n.0.as_tagged_int(), view(&n.0).get()) {
            (_, n) if n.is_negative() => raise!(vm, ValueError, "isqrt() argument must be nonnegative"),
            (Some(n), _) => Ok(Value::int(vm, n.isqrt())),
            (None, n) => Int::square_root(vm, n),
        }
    }

    /// Return the product of the integers from 1 to n.
    fn factorial(vm: &Vm, n: Integer) -> PyResult {
        if let Some(n @ 0..=20) = n.0.as_tagged_int() {
            return Ok(Value::int(vm, (2..n + 1).product()));
        }
        if view(&n.0).get().is_negative() {
            raise!(vm, ValueError, "factorial() not defined for negative values");
        }
        checked_product(vm, &n.0, count_of(vm, view(&n.0).get(), "factorial() argument should not")?)
    }

    /// Return the number of ways to choose k of n things in order; by default, all of them.
    #[signature(n, k = None, /)]
    fn perm(vm: &Vm, n: Integer, k: Option<Integer>) -> PyResult {
        let Some(k) = k else { return factorial(vm, n) };
        if !check_choice(vm, view(&n.0).get(), view(&k.0).get())? {
            return Ok(Value::small_int(0));
        }
        checked_product(vm, &n.0, count_of(vm, view(&k.0).get(), "k must not")?)
    }

    /// Return the number of ways to choose k of n things, in any order.
    fn comb(vm: &Vm, n: Integer, k: Integer) -> PyResult {
        if !check_choice(vm, view(&n.0).get(), view(&k.0).get())? {
            return Ok(Value::small_int(0));
        }
        let others = vm.binary(BinaryOp::Subtract, &n.0, &k.0)?;
        let count = count_of(vm, view(&others).get().min(view(&k.0).get()), "min(n - k, k) must not")?;
        if let Some(ways) = view(&n.0).get().to_u64().and_then(|n| small_combinations(n, count)) {
            return Ok(ways.into_value(vm));
        }
        let arrangements = checked_product(vm, &n.0, count)?;
        vm.binary(BinaryOp::FloorDivide, &arrangements, &checked_product(vm, &count.into_value(vm), count)?)
    }
}
