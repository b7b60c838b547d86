//! `range`. Its numbers are exact ints of any size; those that fit a machine word take a fast path.

use crate::class::slot;
use crate::iterator_class;
use crate::ops::{UnaryOp, equality};
use crate::prelude::*;
use std::cell::Cell;

/// Arithmetic on ints of any size.
#[derive(Clone, Copy)]
pub struct Integers<'a>(pub &'a Vm);

impl Integers<'_> {
    /// `operator.index(value)`, as an instance of `int` itself.
    #[inline]
    pub fn exact(self, value: &Value) -> PyResult {
        if value.as_tagged_int().is_some() {
            return Ok(value.clone());
        }
        let index = self.0.index(value)?;
        match (index.as_i64(), Int::class().slot(slot::__int__)) {
            (Some(number), _) => Ok(Value::int(self.0, number)),
            (None, Some(to_int)) => to_int(self.0, &index),
            (None, None) => Ok(index),
        }
    }

    #[inline]
    fn apply(self, op: BinaryOp, small: fn(i64, i64) -> Option<i64>, left: &Value, right: &Value) -> PyResult {
        match left.as_tagged_int().zip(right.as_tagged_int()).and_then(|(left, right)| small(left, right)) {
            Some(number) => Ok(Value::int(self.0, number)),
            None => self.0.binary(op, left, right),
        }
    }

    #[inline]
    pub fn add(self, left: &Value, right: &Value) -> PyResult {
        self.apply(BinaryOp::Add, i64::checked_add, left, right)
    }

    pub fn subtract(self, left: &Value, right: &Value) -> PyResult {
        self.apply(BinaryOp::Subtract, i64::checked_sub, left, right)
    }

    pub fn multiply(self, left: &Value, right: &Value) -> PyResult {
        self.apply(BinaryOp::Multiply, i64::checked_mul, left, right)
    }

    pub fn less(self, left: &Value, right: &Value) -> PyResult<bool> {
        self.0.compare_bool(left, right, CompareOp::Lt)
    }

    /// `start + count * step`.
    fn advance(self, start: &Value, count: &Value, step: &Value) -> PyResult {
        self.add(start, &self.multiply(count, step)?)
    }

    /// `count` limited to lie between zero and `limit`.
    fn clamp(self, count: Value, limit: &Value) -> PyResult {
        let zero = Value::small_int(0);
        Ok(if self.less(&count, &zero)? {
            zero
        } else if self.less(limit, &count)? {
            limit.clone()
        } else {
            count
        })
    }
}

/// How many numbers `range(start, stop, step)` has. The step is not zero.
#[inline]
pub fn range_length(start: i64, stop: i64, step: i64) -> u64 {
    let distance = if (step > 0) == (stop > start) { stop.abs_diff(start) } else { 0 };
    if step == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) }
}

/// An immutable arithmetic progression of integers, from start up to but not including stop.
#[builtin(name = "range", export = "PyRange_Type", sequence, manual_trace)]
pub struct Range {
    #[get]
    pub start: Value,
    #[get]
    pub stop: Value,
    #[get]
    pub step: Value,
    pub length: Value,
}

/// Exact ints are part of no cycle.
impl crate::object::Trace for Range {
    const HOLDS_REFERENCES: bool = false;

    fn trace(&self, _: &mut crate::object::Visitor) {}
}

impl Range {
    /// Takes exact ints, of which the step is not zero.
    #[inline]
    pub fn new(vm: &Vm, start: Value, stop: Value, step: Value) -> PyResult<Self> {
        let length = match [&start, &stop, &step].map(Value::as_tagged_int) {
            [Some(start), Some(stop), Some(step)] => range_length(start, stop, step).into_value(vm),
            _ => {
                let negated = vm.binary(BinaryOp::FloorDivide, &Integers(vm).subtract(&start, &stop)?, &step)?;
                if vm.to_clamped_isize(&negated)? < 0 {
                    vm.unary(UnaryOp::Negative, &negated)?
                } else {
                    Value::small_int(0)
                }
            }
        };
        Ok(Self { start, stop, step, length })
    }

    fn item(&self, vm: &Vm, position: &Value) -> PyResult {
        Integers(vm).advance(&self.start, position, &self.step)
    }

    fn is_position(&self, vm: &Vm, position: &Value) -> PyResult<bool> {
        Ok(vm.to_clamped_isize(position)? >= 0 && Integers(vm).less(position, &self.length)?)
    }

