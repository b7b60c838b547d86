//! A deque's iterators.

use super::deque::Deque;
use krait_runtime::iterator_class;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::Cell;

pub struct Cursor {
    deque: Ref<Deque>,
    stamp: usize,
    remaining: Cell<usize>,
}

impl Trace for Cursor {
    fn trace(&self, visitor: &mut Visitor) {
        self.deque.trace(visitor);
    }
}

impl Cursor {
    pub fn new(deque: &Obj<Deque>, skipped: usize) -> Self {
        Self { deque: deque.to_ref(), stamp: deque.stamp.get(), remaining: deque.len().saturating_sub(skipped).into() }
    }

    #[inline]
    fn advance(&self, vm: &Vm, backward: bool) -> PyResult<Option<Value>> {
        if self.deque.stamp.get() != self.stamp && !(backward && self.remaining.get() == 0) {
            self.remaining.set(0);
            raise!(vm, RuntimeError, "deque mutated during iteration");
        }
        let Some(remaining) = self.remaining.get().checked_sub(1) else { return Ok(None) };
        self.remaining.set(remaining);
        Ok(if backward { self.deque.get(remaining) } else { self.deque.get_from_end(remaining) })
    }
}

macro_rules! iterators {
    ($($class:ident $name:tt $backward:tt;)*) => {$(
        #[builtin(name = $name, with(ITERATOR))]
        pub struct $class(pub Cursor);

        iterator_class!($class);

        #[builtin]
        impl $class {
            fn __new__(deque: &Obj<Deque>, index: Option<isize>) -> Self {
                Self(Cursor::new(deque, index.unwrap_or(0).max(0) as usize))
            }

            fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
                self.0.advance(vm, $backward)
            }

            fn __length_hint__(&self) -> usize {
                self.0.remaining.get()
            }

            fn __reduce__(&self, vm: &Vm) -> Value {
                let given = self.0.deque.len().saturating_sub(self.0.remaining.get());
                (Self::class(), (&self.0.deque, given)).into_value(vm)
            }
        }
    )*};
}

iterators! {
    Forward "collections._deque_iterator" false;
    Backward "collections._deque_reverse_iterator" true;
}
