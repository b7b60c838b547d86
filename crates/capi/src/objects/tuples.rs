//! Tuples.

use super::lists::place;
use super::slices::between;
use crate::boundary::*;
use crate::variadic::{VaList, variadic};

c_api! { vm =>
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

    fn _PyTuple_Resize(place: *mut Ptr, length: isize) -> () {
        let old = owned(place.replace(null_mut())).filter(Value::is_exactly::<Tuple>);
        let old = old.and_then(|old| old.into_ref::<Tuple>().ok());
        let old = old.filter(|old| old.is_empty() || old.header().reference_count() == 1).ok_or_else(|| bad_call(vm))?;
        if old.len() == size(vm, length)? {
            *place = old.to_c(vm);
            return Ok(());
        }
        let new = Of::<Tuple>::from_c(vm, PyTuple_New(length))?;
        std::ptr::swap_nonoverlapping(old.items_pointer(), new.items_pointer(), old.len().min(new.len()));
        *place = pointer(&new.as_value());
        Ok(())
    }
}

variadic! {
    PyTuple_Pack(1) => _PyTuple_VaPack;
}
