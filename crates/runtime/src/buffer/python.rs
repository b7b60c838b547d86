//! The buffer protocol of classes written in Python: `__buffer__` and `__release_buffer__`.
#![allow(unsafe_code)]

use super::Export;
use crate::native::MethodDescriptor;
use crate::object::lifecycle::run_from_destructor;
use crate::prelude::*;
use crate::types::MemoryView;

/// A loan of the view that `__buffer__` returned. It tells the object when the loan ends.
#[builtin(name = "_buffer_wrapper", bare)]
struct BufferWrapper {
    loan: Option<Export>,
    view: Ref<MemoryView>,
    object: Value,
}

impl Drop for BufferWrapper {
    fn drop(&mut self) {
        self.loan = None;
        // A view of the object's own native buffer reports its end by itself.
        if !self.view.exporter().is_some_and(|exporter| exporter.same_word(&self.object)) {
            notify(&self.object, |_| self.view.clone());
        }
    }
}

/// Takes what `object.__buffer__(request)` has returned.
pub(crate) fn export_from_method(vm: &Vm, object: &Value, request: i32, result: Value) -> PyResult<Export> {
    let Ok(view) = result.into_ref::<MemoryView>() else {
        raise!(vm, TypeError, "__buffer__ returned non-memoryview object");
    };
    let loan = Some(vm.export(view.as_value(), request)?);
    let wrapper = Ref::new(vm, BufferWrapper { loan, view, object: object.clone() });
    // SAFETY: the wrapper holds the loan until it dies.
    Ok(unsafe { wrapper.loan.as_ref().expect("the loan was just stored").derive(wrapper.to_value()) })
}

/// Calls the object's `__release_buffer__`, if that is written in Python.
fn notify(object: &Value, view: impl FnOnce(&Vm) -> Ref<MemoryView>) {
    let vm = Vm::current();
    let method = object.class().lookup(vm, name!(vm, "__release_buffer__"));
    let Some(method) = method.filter(|method| !method.is_a::<MethodDescriptor>()) else { return };
    run_from_destructor(vm, || {
        if let Err(error) = vm.call_unbound(&method, object, &[view(vm).as_value()]) {
            let message = format!("Exception ignored in __release_buffer__ of {}", object.type_name());
            vm.write_unraisable(error, Some(&message), None);
        }
    });
}

/// Reports the end of a native loan to a subclass, through a view that cannot outlast the call.
#[cold]
pub(super) fn notify_subclass(export: &Export) {
    let mut temporary = None;
    notify(export.exporter(), |vm| {
        // SAFETY: a restricted view lends nothing further, and is released before `export` is.
        let view = MemoryView::restricted(vm, unsafe { export.derive(export.exporter().clone()) });
        temporary.insert(view).clone()
    });
    temporary.inspect(|view| view.end_loan());
}

/// The `__release_buffer__` method of a native exporter.
pub fn release_view_of(vm: &Vm, exporter: &Value, view: &Value) -> PyResult<()> {
    let Some(view) = view.downcast::<MemoryView>() else { raise!(vm, TypeError, "expected a memoryview object") };
    match view.exporter() {
        None => raise!(vm, ValueError, "memoryview's buffer has already been released"),
        Some(_) if view.is_restricted() => Ok(()),
        Some(actual) if actual.same_word(exporter) => view.release(vm),
        Some(_) => raise!(vm, ValueError, "memoryview's buffer does not point to this object"),
    }
}
