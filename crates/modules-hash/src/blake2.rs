//! `_blake2`.

use super::{Hasher, LARGE_INPUT, Shared, hash_methods};
use krait_runtime::prelude::*;

const MAX_DEPTH: u8 = 255;

/// A state, and the size of its digest, which it would tell only by computing that.
#[derive(Clone)]
struct WithSize<S> {
    state: S,
    digest_size: usize,
}

impl<S: Hasher> Hasher for WithSize<S> {
    fn absorb(&mut self, bytes: &[u8]) {
        self.state.absorb(bytes);
    }

    fn finish(&self, out: &mut [u8]) {
        self.state.finish(out);
    }
}

fn in_range(vm: &Vm, name: &str, number: i32, least: u8, greatest: usize, unit: &str) -> PyResult<u8> {
    let fitting = u8::try_from(number).ok().filter(|&number| number >= least && usize::from(number) <= greatest);
    fitting.ok_or_else(|| error!(vm, ValueError, "{name} must be between {least} and {greatest}{unit}"))
}

fn at_most<'a>(vm: &Vm, name: &str, bytes: &'a Option<Buffer>, limit: usize) -> PyResult<&'a [u8]> {
    let fitting = Some(bytes.as_deref().unwrap_or_default()).filter(|bytes| bytes.len() <= limit);
    fitting.ok_or_else(|| error!(vm, ValueError, "maximum {name} length is {limit} bytes"))
}

macro_rules! blake2 {
    ($($class:ident $library:ident $type_name:literal $name:literal $block_size:literal $digest_size:tt $offset_bits:literal;)*) => {$(
        /// The state of a BLAKE2 hash function, which may have a key and be a node of a tree.
        #[builtin(name = $type_name, with(HASH, DIGEST))]
        struct $class(Shared<WithSize<$library::State>>);

        hash_methods!(fixed $class, $name, $block_size, |state| state.digest_size);

        impl Hasher for $library::State {
            fn absorb(&mut self, bytes: &[u8]) {
                self.update(bytes);
            }

            fn finish(&self, out: &mut [u8]) {
                out.copy_from_slice(self.finalize().as_bytes());
            }
        }

        #[builtin]
        impl $class {
            #[signature(data = b"", *, digest_size = $digest_size, key = b"", salt = b"", person = b"", fanout = 1, depth = 1,
                leaf_size = 0, node_offset = 0, node_depth = 0, inner_size = 0, last_node = False, usedforsecurity = True,
                string = None)]
            fn __new__(
                vm: &Vm,
                data: Option<&Value>,
                digest_size: i32,
                key: Option<Buffer>,
                salt: Option<Buffer>,
                person: Option<Buffer>,
                fanout: i32,
                depth: i32,
                leaf_size: u64,
                node_offset: u64,
                node_depth: i32,
                inner_size: i32,
                last_node: bool,
                _usedforsecurity: bool,
                string: Option<&Value>,
            ) -> PyResult<Self> {
                if u64::BITS - node_offset.leading_zeros() > $offset_bits {
                    raise!(vm, OverflowError, "node_offset is too large");
                }
                let state = $library::Params::new()
                    .hash_length(in_range(vm, "digest_size", digest_size, 1, $library::OUTBYTES, " bytes")?.into())
                    .key(at_most(vm, "key", &key, $library::KEYBYTES)?)
                    .salt(at_most(vm, "salt", &salt, $library::SALTBYTES)?)
                    .personal(at_most(vm, "person", &person, $library::PERSONALBYTES)?)
                    .fanout(in_range(vm, "fanout", fanout, 0, 255, "")?)
                    .max_depth(in_range(vm, "depth", depth, 1, MAX_DEPTH.into(), "")?)
                    .max_leaf_length(leaf_size.try_into().map_err(|_| error!(vm, OverflowError, "leaf_size is too large"))?)
                    .node_offset(node_offset)
                    .node_depth(in_range(vm, "node_depth", node_depth, 0, MAX_DEPTH.into(), "")?)
                    .inner_hash_length(in_range(vm, "inner_size", inner_size, 0, $library::OUTBYTES, "")?.into())
                    .last_node(last_node)
                    .to_state();
                Shared::new(WithSize { state, digest_size: digest_size as usize }).started(vm, data, string).map(Self)
            }

            #[constant]
            fn SALT_SIZE() -> usize {
                $library::SALTBYTES
            }

            #[constant]
            fn PERSON_SIZE() -> usize {
                $library::PERSONALBYTES
            }

            #[constant]
            fn MAX_KEY_SIZE() -> usize {
                $library::KEYBYTES
            }

            #[constant]
            fn MAX_DIGEST_SIZE() -> usize {
                $library::OUTBYTES
            }
        }
    )*};
}

blake2! {
    Blake2b blake2b_simd "_blake2.blake2b" "blake2b" 128 64 64;
    Blake2s blake2s_simd "_blake2.blake2s" "blake2s" 64 32 48;
}

/// The BLAKE2 hash functions.
#[builtin(module = "_blake2", classes(Blake2b, Blake2s))]
pub mod module {
    const _GIL_MINSIZE: usize = LARGE_INPUT;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        for class in [Blake2b::class(), Blake2s::class()] {
            for limit in ["SALT_SIZE", "PERSON_SIZE", "MAX_KEY_SIZE", "MAX_DIGEST_SIZE"] {
                let name = format!("{}_{limit}", class.short_name().to_uppercase());
                module.add(vm, &name, vm.getattr(&class.as_value(), &vm.intern(limit))?);
            }
        }
        Ok(())
    }
}
