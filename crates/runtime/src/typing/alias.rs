//! What a `type` statement creates.

use super::variables::default_of;
use super::{Lazy, calling_module, unpack, unpack_variadics};
use crate::prelude::*;
use crate::types::{GenericAlias, Union};

/// Another name for a type, whose value is computed when it is first needed.
#[builtin(name = "typing.TypeAliasType", flags = crate::class::flags::KEYED)]
pub struct TypeAlias {
    #[get("__name__")]
    name: Value,
    /// Not empty.
    parameters: Option<Ref<Tuple>>,
    value: Lazy,
    module: Value,
}

impl TypeAlias {
    pub(super) fn declared(name: &Value, parameters: &Value, evaluate: &Value) -> Self {
        Self {
            name: name.clone(),
            parameters: parameters.clone().into_ref::<Tuple>().ok().filter(|parameters| !parameters.is_empty()),
            value: Lazy::computed_by(evaluate.clone()),
            module: evaluate.exact::<Function>().map(|function| function.module.get()).unwrap_or_default(),
        }
    }
}

#[builtin]
impl TypeAlias {
    #[signature(name, value, *, type_params)]
    fn __new__(vm: &Vm, name: Ref<Str>, value: Value, type_params: Option<Value>) -> PyResult<Self> {
        let parameters = type_params.map(Value::into_ref::<Tuple>).transpose();
        let parameters = parameters.map_err(|_| error!(vm, TypeError, "type_params must be a tuple"))?;
        let mut follows_default = false;
        for parameter in parameters.iter().flat_map(|parameters| parameters.iter()) {
            let Some(default) = default_of(parameter) else {
                raise!(vm, TypeError, "Expected a type param, got {}", vm.repr(parameter)?);
            };
            if follows_default && !default.is_real_default() {
                raise!(
                    vm,
                    TypeError,
                    "non-default type parameter '{}' follows default type parameter",
                    vm.repr(parameter)?
                );
            }
            follows_default = default.is_real_default();
        }
        let parameters = parameters.filter(|parameters| !parameters.is_empty());
        Ok(Self { name: name.into(), parameters, value: Lazy::known(Some(value)), module: calling_module(vm) })
    }

    fn __repr__(&self) -> &Value {
        &self.name
    }

    fn __reduce__(&self) -> &Value {
        &self.name
    }

    fn __getitem__(this: &Obj<Self>, vm: &Vm, arguments: &Value) -> PyResult {
        if this.parameters.is_none() {
            raise!(vm, TypeError, "Only generic type aliases are subscriptable");
        }
        GenericAlias::create(vm, &this.as_value(), arguments)
    }

    fn __iter__(this: &Value, vm: &Vm) -> PyResult {
        vm.iter(&(unpack(vm, this)?,).into_value(vm))
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        Union::of_operands(vm, left, right)
    }

    #[getter]
    fn __value__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        self.value.get(vm)
    }

    #[getter]
    fn evaluate_value(&self, vm: &Vm) -> Option<Value> {
        self.value.evaluator(vm)
    }

    #[getter]
    fn __type_params__(&self, vm: &Vm) -> Ref<Tuple> {
        self.parameters.clone().unwrap_or_else(|| vm.new_tuple([]))
    }

    #[getter]
    fn __parameters__(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        unpack_variadics(vm, self.__type_params__(vm).as_value())
    }

    #[getter]
    fn __module__(&self) -> &Value {
        &self.module
    }
}
