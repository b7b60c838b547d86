//! The native modules that compress.
//!
//! Each has a `library` module, which makes its library safe to use and presents it as a [`pump::Codec`]. What the
//! formats have in common is written once, in [`pump`] and [`stream`].

mod bz2;
mod lzma;
mod pump;
mod stream;
mod zlib;
mod zstd;

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] =
    &[&bz2::_bz2::MODULE, &lzma::_lzma::MODULE, &zlib::module::MODULE, &zstd::_zstd::MODULE];
