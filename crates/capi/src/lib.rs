//! CPython's C API, so that binary wheels load unchanged.
//!
//! An extension gets pointers to our own objects, after [`krait_runtime::exposure`] has made them fit to read. Each
//! function here is a thin shell, declared with `c_api!`, over the operation that the interpreter uses.
//!
//! # Safety
//! All of this crate is foreign-function code. The contract of every `unsafe fn` is the one that Python's manual gives
//! the C function or slot concerned, and the caller holds the interpreter's lock.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, non_snake_case, non_upper_case_globals, clippy::missing_safety_doc)]

pub mod allocators;
pub mod boundary;
mod boxes;
mod buffers;
mod building;
mod c_data;
mod calls;
mod capsule;
mod classes;
mod codecs;
mod datetime;
mod domains;
mod errors;
mod files;
mod frames;
mod host;
mod import;
mod interpreter;
mod legacy;
pub mod lifecycle;
pub mod linked;
mod loader;
mod locks;
mod marshal;
mod memory;
mod message;
mod missing;
mod module;
mod monitoring;
mod native_threads;
mod numerals;
mod objects;
mod os;
mod parsing;
mod pending;
mod perf_map;
mod prompt;
mod running;
mod statics;
mod sys;
mod threads;
mod time;
mod tracemalloc;
mod tracing;
mod variadic;
mod watchers;

use krait_runtime::ModuleDef;

pub use domains::guard_allocations;
pub use host::{has_loaded_extensions, is_host, prepare, retire};
pub use module::forget_extension_modules;

/// The parts of `_imp`, `sys`, `_types`, `_datetime` and `posix` that concern extensions.
pub static MODULES: &[&ModuleDef] = &[
    &loader::imp::MODULE,
    &loader::sys::MODULE,
    &capsule::types::MODULE,
    &datetime::module::MODULE,
    &prompt::posix::MODULE,
];
