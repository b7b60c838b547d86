//! Finding attributes along the MRO, and the versions that let the answers be cached.
//!
//! While a type has a version, so has everything in its MRO, and none of their dicts has changed since. The exception
//! is a *volatile* attribute: plain data that has been overwritten before. No cache holds its value, so overwriting it
//! again costs nothing.
#![allow(unsafe_code)]

use super::shortcut::{Glimpse, Shortcut};
use super::{namespace, slot};
use crate::prelude::*;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ptr;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A class that changes more often than this is no longer cached, so that it cannot use up the versions.
const MAX_VERSIONS: u32 = 1000;
const CACHE_SIZE: usize = 4096;

static NEXT_VERSION: AtomicU32 = AtomicU32::new(1);
static NEXT_STATE_INDEX: AtomicU32 = AtomicU32::new(1);

/// Compiled code that assumes something will not change.
pub trait Dependent {
    /// Runs no Python code.
    fn invalidate(&self, vm: &Vm);
}

#[derive(Default)]
pub struct Dependents(RefCell<Vec<Weak<dyn Dependent>>>);

impl Dependents {
    pub fn add(&self, dependent: &Rc<dyn Dependent>) {
        let mut dependents = self.0.borrow_mut();
        if dependents.len() == dependents.capacity() {
            dependents.retain(|dependent| dependent.strong_count() > 0);
        }
        dependents.push(Rc::downgrade(dependent));
    }

    pub fn invalidate(&self, vm: &Vm) {
        self.0.take().iter().filter_map(Weak::upgrade).for_each(|dependent| dependent.invalidate(vm));
    }
}

/// The parts of a type that belong to one interpreter.
#[derive(Default)]
pub struct TypeState {
    /// For a built-in type, whose own fields cannot point into a heap.
    builtin: OnceCell<BuiltinObjects>,
    /// Direct subclasses by their serial numbers, so in order of creation. Each removes itself when it dies.
    subclasses: RefCell<BTreeMap<u64, *const Type>>,
    serial: Cell<u64>,
    versions_used: Cell<u32>,
    volatile: RefCell<Vec<Ref<Str>>>,
    /// The versions of the classes that have an instance of this one as an attribute, and whose caches take it to be the
    /// kind of descriptor that it is now, or none.
    holders: RefCell<Vec<u32>>,
    /// Invalidated when the version is.
    pub dependents: Dependents,
    /// For a class that C defines, its slots before any assignment to its special methods.
    pub(super) defined_slots: OnceCell<Box<[Option<slot::Erased>; slot::COUNT]>>,
    /// What the C API keeps for a class that C defines.
    pub foreign: OnceCell<Box<dyn std::any::Any>>,
}

struct BuiltinObjects {
    dict: Ref<Dict>,
    mro: Ref<Tuple>,
}

struct CacheEntry {
    version: Cell<u32>,
    shortcut: Cell<Shortcut>,
    name: Field<Option<Ref<Str>>>,
    /// Kept alive by a class's dict for as long as the version stands; null if there is no such attribute.
    value: Cell<RawValue>,
}

/// An interpreter's cache of lookups by type version and interned name, and its states of built-in types.
pub struct LookupCache {
    entries: Box<[CacheEntry; CACHE_SIZE]>,
    builtin_states: RefCell<Vec<Option<Box<TypeState>>>>,
    last_serial: Cell<u64>,
    /// The types whose present versions inline caches hold.
    by_version: RefCell<rustc_hash::FxHashMap<u32, *const Type>>,
    pub(crate) instance_answers: crate::ops::InstanceAnswers,
}

impl Default for LookupCache {
    fn default() -> Self {
        // SAFETY: an entry of zeros is an empty one.
        let entries = unsafe { Box::new_zeroed().assume_init() };
        let (builtin_states, last_serial, by_version, instance_answers) = Default::default();
        Self { entries, builtin_states, last_serial, by_version, instance_answers }
    }
}

