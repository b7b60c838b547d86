//! `PyType_Ready`: making a class of a type object that C has filled in.

use super::descriptors::{self, AccessorDef};
use super::functions::MethodDef;
use super::inherit::{inherit_slots, record_original};
use super::place::*;
use super::power::PowerWrapper;
use super::table::{CSlot, SLOTS};
use crate::boundary::*;
use crate::objects::PyObject_HashNotImplemented;
use krait_runtime::class::instance::{DictPlace, InstanceLayout};
use krait_runtime::class::{Layout, SlotCall, TypeInfo, flags};
use krait_runtime::native::{NativeFunction, WrapperDescriptor, split_doc};
use krait_runtime::object::{Header, Visitor, lifecycle};

pub type Traverse = unsafe extern "C" fn(Ptr, unsafe extern "C" fn(Ptr, *mut c_void) -> c_int, *mut c_void) -> c_int;
type Dealloc = unsafe extern "C" fn(Ptr);

pub unsafe fn traverse_with(traverse: Traverse, object: Ptr, visitor: &mut Visitor) {
    unsafe extern "C" fn visit(referent: Ptr, visitor: *mut c_void) -> c_int {
        referent.as_ref().inspect(|referent| (*visitor.cast::<Visitor>()).visit_object(referent));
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
            visitor.visit_object(referent);
        }
    };
    traverse_with(traverse, std::ptr::from_ref(object).cast_mut(), &mut Visitor::Other(&mut filter));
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
    if let DictPlace::Native(offset) = class.info().instances.dict
        && offset >= base.raw().basic_size as usize
    {
        krait_runtime::class::instance::slot_at(&*object, offset).set(None);
    }
    let is_owner = |class: &&Type| class.has_flag(flags::HAVE_GC) && !class.is(base);
    for owner in std::iter::successors(Some(class), |class| class.base()).take_while(is_owner) {
        super::members::clear(object, owner.own_members());
    }
    if base.is(Object::class()) {
        return dealloc_plain(object);
    }
    crate::memory::PyObject_GC_Track(object);
    (base.raw().dealloc)(object);
}

/// `tp_dealloc` of a class that has none. Its memory need not be ours.
unsafe extern "C" fn dealloc_plain(object: Ptr) {
    nearest::<Dealloc>(FREE, &*object).inspect(|free| free(object));
}

