//! `_SimpleCData`: numbers, characters and untyped pointers.

use crate::argument::{Argument, through_as_parameter};
use crate::ctype::{CType, Kind};
use crate::data::CData;
use crate::metaclass::{Metaclass, begin_init};
use crate::scalar::{Form, Scalar};
use krait_runtime::prelude::*;
use krait_runtime::types::{ClassMethod, GenericAlias};

/// The metaclass of C's fundamental types.
#[builtin(name = "_ctypes.PyCSimpleType", base = Metaclass, subclassable)]
pub struct SimpleClass;

fn declared_scalar(vm: &Vm, class: &Type) -> PyResult<Scalar> {
    let Some(code) = vm.getattr_opt(&class.as_value(), name!(vm, "_type_"))? else {
        raise!(vm, AttributeError, "class must define a '_type_' attribute");
    };
    let Some(code) = code.downcast::<Str>() else {
        raise!(vm, TypeError, "class must define a '_type_' string attribute")
    };
    let &[code] = code.utf8(vm)?.as_bytes() else {
        raise!(vm, ValueError, "class must define a '_type_' attribute which must be a string of length 1");
    };
    Scalar::from_code(code).ok_or_else(|| {
        let expected = "class must define a '_type_' attribute which must be\na single character string";
        error!(vm, AttributeError, "{expected} containing one of the\nsupported types: '{}'.", Scalar::CODES)
    })
}

fn describe(vm: &Vm, class: &Type, scalar: Scalar) -> PyResult<()> {
    let is_fundamental = class.base().is_some_and(|base| base.is(Simple::class()));
    CType::new(Kind::Simple { scalar, is_fundamental }, scalar.size, scalar.alignment(), scalar.format())
        .describe(vm, class)
}

impl SimpleClass {
    /// Makes the class for the other byte order, and links the two.
    fn add_swapped_twin(&self, vm: &Vm, scalar: Scalar, args: Args) -> PyResult<()> {
        let (suffix, own, other) = match cfg!(target_endian = "little") {
            true => ("be", "__ctype_le__", "__ctype_be__"),
            false => ("le", "__ctype_be__", "__ctype_le__"),
        };
        let mut arguments = args.positional().to_vec();
        arguments[0] = format!("{}_{suffix}", self.__name__(vm)).into_value(vm);
        // The methods' `super()` is to go on meaning the class that was asked for.
        let namespace = vm.convert::<&Dict>(&arguments[2])?.copy(vm)?;
        namespace.remove(vm, &name!(vm, "__classcell__").as_value())?;
        arguments[2] = namespace.into();
        let twin = Type::construct(vm, Self::class(), Args::with_names(&arguments, None))?;
        describe(vm, vm.convert(&twin)?, Scalar { is_swapped: true, ..scalar })?;
        for class in [&*self.as_value(), &twin] {
            vm.setattr(class, &vm.intern(own), &self.as_value())?;
            vm.setattr(class, &vm.intern(other), &twin)?;
        }
        Ok(())
    }

    /// A pointer parameter takes whatever has an address of the right kind.
    fn pointer_parameter(&self, vm: &Vm, form: Form, value: &Value) -> PyResult {
        let item = match form {
            Form::String => Some(Form::Char),
            Form::WideString => Some(Form::WideChar),
            _ => None,
        };
        let is_item = |ctype: Option<Ref<CType>>| item.is_none_or(|item| ctype.is_some_and(|ctype| ctype.is(item)));
        let converted = |scalar| Argument::of_scalar(vm, scalar, value).map(|argument| argument.into_value(vm));
        if value.is_a::<Bytes>() && form != Form::WideString {
            return converted(Scalar::STRING);
        } else if value.is_a::<Str>() && form != Form::String {
            return converted(Scalar::WIDE_STRING);
        } else if value.is_a::<Int>() && form == Form::Pointer {
            return converted(Scalar::POINTER);
        }
        let fits = match (value.downcast::<CData>(), value.downcast::<Argument>()) {
            (Some(data), _) => match &data.ctype.kind {
                Kind::Array { .. } | Kind::Pointer { .. } => {
                    is_item(data.ctype.item_class().and_then(|it| CType::of(it)))
                }
                Kind::Function(_) => item.is_none(),
                _ => item.is_none() && (data.ctype.is(Form::String) || data.ctype.is(Form::WideString)),
            },
            (_, Some(argument)) => argument.code == b'P' && is_item(CType::of(argument.keeper.class())),
            _ => value.is_none(),
        };
        if fits || vm.is_instance(value, &self.as_value())? {
            return Ok(value.clone());
        }
        through_as_parameter(vm, value, |inner| self.pointer_parameter(vm, form, inner))?.ok_or_else(|| {
            let name = item.map_or("c_void_p", |item| if item == Form::Char { "c_char_p" } else { "c_wchar_p" });
            error!(vm, TypeError, "'{}' object cannot be interpreted as ctypes.{name}", value.type_name())
        })
    }
}

