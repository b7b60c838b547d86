//! Typed handles: [`Ref<T>`] owns an object, and [`&Obj<T>`](Obj) borrows one.
#![allow(unsafe_code)]

use super::{Header, Trace, lifecycle};
use crate::class::{ClassSpec, StaticType};
use crate::{Borrowed, PyResult, RawValue, Type, Value, Vm};
use std::marker::PhantomData;
use std::ops::Deref;

/// A Rust struct that is the payload of a built-in type. `#[builtin]` implements it.
///
/// # Safety
/// Every instance of the type that `TYPE` points to has the layout of `Obj<Self>`.
pub unsafe trait Class: Trace + Sized + 'static {
    /// The type's name, with its module unless that is `builtins`.
    const NAME: &'static str;
    const TYPE: *const StaticType;
    const SPEC: &'static ClassSpec;

    #[inline(always)]
    fn class() -> &'static Type {
        // SAFETY: the pointer is to a static.
        unsafe { (*Self::TYPE).get() }
    }
}

/// A payload that is found only inside an object, so that a plain reference to it is a borrowed handle.
///
/// # Safety
/// No code outside the type's own module can hold one by value, and it contains a `Cell`: otherwise the compiler
/// could assume that nothing is written through a reference to it, while the count is.
pub unsafe trait Resident: Class {
    #[inline(always)]
    fn object(&self) -> &Obj<Self> {
        // SAFETY: the payload follows its header.
        unsafe { &*std::ptr::from_ref(self).byte_sub(size_of::<Header>()).cast() }
    }

    #[inline(always)]
    fn as_value(&self) -> Borrowed<'_> {
        self.object().as_value()
    }

    #[inline(always)]
    fn to_value(&self) -> Value {
        self.object().to_value()
    }

    #[inline(always)]
    fn to_ref(&self) -> Ref<Self> {
        self.object().to_ref()
    }
}

/// An object: a header and a payload. Code outside this crate only ever sees references to one.
#[repr(C)]
pub struct Obj<T> {
    pub(crate) header: Header,
    pub(crate) payload: T,
}

impl<T> Obj<T> {
    #[inline(always)]
    pub fn header(&self) -> &Header {
        &self.header
    }

    #[inline(always)]
    pub fn as_value(&self) -> Borrowed<'_> {
        // SAFETY: the object outlives the borrow.
        unsafe { RawValue::from_pointer(self).borrow() }
    }

    #[inline(always)]
    pub fn to_value(&self) -> Value {
        self.header.to_value()
    }

    #[inline(always)]
    pub fn to_ref(&self) -> Ref<T> {
        self.header.retain();
        // SAFETY: a reference was just added.
        unsafe { Ref::from_raw(RawValue::from_pointer(self)) }
    }

    /// The object's actual type, which may be a subclass of `T`.
    #[inline(always)]
    pub fn class(&self) -> &Type {
        self.header.class()
    }
}

impl<T> Deref for Obj<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.payload
    }
}

/// An owning handle to an instance of `T` or of a subclass.
#[repr(transparent)]
pub struct Ref<T>(std::ptr::NonNull<Obj<T>>, PhantomData<T>);

impl<T: Class> Ref<T> {
    /// Allocates an instance of `T` itself.
    #[inline]
    pub fn new(vm: &Vm, payload: T) -> Self {
        Self::new_in_place(vm, || payload)
    }

    /// The same, with the payload made after the allocation, which spares a large one a copy. That must run no other code.
    #[inline(always)]
    pub(crate) fn new_in_place(vm: &Vm, payload: impl FnOnce() -> T) -> Self {
        let size = const { T::SPEC.layout.size };
        let object = vm.heap().allocate_fixed(size, T::HOLDS_REFERENCES).cast::<Obj<T>>();
        // SAFETY: the block is large enough, and holds the only reference.
        unsafe {
            object.write(Obj { header: Header::new(T::TYPE.cast()), payload: payload() });
            Self(object, PhantomData)
        }
    }

    /// Allocates an instance of `class`, which must be `T` or a subclass that adds no native fields.
    #[inline]
    pub fn with_class(vm: &Vm, class: &Type, payload: T) -> PyResult<Self> {
        if class.is(T::class()) {
            return Ok(Self::new(vm, payload));
        }
        // SAFETY: nothing follows a payload of fixed size.
        unsafe { Self::with_items(vm, class, payload, size_of::<Obj<T>>()) }
    }

    /// Allocates an instance of `T` itself that takes `size` bytes, and only then makes its payload, without a copy.
    ///
    /// # Safety
    /// As for [`Self::with_items`]; and `payload` neither polls nor runs Python code.
    #[inline(always)]
    pub unsafe fn with_items_in_place(vm: &Vm, size: usize, payload: impl FnOnce() -> T) -> PyResult<Self> {
        let object = vm.heap().allocate(size, T::HOLDS_REFERENCES).ok_or_else(|| vm.memory_error())?.cast::<Obj<T>>();
        // SAFETY: `size` covers the payload.
        unsafe { object.write(Obj { header: Header::new(T::TYPE.cast()), payload: payload() }) };
        Ok(Self(object, PhantomData))
    }

    /// Allocates an instance of `class` that takes at least `size` bytes, header included.
    ///
    /// # Safety
    /// The caller initialises whatever follows the payload before the object is used, traced or released.
    #[inline]
    pub unsafe fn with_items(vm: &Vm, class: &Type, payload: T, size: usize) -> PyResult<Self> {
        let object = if class.is(T::class()) {
            let block = vm.heap().allocate(size, T::HOLDS_REFERENCES).ok_or_else(|| vm.memory_error())?;
            // SAFETY: the block is large enough for a header.
            unsafe { block.cast::<Header>().write(Header::new(T::TYPE.cast())) };
            block.cast::<Obj<T>>()
        } else {
            lifecycle::allocate_subclass_instance(vm, class, &T::SPEC.layout, size)?.cast()
        };
        // SAFETY: `size` covers the payload.
        unsafe { (&raw mut (*object.as_ptr()).payload).write(payload) };
        Ok(Self(object, PhantomData))
    }
}

impl<T> Ref<T> {
    /// # Safety
    /// `raw` is an object with `T`'s layout, and the caller gives up one reference to it.
    #[inline(always)]
    pub unsafe fn from_raw(raw: RawValue) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { std::ptr::NonNull::new_unchecked(raw.pointer().cast()) }, PhantomData)
    }

    #[inline(always)]
    pub fn as_value(&self) -> &Value {
        // SAFETY: both are transparent wrappers of the same owning pointer.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub fn same_object(&self, other: &Obj<T>) -> bool {
        std::ptr::eq(self.0.as_ptr(), other)
    }
}

impl<T> Deref for Ref<T> {
    type Target = Obj<T>;

    #[inline(always)]
    fn deref(&self) -> &Obj<T> {
        // SAFETY: the handle keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.to_ref()
    }
}

impl<T> Drop for Ref<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference.
        unsafe { Header::release(self.0.as_ptr().cast()) }
    }
}

impl<T> From<Ref<T>> for Value {
    #[inline(always)]
    fn from(object: Ref<T>) -> Self {
        // SAFETY: the reference moves from one handle to the other.
        unsafe { Self::from_raw(std::mem::ManuallyDrop::new(object).as_value().raw()) }
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Obj<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.payload.fmt(formatter)
    }
}

impl<T: std::fmt::Display> std::fmt::Display for Ref<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.payload.fmt(formatter)
    }
}
