//! Where an instance keeps its attributes.
//!
//! ```text
//! header | native payload | __slots__ ... | storage word | inline attributes ...
//! ```
//!
//! A class numbers the attribute names of its instances in the order it first sees them, and each number is a slot
//! after the instance's fixed part; an absent attribute is a null slot. So a cache or compiled code that has checked the
//! class needs no other check, and that one holds across calls. The storage word says how the slots are used:
//!
//! - A small number: the offset past the last slot filled. They were filled in order, so it is also the dict's order.
//! - A pointer with its low bit set: a list of the slots in the order they were filled.
//! - A pointer to a dict, which holds the attributes instead, for good. All slots are null.
//!
//! Instances of variable size have no inline attributes, and their storage word is the last word of their block.
#![allow(unsafe_code)]

use crate::heap::{self, MAX_SMALL_SIZE};
use crate::object::{Header, Trace, Visitor};
use crate::prelude::*;
use std::cell::{Cell, RefCell};
use std::ptr;

const WORD: usize = size_of::<Value>();
/// The inline slots of a class that gives no hint of how many it needs.
const DEFAULT_SLOTS: usize = 4;
/// Storage words up to this are offsets.
pub const MAX_FILLED_OFFSET: usize = MAX_SMALL_SIZE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DictPlace {
    Nowhere,
    /// A field of the native payload, which traces and drops it.
    Native(usize),
    /// A storage word that a `class` statement added, with inline attributes after the fixed part.
    Inline(usize),
    BlockEnd,
}

pub struct InstanceLayout {
    pub dict: DictPlace,
    /// The offsets of the `__slots__` of the class and its bases.
    pub slots: Vec<u32>,
    /// The interned names of the inline attributes, if the class can have any. Built-in classes cannot, and must have
    /// no cell here: threads share them, and even a borrow is a write.
    names: Option<RefCell<Vec<Ref<Str>>>>,
    /// The size of new instances, which grows with `names`; zero before the first.
    size: Cell<usize>,
    /// No instance is smaller than this.
    least_size: Cell<usize>,
    /// Whether any instance has had a real dict. Until then, no name outside `names` can hide a method.
    has_had_dict: Cell<bool>,
}

impl InstanceLayout {
    pub const fn native(dict_offset: usize) -> Self {
        Self::new(if dict_offset == 0 { DictPlace::Nowhere } else { DictPlace::Native(dict_offset) }, Vec::new())
    }

    pub const fn new(dict: DictPlace, slots: Vec<u32>) -> Self {
        let has_had_dict = Cell::new(matches!(dict, DictPlace::Native(_) | DictPlace::BlockEnd));
        Self {
            dict,
            slots,
            names: if matches!(dict, DictPlace::Inline(_)) { Some(RefCell::new(Vec::new())) } else { None },
            size: Cell::new(0),
            least_size: Cell::new(usize::MAX),
            has_had_dict,
        }
    }

    /// The bytes to allocate for an instance of `class` whose native part takes `native_size`.
    #[inline]
    pub fn allocation_size(&self, class: &Type, native_size: usize) -> usize {
        let fixed = native_size.max(class.raw().basic_size as usize);
        match self.dict {
            DictPlace::Inline(_) if self.size.get() == 0 => self.choose_size(class),
            DictPlace::Inline(_) => self.size.get().max(fixed),
            DictPlace::BlockEnd => fixed.saturating_add(2 * WORD - 1) & !(WORD - 1),
            _ => fixed,
        }
    }

    /// The compiler records the attributes that a class's methods assign through `self`. That leaves out an `__init__`
    /// that was generated afterwards, as a dataclass's is, so its parameters stand for its attributes.
    #[cold]
    fn choose_size(&self, class: &Type) -> usize {
        let (vm, mut expected) = (Vm::current(), rustc_hash::FxHashSet::default());
        for ancestor in class.mro(vm).iter().filter_map(Value::downcast::<Type>).filter(|class| class.is_heap_type()) {
            let names = ancestor.dict(vm).get_str(name!(vm, "__static_attributes__"));
            expected
                .extend(names.iter().filter_map(Value::exact::<Tuple>).flat_map(|names| names.iter().map(Value::raw)));
        }
        let initialiser = class.lookup(vm, name!(vm, "__init__")).and_then(|method| method.into_ref::<Function>().ok());
        if let Some(code) = initialiser.map(|method| method.code.get()) {
            let parameters = code.local_names().iter().take(code.parameter_count() as usize).skip(1).map(Value::raw);
            expected.extend(parameters.filter(|&parameter| code.names().iter().any(|name| name.raw() == parameter)));
        }
        let slots = if expected.is_empty() { DEFAULT_SLOTS } else { expected.len() }.max(self.name_count());
        let fixed = class.raw().basic_size as usize;
        self.size.set((fixed + slots * WORD).next_multiple_of(heap::GRANULE).min(MAX_SMALL_SIZE).max(fixed));
        // An instance of another class may have been given this one already.
        if self.least_size.replace(self.least_size.get().min(self.size.get())) != usize::MAX {
            class.invalidate(vm);
        }
        self.size.get()
    }

