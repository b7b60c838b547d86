//! The iterators that `iter` and `reversed` make for objects that have none of their own.

use crate::iterator_class;
use crate::prelude::*;
use std::cell::Cell;

impl Vm {
    /// The `__reduce__` of an iterator that `maker(source)` recreates, where `maker` names a built-in.
    ///
    /// Looking that up can run Python code, so `state` reads the iterator afterwards. It gives the source and any
    /// argument for `__setstate__`, or `None` when the iterator is exhausted.
    pub fn reduce_iterator(
        &self,
        maker: &str,
        empty: Value,
        state: impl FnOnce() -> PyResult<Option<(Value, Option<Value>)>>,
    ) -> PyResult {
        let maker = self.builtin(maker)?;
        Ok(match state()?.unwrap_or((empty, None)) {
            (source, Some(state)) => (maker, (source,), state).into_value(self),
            (source, None) => (maker, (source,)).into_value(self),
        })
    }
}

/// Whether an error from `__getitem__` means that there are no more items.
fn ends_sequence(error: &Error) -> bool {
    error.is::<IndexError>() || error.is::<StopIteration>()
}

iterator_class!(SequenceIterator, CallableIterator, Reversed);

#[builtin(name = "iterator", export = "PySeqIter_Type", with(ITERATOR))]
pub struct SequenceIterator {
    position: Cell<isize>,
    sequence: Field<Option<Value>>,
}

impl SequenceIterator {
    pub fn new(sequence: Value) -> Self {
        Self { position: Cell::new(0), sequence: Some(sequence).into() }
    }
}

#[builtin]
impl SequenceIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(sequence) = self.sequence.get() else { return Ok(None) };
        if self.position.get() == isize::MAX {
            raise!(vm, OverflowError, "iter index too large");
        }
        match vm.sequence_item(&sequence, self.position.get()) {
            Err(error) if ends_sequence(&error) => {
                self.sequence.set(None);
                Ok(None)
            }
            item => item.inspect(|_| self.position.update(|position| position.saturating_add(1))).map(Some),
        }
    }

    fn __length_hint__(&self, vm: &Vm) -> PyResult {
        Ok(match self.sequence.get() {
            Some(sequence) if sequence.class().slot(crate::class::slot::__len__).is_none() => Value::not_implemented(),
            Some(sequence) => vm.len(&sequence)?.saturating_sub(self.position.get() as usize).into_value(vm),
            None => Value::small_int(0),
        })
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let state = || Ok(self.sequence.get().map(|sequence| (sequence, Some(self.position.get().into_value(vm)))));
        vm.reduce_iterator("iter", vm.new_tuple([]).into(), state)
    }

    fn __setstate__(&self, position: isize) {
        self.position.set(position.max(0));
    }
}

#[builtin(name = "callable_iterator", export = "PyCallIter_Type", with(ITERATOR))]
pub struct CallableIterator {
    /// The callable and the sentinel.
    source: Field<Option<(Value, Value)>>,
}

impl CallableIterator {
    pub fn new(callable: Value, sentinel: Value) -> Self {
        Self { source: Some((callable, sentinel)).into() }
    }
}

#[builtin]
impl CallableIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some((callable, sentinel)) = self.source.get() else { return Ok(None) };
        match vm.call(&callable, &[]).map(Some).or_else(Error::catch::<StopIteration, _>)? {
            Some(item) if self.source.is_some() && !vm.equal(&sentinel, &item)? => Ok(Some(item)),
            _ => {
                self.source.set(None);
                Ok(None)
            }
        }
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult<(Value, Value)> {
        let iter = vm.builtin("iter")?;
        Ok((iter, self.source.get().map_or_else(|| (vm.new_tuple([]),).into_value(vm), |source| source.into_value(vm))))
    }
}

/// An iterator over a sequence, from its last item to its first.
#[builtin(name = "reversed", export = "PyReversed_Type", subclassable, with(ITERATOR))]
pub struct Reversed {
    remaining: Cell<usize>,
    sequence: Field<Option<Value>>,
}

#[builtin]
impl Reversed {
    #[text_signature("(sequence, /)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        let sequence = &args.for_new::<Self>(vm, cls, 1..=1)?[0];
        match vm.lookup_special(sequence, name!(vm, "__reversed__"))? {
            Some(method) if !method.is_none() => vm.call(&method, &[]),
            None if vm.is_sequence(sequence) => {
                let reversed = Self { remaining: vm.len(sequence)?.into(), sequence: Some(sequence.clone()).into() };
                Ok(Ref::with_class(vm, cls, reversed)?.into())
            }
            _ => raise!(vm, TypeError, "'{}' object is not reversible", sequence.type_name()),
        }
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let source = self.sequence.get().zip(self.remaining.get().checked_sub(1));
        match source.map(|(sequence, position)| (vm.sequence_item(&sequence, position as isize), position)) {
            Some((Ok(item), position)) => {
                self.remaining.set(position);
                Ok(Some(item))
            }
            outcome => {
                self.remaining.set(0);
                self.sequence.set(None);
                outcome.and_then(|(item, _)| item.err()).filter(|error| !ends_sequence(error)).map_or(Ok(None), Err)
            }
        }
    }

    fn __length_hint__(&self, vm: &Vm) -> PyResult<usize> {
        let length = self.sequence.get().map_or(Ok(0), |sequence| vm.len(&sequence))?;
        Ok(if length < self.remaining.get() { 0 } else { self.remaining.get() })
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        match this.sequence.get() {
            Some(sequence) => (this.class(), (sequence,), this.remaining.get() as isize - 1).into_value(vm),
            None => (this.class(), (vm.new_tuple([]),)).into_value(vm),
        }
    }

    fn __setstate__(&self, vm: &Vm, position: isize) -> PyResult<()> {
        if let Some(sequence) = self.sequence.get() {
            self.remaining.set((position.saturating_add(1).max(0) as usize).min(vm.len(&sequence)?));
        }
        Ok(())
    }
}
