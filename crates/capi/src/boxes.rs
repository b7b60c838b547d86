//! The quick ways of the numbers that cross most: floats, and integers of one digit.

use crate::boundary::*;
use krait_runtime::{exposure, heap};
use std::mem::ManuallyDrop;

/// An exact `int` or `float`, exposed. It holds nothing, so the last reference can just free it.
#[repr(transparent)]
pub struct Boxed(ManuallyDrop<Value>);

/// The `lv_tag` of a positive integer with one digit.
const ONE_DIGIT: u64 = 1 << 3;

#[inline(never)]
fn box_any(vm: &Vm, tag: Value) -> Value {
    expose(vm, tag)
}

/// A new reference for C.
#[inline(always)]
pub fn give(vm: &Vm, value: Value) -> Ptr {
    #[inline(never)]
    fn give_number(vm: &Vm, tag: Value) -> Ptr {
        Boxed::new(vm, &ManuallyDrop::new(tag)).into_ptr()
    }
    if value.header().is_some() { lend_object(vm, &ManuallyDrop::new(value)) } else { give_number(vm, value) }
}

impl Boxed {
    /// `tag` is a tagged number.
    #[inline(always)]
    pub fn new(vm: &Vm, tag: &Value) -> Self {
        // SAFETY: the block is a complete object, in C's form, before it has a handle.
        let object = |class: &Type, payload: [u64; 2]| unsafe {
            let block = vm.heap().allocate_fixed(size_of::<[u64; 4]>(), false).cast::<[u64; 4]>();
            block.write([1, class.as_value().raw().0, payload[0], payload[1]]);
            Value::from_raw(RawValue::from_pointer(block.as_ptr()))
        };
        Self(ManuallyDrop::new(match tag.as_tagged_int() {
            None => object(Float::class(), [tag.raw().float().to_bits(), 0]),
            Some(number @ 257..0x4000_0000) => object(Int::class(), [ONE_DIGIT, number.cast_unsigned()]),
            Some(_) => box_any(vm, tag.clone()),
        }))
    }

    #[inline(always)]
    pub fn into_ptr(self) -> Ptr {
        ManuallyDrop::new(self).ptr()
    }

    #[inline(always)]
    pub fn ptr(&self) -> Ptr {
        pointer(&self.0)
    }
}

impl Drop for Boxed {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this owns a reference to a block of the heap, or to an immortal.
        unsafe {
            if !(*self.ptr()).release_unless_last() {
                heap::free(self.ptr().cast());
            }
        }
    }
}

/// The number, if the object is an exact `float`.
#[inline(always)]
pub unsafe fn exact_float(object: Ptr) -> Option<f64> {
    object.as_ref()?.class().is(Float::class()).then(|| (*object.cast::<Obj<Float>>()).get())
}

/// The number, if the object is an exact `int` that is exposed and has at most one digit.
#[inline(always)]
pub unsafe fn compact_int(object: Ptr) -> Option<i32> {
    object.as_ref().filter(|object| object.class().is(Int::class()) && !object.is_private())?;
    let (tag, digit) = (object.add(1).cast::<usize>().read(), object.byte_add(Int::DIGITS_OFFSET).cast::<i32>());
    (tag < 2 << 3).then(|| (1 - (tag & 3) as i32) * digit.read())
}

/// The tag for an object from C, if it is one of these numbers.
#[inline(always)]
pub unsafe fn tag_for(object: Ptr) -> Option<Value> {
    exact_float(object).map_or_else(|| compact_int(object).map(Value::small_int), Value::tagged_float)
}

/// [`exposure::reclaim`] for an object.
#[inline(always)]
pub unsafe fn reclaim(object: Value) -> Value {
    match tag_for(pointer(&object)) {
        Some(tag) => {
            drop(Boxed(ManuallyDrop::new(object)));
            tag
        }
        None => exposure::reclaim(object),
    }
}

/// Applies `operation` to two operands from C, as tags if both can be. One alone might only have to be boxed again.
#[inline(always)]
pub unsafe fn with_operands<R>(left: &Value, right: &Value, operation: impl FnOnce(&Value, &Value) -> R) -> R {
    let tags = tag_for(pointer(left)).and_then(|left| Some((left.into_raw(), tag_for(pointer(right))?.into_raw())));
    let (left, right) = tags.unwrap_or((left.raw(), right.raw()));
    operation(&left.borrow(), &right.borrow())
}
