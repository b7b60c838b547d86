//! `timedelta`.

use crate::calendar::{Clock, DAY, SECOND};
use krait_runtime::ops::ordering;
use krait_runtime::prelude::*;
use krait_runtime::types::Integers;

const MAX_DAYS: i128 = 999_999_999;

/// A duration: the difference between two dates or times.
#[builtin(name = "datetime.timedelta", subclassable)]
#[derive(Clone, Copy)]
pub struct Delta {
    _hash: i64,
    /// The whole days, rounded down.
    #[get]
    pub days: i32,
    /// The seconds beyond the days.
    #[get]
    pub seconds: i32,
    /// The microseconds beyond the seconds.
    #[get]
    pub microseconds: i32,
}

fn too_large(vm: &Vm) -> Error {
    error!(vm, OverflowError, "Python int too large to convert to C int")
}

fn to_i128(vm: &Vm, number: &Value) -> PyResult<i128> {
    number.as_int().and_then(|number| number.get().to_i128()).ok_or_else(|| too_large(vm))
}

/// The quotient and remainder, rounding down.
fn floor_divide(vm: &Vm, dividend: i128, divisor: i128) -> PyResult<(i128, i128)> {
    let quotient = dividend.checked_div(divisor).ok_or_else(|| error!(vm, ZeroDivisionError, "division by zero"))?;
    let remainder = dividend - quotient * divisor;
    Ok(if remainder != 0 && (remainder < 0) != (divisor < 0) {
        (quotient - 1, remainder + divisor)
    } else {
        (quotient, remainder)
    })
}

/// A number as a fraction.
fn ratio(vm: &Vm, number: &Value) -> PyResult<[Value; 2]> {
    if number.is_a::<Int>() {
        return Ok([Integers(vm).exact(number)?, Value::small_int(1)]);
    }
    let ratio = vm.call_method(number, name!(vm, "as_integer_ratio"), &[])?;
    match ratio.downcast::<Tuple>().map(|ratio| &ratio[..]) {
        Some([numerator, denominator]) => Ok([Integers(vm).exact(numerator)?, Integers(vm).exact(denominator)?]),
        Some(_) => raise!(vm, ValueError, "as_integer_ratio() must return a 2-tuple"),
        None => raise!(
            vm,
            TypeError,
            "unexpected return type from as_integer_ratio(): expected tuple, not '{}'",
            ratio.type_name()
        ),
    }
}

impl Delta {
    /// From microseconds that are known to be in range.
    #[inline]
    pub fn of(total: i64) -> Self {
        let rest = total.rem_euclid(DAY);
        Self {
            _hash: -1,
            days: total.div_euclid(DAY) as i32,
            seconds: (rest / SECOND) as i32,
            microseconds: (rest % SECOND) as i32,
        }
    }

    #[inline]
    pub fn checked(vm: &Vm, total: i128) -> PyResult<Self> {
        if let Ok(total) = total.try_into() {
            return Ok(Self::of(total));
        }
        match total.div_euclid(DAY.into()) {
            days if days.abs() <= MAX_DAYS => {
                Ok(Self { days: days as i32, ..Self::of(total.rem_euclid(DAY.into()) as i64) })
            }
            days if days.abs() <= i32::MAX.into() => {
                raise!(vm, OverflowError, "days={days}; must have magnitude <= {MAX_DAYS}")
            }
            _ => Err(too_large(vm)),
        }
    }

    /// In microseconds.
    #[inline]
    pub fn total(&self) -> i128 {
        i128::from(self.days) * i128::from(DAY)
            + i128::from(i64::from(self.seconds) * SECOND + i64::from(self.microseconds))
    }

