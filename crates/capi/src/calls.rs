//! Calling, and the two forms in which C passes arguments: a tuple and a dict, or an array and a tuple of names.

use crate::boundary::*;
use crate::building::build_all;
use crate::classes::CFunction;
use crate::statics::lasting;
use crate::variadic::{VaList, variadic};
use krait_runtime::class::flags;
use krait_runtime::native::NativeFunction;
use smallvec::SmallVec;

pub type Vectorcall = unsafe extern "C" fn(Ptr, *const Ptr, usize, Ptr) -> Ptr;

/// Set in a vectorcall's count if the callee may overwrite the place before the array.
const MAY_PREPEND: usize = 1 << 63;

#[inline]
pub unsafe fn vector<'a>(values: *const Ptr, count: usize, names: Option<Of<Tuple>>) -> Args<'a> {
    let values = array(values.cast::<Value>(), (count & !MAY_PREPEND) + names.map_or(0, |names| names.len()));
    Args::with_names(values, names.map(|names| &**names))
}

/// Gives `call` the exposed values, the number that are positional, and the names of the rest.
#[inline]
pub fn with_vector<R>(vm: &Vm, args: Args, call: impl FnOnce(*const Ptr, usize, Ptr) -> R) -> R {
    let values: SmallVec<[Value; 8]> = args.values().iter().map(|value| expose(vm, value.clone())).collect();
    call(
        values.as_ptr().cast(),
        args.positional().len(),
        args.names().map_or(null_mut(), |names| lend(vm, names.object())),
    )
}

/// Gives `call` a tuple of the positional arguments, and a dict of any others.
#[inline]
pub fn with_tuple<R>(vm: &Vm, args: Args, call: impl FnOnce(Ptr, Ptr) -> R) -> PyResult<R> {
    let keywords = args.has_keywords().then(|| args.keywords().to_dict(vm)).transpose()?;
    let positional = vm.new_tuple(args.positional().iter().cloned());
    Ok(call(lend(vm, &positional), keywords.as_ref().map_or(null_mut(), |keywords| lend(vm, keywords))))
}

/// The object's own vectorcall function, if its class has a place for one.
#[inline]
pub unsafe fn vectorcall_of(callable: &Value) -> Option<Vectorcall> {
    let offset = crate::classes::VECTORCALL_OFFSET.read(callable.class()).addr();
    if offset == 0 { None } else { *pointer(callable).byte_add(offset).cast() }
}

/// A format that describes one tuple describes the arguments in it.
unsafe fn call_with_format(vm: &Vm, callable: &Value, format: Option<Utf8>, values: VaList) -> PyResult {
    let arguments = build_all(vm, format.unwrap_or_default(), values)?;
    let packed = arguments.first().filter(|_| arguments.len() == 1).and_then(Value::downcast::<Tuple>);
    vm.call(callable, packed.map_or(&arguments[..], |packed| &packed[..]))
}

/// Whether messages name it by its own name rather than by its class.
fn is_function(callable: &Value) -> bool {
    match callable.downcast::<BoundMethod>() {
        Some(method) => is_function(&method.function),
        None => callable.is_a::<Function>() || callable.is_a::<NativeFunction>() || callable.is_a::<CFunction>(),
    }
}

