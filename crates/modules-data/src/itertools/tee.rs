//! `tee`. Items wait in a chain of chunks, each of which goes when the slowest iterator has passed it.

use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};

const CHUNK_LENGTH: usize = 64;

/// Items that some of the iterators from tee() have yet to give.
#[builtin(name = "itertools._tee_dataobject", bare)]
pub struct Chunk {
    source: Value,
    items: RefCell<Vec<Value>>,
    following: Field<Option<Ref<Chunk>>>,
    is_reading: Cell<bool>,
}

impl Chunk {
    fn new(vm: &Vm, source: Value) -> Ref<Self> {
        let items = Vec::with_capacity(CHUNK_LENGTH).into();
        Ref::new(vm, Self { source, items, following: Field::default(), is_reading: false.into() })
    }

    fn item(&self, vm: &Vm, position: usize) -> PyResult<Option<Value>> {
        if let Some(item) = self.items.borrow().get(position) {
            return Ok(Some(item.clone()));
        }
        if self.is_reading.replace(true) {
            raise!(vm, RuntimeError, "cannot re-enter the tee iterator");
        }
        let item = super::next(vm, &self.source);
        self.is_reading.set(false);
        item.inspect(|item| self.items.borrow_mut().extend(item.clone()))
    }

    fn following(&self, vm: &Vm) -> Ref<Self> {
        let following = self.following.get().unwrap_or_else(|| Self::new(vm, self.source.clone()));
        self.following.set(Some(following.clone()));
        following
    }
}

/// An iterator that can be copied.
#[builtin(name = "itertools._tee", weakref, with(ITERATOR))]
pub struct Tee {
    chunk: Field<Ref<Chunk>>,
    position: Cell<usize>,
}

iterator_class!(Tee);

impl Tee {
    pub fn over(vm: &Vm, iterable: &Value) -> PyResult<Self> {
        let source = vm.iter(iterable)?;
        Ok(match source.exact::<Self>() {
            Some(tee) => tee.__copy__(),
            None => Self { chunk: Chunk::new(vm, source).into(), position: 0.into() },
        })
    }
}

#[builtin]
impl Tee {
    fn __new__(vm: &Vm, iterable: &Value) -> PyResult<Self> {
        Self::over(vm, iterable)
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if self.position.get() >= CHUNK_LENGTH {
            self.position.set(0);
            self.chunk.set(self.chunk.get().following(vm));
        }
        Ok(self.chunk.get().item(vm, self.position.get())?.inspect(|_| self.position.update(|position| position + 1)))
    }

    /// An independent iterator at the same position.
    pub fn __copy__(&self) -> Self {
        Self { chunk: self.chunk.get().into(), position: self.position.clone() }
    }
}
