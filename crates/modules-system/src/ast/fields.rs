//! Conversions of the values that fields hold.

use super::classes::{Classes, FieldType};
use dashu_int::{IBig, UBig};
use krait_bigint::IntRef;
use krait_runtime::prelude::*;
use krait_runtime::types::FrozenSet;
use krait_syntax::ast::{self, Constant, Name};

/// The field that a value is for.
#[derive(Clone, Copy)]
pub struct Site {
    pub node: &'static str,
    pub field: &'static str,
}

impl Site {
    fn field(self) -> &'static str {
        self.field.trim_start_matches("r#")
    }

    pub fn refuse_none(self, vm: &Vm, object: &Value) -> PyResult<()> {
        if object.is_none() {
            raise!(vm, ValueError, "field '{}' is required for {}", self.field(), self.node)
        } else {
            Ok(())
        }
    }

    /// Converts this field of `node`, whose name is `name`.
    pub fn read<T: Field>(self, vm: &Vm, classes: &Classes, node: &Value, name: &Value) -> PyResult<T> {
        match vm.getattr_opt(node, vm.convert(name)?)? {
            Some(object) => T::from_object(vm, classes, &object, self),
            None => T::when_missing()
                .ok_or_else(|| error!(vm, TypeError, "required field \"{}\" missing from {}", self.field(), self.node)),
        }
    }
}

pub trait Field: Sized {
    const TYPE: FieldType;

    fn to_object(&self, vm: &Vm, classes: &Classes) -> PyResult;

    fn from_object(vm: &Vm, classes: &Classes, object: &Value, site: Site) -> PyResult<Self>;

    fn when_missing() -> Option<Self> {
        None
    }
}

pub const fn plain(name: &'static str) -> FieldType {
    FieldType { name, is_optional: false, is_list: false }
}

impl<T: Field> Field for Box<T> {
    const TYPE: FieldType = T::TYPE;

    fn to_object(&self, vm: &Vm, classes: &Classes) -> PyResult {
        T::to_object(self, vm, classes)
    }

    fn from_object(vm: &Vm, classes: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        T::from_object(vm, classes, object, site).map(Box::new)
    }
}

impl<T: Field> Field for Option<T> {
    const TYPE: FieldType = FieldType { is_optional: true, ..T::TYPE };

    fn to_object(&self, vm: &Vm, classes: &Classes) -> PyResult {
        self.as_ref().map_or(Ok(Value::none()), |value| value.to_object(vm, classes))
    }

    fn from_object(vm: &Vm, classes: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        (!object.is_none()).then(|| T::from_object(vm, classes, object, site)).transpose()
    }

    fn when_missing() -> Option<Self> {
        Some(None)
    }
}

impl<T: Field> Field for Vec<T> {
    const TYPE: FieldType = FieldType { is_list: true, ..T::TYPE };

    fn to_object(&self, vm: &Vm, classes: &Classes) -> PyResult {
        let list = List::with_capacity(vm, self.len())?;
        self.iter().try_for_each(|item| list.push(vm, item.to_object(vm, classes)?)).map(|()| list.into())
    }

    fn from_object(vm: &Vm, classes: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        let Some(list) = object.downcast::<List>() else {
            raise!(
                vm,
                TypeError,
                "{} field \"{}\" must be a list, not a {}",
                site.node,
                site.field(),
                object.type_name()
            );
        };
        let convert = |item: &Value| match T::TYPE.name {
            "stmt" if item.is_none() => raise!(vm, ValueError, "None disallowed in statement list"),
            "expr" if item.is_none() && !T::TYPE.is_optional => {
                raise!(vm, ValueError, "None disallowed in expression list")
            }
            _ => T::from_object(vm, classes, item, site),
        };
        let items = list.to_vec().iter().map(convert).collect::<PyResult<Self>>()?;
        if items.len() != list.len() {
            raise!(vm, RuntimeError, "{} field \"{}\" changed size during iteration", site.node, site.field());
        }
        Ok(items)
    }

    fn when_missing() -> Option<Self> {
        Some(Self::new())
    }
}

impl Field for i32 {
    const TYPE: FieldType = plain("int");

