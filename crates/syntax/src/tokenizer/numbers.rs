//! Finds the extent of numeric literals.

use super::{Host, Scan, Tok, Tokenizer, is_word_byte};

impl Tokenizer {
    pub(super) fn number(&mut self, host: &mut dyn Host) -> Scan<Tok> {
        let (radix, name) = match self.rest() {
            [b'0', b'x' | b'X', ..] => (16, "hexadecimal"),
            [b'0', b'o' | b'O', ..] => (8, "octal"),
            [b'0', b'b' | b'B', ..] => (2, "binary"),
            _ => return self.decimal_number(host),
        };
        self.at.offset += 2;
        self.eat(|byte| byte == b'_');
        let complete = self.digits(radix);
        if let Some(digit) = self.byte_at(0).filter(u8::is_ascii_digit) {
            self.at.offset += 1;
            return self.fail(format!("invalid digit '{}' in {name} literal", char::from(digit)));
        }
        if complete { self.end_number(host, name) } else { self.fail(format!("invalid {name} literal")) }
    }

    /// Skips digits separated by single underscores. Returns false where a digit is needed and missing.
    fn digits(&mut self, radix: u32) -> bool {
        let is_digit = |byte| char::from(byte).is_digit(radix);
        while self.eat(is_digit) {
            self.skip_while(is_digit);
            if !self.eat(|byte| byte == b'_') {
                return true;
            }
        }
        false
    }

    fn decimal_digits(&mut self) -> Scan<()> {
        if self.digits(10) { Ok(()) } else { self.fail("invalid decimal literal") }
    }

    fn decimal_number(&mut self, host: &mut dyn Host) -> Scan<Tok> {
        let start = self.at.offset;
        if self.byte_at(0) != Some(b'.') {
            self.decimal_digits()?;
        }
        let whole = &self.text[start..self.at.offset];
        let significant = whole.trim_start_matches(['0', '_']).len();
        if significant != 0
            && significant != whole.len()
            && !self.extra_tokens
            && !matches!(self.byte_at(0), Some(b'.' | b'e' | b'E' | b'j' | b'J'))
        {
            let message =
                "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers";
            return self.fail_between(message, start + 1, self.at.offset - significant + 1);
        }
        if self.eat(|byte| byte == b'.') && self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            self.decimal_digits()?;
        }
        if let [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] = self.rest() {
            self.at.offset += 1;
            self.eat(|byte| matches!(byte, b'+' | b'-'));
            self.decimal_digits()?;
        }
        let imaginary = self.eat(|byte| matches!(byte, b'j' | b'J'));
        self.end_number(host, if imaginary { "imaginary" } else { "decimal" })
    }

    /// A word may not touch a number, except that a keyword which could follow one gets only a warning.
    fn end_number(&mut self, host: &mut dyn Host, name: &str) -> Scan<Tok> {
        if self.peek().is_some_and(|byte| byte.is_ascii() && is_word_byte(byte)) && !self.extra_tokens {
            let word = self.rest().split(|&byte| !is_word_byte(byte)).next().unwrap_or_default();
            let message = format!("invalid {name} literal");
            match word {
                b"and" | b"else" | b"for" | b"or" | b"not" | [b'i', b'f' | b'n' | b's', ..] => {
                    self.warn(host, message.clone(), message)?;
                }
                _ => return self.fail(message),
            }
        }
        Ok(Tok::Number)
    }
}
