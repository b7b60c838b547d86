//! Sorting. Keys of one simple type have a total order, so the standard library sorts them. Any other comparison can
//! fail or contradict itself, and gets a natural merge sort that tolerates both and makes few comparisons.

use crate::class::slot;
use crate::prelude::*;
use krait_text::scan;
use smallvec::SmallVec;

/// Runs are extended by insertion to between half this length and this length.
const MAX_INSERTION_RUN: usize = 64;
/// After this many items in a row come from one side of a merge, the rest of the streak is found by search.
const STREAK: usize = 7;
/// Under a limit, the standard library, which cannot be interrupted, sorts only this many items at a time.
const PIECE: usize = 1 << 16;

/// Short lists are sorted with little allocation.
type Scratch<T> = SmallVec<[T; 16]>;

impl List {
    /// The list looks empty meanwhile, and keeps its order if a comparison fails.
    pub fn sort_with(&self, vm: &Vm, key: Option<&Value>, reverse: bool) -> PyResult<()> {
        let (outcome, was_modified) = self.lend_items(vm, |items| {
            let mut order = Scratch::new();
            sort_values(vm, items, key, reverse, &mut order)?;
            let sorted = Scratch::from_iter(order.iter().map(|&position| std::mem::take(&mut items[position])));
            items.iter_mut().zip(sorted).for_each(|(place, item)| *place = item);
            Ok(())
        });
        if outcome.is_ok() && was_modified {
            raise!(vm, ValueError, "list modified during sort");
        }
        outcome
    }
}

fn needs_pieces(vm: &Vm, count: usize) -> bool {
    count > PIECE && vm.is_limited()
}

/// Either sorts the items, or puts their positions in `order`.
fn sort_values(
    vm: &Vm,
    items: &mut [Value],
    key: Option<&Value>,
    reverse: bool,
    order: &mut Scratch<usize>,
) -> PyResult<()> {
    if let Some(key) = key {
        let mut keys = Scratch::with_capacity(items.len());
        for item in &*items {
            vm.check_stop()?;
            keys.push(vm.call(key, std::slice::from_ref(item))?);
        }
        return sort_positions(vm, &keys, reverse, order);
    } else if needs_pieces(vm, items.len()) || !items.iter().all(|item| item.raw().is_int()) {
        return sort_positions(vm, items, reverse, order);
    }
    items.sort_unstable_by_key(|item| item.raw().0.cast_signed());
    if reverse {
        items.reverse();
    }
    Ok(())
}

/// Sorts by what `extract` makes of each key, unless it refuses one. Reversing before and after keeps a descending
/// sort stable.
fn order_by<'a, K>(
    vm: &Vm,
    keys: &'a [Value],
    reverse: bool,
    order: &mut Scratch<usize>,
    extract: impl Fn(&'a Value) -> Option<K>,
    sort: impl FnOnce(&Vm, &mut [(K, usize)]) -> PyResult<()>,
) -> Option<PyResult<()>> {
    extract(keys.first()?)?;
    let mut entries = Scratch::with_capacity(keys.len());
    for piece in keys.chunks(PIECE) {
        if let Err(error) = vm.check_stop() {
            return Some(Err(error));
        }
        for key in piece {
            entries.push((extract(key)?, entries.len()));
        }
    }
    let orient = |entries: &mut [(K, usize)]| {
        if reverse {
            entries.reverse()
        }
    };
    orient(&mut entries);
    let outcome = sort(vm, &mut entries);
    orient(&mut entries);
    Some(outcome.map(|()| order.extend(entries.iter().map(|entry| entry.1))))
}

/// An integer that is ordered as the float is.
fn float_rank(key: &Value) -> Option<i64> {
    let number = key.as_f64().filter(|number| key.is_exactly::<Float>() && !number.is_nan())?;
    let magnitude = number.abs().to_bits().cast_signed();
    Some(if number < 0.0 { -magnitude } else { magnitude })
}

/// The positions in sorted order. It leaves `order` empty if that is how they are, or after an error.
fn sort_positions(vm: &Vm, keys: &[Value], reverse: bool, order: &mut Scratch<usize>) -> PyResult<()> {
    fn totally<K: Ord + Copy>(vm: &Vm, entries: &mut [(K, usize)]) -> PyResult<()> {
        let length = if needs_pieces(vm, entries.len()) { PIECE } else { entries.len() };
        for piece in entries.chunks_mut(length) {
            vm.check_stop()?;
            piece.sort_by_key(|entry| entry.0);
        }
        if length < entries.len() { by_comparison(vm, entries, |left, right| Ok(left < right)) } else { Ok(()) }
    }
    let is_in_order = |[left, right]: &[Value; 2]| {
        (if reverse { left.is_simply_less(right) } else { right.is_simply_less(left) }) == Some(false)
    };
    if !needs_pieces(vm, keys.len()) && keys.array_windows().all(is_in_order) {
        return Ok(());
    }
    // The first eight bytes, as a number, settle most comparisons without reading the bytes again.
    let ranked = |bytes| (scan::rank(bytes), bytes);
    let as_latin1 = |key| Value::exact::<Str>(key).filter(|text| text.width() == 1).map(|text| ranked(text.storage()));
    let as_bytes = |key| Value::exact::<Bytes>(key).map(|bytes| ranked(bytes));
    let as_tuple = |key| Value::exact::<Tuple>(key).map(|tuple| &**tuple);
    let as_tuples = |vm: &Vm, entries: &mut [(&Tuple, usize)]| {
        by_comparison(
            vm,
            entries,
            #[inline(always)]
            |left, right| vm.tuples_are_ordered(left, right, CompareOp::Lt),
        )
    };
    let generally = |vm: &Vm, entries: &mut [(&Value, usize)]| {
        vm.check_stack(" in comparison")?;
        by_comparison(vm, entries, |left, right| is_less(vm, left, right))
    };
    order_by(vm, keys, reverse, order, Value::as_tagged_int, totally)
        .or_else(|| order_by(vm, keys, reverse, order, float_rank, totally))
        .or_else(|| order_by(vm, keys, reverse, order, as_latin1, totally))
        .or_else(|| order_by(vm, keys, reverse, order, as_bytes, totally))
        .or_else(|| order_by(vm, keys, reverse, order, as_tuple, as_tuples))
        .or_else(|| order_by(vm, keys, reverse, order, Some, generally))
        .unwrap_or(Ok(()))
}

