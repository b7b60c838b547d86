//! Operators and comparisons. The quick paths are for tagged numbers, which need no releasing.

use super::*;
use crate::instruction::{Destination, Test, Unary};
use krait_runtime::ops::UnaryOp;

/// The result for two tagged integers, if it is a tag too.
#[inline(always)]
fn of_ints(op: BinaryOp, left: RawValue, right: RawValue) -> Option<RawValue> {
    let (tagged_left, doubled_right) = (left.0.cast_signed(), right.0.cast_signed() - 1);
    let (a, b) = (left.int(), right.int());
    let word = match op {
        BinaryOp::Add => tagged_left.checked_add(doubled_right)?,
        BinaryOp::Subtract => tagged_left.checked_sub(doubled_right)?,
        BinaryOp::Multiply => a.checked_mul(doubled_right)? | 1,
        BinaryOp::And => tagged_left & (doubled_right | 1),
        BinaryOp::Or => tagged_left | doubled_right,
        BinaryOp::Xor => tagged_left ^ doubled_right,
        BinaryOp::FloorDivide if b > 0 => a.div_euclid(b) << 1 | 1,
        BinaryOp::Remainder if b > 0 => a.rem_euclid(b) << 1 | 1,
        BinaryOp::Rshift if b >= 0 => tagged_left >> b.min(63) | 1,
        BinaryOp::Lshift if (0..63).contains(&b) && (a << (b + 1)) >> (b + 1) == a => a << (b + 1) | 1,
        BinaryOp::TrueDivide if is_exact_as_float(a) && is_exact_as_float(b) => {
            return of_floats(op, a as f64, b as f64);
        }
        _ => return None,
    };
    Some(RawValue(word.cast_unsigned()))
}

#[inline(always)]
fn is_exact_as_float(number: i64) -> bool {
    number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
}

#[inline(always)]
fn of_floats(op: BinaryOp, left: f64, right: f64) -> Option<RawValue> {
    RawValue::from_float(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        BinaryOp::TrueDivide if right != 0.0 => left / right,
        _ => return None,
    })
}

/// An operand as a float. An integer counts only if the instruction has recorded one there.
#[inline(always)]
fn as_float(m: Machine, operand: usize, value: RawValue) -> Option<f64> {
    if value.is_float() {
        return Some(value.float());
    }
    (value.is_int() && m.pc.seen[operand].get() & seen::INT != 0 && is_exact_as_float(value.int()))
        .then(|| value.int() as f64)
}

#[inline(always)]
fn are_floats(left: RawValue, right: RawValue) -> bool {
    RawValue((left.0 ^ RawValue::FLOAT_TAG) | (right.0 ^ RawValue::FLOAT_TAG)).is_pointer()
}

#[inline(always)]
fn are_ints(left: RawValue, right: RawValue) -> bool {
    RawValue(left.0 & right.0).is_int()
}

impl Machine<'_> {
    /// Ends a `Test` or a `BranchTest`.
    #[inline(always)]
    unsafe fn decide(self, truth: bool) -> RawValue {
        unsafe {
            if self.pc.op == Op::Test {
                cold_path();
                return self.finish(Value::bool(truth).into_raw());
            }
            self.branch(truth)
        }
    }

    #[inline(always)]
    pub(super) unsafe fn branch(self, truth: bool) -> RawValue {
        unsafe { self.jump_if(truth == self.pc.has(flag::WHEN_TRUE)) }
    }

    /// Two jumps, so that the processor predicts the branch and not the address.
    #[inline(always)]
    unsafe fn jump_if(self, is_taken: bool) -> RawValue {
        unsafe {
            if is_taken {
                std::arch::asm!("", options(nomem, nostack, preserves_flags));
                return self.go(self.ahead(self.pc.dst as isize));
            }
            self.next()
        }
    }
}

