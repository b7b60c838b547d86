//! The bits of `tp_flags`, with CPython's values.

pub const STATIC_BUILTIN: u64 = 1 << 1;
/// Instances can be weakly referenced.
pub const WEAKREF: u64 = 1 << 3;
pub const MANAGED_DICT: u64 = 1 << 4;
/// Instances match sequence patterns.
pub const SEQUENCE: u64 = 1 << 5;
/// Instances match mapping patterns.
pub const MAPPING: u64 = 1 << 6;
pub const DISALLOW_INSTANTIATION: u64 = 1 << 7;
pub const IMMUTABLE: u64 = 1 << 8;
pub const HEAP_TYPE: u64 = 1 << 9;
pub const SUBCLASSABLE: u64 = 1 << 10;
pub const HAVE_VECTORCALL: u64 = 1 << 11;
pub const READY: u64 = 1 << 12;
pub const READYING: u64 = 1 << 13;
pub const HAVE_GC: u64 = 1 << 14;
/// Ours: C reads the objects in the native payload directly, so they are exposed along with an instance.
pub const FIELDS_VISIBLE_TO_C: u64 = 1 << 15;
/// Ours: subscripts are not positions, so they cannot stand in for iteration.
pub const KEYED: u64 = 1 << 16;
/// Binding an instance and calling it is the same as calling it with the receiver first.
pub const METHOD_DESCRIPTOR: u64 = 1 << 17;
pub const ABSTRACT: u64 = 1 << 20;
/// A class pattern's one positional sub-pattern matches the subject itself.
pub const MATCH_SELF: u64 = 1 << 22;
/// The items of an instance follow whatever a subclass adds.
pub const ITEMS_AT_END: u64 = 1 << 23;
pub const INT_SUBCLASS: u64 = 1 << 24;
pub const LIST_SUBCLASS: u64 = 1 << 25;
pub const TUPLE_SUBCLASS: u64 = 1 << 26;
pub const BYTES_SUBCLASS: u64 = 1 << 27;
pub const STR_SUBCLASS: u64 = 1 << 28;
pub const DICT_SUBCLASS: u64 = 1 << 29;
pub const EXCEPTION_SUBCLASS: u64 = 1 << 30;
pub const TYPE_SUBCLASS: u64 = 1 << 31;

/// Only in a [`ClassSpec`](super::ClassSpec): `__hash__` is `None`.
pub const UNHASHABLE: u64 = 1 << 32;

/// Instances of exactly this class are laid out as [`PackedItems`](crate::buffer::PackedItems).
pub const PACKED_ITEMS: u64 = 1 << 33;

/// The flags that each stand for one built-in class and all its subclasses.
pub const FAMILIES: u64 = 0xff << 24;
/// The flags that a class takes from its base.
pub const INHERITED: u64 =
    FAMILIES | WEAKREF | SEQUENCE | MAPPING | MATCH_SELF | HAVE_GC | FIELDS_VISIBLE_TO_C | ITEMS_AT_END;
