//! Importing, on behalf of C.

use crate::boundary::*;
use crate::c_data::{call_in, optional_path, or_none};
use krait_modules_system::{compile, imp};

fn add_module(vm: &Vm, name: Value) -> PyResult<Ref<Module>> {
    if let Some(module) = vm.modules().get(vm, &name)?.and_then(|module| module.into_ref().ok()) {
        return Ok(module);
    }
    let module = Module::new(vm, name.clone());
    vm.modules().set(vm, name, module.to_value()).map(|()| module)
}

/// Imports as the statement does, through any `__import__` that the running code has, and gives the innermost module.
fn import(vm: &Vm, name: &Value) -> PyResult {
    let globals = vm.current_frame().map_or_else(Value::none, |frame| frame.globals().to_value());
    vm.import_name(name, &globals, &globals, List::new(vm).as_value(), &Value::small_int(0))?;
    vm.modules().get(vm, name)?.ok_or_else(|| vm.key_error(name))
}

/// Runs `code` as the module `name`, which is removed if that fails.
fn execute(vm: &Vm, name: &Value, code: Of<Code>, path: Option<Value>, cached: Option<Value>) -> PyResult {
    let namespace = add_module(vm, name.clone())?.dict.clone();
    let path = path.unwrap_or_else(|| code.filename.get().into());
    let details = [namespace.to_value(), name.clone(), path, cached.unwrap_or_default()];
    let outcome = call_in(vm, "_frozen_importlib_external", "_fix_up_module", &details)
        .and_then(|_| compile::run(vm, &code.as_value(), &namespace));
    outcome.inspect_err(|_| _ = vm.modules().remove(vm, name))?;
    match vm.modules().get(vm, name)? {
        Some(module) => Ok(module),
        None => raise!(vm, ImportError, "Loaded module {} not found in sys.modules", vm.repr(name)?),
    }
}

fn import_frozen(vm: &Vm, name: &Value) -> PyResult<bool> {
    let Some(text) = name.downcast::<Str>() else { return Ok(false) };
    let is_frozen = vm.is_true(&call_in(vm, "_imp", "is_frozen", std::slice::from_ref(name))?)?;
    Ok(is_frozen.then(|| imp::run_frozen(vm, text.utf8(vm)?)).transpose()?.is_some())
}

#[unsafe(no_mangle)]
pub extern "C" fn PyImport_GetMagicNumber() -> i64 {
    u32::from_le_bytes(krait_bytecode::MAGIC_BYTES).into()
}

c_api! { vm =>
    fn PyImport_ImportModule(name: Utf8) -> Value { import(vm, &name.into_value(vm)) }
    fn PyImport_Import(name: Arg) -> Value { import(vm, &name) }

    fn PyImport_ImportModuleAttr(module: Arg, name: Arg) -> Value {
        vm.getattr(&import(vm, &module)?, &*vm.attribute_name(&name)?)
    }

    fn PyImport_ImportModuleAttrString(module: Utf8, name: Utf8) -> Value {
        vm.getattr(&import(vm, &module.into_value(vm))?, &vm.intern(name))
    }

    fn PyImport_ImportModuleNoBlock(name: *const c_char) -> Ptr {
        let advice = "PyImport_ImportModuleNoBlock() is deprecated and scheduled for removal in Python 3.15. \
            Use PyImport_ImportModule() instead.";
        vm.warn(DeprecationWarning::class(), advice, 1).map(|()| PyImport_ImportModule(name))
    }

    fn PyImport_ImportModuleLevelObject(
        name: Option<Arg>,
        globals: Option<Arg>,
        _locals: Ptr,
        fromlist: Option<Arg>,
        level: c_int,
    ) -> Value {
        let name = name.ok_or_else(|| error!(vm, ValueError, "Empty module name"))?;
        vm.import_at_level(&name, globals.as_deref(), or_none(&fromlist), level)
    }

    fn PyImport_ImportModuleLevel(
        name: Utf8,
        globals: Option<Arg>,
        _locals: Ptr,
        fromlist: Option<Arg>,
        level: c_int,
    ) -> Value {
        vm.import_at_level(&name.into_value(vm), globals.as_deref(), or_none(&fromlist), level)
    }

    fn PyImport_ReloadModule(module: Arg) -> Value { call_in(vm, "importlib", "reload", std::slice::from_ref(&module)) }
    fn PyImport_GetImporter(path: Arg) -> Value { call_in(vm, "pkgutil", "get_importer", std::slice::from_ref(&path)) }
    fn PyImport_GetModuleDict() -> Ptr { Ok(lend(vm, vm.modules())) }
    fn PyImport_GetModule(name: Arg) -> Option<Value> { vm.modules().get(vm, &name) }
    fn PyImport_AddModuleRef(name: Utf8) -> Ref<Module> { add_module(vm, name.into_value(vm)) }
    fn PyImport_AddModule(name: Utf8) -> Ptr { add_module(vm, name.into_value(vm)).map(|module| lend(vm, &module)) }
    fn PyImport_AddModuleObject(name: Arg) -> Ptr { add_module(vm, name.clone()).map(|module| lend(vm, &module)) }
    fn PyImport_ImportFrozenModule(name: Utf8) -> bool { import_frozen(vm, &name.into_value(vm)) }
    fn PyImport_ImportFrozenModuleObject(name: Option<Arg>) -> bool { import_frozen(vm, or_none(&name)) }

    fn PyImport_GetMagicTag() -> *const u8 {
        let tag = vm.getattr(&vm.import_from("sys", "implementation")?, name!(vm, "cache_tag"))?;
        Ok(crate::statics::lasting(vm, &*vm.str(&tag)?).utf8(vm)?.as_ptr())
    }

    fn PyImport_ExecCodeModule(name: Utf8, code: Of<Code>) -> Value {
        execute(vm, &name.into_value(vm), code, None, None)
    }

    fn PyImport_ExecCodeModuleEx(name: *const c_char, code: Ptr, path: *const c_char) -> Ptr {
        Ok(PyImport_ExecCodeModuleWithPathnames(name, code, path, null()))
    }

    fn PyImport_ExecCodeModuleWithPathnames(
        name: Utf8,
        code: Of<Code>,
        path: *const c_char,
        cached: *const c_char,
    ) -> Value {
        let (path, cached) = (optional_path(vm, path)?.map(Value::from), optional_path(vm, cached)?.map(Value::from));
        let source = |cached: Value| call_in(vm, "_frozen_importlib_external", "_get_sourcefile", &[cached]).ok();
        execute(vm, &name.into_value(vm), code, path.or_else(|| cached.clone().and_then(source)), cached)
    }

    fn PyImport_ExecCodeModuleObject(name: Arg, code: Of<Code>, path: Option<Arg>, cached: Option<Arg>) -> Value {
        execute(vm, &name, code, path.as_deref().cloned(), cached.as_deref().cloned())
    }
}
