//! The built-in exception classes, and new ones.

use crate::boundary::*;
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

c_api! { vm =>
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

    fn PyExceptionClass_Name(class: Of<Type>) -> *const c_char { Ok(class.raw().name) }
}
