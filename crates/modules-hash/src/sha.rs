//! `_md5`, `_sha1`, `_sha2` and `_sha3`.

use super::{Hasher, LARGE_INPUT, Shared, assembly, hash_methods};
use krait_runtime::prelude::*;
use sha2::digest::{Digest, ExtendableOutput, Update};

macro_rules! fixed_hasher {
    ($($algorithm:ty),+) => {$(
        impl Hasher for $algorithm {
            fn absorb(&mut self, bytes: &[u8]) {
                Update::update(self, bytes);
            }

            fn finish(&self, out: &mut [u8]) {
                out.copy_from_slice(&self.clone().finalize());
            }
        }
    )+};
}

fixed_hasher!(sha1::Sha1, sha2::Sha224, sha2::Sha256, sha2::Sha512_224, sha2::Sha512_256, ripemd::Ripemd160, sm3::Sm3);
fixed_hasher!(sha3::Sha3_224, sha3::Sha3_256, sha3::Sha3_384, sha3::Sha3_512);

macro_rules! fixed_hash {
    ($class:ident($algorithm:ty), $type_name:literal, $name:literal, $block_size:literal, $size:literal, $($group:ident)?) => {
        /// The state of a hash function part of the way through a message.
        #[builtin(name = $type_name, bare, with(HASH, DIGEST $(, $group)?))]
        struct $class(Shared<$algorithm>);

        hash_methods!(fixed $class, $name, $block_size, |_| $size);
    };
}

/// The modules whose objects are made by functions.
macro_rules! modules {
    ($($module:ident $module_name:literal $doc:literal {
        $($function:ident $class:ident($algorithm:ty) $type_name:literal $name:literal $block_size:literal $size:literal;)*
    })*) => {$(
        $(fixed_hash!($class($algorithm), $type_name, $name, $block_size, $size,);)*

        #[doc = $doc]
        #[builtin(module = $module_name)]
        pub mod $module {
            const _GIL_MINSIZE: usize = LARGE_INPUT;

            #[init]
            fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
                $(module.add(vm, &format!("{}Type", $name.to_uppercase()), $class::class());)*
                Ok(())
            }

            $(
                /// Return a new hash object, which has absorbed data.
                #[signature(data = b"", *, usedforsecurity = True, string = None)]
                fn $function(vm: &Vm, data: Option<&Value>, _usedforsecurity: bool, string: Option<&Value>) -> PyResult {
                    Ok($class(Shared::new(<$algorithm>::default()).started(vm, data, string)?).into_value(vm))
                }
            )*
        }
    )*};
}

modules! {
    md5_module "_md5" "The MD5 hash function." { md5 Md5(assembly::Md5) "_md5.md5" "md5" 64 16; }
    sha1_module "_sha1" "The SHA-1 hash function." { sha1 Sha1(::sha1::Sha1) "_sha1.sha1" "sha1" 64 20; }
    sha2_module "_sha2" "The SHA-2 hash functions." {
        sha224 Sha224(sha2::Sha224) "_sha2.SHA224Type" "sha224" 64 28;
        sha256 Sha256(sha2::Sha256) "_sha2.SHA256Type" "sha256" 64 32;
        sha384 Sha384(assembly::Sha384) "_sha2.SHA384Type" "sha384" 128 48;
        sha512 Sha512(assembly::Sha512) "_sha2.SHA512Type" "sha512" 128 64;
    }
}

/// Defines the group `SPONGE`, for a class that is its own constructor.
macro_rules! sponge {
    ($class:ident, $block_size:literal, $suffix:literal) => {
        #[builtin(SPONGE)]
        impl $class {
            #[signature(data = b"", *, usedforsecurity = True, string = None)]
            fn __new__(
                vm: &Vm,
                data: Option<&Value>,
                _usedforsecurity: bool,
                string: Option<&Value>,
            ) -> PyResult<Self> {
                Shared::new(Default::default()).started(vm, data, string).map(Self)
            }

            #[getter]
            fn _rate_bits() -> usize {
                8 * $block_size
            }

            #[getter]
            fn _capacity_bits() -> usize {
                1600 - 8 * $block_size
            }

            #[getter]
            fn _suffix(vm: &Vm) -> PyResult<Ref<Bytes>> {
                vm.new_bytes(&[$suffix])
            }
        }
    };
}

macro_rules! sha3 {
    ($($class:ident $type_name:literal $name:literal $block_size:literal $size:literal;)*) => {$(
        fixed_hash!($class(sha3::$class), $type_name, $name, $block_size, $size, SPONGE);
        sponge!($class, $block_size, 0x06);
    )*};
}

sha3! {
    Sha3_224 "_sha3.sha3_224" "sha3_224" 144 28;
    Sha3_256 "_sha3.sha3_256" "sha3_256" 136 32;
    Sha3_384 "_sha3.sha3_384" "sha3_384" 104 48;
    Sha3_512 "_sha3.sha3_512" "sha3_512" 72 64;
}

pub(super) fn output_length(vm: &Vm, length: u64) -> PyResult<usize> {
    if length >= 1 << 29 {
        raise!(vm, ValueError, "length is too large");
    }
    Ok(length as usize)
}

macro_rules! shake {
    ($($class:ident $type_name:literal $name:literal $block_size:literal;)*) => {$(
        /// The state of a hash function whose digest has any length.
        #[builtin(name = $type_name, with(HASH, SPONGE))]
        struct $class(Shared<shake::$class>);

        hash_methods!($class, $name, $block_size);
        sponge!($class, $block_size, 0x1f);

        impl Hasher for shake::$class {
            fn absorb(&mut self, bytes: &[u8]) {
                self.update(bytes);
            }

            fn finish(&self, out: &mut [u8]) {
                self.clone().finalize_xof_into(out);
            }
        }

        #[builtin]
        impl $class {
            /// Return length bytes of the digest of the message so far.
            #[signature(length)]
            fn digest(&self, vm: &Vm, length: u64) -> PyResult<Ref<Bytes>> {
                self.0.digest(vm, output_length(vm, length)?)
            }

            /// Return length bytes of the digest of the message so far, in hexadecimal.
            #[signature(length)]
            fn hexdigest(&self, vm: &Vm, length: u64) -> PyResult<Ref<Str>> {
                self.0.hexdigest(vm, output_length(vm, length)?)
            }

            #[getter]
            fn digest_size() -> usize {
                0
            }
        }
    )*};
}

shake! {
    Shake128 "_sha3.shake_128" "shake_128" 168;
    Shake256 "_sha3.shake_256" "shake_256" 136;
}

/// The SHA-3 and SHAKE hash functions.
#[builtin(module = "_sha3", classes(Sha3_224, Sha3_256, Sha3_384, Sha3_512, Shake128, Shake256))]
pub mod sha3_module {
    const _GIL_MINSIZE: usize = LARGE_INPUT;
}
