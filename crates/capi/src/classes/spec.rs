//! `PyType_FromSpec` and its relatives.

use super::members;
use super::place::*;
use super::ready::ready;
use super::table::place_of;
use crate::boundary::*;
use krait_runtime::class::instance::DictPlace;
use krait_runtime::class::{Additions, flags};
use krait_runtime::native::PyMemberDef;

/// `PyType_Spec`.
#[repr(C)]
pub struct Spec {
    pub name: *const c_char,
    /// If negative, how much to add to the base's.
    pub basic_size: c_int,
    pub item_size: c_int,
    pub flags: u32,
    pub slots: *const SpecSlot,
}

#[repr(C)]
pub struct SpecSlot {
    pub id: c_int,
    pub contents: *const c_void,
}

/// The alignment of the data that a negative size adds.
const DATA_ALIGNMENT: usize = 16;

impl Spec {
    unsafe fn slots(&self) -> impl Iterator<Item = (Option<Place>, *const c_void)> {
        entries(self.slots, |slot| slot.id == 0).map(|slot| (place_of(slot.id), slot.contents))
    }

    unsafe fn bases(&self, vm: &Vm, given: Ptr) -> PyResult<Ref<Tuple>> {
        let in_slot =
            |wanted| self.slots().find(|(place, _)| *place == Some(wanted)).map(|(_, bases)| bases.cast_mut().cast());
        let bases = Some(given).filter(|given| !given.is_null()).or(in_slot(BASES)).or(in_slot(BASE));
        let bases = bases.unwrap_or(pointer(&Object::class().as_value()));
        // A static type that is not ready may not have a class yet.
        if bases.cast::<Ptr>().add(1).read().is_null() {
            ready(vm, bases.cast())?;
        }
        let bases = Arg::from_c(vm, bases)?.clone().into_ref().unwrap_or_else(|only| vm.new_tuple([only]));
        bases.iter().filter(|base| base.is_a::<Type>()).try_for_each(|base| ready(vm, pointer(base).cast()))?;
        Ok(bases)
    }
}

/// The size that C takes the instances of a class to have: CPython keeps their attributes before them.
fn visible_size(class: &Type) -> usize {
    match (class.raw().basic_size as usize, class.info().instances.dict) {
        (size, DictPlace::Inline(word)) if word + size_of::<Ptr>() == size => word,
        (size, _) => size,
    }
}

/// Where the data that a class with a negative size adds to `base` begins.
pub fn data_offset(base: &Type) -> usize {
    (base.raw().basic_size as usize).next_multiple_of(DATA_ALIGNMENT)
}

impl Spec {
    unsafe fn only(&self, vm: &Vm, wanted: Place, name: &str) -> PyResult<*const c_void> {
        let mut given = self.slots().filter(|(place, _)| *place == Some(wanted));
        match (given.next(), given.next()) {
            (first, None) => Ok(first.map_or(null(), |(_, contents)| contents)),
            _ => raise!(vm, SystemError, "Multiple {name} slots are not supported."),
        }
    }

    /// The members, with offsets from the start of the object.
    unsafe fn members(&self, vm: &Vm, base: &Type) -> PyResult<Vec<PyMemberDef>> {
        let absolute = |member: &PyMemberDef| match member.flags & members::RELATIVE_OFFSET {
            0 => Ok(*member),
            _ if self.basic_size > 0 => raise!(vm, SystemError, "With Py_RELATIVE_OFFSET, basicsize must be negative."),
            _ if !(0..-self.basic_size as isize).contains(&member.offset) => {
                raise!(vm, SystemError, "Member offset out of range (0..-basicsize)")
            }
            flag => Ok(PyMemberDef {
                offset: member.offset + data_offset(base) as isize,
                flags: member.flags ^ flag,
                ..*member
            }),
        };
        members::all(self.only(vm, MEMBERS, "Py_tp_members")?.cast()).map(absolute).collect()
    }

    fn size(&self, vm: &Vm, name: &str, base: &Type) -> PyResult<usize> {
        let has_items_at_end = (u64::from(self.flags) | base.raw().flags.get()) & flags::ITEMS_AT_END != 0;
        match self.basic_size.unsigned_abs() as usize {
            size if self.basic_size > 0 && size < visible_size(base) => {
                let (base, needed) = (base.name(), visible_size(base));
                raise!(
                    vm,
                    TypeError,
                    "tp_basicsize for type '{name}' ({size}) is too small for base '{base}' ({needed})"
                )
            }
            size if self.basic_size >= 0 => Ok(size),
            _ if base.raw().item_size != 0 && !has_items_at_end => {
                raise!(vm, SystemError, "Cannot extend variable-size class without Py_TPFLAGS_ITEMS_AT_END.")
            }
            extra => Ok(data_offset(base) + extra.next_multiple_of(DATA_ALIGNMENT)),
        }
    }
}

/// Takes out the member that only declares an offset.
unsafe fn take_offset(vm: &Vm, members: &mut Vec<PyMemberDef>, name: &CStr) -> PyResult<isize> {
    let Some(position) = members.iter().position(|member| CStr::from_ptr(member.name) == name) else { return Ok(0) };
    let (member, name) = (members.remove(position), name.to_string_lossy());
    match (member.kind, member.flags) {
        (members::SIZE, PyMemberDef::READ_ONLY) => Ok(member.offset),
        (members::SIZE, _) => {
            raise!(vm, SystemError, "flags for {name} must be Py_READONLY or (Py_READONLY | Py_RELATIVE_OFFSET)")
        }
        _ => raise!(vm, SystemError, "type of {name} must be Py_T_PYSSIZET"),
    }
}