    /// Where `wanted` is. Only exact ints and bools can be found by arithmetic; anything else may equal any number.
    fn position(this: &Obj<Self>, vm: &Vm, wanted: &Value) -> PyResult<Option<Value>> {
        if !is_plain_int(wanted) {
            for (position, item) in vm.iterate(&this.as_value())?.enumerate() {
                if vm.equal(&item?, wanted)? {
                    return Ok(Some(position.into_value(vm)));
                }
            }
            return Ok(None);
        }
        let offset = Integers(vm).subtract(wanted, &this.start)?;
        let position = Integers(vm).apply(BinaryOp::FloorDivide, i64::checked_div, &offset, &this.step)?;
        Ok((this.is_position(vm, &position)? && vm.equal(&this.item(vm, &position)?, wanted)?).then_some(position))
    }

    /// What decides equality: the length, and the start and step where they matter.
    fn identity(&self) -> [&Value; 3] {
        let if_longer = |limit, part| {
            if self.length.as_tagged_int().is_some_and(|length| length <= limit) { Value::none_ref() } else { part }
        };
        [&self.length, if_longer(0, &self.start), if_longer(1, &self.step)]
    }
}

fn is_plain_int(value: &Value) -> bool {
    value.is_exactly::<Int>() || value.as_bool().is_some()
}

#[inline]
fn iterator(vm: &Vm, start: &Value, step: &Value, length: &Value) -> Value {
    if let [Some(next), Some(step), Some(remaining)] = [start, step, length].map(Value::as_i64)
        && step.checked_mul(remaining).and_then(|distance| distance.checked_add(next)).is_some()
    {
        return RangeIterator { next: next.into(), step, remaining: remaining.cast_unsigned().into() }.into_value(vm);
    }
    LongRangeIterator { next: start.clone().into(), step: step.clone(), remaining: length.clone().into() }
        .into_value(vm)
}

#[builtin]
impl Range {
    fn __new__(vm: &Vm, first: &Value, second: Option<&Value>, step: Option<&Value>) -> PyResult<Self> {
        let first = Integers(vm).exact(first)?;
        let (start, stop) = match second {
            Some(stop) => (first, Integers(vm).exact(stop)?),
            None => (Value::small_int(0), first),
        };
        let step = step.map_or(Ok(Value::small_int(1)), |step| Integers(vm).exact(step))?;
        if step.as_tagged_int() == Some(0) {
            raise!(vm, ValueError, "range() arg 3 must not be zero");
        }
        Self::new(vm, start, stop, step)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let step = (self.step.as_tagged_int() != Some(1)).then_some(&self.step);
        vm.join_reprs("range(", [&self.start, &self.stop].into_iter().chain(step), ")")
    }

    fn __len__(&self, vm: &Vm) -> PyResult<usize> {
        let length = self.length.as_i64().map(|length| length as usize);
        length.ok_or_else(|| error!(vm, OverflowError, "Python int too large to convert to C ssize_t"))
    }

    fn __bool__(&self) -> bool {
        self.length.as_tagged_int() != Some(0)
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        let integers = Integers(vm);
        if let Some(slice) = key.exact::<Slice>() {
            let (start, stop, step) = slice.resolve(vm, &self.length)?;
            return Ok(Self::new(
                vm,
                self.item(vm, &start)?,
                self.item(vm, &stop)?,
                integers.multiply(&step, &self.step)?,
            )?
            .into_value(vm));
        } else if !vm.is_index(key) {
            raise!(vm, TypeError, "range indices must be integers or slices, not {}", key.type_name());
        }
        let index = integers.exact(key)?;
        let position = if vm.to_clamped_isize(&index)? < 0 { integers.add(&index, &self.length)? } else { index };
        if !self.is_position(vm, &position)? {
            raise!(vm, IndexError, "range object index out of range");
        }
        self.item(vm, &position)
    }

    fn __contains__(this: &Obj<Self>, vm: &Vm, wanted: &Value) -> PyResult<bool> {
        Ok(Self::position(this, vm, wanted)?.is_some())
    }

    #[inline]
    pub fn __iter__(&self, vm: &Vm) -> Value {
        iterator(vm, &self.start, &self.step, &self.length)
    }

