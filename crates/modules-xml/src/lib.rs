//! The XML parser and the native element tree.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
