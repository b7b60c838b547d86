//! `_imp`: native and frozen modules, for `importlib`.

use crate::{Config, library, marshal};
use krait_bytecode::MAGIC_BYTES;
use krait_runtime::prelude::*;
use krait_runtime::threads::ReentrantLock;
use krait_runtime::types::MemoryView;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Importer {
    /// Definitions that share a name make one module.
    pub definitions: Cell<&'static [(&'static str, &'static ModuleDef)]>,
    /// The extension modules that are part of the host program.
    pub linked: RefCell<Vec<String>>,
    pub lock: ReentrantLock,
    /// Unless zero, its sign overrides [`Config::hides_frozen_modules`].
    frozen_override: Cell<i32>,
}

impl Importer {
    fn named(&self, name: Text) -> Vec<&'static ModuleDef> {
        self.definitions.get().iter().filter(|&&(known, _)| name == known).map(|&(_, definition)| definition).collect()
    }

    pub fn has(&self, name: Text) -> bool {
        self.definitions.get().iter().any(|&(known, _)| name == known)
    }

    fn is_linked(&self, name: Text) -> bool {
        self.linked.borrow().iter().any(|linked| name == &**linked) && !self.has(name)
    }

    /// Fills `module` with the native module of that name.
    pub fn populate(&self, vm: &Vm, name: Text, module: &Obj<Module>) -> PyResult<()> {
        self.named(name).into_iter().try_for_each(|definition| definition.populate(vm, module))
    }
}

/// A module that is imported without a search of `sys.path`.
#[derive(Clone, Copy)]
struct Frozen {
    name: &'static str,
    /// In the library.
    file: &'static str,
    is_package: bool,
    /// The name that leads `importlib` to the file, with `<` before that of a package whose `__init__` this is.
    original_name: Option<&'static str>,
}

const fn module(name: &'static str, file: &'static str, original_name: &'static str) -> Frozen {
    Frozen { name, file, is_package: false, original_name: Some(original_name) }
}

const fn package(name: &'static str, file: &'static str, original_name: &'static str) -> Frozen {
    Frozen { is_package: true, ..module(name, file, original_name) }
}

/// The first three are needed for importing.
const FROZEN: [Frozen; 14] = [
    module("_frozen_importlib", "importlib/_bootstrap.py", "importlib._bootstrap"),
    module("_frozen_importlib_external", "importlib/_bootstrap_external.py", "importlib._bootstrap_external"),
    module("zipimport", "zipimport.py", "zipimport"),
    module("__hello__", "__hello__.py", "__hello__"),
    module("__hello_alias__", "__hello__.py", "__hello__"),
    package("__phello_alias__", "__hello__.py", "__hello__"),
    module("__phello_alias__.spam", "__hello__.py", "__hello__"),
    package("__phello__", "__phello__/__init__.py", "__phello__"),
    module("__phello__.__init__", "__phello__/__init__.py", "<__phello__"),
    package("__phello__.ham", "__phello__/ham/__init__.py", "__phello__.ham"),
    module("__phello__.ham.__init__", "__phello__/ham/__init__.py", "<__phello__.ham"),
    module("__phello__.ham.eggs", "__phello__/ham/eggs.py", "__phello__.ham.eggs"),
    module("__phello__.spam", "__phello__/spam.py", "__phello__.spam"),
    Frozen { original_name: None, ..module("__hello_only__", "__hello__.py", "") },
];

impl Frozen {
    fn code(self, vm: &Vm) -> PyResult {
        library::code(vm, krait_stdlib::find(self.file).expect("the library has each frozen module"), None)
    }
}

fn offered_frozen(vm: &Vm) -> &'static [Frozen] {
    let setting = vm.state::<Importer>().frozen_override.get();
    if setting < 0 || setting == 0 && Config::of(vm).hides_frozen_modules { &FROZEN[..3] } else { &FROZEN }
}

fn frozen(vm: &Vm, name: &Str) -> Option<Frozen> {
    offered_frozen(vm).iter().copied().find(|frozen| name.text() == frozen.name)
}

