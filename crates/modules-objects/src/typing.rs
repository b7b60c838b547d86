//! `_typing`.

use krait_runtime::prelude::*;
use krait_runtime::types::Union;
use krait_runtime::typing::*;

/// The native part of the typing module.
#[builtin(
    module = "_typing",
    classes(TypeVar, TypeVarTuple, ParamSpec, ParamSpecArgs, ParamSpecKwargs, TypeAlias, Union)
)]
pub mod module {
    /// The argument itself.
    fn _idfunc(x: Value) -> Value {
        x
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "Generic", generic_class(vm)?);
        module.add(vm, "NoDefault", no_default(vm));
        Ok(())
    }
}
