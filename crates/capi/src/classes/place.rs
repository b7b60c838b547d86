//! Where each C slot lies: in `PyTypeObject` itself, or in one of the tables that it points to.

use crate::boundary::*;

/// A table of slots: the offset of the pointer to it, its offset inside a heap type, and its number of words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Table(usize, usize, usize);

pub const ASYNC: Table = Table(80, 416, 4);
pub const NUMBER: Table = Table(96, 448, 36);
pub const MAPPING: Table = Table(112, 736, 3);
pub const SEQUENCE: Table = Table(104, 760, 10);
pub const BUFFER: Table = Table(160, 840, 2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(Option<Table>, usize);

pub const fn direct(offset: usize) -> Place {
    Place(None, offset)
}

pub const DEALLOC: Place = direct(48);
pub const VECTORCALL_OFFSET: Place = direct(56);
pub const GET_BY_C_NAME: Place = direct(64);
pub const SET_BY_C_NAME: Place = direct(72);
pub const REPR: Place = direct(88);
pub const HASH: Place = direct(120);
pub const CALL: Place = direct(128);
pub const STR: Place = direct(136);
pub const GET_ATTRIBUTE: Place = direct(144);
pub const SET_ATTRIBUTE: Place = direct(152);
pub const DOC: Place = direct(176);
pub const TRAVERSE: Place = direct(184);
pub const CLEAR: Place = direct(192);
pub const COMPARE: Place = direct(200);
pub const METHODS: Place = direct(232);
pub const MEMBERS: Place = direct(240);
pub const ACCESSORS: Place = direct(248);
pub const BASE: Place = direct(256);
pub const GET: Place = direct(272);
pub const INIT: Place = direct(296);
pub const ALLOC: Place = direct(304);
pub const NEW: Place = direct(312);
pub const FREE: Place = direct(320);
pub const BASES: Place = direct(336);
pub const MRO: Place = direct(344);
pub const IS_GC: Place = direct(328);
pub const VECTORCALL: Place = direct(400);
/// Only in a heap type.
pub const TOKEN: Place = direct(904);
pub const SEND: Place = ASYNC.at(24);
pub const ITEM: Place = SEQUENCE.at(24);
pub const ASSIGN_ITEM: Place = SEQUENCE.at(40);
pub const POWER: Place = NUMBER.at(40);
pub const GET_BUFFER: Place = BUFFER.at(0);
pub const RELEASE_BUFFER: Place = BUFFER.at(8);

fn word(class: &Type, offset: usize) -> *mut *const c_void {
    pointer(&class.as_value()).wrapping_byte_add(offset).cast()
}

impl Table {
    pub const fn at(self, offset: usize) -> Place {
        Place(Some(self), offset)
    }

    /// Points a heap type at the tables inside it.
    pub unsafe fn embed_all(class: &Type) {
        for Self(pointer, offset, _) in [ASYNC, NUMBER, MAPPING, SEQUENCE, BUFFER] {
            if (*word(class, pointer)).is_null() {
                *word(class, pointer) = word(class, offset).cast();
            }
        }
    }
}

impl Place {
    #[inline]
    pub unsafe fn read(self, class: &Type) -> *const c_void {
        match self.0.map(|table| *word(class, table.0)) {
            None => *word(class, self.1),
            Some(table) if table.is_null() => null(),
            Some(table) => *table.byte_add(self.1).cast(),
        }
    }

    pub unsafe fn has_table(self, class: &Type) -> bool {
        self.0.is_none_or(|table| !(*word(class, table.0)).is_null())
    }

    /// `F` is the type of the slot's functions.
    #[inline]
    pub unsafe fn function<F: Copy>(self, class: &Type) -> Option<F> {
        std::mem::transmute_copy(&self.read(class))
    }

    /// A static type that lacks the table is given one, for good.
    pub unsafe fn write(self, class: &Type, contents: *const c_void) {
        if self.read(class) == contents {
            return;
        }
        let Some(Table(pointer, _, words)) = self.0 else { return *word(class, self.1) = contents };
        if (*word(class, pointer)).is_null() {
            *word(class, pointer) = vec![0usize; words].leak().as_mut_ptr().cast();
        }
        *(*word(class, pointer)).byte_add(self.1).cast_mut().cast() = contents;
    }

    /// Takes the base's, unless the class has its own.
    pub unsafe fn inherit(self, class: &Type, base: &Type) {
        if self.read(class).is_null() {
            self.write(class, self.read(base));
        }
    }
}
