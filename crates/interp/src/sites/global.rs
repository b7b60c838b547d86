//! Reading and writing globals, and the local names of modules and classes.
#![allow(unsafe_code)]

use crate::frame::Activation;
use krait_runtime::prelude::*;
use krait_runtime::types::GlobalCell;
use std::rc::Rc;

pub struct GlobalSite {
    pub name: Ref<Str>,
    /// For the globals that the code last ran under.
    pub cell: Field<Option<Rc<GlobalCell>>>,
}

impl GlobalSite {
    pub fn new(name: Ref<Str>) -> Self {
        Self { name, cell: Field::default() }
    }

    /// The cell, if it is for these globals. It is valid until other code runs.
    #[inline(always)]
    pub fn cell_for(&self, globals: &Obj<Dict>) -> Option<&GlobalCell> {
        // SAFETY: callers use the reference at once.
        unsafe { self.cell.peek() }.as_deref().filter(|cell| std::ptr::eq(cell.globals.get(), globals))
    }

    /// The namespace that comes before the globals, for an instruction that is about local names.
    fn separate_namespace(frame: Activation, is_local: bool) -> Option<Value> {
        is_local
            .then(|| frame.namespace())
            .flatten()
            .filter(|names| !names.same_word(frame.as_ref().globals().as_value()))
    }

    pub fn load(&self, vm: &Vm, frame: Activation, is_local: bool, wants_cell: bool) -> PyResult {
        let function = frame.as_ref().function();
        if let Some(namespace) = Self::separate_namespace(frame, is_local) {
            return match vm.getitem_opt(&namespace, self.name.as_value())? {
                Some(value) => Ok(value),
                None => load_uncached(vm, function, &self.name, true),
            };
        }
        if wants_cell
            && let (Some(globals), Some(builtins)) =
                (function.globals.as_value().exact::<Dict>(), function.builtins.exact::<Dict>())
        {
            let cell = globals.global_cell(&self.name, Some(builtins));
            let value = cell.value();
            self.cell.set(Some(cell));
            // A cell does not see a key that only compares equal to the name.
            return value.map_or_else(|| load_uncached(vm, function, &self.name, false), Ok);
        }
        load_uncached(vm, function, &self.name, false)
    }

    pub fn store(&self, vm: &Vm, frame: Activation, is_local: bool, value: &Value) -> PyResult<()> {
        let globals = frame.as_ref().globals();
        if is_local
            && let Some(namespace) =
                frame.namespace().filter(|names| !names.same_word(globals.as_value()) || !names.is_exactly::<Dict>())
        {
            return vm.setitem(&namespace, self.name.as_value(), value);
        }
        let length = globals.len();
        globals.set(vm, self.name.to_value(), value.clone())?;
        // Most names are stored once, and need no cell.
        if globals.len() == length && globals.as_value().is_exactly::<Dict>() {
            self.cell.set(Some(globals.global_cell(&self.name, None)));
        }
        Ok(())
    }
}

/// Looks in the globals and then the builtins. With `as_plain_dict`, a subclass's methods are not consulted.
pub fn load_uncached(vm: &Vm, function: &Function, name: &Str, as_plain_dict: bool) -> PyResult {
    let (globals, key) = (&function.globals, &*name.as_value());
    match if as_plain_dict { globals.get(vm, key)? } else { vm.getitem_opt(globals.as_value(), key)? } {
        Some(value) => Ok(value),
        None => vm.getitem_opt(&function.builtins, key)?.ok_or_else(|| undefined(vm, name)),
    }
}

#[cold]
pub fn undefined(vm: &Vm, name: &Str) -> Error {
    crate::operations::name_error(error!(vm, NameError, "name '{name}' is not defined"), name)
}
