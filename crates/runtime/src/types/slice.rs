//! `slice`, and the arithmetic of subscripts that all sequences share.

use super::{Integers, combine_hashes};
use crate::prelude::*;
use std::ops::Range;

/// The bounds of a subscript such as `a[start:stop:step]`.
#[builtin(name = "slice", export = "PySlice_Type")]
pub struct Slice {
    #[get]
    pub start: Value,
    #[get]
    pub stop: Value,
    #[get]
    pub step: Value,
}

/// A slice's bounds as machine integers, with the defaults filled in. The step is not zero, and can be negated.
///
/// Getting them can run Python code, so read the sequence's length afterwards.
#[derive(Clone, Copy)]
pub struct SliceBounds {
    pub start: isize,
    pub stop: isize,
    pub step: isize,
}

/// The positions that a slice selects from a sequence.
#[derive(Clone, Copy)]
pub struct SliceRange {
    /// A valid position unless `len` is zero; with a positive step, at most the sequence's length.
    pub start: isize,
    pub step: isize,
    pub len: usize,
}

pub enum Subscript {
    Index(isize),
    Slice(SliceBounds),
}

/// An argument such as the `start` of `index`: any integer, clamped to a machine one.
#[derive(Clone, Copy)]
pub struct SliceIndex(pub isize);

impl FromArg<'_> for SliceIndex {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if !vm.is_index(value) {
            return Err(error!(vm, TypeError, "slice indices must be integers or have an __index__ method").into());
        }
        Ok(Self(vm.to_clamped_isize(value)?))
    }
}

/// The position that an index, which may count from the end, stands for.
#[inline(always)]
pub fn resolve_index(index: isize, length: usize) -> Option<usize> {
    let position = if index < 0 { length.wrapping_add_signed(index) } else { index as usize };
    (position < length).then_some(position)
}

/// The nearest boundary between items to an index, which may count from the end.
#[inline(always)]
pub fn clamp_index(index: isize, length: usize) -> usize {
    if index < 0 { length.saturating_add_signed(index) } else { length.min(index as usize) }
}

impl SliceBounds {
    /// The bounds of `[start:stop:step]`, where any of the three may be `None`.
    #[inline(always)]
    pub fn new(vm: &Vm, start: &Value, stop: &Value, step: &Value) -> PyResult<Self> {
        #[cold]
        fn converted(vm: &Vm, value: &Value) -> PyResult<isize> {
            vm.to_clamped_isize(&slice_integer(vm, value)?)
        }
        Self::converting(
            [start, stop, step],
            |value| converted(vm, value),
            || error!(vm, ValueError, "slice step cannot be zero"),
        )
    }

    /// [`Self::new`], unless that would run other code or raise.
    #[inline(always)]
    pub fn plain(start: &Value, stop: &Value, step: &Value) -> Option<Self> {
        Self::converting([start, stop, step], |_| Err(()), || ()).ok()
    }

    #[inline(always)]
    fn converting<E>(
        [start, stop, step]: [&Value; 3],
        convert: impl Fn(&Value) -> Result<isize, E>,
        zero_step: impl FnOnce() -> E,
    ) -> Result<Self, E> {
        let bound = |value: &Value, default| match value.as_tagged_int() {
            Some(number) => Ok(number as isize),
            None if value.is_none() => Ok(default),
            None => convert(value),
        };
        let step = bound(step, 1)?.max(-isize::MAX);
        let (first, last) = match step {
            0 => return Err(zero_step()),
            1.. => (0, isize::MAX),
            _ => (isize::MAX, isize::MIN),
        };
        Ok(Self { start: bound(start, first)?, stop: bound(stop, last)?, step })
    }

    #[inline]
    pub fn within(self, length: usize) -> SliceRange {
        let (length, backwards) = (length as isize, isize::from(self.step < 0));
        let clamp =
            |index: isize| if index < 0 { (index + length).max(-backwards) } else { index.min(length - backwards) };
        let (start, stop) = (clamp(self.start), clamp(self.stop));
        let distance = if self.step < 0 { start - stop } else { stop - start }.max(0) as usize;
        let len = if self.step.unsigned_abs() == 1 { distance } else { distance.div_ceil(self.step.unsigned_abs()) };
        SliceRange { start, step: self.step, len }
    }
}

