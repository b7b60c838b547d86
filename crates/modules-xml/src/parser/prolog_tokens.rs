//! The tokens outside the root element.

use super::Quantifier;
use super::chars::{self, LETTER, SPACE, SUSPECT};
use super::scanner::{Scan, Scanner, Stall};

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Space,
    Comment(&'a str),
    Instruction(&'a str, &'a str),
    /// `<!KEYWORD`
    Declaration(&'a str),
    /// An element starts. The token is empty.
    Element,
    Name(&'a str),
    PrefixedName(&'a str),
    /// Name characters that are no name.
    Word(&'a str),
    QuantifiedName(&'a str, Quantifier),
    /// `#KEYWORD`
    Reserved(&'a str),
    /// What is between the quotes.
    Literal(&'a str),
    ParameterReference(&'a str),
    GroupClose(Quantifier),
    /// `<![`
    SectionOpen,
    /// `]]>`
    SectionClose,
    /// One of `%[](,|>`.
    Mark(u8),
}

impl<'a> Scanner<'a> {
    pub fn prolog_token(&mut self, is_last: bool) -> Scan<Token<'a>> {
        let first = self.peek()?;
        if chars::is(first, SPACE) {
            self.skip_spaces();
            // A line feed may follow, and belongs with it.
            if self.at == self.text.len() && self.text.ends_with('\r') && (self.at > 1 || !is_last) {
                self.at -= 1;
            }
            return if self.at > 0 { Ok(Token::Space) } else { Err(Stall::Partial) };
        } else if !b"<\"'%#)[](,|>".contains(&first) {
            return self.word(is_last);
        }
        self.at += 1;
        match (first, self.rest()) {
            (b'<', _) => self.prolog_markup(),
            (b'"' | b'\'', _) => {
                self.skip_past(first)?;
                self.followed_by(b">%[", is_last).map(|()| Token::Literal(&self.text[1..self.at - 1]))
            }
            (b'%', [b' ' | b'\t' | b'\r' | b'\n' | b'%', ..]) => Ok(Token::Mark(first)),
            (b'%', _) => self.parameter_reference().map(Token::ParameterReference),
            (b'#', _) => {
                let keyword = self.name()?;
                self.followed_by(b")>%|", is_last).map(|()| Token::Reserved(keyword))
            }
            (b')', _) => match self.quantifier() {
                Quantifier::One => self.followed_by(b">,|)", is_last).map(|()| Token::GroupClose(Quantifier::One)),
                quantifier => Ok(Token::GroupClose(quantifier)),
            },
            (b']', []) if !is_last => Err(Stall::Partial),
            (b']', [b']']) => Err(Stall::Partial),
            (b']', [b']', b'>', ..]) => {
                self.at += 2;
                Ok(Token::SectionClose)
            }
            _ => Ok(Token::Mark(first)),
        }
    }

    /// Starts after the `%`.
    pub fn parameter_reference(&mut self) -> Scan<&'a str> {
        let name = self.name()?;
        self.expect(b';').map(|()| name)
    }

    /// Requires white space or one of `marks` next.
    fn followed_by(&self, marks: &[u8], is_last: bool) -> Scan<()> {
        match self.peek() {
            Ok(byte) if chars::is(byte, SPACE) || marks.contains(&byte) => Ok(()),
            Err(_) if is_last => Ok(()),
            _ => self.invalid(),
        }
    }

    fn quantifier(&mut self) -> Quantifier {
        let quantifier = match self.peek() {
            Ok(b'?') => Quantifier::Optional,
            Ok(b'*') => Quantifier::ZeroOrMore,
            Ok(b'+') => Quantifier::OneOrMore,
            _ => return Quantifier::One,
        };
        self.at += 1;
        quantifier
    }

    fn word(&mut self, is_last: bool) -> Scan<Token<'a>> {
        let (mut is_name, mut colons) = (self.accept_letter(), 0);
        self.skip_name_characters();
        while self.accept(b':') {
            let start = self.at;
            if is_name && colons == 0 {
                self.peek()?;
            }
            self.skip_name_characters();
            colons += 1;
            is_name &= colons == 1 && self.at > start;
        }
        let word = self.since(0);
        if word.is_empty() {
            return self.invalid();
        } else if is_name && matches!(self.peek(), Ok(b'?' | b'*' | b'+')) {
            return Ok(Token::QuantifiedName(word, self.quantifier()));
        }
        self.followed_by(b">),|[%", is_last)?;
        Ok(match (is_name, colons) {
            (true, 0) => Token::Name(word),
            (true, _) => Token::PrefixedName(word),
            (false, _) => Token::Word(word),
        })
    }

    fn prolog_markup(&mut self) -> Scan<Token<'a>> {
        if self.accept(b'?') {
            return self.instruction().map(|(target, data)| Token::Instruction(target, data));
        } else if !self.peek()?.is_ascii() || self.accept_letter() {
            self.at = 0;
            return Ok(Token::Element);
        }
        self.expect(b'!')?;
        if self.accept(b'-') {
            return self.comment().map(Token::Comment);
        } else if self.accept(b'[') {
            return Ok(Token::SectionOpen);
        }
        let has_namespaces = self.has_namespaces;
        self.skip_while(|byte| chars::is(byte, LETTER) || (byte == b':' && !has_namespaces));
        match (self.since("<!".len()), self.rest()) {
            ("", _) | (_, [b'%', b' ' | b'\t' | b'\r' | b'\n' | b'%', ..]) => self.invalid(),
            (_, [b'%']) => Err(Stall::Partial),
            (keyword, _) => self.followed_by(b"%", false).map(|()| Token::Declaration(keyword)),
        }
    }

    /// Passes the rest of an `IGNORE` section, in which others can nest.
    pub fn ignored_section(&mut self) -> Scan<()> {
        let mut depth = 1;
        while depth > 0 {
            self.skip_while(|byte| !matches!(byte, b'<' | b']') && !chars::is(byte, SUSPECT));
            match self.rest() {
                [b'<', b'!', b'[', ..] => (depth, self.at) = (depth + 1, self.at + 3),
                [b']', b']', b'>', ..] => (depth, self.at) = (depth - 1, self.at + 3),
                _ if self.accept_suspect() => {}
                _ => return self.invalid(),
            }
        }
        Ok(())
    }
}
