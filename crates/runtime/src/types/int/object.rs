//! The storage of an integer that is not a tag.
//!
//! Its magnitude is in 64-bit limbs until C sees it, and in C's 30-bit digits from then on. The block has room for both.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::heap;
use crate::native::Receiver;
use crate::prelude::*;
use krait_bigint::{BigInt, Builder, IntRef, Owned};
use std::cell::Cell;

/// An integer of any size.
///
/// int(x) truncates a number or parses text; int(text, base) reads digits in a base from 2 to 36, or 0 for a literal.
///
///     >>> int(-2.9), int('ff', 16), int('0o17', 0)
///     (-2, 255, 15)
#[builtin(name = "int", export = "PyLong_Type", resident, subclassable, match_self, with(ARITHMETIC),
    flags = flags::INT_SUBCLASS, size = 24, item_size = 4)]
pub struct Int {
    /// CPython's `lv_tag`: the number of limbs or digits above three bits; 0, 1 or 2 for positive, zero or negative.
    tag: Cell<usize>,
    /// The first word of the magnitude.
    first: Cell<u64>,
}

/// True or False. bool(x) is the truth value of x.
#[builtin(name = "bool", export = "PyBool_Type", base = Int)]
pub struct Bool;

impl Bool {
    pub(crate) const fn new(truth: bool) -> Self {
        Self(Int { tag: Cell::new(Int::SHARED | if truth { 1 << 3 } else { 1 }), first: Cell::new(truth as u64) })
    }
}

/// The value of any `int`, tagged or not. Exposing the object would spoil it, so it is not kept across Python code.
pub struct IntView<'a>(Magnitude<'a>);

enum Magnitude<'a> {
    Tagged(i64, [u64; 1]),
    Limbs(IntRef<'a>),
    Converted(Box<BigInt>),
}

impl IntView<'_> {
    #[inline(always)]
    fn tagged(number: i64) -> Self {
        Self(Magnitude::Tagged(number, [number.unsigned_abs()]))
    }

    /// The number, if it is known to have at most 63 bits.
    #[inline(always)]
    pub fn small(&self) -> Option<i64> {
        if let Magnitude::Tagged(number, _) = self.0 { Some(number) } else { None }
    }

    /// The number, if it has at most 126 bits, so that sums and differences fit too.
    #[inline(always)]
    pub fn wide(&self) -> Option<i128> {
        let (magnitude, is_negative) = match &self.0 {
            Magnitude::Tagged(number, _) => return Some((*number).into()),
            Magnitude::Limbs(number) => match *number.limbs() {
                [low] => (i128::from(low), number.is_negative()),
                [low, high @ ..0x4000_0000_0000_0000] => {
                    (i128::from(high) << 64 | i128::from(low), number.is_negative())
                }
                _ => return None,
            },
            Magnitude::Converted(_) => return None,
        };
        Some(if is_negative { -magnitude } else { magnitude })
    }

    #[inline(always)]
    pub fn get(&self) -> IntRef<'_> {
        match &self.0 {
            Magnitude::Tagged(number, limb) => IntRef::new(*number < 0, limb),
            Magnitude::Limbs(number) => *number,
            Magnitude::Converted(number) => number.view(),
        }
    }
}

impl Value {
    /// The number, if this is an `int` or an instance of a subclass.
    #[inline(always)]
    pub fn as_int(&self) -> Option<IntView<'_>> {
        match self.as_tagged_int() {
            Some(number) => Some(IntView::tagged(number)),
            None => self.downcast::<Int>().map(|int| int.view()),
        }
    }
}

impl<'a> FromArg<'a> for IntView<'a> {
    #[inline(always)]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, ArgError> {
        value.as_int().ok_or(ArgError::Expected("int"))
    }
}

impl<'a> Receiver<'a> for IntView<'a> {
    #[inline(always)]
    unsafe fn from_receiver(value: &'a Value) -> Self {
        value.as_int().unwrap_or(IntView::tagged(0))
    }
}

/// Builds the result of an operation as an `int`, which is tagged if it can be.
#[derive(Clone, Copy)]
pub struct NewInt<'a>(pub &'a Vm);

impl Builder for NewInt<'_> {
    type Output = PyResult;

    #[inline(always)]
    fn build(self, len: usize, fill: impl FnOnce(&mut [u64]) -> bool) -> PyResult {
        // Short results often fit a tag, so they are computed before anything is allocated.
        let mut short = [0; 3];
        let long = if len > short.len() { Some(Int::allocate(self.0, Int::class(), len)?) } else { None };
        let limbs = match &long {
            // SAFETY: the object is new, and has room for the limbs.
            Some(int) => unsafe {
                let first = int.first.as_ptr();
                // Calling `memset` would take longer than a short sum does.
                match len {
                    ..=8 => [0, len - 4].into_iter().for_each(|at| first.add(at).cast::<[u64; 4]>().write([0; 4])),
                    _ => first.write_bytes(0, len),
                }
                std::slice::from_raw_parts_mut(first, len)
            },
            None => &mut short[..len],
        };
        let number = IntRef::new(fill(limbs), limbs);
        match long {
            Some(int) if number.limbs().len() > 1 && number.limbs().len() >= len / 4 => {
                int.set_size(number.limbs().len(), number.is_negative());
                Ok(int.into())
            }
            _ => Int::from_view(self.0, number),
        }
    }
}

