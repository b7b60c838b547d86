//! The native pickler and unpickler.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
