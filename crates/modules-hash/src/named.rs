//! `_hashlib`: hash functions chosen by name, HMAC, and the derivation of keys.

use super::algorithms::{self, Algorithm, AnyHasher};
use super::sha::output_length;
use super::{LARGE_INPUT, Shared};
use krait_runtime::native::NativeFunction;
use krait_runtime::prelude::*;
use krait_runtime::types::{FrozenSet, MappingProxy};

static UNSUPPORTED: ErrorClass =
    ErrorClass { name: "_hashlib.UnsupportedDigestmodError", base: ValueError::class, doc: "" };

/// `_operator._compare_digest`.
#[derive(Default)]
struct Comparison(Field<Value>);

macro_rules! constructors {
    ($($function:ident $algorithm:ident)*) => {
        #[builtin]
        mod constructors {$(
            /// Return a new hash object, which has absorbed data.
            #[signature(data = b"", *, usedforsecurity = True, string = None)]
            fn $function(vm: &Vm, data: Option<&Value>, _usedforsecurity: bool, string: Option<&Value>) -> PyResult {
                algorithms::$algorithm.create(vm, data, string)
            }
        )*}
    };
}

constructors! {
    openssl_md5 MD5 openssl_sha1 SHA1 openssl_sha224 SHA224 openssl_sha256 SHA256 openssl_sha384 SHA384
    openssl_sha512 SHA512 openssl_sha3_224 SHA3_224 openssl_sha3_256 SHA3_256 openssl_sha3_384 SHA3_384
    openssl_sha3_512 SHA3_512 openssl_shake_128 SHAKE_128 openssl_shake_256 SHAKE_256
}

impl Algorithm {
    fn required(vm: &Vm, name: &str) -> PyResult<&'static Self> {
        Self::named(name).ok_or_else(|| UNSUPPORTED.error(vm, format_args!("unsupported hash type {name}")))
    }

    /// One with a digest of a fixed size, by its name or its constructor.
    fn for_keying(vm: &Vm, chosen: &Value) -> PyResult<&'static Self> {
        let constructor = chosen
            .downcast::<NativeFunction>()
            .and_then(|function| function.definition().name.strip_prefix("openssl_"));
        let name = chosen.downcast::<Str>().map(|name| name.utf8(vm)).transpose()?.or(constructor);
        match name.map(|name| Self::required(vm, name)).transpose()?.filter(|algorithm| algorithm.digest_size > 0) {
            Some(algorithm) => Ok(algorithm),
            None => Err(UNSUPPORTED.error(vm, format_args!("Unsupported digestmod {}", vm.repr(chosen)?))),
        }
    }

    fn create(&'static self, vm: &Vm, data: Option<&Value>, string: Option<&Value>) -> PyResult {
        let hash = Hash { algorithm: self, state: Shared::new((self.start)()).started(vm, data, string)? };
        Ok(if self.digest_size == 0 { ExtendableHash(hash).into_value(vm) } else { hash.into_value(vm) })
    }

    pub(super) fn keyed(&'static self, vm: &Vm, key: &[u8], message: Option<&Value>) -> PyResult<Hash> {
        Ok(Hash { algorithm: self, state: Shared::new((self.start_keyed)(key)).started(vm, message, None)? })
    }
}

/// The state of a hash function part of the way through a message.
#[builtin(name = "_hashlib.HASH", subclassable, with(STATE))]
pub(super) struct Hash {
    algorithm: &'static Algorithm,
    state: Shared<AnyHasher>,
}

/// The state of a hash function whose digest has any length.
#[builtin(name = "_hashlib.HASHXOF", base = Hash, subclassable)]
struct ExtendableHash;

/// The state of a keyed hash part of the way through a message.
#[builtin(name = "_hashlib.HMAC", bare, with(STATE, KEYED))]
struct Mac(Hash);

/// The state of a keyed hash part of the way through a message.
#[builtin(name = "_hmac.HMAC", bare, with(STATE, KEYED))]
pub(super) struct PlainMac(pub Hash);

impl Hash {
    fn hash(&self) -> &Self {
        self
    }

    fn duplicate(&self, vm: &Vm) -> PyResult<Self> {
        Ok(Self { algorithm: self.algorithm, state: self.state.copy(vm)? })
    }
}

