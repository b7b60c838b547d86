//! `typing.Union`.

use crate::prelude::*;

#[builtin(name = "typing.Union", bare)]
pub struct Union {
    members: Ref<Tuple>,
}

impl Union {
    pub fn of_operands(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        Ok(Self { members: vm.new_tuple([left.clone(), right.clone()]) }.into_value(vm))
    }

    pub fn members_of(value: &Value) -> Option<Ref<Tuple>> {
        Some(value.exact::<Self>()?.members.clone())
    }
}
