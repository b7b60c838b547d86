//! `faulthandler`: writes the Python stack when the process crashes, or on request.
#![allow(unsafe_code)]

use crate::signal::set_disposition;
use krait_runtime::os::{Fileno, Seconds};
use krait_runtime::threads::current_ident;
use krait_runtime::{prelude::*, syscall};
use libc::c_int;
use std::cell::RefCell;
use std::fmt::Write;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};

const MAX_FRAMES: usize = 100;
const FATAL: [(c_int, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];

/// Where crashes are reported, or -1.
static CRASH_OUTPUT: AtomicI32 = AtomicI32::new(-1);

#[derive(Default)]
struct State {
    /// Keeps the descriptor open.
    file: Field<Value>,
    replaced: RefCell<Vec<(c_int, libc::sigaction)>>,
    /// Dropping it stops the thread of `dump_traceback_later`.
    watchdog: RefCell<Option<Sender<()>>>,
}

/// Writes without allocating, so that a signal handler can use it.
struct Descriptor(c_int);

impl Write for Descriptor {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        syscall!(write(self.0, text.as_ptr().cast(), text.len())).map(drop).map_err(|_| std::fmt::Error)
    }
}

fn write_stack(output: &mut impl Write, heading: std::fmt::Arguments, thread: &Vm) -> std::fmt::Result {
    writeln!(output, "{heading} (most recent call first):")?;
    let mut frames = std::iter::successors(thread.current_frame(), |frame| frame.caller());
    for frame in frames.by_ref().take(MAX_FRAMES) {
        writeln!(
            output,
            "  File \"{}\", line {} in {}",
            frame.code().filename.get(),
            frame.line().unwrap_or(-1),
            frame.code().name
        )?;
    }
    match (thread.current_frame(), frames.next()) {
        (None, _) => writeln!(output, "  <no Python frame>"),
        (_, deeper) => deeper.map_or(Ok(()), |_| writeln!(output, "  ...")),
    }
}

fn all_stacks(vm: &Vm) -> String {
    let mut stacks = Vec::new();
    vm.for_each_thread(|ident, thread| {
        let (mut stack, title) = (String::new(), if ident == current_ident() { "Current thread" } else { "Thread" });
        _ = write_stack(&mut stack, format_args!("{title} {ident:#018x}"), thread);
        stacks.insert(0, stack);
    });
    stacks.join("\n")
}

/// Writes the calling thread's Python stack, for a process that is about to die.
fn write_current_stack(descriptor: c_int) {
    let heading = format_args!("Current thread {:#018x}", current_ident());
    Vm::try_current().map(|vm| write_stack(&mut Descriptor(descriptor), heading, vm));
}

/// Makes a panic, which aborts the process, also show the Python stack.
pub fn report_panics() {
    let standard = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        standard(panic);
        write_current_stack(libc::STDERR_FILENO);
    }));
}

extern "C" fn report_crash(signal: c_int) {
    _ = set_disposition(signal, libc::SIG_DFL);
    let (descriptor, name) =
        (CRASH_OUTPUT.load(SeqCst), FATAL.iter().find(|fatal| fatal.0 == signal).map_or("", |fatal| fatal.1));
    _ = write!(Descriptor(descriptor), "Fatal Python error: {name}\n\n");
    write_current_stack(descriptor);
    _ = syscall!(raise(signal));
}

fn output(vm: &Vm, file: Option<Value>) -> PyResult<(Value, c_int)> {
    let file = file
        .or_else(|| crate::report::sys_attribute(vm, "stderr"))
        .ok_or_else(|| error!(vm, RuntimeError, "sys.stderr is None"))?;
    let Fileno(descriptor) = vm.convert(&file)?;
    _ = vm.call_method(&file, name!(vm, "flush"), &[]);
    Ok((file, descriptor))
}

/// Raises a fatal signal on purpose, so without a core file.
fn crash(signal: c_int) {
    _ = syscall!(setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }));
    _ = syscall!(raise(signal));
}

