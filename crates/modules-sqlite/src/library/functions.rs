//! SQL functions: scalar, aggregate and window functions in Python, and numeric ones in Rust.

use super::relocked;
use super::{Callback, Datum, Turn, ffi};
use crate::callbacks::{self, Stage};
use krait_runtime::prelude::*;
use std::ffi::{CStr, c_int};

type Context = *mut ffi::sqlite3_context;
type Values = *mut *mut ffi::sqlite3_value;

#[derive(Clone, Copy)]
pub enum FunctionKind {
    Scalar { is_deterministic: bool },
    Aggregate,
    Window,
}

/// A function of numbers. It gives null if any argument is not one, and cannot be read as one.
pub struct NumericFunction {
    pub name: &'static CStr,
    /// At most two.
    pub arity: c_int,
    pub compute: fn(&[Datum]) -> Datum<'static>,
}

/// A call that SQLite is making to a function.
pub struct Call<'a> {
    context: Context,
    arguments: &'a [*mut ffi::sqlite3_value],
}

impl Call<'_> {
    /// # Safety
    /// These are what SQLite has passed to a function, and the result does not outlive that.
    unsafe fn new(context: Context, count: c_int, values: Values) -> Self {
        // SAFETY: the caller's promise.
        let arguments = if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(values, count as usize) } };
        Self { context, arguments }
    }

    /// Each is `None` if memory ran out.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = Option<Datum<'_>>> {
        // SAFETY: the values last as long as the call, and reading one as its own kind does not move it.
        self.arguments.iter().map(|&value| unsafe { Datum::read(value) })
    }

    pub fn give(&self, result: Datum) {
        // SAFETY: the call is in progress. That goes for the rest of these methods too.
        unsafe { result.give(self.context) }
    }

    pub fn fail(&self, message: &str) {
        // SAFETY: as above. SQLite copies the message.
        unsafe { ffi::sqlite3_result_error(self.context, message.as_ptr().cast(), message.len() as c_int) }
    }

    pub fn fail_for_memory(&self) {
        // SAFETY: as above.
        unsafe { ffi::sqlite3_result_error_nomem(self.context) }
    }

    pub fn fail_for_size(&self) {
        // SAFETY: as above.
        unsafe { ffi::sqlite3_result_error_toobig(self.context) }
    }
}

unsafe extern "C" fn call_scalar(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite is calling a function that `define_function` has registered.
    relocked(|vm| unsafe {
        callbacks::scalar(vm, &Callback::callable(ffi::sqlite3_user_data(context)), &Call::new(context, count, values))
    });
}

/// # Safety
/// SQLite is calling an aggregate that `define_function` has registered.
unsafe fn run_aggregate(stage: Stage, context: Context, count: c_int, values: Values) {
    // SAFETY: the caller's promise. A group's memory starts as zeros, which is an empty field, and stays until the
    // last stage, which empties it.
    relocked(|vm| unsafe {
        let (call, size) = (Call::new(context, count, values), size_of::<Field<Option<Value>>>() as c_int);
        match ffi::sqlite3_aggregate_context(context, size).cast::<Field<Option<Value>>>().as_ref() {
            Some(instance) => {
                callbacks::aggregate(vm, &Callback::callable(ffi::sqlite3_user_data(context)), instance, stage, &call)
            }
            None => call.fail_for_memory(),
        }
    });
}

unsafe extern "C" fn add_row(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite is the caller. That goes for the next three functions too.
    unsafe { run_aggregate(Stage::Step, context, count, values) }
}

unsafe extern "C" fn remove_row(context: Context, count: c_int, values: Values) {
    // SAFETY: as above.
    unsafe { run_aggregate(Stage::Inverse, context, count, values) }
}

unsafe extern "C" fn give_value(context: Context) {
    // SAFETY: as above.
    unsafe { run_aggregate(Stage::Value, context, 0, std::ptr::null_mut()) }
}

unsafe extern "C" fn finalize(context: Context) {
    // SAFETY: as above.
    unsafe { run_aggregate(Stage::Finalize, context, 0, std::ptr::null_mut()) }
}

unsafe extern "C" fn call_numeric(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite is calling a function that `define_numeric` has registered.
    unsafe {
        let (call, mut numbers) = (Call::new(context, count, values), [Datum::Null; 2]);
        for (number, &value) in numbers.iter_mut().zip(call.arguments) {
            *number = match ffi::sqlite3_value_numeric_type(value) {
                ffi::SQLITE_INTEGER => Datum::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Datum::Real(ffi::sqlite3_value_double(value)),
                _ => return,
            };
        }
        let function = &*ffi::sqlite3_user_data(context).cast::<NumericFunction>();
        call.give((function.compute)(&numbers[..call.arguments.len()]));
    }
}

impl Turn<'_> {
    /// `None` removes the function. An arity of -1 is any.
    pub fn define_function(
        &self,
        name: &CStr,
        arity: c_int,
        kind: FunctionKind,
        callable: Option<&Value>,
    ) -> PyResult<()> {
        let data = self.database.callbacks.lend(callable.cloned().unwrap_or_default());
        let (raw, name, release) = (self.raw(), name.as_ptr(), Some(Callback::release as _));
        // SAFETY: SQLite releases the data, even after a failure.
        self.check(unsafe {
            match kind {
                FunctionKind::Scalar { is_deterministic } => {
                    let flags = ffi::SQLITE_UTF8 | if is_deterministic { ffi::SQLITE_DETERMINISTIC } else { 0 };
                    ffi::sqlite3_create_function_v2(
                        raw,
                        name,
                        arity,
                        flags,
                        data,
                        callable.and(Some(call_scalar)),
                        None,
                        None,
                        release,
                    )
                }
                FunctionKind::Aggregate | FunctionKind::Window => {
                    let window = callable.filter(|_| matches!(kind, FunctionKind::Window));
                    let (step, last) = (callable.and(Some(add_row as _)), callable.and(Some(finalize as _)));
                    let (value, inverse) = (window.and(Some(give_value as _)), window.and(Some(remove_row as _)));
                    ffi::sqlite3_create_window_function(
                        raw,
                        name,
                        arity,
                        ffi::SQLITE_UTF8,
                        data,
                        step,
                        last,
                        value,
                        inverse,
                        release,
                    )
                }
            }
        })
    }

    pub fn define_numeric(&self, function: &'static NumericFunction) -> PyResult<()> {
        let (name, data) = (function.name.as_ptr(), std::ptr::from_ref(function).cast_mut().cast());
        let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_INNOCUOUS;
        // SAFETY: the data is static.
        self.check(unsafe {
            ffi::sqlite3_create_function_v2(
                self.raw(),
                name,
                function.arity,
                flags,
                data,
                Some(call_numeric),
                None,
                None,
                None,
            )
        })
    }
}
