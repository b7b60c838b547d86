//! Errors and warnings, in the terms of the exceptions that they become.

use std::fmt;

use crate::ast::Span;

pub type Result<T> = std::result::Result<T, Box<Error>>;

/// Which exception to raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Indentation,
    Tab,
    /// `_IncompleteInputError`: more lines could make the source valid.
    IncompleteInput,
    /// `RecursionError`, with a message only.
    Recursion,
    /// `MemoryError`, with a message only.
    Memory,
    /// `OverflowError`, with a message only.
    Overflow,
    /// `ValueError`, with a message only.
    Value,
    /// `TypeError`, with a message only.
    Type,
    /// A callback failed, and its owner holds the exception.
    Callback,
}

impl ErrorKind {
    /// Whether the exception is a `SyntaxError` or a subclass, and so takes a position.
    pub fn is_syntax_error(self) -> bool {
        matches!(self, Self::Syntax | Self::Indentation | Self::Tab | Self::IncompleteInput)
    }
}

/// The attributes of a `SyntaxError`, apart from the file name. Offsets count characters from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub lineno: Option<i32>,
    pub offset: Option<i32>,
    pub end_lineno: Option<i32>,
    pub end_offset: Option<i32>,
    pub text: Option<String>,
    /// For `_metadata`: the line and column of the last compound statement parsed, from which `traceback` looks
    /// for misspelt keywords.
    pub last_statement: Option<(i32, i32)>,
}

impl Error {
    /// An error without a position.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Box<Self> {
        let message = message.into();
        Box::new(Self {
            kind,
            message,
            lineno: None,
            offset: None,
            end_lineno: None,
            end_offset: None,
            text: None,
            last_statement: None,
        })
    }

    pub fn too_deep() -> Box<Self> {
        Self::new(ErrorKind::Recursion, "maximum recursion depth exceeded during compilation")
    }

    /// A `SyntaxError` about a node, without its text. As in CPython's compiler, offsets count bytes.
    pub fn at(span: Span, message: impl Into<String>) -> Box<Self> {
        let mut error = Self::new(ErrorKind::Syntax, message);
        (error.lineno, error.offset) = (Some(span.lineno), Some(span.col_offset.saturating_add(1)));
        (error.end_lineno, error.end_offset) = (Some(span.end_lineno), Some(span.end_col_offset.saturating_add(1)));
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.lineno.map_or(Ok(()), |lineno| write!(f, " (line {lineno})"))
    }
}

impl std::error::Error for Error {}

/// A `SyntaxWarning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub message: String,
    pub lineno: i32,
}

/// What became of a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningOutcome {
    /// It was shown or ignored.
    Continue,
    /// The filters made it an exception: report a `SyntaxError` in its place.
    Escalate,
    /// Issuing it raised something else: stop with [`ErrorKind::Callback`].
    Abort,
}

pub type WarningHandler<'a> = &'a mut dyn FnMut(Warning) -> WarningOutcome;
