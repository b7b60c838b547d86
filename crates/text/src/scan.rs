//! Passes over slices of units, a vector or a word at a time.
//!
//! Most strings are so short that calling the C library, or a loop whose end is mispredicted, would be the main cost. So
//! a slice is covered by a few pieces of a fixed size, of which the last overlaps the one before it.

use std::cmp::Ordering;

use crate::Unit;

/// How many units are tested together.
pub const BLOCK: usize = 16;

/// One bit for each index of a block that passes a cheap, branch-free test.
#[inline(always)]
pub fn hits(test: impl Fn(usize) -> bool) -> u32 {
    let mut flags = [0; BLOCK];
    for (index, flag) in flags.iter_mut().enumerate() {
        *flag = if test(index) { -1 } else { 0 };
    }
    wide::i8x16::from(flags).to_bitmask()
}

/// The index of the first unit that passes a cheap, branch-free test.
#[inline(always)]
pub fn position<U: Unit>(units: &[U], test: impl Fn(U) -> bool) -> Option<usize> {
    let Some(last) = units.last_chunk::<BLOCK>() else { return units.iter().position(|&unit| test(unit)) };
    for (nth, block) in units.as_chunks::<BLOCK>().0.iter().enumerate() {
        if let found @ 1.. = hits(|index| test(block[index])) {
            return Some(nth * BLOCK + found.trailing_zeros() as usize);
        }
    }
    let found = hits(|index| test(last[index]));
    (found != 0).then(|| units.len() - BLOCK + found.trailing_zeros() as usize)
}

/// The first and the last `N` units, if there are that many.
#[inline(always)]
fn ends<const N: usize, U: Copy>(units: &[U]) -> Option<[[U; N]; 2]> {
    Some([*units.first_chunk()?, *units.last_chunk()?])
}

/// Up to eight bytes as a little-endian number.
#[inline(always)]
pub fn short_word(bytes: &[u8]) -> u64 {
    let placed = |index: usize| u64::from(bytes[index]) << (8 * index);
    match ends(bytes) {
        Some([low, high]) => {
            u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (bytes.len() - 4))
        }
        None if bytes.is_empty() => 0,
        None => placed(0) | placed(bytes.len() / 2) | placed(bytes.len() - 1),
    }
}

#[inline]
pub fn find_byte(bytes: &[u8], wanted: u8) -> Option<usize> {
    // The index of the first byte that matches, or 8. A borrow can only mark a later one.
    let in_word = |word: u64| {
        const ONES: u64 = u64::MAX / 0xff;
        let difference = word ^ (ONES * u64::from(wanted));
        (difference.wrapping_sub(ONES) & !difference & (ONES << 7)).trailing_zeros() as usize / 8
    };
    if let Some((block, rest)) = bytes.split_first_chunk::<BLOCK>() {
        return match hits(|index| block[index] == wanted) {
            0 if rest.len() <= 3 * BLOCK => position(bytes, |byte| byte == wanted),
            0 => memchr::memchr(wanted, bytes),
            found => Some(found.trailing_zeros() as usize),
        };
    }
    let index = match ends(bytes).map(|words| words.map(|word| in_word(u64::from_le_bytes(word)))) {
        Some([8, last]) => bytes.len() - 8 + last,
        Some([first, _]) => first,
        None => in_word(short_word(bytes)),
    };
    (index < bytes.len()).then_some(index)
}

#[inline(always)]
pub fn are_equal(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && match left.len() {
            17.. => left == right,
            8.. => ends::<8, u8>(left) == ends(right),
            4.. => ends::<4, u8>(left) == ends(right),
            _ => short_word(left) == short_word(right),
        }
}

/// The first eight bytes, padded with zeros, as a number that is ordered as they are.
#[inline(always)]
pub fn rank(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or_else(|| short_word(bytes), |&word| u64::from_le_bytes(word)).swap_bytes()
}

#[inline]
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    rank(left).cmp(&rank(right)).then_with(|| match (left.get(8..), right.get(8..)) {
        (Some(left), Some(right)) if left.len().min(right.len()) > 8 => left.cmp(right),
        (Some(left), Some(right)) => (rank(left), left.len()).cmp(&(rank(right), right.len())),
        _ => left.len().cmp(&right.len()),
    })
}

/// The bits that any unit has. It may stop once they exceed `enough`.
#[inline(always)]
pub fn union<U: Unit>(units: &[U], enough: u32) -> u32 {
    let of = bits_of::<U>;
    match units.len() {
        33.. => long_union(units, enough),
        16.. => ends::<16, U>(units).map_or(0, |[first, last]| of(&first) | of(&last)),
        8.. => ends::<8, U>(units).map_or(0, |[first, last]| of(&first) | of(&last)),
        4.. => ends::<4, U>(units).map_or(0, |[first, last]| of(&first) | of(&last)),
        0 => 0,
        length => of(&[units[0], units[length / 2], units[length - 1]]),
    }
}

#[inline(always)]
fn bits_of<U: Unit>(units: &[U]) -> u32 {
    units.iter().fold(U::default(), |bits, &unit| bits | unit).code()
}

#[inline(never)]
fn long_union<U: Unit>(units: &[U], enough: u32) -> u32 {
    let mut bits = units.last_chunk::<32>().map_or(0, |last| bits_of(last));
    for block in units.as_chunks::<32>().0.chunks(8) {
        if bits > enough {
            break;
        }
        bits |= bits_of(block.as_flattened());
    }
    bits
}
