//! Generators, coroutines and asynchronous generators: three faces of one suspended frame.

mod asynchronous;
mod awaiting;
mod body;
mod delegation;
mod objects;
mod protocol;

pub use asynchronous::{AsyncGenerator, AsyncHooks, WrappedValue};
pub use awaiting::{awaitable_iterator, is_coroutine};
pub use body::{Body, FRAME_OFFSET, State, body_of, class_for, create, finish, is_made_by};
pub use objects::{Coroutine, Generator};
pub use protocol::{Outcome, advance, check_throw_arguments, exception_to_throw, send, stop_value, stop_with};
