//! Calls to and from C through libffi. That a function has the type declared for it is the program's word.
#![allow(unsafe_code)]

use crate::ctype::{CType, Kind};
use crate::memory::Address;
use crate::scalar::{Form, Scalar};
use krait_runtime::prelude::*;
use libffi::low::{ffi_abi_FFI_DEFAULT_ABI as DEFAULT_ABI, ffi_cif, ffi_closure, ffi_type, type_tag, types};
use libffi::{low, raw};
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::rc::Rc;

/// Room for any scalar.
#[derive(Clone, Default)]
#[repr(align(16))]
pub struct Word(Cell<[u8; 32]>);

impl Word {
    pub fn address(&self) -> Address {
        Address::of(self.0.as_ptr())
    }
}

/// A type, as far as the calling convention cares.
#[derive(Clone)]
pub enum Passing {
    Void,
    Scalar(Scalar),
    Record(Rc<RecordType>),
}

pub struct RecordType {
    description: UnsafeCell<ffi_type>,
    _members: Vec<*mut ffi_type>,
}

fn scalar_type(form: Form, size: usize) -> *mut ffi_type {
    match (form, size) {
        (Form::Real, 4) => &raw mut types::float,
        (Form::Real, 8) => &raw mut types::double,
        (Form::Real, _) => &raw mut types::longdouble,
        (Form::Complex, 8) => &raw mut types::complex_float,
        (Form::Complex, 16) => &raw mut types::complex_double,
        (Form::Complex, _) => &raw mut types::complex_longdouble,
        (Form::Signed | Form::Char, 1) => &raw mut types::sint8,
        (Form::Signed | Form::VariantBool, 2) => &raw mut types::sint16,
        (Form::Signed, 4) => &raw mut types::sint32,
        (_, 1) => &raw mut types::uint8,
        (_, 2) => &raw mut types::uint16,
        (_, 4) => &raw mut types::uint32,
        _ => &raw mut types::uint64,
    }
}

/// No convention passes a larger structure in registers.
const LARGEST_IN_REGISTERS: usize = 64;

/// Notes in `bytes` what lies at each: a real number of some size, or with 0 anything else.
fn classify(ctype: &CType, bytes: &mut [Option<usize>]) {
    let size = match &ctype.kind {
        Kind::Record { fields } => {
            return fields
                .iter()
                .for_each(|field| classify(&field.element.ctype, bytes.get_mut(field.offset..).unwrap_or_default()));
        }
        Kind::Array { element, length } => {
            let items = bytes.chunks_mut(element.ctype.size.max(1)).take(*length);
            return items.for_each(|item| classify(&element.ctype, item));
        }
        _ if ctype.is(Form::Real) || ctype.is(Form::Complex) => ctype.alignment,
        _ => 0,
    };
    for byte in bytes.iter_mut().take(ctype.size) {
        *byte = Some(byte.map_or(size, |other| other.min(size)));
    }
}

impl Passing {
    pub fn of(ctype: &CType) -> Self {
        match ctype.kind {
            Kind::Simple { scalar, .. } => Self::Scalar(scalar),
            Kind::Record { .. } => Self::of_record(ctype),
            _ => Self::Scalar(Scalar::POINTER),
        }
    }

    /// libffi knows neither unions, arrays nor bit fields. It is told of a flat structure with the same reals in the
    /// same places, and integers wherever there is anything else.
    fn of_record(ctype: &CType) -> Self {
        let mut bytes = vec![None; if ctype.size > LARGEST_IN_REGISTERS { 0 } else { ctype.size }];
        classify(ctype, &mut bytes);
        let (mut members, mut offset) = (Vec::new(), 0);
        while offset < bytes.len().max(1) {
            // Padding after a `float` must not make its word an integer's.
            let real = bytes.get(offset).and_then(|&own| own.or(bytes[offset - offset % 8])).unwrap_or(0);
            let covered = bytes.get(offset..offset + real).filter(|_| real > 0 && offset % real == 0);
            let is_real = covered.is_some_and(|covered| !covered.contains(&Some(0)));
            members.push(if is_real { scalar_type(Form::Real, real) } else { scalar_type(Form::Unsigned, 1) });
            offset += if is_real { real } else { 1 };
        }
        members.push(std::ptr::null_mut());
        let (size, alignment) = (ctype.size.max(1), ctype.alignment as u16);
        let description = ffi_type { size, alignment, type_: type_tag::STRUCT, elements: members.as_mut_ptr() };
        Self::Record(Rc::new(RecordType { description: description.into(), _members: members }))
    }

