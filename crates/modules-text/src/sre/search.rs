//! Finding successive matches in one subject.

use super::matches::Match;
use super::pattern::Pattern;
use krait_regex::{Halt, Matcher, Mode, Request};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::ops::Range;

/// A string, or the bytes of any buffer.
pub enum Subject {
    Text(Ref<Str>),
    Bytes(Value, Buffer),
}

impl Subject {
    #[inline(always)]
    pub fn new(vm: &Vm, object: &Value) -> PyResult<Self> {
        match object.downcast::<Str>() {
            Some(text) => Ok(Self::Text(text.to_ref())),
            None => vm.buffer(object).map(|bytes| Self::Bytes(object.clone(), bytes)).map_err(|_| {
                error!(vm, TypeError, "expected string or bytes-like object, got '{}'", object.type_name())
            }),
        }
    }

    #[inline]
    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::Bytes(..))
    }

    #[inline]
    pub fn object(&self) -> &Value {
        match self {
            Self::Text(text) => text.as_value(),
            Self::Bytes(object, _) => object,
        }
    }

    #[inline]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Text(text) => text.text(),
            Self::Bytes(_, bytes) => bytes.text(),
        }
    }

    /// A buffer may have shrunk since it was matched.
    #[inline]
    pub fn part(&self, vm: &Vm, range: Range<usize>) -> PyResult {
        match self {
            Self::Text(text) => text.substring(vm, range).map(Value::from),
            Self::Bytes(object, bytes) if range == (0..bytes.len()) && object.is_exactly::<Bytes>() => {
                Ok(object.clone())
            }
            Self::Bytes(_, bytes) => {
                vm.new_bytes(&bytes[range.start.min(bytes.len())..range.end.min(bytes.len())]).map(Value::from)
            }
        }
    }

    /// A string or bytes, whichever the subject is.
    pub fn like(&self, vm: &Vm, contents: TextBuf) -> PyResult {
        if self.is_bytes() {
            Bytes::from_buf(vm, contents).map(Value::from)
        } else {
            Str::from_buf(vm, contents).map(Value::from)
        }
    }
}

#[inline(always)]
fn clamp(index: isize, length: usize) -> usize {
    (index.max(0) as usize).min(length)
}

pub struct Search {
    pub pattern: Ref<Pattern>,
    pub subject: Subject,
    /// `pos` and `endpos`.
    pub window: Range<usize>,
    /// Where the next match may start; beyond the window once there can be none.
    position: usize,
    /// Whether the last match was empty, so that the next may not be empty at the same place.
    must_advance: bool,
    /// Borrowed from the pattern until the search is dropped.
    matcher: Option<Box<Matcher>>,
}

impl Search {
    /// The first match.
    #[inline(always)]
    pub fn once(
        vm: &Vm,
        pattern: &Obj<Pattern>,
        string: &Value,
        pos: isize,
        endpos: isize,
        mode: Mode,
    ) -> PyResult<Option<Ref<Match>>> {
        if mode != Mode::Search
            && pattern.is_for_bytes != Some(true)
            && let Some(text) = string.exact::<Str>()
            && let (start, end) = (clamp(pos, text.len()), clamp(endpos, text.len()))
            && (start > end || !pattern.program(vm)?.may_match_at(text.text().slice(start..end)))
        {
            return Ok(None);
        }
        Self::new(vm, pattern, string, pos, endpos)?.next_match(vm, mode)
    }

    #[inline(always)]
    pub fn new(vm: &Vm, pattern: &Obj<Pattern>, string: &Value, pos: isize, endpos: isize) -> PyResult<Self> {
        let subject = Subject::new(vm, string)?;
        match pattern.is_for_bytes {
            Some(false) if subject.is_bytes() => {
                raise!(vm, TypeError, "cannot use a string pattern on a bytes-like object")
            }
            Some(true) if !subject.is_bytes() => {
                raise!(vm, TypeError, "cannot use a bytes pattern on a string-like object")
            }
            _ => {}
        }
        let length = subject.text().len();
        let (window, matcher) = (clamp(pos, length)..clamp(endpos, length), pattern.spare_matcher.take());
        Ok(Self { pattern: pattern.to_ref(), subject, position: window.start, window, must_advance: false, matcher })
    }

    /// Looks for the next match, and returns its extent.
    #[inline]
    pub fn advance(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Range<usize>>> {
        if self.position > self.window.end {
            return Ok(None);
        }
        let subject = self.subject.text().slice(..self.window.end);
        let request = Request {
            subject,
            start: self.position,
            mode,
            must_advance: self.must_advance,
            has_deadline: vm.is_limited(),
        };
        let (matcher, mut interruption) = (self.matcher.get_or_insert_default(), None);
        let mut poll = || vm.poll().map_err(|error| interruption = Some(error)).is_ok();
        match matcher.run(self.pattern.program(vm)?, request, &mut poll) {
            Ok(true) => {
                let span = matcher.span();
                (self.position, self.must_advance) = (span.end, span.is_empty());
                Ok(Some(span))
            }
            Ok(false) => {
                self.position = usize::MAX;
                Ok(None)
            }
            Err(Halt::Interrupted | Halt::OutOfMemory) => Err(interruption.unwrap_or_else(|| vm.memory_error())),
        }
    }

    /// The extent of a group of the last match.
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        self.matcher.as_ref()?.group(number)
    }

    #[inline]
    pub fn last_group(&self) -> Option<usize> {
        self.matcher.as_ref()?.last_group()
    }

    #[inline]
    pub fn next_match(&mut self, vm: &Vm, mode: Mode) -> PyResult<Option<Ref<Match>>> {
        Ok(self.advance(vm, mode)?.map(|_| Match::new(vm, self)))
    }
}

impl Drop for Search {
    #[inline]
    fn drop(&mut self) {
        self.pattern.spare_matcher.set(self.matcher.take());
    }
}

impl Trace for Search {
    fn trace(&self, visitor: &mut Visitor) {
        self.pattern.trace(visitor);
        self.subject.object().trace(visitor);
        if let Subject::Bytes(_, bytes) = &self.subject {
            bytes.trace(visitor);
        }
    }
}
