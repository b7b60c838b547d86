//! A type object: CPython's `PyTypeObject`, with our own description of the type behind `tp_cache`.
//!
//! A built-in type is an immortal static that all interpreters share. Its dict and subclasses are in a per-interpreter
//! [`TypeState`]; a heap type, or a static one defined in C, carries that state itself.
#![allow(unsafe_code)]

use super::instance::InstanceLayout;
use super::slot::{self, Erased, Slot, SlotEntry};
use super::{ClassSpec, Layout, TypeState, flags};
use crate::object::{Header, Trace, Visitor};
use crate::prelude::*;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The fields of `PyTypeObject` after the header. Those that only C uses are opaque here.
#[repr(C)]
pub struct RawType {
    pub size: isize,
    pub name: *const c_char,
    pub basic_size: isize,
    pub item_size: isize,
    pub dealloc: unsafe extern "C" fn(*mut Header),
    /// `tp_vectorcall_offset` to `tp_as_buffer`.
    pub c_slots: [*const c_void; 14],
    pub flags: Cell<u64>,
    /// `tp_doc` to `tp_richcompare`.
    pub c_collector_slots: [*const c_void; 4],
    pub weaklist_offset: isize,
    /// `tp_iter` to `tp_getset`.
    pub c_member_slots: [*const c_void; 5],
    /// Owned by a heap type.
    pub base: Cell<*const Obj<Type>>,
    pub dict: Field<Option<Ref<Dict>>>,
    pub c_descriptor_slots: [*const c_void; 2],
    pub dict_offset: isize,
    /// `tp_init` to `tp_is_gc`.
    pub c_construction_slots: [*const c_void; 5],
    pub bases: Field<Option<Ref<Tuple>>>,
    pub mro: Field<Option<Ref<Tuple>>>,
    /// Owned by a heap type.
    pub info: *const TypeInfo,
    pub c_unused: [*const c_void; 3],
    /// Zero, or a number that stands for this type with its present attributes and for nothing else, ever.
    pub version: AtomicU32,
    pub c_late_slots: [*const c_void; 3],
}

/// The class of classes.
#[builtin(name = "type", export = "PyType_Type", resident, manual_trace, subclassable, weakref,
    flags = flags::TYPE_SUBCLASS, size = 936)]
pub struct Type(UnsafeCell<RawType>);

const _: () = {
    assert!(size_of::<Obj<Type>>() == 416);
    assert!(16 + offset_of!(RawType, flags) == 168 && 16 + offset_of!(RawType, base) == 256);
    assert!(16 + offset_of!(RawType, info) == 352 && 16 + offset_of!(RawType, version) == 384);
};

/// What we know of a type beyond CPython's fields.
#[repr(C)]
pub struct TypeInfo {
    slots: [Cell<Option<Erased>>; slot::COUNT],
    pub layout: Layout,
    pub instances: InstanceLayout,
    /// For a built-in type.
    pub spec: Option<&'static ClassSpec>,
    /// For a built-in type, where each interpreter keeps its state; zero until one first needs it.
    pub(super) state_index: AtomicU32,
    /// A version, and below it what `isinstance` has found out about the class with that version.
    pub(crate) check_traits: AtomicU64,
    /// For any other type.
    pub(super) state: Option<Box<TypeState>>,
}

// SAFETY: only the descriptions of built-in types are shared, and of those only the atomics are ever written.
unsafe impl Sync for TypeInfo {}

impl TypeInfo {
    pub const fn new(spec: &'static ClassSpec) -> Self {
        Self {
            // SAFETY: `Cell` is transparent.
            slots: unsafe {
                std::mem::transmute::<[Option<Erased>; slot::COUNT], [Cell<Option<Erased>>; slot::COUNT]>(spec.slots)
            },
            layout: spec.layout,
            instances: InstanceLayout::native(spec.dict_offset),
            spec: Some(spec),
            state_index: AtomicU32::new(0),
            check_traits: AtomicU64::new(u64::MAX),
            state: None,
        }
    }