handlers! {
    fn int_binary<const OP: usize, const IS_CONSTANT: bool>(m) {
        let (left, right) = (m.a(), m.b::<IS_CONSTANT>());
        match are_ints(left, right).then(|| of_ints(BinaryOp::ALL[OP], left, right)).flatten() {
            Some(result) => m.finish(result),
            None => m.defer(any_binary),
        }
    }

    fn float_binary<const OP: usize, const IS_CONSTANT: bool>(m) {
        let (left, right) = (m.a(), m.b::<IS_CONSTANT>());
        match are_floats(left, right).then(|| of_floats(BinaryOp::ALL[OP], left.float(), right.float())).flatten() {
            Some(result) => m.finish(result),
            None => m.defer(mixed_binary::<OP, IS_CONSTANT>),
        }
    }

    fn mixed_binary<const OP: usize, const IS_CONSTANT: bool>(m) {
        let (left, right) = (m.a(), m.b::<IS_CONSTANT>());
        let result = match (as_float(m, 0, left), as_float(m, 1, right)) {
            (Some(_), Some(_)) if are_ints(left, right) => of_ints(BinaryOp::ALL[OP], left, right),
            (Some(left), Some(right)) => of_floats(BinaryOp::ALL[OP], left, right),
            _ => None,
        };
        match result {
            Some(result) => m.finish(result),
            None => m.defer(any_binary),
        }
    }

    fn int_test<const OP: usize, const IS_CONSTANT: bool>(m) {
        let (left, right) = (m.a(), m.b::<IS_CONSTANT>());
        if !are_ints(left, right) {
            return m.defer(any_test);
        }
        m.decide(holds(CompareOp::ALL[OP], left.0.cast_signed(), right.0.cast_signed()))
    }

    /// Jumps if the comparison holds, whatever the instruction's flags say.
    fn int_branch<const OP: usize, const IS_CONSTANT: bool>(m) {
        let (left, right) = (m.a(), m.b::<IS_CONSTANT>());
        if !are_ints(left, right) {
            return m.defer(any_test);
        }
        m.jump_if(holds(CompareOp::ALL[OP], left.0.cast_signed(), right.0.cast_signed()))
    }

    fn float_test<const OP: usize, const IS_CONSTANT: bool>(m) {
        match (as_float(m, 0, m.a()), as_float(m, 1, m.b::<IS_CONSTANT>())) {
            (Some(left), Some(right)) => m.decide(holds(CompareOp::ALL[OP], left, right)),
            _ => m.defer(any_test),
        }
    }

    fn negate(m) {
        let negated = match m.a() {
            number if number.is_int() => RawValue::from_int(-number.int()),
            number => number.is_float().then(|| RawValue::from_float(-number.float())).flatten(),
        };
        match negated {
            Some(result) => m.finish(result),
            None => m.defer(any_unary),
        }
    }

    /// `is` or `is not` a constant that is no number.
    fn identity_test(m) {
        let left = m.a();
        if left.is_pointer() && !m.try_consume(left, flag::A_OWNED) {
            return m.defer(any_test);
        }
        m.decide((left == m.b::<true>()) == (m.pc.c == Test::Is as u16))
    }
}

#[inline(always)]
fn holds<T: PartialOrd>(op: CompareOp, left: T, right: T) -> bool {
    match op {
        CompareOp::Lt => left < right,
        CompareOp::Le => left <= right,
        CompareOp::Eq => left == right,
        CompareOp::Ne => left != right,
        CompareOp::Gt => left > right,
        CompareOp::Ge => left >= right,
    }
}

