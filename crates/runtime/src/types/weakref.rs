//! Weak references.

use crate::object::weak::WeakLink;
use crate::prelude::*;

/// A reference that does not keep its object alive.
#[builtin(name = "weakref.ReferenceType", export = "_PyWeakref_RefType", subclassable, bare)]
pub struct WeakRef {
    pub link: WeakLink,
}
