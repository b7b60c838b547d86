//! The correspondence between C slots and value slots.

use super::adapters::{self as rust, Dispatch};
use super::place::*;
use super::thunks::{Adapter, Binding, is_among_first};
use super::trampolines as c;
use crate::boundary::*;
use krait_runtime::buffer::RawBuffer;
use krait_runtime::class::slot::{self, SlotEntry};

pub struct CSlot {
    /// Its number in a `PyType_Slot`.
    pub id: c_int,
    pub place: Place,
    /// The value slots that correspond to it, filled with functions that call it.
    pub trampolines: &'static [SlotEntry],
    pub adapter: Adapter,
}

/// Whether `function` calls the value slot of the object's own class. Each slot has one, among the first thunks.
#[inline]
pub fn is_dynamic(function: *const c_void) -> bool {
    is_among_first(SLOTS.0.len(), function)
}

/// `id, place, adapter(fixed)(C parameters) -> C result; value slot => trampoline(parameters), ...`
macro_rules! c_slot {
    ($id:literal, $place:expr, $adapter:ident($($fixed:expr),*)($($parameter:ident: $type:ty),*) -> $result:ty;
        $($slot:ident => $trampoline:ident($($operand:ident),*)),+) => {{
        unsafe extern "C" fn adapter(first: usize, second: usize, third: usize, binding: &Binding) -> $result {
            let mut registers = [first, second, third].into_iter();
            $(let $parameter: $type = std::mem::transmute_copy(&registers.next().unwrap_or(0));)*
            from_c(|vm| rust::$adapter(vm, Dispatch(binding.class()), $($fixed,)* $(FromC::from_c(vm, $parameter)?),*))
        }
        CSlot {
            id: $id,
            place: $place,
            trampolines: &[$(
                // SAFETY: a trampoline is installed only where the C slot has a function of the right type.
                slot::$slot.filled_with(|vm, $($operand),*| unsafe { c::$trampoline(vm, $place, $($operand),*) })
            ),+],
            adapter: adapter as _,
        }
    }};
    (unary $id:literal, $place:expr, $slot:ident) => {
        c_slot!($id, $place, unary(slot::$slot)(this: Ptr) -> Ptr; $slot => unary(this))
    };
    (binary $id:literal, $place:expr, $slot:ident) => {
        c_slot!($id, $place, binary(slot::$slot)(this: Ptr, other: Ptr) -> Ptr; $slot => binary(this, other))
    };
    (operator $id:literal, $offset:literal, $forward:ident, $reflected:ident) => {
        c_slot!($id, NUMBER.at($offset), operator(slot::$forward, slot::$reflected)(left: Ptr, right: Ptr) -> Ptr;
            $forward => binary(this, other), $reflected => reflected(this, other))
    };
    (repeat $id:literal, $offset:literal, $slot:ident) => {
        c_slot!($id, SEQUENCE.at($offset), repeat(slot::$slot)(this: Ptr, count: isize) -> Ptr;
            $slot => repeat(this, count))
    };
}

