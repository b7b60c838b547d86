//! Finds the extent of string literals, and splits f-strings and t-strings into text and replacement fields.

use super::{Host, Mark, Scan, Tok, Token, Tokenizer};
use crate::ast::Span;
use crate::escapes::InvalidEscape;

const MAX_NESTED_STRINGS: usize = 149;
const MAX_NESTED_FIELDS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
struct Quotes {
    symbol: u8,
    count: usize,
}

/// An f-string or t-string that is still open.
#[derive(Clone, Copy)]
pub(super) struct InterpolatedString {
    /// `f` or `t`.
    pub letter: char,
    /// The next token is text, not part of an expression.
    pub in_literal_part: bool,
    /// Brackets of every kind opened within the string, the braces of fields included.
    pub open_brackets: usize,
    /// Fields nest only through format specifications, so their braces are the outermost brackets.
    open_fields: usize,
    in_format_spec: bool,
    raw: bool,
    quotes: Quotes,
    start: Mark,
}

impl InterpolatedString {
    pub fn is_directly_in_field(&self) -> bool {
        self.open_fields != 0 && self.open_brackets == self.open_fields
    }

    /// Handles a colon, returning whether it begins a format specification.
    pub fn begin_format_spec(&mut self) -> bool {
        let begins = self.is_directly_in_field();
        if begins {
            (self.in_literal_part, self.in_format_spec) = (true, true);
        }
        begins
    }

    pub fn close_bracket(&mut self, closing: char) {
        if closing == '}' && self.is_directly_in_field() {
            self.open_fields -= 1;
            (self.in_literal_part, self.in_format_spec) = (true, false);
        }
        self.open_brackets -= 1;
    }
}

impl Tokenizer {
    /// Continues the word just skipped as a string, if it is a string prefix.
    pub(super) fn prefixed_string(&mut self, host: &mut dyn Host) -> Scan<Option<Tok>> {
        let prefix = self.text[self.token_start.offset..self.at.offset].to_ascii_lowercase();
        let has = |letter: char| prefix.contains(letter);
        if "bfrtu".chars().filter(|&letter| has(letter)).count() != prefix.len() {
            return Ok(None);
        }
        let conflicts = [('u', 'b'), ('u', 'r'), ('u', 'f'), ('u', 't'), ('b', 'f'), ('b', 't'), ('f', 't')];
        if let Some((a, b)) = conflicts.into_iter().find(|&(a, b)| has(a) && has(b)) {
            let message = format!("'{a}' and '{b}' prefixes are incompatible");
            return self.fail_between(message, self.token_start.offset + 1, self.at.offset + 1);
        }
        let (letter, kind) = match (has('f'), has('t')) {
            (true, _) => ('f', Tok::FStringStart),
            (_, true) => ('t', Tok::TStringStart),
            _ => return self.plain_string(host).map(Some),
        };
        let quotes = self.opening_quotes();
        if self.interpolated.len() >= MAX_NESTED_STRINGS {
            return self.fail("too many nested f-strings or t-strings");
        }
        self.interpolated.push(InterpolatedString {
            letter,
            in_literal_part: true,
            open_brackets: 0,
            open_fields: 0,
            in_format_spec: false,
            raw: has('r'),
            quotes,
            start: self.token_start,
        });
        Ok(Some(kind))
    }

    fn opening_quotes(&mut self) -> Quotes {
        let symbol = self.rest()[0];
        let count = if self.rest().starts_with(&[symbol; 3]) { 3 } else { 1 };
        self.at.offset += count;
        Quotes { symbol, count }
    }

    fn is_at_quotes(&self, quotes: Quotes) -> bool {
        self.rest().starts_with(&[quotes.symbol; 3][..quotes.count])
    }

    /// Skips one character or line break inside a string.
    fn skip_character(&mut self, host: &mut dyn Host) -> Scan<()> {
        if self.eat_line_break() {
            self.enter_line(host, false)?;
        } else {
            self.eat(|_| true);
        }
        Ok(())
    }

