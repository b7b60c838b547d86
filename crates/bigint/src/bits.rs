//! Shifts and bitwise operations, which treat negative numbers as infinite two's complement.

use crate::{Builder, IntRef, limbs};

impl<'a> IntRef<'a> {
    /// The bits in the magnitude.
    #[inline]
    pub fn bit_length(self) -> u64 {
        self.limbs.last().map_or(0, |top| 64 * self.limbs.len() as u64 - u64::from(top.leading_zeros()))
    }

    /// The one bits in the magnitude.
    pub fn bit_count(self) -> u64 {
        self.limbs.iter().map(|limb| u64::from(limb.count_ones())).sum()
    }

    /// The 64 bits of the magnitude from bit `start` up.
    #[inline]
    pub(crate) fn bits_at(self, start: u64) -> u64 {
        let index = (start / 64) as usize;
        (limbs::join(self.limb(index + 1), self.limb(index)) >> (start % 64)) as u64
    }

    /// Whether the magnitude has a one below bit `end`.
    pub(crate) fn has_bits_below(self, end: u64) -> bool {
        let index = (end / 64) as usize;
        self.limbs.iter().take(index).any(|&limb| limb != 0) || self.limb(index) & ((1 << (end % 64)) - 1) != 0
    }

    /// The endless limbs of the two's complement form.
    #[inline]
    pub fn complement_limbs(self) -> impl Iterator<Item = u64> + 'a {
        let (flip, mut carry) = (u64::from(self.negative).wrapping_neg(), self.negative);
        (0..).map(move |index| {
            let limb;
            (limb, carry) = (self.limb(index) ^ flip).overflowing_add(carry.into());
            limb
        })
    }
}

#[inline(always)]
pub fn shift_left<B: Builder>(value: IntRef<'_>, count: u64, builder: B) -> B::Output {
    let whole = if value.is_zero() { 0 } else { (count / 64) as usize };
    builder.build(whole + value.limbs.len() + 1, |out| {
        limbs::shift_left(&mut out[whole..], value.limbs, (count % 64) as u32);
        value.negative
    })
}

/// Rounds down.
pub fn shift_right<B: Builder>(value: IntRef<'_>, count: u64, builder: B) -> B::Output {
    let kept = value.limbs.get((count / 64) as usize..).unwrap_or_default();
    builder.build(kept.len() + usize::from(value.negative), |out| {
        limbs::shift_right(out, kept, (count % 64) as u32);
        if value.negative && value.has_bits_below(count) {
            limbs::increment(out);
        }
        value.negative
    })
}

#[inline]
fn combine<B: Builder>(
    left: IntRef<'_>,
    right: IntRef<'_>,
    len: usize,
    builder: B,
    operation: impl Fn(u64, u64) -> u64,
) -> B::Output {
    let negative = operation(left.negative.into(), right.negative.into()) != 0;
    builder.build(len + usize::from(negative), |out| {
        let put = |(out, (left, right)): (&mut u64, (u64, u64))| *out = operation(left, right);
        if left.negative || right.negative {
            out.iter_mut().zip(left.complement_limbs().zip(right.complement_limbs())).for_each(put);
        } else {
            let (shared, rest) = out.split_at_mut(left.limbs.len().min(right.limbs.len()));
            shared.iter_mut().zip(left.limbs.iter().copied().zip(right.limbs.iter().copied())).for_each(put);
            rest.iter_mut().zip((shared.len()..).map(|index| (left.limb(index), right.limb(index)))).for_each(put);
        }
        if negative {
            limbs::negate(out);
        }
        negative
    })
}

pub fn and<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    let longest = left.limbs.len().max(right.limbs.len());
    let bound = |mask: IntRef<'_>| if mask.negative { longest } else { mask.limbs.len() };
    combine(left, right, bound(left).min(bound(right)), builder, |left, right| left & right)
}

pub fn or<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    combine(left, right, left.limbs.len().max(right.limbs.len()), builder, |left, right| left | right)
}

pub fn xor<B: Builder>(left: IntRef<'_>, right: IntRef<'_>, builder: B) -> B::Output {
    combine(left, right, left.limbs.len().max(right.limbs.len()), builder, |left, right| left ^ right)
}
