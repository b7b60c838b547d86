//! `TypeVar`, `ParamSpec` and `TypeVarTuple`.

use super::{Lazy, call_typing, calling_module, checked_type, no_default, unpack};
use crate::prelude::*;
use crate::types::Union;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variance {
    Invariant,
    Covariant,
    Contravariant,
    Inferred,
}

impl Variance {
    fn new(vm: &Vm, covariant: bool, contravariant: bool, inferred: bool) -> PyResult<Self> {
        Ok(match (covariant, contravariant, inferred) {
            (true, true, _) => raise!(vm, ValueError, "Bivariant types are not supported."),
            (false, false, false) => Self::Invariant,
            (false, false, true) => Self::Inferred,
            (_, _, true) => raise!(vm, ValueError, "Variance cannot be specified with infer_variance."),
            (true, ..) => Self::Covariant,
            (false, ..) => Self::Contravariant,
        })
    }
}

/// The attributes of a parameter that is made by calling its class.
fn attributes_from_caller(vm: &Vm) -> Field<Option<Ref<Dict>>> {
    let dict = Dict::new(vm);
    dict.define(vm, "__module__", calling_module(vm));
    Some(dict).into()
}

fn given_default(vm: &Vm, default: Option<Value>) -> Lazy {
    Lazy::known(Some(default.unwrap_or_else(|| no_default(vm))))
}

/// The default of any kind of type parameter.
pub(super) fn default_of(parameter: &Value) -> Option<&Lazy> {
    let of_variable = parameter.exact::<TypeVar>().map(|parameter| &parameter.default);
    let of_specification = parameter.exact::<ParamSpec>().map(|parameter| &parameter.default);
    of_variable.or(of_specification).or(parameter.exact::<TypeVarTuple>().map(|parameter| &parameter.default))
}

macro_rules! parameter_members {
    ($($class:ident)*) => {$(
        #[builtin(COMMON)]
        impl $class {
            fn __reduce__(&self) -> &Value {
                &self.name
            }

            fn __mro_entries__(vm: &Vm, _bases: &Value) -> PyResult {
                raise!(vm, TypeError, "Cannot subclass an instance of {}", stringify!($class))
            }

            /// Whether the parameter has a default.
            fn has_default(&self) -> bool {
                self.default.is_real_default()
            }

            #[constant]
            fn __module__() -> &'static str {
                "typing"
            }

            #[getter]
            fn __default__(&self, vm: &Vm) -> PyResult {
                Ok(self.default.get(vm)?.unwrap_or_else(|| no_default(vm)))
            }

            #[getter]
            fn evaluate_default(&self, vm: &Vm) -> Option<Value> {
                self.default.evaluator(vm)
            }
        }
    )*};
}

macro_rules! variance_members {
    ($($class:ident)*) => {$(
        #[builtin(VARIANCE)]
        impl $class {
            fn __repr__(&self, vm: &Vm) -> PyResult<String> {
                let sign = match self.variance {
                    Variance::Invariant => "~",
                    Variance::Covariant => "+",
                    Variance::Contravariant => "-",
                    Variance::Inferred => "",
                };
                Ok(format!("{sign}{}", vm.str(&self.name)?))
            }

            #[symmetric]
            fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
                Union::of(vm, [left, right])
            }

            #[getter]
            fn __covariant__(&self) -> bool {
                self.variance == Variance::Covariant
            }

            #[getter]
            fn __contravariant__(&self) -> bool {
                self.variance == Variance::Contravariant
            }

            #[getter]
            fn __infer_variance__(&self) -> bool {
                self.variance == Variance::Inferred
            }
        }
    )*};
}

parameter_members!(TypeVar ParamSpec TypeVarTuple);
variance_members!(TypeVar ParamSpec);

/// A parameter of a generic class, function or alias that stands for one type.
#[builtin(name = "typing.TypeVar", weakref, with(COMMON, VARIANCE))]
pub struct TypeVar {
    #[get("__name__")]
    name: Value,
    bound: Lazy,
    constraints: Lazy,
    default: Lazy,
    variance: Variance,
    #[dict]
    dict: Field<Option<Ref<Dict>>>,
}