fn required_frozen(vm: &Vm, name: &Str) -> PyResult<Frozen> {
    frozen(vm, name).ok_or_else(|| import_error(vm, &format!("No such frozen object named '{name}'"), &name.as_value()))
}

fn import_error(vm: &Vm, message: &str, name: &Value) -> Error {
    let error = error!(vm, ImportError, "{message}");
    vm.setattr(error.exception().as_value(), name!(vm, "name"), name).err().unwrap_or(error)
}

/// The module of that name in `sys.modules`, which is made if need be.
pub fn add_module(vm: &Vm, name: &str) -> Ref<Module> {
    let name = vm.intern(name);
    vm.modules().get_str(&name).and_then(|module| module.into_ref().ok()).unwrap_or_else(|| {
        let module = Module::new(vm, name.to_value());
        vm.modules().define(vm, &name.to_string(), &module);
        module
    })
}

/// Runs a frozen module without `importlib`, as start-up must for `importlib` itself.
pub fn run_frozen(vm: &Vm, name: &str) -> PyResult<Ref<Module>> {
    let frozen = required_frozen(vm, &vm.intern(name))?;
    let module = add_module(vm, name);
    module.add(vm, "__builtins__", vm.builtins());
    module.add(vm, "__origname__", frozen.original_name);
    crate::compile::run(vm, &frozen.code(vm)?, &module.dict).map(|_| module)
}

/// Whether a module has been loaded from a shared library.
pub fn is_extension(vm: &Vm, module: &Obj<Module>) -> bool {
    let file = module.dict.get_str(name!(vm, "__file__")).and_then(|file| file.into_ref::<Str>().ok());
    file.is_some_and(|file| file.text().ends_with(Text::ascii(".so")))
}

fn rename_file(code: &Code, old: &Str, new: &Ref<Str>) {
    let mut pending = vec![code];
    while let Some(code) = pending.pop() {
        if code.filename.get().equals(old) {
            code.filename.set(new.clone());
            pending.extend(code.constants().iter().filter_map(Value::downcast::<Code>).map(|inner| &**inner));
        }
    }
}

