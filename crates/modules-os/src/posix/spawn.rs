//! `posix_spawn`, which starts a program without forking.
#![allow(unsafe_code)]

use super::{Strings, scheduling};
use crate::OrRaise;
use krait_runtime::os::{self, OsPath, numbered};
use krait_runtime::{prelude::*, syscall};
use libc::{c_int, pid_t, posix_spawn_file_actions_t, posix_spawnattr_t};

const OPEN: c_int = 0;
const CLOSE: c_int = 1;
const DUP2: c_int = 2;

/// Calls a function of the C library's that returns an error number.
macro_rules! request {
    ($vm:expr, $($call:tt)*) => { numbered(syscall!($($call)*)).or_raise($vm) };
}

/// What the child does to its descriptors.
struct FileActions(posix_spawn_file_actions_t);

impl FileActions {
    fn of(vm: &Vm, actions: Option<&Value>) -> PyResult<Self> {
        let mut raw = os::zeroed();
        request!(vm, posix_spawn_file_actions_init(&mut raw))?;
        let mut this = Self(raw);
        if let Some(actions) = actions {
            if !vm.is_iterable(actions) {
                raise!(vm, TypeError, "file_actions must be a sequence or None");
            }
            vm.collect(actions)?.iter().try_for_each(|action| this.add(vm, action))?;
        }
        Ok(this)
    }

    fn add(&mut self, vm: &Vm, action: &Value) -> PyResult<()> {
        let Some((kind, arguments)) = action.downcast::<Tuple>().and_then(|action| action.split_first()) else {
            raise!(vm, TypeError, "Each file_actions element must be a non-empty tuple")
        };
        let (raw, number) = (&mut self.0, |value| vm.convert::<c_int>(value));
        match (number(kind)?, arguments) {
            (OPEN, [descriptor, path, flags, mode]) => {
                let (descriptor, path, flags, mode) =
                    (number(descriptor)?, OsPath::new(vm, path)?, number(flags)?, number(mode)?);
                request!(vm, posix_spawn_file_actions_addopen(raw, descriptor, path.as_ptr(), flags, mode as _))
            }
            (CLOSE, [descriptor]) => request!(vm, posix_spawn_file_actions_addclose(raw, number(descriptor)?)),
            (DUP2, [old, new]) => request!(vm, posix_spawn_file_actions_adddup2(raw, number(old)?, number(new)?)),
            (OPEN, _) => raise!(vm, TypeError, "An open file_action tuple must have 5 elements"),
            (CLOSE, _) => raise!(vm, TypeError, "A close file_action tuple must have 2 elements"),
            (DUP2, _) => raise!(vm, TypeError, "A dup2 file_action tuple must have 3 elements"),
            _ => raise!(vm, TypeError, "Unknown file_actions identifier"),
        }
    }
}

impl Drop for FileActions {
    fn drop(&mut self) {
        _ = syscall!(posix_spawn_file_actions_destroy(&mut self.0));
    }
}

/// The keyword arguments that describe the new process.
struct Options<'a> {
    file_actions: Option<&'a Value>,
    group: Option<pid_t>,
    resets_ids: bool,
    starts_session: bool,
    blocked_signals: Option<&'a Value>,
    default_signals: Option<&'a Value>,
    scheduler: Option<&'a Value>,
}

