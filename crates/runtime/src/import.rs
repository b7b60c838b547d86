//! The native half of importing: the `import` statements, and the way around `importlib` for a loaded module.

use crate::prelude::*;
use crate::{ImportTiming, import_timing};
use std::cell::OnceCell;

#[derive(Default)]
struct Imports {
    /// `importlib._bootstrap`, and the built-in `__import__`.
    installed: OnceCell<(Value, Value)>,
}

impl Vm {
    /// Hands imports that `sys.modules` cannot satisfy to `importlib._bootstrap`.
    pub fn install_importlib(&self, importlib: Value) -> PyResult<()> {
        _ = self.state::<Imports>().installed.set((importlib, self.builtin("__import__")?));
        Ok(())
    }

    pub fn importlib(&self) -> PyResult {
        self.complete_start()?;
        let installed = self.state::<Imports>().installed.get();
        installed
            .map(|(importlib, _)| importlib.clone())
            .ok_or_else(|| error!(self, ImportError, "importlib is not installed"))
    }

    /// Imports a module by its absolute dotted name, and returns that module.
    pub fn import(&self, name: &str) -> PyResult {
        self.import_absolute(&self.intern(name))
    }

    /// Imports a module of the library that CPython would have imported earlier, when `sys.path` still led to it.
    pub fn import_put_off(&self, name: &Str) -> PyResult {
        self.complete_start()?;
        let path = self.sys().get_str(name!(self, "path")).filter(Value::is_a::<List>);
        let (Some(path), Some(library)) = (path, self.sys().get_str(name!(self, "_stdlib_dir"))) else {
            return self.import_absolute(name);
        };
        if self.contains(&path, &library)? {
            return self.import_absolute(name);
        }
        let library = [library];
        self.call_method(&path, name!(self, "append"), &library)?;
        let module = self.import_absolute(name);
        self.call_method(&path, name!(self, "remove"), &library).and(module)
    }

    /// `from module import name`.
    pub fn import_from(&self, module: &str, name: &str) -> PyResult {
        self.getattr(&self.import(module)?, &self.intern(name))
    }

    pub fn import_absolute(&self, name: &Str) -> PyResult {
        self.complete_start()?;
        while let Some(module) = self.modules().get(self, &name.as_value())?.and_then(Value::unless_none) {
            if is_initialising(self, self.getattr_opt(&module, name!(self, "__spec__"))?)? {
                // Another thread may be running its body, and may yet fail or put something else in its place.
                self.call_method(&self.importlib()?, name!(self, "_lock_unlock_module"), &[name.to_value()])?;
                if !self.modules().get(self, &name.as_value())?.is_some_and(|current| current.is(&module)) {
                    continue;
                }
            }
            if self.interpreter().import_timing.get() == ImportTiming::All {
                import_timing::report_cached(self, name);
            }
            return Ok(module);
        }
        let sys = |name: &str| self.sys().get_str(&self.intern(name));
        self.audit("import", || (name, (), sys("path"), sys("meta_path"), sys("path_hooks")))?;
        let load = || self.call_importlib(name!(self, "_find_and_load"), &[name.to_value()]);
        match self.interpreter().import_timing.get() {
            ImportTiming::Off => load(),
            _ => import_timing::report_loading(self, name, load),
        }
    }

    /// Calls a function whose last parameter is `__import__`.
    fn call_importlib(&self, function: &Str, arguments: &[Value]) -> PyResult {
        let Some((importlib, import)) = self.state::<Imports>().installed.get() else {
            raise!(self, ImportError, "importlib is not installed");
        };
        let result = self.call_method(importlib, function, &[arguments, std::slice::from_ref(import)].concat());
        result.inspect_err(|error| _ = hide_importlib_frames(self, error))
    }

    /// The `IMPORT_NAME` instruction.
    pub fn import_name(
        &self,
        name: &Value,
        globals: &Value,
        locals: &Value,
        fromlist: &Value,
        level: &Value,
    ) -> PyResult {
        let builtins = self.current_frame().map_or(self.builtins().as_value(), |frame| &frame.function().builtins);
        let Some(import) = self.getitem_opt(builtins, &name!(self, "__import__").as_value())? else {
            raise!(self, ImportError, "__import__ not found");
        };
        let is_original = self.state::<Imports>().installed.get().is_some_and(|(_, original)| original.is(&import));
        match level.as_tagged_int().and_then(|level| level.try_into().ok()).filter(|_| is_original) {
            Some(level) => self.import_at_level(name, Some(globals), fromlist, level),
            None => self.call_with(&import, &[name, globals, locals, fromlist, level]),
        }
    }

