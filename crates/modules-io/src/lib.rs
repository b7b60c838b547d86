//! `_io`: files, buffers and text streams.
//!
//! Each layer reaches the one below through its methods, since a program may supply its own. Where a stack is made of
//! these very classes, the frequent operations go straight to the buffer or the descriptor.

mod base;
mod buffered;
mod bytes_io;
mod file;
mod open;
mod text;

use krait_runtime::prelude::*;
pub use open::{OpenCodeHook, standard_stream, wrapped_stream};

pub static MODULES: &[&ModuleDef] = &[&open::_io::MODULE];

const DEFAULT_BUFFER_SIZE: usize = 128 << 10;

/// Calls a method whose name is a literal.
macro_rules! call {
    ($vm:expr, $receiver:expr, $name:literal $(, $argument:expr)*) => {
        $vm.call_method($receiver, name!($vm, $name), &[$($argument.into_value($vm)),*])
    };
}
use call;

/// An argument that limits a read. It is unlimited if negative or `None`.
#[derive(Clone, Copy)]
struct Limit(usize);

impl Limit {
    const NONE: usize = usize::MAX;

    fn of(argument: Option<Self>) -> usize {
        argument.map_or(Self::NONE, |limit| limit.0)
    }
}

impl FromArg<'_> for Limit {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if value.is_none() {
            return Ok(Self(Self::NONE));
        } else if !vm.is_index(value) {
            Err(error!(vm, TypeError, "argument should be integer or None, not '{}'", value.type_name()))?;
        }
        Ok(Self(vm.to_index_sized(value, OverflowError::class())?.try_into().unwrap_or(Self::NONE)))
    }
}

/// The length of the first line of `bytes`, if it ends there.
#[inline]
fn line_length(bytes: &[u8]) -> Option<usize> {
    krait_text::scan::find_byte(bytes, b'\n').map(|position| position + 1)
}

/// Runs `cleanup` whatever the outcome, as `finally` does.
fn finally<T>(outcome: PyResult, cleanup: impl FnOnce() -> PyResult<T>) -> PyResult<()> {
    match (outcome, cleanup()) {
        (Err(first), Err(second)) => Err(second.during(first)),
        (first, second) => first.and(second).map(drop),
    }
}

/// Repeats a call of a stream's method that a signal has interrupted.
fn uninterrupted(mut call: impl FnMut() -> PyResult) -> PyResult {
    let is_interruption = |error: &Error| {
        let errno = error.exception().as_value().downcast::<OSError>().and_then(|error| error.errno.get()?.as_i64());
        errno == Some(libc::EINTR.into())
    };
    loop {
        match call() {
            Err(error) if is_interruption(&error) => {}
            outcome => return outcome,
        }
    }
}
