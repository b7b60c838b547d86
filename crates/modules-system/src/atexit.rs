//! `atexit`.

use krait_runtime::prelude::*;
use std::cell::RefCell;

#[derive(Clone)]
struct Callback {
    function: Value,
    arguments: Vec<Value>,
    keywords: Ref<Dict>,
}

#[derive(Default)]
struct Callbacks(RefCell<Vec<Callback>>);

/// Functions to call when the program ends.
#[builtin(module = "atexit")]
#[allow(clippy::module_inception)]
pub mod atexit {
    /// Arrange to call func with these arguments at exit, and return it.
    fn register(vm: &Vm, args: Args) -> PyResult {
        let Some((function, rest)) = args.split_first() else {
            raise!(vm, TypeError, "register() takes at least 1 argument (0 given)")
        };
        if !vm.is_callable(function) {
            raise!(vm, TypeError, "the first argument must be callable");
        }
        let callback = Callback {
            function: function.clone(),
            arguments: rest.positional().into(),
            keywords: rest.keywords().to_dict(vm)?,
        };
        vm.state::<Callbacks>().0.borrow_mut().push(callback);
        Ok(function.clone())
    }

    /// Cancel every call of func.
    fn unregister(vm: &Vm, func: &Value) -> PyResult<()> {
        let callbacks = &vm.state::<Callbacks>().0;
        let snapshot = callbacks.borrow().clone();
        for callback in &snapshot {
            if vm.equal(&callback.function, func)? {
                callbacks.borrow_mut().retain(|other| !other.keywords.same_object(&callback.keywords));
            }
        }
        Ok(())
    }

    /// Make the calls, the newest first, and forget them.
    pub fn _run_exitfuncs(vm: &Vm) {
        let snapshot = vm.state::<Callbacks>().0.borrow().clone();
        for Callback { function, arguments, keywords } in snapshot.iter().rev() {
            if let Err(error) = vm.call_with_dict(function, arguments, Some(keywords)) {
                let shown = vm.repr(function).map(|shown| shown.to_string()).unwrap_or_default();
                vm.write_unraisable(error, Some(&format!("Exception ignored in atexit callback {shown}")), None);
            }
        }
        _clear(vm);
    }

    /// Cancel every call.
    fn _clear(vm: &Vm) {
        drop(vm.state::<Callbacks>().0.take());
    }

    /// Return the number of calls that are arranged.
    fn _ncallbacks(vm: &Vm) -> usize {
        vm.state::<Callbacks>().0.borrow().len()
    }
}
