//! Structured data both ways, through `serde`.

mod read;
mod write;

use crate::{FromPython, IntoPython};
use ::serde::{Serialize, de, ser};
use krait_runtime::prelude::*;
use std::fmt;

/// Converts its contents through `serde`: structs and maps are dicts, sequences are lists, and enums are as in JSON.
///
/// A struct can also be read from any object that has its fields as attributes, such as a dataclass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: Serialize> IntoPython for Serde<T> {
    fn into_python(self, vm: &Vm) -> PyResult {
        self.0.serialize(write::Writer(vm)).map_err(|failure| failure.raise(vm))
    }
}

impl<T: de::DeserializeOwned + Send + 'static> FromPython for Serde<T> {
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        T::deserialize(read::Reader { vm, value }).map(Self).map_err(|failure| failure.raise(vm))
    }
}

#[derive(Debug)]
pub enum Failure {
    Raised(Error),
    /// What is wrong, and the subscripts that lead there.
    Mismatch {
        is_of_type: bool,
        problem: String,
        path: String,
    },
}

impl Failure {
    fn at(mut self, subscript: impl fmt::Display) -> Self {
        if let Self::Mismatch { path, .. } = &mut self {
            path.insert_str(0, &format!("[{subscript}]"));
        }
        self
    }

    fn raise(self, vm: &Vm) -> Error {
        match self {
            Self::Raised(error) => error,
            Self::Mismatch { is_of_type: true, .. } => error!(vm, TypeError, "{self}"),
            Self::Mismatch { .. } => error!(vm, ValueError, "{self}"),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Raised(error) => write!(formatter, "{error:?}"),
            Self::Mismatch { problem, path, .. } if path.is_empty() => formatter.write_str(problem),
            Self::Mismatch { problem, path, .. } => write!(formatter, "{problem}, at {path}"),
        }
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::Mismatch { is_of_type: false, problem: problem.to_string(), path: String::new() }
    }
}

impl de::Error for Failure {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        ser::Error::custom(problem)
    }

    fn invalid_type(found: de::Unexpected, expected: &dyn de::Expected) -> Self {
        Self::Mismatch { is_of_type: true, problem: format!("expected {expected}, not {found}"), path: String::new() }
    }
}
