//! The format specification mini-language: `[[fill]align][sign][z][#][0][width][grouping][.precision[grouping]][type]`.

use crate::edit::pad;
use crate::float::{self, Notation, Style};
use crate::{Text, TextBuf};

/// The message of a `ValueError`.
pub type SpecError = String;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Align {
    Left,
    Right,
    Center,
    /// The padding goes between the sign and the digits.
    AfterSign,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub fill: u32,
    pub align: Align,
    /// `+`, `-` or a space, if given.
    pub sign: Option<u8>,
    pub unsigned_zero: bool,
    pub alternate: bool,
    pub width: usize,
    /// `,` or `_`, if given.
    pub grouping: Option<u8>,
    pub fraction_grouping: Option<u8>,
    pub precision: Option<usize>,
    /// The presentation type, or NUL. A surrogate is replaced.
    pub kind: char,
}

/// How a number is punctuated.
#[derive(Clone, Copy, Debug)]
pub struct Punctuation<'a> {
    pub point: Text<'a>,
    pub separator: Text<'a>,
    /// Sizes of groups from the right, as in C's `lconv`: the last repeats, and 127 or more ends the grouping.
    pub groups: &'a [u8],
}

struct Reader<'a> {
    text: Text<'a>,
    position: usize,
    /// The code point at the position, or one that does not exist.
    next: u32,
}

impl Reader<'_> {
    #[inline(always)]
    fn move_to(&mut self, position: usize) {
        (self.position, self.next) = (position, self.text.get(position).unwrap_or(u32::MAX));
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, choices: &[u8; N]) -> Option<u8> {
        let byte = choices.iter().copied().find(|&choice| self.next == choice.into())?;
        self.move_to(self.position + 1);
        Some(byte)
    }

    #[inline(always)]
    fn number(&mut self, decimal: fn(u32) -> Option<u8>) -> Result<Option<usize>, SpecError> {
        let mut total = None;
        loop {
            let digit = match self.next {
                0x30..=0x39 => self.next as u8 - b'0',
                0x80..=0x10_ffff if let Some(digit) = decimal(self.next) => digit,
                _ => return Ok(total.map(isize::unsigned_abs)),
            };
            let next = total.unwrap_or(0isize).checked_mul(10).and_then(|tens| tens.checked_add(digit.into()));
            total = Some(next.ok_or("Too many decimal digits in format string")?);
            self.move_to(self.position + 1);
        }
    }

    #[inline(always)]
    fn grouping(&mut self) -> Result<Option<u8>, SpecError> {
        match self.take(b",_") {
            Some(first) if self.take(if first == b',' { b"_" } else { b"," }).is_some() => {
                Err("Cannot specify both ',' and '_'.".into())
            }
            mark => Ok(mark),
        }
    }
}

impl Spec {
    /// What an empty specification means for a number.
    pub const NUMBER: Spec = Spec {
        fill: 32,
        align: Align::Right,
        sign: None,
        unsigned_zero: false,
        alternate: false,
        width: 0,
        grouping: None,
        fraction_grouping: None,
        precision: None,
        kind: '\0',
    };

