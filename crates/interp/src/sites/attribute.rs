//! Polymorphic inline caches for attributes, keyed by the version of the receiver's class.
#![allow(unsafe_code)]

use krait_runtime::class::instance::{Attributes, DictPlace, MAX_FILLED_OFFSET, slot_at};
use krait_runtime::class::{flags, slot};
use krait_runtime::exposure;
use krait_runtime::heap::Page;
use krait_runtime::native::{AttributeDef, AttributeDescriptor, FieldDescriptor};
use krait_runtime::object::Header;
use krait_runtime::prelude::*;
use krait_runtime::types::{ClassMethod, GlobalCell, Property, StaticMethod, TupleGetter};
use std::cell::Cell;
use std::rc::Rc;

const WAYS: usize = 6;
/// After this many evictions of entries that were still good, the site stops changing.
const MAX_EVICTIONS: u8 = 8;

/// How to reach the attribute of an instance of one class.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[repr(u8)]
pub enum Access {
    /// Through the general mechanism.
    #[default]
    General,
    /// In the slot at `offset`, unless that is null. For a store, `word` is the offset of the storage word, or zero
    /// for an entry of `__slots__`.
    Slot,
    /// The same, if the instance is large enough to have the slot.
    LateSlot,
    /// In the dict at `word`, probably at position `offset`.
    DictEntry,
    /// `value`, a method to be called with the receiver; unless `word` is not zero and the instance has a dict there.
    Method,
    /// `value`, which is no descriptor, with the same exception.
    Plain,
    /// The result of calling the function `value` with the receiver.
    Property,
    /// Through `value`, a data descriptor.
    Descriptor,
    /// Through `value`, a descriptor that the instance could hide, with the exception that a method has.
    Binding,
    /// By the getter of the built-in attribute whose definition is at the address `value`.
    Getter,
    /// The attribute is the receiver's class.
    OwnClass,
    /// The receiver is a tuple, and the attribute is its item at the position `offset`.
    Item,
    /// For a store: an entry of `__slots__` at `offset`, which C may read.
    ExposedSlot,
    /// The receiver is a module, and the site's cell is for its dict.
    ModuleGlobal,
    /// The receiver is a class, whose own version is `offset`; the attribute is `value`.
    OfClass,
    /// The same, and `value` is the function of a class method.
    ClassMethod,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CacheEntry {
    /// Never zero, which is the version of a class that has none.
    pub version: u32,
    pub access: Access,
    pub word: u32,
    pub offset: u32,
    /// Kept alive by a class's dict for as long as the version stands.
    pub value: RawValue,
}

const UNUSED: CacheEntry =
    CacheEntry { version: u32::MAX, access: Access::General, word: 0, offset: 0, value: RawValue::NULL };

#[repr(C)]
pub struct AttributeSite {
    pub first: Cell<CacheEntry>,
    pub name: Ref<Str>,
    others: std::cell::OnceCell<Box<[Cell<CacheEntry>; WAYS - 1]>>,
    pub cell: Field<Option<Rc<GlobalCell>>>,
    evictions: Cell<u8>,
    /// Whether an access has gone through the general mechanism although its class had an entry.
    pub has_missed: Cell<bool>,
}

#[inline(always)]
pub fn word_at(object: &Header, offset: u32) -> *mut RawValue {
    std::ptr::from_ref(object).cast_mut().wrapping_byte_add(offset as usize).cast()
}

impl CacheEntry {
    /// For [`Access::Getter`].
    #[inline(always)]
    pub fn definition(&self) -> &'static AttributeDef {
        assert!(self.access == Access::Getter);
        // SAFETY: that is what such an entry holds.
        unsafe { &*self.value.pointer().cast() }
    }

    /// Whether an attribute in the instance's dict comes before what the entry describes.
    fn yields_to_dict(&self) -> bool {
        use Access::*;
        self.word != 0 && matches!(self.access, Slot | LateSlot | DictEntry | Method | Plain | Binding)
    }

    /// Whether the storage word is a dict.
    #[inline(always)]
    unsafe fn dict<'a>(&self, object: &'a Header) -> Option<&'a Obj<Dict>> {
        // SAFETY: the entry is for the object's class, which has a storage word there.
        unsafe {
            let word = *word_at(object, self.word);
            (word.0 > MAX_FILLED_OFFSET as u64 && word.is_pointer()).then(|| &*word.pointer().cast())
        }
    }

    #[inline(always)]
    unsafe fn fits(&self, object: &Header) -> bool {
        // SAFETY: an instance with inline slots is a small block.
        self.access == Access::Slot || self.offset < unsafe { Page::of(std::ptr::from_ref(object).cast()) }.block_size
    }
}

