//! Where the allocator's slow paths meet a thread's [ceiling](crate::limits).

use super::{Heap, MAX_SMALL_SIZE, expect_memory};
use crate::{PyResult, Value, Vm};

/// A list, tuple or string of at most this many items is a small block.
const ALWAYS_SMALL: usize = MAX_SMALL_SIZE / size_of::<Value>() / 2;

impl Heap {
    pub(crate) fn start_metering(&self) {
        self.is_metered.set(true);
    }

    #[inline(always)]
    pub(crate) fn is_metered(&self) -> bool {
        self.is_metered.get()
    }

    pub(crate) fn replace_charge(&self, old: usize, new: usize) {
        self.large_bytes.set(self.large_bytes.get() - old + new);
    }

    /// Whether the calling thread may use `bytes` more. If not, it has been told to stop.
    #[inline(always)]
    pub fn has_room(&self, bytes: usize) -> bool {
        self.meter(bytes, true)
    }

    #[inline(always)]
    pub(super) fn meter(&self, growth: usize, can_refuse: bool) -> bool {
        #[cold]
        fn ask(heap: &Heap, growth: usize, can_refuse: bool) -> bool {
            let size = heap.bytes_in_use().saturating_add(growth);
            Vm::try_current().is_none_or(|vm| vm.approve_heap_size(size, can_refuse && !heap.is_insisting.get()))
        }
        !self.is_metered() || ask(self, growth, can_refuse)
    }
}

/// Unwraps the allocation of a copy of what is already in memory. Passing a ceiling stops the thread only at its next poll.
#[inline]
pub fn insist<T>(vm: &Vm, allocate: impl FnOnce() -> PyResult<T>) -> T {
    let was_insisting = vm.heap().is_insisting.replace(true);
    let allocated = allocate();
    vm.heap().is_insisting.set(was_insisting);
    expect_memory(allocated)
}

/// [`insist`], at no cost for a short sequence.
#[inline(always)]
pub fn insist_on_items<T>(vm: &Vm, count: usize, allocate: impl FnOnce() -> PyResult<T>) -> T {
    let was_insisting = (count > ALWAYS_SMALL).then(|| vm.heap().is_insisting.replace(true));
    let allocated = allocate();
    was_insisting.inspect(|&before| vm.heap().is_insisting.set(before));
    expect_memory(allocated)
}
