//! `CFuncPtr`: a pointer to a function, and calls through it.

use crate::argument::Argument;
use crate::callback::Callback;
use crate::ctype::{CType, Element, Kind};
use crate::data::CData;
use crate::directions::Directions;
use crate::ffi::{Interface, Passing, Word};
use crate::memory::{self, Address, SavedErrno};
use crate::metaclass::{Metaclass, begin_init};
use crate::scalar::{Form, Scalar};
use krait_runtime::native::NativeFunction;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

pub const CDECL: i32 = 1;
/// The function uses Python's C API: it needs the interpreter lock, and may raise.
pub const PYTHON_API: i32 = 4;
pub const USE_ERRNO: i32 = 8;
pub const MOST_ARGUMENTS: usize = 1024;

/// A function's `argtypes`.
#[builtin(name = "_ctypes.Parameters", bare)]
pub struct Parameters {
    declared: Value,
    pub classes: Ref<Tuple>,
    /// Each class's `from_param`.
    converters: Vec<Value>,
    /// Where that is our own and would do no more than store a number: the type to store it as.
    numeric: Vec<Option<Scalar>>,
}

impl Parameters {
    fn new(vm: &Vm, declared: &Value) -> PyResult<Ref<Self>> {
        let classes = Tuple::from_iterable(vm, declared);
        let classes = classes.map_err(|_| error!(vm, TypeError, "_argtypes_ must be a sequence of types"))?;
        if classes.len() > MOST_ARGUMENTS {
            let message = format!("_argtypes_ has too many arguments ({}), maximum is {MOST_ARGUMENTS}", classes.len());
            return Err(crate::ARGUMENT_ERROR.error(vm, message));
        }
        let (mut converters, mut numeric) = (Vec::new(), Vec::new());
        for (position, class) in (1..).zip(classes.iter()) {
            let Some(converter) = vm.getattr_opt(class, name!(vm, "from_param"))? else {
                raise!(vm, TypeError, "item {position} in _argtypes_ has no from_param method");
            };
            let is_own = converter.exact::<NativeFunction>().is_some_and(|method| method.receiver().same_word(class));
            numeric.push(Element::of(class).and_then(|it| it.ctype.scalar()).filter(|it| is_own && !it.is_pointer()));
            converters.push(converter);
        }
        Ok(Ref::new(vm, Self { declared: declared.clone(), classes, converters, numeric }))
    }

    fn convert(&self, vm: &Vm, index: usize, value: &Value) -> PyResult<Argument> {
        match (self.numeric.get(index), self.converters.get(index)) {
            (Some(&Some(scalar)), _) if value.header().is_none() => Argument::of_scalar(vm, scalar, value),
            (_, Some(converter)) => Argument::new(vm, &vm.call_with(converter, &[value])?, index + 1),
            _ => Argument::new(vm, value, index + 1),
        }
    }
}

#[derive(Clone, Default)]
pub struct Prototype {
    pub flags: i32,
    pub parameters: Option<Ref<Parameters>>,
    /// A class, a callable that is given an `int`, or `None` for `void`. Without one, the result is an `int`.
    pub result: Option<Value>,
}

impl Trace for Prototype {
    fn trace(&self, visitor: &mut Visitor) {
        self.parameters.trace(visitor);
        self.result.trace(visitor);
    }
}

fn checked_result(vm: &Vm, name: &str, result: Option<Value>) -> PyResult<Option<Value>> {
    if result.as_ref().is_some_and(|result| !result.is_none() && !vm.is_callable(result)) {
        raise!(vm, TypeError, "{name} must be a type, a callable, or None");
    }
    Ok(result)
}