impl Int {
    pub const DIGITS_OFFSET: usize = 24;
    /// The bit of the tag by which C knows the integers that are unique.
    pub(crate) const SHARED: usize = 4;

    /// Zero, with room for `limbs`.
    #[inline(always)]
    fn allocate(vm: &Vm, class: &Type, limbs: usize) -> PyResult<Ref<Self>> {
        if limbs >= 1 << 57 {
            raise!(vm, OverflowError, "too many digits in integer");
        }
        let size = Self::DIGITS_OFFSET + 4 * (limbs.max(1) * 64).div_ceil(30);
        let zero = || Self { tag: Cell::new(1), first: Cell::new(0) };
        // SAFETY: nothing follows the payload of zero.
        unsafe {
            match class.is(Self::class()) {
                true => Ref::with_items_in_place(vm, size, zero),
                false => Ref::with_items(vm, class, zero(), size),
            }
        }
    }

    #[inline(always)]
    fn set_size(&self, count: usize, is_negative: bool) {
        self.tag.set(count << 3 | if is_negative { 2 } else { usize::from(count == 0) });
    }

    /// An instance of `class` that is not a tag.
    #[inline(always)]
    pub fn with_class(vm: &Vm, class: &Type, number: IntRef) -> PyResult<Ref<Self>> {
        let int = Self::allocate(vm, class, number.limbs().len())?;
        // SAFETY: the object is new, and has room for the limbs.
        unsafe {
            match *number.limbs() {
                [only] => int.first.set(only),
                [low, high] => int.first.as_ptr().cast::<[u64; 2]>().write([low, high]),
                ref limbs => int.first.as_ptr().copy_from_nonoverlapping(limbs.as_ptr(), limbs.len()),
            }
        }
        int.set_size(number.limbs().len(), number.is_negative());
        Ok(int)
    }

    #[inline]
    pub fn from_view(vm: &Vm, number: IntRef) -> PyResult {
        match number.to_i64().and_then(Value::tagged_int) {
            Some(tagged) => Ok(tagged),
            None => Self::with_class(vm, Self::class(), number).map(Value::from),
        }
    }

    pub fn boxed_i128(vm: &Vm, number: i128) -> Value {
        let (low, high) = (number.unsigned_abs() as u64, (number.unsigned_abs() >> 64) as u64);
        let int = heap::expect_memory(Self::allocate(vm, Self::class(), 2));
        // SAFETY: the object is new, and has room for the limbs.
        unsafe { int.first.as_ptr().cast::<[u64; 2]>().write([low, high]) };
        int.set_size(if high != 0 { 2 } else { usize::from(low != 0) }, number < 0);
        int.into()
    }

    #[inline(always)]
    pub fn view(&self) -> IntView<'_> {
        if !self.object().header().is_private() {
            return self.view_of_digits();
        }
        // SAFETY: the tag of a private integer counts its limbs.
        let limbs = unsafe { std::slice::from_raw_parts(self.first.as_ptr(), self.tag.get() >> 3) };
        IntView(Magnitude::Limbs(IntRef::new(self.is_negative(), limbs)))
    }

    fn view_of_digits(&self) -> IntView<'static> {
        // SAFETY: the tag of an exposed integer counts its digits.
        let digits = unsafe { std::slice::from_raw_parts(self.first.as_ptr().cast::<u32>(), self.tag.get() >> 3) };
        if digits.len() > 2 {
            return IntView(Magnitude::Converted(
                krait_bigint::from_digits30(self.is_negative(), digits, Owned).into(),
            ));
        }
        let magnitude = digits.iter().rfold(0, |high, &digit| high << 30 | i64::from(digit));
        IntView::tagged(if self.is_negative() { -magnitude } else { magnitude })
    }

    /// Rewrites the magnitude in the form that C reads.
    ///
    /// # Safety
    /// No view of the integer exists.
    pub unsafe fn expose(&self) {
        if self.object().header().is_private() {
            let digits: smallvec::SmallVec<[u32; 8]> = self.view().get().digits30().collect();
            // SAFETY: the block has room for the digits, and they are then in place.
            unsafe {
                self.first.as_ptr().cast::<u32>().copy_from_nonoverlapping(digits.as_ptr(), digits.len());
                self.set_size(digits.len(), self.is_negative());
                self.object().header().mark_exposed();
            }
        }
    }

    #[inline(always)]
    pub fn is_negative(&self) -> bool {
        self.tag.get() & 3 == 2
    }

    pub fn to_i64(&self) -> Option<i64> {
        self.view().get().to_i64()
    }

    pub fn to_i128(&self) -> Option<i128> {
        self.view().get().to_i128()
    }
}
