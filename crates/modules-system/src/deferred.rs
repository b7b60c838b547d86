//! Modules that the library imports for a few of its functions only, and so not until one of those is called.

use krait_runtime::prelude::*;

/// Stands in a global for a module, until the first use of an attribute imports that and puts it there instead.
#[builtin(name = "_imp.deferred_module")]
pub struct DeferredModule {
    globals: Ref<Dict>,
    name: Ref<Str>,
}

/// The functions of `posix` that `site` calls, itself or through `posixpath`, as attributes of `os`.
const EARLY_FUNCTIONS: [&str; 9] =
    ["fspath", "stat", "lstat", "listdir", "getcwd", "getuid", "geteuid", "getgid", "getegid"];

/// Finalisers may call any function, at a time when `sys` no longer says where modules are.
fn is_shutting_down(vm: &Vm) -> bool {
    vm.sys().get_str(name!(vm, "meta_path")).is_some_and(|finders| finders.is_none())
}

impl DeferredModule {
    /// `os` takes longer to import than all the rest of `site`, which needs only what `os` has from elsewhere.
    fn early_attribute(&self, vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
        let is_early =
            || self.name.text() == "os" && vm.modules().get_str(&self.name).is_none() && !is_shutting_down(vm);
        let name = name.as_ascii().filter(|_| is_early());
        Ok(Some(match name {
            Some("path") => vm.import("posixpath")?,
            Some("name") => "posix".into_value(vm),
            Some(name @ ("sep" | "curdir" | "pardir")) => vm.import_from("posixpath", name)?,
            Some(name) if EARLY_FUNCTIONS.contains(&name) => vm.import_from("posix", name)?,
            _ => return Ok(None),
        }))
    }

    fn resolve(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let module = match is_shutting_down(vm) {
            true => vm.call_method(&vm.importlib()?, name!(vm, "_import_at_shutdown"), &[this.name.to_value()])?,
            false => vm.import_put_off(&this.name)?,
        };
        if this.globals.get_str(&this.name).is_some_and(|global| global.is(&this.as_value())) {
            this.globals.set(vm, this.name.to_value(), module.clone())?;
        }
        Ok(module)
    }
}

#[builtin]
impl DeferredModule {
    fn __getattribute__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult {
        match Self::early_attribute(this, vm, name)? {
            Some(value) => Ok(value),
            None => vm.getattr(&Self::resolve(this, vm)?, name),
        }
    }

    fn __setattr__(this: &Obj<Self>, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        vm.setattr(&Self::resolve(this, vm)?, name, value)
    }

    fn __delattr__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult<()> {
        vm.delattr(&Self::resolve(this, vm)?, name)
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.repr(&Self::resolve(this, vm)?)
    }
}

#[builtin]
pub mod hooks {
    /// Return a top-level module if it has been imported, or else a stand-in for the global of the same name.
    fn _import_on_use(vm: &Vm, globals: &Obj<Dict>, name: &Str) -> PyResult {
        if vm.modules().get_str(name).is_some() {
            return vm.import_absolute(name);
        }
        Ok(Ref::new(vm, DeferredModule { globals: globals.to_ref(), name: name.to_ref() }).into())
    }
}