macro_rules! state_methods {
    ($($class:ident $parameter:ident),*) => {$(
        #[builtin(STATE)]
        impl $class {
            /// Add bytes to the message.
            #[signature($parameter)]
            fn update(&self, vm: &Vm, data: &Value) -> PyResult<()> {
                self.hash().state.update(vm, data)
            }

            /// Return the digest of the message so far.
            pub(super) fn digest(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
                self.hash().state.digest(vm, self.digest_size())
            }

            /// Return the digest of the message so far, in hexadecimal.
            fn hexdigest(&self, vm: &Vm) -> PyResult<Ref<Str>> {
                self.hash().state.hexdigest(vm, self.digest_size())
            }

            #[getter]
            fn digest_size(&self) -> usize {
                self.hash().algorithm.digest_size
            }

            #[getter]
            fn block_size(&self) -> usize {
                self.hash().algorithm.block_size
            }
        }
    )*};
}

state_methods!(Hash obj, Mac msg, PlainMac msg);

#[builtin]
impl Hash {
    /// Return another hash object with the same message so far.
    fn copy(&self, vm: &Vm) -> PyResult<Hash> {
        self.duplicate(vm)
    }

    #[getter]
    fn name(&self) -> &'static str {
        self.algorithm.name
    }

    fn __repr__(this: &Obj<Self>) -> String {
        format!("<{} {} object @ {:#x}>", this.algorithm.name, this.class().name(), this.as_value().id())
    }
}

#[builtin]
impl ExtendableHash {
    /// Return another hash object with the same message so far.
    fn copy(&self, vm: &Vm) -> PyResult<ExtendableHash> {
        self.duplicate(vm).map(Self)
    }

    /// Return length bytes of the digest of the message so far.
    #[signature(length)]
    fn digest(&self, vm: &Vm, length: u64) -> PyResult<Ref<Bytes>> {
        self.state.digest(vm, output_length(vm, length)?)
    }

    /// Return length bytes of the digest of the message so far, in hexadecimal.
    #[signature(length)]
    fn hexdigest(&self, vm: &Vm, length: u64) -> PyResult<Ref<Str>> {
        self.state.hexdigest(vm, output_length(vm, length)?)
    }
}

macro_rules! keyed_methods {
    ($($class:ident)*) => {$(
        impl $class {
            fn hash(&self) -> &Hash {
                &self.0
            }
        }

        #[builtin(KEYED)]
        impl $class {
            /// Return another object with the same key and the same message so far.
            fn copy(&self, vm: &Vm) -> PyResult<$class> {
                self.0.duplicate(vm).map(Self)
            }

            #[getter]
            fn name(&self) -> String {
                format!("hmac-{}", self.0.algorithm.name)
            }

            fn __repr__(this: &Obj<Self>) -> String {
                format!("<{} HMAC object @ {:#x}>", this.0.algorithm.name, this.as_value().id())
            }
        }
    )*};
}

keyed_methods!(Mac PlainMac);

fn positive(vm: &Vm, what: &str, number: i64) -> PyResult<u32> {
    match number {
        ..=0 => raise!(vm, ValueError, "{what} must be greater than 0."),
        0x8000_0000.. => raise!(vm, OverflowError, "{what} is too great."),
        _ => Ok(number as u32),
    }
}

/// Returns the three costs, and the limit on memory.
fn scrypt_parameters(vm: &Vm, costs: [&Value; 3], memory_limit: i64) -> PyResult<[u64; 4]> {
    let cost = |index: usize| {
        let number = costs[index].as_int().and_then(|number| number.get().to_u64());
        number
            .ok_or_else(|| error!(vm, TypeError, "{} is required and must be an unsigned int", ["n", "r", "p"][index]))
    };
    let (n, r, p) = (cost(0)?, cost(1)?, cost(2)?);
    if n < 2 || !n.is_power_of_two() {
        raise!(vm, ValueError, "n must be a power of 2.");
    }
    let memory_limit = match memory_limit {
        0 => 32 << 20,
        1..=0x7fff_ffff => memory_limit as u64,
        _ => raise!(vm, ValueError, "maxmem must be positive and smaller than {}", i32::MAX),
    };
    Ok([n, r, p, memory_limit])
}

