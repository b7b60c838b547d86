//! The iterators that give one result for each item of their sources.

use super::next;
use krait_runtime::prelude::*;
use krait_runtime::types::Integers;
use krait_runtime::{generic_class, iterator_class};

iterator_class!(Accumulate, Chain, StarMap);
generic_class!(Chain);

/// The running sums of the items, or the running results of another function of two arguments.
#[builtin(name = "itertools.accumulate", subclassable, with(ITERATOR))]
pub struct Accumulate {
    source: Value,
    function: Option<Value>,
    initial: Field<Option<Value>>,
    total: Field<Option<Value>>,
}

#[builtin]
impl Accumulate {
    #[signature(iterable, func = None, *, initial = None)]
    fn __new__(vm: &Vm, iterable: &Value, function: Option<Value>, initial: Option<Value>) -> PyResult<Self> {
        Ok(Self { source: vm.iter(iterable)?, function, initial: initial.into(), total: Field::default() })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(item) = self.initial.take().map_or_else(|| vm.pull(&self.source), |initial| Ok(Some(initial)))? else {
            return Ok(None);
        };
        let total = match (self.total.get(), &self.function) {
            (None, _) => item,
            (Some(total), None) => Integers(vm).add(&total, &item)?,
            (Some(total), Some(function)) => vm.call(function, &[total, item])?,
        };
        self.total.set(Some(total.clone()));
        Ok(Some(total))
    }
}

/// The items of the first iterable, then those of the second, and so on.
#[builtin(name = "itertools.chain", subclassable, with(ITERATOR, GENERIC))]
pub struct Chain {
    /// Empty once it has ended or failed.
    iterables: Field<Option<Value>>,
    current: Field<Option<Value>>,
}

impl Chain {
    fn over(vm: &Vm, iterables: &Value) -> PyResult<Self> {
        Ok(Self { iterables: Some(vm.iter(iterables)?).into(), current: Field::default() })
    }
}

#[builtin]
impl Chain {
    #[text_signature("(*iterables)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        Self::over(vm, vm.new_tuple(args.for_new::<Self>(vm, cls, 0..=usize::MAX)?.iter().cloned()).as_value())
    }

    /// Like chain(*iterable), but it takes each iterable only when it is needed.
    #[classmethod]
    fn from_iterable(cls: &Type, vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        Ref::with_class(vm, cls, Self::over(vm, iterable)?)
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        loop {
            if let Some(current) = self.current.get() {
                match next(vm, &current)? {
                    None => self.current.set(None),
                    item => return Ok(item),
                }
            }
            let Some(iterables) = self.iterables.get() else { return Ok(None) };
            match vm.pull(&iterables).and_then(|iterable| iterable.map(|iterable| vm.iter(&iterable)).transpose()) {
                Ok(Some(iterator)) => self.current.set(Some(iterator)),
                end => {
                    self.iterables.set(None);
                    return end;
                }
            }
            vm.poll()?;
        }
    }
}

/// The function's results, with each item of the iterable as its arguments.
#[builtin(name = "itertools.starmap", subclassable, with(ITERATOR))]
pub struct StarMap {
    function: Value,
    source: Value,
}

#[builtin]
impl StarMap {
    #[text_signature("(function, iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let arguments = args.for_new::<Self>(vm, cls, 2..=2)?;
        Ok(Self { function: arguments[0].clone(), source: vm.iter(&arguments[1])? })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        vm.pull(&self.source)?
            .map(|arguments| vm.call(&self.function, &Tuple::from_iterable(vm, &arguments)?))
            .transpose()
    }
}
