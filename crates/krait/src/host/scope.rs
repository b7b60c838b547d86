//! Where code runs: scopes and modules, and compiled code to run in them.

use super::context::Context;
use crate::{Error, FromPython, IntoPython, Limits, Object};
use krait_modules_system::compile::Request;
use krait_runtime::{self as runtime, Dict, NameError, PyResult, Ref, SyntaxError, Value, Vm, error, name};
use krait_syntax::Mode;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

/// Source that [`Python::compile`](crate::Python::compile) has compiled, to run in any of that interpreter's scopes.
#[derive(Clone, Debug)]
pub struct Code(pub(super) Object);

impl Code {
    pub(super) fn compile(vm: &Vm, filename: &str, source: &str) -> PyResult<Self> {
        let compile = |mode| Request::new(vm, vm.intern(filename), mode).compile_text(vm, without_mark(source));
        let code = compile(Mode::Eval)
            .or_else(|error| if error.is::<SyntaxError>() { compile(Mode::Exec) } else { Err(error) });
        Object::new(vm, code?).map(Self)
    }
}

/// Text that was read from a file may start with a byte order mark.
pub(super) fn without_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}

/// Something that a scope can run: text, or [`Code`].
pub trait Source {
    #[doc(hidden)]
    fn code(&self, vm: &Vm, is_expression: bool) -> PyResult;
}

impl<T: AsRef<str> + ?Sized> Source for T {
    fn code(&self, vm: &Vm, is_expression: bool) -> PyResult {
        let mode = if is_expression { Mode::Eval } else { Mode::Exec };
        Request::new(vm, vm.intern("<string>"), mode).compile_text(vm, without_mark(self.as_ref()))
    }
}

impl Source for Code {
    fn code(&self, vm: &Vm, _: bool) -> PyResult {
        (&self.0).into_python(vm)
    }
}

/// Variables, and the limits for the code that runs among them. A clone is the same scope.
#[derive(Clone)]
pub struct Scope {
    globals: Object,
    /// Where assignments go, unless it is to the globals.
    locals: Option<Object>,
}

impl Scope {
    /// A scope with nothing in it but the built-ins.
    pub(super) fn empty(vm: &Vm, context: Arc<Context>) -> Self {
        let globals = Dict::new(vm);
        globals.define(vm, "__name__", "__main__");
        globals.define(vm, "__builtins__", vm.builtins());
        Self { globals: Object::in_context(vm, globals.into(), context), locals: None }
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        self.variables().context()
    }

    /// The dict that assignments go to.
    pub fn variables(&self) -> &Object {
        self.locals.as_ref().unwrap_or(&self.globals)
    }

    pub(super) fn run(&self, vm: &Vm, code: &Value) -> PyResult {
        let (globals, locals) = (self.globals.value(vm)?, self.variables().value(vm)?);
        vm.audit("exec", || (code,))?;
        vm.run_code(vm.convert(code)?, vm.convert(&globals)?, &locals, None)
    }

    /// Runs statements.
    pub fn exec(&self, source: &(impl Source + ?Sized)) -> Result<(), Error> {
        self.context().run(|vm| self.run(vm, &source.code(vm, false)?).map(drop))
    }

    /// The value of an expression.
    pub fn eval<T: FromPython>(&self, source: &(impl Source + ?Sized)) -> Result<T, Error> {
        self.context().run(|vm| T::from_python(vm, &self.run(vm, &source.code(vm, true)?)?))
    }

    /// Runs a file of statements.
    pub fn exec_file(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.context().run(|vm| self.run(vm, &compile_file(vm, path.as_ref(), Mode::Exec)?).map(drop))
    }

    /// The value of the expression in a file.
    pub fn eval_file<T: FromPython>(&self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.context().run(|vm| T::from_python(vm, &self.run(vm, &compile_file(vm, path.as_ref(), Mode::Eval)?)?))
    }

    pub fn set(&self, name: &str, value: impl IntoPython) -> Result<(), Error> {
        self.variables()
            .with(|vm, variables| vm.setitem(variables, vm.intern(name).as_value(), &value.into_python(vm)?))
    }

    /// The value of a variable. It is a `NameError` if there is none.
    pub fn get<T: FromPython>(&self, name: &str) -> Result<T, Error> {
        self.variables().with(|vm, variables| {
            let key = vm.intern(name);
            let value = match vm.getitem_opt(variables, key.as_value())? {
                None => vm.getitem_opt(&*self.globals.value(vm)?, key.as_value())?,
                found => found,
            };
            T::from_python(vm, &value.ok_or_else(|| error!(vm, NameError, "name '{name}' is not defined"))?)
        })
    }

