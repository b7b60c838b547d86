//! `_collections`.

mod default_dict;
mod deque;
mod deque_iterators;
mod ordered_dict;
mod ordered_views;

use krait_runtime::class::slot;
use krait_runtime::prelude::*;
use krait_runtime::types::{Integers, TupleGetter};

/// The dict, if its `get` and `__setitem__` are a plain dict's.
fn plain_tally<'a>(vm: &Vm, mapping: &'a Value) -> Option<&'a Obj<Dict>> {
    let get = |class: &Type| class.lookup(vm, name!(vm, "get")).map(|method| method.raw());
    let is_plain =
        |class: &Type| class.shares_slot(slot::__setitem__, Dict::class()) && get(class) == get(Dict::class());
    mapping.downcast::<Dict>().filter(|dict| is_plain(dict.class()))
}

/// The native part of the collections module.
#[builtin(
    module = "_collections",
    classes(
        deque::Deque,
        deque_iterators::Forward,
        deque_iterators::Backward,
        default_dict::DefaultDict,
        ordered_dict::OrderedDict,
        TupleGetter
    )
)]
pub mod module {
    /// Add one to the mapping's count of each item.
    fn _count_elements(vm: &Vm, mapping: &Value, iterable: &Value) -> PyResult<()> {
        let (mut items, one) = (vm.iterate(iterable)?, Value::small_int(1));
        let Some(tally) = plain_tally(vm, mapping) else {
            let get = vm.getattr(mapping, name!(vm, "get"))?;
            return items.try_for_each(|item| {
                let item = item?;
                vm.setitem(
                    mapping,
                    &item,
                    &Integers(vm).add(&vm.call_with(&get, &[&item, &Value::small_int(0)])?, &one)?,
                )
            });
        };
        items.try_for_each(|item| {
            let item = item?;
            let hash = Dict::hash_key(vm, &item)?;
            let Some(position) = tally.find(vm, &item, hash)? else {
                return tally.insert_absent(vm, item, hash, one.clone());
            };
            let count = tally.value_at(position).unwrap_or_default();
            match count.as_tagged_int() {
                Some(count) => drop(tally.replace_at(vm, position, Value::int(vm, count + 1))),
                None => tally.set_hashed(vm, item, hash, Integers(vm).add(&count, &one)?)?,
            }
            Ok(())
        })
    }
}
