//! Facts about the machine, and its randomness.

use super::transfers::read_with;
use crate::{OrRaise, terminated};
use krait_runtime::os::{self, Errno};
use krait_runtime::{prelude::*, struct_sequence, syscall};
use libc::c_int;

struct_sequence! {
    /// The names of the system and the machine.
    pub struct Names("posix.uname_result") { sysname, nodename, release, version, machine }
    /// Processor times and the time of a clock, in seconds.
    pub struct Times("posix.times_result") { user, system, children_user, children_system, elapsed }
}

#[builtin(classes(Names, Times))]
pub mod functions {
    /// Ask for everything to be written to its disk.
    #[allow(unsafe_code)]
    fn sync(vm: &Vm) {
        // SAFETY: it has no preconditions.
        vm.blocking(|| unsafe { libc::sync() });
    }

    /// Return at most size random bytes.
    #[signature(size, flags = 0)]
    fn getrandom(vm: &Vm, size: isize, flags: u32) -> PyResult<Ref<Bytes>> {
        read_with(vm, size, |start, length| syscall!(getrandom(start, length, flags)))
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
}
