//! `_operator`.

use crate::getters::{AttributeGetter, ItemGetter, MethodCaller};
use krait_runtime::class::slot;
use krait_runtime::ops::UnaryOp;
use krait_runtime::prelude::*;
use krait_runtime::types::Integers;

macro_rules! operator_functions {
    ($($method:ident $kind:ident { $($name:ident $op:ident $doc:literal,)* })*) => {
        #[builtin]
        mod binary {$($(
            #[doc = $doc]
            fn $name(vm: &Vm, a: &Value, b: &Value) -> PyResult {
                $method(vm, $kind::$op, a, b)
            }
        )*)*}
    };
}

#[inline(always)]
fn calculate(vm: &Vm, op: BinaryOp, left: &Value, right: &Value) -> PyResult {
    match op {
        BinaryOp::Add => Integers(vm).add(left, right),
        BinaryOp::Subtract => Integers(vm).subtract(left, right),
        BinaryOp::Multiply => Integers(vm).multiply(left, right),
        _ => vm.binary(op, left, right),
    }
}

fn compare(vm: &Vm, op: CompareOp, left: &Value, right: &Value) -> PyResult {
    vm.compare(left, right, op)
}

operator_functions! {
    calculate BinaryOp {
        add Add "a + b", sub Subtract "a - b", mul Multiply "a * b", matmul MatrixMultiply "a @ b",
        floordiv FloorDivide "a // b", truediv TrueDivide "a / b", r#mod Remainder "a % b", pow Power "a ** b",
        lshift Lshift "a << b", rshift Rshift "a >> b", and_ And "a & b", xor Xor "a ^ b", or_ Or "a | b",
        iadd InplaceAdd "a += b", isub InplaceSubtract "a -= b", imul InplaceMultiply "a *= b",
        imatmul InplaceMatrixMultiply "a @= b", ifloordiv InplaceFloorDivide "a //= b",
        itruediv InplaceTrueDivide "a /= b", imod InplaceRemainder "a %= b", ipow InplacePower "a **= b",
        ilshift InplaceLshift "a <<= b", irshift InplaceRshift "a >>= b", iand InplaceAnd "a &= b",
        ixor InplaceXor "a ^= b", ior InplaceOr "a |= b", getitem Subscript "a[b]",
    }
    compare CompareOp {
        eq Eq "a == b", ne Ne "a != b", lt Lt "a < b", le Le "a <= b", gt Gt "a > b", ge Ge "a >= b",
    }
}

fn concatenate(vm: &Vm, op: BinaryOp, left: &Value, right: &Value) -> PyResult {
    let in_place = left.class().slot(slot::__iconcat__).filter(|_| op.is_inplace());
    if let Some(concatenate) = in_place.or(left.class().slot(slot::__concat__)) {
        return concatenate(vm, left, right);
    }
    if !vm.is_sequence(left) || !vm.is_sequence(right) {
        raise!(vm, TypeError, "'{}' object can't be concatenated", left.type_name());
    }
    vm.binary(op, left, right)
}

/// Whether two byte strings are equal, in a time that depends only on the length of the second.
fn equal_in_constant_time(secret: &[u8], given: &[u8]) -> bool {
    let same_length = secret.len() == given.len();
    let compared = if same_length { secret } else { given };
    let ((words, bytes), (given_words, given_bytes)) = (compared.as_chunks(), given.as_chunks());
    let words = words.iter().zip(given_words).map(|(&a, &b)| u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b));
    let bytes = bytes.iter().zip(given_bytes).map(|(a, b)| u64::from(a ^ b));
    let difference = words.chain(bytes).fold(0, |difference, bits| std::hint::black_box(difference | bits));
    same_length & (difference == 0)
}

/// Python's operators, as functions.
#[builtin(module = "_operator", with(binary), classes(AttributeGetter, ItemGetter, MethodCaller))]
pub mod module {
    /// bool(a)
    fn truth(a: bool) -> bool {
        a
    }

    /// not a
    fn not_(a: bool) -> bool {
        !a
    }

    /// -a
    fn neg(vm: &Vm, a: &Value) -> PyResult {
        vm.unary(UnaryOp::Negative, a)
    }

