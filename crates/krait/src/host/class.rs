//! Rust types as Python classes.

use super::function::{Contained, Function, HostFunction, next_argument};
use crate::{FromPython, IntoPython};
use krait_runtime::prelude::{Class as _, *};
use std::any::{Any, TypeId};
use std::cell::{self, RefCell, RefMut};
use std::collections::HashMap;
use std::marker::PhantomData;

/// A Rust type that Python sees as a class. Its values can be passed to Python, and back if they are `Clone`.
pub trait HostClass: Send + Sized + 'static {
    fn class() -> Class<Self>;
}

/// The members of a [`HostClass`]. As a value, it is the class itself, which Python can subclass.
#[must_use]
pub struct Class<T> {
    name: String,
    doc: Option<String>,
    members: Vec<(String, Member)>,
    instances: PhantomData<fn() -> T>,
}

enum Member {
    Function(Function),
    Property { get: Function, set: Option<Function> },
}

impl<T: HostClass> Class<T> {
    /// `name` may start with a module's, as in `game.Player`.
    pub fn new(name: &str) -> Self {
        let message = format!("cannot create '{name}' instances");
        let refuse = Function::raw("__init__", None, move |vm, _| raise!(vm, TypeError, "{message}"));
        Self { name: name.into(), doc: None, members: Vec::new(), instances: PhantomData }.with("__init__", refuse)
    }

    pub(super) fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    fn with(mut self, name: &str, function: Function) -> Self {
        self.members.push((name.into(), Member::Function(function)));
        self
    }

    pub fn doc(self, text: &str) -> Self {
        Self { doc: Some(text.into()), ..self }
    }

    /// Lets Python make instances. The closure returns `T`, or a `Result` of it.
    pub fn constructor<P, F: HostFunction<P, Output: Constructed<T>>>(self, closure: F) -> Self {
        let initialise = Function::raw(self.short_name(), Some(F::OPTIONAL), move |vm, arguments| {
            let value: Box<dyn Any + Send> = Box::new(closure.invoke(vm, &arguments[1..])?.into_result(vm)?);
            let contents = instance::<T>(vm, &arguments[0])?.contents.try_borrow_mut();
            let former = std::mem::replace(&mut *contents.map_err(|_| in_use::<T>(vm))?, Contained(Some(value)));
            drop(former);
            Ok(Value::none())
        });
        self.with("__init__", initialise.taking_receiver())
    }

    /// The closure's first parameter is `&T` or `&mut T`. Special names such as `__len__` and `__add__` work.
    pub fn method<P>(self, name: &str, closure: impl HostMethod<T, P>) -> Self {
        self.with(name, method(name, closure))
    }

    /// Names the parameters of the constructor or method that was added last, so that they can be passed by keyword.
    pub fn parameters(mut self, names: &[&str]) -> Self {
        match self.members.pop() {
            Some((name, Member::Function(function))) => self.with(&name, function.parameters(names)),
            other => {
                self.members.extend(other);
                self
            }
        }
    }

    pub fn static_method<P>(self, name: &str, closure: impl HostFunction<P, Output: IntoPython>) -> Self {
        self.with(name, Function::new(name, closure))
    }

    /// An attribute that cannot be set.
    pub fn getter<R: IntoPython>(mut self, name: &str, get: impl Fn(&T) -> R + Send + 'static) -> Self {
        self.members.push((name.into(), Member::Property { get: method::<T, (Shared,)>(name, get), set: None }));
        self
    }

    pub fn property<R: IntoPython, V: FromPython, S: IntoPython>(
        mut self,
        name: &str,
        get: impl Fn(&T) -> R + Send + 'static,
        set: impl Fn(&mut T, V) -> S + Send + 'static,
    ) -> Self {
        let (get, set) = (method::<T, (Shared,)>(name, get), Some(method::<T, (Exclusive, V)>(name, set)));
        self.members.push((name.into(), Member::Property { get, set }));
        self
    }

    fn create(self, vm: &Vm) -> PyResult<Ref<Type>> {
        let (name, namespace) = (self.short_name().into_value(vm), Dict::new(vm));
        namespace.define(vm, "__module__", self.name.rsplit_once('.').map_or("builtins", |(module, _)| module));
        namespace.define(vm, "__doc__", self.doc);
        namespace.define(vm, "__slots__", vm.new_tuple([]));
        for (name, member) in self.members {
            let member = match member {
                Member::Function(function) => function.into_python(vm)?,
                Member::Property { get, set } => {
                    let property = krait_runtime::types::Property::class();
                    vm.call(&property.as_value(), &[get.into_python(vm)?, set.into_python(vm)?])?
                }
            };
            namespace.define(vm, &name, member);
        }
        let arguments = [name, (Instance::class(),).into_value(vm), namespace.into()];
        vm.convert(&vm.call(&Type::class().as_value(), &arguments)?)
    }
}

#[derive(Default)]
struct Classes(RefCell<HashMap<TypeId, Ref<Type>>>);

/// Each interpreter makes the class when it first needs it.
fn class_of<T: HostClass>(vm: &Vm, describe: impl FnOnce() -> Class<T>) -> PyResult<Ref<Type>> {
    let classes = &vm.state::<Classes>().0;
    if let Some(class) = classes.borrow().get(&TypeId::of::<T>()) {
        return Ok(class.clone());
    }
    let class = describe().create(vm)?;
    Ok(classes.borrow_mut().entry(TypeId::of::<T>()).or_insert(class).clone())
}

impl<T: HostClass> IntoPython for Class<T> {
    fn into_python(self, vm: &Vm) -> PyResult {
        class_of(vm, || self).map(Value::from)
    }
}

