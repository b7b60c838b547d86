//! The native half of ctypes, on libffi.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
