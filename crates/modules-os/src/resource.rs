//! `resource`.

use crate::OrRaise;
use krait_runtime::os::{self, Errno};
use krait_runtime::{c_constants, prelude::*, struct_sequence, syscall};
use libc::{c_int, pid_t, rlimit};

struct_sequence! {
    /// What a process has used.
    pub struct Usage("resource.struct_rusage") {
        ru_utime, ru_stime, ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap, ru_inblock,
        ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw
    }
}

pub fn usage_object(vm: &Vm, used: &libc::rusage) -> Value {
    let times =
        [used.ru_utime, used.ru_stime].map(|time| Value::float(vm, time.tv_sec as f64 + time.tv_usec as f64 / 1e6));
    let counts = [
        used.ru_maxrss,
        used.ru_ixrss,
        used.ru_idrss,
        used.ru_isrss,
        used.ru_minflt,
        used.ru_majflt,
        used.ru_nswap,
        used.ru_inblock,
        used.ru_oublock,
        used.ru_msgsnd,
        used.ru_msgrcv,
        used.ru_nsignals,
        used.ru_nvcsw,
        used.ru_nivcsw,
    ];
    Usage::create(vm, times.into_iter().chain(counts.map(|count| Value::int(vm, count))))
}

fn parse_limits(vm: &Vm, limits: &Value) -> PyResult<rlimit> {
    let [soft, hard] = &vm.collect(limits)?[..] else { raise!(vm, ValueError, "expected a tuple of 2 integers") };
    let parse = |limit: &Value| if limit.as_i64() == Some(-1) { Ok(libc::RLIM_INFINITY) } else { vm.convert(limit) };
    Ok(rlimit { rlim_cur: parse(soft)?, rlim_max: parse(hard)? })
}

fn exchange_limits(vm: &Vm, pid: pid_t, resource: c_int, limits: Option<&Value>) -> PyResult<(i128, i128)> {
    if !(0..=libc::RLIMIT_RTTIME as c_int).contains(&resource) {
        raise!(vm, ValueError, "invalid resource specified");
    }
    let (new, mut old) =
        (limits.map(|limits| parse_limits(vm, limits)).transpose()?, rlimit { rlim_cur: 0, rlim_max: 0 });
    let show = |limit: u64| if limit == libc::RLIM_INFINITY { -1 } else { limit.into() };
    match syscall!(prlimit(pid, resource as _, new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &mut old)) {
        Err(Errno(libc::EINVAL)) => raise!(vm, ValueError, "current limit exceeds maximum limit"),
        Err(Errno(libc::EPERM)) if pid == 0 => raise!(vm, ValueError, "not allowed to raise maximum limit"),
        outcome => outcome.or_raise(vm).map(|_| (show(old.rlim_cur), show(old.rlim_max))),
    }
}

/// Limits on what a process may use.
#[builtin(module = "resource", classes(Usage))]
#[allow(clippy::module_inception)]
pub mod resource {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA RLIMIT_FSIZE RLIMIT_MEMLOCK RLIMIT_MSGQUEUE RLIMIT_NICE
            RLIMIT_NOFILE RLIMIT_NPROC RLIMIT_RSS RLIMIT_RTPRIO RLIMIT_RTTIME RLIMIT_SIGPENDING RLIMIT_STACK
            RLIM_INFINITY RUSAGE_SELF RUSAGE_CHILDREN RUSAGE_THREAD
        );
        module.add(vm, "RLIMIT_OFILE", libc::RLIMIT_NOFILE);
        module.add(vm, "error", OSError::class());
        Ok(())
    }

    /// Return a process's (soft, hard) limit, and set another if one is given.
    #[signature(pid, resource, limits = None, /)]
    fn prlimit(vm: &Vm, pid: pid_t, resource: c_int, limits: Option<&Value>) -> PyResult<(i128, i128)> {
        vm.audit("resource.prlimit", || (pid, resource, limits))?;
        exchange_limits(vm, pid, resource, limits)
    }

    /// Return a (soft, hard) limit.
    fn getrlimit(vm: &Vm, resource: c_int) -> PyResult<(i128, i128)> {
        exchange_limits(vm, 0, resource, None)
    }

    /// Set a (soft, hard) limit.
    fn setrlimit(vm: &Vm, resource: c_int, limits: &Value) -> PyResult<()> {
        vm.audit("resource.setrlimit", || (resource, limits))?;
        exchange_limits(vm, 0, resource, Some(limits)).map(drop)
    }

    /// Return what this process, its children or this thread has used.
    fn getrusage(vm: &Vm, who: c_int) -> PyResult {
        let mut used = os::zeroed();
        syscall!(getrusage(who, &mut used)).map_err(|_| error!(vm, ValueError, "invalid who parameter"))?;
        Ok(usage_object(vm, &used))
    }

    /// Return the size of a page of memory.
    fn getpagesize(vm: &Vm) -> PyResult<i64> {
        syscall!(sysconf(libc::_SC_PAGESIZE)).or_raise(vm)
    }
}
