//! The objects that the syntax for type parameters and aliases creates, and what `typing` builds on.

mod alias;
mod generic;
mod lazy;
mod substitution;
mod variables;

pub use alias::TypeAlias;
pub use generic::generic_class;
pub use lazy::{NoDefault, no_default};
pub use substitution::{parameters_in, substitute, type_repr};
pub use variables::{ParamSpec, ParamSpecArgs, ParamSpecKwargs, TypeVar, TypeVarTuple};

use crate::prelude::*;
use krait_bytecode::{Intrinsic1, Intrinsic2};
use lazy::Lazy;

/// Calls one of the helpers that the library's `typing` keeps for the native classes.
fn call_typing(vm: &Vm, function: &str, arguments: &[&Value]) -> PyResult {
    vm.call_with(&vm.import_from("typing", function)?, arguments)
}

/// `value` as a type, or a `TypeError` that starts with `complaint`.
pub fn checked_type(vm: &Vm, value: &Value, complaint: &str) -> PyResult {
    if value.is_none() {
        return Ok(value.class().to_value());
    }
    call_typing(vm, "_type_check", &[value, &complaint.into_value(vm)])
}

/// `Unpack[value]`.
fn unpack(vm: &Vm, value: &Value) -> PyResult {
    vm.getitem(&vm.import_from("typing", "Unpack")?, value)
}

/// The parameters, with each `TypeVarTuple` unpacked.
fn unpack_variadics(vm: &Vm, parameters: &Value) -> PyResult<Ref<Tuple>> {
    let unpacked =
        |parameter: Value| if parameter.is_a::<TypeVarTuple>() { unpack(vm, &parameter) } else { Ok(parameter) };
    Ok(vm.new_tuple(vm.collect(parameters)?.into_iter().map(unpacked).collect::<PyResult<Vec<_>>>()?))
}

/// The `__module__` of the calling code.
fn calling_module(vm: &Vm) -> Value {
    vm.current_frame().map(|frame| frame.function().module.get()).unwrap_or_default()
}

/// `CALL_INTRINSIC_1`, for the intrinsics that concern types.
pub fn intrinsic1(vm: &Vm, intrinsic: Intrinsic1, operand: &Value) -> PyResult {
    Ok(match (intrinsic, operand.downcast::<Tuple>().map(|parts| &parts[..])) {
        (Intrinsic1::TypeVar, _) => TypeVar::inferred(operand, Lazy::default(), Lazy::default()).into_value(vm),
        (Intrinsic1::ParamSpec, _) => ParamSpec::inferred(operand).into_value(vm),
        (Intrinsic1::TypeVarTuple, _) => TypeVarTuple::named(operand).into_value(vm),
        (Intrinsic1::SubscriptGeneric, _) => call_typing(
            vm,
            "_GenericAlias",
            &[generic_class(vm)?.as_value(), unpack_variadics(vm, operand)?.as_value()],
        )?,
        (Intrinsic1::TypeAlias, Some([name, parameters, evaluate])) => {
            TypeAlias::declared(name, parameters, evaluate).into_value(vm)
        }
        _ => raise!(vm, SystemError, "invalid intrinsic call"),
    })
}

/// `CALL_INTRINSIC_2`, for the intrinsics that concern types. `first` is the deeper operand.
pub fn intrinsic2(vm: &Vm, intrinsic: Intrinsic2, first: &Value, second: &Value) -> PyResult {
    let (absent, computed) = (Lazy::default(), || Lazy::computed_by(second.clone()));
    match (intrinsic, first.exact::<Function>(), variables::default_of(first)) {
        (Intrinsic2::TypeVarWithBound, ..) => return Ok(TypeVar::inferred(first, computed(), absent).into_value(vm)),
        (Intrinsic2::TypeVarWithConstraints, ..) => {
            return Ok(TypeVar::inferred(first, absent, computed()).into_value(vm));
        }
        (Intrinsic2::SetFunctionTypeParams, Some(function), _) => function.type_params.set(Some(second.clone())),
        (Intrinsic2::SetTypeParamDefault, _, Some(default)) => default.compute_by(second.clone()),
        _ => raise!(vm, SystemError, "invalid intrinsic call"),
    }
    Ok(first.clone())
}
