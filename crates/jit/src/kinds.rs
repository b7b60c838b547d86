//! What the compiler knows about a value.

use krait_runtime::prelude::*;
use std::ptr;

pub const NULL: u8 = 1;
/// Tagged integers only.
pub const INT: u8 = 2;
/// Tagged or unboxed floats only.
pub const FLOAT: u8 = 4;
pub const BOOL: u8 = 8;
pub const NONE: u8 = 16;
/// Any other object. Only these have their references counted.
pub const OBJECT: u8 = 32;
pub const NUMBER: u8 = INT | FLOAT;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Ty {
    pub kinds: u8,
    /// Unless it is null, the exact class of the value if that is an `OBJECT`.
    pub class: *const Obj<Type>,
}

impl Ty {
    pub const NOTHING: Self = Self::of(0);
    pub const VALUE: Self = Self::of(NUMBER | BOOL | NONE | OBJECT);
    pub const NULLABLE: Self = Self::of(Self::VALUE.kinds | NULL);
    /// A word that is not a value.
    pub const RAW: Self = Self::of(NULL | NUMBER);

    pub const fn of(kinds: u8) -> Self {
        Self { kinds, class: ptr::null() }
    }

    /// An instance that is not a tag.
    pub fn instance(class: &Type) -> Self {
        match class {
            _ if class.is(Bool::class()) => Self::of(BOOL),
            _ if class.is(Value::none_ref().class()) => Self::of(NONE),
            _ => Self { kinds: OBJECT, class: class.object() },
        }
    }

    /// An instance, which is a tag if it is a number.
    pub fn usual_instance(class: &Type) -> Self {
        match class {
            _ if class.is(Int::class()) => Self::of(INT),
            _ if class.is(Float::class()) => Self::of(FLOAT),
            _ => Self::instance(class),
        }
    }

    pub fn may_be(self, kinds: u8) -> bool {
        self.kinds & kinds != 0
    }

    pub fn is(self, kinds: u8) -> bool {
        !self.may_be(!kinds)
    }

    pub fn is_within(self, other: Self) -> bool {
        self.is(other.kinds) && (!self.may_be(OBJECT) || other.class.is_null() || self.class == other.class)
    }

    pub fn without(self, kinds: u8) -> Self {
        self.and(Self::of(!kinds))
    }

    pub fn or(self, other: Self) -> Self {
        let class = match (self.may_be(OBJECT), other.may_be(OBJECT)) {
            (true, true) if self.class != other.class => ptr::null(),
            (true, _) => self.class,
            (false, _) => other.class,
        };
        Self { kinds: self.kinds | other.kinds, class }
    }

    pub fn and(self, other: Self) -> Self {
        let (kinds, class) = (self.kinds & other.kinds, if self.class.is_null() { other.class } else { self.class });
        let is_object = kinds & OBJECT != 0 && (other.class.is_null() || other.class == class);
        if is_object { Self { kinds, class } } else { Self::of(kinds & !OBJECT) }
    }
}
