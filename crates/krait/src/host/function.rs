//! Rust closures as Python functions.

use crate::{FromPython, IntoPython};
use krait_runtime::class::flags;
use krait_runtime::prelude::*;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub(super) type Invoke = Box<dyn Fn(&Vm, &[Value]) -> PyResult + Send>;

/// A closure of up to eight [`FromPython`] parameters, whose result is [`IntoPython`].
///
/// It must be `Send`, because any of the script's threads can call it.
pub trait HostFunction<Parameters>: Send + 'static {
    /// Whether each parameter can be left out.
    #[doc(hidden)]
    const OPTIONAL: &'static [bool];

    #[doc(hidden)]
    type Output;

    /// Missing arguments are `None`.
    #[doc(hidden)]
    fn invoke(&self, vm: &Vm, arguments: &[Value]) -> PyResult<Self::Output>;
}

#[inline(always)]
pub(super) fn next_argument<T: FromPython>(vm: &Vm, arguments: &mut &[Value]) -> PyResult<T> {
    T::from_python(vm, arguments.split_off_first().unwrap_or(Value::none_ref()))
}

macro_rules! closures {
    ($(($($parameter:ident)*))*) => {$(
        impl<Closure, Output, $($parameter: FromPython),*> HostFunction<($($parameter,)*)> for Closure
        where
            Closure: Fn($($parameter),*) -> Output + Send + 'static,
        {
            const OPTIONAL: &'static [bool] = &[$($parameter::IS_OPTIONAL),*];
            type Output = Output;

            #[inline(always)]
            #[allow(unused_variables, unused_mut)]
            fn invoke(&self, vm: &Vm, mut arguments: &[Value]) -> PyResult<Output> {
                Ok(self($(next_argument::<$parameter>(vm, &mut arguments)?),*))
            }
        }
    )*};
}

closures!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));

/// A closure on its way to becoming a Python function. A panic in it becomes a `RuntimeError`.
#[must_use]
pub struct Function {
    name: String,
    doc: Option<String>,
    parameters: Vec<String>,
    /// `None` if it takes any number of arguments.
    optional: Option<&'static [bool]>,
    /// The arguments that come before those of `optional`: a method's receiver.
    receivers: usize,
    invoke: Contained<Invoke>,
}

impl Function {
    /// Parameters of type `Option` at the end can be left out.
    pub fn new<P, F: HostFunction<P, Output: IntoPython>>(name: &str, closure: F) -> Self {
        Self::raw(name, Some(F::OPTIONAL), move |vm, arguments| closure.invoke(vm, arguments)?.into_python(vm))
    }

    /// A function of any number of arguments.
    pub fn variadic<T: FromPython, R: IntoPython>(name: &str, closure: impl Fn(Vec<T>) -> R + Send + 'static) -> Self {
        Self::raw(name, None, move |vm, arguments| {
            closure(arguments.iter().map(|argument| T::from_python(vm, argument)).collect::<PyResult<_>>()?)
                .into_python(vm)
        })
    }

    pub(crate) fn raw(
        name: &str,
        optional: Option<&'static [bool]>,
        body: impl Fn(&Vm, &[Value]) -> PyResult + Send + 'static,
    ) -> Self {
        let invoke: Invoke = Box::new(move |vm, arguments| {
            catch_unwind(AssertUnwindSafe(|| body(vm, arguments))).unwrap_or_else(|panic| Err(from_panic(vm, panic)))
        });
        Self {
            name: name.into(),
            doc: None,
            parameters: Vec::new(),
            optional,
            receivers: 0,
            invoke: Contained(Some(invoke)),
        }
    }

    /// Names the parameters, so that they can be passed by keyword.
    pub fn parameters(self, names: &[&str]) -> Self {
        Self { parameters: names.iter().map(|&name| name.into()).collect(), ..self }
    }

    pub fn doc(self, text: &str) -> Self {
        Self { doc: Some(text.into()), ..self }
    }

    pub(super) fn taking_receiver(self) -> Self {
        Self { receivers: 1, ..self }
    }

