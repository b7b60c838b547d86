//! The system's limits and options, which are asked for by name or by number.

use super::{Target, unambiguous};
use crate::{OrRaise, terminated};
use krait_runtime::os::Fileno;
use krait_runtime::{prelude::*, syscall};
use libc::c_int;

/// Runs of names with consecutive numbers, each with its first number. They are part of Linux's C ABI.
struct Names {
    prefix: &'static str,
    runs: &'static [(c_int, &'static str)],
}

const OF_SYSTEM: Names = Names {
    prefix: "SC_",
    runs: &[
        (
            0,
            "ARG_MAX CHILD_MAX CLK_TCK NGROUPS_MAX OPEN_MAX STREAM_MAX TZNAME_MAX JOB_CONTROL SAVED_IDS \
            REALTIME_SIGNALS PRIORITY_SCHEDULING TIMERS ASYNCHRONOUS_IO PRIORITIZED_IO SYNCHRONIZED_IO FSYNC \
            MAPPED_FILES MEMLOCK MEMLOCK_RANGE MEMORY_PROTECTION MESSAGE_PASSING SEMAPHORES SHARED_MEMORY_OBJECTS \
            AIO_LISTIO_MAX AIO_MAX AIO_PRIO_DELTA_MAX DELAYTIMER_MAX MQ_OPEN_MAX MQ_PRIO_MAX VERSION PAGESIZE \
            RTSIG_MAX SEM_NSEMS_MAX SEM_VALUE_MAX SIGQUEUE_MAX TIMER_MAX BC_BASE_MAX BC_DIM_MAX BC_SCALE_MAX \
            BC_STRING_MAX COLL_WEIGHTS_MAX EQUIV_CLASS_MAX EXPR_NEST_MAX LINE_MAX RE_DUP_MAX CHARCLASS_NAME_MAX \
            2_VERSION 2_C_BIND 2_C_DEV 2_FORT_DEV 2_FORT_RUN 2_SW_DEV 2_LOCALEDEF PII PII_XTI PII_SOCKET \
            PII_INTERNET PII_OSI POLL SELECT IOV_MAX PII_INTERNET_STREAM PII_INTERNET_DGRAM PII_OSI_COTS \
            PII_OSI_CLTS PII_OSI_M T_IOV_MAX THREADS THREAD_SAFE_FUNCTIONS GETGR_R_SIZE_MAX GETPW_R_SIZE_MAX \
            LOGIN_NAME_MAX TTY_NAME_MAX THREAD_DESTRUCTOR_ITERATIONS THREAD_KEYS_MAX THREAD_STACK_MIN \
            THREAD_THREADS_MAX THREAD_ATTR_STACKADDR THREAD_ATTR_STACKSIZE THREAD_PRIORITY_SCHEDULING \
            THREAD_PRIO_INHERIT THREAD_PRIO_PROTECT THREAD_PROCESS_SHARED NPROCESSORS_CONF NPROCESSORS_ONLN \
            PHYS_PAGES AVPHYS_PAGES ATEXIT_MAX PASS_MAX XOPEN_VERSION XOPEN_XCU_VERSION XOPEN_UNIX XOPEN_CRYPT \
            XOPEN_ENH_I18N XOPEN_SHM 2_CHAR_TERM 2_C_VERSION 2_UPE XOPEN_XPG2 XOPEN_XPG3 XOPEN_XPG4 CHAR_BIT \
            CHAR_MAX CHAR_MIN INT_MAX INT_MIN LONG_BIT WORD_BIT MB_LEN_MAX NZERO SSIZE_MAX SCHAR_MAX SCHAR_MIN \
            SHRT_MAX SHRT_MIN UCHAR_MAX UINT_MAX ULONG_MAX USHRT_MAX NL_ARGMAX NL_LANGMAX NL_MSGMAX NL_NMAX \
            NL_SETMAX NL_TEXTMAX XBS5_ILP32_OFF32 XBS5_ILP32_OFFBIG XBS5_LP64_OFF64 XBS5_LPBIG_OFFBIG XOPEN_LEGACY \
            XOPEN_REALTIME XOPEN_REALTIME_THREADS",
        ),
        (libc::_SC_PAGE_SIZE, "PAGE_SIZE"),
        (libc::_SC_IOV_MAX, "UIO_MAXIOV"),
        (libc::_SC_HOST_NAME_MAX, "HOST_NAME_MAX"),
        (249, "MINSIGSTKSZ"),
    ],
};

const OF_FILES: Names = Names {
    prefix: "PC_",
    runs: &[(
        0,
        "LINK_MAX MAX_CANON MAX_INPUT NAME_MAX PATH_MAX PIPE_BUF CHOWN_RESTRICTED NO_TRUNC VDISABLE SYNC_IO ASYNC_IO \
        PRIO_IO SOCK_MAXBUF FILESIZEBITS REC_INCR_XFER_SIZE REC_MAX_XFER_SIZE REC_MIN_XFER_SIZE REC_XFER_ALIGN \
        ALLOC_SIZE_MIN SYMLINK_MAX",
    )],
};

