//! Comparisons for the algorithms that make many of them: sorting, heaps, bisection, `min` and `max`.

use crate::ops::ordering;
use crate::prelude::*;
use std::cmp::Ordering;

impl Value {
    /// The order of two numbers or strings of the same type, in one step.
    #[inline(always)]
    pub fn simple_order(&self, other: &Self) -> Option<Ordering> {
        if let (Some(left), Some(right)) = (self.as_tagged_int(), other.as_tagged_int()) {
            return Some(left.cmp(&right));
        }
        if let (Some(left), Some(right)) = (self.as_tagged_float(), other.as_tagged_float()) {
            return left.partial_cmp(&right);
        }
        Some(self.exact::<Str>()?.order(other.exact::<Str>()?))
    }

    /// Whether [`Self::simple_order`] is `Less`, without working out the rest.
    #[inline(always)]
    pub fn is_simply_less(&self, other: &Self) -> Option<bool> {
        if let (Some(left), Some(right)) = (self.as_tagged_int(), other.as_tagged_int()) {
            return Some(left < right);
        }
        if let (Some(left), Some(right)) = (self.as_tagged_float(), other.as_tagged_float()) {
            return Some(left < right);
        }
        Some(self.exact::<Str>()?.order(other.exact::<Str>()?).is_lt())
    }
}

impl Vm {
    /// `bool(left < right)`.
    #[inline(always)]
    pub fn is_less(&self, left: &Value, right: &Value) -> PyResult<bool> {
        self.is_ordered(left, right, CompareOp::Lt)
    }

    /// [`Self::compare_bool`], for `<` and `>`.
    #[inline(always)]
    pub fn is_ordered(&self, left: &Value, right: &Value, op: CompareOp) -> PyResult<bool> {
        let simply = if op == CompareOp::Lt { left.is_simply_less(right) } else { right.is_simply_less(left) };
        match (simply, left.exact::<Tuple>(), right.exact::<Tuple>()) {
            (Some(holds), ..) => Ok(holds),
            (_, Some(left), Some(right)) => self.tuples_are_ordered(left, right, op),
            _ => self.compare_bool(left, right, op),
        }
    }

    /// Most tuples are decided by their leading numbers.
    #[inline(always)]
    pub(crate) fn tuples_are_ordered(&self, left: &Tuple, right: &Tuple, op: CompareOp) -> PyResult<bool> {
        if let Some((left, right)) = left.iter().zip(right.iter()).find(|(left, right)| !left.same_word(right))
            && let (Some(left), Some(right)) = (left.as_tagged_int(), right.as_tagged_int())
        {
            return Ok((left < right) == (op == CompareOp::Lt));
        }
        self.items_are_ordered(left, right, op)
    }

    fn items_are_ordered(&self, left: &Tuple, right: &Tuple, op: CompareOp) -> PyResult<bool> {
        for (left, right) in left.iter().zip(right.iter()) {
            match left.simple_order(right) {
                Some(Ordering::Equal) => {}
                Some(order) => return Ok(ordering(op, order)),
                None if self.equal(left, right)? => {}
                None => return self.compare_bool(left, right, op),
            }
        }
        Ok(ordering(op, left.len().cmp(&right.len())))
    }
}