    /// Parses `text` for a type whose default presentation is `kind`. `decimal` gives the value of a digit.
    #[inline(always)]
    pub fn parse(
        text: Text<'_>,
        kind: char,
        decimal: fn(u32) -> Option<u8>,
        type_name: &dyn Fn() -> String,
    ) -> Result<Spec, SpecError> {
        let mut spec = Spec { kind, align: if kind == 's' { Align::Left } else { Align::Right }, ..Spec::NUMBER };
        let mut reader = Reader { text, position: 1, next: text.get(1).unwrap_or(u32::MAX) };
        let filled = reader.take(b"<>^=");
        let align = filled.or_else(|| {
            reader.move_to(0);
            reader.take(b"<>^=")
        });
        spec.fill = filled.map_or(spec.fill, |_| text.at(0));
        spec.align = match align {
            Some(b'<') => Align::Left,
            Some(b'>') => Align::Right,
            Some(b'^') => Align::Center,
            Some(_) => Align::AfterSign,
            None => spec.align,
        };
        spec.sign = reader.take(b"+- ");
        spec.unsigned_zero = reader.take(b"z").is_some();
        spec.alternate = reader.take(b"#").is_some();
        if filled.is_none() && reader.take(b"0").is_some() {
            spec.fill = b'0'.into();
            if align.is_none() && spec.align == Align::Right {
                spec.align = Align::AfterSign;
            }
        }
        spec.width = reader.number(decimal)?.unwrap_or(0);
        spec.grouping = reader.grouping()?;
        if reader.take(b".").is_some() {
            spec.precision = reader.number(decimal)?;
            spec.fraction_grouping = reader.grouping()?;
            if spec.precision.is_none() && spec.fraction_grouping.is_none() {
                return Err("Format specifier missing precision".into());
            }
        }
        match text.len() - reader.position {
            0 => {}
            1 => spec.kind = char::from_u32(text.at(reader.position)).unwrap_or(char::REPLACEMENT_CHARACTER),
            _ => return Err(format!("Invalid format specifier '{text}' for object of type '{}'", type_name())),
        }
        match (spec.grouping, spec.fraction_grouping, spec.kind) {
            (_, _, 'd' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' | '\0') | (Some(b'_'), _, 'b' | 'o' | 'x' | 'X') => {}
            (Some(mark), _, _) | (_, Some(mark), 'n') => {
                return Err(format!("Cannot specify '{}' with '{}'.", char::from(mark), spec.shown_kind()));
            }
            _ => {}
        }
        Ok(spec)
    }

    fn shown_kind(&self) -> String {
        if ('!'..='\x7f').contains(&self.kind) { self.kind.into() } else { format!("\\x{:x}", u32::from(self.kind)) }
    }

    /// The complaint that a type does not know the presentation type.
    pub fn unknown_kind(&self, type_name: &str) -> SpecError {
        format!("Unknown format code '{}' for object of type '{type_name}'", self.shown_kind())
    }

    /// The padding on each side of `len` code points.
    fn margins(&self, len: usize) -> (usize, usize) {
        let spare = self.width.saturating_sub(len);
        match self.align {
            Align::Left => (0, spare),
            Align::Center => (spare / 2, spare - spare / 2),
            Align::Right | Align::AfterSign => (spare, 0),
        }
    }

    /// Appends `text`, aligned in the width.
    #[inline]
    pub fn write_aligned(&self, out: &mut TextBuf, text: Text<'_>) {
        let (left, right) = self.margins(text.len());
        pad(out, text, left, right, self.fill);
    }

    /// Appends a string.
    pub fn write_str(&self, out: &mut TextBuf, text: Text<'_>) -> Result<(), SpecError> {
        let refused = match self.sign {
            Some(b' ') => "Space",
            Some(_) => "Sign",
            None if self.unsigned_zero => "Negative zero coercion (z)",
            None if self.alternate => "Alternate form (#)",
            None if self.align == Align::AfterSign => "'=' alignment",
            None => {
                self.write_aligned(out, text.slice(..self.precision.unwrap_or(usize::MAX).min(text.len())));
                return Ok(());
            }
        };
        Err(format!("{refused} not allowed in string format specifier"))
    }

    /// The punctuation that the specification itself asks for. Type `n` uses the locale's instead.
    pub fn punctuation(&self) -> Punctuation<'static> {
        let groups: &[u8] = match (self.grouping, self.kind) {
            (None, _) => &[],
            (_, 'b' | 'o' | 'x' | 'X') => &[4],
            _ => &[3],
        };
        let separator = Text::ascii(if self.grouping == Some(b',') { "," } else { "_" });
        Punctuation { point: Text::ascii("."), separator, groups }
    }

    /// Appends a number: its sign, a radix `prefix`, `digits` in groups, then `tail` as it is.
    pub fn write_number(
        &self,
        out: &mut TextBuf,
        negative: bool,
        prefix: &str,
        digits: &[u8],
        tail: Text<'_>,
        punctuation: Punctuation<'_>,
    ) {
        let sign = if negative { Some(b'-') } else { self.sign.filter(|&sign| sign != b'-') };
        let others = sign.as_slice().len() + prefix.len() + tail.len();
        let grouped;
        let digits = if punctuation.groups.is_empty() || digits.is_empty() {
            Text::Latin1(digits)
        } else {
            let zero_padded = self.fill == b'0'.into() && self.align == Align::AfterSign;
            grouped =
                group_reversed(digits, if zero_padded { self.width.saturating_sub(others) } else { 0 }, punctuation);
            if grouped.overflowed() {
                return out.set_overflowed();
            }
            grouped.as_text()
        };
        let (left, right) = self.margins(others + digits.len());
        let inner = if self.align == Align::AfterSign { left } else { 0 };
        out.push_repeated(self.fill, left - inner);
        out.push_latin1(sign.as_slice());
        out.push_latin1(prefix.as_bytes());
        out.push_repeated(self.fill, inner);
        if punctuation.groups.is_empty() {
            out.push_text(digits);
        } else {
            out.extend(digits.chars().rev());
        }
        pad(out, tail, 0, right, self.fill);
    }

