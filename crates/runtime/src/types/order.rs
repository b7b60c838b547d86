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
        Some(self.exact::<Str>()?.text().cmp(&other.exact::<Str>()?.text()))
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
        match (left.simple_order(right), left.exact::<Tuple>(), right.exact::<Tuple>()) {
            (Some(order), ..) => Ok(if op == CompareOp::Lt { order.is_lt() } else { order.is_gt() }),
            (_, Some(left), Some(right)) => self.tuples_are_ordered(left, right, op),
            _ => self.compare_bool(left, right, op),
        }
    }

    #[inline]
    fn tuples_are_ordered(&self, left: &[Value], right: &[Value], op: CompareOp) -> PyResult<bool> {
        for (left, right) in left.iter().zip(right) {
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
