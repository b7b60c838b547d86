//! Slices.

use crate::boundary::*;
use krait_runtime::types::{SliceBounds, SliceIndex, SliceRange};

/// The positions from `start` to `stop` that exist. Negative ones do not count from the end.
pub fn between(start: isize, stop: isize, length: usize) -> SliceRange {
    let start = start.clamp(0, length as isize);
    SliceRange { start, step: 1, len: (stop.clamp(start, length as isize) - start) as usize }
}

c_api! { vm =>
    fn PySlice_New(start: Option<Arg>, stop: Option<Arg>, step: Option<Arg>) -> Ref<Slice> {
        let [start, stop, step] = [start, stop, step].map(|bound| bound.as_deref().cloned().unwrap_or_default());
        Ok(Slice::new(vm, start, stop, step))
    }

    fn PySlice_Unpack(slice: Of<Slice>, start: *mut isize, stop: *mut isize, step: *mut isize) -> () {
        slice.bounds(vm).map(|bounds| (*start, *stop, *step) = (bounds.start, bounds.stop, bounds.step))
    }

    fn PySlice_AdjustIndices(length: usize, start: *mut isize, stop: *mut isize, step: isize) -> usize {
        let adjusted = |start| SliceBounds { start, stop: *stop, step }.within(length);
        let (range, end) = (adjusted(*start), adjusted(*stop).start);
        (*start, *stop) = (range.start, end);
        Ok(range.len)
    }

    fn PySlice_GetIndicesEx(
        slice: Ptr,
        length: usize,
        start: *mut isize,
        stop: *mut isize,
        step: *mut isize,
        count: *mut usize,
    ) -> () {
        check(vm, PySlice_Unpack(slice, start, stop, step))?;
        *count = PySlice_AdjustIndices(length, start, stop, *step);
        Ok(())
    }

    /// It clips nothing, and fails without an exception unless a bound overflows.
    fn PySlice_GetIndices(
        slice: Of<Slice>,
        length: isize,
        start: *mut isize,
        stop: *mut isize,
        step: *mut isize,
    ) -> c_int {
        if [&slice.start, &slice.stop, &slice.step].iter().any(|bound| !bound.is_none() && !bound.is_a::<Int>()) {
            return Ok(-1);
        }
        let given =
            |bound: &Value| (!bound.is_none()).then(|| super::integer::<isize>(vm, bound, "ssize_t")).transpose();
        let from_end = |index: isize| if index < 0 { index.wrapping_add(length) } else { index };
        *step = given(&slice.step)?.unwrap_or(1);
        *start = given(&slice.start)?.map_or(if *step < 0 { length - 1 } else { 0 }, from_end);
        *stop = given(&slice.stop)?.map_or(if *step < 0 { -1 } else { length }, from_end);
        Ok(-c_int::from(*stop > length || *start >= length || *step == 0))
    }

    fn _PyEval_SliceIndex(bound: Arg, index: *mut isize) -> Succeeded {
        if !bound.is_none() {
            *index = vm.convert::<SliceIndex>(&bound)?.0;
        }
        Ok(Succeeded)
    }
}
