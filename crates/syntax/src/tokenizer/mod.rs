//! A streaming tokenizer: it reads a line only when it needs that line's first character.
//!
//! The text always ends at a line break or at the end of the input, so only the code that crosses a line break
//! asks for more. Error positions are relative to the last line entered.

mod numbers;
mod strings;
mod token;

use strings::InterpolatedString;
pub use token::{Tok, Token};

use crate::{Error, ErrorKind, Warning, WarningOutcome, ast::Span};

const MAX_BRACKETS: usize = 200;
const MAX_INDENTS: usize = 100;
const TAB_SIZE: usize = 8;

/// What a tokenizer needs from its user.
pub trait Host {
    /// The next line after the text that the tokenizer began with. An empty one ends the input.
    fn read_line(&mut self) -> crate::Result<String>;
    fn warn(&mut self, warning: Warning) -> WarningOutcome;
}

/// Why there is no next token. The parser and the `tokenize` module word and place the bare variants differently.
#[derive(Debug)]
pub enum Fault {
    Error(Box<Error>),
    /// The input ended inside brackets or after a backslash.
    UnexpectedEnd,
    InconsistentDedent,
    InconsistentTabs,
    TooManyIndents,
    StrayBackslash,
}

impl Fault {
    pub fn describe(&self) -> (ErrorKind, &str) {
        match self {
            Fault::Error(error) => (error.kind, &error.message),
            Fault::UnexpectedEnd => (ErrorKind::Syntax, "unexpected EOF while parsing"),
            Fault::InconsistentDedent => {
                (ErrorKind::Indentation, "unindent does not match any outer indentation level")
            }
            Fault::InconsistentTabs => (ErrorKind::Tab, "inconsistent use of tabs and spaces in indentation"),
            Fault::TooManyIndents => (ErrorKind::Indentation, "too many levels of indentation"),
            Fault::StrayBackslash => (ErrorKind::Syntax, "unexpected character after line continuation character"),
        }
    }
}

type Scan<T> = Result<T, Fault>;

#[derive(Clone, Copy)]
pub(crate) struct Bracket {
    pub symbol: u8,
    pub lineno: i32,
    pub column: i32,
}

/// Indentation must order lines in the same way whether a tab is eight columns wide or one.
#[derive(Clone, Copy, Default)]
struct Indentation {
    columns: usize,
    characters: usize,
}

/// A place in the text.
#[derive(Clone, Copy, Default)]
struct Mark {
    offset: usize,
    line_start: usize,
    lineno: i32,
}

impl Mark {
    fn column(self) -> i32 {
        (self.offset - self.line_start) as i32
    }
}

#[derive(Default)]
pub struct Tokenizer {
    text: String,
    at: Mark,
    token_start: Mark,
    /// Produce comments and `Nl` tokens, and let through the mistakes that `tokenize` tolerates.
    extra_tokens: bool,
    type_comments: bool,
    /// `<>` is one token.
    pub(crate) barry_as_flufl: bool,
    /// False until the next line's indentation has been measured.
    inside_line: bool,
    /// The line holds no code, so its line break ends no statement.
    blank_line: bool,
    reached_end: bool,
    implicit_newline: bool,
    indents: Vec<Indentation>,
    /// Indents (positive) or dedents (negative) still to be produced.
    pending_indents: isize,
    brackets: Vec<Bracket>,
    interpolated: Vec<InterpolatedString>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl Tokenizer {
    /// A tokenizer for `text`, which must be shorter than 2 GiB.
    pub(crate) fn over(text: String, options: &crate::Options) -> Self {
        Self { text, type_comments: options.type_comments, barry_as_flufl: options.barry_as_flufl, ..Self::default() }
    }

    /// A tokenizer that takes all its lines from the host.
    pub fn streaming(extra_tokens: bool) -> Self {
        Self { extra_tokens, ..Self::default() }
    }

    /// The text read so far. A streaming tokenizer forgets it at the start of each line that is outside any token.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn text_of(&self, token: &Token) -> &str {
        &self.text[token.start as usize..token.end as usize]
    }

    pub fn lineno(&self) -> i32 {
        self.at.lineno
    }

    /// The byte offset of the next character within its line.
    pub fn column(&self) -> i32 {
        self.at.column()
    }

    /// The last line entered, with its line break.
    pub fn current_line(&self) -> &str {
        self.text[self.at.line_start..].split_inclusive('\n').next().unwrap_or("")
    }

    /// The lines that the latest token touches.
    pub fn lines_of_token(&self) -> &str {
        &self.text[self.token_start.line_start..self.at.line_start + self.current_line().len()]
    }

    /// Whether the last line read had no line break, so that one was added.
    pub fn implicit_newline(&self) -> bool {
        self.implicit_newline
    }

