//! Decimal arithmetic.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