    /// The built-in `__import__`.
    pub fn import_at_level(&self, name: &Value, globals: Option<&Value>, fromlist: &Value, level: i32) -> PyResult {
        let Some(name) = name.downcast::<Str>() else { raise!(self, TypeError, "module name must be a string") };
        let absolute = match level {
            ..0 => raise!(self, ValueError, "level must be >= 0"),
            0 if name.is_empty() => raise!(self, ValueError, "Empty module name"),
            0 => name.to_ref(),
            _ => resolve_relative(self, name, globals, level)?,
        };
        let module = self.import_absolute(&absolute)?;
        if self.is_true(fromlist)? {
            return match self.getattr_opt(&module, name!(self, "__path__"))? {
                Some(_) if !has_all(&module, fromlist) => {
                    self.call_importlib(name!(self, "_handle_fromlist"), &[module, fromlist.clone()])
                }
                _ => Ok(module),
            };
        }
        // `import a.b.c` binds `a`.
        let Some(dot) = name.text().chars().position(|code| code == u32::from(b'.')) else { return Ok(module) };
        let top = Str::from_text(self, absolute.text().slice(..absolute.len() - (name.len() - dot)))?;
        match self.modules().get(self, top.as_value())? {
            _ if level == 0 => self.import_at_level(top.as_value(), None, Value::none_ref(), 0),
            Some(package) => Ok(package),
            None => raise!(self, KeyError, "{} not in sys.modules as expected", self.repr(top.as_value())?),
        }
    }

    /// The `IMPORT_FROM` instruction.
    pub fn import_attribute(&self, module: &Value, name: &Str) -> PyResult {
        if let Some(found) = self.getattr_opt(module, name)? {
            return Ok(found);
        }
        // In a circular import, a submodule is in `sys.modules` before it is an attribute.
        let package = self.getattr_opt(module, name!(self, "__name__"))?.filter(Value::is_a::<Str>);
        if let Some(package) = package.as_ref().and_then(Value::downcast::<Str>)
            && let Some(found) = self.modules().get(self, dotted(self, package.text(), name.text())?.as_value())?
        {
            return Ok(found);
        }
        let spec = self.getattr_opt(module, name!(self, "__spec__"))?;
        let origin = Origin::of(self, spec.as_ref(), package.as_ref())?;
        let own_file = || module.downcast::<Module>()?.dict.get_str(name!(self, "__file__")).filter(Value::is_a::<Str>);
        let path = origin.path.clone().or_else(own_file);
        let shown =
            package.as_ref().map_or(Ok(self.new_str("'<unknown module name>'")), |package| self.repr(package))?;
        let start = format!("cannot import name {} from", self.repr(&name.as_value())?);
        let location = path.as_ref().and_then(Value::downcast::<Str>).map(|path| format!(" ({path})"));
        let message = match origin.shadowing_advice(self, &shown)? {
            Some(advice) => format!("{start} {shown} {advice}"),
            None if origin.is_initialising => {
                let location = location.unwrap_or_default();
                format!("{start} partially initialized module {shown} (most likely due to a circular import){location}")
            }
            None => format!("{start} {shown}{}", location.as_deref().unwrap_or(" (unknown location)")),
        };
        let error = error!(self, ImportError, "{message}");
        for (attribute, value) in [("name", package), ("path", path), ("name_from", Some(name.to_value()))] {
            self.setattr(error.exception().as_value(), &self.intern(attribute), &value.unwrap_or_default())?;
        }
        Err(error)
    }

    /// `from module import *`.
    pub fn import_star(&self, module: &Value, locals: &Value) -> PyResult<()> {
        let all = self.getattr_opt(module, name!(self, "__all__"))?;
        let (names, is_explicit) = match all {
            Some(all) => (all, true),
            None => match self.getattr_opt(module, name!(self, "__dict__"))? {
                Some(dict) => {
                    (self.collect(&self.call_method(&dict, name!(self, "keys"), &[])?)?.into_value(self), false)
                }
                None => raise!(self, ImportError, "from-import-* object has no __dict__ and no __all__"),
            },
        };
        for position in 0.. {
            let item = self.getitem(&names, &Value::int(self, position)).map(Some);
            let Some(item) = item.or_else(Error::catch::<IndexError, _>)? else { break };
            let Some(name) = item.downcast::<Str>() else {
                let owner = self.getattr(module, name!(self, "__name__"))?;
                let Some(owner) = owner.downcast::<Str>() else {
                    raise!(self, TypeError, "module __name__ must be a string, not {}", owner.type_name());
                };
                let (what, place) = if is_explicit { ("Item", "__all__") } else { ("Key", "__dict__") };
                raise!(self, TypeError, "{what} in {owner}.{place} must be str, not {}", item.type_name());
            };
            if is_explicit || name.text().get(0) != Some(b'_'.into()) {
                self.setitem(locals, &item, &self.getattr(module, name)?)?;
            }
        }
        Ok(())
    }
}

