//! An exception that has reached the host, or that the host raises.

use crate::{Limit, Object};
use krait_modules_system::report;
use krait_runtime::limits::Stop;
use krait_runtime::prelude::*;
use std::fmt;

/// A Python exception. It displays as its traceback.
///
/// A host function that returns one raises it: the same exception if it came from Python, and otherwise a new one.
#[derive(Clone)]
#[non_exhaustive]
pub struct Error {
    /// The name of the exception's class, such as `ValueError`.
    pub class: String,
    pub message: String,
    pub traceback: String,
    /// The limit that the call has passed, if that is why it ended.
    pub limit: Option<Limit>,
    /// The exception itself, if Python raised it.
    pub exception: Option<Object>,
    /// What `Python::new` was doing when it failed, if it is known.
    pub stage: Option<&'static str>,
}

impl Error {
    /// `class` names a built-in exception, or one in a module, as `decimal.InvalidOperation` does.
    pub fn new(class: &str, message: impl fmt::Display) -> Self {
        let (message, traceback) = (message.to_string(), format!("{class}: {message}"));
        Self { class: class.into(), message, traceback, limit: None, exception: None, stage: None }
    }

    pub(crate) fn stopped(stop: Stop) -> Self {
        Self { limit: Some(stop.into()), ..Self::new("LimitExceeded", stop.description()) }
    }

    /// An error that does not refer to the interpreter.
    pub(crate) fn as_text(vm: &Vm, error: &krait_runtime::Error) -> Self {
        let exception = error.exception();
        let message = vm.str(exception.as_value()).map(|message| message.to_string()).unwrap_or_default();
        Self { traceback: report::describe_chain(vm, exception), ..Self::new(exception.class().name(), message) }
    }

    #[cold]
    pub(crate) fn from_exception(vm: &Vm, error: &krait_runtime::Error) -> Self {
        match vm.stop().filter(|_| vm.postpone_stop(error)) {
            Some(stop) => Self { traceback: describe_stop(vm, error), ..Self::stopped(stop) },
            None => {
                let text = Self::as_text(vm, error);
                Self { exception: Object::new(vm, error.clone().into_value(vm)).ok(), ..text }
            }
        }
    }

    fn to_exception(&self, vm: &Vm) -> PyResult<Ref<BaseException>> {
        if let Some(original) = self.exception.as_ref().and_then(|exception| exception.value(vm).ok()) {
            return vm.convert(&original);
        }
        let class = match self.class.rsplit_once('.') {
            Some((module, name)) => vm.import_from(module, name).ok(),
            None => vm.builtins().get_str(&vm.intern(&self.class)),
        };
        let is_exception =
            |class: &Value| class.downcast::<Type>().is_some_and(|class| class.derives_from::<BaseException>());
        match class.filter(is_exception).and_then(|class| vm.call(&class, &[self.message.as_str().into_value(vm)]).ok())
        {
            Some(exception) => vm.convert(&exception),
            None => raise!(vm, RuntimeError, "{}: {}", self.class, self.message),
        }
    }
}

/// Where a script was when it was stopped. What it was handling is left out, since that could take any time to describe.
pub(crate) fn describe_stop(vm: &Vm, stop: &krait_runtime::Error) -> String {
    stop.exception().context.set(None);
    report::describe_chain(vm, stop.exception())
}

/// The exception for the error that a host's function has returned.
#[cold]
pub(crate) fn raise(vm: &Vm, error: Box<dyn std::error::Error>) -> krait_runtime::Error {
    if let Err(stop) = vm.check_stop() {
        stop
    } else if let Some(error) = error.downcast_ref::<Error>() {
        error.to_exception(vm).map_or_else(|failure| failure, |exception| vm.raise(exception))
    } else if let Some(error) = error.downcast_ref::<std::io::Error>() {
        error.raw_os_error().map_or_else(|| error!(vm, OSError, "{error}"), |_| vm.io_error(error))
    } else {
        error!(vm, RuntimeError, "{error}")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.traceback.trim_end())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
