//! `None`, `NotImplemented`, `Ellipsis`, `True` and `False`: immortal statics that all interpreters share.
#![allow(unsafe_code)]

use crate::object::{Header, Shared};
use crate::prelude::*;

const fn immortal<T: Class>(payload: T) -> Shared<Obj<T>> {
    Shared(Obj { header: Header::immortal(T::TYPE), payload })
}

#[unsafe(export_name = "_Py_NoneStruct")]
pub static NONE: Shared<Obj<NoneType>> = immortal(NoneType {});
#[unsafe(export_name = "_Py_NotImplementedStruct")]
pub static NOT_IMPLEMENTED: Shared<Obj<NotImplementedType>> = immortal(NotImplementedType {});
#[unsafe(export_name = "_Py_EllipsisObject")]
pub static ELLIPSIS: Shared<Obj<EllipsisType>> = immortal(EllipsisType {});
#[unsafe(export_name = "_Py_TrueStruct")]
pub static TRUE: Shared<Obj<Bool>> = immortal(Bool::new(true));
#[unsafe(export_name = "_Py_FalseStruct")]
pub static FALSE: Shared<Obj<Bool>> = immortal(Bool::new(false));

fn the_only(vm: &Vm, class: &str, instance: Value, args: Args) -> PyResult {
    if !args.is_empty() {
        raise!(vm, TypeError, "{class} takes no arguments");
    }
    Ok(instance)
}

/// The class of None.
#[builtin(export = "_PyNone_Type")]
pub struct NoneType {}

#[builtin]
impl NoneType {
    #[text_signature("()")]
    fn __new__(vm: &Vm, args: Args) -> PyResult {
        the_only(vm, "NoneType", Value::none(), args)
    }

    fn __repr__() -> &'static str {
        "None"
    }

    fn __bool__() -> bool {
        false
    }

    fn __hash__() -> i64 {
        0xfca8_6420
    }
}

/// The class of NotImplemented.
#[builtin(export = "_PyNotImplemented_Type")]
pub struct NotImplementedType {}

#[builtin]
impl NotImplementedType {
    #[text_signature("()")]
    fn __new__(vm: &Vm, args: Args) -> PyResult {
        the_only(vm, "NotImplementedType", Value::not_implemented(), args)
    }

    fn __repr__() -> &'static str {
        "NotImplemented"
    }

    fn __bool__(vm: &Vm) -> PyResult<bool> {
        raise!(vm, TypeError, "NotImplemented should not be used in a boolean context")
    }

    fn __reduce__() -> &'static str {
        "NotImplemented"
    }
}

/// The class of Ellipsis.
#[builtin(name = "ellipsis", export = "PyEllipsis_Type")]
pub struct EllipsisType {}

#[builtin]
impl EllipsisType {
    #[text_signature("()")]
    fn __new__(vm: &Vm, args: Args) -> PyResult {
        the_only(vm, "EllipsisType", Value::ellipsis(), args)
    }

    fn __repr__() -> &'static str {
        "Ellipsis"
    }

    fn __reduce__() -> &'static str {
        "Ellipsis"
    }
}
