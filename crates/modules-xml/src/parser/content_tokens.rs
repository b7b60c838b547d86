//! The tokens inside the root element.

use super::chars::{self, ENDS_TEXT, SPACE, SPECIAL_IN_VALUE, SUSPECT};
use super::scanner::{Reference, Scan, Scanner, Stall};
use std::ops::Range;

pub enum Token<'a> {
    Text,
    LineBreak,
    StartTag(StartTag<'a>),
    EndTag(&'a str),
    Reference(Reference<'a>),
    Comment(&'a str),
    Instruction(&'a str, &'a str),
    CdataOpen,
    CdataClose,
}

#[derive(Clone, Copy)]
pub struct StartTag<'a> {
    pub name: &'a str,
    pub prefix_length: usize,
    pub is_empty: bool,
}

/// An attribute as it is written, by offsets in its tag.
pub struct RawAttribute {
    pub name: Range<usize>,
    pub prefix_length: usize,
    pub value: Range<usize>,
    /// The value has no reference, and no white space but blanks.
    pub is_plain: bool,
}

impl<'a> Scanner<'a> {
    /// Text also ends at any of the classes in `breaks`. A start tag leaves its attributes in `attributes`.
    #[inline(always)]
    pub fn content_token(&mut self, is_last: bool, breaks: u8, attributes: &mut Vec<RawAttribute>) -> Scan<Token<'a>> {
        if self.accept(b'<') {
            self.markup(attributes)
        } else if self.accept(b'&') {
            self.reference().map(Token::Reference)
        } else {
            self.text(is_last, breaks)
        }
    }

    #[inline(always)]
    fn text(&mut self, is_last: bool, breaks: u8) -> Scan<Token<'a>> {
        loop {
            self.skip_while(|byte| !chars::is(byte, breaks | ENDS_TEXT | SUSPECT));
            match self.rest() {
                [b']', b']', b'>', ..] => return Err(Stall::Invalid(self.at + 2)),
                [b']'] | [b']', b']'] if !is_last => break,
                [b']', ..] => self.at += 1,
                [0x80..=0xff, ..] if self.accept_suspect() => {}
                _ => break,
            }
        }
        if self.at > 0 { Ok(Token::Text) } else { self.line_break(is_last) }
    }

    /// What is left when no text can be taken.
    fn line_break(&mut self, is_last: bool) -> Scan<Token<'a>> {
        self.at += match self.rest() {
            [b']', ..] => return Err(Stall::Partial),
            [b'\r'] if !is_last => return Err(Stall::Partial),
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => return self.invalid(),
        };
        Ok(Token::LineBreak)
    }

    pub fn cdata_token(&mut self, is_last: bool, breaks: u8) -> Scan<Token<'a>> {
        match self.rest() {
            [b']', b']', b'>', ..] => {
                self.at += "]]>".len();
                return Ok(Token::CdataClose);
            }
            [b']'] | [b']', b']'] | [b'\r'] => return Err(Stall::Partial),
            _ => _ = self.accept(b']'),
        }
        loop {
            self.skip_while(|byte| !matches!(byte, b']' | b'\r') && !chars::is(byte, breaks | SUSPECT));
            if !(matches!(self.peek(), Ok(0x80..)) && self.accept_suspect()) {
                return if self.at > 0 { Ok(Token::Text) } else { self.line_break(is_last) };
            }
        }
    }

    #[inline(always)]
    fn markup(&mut self, attributes: &mut Vec<RawAttribute>) -> Scan<Token<'a>> {
        if self.accept(b'/') {
            self.end_tag().map(Token::EndTag)
        } else if self.accept(b'?') {
            self.instruction().map(|(target, data)| Token::Instruction(target, data))
        } else if !self.accept(b'!') {
            self.start_tag(attributes).map(Token::StartTag)
        } else if self.accept(b'-') {
            self.comment().map(Token::Comment)
        } else {
            self.expect(b'[')?;
            self.rest().get(.."CDATA[".len()).ok_or(Stall::Partial)?;
            b"CDATA[".iter().try_for_each(|&byte| self.expect(byte)).map(|()| Token::CdataOpen)
        }
    }

    #[inline(always)]
    fn end_tag(&mut self) -> Scan<&'a str> {
        let start = self.at;
        self.name()?;
        while self.accept(b':') {
            self.skip_name_characters();
        }
        let name = self.since(start);
        self.skip_spaces();
        self.expect(b'>').map(|()| name)
    }

    #[inline(always)]
    fn start_tag(&mut self, attributes: &mut Vec<RawAttribute>) -> Scan<StartTag<'a>> {
        let start = self.at;
        let prefix_length = self.qualified_name()?;
        let name = self.since(start);
        attributes.clear();
        while chars::is(self.peek()?, SPACE) {
            self.skip_spaces();
            if !matches!(self.peek()?, b'/' | b'>') {
                attributes.push(self.attribute()?);
            }
        }
        let is_empty = self.accept(b'/');
        self.expect(b'>').map(|()| StartTag { name, prefix_length, is_empty })
    }

    fn attribute(&mut self) -> Scan<RawAttribute> {
        let start = self.at;
        let prefix_length = self.qualified_name()?;
        let name = start..self.at;
        self.skip_spaces();
        self.expect(b'=')?;
        self.skip_spaces();
        let quote @ (b'"' | b'\'') = self.peek()? else { return self.invalid() };
        self.at += 1;
        let (start, mut is_plain) = (self.at, true);
        loop {
            self.skip_while(|byte| !chars::is(byte, SPECIAL_IN_VALUE | SUSPECT));
            if self.accept(quote) {
                return Ok(RawAttribute { name, prefix_length, value: start..self.at - 1, is_plain });
            }
            let byte = self.peek()?;
            if byte == b'<' || !self.accept_suspect() {
                return self.invalid();
            } else if byte == b'&' {
                self.reference()?;
            }
            is_plain &= byte != b'&' && !chars::is(byte, SPACE);
        }
    }
}
