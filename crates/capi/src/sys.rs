//! `sys`: its attributes, its streams and audit events.

use crate::boundary::*;
use crate::building::build_all;
use crate::c_data::{call_in, ignoring_errors, keeping_pending};
use crate::message::{PyOS_vsnprintf, format_message};
use crate::objects::lend_entry;
use crate::variadic::{VaList, variadic};
use std::io::Write;

/// How many bytes `PySys_WriteStdout` and `PySys_WriteStderr` write at most.
const LONGEST_MESSAGE: usize = 1000;

/// Writes to one of `sys`'s streams, or else to the process's. Nothing is raised, and nothing pending is lost.
fn write(vm: &Vm, name: &Str, mut fallback: impl Write, text: impl FnOnce() -> PyResult<Ref<Str>>) -> PyResult<()> {
    keeping_pending(vm, || {
        let (stream, Ok(text)) = (vm.sys().get_str(name).unwrap_or_default(), text()) else { return };
        if vm.call_method(&stream, name!(vm, "write"), &[text.to_value()]).is_err() {
            _ = write!(fallback, "{text}").and_then(|()| fallback.flush());
        }
    });
    Ok(())
}

unsafe fn printed(vm: &Vm, format: *const c_char, mut values: VaList) -> PyResult<Ref<Str>> {
    let mut out = [0u8; LONGEST_MESSAGE + 1];
    let length = PyOS_vsnprintf(out.as_mut_ptr().cast(), out.len(), format, &mut values).max(0) as usize;
    let ending: &[u8] = if length > LONGEST_MESSAGE { b"... truncated" } else { b"" };
    vm.decode(&[&out[..length.min(LONGEST_MESSAGE)], ending].concat(), "utf-8", "replace")
}

c_api! { vm =>
    fn PySys_GetObject(name: *const c_char) -> Ptr {
        let name = ignoring_errors(vm, "PySys_GetObject", "", || Utf8::from_c(vm, name));
        Ok(lend_entry(vm, vm.sys(), name.and_then(|name| vm.sys().find_str(&vm.intern(name)))))
    }

    fn PySys_SetObject(name: Utf8, value: Option<Arg>) -> () {
        match value {
            Some(value) => vm.sys().set(vm, vm.intern(name).into(), value.clone()),
            None => vm.sys().remove(vm, vm.intern(name).as_value()).map(drop),
        }
    }

    fn PySys_GetXOptions() -> Ptr {
        let options = vm.sys().get_str(name!(vm, "_xoptions")).and_then(|options| options.into_ref::<Dict>().ok());
        let options = options.unwrap_or_else(|| Dict::new(vm));
        vm.sys().define(vm, "_xoptions", &options);
        Ok(lend(vm, &options))
    }

    fn _PySys_VaWriteStdout(format: *const c_char, values: VaList) -> () {
        write(vm, name!(vm, "stdout"), std::io::stdout(), || printed(vm, format, values))
    }

    fn _PySys_VaWriteStderr(format: *const c_char, values: VaList) -> () {
        write(vm, name!(vm, "stderr"), std::io::stderr(), || printed(vm, format, values))
    }

    fn _PySys_VaFormatStdout(format: &'static CStr, values: VaList) -> () {
        write(vm, name!(vm, "stdout"), std::io::stdout(), || format_message(vm, format, values))
    }

    fn _PySys_VaFormatStderr(format: &'static CStr, values: VaList) -> () {
        write(vm, name!(vm, "stderr"), std::io::stderr(), || format_message(vm, format, values))
    }

    fn _PySys_VaAudit(event: Utf8, format: Option<Utf8>, values: VaList) -> () {
        let arguments = build_all(vm, format.unwrap_or_default(), values)?;
        let packed = arguments.first().filter(|only| arguments.len() == 1 && only.is_a::<Tuple>()).cloned();
        keeping_pending(vm, || vm.audit(event, || packed.unwrap_or_else(|| vm.new_tuple(arguments).into())))
    }

    fn PySys_AuditTuple(event: Utf8, arguments: Option<Arg>) -> () {
        match arguments.as_deref() {
            Some(other) if !other.is_a::<Tuple>() => {
                raise!(vm, TypeError, "args must be tuple, got {}", other.type_name())
            }
            arguments => vm.audit(event, || arguments.cloned().unwrap_or_else(|| vm.new_tuple([]).into())),
        }
    }

    fn Py_GetRecursionLimit() -> c_int { Ok(vm.interpreter().recursion_limit.get()) }

    fn Py_SetRecursionLimit(limit: c_int) -> () {
        call_in(vm, "sys", "setrecursionlimit", &[Value::small_int(limit)]).map(drop)
    }
}

variadic! {
    PySys_WriteStdout(1) => _PySys_VaWriteStdout;
    PySys_WriteStderr(1) => _PySys_VaWriteStderr;
    PySys_FormatStdout(1) => _PySys_VaFormatStdout;
    PySys_FormatStderr(1) => _PySys_VaFormatStderr;
    PySys_Audit(2) => _PySys_VaAudit;
}
