//! What Python code can do with sets.

use super::SetTable;
use super::table::Cursor;
use crate::prelude::*;
use crate::{generic_class, iterator_class};
use std::cell::Cell;

/// A mutable collection of distinct hashable objects, in no particular order.
#[builtin(name = "set", export = "PySet_Type", subclassable, weakref, match_self, unhashable, with(SHARED, GENERIC))]
pub struct Set {
    table: SetTable,
}

/// An immutable collection of distinct hashable objects, in no particular order.
#[builtin(name = "frozenset", export = "PyFrozenSet_Type", subclassable, weakref, match_self, with(SHARED, GENERIC))]
pub struct FrozenSet {
    table: SetTable,
    /// -1 until it is computed.
    hash: Cell<i64>,
}

generic_class!(Set, FrozenSet);

impl From<SetTable> for Set {
    fn from(table: SetTable) -> Self {
        Self { table }
    }
}

impl From<SetTable> for FrozenSet {
    fn from(table: SetTable) -> Self {
        Self { table, hash: Cell::new(-1) }
    }
}

impl Value {
    /// The contents of a `set` or a `frozenset`, or of an instance of a subclass.
    #[inline(always)]
    pub fn as_set(&self) -> Option<&SetTable> {
        self.as_exact_set().or_else(|| if self.class().is_builtin() { None } else { self.as_derived_set() })
    }

    /// The contents of a `set` or a `frozenset` itself.
    #[inline(always)]
    pub fn as_exact_set(&self) -> Option<&SetTable> {
        self.exact::<Set>().map(|set| &set.table).or_else(|| Some(&self.exact::<FrozenSet>()?.table))
    }

    fn as_derived_set(&self) -> Option<&SetTable> {
        self.downcast::<Set>().map(|set| &set.table).or_else(|| Some(&self.downcast::<FrozenSet>()?.table))
    }
}

/// An operand that is a set of either kind.
struct AnySet<'a>(&'a Value, &'a SetTable);

impl<'a> FromArg<'a> for AnySet<'a> {
    #[inline(always)]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, ArgError> {
        value.as_set().map(|table| Self(value, table)).ok_or(ArgError::Expected("set"))
    }
}

/// A set of the same built-in kind as `model`.
#[inline(always)]
fn like(vm: &Vm, model: &Value, table: SetTable) -> Value {
    if model.is_a::<Set>() { Set::from(table).into_value(vm) } else { FrozenSet::from(table).into_value(vm) }
}

fn union(vm: &Vm, first: &SetTable, others: &[Value]) -> PyResult<SetTable> {
    let union = first.duplicate(vm)?;
    others.iter().try_for_each(|other| union.update(vm, other)).map(|()| union)
}

fn intersection(vm: &Vm, first: &SetTable, others: &[Value]) -> PyResult<SetTable> {
    let Some((second, rest)) = others.split_first() else { return first.duplicate(vm) };
    rest.iter().try_fold(first.common_with(vm, second)?, |common, other| common.common_with(vm, other))
}

fn symmetric_difference(vm: &Vm, first: &Value, other: &Value) -> PyResult {
    let table = SetTable::from_iterable(vm, other)?;
    table.toggle_all(vm, first).map(|()| like(vm, first, table))
}

fn repr(vm: &Vm, this: &Value, table: &SetTable) -> PyResult<Ref<Str>> {
    let name = this.type_name();
    match vm.enter_repr(this) {
        None => Ok(vm.new_str(&format!("{name}(...)"))),
        Some(_) if table.is_empty() => Ok(vm.new_str(&format!("{name}()"))),
        Some(_guard) if this.is_exactly::<Set>() => vm.join_reprs("{", table.iter().collect::<Vec<_>>(), "}"),
        Some(_guard) => vm.join_reprs(&format!("{name}({{"), table.iter().collect::<Vec<_>>(), "})"),
    }
}

