//! Classes, functions and other objects that are written as the name under which they can be imported.

use super::Saver;
use crate::registry::{Registry, follow_path, import, split_path};
use crate::{opcode::*, pickling_error};
use krait_runtime::prelude::*;

impl Saver<'_> {
    pub(super) fn save_global(&mut self, object: &Value, name: Option<&Obj<Str>>) -> PyResult<()> {
        let vm = self.vm;
        let name = name.map_or_else(|| qualified_name(vm, object), |name| Ok(name.to_ref()))?;
        let path = split_path(vm, &name)?;
        let module = home_of(vm, object, &name, &path)?;
        if self.protocol >= 2 && self.save_extension_code(&module, &name)? {
            return Ok(());
        }
        if self.protocol >= 4 {
            self.save(module.as_value())?;
            self.save(name.as_value())?;
            self.out.opcode(STACK_GLOBAL)?;
        } else {
            self.save_by_lines(module, &path)?;
        }
        self.remember(object)
    }

    fn save_extension_code(&mut self, module: &Ref<Str>, name: &Ref<Str>) -> PyResult<bool> {
        let (vm, codes) = (self.vm, &Registry::of(self.vm)?.extension_codes);
        let code = if codes.is_empty() { None } else { codes.get(vm, &(module, name).into_value(vm))? };
        match code.map(|code| vm.convert::<i64>(&code)).transpose()? {
            None => return Ok(false),
            Some(code @ 1..0x100) => self.out.instruction(EXT1, [code as u8])?,
            Some(code @ 0x100..0x10000) => self.out.instruction(EXT2, (code as u16).to_le_bytes())?,
            Some(code @ 0x10000..0x8000_0000) => self.out.instruction(EXT4, (code as u32).to_le_bytes())?,
            Some(code) => raise!(vm, RuntimeError, "extension code {code} is out of range"),
        }
        Ok(true)
    }

    /// Before protocol 4, an instruction names only a module's own attribute. Calls of `getattr` go further.
    fn save_by_lines(&mut self, module: Ref<Str>, path: &[Ref<Str>]) -> PyResult<()> {
        let (vm, inner) = (self.vm, &path[1..]);
        for _ in inner {
            self.save(&vm.import_from("builtins", "getattr")?)?;
            self.out.put(if self.protocol < 2 { &[MARK] } else { &[] })?;
        }
        let mut outermost = (module, path[0].clone());
        if self.settings.fix_imports {
            outermost = Registry::of(vm)?.to_python_2.apply(vm, outermost)?;
        }
        self.out.opcode(GLOBAL)?;
        self.save_identifier("module", &outermost.0)?;
        self.save_identifier("global", &outermost.1)?;
        for name in inner {
            self.save(name.as_value())?;
            self.out.put(&[if self.protocol < 2 { TUPLE } else { TUPLE2 }, REDUCE])?;
        }
        Ok(())
    }

    fn save_identifier(&mut self, kind: &str, name: &Ref<Str>) -> PyResult<()> {
        let (vm, protocol) = (self.vm, self.protocol);
        match vm.encode(name, if protocol == 3 { "utf-8" } else { "ascii" }, "strict") {
            Ok(encoded) => self.out.put(&encoded).and_then(|()| self.out.put(b"\n")),
            Err(error) => {
                let name = vm.repr(name.as_value())?;
                let message = format!("can't pickle {kind} identifier {name} using pickle protocol {protocol}");
                Err(pickling_error(vm, message).during(error))
            }
        }
    }
}

fn qualified_name(vm: &Vm, object: &Value) -> PyResult<Ref<Str>> {
    let name = vm.getattr_opt(object, name!(vm, "__qualname__"))?;
    vm.convert(&name.map_or_else(|| vm.getattr(object, name!(vm, "__name__")), Ok)?)
}

/// The name of the module in which `path` leads to this very object.
fn home_of(vm: &Vm, object: &Value, name: &Str, path: &[Ref<Str>]) -> PyResult<Ref<Str>> {
    let refusal = |before: &str, after: String| match vm.repr(object) {
        Ok(object) => pickling_error(vm, format_args!("Can't pickle {before}{object}{after}")),
        Err(error) => error,
    };
    if path.iter().any(|part| part.as_ascii() == Some("<locals>")) {
        return Err(refusal("local object ", String::new()));
    }
    let home = match vm.getattr_opt(object, name!(vm, "__module__"))?.and_then(Value::unless_none) {
        Some(home) => home,
        None => search_modules(vm, object, path)?,
    };
    let home: Ref<Str> = vm.convert(&home)?;
    let module = import(vm, &home).map_err(|error| match vm.str(error.exception().as_value()) {
        Ok(reason) if error.is::<ImportError>() || error.is::<ValueError>() => {
            refusal("", format!(": {reason}")).during(error)
        }
        _ => error,
    })?;
    match follow_path(vm, &module, path) {
        Ok(found) if found.is(object) => Ok(home),
        Ok(_) => Err(refusal("", format!(": it's not the same object as {home}.{name}"))),
        Err(error) if error.is::<AttributeError>() => {
            Err(refusal("", format!(": it's not found as {home}.{name}")).during(error))
        }
        Err(error) => Err(error),
    }
}

/// Any other module that has the object is a better home than the main one, which differs between programs.
fn search_modules(vm: &Vm, object: &Value, path: &[Ref<Str>]) -> PyResult {
    let modules = vm.import_from("sys", "modules")?;
    for name in vm.collect(&modules)? {
        let text = name.downcast::<Str>().and_then(|name| name.as_ascii());
        let module = vm.getitem_opt(&modules, &name)?.and_then(Value::unless_none);
        let Some(module) = module.filter(|_| !matches!(text, Some("__main__" | "__mp_main__"))) else { continue };
        let found = follow_path(vm, &module, path).map(Some).or_else(Error::catch::<AttributeError, _>)?;
        if found.is_some_and(|found| found.is(object)) {
            return Ok(name);
        }
    }
    Ok(name!(vm, "__main__").to_value())
}
