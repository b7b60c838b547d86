//! Cells, which hold the variables that closures share.

use crate::prelude::*;

/// A variable that several scopes share.
#[builtin(name = "cell", export = "PyCell_Type", unhashable, bare)]
pub struct CellObject {
    pub contents: Field<Option<Value>>,
}
