//! The iterators that pass on some of their source's items.

use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use std::cell::Cell;

iterator_class!(Compress, DropWhile, FilterFalse, ISlice, TakeWhile);

/// The arguments `(predicate, iterable)`.
fn test_and_source<T: Class>(vm: &Vm, class: &Type, args: Args) -> PyResult<(Value, Value)> {
    let arguments = args.for_new::<T>(vm, class, 2..=2)?;
    Ok((arguments[0].clone(), vm.iter(&arguments[1])?))
}

fn passes(vm: &Vm, test: &Value, item: &Value) -> PyResult<bool> {
    match test.same_word(&Bool::class().as_value()) {
        true => vm.is_true(item),
        false => vm.is_true(&vm.call(test, std::slice::from_ref(item))?),
    }
}

/// The items of data whose counterparts in selectors are true.
#[builtin(name = "itertools.compress", subclassable, with(ITERATOR))]
pub struct Compress {
    data: Value,
    selectors: Value,
}

#[builtin]
impl Compress {
    #[signature(data, selectors)]
    fn __new__(vm: &Vm, data: &Value, selectors: &Value) -> PyResult<Self> {
        Ok(Self { data: vm.iter(data)?, selectors: vm.iter(selectors)? })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        while let Some(item) = vm.pull(&self.data)?
            && let Some(selector) = vm.pull(&self.selectors)?
        {
            if vm.is_true(&selector)? {
                return Ok(Some(item));
            }
            vm.poll()?;
        }
        Ok(None)
    }
}

/// The items from the first for which the predicate is false.
#[builtin(name = "itertools.dropwhile", subclassable, with(ITERATOR))]
pub struct DropWhile {
    test: Value,
    source: Value,
    has_started: Cell<bool>,
}

#[builtin]
impl DropWhile {
    #[text_signature("(predicate, iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        test_and_source::<Self>(vm, cls, args).map(|(test, source)| Self { test, source, has_started: false.into() })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        while let Some(item) = vm.pull(&self.source)? {
            if self.has_started.get() || !passes(vm, &self.test, &item)? {
                self.has_started.set(true);
                return Ok(Some(item));
            }
            vm.poll()?;
        }
        Ok(None)
    }
}

/// The items before the first for which the predicate is false.
#[builtin(name = "itertools.takewhile", subclassable, with(ITERATOR))]
pub struct TakeWhile {
    test: Value,
    source: Value,
    has_ended: Cell<bool>,
}

#[builtin]
impl TakeWhile {
    #[text_signature("(predicate, iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        test_and_source::<Self>(vm, cls, args).map(|(test, source)| Self { test, source, has_ended: false.into() })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if !self.has_ended.get()
            && let Some(item) = vm.pull(&self.source)?
        {
            if passes(vm, &self.test, &item)? {
                return Ok(Some(item));
            }
            self.has_ended.set(true);
        }
        Ok(None)
    }
}

/// The items for which the function gives a false result, or that are false if it is None.
#[builtin(name = "itertools.filterfalse", subclassable, with(ITERATOR))]
pub struct FilterFalse {
    test: Value,
    source: Value,
}

#[builtin]
impl FilterFalse {
    #[text_signature("(function, iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        test_and_source::<Self>(vm, cls, args).map(|(test, source)| Self { test, source })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        vm.next_filtered(&self.source, &self.test, false)
    }
}

/// islice(iterable, stop) or islice(iterable, start, stop[, step]): the items that such a slice would select.
#[builtin(name = "itertools.islice", subclassable, with(ITERATOR))]
pub struct ISlice {
    /// Empty once the end has been reached.
    source: Field<Option<Value>>,
    consumed: Cell<usize>,
    /// The position of the next item to give.
    wanted: Cell<usize>,
    stop: usize,
    step: usize,
}

impl ISlice {
    #[inline]
    fn advance(&self, vm: &Vm, source: &Value) -> PyResult<Option<Value>> {
        while self.consumed.get() < self.wanted.get() {
            if vm.pull(source)?.is_none() {
                return Ok(None);
            }
            self.consumed.update(|count| count + 1);
            vm.poll()?;
        }
        if self.consumed.get() >= self.stop {
            return Ok(None);
        }
        let item = vm.pull(source)?;
        self.consumed.update(|count| count + 1);
        self.wanted.update(|wanted| wanted.saturating_add(self.step).min(self.stop));
        Ok(item)
    }
}

#[builtin]
impl ISlice {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let (arguments, none) = (args.for_new::<Self>(vm, cls, 2..=4)?, Value::none_ref());
        let (start, stop, step) = match &arguments[1..] {
            [stop] => (none, stop, none),
            bounds => (&bounds[0], &bounds[1], bounds.get(2).unwrap_or(none)),
        };
        let bound = |value: &Value, default| match value.is_none() {
            true => Some(default),
            false => usize::try_from(vm.to_isize(value).ok()?).ok(),
        };
        let Some(stop) = bound(stop, usize::MAX) else {
            raise!(vm, ValueError, "Stop argument for islice() must be None or an integer: 0 <= x <= sys.maxsize.");
        };
        let Some(start) = bound(start, 0) else {
            raise!(vm, ValueError, "Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.");
        };
        let Some(step @ 1..) = bound(step, 1) else {
            raise!(vm, ValueError, "Step for islice() must be a positive integer or None.");
        };
        Ok(Self { source: Some(vm.iter(&arguments[0])?).into(), consumed: 0.into(), wanted: start.into(), stop, step })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let item = self.source.get().map_or(Ok(None), |source| self.advance(vm, &source));
        if !matches!(item, Ok(Some(_))) {
            self.source.set(None);
        }
        item
    }
}
