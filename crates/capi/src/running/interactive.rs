//! Reading statements from a stream, with prompts, and running each at once.

use super::main_module::{conclude, namespace};
use super::{PyCompilerFlags, SINGLE_INPUT, compile};
use crate::boundary::*;
use crate::c_data::call_in;
use crate::files::remaining;
use krait_modules_system::{compile::run, report};
use libc::FILE;

/// `E_EOF`.
const END_OF_INPUT: c_int = 11;

/// Reads lines until they make a statement or a mistake. The result is empty at the end of the input.
unsafe fn read_statement(vm: &Vm, stream: *mut FILE) -> PyResult<Vec<u8>> {
    let mut source = Vec::new();
    loop {
        if let Some(prompt) = report::sys_attribute(vm, if source.is_empty() { "ps1" } else { "ps2" }) {
            _ = std::io::Write::write_all(&mut std::io::stderr(), vm.str(&prompt)?.to_string().as_bytes());
        }
        let mut has_ended = true;
        for byte in remaining(stream) {
            source.push(byte);
            if byte == b'\n' {
                has_ended = false;
                break;
            }
        }
        let text = String::from_utf8_lossy(source.strip_suffix(b"\n").unwrap_or(&source)).into_owned().into_value(vm);
        if has_ended || !call_in(vm, "codeop", "compile_command", &[text]).is_ok_and(|code| code.is_none()) {
            return Ok(source);
        }
    }
}

unsafe fn run_statement(
    vm: &Vm,
    stream: *mut FILE,
    filename: PyResult<Ref<Str>>,
    flags: *mut PyCompilerFlags,
) -> c_int {
    let (filename, mut source) = match filename.and_then(|filename| Ok((filename, read_statement(vm, stream)?))) {
        Ok((_, source)) if source.is_empty() => return END_OF_INPUT,
        Ok(input) => input,
        Err(error) => return conclude(vm, Err(error)),
    };
    if matches!(source.trim_ascii(), [] | [b'#', ..]) {
        return 0;
    }
    source.push(b'\n');
    conclude(
        vm,
        compile(vm, &source, filename, SINGLE_INPUT, flags, -1).and_then(|code| run(vm, &code, &namespace(vm))),
    )
}

c_api! { vm =>
    fn PyRun_InteractiveOneObject(stream: *mut FILE, filename: Ptr, flags: *mut PyCompilerFlags) -> c_int {
        Ok(run_statement(vm, stream, Of::<Str>::from_c(vm, filename).map(Obj::to_ref), flags))
    }

    fn PyRun_InteractiveOneFlags(stream: *mut FILE, filename: &'static CStr, flags: *mut PyCompilerFlags) -> c_int {
        Ok(run_statement(vm, stream, vm.decode_os(filename.to_bytes()), flags))
    }

    fn PyRun_InteractiveOne(stream: *mut FILE, filename: *const c_char) -> c_int {
        Ok(PyRun_InteractiveOneFlags(stream, filename, null_mut()))
    }

    fn PyRun_InteractiveLoopFlags(stream: *mut FILE, filename: &'static CStr, flags: *mut PyCompilerFlags) -> () {
        for (name, prompt) in [("ps1", ">>> "), ("ps2", "... ")] {
            vm.sys().setdefault(vm, vm.intern(name).as_value(), &prompt.into_value(vm))?;
        }
        // A feature that one statement imports from `__future__` holds for the rest.
        let mut own_flags = PyCompilerFlags { cf_flags: 0, cf_feature_version: 14 };
        let (flags, filename) = (flags.as_mut().unwrap_or(&mut own_flags), vm.decode_os(filename.to_bytes())?);
        while run_statement(vm, stream, Ok(filename.clone()), flags) != END_OF_INPUT {}
        Ok(())
    }

    fn PyRun_InteractiveLoop(stream: *mut FILE, filename: *const c_char) -> c_int {
        Ok(PyRun_InteractiveLoopFlags(stream, filename, null_mut()))
    }
}
