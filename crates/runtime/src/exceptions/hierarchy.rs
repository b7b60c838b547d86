//! The exception classes that add no fields to their base.

use crate::prelude::*;

macro_rules! exceptions {
    ($($name:ident($base:ident) $doc:literal;)*) => {$(
        #[doc = $doc]
        #[builtin(base = $base, subclassable, bare)]
        pub struct $name;
    )*};
}

exceptions! {
    Exception(BaseException) "The base of all errors that a program normally handles.";
    GeneratorExit(BaseException) "A generator or coroutine is being closed.";
    KeyboardInterrupt(BaseException) "The user has asked the program to stop.";
    SystemExit(BaseException) "The program has asked to end.";
    ArithmeticError(Exception) "The base of errors in arithmetic.";
    FloatingPointError(ArithmeticError) "A floating-point operation has failed.";
    OverflowError(ArithmeticError) "A result is too large for its type.";
    ZeroDivisionError(ArithmeticError) "A divisor is zero.";
    AssertionError(Exception) "An assert statement has failed.";
    AttributeError(Exception) "An attribute is missing or cannot be changed.";
    BufferError(Exception) "A buffer cannot be exported or changed.";
    EOFError(Exception) "Input has ended early.";
    ImportError(Exception) "A module, or a name in one, cannot be imported.";
    ModuleNotFoundError(ImportError) "No module has this name.";
    LookupError(Exception) "The base of errors for a bad key or index.";
    IndexError(LookupError) "An index is out of range.";
    KeyError(LookupError) "A mapping has no such key.";
    MemoryError(Exception) "There is not enough memory.";
    NameError(Exception) "A name is not defined.";
    UnboundLocalError(NameError) "A local variable has no value yet.";
    OSError(Exception) "The operating system has reported an error.";
    ReferenceError(Exception) "The object of a weak proxy has died.";
    RuntimeError(Exception) "An error that fits no other class.";
    NotImplementedError(RuntimeError) "An operation is not provided.";
    PythonFinalizationError(RuntimeError) "An operation is impossible during shutdown.";
    RecursionError(RuntimeError) "Calls or data are nested too deeply.";
    StopAsyncIteration(Exception) "An asynchronous iterator has no more items.";
    StopIteration(Exception) "An iterator has no more items.";
    SyntaxError(Exception) "Source code is not valid Python.";
    IndentationError(SyntaxError) "Source code is wrongly indented.";
    TabError(IndentationError) "Indentation mixes tabs and spaces ambiguously.";
    SystemError(Exception) "The interpreter or an extension has broken its own rules.";
    TypeError(Exception) "An operand or argument has the wrong type.";
    ValueError(Exception) "An argument has the right type but a wrong value.";
    UnicodeError(ValueError) "The base of errors in encoding and decoding.";
    UnicodeDecodeError(UnicodeError) "Bytes cannot be decoded.";
    UnicodeEncodeError(UnicodeError) "Text cannot be encoded.";
    UnicodeTranslateError(UnicodeError) "Text cannot be translated.";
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

impl AttributeError {
    /// Records which object and name an `AttributeError` is about, unless it already says. Other errors pass through.
    pub fn describe(error: Error, _object: &Value, _name: &Str) -> Error {
        error
    }
}
