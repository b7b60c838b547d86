//! The methods that add to what a connection does: functions, collations, hooks and loadable extensions.

use super::Connection;
use crate::Name;
use crate::errors::{OperationalError, ProgrammingError};
use crate::library::FunctionKind;
use krait_runtime::native::Signature;
use krait_runtime::prelude::*;
use libsqlite3_sys as ffi;

/// A method whose first parameters can still be named, with a warning.
struct Method {
    signature: Signature,
    deprecated: usize,
}

impl Method {
    const fn new(name: &'static str, parameters: &'static [&'static str], required: usize, deprecated: usize) -> Self {
        let signature = Signature::optional("Connection", parameters);
        Self {
            signature: Signature { name, positional: required, required: (1 << required) - 1, ..signature },
            deprecated,
        }
    }

    /// An argument that is left out is `None`.
    fn bind<'a, const N: usize>(&self, vm: &Vm, args: Args<'a>) -> PyResult<[&'a Value; N]> {
        let bound = self.signature.bind(vm, args)?;
        if args.positional().len() < self.deprecated {
            let (plural, names) = match &self.signature.parameters[..self.deprecated] {
                [first, second, third] => ("s", format!("'{first}', '{second}' and '{third}'")),
                only => ("", format!("'{}'", only[0])),
            };
            let message = format!(
                "Passing keyword argument{plural} {names} to _sqlite3.Connection.{}() is deprecated. \
                Parameter{plural} {names} will become positional-only in Python 3.15.",
                self.signature.name
            );
            vm.warn(DeprecationWarning::class(), &message, 1)?;
        }
        Ok(bound.map(|argument| argument.unwrap_or(Value::none_ref())))
    }
}

const CREATE_FUNCTION: Method = Method::new("create_function", &["name", "narg", "func", "deterministic"], 3, 3);
const CREATE_AGGREGATE: Method = Method::new("create_aggregate", &["name", "n_arg", "aggregate_class"], 3, 3);
const CREATE_WINDOW: Method = Method::new("create_window_function", &["name", "num_params", "aggregate_class"], 3, 0);
const SET_AUTHORIZER: Method = Method::new("set_authorizer", &["authorizer_callback"], 1, 1);
const SET_PROGRESS_HANDLER: Method = Method::new("set_progress_handler", &["progress_handler", "n"], 2, 1);
const SET_TRACE_CALLBACK: Method = Method::new("set_trace_callback", &["trace_callback"], 1, 1);

fn given(value: &Value) -> Option<&Value> {
    (!value.is_none()).then_some(value)
}

impl Connection {
    fn define(
        &self,
        vm: &Vm,
        method: &Method,
        [name, arity, callable]: [&Value; 3],
        kind: FunctionKind,
    ) -> PyResult<()> {
        let signature = &method.signature;
        let (Name(name), arity) = (signature.convert(vm, 0, name)?, signature.convert(vm, 1, arity)?);
        self.during_turn(vm, |turn| {
            let most = turn.limit(ffi::SQLITE_LIMIT_FUNCTION_ARG, -1).unwrap_or(0);
            if !(-1..=most).contains(&arity) {
                raise!(
                    vm,
                    ProgrammingError,
                    "'{}' must be between -1 and {most}, not {arity}",
                    signature.parameters[1]
                );
            }
            turn.define_function(&name, arity, kind, given(callable)).map_err(|cause| match kind {
                FunctionKind::Scalar { .. } => error!(vm, OperationalError, "Error creating function").during(cause),
                FunctionKind::Aggregate => error!(vm, OperationalError, "Error creating aggregate").during(cause),
                FunctionKind::Window => cause,
            })
        })
    }
}

#[builtin(EXTENSION)]
impl Connection {
    /// Define an SQL function, or remove one if func is None. narg is -1 for any number of arguments.
    #[text_signature("($self, /, name, narg, func, *, deterministic=False)")]
    fn create_function(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let [name, arity, function, is_deterministic] = CREATE_FUNCTION.bind(vm, args)?;
        let kind = FunctionKind::Scalar { is_deterministic: vm.is_true(is_deterministic)? };
        self.define(vm, &CREATE_FUNCTION, [name, arity, function], kind)
    }

    /// Define an aggregate by a class that has step() and finalize().
    #[text_signature("($self, /, name, n_arg, aggregate_class)")]
    fn create_aggregate(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.define(vm, &CREATE_AGGREGATE, CREATE_AGGREGATE.bind(vm, args)?, FunctionKind::Aggregate)
    }

    /// Define a window function by a class that has step(), inverse(), value() and finalize().
    fn create_window_function(
        &self,
        vm: &Vm,
        name: &Value,
        num_params: &Value,
        aggregate_class: &Value,
    ) -> PyResult<()> {
        self.define(vm, &CREATE_WINDOW, [name, num_params, aggregate_class], FunctionKind::Window)
    }

    /// Define an order of strings by a function that compares two, or remove one if callback is None.
    fn create_collation(&self, vm: &Vm, name: Name, callback: &Value) -> PyResult<()> {
        self.during_turn(vm, |turn| match given(callback) {
            Some(callback) if !vm.is_callable(callback) => raise!(vm, TypeError, "parameter must be callable"),
            callback => turn.define_collation(&name.0, callback),
        })
    }

    /// Have a function allow, deny or ignore each action as statements are compiled.
    #[text_signature("($self, /, authorizer_callback)")]
    fn set_authorizer(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let [callback] = SET_AUTHORIZER.bind(vm, args)?;
        self.during_turn(vm, |turn| turn.set_authorizer(given(callback)))
    }

    /// Have a function called after every n of SQLite's instructions. A true result interrupts the query.
    #[text_signature("($self, /, progress_handler, n)")]
    fn set_progress_handler(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let [callback, period] = SET_PROGRESS_HANDLER.bind(vm, args)?;
        let period = vm.convert(period)?;
        self.session(vm)?.database.enter(vm).map(|turn| turn.set_progress_handler(given(callback), period))
    }

    /// Have a function called with the SQL of each statement that runs.
    #[text_signature("($self, /, trace_callback)")]
    fn set_trace_callback(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let [callback] = SET_TRACE_CALLBACK.bind(vm, args)?;
        self.session(vm)?.database.enter(vm).map(|turn| turn.set_tracer(given(callback)))
    }

    /// Choose whether SQLite may load shared libraries.
    fn enable_load_extension(this: &Obj<Self>, vm: &Vm, enable: bool) -> PyResult<()> {
        vm.audit("sqlite3.enable_load_extension", || (this, enable))?;
        this.during_turn(vm, |turn| turn.allow_extensions(enable))
    }

    /// Load an SQLite extension from a shared library.
    #[signature(name, /, *, entrypoint = None)]
    fn load_extension(this: &Obj<Self>, vm: &Vm, name: Name, entrypoint: Option<Name>) -> PyResult<()> {
        vm.audit("sqlite3.load_extension", || (this, &*name.0.to_string_lossy()).into_value(vm))?;
        this.during_turn(vm, |turn| turn.load_extension(&name.0, entrypoint.as_ref().map(|entry| &*entry.0)))
    }
}
