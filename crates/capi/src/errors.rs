//! Raising, inspecting and reporting exceptions, and warnings.

use crate::boundary::*;
use crate::message::format_message;
use crate::variadic::{VaList, variadic};
use krait_runtime::class::StaticType;

macro_rules! exception_classes {
    ($($class:ident)*; $($alias:literal)*) => {
        $(const _: () = {
            #[unsafe(export_name = concat!("PyExc_", stringify!($class)))]
            static CLASS: Constant<*const StaticType> = Constant($class::TYPE);
        };)*
        $(const _: () = {
            #[unsafe(export_name = $alias)]
            static CLASS: Constant<*const StaticType> = Constant(OSError::TYPE);
        };)*
    };
}

exception_classes! {
    ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup BlockingIOError BrokenPipeError
    BufferError BytesWarning ChildProcessError ConnectionAbortedError ConnectionError ConnectionRefusedError
    ConnectionResetError DeprecationWarning EOFError EncodingWarning Exception FileExistsError FileNotFoundError
    FloatingPointError FutureWarning GeneratorExit ImportError ImportWarning IndentationError IndexError
    InterruptedError IsADirectoryError KeyError KeyboardInterrupt LookupError MemoryError ModuleNotFoundError NameError
    NotADirectoryError NotImplementedError OSError OverflowError PendingDeprecationWarning PermissionError
    ProcessLookupError PythonFinalizationError RecursionError ReferenceError ResourceWarning RuntimeError RuntimeWarning
    StopAsyncIteration StopIteration SyntaxError SyntaxWarning SystemError SystemExit TabError TimeoutError TypeError
    UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError UnicodeTranslateError UnicodeWarning
    UserWarning ValueError Warning ZeroDivisionError;
    "PyExc_EnvironmentError" "PyExc_IOError"
}

/// An instance of `class`, given one, or its arguments, or its only argument.
fn normalise(vm: &Vm, class: &Value, value: Option<&Value>) -> PyResult<Ref<BaseException>> {
    let Some(class) = class.downcast::<Type>().filter(|class| class.derives_from::<BaseException>()) else {
        raise!(vm, SystemError, "exception {} is not a BaseException subclass", vm.repr(class)?);
    };
    let Some(value) = value.filter(|value| !value.is_none()) else { return BaseException::instantiate(vm, class, &[]) };
    match (value.downcast::<BaseException>(), value.downcast::<Tuple>()) {
        (Some(exception), _) if exception.class().is_subtype(class) => Ok(exception.to_ref()),
        (_, Some(arguments)) => BaseException::instantiate(vm, class, arguments),
        _ => BaseException::instantiate(vm, class, std::slice::from_ref(value)),
    }
}

fn fail<T>(vm: &Vm, class: &Value, value: impl FnOnce() -> PyResult<Option<Value>>) -> PyResult<T> {
    let _superseded = vm.pending_exception.take();
    Err(vm.raise(normalise(vm, class, value()?.as_ref())?))
}

fn matches(given: &Value, pattern: &Value) -> bool {
    let class = if given.is_a::<BaseException>() {
        Some(given.class())
    } else {
        given.downcast::<Type>().map(|class| &**class)
    };
    match (pattern.downcast::<Tuple>(), class.zip(pattern.downcast::<Type>())) {
        (Some(patterns), _) => patterns.iter().any(|pattern| matches(given, pattern)),
        (None, Some((class, pattern))) => class.is_subtype(pattern),
        (None, None) => given.same_word(pattern),
    }
}

unsafe fn deliver_triple(vm: &Vm, exception: Option<Ref<BaseException>>, places: [*mut Ptr; 3]) {
    let parts = exception
        .map(|exception| [Some(exception.class().to_value()), Some(exception.to_value()), exception.traceback.get()]);
    places.into_iter().zip(parts.unwrap_or_default()).for_each(|(place, part)| *place = part.to_c(vm));
}

fn as_exception(value: Option<Value>) -> Option<Ref<BaseException>> {
    value?.into_ref().ok()
}

fn warn(vm: &Vm, category: Option<Of<Type>>, message: &str, level: isize) -> PyResult<()> {
    vm.warn(category.map_or(RuntimeWarning::class(), |category| category), message, level)
}

