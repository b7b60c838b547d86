//! The slots of a class that C defines. Its C slots are inherited as CPython does it, and its value slots follow them.

use super::place::*;
use super::table::{CSlot, SLOTS};
use super::thunks::Binding;
use crate::boundary::*;
use crate::objects::PyObject_HashNotImplemented;
use krait_runtime::class::flags;
use std::cell::RefCell;

/// The slots that C has given a class. Later assignments to special methods change only the live ones.
type Originals = RefCell<Vec<(Place, *const c_void)>>;

fn originals<'a>(vm: &'a Vm, class: &'a Type) -> Option<&'a Originals> {
    class.info().spec.is_none().then(|| class.state(vm).foreign.get()?.downcast_ref())?
}

pub fn record_original(vm: &Vm, class: &Type, place: Place, function: *const c_void) {
    class.state(vm).foreign.get_or_init(|| Box::<Originals>::default());
    originals(vm, class).inspect(|originals| originals.borrow_mut().insert(0, (place, function)));
}

/// The function that C has given for `place`, in `class` or the nearest class along its MRO.
pub fn original(vm: &Vm, class: &Type, place: Place) -> Option<*const c_void> {
    let own = |class: &Type| originals(vm, class)?.borrow().iter().find(|(at, _)| *at == place).map(|entry| entry.1);
    // A class that the collector has cleared has lost its MRO, but may still have instances.
    let along_mro = || class.mro(vm).iter().filter_map(Value::downcast::<Type>).find_map(|class| own(class));
    let along_bases = || std::iter::successors(class.base(), |class| class.base()).find_map(own);
    // Only the base whose layout the class extends can make its instances.
    own(class).or_else(|| if place == NEW { None } else { along_mro() }).or_else(along_bases)
}

/// What a class that leaves `place` empty gets.
unsafe fn inherited(class: &Type, base: &Type, ancestors: &[&Type], place: Place) -> *const c_void {
    let pairs = [[GET_BY_C_NAME, GET_ATTRIBUTE], [SET_BY_C_NAME, SET_ATTRIBUTE], [HASH, COMPARE]];
    if let Some(pair) = pairs.into_iter().find(|pair| pair.contains(&place)) {
        let has_either = |class: &Type| pair.iter().any(|place| !place.read(class).is_null());
        let source = ancestors.iter().find(|ancestor| has_either(ancestor)).filter(|_| !has_either(class));
        return source.map_or(null(), |source| place.read(source));
    }
    if place == NEW || !place.has_table(class) {
        return place.read(base);
    }
    let own = |class: &&Type| {
        let function = place.read(class);
        (!function.is_null() && class.base().is_none_or(|base| place.read(base) != function)).then_some(function)
    };
    ancestors.iter().find_map(own).unwrap_or(null())
}

/// Fills the C slots that a class has left empty, and then its value slots. It has its MRO.
pub unsafe fn inherit_slots(vm: &Vm, class: &Type, base: &Type) {
    let mro = class.mro(vm);
    let ancestors = Vec::from_iter(mro.iter().skip(1).filter_map(Value::downcast::<Type>).map(|class| &**class));
    ancestors.iter().for_each(|ancestor| ancestor.describe_to_c(vm));
    let passes_on = |place: Place, flag| place.read(class).is_null() && base.has_flag(flag);
    class.set_flag(if passes_on(CALL, flags::HAVE_VECTORCALL) { flags::HAVE_VECTORCALL } else { 0 }, true);
    if passes_on(GET, flags::METHOD_DESCRIPTOR) && class.has_flag(flags::IMMUTABLE) {
        class.set_flag(flags::METHOD_DESCRIPTOR, true);
    }
    let companions = [RELEASE_BUFFER, SEND].into_iter().zip([GET_BUFFER, ASYNC.at(0)]);
    let companions = companions.filter(|(_, leader)| leader.read(class).is_null()).map(|(place, _)| place);
    let empty = SLOTS.0.iter().map(|entry| entry.place).chain(companions).filter(|place| place.read(class).is_null());
    let functions = Vec::from_iter(empty.map(|place| (place, inherited(class, base, &ancestors, place))));
    if class.is_heap_type() {
        Table::embed_all(class);
    }
    functions.into_iter().for_each(|(place, function)| place.write(class, function));
    if class.has_flag(flags::DISALLOW_INSTANTIATION) || NEW.read(class).is_null() {
        NEW.write(class, null());
        class.set_flag(flags::DISALLOW_INSTANTIATION, true);
    }
    if HASH.read(class).is_null() {
        HASH.write(class, PyObject_HashNotImplemented as _);
    }
    let (empty, filled): (Vec<_>, Vec<_>) = SLOTS.0.iter().partition(|entry| entry.place.read(class).is_null());
    empty.into_iter().chain(filled).for_each(|entry| follow(class, entry));
    class.set_flag(flags::KEYED, ITEM.read(class).is_null());
    class.record_defined_slots(vm);
}

/// Makes the value slots of `entry` do what its C slot does.
pub unsafe fn follow(class: &Type, entry: &CSlot) {
    let function = entry.place.read(class);
    let binding = Binding::of(function).filter(|binding| binding.adapter() == entry.adapter);
    for &slot in entry.trampolines {
        match binding.map(Binding::class) {
            // The special methods say what these do.
            Some(None) => {}
            _ if function == PyObject_HashNotImplemented as _ => {}
            _ if function.is_null() && class.dispatches_entry(slot) => {}

            Some(Some(builtin)) if class.is_subtype(builtin) => class.copy_slot(slot, builtin),
            _ if function.is_null() || function == entry.place.read(Object::class()) => {
                class.copy_slot(slot, Object::class())
            }
            _ => class.set_slot(slot),
        }
    }
}
