//! Leaves `importlib` and `site`, which are most of start-up, undone for a program that cannot tell.
//!
//! That takes two things: `site` must have no code of the user's to run, and the program must have no way to what the two
//! set up. An import that the runtime makes on its own, as for a codec or a traceback, completes start-up first.

use crate::{Config, installation};
use krait_bytecode::{Instructions, Opcode};
use krait_runtime::prelude::*;
use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The built-ins that `site` adds, and the names that lead to the namespaces where they and `__loader__` would be.
const REVEALING_NAMES: &str = "copyright credits exit help license quit \
    breakpoint dir eval exec getattr globals locals vars f_builtins f_globals f_locals \
    __builtins__ __getattribute__ __globals__ __import__ __loader__ __self__ __subclasses__";

type Step = Box<dyn FnOnce(&Vm) -> PyResult<()>>;

#[derive(Default)]
struct Waiting(RefCell<Vec<Step>>);

fn is_incomplete(vm: &Vm) -> bool {
    vm.interpreter().rest_of_start.get().is_some()
}

/// Does `step` once importing has been set up, which may be now or never.
pub fn once_started(vm: &Vm, step: impl FnOnce(&Vm) -> PyResult<()> + 'static) -> PyResult<()> {
    if !is_incomplete(vm) {
        return step(vm);
    }
    vm.state::<Waiting>().0.borrow_mut().push(Box::new(step));
    Ok(())
}

pub fn run_waiting_steps(vm: &Vm) -> PyResult<()> {
    vm.state::<Waiting>().0.take().into_iter().try_for_each(|step| step(vm))
}

/// Completes start-up, unless a program that consists of `code` can do without.
pub fn prepare_for(vm: &Vm, code: &Value) -> PyResult<()> {
    if !is_incomplete(vm) {
        return Ok(());
    }
    let mut pending = Vec::from_iter(code.downcast::<Code>());
    while let Some(code) = pending.pop() {
        if could_tell(code) {
            return vm.complete_start();
        }
        pending.extend(code.constants().iter().filter_map(Value::downcast::<Code>));
    }
    Ok(())
}

fn could_tell(code: &Code) -> bool {
    let is_revealing = |name: &Obj<Str>| REVEALING_NAMES.split(' ').any(|revealing| name.text() == revealing);
    Instructions::new(code.bytecode()).flatten().any(|instruction| instruction.opcode == Opcode::ImportName)
        || code.names().iter().filter_map(Value::downcast::<Str>).any(is_revealing)
}

/// Whether importing `site` would do nothing that shows outside the interpreter, and would not fail.
pub fn is_uneventful(config: &Config) -> bool {
    let own_path = config.module_path().into_iter().filter(|&folder| *folder != config.library).cloned();
    is_environment_sound(config)
        && site_folders(config).is_some_and(|folders| own_path.chain(folders).all(|folder| is_inert(&folder)))
}

/// `site` warns of a `pyvenv.cfg` that is not that of `sys.prefix`, and fails on one that is not UTF-8.
fn is_environment_sound(config: &Config) -> bool {
    let mut folders = config.executable.ancestors().skip(1).take(2).enumerate();
    folders.all(|(height, folder)| match fs::read_to_string(folder.join("pyvenv.cfg")) {
        Ok(_) => height == 1 && config.environment.as_deref() == Some(folder),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    })
}

/// Every folder that `site` might add to the path, if that is plain to see.
fn site_folders(config: &Config) -> Option<Vec<PathBuf>> {
    if config.platform_library_folder.is_some() || env::var_os("PYTHONUSERBASE").is_some() {
        return None;
    }
    let user_base = Some(PathBuf::from(env::var_os("HOME")?)).filter(|home| home.is_absolute())?.join(".local");
    let prefixes =
        [&config.base_prefix, &user_base].into_iter().chain(&config.base_exec_prefix).chain(&config.environment);
    Some(prefixes.map(|prefix| prefix.join(installation::LIBRARY_FOLDER).join("site-packages")).collect())
}

/// Whether the folder has nothing that `site` would run.
fn is_inert(folder: &Path) -> bool {
    let is_run = |name: &[u8]| {
        name.ends_with(b".pth") || name.starts_with(b"sitecustomize") || name.starts_with(b"usercustomize")
    };
    match fs::read_dir(folder) {
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|entry| !is_run(entry.file_name().as_bytes()))),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}
