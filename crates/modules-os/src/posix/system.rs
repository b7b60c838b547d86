//! The identity of the process, and facts about the machine.

use super::{Id, descriptors::read_with};
use crate::{OrRaise, terminated};
use krait_runtime::os::{self, Errno};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::{c_int, pid_t};

macro_rules! limits {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

/// Python's names lack the first underscore.
const LIMITS: &[(&str, c_int)] = limits!(
    _SC_ARG_MAX _SC_CHILD_MAX _SC_CLK_TCK _SC_NGROUPS_MAX _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_IOV_MAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_PHYS_PAGES _SC_AVPHYS_PAGES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX
    _SC_HOST_NAME_MAX _SC_LOGIN_NAME_MAX _SC_THREAD_STACK_MIN
);

struct_sequence! {
    /// The names of the system and the machine.
    pub struct Names("posix.uname_result") { sysname, nodename, release, version, machine }
    /// Processor times and the time of a clock, in seconds.
    pub struct Times("posix.times_result") { user, system, children_user, children_system, elapsed }
}

/// For a call that can also succeed with -1.
fn unambiguous<T: From<i8>>(call: impl FnOnce() -> os::OsResult<T>) -> os::OsResult<T> {
    os::set_errno(0);
    call().or_else(|errno| if errno.0 == 0 { Ok((-1).into()) } else { Err(errno) })
}

#[builtin(classes(Names, Times))]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let names = Dict::new(vm);
        LIMITS.iter().for_each(|&(name, number)| names.define(vm, &name[1..], number));
        module.add(vm, "sysconf_names", names);
        Ok(())
    }

    /// Return one of the system's limits, by name or number.
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        let number =
            match name.downcast::<Str>().map(|name| LIMITS.iter().find(|(known, _)| name.text() == &known[1..])) {
                Some(found) => found.ok_or_else(|| error!(vm, ValueError, "unrecognized configuration name"))?.1,
                None => vm.convert(name)?,
            };
        unambiguous(|| syscall!(sysconf(number))).or_raise(vm)
    }

    /// Return CS_PATH or CS_GNU_LIBC_VERSION.
    fn confstr(vm: &Vm, name: &str) -> PyResult<Ref<Str>> {
        let (number, mut text) = match name {
            "CS_PATH" => (libc::_CS_PATH, [0; 1024]),
            "CS_GNU_LIBC_VERSION" => (libc::_CS_GNU_LIBC_VERSION, [0; 1024]),
            _ => raise!(vm, ValueError, "unrecognized configuration name"),
        };
        syscall!(confstr(number, text.as_mut_ptr(), text.len())).check(vm)?;
        vm.decode_os(&terminated(&text))
    }

    /// Return the number of processors.
    fn cpu_count(vm: &Vm) -> PyResult<Option<i64>> {
        let chosen = vm.call(&vm.import_from("sys", "_get_cpu_count_config")?, &[])?.as_i64();
        Ok(chosen.filter(|&count| count > 0).or_else(|| syscall!(sysconf(libc::_SC_NPROCESSORS_ONLN)).ok()))
    }

    /// Return the set of processors that a process may use.
    fn sched_getaffinity(vm: &Vm, pid: pid_t) -> PyResult<Ref<krait_runtime::types::Set>> {
        let mut mask = [0u64; 128];
        syscall!(sched_getaffinity(pid, size_of_val(&mask), mask.as_mut_ptr().cast())).check(vm)?;
        let allowed = (0..64 * mask.len()).filter(|processor| mask[processor / 64] >> (processor % 64) & 1 != 0);
        krait_runtime::types::Set::from_values(vm, allowed.map(|processor| processor.into_value(vm)))
    }

    /// Confine a process to some processors.
    fn sched_setaffinity(vm: &Vm, pid: pid_t, mask: &Value) -> PyResult<()> {
        let mut words = [0u64; 128];
        for processor in vm.iterate(mask)? {
            let processor = usize::try_from(vm.convert::<c_int>(&processor?)?)
                .map_err(|_| error!(vm, ValueError, "negative CPU number"))?;
            if let Some(word) = words.get_mut(processor / 64) {
                *word |= 1 << (processor % 64);
            }
        }
        syscall!(sched_setaffinity(pid, size_of_val(&words), words.as_ptr().cast())).check(vm)
    }

    /// Return a process's policy of scheduling.
    fn sched_getscheduler(vm: &Vm, pid: pid_t) -> PyResult<c_int> {
        syscall!(sched_getscheduler(pid)).or_raise(vm)
    }

    /// Return the niceness of a process, group or user.
    #[signature(which, who)]
    fn getpriority(vm: &Vm, which: u32, who: u32) -> PyResult<c_int> {
        unambiguous(|| syscall!(getpriority(which as _, who))).or_raise(vm)
    }

    /// Set the niceness of a process, group or user.
    #[signature(which, who, priority)]
    fn setpriority(vm: &Vm, which: u32, who: u32, priority: c_int) -> PyResult<()> {
        syscall!(setpriority(which as _, who, priority)).check(vm)
    }

    /// Set the real and effective user ids.
    fn setreuid(vm: &Vm, ruid: Id, euid: Id) -> PyResult<()> {
        syscall!(setreuid(ruid.0, euid.0)).check(vm)
    }

    /// Set the real and effective group ids.
    fn setregid(vm: &Vm, rgid: Id, egid: Id) -> PyResult<()> {
        syscall!(setregid(rgid.0, egid.0)).check(vm)
    }

    /// Set the process's supplementary groups.
    fn setgroups(vm: &Vm, groups: &Value) -> PyResult<()> {
        let groups =
            vm.iterate(groups)?.map(|group| vm.convert(&group?).map(|Id(id)| id)).collect::<PyResult<Vec<_>>>()?;
        syscall!(setgroups(groups.len(), groups.as_ptr())).check(vm)
    }

    /// Return at most size random bytes.
    #[signature(size, flags = 0)]
    fn getrandom(vm: &Vm, size: isize, flags: u32) -> PyResult<Ref<Bytes>> {
        read_with(vm, size, |space| syscall!(getrandom(space.as_mut_ptr().cast(), space.len(), flags)))
    }

    /// Let another thread or process have the processor.
    fn sched_yield(vm: &Vm) {
        vm.blocking(std::thread::yield_now);
    }

    /// Return the system's load over the last 1, 5 and 15 minutes.
    fn getloadavg(vm: &Vm) -> PyResult<(f64, f64, f64)> {
        let mut loads = [0.0; 3];
        syscall!(getloadavg(loads.as_mut_ptr(), 3)).or_raise(vm).map(|_| loads.into())
    }

    /// Return the names of the system and the machine.
    fn uname(vm: &Vm) -> PyResult {
        let mut names: libc::utsname = os::zeroed();
        syscall!(uname(&mut names)).check(vm)?;
        let fields = [names.sysname, names.nodename, names.release, names.version, names.machine];
        let fields = fields.iter().map(|name| vm.decode_os(&terminated(name)).map(Value::from));
        Ok(Names::create(vm, fields.collect::<PyResult<Vec<_>>>()?))
    }

    /// Return the processor time that this process and its children have used.
    fn times(vm: &Vm) -> PyResult {
        let (mut used, rate) = (os::zeroed::<libc::tms>(), syscall!(sysconf(libc::_SC_CLK_TCK)).or_raise(vm)?);
        let elapsed = syscall!(times(&mut used)).or_raise(vm)?;
        let ticks = [used.tms_utime, used.tms_stime, used.tms_cutime, used.tms_cstime, elapsed];
        Ok(Times::create(vm, ticks.map(|ticks| Value::float(vm, ticks as f64 / rate as f64))))
    }

    /// Return random bytes that are fit for cryptography.
    fn urandom(vm: &Vm, size: isize) -> PyResult<Ref<Bytes>> {
        let size = usize::try_from(size).map_err(|_| error!(vm, ValueError, "negative argument not allowed"))?;
        Bytes::build(vm, size, |mut space| {
            while !space.is_empty() {
                let count = vm.system_call(|| syscall!(getrandom(space.as_mut_ptr().cast(), space.len(), 0)))?;
                space = &mut space[count as usize..];
            }
            Ok(size)
        })
    }

    /// Return the description of an error number.
    fn strerror(code: c_int) -> String {
        Errno(code).description()
    }

    /// Return the process's supplementary groups.
    fn getgroups(vm: &Vm) -> PyResult<Vec<Value>> {
        let mut groups = vec![0; syscall!(getgroups(0, std::ptr::null_mut())).or_raise(vm)? as usize];
        let count = syscall!(getgroups(groups.len() as _, groups.as_mut_ptr())).or_raise(vm)?;
        Ok(groups.into_iter().take(count as usize).map(|group| group.into_value(vm)).collect())
    }

    /// Lower the process's priority, and return its new niceness.
    fn nice(vm: &Vm, increment: c_int) -> PyResult<c_int> {
        unambiguous(|| syscall!(nice(increment))).or_raise(vm)
    }

    /// Make the process the leader of a new session.
    fn setsid(vm: &Vm) -> PyResult<()> {
        syscall!(setsid()).check(vm)
    }

    /// Move a process to a group.
    fn setpgid(vm: &Vm, pid: pid_t, pgrp: pid_t) -> PyResult<()> {
        syscall!(setpgid(pid, pgrp)).check(vm)
    }

    /// Make the process the leader of a new group.
    fn setpgrp(vm: &Vm) -> PyResult<()> {
        setpgid(vm, 0, 0)
    }

    /// Return the group of a process.
    #[signature(pid)]
    fn getpgid(vm: &Vm, pid: pid_t) -> PyResult<pid_t> {
        syscall!(getpgid(pid)).or_raise(vm)
    }

    /// Return the session of a process.
    fn getsid(vm: &Vm, pid: pid_t) -> PyResult<pid_t> {
        syscall!(getsid(pid)).or_raise(vm)
    }

    /// Return the process's id.
    fn getpid(vm: &Vm) -> PyResult<pid_t> {
        syscall!(getpid()).or_raise(vm)
    }

    /// Return the id of the parent process.
    fn getppid(vm: &Vm) -> PyResult<pid_t> {
        syscall!(getppid()).or_raise(vm)
    }

    /// Return the id of the process's group.
    fn getpgrp(vm: &Vm) -> PyResult<pid_t> {
        syscall!(getpgrp()).or_raise(vm)
    }

    /// Return the real user id.
    fn getuid(vm: &Vm) -> PyResult<u32> {
        syscall!(getuid()).or_raise(vm)
    }

    /// Return the effective user id.
    fn geteuid(vm: &Vm) -> PyResult<u32> {
        syscall!(geteuid()).or_raise(vm)
    }

    /// Return the real group id.
    fn getgid(vm: &Vm) -> PyResult<u32> {
        syscall!(getgid()).or_raise(vm)
    }

    /// Return the effective group id.
    fn getegid(vm: &Vm) -> PyResult<u32> {
        syscall!(getegid()).or_raise(vm)
    }

    /// Set the user id.
    fn setuid(vm: &Vm, id: Id) -> PyResult<()> {
        syscall!(setuid(id.0)).check(vm)
    }

    /// Set the effective user id.
    fn seteuid(vm: &Vm, id: Id) -> PyResult<()> {
        syscall!(seteuid(id.0)).check(vm)
    }

    /// Set the group id.
    fn setgid(vm: &Vm, id: Id) -> PyResult<()> {
        syscall!(setgid(id.0)).check(vm)
    }

    /// Set the effective group id.
    fn setegid(vm: &Vm, id: Id) -> PyResult<()> {
        syscall!(setegid(id.0)).check(vm)
    }
}
