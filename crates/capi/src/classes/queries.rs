//! The functions on classes that are ready.

use super::place::{ALLOC, TOKEN};
use super::spec::{check_immutable, data_offset};
use crate::boundary::*;
use crate::module::{Definition, Extension, PyModule_GetState};
use krait_runtime::class::flags;

fn module_of(class: &Type) -> Option<Ptr> {
    // SAFETY: no other code runs.
    unsafe { class.heap_fields()?.module.peek() }.as_ref().map(pointer)
}

unsafe fn has_definition(module: Ptr, definition: *const Definition) -> bool {
    let module = RawValue::from_pointer(module).borrow();
    module
        .downcast::<Module>()
        .and_then(|module| Extension::of(module))
        .is_some_and(|it| std::ptr::eq(it.definition, definition))
}

/// The first class along the MRO that `is_wanted`. It runs no Python code.
unsafe fn find_ancestor(class: &Type, is_wanted: impl Fn(&Type) -> bool + Copy) -> Option<&Type> {
    match class.raw().mro.peek() {
        Some(mro) => {
            mro.iter().filter_map(Value::downcast::<Type>).map(|class| &**class).find(|class| is_wanted(class))
        }
        None if is_wanted(class) => Some(class),
        None => class
            .raw()
            .bases
            .peek()
            .as_ref()?
            .iter()
            .find_map(|base| find_ancestor(base.downcast::<Type>()?, is_wanted)),
    }
}

fn own_data_offset(class: &Type) -> usize {
    class.base().map_or(0, data_offset)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyType_GetFlags(class: &Obj<Type>) -> u64 {
    class.raw().flags.get()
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
    fn PyType_SUPPORTS_WEAKREFS(class: Of<Type>) -> bool { Ok(class.has_flag(flags::WEAKREF)) }
    fn PyUnstable_Type_AssignVersionTag(class: Of<Type>) -> bool { Ok(class.version(vm).is_some()) }
    /// The cache never holds anything stale, so there is nothing to clear.
    fn PyType_ClearCache() -> u32 { Ok(0) }
    fn _PyType_Name(class: Of<Type>) -> *const c_char {
        Ok(class.raw().name.add(class.name().rfind('.').map_or(0, |dot| dot + 1)))
    }
    fn PyType_Freeze(class: Of<Type>) -> () {
        check_immutable(vm, class.name(), &class.mro(vm)[1..])?;
        if !class.has_flag(flags::IMMUTABLE) {
            class.invalidate(vm);
            class.set_flag(flags::IMMUTABLE, true);
        }
        Ok(())
    }
    fn PyType_GetBaseByToken(class: Arg, token: *const c_void, result: *mut Ptr) -> bool {
        let found = match class.downcast::<Type>() {
            _ if token.is_null() => Err(error!(vm, SystemError, "PyType_GetBaseByToken called with token=NULL")),
            None => Err(error!(vm, TypeError, "expected a type, got a '{}' object", class.type_name())),
            Some(class) => Ok(find_ancestor(class, |class| class.is_heap_type() && TOKEN.read(class) == token)),
        };
        deliver(vm, result, found.map(|class| class.map(Type::to_value)))
    }
    fn PyType_GetName(class: Of<Type>) -> Ref<Str> { Ok(class.__name__(vm)) }
    fn PyType_GetQualName(class: Of<Type>) -> Ref<Str> { Ok(class.__qualname__(vm)) }
    fn PyType_GetModuleName(class: Of<Type>) -> Value { class.__module__(vm) }
    fn PyType_GetFullyQualifiedName(class: Of<Type>) -> Ref<Str> { Ok(vm.new_str(&class.full_name(vm))) }
    fn PyType_GetDict(class: Of<Type>) -> Ref<Dict> { Ok(class.dict(vm)) }
    fn PyType_GetModule(class: Of<Type>) -> Ptr { required_module(vm, class) }
    fn PyType_GetModuleState(class: Of<Type>) -> *mut c_void { Ok(PyModule_GetState(required_module(vm, class)?)) }

    fn PyType_GetModuleByDef(class: Of<Type>, definition: *const Definition) -> Ptr {
        let is_wanted = |class: &Type| module_of(class).is_some_and(|module| has_definition(module, definition));
        let found = find_ancestor(class, is_wanted).and_then(module_of);
        found.ok_or_else(|| {
            error!(vm, TypeError, "PyType_GetModuleByDef: No superclass of '{}' has the given module", class.name())
        })
    }

    fn PyType_GetSlot(class: Of<Type>, id: c_int) -> *const c_void {
        class.describe_to_c(vm);
        let place = super::table::place_of(id).ok_or_else(|| bad_call(vm))?;
        Ok(if place == TOKEN && !class.is_heap_type() { null() } else { place.read(class) })
    }

    fn PyObject_GetTypeData(object: Ptr, class: Of<Type>) -> *mut c_void {
        Ok(object.byte_add(own_data_offset(class)).cast())
    }

    fn PyType_GetTypeDataSize(class: Of<Type>) -> isize {
        Ok((class.raw().basic_size - own_data_offset(class) as isize).max(0))
    }

    fn PyObject_GetItemData(object: Arg) -> *mut c_void {
        if !object.class().has_flag(flags::ITEMS_AT_END) && !object.is_a::<Type>() {
            raise!(vm, TypeError, "type {} does not have Py_TPFLAGS_ITEMS_AT_END", object.type_name());
        }
        Ok(pointer(&object).byte_offset(object.class().raw().basic_size).cast())
    }
    fn PyType_GenericNew(class: Of<Type>, _positional: Ptr, _keywords: Ptr) -> Ptr {
        class.describe_to_c(vm);
        let allocate = ALLOC.function::<unsafe extern "C" fn(Of<Type>, isize) -> Ptr>(class);
        Ok(allocate.ok_or_else(|| bad_call(vm))?(class, 0))
    }

    /// A class's dict reports its own changes, so this matters only for changes to the type object.
    fn PyType_Modified(class: Of<Type>) -> () {
        if class.has_flag(flags::READY) && class.info().spec.is_none() {
            class.invalidate(vm);
            super::describe::adopt_changes(vm, class);
            vm.tell_watchers(|| krait_runtime::watchers::Change::Class(class));
        }
        Ok(())
    }

    fn _PyType_LookupRef(class: Of<Type>, name: Of<Str>) -> Option<Value> { Ok(class.lookup(vm, &vm.intern_str(name))) }
    fn _PyType_Lookup(class: Of<Type>, name: Of<Str>) -> Ptr {
        match class.lookup(vm, &vm.intern_str(name)) {
            None => return Ok(null_mut()),
            Some(found) if found.header().is_some() => return Ok(pointer(&expose(vm, found))),
            Some(_) => {}
        }
        let mro = class.mro(vm);
        let mut dicts = mro.iter().filter_map(Value::downcast::<Type>).map(|class| class.dict(vm));
        Ok(dicts.find_map(|dict| dict.lend_value_at(vm, dict.find_str(name)?)).unwrap_or(RawValue::NULL).pointer())
    }
}