    /// Whether the tokenizer has looked for a character beyond the input.
    pub fn reached_end(&self) -> bool {
        self.reached_end
    }

    pub(crate) fn unread(&self) -> &str {
        &self.text[self.at.offset..]
    }

    pub(crate) fn open_bracket(&self) -> Option<Bracket> {
        self.brackets.last().copied()
    }

    pub(crate) fn in_interpolated_string(&self) -> bool {
        !self.interpolated.is_empty()
    }

    /// Queues a dedent for every open block.
    pub(crate) fn close_blocks(&mut self) {
        self.pending_indents -= self.indents.len() as isize;
        self.indents.clear();
    }

    pub fn next_token(&mut self, host: &mut dyn Host) -> Result<Token, Fault> {
        if self.interpolated.last().is_some_and(|string| string.in_literal_part)
            && let Some(token) = self.literal_part(host)?
        {
            return Ok(token);
        }
        loop {
            if !self.inside_line {
                self.begin_line(host)?;
            }
            if self.pending_indents != 0 {
                let kind = if self.pending_indents > 0 { Tok::Indent } else { Tok::Dedent };
                self.pending_indents -= self.pending_indents.signum();
                return Ok(self.layout_token(kind));
            }
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\x0c'));
            self.token_start = self.at;
            if self.byte_at(0) == Some(b'#')
                && let Some(token) = self.comment()
            {
                return Ok(token);
            }
            let kind = match self.peek() {
                None if self.brackets.is_empty() => return Ok(self.layout_token(Tok::EndMarker)),
                None => return Err(Fault::UnexpectedEnd),
                Some(b'0'..=b'9') => self.number(host)?,
                Some(b'.') if self.byte_at(1).is_some_and(|byte| byte.is_ascii_digit()) => self.number(host)?,
                Some(byte) if is_word_byte(byte) => self.word(host)?,
                Some(b'"' | b'\'') => self.plain_string(host)?,
                Some(b'\\') => {
                    self.continue_line(host)?;
                    continue;
                }
                Some(b'\n' | b'\r') if self.eat_line_break() => {
                    self.inside_line = false;
                    match (self.blank_line || !self.brackets.is_empty(), self.extra_tokens) {
                        (false, _) => Tok::Newline,
                        (true, true) => Tok::Nl,
                        (true, false) => continue,
                    }
                }
                Some(byte) => self.operator(byte)?,
            };
            return Ok(self.token(kind));
        }
    }

    fn token(&self, kind: Tok) -> Token {
        let (start, end) = (self.token_start, self.at);
        let span = Span {
            lineno: start.lineno,
            col_offset: start.column(),
            end_lineno: end.lineno,
            end_col_offset: end.column(),
        };
        Token { kind, brackets: self.brackets.len() as u8, start: start.offset as u32, end: end.offset as u32, span }
    }

