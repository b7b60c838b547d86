//! Decides whether releasing an interpreter's objects could do anything but free memory, which the end of the process does
//! much faster.

use crate::Config;
use krait_interp::generator::Body;
use krait_modules_system::report;
use krait_runtime::class::{flags, slot};
use krait_runtime::heap::Generation;
use krait_runtime::object::weak;
use krait_runtime::prelude::*;
use krait_runtime::types::WeakRef;
use std::iter::successors;

/// The library's weak reference callbacks that do nothing but take an entry out of a container.
const FORGETTING_CALLBACKS: [(&str, &str); 4] = [
    ("_weakrefset", "WeakSet.__init__.<locals>._remove"),
    ("weakref", "WeakKeyDictionary.__init__.<locals>.remove"),
    ("weakref", "WeakValueDictionary.__init__.<locals>.remove"),
    ("logging", "_removeHandlerRef"),
];

pub fn is_visible(vm: &Vm) -> bool {
    if is_always_visible(vm) {
        return true;
    }
    // The standard streams have been flushed, and they own no descriptors.
    let streams = ["__stdin__", "__stdout__", "__stderr__"].map(|name| report::sys_attribute(vm, name));
    let streams = Vec::from_iter(streams.into_iter().flat_map(layers));
    let has_callback = |reference: &WeakRef| {
        let callback = reference.link.callback.get();
        callback.is_some_and(|callback| !only_forgets(&callback)) && reference.link.upgrade().is_some()
    };
    // The instances of such a class are not among the collector's objects.
    let hides_finalizers = |class: &Obj<Type>| has_finalizer(class) && !class.has_flag(flags::HAVE_GC);
    let shows = |object: &Value| {
        has_finalizer(object.class()) && !streams.iter().any(|stream| stream.is(object)) && !is_spent(vm, object)
            || weak::as_reference(object).is_some_and(|reference| has_callback(reference))
            || object.downcast::<Type>().is_some_and(hides_finalizers)
    };
    vm.collector()
        .objects_that(vm, |object| {
            has_finalizer(object.class()) || object.is_a::<Type>() || weak::as_reference(object).is_some()
        })
        .iter()
        .any(shows)
}

/// Runs the finalisers of all that is garbage, and frees none of it. Returns whether the rest of the teardown is invisible.
pub fn finalize_garbage(vm: &Vm) -> bool {
    let saved = &vm.collector().saved_garbage;
    if is_always_visible(vm) || saved.borrow().is_some() {
        return false;
    }
    saved.replace(Some(Vec::new()));
    vm.collector().collect(vm, Generation::All);
    let is_done = !is_visible(vm);
    if !is_done {
        drop(saved.take());
    }
    is_done
}

fn is_always_visible(vm: &Vm) -> bool {
    let config = Config::of(vm);
    config.x_option("showrefcount").is_some()
        || !config.warning_options.is_empty()
        || krait_capi::has_loaded_extensions(vm)
}

fn has_finalizer(class: &Type) -> bool {
    class.slot(slot::__del__).is_some()
}

/// A stream, and those under it.
fn layers(stream: Option<Value>) -> impl Iterator<Item = Value> {
    successors(stream, krait_modules_io::wrapped_stream)
}

/// Whether an object's finaliser has run, or has nothing to do that could be noticed.
fn is_spent(vm: &Vm, object: &Value) -> bool {
    let is_closed = |file| vm.getattr(file, name!(vm, "closed")).is_ok_and(|closed| closed.as_bool() == Some(true));
    let innermost = layers(Some(object.clone())).take_while(|layer| layer.class().is_builtin()).last();
    object.header().is_some_and(|header| vm.collector().is_finalized(header))
        || Body::of_delegate(object).is_some_and(|body| body.is_idle(vm))
        || innermost.as_ref().is_some_and(|stream| match stream.class().short_name() {
            "BytesIO" | "StringIO" => true,
            "FileIO" => is_closed(stream),
            _ => false,
        })
}

fn only_forgets(callback: &Value) -> bool {
    callback.exact::<Function>().is_some_and(|function| {
        let (module, code) = (function.module.get(), function.code.get());
        let is_in = |name| module.exact::<Str>().is_some_and(|module| module.text() == name);
        FORGETTING_CALLBACKS.iter().any(|&(module, name)| is_in(module) && code.qualname.text() == name)
    })
}
