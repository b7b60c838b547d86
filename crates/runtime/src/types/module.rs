//! Modules.

use crate::prelude::*;

/// A namespace of globals.
#[builtin(name = "module", export = "PyModule_Type", subclassable, weakref, bare)]
pub struct Module {
    #[get("__dict__")]
    pub dict: Ref<Dict>,
    /// The same dict again, where attribute access expects to find one.
    #[dict]
    attributes: Field<Option<Ref<Dict>>>,
}

impl Module {
    pub fn around(dict: Ref<Dict>) -> Self {
        Self { attributes: Some(dict.clone()).into(), dict }
    }

    pub fn add(&self, vm: &Vm, name: &str, value: impl IntoValue) {
        self.dict.define(vm, name, value);
    }
}
