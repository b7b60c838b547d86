//! What Python code can do with a tuple.

use crate::prelude::*;
use crate::types::unfilled::repr_of_unfilled;
use crate::types::{SliceIndex, SliceRange, Subscript, resolve_index, search_range};
use crate::{generic_class, iterator_class};
use std::cell::Cell;

const PRIMES: [u64; 3] = [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];

/// One lane of xxHash over the items' hashes. The order of a set of tuples depends on the exact result.
#[inline]
fn mix_hashes<'a>(vm: &Vm, items: impl IntoIterator<Item = &'a Value>) -> PyResult<u64> {
    vm.check_stack(" while hashing an object")?;
    items.into_iter().try_fold(PRIMES[2], |state, item| {
        let lane = vm.hash(item)?.cast_unsigned().wrapping_mul(PRIMES[1]);
        Ok(state.wrapping_add(lane).rotate_left(31).wrapping_mul(PRIMES[0]))
    })
}

fn finish_hash(state: u64) -> i64 {
    if state == u64::MAX { 1_546_275_796 } else { state.cast_signed() }
}

/// A hash of a fixed number of values.
pub fn combine_hashes<'a>(vm: &Vm, items: impl IntoIterator<Item = &'a Value>) -> PyResult<i64> {
    mix_hashes(vm, items).map(finish_hash)
}

impl Tuple {
    /// `tuple(iterable)`.
    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        match (iterable.exact::<Self>(), iterable.exact::<List>()) {
            (Some(tuple), _) => Ok(tuple.to_ref()),
            (_, Some(list)) => list.to_tuple(vm),
            _ => Self::with_class(vm, Self::class(), vm.collect(iterable)?),
        }
    }

    fn is_exact(&self) -> bool {
        self.object().class().is(Self::class())
    }

    pub fn slice(&self, vm: &Vm, range: SliceRange) -> PyResult<Ref<Self>> {
        match range.as_range() {
            Some(_) if range.len == self.len() && self.is_exact() => Ok(self.to_ref()),
            Some(range) => Self::from_slices(vm, &self[range], &[]),
            None => Self::with_class(vm, Self::class(), range.indices().map(|position| self[position].clone())),
        }
    }
}

generic_class!(Tuple);

impl Tuple {
    fn find(&self, vm: &Vm, wanted: &Value, range: std::ops::Range<usize>) -> PyResult<Option<usize>> {
        let others = vm.leading_others(self.get(range.start..range.end.min(self.len())).unwrap_or_default(), wanted);
        vm.find_item(|position| self.get(position), wanted, range.start + others..range.end)
    }
}

#[builtin]
impl Tuple {
    #[text_signature("(iterable=(), /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Ref<Self>> {
        match args.for_new::<Self>(vm, cls, 0..=1)?.first() {
            None => Self::with_class(vm, cls, []),
            Some(iterable) if cls.is(Self::class()) => Self::from_iterable(vm, iterable),
            Some(iterable) => Self::with_class(vm, cls, Self::from_iterable(vm, iterable)?.iter().cloned()),
        }
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let Some(_guard) = vm.enter_repr(&self.as_value()) else { return Ok(vm.new_str("(...)")) };
        let close = if self.len() == 1 { ",)" } else { ")" };
        repr_of_unfilled(vm, &self.as_value(), ["(", close]).unwrap_or_else(|| vm.join_reprs("(", self.iter(), close))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        if self.hash.get() == -1 {
            self.hash
                .set(finish_hash(mix_hashes(vm, self.iter())?.wrapping_add(self.len() as u64 ^ PRIMES[2] ^ 3_527_539)));
        }
        Ok(self.hash.get())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        vm.compare_sequences(|position| self.get(position), |position| other.get(position), op)
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        match vm.subscript_of("tuple", key)? {
            Subscript::Index(index) => match resolve_index(index, self.len()) {
                Some(position) => Ok(self[position].clone()),
                None => raise!(vm, IndexError, "tuple index out of range"),
            },
            Subscript::Slice(bounds) => Ok(self.slice(vm, bounds.within(self.len()))?.into()),
        }
    }

    fn __contains__(&self, vm: &Vm, wanted: &Value) -> PyResult<bool> {
        Ok(self.find(vm, wanted, 0..self.len())?.is_some())
    }

    fn __concat__(&self, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        match other.downcast::<Self>() {
            None => raise!(vm, TypeError, "can only concatenate tuple (not \"{}\") to tuple", other.type_name()),
            Some(other) if self.is_empty() && other.is_exact() => Ok(other.to_ref()),
            Some(other) if other.is_empty() && self.is_exact() => Ok(self.to_ref()),
            Some(other) => Self::from_slices(vm, self, other),
        }
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        if count == 1 && self.is_exact() {
            return Ok(self.to_ref());
        }
        let mut items = self.iter().cycle().cloned();
        let length = self.len().saturating_mul(count.max(0) as usize);
        Self::with_class(vm, Self::class(), (0..length).map(|_| items.next().unwrap_or_default()))
    }

    fn __iter__(&self) -> TupleIterator {
        TupleIterator { index: Cell::new(0), tuple: Some(self.to_ref()).into() }
    }

    fn __getnewargs__(&self, vm: &Vm) -> PyResult<(Ref<Self>,)> {
        Ok((self.slice(vm, SliceRange { start: 0, step: 1, len: self.len() })?,))
    }

    /// Return the position of the first item equal to value, or raise ValueError.
    #[text_signature("($self, value, start=0, stop=sys.maxsize, /)")]
    fn index(&self, vm: &Vm, value: &Value, start: Option<SliceIndex>, stop: Option<SliceIndex>) -> PyResult<usize> {
        let found = self.find(vm, value, search_range(start, stop, self.len()))?;
        found.ok_or_else(|| error!(vm, ValueError, "tuple.index(x): x not in tuple"))
    }

    /// Return how many items equal value.
    fn count(&self, vm: &Vm, value: &Value) -> PyResult<usize> {
        vm.count_items(|start| self.find(vm, value, start..self.len()))
    }
}

#[builtin(name = "tuple_iterator", export = "PyTupleIter_Type", with(ITERATOR))]
pub struct TupleIterator {
    pub index: Cell<usize>,
    /// Empty once the end has been reached.
    pub tuple: Field<Option<Ref<Tuple>>>,
}

iterator_class!(TupleIterator);

impl TupleIterator {
    #[inline(always)]
    pub fn advance(&self) -> Option<Value> {
        let item = self.tuple.get()?.get(self.index.get()).cloned();
        if item.is_some() {
            self.index.set(self.index.get() + 1)
        } else {
            self.tuple.set(None)
        }
        item
    }
}

#[builtin]
impl TupleIterator {
    fn __next__(&self) -> Option<Value> {
        self.advance()
    }

    fn __length_hint__(&self) -> usize {
        self.tuple.get().map_or(0, |tuple| tuple.len() - self.index.get())
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let state = || Ok(self.tuple.get().map(|tuple| (tuple.into(), Some(self.index.get().into_value(vm)))));
        vm.reduce_iterator("iter", vm.new_tuple([]).into(), state)
    }

    fn __setstate__(&self, position: isize) {
        self.index.set((position.max(0) as usize).min(self.tuple.get().map_or(0, |tuple| tuple.len())));
    }
}
