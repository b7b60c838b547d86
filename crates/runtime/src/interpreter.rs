//! An interpreter: a heap and everything that lives in it. Its threads take turns under its lock.
#![allow(unsafe_code)]

use crate::class::LookupCache;
use crate::frame::Executor;
use crate::heap::{Collector, Heap};
use crate::object::weak::WeakTable;
use crate::prelude::*;
use crate::types::StringTables;
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;

/// What the runtime needs from the crates above it.
#[derive(Clone, Copy)]
pub struct Hooks {
    pub executor: Executor,
    /// Handles the bits of the poll word other than [`COLLECT`](crate::poll::COLLECT).
    pub interrupt: fn(&Vm, u32) -> PyResult<()>,
    /// Takes the error, the start of the message and the object concerned.
    pub write_unraisable: fn(&Vm, Error, Option<&str>, Option<&Value>),
    pub decode_body: fn(&Vm, &Code, &'static [u8]) -> PyResult<crate::types::CodeBody>,
}

/// Its objects are never released one by one when it is dropped: they go with the heap.
pub struct Interpreter {
    pub(crate) hooks: Hooks,
    pub(crate) collector: ManuallyDrop<Collector>,
    pub(crate) weak: ManuallyDrop<WeakTable>,
    pub(crate) lookups: ManuallyDrop<LookupCache>,
    pub(crate) strings: StringTables,
    pub(crate) roots: ManuallyDrop<OnceCell<Roots>>,
    pub recursion_limit: Cell<i32>,
    /// `-X no_debug_ranges`: new code objects keep only their lines.
    pub omits_columns: Cell<bool>,
    pub import_timing: Cell<crate::ImportTiming>,
    /// The codec of file names, arguments and environment variables, unless it is UTF-8.
    pub file_system_encoding: OnceCell<String>,
    pub(crate) is_audited: Cell<bool>,
    /// Set once C has added a watcher.
    pub watchers: Cell<Option<crate::watchers::Teller>>,
    pub threads: crate::threads::Threads,
    states: ManuallyDrop<RefCell<FxHashMap<TypeId, Box<dyn Any>>>>,
    pub(crate) heap: Box<Heap>,
}

pub(crate) struct Roots {
    pub empty_tuple: Ref<Tuple>,
    pub empty_bytes: Ref<Bytes>,
    pub modules: Ref<Dict>,
    pub builtins: Ref<Dict>,
    pub sys: Ref<Dict>,
}

impl Interpreter {
    pub fn new(hooks: Hooks) -> Box<Self> {
        Box::new(Self {
            hooks,
            collector: ManuallyDrop::default(),
            weak: ManuallyDrop::default(),
            lookups: ManuallyDrop::default(),
            strings: StringTables::default(),
            roots: ManuallyDrop::default(),
            recursion_limit: Cell::new(1000),
            omits_columns: Cell::new(false),
            import_timing: Cell::default(),
            file_system_encoding: OnceCell::new(),
            is_audited: Cell::new(false),
            watchers: Cell::new(None),
            threads: Default::default(),
            states: ManuallyDrop::default(),
            heap: Heap::new(),
        })
    }
}

impl Vm {
    #[inline]
    pub(crate) fn roots(&self) -> &Roots {
        self.interpreter().roots.get_or_init(|| Roots {
            empty_tuple: Tuple::new_empty(self),
            empty_bytes: Bytes::new_empty(self),
            modules: Dict::new(self),
            builtins: Dict::new(self),
            sys: Dict::new(self),
        })
    }

    /// The dict that `sys.modules` starts as.
    pub fn modules(&self) -> &Ref<Dict> {
        &self.roots().modules
    }

    /// The dict of the `builtins` module.
    pub fn builtins(&self) -> &Ref<Dict> {
        &self.roots().builtins
    }

    /// The dict of the `sys` module.
    pub fn sys(&self) -> &Ref<Dict> {
        &self.roots().sys
    }

    /// The interpreter's one `T`, made when first asked for. Native modules keep their state here.
    pub fn state<T: Default + 'static>(&self) -> &T {
        let states = &self.interpreter().states;
        let find = || states.borrow().get(&TypeId::of::<T>()).map(|state| std::ptr::from_ref(&**state).cast::<T>());
        let state = find().unwrap_or_else(|| {
            let state = Box::<T>::default();
            std::ptr::from_ref(&**states.borrow_mut().entry(TypeId::of::<T>()).or_insert(state)).cast()
        });
        // SAFETY: the box holds a `T`, and stays for as long as the interpreter does.
        unsafe { &*state }
    }
}
