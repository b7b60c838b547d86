//! Loading extension modules from shared libraries.

use crate::boundary::*;
use crate::host;
use crate::module::{self, Definition, DefinitionMarker, Extension, Importing};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

/// The origin of a module that is part of the host program.
const LINKED: &str = "built-in";

/// The modules that would crash, and why.
const REFUSED: [(&str, &str); 1] =
    [("greenlet._greenlet", "greenlet rearranges CPython's own frames, which Krait does not have")];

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
    let file = std::path::PathBuf::from(std::ffi::OsStr::from_bytes(&path));
    let terminated =
        |bytes: Vec<u8>| CString::new(bytes).map_err(|_| error!(vm, ValueError, "embedded null character"));
    let symbol_name = terminated(symbol.into())?;
    let library = libc::dlopen(terminated(path)?.as_ptr(), sys::getdlopenflags(vm));
    if library.is_null() {
        // The next call of the dynamic linker frees its message.
        let reason = CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned();
        let advice = match reason.contains("undefined symbol: Py") || reason.contains("undefined symbol: _Py") {
            // The linker passes over a library for another processor as if it were not there.
            false
                if reason.starts_with(&*file.to_string_lossy()) && reason.contains("No such file") && file.exists() =>
            {
                " (it is there, but was built for another kind of processor)"
            }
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

/// Whether the library names the function that starts multi-phase initialisation. Any other does all its work at once,
/// and would leave objects in its statics before it could be refused.
fn may_be_isolated(vm: &Vm, path: &Str) -> PyResult<bool> {
    let (library, wanted) = (std::fs::read(std::ffi::OsStr::from_bytes(&vm.encode_os(path)?)), b"PyModuleDef_Init\0");
    Ok(library.is_ok_and(|library| library.windows(wanted.len()).any(|window| window == wanted)))
}

/// Reports that a module's own code has failed as an `ImportError`, unless the error is about something else.
fn blame(vm: &Vm, error: Error, name: &str) -> Error {
    let passes = [ImportError::class(), SystemError::class(), MemoryError::class(), Warning::class()];
    let class = error.exception().class();
    if !error.is::<Exception>() || passes.iter().any(|other| class.is_subtype(other)) {
        return error;
    }
    let reason = vm.str(error.exception().as_value()).map_or(String::new(), |reason| format!(": {reason}"));
    let message = format!("initialization of {name} failed: {}{reason}", class.name()).into_value(vm);
    ImportError::create(vm, ImportError::class(), message, Some(name.into_value(vm)), None).caused_by(error)
}

unsafe fn initialise(vm: &Vm, entry: *mut c_void, spec: &Value, name: &Str, path: &Str) -> PyResult {
    let function: unsafe extern "C" fn() -> Ptr = std::mem::transmute(entry);
    let outer = vm.state::<Importing>().0.replace(name.to_string());
    let result = function();
    vm.state::<Importing>().0.replace(outer);
    let short_name = || name.to_string().rsplit('.').next().unwrap_or_default().to_owned();
    module::check_outcome(vm, result.is_null(), "initialization", short_name)?;
    if result.cast::<Ptr>().add(1).read().is_null() {
        raise!(vm, SystemError, "init function of {} returned uninitialized object", short_name());
    }
    let result = Value::from_c(vm, result)?;
    if result.is_a::<DefinitionMarker>() {
        return (*pointer(&result).cast::<Definition>()).create(vm, spec);
    }
    if !short_name().is_ascii() {
        raise!(vm, SystemError, "initialization of {} did not return PyModuleDef", short_name());
    }
    let made = result.downcast::<Module>().and_then(|module| Some((module, Extension::of(module)?.definition)));
    let Some((module, definition)) = made else {
        raise!(vm, SystemError, "initialization of {} did not return an extension module", short_name());
    };
    if !host::is_host(vm) {
        return Err(module::not_isolated(vm, name));
    }
    if path.text() != LINKED {
        module.add(vm, "__file__", path.to_value());
    }
    module::keep(vm, entry.addr(), name, module, definition)?;
    vm.modules().set(vm, name.to_value(), result.clone()).map(|()| result)
}

unsafe fn load(vm: &Vm, spec: &Value) -> PyResult {
    let text = |attribute| {
        let not_text =
            |other: Value| error!(vm, TypeError, "module {attribute} must be str, not {}", other.type_name());
        vm.getattr(spec, attribute)?.into_ref::<Str>().map_err(not_text)
    };
    let (name, path) = (text(name!(vm, "name"))?, text(name!(vm, "origin"))?);
    let failure = |message: String| {
        ImportError::create(
            vm,
            ImportError::class(),
            message.into_value(vm),
            Some(name.to_value()),
            Some(path.to_value()),
        )
    };
    if let Some((_, reason)) = REFUSED.iter().find(|(refused, _)| name.text() == *refused) {
        return Err(failure((*reason).to_owned()));
    }
    vm.audit("import", || (&name, &path, (), (), ()))?;
    host::prepare(vm);
    let linked = crate::linked::entry_point(&name).filter(|_| path.text() == LINKED);
    let entry = match linked {
        Some(entry) => entry,
        None => find(vm, &path, &entry_point(vm, name.utf8(vm)?)?)?.map_err(failure)?,
    };
    if linked.is_none() && !host::is_host(vm) && !may_be_isolated(vm, &path)? {
        return Err(module::not_isolated(vm, &name));
    }
    host::note_loaded(vm);
    match module::restore(vm, entry.addr(), &name)? {
        Some(module) => Ok(module.into()),
        None => initialise(vm, entry, spec, &name, &path).map_err(|error| blame(vm, error, &name.to_string())),
    }
}

/// A library of that name with another ABI tag. It looks only in the listings that the failed search has cached.
fn foreign_build(vm: &Vm, name: &Str, folders: &Value) -> PyResult<Option<Ref<Str>>> {
    let system = |name| vm.sys().get_str(name).unwrap_or_default();
    let prefix = vm.new_str(&format!("{}.", name.utf8(vm)?.rsplit('.').next().unwrap_or_default()));
    let is_build = |file: &Ref<Str>| {
        file.text().starts_with(prefix.text())
            && [".so", ".pyd"].into_iter().any(|suffix| file.text().ends_with(Text::ascii(suffix)))
            && [".cpython-", ".cp3", ".pypy", ".graalpy", ".abi3t"]
                .into_iter()
                .any(|tag| file.to_string().contains(tag))
            && !file.to_string().ends_with(&format!(".cpython-314-{}-linux-gnu.so", std::env::consts::ARCH))
    };
    let folders = if folders.is_none() { system(name!(vm, "path")) } else { folders.clone() };
    for folder in folders.exact::<List>().iter().flat_map(|folders| folders.iter()) {
        let finder = vm.getitem_opt(&system(name!(vm, "path_importer_cache")), &folder)?.unwrap_or_default();
        let Some(listing) = vm.getattr_opt(&finder, name!(vm, "_path_cache"))? else { continue };
        if let Some(file) = vm.collect(&listing)?.into_iter().filter_map(|file| file.into_ref().ok()).find(is_build) {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

#[builtin(module = "_imp")]
pub mod imp {
    /// Load the extension module that a spec describes.
    fn create_dynamic(vm: &Vm, spec: &Value, _file: Option<&Value>) -> PyResult {
        // SAFETY: a program that imports an extension trusts it to keep the C API's rules.
        unsafe { load(vm, spec) }
    }

    /// What to add to the message for a missing module, if the folders searched have it only for another Python.
    fn _foreign_build_note(vm: &Vm, name: &Str, folders: &Value) -> String {
        let found = foreign_build(vm, name, folders).ok().flatten();
        found.map_or(String::new(), |file| format!(" ({file} was built for another Python)"))
    }

    /// Run the initialisation steps of an extension module.
    fn exec_dynamic(vm: &Vm, module: &Value) -> PyResult<i32> {
        let extension = module.downcast::<Module>().and_then(|module| Extension::of(module));
        // SAFETY: as above.
        let outcome = extension.map_or(Ok(()), |extension| unsafe { extension.execute(vm) });
        outcome.map(|()| 0).map_err(|error| blame(vm, error, &module::shown_name(vm, module)))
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
