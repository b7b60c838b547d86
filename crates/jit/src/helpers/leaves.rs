//! The helpers that run no other code, so that their caller's frame need not be fit to be seen. One that cannot do its
//! job gives null, having done nothing, and raises nothing. A `RawValue` that one gives has no reference of its own.

use super::*;
use krait_runtime::heap::insist;
use krait_runtime::types::{DictKeyIterator, Range, RangeIterator, SliceBounds, range_length};

#[inline(always)]
fn decided(_: &Vm, result: Option<impl Into<Returned>>) -> Returned {
    result.map_or(Returned(RawValue::NULL, 0), Into::into)
}

pub(super) fn names() -> impl Iterator<Item = (usize, &'static str)> {
    leaf_names()
}

helpers! { leaf_names, decided:
    /// Both are exact strings, as they are for the next.
    fn texts_are_equal(vm, _, [left, right]) {
        Some(left.cast::<Str>().equals(right.cast::<Str>()))
    }

    fn concatenate(vm, _, [left, right]) {
        Str::concat(vm, left.cast::<Str>(), right.cast::<Str>()).ok()
    }

    fn are_identical(vm, _, [left, right]) {
        Some(left.is(right))
    }

    fn are_equal(vm, _, [left, right]) {
        vm.compare_equal_plainly(left, right)
    }

    fn contains(vm, _, [item, container]) {
        vm.contains_plainly(container, item)
    }

    fn character(vm, _, [text, index]) {
        vm.character_plainly(text.cast::<Str>(), index)
    }

    /// This and the next three take an exact instance.
    fn slice_list(vm, _, [list, start, stop, step]) {
        let list = list.cast::<List>();
        list.slice(vm, SliceBounds::plain(start, stop, step)?.within(list.len())).ok()
    }

    fn slice_tuple(vm, _, [tuple, start, stop, step]) {
        let tuple = tuple.cast::<Tuple>();
        tuple.slice(vm, SliceBounds::plain(start, stop, step)?.within(tuple.len())).ok()
    }

    fn slice_text(vm, _, [text, start, stop, step]) {
        let text = text.cast::<Str>();
        text.slice(vm, SliceBounds::plain(start, stop, step)?.within(text.len())).ok()
    }

    fn slice_bytes(vm, _, [bytes, start, stop, step]) {
        Bytes::select(bytes.exact()?, vm, SliceBounds::plain(start, stop, step)?).ok()
    }

    fn entry(vm, _, [dict, key]) {
        dict.cast::<Dict>().get_plainly(vm, key)?
    }

    fn entry_or_default(vm, _, [dict, key, default]) {
        Some(dict.cast::<Dict>().get_plainly(vm, key)?.unwrap_or(default.raw()))
    }

    /// Takes any forward iterator over a dict, since they are laid out alike. The second word is the value.
    fn next_entry(vm, _, [iterator]) {
        iterator.cast::<DictKeyIterator>().0.advance_plainly().map(|[key, value]| Returned(key, value.0))
    }

    fn is_instance(vm, _, [value, class]) {
        vm.is_instance_plainly(value, class)
    }

    fn is_instance_of_any(vm, _, [value, classes @ ..]) {
        value.class().is_plainly_among(vm, classes)
    }

    /// For a built-in that has declared itself read-only.
    fn call_reader(vm, definition, [receiver, arguments @ ..]) {
        (at::<NativeDef>(definition).call)(vm, receiver, Args::new(arguments)).ok()
    }

    /// Takes tagged integers and a step that is not zero, as the next does.
    fn new_range(vm, _, [start, stop, step]) {
        Range::new(vm, start.clone(), stop.clone(), step.clone()).ok().map(|range| Ref::new(vm, range))
    }

    fn iterate_range(vm, _, [start, stop, step]) {
        let [start, stop, step] = [start, stop, step].map(|number| number.raw().int());
        let remaining = range_length(start, stop, step).into();
        Some(Ref::new(vm, RangeIterator { next: start.into(), step, remaining }))
    }

    /// Never fails.
    fn iterate_existing_range(vm, _, [range]) {
        Some(range.cast::<Range>().__iter__(vm))
    }

    /// Consumes the items, and never fails.
    fn new_list(vm, _, items) {
        Some(vm.new_list(items.iter().map(|item| Value::from_raw(item.raw()))))
    }

    /// Consumes distinct exact strings, each followed by its value, and never fails.
    fn new_keywords(vm, _, pairs) {
        let (dict, (pairs, _)) = (Dict::new(vm), pairs.as_chunks());
        insist(vm, || dict.reserve(vm, pairs.len()));
        for [name, value] in pairs {
            let hash = name.cast::<Str>().hash();
            krait_runtime::heap::expect_memory(dict.insert_absent(vm, Value::from_raw(name.raw()), hash, Value::from_raw(value.raw())));
        }
        Some(dict)
    }

    fn new_function(vm, _, [code, globals, builtins, module]) {
        let (code, globals) = (code.cast::<Code>().to_ref(), globals.cast::<Dict>().to_ref());
        vm.interpreter().watchers.get().is_none().then(|| Function::unannounced(vm, code, globals, builtins.clone(), module.clone()))
    }
}
