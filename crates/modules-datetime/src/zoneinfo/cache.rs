//! The caches by which `ZoneInfo(key)` is the same object for as long as anything holds it.

use super::ZoneInfo;
use krait_runtime::prelude::*;
use std::cell::RefCell;

/// This many zones stay alive after their last use.
const RECENT_LIMIT: usize = 8;

/// Those of `ZoneInfo` itself. A subclass has only a weak cache, as an attribute.
#[derive(Default)]
struct Caches {
    weak: Field<Option<Value>>,
    /// With their keys, the latest last.
    recent: RefCell<Vec<(Value, Value)>>,
}

pub fn new_weak_cache(vm: &Vm) -> PyResult {
    vm.call(&vm.import_from("weakref", "WeakValueDictionary")?, &[])
}

fn weak_cache(vm: &Vm, class: &Type) -> PyResult {
    let known = &vm.state::<Caches>().weak;
    if !class.is(ZoneInfo::class()) {
        return vm.getattr(&class.as_value(), name!(vm, "_weak_cache"));
    } else if known.is_none() {
        let made = new_weak_cache(vm)?;
        known.set(known.get().or(Some(made)));
    }
    Ok(known.get().unwrap_or_default())
}

fn recent<'a>(vm: &'a Vm, class: &Type) -> Option<&'a RefCell<Vec<(Value, Value)>>> {
    class.is(ZoneInfo::class()).then(|| &vm.state::<Caches>().recent)
}

/// Removes a key's entry. Only exact strings are kept, so no Python code runs in the search.
fn take_recent(recent: &RefCell<Vec<(Value, Value)>>, key: &Value) -> Option<(Value, Value)> {
    let (key, mut recent) = (key.downcast::<Str>()?, recent.borrow_mut());
    let position = recent.iter().rposition(|(known, _)| known.exact::<Str>().is_some_and(|known| known.equals(key)))?;
    Some(recent.remove(position))
}

pub fn find_or_load(vm: &Vm, class: &Type, key: &Value, load: impl FnOnce() -> PyResult) -> PyResult {
    let recent = recent(vm, class).filter(|_| key.is_exactly::<Str>());
    let zone = match recent.and_then(|recent| take_recent(recent, key)) {
        Some((_, zone)) => zone,
        None => {
            let weak = weak_cache(vm, class)?;
            match vm.call_method(&weak, name!(vm, "get"), &[key.clone(), Value::none()])?.unless_none() {
                Some(zone) => zone,
                None => vm.call_method(&weak, name!(vm, "setdefault"), &[key.clone(), load()?])?,
            }
        }
    };
    if !zone.class().is_subtype(class) {
        let (found, class, key) = (zone.type_name(), class.short_name(), vm.repr(key)?);
        raise!(vm, RuntimeError, "Unexpected instance of {found} in {class} weak cache for key {key}");
    }
    let _oldest = recent.and_then(|recent| {
        let mut recent = recent.borrow_mut();
        recent.push((key.clone(), zone.clone()));
        (recent.len() > RECENT_LIMIT).then(|| recent.remove(0))
    });
    Ok(zone)
}

pub fn forget(vm: &Vm, class: &Type, only_keys: Option<&Value>) -> PyResult<()> {
    let (weak, recent) = (weak_cache(vm, class)?, recent(vm, class));
    let Some(keys) = only_keys else {
        drop(recent.map(RefCell::take));
        return vm.call_method(&weak, name!(vm, "clear"), &[]).map(drop);
    };
    vm.iterate(keys)?.try_for_each(|key| {
        let key = key?;
        drop(recent.and_then(|recent| take_recent(recent, &key)));
        vm.call_method(&weak, name!(vm, "pop"), &[key, Value::none()]).map(drop)
    })
}
