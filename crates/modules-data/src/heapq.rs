//! `_heapq`. Comparing items can change the list, so every step checks its length and swaps items in place.

use krait_runtime::prelude::*;

/// A list in which no item outranks its parent. In a `MAX` heap greater items outrank lesser ones.
struct Heap<'a, const MAX: bool>(&'a Vm, &'a List);

impl<const MAX: bool> Heap<'_, MAX> {
    #[inline(always)]
    fn outranks(&self, first: &Value, second: &Value) -> PyResult<bool> {
        if MAX { self.0.is_less(second, first) } else { self.0.is_less(first, second) }
    }

    #[cold]
    fn out_of_range(&self) -> Error {
        error!(self.0, IndexError, "index out of range")
    }

    #[inline(always)]
    fn outranks_at(&self, first: usize, second: usize) -> PyResult<bool> {
        let length = self.1.len();
        let (first, second) = self.1.get(first).zip(self.1.get(second)).ok_or_else(|| self.out_of_range())?;
        let outcome = self.outranks(&first, &second)?;
        if self.1.len() != length {
            raise!(self.0, RuntimeError, "list changed size during iteration");
        }
        Ok(outcome)
    }

    /// Moves an item towards the root, but not beyond `top`.
    #[inline]
    fn rise(&self, top: usize, mut position: usize) -> PyResult<()> {
        while position > top && self.outranks_at(position, (position - 1) / 2)? {
            self.1.swap(position, (position - 1) / 2);
            position = (position - 1) / 2;
        }
        Ok(())
    }

    /// Takes an item all the way to a leaf and lets it rise again, which needs half the comparisons of stopping early.
    fn sink(&self, top: usize) -> PyResult<()> {
        let (mut position, length) = (top, self.1.len());
        while position < length / 2 {
            let left = 2 * position + 1;
            let child = left + usize::from(left + 1 < length && !self.outranks_at(left, left + 1)?);
            self.1.swap(position, child);
            position = child;
        }
        self.rise(top, position)
    }

    fn push(&self, item: Value) -> PyResult<()> {
        self.1.push(self.0, item)?;
        self.rise(0, self.1.len() - 1)
    }

    fn replace(&self, item: Value) -> PyResult {
        let root = self.1.replace(self.0, 0, item).ok_or_else(|| self.out_of_range())?;
        self.sink(0).map(|()| root)
    }

    fn pop(&self) -> PyResult {
        let last = self.1.remove_at(self.0, self.1.len().wrapping_sub(1)).ok_or_else(|| self.out_of_range())?;
        if self.1.is_empty() { Ok(last) } else { self.replace(last) }
    }

    fn push_pop(&self, item: Value) -> PyResult {
        match self.1.get(0) {
            Some(root) if self.outranks(&root, &item)? => self.replace(item),
            _ => Ok(item),
        }
    }

    fn arrange(&self) -> PyResult<()> {
        (0..self.1.len() / 2).rev().try_for_each(|position| self.sink(position))
    }
}

/// Priority queues kept in lists: no item is less than its parent, or in a max-heap greater.
#[builtin(module = "_heapq")]
pub mod module {
    const __about__: &str = "A heap is a list in which the children of item k are items 2*k+1 and 2*k+2.";

    /// Add an item to a heap.
    fn heappush(vm: &Vm, heap: &List, item: Value) -> PyResult<()> {
        Heap::<false>(vm, heap).push(item)
    }

    /// Remove and return a heap's least item.
    fn heappop(vm: &Vm, heap: &List) -> PyResult {
        Heap::<false>(vm, heap).pop()
    }

    /// Remove a heap's least item, then add one. Return the one removed.
    fn heapreplace(vm: &Vm, heap: &List, item: Value) -> PyResult {
        Heap::<false>(vm, heap).replace(item)
    }

    /// Add an item to a heap, then remove and return the least.
    fn heappushpop(vm: &Vm, heap: &List, item: Value) -> PyResult {
        Heap::<false>(vm, heap).push_pop(item)
    }

    /// Rearrange a list into a heap, in linear time.
    fn heapify(vm: &Vm, heap: &List) -> PyResult<()> {
        Heap::<false>(vm, heap).arrange()
    }

    /// Add an item to a max-heap.
    fn heappush_max(vm: &Vm, heap: &List, item: Value) -> PyResult<()> {
        Heap::<true>(vm, heap).push(item)
    }

    /// Remove and return a max-heap's greatest item.
    fn heappop_max(vm: &Vm, heap: &List) -> PyResult {
        Heap::<true>(vm, heap).pop()
    }

    /// Remove a max-heap's greatest item, then add one. Return the one removed.
    fn heapreplace_max(vm: &Vm, heap: &List, item: Value) -> PyResult {
        Heap::<true>(vm, heap).replace(item)
    }

    /// Add an item to a max-heap, then remove and return the greatest.
    fn heappushpop_max(vm: &Vm, heap: &List, item: Value) -> PyResult {
        Heap::<true>(vm, heap).push_pop(item)
    }

    /// Rearrange a list into a max-heap, in linear time.
    fn heapify_max(vm: &Vm, heap: &List) -> PyResult<()> {
        Heap::<true>(vm, heap).arrange()
    }
}
