//! `enumerate`, `zip`, `map` and `filter`. They pass on a `StopIteration` that their source raises, with its value.

use super::{Integers, ListIterator, RangeIterator, TupleRecycler};
use crate::class::slot;
use crate::prelude::*;
use crate::{generic_class, iterator_class};
use std::cell::Cell;

iterator_class!(Enumerate, Zip, Map, Filter);
generic_class!(Enumerate);

impl Vm {
    /// [`Self::next_or_stop`] for an iterator that another draws on, with the commonest ones in line.
    #[inline(always)]
    pub fn pull(&self, iterator: &Value) -> PyResult<Option<Value>> {
        if let Some(list) = iterator.exact::<ListIterator>() {
            return Ok(list.advance());
        }
        match iterator.exact::<RangeIterator>() {
            Some(range) => Ok(range.advance().map(|number| Value::int(self, number))),
            None => self.next_or_stop(iterator),
        }
    }
}

/// An iterator of (count, item) pairs, with the count rising from start.
#[builtin(name = "enumerate", export = "PyEnum_Type", subclassable, with(ITERATOR, GENERIC))]
pub struct Enumerate {
    pub count: Field<Value>,
    pub source: Value,
    pairs: TupleRecycler,
}

#[builtin]
impl Enumerate {
    #[signature(iterable, start = 0)]
    fn __new__(vm: &Vm, iterable: &Value, start: Value) -> PyResult<Self> {
        Ok(Self {
            count: Integers(vm).exact(&start)?.into(),
            source: vm.iter(iterable)?,
            pairs: TupleRecycler::default(),
        })
    }

    #[inline]
    pub fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Tuple>>> {
        let Some(item) = vm.pull(&self.source)? else { return Ok(None) };
        let following = Integers(vm).add(&self.count.get(), &Value::small_int(1))?;
        self.pairs.make(vm, [self.count.replace(following), item]).map(Some)
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        (this.class(), (&this.source, this.count.get())).into_value(vm)
    }
}

/// Iterators that advance together.
fn iterators(vm: &Vm, iterables: &[Value]) -> PyResult<Ref<Tuple>> {
    if let [first, second] = iterables {
        return Ok(vm.new_tuple([vm.iter(first)?, vm.iter(second)?]));
    }
    Ok(vm.new_tuple(iterables.iter().map(|iterable| vm.iter(iterable)).collect::<PyResult<Vec<_>>>()?))
}

/// The `strict` keyword. A subclass with its own `__init__` may be given others for that.
fn strictness<T: Class>(vm: &Vm, class: &Type, args: Args) -> PyResult<bool> {
    let mut strict = false;
    for (keyword, value) in args.keywords() {
        if keyword.text() == "strict" {
            strict = vm.is_true(value)?;
        } else if class.shares_slot(slot::__init__, T::class()) {
            let hint = crate::ops::suggestion_suffix(&keyword.to_string(), ["strict"].into_iter());
            raise!(vm, TypeError, "{}() got an unexpected keyword argument '{keyword}'{hint}", T::NAME);
        }
    }
    Ok(strict)
}

/// Takes an item from each source, and gives them to `few` if there are `N`, or else to `many`.
#[inline(always)]
fn advance_together<T: Class, const N: usize>(
    vm: &Vm,
    sources: &[Value],
    strict: bool,
    few: impl FnOnce([Value; N]) -> PyResult,
    many: impl FnOnce(Vec<Value>) -> PyResult,
) -> PyResult<Option<Value>> {
    let stopped = |position, outcome| if strict { check_lengths::<T>(vm, sources, position, outcome) } else { outcome };
    if let Ok(sources) = <&[Value; N]>::try_from(sources) {
        let mut items = [const { Value::none() }; N];
        for (position, source) in sources.iter().enumerate() {
            match vm.pull(source) {
                Ok(Some(item)) => std::mem::forget(std::mem::replace(&mut items[position], item)),
                outcome => return stopped(position, outcome),
            }
        }
        return few(items).map(Some);
    }
    let mut items = Vec::with_capacity(sources.len());
    for (position, source) in sources.iter().enumerate() {
        match vm.pull(source) {
            Ok(Some(item)) => items.push(item),
            outcome => return stopped(position, outcome),
        }
    }
    if items.is_empty() { Ok(None) } else { many(items).map(Some) }
}

