//! `PyType_Ready`: making a class of a type object that C has filled in.

use super::descriptors::{self, AccessorDef, MemberDef};
use super::functions::{MethodDef, split_doc};
use super::place::*;
use super::power::PowerWrapper;
use super::table::{CSlot, SLOTS};
use super::trampolines::Originals;
use crate::boundary::*;
use crate::objects::{PyObject_GenericGetAttr, PyObject_GenericSetAttr, PyObject_HashNotImplemented};
use krait_runtime::class::instance::{DictPlace, InstanceLayout};
use krait_runtime::class::{Layout, SlotCall, TypeInfo, flags};
use krait_runtime::native::{NativeFunction, WrapperDescriptor};
use krait_runtime::object::{Header, Visitor, lifecycle};

pub type Traverse = unsafe extern "C" fn(Ptr, unsafe extern "C" fn(Ptr, *mut c_void) -> c_int, *mut c_void) -> c_int;
type Dealloc = unsafe extern "C" fn(Ptr);

pub unsafe fn traverse_with(traverse: Traverse, object: Ptr, visitor: &mut Visitor) {
    unsafe extern "C" fn visit(referent: Ptr, visitor: *mut c_void) -> c_int {
        referent.as_ref().inspect(|referent| ((*visitor.cast::<Visitor>()).0)(referent));
        0
    }
    traverse(object, visit, std::ptr::from_mut(visitor).cast());
}

/// The nearest function at `place`. A subclass that C has never seen has none of its own.
unsafe fn nearest<F: Copy>(place: Place, object: &Header) -> Option<F> {
    std::iter::successors(Some(object.class()), |class| class.base()).find_map(|class| place.function(class))
}

/// The collector has already visited the class of an instance of a heap type, and `tp_traverse` will again.
unsafe fn trace(object: &Header, visitor: &mut Visitor) {
    let Some(traverse) = nearest(TRAVERSE, object) else { return };
    let mut class = Some(object.class().object().header()).filter(|_| object.class().is_heap_type());
    let mut filter = |referent: &Header| {
        if class.take_if(|class| std::ptr::eq(*class, referent)).is_none() {
            (visitor.0)(referent);
        }
    };
    traverse_with(traverse, std::ptr::from_ref(object).cast_mut(), &mut Visitor(&mut filter));
}

unsafe fn clear(object: &Header) {
    nearest::<unsafe extern "C" fn(*const Header) -> c_int>(CLEAR, object).inspect(|clear| _ = clear(object));
}

/// Finishes what [`lifecycle::dealloc_instance`] has begun. Only a heap type's `tp_dealloc` releases the class.
unsafe extern "C" fn dealloc_base(object: Ptr) {
    let class = (*object).class();
    class.describe_to_c(Vm::current());
    let mut ancestors = std::iter::successors(Some(class), |class| class.base());
    let base =
        ancestors.find(|class| !std::ptr::fn_addr_eq(class.raw().dealloc, lifecycle::dealloc_instance as Dealloc));
    let base = base.unwrap_or(Object::class());
    let _class = (!base.is_heap_type()).then(|| owned(pointer(&class.as_value())));
    if base.info().spec.is_some() {
        if let DictPlace::Native(offset) = class.info().instances.dict
            && offset >= base.raw().basic_size as usize
        {
            krait_runtime::class::instance::slot_at(&*object, offset).set(None);
        }
        crate::memory::PyObject_GC_Track(object);
    }
    (base.raw().dealloc)(object);
}

/// Completes the sizes, flags and layout from those of the base.
unsafe fn lay_out(vm: &Vm, class: &Type, base: &Type) -> PyResult<()> {
    let (raw, inherited) = (&mut *class.raw_pointer(), base.raw());
    let or_inherited = |own: &mut isize, inherited: isize| *own = if *own == 0 { inherited } else { *own };
    or_inherited(&mut raw.basic_size, inherited.basic_size);
    or_inherited(&mut raw.item_size, inherited.item_size);
    or_inherited(&mut raw.dict_offset, inherited.dict_offset);
    or_inherited(&mut raw.weaklist_offset, inherited.weaklist_offset);
    if raw.basic_size < inherited.basic_size {
        raise!(vm, TypeError, "tp_basicsize for type '{}' is too small for base '{}'", class.name(), base.name());
    }
    let own_kind = if class.has_flag(flags::SEQUENCE | flags::MAPPING) { flags::SEQUENCE | flags::MAPPING } else { 0 };
    let weak = if raw.weaklist_offset > 0 { flags::WEAKREF } else { 0 };
    raw.flags.update(|own| own | weak | flags::READYING | inherited.flags.get() & flags::INHERITED & !own_kind);
    let dict = match usize::try_from(raw.dict_offset) {
        Ok(offset @ 1..) => DictPlace::Native(offset),
        _ if class.has_flag(flags::MANAGED_DICT) || base.has_flag(flags::MANAGED_DICT) => DictPlace::BlockEnd,
        _ => base.info().instances.dict,
    };
    if DEALLOC.read(class).is_null() {
        raw.dealloc = if class.is_heap_type() { lifecycle::dealloc_instance } else { inherited.dealloc };
    }
    let native = base.info().layout;
    let has_own_fields = raw.basic_size > inherited.basic_size;
    let layout = Layout {
        size: if has_own_fields { raw.basic_size as usize } else { native.size },
        item_size: raw.item_size as usize,
        trace: Some(trace),
        clear: Some(clear),
        foreign_dealloc: Some(dealloc_base),
        ..native
    };
    let info = TypeInfo::dynamic(layout, InstanceLayout::new(dict, base.info().instances.slots.clone()));
    let unused = std::mem::replace(&mut raw.info, Box::into_raw(info));
    drop((!unused.is_null()).then(|| Box::from_raw(unused.cast_mut())));
    Ok(())
}