impl Prototype {
    pub fn call(&self, vm: &Vm, function: Address, values: &[Value]) -> PyResult {
        if values.len() > MOST_ARGUMENTS {
            let message = format!("too many arguments ({}), maximum is {MOST_ARGUMENTS}", values.len());
            return Err(crate::ARGUMENT_ERROR.error(vm, message));
        }
        let mut arguments = Vec::with_capacity(values.len());
        for (index, value) in values.iter().enumerate() {
            let converted = match &self.parameters {
                Some(parameters) => parameters.convert(vm, index, value),
                None => Argument::new(vm, value, index + 1),
            };
            match converted {
                Ok(argument) => arguments.push(argument),
                Err(error) => {
                    return Err(crate::restate(
                        vm,
                        error,
                        &*crate::ARGUMENT_ERROR.get(vm)?,
                        &format!("argument {}: ", index + 1),
                    ));
                }
            }
        }
        let element = self.result.as_ref().and_then(Element::of);
        let passing = match (&element, &self.result) {
            (Some(element), _) => Passing::of(&element.ctype),
            (_, Some(void)) if void.is_none() => Passing::Void,
            _ => Passing::Scalar(Scalar::INT),
        };
        let wrapped = element.as_ref().filter(|element| element.fundamental().is_none());
        let wrapped =
            wrapped.map(|element| CData::zeroed(vm, &element.class)?.into_instance(vm, &element.class)).transpose()?;
        let word = Word::default();
        let result = wrapped.as_ref().map_or(word.address(), |data| data.address());
        self.invoke(vm, function, &arguments, &passing, result)?;

        let value = match (wrapped, passing) {
            (Some(data), _) => data.into(),
            (_, Passing::Scalar(scalar)) if scalar.form == Form::Object => {
                result.follow().take_object().ok_or_else(|| error!(vm, ValueError, "PyObject is NULL"))?
            }
            (_, Passing::Scalar(scalar)) => scalar.load(vm, result)?,
            _ => return Ok(Value::none()),
        };
        let finisher = match &element {
            Some(element) => element.class.attribute(vm, name!(vm, "_check_retval_"))?,
            None => self.result.clone(),
        };
        finisher.map_or(Ok(value.clone()), |finisher| vm.call(&finisher, &[value]))
    }

    fn invoke(
        &self,
        vm: &Vm,
        function: Address,
        arguments: &[Argument],
        passing: &Passing,
        result: Address,
    ) -> PyResult<()> {
        let function = function.non_null().ok_or_else(|| error!(vm, ValueError, "NULL pointer access"))?;
        let fixed =
            self.parameters.as_ref().map(|it| it.classes.len()).filter(|fixed| (1..arguments.len()).contains(fixed));
        let interface = Interface::new(vm, passing, arguments.iter().map(|argument| &argument.passing), fixed)?;
        let mut addresses = Vec::from_iter(arguments.iter().map(Argument::address));
        let errno = (self.flags & USE_ERRNO != 0).then(|| vm.thread_state::<SavedErrno>());
        let mut call = || {
            errno.inspect(|errno| errno.swap());
            interface.call(function, &mut addresses, result);
            errno.inspect(|errno| errno.swap());
        };
        if self.flags & PYTHON_API == 0 {
            vm.blocking(call)
        } else {
            krait_capi::prepare(vm);
            call()
        }
        vm.pending_exception.take().map_or(Ok(()), Err)
    }
}

/// The metaclass of pointers to functions.
#[builtin(name = "_ctypes.PyCFuncPtrType", base = Metaclass, subclassable)]
pub struct FunctionClass;

#[builtin]
impl FunctionClass {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let namespace = begin_init(vm, self, args)?;
        let Some(flags) = namespace.get_str(name!(vm, "_flags_")).filter(Value::is_a::<Int>) else {
            raise!(vm, TypeError, "class must define _flags_ which must be an integer");
        };
        let prototype = Prototype {
            flags: vm.convert(&flags)?,
            parameters: namespace.get_str(name!(vm, "_argtypes_")).map(|it| Parameters::new(vm, &it)).transpose()?,
            result: checked_result(vm, "_restype_", namespace.get_str(name!(vm, "_restype_")))?,
        };
        CType::pointer_sized(Kind::Function(prototype), "X{}".into()).describe(vm, self)
    }
}

/// The base of pointers to C functions.
#[builtin(name = "_ctypes.CFuncPtr", base = CData, metaclass = FunctionClass, subclassable)]
pub struct Function {
    data: CData,
    /// These two take the place of the class's.
    parameters: Field<Option<Ref<Parameters>>>,
    result: Field<Option<Value>>,
    check: Field<Option<Value>>,
    directions: Option<Directions>,
}

impl Function {
    pub fn around(data: CData) -> Self {
        Self { data, parameters: Field::default(), result: Field::default(), check: Field::default(), directions: None }
    }

    fn prototype(&self) -> Prototype {
        let Kind::Function(Prototype { flags, parameters, result }) = &self.ctype.kind else {
            return Prototype::default();
        };
        let (parameters, result) = (self.parameters.get().or(parameters.clone()), self.result.get().or(result.clone()));
        Prototype { flags: *flags, parameters, result }
    }

    fn point_to(&self, vm: &Vm, code: Address, keeper: Value) -> PyResult<()> {
        self.address().point_to(code);
        self.keep(vm, 0, keeper)
    }

