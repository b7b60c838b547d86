//! The lexical pieces that content and declarations have in common.
//!
//! A scanner starts at a token and keeps no state between tokens, so one that is cut short is simply scanned again.

use super::chars::{self, LETTER, NAME, SPACE, SUSPECT};

/// Why there is no token.
#[derive(Clone, Copy)]
pub enum Stall {
    /// The text ends first.
    Partial,
    /// The character at this offset cannot be there.
    Invalid(usize),
}

pub type Scan<T> = Result<T, Stall>;

pub enum Reference<'a> {
    /// `None` if XML has no character with that number.
    Character(Option<char>),
    Entity(&'a str),
}

pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Whether a colon separates a prefix. Otherwise it is a letter.
    pub has_namespaces: bool,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn peek(&self) -> Scan<u8> {
        self.text.as_bytes().get(self.at).copied().ok_or(Stall::Partial)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline(always)]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    #[inline(always)]
    pub fn invalid<T>(&self) -> Scan<T> {
        Err(if self.at < self.text.len() { Stall::Invalid(self.at) } else { Stall::Partial })
    }

    #[inline(always)]
    pub fn accept(&mut self, byte: u8) -> bool {
        if self.text.as_bytes().get(self.at) != Some(&byte) {
            return false;
        }
        self.at += 1;
        true
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Scan<()> {
        if self.accept(byte) { Ok(()) } else { self.invalid() }
    }

    #[inline(always)]
    pub fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        let rest = self.rest();
        self.at += rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len());
    }

    #[inline(always)]
    pub fn skip_spaces(&mut self) {
        self.skip_while(|byte| chars::is(byte, SPACE));
    }

    fn accept_wide(&mut self, test: fn(char) -> bool) -> bool {
        let Some(character) = self.text[self.at..].chars().next().filter(|&next| test(next)) else { return false };
        self.at += character.len_utf8();
        true
    }

    /// Passes a character whose first byte is [`SUSPECT`], if XML allows it.
    pub fn accept_suspect(&mut self) -> bool {
        self.accept_wide(chars::is_allowed)
    }

    /// Passes a character that can start a name.
    #[inline(always)]
    pub fn accept_letter(&mut self) -> bool {
        match self.peek() {
            Ok(byte) if chars::is(byte, LETTER) || (byte == b':' && !self.has_namespaces) => self.accept(byte),
            Ok(0x80..) => self.accept_wide(chars::is_wide_letter),
            _ => false,
        }
    }

    #[inline(always)]
    pub fn skip_name_characters(&mut self) {
        loop {
            self.skip_while(|byte| chars::is(byte, NAME));
            match self.peek() {
                Ok(b':') if !self.has_namespaces => self.at += 1,
                Ok(0x80..) if self.accept_wide(chars::is_wide_name_character) => {}
                _ => return,
            }
        }
    }

    /// A name without a prefix.
    #[inline(always)]
    pub fn name(&mut self) -> Scan<&'a str> {
        let start = self.at;
        if !self.accept_letter() {
            return self.invalid();
        }
        self.skip_name_characters();
        Ok(self.since(start))
    }

    /// Returns the length of the name's prefix, which is zero if it has none.
    #[inline(always)]
    pub fn qualified_name(&mut self) -> Scan<usize> {
        let length = self.name()?.len();
        if self.accept(b':') { self.name().map(|_| length) } else { Ok(0) }
    }

    /// Passes allowed characters up to and including `end`.
    pub fn skip_past(&mut self, end: u8) -> Scan<()> {
        loop {
            self.skip_while(|byte| byte != end && !chars::is(byte, SUSPECT));
            if self.accept(end) {
                return Ok(());
            } else if !self.accept_suspect() {
                return self.invalid();
            }
        }
    }

    /// Starts after the `&`. The five predefined entities count as characters.
    pub fn reference(&mut self) -> Scan<Reference<'a>> {
        let reference = if self.accept(b'#') {
            let radix = if self.accept(b'x') { 16 } else { 10 };
            let start = self.at;
            self.skip_while(|byte| char::from(byte).is_digit(radix));
            if self.at == start {
                return self.invalid();
            }
            let character = u32::from_str_radix(self.since(start), radix).ok().and_then(char::from_u32);
            Reference::Character(character.filter(|&character| chars::is_allowed(character)))
        } else {
            let name = self.name()?;
            predefined_entity(name).map_or(Reference::Entity(name), |character| Reference::Character(Some(character)))
        };
        self.expect(b';').map(|()| reference)
    }

    /// Starts after `<!-`.
    pub fn comment(&mut self) -> Scan<&'a str> {
        self.expect(b'-')?;
        let start = self.at;
        loop {
            self.skip_past(b'-')?;
            if self.accept(b'-') {
                return self.expect(b'>').map(|()| &self.text[start..self.at - "-->".len()]);
            }
        }
    }

    /// Starts after `<?`, and returns the target and the data. An XML declaration has the target `xml`.
    pub fn instruction(&mut self) -> Scan<(&'a str, &'a str)> {
        let target = self.name()?;
        if target != "xml" && target.eq_ignore_ascii_case("xml") {
            return self.invalid();
        } else if self.accept(b'?') {
            return self.expect(b'>').map(|()| (target, &self.text[self.at - 2..self.at - 2]));
        } else if !chars::is(self.peek()?, SPACE) {
            return self.invalid();
        }
        self.skip_spaces();
        let start = self.at;
        loop {
            self.skip_past(b'?')?;
            if self.accept(b'>') {
                return Ok((target, &self.text[start..self.at - "?>".len()]));
            }
        }
    }
}

pub fn predefined_entity(name: &str) -> Option<char> {
    Some(match name {
        "lt" => '<',
        "gt" => '>',
        "amp" => '&',
        "quot" => '"',
        "apos" => '\'',
        _ => return None,
    })
}
