//! `PyStatus`: how the functions that run before there are exceptions report failure.

use crate::command_line::Mistake;
use krait_capi::boundary::*;
use std::ffi::CString;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
enum Kind {
    Success,
    Error,
    Exit,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PyStatus {
    kind: Kind,
    function: *const c_char,
    message: *const c_char,
    exit_status: c_int,
}

pub type Outcome<T = ()> = Result<T, PyStatus>;

/// C may keep the pointer for ever, so each distinct text is kept once.
pub fn lasting(text: impl Into<Vec<u8>>) -> *const c_char {
    static KEPT: Mutex<Vec<CString>> = Mutex::new(Vec::new());
    let mut bytes = text.into();
    bytes.retain(|&byte| byte != 0);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    match kept.iter().find(|known| known.as_bytes() == bytes) {
        Some(known) => known.as_ptr(),
        None => kept.push_mut(CString::new(bytes).unwrap_or_default()).as_ptr(),
    }
}

impl PyStatus {
    pub fn error(message: &str) -> Self {
        PyStatus_Error(lasting(message))
    }

    pub fn exit_status(self) -> Option<c_int> {
        (self.kind == Kind::Exit).then_some(self.exit_status)
    }

    pub fn message(self) -> *const c_char {
        self.message
    }

    pub fn into_outcome(self) -> Outcome {
        if self.kind == Kind::Success { Ok(()) } else { Err(self) }
    }
}

impl From<Outcome> for PyStatus {
    fn from(outcome: Outcome) -> Self {
        outcome.err().unwrap_or(PyStatus_Ok())
    }
}

/// A wrong option is shown at once, as a request to exit; a wrong variable is an error for the host to show.
impl From<Mistake> for PyStatus {
    fn from(mistake: Mistake) -> Self {
        match mistake.message.strip_prefix("Fatal Python error: ") {
            Some(problem) => Self::error(problem.lines().next().unwrap_or_default()),
            None => {
                krait_runtime::complain!("{}", mistake.message);
                PyStatus_Exit(mistake.exit_status)
            }
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_Ok() -> PyStatus {
    PyStatus { kind: Kind::Success, function: null(), message: null(), exit_status: 0 }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_Error(message: *const c_char) -> PyStatus {
    PyStatus { kind: Kind::Error, message, ..PyStatus_Ok() }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_NoMemory() -> PyStatus {
    PyStatus_Error(c"memory allocation failed".as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_Exit(exit_status: c_int) -> PyStatus {
    PyStatus { kind: Kind::Exit, exit_status, ..PyStatus_Ok() }
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_IsError(status: PyStatus) -> c_int {
    (status.kind == Kind::Error).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_IsExit(status: PyStatus) -> c_int {
    (status.kind == Kind::Exit).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyStatus_Exception(status: PyStatus) -> c_int {
    (status.kind != Kind::Success).into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_ExitStatusException(status: PyStatus) -> ! {
    if status.kind != Kind::Exit {
        let texts = [status.function, status.message].into_iter().filter(|text| !text.is_null());
        krait_runtime::complain!(
            "Fatal Python error: {}",
            Vec::from_iter(texts.map(|text| CStr::from_ptr(text).to_string_lossy())).join(": ")
        );
    }
    std::process::exit(status.exit_status().unwrap_or(1))
}