    fn to_object(&self, _: &Vm, _: &Classes) -> PyResult {
        Ok(Value::small_int(*self))
    }

    fn from_object(vm: &Vm, _: &Classes, object: &Value, _: Site) -> PyResult<Self> {
        if object.is_a::<Int>() {
            vm.convert(object)
        } else {
            raise!(vm, ValueError, "invalid integer value: {}", vm.repr(object)?)
        }
    }
}

fn text_of<'a>(vm: &Vm, object: &'a Value, site: Site, kind: &str) -> PyResult<&'a str> {
    site.refuse_none(vm, object)?;
    object.exact::<Str>().ok_or_else(|| error!(vm, TypeError, "AST {kind} must be of type str"))?.utf8(vm)
}

impl Field for Name {
    const TYPE: FieldType = plain("identifier");

    fn to_object(&self, vm: &Vm, _: &Classes) -> PyResult {
        Ok(vm.intern(self).into())
    }

    fn from_object(vm: &Vm, _: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        text_of(vm, object, site, "identifier").map(Self::from)
    }
}

impl Field for Box<str> {
    const TYPE: FieldType = plain("string");

    fn to_object(&self, vm: &Vm, _: &Classes) -> PyResult {
        Str::from_utf8(vm, self).map(Value::from)
    }

    fn from_object(vm: &Vm, _: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        text_of(vm, object, site, "string").map(Self::from)
    }
}

#[allow(clippy::only_used_in_recursion)]
impl Field for Constant {
    const TYPE: FieldType = plain("constant");

    fn to_object(&self, vm: &Vm, classes: &Classes) -> PyResult {
        vm.check_stack(" during ast construction")?;
        let all = |items: &[Self]| items.iter().map(|item| item.to_object(vm, classes)).collect::<PyResult<Vec<_>>>();
        Ok(match self {
            Self::None => Value::none(),
            Self::Ellipsis => Value::ellipsis(),
            Self::Bool(truth) => Value::bool(*truth),
            Self::Int(number) => {
                let (sign, limbs) = number.as_sign_words();
                Int::from_view(vm, IntRef::new(sign.into(), limbs))?
            }
            Self::Float(number) => Value::float(vm, *number),
            &Self::Complex { real, imag } => Complex { real, imag }.into_value(vm),
            Self::Str(text) => vm.decode_generalised_utf8(text.as_bytes())?.into(),
            Self::Bytes(bytes) => vm.new_bytes(bytes)?.into(),
            Self::Tuple(items) => vm.new_tuple(all(items)?).into(),
            Self::FrozenSet(items) => FrozenSet::from_values(vm, all(items)?)?.into(),
        })
    }

    fn from_object(vm: &Vm, classes: &Classes, object: &Value, site: Site) -> PyResult<Self> {
        vm.check_stack(" during compilation")?;
        let items =
            || vm.iterate(object)?.map(|item| Self::from_object(vm, classes, &item?, site)).collect::<PyResult<_>>();
        Ok(if object.is_none() {
            Self::None
        } else if object.is(&Value::ellipsis()) {
            Self::Ellipsis
        } else if let Some(truth) = object.as_bool() {
            Self::Bool(truth)
        } else if let Some(number) = object.as_int().filter(|_| object.is_exactly::<Int>()) {
            Self::Int(IBig::from_parts(number.get().is_negative().into(), UBig::from_words(number.get().limbs())))
        } else if object.is_exactly::<Float>() {
            Self::Float(vm.to_f64(object)?)
        } else if let Some(number) = object.exact::<Complex>() {
            Self::Complex { real: number.real, imag: number.imag }
        } else if let Some(text) = object.exact::<Str>() {
            Self::Str(text.as_ascii().map_or_else(|| text.text().chars().collect(), ast::Text::from))
        } else if let Some(bytes) = object.exact::<Bytes>() {
            Self::Bytes(bytes.to_vec())
        } else if object.is_exactly::<Tuple>() {
            Self::Tuple(items()?)
        } else if object.is_exactly::<FrozenSet>() {
            Self::FrozenSet(items()?)
        } else {
            raise!(vm, TypeError, "got an invalid type in Constant: {}", object.class().short_name())
        })
    }
}
