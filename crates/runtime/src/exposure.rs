//! Making values fit for C to read.

use crate::prelude::*;

/// The same value as a real object.
#[cold]
pub fn expose(vm: &Vm, value: Value) -> Value {
    match (value.as_tagged_int(), value.as_tagged_float()) {
        (Some(number), _) => Int::boxed_i128(vm, number.into()),
        (_, Some(number)) => Float::boxed(vm, number),
        _ => value,
    }
}