    /// Multiplies by a fraction, rounding half to even.
    fn scaled(&self, vm: &Vm, [numerator, denominator]: [Value; 2]) -> PyResult {
        let (integers, zero) = (Integers(vm), Value::small_int(0));
        let product = integers.multiply(&self.total().into_value(vm), &numerator)?;
        let quotient = vm.binary(BinaryOp::FloorDivide, &product, &denominator)?;
        let remainder = integers.subtract(&product, &integers.multiply(&quotient, &denominator)?)?;
        let excess = integers.subtract(&integers.add(&remainder, &remainder)?, &denominator)?;
        let quotient = to_i128(vm, &quotient)?;
        let rounds_up = match vm.is_true(&excess)? {
            true => integers.less(&zero, &excess)? == integers.less(&zero, &denominator)?,
            false => quotient % 2 != 0,
        };
        Ok(Self::checked(vm, quotient.saturating_add(rounds_up.into()))?.into_value(vm))
    }
}

#[builtin]
impl Delta {
    #[signature(days, seconds, microseconds, milliseconds, minutes, hours, weeks)]
    #[text_signature("(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0)")]
    fn __new__(
        vm: &Vm,
        days: Option<&Value>,
        seconds: Option<&Value>,
        microseconds: Option<&Value>,
        milliseconds: Option<&Value>,
        minutes: Option<&Value>,
        hours: Option<&Value>,
        weeks: Option<&Value>,
    ) -> PyResult<Self> {
        let parts = [
            (microseconds, "microseconds", 1),
            (milliseconds, "milliseconds", 1000),
            (seconds, "seconds", SECOND),
            (minutes, "minutes", 60 * SECOND),
            (hours, "hours", 3600 * SECOND),
            (days, "days", DAY),
            (weeks, "weeks", 7 * DAY),
        ];
        // The fractions of a microsecond are summed separately, and rounded once.
        let (mut total, mut leftover) = (0i128, 0.0);
        for (amount, name, unit) in parts.into_iter().filter_map(|(amount, name, unit)| Some((amount?, name, unit))) {
            let (whole, fraction) = match amount.as_f64() {
                Some(amount) => (to_i128(vm, &Int::from_f64(vm, amount)?)?, amount.fract() * unit as f64),
                None if amount.is_a::<Int>() => (to_i128(vm, amount)?, 0.0),
                None => {
                    raise!(vm, TypeError, "unsupported type for timedelta {name} component: {}", amount.type_name())
                }
            };
            let sum = whole
                .checked_mul(unit.into())
                .and_then(|part| total.checked_add(part)?.checked_add((fraction as i64).into()));
            total = sum.ok_or_else(|| too_large(vm))?;
            leftover += fraction.fract();
        }
        let parity = (total & 1) as f64;
        let rounded = if leftover.fract().abs() == 0.5 {
            (leftover + parity).round_ties_even() - parity
        } else {
            leftover.round()
        };
        Self::checked(vm, total.saturating_add((rounded as i64).into()))
    }

    #[symmetric]
    fn __add__(vm: &Vm, left: &Self, right: &Self) -> PyResult<Self> {
        Self::checked(vm, left.total() + right.total())
    }

    #[symmetric]
    fn __sub__(vm: &Vm, left: &Self, right: &Self) -> PyResult<Self> {
        Self::checked(vm, left.total() - right.total())
    }

    fn __neg__(&self, vm: &Vm) -> PyResult<Self> {
        Self::checked(vm, -self.total())
    }

    fn __pos__(&self) -> Self {
        *self
    }

    fn __abs__(&self, vm: &Vm) -> PyResult<Self> {
        Self::checked(vm, self.total().abs())
    }

    fn __mul__(&self, vm: &Vm, factor: &Value) -> PyResult {
        match factor.as_tagged_int().and_then(|factor| self.total().checked_mul(factor.into())) {
            Some(product) => Ok(Self::checked(vm, product)?.into_value(vm)),
            None if factor.is_a::<Int>() || factor.is_a::<Float>() => self.scaled(vm, ratio(vm, factor)?),
            None => Ok(Value::not_implemented()),
        }
    }

