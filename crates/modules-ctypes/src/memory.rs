//! Raw memory and shared libraries.
//!
//! The point of `ctypes` is that a Python program vouches for addresses, as C code would. Every `unsafe` block here
//! rests on that, and a program that vouches wrongly can crash the process.
#![allow(unsafe_code)]

use krait_capi::boundary;
use krait_runtime::buffer::Export;
use krait_runtime::exposure::reclaim;
use krait_runtime::os::{Errno, OsPath};
use krait_runtime::prelude::*;
use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};

pub const POINTER_SIZE: usize = size_of::<usize>();

#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    /// The low bits of any integer.
    pub fn from_int(int: &Value) -> Option<Self> {
        int.as_int().map(|int| Self(int.get().wrapping_u64() as usize))
    }

    pub fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn non_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    pub fn offset(self, index: isize, size: usize) -> Self {
        Self(self.0.wrapping_add_signed(index.wrapping_mul(size as isize)))
    }

    /// The bytes here, to be used before any Python code runs.
    pub fn bytes<'a>(self, length: usize) -> &'a [u8] {
        // SAFETY: the program's word.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.pointer(), length) } }
    }

    pub fn read<const N: usize>(self) -> [u8; N] {
        // SAFETY: the program's word.
        unsafe { self.pointer::<[u8; N]>().read() }
    }

    /// The source may overlap the destination.
    pub fn write(self, bytes: &[u8]) {
        // SAFETY: the program's word.
        unsafe { self.pointer::<u8>().copy_from(bytes.as_ptr(), bytes.len()) }
    }

    /// The pointer that is stored here.
    pub fn follow(self) -> Self {
        Self(usize::from_ne_bytes(self.read()))
    }

    pub fn point_to(self, target: Self) {
        self.write(&target.0.to_ne_bytes());
    }

    pub fn c_string<'a>(self) -> &'a [u8] {
        // SAFETY: the program's word.
        unsafe { CStr::from_ptr(self.pointer()) }.to_bytes()
    }

    /// The object at this address, which is not null.
    pub fn object(self) -> Value {
        // SAFETY: the program's word.
        unsafe { boundary::borrowed(self.pointer()) }.map(|object| reclaim(object.clone())).unwrap_or_default()
    }

    /// The new reference that a function has returned as this address.
    pub fn take_object(self) -> Option<Value> {
        // SAFETY: the program's word.
        unsafe { boundary::owned(self.pointer()) }.map(reclaim)
    }

    /// Lends the memory here, which `owner` keeps. `loans` is part of the owner.
    pub fn export(self, owner: Value, length: usize, is_read_only: bool, loans: Option<&Cell<usize>>) -> Export {
        // SAFETY: the program's word, or the owner's.
        unsafe {
            let export = Export::of_bytes(owner, self.pointer(), length, is_read_only);
            match loans {
                Some(loans) => export.counted(loans),
                None => export,
            }
        }
    }
}

impl FromArg<'_> for Address {
    fn from_arg(_: &Vm, value: &Value) -> Result<Self, ArgError> {
        Self::from_int(value).ok_or(ArgError::Expected("int"))
    }
}

impl IntoValue for Address {
    fn into_value(self, vm: &Vm) -> Value {
        self.0.into_value(vm)
    }
}

/// Memory of our own, which starts out zeroed.
pub struct Block(Address, Layout);

impl Block {
    /// At least this much is always there, so that a register's worth can be read or written whatever the type.
    const SMALLEST: usize = 16;

    pub fn new(vm: &Vm, size: usize, alignment: usize) -> PyResult<Self> {
        let layout =
            Layout::from_size_align(size.max(Self::SMALLEST), alignment.max(Self::SMALLEST).next_power_of_two());
        let layout = layout.map_err(|_| vm.memory_error())?.pad_to_align();
        // SAFETY: the size is not zero.
        let address = Address::of(unsafe { alloc::alloc_zeroed(layout) });
        address.non_null().map(|address| Self(address, layout)).ok_or_else(|| vm.memory_error())
    }

    pub fn address(&self) -> Address {
        self.0
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.0.pointer(), self.1) }
    }
}

fn loader_error(vm: &Vm, class: &Type, otherwise: std::fmt::Arguments) -> Error {
    // SAFETY: it has no preconditions.
    match Address::of(unsafe { libc::dlerror() }).non_null().map(|message| vm.decode_os(message.c_string())) {
        Some(message) => message.map_or_else(|error| error, |message| vm.new_error(class, &[message.into()])),
        None => vm.error_with_message(class, otherwise),
    }
}

pub fn open_library(vm: &Vm, path: Option<&OsPath>, mode: c_int) -> PyResult<Address> {
    // SAFETY: the path is null or terminated; what the library's constructors do is the program's affair.
    let handle = unsafe { libc::dlopen(path.map_or(std::ptr::null(), OsPath::as_ptr), mode | libc::RTLD_NOW) };
    Address::of(handle).non_null().ok_or_else(|| loader_error(vm, OSError::class(), format_args!("dlopen() error")))
}

pub fn close_library(vm: &Vm, handle: Address) -> PyResult<()> {
    // SAFETY: the program's word.
    match unsafe { libc::dlclose(handle.pointer()) } {
        0 => Ok(()),
        _ => Err(loader_error(vm, OSError::class(), format_args!("dlclose() error"))),
    }
}

/// `kind` is what to call the symbol in an exception of `class`.
pub fn find_symbol(vm: &Vm, handle: Address, name: &[u8], class: &Type, kind: &str) -> PyResult<Address> {
    let name = CString::new(name).map_err(|_| error!(vm, ValueError, "embedded null character"))?;
    // SAFETY: the name is terminated, and the handle is the program's word. The first call forgets an older failure.
    let found: *mut c_void = unsafe {
        libc::dlerror();
        libc::dlsym(handle.pointer(), name.as_ptr())
    };
    let complain = || loader_error(vm, class, format_args!("{kind} '{}' not found", name.to_string_lossy()));
    Address::of(found).non_null().ok_or_else(complain)
}

/// The handle of a `CDLL`.
pub fn handle_of(vm: &Vm, library: &Value) -> PyResult<Address> {
    let handle = Address::from_int(&vm.getattr(library, name!(vm, "_handle"))?);
    handle.ok_or_else(|| error!(vm, TypeError, "the _handle attribute of the DLL object must be an integer"))
}

/// The copy of `errno` that the program sees.
#[derive(Default)]
pub struct SavedErrno(pub Cell<c_int>);

impl SavedErrno {
    pub fn swap(&self) {
        krait_runtime::os::set_errno(self.0.replace(Errno::last().0));
    }
}
