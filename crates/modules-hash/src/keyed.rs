//! HMAC (RFC 2104) and PBKDF2 (RFC 8018), over any hash function of a fixed size.

use super::Hasher;

const MAX_DIGEST_SIZE: usize = 64;
const MAX_BLOCK_SIZE: usize = 144;

#[derive(Clone)]
pub(super) struct Hmac<H> {
    inner: H,
    outer: H,
}

impl<H: Hasher> Hmac<H> {
    /// `fresh` has absorbed nothing.
    pub fn new(fresh: H, block_size: usize, digest_size: usize, key: &[u8]) -> Self {
        let mut block = [0; MAX_BLOCK_SIZE];
        if key.len() > block_size {
            let mut shortened = fresh.clone();
            shortened.absorb(key);
            shortened.finish(&mut block[..digest_size]);
        } else {
            block[..key.len()].copy_from_slice(key);
        }
        let [inner, outer] = [0x36, 0x5c].map(|pad| {
            let mut keyed = fresh.clone();
            keyed.absorb(&block.map(|byte| byte ^ pad)[..block_size]);
            keyed
        });
        Self { inner, outer }
    }

    /// Fills `out` with a key derived from the password that this is keyed with.
    pub fn derive_key(&self, digest_size: usize, salt: &[u8], rounds: u32, out: &mut [u8]) {
        for (block, number) in out.chunks_mut(digest_size).zip(1u32..) {
            let (mut mac, digest) = (self.clone(), &mut [0; MAX_DIGEST_SIZE][..digest_size]);
            mac.absorb(salt);
            mac.absorb(&number.to_be_bytes());
            for _ in 0..rounds {
                mac.finish(digest);
                block.iter_mut().zip(&*digest).for_each(|(sum, byte)| *sum ^= byte);
                mac.inner = self.inner.clone();
                mac.absorb(digest);
            }
        }
    }
}

impl<H: Hasher> Hasher for Hmac<H> {
    fn absorb(&mut self, bytes: &[u8]) {
        self.inner.absorb(bytes);
    }

    fn finish(&self, out: &mut [u8]) {
        let mut outer = self.outer.clone();
        self.inner.finish(out);
        outer.absorb(out);
        outer.finish(out);
    }
}
