//! Importing, on behalf of C.

use crate::boundary::*;

fn add_module(vm: &Vm, name: Value) -> PyResult<Ref<Module>> {
    if let Some(module) = vm.modules().get(vm, &name)?.and_then(|module| module.into_ref().ok()) {
        return Ok(module);
    }
    let module = Module::new(vm, name.clone());
    vm.modules().set(vm, name, module.to_value()).map(|()| module)
}

c_api! { vm =>
    fn PyImport_ImportModule(name: Utf8) -> Value { vm.import(name) }
    fn PyImport_Import(name: Of<Str>) -> Value { vm.import(name.utf8(vm)?) }
    fn PyImport_GetModuleDict() -> Ptr { Ok(lend(vm, vm.modules())) }
    fn PyImport_GetModule(name: Arg) -> Option<Value> { vm.modules().get(vm, &name) }
    fn PyImport_AddModuleRef(name: Utf8) -> Ref<Module> { add_module(vm, name.into_value(vm)) }
    fn PyImport_AddModule(name: Utf8) -> Ptr { add_module(vm, name.into_value(vm)).map(|module| lend(vm, &module)) }

    fn PyImport_ImportModuleLevelObject(
        name: Arg,
        globals: Option<Arg>,
        _locals: Ptr,
        fromlist: Option<Arg>,
        level: c_int,
    ) -> Value {
        vm.import_at_level(&name, globals.as_deref(), fromlist.as_deref().unwrap_or(Value::none_ref()), level)
    }
}