    /// The style for a float or a part of a complex number, or `None` if the presentation type is not a float's.
    pub fn float_style(&self) -> Option<Style> {
        let precision = self.precision.unwrap_or(6);
        let notation = match self.kind {
            '\0' => self.precision.map_or(Notation::Shortest, Notation::General),
            'e' | 'E' => Notation::Exponent(precision),
            'f' | 'F' | '%' => Notation::Fixed(precision),
            'g' | 'G' | 'n' => Notation::General(precision),
            _ => return None,
        };
        let (point_zero, upper) = (self.kind == '\0', self.kind.is_ascii_uppercase());
        Some(Style { notation, alternate: self.alternate, point_zero, unsigned_zero: self.unsigned_zero, upper })
    }

    /// Appends a float.
    pub fn write_float(
        &self,
        out: &mut TextBuf,
        value: f64,
        style: Style,
        punctuation: Punctuation<'_>,
    ) -> Result<(), SpecError> {
        if self.precision > Some(i32::MAX as usize) {
            return Err("precision too big".into());
        }
        let write_plain = |out: &mut TextBuf| {
            float::write(out, if self.kind == '%' { value * 100.0 } else { value }, style);
            out.push_repeated(b'%'.into(), usize::from(self.kind == '%'));
        };
        if self.width == 0 && self.kind != 'n' && self.sign.or(self.grouping).or(self.fraction_grouping).is_none() {
            write_plain(out);
            return Ok(());
        }
        let mut plain = TextBuf::new();
        write_plain(&mut plain);
        let Some(plain) = plain.into_bytes() else {
            out.set_overflowed();
            return Ok(());
        };
        let unsigned = plain.strip_prefix(b"-");
        let (whole, mut rest) = split_digits(unsigned.unwrap_or(&plain));
        let mut tail = TextBuf::new();
        if let [b'.', after @ ..] = rest {
            tail.push_text(punctuation.point);
            let fraction;
            (fraction, rest) = split_digits(after);
            for (index, group) in fraction.chunks(3).enumerate() {
                tail.push_latin1(self.fraction_grouping.filter(|_| index > 0).as_slice());
                tail.push_latin1(group);
            }
        }
        tail.push_latin1(rest);
        if tail.overflowed() {
            out.set_overflowed();
        }
        self.write_number(out, unsigned.is_some(), "", whole, tail.as_text(), punctuation);
        Ok(())
    }

    /// Appends a complex number.
    pub fn write_complex(
        &self,
        out: &mut TextBuf,
        (real, imaginary): (f64, f64),
        style: Style,
        punctuation: Punctuation<'_>,
    ) -> Result<(), SpecError> {
        if self.fill == b'0'.into() {
            return Err("Zero padding is not allowed in complex format specifier".into());
        } else if self.align == Align::AfterSign {
            return Err("'=' alignment flag is not allowed in complex format specifier".into());
        }
        let (mut part, style) = (Spec { width: 0, ..*self }, Style { point_zero: false, ..style });
        let has_real = self.kind != '\0' || real.to_bits() != 0;
        let bracketed = self.kind == '\0' && has_real;
        let mut body = TextBuf::from(if bracketed { "(" } else { "" });
        if has_real {
            part.write_float(&mut body, real, style, punctuation)?;
            part.sign = Some(b'+');
        }
        part.write_float(&mut body, imaginary, style, punctuation)?;
        body.push_str(if bracketed { "j)" } else { "j" });
        if body.overflowed() {
            out.set_overflowed();
        }
        self.write_aligned(out, body.as_text());
        Ok(())
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Separates groups of digits, adding leading zeros up to `min_width`. The result is backwards.
fn group_reversed(mut digits: &[u8], min_width: usize, punctuation: Punctuation<'_>) -> TextBuf {
    let mut out = TextBuf::with_capacity(min_width.max(digits.len()));
    let (mut sizes, mut size) = (punctuation.groups.iter().take_while(|&&size| size != 0), usize::MAX);
    while !out.overflowed() {
        size = sizes.next().map_or(size, |&size| if size < 127 { size.into() } else { usize::MAX });
        let len = size.min(digits.len().max(min_width.saturating_sub(out.len())).max(1));
        let (rest, group) = digits.split_at(digits.len().saturating_sub(len));
        out.extend(group.iter().rev().map(|&digit| u32::from(digit)));
        out.push_repeated(b'0'.into(), len - group.len());
        digits = rest;
        if digits.is_empty() && out.len() >= min_width {
            break;
        }
        out.extend(punctuation.separator.chars().rev());
    }
    out
}
