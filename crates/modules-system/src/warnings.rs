//! `_warnings`: the runtime's warning machinery, as `warnings` uses it.

use krait_runtime::prelude::*;
use krait_runtime::warnings::{WarningSite, Warnings};

/// A line of the source that the loader of a module has for it.
fn line_from_loader(vm: &Vm, globals: &Obj<Dict>, line: i32) -> PyResult<Option<Value>> {
    let loader = vm.call(&vm.import_from("_frozen_importlib_external", "_bless_my_loader")?, &[globals.to_value()])?;
    // A module that is run as `__main__` is known to its loader by the name in its spec.
    let spec = globals.get_str(name!(vm, "__spec__")).unwrap_or_default();
    let module = vm.getattr_opt(&spec, name!(vm, "name"))?.or_else(|| globals.get_str(name!(vm, "__name__")));
    let Some(module) = module else { return Ok(None) };
    let Some(get_source) = vm.getattr_opt(&loader, name!(vm, "get_source"))? else { return Ok(None) };
    let source = vm.call(&get_source, &[module]).map(Value::unless_none).or_else(Error::catch::<ImportError, _>)?;
    let Some(source) = source else { return Ok(None) };
    let lines = vm.collect(&vm.call_method(&Str::class().as_value(), name!(vm, "splitlines"), &[source])?)?;
    Ok(usize::try_from(line).ok().and_then(|line| lines.get(line.checked_sub(1)?).cloned()))
}

/// The native half of the warnings module.
#[builtin(module = "_warnings")]
pub mod _warnings {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let defaults = vm.state::<Warnings>().defaults.get_or_init(|| Dict::new(vm));
        let kept = |name: &str, make: &dyn Fn() -> Value| {
            let setting = name.trim_start_matches('_');
            let value = defaults.get_str(&vm.intern(setting)).unwrap_or_else(make);
            defaults.define(vm, setting, &value);
            module.add(vm, name, value)
        };
        let ignored = [
            DeprecationWarning::class(),
            PendingDeprecationWarning::class(),
            ImportWarning::class(),
            ResourceWarning::class(),
        ];
        let shown = ("default", (), DeprecationWarning::class(), "__main__", 0).into_value(vm);
        let filters: Vec<_> =
            [shown].into_iter().chain(ignored.map(|class| ("ignore", (), class, (), 0).into_value(vm))).collect();
        kept("filters", &|| filters.clone().into_value(vm));
        kept("_onceregistry", &|| Dict::new(vm).into());
        kept("_defaultaction", &|| "default".into_value(vm));
        // Importing does not work until this module exists.
        let contexts = Module::new(vm, Value::none());
        vm.state::<crate::imp::Importer>().populate(vm, Text::ascii("_contextvars"), &contexts)?;
        let variable =
            vm.call_method(contexts.as_value(), name!(vm, "ContextVar"), &["_warnings_context".into_value(vm)])?;
        kept("_warnings_context", &|| variable.clone());
        Ok(())
    }

    /// Issue a warning, unless a filter ignores it or makes it an error.
    #[signature(message, category = None, stacklevel = 1, source = None, *, skip_file_prefixes)]
    fn warn(
        vm: &Vm,
        message: Value,
        category: Option<Value>,
        level: isize,
        source: Option<&Value>,
        prefixes: Option<&Tuple>,
    ) -> PyResult<()> {
        let category = if message.is_a::<Warning>() { Some(message.class().to_value()) } else { category };
        let category = category.unwrap_or_else(|| UserWarning::class().to_value());
        if !vm.is_subclass(&category, &Warning::class().as_value()).unwrap_or(false) {
            raise!(vm, TypeError, "category must be a Warning subclass, not '{}'", category.type_name());
        }
        let prefixes = prefixes
            .iter()
            .flat_map(|prefixes| prefixes.iter().cloned().map(Value::into_ref))
            .collect::<Result<Vec<_>, _>>();
        let prefixes = prefixes
            .map_err(|other| error!(vm, TypeError, "Found non-str '{}' in skip_file_prefixes.", other.type_name()))?;
        let level = if prefixes.is_empty() { level } else { level.max(2) };
        vm.warn_at(category, message, WarningSite::of_caller(vm, level, &prefixes)?, source)
    }

    /// Issue a warning about a given file and line.
    #[signature(message, category, filename, lineno, module, registry = None, module_globals = None, source = None)]
    fn warn_explicit(
        vm: &Vm,
        message: Value,
        category: Value,
        filename: Ref<Str>,
        line: i32,
        module: Option<Value>,
        registry: Option<Value>,
        module_globals: Option<&Value>,
        source: Option<&Value>,
    ) -> PyResult<()> {
        if let Some(globals) = module_globals.filter(|globals| !globals.is_a::<Dict>()) {
            raise!(vm, TypeError, "module_globals must be a dict, not '{}'", globals.type_name());
        }
        let globals = module_globals.and_then(Value::downcast::<Dict>);
        let source_line = globals.map_or(Ok(None), |globals| line_from_loader(vm, globals, line))?;
        vm.warn_at(category, message, WarningSite { filename, line, module, registry, source_line }, source)
    }

    /// Take the lock that guards the filters.
    fn _acquire_lock(vm: &Vm) -> PyResult<()> {
        vm.state::<Warnings>().lock.acquire(vm, None).map(drop)
    }

    /// Release the lock that guards the filters.
    fn _release_lock(vm: &Vm) -> PyResult<()> {
        if vm.state::<Warnings>().lock.release() {
            Ok(())
        } else {
            raise!(vm, RuntimeError, "cannot release un-acquired lock")
        }
    }

    /// Note that the filters have changed.
    fn _filters_mutated_lock_held(vm: &Vm) {
        vm.state::<Warnings>().filters_version.update(|version| version + 1);
    }
}
