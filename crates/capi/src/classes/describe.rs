//! Filling a class's C slots from its value slots, when C first meets it and whenever they change.

use super::adapters::{Dispatch, gather};
use super::place::*;
use super::table::SLOTS;
use crate::allocators::PyObject_Free;
use crate::boundary::*;
use crate::memory::{PyObject_GC_Del, PyType_GenericAlloc};
use crate::objects::{PyObject_GenericGetAttr, PyObject_GenericSetAttr};
use krait_runtime::class::{flags, slot};
use krait_runtime::object::{Header, Visitor};
use krait_runtime::types::{FrozenSet, MemoryView, Property, Range, Set};

/// Describes the classes that C can meet without their being exposed: by their symbols, or through a static object.
pub fn describe_core_classes(vm: &Vm) {
    // SAFETY: the runtime passes a complete class.
    _ = krait_runtime::exposure::DESCRIBE_CLASS.set(|vm, class| unsafe { describe(vm, class) });
    let named = [
        Type::class(),
        Int::class(),
        Bool::class(),
        Float::class(),
        Complex::class(),
        Str::class(),
        Bytes::class(),
        ByteArray::class(),
        MemoryView::class(),
        Tuple::class(),
        List::class(),
        Dict::class(),
        Set::class(),
        FrozenSet::class(),
        Slice::class(),
        Range::class(),
        Module::class(),
        Property::class(),
    ];
    let singletons = [Value::none(), Value::not_implemented(), Value::ellipsis()];
    named.into_iter().chain(exception_classes()).for_each(|class| class.describe_to_c(vm));
    singletons.iter().for_each(|singleton| singleton.class().describe_to_c(vm));
}

pub unsafe fn describe(vm: &Vm, class: &Type) {
    let is_builtin = class.info().spec.is_some();
    if is_builtin {
        describe_builtin(class);
    } else if class.is_heap_type() {
        Table::embed_all(class);
    }
    let Some(base) = class.base() else { return describe_object() };
    base.describe_to_c(vm);
    for entry in SLOTS.0 {
        let (place, mut value_slots) = (entry.place, entry.trampolines.iter().copied());
        let has_fallback = place == GET_ATTRIBUTE && !is_builtin && class.slot(slot::__getattr__).is_some();
        if value_slots.clone().all(|slot| class.has_entry(slot)) && !place.read(class).is_null() {
            continue;
        }
        let function = if value_slots.all(|slot| class.function_for(slot) == base.function_for(slot)) && !has_fallback {
            place.read(base)
        } else {
            entry.adapters[usize::from(!is_builtin)]
        };
        // A class that C defines keeps a slot that has no trampoline, because another has precedence or it is generic.
        if ORIGINALS.read(class).is_null()
            || place.read(class).is_null()
            || entry.trampolines.iter().any(|&slot| class.dispatches_entry(slot))
        {
            place.write(class, function);
            if place == GET_BUFFER {
                let is_adapter = entry.adapters.contains(&function);
                RELEASE_BUFFER
                    .write(class, if is_adapter { crate::buffers::take_back as _ } else { RELEASE_BUFFER.read(base) });
            }
        }
    }
    if class.has_flag(flags::DISALLOW_INSTANTIATION) {
        NEW.write(class, null());
    }
    [TRAVERSE, CLEAR].into_iter().for_each(|place| place.inherit(class, base));
    if FREE.read(class).is_null() && class.has_flag(flags::HAVE_GC) && !base.has_flag(flags::HAVE_GC) {
        FREE.write(class, PyObject_GC_Del as _);
    }
    FREE.inherit(class, base);
    if ORIGINALS.read(class).is_null() {
        ALLOC.write(class, PyType_GenericAlloc as _);
    }
    ALLOC.inherit(class, base);
}