/// Keys are mostly of one class, which then is asked directly.
fn is_less(vm: &Vm, left: &Value, right: &Value) -> PyResult<bool> {
    if let Some(compare) = left.class().slot(slot::__compare__).filter(|_| left.class().is(right.class()))
        && let result = compare(vm, left, right, CompareOp::Lt)?
        && !result.is_not_implemented()
    {
        return vm.is_true(&result);
    }
    vm.compare_bool(left, right, CompareOp::Lt)
}

fn by_comparison<K: Copy>(vm: &Vm, entries: &mut [(K, usize)], less: impl Fn(K, K) -> PyResult<bool>) -> PyResult<()> {
    let is_limited = vm.is_limited();
    merge_sort(
        entries,
        #[inline(always)]
        |left, right| {
            if is_limited {
                vm.check_stop()?;
            }
            less(left.0, right.0)
        },
    )
}

/// After an error, `items` holds nothing useful.
fn merge_sort<T: Copy>(items: &mut [T], less: impl Fn(T, T) -> PyResult<bool>) -> PyResult<()> {
    let total = items.len();
    let shortest = total.div_ceil(1 << (usize::BITS - (total / MAX_INSERTION_RUN).leading_zeros()));
    // Each pending run's start, and the depth in a balanced merge tree of the boundary after it.
    let (mut pending, mut scratch) = (Vec::<(usize, u32)>::new(), Vec::new());
    let (mut start, mut end) = (0, make_run(items, shortest, &less)?);
    loop {
        let next_end = end + make_run(&mut items[end..], shortest, &less)?;
        let midpoint = |from: usize, to: usize| (((from + to) as u128) << 63) / total as u128;
        let depth = if end == total { 0 } else { (midpoint(start, end) ^ midpoint(end, next_end)).leading_zeros() };
        while let Some((earlier, _)) = pending.pop_if(|&mut (_, earlier_depth)| earlier_depth >= depth) {
            merge(&mut items[earlier..end], start - earlier, &mut scratch, &less)?;
            start = earlier;
        }
        if end == total {
            return Ok(());
        }
        pending.push((start, depth));
        (start, end) = (end, next_end);
    }
}

/// Sorts a prefix of at least `shortest` items, or all of them, and returns its length.
fn make_run<T: Copy>(items: &mut [T], shortest: usize, less: &impl Fn(T, T) -> PyResult<bool>) -> PyResult<usize> {
    let [first, second, ..] = *items else { return Ok(items.len()) };
    let (descending, mut length) = (less(second, first)?, 2);
    while length < items.len() && less(items[length], items[length - 1])? == descending {
        length += 1;
    }
    if descending {
        items[..length].reverse();
    }
    while length < shortest.min(items.len()) {
        let item = items[length];
        let place = bisect(&items[..length], |other| Ok(!less(item, other)?))?;
        items.copy_within(place..length, place + 1);
        items[place] = item;
        length += 1;
    }
    Ok(length)
}

/// The length of the prefix for which `holds` is true.
fn bisect<T: Copy>(items: &[T], holds: impl Fn(T) -> PyResult<bool>) -> PyResult<usize> {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        if holds(items[middle])? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// [`bisect`] for a prefix that is likely to be short.
fn gallop<T: Copy>(items: &[T], holds: impl Fn(T) -> PyResult<bool>) -> PyResult<usize> {
    let (mut known, mut probe) = (0, 0);
    while probe < items.len() && holds(items[probe])? {
        (known, probe) = (probe + 1, 2 * probe + 1);
    }
    Ok(known + bisect(&items[known..probe.min(items.len())], holds)?)
}

/// Merges the sorted runs before and after `middle`.
fn merge<T: Copy>(
    items: &mut [T],
    middle: usize,
    scratch: &mut Vec<T>,
    less: &impl Fn(T, T) -> PyResult<bool>,
) -> PyResult<()> {
    let mut merged = gallop(&items[..middle], |item| Ok(!less(items[middle], item)?))?;
    scratch.clear();
    scratch.extend_from_slice(&items[merged..middle]);
    let (mut left, mut right, mut streak, mut took_right) = (&scratch[..], middle, 0, false);
    while let (Some(&from_left), Some(&from_right)) = (left.first(), items.get(right)) {
        let takes_right = less(from_right, from_left)?;
        streak = if takes_right == took_right { streak + 1 } else { 1 };
        took_right = takes_right;
        if streak < STREAK {
            items[merged] = if takes_right { from_right } else { from_left };
            (merged, right, left) = (merged + 1, right + usize::from(takes_right), &left[usize::from(!takes_right)..]);
        } else if takes_right {
            let count = 1 + gallop(&items[right + 1..], |item| less(item, from_left))?;
            items.copy_within(right..right + count, merged);
            (merged, right) = (merged + count, right + count);
        } else {
            let count = 1 + gallop(&left[1..], |item| Ok(!less(from_right, item)?))?;
            items[merged..merged + count].copy_from_slice(&left[..count]);
            (merged, left) = (merged + count, &left[count..]);
        }
    }
    items[merged..right].copy_from_slice(left);
    Ok(())
}