    /// An indent, whose text is the indentation, or an empty token.
    fn layout_token(&mut self, kind: Tok) -> Token {
        self.token_start = self.at;
        if kind == Tok::Indent {
            self.token_start.offset = self.at.line_start;
        }
        let mut token = self.token(kind);
        (token.span.col_offset, token.span.end_col_offset) = (-1, -1);
        token
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at.offset..]
    }

    fn byte_at(&self, distance: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at.offset + distance).copied()
    }

    fn peek(&mut self) -> Option<u8> {
        let byte = self.byte_at(0);
        self.reached_end |= byte.is_none();
        byte
    }

    fn eat(&mut self, wanted: impl FnOnce(u8) -> bool) -> bool {
        if !self.peek().is_some_and(wanted) {
            return false;
        }
        self.at.offset += 1;
        true
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len());
        self.reached_end |= length == rest.len();
        self.at.offset += length;
    }

    fn eat_line_break(&mut self) -> bool {
        self.at.offset += usize::from(self.rest().starts_with(b"\r\n"));
        self.eat(|byte| byte == b'\n')
    }

    /// Moves from the end of a line to the start of the next, if there is one.
    fn enter_line(&mut self, host: &mut dyn Host, forget_text: bool) -> Scan<bool> {
        if self.rest().is_empty() {
            let line = if self.reached_end { String::new() } else { host.read_line().map_err(Fault::Error)? };
            if line.is_empty() {
                self.reached_end = true;
                return Ok(false);
            }
            if forget_text {
                self.text.clear();
                self.at.offset = 0;
            }
            crate::source::check_length(self.text.len() + line.len()).map_err(Fault::Error)?;
            self.text.push_str(&line);
            self.implicit_newline = !line.ends_with('\n');
            if self.implicit_newline {
                self.text.push('\n');
            }
            (self.at.lineno, self.at.line_start) = (self.at.lineno.saturating_add(1), self.at.offset);
            if line.contains('\0') {
                return self.fail("source code cannot contain null bytes");
            }
        } else {
            (self.at.lineno, self.at.line_start) = (self.at.lineno + 1, self.at.offset);
        }
        Ok(true)
    }

    fn continue_line(&mut self, host: &mut dyn Host) -> Scan<()> {
        self.at.offset += 1;
        if !self.eat_line_break() {
            self.at.offset += self.unread().chars().next().map_or(0, char::len_utf8);
            self.reached_end = false;
            return Err(Fault::StrayBackslash);
        }
        if self.enter_line(host, false)? { Ok(()) } else { Err(Fault::UnexpectedEnd) }
    }

    /// Enters a line, measures its indentation and queues the indents or dedents.
    fn begin_line(&mut self, host: &mut dyn Host) -> Scan<()> {
        self.enter_line(host, self.interpolated.is_empty())?;
        self.inside_line = true;
        let mut width = Indentation::default();
        // Indentation ends at the first backslash that has any before it.
        let mut before_backslash = 0;
        loop {
            match self.peek() {
                Some(b' ') => width = Indentation { columns: width.columns + 1, characters: width.characters + 1 },
                Some(b'\t') => {
                    width.columns = (width.columns + 1).next_multiple_of(TAB_SIZE);
                    width.characters += 1;
                }
                Some(b'\x0c') => width = Indentation::default(),
                Some(b'\\') => {
                    before_backslash = if before_backslash == 0 { width.columns } else { before_backslash };
                    self.continue_line(host)?;
                    continue;
                }
                _ => break,
            }
            self.at.offset += 1;
        }
        self.blank_line = matches!(self.byte_at(0), Some(b'#' | b'\n' | b'\r'));
        if self.blank_line || !self.brackets.is_empty() {
            return Ok(());
        }
        if before_backslash != 0 {
            width = Indentation { columns: before_backslash, characters: before_backslash };
        }
        let result = self.change_indentation(width);
        if result.is_err() {
            self.at.offset = self.at.line_start + self.current_line().len();
            self.reached_end = false;
        }
        result
    }

    fn change_indentation(&mut self, width: Indentation) -> Scan<()> {
        let innermost = |indents: &[Indentation]| indents.last().copied().unwrap_or_default();
        let block = innermost(&self.indents);
        if width.columns > block.columns {
            if self.indents.len() + 1 >= MAX_INDENTS {
                return Err(Fault::TooManyIndents);
            } else if width.characters <= block.characters {
                return Err(Fault::InconsistentTabs);
            }
            self.indents.push(width);
            self.pending_indents += 1;
            return Ok(());
        }
        while self.indents.pop_if(|block| width.columns < block.columns).is_some() {
            self.pending_indents -= 1;
        }
        match innermost(&self.indents) {
            block if block.columns != width.columns => Err(Fault::InconsistentDedent),
            block if block.characters != width.characters => Err(Fault::InconsistentTabs),
            _ => Ok(()),
        }
    }

    /// Skips a comment, returning a token if someone wants it. The text of a type comment omits its prefix.
    fn comment(&mut self) -> Option<Token> {
        self.at.offset += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
        if self.extra_tokens {
            return Some(self.token(Tok::Comment));
        } else if !self.type_comments {
            return None;
        }
        let comment = self.text[self.token_start.offset + 1..self.at.offset].trim_start_matches([' ', '\t']);
        let content = comment.strip_prefix("type:")?.trim_start_matches([' ', '\t']);
        let is_tag = |tag: &&str| !tag.starts_with(|c: char| c.is_ascii_alphanumeric() || !c.is_ascii());
        let (kind, content) = match content.strip_prefix("ignore").filter(is_tag) {
            Some(tag) => (Tok::TypeIgnore, tag),
            None => (Tok::TypeComment, content),
        };
        self.token_start.offset = self.at.offset - content.len();
        self.blank_line &= kind == Tok::TypeIgnore;
        Some(self.token(kind))
    }

    /// A name, a keyword, or a string with a prefix.
    fn word(&mut self, host: &mut dyn Host) -> Scan<Tok> {
        self.skip_while(is_word_byte);
        if matches!(self.byte_at(0), Some(b'"' | b'\''))
            && let Some(kind) = self.prefixed_string(host)?
        {
            return Ok(kind);
        }
        let word = &self.text[self.token_start.offset..self.at.offset];
        if word.is_ascii() || self.extra_tokens {
            return Ok(Tok::of_word(word.as_bytes()));
        }
        let is_allowed = |&(index, c): &(usize, char)| match index {
            0 => krait_unicode::has(c.into(), krait_unicode::IDENTIFIER_START),
            _ => krait_unicode::has(c.into(), krait_unicode::IDENTIFIER_CONTINUE),
        };
        match word.char_indices().find(|entry| !is_allowed(entry)) {
            Some((index, c)) => self.invalid_character(self.token_start.offset + index, c),
            None => Ok(Tok::Name),
        }
    }

    fn invalid_character(&mut self, offset: usize, c: char) -> Scan<Tok> {
        self.at.offset = offset + c.len_utf8();
        self.fail(match krait_unicode::is_printable(c.into()) {
            true => format!("invalid character '{c}' (U+{:04X})", c as u32),
            false => format!("invalid non-printable character U+{:04X}", c as u32),
        })
    }

    fn operator(&mut self, first: u8) -> Scan<Tok> {
        if first.is_ascii_control() {
            return self.invalid_character(self.at.offset, first.into());
        } else if self.rest().starts_with(b"...") {
            self.at.offset += 3;
            return Ok(Tok::Ellipsis);
        }
        self.reached_end |= self.rest() == b"..";
        self.at.offset += 1;
        if first == b'<' && self.barry_as_flufl && self.eat(|byte| byte == b'>') {
            return Ok(Tok::NotEqual);
        }
        if first == b':' && self.interpolated.last_mut().is_some_and(InterpolatedString::begin_format_spec) {
            return Ok(Tok::Colon);
        }
        let mut kind = Tok::of_punctuation(first);
        for _ in 0..2 {
            let Some(longer) = self.peek().and_then(|byte| kind.extended_by(byte)) else { break };
            kind = longer;
            self.at.offset += 1;
        }
        match first {
            b'(' | b'[' | b'{' => self.push_bracket(first)?,
            b')' | b']' | b'}' => self.pop_bracket(first.into())?,
            _ => {}
        }
        Ok(kind)
    }

    fn push_bracket(&mut self, symbol: u8) -> Scan<()> {
        if self.brackets.len() >= MAX_BRACKETS {
            return self.fail("too many nested parentheses");
        }
        self.brackets.push(Bracket { symbol, lineno: self.at.lineno, column: self.token_start.column() });
        if let Some(string) = self.interpolated.last_mut() {
            string.open_brackets += 1;
        }
        Ok(())
    }

    fn pop_bracket(&mut self, closing: char) -> Scan<()> {
        let string = self.interpolated.last().copied();
        if let Some(string) = string.filter(|string| string.open_brackets == 0 && closing == '}') {
            return self.fail(format!("{}-string: single '}}' is not allowed", string.letter));
        }
        let unmatched = |string: InterpolatedString| format!("{}-string: unmatched '{closing}'", string.letter);
        match self.brackets.pop().map(|bracket| (char::from(bracket.symbol), bracket.lineno)) {
            _ if self.extra_tokens => {}
            None => return self.fail(format!("unmatched '{closing}'")),
            Some((opening, _)) if matches!((opening, closing), ('(', ')') | ('[', ']') | ('{', '}')) => {}
            Some((opening, lineno)) => {
                if let Some(string) = string.filter(|string| opening == '{' && string.is_directly_in_field()) {
                    return self.fail(unmatched(string));
                }
                let place = if lineno == self.at.lineno { String::new() } else { format!(" on line {lineno}") };
                return self.fail(format!(
                    "closing parenthesis '{closing}' does not match opening parenthesis '{opening}'{place}"
                ));
            }
        }
        match self.interpolated.last_mut() {
            Some(&mut string) if string.open_brackets == 0 => return self.fail(unmatched(string)),
            Some(string) => string.close_bracket(closing),
            None => {}
        }
        Ok(())
    }

    /// An error at the last character consumed.
    #[cold]
    fn fail<T>(&mut self, message: impl Into<String>) -> Scan<T> {
        self.fail_between(message, self.at.offset, self.at.offset)
    }

    /// An error from the character before offset `first` up to the one before `last`, both in the current line.
    #[cold]
    fn fail_between<T>(&mut self, message: impl Into<String>, first: usize, last: usize) -> Scan<T> {
        let column =
            |offset| Some(self.text[self.at.line_start..self.text.ceil_char_boundary(offset)].chars().count() as i32);
        let mut error = Error::new(ErrorKind::Syntax, message);
        (error.lineno, error.end_lineno) = (Some(self.at.lineno), Some(self.at.lineno));
        (error.offset, error.end_offset) = (column(first), column(last));
        error.text = Some(self.current_line().trim_end_matches('\n').into());
        // No further input could mend this.
        self.reached_end = false;
        Err(Fault::Error(error))
    }

    fn warn(&mut self, host: &mut dyn Host, warning: String, as_error: String) -> Scan<()> {
        match host.warn(Warning { message: warning, lineno: self.at.lineno }) {
            WarningOutcome::Continue => Ok(()),
            WarningOutcome::Escalate => self.fail(as_error),
            WarningOutcome::Abort => Err(Fault::Error(Error::new(ErrorKind::Callback, as_error))),
        }
    }
}
