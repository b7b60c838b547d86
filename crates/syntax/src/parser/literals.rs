//! The values of numbers and strings, and the structure of f-strings and t-strings.

use std::borrow::Cow;

use dashu_int::IBig;

use super::*;
use crate::escapes::{InvalidEscape, unescape};

/// What the parts of one f-string or t-string have in common.
#[derive(Clone, Copy)]
struct Flavour {
    /// `f` or `t`.
    letter: char,
    is_raw: bool,
}

fn string_constant(text: Text, span: Span) -> Expr {
    Expr { kind: ExprKind::Constant { value: Constant::Str(text), kind: None }, span }
}

/// Appends a part of a string, joining adjacent constants.
fn append(parts: &mut Vec<Expr>, part: Expr) {
    if let Some(Expr { kind: ExprKind::Constant { value, .. }, span }) = parts.last_mut()
        && let ExprKind::Constant { value: more, .. } = &part.kind
    {
        match (value, more) {
            (Constant::Str(text), Constant::Str(more)) => text.push_text(more),
            (Constant::Bytes(bytes), Constant::Bytes(more)) => bytes.extend(more),
            _ => {}
        }
        *span = span.to(part.span);
    } else {
        parts.push(part);
    }
}

fn is_empty_string(part: &Expr) -> bool {
    matches!(&part.kind, ExprKind::Constant { value: Constant::Str(text), .. } if text.is_empty())
}

