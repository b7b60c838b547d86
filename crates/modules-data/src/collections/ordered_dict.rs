//! `collections.OrderedDict`. Its order is the dict's own, since a dict can move an entry to either end.

use super::ordered_views::{Items, Keys, OrderedIterator, Part, Values};
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;

/// A dict whose entries can be reordered, and whose order counts when it is compared with another of its kind.
#[builtin(name = "collections.OrderedDict", base = Dict, export = "PyODict_Type", subclassable, weakref, unhashable,
    with(DICT))]
pub struct OrderedDict {
    base: Dict,
    #[dict]
    attributes: Field<Option<Ref<Dict>>>,
}

fn store_pairs(vm: &Vm, target: &Value, pairs: &Value) -> PyResult<()> {
    vm.iterate(pairs)?.try_for_each(|pair| {
        let mut parts = vm.iterate(&pair?)?;
        let mut part =
            |complaint| parts.next().unwrap_or_else(|| raise!(vm, ValueError, "need more than {complaint} to unpack"));
        let (key, value) = (part("0 values")?, part("1 value")?);
        if parts.next().transpose()?.is_some() {
            raise!(vm, ValueError, "too many values to unpack (expected 2)");
        }
        vm.setitem(target, &key, &value)
    })
}

/// Adds entries through the target's own `__setitem__`.
fn store_all(vm: &Vm, target: &Value, source: &Value) -> PyResult<()> {
    if let Some(source) = source.exact::<Dict>() {
        return source.copy(vm)?.iter().try_for_each(|(key, value)| vm.setitem(target, &key, &value));
    }
    if let Some(keys) = vm.getattr_opt(source, name!(vm, "keys"))? {
        return vm.iterate(&vm.call(&keys, &[])?)?.try_for_each(|key| {
            let key = key?;
            vm.setitem(target, &key, &vm.getitem(source, &key)?)
        });
    }
    match vm.getattr_opt(source, name!(vm, "items"))? {
        Some(items) => store_pairs(vm, target, &vm.call(&items, &[])?),
        None => store_pairs(vm, target, source),
    }
}

fn store_arguments(vm: &Vm, target: &Value, args: Args) -> PyResult<()> {
    args.positional().iter().try_for_each(|source| store_all(vm, target, source))?;
    args.keywords().try_for_each(|(name, value)| vm.setitem(target, &name.as_value(), value))
}

impl OrderedDict {
    fn has_same_order(&self, vm: &Vm, other: &Self) -> PyResult<bool> {
        let stamps = || (self.stamp(), other.stamp());
        let before = stamps();
        for ((mine, _), (theirs, _)) in self.iter().zip(other.iter()) {
            let is_equal = vm.equal(&mine, &theirs)?;
            if stamps() != before {
                raise!(vm, RuntimeError, "OrderedDict mutated during iteration");
            }
            if !is_equal {
                return Ok(false);
            }
        }
        Ok(self.len() == other.len())
    }
}

#[builtin]
impl OrderedDict {
    #[allow(unsafe_code)]
    fn __new__(_args: Args) -> Self {
        // SAFETY: the result of `__new__` goes straight into an object.
        Self { base: unsafe { Dict::payload() }, attributes: Field::default() }
    }

    fn __init__(this: &Value, vm: &Vm, args: Args) -> PyResult<()> {
        match args.positional().len() {
            ..=1 => store_arguments(vm, this, args),
            given => raise!(vm, TypeError, "expected at most 1 argument, got {given}"),
        }
    }

    /// Add the entries of a mapping or the pairs of an iterable, and then the keyword arguments.
    fn update(this: &Value, vm: &Vm, args: Args) -> PyResult<()> {
        match args.positional().len() {
            ..=1 => store_arguments(vm, this, args),
            given => raise!(vm, TypeError, "update() takes at most 1 positional argument ({given} given)"),
        }
    }

    /// A new ordered dict that maps each item of iterable to value.
    #[classmethod]
    #[signature(iterable, value = None)]
    fn fromkeys(this: &Value, vm: &Vm, iterable: &Value, value: &Value) -> PyResult {
        Dict::fromkeys(this, vm, iterable, value)
    }

