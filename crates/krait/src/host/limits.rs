//! What a host allows a script.

use krait_runtime::limits::{Cancellation, Stop};
use std::time::Duration;

/// Limits for an interpreter or a scope. The default is none. They are no security sandbox.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Limits {
    pub(crate) time: Option<Duration>,
    pub(crate) memory: Option<usize>,
    pub(crate) recursion: Option<u32>,
    pub(crate) cancellation: Option<Cancellation>,
}

impl Limits {
    pub fn new() -> Self {
        Self::default()
    }

    /// How long each call into Python may take, by the clock on the wall.
    pub fn timeout(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    pub fn timeout_ms(self, milliseconds: u64) -> Self {
        self.timeout(Duration::from_millis(milliseconds))
    }

    /// For an interpreter, the size of its heap. For a scope, how much all its calls together may add to that.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    pub fn memory_mib(self, mebibytes: usize) -> Self {
        self.memory(mebibytes.saturating_mul(1 << 20))
    }

    /// How deep Python's calls may nest in each call from the host. `sys.setrecursionlimit` cannot raise it.
    pub fn recursion(self, depth: u32) -> Self {
        Self { recursion: Some(depth), ..self }
    }

    /// Lets any thread that has a clone of `cancellation` stop the calls.
    pub fn cancelled_by(self, cancellation: &Cancellation) -> Self {
        Self { cancellation: Some(cancellation.clone()), ..self }
    }

    pub(crate) fn is_none(&self) -> bool {
        self.time.is_none() && self.memory.is_none() && self.recursion.is_none() && self.cancellation.is_none()
    }
}

/// The limit that has ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    Time,
    Memory,
    Recursion,
    Cancelled,
}

impl From<Stop> for Limit {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Time => Self::Time,
            Stop::Memory => Self::Memory,
            Stop::Cancelled => Self::Cancelled,
        }
    }
}
