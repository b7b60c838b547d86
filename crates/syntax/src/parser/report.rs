//! Records errors, with the positions and source text that CPython gives them, and chooses among them.

use super::*;
use crate::tokenizer::{Bracket, Fault};

impl Parser<'_> {
    /// Stops the parse with `error`, unless it has already stopped.
    #[cold]
    pub(super) fn record<T>(&mut self, error: Box<Error>) -> Option<T> {
        if self.error.is_none() {
            self.error = Some(error);
            self.tokens.iter_mut().for_each(|token| token.kind = Tok::Error);
            self.memo = None;
            self.diagnosing = false;
        }
        None
    }

    #[cold]
    fn locate(&self, kind: ErrorKind, span: Span, message: &str) -> Box<Error> {
        let line = match self.tokenizer.lineno() <= span.lineno {
            true => self.tokenizer.current_line(),
            false => self.tokenizer.text().split('\n').nth(span.lineno.max(1) as usize - 1).unwrap_or(""),
        };
        // Both ends are converted against the first line, even when the span covers several.
        let offset = |column: i32| match usize::try_from(column + 1) {
            Ok(bytes) if bytes > line.len() => line.chars().count() as i32 + 1,
            Ok(bytes) => line[..line.ceil_char_boundary(bytes)].chars().count() as i32,
            Err(_) => -1,
        };
        let mut error = Error::new(kind, message);
        (error.lineno, error.offset) = (Some(span.lineno), Some(offset(span.col_offset)));
        (error.end_lineno, error.end_offset) = (Some(span.end_lineno), Some(offset(span.end_col_offset)));
        error.text = Some(line.into());
        error
    }

    /// Where the tokenizer stands, as the end of a span.
    fn reading_point(&self) -> Span {
        let (lineno, column) = (self.tokenizer.lineno(), self.tokenizer.column() - 1);
        Span { lineno, col_offset: column, end_lineno: lineno, end_col_offset: column }
    }

    /// Where to report an error about a token. One without text is reported where the tokenizer stands.
    fn place_of(&self, token: Span) -> Span {
        match token.col_offset {
            -1 => Span { col_offset: self.reading_point().col_offset, end_col_offset: -2, ..token },
            _ => token,
        }
    }

    /// The furthest token that either pass has read.
    pub(super) fn furthest(&self) -> Span {
        self.place_of(self.tokens.last().map_or(self.reading_point(), |token| token.span))
    }

    pub(super) fn upcoming(&mut self) -> Span {
        let span = self.next_span();
        self.place_of(span)
    }

    /// From `first` to where the tokenizer stands.
    pub(super) fn onward_from(&self, first: Span) -> Span {
        first.to(self.reading_point())
    }

    #[cold]
    pub(super) fn fail_as<T>(&mut self, kind: ErrorKind, span: Span, message: &str) -> Option<T> {
        require(self.error.is_none())?;
        self.record(self.locate(kind, span, message))
    }

    pub(super) fn fail<T>(&mut self, span: Span, message: &str) -> Option<T> {
        self.fail_as(ErrorKind::Syntax, span, message)
    }

    /// Does not match, and in the second pass says why.
    pub(super) fn mistake<T>(&mut self, span: Span, message: &str) -> Option<T> {
        require(self.diagnosing)?;
        self.fail(span, message)
    }

    /// [`Self::mistake`] at the furthest token.
    pub(super) fn mistake_here<T>(&mut self, message: &str) -> Option<T> {
        self.mistake(self.furthest(), message)
    }

    /// In the second pass, reads again from token `start` to look for a mistake. The position is kept.
    #[inline]
    pub(super) fn diagnose(&mut self, start: usize, look: impl FnOnce(&mut Self) -> Option<()>) {
        if self.diagnosing {
            let position = std::mem::replace(&mut self.position, start);
            look(self);
            self.position = position;
        }
    }

    /// Consumes a token that nothing else could stand in for.
    pub(super) fn insist_on(&mut self, kind: Tok, spelling: &str) -> Option<Span> {
        let span = self.next_span();
        self.expect(kind).or_else(|| self.fail(span, &format!("expected '{spelling}'")))
    }

    /// Refuses a feature that is newer than the version asked for.
    pub(super) fn since(&mut self, minor_version: u32, subject: &str) -> Option<()> {
        if self.options.feature_version >= minor_version {
            return Some(());
        }
        self.fail(self.furthest(), &format!("{subject} only supported in Python 3.{minor_version} and greater"))
    }

    fn unclosed(&self, bracket: Bracket) -> Box<Error> {
        let Bracket { symbol, lineno, column } = bracket;
        let span = Span { lineno, col_offset: column, end_lineno: lineno, end_col_offset: -1 };
        self.locate(ErrorKind::Syntax, span, &format!("'{}' was never closed", char::from(symbol)))
    }

    #[cold]
    pub(super) fn tokenizer_fault<T>(&mut self, fault: Fault) -> Option<T> {
        self.tokenizer_failed = true;
        let (col_offset, end_col_offset) = match (&fault, self.tokenizer.open_bracket()) {
            (Fault::Error(error), _) => return self.record(error.clone()),
            (Fault::UnexpectedEnd, Some(bracket)) => return self.record(self.unclosed(bracket)),
            (Fault::UnexpectedEnd | Fault::InconsistentDedent, _) => (self.reading_point().col_offset, -2),
            (Fault::StrayBackslash, _) => (self.reading_point().col_offset, -1),
            (Fault::InconsistentTabs | Fault::TooManyIndents, _) => (0, -1),
        };
        let (kind, message) = fault.describe();
        self.fail_as(kind, Span { col_offset, end_col_offset, ..self.reading_point() }, message)
    }

    pub(super) fn refuse_further_statements(&self) -> Result<()> {
        let is_code =
            |line: &str| !matches!(line.trim_start_matches([' ', '\t', '\x0c']).chars().next(), None | Some('#'));
        if self.mode == Mode::Single && self.tokenizer.unread().lines().any(is_code) {
            let message = "multiple statements found while compiling a single statement";
            return Err(self.locate(ErrorKind::Syntax, self.furthest(), message));
        }
        Ok(())
    }

    /// The error for a first pass that failed.
    #[cold]
    pub(super) fn explain_failure(&mut self) -> Box<Error> {
        if let Some(error) = self.error.take_if(|error| !error.kind.is_syntax_error()) {
            return error;
        }
        if self.options.allow_incomplete_input && self.tokenizer.reached_end() {
            let place = match self.tokenizer_failed {
                true => Span { end_col_offset: -2, ..self.reading_point() },
                false => self.furthest(),
            };
            return self.locate(ErrorKind::IncompleteInput, place, "incomplete input");
        }
        let stuck_at = self.tokens[self.tokens.len() - 1];
        if self.error.is_none() {
            (self.position, self.dangling_operator) = (self.restart, None);
            (self.diagnosing, self.memo) = (true, Some(Memo::default()));
            self.start_rule();
        }
        let mut error = match (self.error.take(), stuck_at.kind) {
            (Some(error), _) if !error.kind.is_syntax_error() => return error,
            (Some(error), _) if self.tokenizer_failed || self.tokenizer.reached_end() => error,
            (Some(error), _) => self.later_tokenizer_error().unwrap_or(error),
            (None, Tok::Indent) => self.locate(ErrorKind::Indentation, self.furthest(), "unexpected indent"),
            (None, Tok::Dedent) => self.locate(ErrorKind::Indentation, self.furthest(), "unexpected unindent"),
            (None, _) => {
                let error = self.locate(ErrorKind::Syntax, stuck_at.span, "invalid syntax");
                self.later_tokenizer_error().unwrap_or(error)
            }
        };
        error.last_statement = Some((self.last_statement.lineno, self.last_statement.col_offset));
        error
    }

    /// A malformed token further on, or a bracket left open on an earlier line, is the likelier cause of an error.
    fn later_tokenizer_error(&mut self) -> Option<Box<Error>> {
        let fault = loop {
            match self.tokenizer.next_token(&mut self.host) {
                Ok(token) if token.kind == Tok::EndMarker => return None,
                Ok(_) => {}
                Err(fault) => break fault,
            }
        };
        match fault {
            Fault::Error(error) if error.kind == ErrorKind::Callback => Some(error),
            _ if self.tokenizer.in_interpolated_string() => None,
            Fault::Error(error) => Some(error),
            _ => {
                let bracket = self.tokenizer.open_bracket()?;
                (bracket.lineno < self.furthest().lineno).then(|| self.unclosed(bracket))
            }
        }
    }
}
