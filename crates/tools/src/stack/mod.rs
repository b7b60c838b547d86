//! `krait --stack PID`: the Python stack of each thread of another process, which does nothing to help.

pub(crate) mod layout;
pub(crate) mod memory;
pub(crate) mod reader;
mod stopped;

use layout::{MAGIC, Table, VERSION};
use libc::pid_t;
use reader::{Call, Reader, Registers, Tier};
use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};
use stopped::Stopped;

const MOST_CALLS: usize = 100_000;
/// A thread that is caught half-way through pushing a frame is let go and stopped again.
const ATTEMPTS: usize = 20;
/// Larger mappings are not the data of a program or a library.
const LARGEST_DATA: usize = 64 << 20;

/// The stacks as text, or why they cannot be had.
pub fn describe(process: pid_t) -> Result<String, String> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::PermissionDenied => refusal(process),
        _ if has_ended(&error) => format!("there is no process {process}"),
        _ => format!("cannot read process {process}: {error}"),
    };
    let table = find_table(process).map_err(failed)?.filter(|table| table.thread_state.load(Relaxed) != 0);
    let table = table.ok_or_else(|| format!("process {process} is not running Krait"))?;
    if table.version != VERSION {
        let theirs = table.version;
        return Err(format!(
            "process {process} has version {theirs} of the table of offsets, and this Krait reads version {VERSION}: \
             use that process's own executable, /proc/{process}/exe"
        ));
    }
    let (mut reader, mut stacks) = (Reader::new(process, &table), Vec::new());
    for thread in threads(process).map_err(failed)? {
        let attempt = |_| stack_of(thread, &table, &mut reader).transpose();
        let stack = match (0..ATTEMPTS).find_map(attempt) {
            Some(Ok(stack)) => stack,
            Some(Err(error)) if has_ended(&error) || !is_alive(process, thread) => continue,
            Some(Err(error)) if error.kind() == io::ErrorKind::TimedOut => "  <in an uninterruptible wait>\n".into(),
            Some(Err(error)) => return Err(failed(error)),
            None => "  <unreadable>\n".into(),
        };
        let name = fs::read(format!("/proc/{process}/task/{thread}/comm")).unwrap_or_default();
        let name = String::from_utf8_lossy(&name);
        stacks.push(format!("Thread {thread} {:?} (most recent call first):\n{stack}", name.trim_end()));
    }
    Ok(stacks.join("\n"))
}

fn has_ended(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH))
}

/// Tracing a thread that has just ended is refused with the same error as for want of permission.
fn is_alive(process: pid_t, thread: pid_t) -> bool {
    let status = fs::read(format!("/proc/{process}/task/{thread}/stat")).unwrap_or_default();
    String::from_utf8_lossy(&status).rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

fn refusal(process: pid_t) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    match status.lines().find_map(|line| line.strip_prefix("TracerPid:")).map(str::trim) {
        None | Some("0") => format!(
            "permission to look into process {process} was refused. This needs what a debugger needs: to be root, to \
             have CAP_SYS_PTRACE, or to be the same user with kernel.yama.ptrace_scope at 0"
        ),
        Some(tracer) => format!("process {process} is already being traced, by process {tracer}"),
    }
}

/// The main thread comes first.
fn threads(process: pid_t) -> io::Result<Vec<pid_t>> {
    let entries = fs::read_dir(format!("/proc/{process}/task"))?;
    let mut threads: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    threads.sort_by_key(|&thread| (thread != process, thread));
    Ok(threads)
}

/// The range in a line of `/proc/PID/maps`, if that is the writable data of a file.
fn data_range(mapping: &str) -> Option<std::ops::Range<usize>> {
    let mut fields = mapping.split_whitespace();
    let (start, end) = fields.next()?.split_once('-')?;
    let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
    (fields.next()? == "rw-p" && fields.nth(3)?.starts_with('/') && range.len() <= LARGEST_DATA).then_some(range)
}

fn find_table(process: pid_t) -> io::Result<Option<Table>> {
    let mappings = fs::read(format!("/proc/{process}/maps"))?;
    for range in String::from_utf8_lossy(&mappings).lines().filter_map(data_range) {
        let mut data = vec![0; range.len()];
        match memory::read_exactly(process, range.start, &mut data) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
            Err(_) => continue,
            Ok(()) => {}
        }
        let mut places = data.array_windows().step_by(align_of::<Table>());
        if let Some(bytes) = places.find(|bytes: &&[u8; size_of::<Table>()]| bytes.starts_with(&MAGIC)) {
            return Ok(Some(Table::from_bytes(*bytes)));
        }
    }
    Ok(None)
}

/// Stops the thread for as long as this takes. `None` means that its stack was not whole.
fn stack_of(thread: pid_t, table: &Table, reader: &mut Reader) -> io::Result<Option<String>> {
    let stopped = Stopped::new(thread)?;
    let libc::user_regs_struct { rip, rsp, rdi, fs_base, .. } = stopped.registers()?;
    let registers =
        Registers { instruction_pointer: rip as usize, stack_pointer: rsp as usize, first_argument: rdi as usize };
    reader.memory.forget();
    let state = reader.memory.word(fs_base as usize, table.thread_state.load(Relaxed));
    Ok(state.and_then(|state| format_stack(reader, state, &registers)))
}

fn format_stack(reader: &mut Reader, state: usize, registers: &Registers) -> Option<String> {
    let (mut calls, mut text) = (Vec::with_capacity(MOST_CALLS), String::new());
    let is_complete = state == 0 || reader.stack(state, registers, &mut calls)?;
    for repeats in calls.chunk_by(Call::eq) {
        let call = repeats[0];
        text += "  File \"";
        reader.append_filename(call.code, &mut text)?;
        _ = write!(text, "\", line {} in ", reader.line(call).map_or("?".into(), |line| line.to_string()));
        reader.append_name(call.code, &mut text)?;
        text += match call.tier {
            Tier::Interpreted => "\n",
            Tier::Compiled => " [compiled]\n",
            Tier::Inlined => " [inlined]\n",
        };
        if repeats.len() > 1 {
            _ = writeln!(text, "  [{} more of the same]", repeats.len() - 1);
        }
    }
    text += match is_complete {
        false => "  ...\n",
        true if calls.is_empty() => "  <no Python frame>\n",
        true => "",
    };
    Some(text)
}