impl Type {
    pub fn state<'a>(&'a self, vm: &'a Vm) -> &'a TypeState {
        let info = self.info();
        if let Some(state) = &info.state {
            return state;
        }
        if info.state_index.load(Relaxed) == 0 {
            _ = info.state_index.compare_exchange(0, NEXT_STATE_INDEX.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        let index = info.state_index.load(Relaxed) as usize;
        let mut states = vm.interpreter().lookups.builtin_states.borrow_mut();
        if states.len() <= index {
            states.resize_with(index + 1, || None);
        }
        // SAFETY: the box stays where it is until the interpreter goes.
        unsafe { &*ptr::from_ref(&**states[index].get_or_insert_default()) }
    }

    fn builtin_objects<'a>(&'a self, vm: &'a Vm) -> Option<&'a BuiltinObjects> {
        let spec = self.info().spec?;
        Some(self.state(vm).builtin.get_or_init(|| {
            let ancestors = std::iter::successors(Some(self), |class| class.base());
            let mro = vm.new_tuple(ancestors.map(Self::to_value).collect::<Vec<_>>());
            self.link_to_bases(vm);
            BuiltinObjects { dict: namespace::build(vm, self, spec), mro }
        }))
    }

    /// The class's own attributes. Follow a change to a special method with [`Self::refresh_slots`].
    pub fn dict(&self, vm: &Vm) -> Ref<Dict> {
        match self.builtin_objects(vm) {
            Some(objects) => objects.dict.clone(),
            None => self.raw().dict.get().unwrap_or_else(|| Dict::new(vm)),
        }
    }

    /// Empty while the class is being created or destroyed.
    pub fn mro(&self, vm: &Vm) -> Ref<Tuple> {
        match self.builtin_objects(vm) {
            Some(objects) => objects.mro.clone(),
            None => self.raw().mro.get().unwrap_or_else(|| vm.new_tuple([])),
        }
    }

    pub fn bases(&self, vm: &Vm) -> Ref<Tuple> {
        self.raw().bases.get().unwrap_or_else(|| vm.new_tuple(self.base().map(Self::to_value)))
    }

    /// Enters the class among the subclasses of each of its bases.
    pub fn link_to_bases(&self, vm: &Vm) {
        let (serial, last) = (&self.state(vm).serial, &vm.interpreter().lookups.last_serial);
        last.set(last.get() + 1);
        serial.set(last.get());
        for base in self.bases(vm).iter().filter_map(Value::downcast::<Self>) {
            base.state(vm).subclasses.borrow_mut().insert(serial.get(), self);
        }
    }

    pub fn unlink_from_bases(&self, vm: &Vm) {
        for base in self.bases(vm).iter().filter_map(Value::downcast::<Self>) {
            base.state(vm).subclasses.borrow_mut().remove(&self.state(vm).serial.get());
        }
    }

    /// Cuts everything that points to a dying heap type without owning it.
    pub(super) fn retire(&self, vm: &Vm) {
        if !self.raw().info.is_null() {
            self.invalidate(vm);
            self.unlink_from_bases(vm);
            self.raw().dict.get().inspect(|dict| dict.set_owning_class(None));
        }
    }

    pub fn subclasses(&self, vm: &Vm) -> Vec<Ref<Self>> {
        let subclasses = self.state(vm).subclasses.borrow();
        // SAFETY: a class leaves the map before its memory is freed.
        let all = subclasses.values().map(|&class| unsafe { &*class });
        all.filter(|class| class.object().header().reference_count().cast_signed() != 0).map(Self::to_ref).collect()
    }

    /// This class and each class that derives from it, once.
    pub fn with_all_subclasses(&self, vm: &Vm) -> Vec<Ref<Self>> {
        let (mut all, mut seen, mut visited) = (vec![self.to_ref()], rustc_hash::FxHashSet::default(), 0);
        while let Some(subclasses) = all.get(visited).map(|class| class.subclasses(vm)) {
            all.extend(subclasses.into_iter().filter(|class| seen.insert(class.as_value().raw())));
            visited += 1;
        }
        all
    }

    /// The type's version, given to it now if need be; `None` if it must not be cached.
    #[inline]
    pub fn version(&self, vm: &Vm) -> Option<u32> {
        match self.current_version() {
            0 => self.assign_version(vm),
            version => Some(version),
        }
    }

    /// [`Self::version`] for an inline cache: [`Self::with_version`] will find the type by it.
    pub fn version_for_cache(&self, vm: &Vm) -> Option<u32> {
        self.version(vm).inspect(|&version| _ = vm.interpreter().lookups.by_version.borrow_mut().insert(version, self))
    }

    /// The type that a cache has met, unless it has changed or died since.
    pub fn with_version(vm: &Vm, version: u32) -> Option<Ref<Self>> {
        // SAFETY: a type leaves the map when its version is withdrawn, as it is before the type is freed.
        vm.interpreter().lookups.by_version.borrow().get(&version).map(|&class| unsafe { &*class }.to_ref())
    }

    #[cold]
    fn assign_version(&self, vm: &Vm) -> Option<u32> {
        let mro = self.mro(vm);
        for class in mro.iter().rev().filter_map(Value::downcast::<Self>).filter(|class| class.current_version() == 0) {
            let used = &class.state(vm).versions_used;
            if used.get() >= MAX_VERSIONS || class.has_flag(super::flags::READYING) {
                return None;
            }
            used.set(used.get() + 1);
            let version = NEXT_VERSION.fetch_update(Relaxed, Relaxed, |next| next.checked_add(1)).ok()?;
            _ = class.raw().version.compare_exchange(0, version, Relaxed, Relaxed);
        }
        Some(self.current_version()).filter(|&version| version != 0)
    }

    /// Keeps every lookup on this class out of the caches, for good. A custom `mro()` calls for it: a class in
    /// its result need not be a base, and then would not pass on its invalidation.
    pub fn forbid_caching(&self, vm: &Vm) {
        self.invalidate(vm);
        self.state(vm).versions_used.set(u32::MAX);
    }

    /// Withdraws the versions of this class and its subclasses. Call it before any change that lookups could see.
    pub fn invalidate(&self, vm: &Vm) {
        let mut pending = vec![ptr::from_ref(self)];
        while let Some(class) = pending.pop() {
            // SAFETY: subclasses leave the map before they are freed, and nothing here frees one.
            let class = unsafe { &*class };
            if let version @ 1.. = class.raw().version.swap(0, Relaxed) {
                vm.interpreter().lookups.by_version.borrow_mut().remove(&version);
                class.state(vm).dependents.invalidate(vm);
                pending.extend(class.state(vm).subclasses.borrow().values());
                let (holders, by_version) =
                    (class.state(vm).holders.take(), vm.interpreter().lookups.by_version.borrow());
                pending.extend(holders.iter().filter_map(|version| by_version.get(version)));
            }
        }
    }

    /// Has the version of `holder` withdrawn before the instances of this class become another kind of descriptor.
    /// Gives `None` if that cannot be promised.
    pub fn pin_kind_for(&self, vm: &Vm, holder: &Self) -> Option<()> {
        if !self.has_flag(super::flags::IMMUTABLE) {
            let (_, version) = (self.version(vm)?, holder.version_for_cache(vm)?);
            let mut holders = self.state(vm).holders.borrow_mut();
            if holders.len() == holders.capacity() {
                holders.retain(|version| vm.interpreter().lookups.by_version.borrow().contains_key(version));
                holders.sort_unstable();
                holders.dedup();
                let length = holders.len();
                holders.reserve(length);
            }
            holders.push(version);
        }
        Some(())
    }

    /// Call it before a descriptor is given another function, since caches hold those of the ones that classes have.
    pub(crate) fn invalidate_holders(vm: &Vm, descriptor: &Value) {
        let holds = |class: &&Ref<Self>| {
            !class.is_builtin() && class.dict(vm).iter().any(|(_, value)| value.same_word(descriptor))
        };
        Object::class().with_all_subclasses(vm).iter().filter(holds).for_each(|class| class.invalidate(vm));
    }

    /// Call it before one of the instances is given another class.
    pub(super) fn will_lose_instance(&self, vm: &Vm) {
        self.state(vm).dependents.invalidate(vm);
        let holders = self.state(vm).holders.take();
        holders
            .into_iter()
            .filter_map(|version| Self::with_version(vm, version))
            .for_each(|holder| holder.invalidate(vm));
    }

    /// Called by the class's dict before it changes `key` from `old` to `new`.
    pub(crate) fn attribute_will_change(&self, vm: &Vm, key: &Value, old: Option<&Value>, new: Option<&Value>) {
        let is_plain_data = |value: Option<&Value>| value.is_some_and(|value| value.class().is_always_plain_data());
        if let Some(name) =
            key.exact::<Str>().filter(|name| name.is_interned() && is_plain_data(old) && is_plain_data(new))
        {
            let mut volatile = self.state(vm).volatile.borrow_mut();
            if volatile.iter().any(|other| other.same_object(name)) {
                return;
            }
            volatile.push(name.to_ref());
        }
        self.invalidate(vm);
    }

    /// Whether instances are not descriptors, and never will be.
    pub fn is_always_plain_data(&self) -> bool {
        !self.is_heap_type() && self.slot(slot::__get__).is_none() && !self.is_data_descriptor()
    }

    #[inline]
    pub fn is_data_descriptor(&self) -> bool {
        self.slot(slot::__set__).is_some() || self.slot(slot::__delete__).is_some()
    }

    /// The first attribute called `name` along the MRO, without binding it.
    #[inline]
    pub fn lookup(&self, vm: &Vm, name: &Str) -> Option<Value> {
        self.cache_entry(vm, name).map_or_else(|| self.lookup_and_remember(vm, name), CacheEntry::value)
    }

    /// [`Self::lookup`] for an interned name and an instance at hand, and the offset of the name's slot if it has one.
    #[inline(always)]
    pub fn lookup_with_slot(&self, vm: &Vm, name: &Str) -> (Option<Value>, Option<usize>) {
        let search = || self.info().instances.inline_offset(self, name);
        let Some(entry) = self.cache_entry(vm, name) else { return (self.lookup_and_remember(vm, name), search()) };
        let (found, mut shortcut) = (entry.value(), entry.shortcut.get());
        if !shortcut.is_planned() {
            shortcut = Shortcut::plan(vm, self, name, found.as_ref());
            // Planning looks up other names, which may have taken the entry.
            self.cache_entry(vm, name).inspect(|entry| entry.shortcut.set(shortcut));
        }
        (found, shortcut.slot_offset().or_else(search))
    }

    /// Call it when the instances get a slot for `name`.
    pub(super) fn forget_shortcut(&self, vm: &Vm, name: &Str) {
        self.cache_entry(vm, name).inspect(|entry| entry.shortcut.set(Shortcut::default()));
    }

    #[inline(always)]
    fn cache_entry<'a>(&self, vm: &'a Vm, name: &Str) -> Option<&'a CacheEntry> {
        let version = self.current_version();
        let entry = vm.interpreter().lookups.entry(version, name);
        // SAFETY: comparing addresses runs no Python code.
        let is_for_name = unsafe { entry.name.peek() }.as_ref().is_some_and(|other| other.same_object(name.object()));
        (entry.version.get() == version && is_for_name).then_some(entry)
    }