const OF_STRINGS: Names = Names {
    prefix: "CS_",
    runs: &[
        (0, "PATH"),
        (2, "GNU_LIBC_VERSION GNU_LIBPTHREAD_VERSION"),
        (1000, "LFS_CFLAGS LFS_LDFLAGS LFS_LIBS LFS_LINTFLAGS LFS64_CFLAGS LFS64_LDFLAGS LFS64_LIBS LFS64_LINTFLAGS"),
        (
            1100,
            "XBS5_ILP32_OFF32_CFLAGS XBS5_ILP32_OFF32_LDFLAGS XBS5_ILP32_OFF32_LIBS XBS5_ILP32_OFF32_LINTFLAGS \
            XBS5_ILP32_OFFBIG_CFLAGS XBS5_ILP32_OFFBIG_LDFLAGS XBS5_ILP32_OFFBIG_LIBS XBS5_ILP32_OFFBIG_LINTFLAGS \
            XBS5_LP64_OFF64_CFLAGS XBS5_LP64_OFF64_LDFLAGS XBS5_LP64_OFF64_LIBS XBS5_LP64_OFF64_LINTFLAGS \
            XBS5_LPBIG_OFFBIG_CFLAGS XBS5_LPBIG_OFFBIG_LDFLAGS XBS5_LPBIG_OFFBIG_LIBS XBS5_LPBIG_OFFBIG_LINTFLAGS",
        ),
    ],
};

impl Names {
    fn iter(&self) -> impl Iterator<Item = (&'static str, c_int)> {
        self.runs.iter().flat_map(|&(first, names)| names.split(' ').zip(first..))
    }

    fn to_dict(&self, vm: &Vm) -> Ref<Dict> {
        let table = Dict::new(vm);
        self.iter().for_each(|(name, number)| table.define(vm, &[self.prefix, name].concat(), number));
        table
    }

    fn number_of(&self, vm: &Vm, name: &Value) -> PyResult<c_int> {
        match name.downcast::<Str>() {
            Some(name) => {
                let wanted = name.as_ascii().and_then(|name| name.strip_prefix(self.prefix));
                let found = self.iter().find(|&(known, _)| Some(known) == wanted);
                found.map(|(_, number)| number).ok_or_else(|| error!(vm, ValueError, "unrecognized configuration name"))
            }
            None if vm.is_index(name) => vm.convert(name),
            None => raise!(vm, TypeError, "configuration names must be strings or integers"),
        }
    }
}

#[builtin]
pub mod functions {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        for (name, names) in [("sysconf_names", OF_SYSTEM), ("pathconf_names", OF_FILES), ("confstr_names", OF_STRINGS)]
        {
            module.add(vm, name, names.to_dict(vm));
        }
        Ok(())
    }

    /// Return one of the system's limits, or -1 if there is none.
    fn sysconf(vm: &Vm, name: &Value) -> PyResult<i64> {
        let number = OF_SYSTEM.number_of(vm, name)?;
        unambiguous(|| syscall!(sysconf(number))).or_raise(vm)
    }

    /// Return one of a file's limits, or -1 if there is none.
    #[signature(path, name)]
    fn pathconf(vm: &Vm, path: Target, name: &Value) -> PyResult<i64> {
        let number = OF_FILES.number_of(vm, name)?;
        let by_path = |path| unambiguous(|| syscall!(pathconf(path, number)));
        path.call(vm, by_path, |descriptor| unambiguous(|| syscall!(fpathconf(descriptor, number))))
    }

    /// Like pathconf(), for an open file.
    fn fpathconf(vm: &Vm, fd: Fileno, name: &Value) -> PyResult<i64> {
        let number = OF_FILES.number_of(vm, name)?;
        unambiguous(|| syscall!(fpathconf(fd.0, number))).or_raise(vm)
    }

    /// Return one of the system's strings, or None if it has no value.
    fn confstr(vm: &Vm, name: &Value) -> PyResult<Option<Ref<Str>>> {
        let number = OF_STRINGS.number_of(vm, name)?;
        // Its sign of failure is 0.
        let measure = || syscall!(confstr(number, std::ptr::null_mut(), 0)).map(|size| size as i64);
        let size = unambiguous(|| measure().ok().filter(|&size| size > 0).ok_or_else(krait_runtime::os::Errno::last));
        let Ok(size) = usize::try_from(size.or_raise(vm)?) else { return Ok(None) };
        let mut text = vec![0; size];
        syscall!(confstr(number, text.as_mut_ptr(), size)).check(vm)?;
        vm.decode_os(&terminated(&text)).map(Some)
    }
}
