//! Type objects: their layout, slots and attribute lookup, and the storage of their instances.

mod creation;
mod dispatch;
pub mod flags;
mod heap_type;
pub mod instance;
mod lookup;
mod mro;
mod namespace;
mod shortcut;
pub mod slot;
mod spec;
mod type_object;
mod wrapper;

pub use heap_type::{Additions, HeapFields};
pub use lookup::{Dependent, Dependents, LookupCache, TypeState};
pub use shortcut::Glimpse;
pub use spec::{ClassSpec, Layout};
pub use type_object::{RawType, StaticType, Type, TypeInfo};
pub use wrapper::SlotCall;