impl TypeVar {
    pub(super) fn inferred(name: &Value, bound: Lazy, constraints: Lazy) -> Self {
        let (default, variance) = (Lazy::default(), Variance::Inferred);
        Self { name: name.clone(), bound, constraints, default, variance, dict: Field::default() }
    }
}

#[builtin]
impl TypeVar {
    #[signature(name, *constraints, bound = None, default, covariant = False, contravariant = False, infer_variance = False)]
    fn __new__(
        vm: &Vm,
        name: Ref<Str>,
        constraints: &[Value],
        bound: Option<&Value>,
        default: Option<Value>,
        covariant: bool,
        contravariant: bool,
        infer_variance: bool,
    ) -> PyResult<Self> {
        let variance = Variance::new(vm, covariant, contravariant, infer_variance)?;
        let bound = bound.map(|bound| checked_type(vm, bound, "Bound must be a type.")).transpose()?;
        let constraints = match constraints.len() {
            0 => None,
            1 => raise!(vm, TypeError, "A single constraint is not allowed"),
            _ if bound.is_some() => raise!(vm, TypeError, "Constraints cannot be combined with bound=..."),
            _ => Some(vm.new_tuple(constraints.iter().cloned()).into()),
        };
        let (bound, constraints, default) = (Lazy::known(bound), Lazy::known(constraints), given_default(vm, default));
        Ok(Self { name: name.into(), bound, constraints, default, variance, dict: attributes_from_caller(vm) })
    }

    fn __typing_subst__(this: &Value, vm: &Vm, arg: &Value) -> PyResult {
        call_typing(vm, "_typevar_subst", &[this, arg])
    }

    /// Adds the default if this is the first parameter that is left without an argument.
    fn __typing_prepare_subst__(this: &Obj<Self>, vm: &Vm, alias: &Value, args: &Value) -> PyResult {
        let parameters = vm.getattr(alias, name!(vm, "__parameters__"))?;
        let position =
            vm.to_isize(&vm.call_method(&parameters, name!(vm, "index"), &[this.to_value()])?)?.cast_unsigned();
        let count = vm.len(args)?;
        if position < count {
            return Ok(args.clone());
        }
        if position == count && this.has_default() {
            return vm.binary(BinaryOp::Add, args, &(this.__default__(vm)?,).into_value(vm));
        }
        raise!(
            vm,
            TypeError,
            "Too few arguments for {}; actual {count}, expected at least {}",
            vm.str(alias)?,
            position.wrapping_add(1)
        )
    }

    #[getter]
    fn __bound__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        self.bound.get(vm)
    }

    #[getter]
    fn __constraints__(&self, vm: &Vm) -> PyResult {
        Ok(self.constraints.get(vm)?.unwrap_or_else(|| vm.new_tuple([]).into()))
    }

    #[getter]
    fn evaluate_bound(&self, vm: &Vm) -> Option<Value> {
        self.bound.evaluator(vm)
    }

    #[getter]
    fn evaluate_constraints(&self, vm: &Vm) -> Option<Value> {
        self.constraints.evaluator(vm)
    }
}

/// A type parameter that stands for the parameters of a callable.
///
///     >>> ParamSpec('Rest')
///     ~Rest
#[builtin(name = "typing.ParamSpec", weakref, with(COMMON, VARIANCE))]
pub struct ParamSpec {
    #[get("__name__")]
    name: Value,
    #[get("__bound__")]
    bound: Option<Value>,
    default: Lazy,
    variance: Variance,
    #[dict]
    dict: Field<Option<Ref<Dict>>>,
}

impl ParamSpec {
    pub(super) fn inferred(name: &Value) -> Self {
        Self {
            name: name.clone(),
            bound: None,
            default: Lazy::default(),
            variance: Variance::Inferred,
            dict: Field::default(),
        }
    }
}

