//! Evaluates operators on constants. `None` leaves the operation to run time: it would raise, warn, or give a result
//! too large to be worth storing.

use dashu_int::{IBig, ops::BitTest, ops::UnsignedAbs};
use krait_bytecode::{BinaryOp, Constant};
use krait_syntax::with_stack;

use crate::constants::string;

const MAX_INT_BITS: usize = 128;
const MAX_TUPLE_LENGTH: usize = 256;
const MAX_NESTED_ITEMS: usize = 1024;
const MAX_STRING_LENGTH: usize = 4096;
/// Every step of a chain of additions is kept until the end, which without a limit takes quadratic memory.
const MAX_JOINED_BYTES: usize = 16384;

pub(crate) fn is_true(value: &Constant) -> bool {
    use Constant::*;
    match value {
        None => false,
        Bool(value) => *value,
        Int(value) => !value.is_zero(),
        Float(value) => *value != 0.0,
        Complex(real, imag) => *real != 0.0 || *imag != 0.0,
        Str(text) => !text.0.is_empty(),
        Bytes(bytes) => !bytes.is_empty(),
        Tuple(items) | FrozenSet(items) => !items.is_empty(),
        Ellipsis | Slice(_) | Code(_) => true,
    }
}

pub(crate) fn negative(value: &Constant) -> Option<Constant> {
    match value {
        Constant::Float(value) => Some(Constant::Float(-value)),
        Constant::Complex(real, imag) => Some(Constant::Complex(-real, -imag)),
        _ => Some(Constant::Int(-as_int(value)?)),
    }
}

pub(crate) fn positive(value: &Constant) -> Option<Constant> {
    match value {
        Constant::Float(_) | Constant::Complex(..) => Some(value.clone()),
        _ => as_int(value).map(Constant::Int),
    }
}

pub(crate) fn invert(value: &Constant) -> Option<Constant> {
    if let Constant::Int(value) = value { Some(Constant::Int(!value)) } else { None }
}

pub(crate) fn binary(op: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    use {BinaryOp::*, Constant as C};
    match (op, left, right) {
        _ if op.is_inplace() => None,
        (Subscript, ..) => subscript(left, right),
        (And, C::Bool(a), C::Bool(b)) => Some(C::Bool(a & b)),
        (Or, C::Bool(a), C::Bool(b)) => Some(C::Bool(a | b)),
        (Xor, C::Bool(a), C::Bool(b)) => Some(C::Bool(a ^ b)),
        (Add, C::Str(a), C::Str(b)) if a.0.len() + b.0.len() <= MAX_JOINED_BYTES => {
            Some(string([a.as_bytes(), b.as_bytes()].concat()))
        }
        (Add, C::Bytes(a), C::Bytes(b)) if a.len() + b.len() <= MAX_JOINED_BYTES => {
            Some(C::Bytes([&a[..], b].concat().into()))
        }
        (Add, C::Tuple(a), C::Tuple(b)) if a.len() + b.len() <= MAX_NESTED_ITEMS => {
            Some(C::Tuple([&a[..], b].concat().into()))
        }
        (Multiply, sequence @ (C::Str(_) | C::Bytes(_) | C::Tuple(_)), count)
        | (Multiply, count, sequence @ (C::Str(_) | C::Bytes(_) | C::Tuple(_))) => repeat(sequence, as_index(count)?),
        (_, C::Int(_) | C::Bool(_), C::Int(_) | C::Bool(_)) => integer_op(op, as_int(left)?, as_int(right)?),
        (_, C::Complex(..), _) | (_, _, C::Complex(..)) => complex_op(op, left, right),
        _ => float_op(op, as_float(left)?, as_float(right)?).map(C::Float),
    }
}

fn as_int(value: &Constant) -> Option<IBig> {
    match value {
        Constant::Int(value) => Some(value.clone()),
        Constant::Bool(value) => Some(u8::from(*value).into()),
        _ => None,
    }
}

fn as_index(value: &Constant) -> Option<isize> {
    as_int(value)?.try_into().ok()
}

fn as_float(value: &Constant) -> Option<f64> {
    match value {
        Constant::Float(value) => Some(*value),
        _ => Some(as_int(value)?.to_f64().value()).filter(|value| value.is_finite()),
    }
}

fn integer_op(op: BinaryOp, a: IBig, b: IBig) -> Option<Constant> {
    use BinaryOp::*;
    let bits = |value: &IBig| value.unsigned_abs().bit_len();
    let exact_float =
        |value: &IBig| Some(value.to_f64()).filter(|float| float.error_ref().is_none()).map(|f| f.value());
    let count = usize::try_from(&b).ok();
    Some(Constant::Int(match op {
        Add => a + b,
        Subtract => a - b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Multiply if a.is_zero() || b.is_zero() || bits(&a) + bits(&b) <= MAX_INT_BITS => a * b,
        FloorDivide | Remainder if !b.is_zero() => {
            let (mut quotient, mut remainder) = (&a / &b, &a % &b);
            if !remainder.is_zero() && remainder.sign() != b.sign() {
                (quotient, remainder) = (quotient - 1, remainder + b);
            }
            if op == Remainder { remainder } else { quotient }
        }
        // The quotient of two exact floats is rounded once, as Python requires.
        TrueDivide => return float_op(op, exact_float(&a)?, exact_float(&b)?).map(Constant::Float),
        Power if b < IBig::ZERO => {
            return float_op(op, as_float(&Constant::Int(a))?, as_float(&Constant::Int(b))?).map(Constant::Float);
        }
        Power if bits(&a).checked_mul(count?)? <= MAX_INT_BITS => a.pow(count?),
        Lshift if count? == 0 || a.is_zero() => a,
        Lshift if bits(&a).checked_add(count?)? <= MAX_INT_BITS => a << count?,
        Rshift => a >> count?,
        _ => return None,
    }))
}