/// The low-level half of importing.
#[builtin(module = "_imp", with(library::hooks, crate::deferred::hooks))]
pub mod _imp {
    const pyc_magic_number_token: u32 = u32::from_le_bytes(MAGIC_BYTES);

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "check_hash_based_pycs", Config::of(vm).check_hash_based_pycs.as_deref().unwrap_or("default"));
        Ok(())
    }

    /// Take the import lock, which a thread may do repeatedly.
    fn acquire_lock(vm: &Vm) -> PyResult<()> {
        vm.state::<Importer>().lock.acquire(vm, None).map(drop)
    }

    /// Release the import lock.
    fn release_lock(vm: &Vm) -> PyResult<()> {
        if vm.state::<Importer>().lock.release() {
            Ok(())
        } else {
            raise!(vm, RuntimeError, "not holding the import lock")
        }
    }

    /// Return whether any thread has the import lock.
    fn lock_held(vm: &Vm) -> bool {
        vm.state::<Importer>().lock.lock.is_locked()
    }

    /// Return 1 for a native module, -1 if it cannot be made afresh, and otherwise 0.
    fn is_builtin(vm: &Vm, name: &Str) -> i32 {
        let is_core = name.text() == "sys" || name.text() == "builtins";
        let importer = vm.state::<Importer>();
        if is_core { -1 } else { (importer.has(name.text()) || importer.is_linked(name.text())).into() }
    }

    /// Make the empty module for a native module's spec.
    fn create_builtin(vm: &Vm, spec: &Value) -> PyResult<Option<Value>> {
        let name = vm.getattr(spec, name!(vm, "name"))?;
        let Some(text) = name.downcast::<Str>() else {
            raise!(vm, TypeError, "name must be string, not {}", name.type_name())
        };
        Ok(match is_builtin(vm, text) {
            0 => None,
            1 if vm.state::<Importer>().is_linked(text.text()) => {
                Some(vm.call(&vm.import_from("_imp", "create_dynamic")?, std::slice::from_ref(spec))?)
            }
            1 => Some(Module::new(vm, name).into()),
            _ => Some(
                Ref::new(vm, Module::around(if text.text() == "sys" { vm.sys() } else { vm.builtins() }.clone()))
                    .into(),
            ),
        })
    }

    /// Fill a native module, unless that has been done.
    fn exec_builtin(vm: &Vm, module: &Value) -> PyResult<i32> {
        if !vm.state::<Importer>().linked.borrow().is_empty() {
            vm.call(&vm.import_from("_imp", "exec_dynamic")?, std::slice::from_ref(module))?;
        }
        if let Some(module) = module.downcast::<Module>()
            && let Some(name) = module.dict.get_str(name!(vm, "__name__")).and_then(|name| name.into_ref::<Str>().ok())
            && module
                .dict
                .keys()
                .iter()
                .filter_map(Value::downcast::<Str>)
                .all(|key| key.text().starts_with(Text::ascii("__")))
        {
            vm.state::<Importer>().populate(vm, name.text(), module)?;
        }
        Ok(0)
    }

    /// Return the file name endings of extension modules.
    fn extension_suffixes(vm: &Vm) -> Vec<Value> {
        let specific = format!(".cpython-314-{}.so", crate::sys::multiarch());
        [&specific, ".abi3.so", ".so"].map(|suffix| suffix.into_value(vm)).into()
    }

    /// Return whether there is a frozen module of this name.
    fn is_frozen(vm: &Vm, name: &Str) -> bool {
        frozen(vm, name).is_some()
    }

    /// Return whether the frozen module of this name is a package.
    fn is_frozen_package(vm: &Vm, name: &Str) -> PyResult<bool> {
        Ok(required_frozen(vm, name)?.is_package)
    }

    /// Return a frozen module's (data, is package, original name), or None.
    #[signature(name, /, *, withdata = False)]
    fn find_frozen(vm: &Vm, name: &Str, withdata: bool) -> PyResult {
        let Some(frozen) = frozen(vm, name) else { return Ok(Value::none()) };
        let marshalled = || MemoryView::of(vm, marshal::dump(vm, &frozen.code(vm)?)?.as_value());
        let data = withdata.then(marshalled).transpose()?;
        Ok((data, frozen.is_package, frozen.original_name).into_value(vm))
    }

    /// Return a frozen module's code.
    #[signature(name, data = None, /)]
    fn get_frozen_object(vm: &Vm, name: &Str, data: Option<Buffer>) -> PyResult {
        let Some(data) = data else { return required_frozen(vm, name)?.code(vm) };
        let code = marshal::load_code(vm, &data);
        code.map_err(|_| import_error(vm, &format!("Frozen object named '{name}' is invalid"), &name.as_value()))
    }

    /// Run a frozen module and return it, or return None.
    fn init_frozen(vm: &Vm, name: &Str) -> PyResult<Option<Ref<Module>>> {
        frozen(vm, name).map(|_| run_frozen(vm, &name.to_string())).transpose()
    }

    /// Return the names of the frozen modules.
    fn _frozen_module_names(vm: &Vm) -> Vec<Value> {
        offered_frozen(vm).iter().map(|frozen| frozen.name.into_value(vm)).collect()
    }

    /// With a negative argument, hide the frozen modules that importing does not need.
    fn _override_frozen_modules_for_tests(vm: &Vm, setting: i32) {
        vm.state::<Importer>().frozen_override.set(setting);
    }

    /// Give code, and the code inside it, a new file name.
    fn _fix_co_filename(code: &Code, path: Ref<Str>) {
        let old = code.filename.get();
        if !old.equals(&path) {
            rename_file(code, &old, &path);
        }
    }

    /// Return the hash by which a .pyc file identifies its source.
    #[signature(key, source)]
    fn source_hash(vm: &Vm, key: i64, source: Buffer) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(&krait_text::hash::sip13((key as u64, 0), &source).to_le_bytes())
    }
}
