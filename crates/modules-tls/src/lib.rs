//! The native half of ssl, on OpenSSL.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
