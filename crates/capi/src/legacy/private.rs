//! Functions that CPython's public headers declare with a leading underscore.

use crate::boundary::*;
use crate::c_data::{call_in, store};
use crate::calls::{_PyObject_VaCallMethod, vector};
use crate::objects::lend_entry;
use crate::statics::_Py_Identifier;
use crate::variadic::{VaList, variadic};
use krait_runtime::types::{NewInt, SliceIndex};

c_api! { vm =>
    fn _PyDict_GetItemStringWithError(dict: Of<Dict>, key: Utf8) -> Ptr {
        Ok(lend_entry(vm, dict, dict.find_str(&*Str::from_utf8(vm, key)?)))
    }

    fn _PyDict_Pop(dict: Of<Dict>, key: Arg, default: Option<Arg>) -> Value {
        dict.remove(vm, &key)?.or(default.as_deref().cloned()).ok_or_else(|| vm.key_error(&key))
    }

    fn _PyEval_SliceIndexNotNone(bound: Arg, index: *mut isize) -> Succeeded {
        *index = vm.convert::<SliceIndex>(&bound)?.0;
        Ok(Succeeded)
    }

    fn _PySlice_FromIndices(start: isize, stop: isize) -> Ref<Slice> {
        Ok(Slice::new(vm, start.into_value(vm), stop.into_value(vm), Value::none()))
    }

    fn _PySlice_GetLongIndices(slice: Of<Slice>, length: Arg, start: *mut Ptr, stop: *mut Ptr, step: *mut Ptr) -> () {
        let bounds = vm.call_method(&slice.as_value(), name!(vm, "indices"), std::slice::from_ref(&length))?;
        [start, stop, step]
            .into_iter()
            .zip(vm.collect(&bounds)?)
            .for_each(|(place, bound)| store(place, bound.to_c(vm)));
        Ok(())
    }

    fn _PyLong_FromDigits(is_negative: bool, count: usize, digits: *const u32) -> Value {
        krait_bigint::from_digits30(is_negative, array(digits, count), NewInt(vm))
    }

    fn _PyLong_GCD(left: Arg, right: Arg) -> Value { call_in(vm, "math", "gcd", &[left.clone(), right.clone()]) }

    fn _PyStack_AsDict(values: *const Ptr, names: Of<Tuple>) -> Ref<Dict> {
        vector(values, 0, Some(names)).keywords().to_dict(vm)
    }

    fn _Py_HashPointer(address: *const c_void) -> i64 { Ok(krait_runtime::ops::hash_address(address.addr() as u64)) }

    fn _PyObject_VaCallMethodId(
        object: Ptr,
        name: *mut _Py_Identifier,
        format: *const c_char,
        values: *const VaList,
    ) -> Ptr {
        Ok(_PyObject_VaCallMethod(object, (*name).string, format, values))
    }

    fn _PyObject_Dump(object: Arg) -> () {
        let (address, count, class) = (pointer(&object), object.reference_count(), object.type_name());
        krait_runtime::complain!("object address  : {address:p}\nobject refcount : {count}\nobject type name: {class}");
        crate::c_data::keeping_pending(vm, || vm.repr(&object)).map(|text| krait_runtime::complain!("object repr     : {text}"))
    }
}

variadic! {
    _PyObject_CallMethodId(3) => _PyObject_VaCallMethodId;
}