    pub(super) fn plain_string(&mut self, host: &mut dyn Host) -> Scan<Tok> {
        let quotes = self.opening_quotes();
        let mut has_escaped_quote = false;
        loop {
            self.at.offset += memchr::memchr3(quotes.symbol, b'\\', b'\n', self.rest()).unwrap_or(self.rest().len());
            match self.peek() {
                Some(b'\\') => {
                    self.at.offset += 1;
                    has_escaped_quote |= self.byte_at(0) == Some(quotes.symbol);
                }
                Some(b'\n') if quotes.count == 1 => break,
                None => break,
                _ if self.is_at_quotes(quotes) => {
                    self.at.offset += quotes.count;
                    return Ok(Tok::String);
                }
                _ => {}
            }
            self.skip_character(host)?;
        }
        if let Some(&outer) = self.interpolated.last().filter(|outer| outer.quotes == quotes) {
            self.at = self.token_start;
            self.at.offset += 1;
            return self.fail(format!("{}-string: expecting '}}'", outer.letter));
        }
        let hint = if has_escaped_quote && quotes.count == 1 { "; perhaps you escaped the end quote?" } else { "" };
        self.unterminated(self.token_start, quotes, "string", hint)
    }

    fn unterminated<T>(&mut self, start: Mark, quotes: Quotes, what: &str, hint: &str) -> Scan<T> {
        let (detected, at_end) = (self.at.lineno, self.rest().is_empty());
        let triple = if quotes.count == 3 { "triple-quoted " } else { "" };
        self.at = Mark { offset: start.offset + 1, ..start };
        let failure = self.fail(format!("unterminated {triple}{what} literal (detected at line {detected}){hint}"));
        self.reached_end = at_end && (quotes.count == 3 || what == "string");
        failure
    }

    /// The next token of the innermost string's text, or nothing if a field starts right here.
    pub(super) fn literal_part(&mut self, host: &mut dyn Host) -> Scan<Option<Token>> {
        let innermost = self.interpolated.len() - 1;
        let string = self.interpolated[innermost];
        let letter = string.letter;
        let (middle, end) = match letter {
            'f' => (Tok::FStringMiddle, Tok::FStringEnd),
            _ => (Tok::TStringMiddle, Tok::TStringEnd),
        };
        self.token_start = self.at;
        if self.is_at_quotes(string.quotes) {
            self.at.offset += string.quotes.count;
            self.interpolated.pop();
            return Ok(Some(self.token(end)));
        }
        let mut in_character_name = false;
        loop {
            self.skip_while(|byte| !matches!(byte, b'{' | b'}' | b'\\' | b'\n' | b'"' | b'\''));
            match self.peek() {
                Some(b'\n') if string.quotes.count == 1 && string.in_format_spec => {
                    self.at.offset += 1;
                    return self.fail(format!(
                        "{letter}-string: newlines are not allowed in format specifiers for single quoted {letter}-strings"
                    ));
                }
                Some(b'\n') if string.quotes.count == 3 => self.skip_character(host)?,
                None | Some(b'\n') => {
                    return self.unterminated(string.start, string.quotes, &format!("{letter}-string"), "");
                }
                Some(b'\\') => {
                    self.at.offset += 1;
                    match *self.rest() {
                        [b'{' | b'}', ..] if string.raw => {}
                        [brace @ (b'{' | b'}'), ..] => {
                            let (warning, as_error) = InvalidEscape::Character(brace.into()).messages();
                            self.at.offset += 1;
                            self.warn(host, warning, as_error)?;
                            self.at.offset -= 1;
                        }
                        [b'N', b'{', ..] if !string.raw => {
                            in_character_name = true;
                            self.at.offset += 2;
                        }
                        _ => self.skip_character(host)?,
                    }
                }
                Some(b'}') if in_character_name => {
                    self.at.offset += 1;
                    break;
                }
                Some(brace @ (b'{' | b'}')) => {
                    let may_double = if brace == b'{' { !string.in_format_spec } else { string.open_fields == 0 };
                    if may_double && self.byte_at(1) == Some(brace) {
                        // The text has only one brace. The parser's span covers both.
                        self.at.offset += 2;
                        let token = self.token(middle);
                        let span = Span {
                            end_col_offset: token.span.end_col_offset - i32::from(self.extra_tokens),
                            ..token.span
                        };
                        return Ok(Some(Token { end: token.end - 1, span, ..token }));
                    }
                    let open_fields = string.open_fields + usize::from(brace == b'{');
                    if open_fields > MAX_NESTED_FIELDS {
                        return self.fail(format!("{letter}-string: expressions nested too deeply"));
                    }
                    self.interpolated[innermost] =
                        InterpolatedString { open_fields, in_literal_part: false, in_format_spec: false, ..string };
                    if brace == b'{' && self.at.offset == self.token_start.offset && self.byte_at(1) != Some(b'{') {
                        return Ok(None);
                    }
                    break;
                }
                _ if self.is_at_quotes(string.quotes) => break,
                _ => self.at.offset += 1,
            }
        }
        Ok(Some(self.token(middle)))
    }
}
