//! An interpreter, as its host holds it.

use super::context::Context;
use super::{sources, streams};
use crate::startup::Session;
use crate::{Builder, Code, Config, Error, Exit, IntoPython, Limits, Module, Program, Scope, Visibility, shutdown};
use krait_modules_system::imp::add_module;
use krait_runtime::limits::LimitedCall;
use krait_runtime::{Isolation, Vm};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

/// An interpreter. It is also its own `__main__`, a [`Module`], so `exec`, `eval`, `set` and `get` work on it.
///
/// It belongs to the thread that made it. Dropping it shuts Python down and returns its memory.
pub struct Python {
    /// First, so that shutdown finds `__main__` held by nothing but `sys.modules`.
    pub(super) main: Module,
    pub(super) engine: Engine,
}

pub(super) struct Engine {
    /// It is taken only by the destructor.
    session: Option<Session>,
    pub context: Arc<Context>,
}

impl Engine {
    pub fn vm(&self) -> &Vm {
        self.session.as_ref().expect("the engine has not been dropped")
    }

    /// Applies the interpreter's time limit and cancellation, if it has either.
    pub fn limit_shutdown(&self) -> Option<LimitedCall<'_>> {
        let terms = self.context.time_terms();
        (terms.deadline.is_some() || terms.cancellation.is_some()).then(|| self.vm().limit(terms))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !self.context.link.close(self.vm()) {
            // One of the interpreter's own closures is dropping it.
            return std::mem::forget(self.session.take());
        }
        let presence = self.vm().enter();
        let call = self.limit_shutdown();
        shutdown::finalize(self.vm(), false);
        drop((call, presence));
        self.session = None;
        self.context.link.sever();
    }
}

impl Python {
    pub fn new(config: Config) -> Result<Self, Error> {
        Self::start(config, Limits::new())
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(super) fn start(config: Config, limits: Limits) -> Result<Self, Error> {
        let _absence = Vm::leave_current();
        let session = Session::start_lazily(config, Isolation::MAIN)?;
        let context = Context::for_interpreter(&session, limits);
        let main = Module::around(&session, add_module(&session, "__main__").into(), &context);
        let main = main.map_err(|error| Error::as_text(&session, &error))?;
        session.release_lock();
        Ok(Self { main, engine: Engine { session: Some(session), context } })
    }

    /// Runs `body` in the interpreter, without limits.
    pub(crate) fn enter<T>(&self, body: impl FnOnce(&Vm) -> T) -> T {
        let _presence = self.engine.vm().enter();
        body(self.engine.vm())
    }

    /// A scope with globals of its own. Where `limits` say nothing, it has the interpreter's.
    pub fn scope(&self, limits: Limits) -> Scope {
        self.enter(|vm| Scope::empty(vm, self.engine.context.within(limits)))
    }

    /// Compiles an expression, or else statements. `filename` is for tracebacks.
    pub fn compile(&self, filename: &str, source: &str) -> Result<Code, Error> {
        self.engine.context.run(|vm| Code::compile(vm, filename, source))
    }

    /// Adds a built-in, which every scope and module sees.
    pub fn define(&self, name: &str, value: impl IntoPython) -> Result<(), Error> {
        self.engine.context.run(|vm| value.into_python(vm).map(|value| vm.builtins().define(vm, name, value)))
    }

    /// Imports a module by its full name.
    pub fn import(&self, name: &str) -> Result<Module, Error> {
        self.engine.context.run(|vm| Module::around(vm, vm.import(name)?, &self.engine.context))
    }

    /// An empty module, for the host to fill.
    pub fn new_module(&self, name: &str, visibility: Visibility) -> Result<Module, Error> {
        self.engine
            .context
            .run(|vm| Module::around(vm, Module::create(vm, name, visibility).into(), &self.engine.context))
    }

    /// Makes a module of a file, and runs its body once. Neither `import` nor this runs a published one again.
    pub fn load_module(&self, name: &str, path: impl AsRef<Path>, visibility: Visibility) -> Result<Module, Error> {
        let context = &self.engine.context;
        context.run(|vm| Module::around(vm, Module::load(vm, name, path.as_ref(), visibility)?, context))
    }

    /// Lets `import` find a module in memory, before it looks anywhere else. `a.b` makes `a` a package.
    pub fn add_module_source(&self, name: &str, source: &str) -> Result<(), Error> {
        self.engine.context.run(|vm| sources::add(vm, name, source))
    }

    /// What the script writes goes to `writer` at once, as UTF-8.
    pub fn set_stdout(&self, writer: impl Write + Send + 'static) -> Result<(), Error> {
        self.engine.context.run(|vm| streams::redirect_output(vm, "stdout", Box::new(writer)))
    }

    pub fn set_stderr(&self, writer: impl Write + Send + 'static) -> Result<(), Error> {
        self.engine.context.run(|vm| streams::redirect_output(vm, "stderr", Box::new(writer)))
    }

    pub fn set_stdin(&self, reader: impl Read + Send + 'static) -> Result<(), Error> {
        self.engine.context.run(|vm| streams::redirect_input(vm, Box::new(reader)))
    }

    /// Lets any thread use the interpreter's scopes and objects. They take turns, as Python's threads do, which makes
    /// each call from then on a little slower.
    pub fn allow_other_threads(&self) {
        self.enter(|vm| self.engine.context.link.allow_other_threads(vm));
    }

    /// The bytes in the interpreter's heap, which is what a limit on memory counts.
    pub fn memory_in_use(&self) -> usize {
        self.enter(|vm| vm.heap().bytes_in_use())
    }

    /// Runs a whole program as the executable would, reporting on `sys.stderr` any exception that ends it.
    pub fn run(&self, program: &Program) -> Exit {
        let outcome = self.engine.context.run(|vm| Ok(program.run(vm)));
        outcome.unwrap_or_else(|error| self.enter(|vm| crate::program::report_failure(vm, &error)))
    }
}

impl std::ops::Deref for Python {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.main
    }
}
