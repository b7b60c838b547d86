//! Showing exceptions that cannot be passed on.

use crate::boundary::*;
use crate::c_data::call_in;
use crate::message::format_message;
use crate::variadic::{VaList, variadic};
use krait_modules_system::report;

/// Does what the interpreter does with an exception that ends a program, which is to exit only for `SystemExit`.
pub fn print(vm: &Vm, error: Error) {
    let outcome = if error.is::<SystemExit>() { Err(error) } else { report::uncaught(vm, error.exception()) };
    if let Err(request) = outcome {
        // SAFETY: the thread holds the interpreter's lock.
        unsafe { crate::lifecycle::Py_Exit(report::exit_status(vm, request)) };
    }
}

/// The limited API has this function where the full one has a macro that also names the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_FatalError(message: *const c_char) -> ! {
    krait_runtime::complain!("Fatal Python error: {}", CStr::from_ptr(message).to_string_lossy());
    std::process::abort()
}

c_api! { vm =>
    fn PyErr_WriteUnraisable(object: Option<Arg>) -> () {
        if let Some(error) = vm.pending_exception.take() {
            vm.write_unraisable(error, None, object.as_deref().filter(|object| !object.is_none()));
        }
        Ok(())
    }

    fn _PyErr_VaFormatUnraisable(format: *const c_char, values: VaList) -> () {
        let Some(error) = vm.pending_exception.take() else { return Ok(()) };
        let message = format.as_ref().and_then(|format| format_message(vm, CStr::from_ptr(format), values).ok());
        let message = message.map(|message| message.to_string());
        vm.write_unraisable(error, message.as_deref().map(|text| text.strip_suffix(':').unwrap_or(text)), None);
        Ok(())
    }

    fn PyErr_Print() -> c_int { Ok(PyErr_PrintEx(1)) }

    fn PyErr_PrintEx(remembers: bool) -> () {
        let Some(error) = vm.pending_exception.take() else { return Ok(()) };
        let names = ["last_exc", "last_type", "last_value", "last_traceback"].map(|name| vm.intern(name));
        let earlier = (!remembers).then(|| names.map(|name| (vm.sys().get_str(&name), Value::from(name))));
        print(vm, error);
        earlier.into_iter().flatten().try_for_each(|(value, name)| match value {
            Some(value) => vm.sys().set(vm, name, value),
            None => vm.sys().remove(vm, &name).map(drop),
        })
    }

    fn PyTraceBack_Print(traceback: Of<krait_interp::Traceback>, file: Arg) -> () {
        let lines = call_in(vm, "traceback", "format_tb", &[traceback.to_value()])?;
        let text = ["Traceback (most recent call last):\n".into_value(vm)].into_iter().chain(vm.collect(&lines)?);
        vm.call_method(&file, name!(vm, "write"), &[Str::concat_all(vm, &Vec::from_iter(text))?.into()]).map(drop)
    }

    fn PyErr_DisplayException(exception: Arg) -> () {
        report::display(vm, &exception, None);
        Ok(())
    }

    fn PyErr_Display(_class: Ptr, exception: Arg, traceback: Option<Arg>) -> () {
        let traceback = traceback.as_deref().filter(|traceback| traceback.is_a::<krait_interp::Traceback>());
        let bare = exception.downcast::<BaseException>().filter(|exception| exception.traceback.is_none());
        bare.inspect(|exception| exception.traceback.set(traceback.cloned()));
        report::display(vm, &exception, None);
        Ok(())
    }
}

variadic! {
    PyErr_FormatUnraisable(1) => _PyErr_VaFormatUnraisable;
}