/// A class can be immutable only if all that it derives from is.
pub fn check_immutable(vm: &Vm, name: &str, ancestors: &[Value]) -> PyResult<()> {
    match ancestors.iter().filter_map(Value::downcast::<Type>).find(|class| !class.has_flag(flags::IMMUTABLE)) {
        Some(base) => raise!(vm, TypeError, "Creating immutable type {name} from mutable base {}", base.full_name(vm)),
        None => Ok(()),
    }
}

unsafe fn metaclass_for(vm: &Vm, given: Option<Of<Type>>, bases: &[Value]) -> PyResult<Ref<Type>> {
    let metaclass = Type::most_derived_metaclass(vm, given.map_or(Type::class(), |given| given), bases)?;
    if !metaclass.derives_from::<Type>() {
        raise!(vm, TypeError, "Metaclass '{}' is not a subclass of 'type'.", vm.repr(metaclass.as_value())?);
    }
    metaclass.describe_to_c(vm);
    if ![null(), NEW.read(Type::class())].contains(&NEW.read(&metaclass)) {
        raise!(vm, TypeError, "Metaclasses with custom tp_new are not supported.");
    }
    Ok(metaclass)
}

unsafe fn create(
    vm: &Vm,
    metaclass: Option<Of<Type>>,
    module: Option<Arg>,
    spec: &Spec,
    bases: Ptr,
) -> PyResult<Ref<Type>> {
    let Some(full_name) = Option::<Utf8>::from_c(vm, spec.name)? else {
        raise!(vm, SystemError, "Type spec does not define the name field.");
    };
    let (bases, doc) = (spec.bases(vm, bases)?, spec.only(vm, DOC, "Py_tp_doc")?);
    if u64::from(spec.flags) & flags::IMMUTABLE != 0 {
        check_immutable(vm, full_name, &bases)?;
    }
    let (metaclass, base) = (metaclass_for(vm, metaclass, &bases)?, Type::best_base(vm, &bases)?);
    let (mut foreign_members, size) = (spec.members(vm, base)?, spec.size(vm, full_name, base)?);
    let dict_offset = take_offset(vm, &mut foreign_members, c"__dictoffset__")?;
    let weaklist_offset = take_offset(vm, &mut foreign_members, c"__weaklistoffset__")?;
    let vectorcall_offset = take_offset(vm, &mut foreign_members, c"__vectorcalloffset__")?;
    let class = Type::allocate(vm, &metaclass, base, &Additions { foreign_members, ..Additions::default() })?;
    let (module_name, name) =
        full_name.rsplit_once('.').map_or((None, full_name), |(module, name)| (Some(module), name));
    let name = vm.new_str(name);
    class.rename(vm, &name)?;
    class.set_c_name(vm, full_name)?;
    if let Some(fields) = class.heap_fields() {
        fields.qualname.set(Some(name));
        fields.module.set(module.as_deref().cloned());
    }
    let raw = &mut *class.raw_pointer();
    raw.flags.set(u64::from(spec.flags) | flags::HEAP_TYPE);
    (raw.basic_size, raw.item_size) = (size as isize, spec.item_size as isize);
    (raw.dict_offset, raw.weaklist_offset) = (dict_offset, weaklist_offset);
    raw.bases.set(Some(bases.clone()));
    VECTORCALL_OFFSET.write(&class, std::ptr::without_provenance(vectorcall_offset as usize));
    Table::embed_all(&class);
    for (place, contents) in spec.slots() {
        match place.ok_or_else(|| error!(vm, RuntimeError, "invalid slot offset"))? {
            BASE | BASES | MEMBERS => {}
            DEALLOC if contents.is_null() => {}
            DOC if !doc.is_null() => {
                DOC.write(&class, class.keep_c_string(CStr::from_ptr(doc.cast()).into()).unwrap_or(null()).cast())
            }
            TOKEN if contents.is_null() => TOKEN.write(&class, std::ptr::from_ref(spec).cast()),
            place => place.write(&class, contents),
        }
    }
    ready(vm, pointer(class.as_value()).cast())?;
    match module_name {
        _ if class.dict(vm).get_str(name!(vm, "__module__")).is_some() => {}
        Some(module) => class.dict(vm).define(vm, "__module__", module),
        None => {
            vm.warn(DeprecationWarning::class(), &format!("builtin type {full_name} has no __module__ attribute"), 1)?
        }
    }
    Ok(class)
}

c_api! { vm =>
    fn PyType_FromSpec(spec: *const Spec) -> Ref<Type> { create(vm, None, None, &*spec, null_mut()) }
    fn PyType_FromSpecWithBases(spec: *const Spec, bases: Ptr) -> Ref<Type> { create(vm, None, None, &*spec, bases) }

    fn PyType_FromModuleAndSpec(module: Option<Arg>, spec: *const Spec, bases: Ptr) -> Ref<Type> {
        create(vm, None, module, &*spec, bases)
    }

    fn PyType_FromMetaclass(
        metaclass: Option<Of<Type>>,
        module: Option<Arg>,
        spec: *const Spec,
        bases: Ptr,
    ) -> Ref<Type> {
        create(vm, metaclass, module, &*spec, bases)
    }
}
