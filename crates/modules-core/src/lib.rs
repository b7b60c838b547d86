//! The `builtins` module, but for the functions that need the compiler or the interpreter.

mod asynchronous;
mod console;
mod numbers;
mod objects;
mod reductions;

use krait_runtime::prelude::*;
use krait_runtime::types::*;

pub static MODULES: &[&ModuleDef] = &[&builtins::MODULE];

/// The functions, types and exceptions that are available everywhere, without an import.
#[builtin(
    module = "builtins",
    with(objects::functions, numbers::functions, reductions::functions, asynchronous::functions, console::functions),
    classes(
        Bool,
        ByteArray,
        Complex,
        MemoryView,
        Bytes,
        ClassMethod,
        Dict,
        Enumerate,
        Filter,
        Float,
        FrozenSet,
        Property,
        Int,
        List,
        Map,
        Object,
        Range,
        Reversed,
        Set,
        Slice,
        StaticMethod,
        Str,
        Super,
        Tuple,
        Type,
        Zip
    )
)]
pub mod builtins {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "None", ());
        module.add(vm, "Ellipsis", Value::ellipsis());
        module.add(vm, "NotImplemented", Value::not_implemented());
        module.add(vm, "False", false);
        module.add(vm, "True", true);
        module.add(vm, "__debug__", true);
        add_to_builtins(vm, module)
    }
}
