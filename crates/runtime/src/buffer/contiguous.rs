//! Loans of plain, contiguous bytes: what most built-ins take.
#![allow(unsafe_code)]

use super::{Export, Order, flags};
use crate::prelude::*;
use std::ptr::NonNull;

/// The bytes of a bytes-like object.
pub struct Buffer {
    bytes: NonNull<[u8]>,
    lender: Lender,
}

/// The two common exporters need no general description.
enum Lender {
    Immutable(Value),
    Array(Ref<ByteArray>),
    Other(Box<Export>),
}

/// The bytes of an object that can be changed. They must not be written while another loan of them is being read.
pub struct WritableBuffer(Buffer);

impl Buffer {
    #[inline]
    pub fn of_bytes(bytes: Ref<Bytes>) -> Self {
        Self { bytes: NonNull::from(&bytes[..]), lender: Lender::Immutable(bytes.into()) }
    }

    /// A string's UTF-8, or any other object's bytes.
    pub fn of_text_or_bytes(vm: &Vm, value: &Value) -> PyResult<Self> {
        let Some(text) = value.downcast::<Str>() else { return vm.buffer(value) };
        Ok(Self { bytes: NonNull::from(text.utf8(vm)?.as_bytes()), lender: Lender::Immutable(value.clone()) })
    }

    #[inline]
    pub fn of_array(array: &Obj<ByteArray>) -> Self {
        array.loans().update(|count| count + 1);
        Self { bytes: array.contents(), lender: Lender::Array(array.to_ref()) }
    }

    fn request(vm: &Vm, value: &Value, request: i32) -> PyResult<Self> {
        if let Some(array) = value.exact::<ByteArray>() {
            return Ok(Self::of_array(array));
        }
        let export = vm.export(value, request)?;
        if export.as_bytes(Order::C).is_none() {
            raise!(vm, BufferError, "underlying buffer is not C-contiguous");
        }
        let start = NonNull::new(export.data()).unwrap_or(NonNull::dangling());
        Ok(Self { bytes: NonNull::slice_from_raw_parts(start, export.len()), lender: Lender::Other(Box::new(export)) })
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        Text::Latin1(self)
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if let Lender::Array(array) = &self.lender {
            array.loans().update(|count| count - 1);
        }
    }
}

impl std::ops::Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the lender keeps the bytes in place.
        unsafe { self.bytes.as_ref() }
    }
}

impl crate::object::Trace for Buffer {
    fn trace(&self, visitor: &mut crate::object::Visitor) {
        match &self.lender {
            Lender::Immutable(value) => value.trace(visitor),
            Lender::Array(array) => array.trace(visitor),
            Lender::Other(export) => export.trace(visitor),
        }
    }
}

impl std::ops::Deref for WritableBuffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::ops::DerefMut for WritableBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the lender keeps the bytes in place, and has said that they can be written.
        unsafe { self.0.bytes.as_mut() }
    }
}

impl FromArg<'_> for Buffer {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(vm.buffer(value)?)
    }
}

impl FromArg<'_> for WritableBuffer {
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        vm.writable_buffer(value).map_err(|_| ArgError::Expected("read-write bytes-like object"))
    }
}

impl Vm {
    #[inline]
    pub fn buffer(&self, value: &Value) -> PyResult<Buffer> {
        match value.exact::<Bytes>() {
            Some(bytes) => Ok(Buffer::of_bytes(bytes.to_ref())),
            None => Buffer::request(self, value, flags::SIMPLE),
        }
    }

    pub fn writable_buffer(&self, value: &Value) -> PyResult<WritableBuffer> {
        Buffer::request(self, value, flags::WRITABLE).map(WritableBuffer)
    }
}