    /// Return the value for key, first setting it to default if there is none.
    #[signature(key, default = None)]
    fn setdefault(this: &Obj<Self>, vm: &Vm, key: &Value, default: &Value) -> PyResult {
        match &*this.as_value() {
            _ if this.class().is(Self::class()) => this.base.setdefault(vm, key, default),
            this if vm.contains(this, key)? => vm.getitem(this, key),
            this => vm.setitem(this, key, default).map(|()| default.clone()),
        }
    }

    /// Remove key and return its value. If it is absent, return default, or without one raise KeyError.
    #[signature(key, default)]
    fn pop(&self, vm: &Vm, key: &Value, default: Option<Value>) -> PyResult {
        self.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    /// Remove and return the last (key, value) pair, or the first if last is false.
    #[signature(last = True)]
    fn popitem(&self, vm: &Vm, last: bool) -> PyResult<(Value, Value)> {
        let entry = if last { self.pop_last(vm) } else { self.remove_at(vm, self.first_position()) };
        entry.ok_or_else(|| error!(vm, KeyError, "dictionary is empty"))
    }

    /// Make an existing key the last, or the first if last is false.
    #[signature(key, last = True)]
    fn move_to_end(&self, vm: &Vm, key: &Value, last: bool) -> PyResult<()> {
        let position = self.find(vm, key, Dict::hash_key(vm, key)?)?.ok_or_else(|| vm.key_error(key))?;
        self.base.move_to_end(vm, position, last)
    }

    /// Remove all the entries.
    fn clear(&self) {
        self.base.clear();
    }

    /// A shallow copy.
    fn copy(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let (copy, stamp) = (vm.call(&this.class().to_value(), &[])?, this.stamp());
        for (key, value) in this.iter() {
            let value = if this.class().is(Self::class()) { value } else { vm.getitem(&this.as_value(), &key)? };
            vm.setitem(&copy, &key, &value)?;
            if this.stamp() != stamp {
                raise!(vm, RuntimeError, "OrderedDict mutated during iteration");
            }
        }
        Ok(copy)
    }

    /// A live, set-like view of the keys.
    fn keys(&self) -> Keys {
        Keys::of(self)
    }

    /// A live view of the values.
    fn values(&self) -> Values {
        Values::of(self)
    }

    /// A live, set-like view of the (key, value) pairs.
    fn items(&self) -> Items {
        Items::of(self)
    }

    fn __iter__(&self) -> OrderedIterator {
        OrderedIterator::new(self, Part::Key, false)
    }

    /// An iterator over the keys, last first.
    fn __reversed__(&self) -> OrderedIterator {
        OrderedIterator::new(self, Part::Key, true)
    }

    fn __compare__(&self, vm: &Vm, other: &Dict, op: CompareOp) -> PyResult {
        let is_equal = matches!(op, CompareOp::Eq | CompareOp::Ne)
            && self.equals(vm, other)?
            && other.as_value().downcast::<Self>().map_or(Ok(true), |other| self.has_same_order(vm, other))?;
        Ok(equality(op, is_equal))
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Obj<Dict>, right: &Obj<Dict>) -> PyResult {
        let class = if left.as_value().is_a::<Self>() { left.class() } else { right.class() };
        let union = vm.call(&class.to_value(), &[left.to_value()])?;
        store_all(vm, &union, &right.as_value()).map(|()| union)
    }

    fn __ior__(this: Value, vm: &Vm, other: &Value) -> PyResult {
        store_all(vm, &this, other).map(|()| this)
    }

    fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        let (open, entries) = (format!("{}(", this.class().short_name()), Dict::new(vm));
        let Some(_guard) = vm.enter_repr(this) else { return Ok(vm.new_str("...")) };
        entries.update_from(vm, this)?;
        vm.join_reprs(&open, (!entries.is_empty()).then(|| entries.to_value()), ")")
    }

    fn __reduce__(this: &Value, vm: &Vm) -> PyResult {
        let state = vm.call_method(this, name!(vm, "__getstate__"), &[])?;
        let items = vm.iter(&vm.call_method(this, name!(vm, "items"), &[])?)?;
        Ok((this.class(), vm.new_tuple([]), state, (), items).into_value(vm))
    }
}