    fn __rmul__(&self, vm: &Vm, factor: &Value) -> PyResult {
        self.__mul__(vm, factor)
    }

    #[symmetric]
    fn __truediv__(vm: &Vm, left: &Self, right: &Value) -> PyResult {
        match right.downcast::<Self>() {
            Some(right) => vm.binary(BinaryOp::TrueDivide, &left.total().into_value(vm), &right.total().into_value(vm)),
            None if right.is_a::<Int>() || right.is_a::<Float>() => {
                let [numerator, denominator] = ratio(vm, right)?;
                left.scaled(vm, [denominator, numerator])
            }
            None => Ok(Value::not_implemented()),
        }
    }

    #[symmetric]
    fn __floordiv__(vm: &Vm, left: &Self, right: &Value) -> PyResult {
        match right.downcast::<Self>() {
            Some(right) => Ok(floor_divide(vm, left.total(), right.total())?.0.into_value(vm)),
            None if right.is_a::<Int>() => {
                let quotient =
                    vm.binary(BinaryOp::FloorDivide, &left.total().into_value(vm), &Integers(vm).exact(right)?)?;
                Ok(Self::checked(vm, to_i128(vm, &quotient)?)?.into_value(vm))
            }
            None => Ok(Value::not_implemented()),
        }
    }

    #[symmetric]
    fn __mod__(vm: &Vm, left: &Self, right: &Self) -> PyResult<Self> {
        Ok(Self::__divmod__(vm, left, right)?.1)
    }

    #[symmetric]
    fn __divmod__(vm: &Vm, left: &Self, right: &Self) -> PyResult<(i128, Self)> {
        let (quotient, remainder) = floor_divide(vm, left.total(), right.total())?;
        Ok((quotient, Self::checked(vm, remainder)?))
    }

    fn __bool__(&self) -> bool {
        self.total() != 0
    }

    fn __compare__(&self, other: &Self, op: CompareOp) -> bool {
        ordering(op, self.total().cmp(&other.total()))
    }

    fn __hash__(&self) -> i64 {
        crate::hash_of(self.total())
    }

    fn __repr__(this: &Obj<Self>) -> String {
        let parts = [("days", this.days), ("seconds", this.seconds), ("microseconds", this.microseconds)];
        let parts: Vec<_> =
            parts.iter().filter(|(_, amount)| *amount != 0).map(|(name, amount)| format!("{name}={amount}")).collect();
        format!("{}({})", this.class().name(), if parts.is_empty() { "0".to_owned() } else { parts.join(", ") })
    }

    fn __str__(&self) -> String {
        let Clock { hour, minute, second, microsecond, .. } = Clock::after(Self { days: 0, ..*self }.total() as i64);
        let days = match self.days {
            0 => String::new(),
            days => format!("{days} day{}, ", if days.abs() == 1 { "" } else { "s" }),
        };
        let fraction = if microsecond == 0 { String::new() } else { format!(".{microsecond:06}") };
        format!("{days}{hour}:{minute:02}:{second:02}{fraction}")
    }

    /// The duration in seconds, as a float.
    pub fn total_seconds(&self, vm: &Vm) -> PyResult {
        match self.total() {
            exact if exact.abs() < 1 << f64::MANTISSA_DIGITS => {
                Ok(Value::float(vm, exact as i64 as f64 / SECOND as f64))
            }
            total => vm.binary(BinaryOp::TrueDivide, &total.into_value(vm), &SECOND.into_value(vm)),
        }
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        (this.class(), (this.days, this.seconds, this.microseconds)).into_value(vm)
    }

    #[constant]
    fn min() -> Self {
        Self { days: -MAX_DAYS as i32, ..Self::of(0) }
    }

    #[constant]
    fn max() -> Self {
        Self { days: MAX_DAYS as i32, ..Self::of(DAY - 1) }
    }

    #[constant]
    fn resolution() -> Self {
        Self::of(1)
    }
}
