//! The hash functions that can be chosen by name.

use super::keyed::Hmac;
use super::{Hasher, assembly};

/// [`Hasher`], for a function that is chosen at run time.
pub trait Erased {
    fn absorb_erased(&mut self, bytes: &[u8]);
    fn finish_erased(&self, out: &mut [u8]);
    fn boxed(&self) -> AnyHasher;
}

pub type AnyHasher = Box<dyn Erased>;

impl<H: Hasher + 'static> Erased for H {
    fn absorb_erased(&mut self, bytes: &[u8]) {
        self.absorb(bytes);
    }

    fn finish_erased(&self, out: &mut [u8]) {
        self.finish(out);
    }

    fn boxed(&self) -> AnyHasher {
        Box::new(self.clone())
    }
}

impl Clone for AnyHasher {
    fn clone(&self) -> Self {
        (**self).boxed()
    }
}

impl Hasher for AnyHasher {
    fn absorb(&mut self, bytes: &[u8]) {
        (**self).absorb_erased(bytes);
    }

    fn finish(&self, out: &mut [u8]) {
        (**self).finish_erased(out);
    }
}

/// Takes the password, the salt, the number of rounds and the place for the key.
type KeyDerivation = fn(&[u8], &[u8], u32, &mut [u8]);

pub struct Algorithm {
    pub name: &'static str,
    pub block_size: usize,
    /// Zero if the digest has any length.
    pub digest_size: usize,
    pub start: fn() -> AnyHasher,
    pub start_keyed: fn(&[u8]) -> AnyHasher,
    pub derive_key: KeyDerivation,
}

macro_rules! algorithms {
    ($($constant:ident $name:literal = $state:ty, $block_size:literal, $digest_size:literal;)*) => {
        $(pub static $constant: Algorithm = Algorithm {
            name: $name,
            block_size: $block_size,
            digest_size: $digest_size,
            start: || Box::new(<$state>::default()),
            start_keyed: |key| Box::new(Hmac::new(<$state>::default(), $block_size, $digest_size, key)),
            derive_key: |password, salt, rounds, out| {
                Hmac::new(<$state>::default(), $block_size, $digest_size, password).derive_key($digest_size, salt, rounds, out)
            },
        };)*

        pub static ALL: &[&Algorithm] = &[$(&$constant),*];
    };
}

algorithms! {
    MD5 "md5" = assembly::Md5, 64, 16;
    SHA1 "sha1" = sha1::Sha1, 64, 20;
    SHA224 "sha224" = sha2::Sha224, 64, 28;
    SHA256 "sha256" = sha2::Sha256, 64, 32;
    SHA384 "sha384" = assembly::Sha384, 128, 48;
    SHA512 "sha512" = assembly::Sha512, 128, 64;
    SHA512_224 "sha512_224" = sha2::Sha512_224, 128, 28;
    SHA512_256 "sha512_256" = sha2::Sha512_256, 128, 32;
    SHA3_224 "sha3_224" = sha3::Sha3_224, 144, 28;
    SHA3_256 "sha3_256" = sha3::Sha3_256, 136, 32;
    SHA3_384 "sha3_384" = sha3::Sha3_384, 104, 48;
    SHA3_512 "sha3_512" = sha3::Sha3_512, 72, 64;
    SHAKE_128 "shake_128" = shake::Shake128, 168, 0;
    SHAKE_256 "shake_256" = shake::Shake256, 136, 0;
    BLAKE2B "blake2b" = blake2b_simd::State, 128, 64;
    BLAKE2S "blake2s" = blake2s_simd::State, 64, 32;
    RIPEMD160 "ripemd160" = ripemd::Ripemd160, 64, 20;
    SM3 "sm3" = sm3::Sm3, 64, 32;
}

impl Algorithm {
    /// OpenSSL's spellings are accepted too, such as `SHA-256`, `SHA2-256` and `blake2b512`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let letters = |name: &str| name.to_ascii_lowercase().replace("sha2-", "sha").replace(['-', '_', '/'], "");
        let is_alias = |algorithm: &&Self| {
            let (wanted, own) = (letters(name), letters(algorithm.name));
            wanted == own || own.starts_with("blake") && wanted == format!("{own}{}", 8 * algorithm.digest_size)
        };
        let all = || ALL.iter().copied();
        all().find(|algorithm| algorithm.name == name).or_else(|| all().find(is_alias))
    }
}
