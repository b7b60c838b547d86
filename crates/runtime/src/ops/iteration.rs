//! Iteration.

use crate::class::slot;
use crate::prelude::*;
use crate::types::SequenceIterator;

/// A Python iteration as a Rust one. It polls, so that an endless iterator can be interrupted.
pub struct Iteration<'a> {
    vm: &'a Vm,
    source: Source,
}

/// Lists and tuples need no iterator object.
enum Source {
    List(Ref<List>, usize),
    Tuple(Ref<Tuple>, usize),
    Iterator(Value),
}

impl Iterator for Iteration<'_> {
    type Item = PyResult;

    #[inline(always)]
    fn next(&mut self) -> Option<PyResult> {
        let advance = |position: &mut usize| std::mem::replace(position, *position + 1);
        match &mut self.source {
            Source::List(list, position) => list.get(advance(position)).map(Ok),
            Source::Tuple(tuple, position) => tuple.get(advance(position)).cloned().map(Ok),
            Source::Iterator(iterator) => self.vm.next_with_poll(iterator).transpose(),
        }
    }
}

impl Iteration<'_> {
    /// The remaining items.
    pub fn into_list(mut self) -> PyResult<Ref<List>> {
        let vm = self.vm;
        match &self.source {
            Source::List(list, position) => list.tail(vm, *position),
            Source::Tuple(tuple, position) => List::from_items(vm, tuple.iter().skip(*position).cloned()),
            Source::Iterator(_) => {
                let list = List::new(vm);
                self.try_for_each(|item| list.push(vm, item?)).map(|()| list)
            }
        }
    }
}

impl Vm {
    pub fn is_iterable(&self, value: &Value) -> bool {
        value.class().slot(slot::__iter__).is_some() || self.is_sequence(value)
    }

    pub fn is_iterator(&self, value: &Value) -> bool {
        value.class().slot(slot::__next__).is_some()
    }

    /// `iter(iterable)`.
    pub fn iter(&self, iterable: &Value) -> PyResult {
        let iterator = match iterable.class().slot(slot::__iter__) {
            Some(iter) => iter(self, iterable)?,
            None if self.is_sequence(iterable) => return Ok(SequenceIterator::new(iterable.clone()).into_value(self)),
            None => raise!(self, TypeError, "'{}' object is not iterable", iterable.type_name()),
        };
        if !self.is_iterator(&iterator) {
            raise!(self, TypeError, "iter() returned non-iterator of type '{}'", iterator.type_name());
        }
        Ok(iterator)
    }

    /// The next item, or `None` at the end.
    #[inline]
    pub fn next(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.next_or_stop(iterator).or_else(Error::catch::<StopIteration, _>)
    }

    #[inline(never)]
    fn next_with_poll(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.poll().and_then(|()| self.pull(iterator)).or_else(Error::catch::<StopIteration, _>)
    }

    /// Like [`Self::next`], but a `StopIteration` that the iterator raises is passed on.
    #[inline]
    pub fn next_or_stop(&self, iterator: &Value) -> PyResult<Option<Value>> {
        self.check_stack("")?;
        match iterator.class().slot(slot::__next__) {
            Some(next) => next(self, iterator),
            None => raise!(self, TypeError, "'{}' object is not an iterator", iterator.type_name()),
        }
    }

    #[inline]
    pub fn iterate(&self, iterable: &Value) -> PyResult<Iteration<'_>> {
        let source = match (iterable.exact::<List>(), iterable.exact::<Tuple>()) {
            (Some(list), _) => Source::List(list.to_ref(), 0),
            (_, Some(tuple)) => Source::Tuple(tuple.to_ref(), 0),
            _ => Source::Iterator(self.iter(iterable)?),
        };
        Ok(Iteration { vm: self, source })
    }

    /// All the items of an iterable.
    pub fn collect(&self, iterable: &Value) -> PyResult<Vec<Value>> {
        if let Some(list) = iterable.exact::<List>() {
            return Ok(list.to_vec());
        }
        let mut items = Vec::new();
        for item in self.iterate(iterable)? {
            krait_text::room::reserve(&mut items, 1).then_some(()).ok_or_else(|| self.memory_error())?;
            items.push(item?);
        }
        Ok(items)
    }

    /// `operator.length_hint`.
    pub fn length_hint(&self, iterable: &Value, default: usize) -> PyResult<usize> {
        if let Some(len) = iterable.class().slot(slot::__len__)
            && let Some(length) = len(self, iterable).map(Some).or_else(Error::catch::<TypeError, _>)?
        {
            return Ok(length);
        }
        let hint =
            self.call_special(iterable, name!(self, "__length_hint__"), &[]).or_else(Error::catch::<TypeError, _>)?;
        let Some(hint) = hint.filter(|hint| !hint.is_not_implemented()) else { return Ok(default) };
        if !hint.is_a::<Int>() {
            raise!(self, TypeError, "__length_hint__ must be an integer, not {}", hint.type_name());
        }
        self.to_isize(&hint)?.try_into().map_err(|_| error!(self, ValueError, "__length_hint__() should return >= 0"))
    }
}
