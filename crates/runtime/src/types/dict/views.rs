//! A dict's views and iterators.

use super::MappingProxy;
use crate::iterator_class;
use crate::ops::ordering;
use crate::prelude::*;
use crate::types::Set;
use std::cell::Cell;

/// A place in an iteration over a dict, in either direction.
pub struct DictCursor {
    /// Empty once the end has been reached.
    dict: Field<Option<Ref<Dict>>>,
    /// The dict's length at the start; impossible after a change has been reported, so that it is reported again.
    length: Cell<usize>,
    /// The boundary between the entries that have been visited and the rest.
    position: Cell<usize>,
    remaining: Cell<usize>,
}

impl crate::object::Trace for DictCursor {
    fn trace(&self, visitor: &mut crate::object::Visitor) {
        self.dict.trace(visitor);
    }
}

impl DictCursor {
    #[inline]
    pub fn forward(dict: &Dict) -> Self {
        Self {
            dict: Some(dict.to_ref()).into(),
            length: dict.len().into(),
            position: dict.first_position().into(),
            remaining: dict.len().into(),
        }
    }

    pub fn backward(dict: &Dict) -> Self {
        Self { position: dict.end_position().into(), ..Self::forward(dict) }
    }

    /// The next key and value.
    #[inline(always)]
    pub fn advance<const BACKWARD: bool>(&self, vm: &Vm) -> PyResult<Option<(Value, Value)>> {
        let Some(dict) = self.dict.get() else { return Ok(None) };
        let mut position = self.position.get();
        let entry = match BACKWARD {
            false => dict.entry_from(&mut position),
            true if position > dict.end_position() => None,
            true => (0..position).rev().inspect(|&at| position = at).find_map(|at| dict.entry_at(at)),
        };
        match entry {
            Some((_, key, value)) if self.remaining.get() > 0 && dict.len() == self.length.get() => {
                self.position.set(position);
                self.remaining.set(self.remaining.get() - 1);
                Ok(Some((key, value)))
            }
            entry => self.stop(vm, dict.len(), entry.is_some()).map(|()| None),
        }
    }

    /// Like [`Self::advance`] forwards, but it does nothing at the end or after a change, and counts no references.
    #[inline(always)]
    pub fn advance_plainly(&self) -> Option<[RawValue; 2]> {
        let (dict, mut position) = (self.dict.get()?, self.position.get());
        let remaining = self.remaining.get().checked_sub(1).filter(|_| dict.len() == self.length.get())?;
        let entry = dict.lend_entry_from(&mut position)?;
        self.position.set(position);
        self.remaining.set(remaining);
        Some(entry)
    }

    #[inline(never)]
    fn stop(&self, vm: &Vm, length: usize, has_more: bool) -> PyResult<()> {
        if length != self.length.get() {
            self.length.set(usize::MAX);
            raise!(vm, RuntimeError, "dictionary changed size during iteration");
        }
        self.dict.set(None);
        if has_more {
            raise!(vm, RuntimeError, "dictionary keys changed during iteration");
        }
        Ok(())
    }

    fn length_hint(&self) -> usize {
        self.dict.get().filter(|dict| dict.len() == self.length.get()).map_or(0, |_| self.remaining.get())
    }

    fn duplicate(&self) -> Self {
        Self {
            dict: self.dict.get().into(),
            length: self.length.clone(),
            position: self.position.clone(),
            remaining: self.remaining.clone(),
        }
    }
}

macro_rules! dict_iterators {
    ($($class:ident $name:tt $export:tt $backward:tt $item:ty: $select:expr;)*) => {$(
        #[builtin(name = $name, export = $export, with(ITERATOR))]
        pub struct $class(pub DictCursor);

        iterator_class!($class);

        #[builtin]
        impl $class {
            #[inline]
            pub fn __next__(&self, vm: &Vm) -> PyResult<Option<$item>> {
                Ok(self.0.advance::<$backward>(vm)?.map($select))
            }

            fn __length_hint__(&self) -> usize {
                self.0.length_hint()
            }

            fn __reduce__(&self, vm: &Vm) -> PyResult {
                let rest = List::from_iterable(vm, &Self(self.0.duplicate()).into_value(vm))?;
                vm.reduce_iterator("iter", rest.into(), || Ok(None))
            }
        }
    )*};
}

dict_iterators! {
    DictKeyIterator "dict_keyiterator" "PyDictIterKey_Type" false Value: |entry| entry.0;
    DictValueIterator "dict_valueiterator" "PyDictIterValue_Type" false Value: |entry| entry.1;
    DictItemIterator "dict_itemiterator" "PyDictIterItem_Type" false (Value, Value): |entry| entry;
    DictReverseKeyIterator "dict_reversekeyiterator" "PyDictRevIterKey_Type" true Value: |entry| entry.0;
    DictReverseValueIterator "dict_reversevalueiterator" "PyDictRevIterValue_Type" true Value: |entry| entry.1;
    DictReverseItemIterator "dict_reverseitemiterator" "PyDictRevIterItem_Type" true (Value, Value): |entry| entry;
}

#[builtin(name = "dict_keys", export = "PyDictKeys_Type", unhashable, with(VIEW, SET_LIKE))]
pub struct DictKeys {
    pub dict: Ref<Dict>,
}

#[builtin(name = "dict_values", export = "PyDictValues_Type", bare, with(VIEW))]
pub struct DictValues {
    pub dict: Ref<Dict>,
}

#[builtin(name = "dict_items", export = "PyDictItems_Type", unhashable, with(VIEW, SET_LIKE))]
pub struct DictItems {
    pub dict: Ref<Dict>,
}

#[builtin]
impl DictKeys {
    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.dict.contains(vm, key)
    }
}

