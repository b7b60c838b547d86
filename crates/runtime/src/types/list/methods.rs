//! What Python code can do with a list.

use crate::class::slot;
use crate::prelude::*;
use crate::types::unfilled::repr_of_unfilled;
use crate::types::{
    DictItems, DictKeys, DictValues, SliceBounds, SliceIndex, SliceRange, Subscript, clamp_index, resolve_index,
    search_range,
};
use crate::{generic_class, iterator_class};
use std::cell::Cell;

impl List {
    /// `list(iterable)`.
    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        let list = Self::new(vm);
        list.extend(vm, iterable).map(|()| list)
    }

    /// `self[bounds] = iterable`.
    pub fn assign_slice(&self, vm: &Vm, bounds: SliceBounds, iterable: &Value) -> PyResult<()> {
        if let (Some(source), Some(range)) = (iterable.exact::<Self>(), bounds.within(self.len()).as_range())
            && range.len() == source.len()
            && self.try_overwrite(range.start, source)
        {
            return Ok(());
        }
        if !vm.is_iterable(iterable) {
            raise!(vm, TypeError, "must assign iterable to extended slice");
        }
        let items = vm.collect(iterable)?;
        let range = bounds.within(self.len());
        if let Some(range) = range.as_range() {
            return self.splice(vm, range, items).map(drop);
        } else if items.len() != range.len {
            raise!(
                vm,
                ValueError,
                "attempt to assign sequence of size {} to extended slice of size {}",
                items.len(),
                range.len
            );
        }
        drop(range.indices().zip(items).map(|(position, item)| self.replace(vm, position, item)).collect::<Vec<_>>());
        Ok(())
    }

    fn whole(&self) -> SliceRange {
        SliceRange { start: 0, step: 1, len: self.len() }
    }

    fn assigned_position(&self, vm: &Vm, index: isize) -> PyResult<usize> {
        resolve_index(index, self.len()).ok_or_else(|| error!(vm, IndexError, "list assignment index out of range"))
    }
}

generic_class!(List);

impl List {
    fn find(&self, vm: &Vm, wanted: &Value, range: std::ops::Range<usize>) -> PyResult<Option<usize>> {
        vm.find_item(|position| self.get(position), wanted, self.skip_others(vm, range.clone(), wanted)..range.end)
    }
}

#[builtin]
impl List {
    fn __new__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<Ref<Self>> {
        Self::with_class(vm, cls)
    }

    #[text_signature("(iterable=(), /)")]
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let iterable = args.for_init::<Self>(vm, self.object().class(), 0..=1)?.first();
        self.clear();
        iterable.map_or(Ok(()), |iterable| self.extend(vm, iterable))
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let Some(_guard) = vm.enter_repr(&self.as_value()) else { return Ok(vm.new_str("[...]")) };
        repr_of_unfilled(vm, &self.as_value(), ["[", "]"]).unwrap_or_else(|| vm.join_reprs("[", self.iter(), "]"))
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        if self.len() != other.len() && matches!(op, CompareOp::Eq | CompareOp::Ne) {
            return Ok(Value::bool(op == CompareOp::Ne));
        }
        let start = self.skip_equals(vm, other);
        vm.compare_sequences(|position| self.get(start + position), |position| other.get(start + position), op)
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    /// Return self[index].
    #[method]
    fn __getitem__(&self, vm: &Vm, index: &Value) -> PyResult {
        match vm.subscript_of("list", index)? {
            Subscript::Index(index) => {
                let item = resolve_index(index, self.len()).and_then(|position| self.get(position));
                item.ok_or_else(|| error!(vm, IndexError, "list index out of range"))
            }
            Subscript::Slice(bounds) => Ok(self.slice(vm, bounds.within(self.len()))?.into()),
        }
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        match vm.subscript_of("list", key)? {
            Subscript::Index(index) => {
                self.assigned_position(vm, index).map(|position| drop(self.replace(vm, position, value.clone())))
            }
            Subscript::Slice(bounds) => self.assign_slice(vm, bounds, value),
        }
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        match vm.subscript_of("list", key)? {
            Subscript::Index(index) => drop(self.remove_at(vm, self.assigned_position(vm, index)?)),
            Subscript::Slice(bounds) => drop(self.remove_slice(vm, bounds.within(self.len()))),
        }
        Ok(())
    }

