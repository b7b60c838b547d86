//! Switching the compiler on, where there is one for the processor.
#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use crate::{Config, JitMode};
use krait_runtime::Vm;

pub fn start(vm: &Vm, config: &Config) {
    #[cfg(target_arch = "x86_64")]
    if config.jit != JitMode::Off {
        krait_jit::install(vm, config.jit == JitMode::Stress);
        if config.jit == JitMode::Stats {
            krait_jit::keep_stats(vm);
        }
        if config.perf_map
            && let Ok(map) = std::fs::File::create_new(format!("/tmp/perf-{}.map", std::process::id()))
        {
            krait_jit::write_symbols(vm, map);
        }
    }
}

pub fn report(vm: &Vm) {
    #[cfg(target_arch = "x86_64")]
    if let Some(report) = krait_jit::report(vm).filter(|_| Config::of(vm).jit == JitMode::Stats) {
        _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
    }
}
