//! The exception classes that add no fields to their base.

use crate::prelude::*;

macro_rules! exceptions {
    ($($name:ident($base:ident) $doc:literal;)*) => {
        $(
            #[doc = $doc]
            #[builtin(base = $base, subclassable, bare)]
            pub struct $name;
        )*

        const PLAIN: &[fn() -> &'static Type] = &[$($name::class),*];
    };
}

exceptions! {
    Exception(BaseException) "The base of all errors that a program normally handles.";
    GeneratorExit(BaseException) "A generator or coroutine is being closed.";
    KeyboardInterrupt(BaseException) "The user has asked the program to stop.";
    ArithmeticError(Exception) "The base of errors in arithmetic.";
    FloatingPointError(ArithmeticError) "A floating-point operation has failed.";
    OverflowError(ArithmeticError) "A result is too large for its type.";
    ZeroDivisionError(ArithmeticError) "A divisor is zero.";
    AssertionError(Exception) "An assert statement has failed.";
    BufferError(Exception) "A buffer cannot be exported or changed.";
    EOFError(Exception) "Input has ended early.";
    ModuleNotFoundError(ImportError) "No module has this name.";
    LookupError(Exception) "The base of errors for a bad key or index.";
    IndexError(LookupError) "An index is out of range.";
    MemoryError(Exception) "There is not enough memory.";
    UnboundLocalError(NameError) "A local variable has no value yet.";
    BlockingIOError(OSError) "An operation would block.";
    ChildProcessError(OSError) "An operation on a child process has failed.";
    ConnectionError(OSError) "The base of errors in connections.";
    BrokenPipeError(ConnectionError) "The other end of a pipe or socket has been closed.";
    ConnectionAbortedError(ConnectionError) "A connection has been aborted.";
    ConnectionRefusedError(ConnectionError) "The peer has refused a connection.";
    ConnectionResetError(ConnectionError) "The peer has reset a connection.";
    FileExistsError(OSError) "A file already exists.";
    FileNotFoundError(OSError) "A file does not exist.";
    InterruptedError(OSError) "A signal has interrupted a system call.";
    IsADirectoryError(OSError) "A directory was given where a file is needed.";
    NotADirectoryError(OSError) "A file was given where a directory is needed.";
    PermissionError(OSError) "The process lacks a permission.";
    ProcessLookupError(OSError) "A process does not exist.";
    TimeoutError(OSError) "An operation has run out of time.";
    ReferenceError(Exception) "The object of a weak proxy has died.";
    RuntimeError(Exception) "An error that fits no other class.";
    NotImplementedError(RuntimeError) "An operation is not provided.";
    PythonFinalizationError(RuntimeError) "An operation is impossible during shutdown.";
    RecursionError(RuntimeError) "Calls or data are nested too deeply.";
    StopAsyncIteration(Exception) "An asynchronous iterator has no more items.";
    IndentationError(SyntaxError) "Source code is wrongly indented.";
    TabError(IndentationError) "Indentation mixes tabs and spaces ambiguously.";
    SystemError(Exception) "The interpreter or an extension has broken its own rules.";
    TypeError(Exception) "An operand or argument has the wrong type.";
    ValueError(Exception) "An argument has the right type but a wrong value.";
    UnicodeError(ValueError) "The base of errors in encoding and decoding.";
    Warning(Exception) "The base of all warnings.";
    BytesWarning(Warning) "Bytes have been mixed up with text.";
    DeprecationWarning(Warning) "A feature is going to be removed.";
    EncodingWarning(Warning) "An encoding has been left to the locale.";
    FutureWarning(Warning) "A feature is going to change.";
    ImportWarning(Warning) "An import is probably mistaken.";
    PendingDeprecationWarning(Warning) "A feature is going to be deprecated.";
    ResourceWarning(Warning) "A resource has not been closed.";
    RuntimeWarning(Warning) "Something doubtful has happened at run time.";
    SyntaxWarning(Warning) "Source code is valid but doubtful.";
    UnicodeWarning(Warning) "Something doubtful has happened with Unicode.";
    UserWarning(Warning) "A warning from the program itself.";
}

/// The classes that other files define.
const DETAILED: &[fn() -> &'static Type] = &[
    BaseException::class,
    BaseExceptionGroup::class,
    AttributeError::class,
    ImportError::class,
    KeyError::class,
    NameError::class,
    OSError::class,
    StopIteration::class,
    SyntaxError::class,
    SystemExit::class,
    UnicodeDecodeError::class,
    UnicodeEncodeError::class,
    UnicodeTranslateError::class,
    IncompleteInputError::class,
];

/// Every static exception class.
pub fn exception_classes() -> impl Iterator<Item = &'static Type> {
    DETAILED.iter().chain(PLAIN).map(|class| class())
}

/// Defines the exception classes in the `builtins` module.
pub fn add_to_builtins(vm: &Vm, module: &Module) -> PyResult<()> {
    exception_classes().for_each(|class| module.add(vm, class.name(), class));
    module.add(vm, "ExceptionGroup", exception_group_class(vm)?);
    ["EnvironmentError", "IOError"].into_iter().for_each(|alias| module.add(vm, alias, OSError::class()));
    Ok(())
}
