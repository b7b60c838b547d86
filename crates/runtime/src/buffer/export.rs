//! A loan of memory with any shape and strides.
//!
//! Every item that the shape and strides reach lies in the lent memory. The methods that change them keep that true.
#![allow(unsafe_code)]

use super::{flags, python};
use crate::class::slot;
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use crate::types::SliceRange;
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::ptr;

/// One number for each dimension.
pub type Extents = SmallVec<[isize; 1]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last index varies fastest.
    C,
    Fortran,
}

/// C's `Py_buffer`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawBuffer {
    pub data: *mut u8,
    pub exporter: RawValue,
    pub len: isize,
    pub item_size: isize,
    pub is_read_only: i32,
    pub dimensions: i32,
    pub format: *const c_char,
    pub shape: *const isize,
    pub strides: *const isize,
    pub suboffsets: *const isize,
    pub internal: *mut (),
}

/// What ending the loan involves, beyond letting go of the exporter.
enum Release {
    Nothing,
    /// The exporter's count of its loans.
    Count(*const Cell<usize>),
    Foreign(Box<dyn FnOnce()>),
}

/// Dropping it ends the loan.
pub struct Export {
    data: *mut u8,
    item_size: usize,
    is_read_only: bool,
    format: Cow<'static, CStr>,
    shape: Extents,
    strides: Extents,
    /// Along a dimension whose entry is not negative, the strides lead to pointers, to which the entry is added.
    suboffsets: Option<Box<Extents>>,
    exporter: Value,
    release: Release,
    /// Whether it only refers to another loan, which `exporter` owns.
    is_derived: bool,
}

#[inline(always)]
fn copied(extents: &[isize]) -> Extents {
    if let [only] = *extents { Extents::from_buf([only]) } else { Extents::from_slice(extents) }
}

fn dense_strides(shape: &[isize], item_size: usize) -> Extents {
    let (mut strides, mut stride) = (Extents::from(shape), item_size as isize);
    for entry in strides.iter_mut().rev() {
        stride = stride.saturating_mul(std::mem::replace(entry, stride));
    }
    strides
}

impl Export {
    /// A loan of plain bytes.
    ///
    /// # Safety
    /// The bytes stay valid for as long as `exporter` lives, or for as long as the count of [`Self::counted`] is not zero.
    pub unsafe fn of_bytes(exporter: Value, data: *mut u8, len: usize, is_read_only: bool) -> Self {
        let (shape, strides, format) = (smallvec![len as isize], smallvec![1], Cow::Borrowed(c"B"));
        let release = Release::Nothing;
        Self {
            data,
            item_size: 1,
            is_read_only,
            format,
            shape,
            strides,
            suboffsets: None,
            exporter,
            release,
            is_derived: false,
        }
    }

