//! Weak references.

use crate::boundary::*;
use crate::c_data::or_none;
use krait_runtime::object::weak;
use krait_runtime::types::{WeakProxy, WeakRef};

unsafe fn referent(vm: &Vm, reference: Ptr) -> PyResult<Option<Value>> {
    let reference = Arg::from_c(vm, reference)?;
    match weak::as_reference(&reference) {
        Some(reference) => Ok(reference.link.upgrade()),
        None => raise!(vm, TypeError, "expected a weakref, got {}", reference.type_name()),
    }
}

c_api! { vm =>
    fn PyWeakref_NewRef(object: Arg, callback: Option<Arg>) -> Value {
        vm.call_with(&WeakRef::class().as_value(), &[&object, or_none(&callback)])
    }

    fn PyWeakref_NewProxy(object: Arg, callback: Option<Arg>) -> Value {
        WeakProxy::create(vm, &object, or_none(&callback).clone().unless_none())
    }

    fn PyWeakref_GetRef(reference: Ptr, result: *mut Ptr) -> bool { deliver(vm, result, referent(vm, reference)) }
    fn PyWeakref_IsDead(reference: Ptr) -> bool { Ok(referent(vm, reference)?.is_none()) }

    fn PyWeakref_GetObject(reference: Ptr) -> Ptr {
        Ok(loan(vm, &referent(vm, reference).map_err(|_| bad_call(vm))?.unwrap_or_default()).ptr())
    }
}
