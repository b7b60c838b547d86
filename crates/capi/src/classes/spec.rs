//! `PyType_FromSpec` and its relatives.

use super::descriptors::MemberDef;
use super::place::*;
use super::ready::ready;
use super::table::place_of;
use crate::boundary::*;
use krait_runtime::class::{Additions, flags};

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
pub const DATA_ALIGNMENT: usize = 16;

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

/// Copies the members, which need not outlive the call, and applies those that only declare an offset.
unsafe fn adopt_members(class: &Type, members: *const MemberDef, data_offset: usize) {
    let mut kept = Vec::new();
    for member in MemberDef::all(members).map(|member| member.made_absolute(data_offset)) {
        match CStr::from_ptr(member.name).to_bytes() {
            b"__dictoffset__" => (*class.raw_pointer()).dict_offset = member.offset,
            b"__weaklistoffset__" => (*class.raw_pointer()).weaklist_offset = member.offset,
            b"__vectorcalloffset__" => {
                VECTORCALL_OFFSET.write(class, std::ptr::without_provenance(member.offset as usize))
            }
            _ => kept.push(member),
        }
    }
    kept.push(std::mem::zeroed());
    MEMBERS.write(class, kept.leak().as_ptr().cast());
}

unsafe fn create(
    vm: &Vm,
    metaclass: Option<Of<Type>>,
    module: Option<Arg>,
    spec: &Spec,
    bases: Ptr,
) -> PyResult<Ref<Type>> {
    let (full_name, bases) = (Utf8::from_c(vm, spec.name)?, spec.bases(vm, bases)?);
    let metaclass = Type::most_derived_metaclass(vm, metaclass.map_or(Type::class(), |metaclass| metaclass), &bases)?;
    let base = Type::best_base(vm, &bases)?;
    let class = Type::allocate(vm, &metaclass, base, &Additions::default())?;
    let (module_name, name) =
        full_name.rsplit_once('.').map_or((None, full_name), |(module, name)| (Some(module), name));
    let (name, namespace) = (vm.new_str(name), Dict::new(vm));
    module_name.inspect(|module| namespace.define(vm, "__module__", *module));
    class.rename(vm, &name)?;
    class.set_c_name(vm, full_name)?;
    if let Some(fields) = class.heap_fields() {
        fields.qualname.set(Some(name));
        fields.module.set(module.as_deref().cloned());
    }
    let data_offset = (base.raw().basic_size as usize).next_multiple_of(DATA_ALIGNMENT);
    let raw = &mut *class.raw_pointer();
    raw.flags.set(u64::from(spec.flags) | flags::HEAP_TYPE);
    raw.item_size = spec.item_size as isize;
    raw.basic_size = match spec.basic_size {
        size @ 0.. => size as isize,
        extra => (data_offset + (extra.unsigned_abs() as usize).next_multiple_of(DATA_ALIGNMENT)) as isize,
    };
    raw.bases.set(Some(bases.clone()));
    raw.dict.set(Some(namespace));
    Table::embed_all(&class);
    for (place, contents) in spec.slots() {
        match place.ok_or_else(|| error!(vm, RuntimeError, "invalid slot offset"))? {
            BASE | BASES => {}
            MEMBERS => adopt_members(&class, contents.cast(), data_offset),
            DOC if !contents.is_null() => DOC.write(&class, libc::strdup(contents.cast()).cast()),
            TOKEN if contents.is_null() => TOKEN.write(&class, std::ptr::from_ref(spec).cast()),
            place => place.write(&class, contents),
        }
    }
    ready(vm, pointer(class.as_value()).cast()).map(|()| class)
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