    /// +a
    fn pos(vm: &Vm, a: &Value) -> PyResult {
        vm.unary(UnaryOp::Positive, a)
    }

    /// abs(a)
    fn abs(vm: &Vm, a: &Value) -> PyResult {
        vm.unary(UnaryOp::Absolute, a)
    }

    /// ~a
    fn inv(vm: &Vm, a: &Value) -> PyResult {
        vm.unary(UnaryOp::Invert, a)
    }

    /// ~a
    fn invert(vm: &Vm, a: &Value) -> PyResult {
        vm.unary(UnaryOp::Invert, a)
    }

    /// a.__index__(), as an int.
    fn index(vm: &Vm, a: &Value) -> PyResult {
        Integers(vm).exact(a)
    }

    /// a is b
    fn is_(a: &Value, b: &Value) -> bool {
        a.is(b)
    }

    /// a is not b
    fn is_not(a: &Value, b: &Value) -> bool {
        !a.is(b)
    }

    /// a is None
    fn is_none(a: &Value) -> bool {
        a.is_none()
    }

    /// a is not None
    fn is_not_none(a: &Value) -> bool {
        !a.is_none()
    }

    /// b in a
    fn contains(vm: &Vm, a: &Value, b: &Value) -> PyResult<bool> {
        vm.contains(a, b)
    }

    /// The position of the first item of a that equals b.
    fn indexOf(vm: &Vm, a: &Value, b: &Value) -> PyResult<usize> {
        for (position, item) in vm.iterate(a)?.enumerate() {
            if vm.equal(&item?, b)? {
                return Ok(position);
            }
        }
        raise!(vm, ValueError, "sequence.index(x): x not in sequence")
    }

    /// The number of items of a that equal b.
    fn countOf(vm: &Vm, a: &Value, b: &Value) -> PyResult<usize> {
        vm.iterate(a)?.try_fold(0, |count, item| Ok(count + usize::from(vm.equal(&item?, b)?)))
    }

    /// a + b, for sequences.
    fn concat(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        concatenate(vm, BinaryOp::Add, a, b)
    }

    /// a += b, for sequences.
    fn iconcat(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        concatenate(vm, BinaryOp::InplaceAdd, a, b)
    }

    /// a[b] = c
    fn setitem(vm: &Vm, a: &Value, b: &Value, c: &Value) -> PyResult<()> {
        vm.setitem(a, b, c)
    }

    /// del a[b]
    fn delitem(vm: &Vm, a: &Value, b: &Value) -> PyResult<()> {
        vm.delitem(a, b)
    }

    /// An estimate of the number of items in obj, or default if it offers none.
    #[signature(obj, default = 0, /)]
    fn length_hint(vm: &Vm, obj: &Value, default: isize) -> PyResult<isize> {
        vm.length_hint(obj, default.cast_unsigned()).map(usize::cast_signed)
    }

    /// obj(*args, **kwargs)
    #[text_signature("($module, obj, /, *args, **kwargs)")]
    fn call(vm: &Vm, args: Args) -> PyResult {
        let (callable, args) = args.split_first().ok_or_else(|| vm.wrong_argument_count("call", 1..=usize::MAX, 0))?;
        vm.call_args(callable, args)
    }

    /// a == b, for ASCII strings or bytes-like objects, in a time that reveals nothing of their contents.
    fn _compare_digest(vm: &Vm, a: &Value, b: &Value) -> PyResult<bool> {
        if let (Some(a), Some(b)) = (a.downcast::<Str>(), b.downcast::<Str>()) {
            let Some((a, b)) = a.as_ascii().zip(b.as_ascii()) else {
                raise!(vm, TypeError, "comparing strings with non-ASCII characters is not supported");
            };
            return Ok(equal_in_constant_time(a.as_bytes(), b.as_bytes()));
        }
        if !vm.has_buffer(a) && !vm.has_buffer(b) {
            let (a, b) = (a.type_name(), b.type_name());
            raise!(vm, TypeError, "unsupported operand types(s) or combination of types: '{a}' and '{b}'");
        }
        Ok(equal_in_constant_time(&vm.buffer(a)?, &vm.buffer(b)?))
    }
}
