//! Callbacks for changes to dicts, classes, code objects, functions and the current context.

use crate::boundary::*;
use crate::c_data::keeping_pending;
use krait_runtime::class::Dependent;
use krait_runtime::types::WeakRef;
use krait_runtime::watchers::{Change, DictEvent, FunctionEvent};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::OnceLock;

const MOST_WATCHERS: usize = 8;
const EVERY_WATCHER: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Dict,
    Class,
    Code,
    Function,
    Context,
}

#[derive(Default)]
struct Watchers {
    /// By kind and by identifier. A free one is null.
    callbacks: [[Cell<*const c_void>; MOST_WATCHERS]; 5],
    classes: RefCell<Vec<Rc<WatchedClass>>>,
}

/// A class's version is withdrawn in the middle of changing it, so its watchers are called only afterwards.
struct WatchedClass {
    class: Ref<WeakRef>,
    watchers: Cell<u8>,
    has_changed: Cell<bool>,
    this: Weak<Self>,
}

impl Dependent for WatchedClass {
    fn invalidate(&self, _: &Vm) {
        self.has_changed.set(true);
    }
}

impl WatchedClass {
    fn class(&self) -> Option<Ref<Type>> {
        self.class.link.upgrade()?.into_ref().ok()
    }

    fn await_change(&self, vm: &Vm, class: &Type) {
        self.this.upgrade().inspect(|this| class.state(vm).dependents.add(&(Rc::clone(this) as Rc<dyn Dependent>)));
    }
}

impl Kind {
    fn name(self) -> &'static str {
        ["dict", "type", "code", "func", "context"][self as usize]
    }

    fn callbacks(self, vm: &Vm) -> &[Cell<*const c_void>; MOST_WATCHERS] {
        &vm.state::<Watchers>().callbacks[self as usize]
    }

    fn add(self, vm: &Vm, callback: *const c_void) -> PyResult<c_int> {
        // CPython keeps these for itself, so extensions do not expect to be given them.
        let reserved = [2, 1, 0, 0, 0][self as usize];
        let Some(id) = (reserved..MOST_WATCHERS).find(|&id| self.callbacks(vm)[id].get().is_null()) else {
            raise!(vm, RuntimeError, "no more {} watcher IDs available", self.name());
        };
        self.callbacks(vm)[id].set(callback);
        vm.interpreter().watchers.set(Some(tell));
        Ok(id as c_int)
    }

    fn registered(self, vm: &Vm, id: c_int) -> PyResult<&Cell<*const c_void>> {
        let (name, [invalid, no]) =
            (self.name(), if self == Self::Function { ["invalid", "no"] } else { ["Invalid", "No"] });
        match self.callbacks(vm).get(id as usize) {
            None => raise!(vm, ValueError, "{invalid} {name} watcher ID {id}"),
            Some(callback) if callback.get().is_null() => raise!(vm, ValueError, "{no} {name} watcher set for ID {id}"),
            Some(callback) => Ok(callback),
        }
    }

    fn clear(self, vm: &Vm, id: c_int) -> PyResult<()> {
        self.registered(vm, id).map(|callback| callback.set(null()))
    }

    /// Calls the watchers whose bits are set. `F` is the type of this kind's callbacks.
    unsafe fn call<F: Copy>(self, vm: &Vm, bits: u8, call: impl Fn(F) -> c_int, describe: impl Fn(usize) -> String) {
        for (id, callback) in self.callbacks(vm).iter().enumerate().filter(|(id, _)| bits & 1 << id != 0) {
            let Some(callback) = std::mem::transmute_copy::<_, Option<F>>(&callback.get()) else { continue };
            keeping_pending(vm, || {
                if let Err(error) = check(vm, call(callback)) {
                    vm.write_unraisable(error, Some(&format!("Exception ignored in {}", describe(id))), None);
                }
            });
        }
    }
}

fn shown(vm: &Vm, object: &Value) -> String {
    vm.repr(object).map_or_else(|_| object.type_name().to_owned(), |text| text.to_string())
}