    fn __contains__(&self, vm: &Vm, wanted: &Value) -> PyResult<bool> {
        Ok(self.find(vm, wanted, 0..usize::MAX)?.is_some())
    }

    fn __concat__(&self, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        let Some(other) = other.downcast::<Self>() else {
            raise!(vm, TypeError, "can only concatenate list (not \"{}\") to list", other.type_name());
        };
        let sum = Self::with_capacity(vm, self.len() + other.len())?;
        sum.append_copies(vm, self, 1)?;
        sum.append_copies(vm, other, 1).map(|()| sum)
    }

    fn __iconcat__(&self, vm: &Vm, iterable: &Value) -> PyResult<&Self> {
        self.extend(vm, iterable).map(|()| self)
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        let product = Self::new(vm);
        product.append_copies(vm, self, count.max(0) as usize).map(|()| product)
    }

    fn __irepeat__(&self, vm: &Vm, count: isize) -> PyResult<&Self> {
        match count {
            1.. => self.append_copies(vm, self, count as usize - 1)?,
            _ => self.clear(),
        }
        Ok(self)
    }

    fn __iter__(&self) -> ListIterator {
        ListIterator { index: Cell::new(0), list: Some(self.to_ref()).into() }
    }

    /// Return an iterator from the last item to the first.
    fn __reversed__(&self) -> ListReverseIterator {
        ListReverseIterator { remaining: self.len().into(), list: Some(self.to_ref()).into() }
    }

    /// Return the size of the list in memory, in bytes.
    fn __sizeof__(&self) -> usize {
        self.object().class().raw().basic_size as usize + self.capacity() * size_of::<Value>()
    }

    /// Add object at the end.
    fn append(&self, vm: &Vm, object: Value) -> PyResult<()> {
        self.push(vm, object)
    }

    /// Add each item of iterable at the end.
    pub fn extend(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if let Some(list) = iterable.exact::<Self>().or(iterable.same_word(&self.as_value()).then(|| self.object())) {
            return self.append_copies(vm, list, 1);
        } else if let Some(tuple) = iterable.exact::<Tuple>() {
            return self.append_slice(vm, tuple);
        } else if let Some(set) = iterable.as_exact_set() {
            return self.append_items(vm, set.snapshot());
        } else if let Some(dict) = iterable.exact::<Dict>().or_else(|| Some(&iterable.exact::<DictKeys>()?.dict)) {
            return self.append_items(vm, dict.map_entries(|key, _| key.clone()));
        } else if let Some(values) = iterable.exact::<DictValues>() {
            return self.append_items(vm, values.dict.map_entries(|_, value| value.clone()));
        } else if let Some(items) = iterable.exact::<DictItems>() {
            return self.append_items(vm, items.dict.map_entries(|key, value| (key, value).into_value(vm)));
        } else if let Some(bytes) = iterable.exact::<Bytes>() {
            return self.append_items(vm, bytes.iter().map(|&byte| Value::small_int(byte.into())));
        } else if let Some(text) = iterable.exact::<Str>().filter(|text| text.width() == 1) {
            return self.append_items(vm, text.storage().iter().map(|&byte| vm.latin1_char(byte).to_value()));
        }
        let iterator = vm.iter(iterable)?;
        // A hint can be wrong, so a failure to reserve it is no error yet.
        let _ = self.reserve(vm, vm.length_hint(iterable, 0)?);
        vm.check_stack("")?;
        let next = iterator.class().slot(slot::__next__).unwrap_or(Vm::next_or_stop);
        while let Some(item) = next(vm, &iterator).or_else(Error::catch::<StopIteration, _>)? {
            self.push(vm, item)?;
            vm.poll()?;
        }
        self.release_spare_room(vm);
        Ok(())
    }

    /// Put object before the item at index.
    fn insert(&self, vm: &Vm, index: isize, object: Value) -> PyResult<()> {
        self.insert_at(vm, clamp_index(index, self.len()), object)
    }

    /// Remove and return the item at index, by default the last. Raise IndexError if there is none.
    #[signature(index = -1, /)]
    fn pop(&self, vm: &Vm, index: isize) -> PyResult {
        let item = resolve_index(index, self.len()).and_then(|position| self.remove_at(vm, position));
        item.ok_or_else(|| {
            error!(vm, IndexError, "pop {}", if self.is_empty() { "from empty list" } else { "index out of range" })
        })
    }

