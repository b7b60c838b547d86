//! `_contextvars`. Copies of a context share one dict until one of them is changed.

use krait_runtime::generic_class;
use krait_runtime::prelude::*;
use krait_runtime::watchers::Change;
use std::cell::{Cell, OnceCell};

/// The context that a thread is in.
#[derive(Default)]
struct Current(Field<Option<Ref<Context>>>);

/// The values of context variables.
#[builtin(name = "_contextvars.Context", export = "PyContext_Type", weakref, unhashable)]
pub struct Context {
    values: Field<Ref<Dict>>,
    is_entered: Cell<bool>,
}

impl Context {
    fn around(values: Ref<Dict>) -> Self {
        Self { values: values.into(), is_entered: Cell::new(false) }
    }

    pub fn current(vm: &Vm) -> Ref<Self> {
        let Current(current) = vm.thread_state();
        current.get().unwrap_or_else(|| {
            let context = Ref::new(vm, Self::around(Dict::new(vm)));
            current.set(Some(context.clone()));
            context
        })
    }

    /// The dict, which nothing else shares.
    fn writable(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let values = self.values.get();
        // One reference is the field's, and one is `values`.
        if values.as_value().reference_count() > 2 {
            self.values.set(values.copy(vm)?);
        }
        Ok(self.values.get())
    }

    fn find(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if !key.is_a::<ContextVar>() {
            raise!(vm, TypeError, "a ContextVar key was expected, got {}", vm.repr(key)?);
        }
        self.values.get().get(vm, key)
    }

    fn view(&self, vm: &Vm, kind: &Str) -> PyResult {
        vm.call_method(self.values.get().copy(vm)?.as_value(), kind, &[])
    }

    /// Runs `body` in this context.
    pub fn enter<R>(this: &Obj<Self>, vm: &Vm, body: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
        let outer = Self::begin(this, vm)?;
        let result = body();
        this.end(vm, outer);
        result
    }

    /// Makes this the current context, and returns the one that [`Context::end`] goes back to.
    #[inline]
    pub fn begin(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Ref<Self>>> {
        if this.is_entered.replace(true) {
            raise!(vm, RuntimeError, "cannot enter context: {} is already entered", vm.repr(&this.as_value())?);
        }
        Ok(Self::switch(vm, Some(this.to_ref())))
    }

    #[inline]
    pub fn end(&self, vm: &Vm, outer: Option<Ref<Self>>) {
        self.is_entered.set(false);
        Self::switch(vm, outer);
    }

    #[inline]
    fn switch(vm: &Vm, context: Option<Ref<Self>>) -> Option<Ref<Self>> {
        let left = vm.thread_state::<Current>().0.replace(context.clone());
        vm.tell_watchers(|| Change::Context(context.as_ref().map(Ref::as_value)));
        left
    }

    pub fn is_entered(&self) -> bool {
        self.is_entered.get()
    }
}

#[builtin]
impl Context {
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        if !args.is_empty() {
            raise!(vm, TypeError, "Context() does not accept any arguments");
        }
        Ok(Self::around(Dict::new(vm)))
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        self.find(vm, key)?.ok_or_else(|| vm.key_error(key))
    }

    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.find(vm, key)?.is_some())
    }

    fn __len__(&self) -> usize {
        self.values.get().len()
    }

    fn __iter__(&self, vm: &Vm) -> PyResult {
        vm.iter(self.values.get().as_value())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match op {
            CompareOp::Eq | CompareOp::Ne => {
                vm.compare(self.values.get().as_value(), other.values.get().as_value(), op)
            }
            _ => Ok(Value::not_implemented()),
        }
    }

    /// The value of a variable in this context, or default.
    #[signature(key, default = None, /)]
    fn get(&self, vm: &Vm, key: &Value, default: Value) -> PyResult {
        Ok(self.find(vm, key)?.unwrap_or(default))
    }

    /// The variables that have values.
    fn keys(&self, vm: &Vm) -> PyResult {
        self.view(vm, name!(vm, "keys"))
    }

    /// The values of the variables.
    fn values(&self, vm: &Vm) -> PyResult {
        self.view(vm, name!(vm, "values"))
    }

    /// The variables, each paired with its value.
    fn items(&self, vm: &Vm) -> PyResult {
        self.view(vm, name!(vm, "items"))
    }

    /// A context with the same values.
    pub fn copy(&self) -> Self {
        Self::around(self.values.get())
    }

    /// Call the first argument with the others, in this context.
    fn run(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
        let Some((callable, args)) = args.split_first() else {
            raise!(vm, TypeError, "run() missing 1 required positional argument");
        };
        Self::enter(this, vm, || vm.call_args(callable, args))
    }
}

/// A variable that has its own value in each context.
#[builtin(name = "_contextvars.ContextVar", export = "PyContextVar_Type", with(GENERIC))]
pub struct ContextVar {
    #[get]
    name: Value,
    default: Option<Value>,
    /// Where in a context's dict it was last found.
    position: Cell<usize>,
}

generic_class!(ContextVar);

impl ContextVar {
    pub fn named(name: Ref<Str>) -> Self {
        Self { name: name.into(), default: None, position: Cell::new(0) }
    }