unsafe fn tell_of_code(vm: &Vm, code: &Obj<Code>, is_dying: bool) {
    let call = |callback: unsafe extern "C" fn(c_int, Ptr) -> c_int| callback(is_dying.into(), lend(vm, code));
    let name = if is_dying { "DESTROY" } else { "CREATE" };
    let describe = |_| format!("PY_CODE_EVENT_{name} watcher callback for {}", shown(vm, &code.as_value()));
    Kind::Code.call(vm, EVERY_WATCHER, call, describe);
}

/// Calls the watchers of each class that has changed since they were last called.
fn tell_of_classes(vm: &Vm) {
    let classes = &vm.state::<Watchers>().classes;
    classes.borrow_mut().retain(|watched| watched.class().is_some());
    let changed = Vec::from_iter(classes.borrow().iter().filter(|watched| watched.has_changed.take()).cloned());
    for (watched, class) in changed.iter().filter_map(|watched| Some((watched, watched.class()?))) {
        watched.await_change(vm, &class);
        // SAFETY: that is the type of a class's watcher.
        unsafe {
            let call = |callback: unsafe extern "C" fn(Ptr) -> c_int| callback(lend(vm, &class));
            let describe = |id| format!("type watcher callback #{id} for {}", shown(vm, class.as_value()));
            Kind::Class.call(vm, watched.watchers.get(), call, describe);
        }
    }
}

fn tell(vm: &Vm, change: Change) {
    // SAFETY: each callback has the type that the function which added it declares.
    unsafe {
        match change {
            Change::Dict(dict, event, key, value) => {
                let (object, key, value) = (lend(vm, dict.object()), loan(vm, key), loan(vm, value));
                let call = |callback: unsafe extern "C" fn(c_int, Ptr, Ptr, Ptr) -> c_int| {
                    callback(event as c_int, object, key.ptr(), value.ptr())
                };
                let name = ["ADDED", "MODIFIED", "DELETED", "CLONED", "CLEARED", "DEALLOCATED"][event as usize];
                let describe = |_| format!("PyDict_EVENT_{name} watcher callback for <dict at {object:p}>");
                Kind::Dict.call(vm, dict.watchers(), call, describe);
            }
            Change::Function(function, event, value) => {
                let call = |callback: unsafe extern "C" fn(c_int, Ptr, Ptr) -> c_int| {
                    callback(event as c_int, lend(vm, function), loan(vm, value).ptr())
                };
                let name = ["CREATE", "DESTROY", "MODIFY_CODE", "MODIFY_DEFAULTS", "MODIFY_KWDEFAULTS"][event as usize];
                let subject = || format!("function {} at {function:p}", function.qualname.get());
                let describe = |_| format!("PyFunction_EVENT_{name} watcher callback for {}", subject());
                Kind::Function.call(vm, EVERY_WATCHER, call, describe);
            }
            Change::Class(class) => {
                // Overwriting plain data does not always withdraw the version.
                if !class.is_builtin() && !vm.state::<Watchers>().classes.borrow().is_empty() {
                    class.invalidate(vm);
                }
                tell_of_classes(vm);
            }
            Change::NewCode(code) => tell_of_code(vm, code, false),
            Change::Context(context) => {
                const SWITCHED: c_int = 1;
                let context = context.unwrap_or(Value::none_ref());
                let call =
                    |callback: unsafe extern "C" fn(c_int, Ptr) -> c_int| callback(SWITCHED, loan(vm, context).ptr());
                let describe = |_| format!("Py_CONTEXT_SWITCHED watcher callback for {}", shown(vm, context));
                Kind::Context.call(vm, EVERY_WATCHER, call, describe);
            }
        }
    }
}

/// The destructors of dicts, code objects and functions, once [`dealloc_watched`] has taken their places. That way
/// their deaths cost nothing more in a process that has no watcher.
static DESTRUCTORS: [OnceLock<unsafe extern "C" fn(Ptr)>; 5] = [const { OnceLock::new() }; _];

unsafe fn watch_deaths(kind: Kind, class: &Type) {
    DESTRUCTORS[kind as usize].get_or_init(|| class.raw().dealloc);
    (*class.raw_pointer()).dealloc = dealloc_watched;
}