    /// The offset of the slot for an interned name, if the class has given it one.
    #[inline]
    pub fn inline_offset(&self, class: &Type, name: &Str) -> Option<usize> {
        let position = self.names.as_ref()?.borrow().iter().position(|other| other.same_object(name.object()))?;
        Some(class.raw().basic_size as usize + position * WORD)
    }

    /// Whether every instance is large enough to have the slot at `offset`. It holds while the class's version does.
    pub fn all_instances_have(&self, offset: usize) -> bool {
        offset + WORD <= self.least_size.get()
    }

    /// It stays false while the class's version stands.
    #[inline]
    pub fn may_have_dict(&self) -> bool {
        self.has_had_dict.get()
    }

    fn name_count(&self) -> usize {
        self.names.as_ref().map_or(0, |names| names.borrow().len())
    }

    fn add_name(&self, vm: &Vm, class: &Type, name: &Str) -> Option<usize> {
        let offset = class.raw().basic_size as usize + self.name_count() * WORD;
        if offset + WORD > MAX_SMALL_SIZE {
            return None;
        }
        // Caches take it that a class attribute whose name has no slot cannot be hidden.
        if class.lookup(vm, name).is_some() {
            class.invalidate(vm);
        }
        class.forget_shortcut(vm, name);
        self.names.as_ref()?.borrow_mut().push(name.to_ref());
        if self.size.get() != 0 {
            self.size.set(self.size.get().max((offset + WORD).next_multiple_of(heap::GRANULE)));
        }
        Some(offset)
    }

    fn note_dict(&self, vm: &Vm, class: &Type) {
        if !self.has_had_dict.get() {
            self.has_had_dict.set(true);
            class.invalidate(vm);
        }
    }
}

/// The slot at `offset`.
///
/// # Safety
/// The object has a slot for a value there.
#[inline(always)]
pub unsafe fn slot_at(object: &Header, offset: usize) -> &Field<Option<Value>> {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::from_ref(object).byte_add(offset).cast() }
}

/// An object that can have attributes of its own.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    object: &'a Header,
    word: &'a Cell<usize>,
}