#[builtin]
impl DictItems {
    fn __contains__(&self, vm: &Vm, pair: &Value) -> PyResult<bool> {
        let Some([key, value]) = pair.downcast::<Tuple>().map(|pair| &pair[..]) else { return Ok(false) };
        self.dict.get(vm, key)?.map_or(Ok(false), |found| vm.equal(&found, value))
    }
}

macro_rules! views {
    ($($class:ident $forward:ident $backward:ident;)*) => {$(
        #[builtin(VIEW)]
        impl $class {
            fn __len__(&self) -> usize {
                self.dict.len()
            }

            fn __iter__(&self) -> $forward {
                $forward(DictCursor::forward(&self.dict))
            }

            /// Return an iterator that starts with the newest entry.
            fn __reversed__(&self) -> $backward {
                $backward(DictCursor::backward(&self.dict))
            }

            fn __repr__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
                let Some(_guard) = vm.enter_repr(this) else { return Ok(vm.new_str("...")) };
                vm.join_reprs(&format!("{}([", this.type_name()), vm.collect(this)?, "])")
            }

            /// A read-only proxy of the dict.
            #[getter]
            fn mapping(&self) -> MappingProxy {
                MappingProxy::new(self.dict.to_value())
            }
        }
    )*};
}

views! {
    DictKeys DictKeyIterator DictReverseKeyIterator;
    DictValues DictValueIterator DictReverseValueIterator;
    DictItems DictItemIterator DictReverseItemIterator;
}

fn is_view(value: &Value) -> bool {
    std::iter::successors(Some(value.class()), |class| class.base())
        .any(|class| class.is(DictKeys::class()) || class.is(DictItems::class()))
}

/// Whether the membership in `container` of every item is as `expected`.
fn all_members(vm: &Vm, items: &Value, container: &Value, expected: bool) -> PyResult<bool> {
    for item in vm.iterate(items)? {
        if vm.contains(container, &item?)? != expected {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A set of the items of `left`, changed by `update`.
fn updated(vm: &Vm, left: &Value, update: impl FnOnce(&Set) -> PyResult<()>) -> PyResult<Ref<Set>> {
    let (set, keys) = (Set::new(vm), left.exact::<DictKeys>().map(|keys| keys.dict.as_value()));
    set.update(vm, keys.filter(|dict| dict.is_exactly::<Dict>()).unwrap_or(left))?;
    update(&set).map(|()| set)
}

/// A set of those items whose membership in `container` is as `wanted`.
fn add_members(vm: &Vm, set: &Set, items: &Value, container: &Value, wanted: bool) -> PyResult<()> {
    vm.iterate(items)?.try_for_each(|item| {
        let item = item?;
        if vm.contains(container, &item)? == wanted { set.add(vm, item) } else { Ok(()) }
    })
}

fn intersection(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
    let (view, other) = if is_view(left) { (left, right) } else { (right, left) };
    let other_is_larger =
        (is_view(other) || other.is_exactly::<Set>()) && vm.len(other)? >= vm.len(view)? + usize::from(is_view(other));
    let (set, (items, container)) = (Set::new(vm), if other_is_larger { (view, other) } else { (other, view) });
    if let (Some(keys), Some(others)) = (items.exact::<DictKeys>(), container.exact::<DictKeys>()) {
        for (hash, key) in keys.dict.hashed_keys() {
            if others.dict.find(vm, &key, hash)?.is_some() {
                set.add_hashed(vm, key, hash)?;
            }
        }
        return Ok(set);
    }
    add_members(vm, &set, items, container, true).map(|()| set)
}

fn symmetric_difference(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
    if !(left.is_exactly::<DictItems>() && right.is_exactly::<DictItems>()) {
        return updated(vm, left, |set| set.toggle_all(vm, right));
    }
    // Pairs that both sides have need not be hashable.
    let set = Set::new(vm);
    add_members(vm, &set, right, left, false)?;
    add_members(vm, &set, left, right, false).map(|()| set)
}

fn compare(vm: &Vm, view: &Value, other: &Value, op: CompareOp) -> PyResult {
    if other.as_set().is_none() && !is_view(other) {
        return Ok(Value::not_implemented());
    }
    let tested = if op == CompareOp::Ne { CompareOp::Eq } else { op };
    let (part, whole) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (other, view) } else { (view, other) };
    let holds = ordering(tested, vm.len(view)?.cmp(&vm.len(other)?)) && all_members(vm, part, whole, true)?;
    Ok(Value::bool(holds == (tested == op)))
}

macro_rules! set_like {
    ($($class:ident)*) => {$(
        #[builtin(SET_LIKE)]
        impl $class {
            #[symmetric]
            fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
                updated(vm, left, |set| set.update(vm, right))
            }

            #[symmetric]
            fn __sub__(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
                updated(vm, left, |set| set.discard_all(vm, right))
            }

            #[symmetric]
            fn __and__(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
                intersection(vm, left, right)
            }

            #[symmetric]
            fn __xor__(vm: &Vm, left: &Value, right: &Value) -> PyResult<Ref<Set>> {
                symmetric_difference(vm, left, right)
            }

            fn __compare__(this: &Value, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
                compare(vm, this, other, op)
            }

            /// Return whether the view has no item in common with other.
            fn isdisjoint(this: &Value, vm: &Vm, other: &Value) -> PyResult<bool> {
                let other_is_larger = (other.as_set().is_some() || is_view(other)) && vm.len(other)? > vm.len(this)?;
                if other_is_larger { all_members(vm, this, other, false) } else { all_members(vm, other, this, false) }
            }
        }
    )*};
}

set_like!(DictKeys DictItems);
