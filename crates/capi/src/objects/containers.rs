//! Lists, tuples, sets and slices.

use crate::boundary::*;
use crate::variadic::{VaList, variadic};
use krait_runtime::types::{FrozenSet, Set, SetTable, SliceBounds, SliceRange};

/// The positions from `start` to `stop` that exist. Negative ones do not count from the end.
fn between(start: isize, stop: isize, length: usize) -> SliceRange {
    let start = start.clamp(0, length as isize);
    SliceRange { start, step: 1, len: (stop.clamp(start, length as isize) - start) as usize }
}

/// The place of an item, which is null while the container is being filled.
fn place(vm: &Vm, items: *mut Option<Value>, length: usize, index: usize, what: &str) -> PyResult<*mut Option<Value>> {
    if index < length { Ok(items.wrapping_add(index)) } else { raise!(vm, IndexError, "{what} index out of range") }
}

fn members<'a>(vm: &Vm, set: &'a Value) -> PyResult<&'a SetTable> {
    set.as_set().ok_or_else(|| bad_call(vm))
}

c_api! { vm =>
    fn PyList_New(length: isize) -> Ref<List> { List::unfilled(vm, size(vm, length)?) }
    fn PyList_Size(list: Of<List>) -> usize { Ok(list.len()) }
    fn PyList_Append(list: Of<List>, item: Arg) -> () { list.push(vm, item.clone()) }
    fn PyList_Extend(list: Of<List>, iterable: Arg) -> () { list.extend(vm, &iterable) }
    fn PyList_Sort(list: Of<List>) -> () { list.sort_with(vm, None, false) }
    fn PyList_AsTuple(list: Of<List>) -> Ref<Tuple> { list.to_tuple(vm) }

    fn PyList_GetItem(list: Of<List>, index: usize) -> Ptr {
        Ok(*place(vm, list.items_pointer().cast(), list.len(), index, "list")?.cast())
    }

    fn PyList_GetItemRef(list: Ptr, index: usize) -> Value { Ok(Arg::from_c(vm, PyList_GetItem(list, index))?.clone()) }

    fn PyList_GetSlice(list: Of<List>, start: isize, stop: isize) -> Ref<List> {
        list.slice(vm, between(start, stop, list.len()))
    }

    fn PyList_SetItem(list: Of<List>, index: usize, item: Option<Value>) -> () {
        place(vm, list.items_pointer().cast(), list.len(), index, "list assignment")
            .map(|place| drop(place.replace(item)))
    }

    fn PyList_Insert(list: Of<List>, index: isize, item: Arg) -> () {
        list.insert_at(vm, krait_runtime::types::clamp_index(index, list.len()), item.clone())
    }

    fn PyList_SetSlice(list: Of<List>, start: isize, stop: isize, items: Option<Arg>) -> () {
        let items = items.map_or(Ok(Vec::new()), |items| vm.collect(&items))?;
        list.splice(vm, between(start, stop, list.len()).as_range().unwrap_or_default(), items).map(drop)
    }

    fn PyList_Reverse(list: Of<List>) -> () {
        list.reverse();
        Ok(())
    }

    fn PyList_Clear(list: Of<List>) -> () {
        list.clear();
        Ok(())
    }

    fn PyTuple_New(length: isize) -> Ref<Tuple> {
        if length == 0 {
            return Ok(vm.new_tuple([]));
        }
        let tuple = Tuple::allocate(vm, Tuple::class(), size(vm, length)?)?;
        tuple.items_pointer().write_bytes(0, length as usize);
        tuple.header().mark_exposed();
        Ok(tuple)
    }

    fn _PyTuple_VaPack(length: isize, items: VaList) -> Ref<Tuple> {
        let mut items = items;
        Ok(vm.new_tuple(
            (0..size(vm, length)?).map(|_| borrowed(items.pointer()).as_deref().cloned().unwrap_or_default()),
        ))
    }

    fn PyTuple_Size(tuple: Of<Tuple>) -> usize { Ok(tuple.len()) }

    fn PyTuple_GetItem(tuple: Of<Tuple>, index: usize) -> Ptr {
        Ok(*place(vm, tuple.items_pointer(), tuple.len(), index, "tuple")?.cast())
    }

    fn PyTuple_GetSlice(tuple: Of<Tuple>, start: isize, stop: isize) -> Ref<Tuple> {
        tuple.slice(vm, between(start, stop, tuple.len()))
    }

    fn PyTuple_SetItem(tuple: Of<Tuple>, index: usize, item: Option<Value>) -> () {
        if tuple.header().reference_count() != 1 {
            return Err(bad_call(vm));
        }
        place(vm, tuple.items_pointer(), tuple.len(), index, "tuple assignment").map(|place| drop(place.replace(item)))
    }

    fn PySet_New(iterable: Option<Arg>) -> Ref<Set> {
        let set = Set::new(vm);
        iterable.map_or(Ok(()), |iterable| set.update(vm, &iterable)).map(|()| set)
    }

    fn PyFrozenSet_New(iterable: Option<Arg>) -> Ref<FrozenSet> {
        FrozenSet::from_values(vm, iterable.map_or(Ok(Vec::new()), |iterable| vm.collect(&iterable))?)
    }

    fn PySet_Size(set: Arg) -> usize { Ok(members(vm, &set)?.len()) }
    fn PySet_Add(set: Arg, item: Arg) -> () { members(vm, &set)?.add(vm, item.clone()) }
    fn PySet_Contains(set: Arg, item: Arg) -> bool { members(vm, &set)?.contains_hashed(vm, &item, vm.hash(&item)?) }
    fn PySet_Discard(set: Of<Set>, item: Arg) -> bool { set.discard_hashed(vm, &item, vm.hash(&item)?) }
    fn PySet_Pop(set: Of<Set>) -> Value { set.take_any().ok_or_else(|| error!(vm, KeyError, "pop from an empty set")) }
    fn PySet_Clear(set: Arg) -> () { members(vm, &set).map(SetTable::clear) }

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
}

variadic! {
    PyTuple_Pack(1) => _PyTuple_VaPack;
}