impl SliceRange {
    #[inline]
    pub fn indices(self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + Clone {
        (0..self.len).map(move |count| (self.start + count as isize * self.step) as usize)
    }

    /// The positions as a range, if the step is 1.
    #[inline]
    pub fn as_range(self) -> Option<Range<usize>> {
        (self.step == 1).then(|| self.start as usize..self.start as usize + self.len)
    }

    /// The same positions, in increasing order.
    pub fn ascending(self) -> Self {
        match self.indices().next_back() {
            Some(last) if self.step < 0 => Self { start: last as isize, step: -self.step, ..self },
            _ => self,
        }
    }
}

#[cold]
fn slice_integer(vm: &Vm, value: &Value) -> PyResult {
    if !vm.is_index(value) {
        raise!(vm, TypeError, "slice indices must be integers or None or have an __index__ method");
    }
    Integers(vm).exact(value)
}

impl Vm {
    /// What a sequence's subscript selects, or `None` if it is neither an integer nor a slice.
    #[inline]
    pub fn subscript(&self, key: &Value) -> PyResult<Option<Subscript>> {
        Ok(match (key.as_tagged_int(), key.exact::<Slice>()) {
            (Some(index), _) => Some(Subscript::Index(index as isize)),
            (_, Some(slice)) => Some(Subscript::Slice(slice.bounds(self)?)),
            _ if self.is_index(key) => Some(Subscript::Index(self.to_index_sized(key, IndexError::class())?)),
            _ => None,
        })
    }

    /// [`Self::subscript`], with the usual error for a sequence of the named type.
    #[inline]
    pub fn subscript_of(&self, sequence: &str, key: &Value) -> PyResult<Subscript> {
        self.subscript(key)?.ok_or_else(|| {
            error!(self, TypeError, "{sequence} indices must be integers or slices, not {}", key.type_name())
        })
    }
}

impl Slice {
    #[inline]
    pub fn new(vm: &Vm, start: Value, stop: Value, step: Value) -> Ref<Self> {
        Ref::new(vm, Self { start, stop, step })
    }

    #[inline]
    pub fn bounds(&self, vm: &Vm) -> PyResult<SliceBounds> {
        SliceBounds::new(vm, &self.start, &self.stop, &self.step)
    }

    fn parts(&self) -> [&Value; 3] {
        [&self.start, &self.stop, &self.step]
    }

    /// The start, stop and step within a length of any size.
    pub(super) fn resolve(&self, vm: &Vm, length: &Value) -> PyResult<(Value, Value, Value)> {
        let (integers, zero) = (Integers(vm), Value::small_int(0));
        let step = if self.step.is_none() { Value::small_int(1) } else { slice_integer(vm, &self.step)? };
        if vm.equal(&step, &zero)? {
            raise!(vm, ValueError, "slice step cannot be zero");
        }
        let backwards = integers.less(&step, &zero)?;
        let lowest = Value::small_int(-i32::from(backwards));
        let highest = integers.add(length, &lowest)?;
        let clamp = |bound: &Value, default: &Value| -> PyResult {
            if bound.is_none() {
                return Ok(default.clone());
            }
            let bound = slice_integer(vm, bound)?;
            let bound = if integers.less(&bound, &zero)? { integers.add(&bound, length)? } else { bound };
            Ok(match (integers.less(&bound, &lowest)?, integers.less(&highest, &bound)?) {
                (true, _) => lowest.clone(),
                (_, true) => highest.clone(),
                _ => bound,
            })
        };
        let (first, last) = if backwards { (&highest, &lowest) } else { (&lowest, &highest) };
        Ok((clamp(&self.start, first)?, clamp(&self.stop, last)?, step))
    }
}

#[builtin]
impl Slice {
    fn __new__(first: Value, second: Option<Value>, step: Option<Value>) -> Self {
        match second {
            Some(stop) => Self { start: first, stop, step: step.unwrap_or_default() },
            None => Self { start: Value::none(), stop: first, step: Value::none() },
        }
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.join_reprs("slice(", self.parts(), ")")
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        combine_hashes(vm, self.parts())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        vm.compare_sequences(|index| self.parts().get(index).copied(), |index| other.parts().get(index).copied(), op)
    }

    fn __reduce__(&self) -> (&'static Type, (&Value, &Value, &Value)) {
        (Self::class(), self.parts().into())
    }

    /// Return the start, stop and step that select the same items from a sequence of the given length.
    fn indices(&self, vm: &Vm, length: &Value) -> PyResult<(Value, Value, Value)> {
        let length = Integers(vm).exact(length)?;
        if vm.to_clamped_isize(&length)? < 0 {
            raise!(vm, ValueError, "length should not be negative");
        }
        self.resolve(vm, &length)
    }
}
