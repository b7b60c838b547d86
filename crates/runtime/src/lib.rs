//! Krait's object model: values, the heap and its collector, type objects, and the core built-in types.
//!
//! It runs no bytecode. The interpreter and the native modules plug in through [`Hooks`].

extern crate self as krait_runtime;

mod audit;
pub mod buffer;
pub mod class;
pub mod codecs;
mod error;
mod error_class;
pub mod exceptions;
pub mod exposure;
pub mod format;
pub mod frame;
pub mod heap;
pub mod import;
mod import_timing;
mod interpreter;
pub mod limits;
pub mod names;
pub mod native;
pub mod object;
pub mod ops;
pub mod os;
pub mod poll;
pub mod switching;
pub mod threads;
pub mod types;
pub mod typing;
mod value;
mod vm;
pub mod warnings;
pub mod watchers;

pub use import_timing::ImportTiming;
pub use interpreter::{Hooks, Interpreter, Isolation};
pub use prelude::*;
pub use vm::HandledException;

/// Everything that a typical built-in needs.
pub mod prelude {
    pub use crate::buffer::{Buffer, WritableBuffer};
    pub use crate::class::Type;
    pub use crate::error::{Error, PyResult};
    pub use crate::error_class::ErrorClass;
    pub use crate::exceptions::*;
    pub use crate::native::{ArgError, Args, FromArg, IntoValue, Keywords, ModuleDef};
    pub use crate::object::{Class, Field, Obj, Ref, Resident};
    pub use crate::types::{
        Bool, BoundMethod, Bytes, CellObject, Code, Dict, Float, Function, Int, List, Module, Object, Slice, Str, Tuple,
    };
    pub use crate::types::{ByteArray, Complex, HasDict};
    pub use crate::value::{Borrowed, RawValue, Value};
    pub use crate::vm::Vm;
    pub use crate::{error, name, raise};
    pub use krait_bytecode::{BinaryOp, CompareOp};
    pub use krait_macros::builtin;
    pub use krait_text::view::{Text, TextBuf};
}