macro_rules! shared_members {
    ($($class:ident)*) => {$(
        impl std::ops::Deref for $class {
            type Target = SetTable;

            #[inline(always)]
            fn deref(&self) -> &SetTable {
                &self.table
            }
        }

        impl $class {
            #[inline]
            pub fn new(vm: &Vm) -> Ref<Self> {
                Ref::new(vm, SetTable::default().into())
            }

            pub fn from_values(vm: &Vm, values: impl IntoIterator<Item = Value>) -> PyResult<Ref<Self>> {
                let set = Self::new(vm);
                values.into_iter().try_for_each(|value| set.add(vm, value)).map(|()| set)
            }
        }

        #[builtin(SHARED)]
        impl $class {
            fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
                repr(vm, &this.as_value(), this)
            }

            fn __len__(&self) -> usize {
                self.len()
            }

            /// Return whether object is in the set.
            #[method]
            fn __contains__(&self, vm: &Vm, object: &Value) -> PyResult<bool> {
                self.contains(vm, object)
            }

            fn __iter__(this: &Obj<Self>) -> SetIterator {
                SetIterator { set: Some(this.to_value()).into(), length: this.len().into(), cursor: Cursor::default(), remaining: this.len().into() }
            }

            fn __compare__(&self, vm: &Vm, other: AnySet, op: CompareOp) -> PyResult<bool> {
                self.compare(vm, other.1, op)
            }

            #[symmetric]
            fn __or__(vm: &Vm, left: AnySet, right: AnySet) -> PyResult {
                Ok(like(vm, left.0, union(vm, left.1, std::slice::from_ref(right.0))?))
            }

            #[symmetric]
            fn __and__(vm: &Vm, left: AnySet, right: AnySet) -> PyResult {
                Ok(like(vm, left.0, left.1.common_with(vm, right.0)?))
            }

            #[symmetric]
            fn __sub__(vm: &Vm, left: AnySet, right: AnySet) -> PyResult {
                Ok(like(vm, left.0, left.1.without(vm, right.0)?))
            }

            #[symmetric]
            fn __xor__(vm: &Vm, left: AnySet, right: AnySet) -> PyResult {
                symmetric_difference(vm, left.0, right.0)
            }

            fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
                let keys: Vec<_> = this.iter().collect();
                let state = vm.call_method(&this.as_value(), name!(vm, "__getstate__"), &[])?;
                Ok((this.class(), (keys,), state).into_value(vm))
            }

            /// Return the size of the set in memory, in bytes.
            fn __sizeof__(this: &Obj<Self>) -> usize {
                this.class().raw().basic_size as usize + this.block_size()
            }

            /// Return a set of the elements that are in this set or in any of the others.
            fn union(&self, vm: &Vm, others: &[Value]) -> PyResult<Self> {
                union(vm, self, others).map(Self::from)
            }

            /// Return a set of the elements that are in this set and in all the others.
            fn intersection(&self, vm: &Vm, others: &[Value]) -> PyResult<Self> {
                intersection(vm, self, others).map(Self::from)
            }

            /// Return a set of the elements that are in this set and in none of the others.
            fn difference(&self, vm: &Vm, others: &[Value]) -> PyResult<Self> {
                let rest = others.first().map_or_else(|| self.duplicate(vm), |other| self.without(vm, other))?;
                others.iter().skip(1).try_for_each(|other| rest.discard_all(vm, other)).map(|()| rest.into())
            }

            /// Return a set of the elements that are in this set or in other, but not in both.
            fn symmetric_difference(this: &Value, vm: &Vm, other: &Value) -> PyResult {
                symmetric_difference(vm, this, other)
            }

            /// Return whether the set has no element in common with other.
            fn isdisjoint(&self, vm: &Vm, other: &Value) -> PyResult<bool> {
                self.is_disjoint(vm, other)
            }

            /// Return whether every element of the set is in other.
            fn issubset(&self, vm: &Vm, other: &Value) -> PyResult<bool> {
                self.is_subset(vm, other)
            }

            /// Return whether every item of other is in the set.
            fn issuperset(&self, vm: &Vm, other: &Value) -> PyResult<bool> {
                self.is_superset(vm, other)
            }
        }
    )*};
}

shared_members!(Set FrozenSet);

#[builtin]
impl FrozenSet {
    #[text_signature("(iterable=(), /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        let table = match args.for_new::<Self>(vm, cls, 0..=1)?.first() {
            Some(same) if same.is_exactly::<Self>() && cls.is(Self::class()) => return Ok(same.clone()),
            Some(iterable) => SetTable::from_iterable(vm, iterable)?,
            None => SetTable::default(),
        };
        Ok(Ref::<Self>::with_class(vm, cls, table.into())?.into())
    }

    fn __hash__(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(self.table.hash());
        }
        self.hash.get()
    }

    /// Return a frozenset with the same elements.
    fn copy(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Self>> {
        Ok(if this.class().is(Self::class()) { this.to_ref() } else { Ref::new(vm, this.duplicate(vm)?.into()) })
    }
}

#[builtin]
impl Set {
    fn __new__(_args: Args) -> Self {
        SetTable::default().into()
    }

