//! `locals()`, and the view of a function's variables that `f_locals` gives.

use super::{FrameObject, frame_object};
use krait_bytecode::local_kind;
use krait_runtime::frame::FrameRef;
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;
use krait_runtime::types::Overwrite;

pub fn locals(vm: &Vm, frame: FrameRef) -> PyResult {
    let frame = frame_object(vm, frame.into());
    frame.namespace(vm).map_or_else(|| FrameLocalsProxy { frame: frame.clone() }.copy(vm).map(Value::from), Ok)
}

/// A mapping that reads and writes the variables of a frame.
#[builtin(name = "FrameLocalsProxy", export = "PyFrameLocalsProxy_Type", mapping, unhashable)]
pub struct FrameLocalsProxy {
    pub(super) frame: Ref<FrameObject>,
}

fn is_mergeable(value: &Value) -> bool {
    value.is_a::<Dict>() || value.is_a::<FrameLocalsProxy>()
}

impl FrameLocalsProxy {
    /// The first variable called `key` that is `wanted`. An inlined comprehension can add a second of the same name.
    fn find(&self, vm: &Vm, key: &Value, wanted: impl Fn(usize) -> bool) -> PyResult<Option<usize>> {
        let hash = vm.hash(key)?;
        for (index, name) in self.frame.code.local_names().iter().enumerate() {
            if vm.hash(name)? == hash && vm.equal(name, key)? && wanted(index) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn find_writable(&self, vm: &Vm, key: &Value) -> PyResult<Option<usize>> {
        self.find(vm, key, |index| self.frame.code.local_kinds()[index] & local_kind::HIDDEN == 0)
    }

    fn lookup(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        match self.find(vm, key, |index| self.frame.get(vm, index).is_some())? {
            Some(index) => Ok(self.frame.get(vm, index)),
            None => self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.get(vm, key)),
        }
    }

    fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if self.find_writable(vm, key)?.is_some() {
            raise!(vm, ValueError, "cannot remove local variables from FrameLocalsProxy");
        }
        self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.remove(vm, key))
    }

    fn entries(&self, vm: &Vm) -> Vec<(Value, Value)> {
        let names = self.frame.code.local_names().iter().enumerate();
        let mut entries: Vec<_> =
            names.filter_map(|(index, name)| Some((name.clone(), self.frame.get(vm, index)?))).collect();
        self.frame.extra_locals.get().inspect(|extra| entries.extend(extra.iter()));
        entries
    }

    fn union(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        let union = Dict::new(vm);
        [left, right].into_iter().try_for_each(|mapping| union.merge(vm, mapping, Overwrite::Yes))?;
        Ok(union.into())
    }
}

#[builtin]
impl FrameLocalsProxy {
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        let [frame] = args.without_keywords(vm, "FrameLocalsProxy")? else {
            raise!(vm, TypeError, "FrameLocalsProxy expected 1 argument, got {}", args.values().len());
        };
        let found = frame.exact::<FrameObject>().map(|frame| Self { frame: frame.to_ref() });
        found.ok_or_else(|| error!(vm, TypeError, "expect frame, not {}", frame.type_name()))
    }

    fn __len__(&self, vm: &Vm) -> usize {
        self.entries(vm).len()
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        match self.lookup(vm, key)? {
            Some(value) => Ok(value),
            None => raise!(vm, KeyError, "local variable '{}' is not defined", vm.repr(key)?),
        }
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        if let Some(index) = self.find_writable(vm, key)? {
            self.frame.set(vm, index, value.clone());
            return Ok(());
        }
        let extra = self.frame.extra_locals.get().unwrap_or_else(|| Dict::new(vm));
        self.frame.extra_locals.set(Some(extra.clone()));
        extra.set(vm, key.clone(), value.clone())
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        self.remove(vm, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.lookup(vm, key)?.is_some())
    }

    fn __iter__(&self, vm: &Vm) -> PyResult {
        vm.iter(&self.keys(vm).into_value(vm))
    }

    fn __reversed__(&self, vm: &Vm) -> Vec<Value> {
        self.keys(vm).into_iter().rev().collect()
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        match vm.enter_repr(&this.as_value()) {
            Some(_guard) => vm.repr(this.copy(vm)?.as_value()),
            None => Ok(vm.new_str("{...}")),
        }
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        match other.exact::<Self>() {
            Some(other) => Ok(equality(op, self.frame.same_object(&other.frame))),
            None if other.is_a::<Dict>() => vm.compare(self.copy(vm)?.as_value(), other, op),
            None => Ok(Value::not_implemented()),
        }
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        if is_mergeable(left) && is_mergeable(right) {
            Self::union(vm, left, right)
        } else {
            Ok(Value::not_implemented())
        }
    }

    fn __ior__(this: &Obj<Self>, vm: &Vm, other: &Value) -> PyResult {
        if is_mergeable(other) {
            this.update(vm, other).map(|()| this.to_value())
        } else {
            Ok(Value::not_implemented())
        }
    }

    fn keys(&self, vm: &Vm) -> Vec<Value> {
        self.entries(vm).into_iter().map(|(name, _)| name).collect()
    }

    fn values(&self, vm: &Vm) -> Vec<Value> {
        self.entries(vm).into_iter().map(|(_, value)| value).collect()
    }

    fn items(&self, vm: &Vm) -> Vec<Value> {
        self.entries(vm).into_iter().map(|entry| entry.into_value(vm)).collect()
    }

    /// Return a dict of the current values.
    fn copy(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let copy = Dict::new(vm);
        self.entries(vm).into_iter().try_for_each(|(name, value)| copy.setdefault(vm, &name, &value).map(drop))?;
        Ok(copy)
    }

    fn get(&self, vm: &Vm, key: &Value, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(self.lookup(vm, key)?.or(default))
    }

    fn setdefault(&self, vm: &Vm, key: &Value, default: Option<Value>) -> PyResult {
        let default = default.unwrap_or_default();
        self.lookup(vm, key)?.map_or_else(|| self.__setitem__(vm, key, &default).map(|()| default.clone()), Ok)
    }

    fn pop(&self, vm: &Vm, key: &Value, default: Option<Value>) -> PyResult {
        self.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    fn update(&self, vm: &Vm, other: &Value) -> PyResult<()> {
        if !is_mergeable(other) {
            raise!(vm, TypeError, "update() argument must be dict or another FrameLocalsProxy");
        }
        let keys = vm.method_output_as_list(other, name!(vm, "keys"))?;
        keys.iter().try_for_each(|key| self.__setitem__(vm, &key, &vm.getitem(other, &key)?))
    }
}