#[builtin]
impl ParamSpec {
    #[signature(name, *, bound = None, default, covariant = False, contravariant = False, infer_variance = False)]
    fn __new__(
        vm: &Vm,
        name: Ref<Str>,
        bound: Option<&Value>,
        default: Option<Value>,
        covariant: bool,
        contravariant: bool,
        infer_variance: bool,
    ) -> PyResult<Self> {
        let variance = Variance::new(vm, covariant, contravariant, infer_variance)?;
        Ok(Self {
            name: name.into(),
            bound: bound.cloned(),
            default: given_default(vm, default),
            variance,
            dict: attributes_from_caller(vm),
        })
    }

    fn __typing_subst__(this: &Value, vm: &Vm, arg: &Value) -> PyResult {
        call_typing(vm, "_paramspec_subst", &[this, arg])
    }

    fn __typing_prepare_subst__(this: &Value, vm: &Vm, alias: &Value, args: &Value) -> PyResult {
        call_typing(vm, "_paramspec_prepare_subst", &[this, alias, args])
    }

    /// The annotation for *args.
    #[getter]
    fn args(this: Value) -> ParamSpecArgs {
        ParamSpecArgs { origin: this }
    }

    /// The annotation for **kwargs.
    #[getter]
    fn kwargs(this: Value) -> ParamSpecKwargs {
        ParamSpecKwargs { origin: this }
    }
}

macro_rules! specification_part {
    ($class:ident, $name:literal, $attribute:literal, $doc:literal, $example:literal) => {
        #[doc = $doc]
        #[doc = ""]
        #[doc = $example]
        #[builtin(name = $name, weakref, unhashable)]
        pub struct $class {
            #[get("__origin__")]
            origin: Value,
        }

        #[builtin]
        impl $class {
            #[signature(origin)]
            fn __new__(origin: Value) -> Self {
                Self { origin }
            }

            fn __repr__(&self, vm: &Vm) -> PyResult<String> {
                let origin =
                    self.origin.exact::<ParamSpec>().map_or_else(|| vm.repr(&self.origin), |own| vm.str(&own.name))?;
                Ok(format!("{origin}.{}", $attribute))
            }

            fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
                match op {
                    CompareOp::Eq | CompareOp::Ne => vm.compare(&self.origin, &other.origin, op),
                    _ => Ok(Value::not_implemented()),
                }
            }

            fn __mro_entries__(vm: &Vm, _bases: &Value) -> PyResult {
                raise!(vm, TypeError, "Cannot subclass an instance of {}", stringify!($class))
            }
        }
    };
}

specification_part!(
    ParamSpecArgs,
    "typing.ParamSpecArgs",
    "args",
    "The positional parameters of a ParamSpec.",
    "     >>> ParamSpec('Rest').args\n    Rest.args"
);
specification_part!(
    ParamSpecKwargs,
    "typing.ParamSpecKwargs",
    "kwargs",
    "The keyword parameters of a ParamSpec.",
    "     >>> ParamSpec('Rest').kwargs\n    Rest.kwargs"
);

/// A type parameter that stands for any number of types.
#[builtin(name = "typing.TypeVarTuple", weakref, with(COMMON))]
pub struct TypeVarTuple {
    #[get("__name__")]
    name: Value,
    default: Lazy,
    #[dict]
    dict: Field<Option<Ref<Dict>>>,
}

impl TypeVarTuple {
    pub(super) fn named(name: &Value) -> Self {
        Self { name: name.clone(), default: Lazy::default(), dict: Field::default() }
    }
}

#[builtin]
impl TypeVarTuple {
    #[signature(name, *, default)]
    fn __new__(vm: &Vm, name: Ref<Str>, default: Option<Value>) -> Self {
        Self { name: name.into(), default: given_default(vm, default), dict: attributes_from_caller(vm) }
    }

    fn __repr__(&self) -> &Value {
        &self.name
    }

    fn __iter__(this: &Value, vm: &Vm) -> PyResult {
        vm.iter(&(unpack(vm, this)?,).into_value(vm))
    }

    fn __typing_subst__(vm: &Vm, _arg: &Value) -> PyResult {
        raise!(vm, TypeError, "Substitution of bare TypeVarTuple is not supported")
    }

    fn __typing_prepare_subst__(this: &Value, vm: &Vm, alias: &Value, args: &Value) -> PyResult {
        call_typing(vm, "_typevartuple_prepare_subst", &[this, alias, args])
    }
}
