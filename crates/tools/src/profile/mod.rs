//! `krait --profile`: samples the Python stack as processor time passes, and draws a flame graph.
//!
//! A timer's signal interrupts whichever thread is running, wherever it is, and the handler reads that thread's stack
//! as `--stack` would. So compiled code stays compiled, and samples are not drawn towards the places that poll.
#![allow(unsafe_code)]

mod flame_graph;
mod tree;

use crate::stack::layout::TABLE;
use crate::stack::memory;
use crate::stack::reader::{Call, LONGEST_TEXT, Reader, Registers};
use krait_runtime::os::{self, Errno, OsResult};
use krait_runtime::{Vm, syscall};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{fs, mem, ptr};
use tree::{ROOT, Tree};

/// Programs have `SIGPROF` for themselves. This one is seldom used, and harmless if a program resets its handler.
const SIGNAL: libc::c_int = libc::SIGURG;
/// The kernel looks at the timer only when its own clock ticks, and says how many periods have passed.
const PERIOD: Duration = Duration::from_millis(1);
/// A sample stands for at least this many times as long as it took, which bounds the overhead.
const TIME_PER_SAMPLING_TIME: u32 = 50;
const MOST_CALLS: usize = 2048;

/// The process that is being profiled, which a forked child is not.
static PROCESS: OnceLock<u32> = OnceLock::new();
static PROFILE: Mutex<Option<Profile>> = Mutex::new(None);

struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the whole process.
unsafe impl Send for Timer {}

struct Profile {
    output: PathBuf,
    timer: Timer,
    reader: Reader,
    tree: Tree,
    /// These two are room for the handler to work in.
    calls: Vec<Call>,
    label: String,
    /// The node of the last sample, and the time for which that still stands.
    last: usize,
    pause: Duration,
}

impl Profile {
    fn tick(&mut self, registers: &Registers) {
        let periods = 1 + syscall!(timer_getoverrun(self.timer.0)).unwrap_or(0).cast_unsigned();
        self.pause = self.pause.saturating_sub(PERIOD * periods);
        if self.pause.is_zero() {
            let started = thread_time();
            self.last = self.sample(registers).unwrap_or(self.last);
            self.pause = thread_time().saturating_sub(started) * TIME_PER_SAMPLING_TIME;
        }
        self.tree.nodes[self.last].milliseconds += (PERIOD * periods).as_millis() as u64;
    }

    /// The node for the calling thread's stack. When the tree is full, that of as much of the stack as it has.
    fn sample(&mut self, registers: &Registers) -> Option<usize> {
        let Self { reader, tree, calls, label, .. } = self;
        let Some(vm) = Vm::try_current() else {
            return tree.intern("[threads outside Python]").and_then(|label| tree.child(ROOT, label));
        };
        reader.memory.forget();
        let mut node = match reader.stack(ptr::from_ref(vm).addr(), registers, calls)? {
            true => ROOT,
            false => tree.intern("[outer calls]").and_then(|label| tree.child(ROOT, label))?,
        };
        for recursion in calls.chunk_by(|inner, outer| inner.code == outer.code).rev() {
            let code = recursion[0].code;
            label.clear();
            reader.append_name(code, label)?;
            label.push_str(" (");
            reader.append_filename(code, label)?;
            _ = write!(label, ":{})", reader.first_line(code)?);
            let label = tree.intern(label);
            for _ in recursion {
                let Some(child) = label.and_then(|label| tree.child(node, label)) else { return Some(node) };
                node = child;
            }
        }
        Some(node)
    }
}

/// Not the time on the wall, by which a sample that another process interrupted would seem very costly.
fn thread_time() -> Duration {
    let mut time = os::timespec(Duration::ZERO);
    _ = syscall!(clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time));
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

extern "C" fn on_signal(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    let Errno(errno) = Errno::last();
    // SAFETY: the kernel passes the context of the code that it has interrupted.
    let register = |name: libc::c_int| unsafe { (*context).uc_mcontext.gregs[name as usize] as usize };
    let [instruction_pointer, stack_pointer, first_argument] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RDI].map(register);
    if is_profiled()
        && let Ok(Some(profile)) = PROFILE.try_lock().as_deref_mut()
    {
        profile.tick(&Registers { instruction_pointer, stack_pointer, first_argument });
    }
    os::set_errno(errno);
}

fn is_profiled() -> bool {
    PROCESS.get().is_some_and(|&process| process == std::process::id())
}

/// Unlike `setitimer`'s, such a timer does not outlive an `exec`.
fn start_timer() -> OsResult<Timer> {
    // SAFETY: both are plain C structs, for which zero is the default.
    let (mut action, mut event): (libc::sigaction, libc::sigevent) = unsafe { mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (on_signal as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
    (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, SIGNAL);
    let (mut timer, period) = (ptr::null_mut(), os::timespec(PERIOD));
    syscall!(sigaction(SIGNAL, &action, ptr::null_mut()))?;
    syscall!(timer_create(libc::CLOCK_PROCESS_CPUTIME_ID, &mut event, &mut timer))?;
    syscall!(timer_settime(timer, 0, &libc::itimerspec { it_interval: period, it_value: period }, ptr::null_mut()))?;
    Ok(Timer(timer))
}

fn cannot_write(output: &Path, error: &std::io::Error) -> String {
    format!("cannot write the profile to {}: {error}", output.display())
}

/// Samples from now until the interpreter is finalised, and then writes to `output`.
pub fn start(output: &Path) -> Result<(), String> {
    let (process, failed) = (std::process::id(), |error| cannot_write(output, &error));
    memory::read_exactly(process.cast_signed(), ptr::from_ref(&TABLE).addr(), &mut [0])
        .map_err(|error| format!("cannot profile, because process_vm_readv is refused: {error}"))?;
    // A mistake is better found before the run, and an earlier profile is kept until there is another.
    fs::File::options().append(true).create(true).open(output).map_err(failed)?;
    let profile = Profile {
        output: std::path::absolute(output).map_err(failed)?,
        reader: Reader::new(process.cast_signed(), &TABLE),
        tree: Tree::new("all"),
        calls: Vec::with_capacity(MOST_CALLS),
        label: String::with_capacity(3 * LONGEST_TEXT * size_of::<char>()),
        last: ROOT,
        pause: Duration::ZERO,
        timer: start_timer().map_err(|errno| format!("cannot start the profiler's timer: {}", errno.description()))?,
    };
    _ = PROFILE.lock().map(|mut place| *place = Some(profile));
    PROCESS.get_or_init(|| process);
    Ok(())
}

pub(crate) fn finish() -> Result<(), String> {
    let Some(profile) = is_profiled().then(|| PROFILE.lock().ok()?.take()).flatten() else { return Ok(()) };
    _ = syscall!(timer_delete(profile.timer.0));
    fs::write(&profile.output, flame_graph::draw(&profile.tree)).map_err(|error| cannot_write(&profile.output, &error))
}
