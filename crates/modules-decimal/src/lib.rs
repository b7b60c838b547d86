//! `_decimal`: floating-point decimal arithmetic, as the General Decimal Arithmetic specification defines it.

mod arithmetic;
mod python;

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&python::module::MODULE];