impl AttributeSite {
    pub fn new(name: Ref<Str>) -> Self {
        let (others, cell) = Default::default();
        Self { first: Cell::new(UNUSED), name, others, cell, evictions: Cell::new(0), has_missed: Cell::new(false) }
    }

    fn ways(&self) -> impl Iterator<Item = &Cell<CacheEntry>> {
        std::iter::once(&self.first).chain(self.others.get().into_iter().flat_map(|others| &**others))
    }

    pub fn entries(&self) -> impl Iterator<Item = CacheEntry> {
        self.ways().map(Cell::get).filter(|entry| entry.version != UNUSED.version)
    }

    pub fn is_megamorphic(&self) -> bool {
        self.evictions.get() > 0
    }

    #[inline(always)]
    pub fn entry_for(&self, receiver: &Value) -> Option<CacheEntry> {
        let version = receiver.class().current_version();
        if self.first.get().version == version {
            return Some(self.first.get());
        }
        self.later_way(version).map(Cell::get)
    }

    #[inline(always)]
    pub fn later_way(&self, version: u32) -> Option<&Cell<CacheEntry>> {
        self.others.get()?.iter().find(|way| way.get().version == version)
    }

    /// Whether the receiver, for whose class the entry is, has a dict with the name.
    #[inline(always)]
    fn is_hidden(&self, entry: &CacheEntry, receiver: &Value) -> bool {
        // SAFETY: only an object has a storage word.
        entry.word != 0
            && unsafe { entry.dict(&*receiver.raw().pointer()) }.is_some_and(|dict| dict.find_str(&self.name).is_some())
    }

    /// The attribute, without a reference, and whether it is a method that needs the receiver. It runs no other code.
    #[inline(always)]
    pub fn read(&self, entry: &CacheEntry, receiver: &Value) -> Option<(RawValue, bool)> {
        let present = |value: RawValue| (!value.is_null()).then_some((value, false));
        // SAFETY: the entry is for the receiver's class, and describes its layout. Tags have no slots or dicts.
        unsafe {
            let object = || &*receiver.raw().pointer();
            match entry.access {
                Access::Slot | Access::LateSlot if entry.fits(object()) => present(*word_at(object(), entry.offset)),
                Access::Method | Access::Plain if !self.is_hidden(entry, receiver) => {
                    Some((entry.value, entry.access == Access::Method))
                }
                Access::OwnClass => Some((receiver.class().as_value().raw(), false)),
                Access::Item => Some((receiver.cast::<Tuple>().get(entry.offset as usize)?.raw(), false)),
                Access::DictEntry => {
                    present(entry.dict(object())?.value_at_hint(entry.offset as usize, self.name.as_value().raw())?)
                }
                Access::ModuleGlobal => {
                    let cell = self.cell.peek().as_deref()?;
                    let is_own =
                        std::ptr::eq(cell.globals.get(), &*receiver.cast::<Module>().dict) && !cell.is_builtin();
                    present(*cell.place.get().as_ref().filter(|_| is_own)?)
                }
                Access::OfClass | Access::ClassMethod if receiver.cast::<Type>().current_version() == entry.offset => {
                    Some((entry.value, entry.access == Access::ClassMethod))
                }
                _ => None,
            }
        }
    }

    /// `receiver.name`, and whether it is a method that has been left unbound, as it may be if `for_call`.
    #[inline(always)]
    pub fn load(&self, vm: &Vm, receiver: &Value, for_call: bool) -> PyResult<(Value, bool)> {
        let entry = self.entry_for(receiver);
        match entry.and_then(|entry| self.read(&entry, receiver)) {
            // SAFETY: the value is alive until other code runs.
            Some((value, is_method)) if for_call || !is_method => Ok((unsafe { value.borrow() }.clone(), is_method)),
            found => self.load_otherwise(vm, receiver, for_call, found.map(|(method, _)| method)),
        }
    }

