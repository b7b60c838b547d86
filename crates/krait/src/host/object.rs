//! Handles to Python objects.
#![allow(unsafe_code)]

use super::class::{self, HostClass};
use super::context::Context;
use super::link::Link;
use crate::{Error, FromPython, IntoPython};
use krait_runtime::prelude::{Args, Function};
use krait_runtime::{Dict, PyResult, RawValue, RuntimeError, TypeError, Value, ValueError, Vm, error, raise};
use std::fmt;
use std::sync::Arc;

/// Any Python object. A clone is the same object.
///
/// It can be kept anywhere, but using it is an error in another interpreter, after its own has been dropped, and on a
/// thread that may not enter that one. Calls through it have the limits of the scope that it came from.
#[derive(Clone)]
pub struct Object(Arc<Handle>);

struct Handle {
    /// The word of a value that the interpreter holds under `key`, for as long as the link leads there.
    word: u64,
    key: usize,
    context: Arc<Context>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut is_released = false;
        let mut release = |vm: &Vm| {
            Link::release(vm, self.key);
            is_released = true;
            Ok(())
        };
        // A finaliser runs under the limits, and so not at all if those are already spent.
        if self.context.run(&mut release).is_err() && !is_released {
            self.context.link.release_later(self.key);
        }
    }
}

impl Object {
    pub(crate) fn new(vm: &Vm, value: Value) -> PyResult<Self> {
        let context =
            Context::current(vm).ok_or_else(|| error!(vm, RuntimeError, "the interpreter is shutting down"))?;
        Ok(Self::in_context(vm, value, context))
    }

