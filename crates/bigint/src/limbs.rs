//! Schoolbook arithmetic on magnitudes.

use std::cmp::Ordering;

use smallvec::SmallVec;

/// It spares short ones a call of `memset`.
#[inline(always)]
pub fn zeros<const N: usize>(len: usize) -> SmallVec<[u64; N]>
where
    [u64; N]: smallvec::Array<Item = u64>,
{
    if len <= N { SmallVec::from_buf_and_len([0; N], len) } else { SmallVec::from_vec(vec![0; len]) }
}

/// Compares magnitudes that have no leading zeros.
#[inline]
pub fn compare(left: &[u64], right: &[u64]) -> Ordering {
    left.len().cmp(&right.len()).then_with(|| left.iter().rev().cmp(right.iter().rev()))
}

/// Runs a carry through `long` and the no longer `short`, and returns it.
#[inline(always)]
fn ripple(out: &mut [u64], long: &[u64], short: &[u64], step: impl Fn(u64, u64, bool) -> (u64, bool)) -> bool {
    let mut carry = false;
    let ((out_low, out_high), (low, high)) = (out.split_at_mut(short.len()), long.split_at(short.len()));
    // The carry stays in the processor's flag only within straight-line code.
    let ((out_blocks, out_low), (low_blocks, low), (short_blocks, short)) =
        (out_low.as_chunks_mut::<8>(), low.as_chunks::<8>(), short.as_chunks::<8>());
    for ((out, left), right) in out_blocks.iter_mut().zip(low_blocks).zip(short_blocks) {
        for index in 0..8 {
            (out[index], carry) = step(left[index], right[index], carry);
        }
    }
    for ((out, &left), &right) in out_low.iter_mut().zip(low).zip(short) {
        (*out, carry) = step(left, right, carry);
    }
    for (out, &left) in out_high.iter_mut().zip(high) {
        (*out, carry) = step(left, 0, carry);
    }
    carry
}

/// `out` has one limb more than `long`.
#[inline]
pub fn add(out: &mut [u64], long: &[u64], short: &[u64]) {
    out[long.len()] = ripple(out, long, short, u64::carrying_add).into();
}

#[inline]
pub fn sub(out: &mut [u64], larger: &[u64], smaller: &[u64]) {
    ripple(out, larger, smaller, u64::borrowing_sub);
}

pub fn increment(limbs: &mut [u64]) {
    for limb in limbs {
        *limb = limb.wrapping_add(1);
        if *limb != 0 {
            break;
        }
    }
}

/// Replaces `limbs` with their two's complement.
pub fn negate(limbs: &mut [u64]) {
    limbs.iter_mut().for_each(|limb| *limb = !*limb);
    increment(limbs);
}

/// Sets `limbs` to `limbs * factor + carry`, and returns the limb that does not fit.
pub fn scale(limbs: &mut [u64], factor: u64, mut carry: u64) -> u64 {
    for limb in limbs {
        (*limb, carry) = limb.carrying_mul(factor, carry);
    }
    carry
}

/// `out` is zeroed and as long as both factors together.
pub fn mul(out: &mut [u64], long: &[u64], short: &[u64]) {
    let Some(&first) = short.first() else { return };
    let mut carry = 0;
    for (out, limb) in out.iter_mut().zip(long) {
        (*out, carry) = limb.carrying_mul(first, carry);
    }
    out[long.len()] = carry;
    for (row, &factor) in short.iter().enumerate().skip(1) {
        let mut carry = 0;
        for (out, limb) in out[row..].iter_mut().zip(long) {
            (*out, carry) = limb.carrying_mul_add(factor, *out, carry);
        }
        out[row + long.len()] = carry;
    }
}

#[inline]
pub fn join(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// `out` has one limb more than `limbs`, and `shift` is below 64.
#[inline]
pub fn shift_left(out: &mut [u64], limbs: &[u64], shift: u32) {
    let mut below = 0;
    for (out, &limb) in out.iter_mut().zip(limbs) {
        *out = limb << shift | below >> 1 >> (63 - shift);
        below = limb;
    }
    out[limbs.len()] = below >> 1 >> (63 - shift);
}

/// `out` is at least as long as `limbs`, and `shift` is below 64.
pub fn shift_right(out: &mut [u64], limbs: &[u64], shift: u32) {
    let mut above = 0;
    for (out, &limb) in out.iter_mut().zip(limbs).rev() {
        *out = limb >> shift | above << 1 << (63 - shift);
        above = limb;
    }
}

/// The quotient and the remainder of `high` and `low` by a divisor that is greater than `high`.
#[inline(always)]
pub fn divide_wide(high: u64, low: u64, divisor: u64) -> (u64, u64) {
    // Only the narrow division is an instruction, not a call.
    let quotient = if high == 0 { low / divisor } else { (join(high, low) / u128::from(divisor)) as u64 };
    (quotient, low.wrapping_sub(quotient.wrapping_mul(divisor)))
}

/// Divides in place, and returns the remainder.
pub fn divide_by_limb(limbs: &mut [u64], divisor: u64) -> u64 {
    limbs.iter_mut().rfold(0, |high, limb| {
        let remainder;
        (*limb, remainder) = divide_wide(high, *limb, divisor);
        remainder
    })
}

/// Long division (Knuth's algorithm D) by a divisor of several limbs, no longer than the dividend.
pub fn divide(quotient: &mut [u64], remainder: &mut [u64], dividend: &[u64], divisor: &[u64]) {
    let len = divisor.len();
    let shift = divisor[len - 1].leading_zeros();
    let mut scratch = zeros::<24>(dividend.len() + len + 2);
    let (rest, normal) = scratch.split_at_mut(dividend.len() + 1);
    shift_left(rest, dividend, shift);
    shift_left(normal, divisor, shift);
    let (top, second) = (u128::from(normal[len - 1]), u128::from(normal[len - 2]));
    for place in (0..=dividend.len() - len).rev() {
        let window = &mut rest[place..=place + len];
        let head = join(window[len], window[len - 1]);
        let mut guess = (head / top).min(u64::MAX.into());
        while u64::try_from(head - guess * top).is_ok_and(|left| guess * second > join(left, window[len - 2])) {
            guess -= 1;
        }
        let mut owed = 0;
        for (limb, part) in window.iter_mut().zip(&*normal) {
            let (low, high) = part.carrying_mul(guess as u64, owed);
            owed = high + u64::from(*limb < low);
            *limb = limb.wrapping_sub(low);
        }
        if owed != 0 {
            guess -= 1;
            let mut carry = false;
            for (limb, &part) in window.iter_mut().zip(&*normal) {
                (*limb, carry) = limb.carrying_add(part, carry);
            }
        }
        quotient[place] = guess as u64;
    }
    shift_right(remainder, &rest[..len], shift);
}