/// Hash functions by name, HMAC, and the derivation of keys from passwords.
#[builtin(module = "_hashlib", classes(Hash, ExtendableHash, Mac), with(constructors))]
pub mod module {
    const _GIL_MINSIZE: usize = LARGE_INPUT;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let (names, constructors) = (algorithms::ALL.iter().map(|algorithm| algorithm.name), Dict::new(vm));
        for name in names.clone() {
            if let Some(function) = module.dict.get_str(&vm.intern(&format!("openssl_{name}"))) {
                constructors.set(vm, function, name.into_value(vm))?;
            }
        }
        module.add(vm, "_constructors", MappingProxy::new(constructors.into()));
        module.add(vm, "openssl_md_meth_names", FrozenSet::from_values(vm, names.map(|name| name.into_value(vm)))?);
        vm.state::<Comparison>().0.set(vm.import_from("_operator", "_compare_digest")?);
        module.add(vm, "UnsupportedDigestmodError", UNSUPPORTED.get(vm)?);
        Ok(())
    }

    /// Return a new object for the named hash function, which has absorbed data.
    #[signature(name, data = b"", *, usedforsecurity = True, string = None)]
    fn new(vm: &Vm, name: &str, data: Option<&Value>, _usedforsecurity: bool, string: Option<&Value>) -> PyResult {
        Algorithm::required(vm, name)?.create(vm, data, string)
    }

    /// Return a new HMAC object, which has absorbed msg.
    #[signature(key, msg = None, digestmod = None)]
    fn hmac_new(vm: &Vm, key: Buffer, msg: Option<&Value>, digestmod: Option<&Value>) -> PyResult<Mac> {
        let digestmod = digestmod.ok_or_else(|| error!(vm, TypeError, "Missing required parameter 'digestmod'."))?;
        Algorithm::for_keying(vm, digestmod)?.keyed(vm, &key, msg).map(Mac)
    }

    /// Return the HMAC of a whole message.
    #[signature(key, msg, digest)]
    fn hmac_digest(vm: &Vm, key: Buffer, msg: &Value, digest: &Value) -> PyResult<Ref<Bytes>> {
        Algorithm::for_keying(vm, digest)?.keyed(vm, &key, Some(msg))?.digest(vm)
    }

    /// Derive a key of dklen bytes, by default the size of a digest, with PBKDF2.
    #[signature(hash_name, password, salt, iterations, dklen = None)]
    fn pbkdf2_hmac(
        vm: &Vm,
        hash_name: &Str,
        password: Buffer,
        salt: Buffer,
        iterations: i64,
        dklen: Option<i64>,
    ) -> PyResult<Ref<Bytes>> {
        let (algorithm, rounds) =
            (Algorithm::for_keying(vm, &hash_name.as_value())?, positive(vm, "iteration value", iterations)?);
        let length =
            dklen.map_or(Ok(algorithm.digest_size as u32), |length| positive(vm, "key length", length))? as usize;
        Bytes::build(vm, length, |out| {
            vm.blocking(|| (algorithm.derive_key)(&password, &salt, rounds, out));
            Ok(length)
        })
    }

    /// Derive a key of dklen bytes with scrypt, in at most maxmem bytes of memory, by default 32 MiB.
    #[name("scrypt")]
    #[signature(password, *, salt, n, r, p, maxmem = 0, dklen = 64)]
    fn derive_with_scrypt(
        vm: &Vm,
        password: Buffer,
        salt: Buffer,
        n: &Value,
        r: &Value,
        p: &Value,
        maxmem: i64,
        dklen: i64,
    ) -> PyResult<Ref<Bytes>> {
        let [n, r, p, memory_limit] = scrypt_parameters(vm, [n, r, p], maxmem)?;
        let bad_length = || error!(vm, ValueError, "dklen must be greater than 0 and smaller than {}", i32::MAX);
        let length = positive(vm, "dklen", dklen).map_err(|_| bad_length())? as usize;
        Bytes::build(vm, length, |out| {
            let outcome = vm.blocking(|| openssl::pkcs5::scrypt(&password, &salt, n, r, p, memory_limit, out));
            outcome
                .map(|()| length)
                .map_err(|_| error!(vm, ValueError, "Invalid parameter combination for n, r, p, maxmem."))
        })
    }

    /// Return whether a equals b, in a time that does not reveal where they differ.
    fn compare_digest(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.call_with(&vm.state::<Comparison>().0.get(), &[a, b])
    }

    /// Return 0: no function is withheld for the sake of FIPS.
    fn get_fips_mode() -> i32 {
        0
    }
}
