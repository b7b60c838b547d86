//! Interpreters that a script makes, and the ways between them: the native half of `concurrent.interpreters`.
//!
//! A main interpreter and all that descend from it are a [`Family`], so a host's interpreters cannot see each other. Each
//! has a heap and a lock of its own. An idle one belongs to no thread: whichever runs it takes over its thread state.
#![allow(unsafe_code)]

mod channels;
mod functions;
pub mod lending;
mod mail;
mod queues;
mod settings;
mod sharing;

use crate::startup::Session;
use crate::{Config, JitMode, PreConfig};
use krait_runtime::import::ScriptFolder;
use krait_runtime::prelude::*;
use settings::Settings;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub static MODULES: &[&ModuleDef] =
    &[&functions::_interpreters::MODULE, &queues::_interpqueues::MODULE, &channels::_interpchannels::MODULE];

const MAIN: i64 = 0;

/// An exception class, with the one of ours that it derives from, if any.
struct Exception {
    name: &'static str,
    base: Result<&'static Self, fn() -> &'static Type>,
    doc: &'static str,
}

#[derive(Default)]
struct ExceptionClasses(RefCell<BTreeMap<&'static str, Ref<Type>>>);

impl Exception {
    fn class(&self, vm: &Vm) -> PyResult<Ref<Type>> {
        let classes = &vm.state::<ExceptionClasses>().0;
        if let Some(class) = classes.borrow().get(self.name) {
            return Ok(class.clone());
        }
        let base = self.base.map_or_else(|built_in| Ok(built_in().to_ref()), |own| own.class(vm))?;
        let class = Type::new_exception(vm, self.name, &[&base], self.doc)?;
        Ok(classes.borrow_mut().entry(self.name).or_insert(class).clone())
    }

    fn error(&self, vm: &Vm, message: impl std::fmt::Display) -> Error {
        self.class(vm).map_or_else(|error| error, |class| vm.error_with_message(&class, format_args!("{message}")))
    }

    fn publish(vm: &Vm, module: &Module, exceptions: &[&Self]) -> PyResult<()> {
        exceptions.iter().try_for_each(|it| it.class(vm).map(|class| module.add(vm, class.short_name(), &class)))
    }
}

static INTERPRETER_ERROR: Exception = Exception {
    name: "concurrent.interpreters.InterpreterError",
    base: Err(krait_runtime::Exception::class),
    doc: "An operation on an interpreter has failed.",
};
static NOT_FOUND: Exception = Exception {
    name: "concurrent.interpreters.InterpreterNotFoundError",
    base: Ok(&INTERPRETER_ERROR),
    doc: "There is no interpreter with that id.",
};

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No Python code runs, and nothing shared is dropped, while one of its mutexes is held.
#[derive(Default)]
struct Family {
    children: Mutex<Children>,
    queues: Mutex<mail::Directory<queues::Queue>>,
    channels: Mutex<mail::Directory<channels::Channel>>,
}

#[derive(Default)]
struct Children {
    last_id: i64,
    by_id: BTreeMap<i64, Child>,
}

struct Child {
    /// `None` while a thread is running it.
    idle: Option<Idle>,
    settings: Settings,
    references: usize,
    /// Whether it ends with its last reference.
    is_counted: bool,
    /// Whether that has gone while it was running.
    is_abandoned: bool,
}

/// An interpreter whose main thread state is no thread's.
struct Idle(Session);

// SAFETY: the state has let go of its lock, and `Idle::take_over` hands it to the thread that next uses it.
unsafe impl Send for Idle {}

impl Idle {
    fn take_over(mut self) -> Session {
        // SAFETY: what being idle means.
        unsafe { self.0.move_to_this_thread() };
        self.0
    }
}

type Preparation = Arc<dyn Fn(&Vm) -> PyResult<()> + Send + Sync>;

#[derive(Default)]
struct Kinship {
    family: OnceCell<Arc<Family>>,
    /// What the host has done to the interpreter that its children need too.
    preparations: RefCell<Vec<Preparation>>,
    /// Whether it is a child that has not run yet.
    is_new: Cell<bool>,
}

/// Does something to an interpreter now, and to each that it makes from now on.
pub fn here_and_in_children(vm: &Vm, prepare: impl Fn(&Vm) -> PyResult<()> + Send + Sync + 'static) -> PyResult<()> {
    prepare(vm).map(|()| vm.state::<Kinship>().preparations.borrow_mut().push(Arc::new(prepare)))
}

/// Ends the interpreters that a main one leaves behind. Those that daemon threads are running stay.
pub fn end_children(vm: &Vm) {
    let Some(family) = vm.state::<Kinship>().family.get().filter(|_| vm.isolation().is_main()) else { return };
    let next_idle = || lock(&family.children).by_id.iter().find(|(_, child)| child.idle.is_some()).map(|(&id, _)| id);
    if next_idle().is_some() {
        _ = vm.warn(RuntimeWarning::class(), "remaining subinterpreters; close them with Interpreter.close()", 1);
    }
    while let Some(id) = next_idle() {
        _ = family.destroy(vm, id);
    }
    // Items can refer to the family that holds them.
    let queues = std::mem::take(&mut *lock(&family.queues));
    let channels = std::mem::take(&mut *lock(&family.channels));
    drop((queues, channels));
}

/// What concerns the whole process is left to the main interpreter.
fn config_for_child(parent: &Config) -> Config {
    let mut config = parent.clone();
    config.process = PreConfig { follows_locale: parent.process.follows_locale, ..PreConfig::default() };
    (config.install_signal_handlers, config.faulthandler, config.malloc_stats, config.perf_map) = Default::default();
    config.tracemalloc_frames = 0;
    config.x_options.retain(|option| option != "showrefcount");
    if config.jit == JitMode::Stats {
        config.jit = JitMode::On;
    }
    config
}

impl Family {
    fn of(vm: &Vm) -> Arc<Self> {
        vm.state::<Kinship>().family.get_or_init(Arc::default).clone()
    }

    fn with_child<T>(&self, vm: &Vm, id: i64, body: impl FnOnce(&mut Child) -> T) -> PyResult<T> {
        let result = lock(&self.children).by_id.get_mut(&id).map(body);
        result.ok_or_else(|| NOT_FOUND.error(vm, format_args!("unrecognized interpreter ID {id}")))
    }

    fn create(self: &Arc<Self>, vm: &Vm, settings: Settings, is_counted: bool) -> PyResult<i64> {
        let (config, script_folder) = (config_for_child(Config::of(vm)), vm.state::<ScriptFolder>().0.clone());
        let preparations = vm.state::<Kinship>().preparations.borrow().clone();
        let id = {
            let mut children = lock(&self.children);
            children.last_id += 1;
            children.last_id
        };
        let start = || {
            let _absence = Vm::leave_current();
            let child = Session::start_lazily(config, settings.isolation(id))?;
            let kinship = child.state::<Kinship>();
            _ = kinship.family.set(self.clone());
            kinship.is_new.set(true);
            script_folder.into_inner().map(|folder| child.state::<ScriptFolder>().0.set(folder));
            let prepared = preparations.iter().try_for_each(|prepare| prepare(&child));
            prepared.map_err(|error| crate::Error::as_text(&child, &error))?;
            kinship.preparations.replace(preparations);
            child.release_lock();
            Ok::<_, crate::Error>(Idle(child))
        };
        let idle = start()
            .map_err(|error| INTERPRETER_ERROR.error(vm, format_args!("interpreter creation failed\n{error}")))?;
        lock(&self.children)
            .by_id
            .insert(id, Child { idle: Some(idle), settings, references: 0, is_counted, is_abandoned: false });
        Ok(id)
    }

    fn take(&self, vm: &Vm, id: i64, refusal: &str) -> PyResult<Idle> {
        let idle = if id == MAIN { None } else { self.with_child(vm, id, |child| child.idle.take())? };
        idle.ok_or_else(|| INTERPRETER_ERROR.error(vm, refusal))
    }

    /// Runs `body` in a child, on this thread and under its limits. `Send` keeps each interpreter's objects to itself.
    fn run<T: Send>(
        &self,
        vm: &Vm,
        id: i64,
        body: impl FnOnce(&Vm) -> PyResult<T> + Send,
    ) -> PyResult<Result<T, functions::Failure>> {
        let child = self.take(vm, id, "interpreter already running")?.take_over();
        let outcome = {
            let _presence = child.enter();
            let _stay = child.join_budgets(vm.budgets());
            complete_start(&child).and_then(|()| body(&child)).map_err(|error| functions::Failure::of(&child, &error))
        };
        let is_abandoned = self.with_child(vm, id, |entry| {
            entry.idle = Some(Idle(child));
            entry.is_abandoned
        })?;
        if is_abandoned {
            _ = self.destroy(vm, id);
        }
        lending::settle(vm);
        vm.check_stop().map(|()| outcome)
    }

    fn destroy(&self, vm: &Vm, id: i64) -> PyResult<()> {
        if id == vm.isolation().id {
            return Err(INTERPRETER_ERROR.error(vm, "cannot destroy the current interpreter"));
        }
        let child = self.take(vm, id, "interpreter running")?.take_over();
        {
            let _presence = child.enter();
            let _stay = child.join_budgets(vm.budgets());
            crate::shutdown::finalize(&child, false);
        }
        drop(child);
        lock(&self.children).by_id.remove(&id);
        let mut unbound = Vec::new();
        lock(&self.queues).bodies().for_each(|queue| queue.mailbox.unbind(id, &mut unbound));
        lock(&self.channels).bodies().for_each(|channel| channel.forget_interpreter(id, &mut unbound));
        drop(unbound);
        lending::settle(vm);
        Ok(())
    }
}

/// Runs `site` before a child first runs anything else.
fn complete_start(vm: &Vm) -> PyResult<()> {
    if !vm.state::<Kinship>().is_new.take() {
        return Ok(());
    }
    if Config::of(vm).import_site {
        vm.import("site")?;
    }
    if let Some(folder) = vm.state::<ScriptFolder>().0.get() {
        vm.call_method(
            &vm.import_from("sys", "path")?,
            name!(vm, "insert"),
            &[Value::small_int(0), folder.as_str().into_value(vm)],
        )?;
    }
    Ok(())
}

/// An argument that is the id of an interpreter, a queue or a channel.
fn id_of(vm: &Vm, value: &Value, kind: &str) -> PyResult<i64> {
    if !vm.is_index(value) {
        raise!(vm, TypeError, "{kind} ID must be an int, got {}", value.type_name());
    }
    match vm.convert(value)? {
        id @ 0.. => Ok(id),
        _ => raise!(vm, ValueError, "{kind} ID must be a non-negative int, got {}", vm.repr(value)?),
    }
}
