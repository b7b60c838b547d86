//! Type objects: their layout, slots and attribute lookup, and the storage of their instances.

mod dispatch;
pub mod flags;
pub mod instance;
mod lookup;
mod namespace;
pub mod slot;
mod spec;
mod type_object;
mod wrapper;

pub use lookup::{Dependent, Dependents, LookupCache, TypeState};
pub use spec::{ClassSpec, Layout};
pub use type_object::{RawType, StaticType, Type, TypeInfo};
pub use wrapper::SlotCall;
