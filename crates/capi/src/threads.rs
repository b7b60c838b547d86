//! Thread states, and the interpreter's lock.
//!
//! A state stays its thread's current one while it has let go of the lock. To C, it is then not *attached*.

use crate::boundary::*;
use crate::host::{admit_threads, host};
use krait_runtime::Interpreter;
use std::cell::{Cell, OnceCell};

/// `PyGILState_STATE`.
const WAS_ATTACHED: c_int = 0;
const WAS_DETACHED: c_int = 1;

#[derive(Default)]
struct ThreadDict(OnceCell<Ref<Dict>>);

#[derive(Default)]
struct InterpreterDict(OnceCell<Ref<Dict>>);

/// The number of a thread state, and for an interpreter the last that it has given out.
#[derive(Default)]
struct Serial(Cell<u64>);

pub fn attached<'a>() -> Option<&'a Vm> {
    Vm::try_current().filter(|vm| vm.holds_lock())
}

/// Runs `wait` without the interpreter's lock, if the thread has it.
pub fn detached<R>(wait: impl FnOnce() -> R) -> R {
    match attached() {
        Some(vm) => vm.blocking(wait),
        None => wait(),
    }
}

fn require_attached<'a>(function: &str) -> &'a Vm {
    attached().unwrap_or_else(|| {
        krait_runtime::complain!(
            "Fatal Python error: {function}: the function must be called with the GIL held, after Python \
             initialization and before Python finalization, but the GIL is released (the current Python thread state \
             is NULL)"
        );
        std::process::abort()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThreadState_GetUnchecked() -> *const Vm {
    attached().map_or(null(), std::ptr::from_ref)
}

#[unsafe(no_mangle)]
pub extern "C" fn _PyThreadState_GetCurrent() -> *const Vm {
    PyThreadState_GetUnchecked()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThreadState_Get() -> *const Vm {
    require_attached("PyThreadState_Get")
}

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_SaveThread() -> *const Vm {
    let vm = require_attached("PyEval_SaveThread");
    if !vm.threads().is_shared() {
        admit_threads(vm);
    }
    vm.release_lock();
    vm
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyEval_RestoreThread(state: *const Vm) {
    Vm::resume(state.cast_mut());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyEval_AcquireThread(state: *const Vm) {
    PyEval_RestoreThread(state);
}

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_ReleaseThread(_state: *const Vm) {
    PyEval_SaveThread();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyEval_AcquireLock() {
    PyEval_RestoreThread(Vm::current());
}

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_ReleaseLock() {
    PyEval_SaveThread();
}

/// The lock exists from the start.
#[unsafe(no_mangle)]
pub extern "C" fn PyEval_InitThreads() {}

#[unsafe(no_mangle)]
pub extern "C" fn PyEval_ThreadsInitialized() -> c_int {
    1
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_Swap(state: *const Vm) -> *const Vm {
    let old = attached().map_or(null(), |_| PyEval_SaveThread());
    if !state.is_null() {
        PyEval_RestoreThread(state);
    }
    old
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_New(interpreter: *const Interpreter) -> *const Vm {
    attached().filter(|vm| std::ptr::eq(vm.interpreter(), interpreter)).inspect(|vm| admit_threads(vm));
    Box::into_raw(Vm::for_visitor(&*interpreter))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_Clear(state: *const Vm) {
    (*state).clear();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_DeleteCurrent() {
    Box::from_raw(PyThreadState_Get().cast_mut()).dismiss();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_Delete(state: *const Vm) {
    if attached().is_some_and(|vm| std::ptr::eq(vm.interpreter(), (*state).interpreter())) {
        return Box::from_raw(state.cast_mut()).dismiss();
    }
    let own = Vm::try_current().filter(|&own| !std::ptr::eq(own, state));
    let old = PyThreadState_Swap(state);
    PyThreadState_DeleteCurrent();
    Vm::make_current(own);
    PyThreadState_Swap(old);
}

#[unsafe(no_mangle)]
pub extern "C" fn PyGILState_GetThisThreadState() -> *const Vm {
    Vm::try_current().map_or(null(), std::ptr::from_ref)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyGILState_Check() -> c_int {
    attached().is_some().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyGILState_Ensure() -> c_int {
    let was_attached = attached().is_some();
    let state = PyGILState_GetThisThreadState().as_ref().unwrap_or_else(|| {
        let made = host().as_ref().map(|host| Box::leak(Vm::for_visitor(host.0.interpreter())));
        // As in CPython, a thread that comes after the end never returns.
        made.inspect(|state| state.c_entries.set(0)).unwrap_or_else(|| {
            loop {
                std::thread::park();
            }
        })
    });
    if !was_attached {
        PyEval_RestoreThread(state);
    }
    state.c_entries.update(|count| count + 1);
    if was_attached { WAS_ATTACHED } else { WAS_DETACHED }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyGILState_Release(before: c_int) {
    let vm = require_attached("PyGILState_Release");
    if vm.c_entries.get() == 1 {
        // Finalisers may come and go through here, so the count falls only afterwards.
        return PyThreadState_DeleteCurrent();
    }
    vm.c_entries.update(|count| count - 1);
    if before == WAS_DETACHED {
        PyEval_SaveThread();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThreadState_GetInterpreter(state: *const Vm) -> *const Interpreter {
    (*state).interpreter()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThreadState_GetDict() -> Ptr {
    attached().map_or(null_mut(), |vm| lend(vm, vm.thread_state::<ThreadDict>().0.get_or_init(|| Dict::new(vm))))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyInterpreterState_Main() -> *const Interpreter {
    host().map_or(null(), |host| host.0.interpreter())
}

/// C is shown only the host.
#[unsafe(no_mangle)]
pub extern "C" fn PyInterpreterState_Head() -> *const Interpreter {
    PyInterpreterState_Main()
}

#[unsafe(no_mangle)]
pub extern "C" fn PyInterpreterState_Next(_interpreter: *const Interpreter) -> *const Interpreter {
    null()
}

/// The states of the caller's interpreter, newest first.
fn all_states(vm: &Vm) -> impl Iterator<Item = *const Vm> {
    let mut states = Vec::new();
    vm.for_each_thread(|_, state| states.push(std::ptr::from_ref(state)));
    states.into_iter().rev()
}

c_api! { vm =>
    fn PyInterpreterState_ThreadHead(interpreter: *const Interpreter) -> *const Vm {
        Ok(all_states(vm).next().filter(|_| std::ptr::eq(vm.interpreter(), interpreter)).unwrap_or(null()))
    }
    fn PyThreadState_Next(state: *const Vm) -> *const Vm {
        Ok(all_states(vm).skip_while(|&other| other != state).nth(1).unwrap_or(null()))
    }
    fn PyInterpreterState_GetDict(interpreter: *const Interpreter) -> Ptr {
        let dict = || lend(vm, vm.state::<InterpreterDict>().0.get_or_init(|| Dict::new(vm)));
        Ok(if std::ptr::eq(vm.interpreter(), interpreter) { dict() } else { null_mut() })
    }
    fn PyThreadState_GetID(state: *const Vm) -> u64 {
        let (own, last) = (&(*state).thread_state::<Serial>().0, &vm.state::<Serial>().0);
        if own.get() == 0 {
            last.update(|last| last + 1);
            own.set(last.get());
        }
        Ok(own.get())
    }
    fn PyThreadState_GetFrame(state: *const Vm) -> Option<Value> {
        Ok((*state).current_frame().map(|frame| frame.object(vm)))
    }
    fn PyThreadState_EnterTracing(state: *const Vm) -> () {
        krait_interp::observe::hooks::pause(vm, &*state, 1);
        Ok(())
    }
    fn PyThreadState_LeaveTracing(state: *const Vm) -> () {
        krait_interp::observe::hooks::pause(vm, &*state, -1);
        Ok(())
    }
}