c_api! { vm =>
    fn PyErr_SetObject(class: Arg, value: Option<Arg>) -> () {
        let value = value.as_deref().cloned();
        fail(vm, &class.clone(), || Ok(value))
    }

    fn PyErr_SetNone(class: Arg) -> () { fail(vm, &class, || Ok(None)) }

    fn PyErr_SetString(class: Arg, message: Utf8) -> () {
        fail(vm, &class, || Ok(Some(Str::from_utf8(vm, message)?.into())))
    }

    fn PyErr_FormatV(class: Arg, format: &'static CStr, values: VaList) -> Value {
        fail(vm, &class, || Ok(Some(format_message(vm, format, values)?.into())))
    }

    fn PyErr_NoMemory() -> Value { Err(vm.memory_error()) }
    fn PyErr_BadArgument() -> Succeeded { raise!(vm, TypeError, "bad argument type for built-in operation") }
    fn PyErr_BadInternalCall() -> () { Err(bad_call(vm)) }

    fn _PyErr_BadInternalCall(file: Utf8, line: c_int) -> () {
        raise!(vm, SystemError, "{file}:{line}: bad argument to internal function")
    }

    fn PyErr_SetFromErrno(class: Arg) -> Value {
        Value::from_c(vm, PyErr_SetFromErrnoWithFilenameObject(pointer(&class), null_mut()))
    }

    fn PyErr_SetFromErrnoWithFilenameObject(class: Arg, filename: Option<Arg>) -> Value {
        let errno = std::io::Error::last_os_error().raw_os_error().unwrap_or(0);
        let details = [errno.into_value(vm), OSError::describe_errno(errno).into_value(vm)];
        let arguments: Vec<_> = details.into_iter().chain(filename.as_deref().cloned()).collect();
        fail(vm, &class, || Ok(Some(vm.new_tuple(arguments).into())))
    }

    fn PyErr_Occurred() -> Ptr {
        Ok(vm
            .pending_exception
            .peek()
            .as_ref()
            .map_or(null_mut(), |error| pointer(&error.exception().class().as_value())))
    }

    fn PyErr_Clear() -> () {
        vm.pending_exception.set(None);
        Ok(())
    }

    fn PyErr_ExceptionMatches(pattern: Option<Arg>) -> bool {
        Ok(vm
            .pending_exception
            .get()
            .zip(pattern)
            .is_some_and(|(error, pattern)| matches(error.exception().as_value(), &pattern)))
    }

    fn PyErr_GivenExceptionMatches(given: Option<Arg>, pattern: Option<Arg>) -> bool {
        Ok(given.zip(pattern).is_some_and(|(given, pattern)| matches(&given, &pattern)))
    }

    fn PyErr_GetRaisedException() -> Option<Value> { Ok(vm.pending_exception.take().map(|error| error.into_value(vm))) }

    fn PyErr_SetRaisedException(exception: Option<Value>) -> () {
        vm.pending_exception.set(as_exception(exception).map(Error::resume));
        Ok(())
    }

    fn PyErr_Fetch(class: *mut Ptr, value: *mut Ptr, traceback: *mut Ptr) -> () {
        deliver_triple(vm, vm.pending_exception.take().map(Error::into_exception), [class, value, traceback]);
        Ok(())
    }

    fn PyErr_Restore(class: Option<Value>, value: Option<Value>, traceback: Option<Value>) -> () {
        vm.pending_exception.set(None);
        let Some(class) = class else { return Ok(()) };
        let exception = normalise(vm, &class, value.as_ref())?;
        exception.traceback.set(traceback.and_then(Value::unless_none));
        Err(Error::resume(exception))
    }

    fn PyErr_NormalizeException(class: *mut Ptr, value: *mut Ptr, _traceback: *mut Ptr) -> () {
        if let Some(given) = owned(*class) {
            let exception = normalise(vm, &given, owned(*value).as_ref()).unwrap_or_else(Error::into_exception);
            (*class, *value) = (exception.class().to_value().to_c(vm), exception.to_c(vm));
        }
        Ok(())
    }

    fn PyErr_GetHandledException() -> Option<Value> { Ok(vm.handled_exception().map(Value::from)) }

    fn PyErr_SetHandledException(exception: Option<Arg>) -> () {
        vm.innermost_handled().exception.set(exception.as_deref().cloned().and_then(Value::unless_none));
        Ok(())
    }

    fn PyErr_GetExcInfo(class: *mut Ptr, value: *mut Ptr, traceback: *mut Ptr) -> () {
        deliver_triple(vm, vm.handled_exception(), [class, value, traceback]);
        Ok(())
    }

    fn PyErr_SetExcInfo(_class: Option<Value>, exception: Option<Value>, _traceback: Option<Value>) -> () {
        vm.innermost_handled().exception.set(exception.and_then(Value::unless_none));
        Ok(())
    }

    fn PyErr_WriteUnraisable(object: Option<Arg>) -> () {
        vm.write_unraisable(take_pending(vm), None, object.as_deref());
        Ok(())
    }

    fn PyErr_Print() -> () { check(vm, PyErr_PrintEx(1)).map(drop) }

    fn PyErr_PrintEx(remember: bool) -> () {
        let Some(exception) = vm.pending_exception.take().map(Error::into_exception) else { return Ok(()) };
        if remember {
            vm.sys().define(vm, "last_exc", &exception);
        }
        let arguments =
            [exception.class().to_value(), exception.to_value(), exception.traceback.get().unwrap_or_default()];
        if let Err(error) = vm.import_from("sys", "excepthook").and_then(|hook| vm.call(&hook, &arguments)) {
            vm.write_unraisable(error, Some("Exception ignored in sys.excepthook"), None);
        }
        Ok(())
    }

    fn PyErr_NewException(name: *const c_char, bases: Ptr, namespace: Ptr) -> Value {
        Value::from_c(vm, PyErr_NewExceptionWithDoc(name, null(), bases, namespace))
    }

    fn PyErr_NewExceptionWithDoc(
        name: Utf8,
        doc: Option<Utf8>,
        bases: Option<Arg>,
        namespace: Option<Of<Dict>>,
    ) -> Value {
        let Some((module, name)) = name.rsplit_once('.') else {
            raise!(vm, SystemError, "PyErr_NewException: name must be module.class");
        };
        let namespace = namespace.map_or_else(|| Dict::new(vm), Obj::to_ref);
        namespace.setdefault(vm, &name!(vm, "__module__").as_value(), &module.into_value(vm))?;
        doc.inspect(|doc| namespace.define(vm, "__doc__", *doc));
        let bases = bases.map_or_else(|| Exception::class().to_value(), |bases| bases.clone());
        let bases = if bases.is_a::<Tuple>() { bases } else { (bases,).into_value(vm) };
        vm.call(&Type::class().as_value(), &[name.into_value(vm), bases, namespace.into()])
    }

    fn PyException_GetArgs(exception: Of<BaseException>) -> Ref<Tuple> { Ok(exception.arguments(vm)) }
    fn PyException_GetTraceback(exception: Of<BaseException>) -> Option<Value> { Ok(exception.traceback.get()) }

    fn PyException_GetContext(exception: Of<BaseException>) -> Option<Value> {
        Ok(exception.context.get().map(Value::from))
    }

    fn PyException_GetCause(exception: Of<BaseException>) -> Option<Value> {
        Ok(exception.cause.get().map(Value::from))
    }

    fn PyException_SetTraceback(exception: Of<BaseException>, traceback: Option<Arg>) -> () {
        match traceback.as_deref().filter(|traceback| !traceback.is_none()) {
            Some(other) if !other.is_a::<krait_interp::Traceback>() => {
                raise!(vm, TypeError, "__traceback__ must be a traceback or None")
            }
            traceback => exception.traceback.set(traceback.cloned()),
        }
        Ok(())
    }

    fn PyException_SetContext(exception: Of<BaseException>, context: Option<Value>) -> () {
        exception.context.set(as_exception(context));
        Ok(())
    }

    fn PyException_SetCause(exception: Of<BaseException>, cause: Option<Value>) -> () {
        exception.cause.set(as_exception(cause));
        exception.suppress_context.set(true);
        Ok(())
    }

    fn PyErr_WarnEx(category: Option<Of<Type>>, message: Utf8, level: isize) -> () {
        warn(vm, category, message, level)
    }

    fn _PyErr_VaWarnFormat(category: Option<Of<Type>>, level: isize, format: &'static CStr, values: VaList) -> () {
        warn(vm, category, &format_message(vm, format, values)?.to_string(), level)
    }
}

variadic! {
    PyErr_Format(2) => PyErr_FormatV;
    PyErr_WarnFormat(3) => _PyErr_VaWarnFormat;
}
