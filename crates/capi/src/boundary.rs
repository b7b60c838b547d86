//! Values and errors crossing between C and Rust, in both directions.

pub use krait_runtime::exposure::expose;
pub use krait_runtime::prelude::*;
pub use std::ffi::{CStr, c_char, c_int, c_void};
pub use std::ptr::{null, null_mut};

use crate::boxes::Boxed;
use krait_runtime::exposure;
use krait_runtime::object::Header;

/// `PyObject *`, unconverted. As a result, it is a borrowed reference to something that is already exposed.
pub type Ptr = *mut Header;
/// A borrowed argument. A parameter of type [`Value`] steals its reference instead.
pub type Arg = Borrowed<'static>;
/// A borrowed argument of one class.
pub type Of<T> = &'static Obj<T>;
/// A C string that is UTF-8.
pub type Utf8 = &'static str;

/// Data that C reads, and nothing writes.
#[repr(transparent)]
pub struct Constant<T>(pub T);

// SAFETY: it is never written.
unsafe impl<T> Sync for Constant<T> {}

/// Defines exported functions. Each body has the thread's state under the given name, and gives a `PyResult`.
#[macro_export]
macro_rules! c_api {
    ($vm:ident => $(
        $(#[$attribute:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block
    )*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        pub unsafe extern "C" fn $name($($parameter: <$type as FromC>::Raw),*) -> <$result as ToC>::Raw {
            from_c::<$result>(|$vm| {
                // All are converted before any failure is passed on, so that stolen references are released.
                $(let $parameter = <$type as FromC>::from_c($vm, $parameter);)*
                $(let $parameter = $parameter?;)*
                $body
            })
        }
    )*};
}

pub use c_api;

/// Runs Rust code for a caller in C, and gives its outcome in C's convention.
#[inline(always)]
pub fn from_c<R: ToC>(body: impl FnOnce(&'static Vm) -> PyResult<R>) -> R::Raw {
    let vm = Vm::current();
    match body(vm) {
        Ok(result) => result.to_c(vm),
        Err(error) => {
            set_pending(vm, error);
            R::FAILURE
        }
    }
}

#[cold]
pub fn set_pending(vm: &Vm, error: Error) {
    exposure::expose_exception(vm, error.exception());
    vm.pending_exception.set(Some(error));
}

/// The exception with which C has just failed.
#[cold]
pub fn take_pending(vm: &Vm) -> Error {
    vm.pending_exception.take().unwrap_or_else(|| error!(vm, SystemError, "error return without exception set"))
}

#[cold]
pub fn bad_call(vm: &Vm) -> Error {
    error!(vm, SystemError, "bad argument to internal function")
}

/// Something that C can be given a pointer to, for as long as this lives.
pub struct Loan<'a> {
    object: Ptr,
    /// A tagged number needs a box. Any other object keeps its count, which extensions look at.
    _boxed: Option<Boxed>,
    _source: std::marker::PhantomData<&'a Value>,
}

impl Loan<'_> {
    #[inline(always)]
    pub fn ptr(&self) -> Ptr {
        self.object
    }
}

#[inline(always)]
pub fn loan<'a>(vm: &Vm, value: impl Into<Option<&'a Value>>) -> Loan<'a> {
    let (object, _boxed) = match value.into() {
        None => (null_mut(), None),
        Some(value) if value.header().is_some() => (lend_object(vm, value), None),
        Some(number) => {
            let boxed = Boxed::new(vm, number);
            (boxed.ptr(), Some(boxed))
        }
    };
    Loan { object, _boxed, _source: std::marker::PhantomData }
}

/// `value` is no tag.
#[inline(always)]
pub fn lend_object(vm: &Vm, value: &Value) -> Ptr {
    #[cold]
    fn expose_object(vm: &Vm, value: &Value) {
        drop(expose(vm, value.clone()));
    }
    if value.header().is_some_and(exposure::needs_exposing) {
        expose_object(vm, value);
    }
    pointer(value)
}

/// A borrowed reference to an object that something else keeps alive.
#[inline]
pub fn lend<T>(vm: &Vm, object: &Obj<T>) -> Ptr {
    lend_object(vm, &object.as_value())
}

#[inline(always)]
pub fn pointer(value: &Value) -> Ptr {
    value.raw().pointer()
}

#[inline(always)]
pub unsafe fn borrowed(object: Ptr) -> Option<Arg> {
    (!object.is_null()).then(|| RawValue::from_pointer(object).borrow())
}

#[inline(always)]
pub unsafe fn owned(object: Ptr) -> Option<Value> {
    Value::from_nullable(RawValue::from_pointer(object))
}

/// The new reference that a C function has returned.
#[inline(always)]
pub unsafe fn receive(vm: &Vm, result: Ptr) -> PyResult {
    accept(vm, result).map(|result| crate::boxes::reclaim(result))
}

/// The same, left as it is, for passing back to C.
#[inline(always)]
pub unsafe fn accept(vm: &Vm, result: Ptr) -> PyResult {
    #[cold]
    fn failure(vm: &Vm, result: Option<Value>) -> Error {
        let error = take_pending(vm);
        let surplus = || error!(vm, SystemError, "a C function returned a result with an exception set");
        if result.is_some() { surplus().caused_by(error) } else { error }
    }
    match owned(result) {
        Some(result) if vm.pending_exception.is_none() => Ok(result),
        result => Err(failure(vm, result)),
    }
}

/// The number that a C function has returned, which is negative for failure.
#[inline]
pub fn check<T: Default + PartialOrd>(vm: &Vm, result: T) -> PyResult<T> {
    if result < T::default() { Err(take_pending(vm)) } else { Ok(result) }
}

