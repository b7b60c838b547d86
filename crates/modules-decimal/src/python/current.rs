//! The current context, which a context variable holds, and the templates that contexts start from.

use super::context::Context;
use super::signals::INVALID;
use crate::arithmetic::condition::*;
use crate::arithmetic::{Rounding, Rules};
use krait_modules_objects::contextvars::ContextVar;
use krait_runtime::prelude::*;
use std::cell::OnceCell;

pub struct Templates {
    pub default: Ref<Context>,
    pub basic: Ref<Context>,
    pub extended: Ref<Context>,
    variable: Ref<ContextVar>,
}

impl Templates {
    #[inline]
    pub fn of(vm: &Vm) -> &Self {
        vm.state::<OnceCell<Self>>().get_or_init(|| {
            let template = |precision, rounding, traps| {
                let rules = Rules { precision, min_exponent: -999_999, max_exponent: 999_999, rounding, clamps: false };
                Ref::new(vm, Context::new(rules, traps))
            };
            let errors = INVALID | DIVISION_BY_ZERO | OVERFLOW;
            Self {
                default: template(28, Rounding::HalfEven, errors),
                basic: template(9, Rounding::HalfUp, errors | UNDERFLOW | CLAMPED),
                extended: template(9, Rounding::HalfEven, 0),
                variable: Ref::new(vm, ContextVar::named(vm.new_str("current_context"))),
            }
        })
    }
}

impl Context {
    #[inline]
    pub fn current(vm: &Vm) -> PyResult<Ref<Self>> {
        let templates = Templates::of(vm);
        match ContextVar::lookup(&templates.variable, vm)?.map(Value::into_ref) {
            Some(Ok(context)) => Ok(context),
            _ => Self::make_current(&templates.default, vm).and_then(|()| Self::current(vm)),
        }
    }

    /// A template is copied, so that it stays as it is.
    pub fn make_current(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        let Templates { default, basic, extended, variable } = Templates::of(vm);
        let is_template = [default, basic, extended].iter().any(|template| template.same_object(this));
        let context = if is_template { Ref::new(vm, this.copy()) } else { this.to_ref() };
        if is_template {
            context.clear_flags();
        }
        ContextVar::set(variable.clone(), vm, context.into()).map(drop)
    }

    /// The value of a `context` parameter.
    #[inline]
    pub fn given(vm: &Vm, context: &Value) -> PyResult<Ref<Self>> {
        match context.downcast::<Self>() {
            Some(context) => Ok(context.to_ref()),
            None if context.is_none() => Self::current(vm),
            None => raise!(vm, TypeError, "optional argument must be a context"),
        }
    }
}

#[builtin(name = "decimal.ContextManager")]
pub struct LocalContext {
    pub inner: Ref<Context>,
    pub outer: Ref<Context>,
}

#[builtin]
impl LocalContext {
    fn __enter__(&self, vm: &Vm) -> PyResult<Ref<Context>> {
        Context::make_current(&self.inner, vm).map(|()| self.inner.clone())
    }

    fn __exit__(&self, vm: &Vm, _exception: &[Value]) -> PyResult<()> {
        Context::make_current(&self.outer, vm)
    }
}