    /// The value in the current context, or else `default`, or else the variable's own.
    #[inline]
    pub fn find(this: &Obj<Self>, vm: &Vm, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(Self::lookup(this, vm)?.or(default).or_else(|| this.default.clone()))
    }

    /// The value in the current context.
    #[inline]
    pub fn lookup(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Value>> {
        let (values, key) = (Context::current(vm).values.get(), this.as_value());
        if values.is_empty() {
            return Ok(None);
        }
        if values.value_at_hint(this.position.get(), key.raw()).is_none() {
            let Some(position) = values.find(vm, &key, vm.hash(&key)?)? else { return Ok(None) };
            this.position.set(position);
        }
        Ok(values.value_at(this.position.get()))
    }
}

#[builtin]
impl ContextVar {
    #[signature(name, /, *, default)]
    pub fn __new__(vm: &Vm, name: Value, default: Option<Value>) -> PyResult<Self> {
        if !name.is_a::<Str>() {
            raise!(vm, TypeError, "context variable name must be a str");
        }
        vm.hash(&name)?;
        Ok(Self { name, default, position: Cell::new(0) })
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let default = this.default.as_ref().map(|default| vm.repr(default)).transpose()?;
        let default = default.map(|default| format!(" default={default}")).unwrap_or_default();
        Ok(format!("<ContextVar name={}{default} at {:#x}>", vm.repr(&this.name)?, this.as_value().id()))
    }

    /// The value in the current context, or else the argument, or else the variable's default.
    pub fn get(this: &Obj<Self>, vm: &Vm, default: Option<Value>) -> PyResult {
        Self::find(this, vm, default)?.ok_or_else(|| vm.new_error(LookupError::class(), &[this.to_value()]))
    }

    /// Set the value in the current context, and return a token with which reset() undoes that.
    pub fn set(this: Ref<Self>, vm: &Vm, value: Value) -> PyResult<Token> {
        let context = Context::current(vm);
        let values = context.writable(vm)?;
        let old = values.get(vm, this.as_value())?;
        values.set(vm, this.to_value(), value)?;
        Ok(Token { context, variable: this, old, is_used: Cell::new(false) })
    }

    /// Restore the value from before the set() that returned the token.
    pub fn reset(this: &Obj<Self>, vm: &Vm, token: &Value) -> PyResult<()> {
        let Some(own) = token.exact::<Token>() else {
            raise!(vm, TypeError, "expected an instance of Token, got {}", vm.repr(token)?);
        };
        if own.is_used.get() {
            raise!(vm, RuntimeError, "{} has already been used once", vm.repr(token)?);
        }
        if !own.variable.same_object(this) {
            raise!(vm, ValueError, "{} was created by a different ContextVar", vm.repr(token)?);
        }
        if !own.context.same_object(&Context::current(vm)) {
            raise!(vm, ValueError, "{} was created in a different Context", vm.repr(token)?);
        }
        own.is_used.set(true);
        // The replaced value's destructor runs only once the dict has been let go.
        let replaced = own.context.find(vm, &this.as_value())?;
        match own.old.clone() {
            Some(old) => own.context.writable(vm)?.set(vm, this.to_value(), old)?,
            None if replaced.is_some() => drop(own.context.writable(vm)?.remove(vm, &this.as_value())?),
            None => return Err(vm.new_error(LookupError::class(), &[this.to_value()])),
        }
        Ok(())
    }
}

/// The record of a change to a context variable. As a context manager, it undoes the change on exit.
#[builtin(name = "_contextvars.Token", export = "PyContextToken_Type", unhashable, with(GENERIC))]
pub struct Token {
    context: Ref<Context>,
    #[get("var")]
    variable: Ref<ContextVar>,
    old: Option<Value>,
    is_used: Cell<bool>,
}

generic_class!(Token);

#[builtin]
impl Token {
    fn __new__(vm: &Vm, _args: Args) -> PyResult {
        raise!(vm, RuntimeError, "Tokens can only be created by ContextVars")
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let used = if this.is_used.get() { " used" } else { "" };
        Ok(format!("<Token{used} var={} at {:#x}>", vm.repr(this.variable.as_value())?, this.as_value().id()))
    }

    fn __enter__(this: Value) -> Value {
        this
    }

    fn __exit__(this: &Obj<Self>, vm: &Vm, _type: &Value, _value: &Value, _traceback: &Value) -> PyResult<()> {
        ContextVar::reset(&this.variable, vm, &this.as_value())
    }

    #[constant]
    fn MISSING(vm: &Vm) -> Value {
        #[derive(Default)]
        struct Only(OnceCell<Value>);

        vm.state::<Only>().0.get_or_init(|| Missing {}.into_value(vm)).clone()
    }

    #[getter]
    fn old_value(&self, vm: &Vm) -> Value {
        self.old.clone().unwrap_or_else(|| Self::MISSING(vm))
    }
}

/// The old value of a variable that had none.
#[builtin(name = "Token.MISSING")]
struct Missing {}

#[builtin]
impl Missing {
    fn __repr__() -> &'static str {
        "<Token.MISSING>"
    }
}

/// Variables whose values belong to a context, such as a task.
#[builtin(module = "_contextvars", classes(Context, ContextVar, Token))]
pub mod module {
    /// A copy of the current context.
    fn copy_context(vm: &Vm) -> Context {
        Context::current(vm).copy()
    }
}
