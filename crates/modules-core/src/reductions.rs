//! The functions that consume an iterable.

use krait_runtime::ops::{Iteration, suggestion_suffix};
use krait_runtime::prelude::*;

/// Whether any item's truth is `wanted`.
#[inline]
fn finds(vm: &Vm, iterable: &Value, wanted: bool) -> PyResult<bool> {
    for item in vm.iterate(iterable)? {
        if vm.is_true(&item?)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `min` and `max`: the first item that no other `beats`.
#[inline(always)]
fn extreme(vm: &Vm, function: &str, beats: CompareOp, args: Args) -> PyResult {
    match args.values() {
        [first, second] if !args.has_keywords() => {
            Ok(if vm.compare_bool(second, first, beats)? { second } else { first }.clone())
        }
        _ => extreme_of_many(vm, function, beats, args),
    }
}

fn extreme_of_many(vm: &Vm, function: &str, beats: CompareOp, args: Args) -> PyResult {
    if args.positional().is_empty() {
        return Err(vm.wrong_argument_count(function, 1..=usize::MAX, 0));
    }
    let (mut key, mut default) = (None, None);
    for (keyword, value) in args.keywords() {
        match keyword.as_ascii() {
            Some("key") => key = Some(value).filter(|key| !key.is_none()),
            Some("default") => default = Some(value),
            _ => {
                let hint = suggestion_suffix(&keyword.to_string(), ["key", "default"].into_iter());
                raise!(vm, TypeError, "{function}() got an unexpected keyword argument '{keyword}'{hint}");
            }
        }
    }
    let best = match args.positional() {
        [iterable]
            if key.is_none()
                && let Some(best) = iterable.as_exact_set().and_then(|set| select_simply(set.iter(), beats)) =>
        {
            Some(best)
        }
        [iterable] => select(vm, vm.iterate(iterable)?, key, beats)?,
        _ if default.is_some() => {
            raise!(vm, TypeError, "Cannot specify a default for {function}() with multiple positional arguments")
        }
        items => select(vm, items.iter().cloned().map(Ok), key, beats)?,
    };
    best.or_else(|| default.cloned()).ok_or_else(|| error!(vm, ValueError, "{function}() iterable argument is empty"))
}

/// The best item, if there is one and comparing them runs no code.
#[inline(always)]
fn select_simply(mut items: impl Iterator<Item = Value>, beats: CompareOp) -> Option<Value> {
    let first = items.next()?;
    items.try_fold(first, |best, item| {
        let wins = if beats == CompareOp::Lt { item.is_simply_less(&best) } else { best.is_simply_less(&item) };
        Some(if wins? { item } else { best })
    })
}

#[inline]
fn select(
    vm: &Vm,
    mut items: impl Iterator<Item = PyResult>,
    key: Option<&Value>,
    beats: CompareOp,
) -> PyResult<Option<Value>> {
    let Some(mut best) = items.next().transpose()? else { return Ok(None) };
    let Some(key) = key else {
        for item in items {
            let item = item?;
            if vm.is_ordered(&item, &best, beats)? {
                best = item;
            }
        }
        return Ok(Some(best));
    };
    let mut best_rank = vm.call(key, std::slice::from_ref(&best))?;
    for item in items {
        let item = item?;
        let rank = vm.call(key, std::slice::from_ref(&item))?;
        if vm.is_ordered(&rank, &best_rank, beats)? {
            (best, best_rank) = (item, rank);
        }
    }
    Ok(Some(best))
}

/// A sum of floats that carries its rounding error separately, by Neumaier's method.
#[derive(Clone, Copy)]
struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    fn new(sum: f64) -> Self {
        Self { sum, error: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        let (larger, smaller) = if self.sum.abs() >= term.abs() { (self.sum, term) } else { (term, self.sum) };
        self.error += (larger - sum) + smaller;
        self.sum = sum;
    }

    /// Adding an error of zero would lose the sign of a zero, and one that is not finite would spoil an infinity.
    fn total(self) -> f64 {
        if self.error != 0.0 && self.error.is_finite() { self.sum + self.error } else { self.sum }
    }
}

/// A running total, and the item that could not be added to it in machine arithmetic, if there is one.
type Partial = (Value, Option<Value>);

fn sum_ints(vm: &Vm, mut total: i64, items: &mut Iteration) -> PyResult<Partial> {
    for item in items {
        let item = item?;
        let term =
            item.as_tagged_int().or_else(|| item.as_bool().map(i64::from)).or_else(|| item.exact::<Int>()?.to_i64());
        match term.and_then(|term| total.checked_add(term)) {
            Some(sum) => total = sum,
            None => return Ok((Value::int(vm, total), Some(item))),
        }
    }
    Ok((Value::int(vm, total), None))
}

/// The number, if it is an exact float or any int.
#[inline(always)]
fn real_term(vm: &Vm, item: &Value) -> PyResult<Option<f64>> {
    match item.as_tagged_float() {
        None if item.is_exactly::<Float>() || item.is_a::<Int>() => vm.to_f64(item).map(Some),
        term => Ok(term),
    }
}

fn sum_floats(vm: &Vm, start: f64, items: &mut Iteration) -> PyResult<Partial> {
    let mut sum = Compensated::new(start);
    for item in items {
        let item = item?;
        match real_term(vm, &item)? {
            Some(term) => sum.add(term),
            None => return Ok((Value::float(vm, sum.total()), Some(item))),
        }
    }
    Ok((Value::float(vm, sum.total()), None))
}

fn sum_complex(vm: &Vm, start: Complex, items: &mut Iteration) -> PyResult<Partial> {
    let (mut real, mut imag, mut awkward) = (Compensated::new(start.real), Compensated::new(start.imag), None);
    while awkward.is_none()
        && let Some(item) = items.next().transpose()?
    {
        match (item.exact::<Complex>(), item.is_a::<Float>() || item.is_a::<Int>()) {
            (Some(term), _) => {
                real.add(term.real);
                imag.add(term.imag);
            }
            (None, true) => real.add(vm.to_f64(&item)?),
            (None, false) => awkward = Some(item),
        }
    }
    Ok((Complex { real: real.total(), imag: imag.total() }.into_value(vm), awkward))
}

#[builtin]
pub mod functions {
    /// Whether every item is true, as is so if there are none.
    fn all(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        Ok(!finds(vm, iterable, false)?)
    }

    /// Whether some item is true.
    fn any(vm: &Vm, iterable: &Value) -> PyResult<bool> {
        finds(vm, iterable, true)
    }

    /// max(iterable, *, key=None[, default]) or max(a, b, *others, key=None): the greatest item or argument.
    ///
    /// A key function gives what to compare. A default is the result for an empty iterable.
    #[text_signature("")]
    fn max(vm: &Vm, args: Args) -> PyResult {
        extreme(vm, "max", CompareOp::Gt, args)
    }

    /// min(iterable, *, key=None[, default]) or min(a, b, *others, key=None): the least item or argument.
    ///
    /// A key function gives what to compare. A default is the result for an empty iterable.
    #[text_signature("")]
    fn min(vm: &Vm, args: Args) -> PyResult {
        extreme(vm, "min", CompareOp::Lt, args)
    }

    /// A new list of the items in ascending order. Equal ones keep their order.
    #[signature(iterable, /, *, key = None, reverse = False)]
    fn sorted(vm: &Vm, iterable: &Value, key: Option<&Value>, reverse: bool) -> PyResult<Ref<List>> {
        let list = List::from_iterable(vm, iterable)?;
        list.sort_with(vm, key, reverse).map(|()| list)
    }

    /// The sum of start and the items, which are usually numbers.
    #[signature(iterable, /, start = 0)]
    fn sum(vm: &Vm, iterable: &Value, start: Value) -> PyResult {
        let (mut items, mut total) = (vm.iterate(iterable)?, start);
        if total.is_a::<Str>() {
            raise!(vm, TypeError, "sum() can't sum strings [use ''.join(seq) instead]");
        }
        if total.is_a::<Bytes>() {
            raise!(vm, TypeError, "sum() can't sum bytes [use b''.join(seq) instead]");
        }
        if total.is_a::<ByteArray>() {
            raise!(vm, TypeError, "sum() can't sum bytearray [use b''.join(seq) instead]");
        }
        loop {
            let (sum, awkward) = match (total.as_i64(), total.as_f64()) {
                (Some(start), _) if total.is_exactly::<Int>() => sum_ints(vm, start, &mut items)?,
                (_, Some(start)) if total.is_exactly::<Float>() => sum_floats(vm, start, &mut items)?,
                _ => match total.exact::<Complex>() {
                    Some(start) => sum_complex(vm, **start, &mut items)?,
                    None => (total, items.next().transpose()?),
                },
            };
            let Some(item) = awkward else { return Ok(sum) };
            total = vm.binary(BinaryOp::Add, &sum, &item)?;
        }
    }
}
