//! The hash functions behind `hashlib` and `hmac`.

mod algorithms;
mod assembly;
mod blake2;
mod hmac;
mod keyed;
mod named;
mod sha;

use krait_runtime::prelude::*;
use std::cell::RefCell;

pub static MODULES: &[&ModuleDef] = &[
    &blake2::module::MODULE,
    &hmac::module::MODULE,
    &named::module::MODULE,
    &sha::md5_module::MODULE,
    &sha::sha1_module::MODULE,
    &sha::sha2_module::MODULE,
    &sha::sha3_module::MODULE,
];

/// Other threads run while at least this many bytes are hashed.
const LARGE_INPUT: usize = 2048;

/// A hash function part of the way through a message.
trait Hasher: Clone {
    fn absorb(&mut self, bytes: &[u8]);

    /// Fills `out` with the digest of the message so far.
    fn finish(&self, out: &mut [u8]);
}

/// The state of a hash object, which threads share.
struct Shared<H> {
    state: RefCell<H>,
    /// Held while the state is being changed without the interpreter's lock.
    lock: krait_runtime::threads::WaitLock,
}

impl<H: Hasher> Shared<H> {
    fn new(state: H) -> Self {
        Self { state: RefCell::new(state), lock: Default::default() }
    }

    fn with_state<R>(&self, vm: &Vm, action: impl FnOnce(&mut H) -> R) -> PyResult<R> {
        self.lock.acquire(vm, None)?;
        let result = action(&mut self.state.borrow_mut());
        self.lock.release();
        Ok(result)
    }

    fn update(&self, vm: &Vm, data: &Value) -> PyResult<()> {
        if data.is_a::<Str>() {
            raise!(vm, TypeError, "Strings must be encoded before hashing");
        } else if !vm.has_buffer(data) {
            raise!(vm, TypeError, "object supporting the buffer API required");
        }
        let bytes = &*vm.buffer(data)?;
        self.with_state(vm, |state| {
            if bytes.len() < LARGE_INPUT { state.absorb(bytes) } else { vm.blocking(|| state.absorb(bytes)) }
        })
    }

    /// Absorbs a constructor's message, which has an old name and a new one.
    fn started(self, vm: &Vm, data: Option<&Value>, string: Option<&Value>) -> PyResult<Self> {
        if data.is_some() && string.is_some() {
            let advice = "support for 'string' keyword parameter is slated for removal in a future version.";
            raise!(vm, TypeError, "'data' and 'string' are mutually exclusive and {advice}");
        }
        data.or(string).map_or(Ok(()), |data| self.update(vm, data)).map(|()| self)
    }

    fn copy(&self, vm: &Vm) -> PyResult<Self> {
        self.with_state(vm, |state| Self::new(state.clone()))
    }

    fn digest(&self, vm: &Vm, length: usize) -> PyResult<Ref<Bytes>> {
        Bytes::build(vm, length, |out| self.with_state(vm, |state| state.finish(out)).map(|()| length))
    }

    fn hexdigest(&self, vm: &Vm, length: usize) -> PyResult<Ref<Str>> {
        krait_runtime::types::hex_string(vm, &self.digest(vm, length)?, None, 0)
    }
}

/// Defines the group `HASH` of a class that wraps a [`Shared`], and with `fixed` the group `DIGEST`.
macro_rules! hash_methods {
    ($class:ident, $name:literal, $block_size:literal) => {
        #[builtin(HASH)]
        impl $class {
            /// Add bytes to the message.
            fn update(&self, vm: &Vm, data: &Value) -> PyResult<()> {
                self.0.update(vm, data)
            }

            /// Return another hash object with the same message so far.
            fn copy(&self, vm: &Vm) -> PyResult<$class> {
                self.0.copy(vm).map(Self)
            }

            #[getter]
            fn name() -> &'static str {
                $name
            }

            #[getter]
            fn block_size() -> usize {
                $block_size
            }
        }
    };
    (fixed $class:ident, $name:literal, $block_size:literal, $size:expr) => {
        hash_methods!($class, $name, $block_size);

        #[builtin(DIGEST)]
        impl $class {
            /// Return the digest of the message so far.
            fn digest(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
                self.0.digest(vm, self.digest_size(vm)?)
            }

            /// Return the digest of the message so far, in hexadecimal.
            fn hexdigest(&self, vm: &Vm) -> PyResult<Ref<Str>> {
                self.0.hexdigest(vm, self.digest_size(vm)?)
            }

            #[getter]
            fn digest_size(&self, vm: &Vm) -> PyResult<usize> {
                self.0.with_state(vm, $size)
            }
        }
    };
}

use hash_methods;