/// Stores a new reference, or null, through an out-parameter. Returns whether there was a value.
pub unsafe fn deliver(vm: &Vm, place: *mut Ptr, outcome: PyResult<Option<Value>>) -> PyResult<bool> {
    place.as_mut().into_iter().for_each(|place| *place = null_mut());
    let Some(value) = outcome? else { return Ok(false) };
    if let Some(place) = place.as_mut() {
        *place = value.to_c(vm);
    }
    Ok(true)
}

/// An array that C has passed, which may be null if it is empty.
pub unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if length == 0 { &[] } else { std::slice::from_raw_parts(start, length) }
}

/// The entries of an array before the one that ends it.
pub unsafe fn entries<T: 'static>(start: *const T, is_end: impl Fn(&T) -> bool) -> impl Iterator<Item = &'static T> {
    (0..)
        .map_while(move |index| Some(&*start.as_ref().map(|_| start.add(index))?).filter(|entry| !is_end(entry)))
        .fuse()
}

pub fn size(vm: &Vm, size: isize) -> PyResult<usize> {
    usize::try_from(size).map_err(|_| bad_call(vm))
}

pub trait FromC: Sized {
    type Raw;

    unsafe fn from_c(vm: &Vm, raw: Self::Raw) -> PyResult<Self>;
}

pub trait ToC {
    type Raw;
    const FAILURE: Self::Raw;

    fn to_c(self, vm: &Vm) -> Self::Raw;
}

/// A null argument is often the result of a call that has failed.
#[cold]
fn null_argument(vm: &Vm) -> Error {
    vm.pending_exception.take().unwrap_or_else(|| error!(vm, SystemError, "null argument to internal routine"))
}

macro_rules! conversions {
    (FromC: $([$($generics:tt)*] $target:ty: $raw:ty, |$vm:pat_param, $value:ident| $body:expr;)*) => {$(
        impl<$($generics)*> FromC for $target {
            type Raw = $raw;

            #[inline(always)]
            unsafe fn from_c($vm: &Vm, $value: $raw) -> PyResult<Self> { $body }
        }
    )*};
    (ToC: $(
        [$($generics:tt)*] $source:ty: $raw:ty = $failure:expr, |$vm:pat_param, $value:pat_param| $body:expr;
    )*) => {$(
        impl<$($generics)*> ToC for $source {
            type Raw = $raw;
            const FAILURE: $raw = $failure;

            #[inline(always)]
            fn to_c(self, $vm: &Vm) -> $raw { let $value = self; $body }
        }
    )*};
    (numbers: $($number:ty)*) => {
        conversions!(FromC: $([] $number: $number, |_, number| Ok(number);)*);
        conversions!(ToC: $([] $number: $number = -1i8 as $number, |_, number| number;)*);
    };
}

conversions!(numbers: i32 u32 i64 u64 isize usize f64);

conversions! { FromC:
    [] Arg: Ptr, |vm, object| borrowed(object).ok_or_else(|| null_argument(vm));
    [] Option<Arg>: Ptr, |_, object| Ok(borrowed(object));
    [] Value: Ptr, |vm, object| owned(object).ok_or_else(|| null_argument(vm));
    [] Option<Value>: Ptr, |_, object| Ok(owned(object));
    [T: Class] Of<T>: Ptr, |vm, object| match Arg::from_c(vm, object)? {
        value if value.is_a::<T>() => Ok(&*object.cast()),
        value if [Str::NAME, Bytes::NAME].contains(&T::NAME) => {
            raise!(vm, TypeError, "expected {}, {} found", T::NAME, value.type_name())
        }
        _ => Err(bad_call(vm)),
    };
    [T: Class] Option<Of<T>>: Ptr, |vm, object| (!object.is_null()).then(|| Of::<T>::from_c(vm, object)).transpose();
    [] &'static CStr: *const c_char, |vm, text| {
        if text.is_null() { Err(null_argument(vm)) } else { Ok(CStr::from_ptr(text)) }
    };
    [] Utf8: *const c_char, |vm, text| {
        let text = <&CStr>::from_c(vm, text)?;
        if text.to_bytes().is_ascii() {
            return Ok(str::from_utf8_unchecked(text.to_bytes()));
        }
        text.to_str().map_err(|_| vm.decode(text.to_bytes(), "utf-8", "strict").err().unwrap_or_else(|| bad_call(vm)))
    };
    [] Option<Utf8>: *const c_char, |vm, text| (!text.is_null()).then(|| Utf8::from_c(vm, text)).transpose();
    [] bool: c_int, |_, truth| Ok(truth != 0);
    [T] *mut T: *mut T, |_, pointer| Ok(pointer);
    [T] *const T: *const T, |_, pointer| Ok(pointer);
}

conversions! { ToC:
    [] Value: Ptr = null_mut(), |vm, value| crate::boxes::give(vm, value);
    [] Option<Value>: Ptr = null_mut(), |vm, value| value.map_or(null_mut(), |value| value.to_c(vm));
    [T] Ref<T>: Ptr = null_mut(), |vm, object| Value::from(object).to_c(vm);
    [] (): c_int = -1, |_, ()| 0;
    [] bool: c_int = -1, |_, truth| truth.into();
    [] Succeeded: c_int = 0, |_, _| 1;
    [T] *mut T: *mut T = null_mut(), |_, pointer| pointer;
    [T] *const T: *const T = null(), |_, pointer| pointer;
}

/// The result of a function that returns true for success and false for failure.
pub struct Succeeded;
