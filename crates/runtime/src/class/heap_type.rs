//! The memory of a class made at run time, and the layout of its instances.
#![allow(unsafe_code)]

use super::instance::{self, DictPlace, InstanceLayout};
use super::{RawType, TypeInfo, flags};
use crate::native::PyMemberDef;
use crate::object::lifecycle;
use crate::prelude::*;
use std::cell::RefCell;
use std::ffi::CString;
use std::ptr;

const WORD: usize = size_of::<Value>();
/// Where `ht_name` lies in CPython's `PyHeapTypeObject`.
const HEAP_FIELDS_OFFSET: usize = 856;

/// The fields that only heap types have. They are valid when zeroed.
#[repr(C)]
pub struct HeapFields {
    pub name: Field<Option<Ref<Str>>>,
    /// The names of the class's own `__slots__`, in the order of their offsets.
    pub slots: Field<Option<Ref<Tuple>>>,
    pub qualname: Field<Option<Ref<Str>>>,
    /// Every string that `tp_name` or `tp_doc` has pointed to.
    #[allow(clippy::box_collection)]
    c_names: std::cell::OnceCell<Box<RefCell<Vec<CString>>>>,
    /// The extension module that made the class.
    pub module: Field<Option<Value>>,
    /// What a native metaclass records about the class.
    pub metadata: Field<Option<Value>>,
}

/// What the instances of a new class have beyond those of its base.
#[derive(Default)]
pub struct Additions {
    pub slots: Vec<Ref<Str>>,
    pub dict: bool,
    pub weak_references: bool,
    /// The fields of a class that C defines, whose offsets it has chosen itself.
    pub foreign_members: Vec<PyMemberDef>,
}

impl Type {
    pub fn heap_fields(&self) -> Option<&HeapFields> {
        // SAFETY: a heap type has the size of a `PyHeapTypeObject`, and was zeroed when it was allocated.
        self.is_heap_type().then(|| unsafe { &*ptr::from_ref(self.object()).byte_add(HEAP_FIELDS_OFFSET).cast() })
    }

    /// # Safety
    /// The type is being destroyed.
    pub(super) unsafe fn drop_heap_fields(&self) {
        // SAFETY: the caller's promise.
        self.heap_fields().inspect(|&fields| unsafe { ptr::from_ref(fields).cast_mut().drop_in_place() });
    }

    pub fn set_flag(&self, flag: u64, is_set: bool) {
        assert!(self.info().spec.is_none(), "built-in types never change");
        self.raw().flags.set(self.raw().flags.get() & !flag | if is_set { flag } else { 0 });
    }

    /// Sets the name of a heap type.
    pub fn rename(&self, vm: &Vm, name: &Str) -> PyResult<()> {
        self.set_c_name(vm, name.utf8(vm)?)?;
        self.heap_fields().inspect(|fields| fields.name.set(Some(name.to_ref())));
        Ok(())
    }

    /// Sets the name that error messages use for a heap type.
    pub fn set_c_name(&self, vm: &Vm, name: &str) -> PyResult<()> {
        let name =
            CString::new(name).map_err(|_| error!(vm, ValueError, "type name must not contain null characters"))?;
        if let Some(name) = self.keep_c_string(name) {
            // SAFETY: the string stays for as long as the type does, and no reference to the field is held.
            unsafe { (*self.raw_pointer()).name = name };
        }
        Ok(())
    }

    /// An equal string that lasts as long as this heap type.
    pub fn keep_c_string(&self, text: CString) -> Option<*const std::ffi::c_char> {
        let mut kept = self.heap_fields()?.c_names.get_or_init(Box::default).borrow_mut();
        let position = kept.iter().position(|other| *other == text).unwrap_or_else(|| {
            kept.push(text);
            kept.len() - 1
        });
        Some(kept[position].as_ptr())
    }

    /// The fields that a heap type adds to its instances. As in CPython, they follow the type object.
    pub fn own_members(&self) -> &[PyMemberDef] {
        let start = ptr::from_ref(self.object()).wrapping_byte_add(self.object().class().raw().basic_size as usize);
        // SAFETY: `allocate` has put that many there.
        unsafe {
            std::slice::from_raw_parts(start.cast(), if self.is_heap_type() { self.raw().size as usize } else { 0 })
        }
    }

