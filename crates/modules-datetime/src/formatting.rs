//! Dates and times as text.

use crate::calendar::{Clock, Day};
use crate::zone::Zoned;
use krait_runtime::prelude::*;

/// Appends at least `width` digits of a number that is not negative.
#[inline]
fn push_digits(text: &mut String, number: i32, width: u32) {
    let (mut rest, mut digits, mut start) = (number.unsigned_abs(), [0; 10], 10);
    while rest != 0 || 10 - start < width as usize {
        start -= 1;
        (digits[start], rest) = ((rest % 10) as u8, rest / 10);
    }
    digits[start..].iter().for_each(|digit| text.push(char::from(b'0' | digit & 0xf)));
}

pub fn push_day(text: &mut String, day: Day) {
    push_digits(text, day.year, 4);
    for number in [day.month, day.day] {
        text.push('-');
        push_digits(text, number, 2);
    }
}

/// Appends the first `count` of the hour, minute and second, and `places` decimal places.
fn push_fields(text: &mut String, clock: Clock, separator: &str, count: usize, places: u32) {
    for (index, number) in clock.fields().into_iter().take(count).enumerate() {
        text.push_str(if index > 0 { separator } else { "" });
        push_digits(text, number, 2);
    }
    if places > 0 {
        text.push('.');
        push_digits(text, clock.microsecond / 10i32.pow(6 - places), places);
    }
}

pub fn push_clock(vm: &Vm, text: &mut String, clock: Clock, timespec: &str) -> PyResult<()> {
    let (count, places) = match timespec {
        "auto" => (3, if clock.microsecond == 0 { 0 } else { 6 }),
        "hours" => (1, 0),
        "minutes" => (2, 0),
        "seconds" => (3, 0),
        "milliseconds" => (3, 3),
        "microseconds" => (3, 6),
        _ => raise!(vm, ValueError, "Unknown timespec value"),
    };
    push_fields(text, clock, ":", count, places);
    Ok(())
}

/// Appends an offset in microseconds, if there is one, with no more fields than it needs.
pub fn push_offset(text: &mut String, offset: Option<i64>, separator: &str) {
    let Some(offset) = offset else { return };
    let clock = Clock::after(offset.abs());
    text.push(if offset < 0 { '-' } else { '+' });
    let count = if clock.second == 0 && clock.microsecond == 0 { 2 } else { 3 };
    push_fields(text, clock, separator, count, if clock.microsecond == 0 { 0 } else { 6 });
}

pub fn ctime(day: Day, Clock { hour, minute, second, .. }: Clock) -> String {
    let name = |names: &'static str, index: i32| &names[3 * index as usize..][..3];
    let (weekday, month) =
        (name("MonTueWedThuFriSatSun", day.weekday()), name("JanFebMarAprMayJunJulAugSepOctNovDec", day.month - 1));
    format!("{weekday} {month} {:2} {hour:02}:{minute:02}:{second:02} {:04}", day.day, day.year)
}

/// The arguments in a `repr`. Trailing seconds and microseconds of zero are left out.
pub fn repr(vm: &Vm, class: &Type, day: Option<Day>, clock: Clock, zone: &Value) -> PyResult<String> {
    let count = if clock.microsecond != 0 { 4 } else { 2 + usize::from(clock.second != 0) };
    let fields = day.into_iter().flat_map(Day::fields).chain(clock.fields().into_iter().take(count));
    let fields = fields.map(|field| field.to_string()).collect::<Vec<_>>().join(", ");
    let zone = if zone.is_none() { String::new() } else { format!(", tzinfo={}", vm.repr(zone)?) };
    let fold = if clock.fold { ", fold=1" } else { "" };
    Ok(if day.is_some() {
        format!("{}({fields}{fold}{zone})", class.name())
    } else {
        format!("{}({fields}{zone}{fold})", class.name())
    })
}

pub fn struct_time(vm: &Vm, day: Day, clock: Clock, is_saving: i32) -> PyResult {
    let fields = [
        day.year,
        day.month,
        day.day,
        clock.hour,
        clock.minute,
        clock.second,
        day.weekday(),
        day.day_of_year(),
        is_saving,
    ];
    vm.call(&vm.import_from("time", "struct_time")?, &[vm.new_tuple(fields.map(Value::small_int)).into()])
}

/// `time.strftime`, after replacing the directives that it does not know, or would not pad to four digits.
pub fn strftime(vm: &Vm, format: Text, day: Day, microsecond: i32, zoned: Zoned, fields: Value) -> PyResult {
    let (mut rest, mut expanded) = (format.chars().peekable(), TextBuf::new());
    while let Some(code) = rest.next() {
        let Some(directive) = rest.next_if(|_| code == u32::from(b'%')) else {
            expanded.push(code);
            continue;
        };
        let mut text = String::new();
        match char::from_u32(directive).unwrap_or_default() {
            'z' => push_offset(&mut text, zoned.offset(vm)?, ""),
            ':' if rest.next_if_eq(&u32::from(b'z')).is_some() => push_offset(&mut text, zoned.offset(vm)?, ":"),
            'f' => push_digits(&mut text, microsecond, 6),
            'Y' => push_digits(&mut text, day.year, 4),
            'G' => push_digits(&mut text, day.iso_week()[0].max(0), 4),
            'C' => push_digits(&mut text, day.year / 100, 2),
            'F' => push_day(&mut text, day),
            'Z' => {
                let Some(name) = zoned.tzname(vm)? else { continue };
                let escaped =
                    vm.call_method(name.as_value(), name!(vm, "replace"), &["%".into_value(vm), "%%".into_value(vm)])?;
                let escaped = escaped
                    .downcast::<Str>()
                    .ok_or_else(|| error!(vm, TypeError, "tzname.replace() did not return a string"))?;
                expanded.push_text(escaped.text());
            }
            _ => [code, directive].into_iter().for_each(|code| expanded.push(code)),
        }
        expanded.push_str(&text);
    }
    vm.call(&vm.import_from("time", "strftime")?, &[Str::from_buf(vm, expanded)?.into(), fields])
}

/// `__format__`.
pub fn format(vm: &Vm, this: &Value, spec: &Str) -> PyResult {
    if spec.is_empty() {
        vm.str(this).map(Value::from)
    } else {
        vm.call_method(this, name!(vm, "strftime"), &[spec.to_value()])
    }
}

/// Calls one of the parsers of the library's `_strptime`.
pub fn strptime(vm: &Vm, parser: &str, class: &Type, text: &Str, format: &Str) -> PyResult {
    vm.call(&vm.import_from("_strptime", parser)?, &[class.to_value(), text.to_value(), format.to_value()])
}