    #[inline(always)]
    fn call(&self, vm: &Vm, args: Args) -> PyResult {
        let Some(invoke) = &self.invoke.0 else { unreachable!("it is taken only when dropped") };
        vm.check_stack("")?;
        if args.has_keywords() || self.optional.is_some_and(|all| self.receivers + all.len() != args.values().len()) {
            return invoke(vm, &self.bind(vm, args)?);
        }
        invoke(vm, args.values())
    }

    #[cold]
    fn bind(&self, vm: &Vm, args: Args) -> PyResult<Vec<Value>> {
        let (name, optional) = (&self.name, self.optional.unwrap_or_default());
        if self.parameters.is_empty() || self.optional.is_none() {
            args.without_keywords(vm, name)?;
        }
        let Some((receivers, given)) = args.positional().split_at_checked(self.receivers) else {
            raise!(vm, TypeError, "unbound method {name}() needs an argument");
        };
        if given.len() > optional.len() {
            let least = optional.iter().rposition(|is_optional| !is_optional).map_or(0, |last| last + 1);
            return Err(vm.wrong_argument_count(name, least..=optional.len(), given.len()));
        }
        let mut bound = Vec::from_iter((0..optional.len()).map(|position| given.get(position)));
        for (keyword, value) in args.keywords() {
            let position = self.parameters.iter().position(|parameter| keyword.text() == parameter.as_str());
            match position.and_then(|position| bound.get_mut(position)) {
                None => raise!(vm, TypeError, "{name}() got an unexpected keyword argument '{keyword}'"),
                Some(Some(_)) => raise!(vm, TypeError, "{name}() got multiple values for argument '{keyword}'"),
                Some(place) => *place = Some(value),
            }
        }
        if let Some(missing) = (0..bound.len()).find(|&position| bound[position].is_none() && !optional[position]) {
            let shown = self.parameters.get(missing).map_or((missing + 1).to_string(), |name| format!("'{name}'"));
            raise!(vm, TypeError, "{name}() missing required argument {shown}");
        }
        Ok(receivers.iter().cloned().chain(bound.into_iter().map(|value| value.cloned().unwrap_or_default())).collect())
    }
}

#[cold]
fn from_panic(vm: &Vm, panic: Box<dyn Any + Send>) -> Error {
    let message = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    error!(vm, RuntimeError, "the host panicked: {}", message.unwrap_or("no message"))
}

/// A host's value inside an object. A panic in its destructor must not unwind through the interpreter.
pub(super) struct Contained<T>(pub Option<T>);

impl<T> Drop for Contained<T> {
    fn drop(&mut self) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())))
            && let Some(vm) = Vm::try_current()
        {
            vm.write_unraisable(from_panic(vm, panic), Some("Exception ignored while dropping a host's value"), None);
        }
    }
}

impl IntoPython for Function {
    fn into_python(self, vm: &Vm) -> PyResult {
        Ok(match self.receivers {
            0 => Ref::new(vm, Plain { function: self }).into(),
            _ => Ref::new(vm, Method { function: self }).into(),
        })
    }
}

#[builtin(name = "host_function", weakref, with(PLAIN))]
struct Plain {
    function: Function,
}

#[builtin(name = "host_method", with(METHOD), flags = flags::METHOD_DESCRIPTOR)]
struct Method {
    function: Function,
}

macro_rules! function_members {
    ($($group:ident for $class:ident;)*) => {$(
        #[builtin($group)]
        impl $class {
            fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
                self.function.call(vm, args)
            }

            #[getter]
            fn __name__(&self) -> &str {
                &self.function.name
            }

            #[getter]
            fn __qualname__(&self) -> &str {
                &self.function.name
            }

            #[getter]
            fn __doc__(&self) -> Option<&str> {
                self.function.doc.as_deref()
            }
        }
    )*};
}

function_members!(PLAIN for Plain; METHOD for Method;);

#[builtin]
impl Plain {
    fn __repr__(&self) -> String {
        format!("<host function {}>", self.function.name)
    }
}

#[builtin]
impl Method {
    fn __get__(this: &Value, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> Value {
        instance.map_or_else(|| this.clone(), |receiver| BoundMethod::new(vm, this.clone(), receiver.clone()))
    }

    fn __repr__(&self) -> String {
        format!("<host method {}>", self.function.name)
    }
}
