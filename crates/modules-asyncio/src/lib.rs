//! The native futures and tasks of asyncio.

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[];