/// A tuple that all interpreters can share, because it and its items are immortal and outside their heaps.
fn shared_tuple<'a>(classes: impl Iterator<Item = &'a Type> + Clone) -> *const c_void {
    let start = [Header::IMMORTAL.into(), Tuple::class().as_value().raw().0, classes.clone().count() as u64, u64::MAX];
    let words: Vec<_> = start.into_iter().chain(classes.map(|class| class.as_value().raw().0)).collect();
    words.leak().as_mut_ptr().cast()
}

unsafe fn describe_builtin(class: &Type) {
    unsafe extern "C" fn traverse(
        object: Ptr,
        visit: unsafe extern "C" fn(Ptr, *mut c_void) -> c_int,
        context: *mut c_void,
    ) -> c_int {
        let mut outcome = 0;
        let mut forward = |referent: &Header| {
            if outcome == 0 {
                outcome = visit(std::ptr::from_ref(referent).cast_mut(), context);
            }
        };
        Dispatch(false)
            .class((*object).class())
            .info()
            .layout
            .trace
            .inspect(|trace| trace(&*object, &mut Visitor(&mut forward)));
        outcome
    }
    unsafe extern "C" fn clear(object: Ptr) -> c_int {
        Dispatch(false).class((*object).class()).info().layout.clear.inspect(|clear| clear(&*object));
        0
    }
    BASES.write(class, shared_tuple(class.base().into_iter()));
    MRO.write(class, shared_tuple(std::iter::successors(Some(class), |class| class.base())));
    if class.has_flag(flags::HAVE_GC) {
        TRAVERSE.write(class, traverse as _);
        CLEAR.write(class, clear as _);
    }
}

/// `object` fills no value slots, so its C slots call its special methods.
unsafe fn describe_object() {
    unsafe fn special(vm: &Vm, name: &Str, this: Ptr, args: Args) -> PyResult {
        vm.call_unbound_args(&Object::class().lookup(vm, name).unwrap_or_default(), &*Arg::from_c(vm, this)?, args)
    }
    unsafe extern "C" fn repr(this: Ptr) -> Ptr {
        from_c(|vm| Object::default_repr(vm, &*Arg::from_c(vm, this)?))
    }
    unsafe extern "C" fn str(this: Ptr) -> Ptr {
        from_c(|vm| vm.repr(&*Arg::from_c(vm, this)?))
    }
    unsafe extern "C" fn hash(this: Ptr) -> i64 {
        krait_runtime::ops::hash_address(this.addr() as u64)
    }
    unsafe extern "C" fn compare(this: Ptr, other: Ptr, op: usize) -> Ptr {
        from_c(|vm| {
            special(vm, &vm.intern(slot::COMPARISON_NAMES[op & 7]), this, Args::new(&[Arg::from_c(vm, other)?.clone()]))
        })
    }
    unsafe extern "C" fn init(this: Ptr, positional: Ptr, keywords: Ptr) -> c_int {
        from_c(|vm| {
            let arguments = gather(vm, FromC::from_c(vm, positional)?, FromC::from_c(vm, keywords)?)?;
            special(vm, name!(vm, "__init__"), this, arguments.args()).map(drop)
        })
    }
    unsafe extern "C" fn new(class: Ptr, positional: Ptr, keywords: Ptr) -> Ptr {
        from_c(|vm| {
            let arguments = gather(vm, FromC::from_c(vm, positional)?, FromC::from_c(vm, keywords)?)?;
            Object::construct(vm, Of::<Type>::from_c(vm, class)?, arguments.args())
        })
    }
    let slots: [(Place, *const c_void); _] = [
        (REPR, repr as _),
        (STR, str as _),
        (HASH, hash as _),
        (COMPARE, compare as _),
        (INIT, init as _),
        (NEW, new as _),
        (GET_ATTRIBUTE, PyObject_GenericGetAttr as _),
        (SET_ATTRIBUTE, PyObject_GenericSetAttr as _),
        (FREE, PyObject_Free as _),
        (ALLOC, PyType_GenericAlloc as _),
    ];
    slots.into_iter().for_each(|(place, function)| place.write(Object::class(), function));
}
