//! An exception that has reached the host.

use krait_modules_system::report;
use krait_runtime::Vm;
use std::fmt;

/// A Python exception, as text. It displays as its traceback.
#[derive(Clone)]
#[non_exhaustive]
pub struct Error {
    /// The name of the exception's class, such as `ValueError`.
    pub class: String,
    pub message: String,
    pub traceback: String,
    /// What `Python::new` was doing when it failed, if it is known.
    pub stage: Option<&'static str>,
}

impl Error {
    pub(crate) fn new(class: &str, message: &str) -> Self {
        Self { class: class.into(), message: message.into(), traceback: format!("{class}: {message}"), stage: None }
    }

    pub(crate) fn from_exception(vm: &Vm, error: &krait_runtime::Error) -> Self {
        let exception = error.exception();
        Self {
            class: exception.class().name().into(),
            message: vm.str(exception.as_value()).map(|message| message.to_string()).unwrap_or_default(),
            traceback: report::describe_chain(vm, exception),
            stage: None,
        }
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
