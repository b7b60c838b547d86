//! The iterators that put items together.

use super::next;
use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use smallvec::SmallVec;
use std::cell::Cell;

iterator_class!(Batched, GroupBy, Grouper, Pairwise, ZipLongest);

/// Tuples of n consecutive items. The last may be shorter; if strict is true, that raises ValueError.
///
///     >>> list(batched('krait', 2))
///     [('k', 'r'), ('a', 'i'), ('t',)]
#[builtin(name = "itertools.batched", subclassable, with(ITERATOR))]
pub struct Batched {
    source: Field<Option<Value>>,
    size: usize,
    strict: bool,
}

impl Batched {
    fn batch(&self, vm: &Vm, source: &Value) -> PyResult<Option<Ref<Tuple>>> {
        let mut items = SmallVec::<[Value; 16]>::new();
        while items.len() < self.size
            && let Some(item) = next(vm, source)?
        {
            if items.len() == items.capacity() {
                vm.check_room(2 * items.len() * size_of::<Value>())?;
                items.try_reserve(1).map_err(|_| vm.memory_error())?;
            }
            items.push(item);
            vm.poll()?;
        }
        match items.len() {
            0 => Ok(None),
            length if self.strict && length < self.size => raise!(vm, ValueError, "batched(): incomplete batch"),
            _ => Tuple::with_class(vm, Tuple::class(), items.iter_mut().map(std::mem::take)).map(Some),
        }
    }
}

#[builtin]
impl Batched {
    #[signature(iterable, n, *, strict = False)]
    fn __new__(vm: &Vm, iterable: &Value, n: isize, strict: bool) -> PyResult<Self> {
        if n < 1 {
            raise!(vm, ValueError, "n must be at least one");
        }
        Ok(Self { source: Some(vm.iter(iterable)?).into(), size: n as usize, strict })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Tuple>>> {
        let batch = self.source.get().map_or(Ok(None), |source| self.batch(vm, &source));
        if !matches!(batch, Ok(Some(_))) {
            self.source.set(None);
        }
        batch
    }
}

/// Each item paired with the one after it.
#[builtin(name = "itertools.pairwise", subclassable, with(ITERATOR))]
pub struct Pairwise {
    source: Field<Option<Value>>,
    previous: Field<Option<Value>>,
}

impl Pairwise {
    /// Takes an item and remembers it. At the end it forgets everything.
    fn advance(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let item = self.source.get().map_or(Ok(None), |source| vm.pull(&source));
        self.previous.set(item.as_ref().ok().cloned().flatten());
        if self.previous.is_none() {
            self.source.set(None);
        }
        item
    }
}

#[builtin]
impl Pairwise {
    #[text_signature("(iterable, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let source = vm.iter(&args.for_new::<Self>(vm, cls, 1..=1)?[0])?;
        Ok(Self { source: Some(source).into(), previous: Field::default() })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<(Value, Value)>> {
        let Some(first) = self.previous.get().map_or_else(|| self.advance(vm), |first| Ok(Some(first)))? else {
            return Ok(None);
        };
        Ok(self.advance(vm)?.map(|second| (first, second)))
    }
}

/// Like zip(), but it ends with the longest iterable, and puts fillvalue in place of the others' missing items.
#[builtin(name = "itertools.zip_longest", subclassable, with(ITERATOR))]
pub struct ZipLongest {
    sources: Box<[Field<Option<Value>>]>,
    active: Cell<usize>,
    filler: Value,
}

#[builtin]
impl ZipLongest {
    #[signature(*iterables, fillvalue = None)]
    fn __new__(vm: &Vm, iterables: &[Value], filler: Value) -> PyResult<Self> {
        let sources = iterables.iter().map(|iterable| Ok(Some(vm.iter(iterable)?).into())).collect::<PyResult<_>>()?;
        Ok(Self { sources, active: iterables.len().into(), filler })
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Tuple>>> {
        let mut items = SmallVec::<[Value; 8]>::new();
        for source in &self.sources {
            if self.active.get() == 0 {
                break;
            }
            let item = source.get().map_or(Ok(None), |source| next(vm, &source)).inspect_err(|_| self.active.set(0))?;
            if item.is_none() && source.take().is_some() {
                self.active.update(|count| count.saturating_sub(1));
            }
            items.push(item.unwrap_or_else(|| self.filler.clone()));
        }
        Ok((self.active.get() > 0).then(|| vm.new_tuple(items.iter_mut().map(std::mem::take))))
    }
}

/// Pairs of a key and an iterator over a run of consecutive items that have it.
///
/// Without a function, an item is its own key.
#[builtin(name = "itertools.groupby", subclassable, with(ITERATOR))]
pub struct GroupBy {
    source: Value,
    function: Option<Value>,
    group_key: Field<Option<Value>>,
    /// The key and the item that have been read and not yet given.
    pending: Field<Option<(Value, Value)>>,
    /// Only the iterator with this number still gives items.
    generation: Cell<u64>,
}

impl GroupBy {
    /// The key of the pending item, after reading one if need be.
    fn peek(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if let Some((key, _)) = self.pending.get() {
            return Ok(Some(key));
        }
        let Some(item) = vm.pull(&self.source)? else { return Ok(None) };
        let key = self.function.as_ref().map_or_else(|| Ok(item.clone()), |key| vm.call_with(key, &[&item]))?;
        self.pending.set(Some((key.clone(), item)));
        Ok(Some(key))
    }
}

#[builtin]
impl GroupBy {
    #[signature(iterable, key = None)]
    fn __new__(vm: &Vm, iterable: &Value, function: Option<Value>) -> PyResult<Self> {
        let (group_key, pending, generation) = Default::default();
        Ok(Self { source: vm.iter(iterable)?, function, group_key, pending, generation })
    }

    fn __next__(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<(Value, Grouper)>> {
        this.generation.update(|generation| generation + 1);
        while let Some(key) = this.peek(vm)? {
            if !this.group_key.get().map_or(Ok(false), |previous| vm.equal(&previous, &key))? {
                this.group_key.set(Some(key.clone()));
                return Ok(Some((key.clone(), Grouper::__new__(this.to_ref(), key))));
            }
            this.pending.set(None);
            vm.poll()?;
        }
        Ok(None)
    }
}

#[builtin(name = "itertools._grouper", with(ITERATOR))]
pub struct Grouper {
    parent: Ref<GroupBy>,
    key: Value,
    generation: u64,
}

#[builtin]
impl Grouper {
    fn __new__(parent: Ref<GroupBy>, key: Value) -> Self {
        Self { generation: parent.generation.get(), parent, key }
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let belongs = self.generation == self.parent.generation.get()
            && self.parent.peek(vm)?.map_or(Ok(false), |key| vm.equal(&self.key, &key))?;
        Ok(belongs.then(|| self.parent.pending.take()).flatten().map(|(_, item)| item))
    }
}