/// Completes the sizes, flags and layout from those of the base.
unsafe fn lay_out(vm: &Vm, class: &Type, base: &Type) -> PyResult<()> {
    let (raw, inherited) = (&mut *class.raw_pointer(), base.raw());
    let or_inherited = |own: &mut isize, inherited: isize| *own = if *own == 0 { inherited } else { *own };
    or_inherited(&mut raw.item_size, inherited.item_size);
    or_inherited(&mut raw.dict_offset, inherited.dict_offset);
    or_inherited(&mut raw.weaklist_offset, inherited.weaklist_offset);
    raw.basic_size = raw.basic_size.max(inherited.basic_size);
    for (what, offset) in [("weaklist offset", raw.weaklist_offset), ("dict offset", raw.dict_offset)] {
        let size = raw.basic_size;
        if offset + size_of::<Ptr>() as isize > size {
            raise!(
                vm,
                TypeError,
                "{what} {offset} is out of bounds for type '{}' (tp_basicsize is {size})",
                class.name()
            );
        }
    }
    if class.has_flag(flags::HAVE_GC) && TRAVERSE.read(class).is_null() && !base.has_flag(flags::HAVE_GC) {
        raise!(vm, SystemError, "type {} has the Py_TPFLAGS_HAVE_GC flag but has no traverse function", class.name());
    }
    let own_kind = if class.has_flag(flags::SEQUENCE | flags::MAPPING) { flags::SEQUENCE | flags::MAPPING } else { 0 };
    let weak = if raw.weaklist_offset > 0 { flags::WEAKREF } else { 0 };
    raw.flags.update(|own| own | weak | flags::READYING | inherited.flags.get() & flags::INHERITED & !own_kind);
    if class.has_flag(flags::WEAKREF) && raw.weaklist_offset == 0 {
        raw.weaklist_offset = MANAGED_WEAK_LIST;
    }
    // The struct that C declares knows nothing of the storage word in the instances of a Python class.
    let dict = match usize::try_from(raw.dict_offset) {
        Ok(offset @ 1..) => DictPlace::Native(offset),
        _ if class.has_flag(flags::MANAGED_DICT) || raw.dict_offset < 0 => {
            raw.flags.update(|own| own | flags::MANAGED_DICT);
            raw.dict_offset = -1;
            DictPlace::BlockEnd
        }
        _ => base.info().instances.dict,
    };
    if DEALLOC.read(class).is_null() {
        raw.dealloc = match () {
            () if class.is_heap_type() => lifecycle::dealloc_instance,
            () if base.is(Object::class()) => dealloc_plain,
            () => inherited.dealloc,
        };
    }
    // A class may have the struct of a built-in base other than the first, as NumPy's floats do.
    let bases = raw.bases.get().unwrap_or_else(|| vm.new_tuple([]));
    let layouts = [base].into_iter().chain(bases.iter().filter_map(Value::downcast::<Type>).map(|base| &**base));
    let is_builtin = |layout: &Layout| layout.owner != Object::TYPE && layout.size <= raw.basic_size as usize;
    let native = layouts.map(|base| base.info().layout).find(is_builtin).unwrap_or(base.info().layout);
    let has_own_fields = raw.basic_size > inherited.basic_size;
    let layout = Layout {
        size: if has_own_fields { raw.basic_size as usize } else { base.info().layout.size },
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

/// `tp_weaklistoffset` when the instances have no field for weak references.
const MANAGED_WEAK_LIST: isize = -32;

/// The slots that the class implements itself.
unsafe fn own_slots(class: &Type) -> Vec<&'static CSlot> {
    let is_own = |entry: &&CSlot| ![null(), PyObject_HashNotImplemented as _].contains(&entry.place.read(class));
    SLOTS.0.iter().filter(is_own).collect()
}

/// The class's dict, with the special methods for its slots.
unsafe fn namespace(vm: &Vm, class: &Type, base: &Type, slots: &[&CSlot]) -> PyResult<Ref<Dict>> {
    let dict = class.raw().dict.take().unwrap_or_else(|| Dict::new(vm));
    let supply = |name: &Str, value: Value| dict.setdefault(vm, &name.as_value(), &value).map(drop);
    // Subclasses are quicker if they need not look through a wrapper to find that it does what `object` does.
    let is_plain = |place: Place| [base, Object::class()].iter().all(|other| place.read(other) == place.read(class));
    let wrapped = slots.iter().rev().filter(|entry| !is_plain(entry.place));
    for call in wrapped.flat_map(|entry| entry.trampolines).copied().flat_map(SlotCall::all_for) {
        match call.name {
            "__new__" => supply(name!(vm, "__new__"), NativeFunction::constructor(vm, class).into())?,
            name => {
                let special = PowerWrapper::named(class, name).map(|wrapper| wrapper.into_value(vm));
                supply(&vm.intern(name), special.unwrap_or_else(|| WrapperDescriptor::new(vm, class, call).into()))?;
            }
        }
    }
    if !is_plain(RELEASE_BUFFER) && !RELEASE_BUFFER.read(class).is_null() {
        let method = krait_runtime::native::MethodDescriptor::new(vm, class, &crate::buffers::RELEASE_METHOD);
        supply(name!(vm, "__release_buffer__"), method.into())?;
    }
    if HASH.read(class) == PyObject_HashNotImplemented as _ {
        supply(name!(vm, "__hash__"), Value::none())?;
    } else if !HASH.read(class).is_null() && is_plain(HASH) {
        supply(name!(vm, "__hash__"), Object::class().lookup(vm, name!(vm, "__hash__")).unwrap_or_default())?;
    }
    Ok(dict)
}

/// Adds the methods and attributes. They fill no slots, whatever their names.
unsafe fn add_members(vm: &Vm, class: &Type) -> PyResult<()> {
    let dict = class.dict(vm);
    let supply = |name: &Str, value: Value| dict.setdefault(vm, &name.as_value(), &value).map(drop);
    for method in MethodDef::all(METHODS.read(class).cast()) {
        if method.replaces_wrapper() {
            dict.remove(vm, method.name(vm).as_value())?;
        }
        supply(&method.name(vm), descriptors::for_method(vm, class, method)?)?;
    }
    for member in super::members::all(MEMBERS.read(class).cast()) {
        let (name, descriptor) = descriptors::for_member(vm, class, member)?;
        supply(&name, descriptor)?;
    }
    for accessor in entries(ACCESSORS.read(class).cast::<AccessorDef>(), |accessor| accessor.name.is_null()) {
        let (name, descriptor) = descriptors::for_accessor(vm, class, accessor)?;
        supply(&name, descriptor)?;
    }
    supply(name!(vm, "__doc__"), split_doc(class.name(), &class.c_doc().unwrap_or_default()).1.into_value(vm))
}

/// Whether the object lies in the data of a program or library.
unsafe fn is_static(object: *const Obj<Type>) -> bool {
    libc::dladdr(object.cast(), &mut std::mem::zeroed()) != 0
}

/// Gives a type object that is not ready its class, base and flags, which C may have left out.
unsafe fn settle(vm: &Vm, object: *mut Obj<Type>) -> PyResult<&'static Type> {
    let class: &Type = &*object;
    if class.raw().name.is_null() {
        raise!(vm, SystemError, "Type does not define the tp_name field.");
    }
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
    ready(vm, RawValue(*metaclass).pointer().cast())?;
    // Cython passes a static class with several bases off as a heap type.
    if !class.is_heap_type() || class.raw().info.is_null() && is_static(object) {
        *count = Header::IMMORTAL.into();
        let is_abstract = NEW.read(class).is_null() && base.is(Object::class());
        let refusal = if is_abstract { flags::DISALLOW_INSTANTIATION } else { 0 };
        class.raw().flags.update(|own| own & !flags::HEAP_TYPE | flags::IMMUTABLE | refusal);
    }
    if class.has_flag(flags::DISALLOW_INSTANTIATION) {
        NEW.write(class, null());
    }
    Ok(base)
}

pub unsafe fn ready(vm: &Vm, object: *mut Obj<Type>) -> PyResult<()> {
    let class: &Type = &*object;
    if class.has_flag(flags::READY | flags::READYING) {
        return Ok(());
    }
    let base = settle(vm, object)?;
    lay_out(vm, class, base)?;
    let slots = own_slots(class);
    slots.iter().for_each(|entry| record_original(vm, class, entry.place, entry.place.read(class)));
    // Without its allocator the class counts as unknown to C, which keeps its C slots as they are for now.
    ALLOC.inherit(class, base);
    let allocate = ALLOC.read(class);
    ALLOC.write(class, null());
    let bases = class.raw().bases.get().unwrap_or_else(|| vm.new_tuple([base.to_value()]));
    class.make_ready(vm, bases, namespace(vm, class, base, &slots)?)?;
    inherit_slots(vm, class, base);
    super::describe::finish(vm, class, base, allocate);
    add_members(vm, class)
}

c_api! { vm =>
    fn PyType_Ready(class: *mut Obj<Type>) -> () { ready(vm, class) }
}
