//! Initialising, running the main program, and finalising, any number of times in turn.

use super::config::PyConfig;
use super::status::{Outcome, Py_ExitStatusException, PyStatus};
use super::wide::PyWideStringList;
use super::{globals, hooks, pre_config, translation};
use crate::startup::Session;
use crate::{Exit, Program, shutdown};
use krait_capi::boundary::*;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The interpreter that a C host has started.
struct Hosted {
    session: Session,
    program: Program,
}

// SAFETY: the manual lets only the thread that has initialised Python finalise it, and nothing else uses the session.
unsafe impl Send for Hosted {}

fn hosted() -> MutexGuard<'static, Option<Hosted>> {
    static HOSTED: Mutex<Option<Hosted>> = Mutex::new(None);
    HOSTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `Py_RunMain` would run.
pub fn program() -> Program {
    hosted().as_ref().map_or(Program::Input, |hosted| hosted.program.clone())
}

fn initialize(given: &PyConfig) -> Outcome {
    if hosted().is_some() || Vm::try_current().is_some() {
        return Ok(());
    }
    let (config, program) = translation::read(given)?;
    let session = Session::start(config).map_err(|error| {
        PyStatus::error(&format!("{}: {}: {}", error.stage.unwrap_or("start-up failed"), error.class, error.message))
    })?;
    krait_capi::prepare(&session);
    krait_modules_system::library::unpack_at_next_import(&session);
    *hosted() = Some(Hosted { session, program });
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_InitializeFromConfig(config: *const PyConfig) -> PyStatus {
    config.as_ref().map_or(PyStatus::error("initialization config is NULL"), |config| initialize(config).into())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_InitializeEx(installs_signal_handlers: c_int) {
    let mut config = globals::legacy_config();
    config.install_signal_handlers = installs_signal_handlers;
    initialize(&config).unwrap_or_else(|failure| Py_ExitStatusException(failure));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_Initialize() {
    Py_InitializeEx(1);
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_FinalizeEx() -> c_int {
    let Some(Hosted { session, .. }) = hosted().take() else { return 0 };
    let is_flushed = shutdown::finalize(&session, false);
    drop(session);
    hooks::forget();
    *pre_config::settled() = None;
    if is_flushed { 0 } else { -1 }
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_Finalize() {
    Py_FinalizeEx();
}

/// Python's frames may be on the stack, so the interpreter's memory stays.
#[unsafe(no_mangle)]
pub extern "C" fn Py_Exit(status: c_int) -> ! {
    let is_flushed = Vm::try_current().is_none_or(|vm| vm.threads().is_finalizing() || shutdown::finalize(vm, true));
    std::process::exit(Exit::Status(status).status(is_flushed))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_RunMain() -> c_int {
    let exit = program().run(Vm::current());
    exit.status(Py_FinalizeEx() == 0)
}

unsafe fn run_command_line(arguments: PyWideStringList) -> c_int {
    let mut config = PyConfig::python();
    config.argv = arguments;
    match initialize(&config) {
        Ok(()) => Py_RunMain(),
        Err(failure) => failure.exit_status().unwrap_or_else(|| Py_ExitStatusException(failure)),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_Main(count: c_int, arguments: *mut *mut libc::wchar_t) -> c_int {
    run_command_line(PyWideStringList::copy_of(count as isize, arguments))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_BytesMain(count: c_int, arguments: *mut *mut c_char) -> c_int {
    let outcome = pre_config::ensure(&PyConfig::python(), &pre_config::arguments(count as isize, arguments));
    outcome.unwrap_or_else(|failure| Py_ExitStatusException(failure));
    run_command_line(PyWideStringList::from_bytes(count as isize, arguments))
}