impl<'a> Attributes<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Option<Self> {
        Self::of_object(value.header()?)
    }

    #[inline]
    fn of_object(object: &'a Header) -> Option<Self> {
        let offset = match object.class().info().instances.dict {
            DictPlace::Nowhere => return None,
            DictPlace::Native(offset) | DictPlace::Inline(offset) => offset,
            // SAFETY: instances of such classes are heap blocks.
            DictPlace::BlockEnd => (unsafe { heap::usable_size(ptr::from_ref(object).cast()) }) - WORD,
        };
        // SAFETY: the class says that the storage word is there.
        Some(Self { object, word: unsafe { &*ptr::from_ref(object).byte_add(offset).cast() } })
    }

    fn layout(self) -> &'a InstanceLayout {
        &self.object.class().info().instances
    }

    /// The field that holds the dict, if there is one.
    #[inline]
    fn dict_field(self) -> Option<&'a Field<Option<Ref<Dict>>>> {
        let word = self.word.get();
        // SAFETY: such a word is an owning pointer to a dict.
        (word > MAX_FILLED_OFFSET && word & 1 == 0).then(|| unsafe { &*ptr::from_ref(self.word).cast() })
    }

    fn order(self) -> Option<*mut Vec<u16>> {
        (self.word.get() & 1 != 0).then(|| ptr::with_exposed_provenance_mut(self.word.get() - 1))
    }

    /// Calls `visit` with the offset of each inline slot that may be filled, in the dict's order.
    #[inline]
    fn for_each_offset(self, word: usize, mut visit: impl FnMut(usize)) {
        if word <= MAX_FILLED_OFFSET {
            (self.object.class().raw().basic_size as usize / WORD..word / WORD).for_each(|index| visit(index * WORD));
        } else if word & 1 != 0 {
            // SAFETY: such a word owns a list; callers either run no Python code or have taken the word.
            unsafe { &*ptr::with_exposed_provenance::<Vec<u16>>(word - 1) }
                .iter()
                .for_each(|&offset| visit(offset.into()));
        }
    }

    #[inline]
    fn slot(self, offset: usize) -> Option<&'a Field<Option<Value>>> {
        // SAFETY: an object with inline attributes is a heap block, all of it slots after the fixed part.
        unsafe {
            let fits = self.layout().all_instances_have(offset)
                || offset < heap::usable_size(ptr::from_ref(self.object).cast());
            fits.then(|| slot_at(self.object, offset))
        }
    }

    /// The dict, if one has been made.
    #[inline]
    pub fn existing_dict(self) -> Option<Ref<Dict>> {
        self.dict_field()?.get()
    }

    /// The address of the dict pointer, for C. Call [`Self::dict`] first.
    pub fn dict_address(self) -> *mut usize {
        self.word.as_ptr()
    }

    /// The attribute called `name`, which is interned if any string equal to it is.
    #[inline]
    pub fn get(self, vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
        self.get_at(vm, name, self.layout().inline_offset(self.object.class(), name))
    }

    /// [`Self::get`], given the offset of the name's slot if it has one.
    #[inline(always)]
    pub(crate) fn get_at(self, vm: &Vm, name: &Str, offset: Option<usize>) -> PyResult<Option<Value>> {
        match self.existing_dict() {
            Some(dict) => dict.get(vm, &name.as_value()),
            None => Ok(offset.and_then(|offset| self.slot(offset)?.get())),
        }
    }

    pub fn set(self, vm: &Vm, name: &Str, value: Value) -> PyResult<()> {
        self.set_at(vm, name, None, value)
    }

    /// [`Self::set`], given the offset of the name's slot if that is known.
    #[inline]
    pub(crate) fn set_at(self, vm: &Vm, name: &Str, offset: Option<usize>, value: Value) -> PyResult<()> {
        let (class, layout) = (self.object.class(), self.layout());
        if matches!(layout.dict, DictPlace::Inline(_)) && self.dict_field().is_none() && name.is_interned() {
            let offset =
                offset.or_else(|| layout.inline_offset(class, name)).or_else(|| layout.add_name(vm, class, name));
            if let Some((offset, slot)) = offset.and_then(|offset| Some((offset, self.slot(offset)?))) {
                if slot.is_none() {
                    self.note_filled(offset);
                }
                slot.set(Some(value));
                return Ok(());
            }
        }
        self.dict(vm)?.set(vm, name.to_value(), value)
    }

    fn note_filled(self, offset: usize) {
        if self.word.get() <= offset {
            return self.word.set(offset + WORD);
        }
        let order = self.order().unwrap_or_else(|| {
            let mut order = Box::<Vec<u16>>::default();
            self.for_each_offset(self.word.get(), |offset| order.push(offset as u16));
            let order = Box::into_raw(order);
            self.word.set(order.expose_provenance() + 1);
            order
        });
        // SAFETY: the word owns the list, and no Python code runs here.
        let order = unsafe { &mut *order };
        order.retain(|&other| usize::from(other) != offset);
        order.push(offset as u16);
    }

    /// Returns whether the attribute existed.
    pub fn delete(self, vm: &Vm, name: &Str) -> PyResult<bool> {
        let removed = match self.existing_dict() {
            Some(dict) => dict.remove(vm, &name.as_value())?,
            None => self.layout().inline_offset(self.object.class(), name).and_then(|offset| self.slot(offset)?.take()),
        };
        Ok(removed.is_some())
    }

    /// A copy of the attributes, which leaves them where they are.
    pub fn to_dict(self, vm: &Vm) -> PyResult<Ref<Dict>> {
        if let Some(dict) = self.existing_dict() {
            return dict.copy(vm);
        }
        let (dict, mut outcome) = (Dict::new(vm), Ok(()));
        let Some(names) = &self.layout().names else { return Ok(dict) };
        let (names, first) = (names.borrow(), self.object.class().raw().basic_size as usize);
        if self.word.get() != 0 {
            dict.reserve(vm, self.order().map_or_else(|| (self.word.get() - first) / WORD, |_| names.len()))?;
        }
        self.for_each_offset(self.word.get(), |offset| {
            if let (Some(value), Ok(())) = (self.slot(offset).and_then(Field::get), &outcome) {
                let name = &names[(offset - first) / WORD];
                outcome = dict.insert_absent(vm, name.to_value(), name.hash(), value);
            }
        });
        outcome.map(|()| dict)
    }

    /// `__dict__`, which from now on holds the attributes.
    pub fn dict(self, vm: &Vm) -> PyResult<Ref<Dict>> {
        if let Some(dict) = self.existing_dict() {
            return Ok(dict);
        }
        let dict = self.to_dict(vm)?;
        self.set_dict(vm, Some(dict.clone()));
        Ok(dict)
    }

    pub fn set_dict(self, vm: &Vm, dict: Option<Ref<Dict>>) {
        self.layout().note_dict(vm, self.object.class());
        // C may own the field.
        let is_read_by_c = !self.object.is_private() && matches!(self.layout().dict, DictPlace::Native(_));
        dict.iter().filter(|_| is_read_by_c).for_each(|dict| drop(crate::exposure::expose(vm, dict.to_value())));
        let mut released = smallvec::SmallVec::<[Value; 16]>::new();
        self.replace_word(dict.map_or(0, |dict| Value::from(dict).into_raw().0 as usize), |value| released.push(value));
    }

    /// Hands everything that the old word owned to `release`.
    #[inline]
    fn replace_word(self, new: usize, mut release: impl FnMut(Value)) {
        let (order, has_dict) = (self.order(), self.dict_field().is_some());
        let word = self.word.replace(new);
        // SAFETY: the old word owned its slots, its list or its dict, and is gone from the object.
        unsafe {
            self.for_each_offset(word, |offset| slot_at(self.object, offset).take().into_iter().for_each(&mut release));
            if let Some(order) = order {
                drop(Box::from_raw(order));
            } else if has_dict {
                release(Value::from_raw(RawValue(word as u64)));
            }
        }
    }
}

