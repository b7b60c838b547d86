//! Starting, signalling and waiting for processes.
#![allow(unsafe_code)]

use super::Target;
use crate::{OrRaise, values};
use krait_runtime::os::{self, Errno, OsPath};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::{c_char, c_int, pid_t};
use std::ffi::{CStr, CString};

struct_sequence! {
    /// What has happened to a child process.
    pub struct ChildEvent("posix.waitid_result") { si_pid, si_uid, si_signo, si_status, si_code }
}

/// C's list of strings.
pub struct Strings {
    owned: Vec<CString>,
    /// To each of those, and then null.
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(owned: Vec<CString>) -> Self {
        Self { pointers: owned.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect(), owned }
    }

    /// From an iterable of paths.
    pub fn of(vm: &Vm, items: &Value) -> PyResult<Self> {
        vm.iterate(items)?.map(|item| Ok(OsPath::new(vm, &item?)?.text)).collect::<PyResult<_>>().map(Self::new)
    }

    /// A program's arguments. Errors call them `subject`.
    pub fn arguments(vm: &Vm, subject: &str, argv: &Value) -> PyResult<Self> {
        if !argv.is_a::<Tuple>() && !argv.is_a::<List>() {
            raise!(vm, TypeError, "{subject} must be a tuple or list");
        }
        let arguments = Self::of(vm, argv)?;
        match arguments.owned.first() {
            None => raise!(vm, ValueError, "{subject} must not be empty"),
            Some(first) if first.is_empty() => raise!(vm, ValueError, "{subject} first element cannot be empty"),
            Some(_) => Ok(arguments),
        }
    }

    pub fn environment(vm: &Vm, mapping: &Value) -> PyResult<Self> {
        let all = |method: &Str| vm.collect(&vm.call_method(mapping, method, &[])?);
        let entry = |(key, value): (&Value, Value)| {
            let (name, value) = (variable_name(vm, OsPath::new(vm, key)?)?, OsPath::new(vm, &value)?);
            if name.is_empty() {
                raise!(vm, ValueError, "illegal environment variable name");
            }
            Ok(CString::new([name.as_bytes(), b"=", value.text.as_bytes()].concat()).unwrap_or_default())
        };
        all(name!(vm, "keys"))?.iter().zip(all(name!(vm, "values"))?).map(entry).collect::<PyResult<_>>().map(Self::new)
    }

    pub fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }

    pub fn iter(&self) -> impl Iterator<Item = &CStr> {
        self.owned.iter().map(CString::as_c_str)
    }

    /// Replaces the process with a program that gets these arguments, or returns why it could not.
    pub fn execute(&self, program: &CStr, environment: Option<&Self>) -> Errno {
        _ = match environment {
            Some(environment) => {
                syscall!(execve(program.as_ptr(), self.pointers.as_ptr(), environment.pointers.as_ptr()))
            }
            None => syscall!(execv(program.as_ptr(), self.pointers.as_ptr())),
        };
        Errno::last()
    }
}

fn variable_name(vm: &Vm, name: OsPath) -> PyResult<CString> {
    if name.text.as_bytes().contains(&b'=') {
        raise!(vm, ValueError, "illegal environment variable name")
    } else {
        Ok(name.text)
    }
}

pub fn exit_at_once(status: c_int) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

#[builtin(classes(ChildEvent))]
pub mod functions {
    /// End the process without any cleaning up.
    #[signature(status)]
    fn _exit(status: c_int) {
        exit_at_once(status)
    }

    /// End the process with SIGABRT.
    fn abort() {
        std::process::abort()
    }

    /// Replace the process with a program.
    fn execv(vm: &Vm, path: OsPath, argv: &Value) -> PyResult<()> {
        check_exec_allowed(vm)?;
        vm.audit("os.exec", || (&path.object, argv, ()))?;
        Err(Strings::arguments(vm, "execv() arg 2", argv)?.execute(&path.text, None).raise(vm))
    }

    /// Replace the process with a program, which gets the given environment.
    #[signature(path, argv, env)]
    fn execve(vm: &Vm, path: Target, argv: &Value, env: &Value) -> PyResult<()> {
        check_exec_allowed(vm)?;
        let arguments = Strings::arguments(vm, "execve: argv", argv)?;
        if !vm.is_mapping(env) {
            raise!(vm, TypeError, "execve: environment must be a mapping object");
        }
        let environment = Strings::environment(vm, env)?;
        vm.audit("os.exec", || (path.object(), argv, env))?;
        let by_path = |path| syscall!(execve(path, arguments.as_ptr(), environment.as_ptr()));
        path.call(vm, by_path, |program| syscall!(fexecve(program, arguments.as_ptr(), environment.as_ptr()))).map(drop)
    }

    /// Run a shell command, and return its wait status.
    #[signature(command)]
    fn system(vm: &Vm, command: OsPath) -> PyResult<c_int> {
        vm.audit("os.system", || (&command.object,))?;
        Ok(vm.blocking(|| syscall!(system(command.as_ptr()))).unwrap_or(-1))
    }

    /// Set an environment variable.
    fn putenv(vm: &Vm, name: OsPath, value: OsPath) -> PyResult<()> {
        vm.audit("os.putenv", || (vm.new_bytes(name.text.as_bytes()).ok(), vm.new_bytes(value.text.as_bytes()).ok()))?;
        let name = variable_name(vm, name)?;
        syscall!(setenv(name.as_ptr(), value.as_ptr(), 1)).check(vm)
    }