/// Picks the instance of a handler for an operator among those listed.
macro_rules! specialised {
    ($handler:ident, $pc:expr, $op:expr, $kind:ident: $($variant:ident)+) => {
        match ($op, $pc.has(flag::B_CONSTANT)) {
            $(($kind::$variant, false) => Some($handler::<{ $kind::$variant as usize }, false> as Handler),
              ($kind::$variant, true) => Some($handler::<{ $kind::$variant as usize }, true> as Handler),)+
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
}

impl Machine<'_> {
    /// Records both operands, and returns all that has been seen of either.
    #[inline(always)]
    fn observe_both(self, left: &Value, right: &Value) -> u8 {
        // Once objects have been seen, nothing more is worth knowing.
        if self.pc.seen[0].get() & seen::OTHER == 0 {
            self.observe(0, kind_of(left));
            self.observe(1, kind_of(right));
        }
        self.pc.seen[0].get() | self.pc.seen[1].get()
    }
}

/// `left op right`, with a shortcut for tagged numbers.
#[inline(always)]
pub fn binary(vm: &Vm, op: BinaryOp, left: &Value, right: &Value) -> PyResult {
    let as_float = |value: &Value| value.as_tagged_float().or(value.as_tagged_int().map(|int| int as f64));
    let quick = match (left.raw(), right.raw()) {
        (first, second) if first.is_pointer() || second.is_pointer() => None,
        (first, second) if are_ints(first, second) => of_ints(op.plain(), first, second),
        _ => as_float(left).zip(as_float(right)).and_then(|(left, right)| match op.plain() {
            BinaryOp::Power if left > 0.0 => {
                Some(left.powf(right)).filter(|power| power.is_finite()).and_then(RawValue::from_float)
            }
            op => of_floats(op, left, right),
        }),
    };
    quick.map_or_else(|| vm.binary(op, left, right), |result| Ok(unsafe { Value::from_raw(result) }))
}

/// Whether comparing the two cannot give anything but `True` or `False`.
#[inline(always)]
fn compares_to_bool(left: &Value, right: &Value) -> bool {
    let class = left.class();
    class.is(right.class()) && (class.is(Str::class()) || class.slot(krait_runtime::class::slot::__compare__).is_none())
}

/// `left op right` for a comparison of any kind.
#[inline]
pub fn test(vm: &Vm, test: Test, left: &Value, right: &Value) -> PyResult {
    match test.comparison() {
        Some(op) if !compares_to_bool(left, right) => vm.compare(left, right, op),
        _ => test_truth(vm, test, left, right).map(Value::bool),
    }
}

#[inline(always)]
pub fn test_truth(vm: &Vm, test: Test, left: &Value, right: &Value) -> PyResult<bool> {
    match test.comparison() {
        Some(op) => vm.compare_bool(left, right, op),
        None if matches!(test, Test::Is | Test::IsNot) => Ok(left.is(right) == (test == Test::Is)),
        None => Ok(vm.contains(right, left)? == (test == Test::In)),
    }
}

/// [`test_truth`] for equality and membership, if it is [plain](Vm::hash_plainly).
#[inline(always)]
fn test_plainly(vm: &Vm, test: Test, left: &Value, right: &Value) -> Option<bool> {
    match test {
        Test::Eq | Test::Ne => Some(vm.compare_equal_plainly(left, right)? == (test == Test::Eq)),
        Test::In | Test::NotIn => Some(vm.contains_plainly(right, left)? == (test == Test::In)),
        _ => None,
    }
}

#[inline]
pub fn unary(vm: &Vm, op: Unary, operand: &Value) -> PyResult {
    match op {
        Unary::Negative => vm.unary(UnaryOp::Negative, operand),
        Unary::Positive => vm.unary(UnaryOp::Positive, operand),
        Unary::Invert => vm.unary(UnaryOp::Invert, operand),
        Unary::Not | Unary::Truth => Ok(Value::bool(vm.is_true(operand)? == (op == Unary::Truth))),
    }
}

/// `text + tail` for exact strings, in place if `text` has no other owner.
pub fn append_text(vm: &Vm, text: &mut Option<Value>, tail: &Str) -> PyResult {
    match text.take().map(Value::into_ref::<Str>) {
        Some(Ok(own)) => Str::append_in_place(vm, own, tail).map(Value::from),
        _ => raise!(vm, SystemError, "not a string"),
    }
}

steps! {
    /// For a site that has met no number or string, or that raises floats to a power. It records nothing.
    fn object_binary(m) {
        let (right, left) = (m.operand(m.pc.source_b()), m.operand(m.pc.source_a()));
        let result = binary(m.vm, BinaryOp::ALL[usize::from(m.pc.c)], &left, &right);
        drop((right, left));
        m.complete(result?)
    }

    fn any_binary(m) {
        let (op, pc) = (BinaryOp::ALL[usize::from(m.pc.c)], m.pc);
        let (right, mut left) = (m.operand(pc.source_b()), m.operand(pc.source_a()));
        let quicker = match m.observe_both(&left, &right) {
            kinds if kinds & (seen::INT | seen::FLOAT | seen::STR) == 0 || op == BinaryOp::Power && kinds & seen::FLOAT != 0 => Some(object_binary as Handler),
            _ if left.0.is_pointer() || right.0.is_pointer() => None,
            kinds if kinds & seen::FLOAT == 0 => specialised!(int_binary, pc, op.plain(), BinaryOp:
                Add Subtract Multiply And Or Xor FloorDivide Remainder Rshift Lshift TrueDivide),
            kinds if kinds & seen::INT != 0 && pc.has(flag::B_CONSTANT) && right.0.is_int() => specialised!(mixed_binary, pc, op.plain(), BinaryOp: Add Subtract Multiply TrueDivide),
            _ => specialised!(float_binary, pc, op.plain(), BinaryOp: Add Subtract Multiply TrueDivide),
        };
        quicker.inspect(|&handler| m.specialise(handler));
        let is_overwritten = pc.has(flag::A_OWNED) || pc.destination() == Destination::Variable(pc.a);
        let result = match right.exact::<Str>() {
            Some(tail) if op.plain() == BinaryOp::Add && is_overwritten && left.is_exactly::<Str>() && left.0 != right.0 => {
                // The variable that is about to be overwritten must not count as another owner.
                if pc.has(flag::TO_VARIABLE) && pc.dst != pc.a && m.frame.get(pc.dst) == left.0 {
                    release(m.frame.register(pc.dst).replace(RawValue::NULL));
                }
                left.1 = false;
                append_text(m.vm, &mut *m.frame.register(pc.a).cast(), tail)
            }
            _ => binary(m.vm, op, &left, &right),
        };
        if are_ints(left.0, right.0) && !result.as_ref().is_ok_and(|result| result.header().is_none()) {
            m.observe(0, seen::OTHER);
        }
        drop((right, left));
        m.complete(result?)
    }

    fn any_unary(m) {
        let operand = m.operand(m.pc.source_a());
        if matches!(m.observe_first(&operand), seen::INT | seen::FLOAT) && m.pc.c == Unary::Negative as u16 {
            m.specialise(negate);
        }
        let result = unary(m.vm, Unary::ALL[usize::from(m.pc.c)], &operand);
        drop(operand);
        m.complete(result?)
    }

    /// For `in`, `is`, and comparisons that have met no numbers. It records only that they are not plain.
    fn branch_on_objects<const IS_PLAIN: bool>(m) {
        let (kind, left, right) = (Test::ALL[usize::from(m.pc.c)], m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        let plain = IS_PLAIN.then(|| test_plainly(m.vm, kind, &left, &right)).flatten();
        if IS_PLAIN && plain.is_none() {
            m.note_irregular();
            m.specialise(branch_on_objects::<false>);
        }
        let truth = plain.map_or_else(|| test_truth(m.vm, kind, &left, &right), Ok)?;
        Ok(m.ahead(if truth == m.pc.has(flag::WHEN_TRUE) { m.pc.dst as isize } else { 1 }))
    }

    fn any_test(m) {
        let (kind, pc) = (Test::ALL[usize::from(m.pc.c)], m.pc);
        let (left, right) = (m.operand(pc.source_a()), m.operand(pc.source_b()));
        let quicker = match (m.observe_both(&left, &right), kind.comparison()) {
            (_, None) if matches!(kind, Test::Is | Test::IsNot) && pc.has(flag::B_CONSTANT) && right.header().is_some() => {
                Some(identity_test as Handler).filter(|_| right.retagged().is_none())
            }
            (kinds, op) if pc.op == Op::BranchTest && (op.is_none() || kinds & (seen::INT | seen::FLOAT) == 0) => Some(branch_on_objects::<true> as Handler),
            _ if left.0.is_pointer() || right.0.is_pointer() => None,
            (kinds, Some(op)) if kinds & seen::FLOAT == 0 && pc.op == Op::BranchTest => {
                specialised!(int_branch, pc, if pc.has(flag::WHEN_TRUE) { op } else { op.negated() }, CompareOp: Lt Le Eq Ne Gt Ge)
            }
            (kinds, Some(op)) if kinds & seen::FLOAT == 0 => specialised!(int_test, pc, op, CompareOp: Lt Le Eq Ne Gt Ge),
            (_, Some(op)) => specialised!(float_test, pc, op, CompareOp: Lt Le Eq Ne Gt Ge),
            _ => None,
        };
        quicker.inspect(|&handler| m.specialise(handler));
        if pc.seen[0].get() & seen::OTHER != 0 {
            m.observe_first(&left);
        }
        let plain = test_plainly(m.vm, kind, &left, &right);
        if plain.is_none() {
            m.note_irregular();
        }
        if pc.op == Op::Test {
            let result = plain.map_or_else(|| test(m.vm, kind, &left, &right), |truth| Ok(truth.into()));
            drop((right, left));
            return m.complete(result?);
        }
        let is_taken = plain.map_or_else(|| test_truth(m.vm, kind, &left, &right), Ok)? == pc.has(flag::WHEN_TRUE);
        Ok(m.ahead(if is_taken { pc.dst as isize } else { 1 }))
    }
}