/// A watcher may keep the object, which then lives on.
unsafe extern "C" fn dealloc_watched(object: Ptr) {
    let (vm, count, value) = (Vm::current(), object.cast::<u32>(), RawValue::from_pointer(object).borrow());
    *count = 1;
    let kind = if let Some(code) = value.downcast::<Code>() {
        vm.interpreter().watchers.get().inspect(|_| tell_of_code(vm, code, true));
        Kind::Code
    } else if let Some(function) = value.downcast::<Function>() {
        vm.tell_watchers(|| Change::Function(function, FunctionEvent::Destroyed, None));
        Kind::Function
    } else {
        let dict = value.cast::<Dict>();
        if dict.watchers() != 0 {
            vm.tell_watchers(|| Change::Dict(dict, DictEvent::Deallocated, None, None));
        }
        if *count == 1 && dict.watchers() != 0 {
            dict.set_watchers(0);
        }
        Kind::Dict
    };
    *count -= 1;
    DESTRUCTORS[kind as usize].get().filter(|_| *count == 0).inspect(|destroy| destroy(object));
}

fn watch_dict(vm: &Vm, id: c_int, dict: &Value, is_watched: bool) -> PyResult<()> {
    let dict = dict.downcast::<Dict>().ok_or_else(|| error!(vm, ValueError, "Cannot watch non-dictionary"))?;
    Kind::Dict.registered(vm, id)?;
    dict.set_watchers(dict.watchers() & !(1 << id) | u8::from(is_watched) << id);
    Ok(())
}

fn watch_class(vm: &Vm, id: c_int, object: &Value, is_watched: bool) -> PyResult<()> {
    let class = object.downcast::<Type>().ok_or_else(|| error!(vm, ValueError, "Cannot watch non-type"))?;
    Kind::Class.registered(vm, id)?;
    let (classes, reference) = (&vm.state::<Watchers>().classes, WeakRef::create(vm, WeakRef::class(), object, None)?);
    let known = classes.borrow().iter().find(|known| known.class().is_some_and(|it| it.same_object(class))).cloned();
    let watched = known.unwrap_or_else(|| {
        let (watchers, has_changed) = Default::default();
        let watched =
            Rc::new_cyclic(|this| WatchedClass { class: reference, watchers, has_changed, this: this.clone() });
        watched.await_change(vm, class);
        classes.borrow_mut().push(watched.clone());
        watched
    });
    watched.watchers.update(|bits| bits & !(1 << id) | u8::from(is_watched) << id);
    class.version(vm);
    Ok(())
}

c_api! { vm =>
    fn PyDict_AddWatcher(callback: *const c_void) -> c_int {
        watch_deaths(Kind::Dict, Dict::class());
        Kind::Dict.add(vm, callback)
    }

    fn PyCode_AddWatcher(callback: *const c_void) -> c_int {
        watch_deaths(Kind::Code, Code::class());
        Kind::Code.add(vm, callback)
    }

    fn PyFunction_AddWatcher(callback: *const c_void) -> c_int {
        watch_deaths(Kind::Function, Function::class());
        Kind::Function.add(vm, callback)
    }

    fn PyType_AddWatcher(callback: *const c_void) -> c_int { Kind::Class.add(vm, callback) }
    fn PyContext_AddWatcher(callback: *const c_void) -> c_int { Kind::Context.add(vm, callback) }
    fn PyDict_ClearWatcher(id: c_int) -> () { Kind::Dict.clear(vm, id) }
    fn PyType_ClearWatcher(id: c_int) -> () { Kind::Class.clear(vm, id) }
    fn PyCode_ClearWatcher(id: c_int) -> () { Kind::Code.clear(vm, id) }
    fn PyFunction_ClearWatcher(id: c_int) -> () { Kind::Function.clear(vm, id) }
    fn PyContext_ClearWatcher(id: c_int) -> () { Kind::Context.clear(vm, id) }
    fn PyDict_Watch(id: c_int, dict: Arg) -> () { watch_dict(vm, id, &dict, true) }
    fn PyDict_Unwatch(id: c_int, dict: Arg) -> () { watch_dict(vm, id, &dict, false) }
    fn PyType_Watch(id: c_int, class: Arg) -> () { watch_class(vm, id, &class, true) }
    fn PyType_Unwatch(id: c_int, class: Arg) -> () { watch_class(vm, id, &class, false) }
}
