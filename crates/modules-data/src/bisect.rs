//! `_bisect`.

use krait_runtime::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

struct Search<'a> {
    sequence: &'a Value,
    low: isize,
    high: Option<isize>,
    key: Option<&'a Value>,
}

impl Search<'_> {
    #[inline(always)]
    fn rank(&self, vm: &Vm, item: Value) -> PyResult {
        match self.key {
            Some(key) => vm.call(key, &[item]),
            None => Ok(item),
        }
    }

    #[inline]
    fn position(&self, vm: &Vm, wanted: &Value, side: Side) -> PyResult<isize> {
        let mut low = self.low;
        if low < 0 {
            raise!(vm, ValueError, "lo must be non-negative");
        }
        let mut high = match self.high {
            None | Some(-1) => vm.len(self.sequence)? as isize,
            Some(high) => high,
        };
        if !vm.is_sequence(self.sequence) {
            raise!(vm, TypeError, "'{}' object does not support indexing", self.sequence.type_name());
        }
        let list = self.sequence.exact::<List>();
        while low < high {
            let middle = low + ((high - low) >> 1);
            let item = list.and_then(|list| list.get(middle as usize));
            let item = self.rank(vm, item.map_or_else(|| vm.getitem(self.sequence, &middle.into_value(vm)), Ok)?)?;
            let goes_before = match side {
                Side::Left => !vm.is_less(&item, wanted)?,
                Side::Right => vm.is_less(wanted, &item)?,
            };
            (low, high) = if goes_before { (low, middle) } else { (middle + 1, high) };
        }
        Ok(low)
    }

    fn insert(&self, vm: &Vm, item: &Value, side: Side) -> PyResult<()> {
        let position = self.position(vm, &self.rank(vm, item.clone())?, side)?;
        match self.sequence.exact::<List>() {
            Some(list) => list.insert_at(vm, position as usize, item.clone()),
            None => {
                vm.call_method(self.sequence, name!(vm, "insert"), &[position.into_value(vm), item.clone()]).map(drop)
            }
        }
    }
}

/// Binary search in sorted sequences.
#[builtin(module = "_bisect")]
pub mod module {
    /// The position in a[lo:hi] after all items that are not greater than x. A key function ranks the items of a.
    #[signature(a, x, lo = 0, hi = None, *, key = None)]
    fn bisect_right(
        vm: &Vm,
        sequence: &Value,
        x: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<isize> {
        Search { sequence, low, high, key }.position(vm, x, Side::Right)
    }

    /// The position in a[lo:hi] after all items that are less than x. A key function ranks the items of a.
    #[signature(a, x, lo = 0, hi = None, *, key = None)]
    fn bisect_left(
        vm: &Vm,
        sequence: &Value,
        x: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<isize> {
        Search { sequence, low, high, key }.position(vm, x, Side::Left)
    }

    /// Insert x in the sorted list a, after any equal items.
    #[signature(a, x, lo = 0, hi = None, *, key = None)]
    fn insort_right(
        vm: &Vm,
        sequence: &Value,
        x: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<()> {
        Search { sequence, low, high, key }.insert(vm, x, Side::Right)
    }

    /// Insert x in the sorted list a, before any equal items.
    #[signature(a, x, lo = 0, hi = None, *, key = None)]
    fn insort_left(
        vm: &Vm,
        sequence: &Value,
        x: &Value,
        low: isize,
        high: Option<isize>,
        key: Option<&Value>,
    ) -> PyResult<()> {
        Search { sequence, low, high, key }.insert(vm, x, Side::Left)
    }
}
