//! Making a `bytes` object in place, when its length is known only afterwards.
#![allow(unsafe_code)]

use crate::heap;
use crate::prelude::*;
use std::mem::MaybeUninit;

/// Nothing else sees the object until [`Self::finish`], so it can move, and be filled without the interpreter lock.
pub struct BytesWriter {
    /// Its length is the capacity.
    object: Ref<Bytes>,
    written: usize,
}

impl Bytes {
    /// Gives the object another length. If it has to grow, it takes `spare` bytes more for the next time.
    ///
    /// # Safety
    /// It is an exact `bytes`. On success the result replaces the only reference to it, which is not released.
    pub unsafe fn resize_in_place(vm: &Vm, bytes: &Obj<Self>, length: usize, spare: usize) -> PyResult<Ref<Self>> {
        let mut block = bytes.as_value().raw().pointer().cast::<u8>();
        let size = length.saturating_add(Self::DATA_OFFSET + 1);
        // SAFETY: the caller's promise. The block gets room for the contents and the NUL.
        unsafe {
            if length < bytes.length || heap::usable_size(block) < size {
                let room = size.saturating_add(if length < bytes.length { 0 } else { spare });
                block = heap::resize(vm.heap(), block, room).ok_or_else(|| vm.memory_error())?.as_ptr();
            }
            block.add(size_of::<crate::object::Header>()).cast::<Self>().write(Self::of_length(length));
            block.add(size - 1).write(0);
            Ok(Ref::from_raw(RawValue::from_pointer(block)))
        }
    }
}

impl BytesWriter {
    #[inline]
    pub fn with_capacity(vm: &Vm, capacity: usize) -> PyResult<Self> {
        // SAFETY: `finish` keeps only the bytes that have been written.
        Ok(Self { object: unsafe { Bytes::allocate(vm, Bytes::class(), capacity) }?, written: 0 })
    }

    pub fn written(&self) -> usize {
        self.written
    }

    /// The room after what has been written.
    #[inline]
    pub fn spare(&mut self) -> &mut [MaybeUninit<u8>] {
        let room = self.object.length - self.written;
        // SAFETY: the range is within the object, which is this writer's alone.
        unsafe { std::slice::from_raw_parts_mut(self.object.data().add(self.written).cast(), room) }
    }

    /// # Safety
    /// The first `count` bytes of [`Self::spare`] have been written.
    pub unsafe fn advance(&mut self, count: usize) {
        self.written += count;
    }

    /// Writes bytes for which there is room.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        // SAFETY: the target is as long as they are.
        unsafe { crate::types::copy_bytes(bytes, self.spare()[..bytes.len()].as_mut_ptr().cast()) };
        self.written += bytes.len();
    }

    /// Has `fill` write into the first `room` bytes of [`Self::spare`], zeroed, and say how many of them to keep.
    #[inline]
    pub fn fill(&mut self, room: usize, fill: impl FnOnce(&mut [u8]) -> PyResult<usize>) -> PyResult<usize> {
        let space = &mut self.spare()[..room];
        space.fill(MaybeUninit::new(0));
        // SAFETY: the bytes have just been written.
        let count = fill(unsafe { space.assume_init_mut() })?.min(room);
        self.written += count;
        Ok(count)
    }

    /// Makes [`Self::spare`] exactly `room` long.
    pub fn set_room(&mut self, vm: &Vm, room: usize) -> PyResult<()> {
        let capacity = self.written.saturating_add(room);
        if capacity == self.object.length {
            return Ok(());
        }
        // SAFETY: this is the only reference to the object, and it is replaced without being released.
        unsafe { (&raw mut self.object).write(Bytes::resize_in_place(vm, &self.object, capacity, 0)?) };
        Ok(())
    }

    #[inline]
    pub fn finish(mut self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        if self.written == 0 { vm.new_bytes(&[]) } else { self.set_room(vm, 0).map(|()| self.object) }
    }
}
