//! Integers to and from text, within the limit on the digits of a conversion that takes quadratic time.

use super::NewInt;
use crate::prelude::*;
use krait_bigint::IntRef;
use krait_bigint::radix::Literal;
use std::cell::Cell;

/// No limit is lower than this.
const ALWAYS_ALLOWED_DIGITS: usize = 640;
const ADVICE: &str = "use sys.set_int_max_str_digits() to increase the limit";

struct DigitLimit(Cell<usize>);

impl Default for DigitLimit {
    fn default() -> Self {
        Self(Cell::new(4300))
    }
}

impl Vm {
    /// What `sys.get_int_max_str_digits` returns. Zero is no limit.
    pub fn max_str_digits(&self) -> &Cell<usize> {
        &self.state::<DigitLimit>().0
    }

    /// The limit, if this many digits are beyond it.
    #[inline]
    fn exceeded_digit_limit(&self, digits: usize) -> Option<usize> {
        let limit = if digits > ALWAYS_ALLOWED_DIGITS { self.max_str_digits().get() } else { 0 };
        (limit != 0 && digits > limit).then_some(limit)
    }
}

/// Reads a sign and up to 18 decimal digits.
#[inline]
fn short_decimal(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let magnitude =
        digits.iter().try_fold(0, |total, &byte| byte.is_ascii_digit().then(|| total * 10 + i64::from(byte - b'0')))?;
    Some(if digits.len() < text.len() { -magnitude } else { magnitude })
}

impl Int {
    /// The digits of the magnitude in base 2, 8, 10 or 16.
    pub fn digits(vm: &Vm, number: IntRef, radix: u32) -> PyResult<Vec<u8>> {
        let check = |digits: usize| match vm.exceeded_digit_limit(if radix == 10 { digits } else { 0 }) {
            Some(limit) => {
                raise!(vm, ValueError, "Exceeds the limit ({limit} digits) for integer string conversion; {ADVICE}")
            }
            None => Ok(()),
        };
        check(number.min_decimal_digits() as usize)?;
        let digits = match radix == 10 && super::costly::needs_steps(vm, number, number) {
            true => krait_bigint::paced::decimal_digits(number, &|| vm.check_stop())?,
            false => number.digits(radix),
        };
        check(digits.len()).map(|()| digits)
    }

    /// `bin`, `oct` or `hex` of an index, or for base 10 its `repr`.
    pub fn to_radix(vm: &Vm, value: &Value, radix: u32) -> PyResult<Ref<Str>> {
        let value = vm.index(value)?;
        let kind = match radix {
            2 => 'b',
            8 => 'o',
            16 => 'x',
            _ => 'd',
        };
        crate::format::with_digits(vm, &value, kind, |is_negative, prefix, digits| {
            Str::from_ascii_pieces(vm, [&b"-"[..usize::from(is_negative)], prefix.as_bytes(), digits])
        })?
    }

    /// Reads ASCII digits. `None` means that they are not a number.
    #[inline]
    pub fn parse_ascii(vm: &Vm, text: &[u8], base: u32) -> PyResult<Option<Value>> {
        if base == 10
            && let Some(number) = short_decimal(text)
        {
            return Ok(Some(Value::int(vm, number)));
        }
        let Some(literal) = Literal::scan(text, base) else { return Ok(None) };
        let digits = literal.costly_digits();
        if let Some(limit) = vm.exceeded_digit_limit(digits) {
            let complaint = format!("Exceeds the limit ({limit} digits) for integer string conversion");
            raise!(vm, ValueError, "{complaint}: value has {digits} digits; {ADVICE}");
        }
        if digits > ALWAYS_ALLOWED_DIGITS && vm.is_limited() {
            return Self::from_view(vm, literal.build_paced(&|| vm.check_stop())?.view()).map(Some);
        }
        literal.build(NewInt(vm)).map(Some)
    }

    /// `int(text, base)`, for a string or a bytes-like object.
    pub fn parse(vm: &Vm, text: &Value, base: u32) -> PyResult {
        let (number, shown) = match text.downcast::<Str>() {
            Some(string) => (Self::parse_ascii(vm, &string.ascii_number(), base)?, text.clone()),
            None => {
                let bytes = vm.buffer(text)?;
                match Self::parse_ascii(vm, &bytes, base)? {
                    Some(number) => return Ok(number),
                    None => (None, vm.new_bytes(&bytes[..bytes.len().min(200)])?.into()),
                }
            }
        };
        number.map_or_else(
            || {
                let shown = vm.repr(&shown)?;
                raise!(
                    vm,
                    ValueError,
                    "invalid literal for int() with base {base}: {}",
                    shown.text().slice(..shown.len().min(200))
                )
            },
            Ok,
        )
    }
}