    /// Remove an environment variable.
    fn unsetenv(vm: &Vm, name: OsPath) -> PyResult<()> {
        vm.audit("os.unsetenv", || (vm.new_bytes(name.text.as_bytes()).ok(),))?;
        syscall!(unsetenv(name.as_ptr())).check(vm)
    }

    /// Send a signal to a process.
    fn kill(vm: &Vm, pid: pid_t, signal: c_int) -> PyResult<()> {
        vm.audit("os.kill", || (pid, signal))?;
        syscall!(kill(pid, signal)).check(vm).and_then(|()| vm.poll())
    }

    /// Send a signal to a group of processes.
    fn killpg(vm: &Vm, pgid: pid_t, signal: c_int) -> PyResult<()> {
        vm.audit("os.killpg", || (pgid, signal))?;
        syscall!(killpg(pgid, signal)).check(vm)
    }

    /// Return a descriptor that stands for a process.
    #[signature(pid, flags = 0)]
    fn pidfd_open(vm: &Vm, pid: pid_t, flags: u32) -> PyResult<i64> {
        syscall!(syscall(libc::SYS_pidfd_open, pid, flags)).or_raise(vm)
    }

    /// Wait for a child, and return (id, wait status).
    fn waitpid(vm: &Vm, pid: pid_t, options: c_int) -> PyResult<(pid_t, c_int)> {
        let mut status = 0;
        Ok((vm.system_call(|| syscall!(waitpid(pid, &mut status, options)))?, status))
    }

    /// Like waitpid(), but also return what the child used.
    #[signature(pid, options)]
    fn wait4(vm: &Vm, pid: pid_t, options: c_int) -> PyResult<(pid_t, c_int, Value)> {
        let (mut status, mut used) = (0, os::zeroed());
        let child = vm.system_call(|| syscall!(wait4(pid, &mut status, options, &mut used)))?;
        Ok((child, status, crate::resource::usage_object(vm, &used)))
    }

    /// Like wait4(), for any child.
    #[signature(options)]
    fn wait3(vm: &Vm, options: c_int) -> PyResult<(pid_t, c_int, Value)> {
        wait4(vm, -1, options)
    }

    /// Wait for a change in a child's state. Return None if there is none yet and options has WNOHANG.
    fn waitid(vm: &Vm, idtype: c_int, id: pid_t, options: c_int) -> PyResult<Option<Value>> {
        let mut event: libc::siginfo_t = os::zeroed();
        vm.system_call(|| syscall!(waitid(idtype as _, id as _, &mut event, options)))?;
        // SAFETY: the call has filled in the fields of SIGCHLD, or left them zero.
        let (child, user, status) = unsafe { (event.si_pid(), event.si_uid(), event.si_status()) };
        Ok((child != 0)
            .then(|| ChildEvent::create(vm, values![vm; child, user, event.si_signo, status, event.si_code])))
    }

    /// Wait for any child, and return (id, wait status).
    fn wait(vm: &Vm) -> PyResult<(pid_t, c_int)> {
        waitpid(vm, -1, 0)
    }

    /// Return the exit status in a wait status, or minus the signal that ended the process.
    #[signature(status)]
    fn waitstatus_to_exitcode(vm: &Vm, status: c_int) -> PyResult<c_int> {
        match status {
            _ if libc::WIFEXITED(status) => Ok(libc::WEXITSTATUS(status)),
            _ if libc::WIFSIGNALED(status) => Ok(-libc::WTERMSIG(status)),
            _ if libc::WIFSTOPPED(status) => {
                raise!(vm, ValueError, "process stopped by delivery of signal {}", libc::WSTOPSIG(status))
            }
            _ => raise!(vm, ValueError, "unknown wait status: {status}"),
        }
    }

    /// Return whether the process ended by exiting.
    #[signature(status)]
    fn WIFEXITED(status: c_int) -> bool {
        libc::WIFEXITED(status)
    }

    /// Return whether a signal ended the process.
    #[signature(status)]
    fn WIFSIGNALED(status: c_int) -> bool {
        libc::WIFSIGNALED(status)
    }

    /// Return whether the process is stopped.
    #[signature(status)]
    fn WIFSTOPPED(status: c_int) -> bool {
        libc::WIFSTOPPED(status)
    }

    /// Return whether the process has been continued.
    #[signature(status)]
    fn WIFCONTINUED(status: c_int) -> bool {
        libc::WIFCONTINUED(status)
    }

    /// Return whether the process dumped core.
    #[signature(status)]
    fn WCOREDUMP(status: c_int) -> bool {
        libc::WCOREDUMP(status)
    }

    /// Return the status that the process exited with.
    #[signature(status)]
    fn WEXITSTATUS(status: c_int) -> c_int {
        libc::WEXITSTATUS(status)
    }

    /// Return the signal that ended the process.
    #[signature(status)]
    fn WTERMSIG(status: c_int) -> c_int {
        libc::WTERMSIG(status)
    }

    /// Return the signal that stopped the process.
    #[signature(status)]
    fn WSTOPSIG(status: c_int) -> c_int {
        libc::WSTOPSIG(status)
    }
}

fn check_exec_allowed(vm: &Vm) -> PyResult<()> {
    if !vm.isolation().allow_exec {
        raise!(vm, RuntimeError, "exec not supported for isolated subinterpreters");
    }
    Ok(())
}
