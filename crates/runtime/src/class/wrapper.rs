//! Calling a native slot as the special method that Python knows it by.

use super::slot::{self, SlotEntry, Typed};
use crate::prelude::*;

/// A slot's function under one of its Python names.
#[derive(Clone, Copy)]
pub struct SlotCall {
    entry: SlotEntry,
    pub name: &'static str,
}

impl SlotCall {
    /// One for each name of the slot.
    pub fn all_for(entry: SlotEntry) -> impl Iterator<Item = Self> {
        slot::python_names(entry.index).iter().map(move |name| Self { entry, name })
    }

    /// The parameters after `self`, for `__text_signature__`.
    pub fn parameters(&self) -> &'static str {
        match (self.name, self.entry.typed()) {
            ("__getitem__" | "__delitem__" | "__contains__", _) => ", key, /",
            ("__setitem__", _) => ", key, value, /",
            ("__set__", _) => ", instance, value, /",
            ("__buffer__", _) => ", flags, /",
            ("__delete__", _) => ", instance, /",
            (_, Some(Typed::BinaryFn(_) | Typed::RepeatFn(_) | Typed::CompareFn(_))) => ", value, /",
            (_, Some(Typed::GetAttrFn(_) | Typed::DelAttrFn(_))) => ", name, /",
            (_, Some(Typed::SetAttrFn(_))) => ", name, value, /",
            (_, Some(Typed::GetFn(_))) => ", instance, owner=None, /",
            (_, Some(Typed::CallFn(_) | Typed::InitFn(_))) => ", /, *args, **kwargs",
            _ => ", /",
        }
    }

    /// `this` is an instance of `owner`, the type that the slot came from.
    pub(crate) fn call(&self, vm: &Vm, owner: &Type, this: &Value, args: Args) -> PyResult {
        let Some(function) = self.entry.typed() else { raise!(vm, SystemError, "unknown slot") };
        let none = |()| Value::none();
        match function {
            Typed::CallFn(call) => return call(vm, this, args),
            Typed::InitFn(init) => return init(vm, this, args).map(none),
            _ if args.has_keywords() => raise!(vm, TypeError, "wrapper {}() takes no keyword arguments", self.name),
            _ => {}
        }
        match (function, args.positional()) {
            (Typed::UnaryFn(function), []) => function(vm, this),
            (Typed::HashFn(hash), []) => Ok(hash(vm, this)?.into_value(vm)),
            (Typed::LenFn(len), []) => Ok(len(vm, this)?.into_value(vm)),
            (Typed::BoolFn(truth), []) => truth(vm, this).map(Value::bool),
            (Typed::FinalizeFn(finalize), []) => finalize(vm, this).map(none),
            (Typed::NextFn(next), []) => next(vm, this)?.ok_or_else(|| vm.new_error(StopIteration::class(), &[])),
            (Typed::BinaryFn(function), [other]) => function(vm, this, other),
            (Typed::RepeatFn(repeat), [count]) => repeat(vm, this, vm.to_index_sized(count, OverflowError::class())?),
            (Typed::BufferFn(lend), [request]) => {
                let request = i32::try_from(vm.to_isize(request)?);
                let request = request.map_err(|_| error!(vm, OverflowError, "buffer flags out of range"))?;
                // A class that C defines makes its own checks.
                if owner.is_builtin() {
                    crate::buffer::check_request(vm, request)?;
                }
                Ok(crate::types::MemoryView::from_export(vm, lend(vm, this, request)?).into())
            }
            (Typed::ContainsFn(contains), [item]) => contains(vm, this, item).map(Value::bool),
            (Typed::CompareFn(compare), [other]) => {
                let position = slot::COMPARISON_NAMES.iter().position(|name| *name == self.name);
                compare(vm, this, other, CompareOp::ALL[position.unwrap_or_default()])
            }
            (Typed::StoreFn(store), [key, value]) => store(vm, this, key, value).map(none),
            (Typed::DeleteFn(delete), [key]) => delete(vm, this, key).map(none),
            (Typed::GetAttrFn(get), [name]) => get(vm, this, &*vm.attribute_name(name)?),
            (Typed::SetAttrFn(set), [name, value]) => {
                self.check_not_bypassing(vm, owner, this)?;
                set(vm, this, &*vm.attribute_name(name)?, value).map(none)
            }
            (Typed::DelAttrFn(delete), [name]) => {
                self.check_not_bypassing(vm, owner, this)?;
                delete(vm, this, &*vm.attribute_name(name)?).map(none)
            }
            (Typed::GetFn(get), [instance, owner @ ..]) if owner.len() <= 1 => {
                let [instance, owner] = [Some(instance), owner.first()].map(|value| value.filter(|v| !v.is_none()));
                if instance.is_none() && owner.is_none() {
                    raise!(vm, TypeError, "__get__(None, None) is invalid");
                }
                get(vm, this, instance, owner)
            }
            (_, given) => Err(self.wrong_count(vm, given.len())),
        }
    }

    fn wrong_count(&self, vm: &Vm, given: usize) -> Error {
        let name = self.name;
        match self.parameters().matches(',').count() - 1 {
            _ if name == "__get__" && given == 0 => error!(vm, TypeError, "{name} expected at least 1 argument, got 0"),
            _ if name == "__get__" => error!(vm, TypeError, "{name} expected at most 2 arguments, got {given}"),
            0 => error!(vm, TypeError, "expected 0 arguments, got {given}"),
            1 => error!(vm, TypeError, "expected 1 argument, got {given}"),
            count => error!(vm, TypeError, "{name} expected {count} arguments, got {given}"),
        }
    }

    /// `object.__setattr__(cls, ...)` must not get round the checks of `type.__setattr__`.
    fn check_not_bypassing(&self, vm: &Vm, owner: &Type, this: &Value) -> PyResult<()> {
        if this.is_a::<Type>() && !owner.derives_from::<Type>() {
            raise!(vm, TypeError, "can't apply this {} to {} object", self.name, this.type_name());
        }
        Ok(())
    }
}