    /// The description of a type made at run time. Its slots start empty.
    pub fn dynamic(layout: Layout, instances: InstanceLayout) -> Box<Self> {
        let (slots, state_index) = ([const { Cell::new(None) }; slot::COUNT], AtomicU32::new(0));
        let check_traits = AtomicU64::new(u64::MAX);
        Box::new(Self { slots, layout, instances, spec: None, state_index, check_traits, state: Some(Box::default()) })
    }
}

#[repr(transparent)]
pub struct StaticType(Obj<Type>);

// SAFETY: a built-in type is immortal, and only its version, an atomic, is written while interpreters run.
unsafe impl Sync for StaticType {}

impl StaticType {
    pub const fn new(spec: &'static ClassSpec, info: &'static TypeInfo, metaclass: *const Self) -> Self {
        let mut raw = RawType::new(info, &spec.layout, spec.flags & !flags::UNHASHABLE);
        raw.name = spec.name.as_ptr().cast();
        raw.base = Cell::new(spec.base.cast());
        raw.dict_offset = spec.dict_offset as isize;
        Self(Obj { header: Header::immortal(metaclass), payload: Type(UnsafeCell::new(raw)) })
    }

    #[inline(always)]
    pub fn get(&self) -> &Type {
        &self.0
    }
}

impl RawType {
    /// A nameless type without a base.
    pub const fn new(info: *const TypeInfo, layout: &Layout, flags: u64) -> Self {
        Self {
            size: 0,
            name: c"".as_ptr(),
            basic_size: layout.size as isize,
            item_size: layout.item_size as isize,
            dealloc: layout.dealloc,
            c_slots: [ptr::null(); _],
            flags: Cell::new(flags),
            c_collector_slots: [ptr::null(); _],
            weaklist_offset: 0,
            c_member_slots: [ptr::null(); _],
            base: Cell::new(ptr::null()),
            dict: Field::new(None),
            c_descriptor_slots: [ptr::null(); _],
            dict_offset: 0,
            c_construction_slots: [ptr::null(); _],
            bases: Field::new(None),
            mro: Field::new(None),
            info,
            c_unused: [ptr::null(); _],
            version: AtomicU32::new(0),
            c_late_slots: [ptr::null(); _],
        }
    }
}

impl Type {
    /// The payload of a heap type.
    ///
    /// # Safety
    /// It is moved straight into an object, and `raw.info` comes from [`TypeInfo::dynamic`].
    pub unsafe fn from_raw(raw: RawType) -> Self {
        Self(UnsafeCell::new(raw))
    }

    #[inline(always)]
    pub fn raw(&self) -> &RawType {
        // SAFETY: plain fields are written only through `raw_pointer`, whose users hold no reference meanwhile.
        unsafe { &*self.0.get() }
    }

    pub fn raw_pointer(&self) -> *mut RawType {
        self.0.get()
    }

