//! The *host*: the one live interpreter that threads started by C enter, and that may load any extension.
//!
//! Most extensions keep objects in statics. So other interpreters load only those that declare that they do not, and
//! an interpreter that has loaded any leaves its heap behind.

use crate::boundary::*;
use krait_runtime::object::{Trace, weak};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The state of the host's main thread.
#[derive(Clone, Copy)]
pub struct Host(pub &'static Vm);

// SAFETY: other threads use only the state's poll word and the address of its interpreter.
unsafe impl Send for Host {}

/// The state stays alive while this is locked.
pub fn host() -> MutexGuard<'static, Option<Host>> {
    static HOST: Mutex<Option<Host>> = Mutex::new(None);
    HOST.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Standing {
    is_prepared: Cell<bool>,
    admits_threads: Cell<bool>,
    has_loaded: Cell<bool>,
}

pub fn is_host(vm: &Vm) -> bool {
    host().is_some_and(|host| std::ptr::eq(host.0.interpreter(), vm.interpreter()))
}

/// Whether this is the first interpreter to run the module body at that address. The module's statics keep that one's objects.
pub fn claim(vm: &Vm, body: usize) -> bool {
    // The address of an interpreter that has loaded an extension is never reused.
    static CLAIMS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
    let own = std::ptr::from_ref(vm.interpreter()).addr();
    *CLAIMS.lock().unwrap_or_else(PoisonError::into_inner).entry(body).or_insert(own) == own
}

pub fn admit_threads(vm: &Vm) {
    if !vm.state::<Standing>().admits_threads.replace(true) {
        vm.entrance();
    }
}

/// Gets an interpreter ready for C code, and makes it the host if there is none, unless it is an isolated subinterpreter.
pub fn prepare(vm: &Vm) {
    if !vm.state::<Standing>().is_prepared.replace(true) {
        crate::classes::describe_core_classes(vm);
        crate::datetime::describe_classes(vm);
        admit_threads(vm);
    }
    if vm.isolation().check_multi_interp_extensions {
        return;
    }
    host().get_or_insert_with(|| {
        let mut main = std::ptr::from_ref(vm);
        vm.for_each_thread(|ident, thread| main = if ident == vm.threads().main_ident() { thread } else { main });
        // SAFETY: `retire` comes before the end of the main thread's state.
        Host(unsafe { &*main })
    });
}

pub fn note_loaded(vm: &Vm) {
    vm.state::<Standing>().has_loaded.set(true);
}

/// Whether the interpreter has loaded an extension, so that its heap must outlive it.
pub fn has_loaded_extensions(vm: &Vm) -> bool {
    vm.state::<Standing>().has_loaded.get()
}

/// Makes way for a later interpreter, which may be handed what extensions have kept of this one.
///
/// # Safety
/// The interpreter has been finalised, and runs no more code.
pub unsafe fn retire(vm: &Vm) {
    host().take_if(|host| std::ptr::eq(host.0.interpreter(), vm.interpreter()));
    if vm.state::<Standing>().admits_threads.take() {
        vm.close_entrance();
    }
    if has_loaded_extensions(vm) {
        // A later interpreter would not know to clear a weak reference when it released the referent.
        let objects = vm.collector().objects(vm);
        objects.iter().filter_map(weak::as_reference).for_each(|reference| reference.link.clear_references());
        drop(objects);
        vm.disown_interned_strings();
    }
}