    /// Returns whether there was such a variable.
    pub fn remove(&self, name: &str) -> Result<bool, Error> {
        self.variables()
            .with(|vm, variables| Ok(vm.convert::<&Dict>(variables)?.remove(vm, vm.intern(name).as_value())?.is_some()))
    }
}

fn compile_file(vm: &Vm, path: &Path, mode: Mode) -> PyResult {
    let filename = vm.decode_os(path.as_os_str().as_bytes())?;
    let source =
        std::fs::read(path).map_err(|error| runtime::os::Errno::from(error).about(vm, &[filename.as_value()]))?;
    Request::new(vm, filename, mode).compile_file(vm, &source)
}

/// Whether a module is put in `sys.modules`, where `import` finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Published,
    Private,
}

/// A module. It is also the [`Scope`] of its globals.
#[derive(Clone)]
pub struct Module {
    object: Object,
    scope: Scope,
}

impl Module {
    pub(super) fn around(vm: &Vm, module: Value, context: &Arc<Context>) -> PyResult<Self> {
        let globals = vm.convert::<Ref<Dict>>(&vm.getattr(&module, name!(vm, "__dict__"))?)?;
        let scope = Scope { globals: Object::in_context(vm, globals.into(), context.clone()), locals: None };
        Ok(Self { object: Object::in_context(vm, module, context.clone()), scope })
    }

    pub(super) fn create(vm: &Vm, name: &str, visibility: Visibility) -> Ref<runtime::Module> {
        let module = runtime::Module::new(vm, vm.intern(name).into());
        module.add(vm, "__builtins__", vm.builtins());
        if visibility == Visibility::Published {
            vm.modules().define(vm, name, &module);
        }
        module
    }

    /// Runs a file as a module's body, unless it has been published under this name already.
    pub(super) fn load(vm: &Vm, name: &str, path: &Path, visibility: Visibility) -> PyResult {
        let path = std::path::absolute(path).map_err(|error| vm.io_error(&error))?;
        let (key, file) = (vm.intern(name).to_value(), vm.decode_os(path.as_os_str().as_bytes())?.to_value());
        let former = vm.modules().get(vm, &key)?.filter(|_| visibility == Visibility::Published);
        if let Some(former) = &former
            && vm.equal(&vm.getattr_opt(former, name!(vm, "__file__"))?.unwrap_or_default(), &file)?
        {
            return Ok(former.clone());
        }
        let code = compile_file(vm, &path, Mode::Exec)?;
        let external = |name| vm.import_from("_frozen_importlib_external", name);
        let keywords = Dict::new(vm);
        keywords.define(vm, "loader", vm.call_with(&external("SourceFileLoader")?, &[&key, &file])?);
        let spec = vm.call_with_dict(&external("spec_from_file_location")?, &[key.clone(), file], Some(&keywords))?;
        let module: Ref<runtime::Module> =
            vm.convert(&vm.call_method(&vm.importlib()?, name!(vm, "module_from_spec"), &[spec])?)?;
        module.add(vm, "__builtins__", vm.builtins());
        if visibility == Visibility::Published {
            vm.modules().set(vm, key.clone(), module.to_value())?;
        }
        krait_modules_system::compile::run(vm, &code, &module.dict).inspect_err(|_| match former {
            Some(former) => vm.modules().define(vm, name, former),
            None if visibility == Visibility::Published => _ = vm.modules().remove(vm, &key),
            None => {}
        })?;
        Ok(module.into())
    }

    /// A scope that sees the module's globals, and keeps its own assignments in locals of its own, as `exec` does when
    /// it is given both.
    pub fn local_scope(&self, limits: Limits) -> Result<Scope, Error> {
        self.context().link.enter(|vm| {
            let locals = Object::in_context(vm, Dict::new(vm).into(), self.context().within(limits));
            Ok(Scope { globals: self.scope.globals.clone(), locals: Some(locals) })
        })
    }

    /// The same module, with limits for the calls that go through the new handle and what comes from it.
    pub fn with_limits(&self, limits: Limits) -> Result<Self, Error> {
        self.object.with(|vm, module| Self::around(vm, module.clone(), &self.context().within(limits)))
    }

    pub fn as_object(&self) -> &Object {
        &self.object
    }
}

impl std::ops::Deref for Module {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.scope
    }
}

impl IntoPython for &Module {
    fn into_python(self, vm: &Vm) -> PyResult {
        (&self.object).into_python(vm)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.object.fmt(formatter)
    }
}