impl<T: HostClass> IntoPython for T {
    fn into_python(self, vm: &Vm) -> PyResult {
        let instance = Instance { contents: RefCell::new(Contained(Some(Box::new(self)))) };
        let class = class_of(vm, T::class)?;
        Ref::with_class(vm, &class, instance).map(Value::from)
    }
}

impl<T: HostClass + Clone> FromPython for T {
    fn from_python(vm: &Vm, value: &Value) -> PyResult<Self> {
        borrow::<T>(vm, value).map(|contents| contents.clone())
    }
}

/// The base of the host's classes.
#[builtin(name = "host_object", subclassable, weakref)]
struct Instance {
    /// Empty until `__init__` has run.
    contents: RefCell<Contained<Box<dyn Any + Send>>>,
}

#[builtin]
impl Instance {
    fn __new__(_args: Args) -> Self {
        Self { contents: RefCell::new(Contained(None)) }
    }

    /// Copying or pickling would otherwise give an instance without contents.
    fn __getstate__(this: &Value, vm: &Vm) -> PyResult {
        raise!(vm, TypeError, "cannot pickle '{}' object", this.type_name())
    }
}

#[cold]
fn mismatch<T: HostClass>(vm: &Vm, value: &Value) -> Error {
    let name = T::class().name;
    match value.downcast::<Instance>().is_some_and(|it| it.contents.try_borrow().is_ok_and(|it| it.0.is_none())) {
        true => error!(vm, RuntimeError, "{name}.__init__() has not been called"),
        false => error!(vm, TypeError, "expected {name}, not {}", value.type_name()),
    }
}

#[cold]
fn in_use<T: HostClass>(vm: &Vm) -> Error {
    error!(vm, RuntimeError, "the {} is in use by another of its methods", T::class().name)
}

fn instance<'a, T: HostClass>(vm: &Vm, value: &'a Value) -> PyResult<&'a Instance> {
    value.downcast::<Instance>().map(|instance| &**instance).ok_or_else(|| mismatch::<T>(vm, value))
}

fn borrow<'a, T: HostClass>(vm: &Vm, value: &'a Value) -> PyResult<cell::Ref<'a, T>> {
    let contents = instance::<T>(vm, value)?.contents.try_borrow().map_err(|_| in_use::<T>(vm))?;
    let typed = cell::Ref::filter_map(contents, |contents| contents.0.as_ref()?.downcast_ref()).ok();
    typed.ok_or_else(|| mismatch::<T>(vm, value))
}

pub(super) fn borrow_mut<'a, T: HostClass>(vm: &Vm, value: &'a Value) -> PyResult<RefMut<'a, T>> {
    let contents = instance::<T>(vm, value)?.contents.try_borrow_mut().map_err(|_| in_use::<T>(vm))?;
    let typed = RefMut::filter_map(contents, |contents| contents.0.as_mut()?.downcast_mut()).ok();
    typed.ok_or_else(|| mismatch::<T>(vm, value))
}

/// What a constructor returns.
pub trait Constructed<T> {
    fn into_result(self, vm: &Vm) -> PyResult<T>;
}

impl<T: HostClass> Constructed<T> for T {
    fn into_result(self, _: &Vm) -> PyResult<T> {
        Ok(self)
    }
}

impl<T: HostClass, E: Into<Box<dyn std::error::Error>>> Constructed<T> for Result<T, E> {
    fn into_result(self, vm: &Vm) -> PyResult<T> {
        self.map_err(|error| crate::error::raise(vm, error.into()))
    }
}

/// A closure like a [`HostFunction`], with `&T` or `&mut T` before its other parameters.
pub trait HostMethod<T, Parameters>: Send + 'static {
    #[doc(hidden)]
    const OPTIONAL: &'static [bool];

    #[doc(hidden)]
    fn invoke(&self, vm: &Vm, receiver: &Value, arguments: &[Value]) -> PyResult;
}

pub struct Shared;
pub struct Exclusive;

fn method<T, P>(name: &str, closure: impl HostMethod<T, P>) -> Function {
    fn optional<T, P, F: HostMethod<T, P>>(_: &F) -> &'static [bool] {
        F::OPTIONAL
    }
    Function::raw(name, Some(optional(&closure)), move |vm, values| closure.invoke(vm, &values[0], &values[1..]))
        .taking_receiver()
}

macro_rules! methods {
    ($(($($parameter:ident)*))*) => {$(
        methods!(@one Shared, borrow, [&], $($parameter)*);
        methods!(@one Exclusive, borrow_mut, [&mut], $($parameter)*);
    )*};
    (@one $kind:ident, $borrow:ident, [$($reference:tt)*], $($parameter:ident)*) => {
        impl<T: HostClass, Closure, Output: IntoPython, $($parameter: FromPython),*> HostMethod<T, ($kind, $($parameter,)*)> for Closure
        where
            Closure: Fn($($reference)* T, $($parameter),*) -> Output + Send + 'static,
        {
            const OPTIONAL: &'static [bool] = &[$($parameter::IS_OPTIONAL),*];

            #[allow(non_snake_case, unused_variables, unused_mut)]
            fn invoke(&self, vm: &Vm, receiver: &Value, mut arguments: &[Value]) -> PyResult {
                // The receiver is borrowed last, since it may be an argument too.
                $(let $parameter = next_argument::<$parameter>(vm, &mut arguments)?;)*
                let output = self($($reference)* *$borrow::<T>(vm, receiver)?, $($parameter),*);
                output.into_python(vm)
            }
        }
    };
}

methods!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G));
