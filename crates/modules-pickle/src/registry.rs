//! The tables in `copyreg` and `_compat_pickle` that say how to name things.

use krait_runtime::prelude::*;
use std::cell::OnceCell;

pub struct Registry {
    /// From classes to functions that reduce their instances.
    pub reducers: Ref<Dict>,
    /// From (module, name) to the short code that stands for it, the reverse, and from codes to the objects.
    pub extension_codes: Ref<Dict>,
    pub extension_names: Ref<Dict>,
    pub extension_cache: Ref<Dict>,
    pub to_python_2: Renaming,
    pub from_python_2: Renaming,
}

pub struct Renaming {
    globals: Ref<Dict>,
    modules: Ref<Dict>,
}

impl Registry {
    pub fn of(vm: &Vm) -> PyResult<&Self> {
        let made = vm.state::<OnceCell<Self>>();
        if let Some(registry) = made.get() {
            return Ok(registry);
        }
        let table = |module: &str, name: &str| {
            let table = vm.import_from(module, name)?.into_ref::<Dict>();
            table.map_err(|other| {
                error!(vm, RuntimeError, "{module}.{name} should be a dict, not {}", other.type_name())
            })
        };
        let renaming = |globals, modules| -> PyResult<_> {
            Ok(Renaming { globals: table("_compat_pickle", globals)?, modules: table("_compat_pickle", modules)? })
        };
        let registry = Self {
            reducers: table("copyreg", "dispatch_table")?,
            extension_codes: table("copyreg", "_extension_registry")?,
            extension_names: table("copyreg", "_inverted_registry")?,
            extension_cache: table("copyreg", "_extension_cache")?,
            to_python_2: renaming("REVERSE_NAME_MAPPING", "REVERSE_IMPORT_MAPPING")?,
            from_python_2: renaming("NAME_MAPPING", "IMPORT_MAPPING")?,
        };
        Ok(made.get_or_init(|| registry))
    }
}

/// A module's name, and a name in it.
pub type GlobalName = (Ref<Str>, Ref<Str>);

pub fn as_global_name(pair: &Value) -> Option<GlobalName> {
    let [module, name] = &pair.downcast::<Tuple>()?[..] else { return None };
    Some((module.downcast::<Str>()?.to_ref(), name.downcast::<Str>()?.to_ref()))
}

impl Renaming {
    pub fn apply(&self, vm: &Vm, (module, name): GlobalName) -> PyResult<GlobalName> {
        let renamed = match self.globals.get(vm, &(&module, &name).into_value(vm))? {
            Some(pair) => as_global_name(&pair),
            None => match self.modules.get(vm, module.as_value())? {
                Some(module) => module.into_ref().ok().map(|module| (module, name)),
                None => Some((module, name)),
            },
        };
        renamed.ok_or_else(|| error!(vm, RuntimeError, "the tables of _compat_pickle must hold strings"))
    }
}

/// The parts of a dotted name.
pub fn split_path(vm: &Vm, name: &Obj<Str>) -> PyResult<Vec<Ref<Str>>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (dot, _) in name.text().chars().enumerate().filter(|&(_, code)| code == u32::from('.')) {
        parts.push(name.substring(vm, std::mem::replace(&mut start, dot + 1)..dot)?);
    }
    parts.push(if start == 0 { name.to_ref() } else { name.substring(vm, start..name.len())? });
    Ok(parts)
}

pub fn follow_path(vm: &Vm, root: &Value, path: &[Ref<Str>]) -> PyResult {
    path.iter().try_fold(root.clone(), |object, name| vm.getattr(&object, name))
}

pub fn import(vm: &Vm, module: &Str) -> PyResult {
    if module.is_empty() { raise!(vm, ValueError, "Empty module name") } else { vm.import_absolute(module) }
}