    /// `method` is what the cache has found, if that only needs binding.
    #[inline(never)]
    fn load_otherwise(
        &self,
        vm: &Vm,
        receiver: &Value,
        for_call: bool,
        method: Option<RawValue>,
    ) -> PyResult<(Value, bool)> {
        let entry = self.entry_for(receiver);
        if let Some(entry) = &entry {
            // SAFETY: the values are alive until other code runs, and are retained first.
            let owned = |value: RawValue| unsafe { value.borrow() }.clone();
            match method {
                Some(method) if owned(method).is_exactly::<Function>() => {
                    return Ok((BoundMethod::new(vm, owned(method), receiver.clone()), false));
                }
                Some(method) => return Ok((vm.bind(owned(method), receiver)?, false)),
                _ if entry.yields_to_dict()
                    && let Some(object) = receiver.header()
                    // SAFETY: the entry is for the receiver's class.
                    && let Some(value) = unsafe { entry.dict(object) }.and_then(|dict| dict.get_str(&self.name)) =>
                {
                    self.has_missed.set(true);
                    return Ok((value, false));
                }
                _ if entry.access == Access::Getter => {
                    let result = (entry.definition().get)(vm, receiver);
                    return Ok((result.map_err(|error| AttributeError::describe(error, receiver, &self.name))?, false));
                }
                _ if matches!(entry.access, Access::Descriptor | Access::Binding)
                    && let descriptor = owned(entry.value)
                    && let Some(get) = descriptor.class().slot(slot::__get__) =>
                {
                    let result = get(vm, &descriptor, Some(receiver), Some(&receiver.class().to_value()));
                    return Ok((result.map_err(|error| AttributeError::describe(error, receiver, &self.name))?, false));
                }
                _ if entry.access == Access::Property => {
                    let result = vm.call_with_first(&owned(entry.value), receiver, Args::new(&[]));
                    return Ok((result.map_err(|error| AttributeError::describe(error, receiver, &self.name))?, false));
                }
                _ => {}
            }
        }
        self.learn(vm, receiver, entry, Self::plan_load);
        if for_call { vm.load_method(receiver, &self.name) } else { Ok((vm.getattr(receiver, &self.name)?, false)) }
    }

    /// Stores in a slot, taking over `value`'s reference. Returns the old value, which may be null, unless it cannot.
    ///
    /// # Safety
    /// `entry` is this site's for the class of `object`.
    #[inline(always)]
    pub unsafe fn write(entry: &CacheEntry, object: &Header, value: impl FnOnce() -> RawValue) -> Option<RawValue> {
        // SAFETY: the entry describes the object's layout.
        unsafe {
            if !matches!(entry.access, Access::Slot | Access::LateSlot) || !entry.fits(object) {
                return None;
            }
            let (slot, word) = (word_at(object, entry.offset), word_at(object, entry.word));
            if (*slot).is_null() && entry.word != 0 {
                if (*word).0 > entry.offset.into() {
                    return None;
                }
                *word = RawValue(u64::from(entry.offset) + 8);
            }
            Some(slot.replace(value()))
        }
    }

    pub fn store(&self, vm: &Vm, receiver: &Value, value: &Value) -> PyResult<()> {
        let entry = self.entry_for(receiver);
        if let (Some(entry), Some(object)) = (&entry, receiver.header()) {
            // SAFETY: the entry is for the receiver's class, and the old value's reference passes to us.
            if let Some(old) = unsafe { Self::write(entry, object, || value.clone().into_raw()) } {
                // SAFETY: as above.
                unsafe { crate::frame::release(old) };
                return Ok(());
            }
        }
        if let (Some(entry @ CacheEntry { word: 1.., .. }), Some(object)) = (&entry, receiver.header())
            // SAFETY: the entry is for the receiver's class.
            && let Some(dict) = unsafe { entry.dict(object) }
        {
            self.has_missed.set(true);
            return dict.to_ref().set(vm, self.name.to_value(), value.clone());
        }
        if let (Some(CacheEntry { access: Access::ExposedSlot, offset, .. }), Some(object)) = (entry, receiver.header())
        {
            // SAFETY: the entry is for the receiver's class.
            unsafe { slot_at(object, offset as usize) }.set(Some(exposure::admit(vm, receiver, value.clone())));
            return Ok(());
        }
        if let Some(CacheEntry { access: Access::Descriptor, value: descriptor, .. }) = entry {
            // SAFETY: the class keeps it alive until other code runs.
            return vm.assign_through(&unsafe { descriptor.borrow() }.clone(), receiver, Some(value));
        }
        vm.setattr(receiver, &self.name, value)?;
        if entry.is_none_or(|entry| entry.access != Access::DictEntry) {
            self.learn(vm, receiver, entry, Self::plan_store);
        }
        Ok(())
    }