/// Where two fill the same value slot, the later has precedence.
pub static SLOTS: Constant<&[CSlot]> = Constant(&[
    c_slot!(unary 66, REPR, __repr__),
    c_slot!(unary 70, STR, __str__),
    c_slot!(unary 62, direct(216), __iter__),
    c_slot!(63, direct(224), next()(this: Ptr) -> Ptr; __next__ => next(this)),
    c_slot!(59, HASH, hash()(this: Ptr) -> i64; __hash__ => hash(this)),
    c_slot!(50, CALL, call()(this: Ptr, positional: Ptr, keywords: Ptr) -> Ptr; __call__ => call(this, args)),
    c_slot!(60, INIT, init()(this: Ptr, positional: Ptr, keywords: Ptr) -> c_int; __init__ => init(this, args)),
    c_slot!(65, NEW, new()(class: Ptr, positional: Ptr, keywords: Ptr) -> Ptr; __new__ => new(class, args)),
    c_slot!(80, direct(392), finalize()(this: Ptr) -> c_int; __del__ => finalize(this)),
    c_slot!(67, COMPARE, compare()(this: Ptr, other: Ptr, op: c_int) -> Ptr; __compare__ => compare(this, other, op)),
    c_slot!(57, GET_BY_C_NAME, get_by_c_name()(this: Ptr, name: *const c_char) -> Ptr;
        __getattribute__ => get_by_c_name(this, name)),
    c_slot!(68, SET_BY_C_NAME, set_by_c_name()(this: Ptr, name: *const c_char, value: Ptr) -> c_int;
        __setattr__ => set_by_c_name(this, name, value), __delattr__ => delete_by_c_name(this, name)),
    c_slot!(58, GET_ATTRIBUTE, get_attribute()(this: Ptr, name: Ptr) -> Ptr;
        __getattribute__ => get_attribute(this, name)),
    c_slot!(69, SET_ATTRIBUTE, set_attribute()(this: Ptr, name: Ptr, value: Ptr) -> c_int;
        __setattr__ => set_attribute(this, name, value), __delattr__ => delete_attribute(this, name)),
    c_slot!(54, GET, get()(this: Ptr, instance: Ptr, owner: Ptr) -> Ptr; __get__ => get(this, instance, owner)),
    c_slot!(55, direct(280), assign(slot::__set__, slot::__delete__)(this: Ptr, instance: Ptr, value: Ptr) -> c_int;
        __set__ => store(this, instance, value), __delete__ => delete(this, instance)),
    c_slot!(unary 77, ASYNC.at(0), __await__),
    c_slot!(unary 78, ASYNC.at(8), __aiter__),
    c_slot!(unary 79, ASYNC.at(16), __anext__),
    c_slot!(45, SEQUENCE.at(0), len()(this: Ptr) -> usize; __len__ => len(this)),
    c_slot!(binary 40, SEQUENCE.at(8), __concat__),
    c_slot!(repeat 46, 16, __repeat__),
    c_slot!(44, ITEM, item()(this: Ptr, index: isize) -> Ptr; __getitem__ => item(this, index)),
    c_slot!(39, ASSIGN_ITEM, assign_item()(this: Ptr, index: isize, value: Ptr) -> c_int;
        __setitem__ => store_item(this, index, value), __delitem__ => delete_item(this, index)),
    c_slot!(41, SEQUENCE.at(56), contains()(this: Ptr, item: Ptr) -> c_int; __contains__ => contains(this, item)),
    c_slot!(binary 42, SEQUENCE.at(64), __iconcat__),
    c_slot!(repeat 43, 72, __irepeat__),
    c_slot!(4, MAPPING.at(0), len()(this: Ptr) -> usize; __len__ => len(this)),
    c_slot!(binary 5, MAPPING.at(8), __getitem__),
    c_slot!(3, MAPPING.at(16), assign(slot::__setitem__, slot::__delitem__)(this: Ptr, key: Ptr, value: Ptr) -> c_int;
        __setitem__ => store(this, key, value), __delitem__ => delete(this, key)),
    c_slot!(operator 7, 0, __add__, __radd__),
    c_slot!(operator 36, 8, __sub__, __rsub__),
    c_slot!(operator 29, 16, __mul__, __rmul__),
    c_slot!(operator 34, 24, __mod__, __rmod__),
    c_slot!(operator 10, 32, __divmod__, __rdivmod__),
    c_slot!(33, POWER, power()(base: Ptr, exponent: Ptr, modulus: Ptr) -> Ptr;
        __pow__ => binary(this, other), __rpow__ => reflected(this, other)),
    c_slot!(unary 30, NUMBER.at(48), __neg__),
    c_slot!(unary 32, NUMBER.at(56), __pos__),
    c_slot!(unary 6, NUMBER.at(64), __abs__),
    c_slot!(9, NUMBER.at(72), truth()(this: Ptr) -> c_int; __bool__ => truth(this)),
    c_slot!(unary 27, NUMBER.at(80), __invert__),
    c_slot!(operator 28, 88, __lshift__, __rlshift__),
    c_slot!(operator 35, 96, __rshift__, __rrshift__),
    c_slot!(operator 8, 104, __and__, __rand__),
    c_slot!(operator 38, 112, __xor__, __rxor__),
    c_slot!(operator 31, 120, __or__, __ror__),
    c_slot!(unary 26, NUMBER.at(128), __int__),
    c_slot!(unary 11, NUMBER.at(144), __float__),
    c_slot!(binary 14, NUMBER.at(152), __iadd__),
    c_slot!(binary 23, NUMBER.at(160), __isub__),
    c_slot!(binary 18, NUMBER.at(168), __imul__),
    c_slot!(binary 21, NUMBER.at(176), __imod__),
    c_slot!(binary 20, NUMBER.at(184), __ipow__),
    c_slot!(binary 17, NUMBER.at(192), __ilshift__),
    c_slot!(binary 22, NUMBER.at(200), __irshift__),
    c_slot!(binary 15, NUMBER.at(208), __iand__),
    c_slot!(binary 25, NUMBER.at(216), __ixor__),
    c_slot!(binary 19, NUMBER.at(224), __ior__),
    c_slot!(operator 12, 232, __floordiv__, __rfloordiv__),
    c_slot!(operator 37, 240, __truediv__, __rtruediv__),
    c_slot!(binary 16, NUMBER.at(248), __ifloordiv__),
    c_slot!(binary 24, NUMBER.at(256), __itruediv__),
    c_slot!(unary 13, NUMBER.at(264), __index__),
    c_slot!(operator 75, 272, __matmul__, __rmatmul__),
    c_slot!(binary 76, NUMBER.at(280), __imatmul__),
    c_slot!(1, GET_BUFFER, get_buffer()(this: Ptr, view: *mut RawBuffer, request: c_int) -> c_int;
        __buffer__ => get_buffer(this, request)),
]);

/// The place of any slot that a `PyType_Slot` can name.
pub fn place_of(id: c_int) -> Option<Place> {
    Some(match id {
        2 => RELEASE_BUFFER,
        47 => ALLOC,
        48 => BASE,
        49 => BASES,
        51 => CLEAR,
        52 => DEALLOC,
        53 => direct(376),
        56 => DOC,
        61 => IS_GC,
        64 => METHODS,
        71 => TRAVERSE,
        72 => MEMBERS,
        73 => ACCESSORS,
        74 => FREE,
        81 => SEND,
        82 => VECTORCALL,
        83 => TOKEN,
        _ => SLOTS.0.iter().find(|slot| slot.id == id)?.place,
    })
}