    /// `tp_doc`, which only C sets.
    pub fn c_doc(&self) -> Option<std::borrow::Cow<'_, str>> {
        let doc = self.raw().c_collector_slots[0];
        // SAFETY: it is null, or a C string that lasts as long as the type.
        (!doc.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(doc.cast()) }.to_string_lossy())
    }

    pub fn instances_have_dict(&self) -> bool {
        self.info().instances.dict != DictPlace::Nowhere || self.derives_from::<Self>()
    }

    /// A nameless class without an MRO, whose instances extend those of `base`.
    pub fn allocate(vm: &Vm, metaclass: &Self, base: &Self, additions: &Additions) -> PyResult<Ref<Self>> {
        let (layout, inherited) = (base.info().layout, &base.info().instances);
        let (mut size, mut slots, mut dict) = (base.raw().basic_size as usize, inherited.slots.clone(), inherited.dict);
        let mut add_word = || {
            size = size.next_multiple_of(WORD) + WORD;
            size - WORD
        };
        assert!(additions.slots.is_empty() || base.raw().item_size == 0);
        let mut members = additions.foreign_members.clone();
        for name in &additions.slots {
            let (name, offset) = (name.utf8(vm)?.as_ptr().cast(), add_word());
            slots.push(offset.try_into().map_err(|_| vm.memory_error())?);
            members.push(PyMemberDef {
                name,
                kind: PyMemberDef::OBJECT,
                offset: offset as isize,
                flags: 0,
                doc: ptr::null(),
            });
        }
        if additions.dict && !base.instances_have_dict() {
            dict = if base.raw().item_size == 0 { DictPlace::Inline(add_word()) } else { DictPlace::BlockEnd };
        }
        // A zeroed member ends the list.
        let room = if members.is_empty() { 0 } else { (members.len() + 1) * size_of::<PyMemberDef>() };
        let own_size = metaclass.raw().basic_size as usize;
        let object = lifecycle::allocate_subclass_instance(vm, metaclass, &Self::SPEC.layout, own_size + room)?;
        let mut flags = base.raw().flags.get() & flags::INHERITED;
        flags |= flags::HEAP_TYPE | flags::SUBCLASSABLE | flags::HAVE_GC | flags::READYING;
        flags |= if additions.weak_references { flags::WEAKREF } else { 0 };
        flags |= if matches!(dict, DictPlace::Inline(_) | DictPlace::BlockEnd) { flags::MANAGED_DICT } else { 0 };
        let info = Box::into_raw(TypeInfo::dynamic(layout, InstanceLayout::new(dict, slots)));
        let mut raw = RawType::new(info, &layout, flags);
        (raw.basic_size, raw.item_size) = (size as isize, base.raw().item_size);
        raw.dict_offset = if flags & flags::MANAGED_DICT == 0 { base.raw().dict_offset } else { -1 };
        raw.weaklist_offset = base.raw().weaklist_offset;
        raw.dealloc = lifecycle::dealloc_instance;
        base.object().header().retain();
        raw.base.set(base.object());
        // SAFETY: the block is a zeroed heap type, and this completes it.
        let class = unsafe {
            if !members.is_empty() {
                let start = object.byte_add(own_size).cast::<PyMemberDef>().as_ptr();
                start.copy_from(members.as_ptr(), members.len());
                (raw.size, raw.c_member_slots[3]) = (members.len() as isize, start.cast());
            }
            (&raw mut (*object.cast::<Obj<Self>>().as_ptr()).payload).write(Self::from_raw(raw));
            Ref::<Self>::from_raw(RawValue::from_pointer(object.as_ptr()))
        };
        let names = vm.new_tuple(additions.slots.iter().map(|name| name.to_value()));
        class.heap_fields().inspect(|fields| fields.slots.set(Some(names)));
        Ok(class)
    }

    /// The nearest class that adds fields to its instances, other than a dict.
    pub fn solid_base(&self) -> &Self {
        let fields =
            |class: &Self| (class.info().layout.owner, class.info().layout.size, class.info().instances.slots.len());
        let ancestors = std::iter::successors(Some(self), |class| class.base());
        ancestors.take_while(|class| fields(class) == fields(self)).last().unwrap_or(self)
    }

    fn slot_names(&self) -> Vec<String> {
        let ancestors = std::iter::successors(Some(self), |class| class.base());
        let groups = ancestors.filter_map(|class| class.heap_fields()?.slots.get());
        groups
            .flat_map(|names| {
                names.iter().filter_map(Value::downcast::<Str>).map(ToString::to_string).collect::<Vec<_>>()
            })
            .collect()
    }

    /// Checks that instances of the two classes are laid out alike, so that one can stand in for the other.
    fn check_interchangeable(&self, vm: &Vm, new: &Self, attribute: &str) -> PyResult<()> {
        let (old_name, new_name) = (self.name(), new.name());
        if self.has_flag(flags::HAVE_GC) != new.has_flag(flags::HAVE_GC) {
            raise!(vm, TypeError, "{attribute} assignment: '{new_name}' deallocator differs from '{old_name}'");
        }
        let shape = |class: &Self| {
            let (info, is_weak) = (class.info(), class.has_flag(flags::WEAKREF));
            let slots = (info.instances.slots.clone(), class.slot_names());
            let adds_slots = !info.instances.slots.is_empty();
            let extended =
                class.solid_base().base().filter(|_| adds_slots).map(|base| ptr::from_ref(base.solid_base()));
            (info.layout.owner, extended, class.raw().basic_size, info.instances.dict, is_weak, slots)
        };
        if shape(self) != shape(new) {
            raise!(vm, TypeError, "{attribute} assignment: '{new_name}' object layout differs from '{old_name}'");
        }
        Ok(())
    }

    /// Replaces the base of a heap type, and returns the old one.
    pub(super) fn replace_base(&self, vm: &Vm, base: &Self) -> PyResult<Option<Ref<Self>>> {
        let Some(old) = self.base().filter(|_| self.is_heap_type()) else { return Ok(None) };
        old.check_interchangeable(vm, base, "__bases__")?;
        base.object().header().retain();
        // SAFETY: a heap type owns a reference to its base.
        Ok(Some(unsafe { Ref::from_raw(RawValue::from_pointer(self.raw().base.replace(base.object()))) }))
    }

    /// `object.__class__ = self`.
    pub fn adopt(&self, vm: &Vm, object: &Value) -> PyResult<()> {
        let classes = [object.class(), self];
        let are_mutable = classes.iter().all(|class| !class.has_flag(flags::IMMUTABLE));
        if !are_mutable && !classes.iter().all(|class| class.derives_from::<Module>()) {
            raise!(vm, TypeError, "__class__ assignment only supported for mutable types or ModuleType subclasses");
        }
        object.class().check_interchangeable(vm, self, "__class__")?;
        // Cached lookups on a class take its metaclass for granted.
        object.downcast::<Self>().inspect(|class| class.invalidate(vm));
        if object.class().is_described_to_c() {
            self.describe_to_c(vm);
        }
        // SAFETY: the layouts were just compared.
        unsafe { instance::change_class(vm, object, self) }
    }
}
