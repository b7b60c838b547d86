//! Sums, products and norms that keep more precision than a float has.

use super::libm;
use krait_runtime::prelude::*;
use krait_runtime::types::Real;
use smallvec::SmallVec;

/// The rounded sum, and what the rounding lost.
#[inline(always)]
fn exact_sum(left: f64, right: f64) -> (f64, f64) {
    let sum = left + right;
    let absorbed = sum - left;
    (sum, (left - (sum - absorbed)) + (right - absorbed))
}

/// A sum of products, held as three floats of decreasing size.
#[derive(Clone, Copy, Default)]
struct DotProduct {
    high: f64,
    middle: f64,
    low: f64,
}

impl DotProduct {
    #[inline]
    fn plus(self, left: f64, right: f64) -> Self {
        let product = left * right;
        let (high, carried) = exact_sum(self.high, product);
        let (partial, first_loss) = exact_sum(self.middle, left.mul_add(right, -product));
        let (middle, second_loss) = exact_sum(partial, carried);
        Self { high, middle, low: self.low + first_loss + second_loss }
    }

    fn total(self) -> f64 {
        let (sum, loss) = exact_sum(self.middle, self.high);
        self.low + loss + sum
    }
}

/// The Euclidean length of a vector. Scaling by a power of two is exact, and keeps the squares in range.
fn norm(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0f64, |largest, coordinate| largest.max(coordinate.abs()));
    if largest.is_finite() && coordinates.iter().any(|coordinate| coordinate.is_nan()) {
        return f64::NAN;
    } else if largest == 0.0 || largest.is_infinite() {
        return largest;
    }
    let mut exponent = 0;
    if !(1e-100..1e100).contains(&largest) {
        libm::frexp(largest, &mut exponent);
    }
    let scaled = |x: f64, exponent| if exponent == 0 { x } else { libm::ldexp(x, exponent) };
    let squares =
        coordinates.iter().map(|&x| scaled(x, -exponent)).fold(DotProduct::default(), |sum, x| sum.plus(x, x));
    let root = squares.total().sqrt();
    // One step of Newton's method, on the exact residue.
    scaled(root + squares.plus(-root, root).total() / (2.0 * root), exponent)
}

/// Rounds the sum of floats that do not overlap, and grow in size.
fn round_partials(partials: &[f64]) -> f64 {
    let mut remaining = partials.iter().rev().copied();
    let mut total = remaining.next().unwrap_or(0.0);
    while let Some(next) = remaining.next() {
        let loss;
        (total, loss) = exact_sum(total, next);
        if loss != 0.0 {
            // If that was a tie, the smaller partials break it.
            let beyond = total + 2.0 * loss;
            let leans_on = remaining.next().is_some_and(|smaller| (smaller < 0.0) == (loss < 0.0));
            return if leans_on && beyond - total == 2.0 * loss { beyond } else { total };
        }
    }
    total
}

/// Two exact floats, or one and an exact integer.
fn as_float_pair(vm: &Vm, left: &Value, right: &Value) -> Option<(f64, f64)> {
    if let Some(pair) = left.as_tagged_float().zip(right.as_tagged_float()) {
        return Some(pair);
    }
    let is_exact =
        |value: &Value| value.is_exactly::<Float>() || value.is_exactly::<Int>() || value.is_exactly::<Bool>();
    let is_pair = is_exact(left) && is_exact(right) && (left.is_exactly::<Float>() || right.is_exactly::<Float>());
    is_pair.then(|| Some((Real::from_arg(vm, left).ok()?.0, Real::from_arg(vm, right).ok()?.0)))?
}