    /// Makes or renews the entry for the receiver's class.
    #[inline(always)]
    fn learn(
        &self,
        vm: &Vm,
        receiver: &Value,
        old: Option<CacheEntry>,
        plan: fn(&Self, &Vm, &Value) -> Option<CacheEntry>,
    ) {
        let is_settled = |entry: CacheEntry| {
            !matches!(entry.access, Access::ModuleGlobal | Access::OfClass | Access::ClassMethod | Access::DictEntry)
        };
        if old.is_some_and(|old| old.access != Access::ModuleGlobal) {
            self.has_missed.set(true);
        }
        if !old.is_some_and(is_settled) && self.evictions.get() < MAX_EVICTIONS {
            self.add_entry(vm, receiver, old, plan);
        }
    }

    #[inline(never)]
    fn add_entry(
        &self,
        vm: &Vm,
        receiver: &Value,
        old: Option<CacheEntry>,
        plan: fn(&Self, &Vm, &Value) -> Option<CacheEntry>,
    ) {
        let Some(version) = receiver.class().version_for_cache(vm) else { return self.has_missed.set(true) };
        let entry = CacheEntry { version, ..plan(self, vm, receiver).unwrap_or(UNUSED) };
        let is_free = |way: &&Cell<CacheEntry>| Type::with_version(vm, way.get().version).is_none();
        let way = self.ways().find(|way| way.get().version == version).or_else(|| self.ways().find(is_free));
        let others = || self.others.get_or_init(|| Box::new([const { Cell::new(UNUSED) }; _]));
        let way = way.or_else(|| others().iter().find(is_free));
        if way.is_none() || old.is_some_and(|old| old.offset != entry.offset && old.access != Access::DictEntry) {
            self.evictions.set(self.evictions.get() + 1);
        }
        way.unwrap_or_else(|| &others()[usize::from(self.evictions.get()) % (WAYS - 1)]).set(entry);
    }

    fn slot_entry(&self, class: &Type, word: usize) -> Option<CacheEntry> {
        let layout = &class.info().instances;
        let offset = layout.inline_offset(class, &self.name)?;
        let access = if layout.all_instances_have(offset) { Access::Slot } else { Access::LateSlot };
        Some(CacheEntry { access, word: word as u32, offset: offset as u32, ..UNUSED })
    }

    fn declared_slot(class: &Type, descriptor: &Value) -> Option<CacheEntry> {
        let descriptor =
            descriptor.exact::<FieldDescriptor>().filter(|descriptor| class.is_subtype(descriptor.owner()))?;
        Some(CacheEntry { access: Access::Slot, offset: descriptor.slot_offset()? as u32, ..UNUSED })
    }

    fn plan_load(&self, vm: &Vm, receiver: &Value) -> Option<CacheEntry> {
        let (class, inherited) = (receiver.class(), receiver.class().lookup(vm, &self.name));
        if let Some(module) = receiver.exact::<Module>().filter(|_| inherited.is_none()) {
            self.cell.set(Some(module.dict.global_cell(&self.name, None)));
            return Some(CacheEntry { access: Access::ModuleGlobal, ..UNUSED });
        }
        if let Some(subject) = receiver.downcast::<Type>() {
            class.shares_slot(slot::__getattribute__, Type::class()).then_some(())?;
            return inherited
                .map_or_else(|| self.plan_class_load(vm, subject), |found| self.plan_getter(vm, class, &found));
        }
        let position = Attributes::of(receiver).and_then(|attributes| attributes.existing_dict()?.find_str(&self.name));
        self.plan_instance_load(vm, class, position)
    }

    /// The entry that the site would make for an instance of `class` that has no dict.
    pub fn foresee_load(&self, vm: &Vm, class: &Type) -> Option<CacheEntry> {
        Some(CacheEntry { version: class.version_for_cache(vm)?, ..self.plan_instance_load(vm, class, None)? })
    }

    fn plan_getter(&self, vm: &Vm, class: &Type, descriptor: &Value) -> Option<CacheEntry> {
        if self.name.text() == "__class__" && class.reports_itself(vm) {
            return Some(CacheEntry { access: Access::OwnClass, ..UNUSED });
        }
        let definition = AttributeDescriptor::definition_for(class, descriptor)
            .filter(|_| class.slot(slot::__getattr__).is_none())?;
        Some(CacheEntry { access: Access::Getter, value: RawValue::from_pointer(definition), ..UNUSED })
    }