/// The slots that the class implements itself. The generic ones need no trampoline, and are quicker without.
unsafe fn own_slots(class: &Type, base: &Type) -> Vec<&'static CSlot> {
    let is_own = |entry: &&CSlot| {
        let function = entry.place.read(class);
        let generic: [*const c_void; _] = [PyObject_GenericGetAttr as _, PyObject_GenericSetAttr as _];
        let is_inherited = generic.contains(&function) && function == entry.place.read(base);
        !function.is_null() && !is_inherited && function != PyObject_HashNotImplemented as _
    };
    SLOTS.0.iter().filter(is_own).collect()
}

unsafe fn namespace(vm: &Vm, class: &Type, slots: &[&CSlot]) -> PyResult<Ref<Dict>> {
    let dict = class.raw().dict.take().unwrap_or_else(|| Dict::new(vm));
    let supply = |name: &Str, value: Value| dict.setdefault(vm, &name.as_value(), &value).map(drop);
    for call in slots.iter().rev().flat_map(|entry| entry.trampolines).copied().flat_map(SlotCall::all_for) {
        match call.name {
            "__new__" => supply(name!(vm, "__new__"), NativeFunction::constructor(vm, class).into())?,
            name => {
                let special = PowerWrapper::named(class, name).map(|wrapper| wrapper.into_value(vm));
                supply(&vm.intern(name), special.unwrap_or_else(|| WrapperDescriptor::new(vm, class, call).into()))?;
            }
        }
    }
    if HASH.read(class) == PyObject_HashNotImplemented as _ {
        supply(name!(vm, "__hash__"), Value::none())?;
    }
    for method in MethodDef::all(METHODS.read(class).cast()) {
        if method.replaces_wrapper() {
            dict.remove(vm, method.name(vm).as_value())?;
        }
        supply(&method.name(vm), descriptors::for_method(vm, class, method))?;
    }
    for member in MemberDef::all(MEMBERS.read(class).cast()) {
        let (name, descriptor) = descriptors::for_member(vm, class, member)?;
        supply(&name, descriptor)?;
    }
    for accessor in entries(ACCESSORS.read(class).cast::<AccessorDef>(), |accessor| accessor.name.is_null()) {
        let (name, descriptor) = descriptors::for_accessor(vm, class, accessor)?;
        supply(&name, descriptor)?;
    }
    let name = class.name().rsplit('.').next().unwrap_or_default();
    supply(name!(vm, "__doc__"), split_doc(name, DOC.read(class).cast()).1.into_value(vm))?;
    Ok(dict)
}

/// Gives a type object that is not ready its class, base and flags, which C may have left out.
unsafe fn settle(vm: &Vm, object: *mut Obj<Type>) -> PyResult<&'static Type> {
    let class: &Type = &*object;
    let base = BASE.read(class).cast::<Obj<Type>>().as_ref().unwrap_or(Object::class().object());
    ready(vm, std::ptr::from_ref(base).cast_mut())?;
    base.describe_to_c(vm);
    if BASE.read(class).is_null() {
        BASE.write(class, pointer(&base.as_value()).cast());
    }
    let [count, metaclass] = &mut *object.cast::<[u64; 2]>();
    if *metaclass == 0 {
        *metaclass = base.class().as_value().raw().0;
    }
    if !class.is_heap_type() {
        *count = Header::IMMORTAL.into();
        let is_abstract = NEW.read(class).is_null() && base.is(Object::class());
        class
            .raw()
            .flags
            .update(|own| own | flags::IMMUTABLE | if is_abstract { flags::DISALLOW_INSTANTIATION } else { 0 });
    }
    Ok(base)
}

pub unsafe fn ready(vm: &Vm, object: *mut Obj<Type>) -> PyResult<()> {
    let class: &Type = &*object;
    if class.has_flag(flags::READY) {
        return Ok(());
    }
    let base = settle(vm, object)?;
    lay_out(vm, class, base)?;
    if class.has_flag(flags::DISALLOW_INSTANTIATION) {
        NEW.write(class, null());
    }
    let slots = own_slots(class, base);
    let originals: Originals = slots.iter().map(|entry| (entry.place, entry.place.read(class))).collect();
    ORIGINALS.write(class, Box::into_raw(Box::new(originals)).cast());
    // Without its allocator the class counts as unknown to C, which keeps its C slots as they are for now.
    let allocate = ALLOC.read(class);
    ALLOC.write(class, null());
    let bases = class.raw().bases.get().unwrap_or_else(|| vm.new_tuple([base.to_value()]));
    class.make_ready(vm, bases, namespace(vm, class, &slots)?)?;
    slots.iter().flat_map(|entry| entry.trampolines).for_each(|&trampoline| class.set_slot(trampoline));
    if NEW.read(class).is_null() && base.has_flag(flags::DISALLOW_INSTANTIATION) {
        class.set_flag(flags::DISALLOW_INSTANTIATION, true);
    }
    class.set_flag(flags::KEYED, SEQUENCE.at(24).read(class).is_null() && SEQUENCE.at(24).read(base).is_null());
    if CALL.read(class).is_null() && base.has_flag(flags::HAVE_VECTORCALL) {
        class.set_flag(flags::HAVE_VECTORCALL, true);
    }
    VECTORCALL_OFFSET.inherit(class, base);
    ALLOC.write(class, allocate);
    super::describe::describe(vm, class);
    [class.bases(vm), class.mro(vm)].iter().for_each(|classes| _ = lend(vm, classes));
    Ok(())
}

c_api! { vm =>
    fn PyType_Ready(class: *mut Obj<Type>) -> () { ready(vm, class) }
}