    #[text_signature("(iterable=(), /)")]
    fn __init__(&self, vm: &Vm, iterable: Option<&Value>) -> PyResult<()> {
        self.table.clear();
        iterable.map_or(Ok(()), |iterable| self.table.update(vm, iterable))
    }

    fn __ior__(this: Ref<Self>, vm: &Vm, other: AnySet) -> PyResult<Ref<Self>> {
        this.merge(vm, other.1).map(|()| this)
    }

    fn __iand__(this: Ref<Self>, vm: &Vm, other: AnySet) -> PyResult<Ref<Self>> {
        this.intersection_update(vm, std::slice::from_ref(other.0)).map(|()| this)
    }

    fn __isub__(this: Ref<Self>, vm: &Vm, other: AnySet) -> PyResult<Ref<Self>> {
        this.discard_all(vm, other.0).map(|()| this)
    }

    fn __ixor__(this: Ref<Self>, vm: &Vm, other: AnySet) -> PyResult<Ref<Self>> {
        this.toggle_all(vm, other.0).map(|()| this)
    }

    /// Add object, unless an equal element is present.
    #[name("add")]
    fn add_method(&self, vm: &Vm, object: Value) -> PyResult<()> {
        self.add(vm, object)
    }

    /// Remove object, or raise KeyError.
    fn remove(&self, vm: &Vm, object: &Value) -> PyResult<()> {
        if self.discard(vm, object)? { Ok(()) } else { Err(vm.key_error(object)) }
    }

    /// Remove object, if it is present.
    #[name("discard")]
    fn discard_method(&self, vm: &Vm, object: &Value) -> PyResult<()> {
        self.discard(vm, object).map(drop)
    }

    /// Remove and return some element, or raise KeyError.
    fn pop(&self, vm: &Vm) -> PyResult {
        self.take_any().ok_or_else(|| error!(vm, KeyError, "pop from an empty set"))
    }

    /// Remove all the elements.
    #[name("clear")]
    fn clear_method(&self) {
        self.clear();
    }

    /// Return a new set with the same elements.
    fn copy(&self, vm: &Vm) -> PyResult<Self> {
        self.duplicate(vm).map(Self::from)
    }

    /// Add the items of all the others.
    #[name("update")]
    fn update_method(&self, vm: &Vm, others: &[Value]) -> PyResult<()> {
        others.iter().try_for_each(|other| self.update(vm, other))
    }

    /// Keep only the elements that are in all the others.
    fn intersection_update(&self, vm: &Vm, others: &[Value]) -> PyResult<()> {
        intersection(vm, self, others).map(|common| self.swap(&common))
    }

    /// Remove the items of all the others.
    fn difference_update(&self, vm: &Vm, others: &[Value]) -> PyResult<()> {
        others.iter().try_for_each(|other| self.discard_all(vm, other))
    }

    /// Remove the items of other that are present, and add those that are not.
    fn symmetric_difference_update(&self, vm: &Vm, other: &Value) -> PyResult<()> {
        self.toggle_all(vm, other)
    }
}

#[builtin(name = "set_iterator", export = "PySetIter_Type", with(ITERATOR))]
pub struct SetIterator {
    /// Empty once the end has been reached.
    set: Field<Option<Value>>,
    /// The set's length at the start; impossible after a change has been reported, so that it is reported again.
    length: Cell<usize>,
    cursor: Cursor,
    remaining: Cell<usize>,
}

iterator_class!(SetIterator);

#[builtin]
impl SetIterator {
    #[inline]
    pub fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let set = self.set.get();
        let Some(table) = set.as_ref().and_then(Value::as_set) else { return Ok(None) };
        if table.len() != self.length.get() {
            self.length.set(usize::MAX);
            raise!(vm, RuntimeError, "Set changed size during iteration");
        }
        let key = table.advance(&self.cursor);
        if key.is_some() {
            self.remaining.set(self.remaining.get().saturating_sub(1))
        } else {
            self.set.set(None)
        }
        Ok(key)
    }

    fn __length_hint__(&self) -> usize {
        let length = self.set.get().and_then(|set| set.as_set().map(SetTable::len));
        if length == Some(self.length.get()) { self.remaining.get() } else { 0 }
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let Self { set, length, cursor, remaining } = self;
        let twin = Self {
            set: set.get().into(),
            length: length.clone(),
            cursor: cursor.clone(),
            remaining: remaining.clone(),
        };
        vm.reduce_iterator("iter", List::from_iterable(vm, &twin.into_value(vm))?.into(), || Ok(None))
    }
}