impl Parser<'_> {
    /// The value of the next token, a number, which is not consumed.
    pub(super) fn number_value(&mut self) -> Option<Constant> {
        let has_underscores = self.text_at(self.position).contains('_');
        if has_underscores {
            self.since(6, "Underscores in numeric literals are")?;
        }
        let text = self.text_at(self.position);
        let text = if has_underscores { Cow::from(text.replace('_', "")) } else { text.into() };
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'o' | b'O', ..] => (&text[2..], 8),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [.., b'j' | b'J'] => {
                return Some(Constant::Complex { real: 0.0, imag: text[..text.len() - 1].parse().ok()? });
            }
            bytes if bytes.iter().all(u8::is_ascii_digit) => (&*text, 10),
            _ => return text.parse().ok().map(Constant::Float),
        };
        if let Ok(small) = u64::from_str_radix(digits, radix) {
            return Some(Constant::Int(small.into()));
        }
        let limit = self.options.max_int_digits;
        if radix == 10 && limit != 0 && digits.len() > limit {
            let message = format!(
                "Exceeds the limit ({limit} digits) for integer string conversion: value has {} digits; \
                 use sys.set_int_max_str_digits() to increase the limit - Consider hexadecimal for huge integer \
                 literals to avoid decimal conversion limits.",
                digits.len()
            );
            let line = Span { col_offset: -1, end_col_offset: -1, ..self.next_span() };
            return self.fail(line, &message);
        }
        IBig::from_str_radix(digits, radix).ok().map(Constant::Int)
    }

    /// Adjacent string literals, as one expression.
    pub(super) fn strings(&mut self) -> Option<Expr> {
        let start = self.position;
        let is_template = self.at(Tok::TStringStart);
        let (mut parts, mut latest) = (Vec::new(), start);
        let (mut has_bytes, mut has_text, mut has_fields) = (false, false, false);
        while let token @ (Tok::String | Tok::FStringStart | Tok::TStringStart) = self.peek() {
            let next = self.position;
            if (token == Tok::TStringStart) != is_template {
                self.diagnose(next, |p| {
                    if token == Tok::String { p.plain_string().map(drop) } else { p.interpolated_string().map(drop) }?;
                    p.fail(p.span_from(latest), "cannot mix t-string literals with string or bytes literals")
                });
                break;
            } else if token == Tok::String {
                let part = self.plain_string()?;
                let is_bytes = matches!(part.kind, ExprKind::Constant { value: Constant::Bytes(_), .. });
                *(if is_bytes { &mut has_bytes } else { &mut has_text }) = true;
                append(&mut parts, part);
            } else {
                let Some(values) = self.attempt(Self::interpolated_string) else { break };
                values.into_iter().for_each(|part| append(&mut parts, part));
                has_fields = true;
            }
            latest = next;
        }
        if has_bytes && (has_text || has_fields) {
            return self.fail(self.furthest(), "cannot mix bytes and nonbytes literals");
        } else if !has_fields {
            return parts.pop();
        }
        parts.retain(|part| !is_empty_string(part));
        let kind =
            if is_template { ExprKind::TemplateStr { values: parts } } else { ExprKind::JoinedStr { values: parts } };
        Some(self.expr(start, kind))
    }

    fn plain_string(&mut self) -> Option<Expr> {
        let index = self.position;
        let span = self.advance();
        let text = self.text_at(index);
        let (prefix, quoted) = text.split_at(text.find(['"', '\''])?);
        let quotes = if quoted.starts_with(r#"""""#) || quoted.starts_with("'''") { 3 } else { 1 };
        let (is_bytes, is_raw) = (prefix.contains(['b', 'B']), prefix.contains(['r', 'R']));
        let kind = (prefix == "u").then(|| "u".into());
        if is_bytes && !quoted.is_ascii() {
            return self.fail(span, "bytes can only contain ASCII literal characters");
        }
        let bytes = self.decode(index, prefix.len() + quotes..text.len() - quotes, is_bytes, is_raw)?;
        let value = if is_bytes { Constant::Bytes(bytes) } else { Constant::Str(Text::from_encoded(bytes)) };
        Some(Expr { kind: ExprKind::Constant { value, kind }, span })
    }

    /// Decodes the `contents` range of token `index`.
    fn decode(
        &mut self,
        index: usize,
        contents: std::ops::Range<usize>,
        is_bytes: bool,
        is_raw: bool,
    ) -> Option<Vec<u8>> {
        let source = &self.text_at(index)[contents.clone()];
        if is_raw {
            return Some(source.into());
        }
        let decoded = match unescape(source, is_bytes) {
            Ok(decoded) => decoded,
            Err(message) => return self.fail(self.furthest(), &message),
        };
        if let Some((offset, escape)) = decoded.invalid {
            self.warn_of_escape(index, contents.start + offset, escape)?;
        }
        Some(decoded.value)
    }

    /// Warns of the escape at `offset` within token `index`, once, and only in the first pass.
    #[cold]
    fn warn_of_escape(&mut self, index: usize, offset: usize, escape: InvalidEscape) -> Option<()> {
        let token = self.tokens[index];
        let tokenizer_warned = token.kind != Tok::String && matches!(escape, InvalidEscape::Character('{' | '}'));
        if self.memo.is_some() || self.error.is_some() || tokenizer_warned || !self.warned_tokens.insert(index) {
            return Some(());
        }
        let before = &self.text_at(index)[..offset];
        let lineno = token.span.lineno + before.matches('\n').count() as i32;
        let column =
            before.rfind('\n').map_or(token.span.col_offset + offset as i32, |newline| (offset - newline - 1) as i32);
        let (message, as_error) = escape.messages();
        match self.host.warn(Warning { message, lineno }) {
            WarningOutcome::Continue => Some(()),
            WarningOutcome::Abort => self.record(Error::new(ErrorKind::Callback, as_error)),
            WarningOutcome::Escalate => self
                .fail(Span { lineno, col_offset: column, end_lineno: lineno, end_col_offset: column + 2 }, &as_error),
        }
    }

    /// The parts of one f-string or t-string.
    fn interpolated_string(&mut self) -> Option<Vec<Expr>> {
        let is_template = self.at(Tok::TStringStart);
        let is_raw = self.text_at(self.position).contains(['r', 'R']);
        let flavour = Flavour { letter: if is_template { 't' } else { 'f' }, is_raw };
        self.advance();
        let parts = self.text_and_fields(flavour, is_template)?;
        self.expect(if is_template { Tok::TStringEnd } else { Tok::FStringEnd })?;
        if is_template {
            self.since(14, "t-strings are")?;
        }
        Some(parts)
    }

    fn text_and_fields(&mut self, flavour: Flavour, makes_interpolations: bool) -> Option<Vec<Expr>> {
        let mut parts = Vec::new();
        let mut texts = Vec::new();
        loop {
            match self.peek() {
                Tok::FStringMiddle | Tok::TStringMiddle => {
                    texts.push((parts.len(), self.position));
                    parts.push(string_constant(Text::default(), self.advance()));
                }
                Tok::LBrace => self.nested(|p| p.replacement_field(flavour, makes_interpolations, &mut parts))?,
                _ => break,
            }
        }
        // Mistakes in the fields take precedence over bad escapes in the text around them.
        for (part, token) in texts {
            let text = self.decode(token, 0..self.text_at(token).len(), false, flavour.is_raw)?;
            parts[part] = string_constant(Text::from_encoded(text), parts[part].span);
        }
        let mut joined = Vec::with_capacity(parts.len());
        parts.into_iter().filter(|part| !is_empty_string(part)).for_each(|part| append(&mut joined, part));
        Some(joined)
    }

    /// Appends a field, preceded by its own source text if it ends in `=`.
    fn replacement_field(&mut self, flavour: Flavour, is_interpolation: bool, parts: &mut Vec<Expr>) -> Option<()> {
        let start = self.position;
        let brace = self.advance();
        if matches!(self.peek(), Tok::Equal | Tok::Exclamation | Tok::Colon | Tok::RBrace) {
            let problem = format!("valid expression required before '{}'", self.text_at(self.position));
            return self.field_mistake(flavour, &problem);
        }
        let Some(value) = self.attempt(Self::yield_or_star_expressions).map(Box::new) else {
            return self.field_mistake(flavour, "expecting a valid expression after '{'");
        };
        let shows_source = self.eat(Tok::Equal);
        let source_end = self.position;
        let mut conversion = match self.peek() {
            Tok::Exclamation => self.conversion(flavour)?,
            Tok::Colon | Tok::RBrace => -1,
            _ if shows_source => return self.field_mistake(flavour, "expecting '!', or ':', or '}'"),
            _ => return self.field_mistake(flavour, "expecting '=', or '!', or ':', or '}'"),
        };
        let colon = self.position;
        let format_spec = match self.peek() {
            Tok::Colon => {
                self.advance();
                let values = self.text_and_fields(flavour, false)?;
                Some(Box::new(self.expr(colon, ExprKind::JoinedStr { values })))
            }
            Tok::RBrace => None,
            _ => return self.field_mistake(flavour, "expecting ':' or '}'"),
        };
        if !self.eat(Tok::RBrace) {
            return self.field_mistake(flavour, "expecting '}', or format specs");
        }
        if shows_source {
            let end = self.tokens[source_end].span;
            let span = Span {
                col_offset: brace.end_col_offset,
                end_lineno: end.lineno,
                end_col_offset: end.col_offset,
                ..brace
            };
            parts.push(string_constant(self.source_between(start, source_end).into(), span));
            if conversion == -1 && format_spec.is_none() {
                conversion = b'r'.into();
            }
        }
        let kind = if is_interpolation {
            let str = Constant::Str(self.source_between(start, source_end - usize::from(shows_source)).into());
            ExprKind::Interpolation { value, str, conversion, format_spec }
        } else {
            ExprKind::FormattedValue { value, conversion, format_spec }
        };
        parts.push(self.expr(start, kind));
        Some(())
    }

    fn field_mistake<T>(&mut self, flavour: Flavour, problem: &str) -> Option<T> {
        let place = self.upcoming();
        self.mistake(place, &format!("{}-string: {problem}", flavour.letter))
    }

    /// `!r`, `!s` or `!a`, as the code of its letter.
    fn conversion(&mut self, flavour: Flavour) -> Option<i32> {
        let mark = self.advance();
        match self.peek() {
            Tok::Name => {}
            Tok::Colon | Tok::RBrace => return self.field_mistake(flavour, "missing conversion character"),
            _ => return self.field_mistake(flavour, "invalid conversion character"),
        }
        let (span, name, letter) = (self.next_span(), self.name()?, flavour.letter);
        if (span.lineno, span.col_offset) != (mark.lineno, mark.end_col_offset) {
            let message = format!("{letter}-string: conversion type must come right after the exclamation mark");
            return self.fail(mark.to(span), &message);
        }
        match *name.as_bytes() {
            [code @ (b's' | b'r' | b'a')] => Some(code.into()),
            _ => self.fail(
                span,
                &format!("{letter}-string: invalid conversion character '{name}': expected 's', 'r', or 'a'"),
            ),
        }
    }

    /// The source strictly between two tokens, without comments.
    fn source_between(&self, first: usize, last: usize) -> String {
        let mut source = String::new();
        for (index, pair) in (first..).zip(self.tokens[first..=last].windows(2)) {
            if index != first {
                source.push_str(self.text_at(index));
            }
            let gap = self.tokenizer.text().get(pair[0].end as usize..pair[1].start as usize).unwrap_or("");
            for line in gap.split_inclusive('\n') {
                match line.split_once('#') {
                    Some((code, _)) => source.extend([code, "\n"]),
                    None => source.push_str(line),
                }
            }
        }
        source
    }
}