    fn import(&self, vm: &Vm, source: &Tuple) -> PyResult<()> {
        let [name, library] = &source[..] else { raise!(vm, TypeError, "illegal func_spec argument") };
        if !name.is_a::<Str>() && !name.is_a::<Bytes>() {
            raise!(vm, TypeError, "function name must be string, bytes object or integer");
        }
        vm.audit("ctypes.dlsym", || (library, name))?;
        let (handle, name) = (memory::handle_of(vm, library)?, Buffer::of_text_or_bytes(vm, name)?);
        self.point_to(vm, memory::find_symbol(vm, handle, &name, AttributeError::class(), "function")?, library.clone())
    }
}

#[builtin]
impl Function {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let mut this = Self::around(CData::zeroed(vm, cls)?);
        match args.positional() {
            [] => {}
            [source, rest @ ..] if let (Some(source), ..=1) = (source.downcast::<Tuple>(), rest.len()) => {
                this.import(vm, source)?;
                let (flags, parameters) = (rest.first().filter(|flags| !flags.is_none()), this.prototype().parameters);
                this.directions =
                    flags.zip(parameters).map(|(flags, it)| Directions::new(vm, flags, &it.classes)).transpose()?;
            }
            [address] if let Some(address) = Address::from_int(address) => this.address().point_to(address),
            [callable] if vm.is_callable(callable) => {
                let callback = Ref::new(vm, Callback::new(vm, callable, &this.prototype())?);
                this.point_to(vm, callback.closure.code, callback.into())?;
            }
            _ => raise!(vm, TypeError, "argument must be callable or integer function address"),
        }
        Ok(this)
    }

    fn __call__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
        let prototype = this.prototype();
        let directions = this.directions.as_ref().zip(prototype.parameters.as_ref());
        let completed = directions.map(|(directions, it)| directions.complete(vm, &it.classes, args)).transpose()?;
        let values = completed.as_deref().unwrap_or(args.positional());
        let (required, given) = (prototype.parameters.as_ref().map_or(0, |it| it.classes.len()), values.len());
        if given < required {
            let plural = if required == 1 { "" } else { "s" };
            raise!(vm, TypeError, "this function takes at least {required} argument{plural} ({given} given)");
        }
        vm.audit("ctypes.call_function", || (this.address().follow(), vm.new_tuple(values.iter().cloned())))?;
        let result = prototype.call(vm, this.address().follow(), values)?;
        if let Some(check) = this.check.get() {
            let arguments = vm.new_tuple(values.iter().cloned());
            let checked = vm.call_with(&check, &[&result, &this.as_value(), arguments.as_value()])?;
            if !checked.same_word(arguments.as_value()) {
                return Ok(checked);
            }
        }
        directions
            .map_or(Ok(None), |(directions, _)| directions.outputs(vm, values))
            .map(|outputs| outputs.unwrap_or(result))
    }

    fn __bool__(&self) -> bool {
        self.address().follow().non_null().is_some()
    }

    fn __repr__(this: &Value) -> String {
        format!("<{} object at {:#x}>", this.type_name(), this.id())
    }

    /// The classes that convert the arguments.
    #[getter]
    fn argtypes(&self) -> Option<Value> {
        self.prototype().parameters.map(|parameters| parameters.declared.clone())
    }

    #[setter]
    fn set_argtypes(&self, vm: &Vm, classes: Option<Value>) -> PyResult<()> {
        let parameters =
            classes.and_then(Value::unless_none).map(|classes| Parameters::new(vm, &classes)).transpose()?;
        if let Some((directions, parameters)) = self.directions.as_ref().zip(parameters.as_ref()) {
            directions.check(vm, &parameters.classes)?;
        }
        self.parameters.set(parameters);
        Ok(())
    }

    /// The class of the result, a function to apply to an int result, or None for void.
    #[getter]
    fn restype(&self) -> Option<Value> {
        self.prototype().result
    }

    #[setter]
    fn set_restype(&self, vm: &Vm, result: Option<Value>) -> PyResult<()> {
        checked_result(vm, "restype", result).map(|result| self.result.set(result))
    }

    /// A function that is given the result, this object and the arguments, and returns what the call is to return.
    #[getter]
    fn errcheck(&self) -> Option<Value> {
        self.check.get()
    }

    #[setter]
    fn set_errcheck(&self, vm: &Vm, check: Option<Value>) -> PyResult<()> {
        if check.as_ref().is_some_and(|check| !vm.is_callable(check)) {
            raise!(vm, TypeError, "the errcheck attribute must be callable");
        }
        self.check.set(check);
        Ok(())
    }
}
