//! The `Pickler` class, which keeps its memo from one pickle to the next.

use super::{Hooks, Memo, Saver, Settings};
use crate::hook::{Assignable, InUse};
use crate::pickling_error;
use krait_runtime::prelude::*;
use krait_runtime::types::overriding_method;
use std::cell::{Cell, RefCell};

/// Writes pickles to a binary file.
#[builtin(name = "_pickle.Pickler", subclassable)]
#[derive(Default)]
pub struct Pickler {
    /// `None` until `__init__` has run.
    settings: Field<Option<Settings>>,
    memo: RefCell<Memo>,
    #[get_set]
    bin: Cell<i32>,
    #[get_set]
    fast: Cell<i32>,
    table: Field<Option<Value>>,
    /// What has been assigned to `persistent_id`. It hides a subclass's method too.
    assigned_identifier: Field<Option<Value>>,
    is_in_use: Cell<bool>,
}

impl Pickler {
    fn identifier<'a>(&'a self, object: &'a Value) -> Assignable<'a> {
        Assignable { object, name: "persistent_id", assigned: &self.assigned_identifier }
    }
}

#[builtin]
impl Pickler {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(file, protocol = None, fix_imports = True, buffer_callback = None)]
    fn __init__(
        this: &Obj<Self>,
        vm: &Vm,
        file: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<()> {
        let _in_use = InUse::claim(vm, &this.is_in_use, "Pickler")?;
        let settings = Settings::new(vm, Some(file), protocol, fix_imports, buffer_callback)?;
        this.bin.set((settings.protocol > 0).into());
        this.fast.set(0);
        if this.settings.replace(Some(settings)).is_some() {
            this.clear_memo();
            this.table.set(None);
            this.assigned_identifier.set(None);
        }
        if this.table.is_none() && !this.class().is(Self::class()) {
            this.table.set(vm.getattr_opt(&this.as_value(), name!(vm, "dispatch_table"))?);
        }
        Ok(())
    }

    /// Write the pickle of an object.
    fn dump(this: &Obj<Self>, vm: &Vm, obj: &Value) -> PyResult<()> {
        let Some(settings) = this.settings.get() else {
            let class = this.class().name();
            return Err(pickling_error(vm, format_args!("Pickler.__init__() was not called by {class}.__init__()")));
        };
        let _in_use = InUse::claim(vm, &this.is_in_use, "Pickler")?;
        let hooks = Hooks {
            persistent_id: overriding_method(vm, Self::class(), &this.as_value(), name!(vm, "persistent_id"))?,
            reducer_override: vm.getattr_opt(&this.as_value(), name!(vm, "reducer_override"))?,
            dispatch_table: this.table.get(),
        };
        let (is_binary, open_containers) = (this.bin.get() != 0, (this.fast.get() != 0).then(Vec::new));
        Saver { hooks, is_binary, open_containers, ..Saver::new(vm, &settings, &this.memo) }.run(obj).map(drop)
    }

    /// Forget the objects written so far, so that later pickles do not refer to them.
    fn clear_memo(&self) {
        drop(self.memo.take());
    }

    /// Return what to write in place of an object, or None to write the object. Subclasses override this.
    fn persistent_id(&self, _obj: &Value) {}

    fn __getattribute__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult {
        this.identifier(&this.as_value()).getattr(vm, name)
    }

    fn __setattr__(this: &Obj<Self>, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        this.identifier(&this.as_value()).setattr(vm, name, Some(value))
    }

    fn __delattr__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult<()> {
        this.identifier(&this.as_value()).setattr(vm, name, None)
    }

    /// A mapping from classes to reducing functions, used in place of copyreg's.
    #[getter]
    fn dispatch_table(this: &Obj<Self>, vm: &Vm) -> PyResult {
        this.table.get().ok_or_else(|| vm.no_attribute(&this.as_value(), name!(vm, "dispatch_table")))
    }

    #[setter]
    fn set_dispatch_table(&self, table: Option<Value>) {
        self.table.set(table);
    }

    /// The objects written so far.
    #[getter]
    fn memo(this: &Obj<Self>, vm: &Vm) -> Ref<MemoProxy> {
        Ref::new(vm, MemoProxy { pickler: this.to_ref() })
    }

    #[setter]
    fn set_memo(&self, vm: &Vm, memo: Option<&Value>) -> PyResult<()> {
        let Some(source) = memo else { raise!(vm, TypeError, "attribute deletion is not supported") };
        let mut memo = Memo::default();
        if let Some(proxy) = source.downcast::<MemoProxy>() {
            memo = proxy.pickler.memo.borrow().clone();
        } else if let Some(dict) = source.downcast::<Dict>() {
            for (_, entry) in dict.iter() {
                let Some([index, object]) = entry.downcast::<Tuple>().map(|pair| &pair[..]) else {
                    raise!(vm, TypeError, "'memo' values must be 2-item tuples");
                };
                memo.insert(vm, object, vm.convert(index)?)?;
            }
        } else {
            let class = source.type_name();
            raise!(vm, TypeError, "'memo' attribute must be a PicklerMemoProxy object or dict, not {class}");
        }
        drop(self.memo.replace(memo));
        Ok(())
    }
}

/// The memo of a pickler.
#[builtin(name = "_pickle.PicklerMemoProxy", unhashable)]
pub struct MemoProxy {
    pickler: Ref<Pickler>,
}

#[builtin]
impl MemoProxy {
    /// Forget every object.
    fn clear(&self) {
        self.pickler.clear_memo();
    }

    /// Return a dict from each object's id to its index and itself.
    fn copy(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let (dict, memo) = (Dict::new(vm), self.pickler.memo.borrow().clone());
        for (object, index) in memo.iter() {
            dict.set(vm, object.id().into_value(vm), (*index, object).into_value(vm))?;
        }
        Ok(dict)
    }

    /// A memo is pickled as a dict.
    fn __reduce__(&self, vm: &Vm) -> PyResult {
        Ok((Dict::class(), (self.copy(vm)?,)).into_value(vm))
    }
}
