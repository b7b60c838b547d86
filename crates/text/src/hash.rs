//! SipHash-1-3, by which Python hashes strings and bytes.
//!
//! A general hasher buffers its input, which takes longer than hashing a word does.

use crate::scan::short_word;

struct State([u64; 4]);

impl State {
    #[inline(always)]
    fn round(&mut self) {
        let [mut a, mut b, mut c, mut d] = self.0;
        (a, c) = (a.wrapping_add(b), c.wrapping_add(d));
        (b, d) = (b.rotate_left(13) ^ a, d.rotate_left(16) ^ c);
        (a, c) = (a.rotate_left(32).wrapping_add(d), c.wrapping_add(b));
        (b, d) = (b.rotate_left(17) ^ c, d.rotate_left(21) ^ a);
        self.0 = [a, b, c.rotate_left(32), d];
    }

    #[inline(always)]
    fn absorb(&mut self, word: u64) {
        self.0[3] ^= word;
        self.round();
        self.0[0] ^= word;
    }
}

#[inline]
pub fn sip13((first, second): (u64, u64), bytes: &[u8]) -> u64 {
    let [a, b, c, d] = [b"somepseu", b"dorandom", b"lygenera", b"tedbytes"].map(|&word| u64::from_be_bytes(word));
    let (mut state, (words, rest)) = (State([a ^ first, b ^ second, c ^ first, d ^ second]), bytes.as_chunks());
    words.iter().for_each(|&word| state.absorb(u64::from_le_bytes(word)));
    state.absorb((bytes.len() as u64) << 56 | short_word(rest));
    state.0[2] ^= 0xff;
    (0..3).for_each(|_| state.round());
    state.0.into_iter().fold(0, |hash, word| hash ^ word)
}
