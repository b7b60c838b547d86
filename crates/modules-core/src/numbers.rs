//! The functions on numbers and code points.

use krait_runtime::ops::UnaryOp;
use krait_runtime::prelude::*;

#[builtin]
pub mod functions {
    /// The number's absolute value.
    fn abs(vm: &Vm, x: &Value) -> PyResult {
        match (x.as_tagged_int(), x.as_tagged_float()) {
            (Some(number), _) => Ok(Value::int(vm, number.abs())),
            (_, Some(number)) => Ok(Value::float(vm, number.abs())),
            _ => vm.unary(UnaryOp::Absolute, x),
        }
    }

    /// The integer in binary, with the prefix 0b.
    ///
    ///     >>> bin(-10)
    ///     '-0b1010'
    fn bin(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        Int::to_radix(vm, &vm.index(number)?, 2)
    }

    /// The integer in hexadecimal, with the prefix 0x.
    ///
    ///     >>> hex(48879)
    ///     '0xbeef'
    fn hex(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        Int::to_radix(vm, &vm.index(number)?, 16)
    }

    /// The integer in octal, with the prefix 0o.
    ///
    ///     >>> oct(493)
    ///     '0o755'
    fn oct(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        Int::to_radix(vm, &vm.index(number)?, 8)
    }

    /// The string of one character with that code point.
    fn chr(vm: &Vm, i: &Value) -> PyResult<Ref<Str>> {
        match vm.to_clamped_isize(i)? {
            code @ 0..=0x10_ffff => Ok(Str::from_char(vm, code as u32)),
            _ => raise!(vm, ValueError, "chr() arg not in range(0x110000)"),
        }
    }

    /// The code point of a string of one character, or the value of a single byte.
    fn ord(vm: &Vm, character: &Value) -> PyResult<u32> {
        let only = |text: Text| match text.len() {
            1 => Ok(text.at(0)),
            length => raise!(vm, TypeError, "ord() expected a character, but string of length {length} found"),
        };
        if let Some(text) = character.downcast::<Str>() {
            return only(text.text());
        }
        if !character.is_a::<Bytes>() && !character.is_a::<ByteArray>() {
            raise!(vm, TypeError, "ord() expected string of length 1, but {} found", character.type_name());
        }
        only(vm.buffer(character)?.text())
    }

    /// The pair (x // y, x % y).
    fn divmod(vm: &Vm, x: &Value, y: &Value) -> PyResult {
        match x.as_tagged_int().zip(y.as_tagged_int()) {
            Some((x, y)) if y > 0 => Ok((x.div_euclid(y), x.rem_euclid(y)).into_value(vm)),
            _ => vm.divmod(x, y),
        }
    }

    /// base ** exp, reduced by the modulus if there is one, which is faster than reducing afterwards.
    #[signature(base, exp, r#mod = None)]
    fn pow(vm: &Vm, base: &Value, exp: &Value, modulus: &Value) -> PyResult {
        vm.power(base, exp, modulus)
    }

    /// The number rounded to ndigits decimal places, or without them to an int. Ties go to the even neighbour.
    #[signature(number, ndigits = None)]
    fn round(vm: &Vm, number: &Value, ndigits: Option<Value>) -> PyResult {
        if let Some(number) = number.as_tagged_float().filter(|number| ndigits.is_none() && number.abs() < 1e18) {
            return Ok(Value::int(vm, number.round_ties_even() as i64));
        }
        vm.call_special(number, name!(vm, "__round__"), ndigits.as_slice())?
            .ok_or_else(|| error!(vm, TypeError, "type {} doesn't define __round__ method", number.type_name()))
    }
}
