//! The embedded standard library, which appears at [`Config::library`] whether or not its files are there.

use crate::{Config, compile, footprint, marshal};
use krait_bytecode::code_flags;
use krait_runtime::prelude::*;
use krait_stdlib::Entry;
use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

#[derive(Default)]
struct UnpackingDue(Cell<bool>);

/// The next import from the library writes its files, for the sake of tracebacks and outside tools.
pub fn unpack_at_next_import(vm: &Vm) {
    vm.state::<UnpackingDue>().0.set(Config::of(vm).unpack_library);
}

/// Writes to a private folder and renames it, so that other processes see all of the library or none.
fn unpack(destination: &Path) -> io::Result<()> {
    let parent = destination.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let lock = fs::create_dir_all(parent).and_then(|()| fs::File::open(parent))?;
    // Whoever gets the lock uses the same folder, and so takes over what a killed process has left there.
    let owner = if lock.try_lock().is_ok() { String::new() } else { format!("{}.", std::process::id()) };
    let staging = destination.with_added_extension(format!("{owner}tmp"));
    let mut folder = Path::new("").to_owned();
    let written = krait_stdlib::files().try_for_each(|file| {
        let path = staging.join(file.path);
        if let Some(parent) = path.parent().filter(|&parent| parent != folder) {
            fs::create_dir_all(parent)?;
            parent.clone_into(&mut folder);
        }
        fs::write(path, file.source)
    });
    _ = link_headers(destination);
    written.and_then(|()| fs::rename(&staging, destination)).inspect_err(|_| _ = fs::remove_dir_all(&staging))
}

/// Makes the headers in `PREFIX/lib/NAME/include` appear at `PREFIX/include/NAME`, where `sysconfig` says that they are.
fn link_headers(library: &Path) -> io::Result<()> {
    let (Some(prefix), Some(name)) = (library.ancestors().nth(2), library.file_name()) else { return Ok(()) };
    fs::create_dir_all(prefix.join("include"))?;
    std::os::unix::fs::symlink(Path::new("../lib").join(name).join("include"), prefix.join("include").join(name))
}

/// `path` within the library: empty for the library's own folder.
fn relative(vm: &Vm, path: &Str) -> Option<String> {
    let path = vm.encode_os(path).ok()?;
    let rest = path.strip_prefix(Config::of(vm).library.as_os_str().as_bytes())?;
    String::from_utf8(if rest.is_empty() { rest } else { rest.strip_prefix(b"/")? }.to_vec()).ok()
}

pub fn file(vm: &Vm, path: &Str) -> Option<Entry> {
    krait_stdlib::find(&relative(vm, path)?)
}

/// The start of the paths in a folder of the library.
fn folder_prefix(vm: &Vm, folder: &Str) -> Option<String> {
    let folder = relative(vm, folder)?;
    let prefix = if folder.is_empty() { folder } else { folder + "/" };
    let exists = krait_stdlib::starting_with(&prefix).next().is_some();
    exists.then_some(prefix)
}

/// The bytes of code that have been loaded since the library's pages were last dropped.
#[derive(Default)]
struct Mapped(Cell<usize>);

/// Now and then the pages of earlier modules go. A module's own stay a while, since its functions are decoded when first called.
fn make_room_for(vm: &Vm, code: &'static [u8]) {
    const MAX_MAPPED: usize = 256 << 10;
    let (later, mapped) = (krait_stdlib::later_contents(), &vm.state::<Mapped>().0);
    if !later.as_ptr_range().contains(&code.as_ptr()) {
        return;
    }
    if mapped.get() > MAX_MAPPED {
        footprint::unmap(later);
        mapped.set(0);
    }
    mapped.update(|mapped| mapped + code.len());
    footprint::fence(code);
}

/// The code of an embedded module, which is compiled afresh under `-O`.
pub fn code(vm: &Vm, file: Entry, filename: Option<&Obj<Str>>) -> PyResult {
    match filename {
        Some(filename) if Config::of(vm).optimize > 0 => {
            compile::Request::new(vm, filename.to_ref(), krait_syntax::Mode::Exec).compile_bytes(vm, file.source)
        }
        _ => {
            make_room_for(vm, file.code);
            marshal::load_embedded(vm, file.code, filename.map(Obj::to_ref))
        }
    }
}

/// The functions that the library's `importlib` is patched to call.
#[builtin]
pub mod hooks {
    /// Return whether a path is a folder of the embedded library.
    fn _is_library_folder(vm: &Vm, path: &Value) -> bool {
        path.downcast::<Str>().is_some_and(|path| folder_prefix(vm, path).is_some())
    }

    /// Return a module's file and package folders, () if the folder lacks it, or None for a folder outside the library.
    fn _find_in_library(vm: &Vm, folder: &Value, name: &Str) -> PyResult {
        let Some((folder, prefix)) =
            folder.downcast::<Str>().and_then(|folder| Some((folder, folder_prefix(vm, folder)?)))
        else {
            return Ok(Value::none());
        };
        let found = ["/__init__.py", ".py"]
            .into_iter()
            .find(|suffix| krait_stdlib::find(&format!("{prefix}{name}{suffix}")).is_some());
        let Some(suffix) = found else { return Ok(vm.new_tuple([]).into()) };
        let library = &Config::of(vm).library;
        if vm.state::<UnpackingDue>().0.take() && !library.exists() {
            // Imports are served from memory either way.
            _ = unpack(library);
        }
        let path = |suffix: &str| {
            let mut path = TextBuf::from(folder.text());
            path.push_str(&format!("/{name}{suffix}"));
            Str::from_buf(vm, path).map(Value::from)
        };
        let folders = if suffix == ".py" { None } else { Some(vec![path("")?]) };
        Ok((path(suffix)?, folders).into_value(vm))
    }

    /// Return the code of a file of the embedded library, or None.
    fn _library_code(vm: &Vm, path: &Value) -> PyResult<Option<Value>> {
        let found =
            path.downcast::<Str>().and_then(|path| Some((file(vm, path).filter(|file| !file.code.is_empty())?, path)));
        found.map(|(file, path)| code(vm, file, Some(path))).transpose()
    }

    /// Return whether the frame that many calls up runs the body of a module or a class of the embedded library.
    fn _is_library_body(vm: &Vm, depth: usize) -> bool {
        let frame = std::iter::successors(vm.current_frame(), |frame| frame.caller()).nth(depth);
        let body = frame.map(|frame| frame.code()).filter(|code| !code.has_flag(code_flags::OPTIMIZED));
        body.is_some_and(|code| file(vm, &code.filename.get()).is_some())
    }

    /// Return the contents of a file of the embedded library, or None.
    fn _library_data(vm: &Vm, path: &Value) -> PyResult<Option<Ref<Bytes>>> {
        path.downcast::<Str>().and_then(|path| file(vm, path)).map(|file| vm.new_bytes(file.source)).transpose()
    }
}
