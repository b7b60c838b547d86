//! Python callables as C functions.

use crate::ctype::{Element, Kind};
use crate::data::CData;
use crate::ffi::{Closure, Passing};
use crate::function::{Prototype, USE_ERRNO};
use crate::memory::{Address, SavedErrno};
use crate::scalar::{Form, Scalar};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::rc::Rc;

struct Target {
    callable: Value,
    parameters: Vec<Element>,
    result: Option<Scalar>,
    uses_errno: bool,
}

/// Keeps a callback's machine code alive.
#[builtin(name = "_ctypes.CThunkObject", manual_trace, bare)]
pub struct Callback {
    /// A running call holds it too, in case the callable lets go of the callback.
    target: Rc<Target>,
    pub closure: Closure,
}

impl Trace for Callback {
    fn trace(&self, visitor: &mut Visitor) {
        self.target.callable.trace(visitor);
        self.target.parameters.trace(visitor);
    }
}

impl Callback {
    pub fn new(vm: &Vm, callable: &Value, prototype: &Prototype) -> PyResult<Self> {
        let Some(parameters) = &prototype.parameters else {
            raise!(vm, TypeError, "cannot construct instance of this class: no argtypes");
        };
        let element = |(position, class): (usize, &Value)| {
            Element::of(class).ok_or_else(|| error!(vm, TypeError, "cannot build parameter {position} of a callback"))
        };
        let parameters = (1..).zip(parameters.classes.iter()).map(element).collect::<PyResult<Vec<_>>>()?;
        let result = prototype.result.as_ref().filter(|class| !class.is_none()).map(|class| {
            let scalar = Element::of(class).and_then(|element| element.ctype.scalar());
            scalar.ok_or_else(|| error!(vm, TypeError, "invalid result type for callback function"))
        });
        let (result, uses_errno) = (result.transpose()?, prototype.flags & USE_ERRNO != 0);
        let types = parameters.iter().map(|element| Passing::of(&element.ctype));
        let types = std::iter::once(result.map_or(Passing::Void, Passing::Scalar)).chain(types).collect();
        let target = Rc::new(Target { callable: callable.clone(), parameters, result, uses_errno });
        let (entrance, weak) = (vm.entrance(), Rc::downgrade(&target));
        let handler = move |arguments: &[Address], result| {
            entrance.enter(|vm| weak.upgrade().into_iter().for_each(|target| target.respond(vm, arguments, result)));
        };
        Ok(Self { target, closure: Closure::new(vm, types, Rc::new(handler))? })
    }
}

impl Target {
    fn respond(&self, vm: &Vm, arguments: &[Address], result: Address) {
        let errno = self.uses_errno.then(|| vm.thread_state::<SavedErrno>());
        errno.inspect(|errno| errno.swap());
        // libffi reads a whole word, and C gets zero if the call fails.
        self.result.inspect(|scalar| result.write(&[0; 32][..scalar.size.max(8)]));
        let outcome = match self.call(vm, arguments) {
            Ok(value) => self.deliver(vm, &value, result).map_err(|error| (error, "converting result of")),
            Err(error) => Err((error, "calling")),
        };
        if let Err((error, activity)) = outcome {
            vm.write_unraisable_about(error, &format!("{activity} ctypes callback function"), &self.callable);
        }
        errno.inspect(|errno| errno.swap());
    }

    fn call(&self, vm: &Vm, arguments: &[Address]) -> PyResult {
        let load = |(element, &at): (&Element, &Address)| match (element.fundamental(), &element.ctype.kind) {
            (Some(scalar), _) => scalar.load(vm, at),
            (_, Kind::Array { .. }) => Ok(CData::copy_of(vm, &element.class, at.follow())?.into()),
            _ => Ok(CData::copy_of(vm, &element.class, at)?.into()),
        };
        vm.call(&self.callable, &self.parameters.iter().zip(arguments).map(load).collect::<PyResult<Vec<_>>>()?)
    }

    fn deliver(&self, vm: &Vm, value: &Value, result: Address) -> PyResult<()> {
        let Some(scalar) = self.result else { return Ok(()) };
        let keeper = scalar.store(vm, result, value)?;
        let is_leaked = !keeper.is_none() && scalar.form != Form::Object;
        // An object goes to C as a new reference. Nothing can know when C has finished with a string.
        std::mem::forget(keeper);
        if is_leaked { vm.warn(RuntimeWarning::class(), "memory leak in callback function.", 1) } else { Ok(()) }
    }
}
