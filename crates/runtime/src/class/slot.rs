//! The special methods that a type can implement, as a table of function pointers that take and return values.
//!
//! `object` fills no slot: an empty one means its behaviour, or that the operation is unsupported. A slot's function
//! assumes that its first operand is an instance of the type that it was taken from.
#![allow(unsafe_code, non_upper_case_globals)]

use super::dispatch;
use crate::{Args, CompareOp, PyResult, Str, Type, Value, Vm};
use std::marker::PhantomData;

pub type UnaryFn = fn(&Vm, &Value) -> PyResult;
pub type BinaryFn = fn(&Vm, &Value, &Value) -> PyResult;
pub type RepeatFn = fn(&Vm, &Value, isize) -> PyResult;
pub type CompareFn = fn(&Vm, &Value, &Value, CompareOp) -> PyResult;
pub type HashFn = fn(&Vm, &Value) -> PyResult<i64>;
pub type LenFn = fn(&Vm, &Value) -> PyResult<usize>;
pub type BoolFn = fn(&Vm, &Value) -> PyResult<bool>;
pub type ContainsFn = fn(&Vm, &Value, &Value) -> PyResult<bool>;
/// `None` means exhausted. `StopIteration` may be raised too.
pub type NextFn = fn(&Vm, &Value) -> PyResult<Option<Value>>;
pub type StoreFn = fn(&Vm, &Value, &Value, &Value) -> PyResult<()>;
pub type DeleteFn = fn(&Vm, &Value, &Value) -> PyResult<()>;
pub type GetAttrFn = fn(&Vm, &Value, &Str) -> PyResult;
pub type SetAttrFn = fn(&Vm, &Value, &Str, &Value) -> PyResult<()>;
pub type DelAttrFn = fn(&Vm, &Value, &Str) -> PyResult<()>;
/// Takes the descriptor, the instance unless access is through the class, and the class if it is known.
pub type GetFn = fn(&Vm, &Value, Option<&Value>, Option<&Value>) -> PyResult;
pub type CallFn = fn(&Vm, &Value, Args) -> PyResult;
pub type InitFn = fn(&Vm, &Value, Args) -> PyResult<()>;
pub type NewFn = fn(&Vm, &Type, Args) -> PyResult;
/// Takes the [flags](crate::buffer::flags) of the request.
pub type BufferFn = fn(&Vm, &Value, i32) -> PyResult<crate::buffer::Export>;
pub type FinalizeFn = fn(&Vm, &Value) -> PyResult<()>;

/// A slot's function, with its type forgotten.
#[derive(Clone, Copy)]
pub struct Erased(fn());

/// The position of a slot whose functions have type `F`.
#[derive(Clone, Copy)]
pub struct Slot<F>(usize, PhantomData<F>);

#[derive(Clone, Copy)]
pub struct SlotEntry {
    pub index: usize,
    pub(super) function: Erased,
}

union Pun<F: Copy> {
    typed: F,
    erased: Erased,
}

impl<F: Copy> Slot<F> {
    pub const fn index(self) -> usize {
        self.0
    }

    pub const fn name(self) -> &'static str {
        SLOTS[self.0].name
    }

    pub const fn filled_with(self, function: F) -> SlotEntry {
        // SAFETY: `F` is one of the function pointer types above.
        SlotEntry { index: self.0, function: unsafe { Pun { typed: function }.erased } }
    }

    /// `function` must come from this slot of some table.
    #[inline(always)]
    pub(super) fn restore(self, function: Erased) -> F {
        // SAFETY: only `filled_with` erases, and it records the slot.
        unsafe { Pun { erased: function }.typed }
    }
}

impl Slot<BinaryFn> {
    /// The slot of an operator, by its position in [`BinaryOp`](crate::BinaryOp); 13 is `divmod`.
    #[inline(always)]
    pub fn operator(position: usize) -> Self {
        Self(__add__.0 + position.min(OPERATORS - 1), PhantomData)
    }

    #[inline(always)]
    pub fn reflected_operator(position: usize) -> Self {
        Self(__radd__.0 + position.min(OPERATORS - 1), PhantomData)
    }

