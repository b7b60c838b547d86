//! The constant description of a built-in class, from which its static type object is built at compile time.
#![allow(unsafe_code)]

use super::slot::{self, Erased};
use super::{StaticType, dispatch, flags};
use crate::native::Members;
use crate::object::{Class, Header, Obj, Visitor, lifecycle};

/// The native part of an instance: what the nearest native class put at its start.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The class that defined the layout.
    pub owner: *const StaticType,
    pub size: usize,
    pub item_size: usize,
    pub dealloc: unsafe extern "C" fn(*mut Header),
    pub drop: Option<unsafe fn(*mut Header)>,
    pub trace: Option<unsafe fn(&Header, &mut Visitor)>,
    pub clear: Option<unsafe fn(&Header)>,
    /// For a layout defined in C: disposes of the native part, frees the object and releases its class.
    pub foreign_dealloc: Option<unsafe extern "C" fn(*mut Header)>,
}

impl Layout {
    pub const fn of<T: Class>(owner: *const StaticType) -> Self {
        unsafe fn payload<T>(object: &Header) -> &T {
            // SAFETY: a layout is only applied to instances that have it.
            unsafe { &(*std::ptr::from_ref(object).cast::<Obj<T>>()).payload }
        }
        Self {
            owner,
            size: size_of::<Obj<T>>(),
            item_size: 0,
            dealloc: lifecycle::dealloc_native::<T>,
            drop: if std::mem::needs_drop::<T>() { Some(lifecycle::drop_payload::<T>) } else { None },
            trace: if T::HOLDS_REFERENCES {
                // SAFETY: as above.
                Some(|o, visitor| unsafe { payload::<T>(o) }.trace(visitor))
            } else {
                None
            },
            // SAFETY: as above.
            clear: if T::HOLDS_REFERENCES { Some(|o| unsafe { payload::<T>(o) }.clear_references()) } else { None },
            foreign_dealloc: None,
        }
    }

    /// For a payload that more than its Rust struct belongs to.
    pub const fn with_size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    pub const fn with_item_size(self, item_size: usize) -> Self {
        Self { item_size, ..self }
    }
}

pub struct ClassSpec {
    /// With a NUL at its end.
    pub(super) name: &'static str,
    pub doc: &'static str,
    pub flags: u64,
    /// The flag that this class and exactly its subclasses have, if there is one.
    pub(super) family: u64,
    pub layout: Layout,
    pub(super) dict_offset: usize,
    pub members: &'static [Members],
    pub(super) base: *const StaticType,
    pub(super) slots: [Option<Erased>; slot::COUNT],
}

impl ClassSpec {
    pub const fn new(
        name: &'static str,
        doc: &'static str,
        mut flags: u64,
        layout: Layout,
        dict_offset: usize,
        members: &'static [Members],
    ) -> Self {
        let mut slots = [None; slot::COUNT];
        let mut groups = members;
        while let [group, rest @ ..] = groups {
            let mut entries = group.slots;
            while let [entry, rest @ ..] = entries {
                slots[entry.index] = Some(entry.function);
                entries = rest;
            }
            groups = rest;
        }
        if flags & flags::UNHASHABLE != 0 {
            slots[slot::__hash__.index()] = Some(slot::__hash__.filled_with(dispatch::unhashable).function);
        }
        if layout.trace.is_some() {
            flags |= flags::HAVE_GC;
        }
        flags |= flags::STATIC_BUILTIN | flags::IMMUTABLE | flags::READY;
        let family = flags & flags::FAMILIES;
        Self { name, doc, flags, family, layout, dict_offset, members, base: std::ptr::null(), slots }
    }

    /// For `object`, whose behaviour is what empty slots mean.
    pub const fn root(self) -> Self {
        Self { slots: [None; slot::COUNT], ..self }
    }

    pub const fn inheriting(mut self, base: *const StaticType, parent: &Self) -> Self {
        let mut index = 0;
        while index < slot::COUNT {
            if self.slots[index].is_none() {
                self.slots[index] = parent.slots[index];
            }
            index += 1;
        }
        if !self.has_slot(slot::__new__.index()) {
            self.flags |= flags::DISALLOW_INSTANTIATION;
        }
        if self.dict_offset == 0 {
            self.dict_offset = parent.dict_offset;
        }
        Self { base, flags: self.flags | parent.flags & flags::INHERITED, ..self }
    }

    pub const fn has_slot(&self, index: usize) -> bool {
        self.slots[index].is_some()
    }
}
