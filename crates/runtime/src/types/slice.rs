//! `slice`.

use crate::prelude::*;

/// The bounds of a subscript such as `a[start:stop:step]`.
#[builtin(name = "slice", export = "PySlice_Type", bare)]
pub struct Slice {
    #[get]
    pub start: Value,
    #[get]
    pub stop: Value,
    #[get]
    pub step: Value,
}
