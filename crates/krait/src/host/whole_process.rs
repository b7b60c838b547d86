//! For a host, such as the `krait` command, whose process ends when its program does.
#![allow(unsafe_code)]

use super::python::Engine;
use crate::{Exit, Limits, Program, Python, shutdown};
use krait_modules_system::faulthandler;
use krait_runtime::Vm;
use krait_runtime::limits::{Budget, Stop, Terms};
use std::io::Write;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// How long a stopped program may stay in code that never polls.
const PATIENCE: Duration = Duration::from_millis(500);

impl Python {
    /// Shuts Python down and ends the process, which is quicker than returning the memory first.
    pub fn exit(self, exit: Exit) -> ! {
        let engine = self.into_engine();
        let _presence = engine.vm().enter();
        let _call = engine.limit_shutdown();
        end(engine.vm(), exit)
    }

    /// [`Self::run`] and then [`Self::exit`], with limits for the two together. Passing one ends the process, with status
    /// 125 for memory and otherwise 124. This reaches extension modules too.
    pub fn run_and_exit(self, program: &Program, limits: Limits) -> ! {
        if limits.is_none() {
            let exit = self.run(program);
            self.exit(exit)
        }
        let engine = self.into_engine();
        let (vm, _presence) = (engine.vm(), engine.vm().enter());
        let call = vm.limit(Terms {
            deadline: limits.time.and_then(|time| Instant::now().checked_add(time)),
            ceiling: limits.memory,
            depth: limits.recursion.map(|depth| 0i32.saturating_add_unsigned(depth)),
            cancellation: limits.cancellation,
        });
        let budget = call.budget().clone();
        _ = faulthandler::spawn_deaf(move || supervise(&budget, limits.memory));
        end(vm, program.run(vm))
    }

    fn into_engine(self) -> Engine {
        drop(self.main);
        self.engine
    }
}

fn end(vm: &Vm, exit: Exit) -> ! {
    let is_flushed = shutdown::finalize(vm, true);
    if let Some(stop) = vm.stop() {
        let raised = vm.raised_stop().filter(|raised| raised.exception().traceback.is_some());
        let traceback = raised.map(|raised| crate::error::describe_stop(vm, &raised));
        end_for(stop, &traceback.unwrap_or_default());
    }
    std::process::exit(exit.status(is_flushed))
}

/// Ends the process without the exit handlers of libraries that may be in the middle of a call.
fn end_for(stop: Stop, traceback: &str) -> ! {
    static ANNOUNCEMENT: Once = Once::new();
    ANNOUNCEMENT.call_once(|| _ = writeln!(std::io::stderr(), "{traceback}krait: {}", stop.description()));
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(if stop == Stop::Memory { 125 } else { 124 }) }
}

/// The process's memory that no file backs.
fn private_memory() -> Option<usize> {
    let counts = std::fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = counts.split(' ').skip(1).map(str::parse::<usize>);
    Some(pages.next()?.ok()?.saturating_sub(pages.next()?.ok()?) * 4096)
}

/// Catches what the interpreter cannot: memory outside its heap, and code that never polls.
fn supervise(budget: &Arc<Budget>, memory: Option<usize>) {
    // The heap's own limit is the exact one, and should come first.
    let allowed =
        memory.zip(private_memory()).map(|(limit, start)| (limit / 4 + (8 << 20) + start).saturating_add(limit));
    let mut stopped_at = None;
    loop {
        std::thread::sleep(if allowed.is_some() { WATCH_INTERVAL } else { PATIENCE / 5 });
        let excess = allowed.and_then(|allowed| Some(private_memory()? / allowed));
        if excess >= Some(1) {
            budget.exhaust(Stop::Memory);
        }
        if let Some(stop) = budget.stop()
            && (excess >= Some(2) || stopped_at.get_or_insert_with(Instant::now).elapsed() > PATIENCE)
        {
            end_for(stop, "");
        }
    }
}
