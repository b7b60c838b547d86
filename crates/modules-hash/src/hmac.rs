//! `_hmac`: the same keyed hashes as `_hashlib`'s, under the names that `hmac` falls back on.

use super::LARGE_INPUT;
use super::algorithms::{self, Algorithm};
use super::named::PlainMac;
use krait_runtime::prelude::*;

static UNKNOWN: ErrorClass = ErrorClass { name: "_hmac.UnknownHashError", base: ValueError::class, doc: "" };

fn choose(vm: &Vm, name: &Value) -> PyResult<&'static Algorithm> {
    let found = name.downcast::<Str>().and_then(|name| Algorithm::named(name.as_ascii()?));
    match found.filter(|algorithm| algorithm.digest_size > 0) {
        Some(algorithm) => Ok(algorithm),
        None => Err(UNKNOWN.error(vm, format_args!("unsupported hash type: {}", vm.repr(name)?))),
    }
}

macro_rules! shortcuts {
    ($($function:ident $algorithm:ident)*) => {
        #[builtin]
        mod shortcuts {$(
            /// Return the HMAC of a whole message.
            fn $function(vm: &Vm, key: Buffer, msg: &Value) -> PyResult<Ref<Bytes>> {
                algorithms::$algorithm.keyed(vm, &key, Some(msg))?.digest(vm)
            }
        )*}
    };
}

shortcuts! {
    compute_md5 MD5 compute_sha1 SHA1 compute_sha224 SHA224 compute_sha256 SHA256 compute_sha384 SHA384
    compute_sha512 SHA512 compute_sha3_224 SHA3_224 compute_sha3_256 SHA3_256 compute_sha3_384 SHA3_384
    compute_sha3_512 SHA3_512 compute_blake2b_32 BLAKE2B compute_blake2s_32 BLAKE2S
}

/// Keyed hashes for authenticating messages. Programs use them through hmac.
#[builtin(module = "_hmac", classes(PlainMac), with(shortcuts))]
pub mod module {
    const _GIL_MINSIZE: usize = LARGE_INPUT;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "UnknownHashError", UNKNOWN.get(vm)?);
        Ok(())
    }

    /// Return a new HMAC object, which has absorbed msg.
    #[signature(key, msg = None, digestmod)]
    fn new(vm: &Vm, key: Buffer, msg: Option<&Value>, digestmod: Option<&Value>) -> PyResult<PlainMac> {
        let digestmod =
            digestmod.ok_or_else(|| error!(vm, TypeError, "new() missing 1 required argument 'digestmod'"))?;
        choose(vm, digestmod)?.keyed(vm, &key, msg).map(PlainMac)
    }

    /// Return the HMAC of a whole message.
    #[signature(key, msg, digest)]
    fn compute_digest(vm: &Vm, key: Buffer, msg: &Value, digest: &Value) -> PyResult<Ref<Bytes>> {
        choose(vm, digest)?.keyed(vm, &key, Some(msg))?.digest(vm)
    }
}
