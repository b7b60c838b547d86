//! Telling the C API's watchers of changes to dicts, classes, code, functions and contexts.

use crate::prelude::*;

/// In the order of C's `PyDict_WatchEvent`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DictEvent {
    Added,
    Modified,
    Deleted,
    /// An empty dict is about to take all the entries of another, which stands in for the key.
    Cloned,
    Cleared,
    Deallocated,
}

/// In the order of C's `PyFunction_WatchEvent`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionEvent {
    Created,
    Destroyed,
    Code,
    Defaults,
    KeywordDefaults,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// With the key and its new value, before the change.
    Dict(&'a Dict, DictEvent, Option<&'a Value>, Option<&'a Value>),
    /// With the field's new value, before the change.
    Function(&'a Obj<Function>, FunctionEvent, Option<&'a Value>),
    /// An attribute of the class has been assigned.
    Class(&'a Type),
    NewCode(&'a Obj<Code>),
    /// The thread is now in this context, or in none.
    Context(Option<&'a Value>),
}

pub type Teller = fn(&Vm, Change);

impl Vm {
    #[inline(always)]
    pub fn tell_watchers<'a>(&self, change: impl FnOnce() -> Change<'a>) {
        if let Some(tell) = self.interpreter().watchers.get() {
            std::hint::cold_path();
            tell(self, change());
        }
    }
}
