//! The native half of sqlite3.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
