//! `collections.deque`, as a ring buffer. Removed items are released only after the buffer's borrow has ended.

use super::deque_iterators::{Backward, Cursor, Forward};
use krait_runtime::generic_class;
use krait_runtime::limits::Charge;
use krait_runtime::prelude::*;
use krait_runtime::types::{SliceIndex, clamp_index, resolve_index, search_range};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

/// A sequence that is quick to add to and take from at both ends.
///
/// With a maxlen, adding at one end discards at the other.
#[builtin(name = "collections.deque", subclassable, weakref, sequence, unhashable, with(GENERIC))]
#[derive(Default)]
pub struct Deque {
    items: RefCell<VecDeque<Value>>,
    /// Changes whenever items are added, removed or moved.
    pub(super) stamp: Cell<usize>,
    /// The greatest length, or None.
    #[get]
    maxlen: Cell<Option<usize>>,
    charge: Charge,
}

generic_class!(Deque);

impl Deque {
    #[inline]
    pub fn len(&self) -> usize {
        self.items.borrow().len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Value> {
        self.items.borrow().get(position).cloned()
    }

    /// The item that has `count` others after it.
    #[inline(always)]
    pub(super) fn get_from_end(&self, count: usize) -> Option<Value> {
        let items = self.items.borrow();
        items.get(items.len().wrapping_sub(count + 1)).cloned()
    }

    /// `change` runs no Python code, and returns whatever it removes.
    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut VecDeque<Value>) -> R) -> R {
        self.stamp.set(self.stamp.get().wrapping_add(1));
        change(&mut self.items.borrow_mut())
    }

    #[inline(always)]
    fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        let room = self.items.borrow().capacity() - self.len();
        if room < additional { self.grow(vm, additional) } else { Ok(()) }
    }

    #[inline(never)]
    fn grow(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        let capacity = self.len().saturating_add(additional).max(2 * self.items.borrow().capacity());
        self.charge.set(vm, capacity.saturating_mul(size_of::<Value>()))?;
        let reserved = self.items.borrow_mut().try_reserve(additional);
        reserved.map_err(|_| vm.memory_error())
    }

    #[inline(always)]
    fn push<const FRONT: bool>(&self, vm: &Vm, item: Value) -> PyResult<()> {
        let mut items = self.items.borrow_mut();
        if items.len() == items.capacity() || self.maxlen.get() == Some(items.len()) {
            drop(items);
            return self.push_when_full(vm, item, FRONT);
        }
        if FRONT {
            items.push_front(item)
        } else {
            items.push_back(item)
        }
        self.stamp.set(self.stamp.get().wrapping_add(1));
        Ok(())
    }

    #[inline(never)]
    fn push_when_full(&self, vm: &Vm, item: Value, is_front: bool) -> PyResult<()> {
        self.reserve(vm, 1)?;
        let _discarded = self.change(|items| {
            if is_front {
                items.push_front(item)
            } else {
                items.push_back(item)
            }
            self.maxlen.get().filter(|&limit| items.len() > limit)?;
            if is_front { items.pop_back() } else { items.pop_front() }
        });
        Ok(())
    }

    #[inline(always)]
    fn take(&self, vm: &Vm, take: impl FnOnce(&mut VecDeque<Value>) -> Option<Value>) -> PyResult {
        if self.len() == 0 {
            raise!(vm, IndexError, "pop from an empty deque");
        }
        Ok(self.change(|items| {
            if items.capacity() > 1024 && items.len() < items.capacity() / 8 {
                items.shrink_to(items.capacity() / 4);
            }
            take(items).unwrap_or_default()
        }))
    }

    fn push_all<const FRONT: bool>(this: &Obj<Self>, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if iterable.same_word(&this.as_value()) {
            return Self::push_all::<FRONT>(this, vm, List::from_iterable(vm, iterable)?.as_value());
        }
        if this.maxlen.get() == Some(0) {
            return vm.iterate(iterable)?.try_for_each(|item| item.map(drop));
        }
        vm.iterate(iterable)?.try_for_each(|item| this.push::<FRONT>(vm, item?))
    }

    /// Whether the item at `position` equals `wanted`. A comparison that changes the deque raises `class`.
    fn matches(&self, vm: &Vm, position: usize, wanted: &Value, class: &Type) -> PyResult<bool> {
        let stamp = self.stamp.get();
        let is_equal = self.get(position).map_or(Ok(false), |item| vm.equal(&item, wanted))?;
        if self.stamp.get() != stamp {
            return Err(vm.error_with_message(class, format_args!("deque mutated during iteration")));
        }
        Ok(is_equal)
    }

    fn find(&self, vm: &Vm, wanted: &Value, range: std::ops::Range<usize>, class: &Type) -> PyResult<Option<usize>> {
        for position in range.start..range.end.min(self.len()) {
            if self.matches(vm, position, wanted, class)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    fn position(&self, vm: &Vm, index: &Value) -> PyResult<usize> {
        if !vm.is_index(index) {
            raise!(vm, TypeError, "sequence index must be integer, not '{}'", index.type_name());
        }
        resolve_index(vm.to_index_sized(index, IndexError::class())?, self.len())
            .ok_or_else(|| error!(vm, IndexError, "deque index out of range"))
    }
}

#[builtin]
impl Deque {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(iterable, maxlen = None)]
    fn __init__(this: &Obj<Self>, vm: &Vm, iterable: Option<&Value>, maxlen: Option<isize>) -> PyResult<()> {
        let maxlen = maxlen.map(usize::try_from).transpose();
        this.maxlen.set(maxlen.map_err(|_| error!(vm, ValueError, "maxlen must be non-negative"))?);
        this.clear();
        iterable.map_or(Ok(()), |iterable| Self::extend(this, vm, iterable))
    }

    /// Add an item at the right.
    fn append(&self, vm: &Vm, item: Value) -> PyResult<()> {
        self.push::<false>(vm, item)
    }

    /// Add an item at the left.
    fn appendleft(&self, vm: &Vm, item: Value) -> PyResult<()> {
        self.push::<true>(vm, item)
    }

    /// Remove and return the rightmost item.
    fn pop(&self, vm: &Vm) -> PyResult {
        self.take(vm, VecDeque::pop_back)
    }

    /// Remove and return the leftmost item.
    fn popleft(&self, vm: &Vm) -> PyResult {
        self.take(vm, VecDeque::pop_front)
    }

    /// Add the items at the right.
    fn extend(this: &Obj<Self>, vm: &Vm, iterable: &Value) -> PyResult<()> {
        Self::push_all::<false>(this, vm, iterable)
    }

    /// Add the items at the left, one by one, which reverses their order.
    fn extendleft(this: &Obj<Self>, vm: &Vm, iterable: &Value) -> PyResult<()> {
        Self::push_all::<true>(this, vm, iterable)
    }

    /// Remove all the items.
    fn clear(&self) {
        if self.len() > 0 {
            drop(self.change(std::mem::take));
        }
    }

    /// A shallow copy.
    fn copy(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Self>> {
        if this.class().is(Self::class()) {
            let charge = Charge::default();
            charge.set(vm, this.len() * size_of::<Value>())?;
            return Ok(Ref::new(
                vm,
                Self { items: this.items.clone(), stamp: 0.into(), maxlen: this.maxlen.clone(), charge },
            ));
        }
        let arguments = [this.to_value(), this.maxlen.get().into_value(vm)];
        let copy = vm.call(&this.class().to_value(), &arguments[..1 + usize::from(this.maxlen.get().is_some())])?;
        copy.into_ref().map_err(|other| {
            error!(vm, TypeError, "{}() must return a deque, not {}", this.class().name(), other.type_name())
        })
    }

    /// A shallow copy.
    fn __copy__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Self>> {
        Self::copy(this, vm)
    }

    /// The number of items that equal value.
    fn count(&self, vm: &Vm, value: &Value) -> PyResult<usize> {
        (0..self.len())
            .try_fold(0, |count, at| Ok(count + usize::from(self.matches(vm, at, value, RuntimeError::class())?)))
    }

    /// The position of the first item that equals value. Raise ValueError if there is none.
    fn index(&self, vm: &Vm, value: &Value, start: Option<SliceIndex>, stop: Option<SliceIndex>) -> PyResult<usize> {
        self.find(vm, value, search_range(start, stop, self.len()), RuntimeError::class())?
            .ok_or_else(|| error!(vm, ValueError, "deque.index(x): x not in deque"))
    }

    /// Insert value before the item at index.
    fn insert(&self, vm: &Vm, index: isize, value: Value) -> PyResult<()> {
        if self.maxlen.get() == Some(self.len()) {
            raise!(vm, IndexError, "deque already at its maximum size");
        }
        self.reserve(vm, 1)?;
        self.change(|items| items.insert(clamp_index(index, items.len()), value));
        Ok(())
    }

    /// Remove the first item that equals value. Raise ValueError if there is none.
    fn remove(&self, vm: &Vm, value: &Value) -> PyResult<()> {
        let position = self.find(vm, value, 0..usize::MAX, IndexError::class())?;
        let position = position.ok_or_else(|| error!(vm, ValueError, "deque.remove(x): x not in deque"))?;
        drop(self.change(|items| items.remove(position)));
        Ok(())
    }

    /// Reverse the items in place.
    fn reverse(&self) {
        self.change(|items| items.make_contiguous().reverse());
    }

    /// Move n items from the right end to the left, or the other way if n is negative.
    #[signature(n = 1, /)]
    fn rotate(&self, n: isize) {
        if self.len() > 1 {
            self.change(|items| items.rotate_right(n.rem_euclid(items.len() as isize) as usize));
        }
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __contains__(&self, vm: &Vm, value: &Value) -> PyResult<bool> {
        Ok(self.find(vm, value, 0..usize::MAX, RuntimeError::class())?.is_some())
    }

    fn __getitem__(&self, vm: &Vm, index: &Value) -> PyResult {
        Ok(self.get(self.position(vm, index)?).unwrap_or_default())
    }

    fn __setitem__(&self, vm: &Vm, index: &Value, value: Value) -> PyResult<()> {
        let position = self.position(vm, index)?;
        let _replaced = std::mem::replace(&mut self.items.borrow_mut()[position], value);
        Ok(())
    }

    fn __delitem__(&self, vm: &Vm, index: &Value) -> PyResult<()> {
        let position = self.position(vm, index)?;
        drop(self.change(|items| items.remove(position)));
        Ok(())
    }

    fn __iter__(this: &Obj<Self>) -> Forward {
        Forward(Cursor::new(this, 0))
    }

    /// An iterator from right to left.
    fn __reversed__(this: &Obj<Self>) -> Backward {
        Backward(Cursor::new(this, 0))
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        if matches!(op, CompareOp::Eq | CompareOp::Ne) && self.len() != other.len() {
            return Ok(Value::bool(op == CompareOp::Ne));
        }
        let stamps = || (self.stamp.get(), other.stamp.get());
        let (before, result) = (stamps(), vm.compare_sequences(|at| self.get(at), |at| other.get(at), op)?);
        if stamps() != before {
            raise!(vm, RuntimeError, "deque mutated during iteration");
        }
        Ok(result)
    }

    fn __concat__(this: &Obj<Self>, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        if !other.is_a::<Self>() {
            raise!(vm, TypeError, "can only concatenate deque (not \"{}\") to deque", other.type_name());
        }
        let sum = Self::copy(this, vm)?;
        Self::__iconcat__(&sum, vm, other)
    }

    fn __iconcat__(this: &Obj<Self>, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        Self::extend(this, vm, other).map(|()| this.to_ref())
    }

    fn __repeat__(this: &Obj<Self>, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        let product = Self::copy(this, vm)?;
        Self::__irepeat__(&product, vm, count)
    }

    fn __irepeat__(this: &Obj<Self>, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        let (length, limit) = (this.len(), this.maxlen.get().unwrap_or(usize::MAX));
        match length.saturating_mul(count.max(0) as usize).min(limit).checked_sub(length) {
            None => this.clear(),
            // The last copy is whole, and the first is cut short if need be.
            Some(additional) => {
                this.reserve(vm, additional)?;
                this.change(|items| (0..additional).for_each(|_| items.push_front(items[length - 1].clone())));
            }
        }
        Ok(this.to_ref())
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        let Some(_guard) = vm.enter_repr(&this.as_value()) else { return Ok(vm.new_str("[...]")) };
        let close = this.maxlen.get().map_or("])".to_owned(), |limit| format!("], maxlen={limit})"));
        vm.join_reprs(&format!("{}([", this.class().short_name()), vm.collect(&this.as_value())?, &close)
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let (state, empty) = (vm.call_method(&this.as_value(), name!(vm, "__getstate__"), &[])?, vm.new_tuple([]));
        let arguments = this.maxlen.get().map_or(empty.to_value(), |limit| (empty, limit).into_value(vm));
        Ok((this.class(), arguments, state, vm.iter(&this.as_value())?).into_value(vm))
    }

    /// The size of the deque in memory, in bytes.
    fn __sizeof__(this: &Obj<Self>) -> usize {
        this.class().raw().basic_size as usize + this.items.borrow().capacity() * size_of::<Value>()
    }
}
