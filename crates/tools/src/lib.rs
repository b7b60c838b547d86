//! The tools that look inside Krait. Until one is asked for, all that a process does for them is [`publish`].
//!
//! They know the processor's registers and machine code, so, like the JIT, this crate is empty except on x86-64.
#![cfg(target_arch = "x86_64")]

pub mod explain;
pub mod profile;
pub mod stack;

pub use stack::layout::publish;

use krait_runtime::Vm;

/// Has any tool that was started in this process write its results. Returns whether it could.
pub fn finish(vm: &Vm) -> bool {
    let outcome = profile::finish().and(explain::finish(vm));
    outcome.inspect_err(|problem| krait_runtime::complain!("krait: {problem}")).is_ok()
}
