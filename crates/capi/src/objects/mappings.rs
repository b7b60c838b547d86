//! Lengths and subscripts of any object, and the mapping protocol.

use super::dicts::string_key;
use crate::boundary::*;
use crate::c_data::ignoring_errors;
use krait_runtime::class::slot;

fn has_key(vm: &Vm, mapping: &Value, key: &Value) -> PyResult<bool> {
    Ok(vm.getitem_opt(mapping, key)?.is_some())
}

c_api! { vm =>
    fn PyObject_Size(object: Arg) -> usize { vm.len(&object) }
    fn PyObject_Length(object: Arg) -> usize { vm.len(&object) }
    fn PyObject_LengthHint(object: Arg, default: usize) -> usize { vm.length_hint(&object, default) }
    fn PyObject_GetItem(object: Arg, key: Arg) -> Value { vm.getitem(&object, &key) }
    fn PyObject_SetItem(object: Arg, key: Arg, value: Arg) -> () { vm.setitem(&object, &key, &value) }
    fn PyObject_DelItem(object: Arg, key: Arg) -> () { vm.delitem(&object, &key) }
    fn PyObject_DelItemString(object: Arg, key: Utf8) -> () { vm.delitem(&object, &key.into_value(vm)) }

    fn PyMapping_Check(object: Option<Arg>) -> bool { Ok(object.is_some_and(|object| vm.is_mapping(&object))) }
    fn PyMapping_Length(mapping: Ptr) -> usize { Ok(PyMapping_Size(mapping)) }

    fn PyMapping_Size(mapping: Arg) -> usize {
        let class = mapping.class();
        if class.is_builtin() && class.slot(slot::__len__).is_some() && !vm.is_mapping(&mapping) {
            raise!(vm, TypeError, "{} is not a mapping", class.name());
        }
        vm.len(&mapping)
    }

    fn PyMapping_Keys(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "keys")) }
    fn PyMapping_Values(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "values")) }
    fn PyMapping_Items(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "items")) }
    fn PyMapping_GetItemString(mapping: Arg, key: Utf8) -> Value { vm.getitem(&mapping, &key.into_value(vm)) }

    fn PyMapping_SetItemString(mapping: Arg, key: Utf8, value: Arg) -> () {
        vm.setitem(&mapping, &key.into_value(vm), &value)
    }

    fn PyMapping_GetOptionalItem(mapping: Arg, key: Arg, result: *mut Ptr) -> bool {
        deliver(vm, result, vm.getitem_opt(&mapping, &key))
    }

    fn PyMapping_GetOptionalItemString(mapping: Arg, key: *const c_char, result: *mut Ptr) -> bool {
        deliver(vm, result, string_key(vm, key).and_then(|key| vm.getitem_opt(&mapping, &key)))
    }

    fn PyMapping_HasKeyWithError(mapping: Arg, key: Arg) -> bool { has_key(vm, &mapping, &key) }
    fn PyMapping_HasKeyStringWithError(mapping: Arg, key: Utf8) -> bool { has_key(vm, &mapping, &key.into_value(vm)) }

    fn PyMapping_HasKey(mapping: Ptr, key: Ptr) -> bool {
        let advice = "PyMapping_HasKeyWithError(), PyMapping_GetOptionalItem() or PyObject_GetItem()";
        let has = || check(vm, PyMapping_HasKeyWithError(mapping, key));
        Ok(ignoring_errors(vm, "PyMapping_HasKey", advice, has) == Some(1))
    }

    fn PyMapping_HasKeyString(mapping: Ptr, key: *const c_char) -> bool {
        let advice =
            "PyMapping_HasKeyStringWithError(), PyMapping_GetOptionalItemString() or PyMapping_GetItemString()";
        let has = || check(vm, PyMapping_HasKeyStringWithError(mapping, key));
        Ok(ignoring_errors(vm, "PyMapping_HasKeyString", advice, has) == Some(1))
    }
}