/// The source at `position` has no more items, so no other may have.
#[cold]
fn check_lengths<T: Class>(
    vm: &Vm,
    sources: &[Value],
    position: usize,
    outcome: PyResult<Option<Value>>,
) -> PyResult<Option<Value>> {
    outcome.or_else(Error::catch::<StopIteration, _>)?;
    let uneven = |position: usize, relation| {
        let earlier = if position == 1 { "argument " } else { "arguments 1-" };
        error!(vm, ValueError, "{}() argument {} is {relation} than {earlier}{position}", T::NAME, position + 1)
    };
    if position > 0 {
        return Err(uneven(position, "shorter"));
    }
    for (position, source) in sources.iter().enumerate().skip(1) {
        if vm.next(source)?.is_some() {
            return Err(uneven(position, "longer"));
        }
    }
    Ok(None)
}

fn reduction(vm: &Vm, class: &Type, arguments: Ref<Tuple>, strict: bool) -> Value {
    if strict { (class, arguments, true).into_value(vm) } else { (class, arguments).into_value(vm) }
}

/// An iterator of tuples that take an item from each iterable.
///
///     >>> list(zip('abc', range(2)))
///     [('a', 0), ('b', 1)]
///
/// It ends with the shortest. If strict is true and another has items left, it raises ValueError.
#[builtin(name = "zip", export = "PyZip_Type", subclassable, with(ITERATOR))]
pub struct Zip {
    pub sources: Ref<Tuple>,
    pub strict: Cell<bool>,
    rows: TupleRecycler,
}

#[builtin]
impl Zip {
    #[text_signature("(*iterables, strict=False)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let strict = strictness::<Self>(vm, cls, args)?.into();
        Ok(Self { sources: iterators(vm, args.positional())?, strict, rows: TupleRecycler::default() })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let (sources, strict) = (&self.sources, self.strict.get());
        let many = |items| self.rows.make(vm, items).map(Value::from);
        match sources.len() {
            3 => advance_together::<Self, 3>(vm, sources, strict, |row| self.rows.make(vm, row).map(Value::from), many),
            _ => advance_together::<Self, 2>(vm, sources, strict, |row| self.rows.make(vm, row).map(Value::from), many),
        }
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        reduction(vm, this.class(), this.sources.clone(), this.strict.get())
    }

    fn __setstate__(&self, strict: bool) {
        self.strict.set(strict);
    }
}

/// An iterator of the function's results, with an argument from each iterable.
///
/// It ends with the shortest. If strict is true and another has items left, it raises ValueError.
#[builtin(name = "map", export = "PyMap_Type", subclassable, with(ITERATOR))]
pub struct Map {
    function: Value,
    sources: Ref<Tuple>,
    strict: Cell<bool>,
}

#[builtin]
impl Map {
    #[text_signature("(function, iterable, /, *iterables, strict=False)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let strict = strictness::<Self>(vm, cls, args)?.into();
        match args.positional() {
            [function, iterables @ ..] if !iterables.is_empty() => {
                Ok(Self { function: function.clone(), sources: iterators(vm, iterables)?, strict })
            }
            _ => raise!(vm, TypeError, "map() must have at least two arguments."),
        }
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let call = |arguments: &[Value]| vm.call(&self.function, arguments);
        if let [only] = &self.sources[..] {
            return vm.pull(only)?.map(|item| call(&[item])).transpose();
        }
        advance_together::<Self, 2>(vm, &self.sources, self.strict.get(), |pair| call(&pair), |many| call(&many))
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        let arguments: Vec<_> = std::iter::once(&this.function).chain(this.sources.iter()).cloned().collect();
        reduction(vm, this.class(), vm.new_tuple(arguments), this.strict.get())
    }

    fn __setstate__(&self, strict: bool) {
        self.strict.set(strict);
    }
}

/// An iterator of the items for which the function gives a true result, or that are true if it is None.
#[builtin(name = "filter", export = "PyFilter_Type", subclassable, with(ITERATOR))]
pub struct Filter {
    function: Value,
    source: Value,
}

impl Vm {
    /// The next item of `source` whose truth, after `test` unless that is `None`, is `wanted`.
    #[inline]
    pub fn next_filtered(&self, source: &Value, test: &Value, wanted: bool) -> PyResult<Option<Value>> {
        let is_plain = test.is_none() || test.same_word(&Bool::class().as_value());
        while let Some(item) = self.pull(source)? {
            let truth = match is_plain {
                true => self.is_true(&item)?,
                false => self.is_true(&self.call(test, std::slice::from_ref(&item))?)?,
            };
            if truth == wanted {
                return Ok(Some(item));
            }
            self.poll()?;
        }
        Ok(None)
    }
}

#[builtin]
impl Filter {
    #[text_signature("(function, iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let arguments = args.for_new::<Self>(vm, cls, 2..=2)?;
        Ok(Self { function: arguments[0].clone(), source: vm.iter(&arguments[1])? })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        vm.next_filtered(&self.source, &self.function, true)
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        (this.class(), (&this.function, &this.source)).into_value(vm)
    }
}