    /// `context` is one of this interpreter's.
    pub(super) fn in_context(vm: &Vm, value: Value, context: Arc<Context>) -> Self {
        assert!(context.link.leads_to(vm));
        Self(Arc::new(Handle { word: value.raw().0, key: context.link.hold(vm, value), context }))
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    #[inline(always)]
    pub(crate) fn value<'a>(&'a self, vm: &'a Vm) -> PyResult<krait_runtime::Borrowed<'a>> {
        if !self.0.context.link.leads_to(vm) {
            raise!(vm, ValueError, "the object belongs to another interpreter");
        }
        // SAFETY: the interpreter holds the value while the handle lives, and is not dropped during a call.
        Ok(unsafe { RawValue(self.0.word).borrow() })
    }

    #[inline(always)]
    pub(super) fn with<T>(&self, body: impl FnOnce(&Vm, &Value) -> PyResult<T>) -> Result<T, Error> {
        self.0.context.run(
            #[inline(always)]
            |vm| body(vm, &*self.value(vm)?),
        )
    }

    /// Calls it with a tuple of arguments: `object.call::<f64>((1, "two"))`.
    #[inline]
    pub fn call<T: FromPython>(&self, arguments: impl Arguments) -> Result<T, Error> {
        // With every layer inlined, the result is made where the caller wants it and never copied.
        self.with(
            #[inline(always)]
            |vm, this| {
                let call = |values: &[Value]| match this.exact::<Function>() {
                    Some(function) => krait_interp::call::call_function(vm, function, None, Args::new(values)),
                    None => vm.call(this, values),
                };
                T::from_python(vm, &arguments.pass(vm, call)?)
            },
        )
    }

    /// `keywords` is whatever becomes a dict, such as a map or a [`Serde`](crate::Serde) struct.
    pub fn call_with_keywords<T: FromPython>(
        &self,
        arguments: impl Arguments,
        keywords: impl IntoPython,
    ) -> Result<T, Error> {
        self.with(|vm, this| {
            let keywords = keywords.into_python(vm)?;
            let Some(keywords) = keywords.downcast::<Dict>() else {
                raise!(vm, TypeError, "keyword arguments must be a dict, not {}", keywords.type_name());
            };
            T::from_python(vm, &arguments.pass(vm, |values| vm.call_with_dict(this, values, Some(keywords)))?)
        })
    }

    pub fn call_method<T: FromPython>(&self, name: &str, arguments: impl Arguments) -> Result<T, Error> {
        self.with(|vm, this| {
            T::from_python(vm, &arguments.pass(vm, |values| vm.call_method(this, &vm.intern(name), values))?)
        })
    }

    pub fn getattr<T: FromPython>(&self, name: &str) -> Result<T, Error> {
        self.with(|vm, this| T::from_python(vm, &vm.getattr(this, &vm.intern(name))?))
    }

    pub fn setattr(&self, name: &str, value: impl IntoPython) -> Result<(), Error> {
        self.with(|vm, this| vm.setattr(this, &vm.intern(name), &value.into_python(vm)?))
    }

    pub fn get_item<T: FromPython>(&self, key: impl IntoPython) -> Result<T, Error> {
        self.with(|vm, this| T::from_python(vm, &vm.getitem(this, &key.into_python(vm)?)?))
    }

    pub fn set_item(&self, key: impl IntoPython, value: impl IntoPython) -> Result<(), Error> {
        self.with(|vm, this| vm.setitem(this, &key.into_python(vm)?, &value.into_python(vm)?))
    }

    /// Its items, fetched one at a time.
    pub fn iter<T: FromPython>(&self) -> Result<impl Iterator<Item = Result<T, Error>> + use<T>, Error> {
        let mut iterator = Some(self.with(|vm, this| Self::new(vm, vm.iter(this)?))?);
        let next = |vm: &Vm, this: &Value| vm.next(this)?.map(|item| T::from_python(vm, &item)).transpose();
        Ok(std::iter::from_fn(move || {
            let item = iterator.as_ref()?.with(next).transpose();
            iterator.take_if(|_| !matches!(item, Some(Ok(_))));
            item
        }))
    }

    /// Converts it to a Rust value.
    pub fn extract<T: FromPython>(&self) -> Result<T, Error> {
        self.with(T::from_python)
    }

    /// Lends `body` the Rust value inside an instance of a [`HostClass`].
    pub fn with_mut<T: HostClass, R>(&self, body: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
        self.with(|vm, this| Ok(body(&mut *class::borrow_mut::<T>(vm, this)?)))
    }

    pub fn str(&self) -> Result<String, Error> {
        self.with(|vm, this| Ok(vm.str(this)?.to_string()))
    }

    pub fn repr(&self) -> Result<String, Error> {
        self.with(|vm, this| Ok(vm.repr(this)?.to_string()))
    }

    pub fn is_none(&self) -> bool {
        self.0.word == Value::none_ref().raw().0
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.repr().as_deref().unwrap_or("<Python object>"))
    }
}

impl FromPython for Object {
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        Self::new(vm, value.clone())
    }
}

impl IntoPython for &Object {
    #[inline]
    fn into_python(self, vm: &Vm) -> PyResult {
        self.value(vm).map(|value| value.clone())
    }
}

impl IntoPython for Object {
    fn into_python(self, vm: &Vm) -> PyResult {
        (&self).into_python(vm)
    }
}

/// The positional arguments of a call: `()`, a tuple or a `Vec`. One argument is written `(value,)`.
pub trait Arguments {
    #[doc(hidden)]
    fn pass(self, vm: &Vm, call: impl FnOnce(&[Value]) -> PyResult) -> PyResult;
}

macro_rules! tuples {
    ($(($($item:ident)*))*) => {$(
        impl<$($item: IntoPython),*> Arguments for ($($item,)*) {
            #[inline(always)]
            #[allow(non_snake_case, unused_variables)]
            fn pass(self, vm: &Vm, call: impl FnOnce(&[Value]) -> PyResult) -> PyResult {
                let ($($item,)*) = self;
                call(&[$($item.into_python(vm)?),*])
            }
        }
    )*};
}

tuples!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));

impl<T: IntoPython> Arguments for Vec<T> {
    fn pass(self, vm: &Vm, call: impl FnOnce(&[Value]) -> PyResult) -> PyResult {
        call(&self.into_iter().map(|item| item.into_python(vm)).collect::<PyResult<Vec<_>>>()?)
    }
}
