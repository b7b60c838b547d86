//! The version and the paths, as strings that last.

use super::status::lasting;
use super::wide::decode;
use crate::Config;
use krait_capi::boundary::*;
use krait_modules_system::sys;
use libc::wchar_t;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetVersion() -> *const c_char {
    lasting(sys::banner())
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetBuildInfo() -> *const c_char {
    lasting(sys::banner().split(['(', ')']).nth(1).unwrap_or_default())
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetCompiler() -> *const c_char {
    lasting(sys::banner().rsplit(' ').next().unwrap_or_default())
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetPlatform() -> *const c_char {
    lasting(std::env::consts::OS)
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetCopyright() -> *const c_char {
    lasting(sys::COPYRIGHT)
}

/// Those that have been handed out.
#[derive(Default)]
struct Paths(std::cell::RefCell<Vec<Vec<wchar_t>>>);

/// It lasts as long as the interpreter, and is null without one.
fn path(choose: impl FnOnce(&Config) -> Option<PathBuf>) -> *mut wchar_t {
    let Some((vm, path)) = Vm::try_current().and_then(|vm| Some((vm, choose(Config::of(vm))?))) else {
        return null_mut();
    };
    let text = decode(&[path.as_os_str().as_bytes(), b"\0"].concat());
    let mut kept = vm.state::<Paths>().0.borrow_mut();
    match kept.iter().position(|known| *known == text) {
        Some(position) => kept[position].as_mut_ptr(),
        None => kept.push_mut(text).as_mut_ptr(),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetProgramName() -> *mut wchar_t {
    path(|config| Some(config.program_name().into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetProgramFullPath() -> *mut wchar_t {
    path(|config| Some(config.executable.clone()))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetPythonHome() -> *mut wchar_t {
    path(|config| Some(config.base_prefix.clone()))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetPrefix() -> *mut wchar_t {
    path(|config| Some(config.environment.as_ref().unwrap_or(&config.base_prefix).clone()))
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetExecPrefix() -> *mut wchar_t {
    path(|config| {
        Some(config.environment.as_ref().or(config.base_exec_prefix.as_ref()).unwrap_or(&config.base_prefix).clone())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn Py_GetPath() -> *mut wchar_t {
    path(|config| std::env::join_paths(config.module_path()).ok().map(PathBuf::from))
}
