//! The variables and functions by which hosts configured Python before there was `PyConfig`.

use super::config::{LEGACY, PyConfig};
use super::wide::{PyWideStringList, WideText, characters};
use crate::{Config, Program};
use krait_capi::boundary::*;
use libc::wchar_t;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

macro_rules! flags {
    ($($name:ident: $field:ident, $is_opposite:literal;)*) => {
        $(
            #[unsafe(no_mangle)]
            static $name: AtomicI32 = AtomicI32::new(0);
        )*

        fn obey_flags(config: &mut PyConfig) {
            $(config.$field = if $is_opposite { ($name.load(Relaxed) == 0).into() } else { $name.load(Relaxed) };)*
        }

        fn set_flags(config: &PyConfig) {
            $($name.store(if $is_opposite { (config.$field == 0).into() } else { config.$field }, Relaxed);)*
        }
    };
}

flags! {
    Py_BytesWarningFlag: bytes_warning, false;
    Py_DebugFlag: parser_debug, false;
    Py_DontWriteBytecodeFlag: write_bytecode, true;
    Py_FrozenFlag: pathconfig_warnings, true;
    Py_IgnoreEnvironmentFlag: use_environment, true;
    Py_InspectFlag: inspect, false;
    Py_InteractiveFlag: interactive, false;
    Py_IsolatedFlag: isolated, false;
    Py_NoSiteFlag: site_import, true;
    Py_NoUserSiteDirectory: user_site_directory, true;
    Py_OptimizeFlag: optimization_level, false;
    Py_QuietFlag: quiet, false;
    Py_UnbufferedStdioFlag: buffered_stdio, true;
    Py_VerboseFlag: verbose, false;
}

#[unsafe(no_mangle)]
static Py_HashRandomizationFlag: AtomicI32 = AtomicI32::new(0);

/// Makes the variables show the main interpreter's settings.
pub fn publish(config: &Config) {
    let mut given = PyConfig::python();
    super::translation::write(config, &Program::Input, &mut given);
    set_flags(&given);
    Py_HashRandomizationFlag.store((config.hash_seed != Some(0)).into(), Relaxed);
}

type Remembered = Mutex<Option<Vec<wchar_t>>>;

static PROGRAM_NAME: Remembered = Mutex::new(None);
static HOME: Remembered = Mutex::new(None);

unsafe fn remember(place: &Remembered, text: *const wchar_t) {
    *place.lock().unwrap_or_else(PoisonError::into_inner) = characters(text).map(Vec::from);
}

/// The configuration of `Py_Initialize`.
pub fn legacy_config() -> PyConfig {
    let recall = |place: &Remembered| WideText::new(place.lock().unwrap_or_else(PoisonError::into_inner).as_deref());
    let mut config = PyConfig::python();
    (config._config_init, config.parse_argv) = (LEGACY, 0);
    (config.program_name, config.home) = (recall(&PROGRAM_NAME), recall(&HOME));
    obey_flags(&mut config);
    config
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_SetProgramName(name: *const wchar_t) {
    remember(&PROGRAM_NAME, name);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_SetPythonHome(home: *const wchar_t) {
    remember(&HOME, home);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PySys_SetArgv(length: c_int, items: *mut *mut wchar_t) {
    PySys_SetArgvEx(length, items, (!Config::of(Vm::current()).isolated).into());
}

c_api! { vm =>
    fn PySys_SetArgvEx(length: c_int, items: *mut *mut wchar_t, updates_path: bool) -> () {
        let mut arguments = PyWideStringList::copy_of(length as isize, items);
        if arguments.length == 0 {
            arguments = PyWideStringList::of(&[""]);
        }
        vm.sys().define(vm, "argv", super::options::list(vm, &arguments)?);
        let script = arguments.items()[0].to_os().ok().flatten().and_then(|path| std::fs::canonicalize(path).ok());
        let folder = script.as_deref().and_then(std::path::Path::parent).unwrap_or("".as_ref());
        if updates_path { crate::program::prepend_to_path(vm, folder) } else { Ok(()) }
    }
}
