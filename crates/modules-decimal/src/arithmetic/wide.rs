//! The four-word intermediate result that lets the default precision multiply and divide in registers.

const LOW: u128 = u64::MAX as u128;

/// `left * right / divisor`, which must fit two words, and whether that is exact.
#[inline]
pub fn multiply_and_divide(left: u128, right: u128, divisor: u128) -> (u128, bool) {
    let (low, high) = left.carrying_mul(right, 0);
    if high == 0 {
        let quotient = low / divisor;
        return (quotient, quotient * divisor == low);
    }
    let shift = divisor.leading_zeros();
    let (high, low) = (high << shift | low.unbounded_shr(u128::BITS - shift), low << shift);
    let (first, rest) = divide_step(high, low >> 64, divisor << shift);
    let (second, rest) = divide_step(rest, low & LOW, divisor << shift);
    (first << 64 | second, rest == 0)
}

/// Divides `rest`, which is below the divisor, with the word `next` appended. The divisor's top bit is set.
#[inline(always)]
fn divide_step(rest: u128, next: u128, divisor: u128) -> (u128, u128) {
    let (leading, trailing) = (divisor >> 64, divisor & LOW);
    let mut quotient = (rest / leading).min(LOW);
    let mut excess = rest - quotient * leading;
    while excess <= LOW && quotient * trailing > excess << 64 | next {
        (quotient, excess) = (quotient - 1, excess + leading);
    }
    (quotient, (rest << 64 | next).wrapping_sub(quotient.wrapping_mul(divisor)))
}
