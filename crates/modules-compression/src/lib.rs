//! The native modules that compress.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
