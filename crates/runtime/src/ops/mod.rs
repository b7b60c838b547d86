//! Python's operations on any value, as methods of [`Vm`](crate::Vm). The interpreter, compiled code, built-ins and the
//! C API all come here for their semantics.

mod attribute;
mod call;
mod class_check;
mod compare;
mod container;
mod iteration;
mod number;
mod plain;
mod suggestion;
mod text;

pub(crate) use class_check::InstanceAnswers;
pub use compare::{equality, hash_address, hash_int, ordering, swapped};
pub use iteration::Iteration;
pub use number::UnaryOp;
pub use suggestion::{closest_name, suggestion_suffix};
pub use text::ReprGuard;
