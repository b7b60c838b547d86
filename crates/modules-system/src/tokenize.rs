//! `_tokenize`: the parser's tokenizer, fed a line at a time.

use crate::compile::Request;
use krait_runtime::prelude::*;
use krait_syntax::tokenizer::{Fault, Host, Tok, Token, Tokenizer};
use krait_syntax::{ErrorKind, Mode, Warning, WarningHandler, WarningOutcome};
use std::cell::{Cell, RefCell};

/// The tokens of the lines that a function gives.
#[builtin(name = "_tokenize.TokenizerIter")]
pub struct Tokens {
    readline: Value,
    encoding: Option<String>,
    extra_tokens: bool,
    /// Absent at the end, and while `readline` runs.
    tokenizer: RefCell<Option<Box<Tokenizer>>>,
    /// The text of the lines that the last token touched, and their numbers.
    line: Field<Value>,
    line_numbers: Cell<(i32, i32)>,
    /// A byte offset in the current line and its column, from which the next column is counted.
    cursor: Cell<(usize, usize)>,
}

struct Reader<'a, 'w> {
    vm: &'a Vm,
    tokens: &'a Tokens,
    warn: WarningHandler<'w>,
    failure: Option<Error>,
}

impl Host for Reader<'_, '_> {
    fn read_line(&mut self) -> krait_syntax::Result<String> {
        self.tokens.read_line(self.vm).map_err(|error| {
            self.failure = Some(error);
            krait_syntax::Error::new(ErrorKind::Callback, "")
        })
    }

    fn warn(&mut self, warning: Warning) -> WarningOutcome {
        (self.warn)(warning)
    }
}

fn place(fault: Fault, tokenizer: &Tokenizer) -> Box<krait_syntax::Error> {
    let (kind, message) = fault.describe();
    let mut error = match fault {
        Fault::Error(error) => return error,
        Fault::UnexpectedEnd => krait_syntax::Error::new(kind, "unexpected EOF in multi-line statement"),
        _ => krait_syntax::Error::new(kind, message),
    };
    let line = tokenizer.text().strip_suffix('\n').unwrap_or_default();
    error.lineno = Some(tokenizer.lineno());
    error.offset = Some(if matches!(fault, Fault::UnexpectedEnd) { 0 } else { line.chars().count() as i32 + 1 });
    error.text = Some(line.into());
    error
}

impl Tokens {
    fn read_line(&self, vm: &Vm) -> PyResult<String> {
        let Some(line) = vm.call(&self.readline, &[]).map(Some).or_else(Error::catch::<StopIteration, _>)? else {
            return Ok(String::new());
        };
        let text = match (&self.encoding, line.downcast::<Bytes>()) {
            (Some(encoding), Some(bytes)) => vm.decode(bytes, encoding, "replace")?,
            (Some(_), None) => raise!(vm, TypeError, "readline() returned a non-bytes object"),
            (None, _) => {
                line.into_ref().map_err(|_| error!(vm, TypeError, "readline() returned a non-string object"))?
            }
        };
        text.utf8(vm).map(str::to_owned)
    }

    /// The column, in characters, of an offset in the current line.
    fn column(&self, line: &str, offset: usize) -> i32 {
        let (start, column) = Some(self.cursor.get()).filter(|&(start, _)| start <= offset).unwrap_or_default();
        self.cursor.set((offset, column + line.get(start..offset).map_or(0, |between| between.chars().count())));
        self.cursor.get().1 as i32
    }

    fn describe(&self, vm: &Vm, tokenizer: &Tokenizer, token: Token) -> PyResult {
        let (span, mut text, lines) = (token.span, tokenizer.text_of(&token), tokenizer.lines_of_token());
        let is_at_end = matches!(token.kind, Tok::EndMarker | Tok::Dedent) && tokenizer.reached_end();
        if self.extra_tokens && is_at_end {
            let end = (span.lineno + 1, 0);
            return Ok((token.kind.number(), "", end, end, "").into_value(vm));
        }
        if self.line_numbers.replace((span.lineno, span.end_lineno)) != (span.lineno, span.end_lineno) {
            let shown = lines.strip_suffix('\n').filter(|_| tokenizer.implicit_newline()).unwrap_or(lines);
            self.line.set(Str::from_utf8(vm, shown)?.into());
            self.cursor.take();
        }
        let (start, mut end) = match token.kind {
            Tok::Indent | Tok::Dedent | Tok::EndMarker if !self.extra_tokens => (-1, -1),
            Tok::Indent | Tok::Dedent => (tokenizer.column() - text.len() as i32, tokenizer.column()),
            _ if span.lineno == span.end_lineno => {
                (self.column(lines, span.col_offset as usize), self.column(lines, span.end_col_offset as usize))
            }
            _ => {
                let count = |line: &str, offset: i32| {
                    line.get(..offset as usize).map_or(0, |start| start.chars().count() as i32)
                };
                (count(lines, span.col_offset), count(tokenizer.current_line(), span.end_col_offset))
            }
        };
        match token.kind {
            Tok::Indent if !self.extra_tokens => text = "",
            Tok::Newline if !self.extra_tokens => (text, end) = (text.trim_end_matches('\n'), end - 1),
            Tok::Newline | Tok::Nl if tokenizer.implicit_newline() => text = "",
            _ => {}
        }
        let is_operator = self.extra_tokens && (Tok::LParen..Tok::Op).contains(&token.kind);
        let (kind, text) = (if is_operator { Tok::Op } else { token.kind }.number(), Str::from_utf8(vm, text)?);
        Ok((kind, text, (span.lineno, start), (span.end_lineno, end), self.line.get()).into_value(vm))
    }
}

#[builtin]
impl Tokens {
    #[signature(readline, /, *, extra_tokens, encoding)]
    fn __new__(vm: &Vm, readline: Value, extra_tokens: bool, encoding: Option<String>) -> Self {
        let (tokenizer, line) =
            (RefCell::new(Some(Box::new(Tokenizer::streaming(extra_tokens)))), "".into_value(vm).into());
        Self {
            readline,
            encoding,
            extra_tokens,
            tokenizer,
            line,
            line_numbers: Cell::default(),
            cursor: Cell::default(),
        }
    }

    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(mut tokenizer) = self.tokenizer.take() else { return Ok(None) };
        let mut failure = None;
        let token = Request::new(vm, name!(vm, "<string>").object().to_ref(), Mode::Exec).run_stage(vm, |warn| {
            let mut reader = Reader { vm, tokens: self, warn, failure: None };
            let token = tokenizer.next_token(&mut reader);
            failure = reader.failure;
            token.map_err(|fault| place(fault, &tokenizer))
        });
        let token = token.map_err(|error| failure.unwrap_or(error))?;
        let description = self.describe(vm, &tokenizer, token)?;
        self.tokenizer.replace((token.kind != Tok::EndMarker).then_some(tokenizer));
        Ok(Some(description))
    }
}

/// The tokenizer. Programs use it through tokenize.
#[builtin(module = "_tokenize", classes(Tokens))]
pub mod _tokenize {}
