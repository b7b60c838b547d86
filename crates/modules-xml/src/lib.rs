//! The XML parser, and the two modules that are built on it: `pyexpat` and `_elementtree`.

mod driver;
mod etree;
mod parser;
mod pyexpat;

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&pyexpat::module::MODULE, &etree::module::MODULE];