    /// Return an iterator from the last number to the first.
    fn __reversed__(&self, vm: &Vm) -> PyResult {
        let integers = Integers(vm);
        let last = integers.subtract(&self.item(vm, &self.length)?, &self.step)?;
        Ok(iterator(vm, &last, &integers.subtract(&Value::small_int(0), &self.step)?, &self.length))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        vm.hash(vm.new_tuple(self.identity().map(Value::clone)).as_value())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        let mut pairs = self.identity().into_iter().zip(other.identity());
        Ok(equality(op, pairs.try_fold(true, |same, (left, right)| PyResult::Ok(same && vm.equal(left, right)?))?))
    }

    fn __reduce__(&self) -> (&'static Type, (&Value, &Value, &Value)) {
        (Self::class(), (&self.start, &self.stop, &self.step))
    }

    /// Return how many of the numbers equal value.
    fn count(this: &Obj<Self>, vm: &Vm, value: &Value) -> PyResult<usize> {
        if is_plain_int(value) {
            return Self::__contains__(this, vm, value).map(usize::from);
        }
        vm.iterate(&this.as_value())?.try_fold(0, |count, item| Ok(count + usize::from(vm.equal(&item?, value)?)))
    }

    /// Return the position of value, or raise ValueError.
    fn index(this: &Obj<Self>, vm: &Vm, value: &Value) -> PyResult {
        let owner = if is_plain_int(value) { "range" } else { "sequence" };
        Self::position(this, vm, value)?.ok_or_else(|| error!(vm, ValueError, "{owner}.index(x): x not in {owner}"))
    }
}

fn reduce_iterator(vm: &Vm, next: Value, step: Value, remaining: Value) -> PyResult {
    let rest = Range::new(vm, next.clone(), Integers(vm).advance(&next, &remaining, &step)?, step)?.into_value(vm);
    vm.reduce_iterator("iter", Value::none(), || Ok(Some((rest, Some(Value::none())))))
}

iterator_class!(RangeIterator, LongRangeIterator);

/// `next + remaining * step` does not overflow.
#[builtin(name = "range_iterator", export = "PyRangeIter_Type", with(ITERATOR))]
pub struct RangeIterator {
    pub next: Cell<i64>,
    pub step: i64,
    pub remaining: Cell<u64>,
}

impl RangeIterator {
    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        (self.remaining.get() > 0).then(|| {
            self.remaining.set(self.remaining.get() - 1);
            self.next.replace(self.next.get() + self.step)
        })
    }
}

#[builtin]
impl RangeIterator {
    fn __next__(&self) -> Option<i64> {
        self.advance()
    }

    fn __length_hint__(&self) -> u64 {
        self.remaining.get()
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let [next, step, remaining] =
            [self.next.get(), self.step, self.remaining.get().cast_signed()].map(|number| Value::int(vm, number));
        reduce_iterator(vm, next, step, remaining)
    }

    fn __setstate__(&self, skipped: i64) {
        let skipped = skipped.clamp(0, self.remaining.get().cast_signed());
        self.next.set(self.next.get() + skipped * self.step);
        self.remaining.set(self.remaining.get() - skipped.cast_unsigned());
    }
}

#[builtin(name = "longrange_iterator", export = "PyLongRangeIter_Type", with(ITERATOR))]
pub struct LongRangeIterator {
    next: Field<Value>,
    step: Value,
    remaining: Field<Value>,
}

impl LongRangeIterator {
    /// Returns the number that was next.
    fn skip(&self, vm: &Vm, count: &Value) -> PyResult {
        let next = Integers(vm).advance(&self.next.get(), count, &self.step)?;
        self.remaining.set(Integers(vm).subtract(&self.remaining.get(), count)?);
        Ok(self.next.replace(next))
    }
}

#[builtin]
impl LongRangeIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        vm.is_true(&self.remaining.get())?.then(|| self.skip(vm, &Value::small_int(1))).transpose()
    }

    fn __length_hint__(&self) -> Value {
        self.remaining.get()
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        reduce_iterator(vm, self.next.get(), self.step.clone(), self.remaining.get())
    }

    fn __setstate__(&self, vm: &Vm, skipped: Value) -> PyResult<()> {
        if !skipped.is_exactly::<Int>() {
            raise!(vm, TypeError, "state must be an int, not {}", skipped.type_name());
        }
        self.skip(vm, &Integers(vm).clamp(skipped, &self.remaining.get())?).map(drop)
    }
}