c_api! { vm =>
    fn PyCallable_Check(object: Option<Arg>) -> bool { Ok(object.is_some_and(|object| vm.is_callable(&object))) }
    fn PyObject_CallNoArgs(callable: Arg) -> Value { vm.call(&callable, &[]) }

    fn PyObject_CallOneArg(callable: Arg, argument: Arg) -> Value {
        vm.call(&callable, std::slice::from_ref(&argument))
    }

    fn PyObject_Call(callable: Arg, positional: Of<Tuple>, keywords: Option<Of<Dict>>) -> Value {
        vm.call_with_dict(&callable, positional, keywords.map(|keywords| &**keywords))
    }

    fn PyObject_CallObject(callable: Arg, positional: Option<Of<Tuple>>) -> Value {
        vm.call(&callable, positional.map_or(&[], |positional| &positional[..]))
    }

    fn PyObject_Vectorcall(callable: Arg, values: *const Ptr, count: usize, names: Option<Of<Tuple>>) -> Value {
        vm.call_args(&callable, vector(values, count, names))
    }

    fn PyObject_VectorcallDict(callable: Arg, values: *const Ptr, count: usize, keywords: Option<Of<Dict>>) -> Value {
        vm.call_with_dict(&callable, vector(values, count, None).values(), keywords.map(|keywords| &**keywords))
    }

    fn PyObject_VectorcallMethod(name: Of<Str>, values: *const Ptr, count: usize, names: Option<Of<Tuple>>) -> Value {
        let (receiver, args) = vector(values, count, names).split_first().ok_or_else(|| bad_call(vm))?;
        match vm.load_method(receiver, name)? {
            (method, true) => vm.call_with_first(&method, receiver, args),
            (attribute, false) => vm.call_args(&attribute, args),
        }
    }

    fn PyVectorcall_Call(callable: Arg, positional: Of<Tuple>, keywords: Option<Of<Dict>>) -> Value {
        let Some(call) = vectorcall_of(&callable) else {
            raise!(vm, TypeError, "'{}' object does not support vectorcall", callable.type_name());
        };
        let arguments =
            krait_runtime::native::OwnedArgs::new(vm, positional.to_vec(), keywords.map(|keywords| &**keywords))?;
        Value::from_c(
            vm,
            with_vector(vm, arguments.args(), |values, count, names| call(pointer(&callable), values, count, names)),
        )
    }

    fn _PyObject_VaCallFunction(callable: Arg, format: Option<Utf8>, values: VaList) -> Value {
        call_with_format(vm, &callable, format, values)
    }

    fn _PyObject_VaCallMethod(object: Arg, name: Utf8, format: Option<Utf8>, values: VaList) -> Value {
        call_with_format(vm, &vm.getattr(&object, &vm.intern(name))?, format, values)
    }

    fn _PyObject_VaCallFunctionObjArgs(callable: Arg, values: VaList) -> Value {
        vm.call(&callable, &{ values }.objects())
    }

    fn _PyObject_VaCallMethodObjArgs(object: Arg, name: Of<Str>, values: VaList) -> Value {
        vm.call_method(&object, name, &{ values }.objects())
    }

    fn PyCFunction_Call(callable: Ptr, positional: Ptr, keywords: Ptr) -> Ptr {
        Ok(PyObject_Call(callable, positional, keywords))
    }

    fn PyVectorcall_NARGS(count: usize) -> usize { Ok(count & !MAY_PREPEND) }

    fn PyVectorcall_Function(callable: Arg) -> *const c_void {
        let function = callable.class().has_flag(flags::HAVE_VECTORCALL).then(|| vectorcall_of(&callable)).flatten();
        Ok(function.map_or(null(), |function| function as _))
    }

    fn PyEval_GetFuncName(function: Arg) -> *const u8 {
        let name = is_function(&function).then(|| vm.getattr(&function, name!(vm, "__name__"))).transpose()?;
        let Some(name) = name.and_then(|name| name.into_ref::<Str>().ok()) else {
            return Ok(function.class().raw().name.cast());
        };
        Ok(lasting(vm, &name).utf8(vm)?.as_ptr())
    }

    fn PyEval_GetFuncDesc(function: Arg) -> *const c_char {
        Ok(if is_function(&function) { c"()" } else { c" object" }.as_ptr())
    }
}

variadic! {
    PyObject_CallFunction(2) => _PyObject_VaCallFunction;
    PyObject_CallMethod(3) => _PyObject_VaCallMethod;
    PyObject_CallFunctionObjArgs(1) => _PyObject_VaCallFunctionObjArgs;
    PyObject_CallMethodObjArgs(2) => _PyObject_VaCallMethodObjArgs;
    _PyObject_CallFunction_SizeT(2) => _PyObject_VaCallFunction;
    _PyObject_CallMethod_SizeT(3) => _PyObject_VaCallMethod;
}