    /// Remove the first item equal to value, or raise ValueError.
    fn remove(&self, vm: &Vm, value: &Value) -> PyResult<()> {
        let found = self.find(vm, value, 0..usize::MAX)?;
        found
            .map(|position| drop(self.remove_at(vm, position)))
            .ok_or_else(|| error!(vm, ValueError, "list.remove(x): x not in list"))
    }

    /// Return the position of the first item equal to value, or raise ValueError.
    #[text_signature("($self, value, start=0, stop=sys.maxsize, /)")]
    fn index(&self, vm: &Vm, value: &Value, start: Option<SliceIndex>, stop: Option<SliceIndex>) -> PyResult<usize> {
        let found = self.find(vm, value, search_range(start, stop, self.len()))?;
        found.ok_or_else(|| error!(vm, ValueError, "list.index(x): x not in list"))
    }

    /// Return how many items equal value.
    fn count(&self, vm: &Vm, value: &Value) -> PyResult<usize> {
        vm.count_items(|start| self.find(vm, value, start..usize::MAX))
    }

    /// Remove all the items.
    #[name("clear")]
    fn clear_method(&self) {
        self.clear();
    }

    /// Return a new list with the same items.
    pub fn copy(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.slice(vm, self.whole())
    }

    /// Reverse the order of the items, in place.
    #[name("reverse")]
    fn reverse_method(&self) {
        self.reverse();
    }

    /// Sort the items in place, by key(item) if a key is given. Equal items keep their order.
    #[signature(*, key = None, reverse = False)]
    fn sort(&self, vm: &Vm, key: Option<&Value>, reverse: bool) -> PyResult<()> {
        self.sort_with(vm, key, reverse)
    }
}

iterator_class!(ListIterator, ListReverseIterator);

#[builtin(name = "list_iterator", export = "PyListIter_Type", with(ITERATOR))]
pub struct ListIterator {
    pub index: Cell<usize>,
    /// Empty once the end has been reached.
    pub list: Field<Option<Ref<List>>>,
}

impl ListIterator {
    #[inline(always)]
    pub fn advance(&self) -> Option<Value> {
        let item = self.list.get()?.get(self.index.get());
        if item.is_some() {
            self.index.set(self.index.get() + 1)
        } else {
            self.list.set(None)
        }
        item
    }
}

#[builtin]
impl ListIterator {
    fn __next__(&self) -> Option<Value> {
        self.advance()
    }

    fn __length_hint__(&self) -> usize {
        self.list.get().map_or(0, |list| list.len().saturating_sub(self.index.get()))
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let state = || Ok(self.list.get().map(|list| (list.into(), Some(self.index.get().into_value(vm)))));
        vm.reduce_iterator("iter", List::new(vm).into(), state)
    }

    fn __setstate__(&self, position: isize) {
        match (usize::try_from(position), self.list.get()) {
            (Ok(position), Some(list)) => self.index.set(position.min(list.len())),
            _ => self.list.set(None),
        }
    }
}

#[builtin(name = "list_reverseiterator", export = "PyListRevIter_Type", with(ITERATOR))]
pub struct ListReverseIterator {
    remaining: Cell<usize>,
    list: Field<Option<Ref<List>>>,
}

#[builtin]
impl ListReverseIterator {
    fn __next__(&self) -> Option<Value> {
        let item = self.list.get()?.get(self.remaining.get().wrapping_sub(1));
        if item.is_some() {
            self.remaining.set(self.remaining.get() - 1)
        } else {
            self.list.set(None)
        }
        item
    }

    fn __length_hint__(&self) -> usize {
        self.list.get().filter(|list| list.len() >= self.remaining.get()).map_or(0, |_| self.remaining.get())
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let list = || self.list.get().filter(|_| self.remaining.get() > 0);
        let state = || Ok(list().map(|list| (list.into(), Some((self.remaining.get() - 1).into_value(vm)))));
        vm.reduce_iterator("reversed", List::new(vm).into(), state)
    }

    fn __setstate__(&self, position: isize) {
        self.remaining
            .set((position.saturating_add(1).max(0) as usize).min(self.list.get().map_or(0, |list| list.len())));
    }
}