impl Options<'_> {
    /// They own no memory on Linux, so they need no destroying.
    fn attributes(&self, vm: &Vm, function: &str) -> PyResult<posix_spawnattr_t> {
        let (mut raw, mut flags) = (os::zeroed(), 0);
        request!(vm, posix_spawnattr_init(&mut raw))?;
        if let Some(group) = self.group {
            request!(vm, posix_spawnattr_setpgroup(&mut raw, group))?;
            flags |= libc::POSIX_SPAWN_SETPGROUP;
        }
        if let Some(signals) = self.blocked_signals {
            request!(vm, posix_spawnattr_setsigmask(&mut raw, &os::signal_set(vm, signals)?))?;
            flags |= libc::POSIX_SPAWN_SETSIGMASK;
        }
        if let Some(signals) = self.default_signals {
            request!(vm, posix_spawnattr_setsigdefault(&mut raw, &os::signal_set(vm, signals)?))?;
            flags |= libc::POSIX_SPAWN_SETSIGDEF;
        }
        match self.scheduler.map(|scheduler| scheduler.downcast::<Tuple>().map(|pair| &pair[..])) {
            None => {}
            Some(None) => raise!(vm, TypeError, "{function}: scheduler must be a tuple or None"),
            Some(Some([policy, parameters])) => {
                request!(vm, posix_spawnattr_setschedparam(&mut raw, &scheduling::parameters_of(vm, parameters)?))?;
                flags |= libc::POSIX_SPAWN_SETSCHEDPARAM;
                if !policy.is_none() {
                    request!(vm, posix_spawnattr_setschedpolicy(&mut raw, vm.convert(policy)?))?;
                    flags |= libc::POSIX_SPAWN_SETSCHEDULER;
                }
            }
            Some(Some(_)) => raise!(vm, TypeError, "{function}: scheduler tuple must have two elements"),
        }
        flags |= if self.resets_ids { libc::POSIX_SPAWN_RESETIDS } else { 0 };
        flags |= if self.starts_session { libc::POSIX_SPAWN_SETSID as c_int } else { 0 };
        request!(vm, posix_spawnattr_setflags(&mut raw, flags as _)).map(|()| raw)
    }
}

fn spawn(vm: &Vm, searches_path: bool, path: OsPath, argv: &Value, env: &Value, options: Options) -> PyResult<pid_t> {
    let function = if searches_path { "posix_spawnp" } else { "posix_spawn" };
    let arguments = Strings::arguments(vm, &format!("{function}: argv"), argv)?;
    let environment = match env {
        _ if env.is_none() => None,
        _ if vm.is_mapping(env) => Some(Strings::environment(vm, env)?),
        _ => raise!(vm, TypeError, "{function}: environment must be a mapping object or None"),
    };
    let (actions, attributes) = (FileActions::of(vm, options.file_actions)?, options.attributes(vm, function)?);
    vm.audit("os.posix_spawn", || (&path.object, argv, env))?;
    let (mut child, start) = (0, if searches_path { libc::posix_spawnp } else { libc::posix_spawn });
    // SAFETY: the lists end with null. The interpreter lock is kept, so `putenv` does not change the environment.
    let status = unsafe {
        let environment = environment.as_ref().map_or(environ, Strings::as_ptr);
        start(&mut child, path.as_ptr(), &actions.0, &attributes, arguments.as_ptr().cast(), environment.cast())
    };
    numbered(Ok(status)).map(|()| child).map_err(|errno| errno.about(vm, &[&path.object]))
}

unsafe extern "C" {
    static mut environ: *const *const libc::c_char;
}

macro_rules! entry_points {
    ($($(#[doc = $doc:tt])* $name:ident($searches_path:literal);)*) => {
        #[builtin]
        pub mod functions {
            const POSIX_SPAWN_OPEN: c_int = OPEN;
            const POSIX_SPAWN_CLOSE: c_int = CLOSE;
            const POSIX_SPAWN_DUP2: c_int = DUP2;

            $(
                $(#[doc = $doc])*
                #[signature(path, argv, env, /, *, file_actions = None, setpgroup = None, resetids = False,
                    setsid = False, setsigmask = (), setsigdef = (), scheduler = None)]
                fn $name(
                    vm: &Vm,
                    path: OsPath,
                    argv: &Value,
                    env: &Value,
                    file_actions: Option<&Value>,
                    group: Option<pid_t>,
                    resets_ids: bool,
                    starts_session: bool,
                    blocked_signals: Option<&Value>,
                    default_signals: Option<&Value>,
                    scheduler: Option<&Value>,
                ) -> PyResult<pid_t> {
                    let options = Options {
                        file_actions, group, resets_ids, starts_session, blocked_signals, default_signals, scheduler,
                    };
                    spawn(vm, $searches_path, path, argv, env, options)
                }
            )*
        }
    };
}

entry_points! {
    /// Start a program in a new process, and return the process's id. An env of None is the present environment.
    posix_spawn(false);
    /// Like posix_spawn(), but look for the program in PATH.
    posix_spawnp(true);
}