/// Whether a package already has every name that is wanted from it, so that none can be a submodule to import.
fn has_all(package: &Value, names: &Value) -> bool {
    let (Some(package), Some(names)) = (package.exact::<Module>(), names.exact::<Tuple>()) else { return false };
    names.iter().all(|name| name.exact::<Str>().is_some_and(|name| package.dict.find_str(name).is_some()))
}

fn dotted(vm: &Vm, package: Text, name: Text) -> PyResult<Ref<Str>> {
    let mut joined = TextBuf::from(package);
    joined.push_char('.');
    joined.push_text(name);
    Str::from_buf(vm, joined)
}

fn parent_of(name: Text) -> Option<Text> {
    name.chars().rposition(|code| code == u32::from(b'.')).map(|dot| name.slice(..dot))
}

fn resolve_relative(vm: &Vm, name: &Str, globals: Option<&Value>, level: i32) -> PyResult<Ref<Str>> {
    let no_name = || error!(vm, KeyError, "'__name__' not in globals");
    let Some(globals) = globals.ok_or_else(no_name)?.downcast::<Dict>() else {
        raise!(vm, TypeError, "globals must be a dict")
    };
    let global = |name: &Str| globals.get_str(name).and_then(Value::unless_none);
    let text = |value: Value, what: &str| {
        value.into_ref::<Str>().map_err(|_| error!(vm, TypeError, "{what} must be a string"))
    };
    let parent = |spec: &Value| vm.getattr(spec, name!(vm, "parent"));
    let package = match (global(name!(vm, "__package__")), global(name!(vm, "__spec__"))) {
        (Some(package), spec) => {
            let package = text(package, "package")?;
            if let Some(spec) = spec
                && !vm.equal(package.as_value(), &parent(&spec)?)?
            {
                vm.warn(DeprecationWarning::class(), "__package__ != __spec__.parent", 1)?;
            }
            package
        }
        (None, Some(spec)) => text(parent(&spec)?, "__spec__.parent")?,
        (None, None) => {
            let message = "can't resolve package from __spec__ or __package__, falling back on __name__ and __path__";
            vm.warn(ImportWarning::class(), message, 1)?;
            let module = text(globals.get_str(name!(vm, "__name__")).ok_or_else(no_name)?, "__name__")?;
            match globals.get_str(name!(vm, "__path__")) {
                Some(_) => module,
                None => Str::from_text(vm, parent_of(module.text()).unwrap_or_default())?,
            }
        }
    };
    if package.is_empty() {
        raise!(vm, ImportError, "attempted relative import with no known parent package");
    }
    let Some(base) = (1..level).try_fold(package.text(), |package, _| parent_of(package)) else {
        raise!(vm, ImportError, "attempted relative import beyond top-level package");
    };
    if name.is_empty() { Str::from_text(vm, base) } else { dotted(vm, base, name.text()) }
}

/// Cuts from a traceback the runs of `importlib`'s frames that only lead to a module's body, or all of them for an
/// `ImportError`.
fn hide_importlib_frames(vm: &Vm, error: &Error) -> PyResult<()> {
    let next_name = name!(vm, "tb_next");
    let (mut entry, mut previous) = (error.exception().traceback.get(), None::<Value>);
    // The last entry before the current run, which is `Some(None)` if the run begins the traceback.
    let mut before_run = None;
    while let Some(current) = entry.and_then(Value::unless_none) {
        let next = vm.getattr(&current, next_name)?;
        let code = vm.getattr(&vm.getattr(&current, name!(vm, "tb_frame"))?, name!(vm, "f_code"))?;
        match code
            .downcast::<Code>()
            .filter(|code| code.filename.get().text().starts_with(Text::ascii("<frozen importlib._bootstrap")))
        {
            None => before_run = None,
            Some(code) => {
                let before = before_run.get_or_insert_with(|| previous.clone());
                if error.is::<ImportError>() || code.name.text() == "_call_with_frames_removed" {
                    match before {
                        Some(before) => vm.setattr(before, next_name, &next)?,
                        None => error.exception().traceback.set(next.clone().unless_none()),
                    }
                }
            }
        }
        (entry, previous) = (Some(next), Some(current));
    }
    Ok(())
}

