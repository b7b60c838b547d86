//! Modules whose source the host supplies from memory.

use super::scope::without_mark;
use krait_modules_system::compile::Request;
use krait_runtime::prelude::*;
use krait_syntax::Mode;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
struct Sources(RefCell<BTreeMap<String, Arc<str>>>);

pub fn add(vm: &Vm, name: &str, source: &str) -> PyResult<()> {
    if name.split('.').any(str::is_empty) {
        raise!(vm, ValueError, "'{name}' is not a module's name");
    }
    let (name, source) = (name.to_owned(), Arc::<str>::from(without_mark(source)));
    crate::interpreters::here_and_in_children(vm, move |vm| {
        let sources = &vm.state::<Sources>().0;
        if sources.borrow().is_empty() {
            let finders = vm.sys().get_str(name!(vm, "meta_path")).unwrap_or_default();
            vm.call_method(&finders, name!(vm, "insert"), &[Value::small_int(0), Ref::new(vm, Importer).into()])?;
        }
        sources.borrow_mut().insert(name.clone(), source.clone());
        Ok(())
    })
}

/// Finds and loads the modules that the host has supplied.
#[builtin(name = "HostImporter")]
struct Importer;

/// It names no real file, so that tracebacks ask the importer for the source.
fn filename(vm: &Vm, name: &str) -> String {
    format!("memory:{}{}.py", name.replace('.', "/"), if Importer.is_package(vm, name) { "/__init__" } else { "" })
}

#[builtin]
impl Importer {
    #[signature(fullname, path = None, target = None)]
    fn find_spec(this: &Obj<Self>, vm: &Vm, name: &str, _path: Value, _target: Value) -> PyResult {
        if this.get_source(vm, name).is_none() {
            return Ok(Value::none());
        }
        let keywords = Dict::new(vm);
        keywords.define(vm, "origin", filename(vm, name));
        keywords.define(vm, "is_package", this.is_package(vm, name));
        let class = vm.getattr(&vm.importlib()?, name!(vm, "ModuleSpec"))?;
        vm.call_with_dict(&class, &[name.into_value(vm), this.to_value()], Some(&keywords))
    }

    fn is_package(&self, vm: &Vm, name: &str) -> bool {
        let prefix = format!("{name}.");
        vm.state::<Sources>()
            .0
            .borrow()
            .range(prefix.clone()..)
            .next()
            .is_some_and(|(next, _)| next.starts_with(&prefix))
    }

    fn get_source(&self, vm: &Vm, name: &str) -> Option<String> {
        let source = vm.state::<Sources>().0.borrow().get(name).map(|source| source.to_string());
        source.or_else(|| self.is_package(vm, name).then(String::new))
    }

    fn get_code(&self, vm: &Vm, name: &str) -> PyResult {
        let source = self.get_source(vm, name).ok_or_else(|| error!(vm, ImportError, "No module named '{name}'"))?;
        Request::new(vm, vm.intern(&filename(vm, name)), Mode::Exec).compile_text(vm, &source)
    }

    fn create_module(&self, _spec: &Value) {}

    fn exec_module(&self, vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let name = vm.getattr(&vm.getattr(&module.as_value(), name!(vm, "__spec__"))?, name!(vm, "name"))?;
        let code = self.get_code(vm, vm.convert(&name)?)?;
        let arguments = [vm.builtin("exec")?, code, module.dict.to_value()];
        vm.call_method(&vm.importlib()?, name!(vm, "_call_with_frames_removed"), &arguments).map(drop)
    }
}
