//! `_ctypes`: C's data types as Python classes, and calls to shared libraries through libffi.

mod argument;
mod array;
mod callback;
mod characters;
mod ctype;
mod data;
mod directions;
mod ffi;
mod field;
mod function;
mod intrinsics;
mod long_double;
mod memory;
mod metaclass;
mod pointer;
mod record;
mod scalar;
mod simple;

use argument::Argument;
use array::Array;
use ctype::CType;
use data::CData;
use field::CField;
use function::{Function, Prototype};
use krait_runtime::exposure::expose;
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use memory::{Address, SavedErrno};
use pointer::Pointer;
use record::{Structure, Union};
use simple::Simple;

pub static MODULES: &[&ModuleDef] = &[&module::MODULE];

static ARGUMENT_ERROR: ErrorClass = ErrorClass {
    name: "ctypes.ArgumentError",
    base: Exception::class,
    doc: "A value cannot be passed to a C function.",
};

/// An error of another class, whose message is a prefix and then the class and the message of `error`.
#[cold]
fn restate(vm: &Vm, error: Error, class: &Type, prefix: &str) -> Error {
    let exception = error.exception();
    let message = vm.str(exception.as_value()).map_or("???".to_owned(), |message| message.to_string());
    vm.error_with_message(class, format_args!("{prefix}{}: {message}", exception.class().short_name()))
}

fn ctype_of(value: &Value) -> Option<Ref<CType>> {
    CType::of(value.downcast::<Type>().map_or(value.class(), |class| class))
}

/// The native half of the ctypes package.
#[builtin(module = "_ctypes", classes(Array, CField, Function, Pointer, Simple, Structure, Union))]
pub mod module {
    const RTLD_LOCAL: i32 = libc::RTLD_LOCAL;
    const RTLD_GLOBAL: i32 = libc::RTLD_GLOBAL;
    const FUNCFLAG_CDECL: i32 = function::CDECL;
    const FUNCFLAG_PYTHONAPI: i32 = function::PYTHON_API;
    const FUNCFLAG_USE_ERRNO: i32 = function::USE_ERRNO;
    const FUNCFLAG_USE_LASTERROR: i32 = 16;
    const CTYPES_MAX_ARGCOUNT: usize = function::MOST_ARGUMENTS;
    const SIZEOF_TIME_T: usize = size_of::<libc::time_t>();

    /// Return the size in bytes of a C type or of an instance of one.
    fn sizeof(vm: &Vm, obj: &Value) -> PyResult<usize> {
        let size = obj.downcast::<CData>().map(|data| data.size()).or_else(|| Some(ctype_of(obj)?.size));
        size.ok_or_else(|| error!(vm, TypeError, "this type has no size"))
    }

    /// Return the alignment in bytes of a C type or of an instance of one.
    fn alignment(vm: &Vm, obj: &Value) -> PyResult<usize> {
        ctype_of(obj).map(|ctype| ctype.alignment).ok_or_else(|| error!(vm, TypeError, "no alignment info"))
    }

    /// Return the buffer format, the number of dimensions and the shape of a C type.
    fn buffer_info(vm: &Vm, obj: &Value) -> PyResult<(String, usize, Ref<Tuple>)> {
        let ctype = ctype_of(obj).ok_or_else(|| error!(vm, TypeError, "not a ctypes type or object"))?;
        let shape = vm.new_tuple(ctype.shape().into_iter().map(|length| length.into_value(vm)));
        Ok((ctype.format.clone(), shape.len(), shape))
    }

    /// Return a pointer to an instance, which can only be passed to a function.
    #[signature(obj, offset = 0, /)]
    fn byref(obj: &Obj<CData>, offset: isize) -> Argument {
        Argument::by_reference(obj, offset)
    }

    /// Return the address of an instance's memory.
    fn addressof(vm: &Vm, obj: &Obj<CData>) -> PyResult<Address> {
        vm.audit("ctypes.addressof", || (obj,)).map(|()| obj.address())
    }

    /// Give an instance more memory than its type needs. The memory moves.
    fn resize(vm: &Vm, obj: &CData, size: isize) -> PyResult<()> {
        obj.resize(vm, size)
    }

    /// Return this thread's copy of errno, which calls made with use_errno update.
    fn get_errno(vm: &Vm) -> PyResult<i32> {
        vm.audit("ctypes.get_errno", || vm.new_tuple([])).map(|()| vm.thread_state::<SavedErrno>().0.get())
    }

    /// Set this thread's copy of errno, and return what it was.
    fn set_errno(vm: &Vm, value: i32) -> PyResult<i32> {
        vm.audit("ctypes.set_errno", || (value,)).map(|()| vm.thread_state::<SavedErrno>().0.replace(value))
    }

    /// Load a shared library, and return its handle. None stands for the running program.
    #[signature(name, flag = 0, /)]
    fn dlopen(vm: &Vm, name: &Value, flag: i32) -> PyResult<Address> {
        let path = (!name.is_none()).then(|| OsPath::new(vm, name)).transpose()?;
        vm.audit("ctypes.dlopen", || (name,))?;
        memory::open_library(vm, path.as_ref(), flag)
    }

    /// Unload a shared library.
    fn dlclose(vm: &Vm, handle: Address) -> PyResult<()> {
        memory::close_library(vm, handle)
    }

    /// Return the address of a symbol in a shared library.
    fn dlsym(vm: &Vm, handle: Address, name: &str) -> PyResult<Address> {
        vm.audit("ctypes.dlsym/handle", || (handle, name))?;
        memory::find_symbol(vm, handle, name.as_bytes(), OSError::class(), "symbol")
    }

    /// Call the function at an address, which returns an int.
    fn call_function(vm: &Vm, function: Address, arguments: &Obj<Tuple>) -> PyResult {
        vm.audit("ctypes.call_function", || (function, arguments))?;
        Prototype::default().call(vm, function, arguments)
    }

    /// Return the object at an address.
    #[name("PyObj_FromPtr")]
    fn object_at(vm: &Vm, address: Address) -> PyResult {
        let object = address.object();
        vm.audit("ctypes.PyObj_FromPtr", || (&object,)).map(|()| object)
    }

    /// Add a reference to an object that nothing will release, and return the object.
    #[name("Py_INCREF")]
    fn leak(vm: &Vm, object: Value) -> Value {
        std::mem::forget(expose(vm, object.clone()));
        object
    }

    /// Rebuild a pickled instance.
    fn _unpickle(vm: &Vm, class: &Value, state: &Tuple) -> PyResult {
        let object = vm.call_method(class, name!(vm, "__new__"), std::slice::from_ref(class))?;
        vm.call_method(&object, name!(vm, "__setstate__"), state).map(|_| object)
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "__version__", "1.1.0");
        module.add(vm, "ArgumentError", ARGUMENT_ERROR.get(vm)?);
        for (name, function) in [
            ("_memmove_addr", libc::memmove as *const ()),
            ("_memset_addr", libc::memset as *const ()),
            ("_cast_addr", intrinsics::cast as *const ()),
            ("_string_at_addr", intrinsics::string_at as *const ()),
            ("_wstring_at_addr", intrinsics::wstring_at as *const ()),
            ("_memoryview_at_addr", intrinsics::memoryview_at as *const ()),
        ] {
            module.add(vm, name, Address::of(function));
        }
        Ok(())
    }
}
