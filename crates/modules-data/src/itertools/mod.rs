//! `itertools`.

mod combinatorics;
mod grouping;
mod selecting;
mod sources;
mod tee;
mod transforming;

use krait_runtime::prelude::*;

/// The next item, or `None` at the end however the iterator signals that.
#[inline(always)]
fn next(vm: &Vm, iterator: &Value) -> PyResult<Option<Value>> {
    vm.pull(iterator).or_else(Error::catch::<StopIteration, _>)
}

/// Building blocks for iterators.
#[builtin(
    module = "itertools",
    classes(
        combinatorics::Product,
        combinatorics::Combinations,
        combinatorics::CombinationsWithReplacement,
        combinatorics::Permutations,
        grouping::Batched,
        grouping::GroupBy,
        grouping::Grouper,
        grouping::Pairwise,
        grouping::ZipLongest,
        selecting::Compress,
        selecting::DropWhile,
        selecting::FilterFalse,
        selecting::ISlice,
        selecting::TakeWhile,
        sources::Count,
        sources::Cycle,
        sources::Repeat,
        tee::Tee,
        tee::Chunk,
        transforming::Accumulate,
        transforming::Chain,
        transforming::StarMap
    )
)]
pub mod module {
    /// A tuple of n independent iterators over the same items.
    #[signature(iterable, n = 2, /)]
    fn tee(vm: &Vm, iterable: &Value, n: isize) -> PyResult<Ref<Tuple>> {
        let count = usize::try_from(n).map_err(|_| error!(vm, ValueError, "n must be >= 0"))?;
        if count == 0 {
            return Ok(vm.new_tuple([]));
        }
        let first = tee::Tee::over(vm, iterable)?;
        Tuple::with_class(vm, Tuple::class(), (0..count).map(|_| first.__copy__().into_value(vm)))
    }
}
