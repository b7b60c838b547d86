//! The functions on classes that are ready.

use super::place::{ALLOC, TOKEN};
use super::spec::DATA_ALIGNMENT;
use crate::boundary::*;
use crate::module::{Definition, PyModule_GetDef, PyModule_GetState};

fn module_of(class: &Type) -> Option<Ptr> {
    class.heap_fields()?.module.get().as_ref().map(pointer)
}

fn required_module(vm: &Vm, class: &Type) -> PyResult<Ptr> {
    module_of(class)
        .ok_or_else(|| error!(vm, TypeError, "PyType_GetModule: Type '{}' has no associated module", class.name()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyType_IsSubtype(derived: &Obj<Type>, base: &Obj<Type>) -> c_int {
    derived.is_subtype(base).into()
}

c_api! { vm =>
    fn PyType_GetFlags(class: Of<Type>) -> u64 { Ok(class.raw().flags.get()) }
    fn PyType_GetName(class: Of<Type>) -> Ref<Str> { Ok(class.__name__(vm)) }
    fn PyType_GetQualName(class: Of<Type>) -> Ref<Str> { Ok(class.__qualname__(vm)) }
    fn PyType_GetModuleName(class: Of<Type>) -> Value { class.__module__(vm) }
    fn PyType_GetFullyQualifiedName(class: Of<Type>) -> Ref<Str> { Ok(vm.new_str(&class.full_name(vm))) }
    fn PyType_GetDict(class: Of<Type>) -> Ref<Dict> { Ok(class.dict(vm)) }
    fn PyType_GetModule(class: Of<Type>) -> Ptr { required_module(vm, class) }
    fn PyType_GetModuleState(class: Of<Type>) -> *mut c_void { Ok(PyModule_GetState(required_module(vm, class)?)) }

    fn PyType_GetModuleByDef(class: Of<Type>, definition: *const Definition) -> Ptr {
        let mro = class.mro(vm);
        let found = mro
            .iter()
            .filter_map(|class| module_of(class.downcast::<Type>()?))
            .find(|&module| PyModule_GetDef(module) == definition);
        found.ok_or_else(|| {
            error!(vm, TypeError, "PyType_GetModuleByDef: No superclass of '{}' has the given module", class.name())
        })
    }

    fn PyType_GetSlot(class: Of<Type>, id: c_int) -> *const c_void {
        class.describe_to_c(vm);
        let place = super::table::place_of(id).ok_or_else(|| bad_call(vm))?;
        Ok(if place == TOKEN && !class.is_heap_type() { null() } else { place.read(class) })
    }

    fn PyObject_GetTypeData(object: Ptr, class: Of<Type>) -> Ptr {
        Ok(object
            .byte_add(class.base().map_or(0, |base| base.raw().basic_size as usize).next_multiple_of(DATA_ALIGNMENT)))
    }

    fn PyType_GenericNew(class: Of<Type>, _positional: Ptr, _keywords: Ptr) -> Ptr {
        let allocate = ALLOC.function::<unsafe extern "C" fn(Of<Type>, isize) -> Ptr>(class);
        Ok(allocate.ok_or_else(|| bad_call(vm))?(class, 0))
    }

    /// A class's dict reports its own changes, so this matters only for changes to the type object.
    fn PyType_Modified(class: Of<Type>) -> () {
        if class.info().spec.is_none() {
            class.invalidate(vm);
        }
        Ok(())
    }

    fn _PyType_Lookup(class: Of<Type>, name: Of<Str>) -> Ptr {
        let mro = class.mro(vm);
        let mut dicts = mro.iter().filter_map(Value::downcast::<Type>).map(|class| class.dict(vm));
        Ok(dicts.find_map(|dict| dict.lend_value_at(vm, dict.find_str(name)?)).unwrap_or(RawValue::NULL).pointer())
    }
}
