//! The native modules that expose the interpreter itself: `sys`, importing, compiling, threads and signals.

mod ast;
pub mod atexit;
pub mod compile;
mod config;
pub mod deferred;
pub mod faulthandler;
mod footprint;
pub mod fork;
pub mod imp;
pub mod library;
pub mod marshal;
mod opcode;
mod profiler;
pub mod report;
pub mod signal;
mod symtable;
pub mod sys;
mod thread;
mod tokenize;
pub mod tracemalloc;
mod warnings;

pub use config::{Config, JitMode, PreConfig};
use krait_runtime::{poll, prelude::*};

pub static MODULES: &[&ModuleDef] = &[
    &ast::_ast::MODULE,
    &atexit::atexit::MODULE,
    &compile::builtins::MODULE,
    &faulthandler::faulthandler::MODULE,
    &fork::posix::MODULE,
    &imp::_imp::MODULE,
    &marshal::marshal::MODULE,
    &opcode::_opcode::MODULE,
    &profiler::module::MODULE,
    &report::_suggestions::MODULE,
    &signal::_signal::MODULE,
    &symtable::_symtable::MODULE,
    &sys::_sysconfig::MODULE,
    &sys::sys::MODULE,
    &thread::_thread::MODULE,
    &tokenize::_tokenize::MODULE,
    &tracemalloc::_tracemalloc::MODULE,
    &warnings::_warnings::MODULE,
];

/// The runtime's [`Hooks::interrupt`](krait_runtime::Hooks::interrupt).
pub fn interrupt(vm: &Vm, requests: u32) -> PyResult<()> {
    if requests & poll::YIELD_LOCK != 0 {
        vm.blocking(|| ());
    }
    if requests & poll::SIGNAL != 0 {
        signal::run_handlers(vm).inspect_err(|_| vm.request(requests & poll::ASYNC_EXCEPTION))?;
    }
    if requests & poll::ASYNC_EXCEPTION != 0
        && let Some(class) = vm.thread_state::<poll::AsyncException>().0.take()
    {
        let exception = vm.call(&class, &[])?.into_ref();
        return Err(
            vm.raise(exception.map_err(|_| error!(vm, TypeError, "exceptions must derive from BaseException"))?)
        );
    }
    Ok(())
}