/// Assigns `__class__`.
///
/// # Safety
/// Both classes have the same native layout, `__slots__` and dict place; heap types unless the object is a module.
pub unsafe fn change_class(vm: &Vm, value: &Value, class: &Type) -> PyResult<()> {
    let Some(object) = value.header() else { return Ok(()) };
    let layout = &class.info().instances;
    if let Some(attributes) = Attributes::of(value).filter(|_| matches!(layout.dict, DictPlace::Inline(_))) {
        attributes.dict(vm)?;
        layout.note_dict(vm, class);
        // SAFETY: an object with inline attributes is a heap block.
        let size = unsafe { heap::usable_size(ptr::from_ref(object).cast()) };
        if size < layout.least_size.get() {
            layout.least_size.set(size);
            class.invalidate(vm);
        }
    }
    // Compiled code takes it that an object keeps its class across calls.
    if object.class().is_heap_type() {
        object.class().will_lose_instance(vm);
    }
    class.object().header().retain();
    // SAFETY: the object owned a reference to its old class.
    unsafe { Header::release(object.class.replace(class.object()).cast_mut().cast()) };
    Ok(())
}

/// Visits the class of an instance of a heap type, and the attributes that its native payload does not own.
#[inline]
pub(crate) fn trace(object: &Header, visitor: &mut Visitor) {
    let layout = &object.class().info().instances;
    visitor.visit(&object.class().as_value());
    // SAFETY: the offsets are those of the object's own slots.
    let mut visit_slot = |offset| unsafe { slot_at(object, offset) }.trace(visitor);
    layout.slots.iter().for_each(|&offset| visit_slot(offset as usize));
    if let Some(attributes) = Attributes::of_object(object).filter(|_| !matches!(layout.dict, DictPlace::Native(_))) {
        attributes.for_each_offset(attributes.word.get(), visit_slot);
        attributes.dict_field().inspect(|dict| dict.trace(visitor));
    }
}

/// Releases the attributes of an instance of a heap type.
#[inline(always)]
pub(crate) fn clear(object: &Header) {
    let layout = &object.class().info().instances;
    // SAFETY: the offsets are those of the object's own slots.
    layout.slots.iter().for_each(|&offset| unsafe { slot_at(object, offset as usize) }.set(None));
    if let Some(attributes) = Attributes::of_object(object).filter(|_| !matches!(layout.dict, DictPlace::Native(_))) {
        attributes.replace_word(0, drop);
    }
}
