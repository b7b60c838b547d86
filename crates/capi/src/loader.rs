//! Loading extension modules from shared libraries.

use crate::boundary::*;
use crate::module::{Definition, DefinitionMarker, Extension, Importing, register};
use std::ffi::CString;
use std::sync::OnceLock;

/// The address of the interpreter that has loaded an extension. Extensions keep pointers in statics, so only one can.
static HOST: OnceLock<usize> = OnceLock::new();

/// Whether the interpreter has loaded an extension, so that its heap must outlive it.
pub fn has_loaded_extensions(vm: &Vm) -> bool {
    HOST.get() == Some(&std::ptr::from_ref(vm.interpreter()).addr())
}

/// The name of the function that initialises the module.
fn entry_point(vm: &Vm, name: &str) -> PyResult<String> {
    let last = name.rsplit('.').next().unwrap_or_default();
    if last.is_ascii() {
        return Ok(format!("PyInit_{last}"));
    }
    let encoded = vm.encode(&vm.new_str(last), "punycode", "strict")?;
    Ok(format!("PyInitU_{}", String::from_utf8_lossy(&encoded).replace('-', "_")))
}

/// Opens the library, for good, and finds a symbol in it. The error is a message.
unsafe fn find(vm: &Vm, path: &Str, symbol: &str) -> PyResult<Result<*mut c_void, String>> {
    let mut path = vm.encode_os(path)?;
    if !path.contains(&b'/') {
        path.splice(..0, *b"./");
    }
    let terminated =
        |bytes: Vec<u8>| CString::new(bytes).map_err(|_| error!(vm, ValueError, "embedded null character"));
    let symbol_name = terminated(symbol.into())?;
    let library = libc::dlopen(terminated(path)?.as_ptr(), sys::getdlopenflags(vm));
    if library.is_null() {
        // The next call of the dynamic linker frees its message.
        let reason = CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned();
        let advice = match reason.contains("undefined symbol: Py") || reason.contains("undefined symbol: _Py") {
            false => "",
            true if libc::dlsym(libc::RTLD_DEFAULT, c"Py_Version".as_ptr()).is_null() => {
                " (this program does not export Python's C API: link it with \
                 -Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*)"
            }
            true => " (Krait does not provide this part of the C API yet)",
        };
        return Ok(Err(format!("{reason}{advice}")));
    }
    let address = libc::dlsym(library, symbol_name.as_ptr());
    Ok(if address.is_null() {
        Err(format!("dynamic module does not define module export function ({symbol})"))
    } else {
        Ok(address)
    })
}

unsafe fn load(vm: &Vm, spec: &Value) -> PyResult {
    let (name, path) =
        (vm.str(&vm.getattr(spec, name!(vm, "name"))?)?, vm.str(&vm.getattr(spec, name!(vm, "origin"))?)?);
    let failure = |message: String| {
        ImportError::create(
            vm,
            ImportError::class(),
            message.into_value(vm),
            Some(name.to_value()),
            Some(path.to_value()),
        )
    };
    let entry = find(vm, &path, &entry_point(vm, name.utf8(vm)?)?)?.map_err(failure)?;
    HOST.get_or_init(|| {
        crate::classes::describe_core_classes(vm);
        crate::datetime::describe_classes(vm);
        std::ptr::from_ref(vm.interpreter()).addr()
    });
    if !has_loaded_extensions(vm) {
        return Err(failure("another interpreter of this process has already loaded an extension module".to_owned()));
    }
    let initialise: unsafe extern "C" fn() -> Ptr = std::mem::transmute(entry);
    let outer = vm.state::<Importing>().0.replace(name.to_string());
    let result = initialise();
    vm.state::<Importing>().0.replace(outer);
    let result = receive(vm, result)?;
    if result.is_a::<DefinitionMarker>() {
        return (*pointer(&result).cast::<Definition>()).create(vm, spec);
    }
    let Some(module) = result.downcast::<Module>() else {
        raise!(vm, SystemError, "initialization of {name} did not return an extension module");
    };
    module.add(vm, "__file__", &path);
    register(vm, module);
    Ok(result)
}

#[builtin(module = "_imp")]
pub mod imp {
    /// Load the extension module that a spec describes.
    fn create_dynamic(vm: &Vm, spec: &Value, _file: Option<&Value>) -> PyResult {
        // SAFETY: a program that imports an extension trusts it to keep the C API's rules.
        unsafe { load(vm, spec) }
    }

    /// Run the initialisation steps of an extension module.
    fn exec_dynamic(vm: &Vm, module: &Value) -> PyResult<i32> {
        let extension = module.downcast::<Module>().and_then(|module| Extension::of(module));
        // SAFETY: as above.
        extension.map_or(Ok(()), |extension| unsafe { extension.execute(vm) }).map(|()| 0)
    }
}

#[derive(Default)]
struct LoadingMode(std::cell::Cell<Option<c_int>>);

#[builtin(module = "sys")]
pub mod sys {
    /// The flags with which dlopen() loads extension modules.
    pub fn getdlopenflags(vm: &Vm) -> i32 {
        vm.state::<LoadingMode>().0.get().unwrap_or(libc::RTLD_NOW)
    }

    /// Set the flags with which dlopen() loads extension modules. The os module names them.
    fn setdlopenflags(vm: &Vm, flags: i32) {
        vm.state::<LoadingMode>().0.set(Some(flags));
    }
}