#[builtin]
impl SimpleClass {
    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        let (namespace, scalar) = (begin_init(vm, this, args)?, declared_scalar(vm, this)?);
        describe(vm, this, scalar)?;
        let from_param = name!(vm, "from_param");
        let is_direct = this.base().is_some_and(|base| base.is(Simple::class()));
        if is_direct && scalar.is_pointer() && scalar.form != Form::Object && namespace.get_str(from_param).is_none() {
            // It is in the class itself, so that a subclass's can reach it through `super`.
            let method = vm.getattr(&Self::class().as_value(), from_param)?;
            this.assign(vm, from_param, Some(&ClassMethod::wrap(vm, method)))?;
        }
        if this.class().is(Self::class()) && scalar.has_swapped_twin() {
            this.add_swapped_twin(vm, scalar, args)?;
        }
        Ok(())
    }

    /// Convert a value to something that can be passed to C as this type.
    fn from_param(&self, vm: &Vm, value: &Value) -> PyResult {
        let scalar =
            CType::of(self).and_then(|ctype| ctype.scalar()).ok_or_else(|| error!(vm, TypeError, "abstract class"))?;
        if scalar.is_pointer() && scalar.form != Form::Object {
            return self.pointer_parameter(vm, scalar.form, value);
        } else if vm.is_instance(value, &self.as_value())? {
            return Ok(value.clone());
        }
        match Argument::of_scalar(vm, scalar, value) {
            Ok(argument) => Ok(argument.into_value(vm)),
            Err(error) => through_as_parameter(vm, value, |inner| self.from_param(vm, inner))?.ok_or(error),
        }
    }
}

/// The base of C's fundamental types. A subclass names its type with a letter in `_type_`.
#[builtin(name = "_ctypes._SimpleCData", base = CData, metaclass = SimpleClass, subclassable)]
pub struct Simple;

impl Simple {
    fn scalar(&self, vm: &Vm) -> PyResult<Scalar> {
        self.ctype.scalar().ok_or_else(|| error!(vm, TypeError, "abstract class"))
    }

    fn is_fundamental(&self) -> bool {
        matches!(self.ctype.kind, Kind::Simple { is_fundamental: true, .. })
    }
}

#[builtin]
impl Simple {
    fn __new__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<Self> {
        CData::zeroed(vm, cls).map(Self)
    }

    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        match args.positional() {
            [] => Ok(()),
            [value] => self.set_value(vm, Some(value)),
            values => Err(vm.wrong_argument_count("__init__", 0..=1, values.len())),
        }
    }

    /// The contents, as a Python value.
    #[getter]
    fn value(&self, vm: &Vm) -> PyResult {
        self.scalar(vm)?.load(vm, self.address())
    }

    #[setter]
    fn set_value(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| error!(vm, TypeError, "can't delete attribute"))?;
        self.keep(vm, 0, self.scalar(vm)?.store(vm, self.address(), value)?)
    }

    fn __bool__(&self) -> bool {
        self.bytes().iter().any(|&byte| byte != 0)
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        match this.is_fundamental() {
            true => Ok(format!("{}({})", this.class().name(), vm.repr(&this.value(vm)?)?)),
            false => Ok(format!("<{} object at {:#x}>", this.class().name(), this.as_value().id())),
        }
    }

    /// What a call returns for an output parameter.
    fn __ctypes_from_outparam__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        if this.is_fundamental() { this.value(vm) } else { Ok(this.to_value()) }
    }

    /// The class with a type argument.
    #[classmethod]
    fn __class_getitem__(cls: &Type, vm: &Vm, item: &Value) -> PyResult {
        GenericAlias::create(vm, &cls.as_value(), item)
    }
}