    #[inline(never)]
    fn lookup_and_remember(&self, vm: &Vm, name: &Str) -> Option<Value> {
        let version = self.version(vm);
        let (value, is_stable) = self.lookup_with_stability(vm, name);
        if let Some(version) = version.filter(|&v| is_stable && name.is_interned() && v == self.current_version()) {
            let entry = vm.interpreter().lookups.entry(version, name);
            entry.version.set(version);
            entry.shortcut.set(Shortcut::default());
            entry.value.set(value.as_ref().map_or(RawValue::NULL, Value::raw));
            entry.name.set(Some(name.to_ref()));
        }
        value
    }

    /// Looks `name` up afresh, and says whether the answer holds for as long as the version does.
    pub fn lookup_with_stability(&self, vm: &Vm, name: &Str) -> (Option<Value>, bool) {
        for class in self.mro(vm).iter().filter_map(Value::downcast::<Self>) {
            if let Some(value) = class.dict(vm).get_str(name) {
                let is_volatile = class.state(vm).volatile.borrow().iter().any(|other| other.text() == name.text());
                return (Some(value), !is_volatile);
            }
        }
        (None, true)
    }
}

impl Vm {
    /// `object.name`, if the cache can tell.
    #[inline(always)]
    pub fn glimpse_attribute(&self, object: &Value, name: &Str) -> Option<Glimpse> {
        let entry = object.class().cache_entry(self, name)?;
        // SAFETY: the entry is for that class and name.
        unsafe { entry.shortcut.get().follow(self, object, name, entry.value.get()) }
    }
}

impl CacheEntry {
    #[inline(always)]
    fn value(&self) -> Option<Value> {
        // SAFETY: the entry's version stands, so its value lives.
        (!self.value.get().is_null()).then(|| unsafe { self.value.get().borrow() }.clone())
    }
}

impl LookupCache {
    /// Frees the cache's own memory, for an interpreter whose objects go with its heap.
    pub(crate) fn discard(self) {
        self.entries.iter().filter(|entry| entry.name.is_some()).for_each(|entry| std::mem::forget(entry.name.take()));
        self.builtin_states.take().into_iter().flatten().for_each(|mut state| std::mem::forget(state.builtin.take()));
    }

    #[inline(always)]
    fn entry(&self, version: u32, name: &Str) -> &CacheEntry {
        &self.entries[((version as usize).wrapping_mul(0x9E5) ^ ptr::from_ref(name).addr() >> 4) % CACHE_SIZE]
    }
}
