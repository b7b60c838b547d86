//! Raising the exceptions that have details of their own.

use super::fail;
use crate::boundary::*;
use crate::c_data::{optional_path, or_none};
use krait_modules_system::compile::source_line;
use krait_runtime::os::Errno;

fn from_errno(vm: &Vm, Errno(errno): Errno, class: &Value, first: Option<&Value>, second: Option<&Value>) -> PyResult {
    if errno == libc::EINTR {
        vm.poll()?;
    }
    let description = if errno == 0 { "Error".to_owned() } else { OSError::describe_errno(errno) };
    let mut arguments = vec![errno.into_value(vm), description.into_value(vm)];
    arguments.extend(first.cloned());
    // The number in between is for Windows.
    arguments.extend(first.and(second).into_iter().flat_map(|second| [Value::small_int(0), second.clone()]));
    fail(vm, class, || Ok(Some(vm.new_tuple(arguments).into())))
}

fn import_error(vm: &Vm, class: &Type, message: Option<Arg>, name: Option<Arg>, path: Option<Arg>) -> PyResult {
    if !class.derives_from::<ImportError>() {
        raise!(vm, TypeError, "expected a subclass of ImportError");
    }
    let message = message.ok_or_else(|| error!(vm, TypeError, "expected a message argument"))?;
    Err(ImportError::create(vm, class, message.clone(), name.as_deref().cloned(), path.as_deref().cloned()))
}

/// Says where the pending exception happened. Each place is a line and a column, of which a negative one is unknown.
fn locate(vm: &Vm, filename: Option<&Value>, start: [c_int; 2], end: [c_int; 2]) -> PyResult<()> {
    let error = take_pending(vm);
    let exception = error.exception().as_value();
    // The pending exception matters more than a failure to describe it.
    let set = |name: &str, value: Value| _ = vm.setattr(exception, &vm.intern(name), &value);
    for (name, number) in ["lineno", "offset", "end_lineno", "end_offset"].into_iter().zip([start, end].concat()) {
        set(name, (number >= 0 || name == "lineno").then_some(number).into_value(vm));
    }
    filename.inspect(|&filename| set("filename", filename.clone()));
    if let Some(text) = filename.and_then(|filename| source_line(vm, filename.downcast::<Str>()?, start[0])) {
        set("text", text.into_value(vm));
    }
    if !exception.is_a::<SyntaxError>() {
        set("msg", vm.str(exception)?.into());
        set("print_file_and_line", Value::none());
    }
    Err(error)
}

c_api! { vm =>
    fn PyErr_SetFromErrno(class: Arg) -> Value { from_errno(vm, Errno::last(), &class, None, None) }

    fn PyErr_SetFromErrnoWithFilename(class: Arg, filename: *const c_char) -> Value {
        from_errno(vm, Errno::last(), &class, optional_path(vm, filename)?.as_ref().map(Ref::as_value), None)
    }

    fn PyErr_SetFromErrnoWithFilenameObject(class: Arg, filename: Option<Arg>) -> Value {
        from_errno(vm, Errno::last(), &class, filename.as_deref(), None)
    }

    fn PyErr_SetFromErrnoWithFilenameObjects(class: Arg, first: Option<Arg>, second: Option<Arg>) -> Value {
        from_errno(vm, Errno::last(), &class, first.as_deref(), second.as_deref())
    }

    fn PyErr_SetImportError(message: Option<Arg>, name: Option<Arg>, path: Option<Arg>) -> Value {
        import_error(vm, ImportError::class(), message, name, path)
    }

    fn PyErr_SetImportErrorSubclass(
        class: Of<Type>,
        message: Option<Arg>,
        name: Option<Arg>,
        path: Option<Arg>,
    ) -> Value {
        import_error(vm, class, message, name, path)
    }

    fn _PyErr_SetKeyError(key: Option<Arg>) -> () { Err(vm.key_error(or_none(&key))) }

    fn PyErr_SyntaxLocation(filename: *const c_char, line: c_int) -> c_int {
        Ok(PyErr_SyntaxLocationEx(filename, line, -1))
    }

    fn PyErr_SyntaxLocationEx(filename: *const c_char, line: c_int, column: c_int) -> () {
        locate(vm, optional_path(vm, filename)?.as_ref().map(Ref::as_value), [line, column], [line, -1])
    }

    fn PyErr_SyntaxLocationObject(filename: Option<Arg>, line: c_int, column: c_int) -> () {
        locate(vm, filename.as_deref(), [line, column], [line, -1])
    }

    fn PyErr_RangedSyntaxLocationObject(
        filename: Option<Arg>,
        line: c_int,
        column: c_int,
        end_line: c_int,
        end_column: c_int,
    ) -> () {
        locate(vm, filename.as_deref(), [line, column], [end_line, end_column])
    }

    fn PyErr_ProgramText(filename: *const c_char, line: c_int) -> Option<Value> {
        Ok(optional_path(vm, filename)?.and_then(|filename| Some(source_line(vm, &filename, line)?.into_value(vm))))
    }

    fn PyErr_ProgramTextObject(filename: Option<Of<Str>>, line: c_int) -> Option<Value> {
        Ok(filename.and_then(|filename| Some(source_line(vm, filename, line)?.into_value(vm))))
    }
}
