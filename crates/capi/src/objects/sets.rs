//! Sets and frozen sets.

use crate::boundary::*;
use krait_runtime::types::{FrozenSet, Set, SetTable};

fn members<'a>(vm: &Vm, set: &'a Value) -> PyResult<&'a SetTable> {
    set.as_set().ok_or_else(|| bad_call(vm))
}

c_api! { vm =>
    fn PySet_New(iterable: Option<Arg>) -> Ref<Set> {
        let set = Set::new(vm);
        iterable.map_or(Ok(()), |iterable| set.update(vm, &iterable)).map(|()| set)
    }

    fn PyFrozenSet_New(iterable: Option<Arg>) -> Ref<FrozenSet> {
        FrozenSet::from_values(vm, iterable.map_or(Ok(Vec::new()), |iterable| vm.collect(&iterable))?)
    }

    fn PySet_Size(set: Arg) -> usize { Ok(members(vm, &set)?.len()) }
    fn PySet_Contains(set: Arg, item: Arg) -> bool { members(vm, &set)?.contains_hashed(vm, &item, vm.hash(&item)?) }
    fn PySet_Discard(set: Of<Set>, item: Arg) -> bool { set.discard_hashed(vm, &item, vm.hash(&item)?) }
    fn PySet_Pop(set: Of<Set>) -> Value { set.take_any().ok_or_else(|| error!(vm, KeyError, "pop from an empty set")) }
    fn PySet_Clear(set: Of<Set>) -> () { members(vm, &set.as_value()).map(SetTable::clear) }
    fn _PySet_Update(set: Arg, iterable: Arg) -> () { members(vm, &set)?.update(vm, &iterable) }

    /// A frozen set can be filled until something else has it.
    fn PySet_Add(set: Arg, item: Arg) -> () {
        if set.is_a::<FrozenSet>() && set.reference_count() != 1 {
            return Err(bad_call(vm));
        }
        members(vm, &set)?.add(vm, item.clone())
    }

    fn _PySet_NextEntry(set: Arg, position: *mut usize, key: *mut Ptr, hash: *mut i64) -> bool {
        let Some((found_hash, found)) = members(vm, &set)?.entry_from(&mut *position) else { return Ok(false) };
        // A tagged number has no box in the set, so its box lasts only until the next call.
        let found = expose(vm, found);
        (*key, *hash) = (pointer(&found), found_hash);
        vm.thread_state::<LentMember>().0.set(Some(found).filter(|found| found.reference_count() == 1));
        Ok(true)
    }
}

#[derive(Default)]
struct LentMember(Field<Option<Value>>);