/// Python tracebacks for crashes and hangs.
#[builtin(module = "faulthandler")]
#[allow(clippy::module_inception)]
pub mod faulthandler {
    /// Report the crashing thread's stack on a fatal signal.
    #[signature(file = None, all_threads = True, c_stack = True)]
    fn enable(vm: &Vm, file: Option<Value>, _all_threads: bool, _c_stack: bool) -> PyResult<()> {
        let ((file, descriptor), state) = (output(vm, file)?, vm.state::<State>());
        state.file.set(file);
        if CRASH_OUTPUT.swap(descriptor, SeqCst) < 0 {
            let handle =
                |(signal, _)| Some((signal, set_disposition(signal, report_crash as *const () as usize).ok()?));
            state.replaced.replace(FATAL.into_iter().filter_map(handle).collect());
        }
        Ok(())
    }

    /// Undo enable(), and return whether it was in force.
    fn disable(vm: &Vm) -> bool {
        for (signal, action) in vm.state::<State>().replaced.take() {
            _ = syscall!(sigaction(signal, &action, std::ptr::null_mut()));
        }
        vm.state::<State>().file.set(Value::none());
        CRASH_OUTPUT.swap(-1, SeqCst) >= 0
    }

    /// Return whether crashes are reported.
    fn is_enabled() -> bool {
        CRASH_OUTPUT.load(SeqCst) >= 0
    }

    /// Write the stack of this thread or of every thread.
    #[signature(file = None, all_threads = True)]
    fn dump_traceback(vm: &Vm, file: Option<Value>, all_threads: bool) -> PyResult<()> {
        let mut output = Descriptor(output(vm, file)?.1);
        _ = if all_threads {
            output.write_str(&all_stacks(vm))
        } else {
            write_stack(&mut output, format_args!("Stack"), vm)
        };
        Ok(())
    }

    /// Write every thread's stack after some seconds. It waits for the interpreter lock to do so.
    #[signature(timeout, repeat = False, file = None, exit = False)]
    fn dump_traceback_later(vm: &Vm, timeout: Seconds, repeat: bool, file: Option<Value>, exit: bool) -> PyResult<()> {
        let Some(timeout) = timeout.duration().filter(|timeout| !timeout.is_zero()) else {
            raise!(vm, ValueError, "timeout must be greater than 0")
        };
        let ((file, descriptor), (cancel, cancelled)) = (output(vm, file)?, channel());
        let (seconds, fraction) = (timeout.as_secs(), timeout.subsec_micros());
        let fraction = if fraction == 0 { String::new() } else { format!(".{fraction:06}") };
        let heading = format!("Timeout ({}:{:02}:{:02}{fraction})!\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let watch = move |vm: &Vm| {
            while vm.blocking(|| cancelled.recv_timeout(timeout)) == Err(RecvTimeoutError::Timeout) {
                _ = Descriptor(descriptor).write_str(&format!("{heading}{}", all_stacks(vm)));
                if exit {
                    std::process::exit(1);
                } else if !repeat {
                    break;
                }
            }
            drop(file);
        };
        vm.state::<State>().watchdog.replace(Some(cancel));
        vm.spawn(0, watch, || ()).map(drop).map_err(|_| error!(vm, RuntimeError, "unable to start watchdog thread"))
    }

    /// Crash with SIGSEGV, to try out what a program does about that.
    #[signature(release_gil = False, /)]
    fn _sigsegv(vm: &Vm, release_gil: bool) {
        if release_gil { vm.blocking(|| crash(libc::SIGSEGV)) } else { crash(libc::SIGSEGV) }
    }

    /// Crash with SIGABRT.
    fn _sigabrt() {
        crash(libc::SIGABRT);
    }

    /// Crash with SIGFPE.
    fn _sigfpe() {
        crash(libc::SIGFPE);
    }

    /// Cancel dump_traceback_later().
    fn cancel_dump_traceback_later(vm: &Vm) {
        vm.state::<State>().watchdog.take();
    }
}
