//! Running source in `__main__`, and printing what it raises.

use super::interactive::PyRun_InteractiveLoopFlags;
use super::{FILE_INPUT, PyCompilerFlags, compile, read_source};
use crate::boundary::*;
use crate::c_data::{call_in, optional_bytes};
use crate::errors::reporting::print;
use krait_modules_system::compile::run;
use krait_modules_system::{imp, marshal, report};
use libc::FILE;

/// The length of the header of a `.pyc` file.
const HEADER_SIZE: usize = 16;

pub fn namespace(vm: &Vm) -> Ref<Dict> {
    imp::add_module(vm, "__main__").dict.clone()
}

/// Writes out what the code has printed, and then any exception. Gives -1 if there was one.
pub fn conclude(vm: &Vm, outcome: PyResult) -> c_int {
    for stream in ["stderr", "stdout"].into_iter().filter_map(|name| report::sys_attribute(vm, name)) {
        _ = vm.call_method(&stream, name!(vm, "flush"), &[]);
    }
    outcome.map_err(|error| print(vm, error)).map_or(-1, |_| 0)
}

unsafe fn run_script(vm: &Vm, source: &[u8], filename: &Ref<Str>, flags: *mut PyCompilerFlags) -> PyResult {
    let (globals, is_compiled) = (namespace(vm), source.starts_with(&krait_bytecode::MAGIC_BYTES));
    if filename.text() != "<stdin>" {
        let class = if is_compiled { "SourcelessFileLoader" } else { "SourceFileLoader" };
        let arguments = ["__main__".into_value(vm), filename.to_value()];
        globals.define(vm, "__loader__", call_in(vm, "_frozen_importlib_external", class, &arguments)?);
    }
    let code = match is_compiled {
        true => marshal::load_code(vm, source.get(HEADER_SIZE..).unwrap_or_default())?,
        false => compile(vm, source, filename.clone(), FILE_INPUT, flags, -1)?,
    };
    run(vm, &code, &globals)
}

c_api! { vm =>
    fn PyRun_SimpleStringFlags(source: &'static CStr, flags: *mut PyCompilerFlags) -> c_int {
        let code = compile(vm, source.to_bytes(), vm.intern("<string>"), FILE_INPUT, flags, -1);
        Ok(code.and_then(|code| run(vm, &code, &namespace(vm))).map_err(|error| print(vm, error)).map_or(-1, |_| 0))
    }

    fn PyRun_SimpleString(source: *const c_char) -> c_int { Ok(PyRun_SimpleStringFlags(source, null_mut())) }

    /// `__file__` is set meanwhile, unless it already is.
    fn PyRun_SimpleFileExFlags(
        stream: *mut FILE,
        name: &'static CStr,
        closes: bool,
        flags: *mut PyCompilerFlags,
    ) -> c_int {
        let (globals, filename) = (namespace(vm), vm.decode_os(name.to_bytes())?);
        let names_file = globals.get_str(name!(vm, "__file__")).is_none();
        let details = [("__file__", filename.to_value()), ("__cached__", Value::none())];
        details.iter().filter(|_| names_file).for_each(|(name, value)| globals.define(vm, name, value));
        let outcome = read_source(vm, stream, closes).and_then(|source| run_script(vm, &source, &filename, flags));
        let status = conclude(vm, outcome);
        for (name, _) in details.iter().filter(|_| names_file) {
            globals.remove(vm, vm.intern(name).as_value())?;
        }
        Ok(status)
    }

    fn PyRun_SimpleFileEx(stream: *mut FILE, filename: *const c_char, closes: c_int) -> c_int {
        Ok(PyRun_SimpleFileExFlags(stream, filename, closes, null_mut()))
    }

    fn PyRun_SimpleFile(stream: *mut FILE, filename: *const c_char) -> c_int {
        Ok(PyRun_SimpleFileExFlags(stream, filename, 0, null_mut()))
    }

    fn Py_FdIsInteractive(stream: *mut FILE, filename: *const c_char) -> bool {
        let is_standard = matches!(optional_bytes(filename), None | Some(b"<stdin>" | b"???"));
        let is_asked_for = vm.getattr(&vm.import_from("sys", "flags")?, name!(vm, "interactive"))?;
        Ok(libc::isatty(libc::fileno(stream)) == 1 || is_standard && vm.is_true(&is_asked_for)?)
    }

    fn PyRun_AnyFileExFlags(
        stream: *mut FILE,
        name: *const c_char,
        closes: c_int,
        flags: *mut PyCompilerFlags,
    ) -> c_int {
        let name = if name.is_null() { c"???".as_ptr() } else { name };
        if check(vm, Py_FdIsInteractive(stream, name))? == 0 {
            return Ok(PyRun_SimpleFileExFlags(stream, name, closes, flags));
        }
        let status = PyRun_InteractiveLoopFlags(stream, name, flags);
        if closes != 0 {
            libc::fclose(stream);
        }
        Ok(status)
    }

    fn PyRun_AnyFileFlags(stream: *mut FILE, filename: *const c_char, flags: *mut PyCompilerFlags) -> c_int {
        Ok(PyRun_AnyFileExFlags(stream, filename, 0, flags))
    }

    fn PyRun_AnyFileEx(stream: *mut FILE, filename: *const c_char, closes: c_int) -> c_int {
        Ok(PyRun_AnyFileExFlags(stream, filename, closes, null_mut()))
    }

    fn PyRun_AnyFile(stream: *mut FILE, filename: *const c_char) -> c_int {
        Ok(PyRun_AnyFileExFlags(stream, filename, 0, null_mut()))
    }
}