    /// A loan that C code has made.
    ///
    /// # Safety
    /// `raw` is filled in, and stays valid until `release` is called.
    pub unsafe fn foreign(exporter: Value, raw: &RawBuffer, release: Box<dyn FnOnce()>) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let mut export = Self::of_bytes(exporter, raw.data, raw.len as usize, raw.is_read_only != 0);
            let read = |array| Extents::from(std::slice::from_raw_parts(array, raw.dimensions as usize));
            export.release = Release::Foreign(release);
            export.item_size = raw.item_size.max(1) as usize;
            if !raw.format.is_null() {
                export.format = CStr::from_ptr(raw.format).to_owned().into();
            }
            export.shape = match raw.dimensions {
                0 if raw.len == raw.item_size => Extents::new(),
                1.. if !raw.shape.is_null() => read(raw.shape),
                _ => smallvec![raw.len / export.item_size as isize],
            };
            let has_strides = !raw.strides.is_null() && export.shape.len() == raw.dimensions as usize;
            export.strides =
                if has_strides { read(raw.strides) } else { dense_strides(&export.shape, export.item_size) };
            export.suboffsets = (has_strides && !raw.suboffsets.is_null()).then(|| read(raw.suboffsets).into());
            export
        }
    }

    /// Keeps `count` raised for as long as the loan lasts.
    ///
    /// # Safety
    /// The count is part of the exporter.
    pub unsafe fn counted(mut self, count: &Cell<usize>) -> Self {
        count.set(count.get() + 1);
        self.release = Release::Count(count);
        self
    }

    /// Another loan of the same items.
    ///
    /// # Safety
    /// The memory stays valid for as long as `keeper` lives, or for as long as the count of [`Self::counted`] is not zero.
    #[inline(always)]
    pub unsafe fn derive(&self, keeper: Value) -> Self {
        Self {
            format: self.format.clone(),
            shape: copied(&self.shape),
            strides: copied(&self.strides),
            suboffsets: self.suboffsets.clone(),
            exporter: keeper,
            release: Release::Nothing,
            is_derived: true,
            ..*self
        }
    }

    /// The description for C. It points into `self`, and owns nothing.
    pub fn describe(&self) -> RawBuffer {
        let pointer = |array: &Extents| if array.is_empty() { ptr::null() } else { array.as_ptr() };
        RawBuffer {
            data: self.data,
            exporter: self.exporter.raw(),
            len: self.len() as isize,
            item_size: self.item_size as isize,
            is_read_only: self.is_read_only.into(),
            dimensions: self.shape.len() as i32,
            format: self.format.as_ptr(),
            shape: pointer(&self.shape),
            strides: pointer(&self.strides),
            suboffsets: self.suboffsets.as_deref().map_or(ptr::null(), pointer),
            internal: ptr::null_mut(),
        }
    }

    pub fn data(&self) -> *mut u8 {
        self.data
    }

    pub fn exporter(&self) -> &Value {
        &self.exporter
    }

    pub fn item_size(&self) -> usize {
        self.item_size
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// In the syntax of `struct`.
    pub fn format(&self) -> &[u8] {
        self.format.to_bytes()
    }

    pub fn shape(&self) -> &[isize] {
        &self.shape
    }

    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Empty unless items are reached through pointers.
    pub fn suboffsets(&self) -> &[isize] {
        self.suboffsets.as_deref().map_or(&[], |suboffsets| suboffsets)
    }

    /// The bytes in all the items.
    pub fn len(&self) -> usize {
        self.shape.iter().fold(self.item_size, |size, &extent| size.saturating_mul(extent as usize))
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_contiguous(&self, order: Order) -> bool {
        if self.suboffsets.is_some() {
            return false;
        } else if let ([extent], [stride]) = (self.shape(), self.strides()) {
            return *extent == 1 || *stride == self.item_size as isize;
        }
        let mut expected = self.item_size as isize;
        let mut fits = |(&extent, &stride): (&isize, &isize)| {
            let wanted = expected;
            expected = expected.saturating_mul(extent);
            extent == 1 || stride == wanted
        };
        let mut dimensions = self.shape.iter().zip(&self.strides);
        self.is_empty() || if order == Order::C { dimensions.rev().all(fits) } else { dimensions.all(&mut fits) }
    }

    pub fn make_read_only(&mut self) {
        self.is_read_only = true;
    }

    /// Keeps only some positions of the first dimension.
    #[inline]
    pub fn select(&mut self, range: SliceRange) {
        assert!(
            [range.indices().next(), range.indices().next_back()]
                .iter()
                .flatten()
                .all(|&at| at < self.shape[0] as usize)
        );
        self.data = self.data.wrapping_offset(range.start.max(0).wrapping_mul(self.strides[0]));
        (self.shape[0], self.strides[0]) = (range.len as isize, self.strides[0].wrapping_mul(range.step));
    }

    /// Takes the same bytes, which are contiguous, for other items.
    pub fn reinterpret(&mut self, format: Cow<'static, CStr>, item_size: usize, shape: Extents) {
        let len = self.len();
        assert!(self.is_empty() || self.is_contiguous(Order::C) || self.is_contiguous(Order::Fortran));
        (self.strides, self.format) = (dense_strides(&shape, item_size), format);
        (self.item_size, self.shape) = (item_size, shape);
        assert_eq!(len, self.len());
    }

    fn address(&self, indices: &[usize]) -> *mut u8 {
        assert_eq!(indices.len(), self.shape.len());
        indices.iter().enumerate().fold(self.data, |address, (dimension, &index)| {
            assert!(index < self.shape[dimension] as usize);
            let address = address.wrapping_offset(index as isize * self.strides[dimension]);
            match self.suboffsets().get(dimension) {
                // SAFETY: the exporter has said that a pointer lies there.
                Some(&offset @ 0..) => unsafe { address.cast::<*mut u8>().read_unaligned() }.wrapping_offset(offset),
                _ => address,
            }
        })
    }

    /// The bytes of one item.
    #[inline]
    pub fn item(&self, indices: &[usize]) -> &[u8] {
        // SAFETY: the indices are within the shape.
        unsafe { std::slice::from_raw_parts(self.address(indices), self.item_size) }
    }

    #[inline]
    pub fn set_item(&self, indices: &[usize], bytes: &[u8]) {
        assert!(!self.is_read_only && bytes.len() == self.item_size);
        // SAFETY: as above.
        unsafe { self.address(indices).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    /// All the items, if they lie in that order with nothing between them.
    pub fn as_bytes(&self, order: Order) -> Option<&[u8]> {
        match self.len() {
            0 => Some(&[]),
            // SAFETY: the items are the bytes from the first one on.
            len => self.is_contiguous(order).then(|| unsafe { std::slice::from_raw_parts(self.data, len) }),
        }
    }

    /// The bytes of each item in turn.
    pub fn items(&self, order: Order) -> impl Iterator<Item = &[u8]> {
        let (count, mut indices) = (self.shape.len(), SmallVec::<[usize; 4]>::from_elem(0, self.shape.len()));
        (0..self.shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent as usize))).map(move |_| {
            let item = self.item(&indices);
            for dimension in (0..count).map(|nth| if order == Order::C { count - 1 - nth } else { nth }) {
                indices[dimension] += 1;
                if indices[dimension] < self.shape[dimension] as usize {
                    break;
                }
                indices[dimension] = 0;
            }
            item
        })
    }

    /// A copy of the items, without the gaps between them.
    pub fn to_bytes(&self, vm: &Vm, order: Order) -> PyResult<Ref<Bytes>> {
        if let Some(bytes) = self.as_bytes(order) {
            return vm.new_bytes(bytes);
        }
        Bytes::build(vm, self.len(), |out| {
            out.chunks_mut(self.item_size).zip(self.items(order)).for_each(|(to, from)| to.copy_from_slice(from));
            Ok(out.len())
        })
    }

    /// Overwrites all the items of a single dimension with `bytes`, which may be part of the same memory.
    pub fn overwrite(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        assert!(!self.is_read_only && bytes.len() == self.len());
        if bytes.is_empty() {
            return Ok(());
        } else if self.is_contiguous(Order::C) {
            // SAFETY: the items are that many bytes from the first one on.
            unsafe { self.data.copy_from(bytes.as_ptr(), bytes.len()) };
        } else {
            let copy = vm.new_bytes(bytes)?;
            copy.chunks(self.item_size).enumerate().for_each(|(index, item)| self.set_item(&[index], item));
        }
        Ok(())
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        if !self.is_derived && self.exporter.class().is_heap_type() {
            python::notify_subclass(self);
        }
        match std::mem::replace(&mut self.release, Release::Nothing) {
            Release::Nothing => {}
            // SAFETY: the count is part of the exporter, which is still held.
            Release::Count(count) => unsafe { &*count }.update(|count| count - 1),
            Release::Foreign(release) => release(),
        }
    }
}

impl Trace for Export {
    fn trace(&self, visitor: &mut Visitor) {
        visitor.visit(&self.exporter);
    }
}

pub fn check_request(vm: &Vm, request: i32) -> PyResult<()> {
    if matches!(request, flags::READ_ACCESS | flags::WRITE_ACCESS) {
        raise!(vm, SystemError, "bad argument to internal function");
    }
    Ok(())
}

impl Vm {
    #[inline]
    pub fn has_buffer(&self, value: &Value) -> bool {
        value.class().slot(slot::__buffer__).is_some()
    }

    /// Borrows an object's memory. `request` is made of [`flags`].
    pub fn export(&self, value: &Value, request: i32) -> PyResult<Export> {
        let Some(lend) = value.class().slot(slot::__buffer__) else {
            raise!(self, TypeError, "a bytes-like object is required, not '{}'", value.type_name());
        };
        let export = lend(self, value, request)?;
        if request & flags::WRITABLE != 0 && export.is_read_only {
            raise!(self, BufferError, "Object is not writable.");
        }
        Ok(export)
    }
}
