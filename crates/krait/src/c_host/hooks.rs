//! The hooks that a host sets for the whole process, which it may do before there is an interpreter.

use krait_capi::boundary::*;
use krait_modules_io::OpenCodeHook;
use std::sync::{Mutex, MutexGuard, PoisonError};

type Py_AuditHookFunction = unsafe extern "C" fn(*const u8, Ptr, *mut c_void) -> c_int;
type Py_OpenCodeHookFunction = unsafe extern "C" fn(Ptr, *mut c_void) -> Ptr;

/// A function that a host has given for auditing.
#[builtin(name = "audit_hook")]
#[derive(Clone, Copy)]
struct Auditor {
    function: Py_AuditHookFunction,
    data: usize,
}

#[builtin]
impl Auditor {
    fn __call__(&self, vm: &Vm, event: &Str, arguments: &Value) -> PyResult<()> {
        let (event, data) = (event.utf8(vm)?.as_ptr(), std::ptr::with_exposed_provenance_mut(self.data));
        // SAFETY: the host has promised that it is such a hook. A string's UTF-8 ends in a zero.
        check(vm, unsafe { (self.function)(event, loan(vm, arguments).ptr(), data) }).map(drop)
    }
}

/// A function that a host has given for opening files of code.
#[builtin(name = "open_code_hook")]
#[derive(Clone, Copy)]
struct Opener {
    function: Py_OpenCodeHookFunction,
    data: usize,
}

#[builtin]
impl Opener {
    fn __call__(&self, vm: &Vm, path: &Value) -> PyResult {
        // SAFETY: the host has promised that it is such a hook.
        unsafe { receive(vm, (self.function)(loan(vm, path).ptr(), std::ptr::with_exposed_provenance_mut(self.data))) }
    }
}

struct Hooks {
    auditors: Vec<Auditor>,
    opener: Option<Opener>,
}

fn hooks() -> MutexGuard<'static, Hooks> {
    static HOOKS: Mutex<Hooks> = Mutex::new(Hooks { auditors: Vec::new(), opener: None });
    HOOKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives a new interpreter the hooks, and the modules that are linked into the host.
pub fn install(vm: &Vm) {
    let hooks = hooks();
    hooks.auditors.iter().for_each(|&auditor| vm.add_audit_hook(Ref::new(vm, auditor).into()));
    vm.state::<OpenCodeHook>().0.set(hooks.opener.map(|opener| Ref::new(vm, opener).into()));
    vm.state::<krait_modules_system::imp::Importer>().linked.replace(krait_capi::linked::names());
}

/// The hook for opening code outlasts a finalisation, as in CPython.
pub fn forget() {
    hooks().auditors.clear();
    krait_capi::linked::forget();
}

/// Gives C's result, for something that is done to the running interpreter if there is one.
fn if_running(action: impl FnOnce(&Vm) -> PyResult<()>) -> c_int {
    Vm::try_current().map_or(0, |_| from_c(action))
}

#[unsafe(no_mangle)]
pub extern "C" fn PySys_AddAuditHook(function: Py_AuditHookFunction, data: *mut c_void) -> c_int {
    let auditor = Auditor { function, data: data.expose_provenance() };
    let mut is_refused = false;
    let status = if_running(|vm| match vm.audit("sys.addaudithook", || vm.new_tuple([])) {
        Ok(()) => {
            vm.add_audit_hook(Ref::new(vm, auditor).into());
            Ok(())
        }
        Err(error) => {
            is_refused = true;
            error.catch::<RuntimeError, ()>().map(drop)
        }
    });
    hooks().auditors.extend((!is_refused).then_some(auditor));
    status
}

#[unsafe(no_mangle)]
pub extern "C" fn PyFile_SetOpenCodeHook(function: Py_OpenCodeHookFunction, data: *mut c_void) -> c_int {
    let (opener, is_taken) = (Opener { function, data: data.expose_provenance() }, hooks().opener.is_some());
    let status = if_running(|vm| {
        vm.audit("setopencodehook", || vm.new_tuple([]))?;
        if is_taken {
            raise!(vm, SystemError, "failed to change existing open_code hook");
        }
        vm.state::<OpenCodeHook>().0.set(Some(Ref::new(vm, opener).into()));
        Ok(())
    });
    if status < 0 || is_taken {
        return -1;
    }
    hooks().opener = Some(opener);
    0
}
