//! One-file programs.
//!
//! `--build` runs `build.py`, which copies this executable, appends a *payload* and writes where that starts into the
//! copy's [`STAMP`]. So an ordinary start pays only for reading the stamp. The payload begins with the code of `mount.py`,
//! which knows the rest of its layout.
#![allow(unsafe_code)]

use krait_modules_system::{compile, marshal};
use krait_runtime::buffer::Export;
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;
use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::{io, ptr};

pub static MODULES: &[&ModuleDef] = &[&_krait_bundle::MODULE];

pub const BUILDER: &str = include_str!("build.py");

/// Sixteen bytes to be found by, and the offset of the payload, which is zero if there is none.
static STAMP: [u64; 3] = [0x7c1f_9be4_52d0_a863, 0xe3b7_0d49_c681_f25a, 0];

fn stamp() -> [u64; 3] {
    // SAFETY: it is a static. The read is volatile because the compiler must not assume what it holds.
    unsafe { ptr::read_volatile(&raw const STAMP) }
}

/// Whether this executable has a program in it.
pub fn is_present() -> bool {
    stamp()[2] != 0
}

fn payload(vm: &Vm) -> PyResult<&'static [u8]> {
    static PAYLOAD: OnceLock<io::Result<&'static [u8]>> = OnceLock::new();
    let map = || {
        let (file, start) = (std::fs::File::open("/proc/self/exe")?, stamp()[2]);
        let length = file.metadata()?.len().saturating_sub(start) as usize;
        // SAFETY: a running executable cannot be written, and the mapping is never removed.
        unsafe {
            match libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd(), start as _)
            {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                bytes => Ok(std::slice::from_raw_parts(bytes.cast(), length)),
            }
        }
    };
    PAYLOAD
        .get_or_init(map)
        .as_deref()
        .map_err(|error| error!(vm, OSError, "cannot read the program in this executable: {error}"))
}

/// The interpreter's command line, for a built program's.
pub fn command_line(arguments: Vec<OsString>) -> Vec<OsString> {
    let (name, rest) = arguments.split_first().map_or((OsString::new(), &[][..]), |(name, rest)| (name.clone(), rest));
    // `multiprocessing` starts its helpers as `sys.executable`, with the flags that this gives.
    let is_helper = |pair: &[OsString]| {
        let source = pair[1].as_bytes();
        pair[0] == "-c" && source.strip_prefix(b"import sys; ").unwrap_or(source).starts_with(b"from multiprocessing.")
    };
    let is_helper = rest.first().is_some_and(|flag| flag == "-B") && rest.windows(2).any(is_helper);
    let script = if is_helper { Vec::new() } else { vec!["--".into(), name.clone()] };
    [name, "-BIS".into()].into_iter().chain(script).chain(rest.iter().cloned()).collect()
}

/// Puts the program's files on `sys.path`, and returns the path of its script.
pub fn mount(vm: &Vm) -> PyResult {
    crate::interpreters::here_and_in_children(vm, |vm| {
        let globals = Dict::new(vm);
        globals.define(vm, "__name__", "_krait_mount");
        globals.define(vm, "__builtins__", vm.builtins());
        compile::run(vm, &marshal::load_code(vm, payload(vm)?)?, &globals)?;
        vm.state::<Script>().0.set(vm.call(&globals.get_str(name!(vm, "mount")).unwrap_or_default(), &[])?);
        Ok(())
    })?;
    Ok(vm.state::<Script>().0.get())
}

#[derive(Default)]
struct Script(Field<Value>);

/// Stands in for a function whose first argument is a path, and calls another for the paths that start with a prefix.
#[builtin(name = "_krait_bundle.Detour")]
pub struct Detour {
    #[get("__wrapped__")]
    usual: Value,
    special: Value,
    prefix: Ref<Str>,
}

#[builtin]
impl Detour {
    fn __new__(usual: Value, special: Value, prefix: Ref<Str>) -> Self {
        Self { usual, special, prefix }
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let path = args.positional().first().and_then(|path| vm.try_fspath(path).ok()?);
        let is_special = path
            .as_ref()
            .and_then(Value::downcast::<Str>)
            .is_some_and(|path| path.text().starts_with(self.prefix.text()));
        vm.call_args(if is_special { &self.special } else { &self.usual }, args)
    }

    fn __getattr__(&self, vm: &Vm, name: &Str) -> PyResult {
        vm.getattr(&self.usual, name)
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        vm.getattr(&self.usual, name!(vm, "__name__"))
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.repr(&self.usual)
    }
}

/// What builds one-file programs, and runs them.
#[builtin(module = "_krait_bundle", classes(Detour))]
pub mod _krait_bundle {
    /// Return the bytes of this executable's stamp, whose last eight are the offset of its payload.
    #[name("stamp")]
    fn stamp_bytes(vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(stamp().map(u64::to_ne_bytes).as_flattened())
    }

    /// Return the source of the code that a payload starts with.
    fn mount_source() -> &'static str {
        include_str!("mount.py")
    }

    /// Return a view of this executable's payload.
    #[name("payload")]
    fn payload_view(vm: &Vm) -> PyResult<Ref<MemoryView>> {
        let bytes = if is_present() { payload(vm)? } else { &[] };
        // SAFETY: the bytes are there for good, and the view is read-only.
        Ok(MemoryView::from_export(vm, unsafe {
            Export::of_bytes(Value::none(), bytes.as_ptr().cast_mut(), bytes.len(), true)
        }))
    }
}
