//! Extension modules that are part of the host program.

use crate::boundary::*;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub type Initialiser = unsafe extern "C" fn() -> Ptr;

#[repr(C)]
pub struct Inittab {
    name: *const c_char,
    initialise: Option<Initialiser>,
}

fn modules() -> MutexGuard<'static, Vec<(String, Initialiser)>> {
    static MODULES: Mutex<Vec<(String, Initialiser)>> = Mutex::new(Vec::new());
    MODULES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn names() -> Vec<String> {
    modules().iter().map(|(name, _)| name.clone()).collect()
}

pub(crate) fn entry_point(name: &Str) -> Option<*mut c_void> {
    modules().iter().find(|(known, _)| name.text() == &**known).map(|&(_, initialise)| initialise as *mut c_void)
}

/// A host adds its modules again before each initialisation.
pub fn forget() {
    modules().clear();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyImport_AppendInittab(name: *const c_char, initialise: Initialiser) -> c_int {
    modules().push((CStr::from_ptr(name).to_string_lossy().into(), initialise));
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyImport_ExtendInittab(table: *mut Inittab) -> c_int {
    for entry in entries(table, |entry| entry.name.is_null()) {
        entry.initialise.map(|initialise| PyImport_AppendInittab(entry.name, initialise));
    }
    0
}
