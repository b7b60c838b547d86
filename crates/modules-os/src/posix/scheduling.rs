//! Which processors a process gets, and when.

use super::unambiguous;
use crate::OrRaise;
use krait_runtime::types::{Record, RecordShape, Set};
use krait_runtime::{c_constants, os, prelude::*, syscall};
use libc::{c_int, pid_t, sched_param};

/// One bit for each of the most processors that the kernel can be built for.
type Mask = [u64; 128];

const SHAPE: RecordShape = RecordShape { names: &["sched_priority"], named: 1, unnamed: 0 };

/// The parameters of a policy of scheduling.
#[builtin(name = "posix.sched_param", base = Tuple, size = 32, item_size = 8)]
pub struct Parameters(Record<0>);

#[builtin]
impl Parameters {
    #[signature(sched_priority)]
    fn __new__(vm: &Vm, priority: Value) -> PyResult {
        Record::create(vm, Self, &SHAPE, [priority])
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        SHAPE.repr(vm, self)
    }

    fn __reduce__(&self) -> (&Type, (&Value,)) {
        (Self::class(), (self.sched_priority(),))
    }

    /// Return a copy with the given fields changed.
    fn __replace__(&self, vm: &Vm, changes: Keywords) -> PyResult {
        Record::create(vm, Self, &SHAPE, SHAPE.replace(vm, Self::class(), self.0.fields(), changes)?)
    }

    #[constant]
    fn __match_args__(vm: &Vm) -> Ref<Tuple> {
        SHAPE.match_args(vm)
    }

    #[getter]
    fn sched_priority(&self) -> &Value {
        &self.0.fields()[0]
    }
}

pub fn parameters_of(vm: &Vm, value: &Value) -> PyResult<sched_param> {
    let Some(parameters) = value.downcast::<Parameters>() else {
        raise!(vm, TypeError, "must have a sched_param object")
    };
    Ok(sched_param { sched_priority: vm.convert(parameters.sched_priority())? })
}

#[builtin(classes(Parameters))]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            PRIO_PROCESS PRIO_PGRP PRIO_USER SCHED_OTHER SCHED_NORMAL SCHED_FIFO SCHED_RR SCHED_BATCH SCHED_IDLE
            SCHED_DEADLINE SCHED_RESET_ON_FORK
        );
        Ok(())
    }

    /// Return the number of processors.
    fn cpu_count(vm: &Vm) -> PyResult<Option<i64>> {
        let chosen = vm.call(&vm.import_from("sys", "_get_cpu_count_config")?, &[])?.as_i64();
        Ok(chosen.filter(|&count| count > 0).or_else(|| syscall!(sysconf(libc::_SC_NPROCESSORS_ONLN)).ok()))
    }

    /// Return the set of processors that a process may use.
    fn sched_getaffinity(vm: &Vm, pid: pid_t) -> PyResult<Ref<Set>> {
        let mut mask: Mask = [0; _];
        syscall!(sched_getaffinity(pid, size_of_val(&mask), mask.as_mut_ptr().cast())).check(vm)?;
        let allowed = (0..64 * mask.len()).filter(|processor| mask[processor / 64] >> (processor % 64) & 1 != 0);
        Set::from_values(vm, allowed.map(|processor| processor.into_value(vm)))
    }

    /// Confine a process to some processors.
    fn sched_setaffinity(vm: &Vm, pid: pid_t, mask: &Value) -> PyResult<()> {
        let mut words: Mask = [0; _];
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

    /// Set a process's policy of scheduling, and its sched_param.
    fn sched_setscheduler(vm: &Vm, pid: pid_t, policy: c_int, param: &Value) -> PyResult<()> {
        let parameters = parameters_of(vm, param)?;
        syscall!(sched_setscheduler(pid, policy, &parameters)).check(vm)
    }

    /// Return a process's sched_param.
    fn sched_getparam(vm: &Vm, pid: pid_t) -> PyResult {
        let mut parameters = sched_param { sched_priority: 0 };
        syscall!(sched_getparam(pid, &mut parameters)).check(vm)?;
        Parameters::__new__(vm, parameters.sched_priority.into_value(vm))
    }

    /// Set a process's sched_param.
    fn sched_setparam(vm: &Vm, pid: pid_t, param: &Value) -> PyResult<()> {
        let parameters = parameters_of(vm, param)?;
        syscall!(sched_setparam(pid, &parameters)).check(vm)
    }

    /// Return the highest priority that a policy allows.
    #[signature(policy)]
    fn sched_get_priority_max(vm: &Vm, policy: c_int) -> PyResult<c_int> {
        syscall!(sched_get_priority_max(policy)).or_raise(vm)
    }

    /// Return the lowest priority that a policy allows.
    #[signature(policy)]
    fn sched_get_priority_min(vm: &Vm, policy: c_int) -> PyResult<c_int> {
        syscall!(sched_get_priority_min(policy)).or_raise(vm)
    }

    /// Return the seconds in a process's turn under SCHED_RR.
    fn sched_rr_get_interval(vm: &Vm, pid: pid_t) -> PyResult<f64> {
        let mut turn = os::zeroed();
        syscall!(sched_rr_get_interval(pid, &mut turn))
            .or_raise(vm)
            .map(|_| turn.tv_sec as f64 + turn.tv_nsec as f64 * 1e-9)
    }

    /// Let another thread or process have the processor.
    fn sched_yield(vm: &Vm) {
        vm.blocking(std::thread::yield_now);
    }

    /// Return the niceness of a process, group or user.
    #[signature(which, who)]
    fn getpriority(vm: &Vm, which: c_int, who: c_int) -> PyResult<c_int> {
        unambiguous(|| syscall!(getpriority(which as _, who as _))).or_raise(vm)
    }

    /// Set the niceness of a process, group or user.
    #[signature(which, who, priority)]
    fn setpriority(vm: &Vm, which: c_int, who: c_int, priority: c_int) -> PyResult<()> {
        syscall!(setpriority(which as _, who as _, priority)).check(vm)
    }

    /// Lower the process's priority, and return its new niceness.
    fn nice(vm: &Vm, increment: c_int) -> PyResult<c_int> {
        unambiguous(|| syscall!(nice(increment))).or_raise(vm)
    }
}
