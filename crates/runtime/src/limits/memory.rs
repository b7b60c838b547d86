//! The ceiling on a heap's size.
//!
//! A large block that would pass it is refused. A small one never is, because many of its users cannot fail: the next
//! poll collects the garbage, and stops the thread if the heap is still too big.

use super::Stop;
use crate::heap::Generation;
use crate::poll::MEMORY;
use crate::prelude::*;
use std::cell::Cell;

impl Vm {
    pub(super) fn set_ceiling(&self, ceiling: Option<usize>) {
        let limits = &self.limits;
        if limits.ceiling.replace(ceiling.unwrap_or(usize::MAX)) != limits.ceiling.get() {
            let checkpoint = |ceiling| self.heap().bytes_in_use().midpoint(ceiling).min(ceiling);
            limits.checkpoint.set(ceiling.map_or(usize::MAX, checkpoint));
            self.heap().start_metering();
            krait_text::room::set_judge(|bytes| Self::try_current().is_none_or(|vm| vm.heap().has_room(bytes)));
        }
    }

    /// Whether the heap may grow to `size`.
    pub(crate) fn approve_heap_size(&self, size: usize, can_refuse: bool) -> bool {
        let is_refused = can_refuse && size > self.limits.ceiling.get();
        if is_refused {
            self.exceed_ceilings(size);
        } else if size > self.limits.checkpoint.get() {
            self.request(MEMORY);
        }
        !is_refused
    }

    fn exceed_ceilings(&self, size: usize) {
        let budgets = self.budgets();
        let passed = budgets.iter().filter(|budget| budget.terms.ceiling.is_some_and(|ceiling| size > ceiling));
        passed.for_each(|budget| budget.exhaust(Stop::Memory));
        self.raise_stop_again();
    }

    /// Answers a [`MEMORY`] request. Finalisers may run.
    pub(crate) fn check_memory(&self) {
        let limits = &self.limits;
        if limits.ceiling.get() == usize::MAX || self.heap().bytes_in_use() <= limits.checkpoint.get() {
            return;
        }
        if !self.collector().is_disabled.get() && self.stop().is_none() {
            self.collector().collect(self, Generation::All);
        }
        let (size, ceiling) = (self.heap().bytes_in_use(), limits.ceiling.get());
        limits.checkpoint.set(size.midpoint(ceiling).min(ceiling));
        if size > ceiling {
            self.exceed_ceilings(size);
        }
    }

    /// Checks that working memory outside the heap, whose size a script controls, fits under the ceiling.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> PyResult<()> {
        if self.heap().has_room(bytes) { Ok(()) } else { Err(self.memory_error()) }
    }
}

/// The memory that an object keeps outside the heap, which counts as the heap's once there has been a ceiling.
#[derive(Default)]
pub struct Charge(Cell<usize>);

impl Charge {
    /// Call it before the object grows to `bytes`, and after it has shrunk.
    #[inline]
    pub fn set(&self, vm: &Vm, bytes: usize) -> PyResult<()> {
        if vm.heap().is_metered() {
            if bytes > self.0.get() {
                vm.check_room(bytes - self.0.get())?;
            }
            vm.heap().replace_charge(self.0.replace(bytes), bytes);
        }
        Ok(())
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if self.0.get() != 0 {
            Vm::current().heap().replace_charge(self.0.get(), 0);
        }
    }
}
