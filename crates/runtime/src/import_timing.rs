//! The report of `-X importtime`.

use crate::prelude::*;
use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, Instant};

/// Which imports are reported on standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImportTiming {
    #[default]
    Off,
    /// Those that load a module.
    Loaded,
    /// Those of modules that are loaded already, too.
    All,
}

#[derive(Default)]
struct Progress {
    has_heading: Cell<bool>,
    depth: Cell<usize>,
    /// How long the imports inside the current one have taken so far.
    nested: Cell<Duration>,
}

fn write_line(vm: &Vm, times: std::fmt::Arguments, name: &Str) {
    let progress = vm.state::<Progress>();
    let heading = if progress.has_heading.replace(true) {
        ""
    } else {
        "import time: self [us] | cumulative | imported package\n"
    };
    let start = format!("{heading}import time: {times} | {}", "  ".repeat(progress.depth.get()));
    let name = vm.encode(name, "utf-8", "backslashreplace").map(|name| name.to_vec()).unwrap_or_default();
    _ = std::io::stderr().write_all(&[start.as_bytes(), &name, b"\n"].concat());
}

#[cold]
pub(crate) fn report_cached(vm: &Vm, name: &Str) {
    write_line(vm, format_args!("cached    | cached    "), name);
}

#[cold]
pub(crate) fn report_loading(vm: &Vm, name: &Str, load: impl FnOnce() -> PyResult) -> PyResult {
    let progress = vm.state::<Progress>();
    let (earlier, start) = (progress.nested.take(), Instant::now());
    progress.depth.update(|depth| depth + 1);
    let module = load();
    progress.depth.update(|depth| depth - 1);
    let total = start.elapsed();
    let own = total.saturating_sub(progress.nested.replace(earlier + total));
    write_line(vm, format_args!("{:9} | {:10}", own.as_micros(), total.as_micros()), name);
    module
}
