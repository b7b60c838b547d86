//! `typing.Union`: what `|` between types gives.

use super::{FrozenSet, GenericAlias, Set};
use crate::prelude::*;
use crate::typing::{TypeAlias, checked_type, parameters_in, substitute, type_repr};

/// A type that is any one of several, such as int | str.
#[builtin(name = "typing.Union", weakref, flags = crate::class::flags::KEYED)]
pub struct Union {
    #[get("__args__")]
    members: Ref<Tuple>,
    hashable: Ref<FrozenSet>,
    unhashable: Vec<Value>,
    parameters: Field<Option<Ref<Tuple>>>,
}

fn is_operand(value: &Value) -> bool {
    value.is_none()
        || value.is_a::<Type>()
        || value.is_a::<GenericAlias>()
        || value.is_a::<Union>()
        || value.is_a::<TypeAlias>()
}

fn is_among(vm: &Vm, values: &[Value], wanted: &Value) -> PyResult<bool> {
    Ok(vm.find_item(|position| values.get(position), wanted, 0..usize::MAX)?.is_some())
}

impl Union {
    pub fn members_of(value: &Value) -> Option<Ref<Tuple>> {
        Some(value.exact::<Self>()?.members.clone())
    }

    /// `left | right`, or `NotImplemented` unless both are plainly types.
    pub fn of_operands(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        if is_operand(left) && is_operand(right) { Self::of(vm, [left, right]) } else { Ok(Value::not_implemented()) }
    }

    /// The union of anything that `typing` takes for a type, without nesting or duplicates.
    pub fn of<'a>(vm: &Vm, types: impl IntoIterator<Item = &'a Value>) -> PyResult {
        let (mut members, mut unhashable, seen) = (Vec::new(), Vec::new(), Set::new(vm));
        for given in types {
            let given = match is_operand(given) && !given.is_none() {
                true => given.clone(),
                false => checked_type(vm, given, "Union[arg, ...]: each arg must be a type.")?,
            };
            for member in given.exact::<Self>().map_or(std::slice::from_ref(&given), |union| &union.members) {
                if vm.hash(member).is_err() {
                    if !is_among(vm, &unhashable, member)? {
                        unhashable.push(member.clone());
                        members.push(member.clone());
                    }
                } else if !seen.contains(vm, member)? {
                    seen.add(vm, member.clone())?;
                    members.push(member.clone());
                }
            }
        }
        match &members[..] {
            [] => raise!(vm, TypeError, "Cannot take a Union of no types."),
            [only] => Ok(only.clone()),
            _ => {
                let hashable = FrozenSet::from_values(vm, seen.iter())?;
                Ok(Self { members: vm.new_tuple(members), hashable, unhashable, parameters: Field::default() }
                    .into_value(vm))
            }
        }
    }
}

#[builtin]
impl Union {
    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        Ok(self.members.iter().map(|member| type_repr(vm, member)).collect::<PyResult<Vec<_>>>()?.join(" | "))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        self.unhashable.iter().try_for_each(|member| vm.hash(member).map(drop))?;
        if !self.unhashable.is_empty() {
            raise!(vm, TypeError, "union contains {} unhashable elements", self.unhashable.len());
        }
        vm.hash(self.hashable.as_value())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        if !matches!(op, CompareOp::Eq | CompareOp::Ne) {
            return Ok(Value::not_implemented());
        }
        let mut are_equal = vm.equal(self.hashable.as_value(), other.hashable.as_value())?
            && self.unhashable.len() == other.unhashable.len();
        for (own, theirs) in self.unhashable.iter().zip(&other.unhashable) {
            are_equal = are_equal && is_among(vm, &other.unhashable, own)? && is_among(vm, &self.unhashable, theirs)?;
        }
        Ok(crate::ops::equality(op, are_equal))
    }

    fn __getitem__(this: &Obj<Self>, vm: &Vm, item: &Value) -> PyResult {
        Self::of(vm, &substitute(vm, &this.as_value(), &this.members, &this.__parameters__(vm)?, item)?)
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        Self::of(vm, [left, right])
    }

    #[classmethod]
    fn __class_getitem__(vm: &Vm, arguments: &Value) -> PyResult {
        Self::of(vm, arguments.exact::<Tuple>().map_or(std::slice::from_ref(arguments), |arguments| arguments))
    }

    fn __mro_entries__(this: &Value, vm: &Vm, _bases: &Value) -> PyResult {
        raise!(vm, TypeError, "Cannot subclass {}", vm.repr(this)?)
    }

    #[constant]
    fn __module__() -> &'static str {
        "typing"
    }

    #[getter]
    fn __name__() -> &'static str {
        "Union"
    }

    #[getter]
    fn __qualname__() -> &'static str {
        "Union"
    }

    #[getter]
    fn __origin__() -> &'static Type {
        Self::class()
    }

    /// The type variables among the members.
    #[getter]
    fn __parameters__(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        let parameters = self.parameters.get().map_or_else(|| parameters_in(vm, &self.members), Ok)?;
        self.parameters.set(Some(parameters.clone()));
        Ok(parameters)
    }
}
