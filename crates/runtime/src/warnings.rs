//! Issuing warnings.

use crate::prelude::*;

impl Vm {
    /// `warnings.warn`. Level 1 blames the innermost Python frame.
    pub fn warn(&self, category: &Type, message: &str, level: isize) -> PyResult<()> {
        let arguments = [message.into_value(self), category.to_value(), level.into_value(self)];
        self.call(&self.import_from("warnings", "warn")?, &arguments).map(drop)
    }
}