    fn description(&self) -> *mut ffi_type {
        match self {
            Self::Void => &raw mut types::void,
            Self::Scalar(scalar) => scalar_type(scalar.form, scalar.size),
            Self::Record(record) => record.description.get(),
        }
    }
}

/// A function's type, prepared for calls.
pub struct Interface<'a> {
    cif: UnsafeCell<ffi_cif>,
    _descriptions: Vec<*mut ffi_type>,
    _types: std::marker::PhantomData<&'a Passing>,
}

impl<'a> Interface<'a> {
    /// Parameters past the first `fixed` are variadic.
    pub fn new(
        vm: &Vm,
        result: &'a Passing,
        parameters: impl Iterator<Item = &'a Passing>,
        fixed: Option<usize>,
    ) -> PyResult<Self> {
        let (mut cif, mut descriptions) = (ffi_cif::default(), Vec::from_iter(parameters.map(Passing::description)));
        let (count, result, list) = (descriptions.len(), result.description(), descriptions.as_mut_ptr());
        // SAFETY: the descriptions are complete, and outlive the interface.
        let outcome = unsafe {
            match fixed {
                Some(fixed) => low::prep_cif_var(&mut cif, DEFAULT_ABI, fixed, count, result, list),
                None => low::prep_cif(&mut cif, DEFAULT_ABI, count, result, list),
            }
        };
        outcome.map_err(|_| error!(vm, RuntimeError, "ffi_prep_cif failed"))?;
        Ok(Self { cif: cif.into(), _descriptions: descriptions, _types: std::marker::PhantomData })
    }

    /// `result` has room for the result, and for a word at least.
    pub fn call(&self, function: Address, arguments: &mut [Address], result: Address) {
        // SAFETY: the program's word. An `Address` is laid out as a pointer.
        unsafe {
            let function = *low::CodePtr::from_ptr(function.pointer()).as_fun();
            raw::ffi_call(self.cif.get(), Some(function), result.pointer(), arguments.as_mut_ptr().cast());
        }
    }
}

/// Is given the addresses of the arguments, and that for the result.
type Handler = dyn Fn(&[Address], Address);

/// Machine code that C can call as a function, and that calls a handler.
pub struct Closure {
    closure: *mut ffi_closure,
    pub code: Address,
    parts: Box<(Interface<'static>, Rc<Handler>, Vec<Passing>)>,
}

impl Closure {
    /// The first of `types` is the result's.
    pub fn new(vm: &Vm, types: Vec<Passing>, handler: Rc<Handler>) -> PyResult<Self> {
        unsafe extern "C" fn enter(
            cif: *mut ffi_cif,
            result: *mut c_void,
            arguments: *mut *mut c_void,
            handler: *mut c_void,
        ) {
            // SAFETY: libffi passes what `new` gave it, and an array of the arguments' addresses.
            let (handler, arguments) = unsafe {
                (&*handler.cast::<Rc<Handler>>(), krait_capi::boundary::array(arguments.cast(), (*cif).nargs as usize))
            };
            handler(arguments, Address::of(result));
        }

        // SAFETY: the vector's items stay in place, beside the interface that refers to them.
        let stable: &'static [Passing] = unsafe { &*std::ptr::from_ref(&types[..]) };
        let parts = Box::new((Interface::new(vm, &stable[0], stable[1..].iter(), None)?, handler, types));
        let (closure, code) = low::try_closure_alloc().ok_or_else(|| vm.memory_error())?;
        let this = Self { closure, code: Address::of(code.as_ptr()), parts };
        let (cif, handler) = (this.parts.0.cif.get(), std::ptr::from_ref(&this.parts.1).cast_mut().cast());
        // SAFETY: the closure is fresh, and the boxed parts last as long as it does.
        match unsafe { raw::ffi_prep_closure_loc(closure, cif, Some(enter), handler, code.as_mut_ptr()) } {
            raw::ffi_status_FFI_OK => Ok(this),
            status => raise!(vm, RuntimeError, "ffi_prep_closure failed with {status}"),
        }
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        // SAFETY: it was allocated by `new`.
        unsafe { low::closure_free(self.closure) }
    }
}
