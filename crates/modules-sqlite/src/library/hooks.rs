//! The Python objects that SQLite holds, and the callbacks that are not SQL functions.

use super::relocked;
use super::{Turn, ffi, optional_text};
use crate::callbacks;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::rc::{Rc, Weak};

/// A callable that SQLite has a pointer to. The collector can empty it.
pub struct Callback(Field<Value>);

impl Callback {
    /// # Safety
    /// `data` is from [`Callbacks::lend`] or [`Callbacks::install`], and the caller has the interpreter lock.
    pub(super) unsafe fn callable(data: *mut c_void) -> Value {
        // SAFETY: the caller's promise. The copy outlasts a callable that replaces itself.
        unsafe { &*data.cast::<Self>() }.0.get()
    }

    pub(super) unsafe extern "C" fn release(data: *mut c_void) {
        // SAFETY: SQLite gives back, once, what `lend` has given it.
        relocked(|_| drop(unsafe { Rc::from_raw(data.cast::<Self>()) }));
    }
}

#[derive(Clone, Copy)]
enum Hook {
    Authorizer,
    Progress,
    Trace,
}

/// All of a database's callbacks.
#[derive(Default)]
pub struct Callbacks {
    /// Functions and collations, which SQLite owns.
    lent: RefCell<Vec<Weak<Callback>>>,
    /// They stay at one address, because SQLite may call one again just after it has been replaced.
    hooks: Box<[Callback; 3]>,
    has_collations: Cell<bool>,
}

impl Default for Callback {
    fn default() -> Self {
        Self(Value::none().into())
    }
}

impl Callbacks {
    pub(super) fn lend(&self, callable: Value) -> *mut c_void {
        let (callback, mut lent) = (Rc::new(Callback(callable.into())), self.lent.borrow_mut());
        if lent.len() == lent.capacity() {
            lent.retain(|callback| callback.strong_count() > 0);
        }
        lent.push(Rc::downgrade(&callback));
        Rc::into_raw(callback).cast_mut().cast()
    }

    fn install(&self, hook: Hook, callable: Option<&Value>) -> *mut c_void {
        let callback = &self.hooks[hook as usize];
        callback.0.set(callable.cloned().unwrap_or_default());
        std::ptr::from_ref(callback).cast_mut().cast()
    }

    pub(super) fn has_collations(&self) -> bool {
        self.has_collations.get()
    }
}

impl Trace for Callbacks {
    fn trace(&self, visitor: &mut Visitor) {
        self.hooks.iter().for_each(|hook| hook.0.trace(visitor));
        self.lent.borrow().iter().filter_map(Weak::upgrade).for_each(|callback| callback.0.trace(visitor));
    }

    fn clear_references(&self) {
        let lent: Vec<_> = self.lent.borrow().iter().filter_map(Weak::upgrade).collect();
        self.hooks.iter().chain(lent.iter().map(Rc::as_ref)).for_each(|callback| callback.0.clear_references());
    }
}

/// Calls `respond` with a hook's callable, unless that has been removed.
///
/// # Safety
/// `data` is from [`Callbacks::install`] or [`Callbacks::lend`].
unsafe fn consult<R>(data: *mut c_void, respond: impl FnOnce(&Vm, &Value) -> R) -> Option<R> {
    // SAFETY: the caller's promise.
    relocked(|vm| unsafe { Callback::callable(data) }.unless_none().map(|callable| respond(vm, &callable))).flatten()
}

unsafe extern "C" fn authorize(
    data: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    schema: *const c_char,
    trigger: *const c_char,
) -> c_int {
    // SAFETY: SQLite passes our data, and strings that are null or terminated.
    unsafe {
        let details = [first, second, schema, trigger].map(|text| optional_text(text));
        consult(data, |vm, callable| callbacks::authorize(vm, callable, action, details)).unwrap_or(ffi::SQLITE_DENY)
    }
}

unsafe extern "C" fn report_progress(data: *mut c_void) -> c_int {
    // SAFETY: SQLite passes our data.
    unsafe { consult(data, callbacks::should_interrupt) }.unwrap_or(false).into()
}

unsafe extern "C" fn trace(_event: c_uint, data: *mut c_void, statement: *mut c_void, sql: *mut c_void) -> c_int {
    // SAFETY: for this event SQLite passes our data, a statement and its SQL. The expansion is null or ours to free.
    unsafe {
        let expanded = ffi::sqlite3_expanded_sql(statement.cast());
        let (with_values, plain) = (optional_text(expanded), optional_text(sql.cast()).unwrap_or_default());
        consult(data, |vm, callable| callbacks::trace(vm, callable, with_values, plain));
        ffi::sqlite3_free(expanded.cast());
    }
    0
}

unsafe extern "C" fn collate(
    data: *mut c_void,
    left_length: c_int,
    left: *const c_void,
    right_length: c_int,
    right: *const c_void,
) -> c_int {
    // SAFETY: SQLite passes our data, and two strings with their lengths. An empty one may be null.
    unsafe {
        let pair = [(left, left_length), (right, right_length)].map(|(start, length)| {
            if length == 0 { &[][..] } else { std::slice::from_raw_parts(start.cast(), length as usize) }
        });
        consult(data, |vm, callable| callbacks::collate(vm, callable, pair)).unwrap_or(0)
    }
}

impl Turn<'_> {
    pub fn set_authorizer(&self, callable: Option<&Value>) -> PyResult<()> {
        let data = self.database.callbacks.install(Hook::Authorizer, callable);
        // SAFETY: the data lasts as long as the database. That goes for the next two methods too.
        self.check(unsafe { ffi::sqlite3_set_authorizer(self.raw(), callable.and(Some(authorize)), data) })
    }

    /// `period` is a number of SQLite's instructions.
    pub fn set_progress_handler(&self, callable: Option<&Value>, period: c_int) {
        let data = self.database.callbacks.install(Hook::Progress, callable);
        // SAFETY: as above.
        unsafe { ffi::sqlite3_progress_handler(self.raw(), period, callable.and(Some(report_progress)), data) }
    }

    pub fn set_tracer(&self, callable: Option<&Value>) {
        let data = self.database.callbacks.install(Hook::Trace, callable);
        // SAFETY: as above.
        unsafe { ffi::sqlite3_trace_v2(self.raw(), ffi::SQLITE_TRACE_STMT as _, callable.and(Some(trace)), data) };
    }

    /// `None` removes it.
    pub fn define_collation(&self, name: &CStr, callable: Option<&Value>) -> PyResult<()> {
        let callbacks = &self.database.callbacks;
        let data = callbacks.lend(callable.cloned().unwrap_or_default());
        callbacks.has_collations.set(true);
        // SAFETY: SQLite releases the data, except after a failure.
        unsafe {
            let (compare, release) = (callable.and(Some(collate as _)), Some(Callback::release as _));
            let status =
                ffi::sqlite3_create_collation_v2(self.raw(), name.as_ptr(), ffi::SQLITE_UTF8, data, compare, release);
            self.check(status).inspect_err(|_| Callback::release(data))
        }
    }
}
