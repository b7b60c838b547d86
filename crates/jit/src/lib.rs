//! The method compiler. It takes the register code from one entry point on, with the types that the interpreter has
//! seen, to a graph in SSA form and then to machine code. Whatever it has not foreseen goes back to the interpreter.
//!
//! There is a back end for x86-64 only. Elsewhere this crate is empty, and the interpreter runs alone.
#![cfg(target_arch = "x86_64")]

mod build;
mod code_space;
mod compiled;
mod deoptimize;
mod engine;
mod explain;
mod feedback;
mod helpers;
mod ir;
mod kinds;
mod layout;
mod liveness;
pub mod outline;
mod state_table;
mod stats;
mod validate;
mod x64;

pub use explain::Compilation;
pub use ir::Reason;

use engine::Engine;
use krait_runtime::prelude::*;

/// Turns the compiler on for an interpreter in which no code has run. Under stress it compiles almost at once, and
/// keeps deoptimising.
pub fn install(vm: &Vm, is_stressed: bool) {
    vm.state::<Engine>().install(vm, is_stressed);
}

/// Starts keeping what [`report`] says.
pub fn keep_stats(vm: &Vm) {
    vm.state::<Engine>().stats.replace(Some(stats::Stats::default()));
}

/// Starts writing the names of compiled code to a file, in `perf`'s format.
pub fn write_symbols(vm: &Vm, map: std::fs::File) {
    vm.state::<Engine>().symbol_map.replace(Some(map));
}

/// Starts keeping a record of each compilation of code that runs under `globals`.
pub fn keep_compilations(vm: &Vm, globals: &Obj<Dict>) {
    let explainer = explain::Explainer { globals, compilations: Vec::new(), installed: Default::default() };
    vm.state::<Engine>().stats.borrow_mut().get_or_insert_default().explainer = Some(explainer);
}

/// Ends [`keep_compilations`].
pub fn take_compilations(vm: &Vm) -> Vec<Compilation> {
    let explainer = vm.state::<Engine>().stats.borrow_mut().as_mut().and_then(|stats| stats.explainer.take());
    explainer.map(|explainer| explainer.compilations).unwrap_or_default()
}

/// What has been compiled, and why it was left.
pub fn report(vm: &Vm) -> Option<String> {
    vm.state::<Engine>().stats.borrow().as_ref().map(ToString::to_string)
}
