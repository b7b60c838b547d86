//! The syntax of the strings that `str.format` takes. An error is the message of a `ValueError`.

use krait_text::view::{Text, Unit};
use krait_text::with_units;

const OPEN: u32 = b'{' as u32;
const CLOSE: u32 = b'}' as u32;

/// `{name!conversion:spec}`.
#[derive(Clone, Copy)]
pub struct Replacement<'a> {
    pub name: Text<'a>,
    pub conversion: Option<u32>,
    pub spec: Text<'a>,
    /// Whether the spec has fields of its own.
    pub is_nested: bool,
}

#[inline]
fn find_any(text: Text, start: usize, is_wanted: impl Fn(u32) -> bool) -> Option<usize> {
    with_units!(text.slice(start..), units => units.iter().position(|unit| is_wanted(unit.code()))).map(|at| start + at)
}

#[inline]
fn ascii_at(text: Text, index: usize) -> Option<u8> {
    text.get(index).map(|code| code.min(0xff) as u8)
}

/// Takes some literal text, and the field that follows it if one does, from the start of `rest`.
#[inline]
pub fn next_piece<'a>(rest: &mut Text<'a>) -> Result<(Text<'a>, Option<Replacement<'a>>), &'static str> {
    let text = *rest;
    let Some(brace) = find_any(text, 0, |code| code == OPEN || code == CLOSE) else {
        return Ok((std::mem::take(rest), None));
    };
    match (text.at(brace), text.get(brace + 1)) {
        (first, Some(second)) if first == second => {
            *rest = text.slice(brace + 2..);
            Ok((text.slice(..=brace), None))
        }
        (CLOSE, _) => Err("Single '}' encountered in format string"),
        (_, None) => Err("Single '{' encountered in format string"),
        _ => {
            *rest = text.slice(brace + 1..);
            Ok((text.slice(..brace), Some(replacement(rest)?)))
        }
    }
}

/// Takes what follows an opening brace.
fn replacement<'a>(rest: &mut Text<'a>) -> Result<Replacement<'a>, &'static str> {
    const UNCLOSED: &str = "expected '}' before end of string";
    let (text, mut position) = (*rest, 0);
    loop {
        match ascii_at(text, position).ok_or(UNCLOSED)? {
            b'{' => return Err("unexpected '{' in field name"),
            b'[' => position = find_any(text, position, |code| code == b']'.into()).ok_or(UNCLOSED)?,
            b'}' | b':' | b'!' => break,
            _ => position += 1,
        }
    }
    let mut field = Replacement { name: text.slice(..position), conversion: None, spec: Text::EMPTY, is_nested: false };
    if ascii_at(text, position) == Some(b'!') {
        field.conversion = Some(text.get(position + 1).ok_or("end of string while looking for conversion specifier")?);
        position += 2;
    }
    let (start, mut depth) = (position + 1, 1);
    match ascii_at(text, position) {
        Some(b'}') => {}
        Some(b':') | None => {
            while depth > 0 {
                let brace = find_any(text, text.len().min(position + 1), |code| code == OPEN || code == CLOSE);
                position = brace.ok_or("unmatched '{' in format spec")?;
                depth += if text.at(position) == OPEN { 1 } else { -1 };
                field.is_nested |= depth > 1;
            }
            field.spec = text.slice(start..position);
        }
        Some(_) => return Err("expected ':' after conversion specifier"),
    }
    *rest = text.slice(position + 1..);
    Ok(field)
}

/// A step from a field's argument to its value.
pub enum Accessor<'a> {
    Attribute(Text<'a>),
    Item(Text<'a>),
}

/// Divides a field's name into the part that names an argument, and the accessors.
#[inline]
pub fn split_name(name: Text<'_>) -> (Text<'_>, Text<'_>) {
    let end = find_any(name, 0, |code| code == b'.'.into() || code == b'['.into()).unwrap_or(name.len());
    (name.slice(..end), name.slice(end..))
}

/// Takes an accessor from the start of `rest`, which is not empty.
pub fn next_accessor<'a>(rest: &mut Text<'a>) -> Result<Accessor<'a>, &'static str> {
    let (mark, after) = (ascii_at(*rest, 0), rest.slice(1..));
    let name;
    (name, *rest) = match mark {
        Some(b'.') => split_name(after),
        Some(b'[') => {
            let end = find_any(after, 0, |code| code == b']'.into()).ok_or("Missing ']' in format string")?;
            (after.slice(..end), after.slice(end + 1..))
        }
        _ => return Err("Only '.' or '[' may follow ']' in format field specifier"),
    };
    if name.is_empty() {
        return Err("Empty attribute in format string");
    }
    Ok(if mark == Some(b'.') { Accessor::Attribute(name) } else { Accessor::Item(name) })
}

/// The number that a name spells, if it is all digits.
#[inline]
pub fn as_number(name: Text) -> Result<Option<usize>, &'static str> {
    let mut total = None;
    for code in name.chars() {
        let Some(digit) = krait_unicode::decimal(code) else { return Ok(None) };
        let next = total.unwrap_or(0isize).checked_mul(10).and_then(|tens| tens.checked_add(digit.into()));
        total = Some(next.ok_or("Too many decimal digits in format string")?);
    }
    Ok(total.map(isize::unsigned_abs))
}