fn float_op(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    use BinaryOp::*;
    match op {
        Add => Some(a + b),
        Subtract => Some(a - b),
        Multiply => Some(a * b),
        TrueDivide if b != 0.0 => Some(a / b),
        FloorDivide | Remainder if b != 0.0 && a.is_finite() && b.is_finite() => {
            let truncated = a % b;
            let wraps = truncated != 0.0 && (truncated < 0.0) != (b < 0.0);
            if op == Remainder {
                return Some(if wraps { truncated + b } else { truncated.copysign(b) });
            }
            let quotient = (a - truncated) / b - f64::from(u8::from(wraps));
            let nearest = quotient.floor() + f64::from(u8::from(quotient - quotient.floor() > 0.5));
            Some(nearest.copysign(a / b))
        }
        Power => Some(a.powf(b)).filter(|power| power.is_finite() && b.is_finite()),
        _ => None,
    }
}

/// A real operand has no imaginary part, rather than a zero one: that decides the signs of zeros.
fn complex_op(op: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    use BinaryOp::*;
    let parts = |value: &Constant| match *value {
        Constant::Complex(real, imag) => Some((real, Some(imag))),
        _ => Some((as_float(value)?, None)),
    };
    let ((a, ai), (b, bi)) = (parts(left)?, parts(right)?);
    let (real, imag) = match (op, ai, bi) {
        (Add, ..) => return Some(Constant::Complex(a + b, ai.unwrap_or(-0.0) + bi.unwrap_or(-0.0))),
        (Subtract, ..) => return Some(Constant::Complex(a - b, ai.unwrap_or(-0.0) - bi.unwrap_or(0.0))),
        (Multiply, Some(ai), Some(bi)) => (a * b - ai * bi, a * bi + ai * b),
        (Multiply, Some(ai), None) => (a * b, ai * b),
        (Multiply, None, Some(bi)) => (a * b, a * bi),
        (TrueDivide, Some(ai), None) => (a / b, ai / b),
        _ => return None,
    };
    (real.is_finite() && imag.is_finite()).then_some(Constant::Complex(real, imag))
}

fn repeat(sequence: &Constant, count: isize) -> Option<Constant> {
    let times = |length: usize, limit: usize| match length {
        0 => Some(0),
        _ => usize::try_from(count).ok().filter(|&count| count <= limit / length),
    };
    match sequence {
        Constant::Str(text) => Some(string(text.0.repeat(times(text.characters().count(), MAX_STRING_LENGTH)?))),
        Constant::Bytes(bytes) => Some(Constant::Bytes(bytes.repeat(times(bytes.len(), MAX_STRING_LENGTH)?).into())),
        Constant::Tuple(items) => {
            let count = times(items.len(), MAX_TUPLE_LENGTH).and(times(nested_items(sequence), MAX_NESTED_ITEMS))?;
            Some(Constant::Tuple(items.iter().cycle().take(count * items.len()).cloned().collect()))
        }
        _ => None,
    }
}

fn nested_items(value: &Constant) -> usize {
    let Constant::Tuple(items) = value else { return 0 };
    items.len() + with_stack(|| items.iter().map(nested_items).sum::<usize>())
}

fn subscript(sequence: &Constant, key: &Constant) -> Option<Constant> {
    let is_slice = matches!(key, Constant::Slice(_));
    match sequence {
        Constant::Str(text) => Some(string(select(&text.characters().collect::<Vec<_>>(), key)?.concat())),
        Constant::Bytes(bytes) if is_slice => Some(Constant::Bytes(select(bytes, key)?.into())),
        Constant::Bytes(bytes) => Some(Constant::Int(select(bytes, key)?.pop()?.into())),
        Constant::Tuple(items) if is_slice => Some(Constant::Tuple(select(items, key)?.into())),
        Constant::Tuple(items) => select(items, key)?.pop(),
        _ => None,
    }
}

/// The items that an index or a slice picks.
fn select<T: Clone>(items: &[T], key: &Constant) -> Option<Vec<T>> {
    let length = items.len() as isize;
    let position = |index: &Constant| as_index(index).map(|index| if index < 0 { index + length } else { index });
    let Constant::Slice(parts) = key else {
        return Some(vec![items.get(usize::try_from(position(key)?).ok()?)?.clone()]);
    };
    let [start, stop, step] = &**parts;
    let step = if matches!(step, Constant::None) { 1 } else { as_index(step).filter(|&step| step != 0)? };
    // Going backwards, the same items lie between bounds that are each one higher.
    let (low, high, shift) = if step > 0 { (start, stop, 0) } else { (stop, start, 1) };
    let bound = |part: &Constant, default: isize| match part {
        Constant::None => Some(default as usize),
        _ => Some(position(part)?.saturating_add(shift).clamp(0, length) as usize),
    };
    let range = items.get(bound(low, 0)?..bound(high, length)?).unwrap_or_default().iter().cloned();
    let stride = step.unsigned_abs();
    Some(if step > 0 { range.step_by(stride).collect() } else { range.rev().step_by(stride).collect() })
}
