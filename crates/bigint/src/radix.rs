//! Integers as text.

use std::borrow::Cow;

use dashu_int::UBig;
use krait_text::codec::escape::{HEX_DIGITS, four_hex_digits};
use krait_text::scan::position;

use crate::convert::pack;
use crate::{BigInt, Builder, IntRef, limbs, paced};

/// Up to this many limbs, repeated division is the quickest way to decimal digits.
const SHORT: usize = 16;

fn short_decimal_digits(magnitude: &[u64]) -> Vec<u8> {
    const GROUP: usize = 18;
    const BASE: u64 = 10u64.pow(GROUP as u32);
    let (mut rest, mut len, mut groups, mut count) = ([0; SHORT], magnitude.len(), [0; SHORT + 2], 0);
    rest[..len].copy_from_slice(magnitude);
    while len > 1 {
        groups[count] = limbs::divide_by_limb(&mut rest[..len], BASE);
        (len, count) = (len - usize::from(rest[len - 1] == 0), count + 1);
    }
    let (mut digits, mut buffer) = (Vec::with_capacity(GROUP * count + 20), itoa::Buffer::new());
    digits.extend_from_slice(buffer.format(rest[0]).as_bytes());
    // Adding the base keeps the leading zeros.
    groups[..count]
        .iter()
        .rev()
        .for_each(|group| digits.extend_from_slice(&buffer.format(BASE + group).as_bytes()[1..=GROUP]));
    digits
}

impl IntRef<'_> {
    /// The lower-case digits of the magnitude in base 2, 8, 10 or 16.
    pub fn digits(self, radix: u32) -> Vec<u8> {
        match (radix, self.limbs.len()) {
            (16, 1..) => {
                let quarters = |limb: &u64| [48, 32, 16, 0].map(|shift| four_hex_digits((limb >> shift) as u32));
                let mut digits: Vec<_> =
                    self.limbs.iter().rev().map(quarters).collect::<Vec<_>>().into_flattened().into_flattened();
                digits.drain(..digits.len() - self.bit_length().div_ceil(4) as usize);
                digits
            }
            (10, ..=2) => itoa::Buffer::new().format(limbs::join(self.limb(1), self.limb(0))).into(),
            (10, ..=SHORT) => short_decimal_digits(self.limbs),
            (10, _) => UBig::from_words(self.limbs).to_string().into_bytes(),
            _ => {
                let width = u64::from(radix.ilog2());
                let digit = |place| HEX_DIGITS[(self.bits_at(place * width) & u64::from(radix - 1)) as usize];
                (0..self.bit_length().div_ceil(width).max(1)).rev().map(digit).collect()
            }
        }
    }

    /// A number of decimal digits that the magnitude has at least.
    pub fn min_decimal_digits(self) -> u64 {
        self.bit_length().saturating_sub(1) * 30_102 / 100_000 + 1
    }
}

/// A valid argument of `int()`, not yet converted, so that its length can be checked first.
pub struct Literal<'a> {
    negative: bool,
    radix: u32,
    digits: Cow<'a, [u8]>,
}

#[inline(always)]
fn digit_value(byte: u8) -> u32 {
    if byte.is_ascii_digit() { u32::from(byte - b'0') } else { char::from(byte).to_digit(36).unwrap_or(36) }
}

/// The value of decimal digits, by joining neighbours in pairs, then in fours, and then all.
#[inline(always)]
fn eight_digits(digits: [u8; 8]) -> u64 {
    let ones = u64::from_le_bytes(digits) & 0x0f0f_0f0f_0f0f_0f0f;
    let pairs = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}

impl<'a> Literal<'a> {
    /// Checks `text` in a base from 2 to 36. Base 0 follows the rules of source code.
    pub fn scan(text: &'a [u8], base: u32) -> Option<Self> {
        let is_text = |byte: &u8| !matches!(byte, 9..=13 | 32);
        let text = &text[text.iter().position(is_text)?..=text.iter().rposition(is_text)?];
        let (negative, text) = match text {
            [b'-', rest @ ..] => (true, rest),
            [b'+', rest @ ..] | rest => (false, rest),
        };
        let prefixed = match text {
            [b'0', b'x' | b'X', ..] => Some(16),
            [b'0', b'o' | b'O', ..] => Some(8),
            [b'0', b'b' | b'B', ..] => Some(2),
            _ => None,
        };
        let (radix, text) = match prefixed {
            Some(radix) if base == 0 || base == radix => (radix, text[2..].strip_prefix(b"_").unwrap_or(&text[2..])),
            _ if base == 0 && text.starts_with(b"0") && text.iter().any(|byte| !b"0_".contains(byte)) => return None,
            _ => (if base == 0 { 10 } else { base }, text),
        };
        let is_number = |digits: &[u8]| match radix {
            10 => !digits.is_empty() && position(digits, |byte| byte.wrapping_sub(b'0') > 9).is_none(),
            _ => !digits.is_empty() && digits.iter().all(|&byte| digit_value(byte) < radix),
        };
        let digits = if is_number(text) {
            text.into()
        } else {
            let groups = text.split(|&byte| byte == b'_');
            groups.clone().all(is_number).then(|| groups.flatten().copied().collect())?
        };
        Some(Self { negative, radix, digits })
    }

    /// The number of digits, if converting them takes more than linear time.
    pub fn costly_digits(&self) -> usize {
        if self.radix.is_power_of_two() { 0 } else { self.digits.len() }
    }

    /// [`Self::build`] in steps.
    pub fn build_paced<E>(&self, pace: paced::Pace<E>) -> Result<BigInt, E> {
        paced::parse(self.negative, str::from_utf8(&self.digits).expect("ASCII digits"), self.radix, pace)
    }

    pub fn build<B: Builder>(&self, builder: B) -> B::Output {
        let (radix, width) = (u64::from(self.radix), self.radix.next_power_of_two().ilog2() as usize);
        if self.costly_digits() > 600 {
            let text = str::from_utf8(&self.digits).expect("ASCII digits");
            let magnitude = UBig::from_str_radix(text, self.radix).expect("checked digits");
            return IntRef::new(self.negative, magnitude.as_words()).build(builder);
        }
        builder.build((self.digits.len() * width).div_ceil(64), |out| {
            if radix.is_power_of_two() {
                pack(out, width, self.digits.iter().rev().map(|&byte| digit_value(byte)));
            } else {
                for (nth, chunk) in self.digits.chunks(64 / width).enumerate() {
                    let value = match chunk.as_chunks::<8>() {
                        (&[high, low], []) if radix == 10 => eight_digits(high) * 100_000_000 + eight_digits(low),
                        _ => chunk.iter().fold(0, |value, &byte| value * radix + u64::from(digit_value(byte))),
                    };
                    let used = out.len().min(nth + 1);
                    limbs::scale(&mut out[..used], radix.pow(chunk.len() as u32), value);
                }
            }
            self.negative
        })
    }
}
