//! Context variables.

use crate::boundary::*;
use krait_modules_objects::contextvars::{Context, ContextVar};
use std::cell::RefCell;

/// For each context that C has entered on this thread, the one that it left to do so.
#[derive(Default)]
struct Outer(RefCell<Vec<Option<Ref<Context>>>>);

fn expect<'a, T: Class>(vm: &Vm, object: &'a Value) -> PyResult<&'a Obj<T>> {
    object.exact().ok_or_else(|| error!(vm, TypeError, "an instance of {} was expected", T::class().short_name()))
}

c_api! { vm =>
    fn PyContext_New() -> Value { vm.call(&Context::class().as_value(), &[]) }
    fn PyContext_Copy(context: Arg) -> Value { Ok(expect::<Context>(vm, &context)?.copy().into_value(vm)) }
    fn PyContext_CopyCurrent() -> Value { Ok(Context::current(vm).copy().into_value(vm)) }

    fn PyContext_Enter(context: Arg) -> () {
        Context::begin(expect(vm, &context)?, vm).map(|outer| vm.thread_state::<Outer>().0.borrow_mut().push(outer))
    }

    fn PyContext_Exit(context: Arg) -> () {
        let context = expect::<Context>(vm, &context)?;
        if !context.is_entered() {
            raise!(vm, RuntimeError, "cannot exit context: {} has not been entered", vm.repr(&context.as_value())?);
        }
        let is_current = Context::current(vm).same_object(context);
        let Some(outer) = vm.thread_state::<Outer>().0.borrow_mut().pop_if(|_| is_current) else {
            raise!(vm, RuntimeError, "cannot exit context: thread state references a different context object");
        };
        context.end(vm, outer);
        Ok(())
    }

    fn PyContextVar_New(name: Utf8, default: Option<Arg>) -> Value {
        Ok(ContextVar::__new__(vm, name.into_value(vm), default.as_deref().cloned())?.into_value(vm))
    }

    fn PyContextVar_Get(variable: Arg, default: Option<Arg>, result: *mut Ptr) -> () {
        let found = |variable| ContextVar::find(variable, vm, default.as_deref().cloned());
        deliver(vm, result, expect(vm, &variable).and_then(found)).map(drop)
    }

    fn PyContextVar_Set(variable: Arg, value: Arg) -> Value {
        Ok(ContextVar::set(expect::<ContextVar>(vm, &variable)?.to_ref(), vm, value.clone())?.into_value(vm))
    }

    fn PyContextVar_Reset(variable: Arg, token: Arg) -> () { ContextVar::reset(expect(vm, &variable)?, vm, &token) }
}
