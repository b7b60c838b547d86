//! The interpreter. A code object's first call translates its bytecode to register code, which handlers execute,
//! each jumping straight to the next. Python calls, generators and exceptions use no native recursion.

pub mod call;
pub mod execute;
pub mod frame;
pub mod generator;
mod inspect;
pub mod instruction;
pub mod listing;
pub mod observe;
pub mod operations;
pub mod sites;
pub mod tier;
mod translate;
pub mod unit;

use krait_runtime::ModuleDef;
use krait_runtime::frame::Executor;

pub use inspect::{FrameObject, Traceback};

pub const EXECUTOR: Executor = Executor {
    call: call::call_function,
    run: call::run_with_namespace,
    expand: |vm, frame| frame::Activation::from(frame).synchronize(vm).as_ref(),
    frame_object: |vm, frame| inspect::frame_object(vm, frame.into()).into(),
    locals: inspect::locals,
    variable: inspect::variable,
};

/// The parts of `builtins`, `sys` and `_types` that need the interpreter.
pub static MODULES: &[&ModuleDef] =
    &[&types::MODULE, &operations::classes::builtins::MODULE, &inspect::sys_functions::sys::MODULE];

#[krait_runtime::builtin(module = "_types")]
mod types {
    use krait_runtime::prelude::*;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "AsyncGeneratorType", generator::AsyncGenerator::class());
        module.add(vm, "CoroutineType", generator::Coroutine::class());
        module.add(vm, "FrameType", FrameObject::class());
        module.add(vm, "GeneratorType", generator::Generator::class());
        module.add(vm, "TracebackType", Traceback::class());
        Ok(())
    }
}
