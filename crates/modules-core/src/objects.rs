//! The functions that ask something of one object, or of the calling frame.

use krait_runtime::frame::FrameRef;
use krait_runtime::prelude::*;
use krait_runtime::types::CallableIterator;

fn calling_frame(vm: &Vm) -> PyResult<FrameRef<'_>> {
    vm.current_frame().ok_or_else(|| error!(vm, SystemError, "frame does not exist"))
}

/// Runs `body` with an attribute's name, which nearly always is interned already.
#[inline(always)]
fn with_name<R>(vm: &Vm, name: &Value, body: impl FnOnce(&Str) -> PyResult<R>) -> PyResult<R> {
    match name.downcast::<Str>() {
        Some(text) if text.is_interned() || !name.is_exactly::<Str>() => body(text),
        _ => body(&*vm.attribute_name(name)?),
    }
}

#[builtin]
pub mod functions {
    /// Like repr(), with escapes for all characters outside ASCII.
    fn ascii(vm: &Vm, obj: &Value) -> PyResult<Ref<Str>> {
        vm.ascii(obj)
    }

    /// Whether the object can be called.
    #[effects(read_only)]
    fn callable(vm: &Vm, obj: &Value) -> bool {
        vm.is_callable(obj)
    }

    /// Delete the object's attribute of that name.
    fn delattr(vm: &Vm, obj: &Value, name: &Value) -> PyResult<()> {
        with_name(vm, name, |name| vm.delattr(obj, name))
    }

    /// The sorted names of the object's attributes, or without an object those of the current scope.
    fn dir(vm: &Vm, object: Option<&Value>) -> PyResult<Ref<List>> {
        let names = match object {
            None => vm.call_method(&calling_frame(vm)?.locals(vm)?, name!(vm, "keys"), &[])?,
            Some(object) => vm
                .call_special(object, name!(vm, "__dir__"), &[])?
                .ok_or_else(|| error!(vm, TypeError, "object does not provide __dir__"))?,
        };
        let names = List::from_iterable(vm, &names)?;
        names.sort_with(vm, None, false).map(|()| names)
    }

    /// The value as text, laid out by a specification that its type interprets.
    #[text_signature("($module, value, format_spec='', /)")]
    fn format(vm: &Vm, value: &Value, format_spec: Option<&Str>) -> PyResult<Ref<Str>> {
        vm.format(value, format_spec)
    }

    /// The object's attribute of that name. If there is none, return default, or without one raise AttributeError.
    fn getattr(vm: &Vm, object: &Value, name: &Value, default: Option<&Value>) -> PyResult {
        with_name(vm, name, |name| match default {
            None => vm.getattr(object, name),
            Some(default) => Ok(vm.getattr_opt(object, name)?.unwrap_or_else(|| default.clone())),
        })
    }

    /// The dict of the current scope's global variables.
    fn globals(vm: &Vm) -> PyResult<Ref<Dict>> {
        Ok(calling_frame(vm)?.globals().clone())
    }

    /// Whether getattr() would find the attribute.
    fn hasattr(vm: &Vm, obj: &Value, name: &Value) -> PyResult<bool> {
        with_name(vm, name, |name| Ok(vm.getattr_opt(obj, name)?.is_some()))
    }

    /// The object's hash. Objects that are equal have the same one.
    fn hash(vm: &Vm, obj: &Value) -> PyResult<i64> {
        vm.hash(obj)
    }

    /// A number that no other object has while this one lives.
    #[effects(read_only)]
    fn id(obj: &Value) -> u64 {
        obj.id()
    }

    /// Whether the object is an instance of the class, or of any in a tuple or union of classes.
    fn isinstance(vm: &Vm, obj: &Value, class_or_tuple: &Value) -> PyResult<bool> {
        vm.is_instance(obj, class_or_tuple)
    }

    /// Whether cls derives from the class, or from any in a tuple or union of classes.
    fn issubclass(vm: &Vm, cls: &Value, class_or_tuple: &Value) -> PyResult<bool> {
        vm.is_subclass(cls, class_or_tuple)
    }

    /// An iterator over the object. With a sentinel, one that calls the object until it returns that.
    fn iter(vm: &Vm, object: &Value, sentinel: Option<Value>) -> PyResult {
        match sentinel {
            None => vm.iter(object),
            Some(_) if !vm.is_callable(object) => raise!(vm, TypeError, "iter(v, w): v must be callable"),
            Some(sentinel) => Ok(CallableIterator::new(object.clone(), sentinel).into_value(vm)),
        }
    }

    /// The number of items in a container.
    fn len(vm: &Vm, obj: &Value) -> PyResult<usize> {
        vm.len(obj)
    }

    /// The current scope's local variables. In a function this is a snapshot.
    fn locals(vm: &Vm) -> PyResult {
        calling_frame(vm)?.locals(vm)
    }

    /// The iterator's next item. At the end, return default, or without one raise StopIteration.
    fn next(vm: &Vm, iterator: &Value, default: Option<&Value>) -> PyResult {
        match default {
            None => vm.next_or_stop(iterator)?.ok_or_else(|| vm.new_error(StopIteration::class(), &[])),
            Some(default) => Ok(vm.next(iterator)?.unwrap_or_else(|| default.clone())),
        }
    }

    /// The object's canonical text, which for many types is source code that recreates it.
    fn repr(vm: &Vm, obj: &Value) -> PyResult<Ref<Str>> {
        vm.repr(obj)
    }

    /// Set the object's attribute of that name.
    fn setattr(vm: &Vm, obj: &Value, name: &Value, value: &Value) -> PyResult<()> {
        with_name(vm, name, |name| vm.setattr(obj, name, value))
    }

    /// The object's __dict__, or without an object the same as locals().
    fn vars(vm: &Vm, object: Option<&Value>) -> PyResult {
        let Some(object) = object else { return locals(vm) };
        vm.getattr_opt(object, name!(vm, "__dict__"))?
            .ok_or_else(|| error!(vm, TypeError, "vars() argument must have __dict__ attribute"))
    }
}
