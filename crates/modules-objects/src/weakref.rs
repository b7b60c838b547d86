//! `_weakref`.

use krait_runtime::object::weak;
use krait_runtime::prelude::*;
use krait_runtime::types::{CallableWeakProxy, WeakProxy, WeakRef};

/// The native part of the weakref module.
#[builtin(module = "_weakref", classes(WeakRef, WeakProxy, CallableWeakProxy))]
pub mod module {
    /// The number of weak references and proxies to an object.
    fn getweakrefcount(vm: &Vm, object: &Value) -> usize {
        weak::references_to(vm, object).len()
    }

    /// The weak references and proxies to an object.
    fn getweakrefs(vm: &Vm, object: &Value) -> Ref<List> {
        vm.new_list(weak::references_to(vm, object).into_iter().map(Value::from))
    }

    /// Something that acts as the object without keeping it alive. The callback receives it when the object dies.
    #[signature(object, callback = None, /)]
    fn proxy(vm: &Vm, object: &Value, callback: Option<Value>) -> PyResult {
        WeakProxy::create(vm, object, callback)
    }

    /// Remove a key from a dict if its value is a dead weak reference.
    fn _remove_dead_weakref(vm: &Vm, dct: &Dict, key: &Value) -> PyResult<()> {
        let Some(position) = dct.find(vm, key, Dict::hash_key(vm, key)?)? else { return Ok(()) };
        match dct.value_at(position).as_ref().and_then(weak::as_reference).map(|reference| reference.link.upgrade()) {
            Some(None) => drop(dct.remove_at(vm, position)),
            Some(Some(_)) => {}
            None => raise!(vm, TypeError, "not a weakref"),
        }
        Ok(())
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "ref", WeakRef::class());
        Ok(())
    }
}
