//! Lists and tuples that C has made and not yet filled, whose items are null.
#![allow(unsafe_code)]

use crate::prelude::*;

/// Showing one is what someone who debugs an extension does first. It is `None` if every item has been set.
pub(super) fn repr_of_unfilled(vm: &Vm, sequence: &Value, [open, close]: [&str; 2]) -> Option<PyResult<Ref<Str>>> {
    let (start, length) = match sequence.downcast::<List>() {
        Some(list) => (list.items_pointer().cast(), list.len()),
        None => sequence.downcast::<Tuple>().map(|tuple| (tuple.items_pointer(), tuple.len()))?,
    };
    // SAFETY: each item is a value or null, and no Python code runs until they have been copied.
    let items = (0..length).map(|index| unsafe { &*start.add(index) });
    items.clone().find(|item| item.is_none())?;
    let show = |item: Option<Value>| item.map_or(Ok("<NULL>".to_owned()), |item| Ok(vm.repr(&item)?.to_string()));
    let shown: PyResult<Vec<_>> = Vec::from_iter(items.cloned()).into_iter().map(show).collect();
    Some(shown.map(|shown| vm.new_str(&format!("{open}{}{close}", shown.join(", ")))))
}