    /// `position` is that of the name in the instance's dict.
    fn plan_instance_load(&self, vm: &Vm, class: &Type, position: Option<usize>) -> Option<CacheEntry> {
        if class.slot(slot::__getattribute__).is_some() {
            return None;
        }
        let (inherited, is_stable) = class.lookup_with_stability(vm, &self.name);
        inherited.as_ref().map_or(Some(()), |found| found.class().pin_kind_for(vm, class))?;
        if let Some(descriptor) = inherited.as_ref().filter(|found| found.class().is_data_descriptor()) {
            let getter = descriptor
                .exact::<Property>()
                .and_then(|property| property.getter.get())
                .filter(Value::is_exactly::<Function>);
            let getter = getter.filter(|_| class.slot(slot::__getattr__).is_none());
            let property = getter.map(|getter| CacheEntry { access: Access::Property, value: getter.raw(), ..UNUSED });
            let item = descriptor.exact::<TupleGetter>().filter(|_| class.derives_from::<Tuple>());
            let item = item.and_then(|item| {
                Some(CacheEntry { access: Access::Item, offset: item.index.try_into().ok()?, ..UNUSED })
            });
            let other = CacheEntry { access: Access::Descriptor, value: descriptor.raw(), ..UNUSED };
            let other = Some(other).filter(|_| class.slot(slot::__getattr__).is_none());
            let direct = property.or_else(|| Self::declared_slot(class, descriptor)).or(item);
            return direct.or_else(|| self.plan_getter(vm, class, descriptor)).or(other);
        }
        let layout = &class.info().instances;
        let word = match layout.dict {
            DictPlace::Nowhere => 0,
            DictPlace::Native(word) | DictPlace::Inline(word) => word,
            DictPlace::BlockEnd => return None,
        };
        if let Some(position) = position {
            return Some(CacheEntry {
                access: Access::DictEntry,
                word: word as u32,
                offset: position as u32,
                ..UNUSED
            });
        }
        if let Some(entry) = self.slot_entry(class, word) {
            return Some(entry);
        }
        let found = inherited.filter(|_| is_stable)?;
        let (access, value) = match found.exact::<StaticMethod>() {
            Some(method) => (Access::Plain, method.function.get()),
            None if found.class().has_flag(flags::METHOD_DESCRIPTOR) => (Access::Method, found),
            None if found.class().slot(slot::__get__).is_none() => (Access::Plain, found),
            None => (Access::Binding, Some(found).filter(|_| class.slot(slot::__getattr__).is_none())?),
        };
        Some(CacheEntry {
            access,
            word: if layout.may_have_dict() { word as u32 } else { 0 },
            value: value.raw(),
            ..UNUSED
        })
    }

    fn plan_class_load(&self, vm: &Vm, class: &Type) -> Option<CacheEntry> {
        let version = class.version_for_cache(vm)?;
        let (Some(found), true) = class.lookup_with_stability(vm, &self.name) else { return None };
        found.class().pin_kind_for(vm, class)?;
        let (access, value) = match (found.exact::<StaticMethod>(), found.exact::<ClassMethod>()) {
            (Some(method), _) => (Access::OfClass, method.function.get()),
            (_, Some(method)) => {
                (Access::ClassMethod, Some(method.function.get()).filter(Value::is_exactly::<Function>)?)
            }
            // A built-in kind of method is itself when it is read from a class.
            _ if found.class().is_builtin() && found.class().has_flag(flags::METHOD_DESCRIPTOR)
                || found.class().slot(slot::__get__).is_none() =>
            {
                (Access::OfClass, found)
            }
            _ => return None,
        };
        Some(CacheEntry { access, offset: version, value: value.raw(), ..UNUSED })
    }

    fn plan_store(&self, vm: &Vm, receiver: &Value) -> Option<CacheEntry> {
        let class = receiver.class();
        let inherited = class.lookup(vm, &self.name);
        inherited.as_ref().map_or(Some(()), |found| found.class().pin_kind_for(vm, class))?;
        match (inherited, class.info().instances.dict) {
            _ if class.slot(slot::__setattr__).is_some() => None,
            (Some(found), _) if found.class().is_data_descriptor() => {
                let access = if class.is_described_to_c() { Access::ExposedSlot } else { Access::Slot };
                let other = CacheEntry { access: Access::Descriptor, value: found.raw(), ..UNUSED };
                Some(Self::declared_slot(class, &found).map_or(other, |entry| CacheEntry { access, ..entry }))
            }
            (_, DictPlace::Inline(word)) if let Some(entry) = self.slot_entry(class, word) => Some(entry),
            (_, DictPlace::Inline(word) | DictPlace::Native(word)) if !receiver.is_a::<Type>() => {
                Some(CacheEntry { access: Access::DictEntry, word: word as u32, ..UNUSED })
            }
            _ => None,
        }
    }
}
