//! Lists.

use super::slices::between;
use crate::boundary::*;

/// The place of an item, which is null while the container is being filled.
pub fn place(
    vm: &Vm,
    items: *mut Option<Value>,
    length: usize,
    index: usize,
    what: &str,
) -> PyResult<*mut Option<Value>> {
    if index < length { Ok(items.wrapping_add(index)) } else { raise!(vm, IndexError, "{what} index out of range") }
}

/// C may remove items that it never set, as when it has made a list too long.
unsafe fn fill_gaps(list: &List, range: std::ops::Range<usize>) {
    range.for_each(|index| _ = (*list.items_pointer().cast::<Option<Value>>().add(index)).get_or_insert_default());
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

    fn PyList_GetItemRef(list: Arg, index: usize) -> Value {
        let list = list.downcast::<List>().ok_or_else(|| error!(vm, TypeError, "expected a list"))?;
        list.get(index).ok_or_else(|| error!(vm, IndexError, "list index out of range"))
    }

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
        let range = between(start, stop, list.len()).as_range().unwrap_or_default();
        fill_gaps(list, range.clone());
        list.splice(vm, range, items).map(drop)
    }

    fn PyList_Reverse(list: Of<List>) -> () {
        list.reverse();
        Ok(())
    }

    fn PyList_Clear(list: Of<List>) -> () {
        fill_gaps(list, 0..list.len());
        list.clear();
        Ok(())
    }
}
