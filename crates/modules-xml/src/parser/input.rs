//! The part of a document that has arrived and is still needed, and positions in it.

use super::Fault;
use super::encoding::Encoding;
use std::cell::Cell;

#[derive(Clone, Copy)]
pub struct Position {
    /// In the document's own encoding.
    pub byte: usize,
    pub line: usize,
    /// In characters, from zero.
    pub column: usize,
}

pub struct Input {
    pub text: String,
    pub encoding: Encoding,
    /// The length of the text that has been dropped.
    pub discarded: usize,
    /// The start of a character whose other bytes are yet to come.
    incomplete: Vec<u8>,
    /// Every byte so far, for as long as the encoding can still change.
    undecided: Option<Vec<u8>>,
    pub can_sniff: bool,
    /// An offset in `text` and its position. Lines are counted only when someone asks, starting from here.
    counted: Cell<(usize, Position)>,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            text: String::new(),
            encoding: Encoding::Utf8,
            discarded: 0,
            incomplete: Vec::new(),
            undecided: Some(Vec::new()),
            can_sniff: true,
            counted: Cell::new((0, Position { byte: 0, line: 1, column: 0 })),
        }
    }
}

impl Input {
    pub fn push(&mut self, bytes: &[u8], is_final: bool) {
        if self.can_sniff {
            let start = Vec::from_iter(self.incomplete.iter().chain(bytes).take(3).copied());
            if !is_final && matches!(start[..], [] | [_] | [0xef, 0xbb]) {
                self.incomplete = start;
                return;
            }
            self.can_sniff = false;
            if let Some(encoding) = Encoding::sniff(&start) {
                self.encoding = encoding;
            }
            self.undecided = Some(self.incomplete.clone());
        }
        let joined;
        let whole = if self.incomplete.is_empty() {
            bytes
        } else {
            joined = [&self.incomplete, bytes].concat();
            &joined
        };
        self.incomplete = self.encoding.decode(whole, &mut self.text).into();
        let may_be_declared = || self.text.trim_start_matches('\u{feff}').bytes().zip(*b"<?xml").all(|(a, b)| a == b);
        self.undecided = self.undecided.take().filter(|_| may_be_declared());
        if let Some(undecided) = &mut self.undecided {
            undecided.extend_from_slice(bytes);
        }
    }

    /// Fixes the encoding for good. If that changes it, the text that is left is decoded anew.
    pub fn settle(&mut self, encoding: Option<Encoding>) {
        if let (Some(bytes), Some(encoding)) = (self.undecided.take(), encoding.filter(|new| *new != self.encoding)) {
            let rest = bytes.get(self.position(0).byte..).unwrap_or_default();
            self.text.clear();
            self.incomplete = encoding.decode(rest, &mut self.text).into();
            self.encoding = encoding;
        }
    }

    pub fn discard(&mut self, length: usize) {
        self.counted.set((0, self.position(length)));
        self.text.drain(..length);
        self.discarded += length;
    }

    /// What is wrong if the document ends here, in the middle of a character.
    pub fn ragged_end(&self) -> Option<Fault> {
        match self.incomplete.len() {
            0 => None,
            1 if self.encoding.is_utf16() => Some(Fault::UnclosedToken),
            _ => Some(Fault::PartialChar),
        }
    }

    pub fn position(&self, offset: usize) -> Position {
        let (start, mut position) = self.counted.get();
        let Some(passed) = self.text.get(start..offset) else { return position };
        position.byte += self.encoding.encoded_length(passed);
        let bytes = passed.as_bytes();
        match memchr::memrchr2(b'\n', b'\r', bytes) {
            Some(last_break) => {
                let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
                position.line += memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count();
                position.column = passed[last_break + 1..].chars().count();
            }
            None => position.column += passed.chars().count(),
        }
        self.counted.set((offset, position));
        position
    }
}