#[builtin]
pub mod functions {
    /// Return the sum of the numbers, rounded only once.
    fn fsum(vm: &Vm, seq: &Value) -> PyResult<f64> {
        let (mut partials, mut infinities, mut specials) = (SmallVec::<[f64; 32]>::new(), 0.0, 0.0);
        for item in vm.iterate(seq)? {
            let mut carry = vm.to_f64(&item?)?;
            if !carry.is_finite() {
                specials += carry;
                infinities += if carry.is_nan() { 0.0 } else { carry };
                partials.clear();
                continue;
            }
            let (mut kept, terms) = (0, &mut partials[..]);
            for index in 0..terms.len() {
                let (large, small) =
                    if carry.abs() < terms[index].abs() { (terms[index], carry) } else { (carry, terms[index]) };
                carry = large + small;
                let loss = small - (carry - large);
                if loss != 0.0 {
                    terms[kept] = loss;
                    kept += 1;
                }
            }
            if !carry.is_finite() {
                raise!(vm, OverflowError, "intermediate overflow in fsum");
            }
            match terms.get_mut(kept) {
                _ if carry == 0.0 => partials.truncate(kept),
                Some(last) => {
                    *last = carry;
                    partials.truncate(kept + 1);
                }
                None => partials.push(carry),
            }
        }
        if f64::is_nan(infinities) {
            raise!(vm, ValueError, "-inf + inf in fsum");
        }
        Ok(if specials == 0.0 { round_partials(&partials) } else { specials })
    }

    /// Return start times each item in turn.
    #[signature(iterable, /, *, start = 1)]
    fn prod(vm: &Vm, iterable: &Value, start: Value) -> PyResult {
        let (mut items, mut product) = (vm.iterate(iterable)?, start);
        while let Some(mut item) = items.next().transpose()? {
            if let Some(mut total) = product.as_f64().filter(|_| product.is_exactly::<Float>()) {
                while let Some(factor) = item.as_tagged_float() {
                    total *= factor;
                    let Some(next) = items.next().transpose()? else { return Ok(Value::float(vm, total)) };
                    item = next;
                }
                product = Value::float(vm, total);
            }
            let small =
                product.as_tagged_int().zip(item.as_tagged_int()).and_then(|(left, right)| left.checked_mul(right));
            product =
                small.map_or_else(|| vm.binary(BinaryOp::Multiply, &product, &item), |it| Ok(Value::int(vm, it)))?;
        }
        Ok(product)
    }

    /// Return the sum of the products of corresponding items, with extra precision for floats.
    fn sumprod(vm: &Vm, p: &Value, q: &Value) -> PyResult {
        let (mut lefts, mut rights) = (vm.iterate(p)?, vm.iterate(q)?);
        let (mut total, mut floats) = (Value::small_int(0), None::<DotProduct>);
        let settled = |total: Value, floats: Option<DotProduct>| match floats {
            Some(floats) => vm.binary(BinaryOp::Add, &total, &Value::float(vm, floats.total())),
            None => Ok(total),
        };
        loop {
            let (left, right) = match (lefts.next().transpose()?, rights.next().transpose()?) {
                (Some(left), Some(right)) => (left, right),
                (None, None) => return settled(total, floats),
                _ => raise!(vm, ValueError, "Inputs are not the same length"),
            };
            let extended =
                as_float_pair(vm, &left, &right).map(|(left, right)| floats.unwrap_or_default().plus(left, right));
            match extended.filter(|sum| sum.high.is_finite()) {
                Some(sum) => floats = Some(sum),
                None => {
                    total = vm.binary(
                        BinaryOp::Add,
                        &settled(total, floats.take())?,
                        &vm.binary(BinaryOp::Multiply, &left, &right)?,
                    )?
                }
            }
        }
    }

    /// Return the distance from the origin to the point with these coordinates.
    fn hypot(vm: &Vm, coordinates: &[Value]) -> PyResult<f64> {
        let mut numbers = SmallVec::<[f64; 8]>::new();
        for coordinate in coordinates {
            numbers.push(vm.to_f64(coordinate)?);
        }
        Ok(norm(&numbers))
    }

    /// Return the distance between two points, each a sequence of coordinates.
    fn dist(vm: &Vm, p: &Value, q: &Value) -> PyResult<f64> {
        let point = |point: &Value| match point.downcast::<Tuple>() {
            Some(point) => Ok(point.to_ref()),
            None => vm.collect(point).map(|items| vm.new_tuple(items)),
        };
        let (p, q, mut differences) = (point(p)?, point(q)?, SmallVec::<[f64; 8]>::new());
        if p.len() != q.len() {
            raise!(vm, ValueError, "both points must have the same number of dimensions");
        }
        for (from, to) in p.iter().zip(q.iter()) {
            differences.push(vm.to_f64(from)? - vm.to_f64(to)?);
        }
        Ok(norm(&differences))
    }
}