    #[inline(always)]
    pub fn info(&self) -> &TypeInfo {
        // SAFETY: a type has its description before it has instances or is visible to Python.
        unsafe { &*self.raw().info }
    }

    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }

    /// The name for error messages: with its module if the type is native, unless that is `builtins`.
    pub fn name(&self) -> &str {
        // SAFETY: `tp_name` is a C string that lives as long as the type, even if the type is renamed.
        unsafe { CStr::from_ptr(self.raw().name) }.to_str().unwrap_or("?")
    }

    /// [`Self::name`] without the module.
    pub fn short_name(&self) -> &str {
        let name = self.name();
        name.rsplit_once('.').filter(|_| !self.is_heap_type()).map_or(name, |(_, short)| short)
    }

    #[inline(always)]
    pub fn has_flag(&self, flag: u64) -> bool {
        self.raw().flags.get() & flag != 0
    }

    #[inline(always)]
    pub fn is_heap_type(&self) -> bool {
        self.has_flag(flags::HEAP_TYPE)
    }

    /// Whether Rust code defines the class. One that C defines is not, although it may be no heap type either.
    #[inline(always)]
    pub fn is_builtin(&self) -> bool {
        self.has_flag(flags::STATIC_BUILTIN)
    }

    /// Cython gives a class a field for weak references only after making it ready.
    pub fn supports_weak_references(&self) -> bool {
        if self.raw().weaklist_offset > 0 {
            self.set_flag(flags::WEAKREF, true);
        }
        self.has_flag(flags::WEAKREF)
    }

    /// The base whose layout this type extends.
    #[inline(always)]
    pub fn base(&self) -> Option<&Self> {
        // SAFETY: a type keeps its base alive.
        unsafe { self.raw().base.get().as_ref() }.map(|base| &**base)
    }

    /// The version that caches compare with; zero matches nothing.
    #[inline(always)]
    pub fn current_version(&self) -> u32 {
        self.raw().version.load(Relaxed)
    }

    #[inline(always)]
    pub fn slot<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        self.erased_slot(slot.index()).map(|function| slot.restore(function))
    }

    #[inline(always)]
    pub(super) fn erased_slot(&self, index: usize) -> Option<Erased> {
        self.info().slots[index].get()
    }

    pub(super) fn set_erased_slot(&self, index: usize, function: Option<Erased>) {
        assert!(self.info().spec.is_none(), "built-in types never change");
        self.info().slots[index].set(function);
    }

    /// Fills a slot of a type defined in C.
    pub fn set_slot(&self, entry: SlotEntry) {
        self.set_erased_slot(entry.index, Some(entry.function));
    }

    /// Whether this type has not overridden the slot of `base`. A false answer may be wrong for a built-in subclass.
    #[inline]
    pub fn shares_slot<F: Copy>(&self, slot: Slot<F>, base: &Self) -> bool {
        self.erased_slot(slot.index()).map(Erased::address) == base.erased_slot(slot.index()).map(Erased::address)
    }

    #[inline(always)]
    pub fn derives_from<T: Class>(&self) -> bool {
        match const { T::SPEC.family } {
            0 => {
                self.is(T::class()) || const { T::SPEC.flags & flags::SUBCLASSABLE != 0 } && self.is_subtype(T::class())
            }
            family => self.has_flag(family),
        }
    }

    /// Whether `other` is in the MRO. `__subclasscheck__` is not consulted.
    #[inline]
    pub fn is_subtype(&self, other: &Self) -> bool {
        // SAFETY: comparing addresses runs no Python code.
        match unsafe { self.raw().mro.peek() } {
            Some(mro) => mro.iter().any(|class| class.same_word(&other.as_value())),
            None => std::iter::successors(Some(self), |class| class.base()).any(|class| class.is(other)),
        }
    }
}

impl Trace for Type {
    fn trace(&self, visitor: &mut Visitor) {
        let raw = self.raw();
        raw.dict.trace(visitor);
        raw.bases.trace(visitor);
        raw.mro.trace(visitor);
        self.heap_fields().inspect(|fields| [&fields.module, &fields.metadata].iter().for_each(|it| it.trace(visitor)));
        if let Some(base) = self.base() {
            visitor.visit(&base.as_value());
        }
    }

    /// The bases stay: instances that die later need them.
    fn clear_references(&self) {
        self.invalidate(Vm::current());
        self.raw().mro.set(None);
        self.heap_fields().inspect(|fields| fields.metadata.set(None));
    }
}

impl Drop for Type {
    fn drop(&mut self) {
        self.retire(Vm::current());
        // SAFETY: the type is being destroyed.
        unsafe { self.drop_heap_fields() };
        let raw = self.0.get_mut();
        // SAFETY: only heap types are dropped, and they own their description and their base.
        unsafe {
            drop((!raw.info.is_null()).then(|| Box::from_raw(raw.info.cast_mut())));
            drop(Value::from_nullable(RawValue::from_pointer(raw.base.get())));
        }
    }
}