    #[inline(always)]
    pub fn inplace_operator(position: usize) -> Self {
        Self(__iadd__.0 + position.min(OPERATORS - 2), PhantomData)
    }
}

const OPERATORS: usize = __radd__.0 - __add__.0;

pub(super) struct Description {
    pub name: &'static str,
    /// The function that calls a method written in Python.
    pub dispatcher: SlotEntry,
}

macro_rules! slots {
    ($($family:ident by $dispatcher:ident: $($name:ident)*;)*) => {
        #[allow(non_camel_case_types)]
        enum Position { $($($name,)*)* Count }

        pub const COUNT: usize = Position::Count as usize;

        $($(pub const $name: Slot<$family> = Slot(Position::$name as usize, PhantomData);)*)*

        pub(super) static SLOTS: [Description; COUNT] = [$($(Description {
            name: stringify!($name),
            dispatcher: $name.filled_with(dispatch::$dispatcher::<{ Position::$name as usize }>),
        },)*)*];

        /// A slot's function, with its type restored.
        #[derive(Clone, Copy)]
        #[allow(clippy::enum_variant_names, dead_code)]
        pub(super) enum Typed { $($family($family),)* }

        impl SlotEntry {
            pub(super) fn typed(self) -> Option<Typed> {
                $(if [$($name.0),*].contains(&self.index) {
                    return Some(Typed::$family(Slot(self.index, PhantomData).restore(self.function)));
                })*
                None
            }
        }
    };
}

// `__concat__`, `__repeat__` and their in-place forms are a sequence's `+` and `*`, which yield to the other operand.
slots! {
    UnaryFn by unary: __repr__ __str__ __iter__ __neg__ __pos__ __abs__ __invert__ __int__ __float__ __index__
        __await__ __aiter__ __anext__;
    BinaryFn by binary:
        __add__ __and__ __floordiv__ __lshift__ __matmul__ __mul__ __mod__ __or__ __pow__ __rshift__ __sub__
        __truediv__ __xor__ __divmod__
        __radd__ __rand__ __rfloordiv__ __rlshift__ __rmatmul__ __rmul__ __rmod__ __ror__ __rpow__ __rrshift__ __rsub__
        __rtruediv__ __rxor__ __rdivmod__
        __iadd__ __iand__ __ifloordiv__ __ilshift__ __imatmul__ __imul__ __imod__ __ior__ __ipow__ __irshift__ __isub__
        __itruediv__ __ixor__
        __getitem__ __concat__ __iconcat__;
    RepeatFn by repeat: __repeat__ __irepeat__;
    CompareFn by compare: __compare__;
    HashFn by hash: __hash__;
    LenFn by len: __len__;
    BoolFn by truth: __bool__;
    ContainsFn by contains: __contains__;
    NextFn by next: __next__;
    StoreFn by store: __setitem__ __set__;
    DeleteFn by delete: __delitem__ __delete__;
    GetAttrFn by get_attribute: __getattribute__ __getattr__;
    SetAttrFn by set_attribute: __setattr__;
    DelAttrFn by delete_attribute: __delattr__;
    GetFn by get: __get__;
    CallFn by call: __call__;
    InitFn by init: __init__;
    NewFn by new: __new__;
    BufferFn by buffer: __buffer__;
    FinalizeFn by finalize: __del__;
}

pub const COMPARISON_NAMES: [&str; 6] = ["__lt__", "__le__", "__eq__", "__ne__", "__gt__", "__ge__"];

/// The names that Python knows a slot by.
pub(super) fn python_names(index: usize) -> &'static [&'static str] {
    match SLOTS[index].name {
        "__concat__" => &["__add__"],
        "__iconcat__" => &["__iadd__"],
        "__repeat__" => &["__mul__", "__rmul__"],
        "__irepeat__" => &["__imul__"],
        "__compare__" => &COMPARISON_NAMES,
        _ => std::slice::from_ref(&SLOTS[index].name),
    }
}

/// Whether only native types fill the slot, because methods written in Python fill its operator's instead.
pub(super) fn is_native_only(index: usize) -> bool {
    [__concat__.0, __iconcat__.0, __repeat__.0, __irepeat__.0].contains(&index)
}

impl Erased {
    pub(super) fn address(self) -> usize {
        self.0 as usize
    }
}
