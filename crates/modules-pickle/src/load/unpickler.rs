//! The `Unpickler` class, which keeps its memo from one pickle to the next.

use super::{File, Hooks, Input, Machine, Memo, Progress, Settings, no_persistent_load, objects};
use crate::hook::{Assignable, InUse};
use crate::unpickling_error;
use krait_runtime::prelude::*;
use krait_runtime::types::overriding_method;
use std::cell::Cell;

/// Reads pickles from a binary file. A pickle can run any code.
#[builtin(name = "_pickle.Unpickler", subclassable)]
#[derive(Default)]
pub struct Unpickler {
    /// `None` until `__init__` has run.
    source: Field<Option<(File, Settings<'static>)>>,
    progress: Progress,
    /// What has been assigned to `persistent_load`. It hides a subclass's method too.
    assigned_loader: Field<Option<Value>>,
    is_in_use: Cell<bool>,
}

impl Unpickler {
    fn loader<'a>(&'a self, object: &'a Value) -> Assignable<'a> {
        Assignable { object, name: "persistent_load", assigned: &self.assigned_loader }
    }
}

#[builtin]
impl Unpickler {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(file, *, fix_imports = True, encoding = "ASCII", errors = "strict", buffers = None)]
    fn __init__(
        &self,
        vm: &Vm,
        file: &Value,
        fix_imports: bool,
        encoding: &str,
        errors: &str,
        buffers: Option<&Value>,
    ) -> PyResult<()> {
        let _in_use = InUse::claim(vm, &self.is_in_use, "Unpickler")?;
        let file = File::new(vm, file)?;
        let settings = Settings::new(vm, fix_imports, encoding.to_owned(), errors.to_owned(), buffers)?;
        if self.source.replace(Some((file, settings))).is_some() {
            drop(self.progress.memo.take());
            self.assigned_loader.set(None);
        }
        Ok(())
    }

    /// Read the next pickle, and return its object.
    fn load(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let Some((file, settings)) = this.source.get() else {
            let class = this.class().name();
            return Err(unpickling_error(
                vm,
                format_args!("Unpickler.__init__() was not called by {class}.__init__()"),
            ));
        };
        let _in_use = InUse::claim(vm, &this.is_in_use, "Unpickler")?;
        let hooks = Hooks {
            persistent_load: overriding_method(vm, Self::class(), &this.as_value(), name!(vm, "persistent_load"))?,
            find_class: overriding_method(vm, Self::class(), &this.as_value(), name!(vm, "find_class"))?,
        };
        Machine { hooks, ..Machine::new(vm, &settings, &this.progress, Input::of_file(vm, &file)?) }.run()
    }

    /// Return the object that a pickle names. Subclasses override this to restrict what can be loaded.
    fn find_class(&self, vm: &Vm, module_name: Ref<Str>, global_name: Ref<Str>) -> PyResult {
        let fix_imports = self.source.get().is_some_and(|(_, settings)| settings.fix_imports);
        objects::find_global(vm, (module_name, global_name), self.progress.protocol.get(), fix_imports)
    }

    /// Return the object for what a pickler's persistent_id returned. Subclasses override this.
    fn persistent_load(&self, vm: &Vm, _pid: &Value) -> PyResult {
        Err(no_persistent_load(vm))
    }

    fn __getattribute__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult {
        this.loader(&this.as_value()).getattr(vm, name)
    }

    fn __setattr__(this: &Obj<Self>, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        this.loader(&this.as_value()).setattr(vm, name, Some(value))
    }

    fn __delattr__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult<()> {
        this.loader(&this.as_value()).setattr(vm, name, None)
    }

    /// The objects that later instructions can refer to.
    #[getter]
    fn memo(this: &Obj<Self>, vm: &Vm) -> Ref<MemoProxy> {
        Ref::new(vm, MemoProxy { unpickler: this.to_ref() })
    }

    #[setter]
    fn set_memo(&self, vm: &Vm, memo: Option<&Value>) -> PyResult<()> {
        let Some(source) = memo else { raise!(vm, TypeError, "attribute deletion is not supported") };
        let mut memo = Memo::default();
        if let Some(proxy) = source.downcast::<MemoProxy>() {
            memo = proxy.unpickler.progress.memo.borrow().clone();
        } else if let Some(dict) = source.downcast::<Dict>() {
            for (index, object) in dict.iter() {
                if !index.is_a::<Int>() {
                    raise!(vm, TypeError, "memo key must be integers");
                }
                let index = usize::try_from(vm.to_isize(&index)?);
                memo.insert(index.map_err(|_| error!(vm, ValueError, "memo key must be positive integers."))?, object);
            }
        } else {
            let class = source.type_name();
            raise!(vm, TypeError, "'memo' attribute must be an UnpicklerMemoProxy object or dict, not {class}");
        }
        drop(self.progress.memo.replace(memo));
        Ok(())
    }
}

/// The memo of an unpickler.
#[builtin(name = "_pickle.UnpicklerMemoProxy", unhashable)]
pub struct MemoProxy {
    unpickler: Ref<Unpickler>,
}

#[builtin]
impl MemoProxy {
    /// Forget every object.
    fn clear(&self) {
        drop(self.unpickler.progress.memo.take());
    }

    /// Return a dict from indices to objects.
    fn copy(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let (dict, memo) = (Dict::new(vm), self.unpickler.progress.memo.borrow().clone());
        memo.iter().try_for_each(|(index, object)| dict.set(vm, index.into_value(vm), object.clone())).map(|()| dict)
    }

    /// A memo is pickled as a dict.
    fn __reduce__(&self, vm: &Vm) -> PyResult {
        Ok((Dict::class(), (self.copy(vm)?,)).into_value(vm))
    }
}
