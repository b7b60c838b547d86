//! The hosting API. Every way into an interpreter goes through [`context::Context::run`].

mod builder;
mod class;
mod console;
mod context;
mod function;
mod limits;
mod link;
mod object;
mod python;
mod scope;
mod serde;
mod sources;
mod streams;
mod whole_process;

pub use builder::Builder;
pub use class::{Class, HostClass, HostMethod};
pub use console::{Command, Console, Reply};
pub use function::{Function, HostFunction};
pub use limits::{Limit, Limits};
pub use object::{Arguments, Object};
pub use python::Python;
pub use scope::{Code, Module, Scope, Source, Visibility};
pub use serde::Serde;
pub use streams::Capture;
