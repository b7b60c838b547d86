//! A prompt that the host drives, a line at a time.

use crate::{Error, Function, IntoPython, Object, Scope};
use krait_runtime::prelude::{IntoValue, PyResult, Value, Vm, name};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

type Dispatcher = Box<dyn FnMut(Command) + Send>;

/// Python's interactive prompt over a scope. It can be sent to another thread.
pub struct Console {
    scope: Scope,
    /// It remembers `__future__` imports.
    compiler: Object,
    /// The lines of the statement so far.
    lines: Vec<String>,
    dispatcher: Option<Dispatcher>,
}

/// What has come of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The statement needs more lines. A compound one ends with an empty line.
    Incomplete,
    /// The statement has run. This is what Python's prompt would echo, if anything: the `repr` of each value, one a line.
    Done(Option<String>),
}

/// A line on its way to the thread that is to run it. The console waits until it has been run or dropped.
pub struct Command(Box<dyn FnOnce() + Send>);

impl Command {
    /// Any result or exception goes back to the console.
    pub fn run(self) {
        (self.0)();
    }
}

impl Console {
    pub fn new(scope: &Scope) -> Result<Self, Error> {
        let compiler = scope.context().link.enter(|vm| {
            let compiler = || Object::new(vm, vm.call(&vm.import_from("codeop", "CommandCompiler")?, &[])?);
            compiler().map_err(|error| Error::from_exception(vm, &error))
        })?;
        Ok(Self { scope: scope.clone(), compiler, lines: Vec::new(), dispatcher: None })
    }

    /// A console that hands each line to `dispatcher`, which has it run on a thread of its choice.
    ///
    /// This implies [`Python::allow_other_threads`](crate::Python::allow_other_threads).
    pub fn with_dispatcher(scope: &Scope, dispatcher: impl FnMut(Command) + Send + 'static) -> Result<Self, Error> {
        let link = &scope.context().link;
        link.enter(|vm| {
            link.allow_other_threads(vm);
            Ok(())
        })?;
        Ok(Self { dispatcher: Some(Box::new(dispatcher)), ..Self::new(scope)? })
    }

    /// Feeds it a line. After an error, such as the `SystemExit` of `sys.exit()`, the next line starts a new statement.
    pub fn push(&mut self, line: &str) -> Result<Reply, Error> {
        self.lines.push(line.trim_end_matches(['\r', '\n']).into());
        let (scope, compiler, source) = (self.scope.clone(), self.compiler.clone(), self.lines.join("\n"));
        let job = move || scope.context().run(|vm| interpret(vm, &scope, &*compiler.value(vm)?, &source));
        let reply = match &mut self.dispatcher {
            None => job(),
            Some(dispatch) => {
                let (sender, receiver) = mpsc::channel();
                dispatch(Command(Box::new(move || _ = sender.send(job()))));
                receiver
                    .recv()
                    .unwrap_or_else(|_| Err(Error::new("RuntimeError", "the dispatcher dropped the command")))
            }
        };
        if !matches!(reply, Ok(Reply::Incomplete)) {
            self.reset();
        }
        reply
    }

    /// `>>> `, or `... ` in the middle of a statement.
    pub fn prompt(&self) -> &'static str {
        if self.lines.is_empty() { ">>> " } else { "... " }
    }

    /// Discards an incomplete statement.
    pub fn reset(&mut self) {
        self.lines.clear();
    }
}

fn interpret(vm: &Vm, scope: &Scope, compiler: &Value, source: &str) -> PyResult<Reply> {
    let code = vm.call(compiler, &[source, "<console>", "single"].map(|text| text.into_value(vm)));
    // The compiler's own frames are of no interest.
    let code = code.inspect_err(|error| error.exception().traceback.set(None))?;
    if code.is_none() {
        return Ok(Reply::Incomplete);
    }
    let echoes = Arc::new(Mutex::new(Vec::new()));
    let kept = echoes.clone();
    let echo = Function::raw("displayhook", Some(&[false]), move |vm, arguments| {
        if let Some(value) = arguments[0].clone().unless_none() {
            let shown = vm.repr(&value)?.to_string();
            kept.lock().unwrap_or_else(PoisonError::into_inner).push(shown);
            vm.builtins().define(vm, "_", value);
        }
        Ok(Value::none())
    });
    let usual_hook = vm.sys().get_str(name!(vm, "displayhook"));
    vm.sys().define(vm, "displayhook", echo.into_python(vm)?);
    let outcome = scope.run(vm, &code);
    vm.sys().define(vm, "displayhook", usual_hook);
    let echoes = echoes.lock().unwrap_or_else(PoisonError::into_inner);
    outcome.map(|_| Reply::Done((!echoes.is_empty()).then(|| echoes.join("\n"))))
}