pub(crate) fn is_initialising(vm: &Vm, spec: Option<Value>) -> PyResult<bool> {
    let Some(spec) = spec else { return Ok(false) };
    vm.getattr_opt(&spec, name!(vm, "_initializing"))?.map_or(Ok(false), |flag| vm.is_true(&flag))
}

/// Where a module came from, for explaining why it lacks a name.
struct Origin {
    path: Option<Value>,
    name: Option<Value>,
    is_initialising: bool,
}

impl Origin {
    fn of(vm: &Vm, spec: Option<&Value>, name: Option<&Value>) -> PyResult<Self> {
        let attribute = |name: &Str| spec.map_or(Ok(None), |spec| vm.getattr_opt(spec, name));
        let has_location = vm.is_true(&attribute(name!(vm, "has_location"))?.unwrap_or_default())?;
        let path = if has_location { attribute(name!(vm, "origin"))?.filter(Value::is_a::<Str>) } else { None };
        Ok(Self { path, name: name.cloned(), is_initialising: is_initialising(vm, spec.cloned())? })
    }

    /// If the module lies beside the script, it may be hiding the one that was meant.
    fn shadowing_advice(&self, vm: &Vm, shown_name: &Str) -> PyResult<Option<String>> {
        let (Some(path), Some(name)) = (self.path.as_ref().and_then(Value::downcast::<Str>), &self.name) else {
            return Ok(None);
        };
        let (text, script_folder) = (path.to_string(), vm.state::<ScriptFolder>().0.get());
        let file = std::path::Path::new(text.strip_suffix("/__init__.py").unwrap_or(&text));
        let resolve = |folder: &String| {
            if folder.is_empty() { std::env::current_dir().unwrap_or_default() } else { folder.into() }
        };
        if script_folder.map(resolve).as_deref().is_none_or(|folder| Some(folder) != file.parent()) {
            return Ok(None);
        }
        let (path, standard) = (vm.repr(&path.as_value())?, vm.sys().get_str(name!(vm, "stdlib_module_names")));
        let standard =
            standard.filter(|names| names.is_a::<crate::types::FrozenSet>() || names.is_a::<crate::types::Set>());
        Ok(if standard.map_or(Ok(false), |names| vm.contains(&names, name))? {
            Some(format!(
                "(consider renaming {path} since it has the same name as the standard library module named {shown_name} \
                 and prevents importing that standard library module)"
            ))
        } else {
            let advice =
                || format!("(consider renaming {path} if it has the same name as a library you intended to import)");
            self.is_initialising.then(advice)
        })
    }
}

/// The entry that start-up has put first in `sys.path` for the script, if any.
#[derive(Default)]
pub struct ScriptFolder(pub OnceCell<String>);

pub(crate) fn missing_attribute(vm: &Vm, module: &Module, name: &Str) -> PyResult<Error> {
    let Some(owner) = module.dict.get_str(name!(vm, "__name__")).and_then(|name| name.into_ref::<Str>().ok()) else {
        return Ok(error!(vm, AttributeError, "module has no attribute '{name}'"));
    };
    let spec = module.dict.get_str(name!(vm, "__spec__"));
    let origin = Origin::of(vm, spec.as_ref(), Some(owner.as_value()))?;
    let circular = "(most likely due to a circular import)";
    if let Some(advice) = origin.shadowing_advice(vm, &vm.new_str(&format!("'{owner}'")))? {
        return Ok(error!(vm, AttributeError, "module '{owner}' has no attribute '{name}' {advice}"));
    }
    if origin.is_initialising {
        let path = origin
            .path
            .as_ref()
            .and_then(Value::downcast::<Str>)
            .map(|path| format!(" from '{path}'"))
            .unwrap_or_default();
        return Ok(error!(
            vm,
            AttributeError, "partially initialized module '{owner}'{path} has no attribute '{name}' {circular}"
        ));
    }
    let loading = spec.map_or(Ok(None), |spec| vm.getattr_opt(&spec, name!(vm, "_uninitialized_submodules")))?;
    Ok(if loading.map_or(Ok(false), |names| vm.contains(&names, &name.as_value()))? {
        error!(vm, AttributeError, "cannot access submodule '{name}' of module '{owner}' {circular}")
    } else {
        error!(vm, AttributeError, "module '{owner}' has no attribute '{name}'")
    })
}
