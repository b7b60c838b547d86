//! The native modules that give access to the object model.

mod abc;
pub mod contextvars;
mod gc;
mod types;
mod typing;
mod weakref;

use krait_runtime::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[
    &abc::module::MODULE,
    &contextvars::module::MODULE,
    &gc::module::MODULE,
    &types::module::MODULE,
    &typing::module::MODULE,
    &weakref::module::MODULE,
];
