//! The native modules for text, numbers and binary data.

mod codecs;
mod error_class;
mod math;
mod sre;
mod string;
mod structs;

use krait_runtime::ModuleDef;

pub static MODULES: &[&ModuleDef] = &[
    &codecs::module::MODULE,
    &math::complex::module::MODULE,
    &math::module::MODULE,
    &sre::module::MODULE,
    &string::module::MODULE,
    &structs::module::MODULE,
];
