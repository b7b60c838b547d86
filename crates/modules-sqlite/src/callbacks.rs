//! What the Python callables that SQLite calls are given, and what becomes of their results and exceptions.

use crate::errors::{DataError, ProgrammingError};
use crate::library::Call;
use crate::values;
use krait_runtime::prelude::*;
use libsqlite3_sys as ffi;
use std::cell::Cell;

/// Whether exceptions go to `sys.unraisablehook`.
#[derive(Default)]
pub struct Tracebacks(pub Cell<bool>);

#[cold]
fn report(vm: &Vm, callable: &Value, error: Error) {
    if vm.state::<Tracebacks>().0.get() {
        let shown = vm.repr(callable).map_or_else(|_| callable.type_name().into(), |shown| shown.to_string());
        vm.write_unraisable(error, Some(&format!("Exception ignored on sqlite3 callback {shown}")), None);
    }
}

/// Makes the statement fail.
#[cold]
fn fail(vm: &Vm, callable: &Value, call: &Call, error: Error, message: &str) {
    match () {
        () if error.is::<MemoryError>() => call.fail_for_memory(),
        () if error.is::<OverflowError>() => call.fail_for_size(),
        () => call.fail(message),
    }
    report(vm, callable, error);
}

/// Calls a function with SQLite's arguments, after `receiver` if there is one.
fn call_with_arguments(vm: &Vm, function: &Value, receiver: Option<Value>, call: &Call) -> PyResult {
    let arguments = call.arguments().map(|datum| values::to_python(vm, datum.ok_or_else(|| vm.memory_error())?));
    let (count, arguments) =
        (arguments.len() + usize::from(receiver.is_some()), receiver.map(Ok).into_iter().chain(arguments));
    let mut few = [const { Value::none() }; 4];
    let Some(few) = few.get_mut(..count) else { return vm.call(function, &arguments.collect::<PyResult<Vec<_>>>()?) };
    few.iter_mut().zip(arguments).try_for_each(|(place, argument)| argument.map(|argument| *place = argument))?;
    vm.call(function, few)
}

fn give(vm: &Vm, call: &Call, result: &Value) -> PyResult<()> {
    values::with_datum(vm, result, |datum| call.give(datum))?.ok_or_else(|| {
        error!(vm, ProgrammingError, "User-defined functions cannot return '{}' values to SQLite", result.type_name())
    })
}

pub fn scalar(vm: &Vm, function: &Value, call: &Call) {
    if let Err(error) = call_with_arguments(vm, function, None, call).and_then(|result| give(vm, call, &result)) {
        fail(vm, function, call, error, "user-defined function raised exception");
    }
}

/// The methods of an aggregate.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Step,
    Inverse,
    Value,
    Finalize,
}

/// `group` holds the instance of `class` for the rows in hand. A group without rows has none, and gives null.
pub fn aggregate(vm: &Vm, class: &Value, group: &Field<Option<Value>>, stage: Stage, call: &Call) {
    let blame = |error, method: &dyn std::fmt::Display, fault| {
        fail(vm, class, call, error, &format!("user-defined aggregate's '{method}' method {fault}"));
    };
    let instance = match if stage == Stage::Finalize { group.take() } else { group.get() } {
        Some(instance) => instance,
        None if stage == Stage::Finalize => return,
        None => match vm.call(class, &[]) {
            Ok(instance) => {
                group.set(Some(instance.clone()));
                instance
            }
            Err(error) => return blame(error, &"__init__", "raised error"),
        },
    };
    let name = match stage {
        Stage::Step => name!(vm, "step"),
        Stage::Inverse => name!(vm, "inverse"),
        Stage::Value => name!(vm, "value"),
        Stage::Finalize => name!(vm, "finalize"),
    };
    let result = match vm.load_method(&instance, name) {
        Ok((method, is_unbound)) => call_with_arguments(vm, &method, is_unbound.then_some(instance), call),
        Err(error) => return blame(error, name, "not defined"),
    };
    let has_result = matches!(stage, Stage::Value | Stage::Finalize);
    if let Err(error) = result.and_then(|result| if has_result { give(vm, call, &result) } else { Ok(()) }) {
        blame(error, name, "raised error");
    }
}

/// A callback that cannot fail its statement has a result to fall back on.
fn or_report<T>(vm: &Vm, callable: &Value, fallback: T, outcome: PyResult<T>) -> T {
    outcome.map_err(|error| report(vm, callable, error)).unwrap_or(fallback)
}

pub fn collate(vm: &Vm, callable: &Value, [left, right]: [&[u8]; 2]) -> i32 {
    let compare =
        || vm.to_clamped_isize(&vm.call(callable, &[values::text(vm, left)?.into(), values::text(vm, right)?.into()])?);
    or_report(vm, callable, 0, compare()).signum() as i32
}

pub fn authorize(vm: &Vm, callable: &Value, action: i32, details: [Option<&[u8]>; 4]) -> i32 {
    let ask = || {
        let details =
            details.map(|detail| detail.map_or(Ok(Value::none()), |text| values::text(vm, text).map(Value::from)));
        let verdict =
            vm.call(callable, &[Ok(action.into_value(vm))].into_iter().chain(details).collect::<PyResult<Vec<_>>>()?)?;
        if verdict.is_a::<Int>() { vm.convert(&verdict) } else { Ok(ffi::SQLITE_DENY) }
    };
    or_report(vm, callable, ffi::SQLITE_DENY, ask())
}

pub fn should_interrupt(vm: &Vm, callable: &Value) -> bool {
    or_report(vm, callable, true, vm.call(callable, &[]).and_then(|answer| vm.is_true(&answer)))
}

pub fn trace(vm: &Vm, callable: &Value, with_values: Option<&[u8]>, plain: &[u8]) {
    if with_values.is_none() {
        report(vm, callable, error!(vm, DataError, "Expanded SQL string exceeds the maximum string length"));
    }
    let traced = values::text(vm, with_values.unwrap_or(plain)).and_then(|sql| vm.call(callable, &[sql.into()]));
    or_report(vm, callable, (), traced.map(drop));
}
